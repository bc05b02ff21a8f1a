"""The viewer node: typed topics and markers for ROS tools, each only while someone listens."""

import math
from importlib.util import find_spec
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.event_handler import PublisherEventCallbacks
from sensor_msgs.msg import BatteryState, NavSatFix
from visualization_msgs.msg import MarkerArray

from reflex_supervisor.core.frames import FleetState, Outlines
from reflex_supervisor.core.geodesy import origin_of
from reflex_supervisor.core.topics import STATE, VOLUMES
from reflex_supervisor.nodes.amendments import SharedRevisions
from reflex_supervisor.nodes.goal_topics import drones_with_topics
from reflex_supervisor.nodes.middleware import kept
from reflex_supervisor.nodes.shell import Shell
from reflex_supervisor.recording.typed import drones
from reflex_supervisor.recording.typed.markers import fleet_markers, site_markers
from reflex_supervisor.recording.typed.messages import RosMessage, TFMessage, serialize, stamp_at
from reflex_supervisor.recording.typed.names import body_frame, topic_names
from reflex_supervisor.runtime.live.inputs import Newest

_PERIOD_S = 0.2
_PER_DRONE = (  # topic, type, how it is made, and every how many periods
    ("odom", Odometry, drones.odometry, 1),
    ("battery_state", BatteryState, drones.battery_state, 5),
    ("global_position", NavSatFix, drones.global_position, 5),
)


class ViewerNode(Shell):
    def setup(self) -> None:
        scenario = self.bus.info.scenario
        names = topic_names(scenario.names)
        self._frames = [body_frame(name) for name in names]
        self._state, self._outlines = Newest[FleetState](), Newest[Outlines]()
        self._shown: FleetState | None = None
        self._watching = False
        self._due_s, self._periods = 0.0, 0
        site = self._publisher(MarkerArray, "markers/map", kept(1))
        site.publish(serialize(site_markers(stamp_at(0), self.bus.info)))
        SharedRevisions(self.bus, lambda news: site.publish(serialize(site_markers(stamp_at(0), news.info))))
        self._markers = self._publisher(MarkerArray, "markers/fleet")
        with_topics = drones_with_topics(scenario, self.options.drone_topics)
        self._per_drone = [
            (self._publisher(kind, f"{name}/{topic}"), index, make, every)
            for index, name in enumerate(names)
            if scenario.drones[index].name in with_topics
            for topic, kind, make, every in _PER_DRONE
        ]
        self._tf = None
        if find_spec("tf2_msgs"):  # in every ROS installation, but not among the wheels
            import tf2_msgs.msg

            self._tf = self._publisher(tf2_msgs.msg.TFMessage, "tf", 100)

    def advance(self, wall_s: float) -> float:
        if wall_s >= self._due_s:
            self._due_s = max(self._due_s + _PERIOD_S, wall_s)
            self._watch(any(publisher.get_subscription_count() for publisher in self._fleet_publishers()))
            if self._state.frame and self._state.frame is not self._shown:
                self._shown = self._state.frame
                self._show(self._shown)
        return self._due_s if self._watching else math.inf

    def status(self) -> tuple[dict[str, object], str | None]:
        return {"someone listens": self._watching}, None

    def _publisher(self, kind: type, name: str, qos: object = 1) -> Any:
        """Reliable, which suits reliable and best-effort subscribers alike."""
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        return self.bus.node.create_publisher(kind, name, qos, event_callbacks=quiet)

    def _fleet_publishers(self) -> list[Any]:
        return [self._markers, *([self._tf] if self._tf else []), *(entry[0] for entry in self._per_drone)]

    def _watch(self, wanted: bool) -> None:
        if wanted and not self._watching:
            self.bus.subscribe(STATE, self._state.offer)
            self.bus.subscribe(VOLUMES, self._outlines.offer)
        elif self._watching and not wanted:
            self.bus.unsubscribe(STATE)
            self.bus.unsubscribe(VOLUMES)
        self._watching = wanted

    def _show(self, state: FleetState) -> None:
        scenario = self.bus.info.scenario
        self._periods += 1
        for publisher, index, make, every in self._per_drone:
            drone = state.rows[index]
            if self._periods % every == 0 and drone.time_s >= 0 and publisher.get_subscription_count():
                message = make(self._stamp(drone.time_s), self._frames[index], drone, origin_of(scenario))
                publisher.publish(serialize(message))
        now = self._stamp(state.header.time_s)
        if self._markers.get_subscription_count():
            self._markers.publish(serialize(fleet_markers(now, scenario.names, state, self._outlines.frame)))
        if self._tf and self._tf.get_subscription_count():
            located = (pair for pair in zip(self._frames, state.rows, strict=True) if pair[1].time_s >= 0)
            self._tf.publish(serialize(TFMessage([drones.transform(now, *pair) for pair in located])))

    def _stamp(self, time_s: float) -> RosMessage:
        """In simulation the run's time is that of /clock; with real vehicles it is turned into this machine's."""
        if self.bus.info.settings.link_kind.is_real and self._shown:
            time_s += self.bus.node.get_clock().now().nanoseconds / 1e9 - self._shown.header.time_s
        return stamp_at(round(time_s * 1e9))
