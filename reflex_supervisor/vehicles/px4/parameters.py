"""The PX4 parameters that we set in our own simulators, and the limits that follow from any vehicle's."""

import math
from collections.abc import Mapping

from reflex_supervisor.core.limits import VehicleLimits

Parameters = Mapping[str, float]

TOKEN = "COM_FLIGHT_UUID"  # the flight counter: our instances start it at a random number, which no other vehicle has
ACCELEROMETER = "CAL_ACC0_ID"
_SHORTEST_LAG_S = 1.0
_TOUCHDOWN_S = 2.0  # until the land detector is sure

SIMULATION: Parameters = {
    # The benchmark's vehicle.
    "MPC_XY_VEL_MAX": 15.0,
    "MPC_XY_CRUISE": 15.0,
    "MPC_ACC_HOR": 4.0,
    "MPC_JERK_AUTO": 8.0,
    "MPC_Z_VEL_MAX_UP": 4.0,
    "MPC_Z_V_AUTO_UP": 4.0,
    "MPC_Z_VEL_MAX_DN": 3.0,
    "MPC_Z_V_AUTO_DN": 3.0,
    # Its battery lasts 200 s, so takeoff and landing are brisker than a real vehicle's should be.
    "MPC_TKO_SPEED": 4.0,
    "MPC_TKO_RAMP_T": 0.5,
    "COM_SPOOLUP_TIME": 0.5,
    "MPC_LAND_ALT1": 4.0,
    "MPC_LAND_ALT2": 1.5,
    "MPC_LAND_SPEED": 1.0,
    # The scenario supplies the battery, and a restart of the bridge is no reason to leave the reserved air.
    "COM_LOW_BAT_ACT": 0,
    "NAV_DLL_ACT": 0,
    "COM_RC_IN_MODE": 4,
}
SIH: Parameters = {"SIH_KDV": 0.2}  # its default drag caps the speed at 9.8 m/s

MOTION = (
    "MPC_XY_VEL_MAX",
    "MPC_XY_CRUISE",
    "MPC_ACC_HOR",
    "MPC_JERK_AUTO",
    "MPC_Z_V_AUTO_UP",
    "MPC_Z_V_AUTO_DN",
    "MPC_TKO_RAMP_T",
    "COM_SPOOLUP_TIME",
    "MPC_LAND_ALT1",
    "MPC_LAND_ALT2",
    "MPC_LAND_ALT3",
    "MPC_LAND_SPEED",
    "MPC_LAND_CRWL",
    "RTL_RETURN_ALT",
)


def is_simulated(accelerometer_id: float) -> bool:
    """The low bits of a device id name its bus, and 4 is the simulation's."""
    return int(accelerometer_id) & 7 == 4


def limits_of(values: Parameters, home_m: float, link_delay_s: float = 0) -> VehicleLimits:
    """For a pad at `home_m` and a radio's round trip. docs/px4.md has the flights behind the constants."""
    acceleration, descent = values["MPC_ACC_HOR"], values["MPC_Z_V_AUTO_DN"]
    speed = min(values["MPC_XY_CRUISE"], values["MPC_XY_VEL_MAX"])
    lag_s = max(_SHORTEST_LAG_S, 2 * acceleration / values["MPC_JERK_AUTO"])  # as PX4 plans its own stops
    return VehicleLimits(
        speed=speed,
        acceleration=acceleration,
        climb=values["MPC_Z_V_AUTO_UP"],
        descent=descent,
        lag_s=lag_s,
        vertical_lag_s=lag_s,
        takeoff_s=values["COM_SPOOLUP_TIME"] + values["MPC_TKO_RAMP_T"] + 2 * lag_s,
        landing_s=_flare_s(values) - values["MPC_LAND_ALT1"] / descent + lag_s + _TOUCHDOWN_S,
        tracking_m=1 + 0.3 * speed * lag_s,
        vertical_tracking_m=0.6 * lag_s + 0.25 * link_delay_s,
        return_height_m=max(0, home_m + values["RTL_RETURN_ALT"]),
    )


def _flare_s(values: Parameters) -> float:
    """PX4 slows between two heights, and crawls below a third if it has a rangefinder."""
    slowing_m, slow_m, crawl_m = (values[f"MPC_LAND_ALT{number}"] for number in (1, 2, 3))
    descent = values["MPC_Z_V_AUTO_DN"]
    slow, crawl = (min(descent, values[name]) for name in ("MPC_LAND_SPEED", "MPC_LAND_CRWL"))
    return max(0, slowing_m - slow_m) / math.sqrt(descent * slow) + max(0, slow_m - crawl_m) / slow + crawl_m / crawl
