"""Every parameter by which PX4 can move a multicopter on its own, and the values that keep it in reserved air.

A failsafe may warn, hold or land. A return crosses air that nobody has reserved, and a termination falls through it.
The list follows `Failsafe::checkStateAndMode` in PX4's commander, and the navigator's traffic and return logic.
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from reflex_supervisor.core.vocabulary import TICK_S
from reflex_supervisor.vehicles.px4.firmware import Firmware
from reflex_supervisor.vehicles.px4.parameters import Parameters, limits_of, link_timeout_for

_AUTO_MODES = 2  # the bit in PX4's lists of modes that a failsafe spares
_NO_MANUAL_CONTROL = 4
_LEAST_CRUISE_S = 6.0  # between two places to land
_PASSING_M = 60.0  # to pass over another drone's ground; the timeout that we recommend allows it at any speed
_EVERY_LINE = range(100)


class Correction(NamedTuple):
    value: float  # an int for a whole parameter
    trouble: str


class _Rule(NamedTuple):
    name: str
    allowed: tuple[float, ...]  # the first is what we recommend
    demand: str
    lines: range = _EVERY_LINE  # of PX4 1.x that have it
    optional: bool = False  # some builds of those lines lack it
    spared: Callable[[Parameters], bool] = lambda _: False  # when the failsafe cannot fire


def _since(line: int) -> range:
    return _EVERY_LINE[line:]


def _is_off(threshold: str) -> Callable[[Parameters], bool]:
    return lambda values: values.get(threshold, math.inf) <= 0


def _rc_is_optional(values: Parameters) -> bool:
    spared_modes = int(values.get("COM_RCL_EXCEPT", 0))
    return values.get("COM_RC_IN_MODE") == _NO_MANUAL_CONTROL or bool(spared_modes & _AUTO_MODES)


_RULES = (
    _Rule("NAV_DLL_ACT", (3,), "a lost data link must end in Land"),
    _Rule("NAV_LTR_LAST_DL", (0,), "a lost data link must not send it back along its track", _since(18)),
    _Rule("NAV_RCL_ACT", (1, 3, 7), "a lost RC link must end in Hold", spared=_rc_is_optional),
    _Rule("COM_LOW_BAT_ACT", (2,), "a low battery must end in Land"),
    _Rule("COM_FLTT_LOW_ACT", (1, 0), "a low remaining flight time must end in Warning", optional=True),
    _Rule("COM_FLT_TIME_MAX", (-1, 0), "a limit on the flight time always ends in Return"),
    _Rule("GF_ACTION", (2, 0, 1, 5), "a breach of PX4's geofence must end in Hold"),
    _Rule("COM_WIND_MAX_ACT", (1, 0, 2, 5), "a high wind must end in Warning", spared=_is_off("COM_WIND_MAX")),
    _Rule(
        "COM_POS_LOW_EPH",
        (-1.0,),
        "in this version a poor position always ends in Return",
        range(16),
        spared=_is_off("COM_POS_LOW_EPH"),
    ),
    _Rule(
        "COM_POS_LOW_ACT",
        (1, 0, 2, 5),
        "a poor position must end in Warning",
        _since(16),
        spared=_is_off("COM_POS_LOW_EPH"),
    ),
    _Rule("COM_POS_FS_ACT", (0,), "a lost position must end in Descend", _since(19)),
    _Rule("COM_GNSSLOSS_ACT", (0, 2), "a lost GNSS receiver must end in Warning or Land", _since(18)),
    _Rule("COM_ACT_FAIL_ACT", (2, 0, 1), "a failed motor must end in Land"),
    _Rule("COM_IMB_PROP_ACT", (0, -1, 2), "an imbalanced propeller must end in Warning or Land", range(18)),
    _Rule("COM_ARM_ODID", (4, 0, 1, 2), "a lost Remote ID must end in Land", _since(18)),
    _Rule("COM_PARACHUTE", (4, 0, 1, 2), "a lost parachute must end in Land", _since(18)),
    _Rule("COM_TRAFF_AVOID", (2, 0, 1, 4), "a lost traffic receiver must not end in Return", _since(19)),
    *(
        _Rule(name, (1, 0, 3, 4), "a conflict with ADS-B traffic must end in Warning", lines, optional=True)
        for name, lines in (
            ("NAV_TRAFF_AVOID", _EVERY_LINE),
            *((f"DAA_LVL_{level}_ACT", _since(19)) for level in ("LOW", "MED", "HIGH", "CRIT")),
        )
    ),
    _Rule("RTL_TYPE", (0,), "PX4's own return must take the straight way home that is reserved for it"),
    _Rule("RTL_LAND_DELAY", (0.0,), "PX4's own return must land at once"),
)
_CONDITIONS = {"COM_RC_IN_MODE": True, "COM_RCL_EXCEPT": True, "COM_WIND_MAX": False, "COM_POS_LOW_EPH": False}
_FIRST_LINE_WITH_LINK_EXCEPTIONS = 16


def _rules_of(firmware: Firmware) -> list[_Rule]:
    """A development build lies somewhere between its line's neighbours, so what differs there is optional."""
    lines = [firmware.line] if firmware.is_release else range(firmware.line - 1, firmware.line + 2)
    return [
        rule if all(line in rule.lines for line in lines) else rule._replace(optional=True)
        for rule in _RULES
        if any(line in rule.lines for line in lines)
    ]


def failsafe_parameters(firmware: Firmware) -> dict[str, bool]:
    """Those to read, each with whether it is a whole number. Asking for one that a version lacks takes seconds."""
    exceptions = {"COM_DLL_EXCEPT": True} if firmware.line >= _FIRST_LINE_WITH_LINK_EXCEPTIONS else {}
    return {rule.name: isinstance(rule.allowed[0], int) for rule in _rules_of(firmware)} | _CONDITIONS | exceptions


def corrections(values: Parameters, firmware: Firmware, bounds: Mapping[str, float]) -> dict[str, Correction]:
    """By name, for each parameter that is unsafe."""
    found = {}
    for name, allowed, demand, _, optional, spared in _rules_of(firmware):
        if values.get(name) not in allowed and not spared(values) and not (optional and name not in values):
            present = f"is {values[name]:g}" if name in values else "could not be read"
            found[name] = Correction(allowed[0], f"{name} {present}, but {demand}")
    if (spared_modes := int(values.get("COM_DLL_EXCEPT", 0))) & _AUTO_MODES:
        trouble = "COM_DLL_EXCEPT turns the data-link failsafe off in Hold"
        found["COM_DLL_EXCEPT"] = Correction(spared_modes - _AUTO_MODES, trouble)
    limits, loss = limits_of(values, 0), bounds["loss"]
    overhead_s = bounds["command_delay_s"] + 2 * TICK_S + limits.speed / limits.acceleration + 3 * limits.lag_s
    if (timeout_s := values["COM_DL_LOSS_T"]) < link_timeout_for(overhead_s + _LEAST_CRUISE_S, loss):
        wanted_s = link_timeout_for(overhead_s + max(_LEAST_CRUISE_S, _PASSING_M / limits.speed), loss)
        trouble = f"COM_DL_LOSS_T is {timeout_s:g}, but a vehicle that loses its link must reach its target first"
        found["COM_DL_LOSS_T"] = Correction(wanted_s, trouble)
    return found
