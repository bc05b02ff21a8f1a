"""PX4 slows a landing by its height above home, so it meets higher ground too fast."""

from collections.abc import Iterable

import numpy as np

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.vehicles.px4.failsafes import Correction
from reflex_supervisor.vehicles.px4.parameters import Parameters

PARAMETERS = {"MPC_Z_VEL_MAX_DN": False}  # with whether it is a whole number
_DESCENT = "MPC_Z_V_AUTO_DN"  # it caps every automatic descent, a failsafe's landing included
_ROUNDING = 0.05  # m/s


def greatest_rise_m(airspace: Airspace, pads_m: Iterable[float]) -> float:
    """From the lowest zone, where it may be armed again, to the highest ground: a lost link lands anywhere."""
    homes_m = [*pads_m, *(airspace.height_at(*zone) for zone in airspace.zones if airspace.site.has_relief)]
    return float(max(*homes_m, airspace.relief[1] if airspace.site.has_relief else -np.inf) - min(homes_m))


def touchdown_corrections(values: Parameters, rise_m: float) -> dict[str, Correction]:
    slow, slow_m, descent = values["MPC_LAND_SPEED"], values["MPC_LAND_ALT2"], values[_DESCENT]
    heights_m = slow_m, max(slow_m, values["MPC_LAND_ALT1"]) + 1e-3
    speed = min(descent, np.interp(rise_m, heights_m, (slow, values.get("MPC_Z_VEL_MAX_DN", descent))))
    if speed <= slow + _ROUNDING:
        return {}
    trouble = f"it would meet ground {rise_m:.0f} m above its home at {speed:.1f} m/s"
    return {_DESCENT: Correction(float(slow), trouble)}
