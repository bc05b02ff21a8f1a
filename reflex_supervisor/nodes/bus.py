"""One process's connection to a fleet's graph: the topic table, in our own message types, for one run."""

import os
import struct
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import orjson
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Float64MultiArray, String

from reflex_supervisor.core.frames import Frame
from reflex_supervisor.core.records import Order, decode, encode
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.submissions import Submission
from reflex_supervisor.core.topics import INTENT, ORDER, RUN_INFO, SUBMISSIONS, AnyRecord, Message, Topic
from reflex_supervisor.core.vehicle_reports import FleetReport
from reflex_supervisor.nodes.middleware import KEPT, kept, start_node, subscriber_qos
from reflex_supervisor.recording.wire import from_cdr, to_cdr
from reflex_supervisor.runtime.live.clock import Pace
from reflex_supervisor.runtime.live.graph import VEHICLE
from reflex_supervisor.runtime.live.orders import Stamp

NOTICES = "fleet/nodes"
SUMMARY = "summary"
PACE_REQUESTS = "fleet/pace_request"
VEHICLE_REPORTS = "fleet/vehicles"
LONGEST_RECORD = 2**20  # characters

_MOST_PER_WAKE = 50  # so that a flood cannot starve the node's own work


@dataclass(slots=True, frozen=True)
class Notice:
    """A node's latched word that it has joined a run, and how far it has come."""

    run_id: int
    node: str
    pid: int
    time_s: float = 0.0
    ended: bool = False
    pace: Pace | None = None  # the vehicle node's is in force
    folder: str | None = None  # where the recorder writes


class Bus:
    """Callbacks run inside `wait`. Whatever is malformed, or belongs to another run, reaches none of them."""

    info: RunInfo  # once joined
    pace: Pace

    def __init__(self, name: str, namespace: str | None = None, ros_arguments: Sequence[str] = ()) -> None:
        self.node = start_node(name, namespace, ros_arguments)
        self.log = self.node.get_logger()
        self.run_id: int | None = None
        self.folder: str | None = None  # for this node's notices
        self.notices: dict[str, Notice] = {}
        self.rivals: set[int] = set()  # other runs whose vehicle node is in this namespace
        self.heard_s: dict[Topic, float] = {}  # on the steady clock
        self.dropped = 0
        self.malformed = 0  # those of the dropped that are frames of this run
        self.on_unreadable: dict[Topic, Callable[[bytes], object]] = {}  # is shown each frame that is dropped
        self._executor = SingleThreadedExecutor(context=self.node.context)
        self._executor.add_node(self.node)
        self._publishers: dict[str, Any] = {}
        self._subscriptions: dict[Topic, tuple[Any, list[Callable[[Any], object]]]] = {}
        self._deliveries = 0
        self._pace_listeners: list[Callable[[Pace], object]] = []
        self._all_notices: dict[tuple[int, str], Notice] = {}
        self.listen(String, NOTICES, kept(64), self._on_notice)

    def join(self, run_id: int | None, keep_waiting: Callable[[], bool]) -> bool:
        """Wait for a run's description: that run's, or else the one whose vehicle node is in this namespace."""
        offered: dict[int, RunInfo] = {}

        def on_info(message: String) -> None:
            info = RunInfo.model_validate_json(message.data)
            offered[info.run_id] = info

        subscription = self.listen(String, RUN_INFO.name, kept(8), on_info)
        while keep_waiting():
            self.wait(0.1)
            for candidate in [run_id] if run_id else sorted(self.rivals):
                if candidate in offered:
                    self.node.destroy_subscription(subscription)
                    self.adopt(offered[candidate])
                    return True
        return False

    def adopt(self, info: RunInfo) -> None:
        self.info, self.run_id = info, info.run_id
        self.rivals.discard(info.run_id)
        self.notices = {name: notice for (run, name), notice in self._all_notices.items() if run == info.run_id}
        notice = self.notices.get(VEHICLE.name)
        self.pace = (notice and notice.pace) or Pace.of(info.settings)

    def announce(self, name: str, time_s: float = 0.0, ended: bool = False) -> None:
        notice = Notice(self.info.run_id, name, os.getpid(), time_s, ended, self.pace, self.folder)
        self.publish_json(NOTICES, asdict(notice))

    @property
    def end(self) -> Notice | None:
        """The vehicle node's last word, once the run is over."""
        notice = self.notices.get(VEHICLE.name)
        return notice if notice and notice.ended else None

    def advertise(self, *topics: Topic) -> None:
        """Do this early: discovery takes a moment."""
        for topic in topics:
            self._publisher(
                _ros_type(topic), topic.name, 100 if topic in (ORDER, SUBMISSIONS) else KEPT[topic.delivery]
            )

    def publish(self, topic: Topic, message: Message) -> None:
        self.advertise(topic)
        if isinstance(message, Frame | RunInfo):
            self._publishers[topic.name].publish(to_cdr(message))
        else:
            self._publishers[topic.name].publish(_stamped(message, {"run_id": self.run_id}))

    def publish_order(self, order: Order | Submission, stamp: Stamp) -> None:
        topic = ORDER if isinstance(order, Order) else SUBMISSIONS
        self.advertise(topic)
        self._publishers[topic.name].publish(_stamped(order, asdict(stamp)))

    def publish_json(self, name: str, content: object) -> None:
        """Latched, and outside the topic table, so not recorded."""
        self._publisher(String, name, 1).publish(String(data=orjson.dumps(content).decode()))

    def has_listeners(self, topic: Topic) -> bool:
        return bool(self._publishers[topic.name].get_subscription_count())

    def subscribe(self, topic: Topic, callback: Callable[[Any], object], lossless: bool = False) -> None:
        """`lossless` also brings what the publishers still keep from before. A topic's first call settles it."""
        if topic not in self._subscriptions:
            callbacks: list[Callable[[Any], object]] = []

            def deliver(received: Any) -> None:
                try:
                    message = self._read(topic, received)
                except _UnusableError:
                    if topic in self.on_unreadable:
                        self.on_unreadable[topic](received)
                    self.malformed += isinstance(received, bytes) and struct.pack("<d", self.run_id or 0) in received
                    raise
                self.heard_s[topic] = time.monotonic()
                for listener in callbacks:
                    listener(message)

            kind, qos = _ros_type(topic), subscriber_qos(topic, lossless)
            self._subscriptions[topic] = self._subscribe(kind, topic.name, qos, deliver), callbacks
            if lossless and topic is INTENT:
                self._also_from_volatile_publishers(topic, deliver)
        self._subscriptions[topic][1].append(callback)

    def unsubscribe(self, topic: Topic) -> None:
        self.node.destroy_subscription(self._subscriptions.pop(topic)[0])

    def subscribe_stamped(self, topic: Topic, callback: Callable[[Any, Stamp], None]) -> None:
        def deliver(message: String) -> None:
            callback(self._read(topic, message), _checked(lambda: decode(Stamp, message.data)))

        self._subscribe(String, topic.name, subscriber_qos(topic, lossless=False), deliver)

    def subscribe_summary(self, callback: Callable[[dict[str, Any]], None]) -> None:
        """The recorder's score so far, once a second."""

        def deliver(message: String) -> None:
            callback(self._of_this_run(message))

        self._subscribe(String, SUMMARY, kept(1), deliver)

    def publish_vehicle_report(self, expected_run: int | None, report: FleetReport) -> None:
        """Preflight comes before the run is joined, so the id that the launcher gave stands in."""
        self.publish_json(VEHICLE_REPORTS, {"run_id": self.run_id or expected_run, "report": report.model_dump()})

    def subscribe_vehicle_reports(self, expected_run: int | None, callback: Callable[[FleetReport], None]) -> None:
        def read(message: String) -> None:
            content, run_id = orjson.loads(message.data), self.run_id or expected_run
            if isinstance(content, dict) and (not run_id or content.get("run_id") == run_id):
                callback(FleetReport.model_validate_json(orjson.dumps(content.get("report"))))

        self.listen(String, VEHICLE_REPORTS, kept(1), read)

    def request_pace(self, pace: Pace) -> None:
        self.publish_json(PACE_REQUESTS, {"run_id": self.run_id} | asdict(pace))

    def subscribe_pace_requests(self, callback: Callable[[Pace], object]) -> None:
        def deliver(message: String) -> None:
            self._of_this_run(message)
            callback(_checked(lambda: decode(Pace, message.data)))

        self._subscribe(String, PACE_REQUESTS, kept(1), deliver)

    def subscribe_pace(self, callback: Callable[[Pace], object]) -> None:
        """The pace in force: now, and whenever it changes."""
        self._pace_listeners.append(callback)
        callback(self.pace)

    def set_pace(self, pace: Pace) -> None:
        if pace != self.pace:
            self.pace = pace
            for listener in self._pace_listeners:
                listener(pace)

    def listen(self, kind: type, name: str, qos: QoSProfile, reader: Callable[[Any], object]) -> Any:
        """For topics outside the table. A ValueError from the reader drops the message."""
        return self._subscribe(kind, name, qos, lambda message: _checked(lambda: reader(message)))

    def wait(self, timeout_s: float) -> None:
        """Until something arrives or the time is up; then take everything else that is waiting."""
        for _ in range(_MOST_PER_WAKE):
            before = self._deliveries
            self._executor.spin_once(timeout_sec=max(timeout_s, 0.0))
            if self._deliveries == before:
                return
            timeout_s = 0.0

    def close(self) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self.node.context.try_shutdown()

    def _publisher(self, kind: type, name: str, depth: int) -> Any:
        if name not in self._publishers:
            quiet = PublisherEventCallbacks(use_default_callbacks=False)  # each would cost time in every wait
            self._publishers[name] = self.node.create_publisher(kind, name, kept(depth), event_callbacks=quiet)
        return self._publishers[name]

    def _subscribe(self, kind: type, name: str, qos: QoSProfile, deliver: Callable[[Any], object]) -> Any:
        def take(message: Any) -> None:
            self._deliveries += 1
            try:
                deliver(message)
            except _UnusableError:
                self.dropped += 1

        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self.node.create_subscription(
            kind, name, take, qos, event_callbacks=quiet, raw=kind is Float64MultiArray
        )

    def _also_from_volatile_publishers(self, topic: Topic, deliver: Callable[[Any], object]) -> None:
        """A reader that asks for what was kept never hears a publisher with ROS's default QoS, or a best-effort one."""
        name = self.node.resolve_topic_name(topic.name)

        def take(received: Any) -> None:
            offers = (publisher.qos_profile for publisher in self.node.get_publishers_info_by_topic(name))
            if any(offer.durability != DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
                deliver(received)

        self._subscribe(_ros_type(topic), topic.name, subscriber_qos(topic, lossless=False), take)

    def _read(self, topic: Topic, received: Any) -> Any:
        if isinstance(received, String):
            self._of_this_run(received)
            return _checked(lambda: decode(topic.carries, received.data))
        frame = _checked(lambda: from_cdr(topic, received))
        if frame.header.run_id != self.run_id or len(frame) != len(self.info.scenario.drones):
            raise _UnusableError
        return frame

    def _of_this_run(self, message: String) -> dict[str, Any]:
        content = _checked(lambda: orjson.loads(message.data)) if len(message.data) <= LONGEST_RECORD else None
        if not isinstance(content, dict) or content.pop("run_id", None) != self.run_id:
            raise _UnusableError
        return content

    def _on_notice(self, message: String) -> None:
        notice = decode(Notice, message.data)
        if self.run_id is None:
            self._all_notices[notice.run_id, notice.node] = notice
        if notice.run_id == self.run_id:
            self.notices[notice.node] = notice
            if notice.node == VEHICLE.name and notice.pace and notice.pid != os.getpid():
                self.set_pace(notice.pace)
        elif notice.node == VEHICLE.name:
            (self.rivals.discard if notice.ended else self.rivals.add)(notice.run_id)


class _UnusableError(Exception):
    pass


def _checked(read: Callable[[], Any]) -> Any:
    try:
        return read()
    except ValueError:
        raise _UnusableError from None


def _ros_type(topic: Topic) -> Any:
    return Float64MultiArray if issubclass(topic.carries, Frame) else String


def _stamped(record: AnyRecord, stamp: dict[str, Any]) -> String:
    """The stamp's keys join the record's on the wire only, so a played recording belongs to no run."""
    return String(data=(orjson.dumps(stamp)[:-1] + b"," + encode(record)[1:]).decode())
