"""Whether a vehicle is ours to command. Whatever changes it that we did not ask for, outranks us."""

from reflex_supervisor.vehicles.px4.protocol import FlightMode, mode_name
from reflex_supervisor.vehicles.px4.telemetry import Heartbeat

ARMED, DISARMED = -1, -2  # asked for like modes
_HOVER_SPEED = 1.0
_LANDING_MODES = (FlightMode.LAND, FlightMode.RETURN)  # after which PX4 disarms by itself


class Takeover:
    def __init__(self, answer_s: float, *, is_real: bool) -> None:
        """`answer_s`: how long after a request its effect can still show up."""
        self._is_real = is_real
        self.reason: str | None = None  # while someone else has the vehicle
        self._answer_s = answer_s
        self._asked_s: dict[int, float] = {}
        self._last: Heartbeat | None = None

    def expect(self, mode: int, now_s: float) -> None:
        self._asked_s[mode] = now_s

    @property
    def settled(self) -> bool:
        """No change of ours is still under way."""
        return not self._asked_s

    def watch(self, heartbeat: Heartbeat, now_s: float) -> None:
        last, self._last = self._last, heartbeat
        if heartbeat == last:
            return
        if heartbeat.armed:
            self.yield_to(self._surprise(last, heartbeat))
        elif (
            self._is_real and last and last.armed and last.mode not in _LANDING_MODES and DISARMED not in self._asked_s
        ):
            self.yield_to("it was disarmed, and not by us")  # as when a safety pilot stops a launch
        # Only a heartbeat retires a request: after a link cut, the first one may bring its effect.
        self._asked_s = {mode: at_s for mode, at_s in self._asked_s.items() if now_s - at_s < self._answer_s}

    def yield_to(self, reason: str | None) -> None:
        self.reason = self.reason or reason

    def readmit(self, speed: float) -> str | None:
        """Why not, if the vehicle cannot be taken back now."""
        heartbeat = self._last
        if heartbeat is None or heartbeat.failsafe:
            return "its failsafe is still active"
        if heartbeat.armed and (heartbeat.mode != FlightMode.HOLD or speed > _HOVER_SPEED):
            return "bring it to a hover in Hold mode, or land and disarm it"
        self.reason = None
        return None

    def _surprise(self, last: Heartbeat | None, heartbeat: Heartbeat) -> str | None:
        if heartbeat.failsafe:
            return f"a PX4 failsafe took over, in {mode_name(heartbeat.mode)} mode"
        if last is None or not last.armed:
            return None if ARMED in self._asked_s else "someone else armed it"
        takeoff_ended = heartbeat.mode == FlightMode.HOLD and last.mode == FlightMode.TAKEOFF
        if heartbeat.mode == last.mode or heartbeat.mode in self._asked_s or takeoff_ended:
            return None
        return f"someone else switched it to {mode_name(heartbeat.mode)} mode"
