"""The link's clock, and where each vehicle's own timestamps fall on it. Wall time is passed in."""

import math
import statistics
from collections import deque

FROZEN_S = 2.0  # of wall time, or of simulated time if that is slower
_RUN_ON_S = 3.0  # enough for every part to find its inputs stale
_COAST_S = 0.05  # between two position samples
_SLACK_S = 0.15
_EXCHANGES_KEPT = 12


class SteadyClock:
    """For real vehicles."""

    def hear(self, vehicle: int, boot_s: float, wall_s: float) -> None:
        pass

    def now_s(self, wall_s: float) -> float:
        return wall_s

    def frozen_s(self, wall_s: float) -> float:
        return 0.0


class SimulatedClock:
    """Follows the simulators, at any speed.

    Under Gazebo all instances share one time. Under SIH each has its own, and they drift apart on a busy machine: the
    foremost leads, and the others are pulled along so that any of them can take over when it falls silent.
    """

    def __init__(self, speed: float) -> None:
        self._speed = speed
        self._offsets_s: dict[int, float] = {}
        self._heard_s = self._shown_s = 0.0
        self._heard_wall_s = math.inf

    def hear(self, vehicle: int, boot_s: float, wall_s: float) -> None:
        offset_s = self._offsets_s.get(vehicle, self._shown_s - boot_s)
        self._offsets_s[vehicle] = offset_s = max(offset_s, self._shown_s - _SLACK_S - boot_s)
        if boot_s + offset_s >= self._heard_s:
            self._heard_s, self._heard_wall_s = boot_s + offset_s, wall_s
            self._shown_s = max(self._shown_s, self._heard_s)

    def now_s(self, wall_s: float) -> float:
        """When the simulators freeze it runs on a little, so that the silence is noticed, and then stands with them."""
        coast_s = min(_COAST_S, max(0.0, wall_s - self._heard_wall_s) * self._speed)
        run_on_s = min(_RUN_ON_S, self.frozen_s(wall_s) * self._speed)
        self._shown_s = max(self._shown_s, self._heard_s + coast_s + run_on_s)
        return self._shown_s

    def frozen_s(self, wall_s: float) -> float:
        """Wall time since the watchdog tripped, or 0."""
        return max(0.0, wall_s - self._heard_wall_s - FROZEN_S / min(1.0, self._speed))


class ClockOffset:
    """From a vehicle's time since boot to the link's clock, by TIMESYNC round trips.

    Arrival times would make a sample that sat in a queue look fresh. A round trip brackets the offset at any delay.
    """

    def __init__(self, telemetry_delay_s: float, command_delay_s: float) -> None:
        self._telemetry_delay_s, self._command_delay_s = telemetry_delay_s, command_delay_s
        self._exchanges: deque[tuple[float, float]] = deque(maxlen=_EXCHANGES_KEPT)
        self.offset_s: float | None = None
        self.round_trip_s = 0.0  # the quickest of late
        self.usual_round_trip_s = 0.0

    def add(self, sent_s: float, boot_s: float, received_s: float) -> None:
        """The offset errs towards older samples, as far as the declared delays leave room for doubt."""
        round_trip_s = received_s - sent_s
        uplink_s = max(round_trip_s - self._telemetry_delay_s, 0.0)
        if uplink_s > self._command_delay_s:  # the bounds do not hold, so all of it may have been the way down
            uplink_s = 0.0
        self._exchanges.append((sent_s + uplink_s - boot_s, round_trip_s))
        self.round_trip_s = min(trip_s for _, trip_s in self._exchanges)
        self.usual_round_trip_s = statistics.median_high(trip_s for _, trip_s in self._exchanges)
        # An exchange that met a queue on the way down would overstate the uplink, and so flatter every sample.
        self.offset_s = max(offset_s for offset_s, trip_s in self._exchanges if trip_s <= self.round_trip_s + _SLACK_S)

    def forget(self) -> None:
        self._exchanges.clear()
        self.offset_s = None
