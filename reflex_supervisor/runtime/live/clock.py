"""The run's time in separate processes. The vehicle node keeps it; the others read it from the fleet's state.

While the vehicle node is silent the world goes on in real time, or at the run's speed if that is slower: the
followers count on by the steady clock, and the simulator makes up the same time when it is back.
"""

import math
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.vocabulary import TICK_S

_SILENT_TICKS = 3


def speed_of(settings: Settings) -> float:
    return math.inf if settings.speed == "max" else float(settings.speed or 1)


@dataclass(slots=True, frozen=True)
class Pace:
    """How fast the run's time passes. Only the kinematic simulator's can change."""

    speed: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = 1.0  # None: as fast as it can
    paused: bool = False

    @classmethod
    def of(cls, settings: Settings) -> "Pace":
        return cls(None if settings.speed == "max" else speed_of(settings))

    @property
    def multiple(self) -> float:
        return self.speed or math.inf


def unhurried_tick_s(speed: float) -> float:
    """A tick on the steady clock when nothing may run ahead of real time."""
    return TICK_S / min(speed, 1)


class FollowerClock:
    """Never goes back."""

    def __init__(self, speed: float) -> None:
        self.now_s = 0.0
        self.due_s = math.inf  # on the steady clock: when to step without a state
        self._tick_s, self._paused = unhurried_tick_s(speed), False
        self._heard = (0.0, math.inf)

    def change_pace(self, pace: Pace, wall_s: float) -> None:
        self._tick_s, self._paused = unhurried_tick_s(pace.multiple), pace.paused
        self.hear(self._heard[0], max(self._heard[1], wall_s))

    def hear(self, time_s: float, wall_s: float) -> None:
        self.now_s = max(self.now_s, time_s)
        self._heard = time_s, wall_s
        self.due_s = math.inf if self._paused else wall_s + _SILENT_TICKS * self._tick_s

    def count_on(self, wall_s: float) -> None:
        time_s, heard_s = self._heard
        self.now_s = max(self.now_s, time_s + TICK_S * ((wall_s - heard_s) // self._tick_s))
        self.due_s = max(self.due_s + self._tick_s, wall_s + self._tick_s / 2)


class Pacer:
    """When the simulator ticks. It runs ahead of real time only while the other nodes keep up."""

    def __init__(self, speed: float, wall_s: float) -> None:
        self._period_s = TICK_S / speed
        self._unhurried_s = unhurried_tick_s(speed)
        self._ticked_s = self._scheduled_s = wall_s

    def due_s(self, kept_up: bool) -> float:
        return self._scheduled_s + (self._period_s if kept_up else self._unhurried_s)

    def take(self, kept_up: bool, wall_s: float) -> int:
        """How many ticks to simulate now."""
        due_s = self.due_s(kept_up)
        if wall_s < due_s:
            return 0
        passed = int((wall_s - self._ticked_s) // self._unhurried_s)
        was_silent = passed >= _SILENT_TICKS
        self._ticked_s = wall_s
        self._scheduled_s = wall_s if was_silent else max(due_s, wall_s - self._period_s)
        return passed if was_silent else 1
