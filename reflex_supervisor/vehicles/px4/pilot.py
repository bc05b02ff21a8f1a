"""Makes a pilot's Hold or Pause stop the vehicle.

A vehicle that flies to a target is in Hold mode already, so PX4 takes either for no change. We notice the request
instead, on the transmitter's channels or in PX4's answer to the other station, and take our target back.
"""

import math
from collections.abc import Sequence

from reflex_supervisor.core.limits import VehicleLimits
from reflex_supervisor.core.scenario import Origin
from reflex_supervisor.vehicles.px4 import protocol
from reflex_supervisor.vehicles.px4.commander import Circumstances
from reflex_supervisor.vehicles.px4.parameters import Parameters
from reflex_supervisor.vehicles.px4.protocol import Command, FlightMode, Message, Spot, place_of, spot_of
from reflex_supervisor.vehicles.px4.telemetry import Telemetry

SWITCH_PARAMETERS = ("RC_MAP_FLTMODE", "RC_MAP_LOITER_SW", "RC_MAP_FLTM_BTN")
_CHANNELS = range(1, 19)
_PULSES_US = range(800, 2201)  # anything else is no signal
_MOVED_US = 100  # six positions of a mode switch lie about 170 apart
_STEERING = (Command.SET_MODE, Command.SET_STANDARD_MODE, Command.REPOSITION, Command.CHANGE_ALTITUDE)
_THERE_M = 2.0


def mode_channels(values: Parameters) -> tuple[int, ...]:
    """The transmitter's channels that can select Hold."""
    switch, hold_switch, buttons = (int(values.get(name, 0)) for name in SWITCH_PARAMETERS)
    return tuple(channel for channel in _CHANNELS if channel in (switch, hold_switch) or buttons >> (channel - 1) & 1)


class Buttons:
    def __init__(self, channels: Sequence[int]) -> None:
        self._channels = channels
        self._pulses_us: dict[int, int] = {}

    def pressed(self, telemetry: Telemetry) -> str | None:
        """Who has asked for the vehicle since the last call."""
        who = None
        while telemetry.others_commands:
            if telemetry.others_commands.popleft() in _STEERING:
                who = "another ground station commanded it"
        for channel in self._channels:
            if (pulse_us := telemetry.rc_channels.get(f"chan{channel}_raw", 0)) in _PULSES_US:
                if abs(pulse_us - self._pulses_us.get(channel, pulse_us)) > _MOVED_US:
                    who = "its pilot moved the mode switch"
                self._pulses_us[channel] = pulse_us
        return who


class Withdrawal:
    """Stops a vehicle that someone else has taken, for as long as it is seen flying to a target of ours."""

    def __init__(self, origin: Origin, limits: VehicleLimits, ours: Sequence[Spot], since_s: float) -> None:
        self._origin, self._limits, self._ours = origin, limits, ours
        self._not_before_s = since_s  # an older echo may miss the pilot's own target

    def step(self, now_s: float, seen: Circumstances, echo: Spot, echo_s: float) -> Message | None:
        is_ours = echo_s > self._not_before_s and any(map(echo.is_echo_of, self._ours))
        if not (is_ours and seen.airborne and seen.current and seen.mode == FlightMode.HOLD):
            return None
        (x, y, z), (vx, vy, vz), target = seen.position, seen.velocity, place_of(self._origin, echo)
        ahead_s = now_s - seen.time_s + seen.round_trip_s / 2 + self._limits.lag_s
        braking_s = ahead_s + math.hypot(vx, vy) / (2 * self._limits.acceleration)
        lowest_m, highest_m = sorted((z, target[2]))
        stop = x + vx * braking_s, y + vy * braking_s, min(max(z + vz * ahead_s, lowest_m), highest_m)
        if math.dist(seen.position, target) < math.dist(seen.position, stop) + _THERE_M:
            return None  # it stops as soon as it could anyway
        self._not_before_s = now_s + seen.round_trip_s
        return protocol.reposition(spot_of(self._origin, stop), self._limits.speed, change_mode=False)
