"""One drone as standard ROS messages. The fleet's state has no attitude, so base_link stays level, x east."""

import math
import re
from collections.abc import Iterable

from geometry_msgs.msg import Point, TransformStamped, Vector3
from nav_msgs.msg import Odometry
from sensor_msgs.msg import BatteryState, NavSatFix, NavSatStatus

from reflex_supervisor.core.geodesy import to_global
from reflex_supervisor.core.scenario import Origin
from reflex_supervisor.core.table import Row
from reflex_supervisor.core.vocabulary import Mode
from reflex_supervisor.nodes.markers import MAP_FRAME


def topic_names(names: Iterable[str]) -> list[str]:
    """Drone names are free text; these are legal in topics and frames, and distinct."""
    taken: dict[str, None] = dict.fromkeys(("fleet", "markers"))
    for name in names:
        legal = re.sub("[^A-Za-z0-9]+", "_", name).strip("_")
        legal = candidate = legal if legal[:1].isalpha() else f"drone_{legal}".rstrip("_")
        number = 1
        while candidate in taken:
            number += 1
            candidate = f"{legal}_{number}"
        taken[candidate] = None
    return list(taken)[2:]


def odometry(frame: str, drone: Row, origin: Origin) -> Odometry:
    message = Odometry(child_frame_id=frame)
    message.header.frame_id = MAP_FRAME
    message.pose.pose.position = Point(x=drone.x, y=drone.y, z=drone.z)
    message.twist.twist.linear = Vector3(x=drone.vx, y=drone.vy, z=drone.vz)
    return message


def battery_state(frame: str, drone: Row, origin: Origin) -> BatteryState:
    unknown = dict.fromkeys(("voltage", "temperature", "current", "charge", "capacity", "design_capacity"), math.nan)
    message = BatteryState(percentage=drone.battery / 100 if drone.battery >= 0 else math.nan, present=True, **unknown)
    message.header.frame_id = frame
    if drone.airborne:
        message.power_supply_status = BatteryState.POWER_SUPPLY_STATUS_DISCHARGING
    elif drone.mode == Mode.CHARGING:
        message.power_supply_status = BatteryState.POWER_SUPPLY_STATUS_CHARGING
    return message


def global_position(frame: str, drone: Row, origin: Origin) -> NavSatFix:
    """The type wants the height above the ellipsoid; we know only that above sea level, so it is NaN."""
    latitude, longitude, _ = to_global(origin, drone.x, drone.y, drone.z)
    status = NavSatStatus(status=NavSatStatus.STATUS_FIX)
    message = NavSatFix(status=status, latitude=latitude, longitude=longitude, altitude=math.nan)
    message.header.frame_id = frame
    return message


def transform(frame: str, drone: Row) -> TransformStamped:
    message = TransformStamped(child_frame_id=frame)
    message.header.frame_id = MAP_FRAME
    message.transform.translation = Vector3(x=drone.x, y=drone.y, z=drone.z)
    return message
