"""The PX4 parameters that we set in our own simulators, and the limits that follow from any vehicle's."""

import math
from collections.abc import Mapping

from reflex_supervisor.core.limits import VehicleLimits
from reflex_supervisor.core.scenario import Airframe

Parameters = Mapping[str, float]

TOKEN = "COM_FLIGHT_UUID"  # the flight counter: our instances start it at a random number, which no other vehicle has
ACCELEROMETER = "CAL_ACC0_ID"
# By default, since PX4 1.16, a rangefinder is the height's reference near the ground. What the estimate strays by
# meanwhile is put down to GNSS and kept, unreported, and it adds up over the landings.
RANGE_AID = "EKF2_RNG_CTRL"
_SHORTEST_LAG_S = 1.0
_TOUCHDOWN_S = 2.0  # until the land detector is sure
# After a cut, PX4 goes on counting the last heartbeat as present for between these times; then its timeout runs.
_LINGERS_LEAST_S, _LINGERS_MOST_S = 0.5, 4.0
_CONFIRMING_S, _RADIO_CONFIRMING_S = 0.2, 1.5  # until the next target is sent and echoed; by radio, with one lost
_UNLUCKY = 1e-3  # the chance of more heartbeats lost in a row than we allow for
_BATTERY_MARGIN = 3.0  # over PX4's threshold: it rounds the level up, and the rest is for sag and a late reading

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
    "MPC_LAND_CRWL": 1.0,
    "COM_FAIL_ACT_T": 0.0,
    # The failsafes that real vehicles must have. There is no transmitter, and PX4's timer battery stays above half.
    "COM_LOW_BAT_ACT": 2,
    "NAV_DLL_ACT": 3,
    "COM_DL_LOSS_T": 15,  # a longer wait takes too much of that battery; a shorter one holds the speed down
    "COM_RC_IN_MODE": 4,
    RANGE_AID: 0,
}
SIH: Parameters = {"SIH_KDV": 0.2}  # its default drag caps the speed at 9.8 m/s
_OF_AN_AIRFRAME = {
    "speed": ("MPC_XY_VEL_MAX", "MPC_XY_CRUISE"),
    "acceleration": ("MPC_ACC_HOR",),
    "climb": ("MPC_Z_VEL_MAX_UP", "MPC_Z_V_AUTO_UP", "MPC_TKO_SPEED"),
    "descent": ("MPC_Z_VEL_MAX_DN", "MPC_Z_V_AUTO_DN"),
}

LIMITS = (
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
    "COM_DL_LOSS_T",
    "COM_FAIL_ACT_T",
)
BATTERY_THRESHOLDS = ("BAT_CRIT_THR", "BAT_EMERGEN_THR")  # at either, PX4 lands wherever it is


def of_airframe(airframe: Airframe) -> Parameters:
    """What makes a simulated vehicle fly at an airframe's speeds."""
    given = airframe.model_dump(exclude_none=True)
    values = {name: float(given[key]) for key, names in _OF_AN_AIRFRAME.items() if key in given for name in names}
    landing = ("MPC_LAND_SPEED", "MPC_LAND_CRWL")  # PX4 itself would cut these down to the descent
    return values | {name: min(SIMULATION[name], values.get("MPC_Z_VEL_MAX_DN", math.inf)) for name in landing}


def is_simulated(accelerometer_id: float) -> bool:
    """The low bits of a device id name its bus, and 4 is the simulation's."""
    return int(accelerometer_id) & 7 == 4


def _lost_heartbeats_s(loss: float) -> int:
    """How long before a cut PX4 may have heard the last of our heartbeats, beyond their period of a second."""
    return math.ceil(round(math.log(_UNLUCKY) / math.log(loss), 6)) if loss else 0


def link_timeout_for(flying_on_s: float, loss: float) -> int:
    """The COM_DL_LOSS_T with which a vehicle follows its target for this long after a cut."""
    return math.ceil(flying_on_s - _LINGERS_LEAST_S + _lost_heartbeats_s(loss))


def limits_of(
    values: Parameters, home_m: float, link_delay_s: float = 0, loss: float = 0, vertical_error_m: float = 0
) -> VehicleLimits:
    """For a pad at `home_m`, and a radio's round trip and loss. docs/px4.md has the flights behind the constants.

    The battery thresholds count only if `values` has them: in simulation the scenario supplies the battery.
    """
    timeout_s = values["COM_DL_LOSS_T"]
    link_loss_s = max(1, timeout_s + _LINGERS_LEAST_S - _lost_heartbeats_s(loss))
    thresholds = [100 * values[name] + _BATTERY_MARGIN for name in BATTERY_THRESHOLDS if name in values]
    acceleration, descent = values["MPC_ACC_HOR"], values["MPC_Z_V_AUTO_DN"]
    speed = min(values["MPC_XY_CRUISE"], values["MPC_XY_VEL_MAX"])
    lag_s = max(_SHORTEST_LAG_S, 2 * acceleration / values["MPC_JERK_AUTO"])  # as PX4 plans its own stops
    # It slows by its estimate of the height above home, which is the difference of two errors.
    early_flare_s = 2 * vertical_error_m / min(descent, values["MPC_LAND_SPEED"])
    return VehicleLimits(
        speed=speed,
        acceleration=acceleration,
        climb=values["MPC_Z_V_AUTO_UP"],
        descent=descent,
        lag_s=lag_s,
        vertical_lag_s=lag_s,
        takeoff_s=values["COM_SPOOLUP_TIME"] + values["MPC_TKO_RAMP_T"] + 2 * lag_s,
        landing_s=_flare_s(values) - values["MPC_LAND_ALT1"] / descent + lag_s + _TOUCHDOWN_S + early_flare_s,
        tracking_m=1 + 0.3 * speed * lag_s,
        vertical_tracking_m=0.6 * lag_s + 0.25 * link_delay_s,
        return_height_m=home_m + values["RTL_RETURN_ALT"],
        link_loss_s=link_loss_s,
        failsafe_hold_s=timeout_s + _LINGERS_MOST_S + values["COM_FAIL_ACT_T"] + link_delay_s - link_loss_s,
        confirming_s=_RADIO_CONFIRMING_S if link_delay_s else _CONFIRMING_S,
        empty_battery=round(min(99, max(thresholds, default=0)), 1),
    )


def _flare_s(values: Parameters) -> float:
    """PX4 slows between two heights, and crawls below a third if it has a rangefinder."""
    slowing_m, slow_m, crawl_m = (values[f"MPC_LAND_ALT{number}"] for number in (1, 2, 3))
    descent = values["MPC_Z_V_AUTO_DN"]
    slow, crawl = (min(descent, values[name]) for name in ("MPC_LAND_SPEED", "MPC_LAND_CRWL"))
    return max(0, slowing_m - slow_m) / math.sqrt(descent * slow) + max(0, slow_m - crawl_m) / slow + crawl_m / crawl
