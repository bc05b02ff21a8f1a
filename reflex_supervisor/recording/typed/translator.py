"""Turns a run's messages, in their recorded order, into the typed topics of a bag."""

import functools
import math
from collections import namedtuple
from collections.abc import Iterator

from reflex_supervisor.core.amendments import Revisions
from reflex_supervisor.core.frames import NEVER_S, Commands, FleetState, Frame, Intents, Outlines
from reflex_supervisor.core.geodesy import origin_of
from reflex_supervisor.core.records import Amendment, Decision, Event
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.settings import Faults
from reflex_supervisor.core.submissions import Receipt
from reflex_supervisor.core.table import Row
from reflex_supervisor.core.topics import TRUTH, Message, Topic
from reflex_supervisor.core.vocabulary import Verb
from reflex_supervisor.recording.bag_writer import offered_qos
from reflex_supervisor.recording.storage import StoredTopic
from reflex_supervisor.recording.typed import drones, goals, reasons
from reflex_supervisor.recording.typed import messages as ros
from reflex_supervisor.recording.typed.markers import fleet_markers, site_markers
from reflex_supervisor.recording.typed.messages import RosMessage
from reflex_supervisor.recording.typed.names import body_frame, topic_names

SITE, FLEET, TF, LOG = "markers/map", "markers/fleet", "tf", "log"
FLEET_TOPICS = {SITE: ros.MarkerArray, FLEET: ros.MarkerArray, TF: ros.TFMessage, LOG: ros.LogLine}
DRONE_TOPICS = {
    "odom": ros.Odometry,
    "battery_state": ros.BatteryState,
    "global_position": ros.NavSatFix,
    "intent": ros.PoseStamped,
    "target": ros.PoseStamped,
    "backstop": ros.DiagnosticArray,
    "decision": ros.DiagnosticArray,
    "goal_pose": ros.PoseStamped,
    "path": ros.RosPath,
    "cmd_vel": ros.TwistStamped,
    "goal_status": ros.DiagnosticStatus,
}
_SLOW_S, _MARKERS_S, _TARGETS_S = 1.0, 0.5, 0.2
_TRUTH_LASTS_S = 1.0  # the reported state stands in for the truth only after this long without any

Typed = tuple[str, RosMessage]  # a topic's name within the fleet's namespace, and its message


class Translator:
    """The first `drone_topics` drones get topics of their own. Stamps are `epoch_ns` plus the run's time."""

    def __init__(self, info: RunInfo, drone_topics: int, epoch_ns: int, namespace: str = "") -> None:
        self._revisions, self._epoch_ns, self._origin = Revisions(info), epoch_ns, origin_of(info.scenario)
        self._is_on_earth = bool(info.scenario.map.origin or not info.imported)
        self._names = info.scenario.names
        legal = topic_names(self._names)
        self._frames, self.drones = [body_frame(name) for name in legal], legal[:drone_topics]
        self._topic_of = dict(zip(self._names, self.drones, strict=False))
        kinds = FLEET_TOPICS | {f"{name}/{topic}": kind for name in self.drones for topic, kind in DRONE_TOPICS.items()}
        types = {kind.__msgtype__ for kind in kinds.values()}
        definitions = {name: ros.STORE.generate_msgdef(name, ros_version=2)[0] for name in types}
        self.prefix = f"/{namespace}/" if namespace else "/"
        self.channels = [
            StoredTopic(
                self.prefix + name, kind.__msgtype__, definitions[kind.__msgtype__], qos=offered_qos(name == SITE)
            )
            for name, kind in kinds.items()
        ]
        self._places = {name: place for place, name in enumerate(kinds)}
        self._truth_s = 0.0 if info.settings.faults != Faults() else -math.inf
        self._state_s = -math.inf
        self._measured_s = [NEVER_S] * len(self._names)
        self._heights = [0.0] * len(self._names)
        self._causes: list[tuple[float, float] | None] = [None] * len(self.drones)
        self._outlines: Outlines | None = None
        self._questions: dict[str, None] = {}  # beyond the usual ones, in the order of their first answers
        self._slots: dict[str, int] = {}

    def opening(self) -> list[tuple[int, bytes]]:
        """What every file of a bag begins with, so that it can be opened alone."""
        return [(self._places[SITE], ros.serialize(self._site(max(0.0, self._state_s))))]

    def translate(self, topic: Topic, message: Message) -> list[tuple[int, bytes]]:
        """Each message's place in `channels`, and its bytes."""
        return [(self._places[name], ros.serialize(typed)) for name, typed in self._typed(topic, message)]

    def _typed(self, topic: Topic, message: Message) -> Iterator[Typed]:
        match message:
            case FleetState(header=header):
                self._truth_s = header.time_s if topic is TRUTH else self._truth_s
                is_best = topic is TRUTH or header.time_s - self._truth_s > _TRUTH_LASTS_S
                if is_best and header.time_s > self._state_s:
                    self._state_s = header.time_s
                    yield from self._state(message)
            case Commands():
                yield from self._places_wanted("target", message)
                yield from self._backstop(message)
            case Intents():
                yield from self._places_wanted("intent", message)
            case Outlines():
                self._outlines = message
            case Decision() if name := self._topic_of.get(message.drone):
                self._questions |= dict.fromkeys(message.other_answers or ())
                yield f"{name}/decision", reasons.decision_status(self._stamp(message.time_s), message, self._questions)
            case Event():
                yield LOG, reasons.log_line(self._stamp(message.time_s), message)
            case Receipt():
                yield from self._goals(message)
            case Amendment() if self._revisions.offer(message):
                yield SITE, self._site(message.time_s)

    def _state(self, state: FleetState) -> Iterator[Typed]:
        now_s, transforms = state.header.time_s, []
        self._heights = state.z.tolist()
        for index, (frame, drone) in enumerate(zip(self._frames, _plain_rows(state), strict=True)):
            if drone.time_s <= self._measured_s[index]:  # no position, or none that is new
                continue
            self._measured_s[index], stamp = drone.time_s, self._stamp(drone.time_s)
            transforms.append(drones.transform(stamp, frame, drone))
            if index < len(self.drones):
                name, given = self.drones[index], (stamp, frame, drone, self._origin)
                yield f"{name}/odom", drones.odometry(*given)
                if self._is_due(frame, now_s, _SLOW_S):
                    yield f"{name}/battery_state", drones.battery_state(*given)
                    if self._is_on_earth:
                        yield f"{name}/global_position", drones.global_position(*given)
        if transforms:
            yield TF, ros.TFMessage(transforms)
        if self._is_due(FLEET, now_s, _MARKERS_S):
            yield FLEET, fleet_markers(self._stamp(now_s), self._names, state, self._outlines)

    def _places_wanted(self, topic: str, frame: Intents) -> Iterator[Typed]:
        if self._is_due(topic, frame.header.time_s, _TARGETS_S):
            stamp = self._stamp(frame.header.time_s)
            for name, row in zip(self.drones, _plain_rows(frame), strict=False):
                if row.verb not in (Verb.NONE, Verb.STAY, Verb.READMIT):
                    yield f"{name}/{topic}", ros.pose_at(stamp, row.x, row.y, row.z, row.heading or None)

    def _backstop(self, commands: Commands) -> Iterator[Typed]:
        """At every change, so that no cause is missed, and once a second besides."""
        is_due = self._is_due("backstop", commands.header.time_s, _SLOW_S)
        causes = zip(commands.cause.tolist(), commands.blocker.tolist(), strict=True)
        for index, (name, cause) in enumerate(zip(self.drones, causes, strict=False)):
            if is_due or cause != self._causes[index]:
                self._causes[index], stamp = cause, self._stamp(commands.header.time_s)
                yield f"{name}/backstop", reasons.backstop_status(stamp, commands.rows[index], self._names)

    def _goals(self, receipt: Receipt) -> Iterator[Typed]:
        for goal in (submission.goal for submission in receipt.submissions):
            if goal and (name := self._topic_of.get(goal.drone)):
                height = self._heights[self._names.index(goal.drone)]
                if typed := goals.goal_message(self._stamp(receipt.time_s), goal, height):
                    yield f"{name}/{typed[0]}", typed[1]
        for status in receipt.statuses:
            if name := self._topic_of.get(status.drone):
                yield f"{name}/goal_status", goals.goal_status(status)

    def _site(self, time_s: float) -> RosMessage:
        return site_markers(self._stamp(time_s), self._revisions.info)

    def _stamp(self, time_s: float) -> RosMessage:
        return ros.stamp_at(self._epoch_ns + round(time_s * 1e9))

    def _is_due(self, job: str, time_s: float, period_s: float) -> bool:
        last, self._slots[job] = self._slots.get(job), int(time_s / period_s + 1e-6)
        return self._slots[job] != last


@functools.cache
def _row_class(columns: tuple[str, ...]) -> Row:
    return namedtuple("PlainRow", columns)


def _plain_rows(frame: Frame) -> Iterator[Row]:
    """Python reads these several times faster than a table's own rows."""
    return map(_row_class(frame.columns)._make, frame.matrix.tolist())
