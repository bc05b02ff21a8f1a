"""A real battery's level and drain: its readings, carried on by the energy model wherever they fail."""

import math

from reflex_supervisor.core.frames import UNKNOWN

_MEMORY_POINTS = 15.0  # older flying fades over this much modelled drain, so that a rising wind shows
_PRIOR_POINTS = 2.0  # taken as flown exactly to the model, since levels come in whole per cent
_PLATEAU_POINTS = 3.0  # a reading may stand still for this much expected drain
_STUCK_POINTS = 6.0
_JITTER_POINTS = 1.0


class BatteryGauge:
    def __init__(self) -> None:
        self._reading = self._plateau = UNKNOWN
        self._used_since_reading = self._used_on_plateau = 0.0
        self._modelled = self._observed = 0.0

    @property
    def level(self) -> float:
        if self._reading == UNKNOWN:
            return UNKNOWN
        carried = self._reading - self._used_since_reading
        return max(0.0, min(carried, self._plateau + _PLATEAU_POINTS - self._used_on_plateau))

    @property
    def is_stuck(self) -> bool:
        """Readings keep coming, and do not fall. That is normal only for a pack above the voltage set as full."""
        return self._plateau < 100 and self._used_on_plateau - self._used_since_reading > _STUCK_POINTS

    @property
    def extra_drain(self) -> float:
        """The share of drain on top of the model's. Never negative: good luck is not planned on."""
        return max(0.0, (self._observed - self._modelled) / (self._modelled + _PRIOR_POINTS))

    def update(self, modelled: float, reading: float | None, *, airborne: bool) -> None:
        """`modelled`: the points that the energy model gives for the time since the last update."""
        before, expected = self.level, modelled * (1 + self.extra_drain)
        self._used_since_reading += expected
        self._used_on_plateau += expected
        if reading is not None:
            self._reading, self._used_since_reading = reading, 0.0
            if not (airborne and self._plateau <= reading <= self._plateau + _JITTER_POINTS):
                self._plateau, self._used_on_plateau = reading, 0.0
        if airborne and before != UNKNOWN:
            kept = math.exp(-modelled / _MEMORY_POINTS)
            self._modelled = kept * self._modelled + modelled
            self._observed = kept * self._observed + before - self.level
