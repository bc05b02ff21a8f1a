"""The MAVLink that we speak, as PX4 understands it."""

import math
from enum import IntEnum
from typing import Any, NamedTuple

from reflex_supervisor.core.geodesy import to_global, to_site
from reflex_supervisor.core.payload import PAYLOAD_COMMANDS, PayloadAction
from reflex_supervisor.core.scenario import Origin

Place = tuple[float, float, float]  # in the site's frame
Fields = dict[str, Any]  # of one message; NaN arrives as None

AUTOPILOT_COMPONENT, GROUND_STATION_COMPONENT = 1, 190
_EVERY_COMPONENT, _CAMERA_COMPONENT = 0, 100
OUR_SYSTEM = 245
_HEARTBEAT_ID, _VERSION_ID = 0, 148
RALLY_POINTS = 2  # MAV_MISSION_TYPE
_FRAME_GLOBAL = 0  # altitudes are above mean sea level
# PX4's own missions address these to a camera: the one that the first parameter names, or the usual one.
_FOR_A_NAMED_CAMERA = ("IMAGE_START_CAPTURE", "IMAGE_STOP_CAPTURE", "SET_CAMERA_MODE", "SET_CAMERA_SOURCE")
_FOR_THE_CAMERA = ("VIDEO_START_CAPTURE", "VIDEO_STOP_CAPTURE")
_ONE_PHOTO = PayloadAction(command="DO_DIGICAM_CONTROL", params=(0, 0, 0, 0, 1))


class Command(IntEnum):
    RETURN_TO_LAUNCH = 20
    LAND = 21
    TAKEOFF = 22
    SET_MODE = 176
    CHANGE_ALTITUDE = 186
    REPOSITION = 192
    SET_STANDARD_MODE = 262
    ARM_DISARM = 400
    SET_MESSAGE_INTERVAL = 511
    REQUEST_MESSAGE = 512


class Result(IntEnum):
    ACCEPTED = 0
    TEMPORARILY_REJECTED = 1
    DENIED = 2
    UNSUPPORTED = 3
    FAILED = 4


class FlightMode(IntEnum):
    """PX4's main mode, plus 256 times its sub-mode."""

    MANUAL = 1
    ALTITUDE = 2
    POSITION = 3
    ACRO = 5
    OFFBOARD = 6
    STABILIZED = 7
    TAKEOFF = 4 + 256 * 2
    HOLD = 4 + 256 * 3
    MISSION = 4 + 256 * 4
    RETURN = 4 + 256 * 5
    LAND = 4 + 256 * 6
    DESCEND = 4 + 256 * 20  # a landing without a position


def mode_name(mode: int) -> str:
    return FlightMode(mode).name.capitalize() if mode in set(FlightMode) else f"{mode % 256}.{mode // 256}"


class Spot(NamedTuple):
    """A place as MAVLink carries it."""

    latitude_e7: int
    longitude_e7: int
    altitude_m: float

    def is_echo_of(self, sent: "Spot") -> bool:
        """PX4 passes a target through floats and truncates it."""
        return (
            abs(self.latitude_e7 - sent.latitude_e7) <= 1
            and abs(self.longitude_e7 - sent.longitude_e7) <= 1
            and abs(self.altitude_m - sent.altitude_m) < 0.005
        )


def spot_of(origin: Origin, place: Place) -> Spot:
    latitude, longitude, altitude_m = to_global(origin, *place)
    return Spot(round(latitude * 1e7), round(longitude * 1e7), round(float(altitude_m), 2))


def place_of(origin: Origin, spot: Spot) -> Place:
    return to_site(origin, spot.latitude_e7 / 1e7, spot.longitude_e7 / 1e7, spot.altitude_m)


class Message(NamedTuple):
    name: str
    fields: Fields
    is_broadcast: bool = False
    component: int = AUTOPILOT_COMPONENT


def _long(command: int, *values: float) -> Message:
    padded = [*values, *[0.0] * (7 - len(values))]
    parameters = {f"param{number}": float(value) for number, value in enumerate(padded, 1)}
    return Message("COMMAND_LONG", {"command": int(command), "confirmation": 0, **parameters})


def _at(command: int, spot: Spot, first: float = 0, second: float = 0, fourth: float = math.nan) -> Message:
    """COMMAND_INT, since a float holds a latitude only to half a metre."""
    parameters = {"param1": float(first), "param2": float(second), "param3": 0.0, "param4": fourth}
    place = {"frame": _FRAME_GLOBAL, "x": spot.latitude_e7, "y": spot.longitude_e7, "z": spot.altitude_m}
    return Message("COMMAND_INT", {"command": int(command), "current": 0, "autocontinue": 0, **parameters, **place})


def reposition(spot: Spot, speed: float, *, change_mode: bool, heading: float = 0) -> Message:
    """Without `change_mode` it acts only in Hold, so it cannot take a vehicle from a pilot not yet noticed."""
    yaw = math.remainder(math.radians(heading), math.tau) if heading else math.nan  # PX4 takes this one in radians
    return _at(Command.REPOSITION, spot, speed, change_mode, yaw)


def _as_sent(action: PayloadAction) -> PayloadAction:
    """As in PX4's own missions, a single capture goes through the camera trigger, which numbers the photos."""
    return _ONE_PHOTO if action.command == "IMAGE_START_CAPTURE" and action.takes_a_photo else action


def payload_command(action: PayloadAction) -> int:
    """The one that its answer will name."""
    return PAYLOAD_COMMANDS[_as_sent(action).command]


def payload(action: PayloadAction, origin: Origin, repeats: int) -> Message:
    action, command = _as_sent(action), payload_command(action)
    if action.at:
        message = _at(command, spot_of(origin, action.at), action.param(1), fourth=0.0)
    else:
        message = _long(command, *(math.nan if value is None else value for value in action.params))
        message.fields["confirmation"] = repeats
    if action.command in _FOR_A_NAMED_CAMERA and 0 < action.param(1) < 256:
        return message._replace(component=int(action.param(1)))
    is_for_a_camera = action.command in _FOR_A_NAMED_CAMERA + _FOR_THE_CAMERA
    return message._replace(component=_CAMERA_COMPONENT if is_for_a_camera else _EVERY_COMPONENT)


def is_payload_answer(name: str, fields: Fields) -> bool:
    return name == "COMMAND_ACK" and fields["command"] in PAYLOAD_COMMANDS.values()


def take_off(spot: Spot) -> Message:
    return _at(Command.TAKEOFF, spot)


def land() -> Message:
    """PX4 lands where it can stop, whatever place the command names."""
    return _long(Command.LAND, 0, 0, 0, *[math.nan] * 4)


def return_to_launch() -> Message:
    return _long(Command.RETURN_TO_LAUNCH)


def set_mode(mode: FlightMode) -> Message:
    return _long(Command.SET_MODE, 1, mode % 256, mode // 256)


def set_armed(armed: bool) -> Message:
    """Never forced: PX4 keeps its arming checks, and refuses to disarm in the air."""
    return _long(Command.ARM_DISARM, armed)


def request_heartbeat() -> Message:
    return _long(Command.REQUEST_MESSAGE, _HEARTBEAT_ID)


def request_version() -> Message:
    return _long(Command.REQUEST_MESSAGE, _VERSION_ID)


def clear_rally_points() -> Message:
    return Message("MISSION_CLEAR_ALL", {"mission_type": RALLY_POINTS})


def request_stream(message_id: int, rate_hz: float) -> Message:
    """A rate of 0 stops it."""
    return _long(Command.SET_MESSAGE_INTERVAL, message_id, 1e6 / rate_hz if rate_hz else -1)


def request_time(stamp_s: float) -> Message:
    """PX4 answers whoever is addressed, so one request serves a whole channel."""
    return Message("TIMESYNC", {"tc1": 0, "ts1": round(stamp_s * 1e9)}, is_broadcast=True)


def tell_time(utc_s: float, boot_s: float) -> Message:
    """The answer to a request that the vehicle made at `boot_s`. PX4 logs it as `timesync_status`."""
    return Message("TIMESYNC", {"tc1": round(utc_s * 1e9), "ts1": round(boot_s * 1e9)}, is_broadcast=True)


def heartbeat() -> Message:
    """A ground station's."""
    fields = {"type": 6, "autopilot": 8, "base_mode": 0, "custom_mode": 0, "system_status": 4, "mavlink_version": 3}
    return Message("HEARTBEAT", fields, is_broadcast=True)
