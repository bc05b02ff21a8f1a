"""What one vehicle has told us. Newer samples replace older ones, so nothing queues up."""

import math
from collections import Counter, deque
from typing import NamedTuple

from reflex_supervisor.core.frames import UNKNOWN
from reflex_supervisor.vehicles.px4.clocks import ClockOffset
from reflex_supervisor.vehicles.px4.firmware import Firmware
from reflex_supervisor.vehicles.px4.flow import FlowMeter
from reflex_supervisor.vehicles.px4.protocol import OUR_SYSTEM, Fields, Result, Spot

MESSAGES = (
    "GLOBAL_POSITION_INT",
    "ATTITUDE",
    "POSITION_TARGET_GLOBAL_INT",
    "HEARTBEAT",
    "EXTENDED_SYS_STATE",
    "SYS_STATUS",
    "GPS_RAW_INT",
    "ESTIMATOR_STATUS",
    "RC_CHANNELS",
    "AUTOPILOT_VERSION",
    "HOME_POSITION",
    "COMMAND_ACK",
    "STATUSTEXT",
    "TIMESYNC",
    "ADSB_VEHICLE",
)
_ECHOES_KEPT = 16  # a few, so that a position can be paired with the target that was in force
_REBOOT_S = 6.0  # a timestamp further back than this is no late message
_JUMP_M = 3.0
_ATTITUDE_LASTS_S = 3.5  # by radio, two may be lost
_NO_HEADING = 65_535
_METRES_PER_UNIT = 0.011  # of latitude, and at most of longitude
_LONGEST_WARNING = 200
_ARMED_FLAG = 128
_STANDBY, _CRITICAL, _TERMINATION = 3, 5, 8  # MAV_STATE
_ON_GROUND = 1  # MAV_LANDED_STATE; 0 is unknown
_WARNING = 4  # MAV_SEVERITY; lower is worse
_PX4 = 12  # MAV_AUTOPILOT
_MULTICOPTERS = {2, 13, 14, 15, 29, 35, 43}  # MAV_TYPE


class Fix(NamedTuple):
    boot_s: float
    spot: Spot
    velocity: tuple[float, float, float]  # east, north, up
    heading: float | None = None  # radians from north to east


class Attitude(NamedTuple):
    """In radians, about PX4's axes: forward, right and down."""

    boot_s: float
    roll: float
    pitch: float
    heading: float


class Echo(NamedTuple):
    """The target that PX4's navigator is flying to."""

    boot_s: float
    spot: Spot


class Heartbeat(NamedTuple):
    heard_s: float
    armed: bool
    mode: int
    failsafe: bool
    armable: bool
    is_px4_multicopter: bool


class Accuracy(NamedTuple):
    horizontal_m: float
    vertical_m: float


class Gnss(NamedTuple):
    fix_type: int
    accuracy: Accuracy | None  # one sigma
    geoid_m: float | None = None  # sea level's height above the ellipsoid


def _accuracy(horizontal_m: float | None, vertical_m: float | None) -> Accuracy | None:
    """Zero and NaN both stand for unknown."""
    return Accuracy(horizontal_m, vertical_m) if horizontal_m and vertical_m else None


def _spot(latitude_e7: int, longitude_e7: int, altitude_m: float | None) -> Spot | None:
    """None for what a NaN or a missing fix turns into."""
    on_earth = abs(latitude_e7) <= 90e7 and abs(longitude_e7) <= 180e7 and (latitude_e7, longitude_e7) != (0, 0)
    if altitude_m is None or not on_earth or not abs(altitude_m) < 100_000:
        return None
    return Spot(latitude_e7, longitude_e7, altitude_m)


class Telemetry:
    def __init__(self, clock_offset: ClockOffset) -> None:
        self.clock_offset = clock_offset
        self.fix: Fix | None = None
        self._attitude: Attitude | None = None
        self._echoes: deque[Echo] = deque(maxlen=_ECHOES_KEPT)
        self.heartbeat: Heartbeat | None = None
        self.airborne: bool | None = None
        self.firmware: Firmware | None = None
        self.battery = UNKNOWN  # the last valid reading
        self.battery_heard_s: float | None = None
        self.gnss: Gnss | None = None
        self.gnss_heard_s: float | None = None
        self.estimate: Accuracy | None = None  # the estimator's own sigma
        self.positions = FlowMeter()
        self.rc_channels: Fields = {}
        self.home: Spot | None = None
        self.reboots = 0
        self.jumps = 0  # of the position; two vehicles with one system id cause them all the time
        self.counts: Counter[str] = Counter()
        self.acknowledgements: deque[tuple[int, int]] = deque(maxlen=32)  # command and result, until taken
        self.others_commands: deque[int] = deque(maxlen=32)  # that PX4 accepted from other stations, until taken
        self.warnings: deque[str] = deque(maxlen=8)  # until taken
        self._begun, self._next_chunk = "", (0, 0)
        self.aircraft: deque[tuple[float, Fields]] = deque(maxlen=64)  # reports and when they were sent, until taken

    def receive(self, name: str, fields: Fields, now_s: float) -> None:
        self.counts[name] += 1
        match name:
            case "GLOBAL_POSITION_INT":
                self._position(fields)
            case "ATTITUDE" if None not in (angles := [fields[axis] for axis in ("roll", "pitch", "yaw")]):
                self._attitude = Attitude(fields["time_boot_ms"] / 1e3, *angles)
            case "POSITION_TARGET_GLOBAL_INT":
                boot_s, spot = fields["time_boot_ms"] / 1e3, _spot(fields["lat_int"], fields["lon_int"], fields["alt"])
                if spot and (not self._echoes or boot_s > self._echoes[-1].boot_s):
                    self._echoes.append(Echo(boot_s, spot))
            case "HEARTBEAT":
                status = fields["system_status"]
                self.heartbeat = Heartbeat(
                    heard_s=now_s,
                    armed=bool(fields["base_mode"] & _ARMED_FLAG),
                    mode=fields["custom_mode"] >> 16,
                    failsafe=_CRITICAL <= status <= _TERMINATION,
                    armable=status == _STANDBY,
                    is_px4_multicopter=fields["autopilot"] == _PX4 and fields["type"] in _MULTICOPTERS,
                )
            case "EXTENDED_SYS_STATE" if fields["landed_state"]:
                self.airborne = fields["landed_state"] != _ON_GROUND
            case "SYS_STATUS" if 0 <= fields["battery_remaining"] <= 100:
                self.battery, self.battery_heard_s = float(fields["battery_remaining"]), now_s
            case "GPS_RAW_INT":
                accuracy = _accuracy(fields.get("h_acc", 0) / 1e3, fields.get("v_acc", 0) / 1e3)
                geoid_m = (fields["alt_ellipsoid"] - fields["alt"]) / 1e3 if fields.get("alt_ellipsoid") else None
                self.gnss, self.gnss_heard_s = Gnss(fields["fix_type"], accuracy, geoid_m), now_s
            case "ESTIMATOR_STATUS":
                self.estimate = _accuracy(fields["pos_horiz_accuracy"], fields["pos_vert_accuracy"])
            case "RC_CHANNELS":
                self.rc_channels = fields
            case "AUTOPILOT_VERSION":
                self.firmware = Firmware.unpack(fields["flight_sw_version"])
            case "HOME_POSITION":
                self.home = _spot(fields["latitude"], fields["longitude"], fields["altitude"] / 1e3)
            case "COMMAND_ACK":
                self._answer(fields["command"], fields["result"], fields.get("target_system", 0))
            case "STATUSTEXT" if fields["severity"] <= _WARNING:
                self._warning(fields)
            case "ADSB_VEHICLE":
                self.aircraft.append((now_s - self.clock_offset.round_trip_s / 2, fields))
            case "TIMESYNC" if fields["tc1"] > 0 and 0 <= now_s - fields["ts1"] / 1e9 + 1e-6 < 30:
                self.clock_offset.add(fields["ts1"] / 1e9, fields["tc1"] / 1e9, now_s)

    def attitude_at(self, fix: Fix) -> tuple[float, float, float] | None:
        """As the fleet's state has it. The heading comes with each position, which by radio is far more often."""
        told = self._attitude
        if told is None or abs(fix.boot_s - told.boot_s) > _ATTITUDE_LASTS_S:
            return None
        heading = told.heading if fix.heading is None else fix.heading
        return told.roll, -told.pitch, math.remainder(math.pi / 2 - heading, math.tau)

    def echo_by(self, boot_s: float) -> Echo | None:
        return next((echo for echo in reversed(self._echoes) if echo.boot_s <= boot_s), None)

    def _answer(self, command: int, result: int, station: int) -> None:
        if station not in (0, OUR_SYSTEM):
            if result == Result.ACCEPTED:
                self.others_commands.append(command)
        elif not (result == Result.FAILED and self.firmware and self.firmware.fails_others_commands):
            self.acknowledgements.append((command, result))

    def _warning(self, fields: Fields) -> None:
        """A long one comes in chunks of 50 letters. One whose beginning was lost says nothing."""
        chunk, text = (
            (fields.get("id", 0), fields.get("chunk_seq", 0)),
            "".join(filter(str.isprintable, fields["text"])),
        )
        if chunk[1]:
            if chunk != self._next_chunk:
                return
            if self.warnings and self.warnings[-1] == self._begun:
                self.warnings.pop()
            text = self._begun + text
        self._begun, self._next_chunk = text[:_LONGEST_WARNING], (chunk[0], chunk[1] + 1)
        self.warnings.append(self._begun)

    def _position(self, fields: Fields) -> None:
        boot_s, spot = fields["time_boot_ms"] / 1e3, _spot(fields["lat"], fields["lon"], fields["alt"] / 1e3)
        behind_s = self.fix.boot_s - boot_s if self.fix else -math.inf
        if spot and self.fix and abs(behind_s) < _REBOOT_S:
            apart_m = math.dist(spot[:2], self.fix.spot[:2]) * _METRES_PER_UNIT
            self.jumps += apart_m > _JUMP_M + abs(behind_s) * math.hypot(*self.fix.velocity) * 2
        if behind_s > _REBOOT_S:
            self.reboots += 1
            self.fix = None
            self.clock_offset.forget()
            self._echoes.clear()
            self.positions.forget()
        elif behind_s >= 0:
            return
        if spot:
            self.positions.add(boot_s)
            heading = None if (told := fields.get("hdg", _NO_HEADING)) == _NO_HEADING else math.radians(told / 100)
            self.fix = Fix(boot_s, spot, (fields["vy"] / 100, fields["vx"] / 100, -fields["vz"] / 100), heading)
