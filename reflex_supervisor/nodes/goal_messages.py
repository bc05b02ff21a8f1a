"""Goals from standard ROS messages, and their status as one."""

import functools
import math
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore

from reflex_supervisor.core.goals import MOST_POINTS, Goal, GoalKind, compass_heading, screened
from reflex_supervisor.core.paths import path_goal
from reflex_supervisor.recording.typed.names import MAP_FRAME
from reflex_supervisor.recording.wire import deserialize

LARGEST_MESSAGE = 100 * MOST_POINTS  # bytes; a pose in `map` takes 72
OLDEST_S = {GoalKind.POSE: 10.0, GoalKind.PATH: 10.0, GoalKind.VELOCITY: 1.0}
_TYPES = {
    GoalKind.POSE: "geometry_msgs/msg/PoseStamped",
    GoalKind.PATH: "nav_msgs/msg/Path",
    GoalKind.VELOCITY: "geometry_msgs/msg/TwistStamped",
}
_SYSTEM_TIME_FROM_S = 1e9  # a smaller stamp is in the run's time

# rosbags reads a long path some ten times faster than rclpy does.
_typestore = functools.cache(lambda: get_typestore(Stores.LATEST))


def prepare_readers() -> None:
    """Each is generated at first use, which would delay the first goal."""
    for name in _TYPES.values():
        _typestore().get_msgdef(name)


def read_goal(drone: str, kind: GoalKind, data: bytes, system_s: float, run_s: float, speed: float) -> Goal:
    """Whatever the bytes are. `speed` is how many times faster than the system's clock the run's goes."""
    try:
        if len(data) > LARGEST_MESSAGE:
            raise ValueError(f"it is over {LARGEST_MESSAGE:,} bytes, or {MOST_POINTS:,} points; thin it out")
        message = deserialize(data, _TYPES[kind], _typestore())
        _check_frame(message.header)
        if stamp_s := message.header.stamp.sec + message.header.stamp.nanosec / 1e9:
            age_s = system_s - stamp_s if stamp_s > _SYSTEM_TIME_FROM_S else (run_s - stamp_s) / max(speed, 1)
            if age_s > OLDEST_S[kind]:
                raise ValueError(f"it is stale: its stamp is over {OLDEST_S[kind]:g} s old; stamp it afresh, or with 0")
        return screened(_goal_in(message, drone, kind))
    except ValueError as error:
        return Goal(drone, kind, fault=str(error))


def _goal_in(message: Any, drone: str, kind: GoalKind) -> Goal:
    if kind is GoalKind.VELOCITY:
        linear, turn_rate = message.twist.linear, -math.degrees(message.twist.angular.z)
        return Goal(drone, kind, velocity=(linear.x, linear.y, linear.z), turn_rate=turn_rate)
    if kind is GoalKind.POSE:
        at = message.pose.position
        return Goal(drone, kind, ((at.x, at.y, at.z or None),), heading=_heading(message.pose.orientation))
    for stamped in message.poses:
        _check_frame(stamped.header)
    points = np.array([(item.pose.position.x, item.pose.position.y, item.pose.position.z) for item in message.poses])
    return path_goal(drone, points, heading=_heading(message.poses[-1].pose.orientation) if len(points) else None)


def _check_frame(header: Any) -> None:
    if header.frame_id.lstrip("/") not in (MAP_FRAME, ""):
        raise ValueError(f"it is in the frame {header.frame_id[:64]!r}; give it in '{MAP_FRAME}'")


def _heading(turn: Any) -> float | None:
    """A quaternion of zeros asks for none."""
    x, y, z, w = turn.x, turn.y, turn.z, turn.w
    if not all(abs(part) < 1e6 for part in (x, y, z, w)):
        raise ValueError("its orientation is no quaternion")
    east, north = w * w + x * x - y * y - z * z, 2 * (w * z + x * y)
    return compass_heading(math.atan2(north, east)) if east or north else None
