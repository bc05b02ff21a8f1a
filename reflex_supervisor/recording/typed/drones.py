"""One drone's state as standard messages. Without an attitude, its base_link stays level with x east."""

import math

import numpy as np

from reflex_supervisor.core.geodesy import to_global
from reflex_supervisor.core.scenario import Origin
from reflex_supervisor.core.table import Row
from reflex_supervisor.core.vocabulary import Mode
from reflex_supervisor.recording.typed import messages as ros
from reflex_supervisor.recording.typed.messages import RosMessage
from reflex_supervisor.recording.typed.names import MAP_FRAME

UNKNOWN_VARIANCE = 1e6  # a filter that fuses the message then gives that part no weight

_NO_CELLS = np.zeros(0, np.float32)
_NO_TURN = ros.Vector3(0.0, 0.0, 0.0)
_TWIST_COVARIANCE = np.diag([0, 0, 0, *[UNKNOWN_VARIANCE] * 3]).ravel()


def odometry(stamp: RosMessage, frame: str, drone: Row, origin: Origin) -> RosMessage:
    """As the type demands, the velocity is in the drone's own frame."""
    covariance = np.zeros(36)
    covariance[0] = covariance[7] = drone.sigma_m**2
    covariance[14] = drone.vertical_sigma_m**2
    velocity = drone.vx, drone.vy, drone.vz
    if drone.has_attitude:
        velocity = _in_body_frame(drone)
    else:
        covariance[21::7] = UNKNOWN_VARIANCE
    pose = ros.PoseWithCovariance(ros.Pose(ros.Point(drone.x, drone.y, drone.z), _orientation(drone)), covariance)
    twist = ros.TwistWithCovariance(ros.Twist(ros.Vector3(*velocity), _NO_TURN), _TWIST_COVARIANCE)
    return ros.Odometry(ros.RosHeader(stamp, MAP_FRAME), frame, pose, twist)


def battery_state(stamp: RosMessage, frame: str, drone: Row, origin: Origin) -> RosMessage:
    kind = ros.BatteryState
    parked = kind.POWER_SUPPLY_STATUS_CHARGING if drone.mode == Mode.CHARGING else kind.POWER_SUPPLY_STATUS_UNKNOWN
    return kind(
        header=ros.RosHeader(stamp, frame),
        **dict.fromkeys(("voltage", "temperature", "current", "charge", "capacity", "design_capacity"), math.nan),
        percentage=drone.battery / 100 if drone.battery >= 0 else math.nan,
        power_supply_status=kind.POWER_SUPPLY_STATUS_DISCHARGING if drone.airborne else parked,
        power_supply_health=kind.POWER_SUPPLY_HEALTH_UNKNOWN,
        power_supply_technology=kind.POWER_SUPPLY_TECHNOLOGY_UNKNOWN,
        present=True,
        cell_voltage=_NO_CELLS,
        cell_temperature=_NO_CELLS,
        location="",
        serial_number="",
    )


def global_position(stamp: RosMessage, frame: str, drone: Row, origin: Origin) -> RosMessage:
    """The type wants the height above the ellipsoid; we know only that above sea level, so it is NaN."""
    latitude, longitude, _ = to_global(origin, drone.x, drone.y, drone.z)
    kind, status = ros.NavSatFix, ros.NavSatStatus(ros.NavSatStatus.STATUS_FIX, 0)
    covariance = np.diag(np.square([drone.sigma_m, drone.sigma_m, drone.vertical_sigma_m])).ravel()
    known = kind.COVARIANCE_TYPE_DIAGONAL_KNOWN if drone.sigma_m else kind.COVARIANCE_TYPE_UNKNOWN
    return kind(ros.RosHeader(stamp, frame), status, latitude, longitude, math.nan, covariance, known)


def transform(stamp: RosMessage, frame: str, drone: Row) -> RosMessage:
    placed = ros.Transform(ros.Vector3(drone.x, drone.y, drone.z), _orientation(drone))
    return ros.TransformStamped(ros.RosHeader(stamp, MAP_FRAME), frame, placed)


def _orientation(drone: Row) -> RosMessage:
    if not drone.has_attitude:
        return ros.LEVEL
    halves = drone.roll / 2, drone.pitch / 2, drone.yaw / 2
    (cr, cp, cy), (sr, sp, sy) = map(math.cos, halves), map(math.sin, halves)
    return ros.Quaternion(
        x=sr * cp * cy - cr * sp * sy,
        y=cr * sp * cy + sr * cp * sy,
        z=cr * cp * sy - sr * sp * cy,
        w=cr * cp * cy + sr * sp * sy,
    )


def _in_body_frame(drone: Row) -> tuple[float, float, float]:
    """Undoes the yaw, the pitch and the roll in turn."""
    x, y = _turned_back(drone.vx, drone.vy, drone.yaw)
    z, x = _turned_back(drone.vz, x, drone.pitch)
    y, z = _turned_back(y, z, drone.roll)
    return x, y, z


def _turned_back(first: float, second: float, angle: float) -> tuple[float, float]:
    cos, sin = math.cos(angle), math.sin(angle)
    return first * cos + second * sin, second * cos - first * sin
