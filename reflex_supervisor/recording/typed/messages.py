"""The standard message classes, as `rosbags` defines them. Their bytes are the same from Humble to Kilted."""

import math
from typing import Any, TypeAlias

from rosbags.typesys import Stores, get_typestore

from reflex_supervisor.recording.typed.names import MAP_FRAME

RosMessage: TypeAlias = Any

STORE = get_typestore(Stores.ROS2_JAZZY)


def _classes(package: str, *names: str) -> list[Any]:
    return [STORE.types[f"{package}/msg/{name}"] for name in names]


Time, Duration = _classes("builtin_interfaces", "Time", "Duration")
RosHeader, ColorRGBA = _classes("std_msgs", "Header", "ColorRGBA")
Point, Vector3, Quaternion = _classes("geometry_msgs", "Point", "Vector3", "Quaternion")
Pose, PoseStamped, PoseWithCovariance = _classes("geometry_msgs", "Pose", "PoseStamped", "PoseWithCovariance")
Twist, TwistStamped, TwistWithCovariance = _classes("geometry_msgs", "Twist", "TwistStamped", "TwistWithCovariance")
Transform, TransformStamped = _classes("geometry_msgs", "Transform", "TransformStamped")
Odometry, RosPath = _classes("nav_msgs", "Odometry", "Path")
BatteryState, CompressedImage = _classes("sensor_msgs", "BatteryState", "CompressedImage")
NavSatFix, NavSatStatus = _classes("sensor_msgs", "NavSatFix", "NavSatStatus")
DiagnosticArray, DiagnosticStatus = _classes("diagnostic_msgs", "DiagnosticArray", "DiagnosticStatus")
Marker, MarkerArray, MeshFile = _classes("visualization_msgs", "Marker", "MarkerArray", "MeshFile")
(KeyValue,) = _classes("diagnostic_msgs", "KeyValue")
(TFMessage,) = _classes("tf2_msgs", "TFMessage")
(LogLine,) = _classes("rcl_interfaces", "Log")

LEVEL = Quaternion(0.0, 0.0, 0.0, 1.0)


def stamp_at(time_ns: int) -> RosMessage:
    return Time(*divmod(max(0, time_ns), 1_000_000_000))


def pose_at(stamp: RosMessage, x: float, y: float, z: float, heading: float | None = None) -> RosMessage:
    """`heading` is in compass degrees."""
    half_yaw = 0.0 if heading is None else math.radians(90 - heading) / 2
    facing = Quaternion(0.0, 0.0, math.sin(half_yaw), math.cos(half_yaw))
    return PoseStamped(RosHeader(stamp, MAP_FRAME), Pose(Point(x, y, z), facing))


def serialize(message: RosMessage) -> bytes:
    return bytes(STORE.serialize_cdr(message, message.__msgtype__, little_endian=True))
