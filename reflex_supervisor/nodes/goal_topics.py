"""Each drone's topics for planners: poses, paths and velocities in, and the goal's status out."""

import time
from collections import deque
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import Path
from rclpy.event_handler import PublisherEventCallbacks
from rclpy.qos import QoSProfile, ReliabilityPolicy

from reflex_supervisor.core.goals import Goal, GoalKind, GoalState, GoalStatus
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.submissions import Submission
from reflex_supervisor.nodes.bus import Bus
from reflex_supervisor.nodes.goal_messages import OLDEST_S, prepare_readers, read_goal
from reflex_supervisor.nodes.middleware import kept
from reflex_supervisor.nodes.polling import PolledTopic
from reflex_supervisor.recording.typed.goals import goal_status
from reflex_supervisor.recording.typed.messages import serialize
from reflex_supervisor.recording.typed.names import topic_names

RVIZ_TOPIC = "goal_pose"  # where RViz's goal tool publishes unless it is told otherwise
BYTES_PER_TICK = 100_000  # beyond these, the other drones' paths wait for the next tick
_POSES = QoSProfile(depth=5)  # a tick's worth at 50 Hz
_INPUTS = (
    ("goal_pose", GoalKind.POSE, PoseStamped, _POSES),
    ("path", GoalKind.PATH, Path, QoSProfile(depth=1)),
    # A lost velocity is not worth sending again, and this suits reliable and best-effort publishers alike.
    ("cmd_vel", GoalKind.VELOCITY, TwistStamped, QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)),
)


class _Input(NamedTuple):
    drone: str
    kind: GoalKind
    topic: PolledTopic


def drones_with_topics(scenario: Scenario, first: int) -> dict[str, str]:
    """The first so many and every external one, each with the name that its topics begin with."""
    prefixes = enumerate(zip(scenario.drones, topic_names(scenario.names), strict=True))
    return {drone.name: prefix for index, (drone, prefix) in prefixes if index < first or drone.external}


class GoalTopics:
    def __init__(self, bus: Bus, first: int) -> None:
        node, scenario, self._bus = bus.node, bus.info.scenario, bus
        prefixes = drones_with_topics(scenario, first)
        prepare_readers()
        self._inputs = deque(
            _Input(drone, kind, PolledTopic(node, ros_type, f"{prefix}/{name}", qos))
            for drone, prefix in prefixes.items()
            for name, kind, ros_type, qos in _INPUTS
        )
        steered = next((drone for drone in scenario.drones if drone.external), scenario.drones[0]).name
        if steered in prefixes:
            self._inputs.append(_Input(steered, GoalKind.POSE, PolledTopic(node, PoseStamped, RVIZ_TOPIC, _POSES)))
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        self._publishers = {
            drone: node.create_publisher(DiagnosticStatus, f"{prefix}/goal_status", kept(10), event_callbacks=quiet)
            for drone, prefix in prefixes.items()
        }
        self._statuses: dict[str, GoalStatus] = {}

    def open(self) -> None:
        self._statuses = {drone: GoalStatus(drone, GoalState.IDLE) for drone in self._publishers}

    def close(self) -> None:
        self._statuses = {}

    def take(self, now_s: float) -> list[Submission]:
        """In the order in which they arrived."""
        system_s, speed, size, found = time.time(), self._bus.pace.multiple, 0, []
        first_waiting = None
        for number, (drone, kind, topic) in enumerate(self._inputs):
            if kind is GoalKind.PATH and size > BYTES_PER_TICK:
                first_waiting = number if first_waiting is None else first_waiting
                continue
            for data, arrived_s in topic.take():
                size += len(data)
                if system_s - arrived_s > OLDEST_S[kind]:
                    goal = Goal(drone, kind, fault="it is stale: it came while the supervisor stood still")
                else:
                    goal = read_goal(drone, kind, data, arrived_s, now_s, speed)
                found.append((arrived_s, Submission(topic.name, goal)))
        self._inputs.rotate(-(first_waiting or 0))
        return [submission for _, submission in sorted(found, key=lambda pair: pair[0])]

    def tell(self, statuses: list[GoalStatus]) -> None:
        for status in statuses:
            if status.drone in self._publishers:
                self._publish(status)
                if status.is_of_the_drone:
                    self._statuses[status.drone] = status

    def tell_again(self) -> None:
        """For a subscriber that has just begun."""
        for status in self._statuses.values():
            self._publish(status)

    def _publish(self, status: GoalStatus) -> None:
        if self._publishers[status.drone].get_subscription_count():
            self._publishers[status.drone].publish(serialize(goal_status(status)))
