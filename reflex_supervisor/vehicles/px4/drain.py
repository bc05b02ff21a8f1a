"""How much faster a real battery drains than the fleet file says."""

import math

from reflex_supervisor.core.energy import calm_drain
from reflex_supervisor.core.frames import UNKNOWN
from reflex_supervisor.core.table import Row

_MEMORY_POINTS = 15.0  # older flying fades over this much modelled drain, so that a rising wind shows
_PRIOR_POINTS = 2.0  # taken as flown exactly to the model, since levels come in whole per cent


class DrainMeter:
    def __init__(self) -> None:
        self._modelled = self._observed = 0.0
        self._last: tuple[float, float] | None = None  # time and level

    def update(self, drone: Row, site: Row) -> float:
        """The share of drain on top of the model's. Never negative: good luck is not planned on."""
        sample = (drone.time_s, drone.battery) if drone.airborne and drone.battery != UNKNOWN else None
        if sample and self._last:
            modelled = calm_drain(math.hypot(drone.vx, drone.vy), site) * (sample[0] - self._last[0])
            kept = math.exp(-modelled / _MEMORY_POINTS)
            self._modelled = kept * self._modelled + modelled
            self._observed = kept * self._observed + self._last[1] - sample[1]
        self._last = sample
        return max(0.0, (self._observed - self._modelled) / (self._modelled + _PRIOR_POINTS))
