"""The versions and parameters with which PX4 may fly in a fleet."""

import pytest
from vehicles.px4.sightings import SAFE, inspect

from reflex_supervisor.vehicles.px4.failsafes import failsafe_parameters
from reflex_supervisor.vehicles.px4.firmware import Firmware

V15, V16, V17, V18 = (Firmware(1, line, 0, 255) for line in (15, 16, 17, 18))
MAIN = Firmware(1, 19, 0, 64)


@pytest.mark.parametrize(
    ("firmware", "changes", "fix"),
    [
        (V18, {"COM_FLT_TIME_MAX": 600}, "COM_FLT_TIME_MAX to -1"),
        (V15, {"COM_POS_LOW_EPH": 4, "COM_POS_LOW_ACT": 1}, "COM_POS_LOW_EPH to -1"),
        (V16, {"COM_POS_LOW_EPH": 4}, "COM_POS_LOW_ACT to 1"),
        (V18, {"COM_WIND_MAX": 10, "COM_WIND_MAX_ACT": 3}, "COM_WIND_MAX_ACT to 1"),
        (V18, {"COM_WIND_MAX": 10, "COM_WIND_MAX_ACT": 4}, "COM_WIND_MAX_ACT to 1"),
        (V15, {"COM_ACT_FAIL_ACT": 3}, "COM_ACT_FAIL_ACT to 2"),
        (V17, {"COM_IMB_PROP_ACT": 1}, "COM_IMB_PROP_ACT to 0"),
        (V18, {"COM_GNSSLOSS_ACT": 1}, "COM_GNSSLOSS_ACT to 0"),
        (V18, {"COM_ARM_ODID": 3}, "COM_ARM_ODID to 4"),
        (V18, {"COM_PARACHUTE": 3}, "COM_PARACHUTE to 4"),
        (V18, {"NAV_LTR_LAST_DL": 1}, "NAV_LTR_LAST_DL to 0"),
        (MAIN, {"COM_TRAFF_AVOID": 3}, "COM_TRAFF_AVOID to 2"),
        (MAIN, {"COM_POS_FS_ACT": 1}, "COM_POS_FS_ACT to 0"),
        *((MAIN, {f"DAA_LVL_{level}_ACT": 2}, f"DAA_LVL_{level}_ACT to 1") for level in ("LOW", "MED", "HIGH", "CRIT")),
        (Firmware(1, 18, 0, 0), {"COM_TRAFF_AVOID": 3}, "COM_TRAFF_AVOID to 2"),  # main, before its next tag
        (V18, {"RTL_LAND_DELAY": -1}, "RTL_LAND_DELAY to 0"),
        (V18, {"COM_DL_LOSS_T": 10}, "COM_DL_LOSS_T to 22"),
    ],
)
def test_each_way_of_leaving_reserved_air_is_read_and_refused(firmware, changes, fix):
    (problem,) = inspect(firmware=firmware, parameters=SAFE | changes).problems()
    assert f"set {fix}," in problem
    assert fix.split()[0] in {*failsafe_parameters(firmware), "COM_DL_LOSS_T"}


def test_a_failsafe_that_is_switched_off_may_be_anything_and_one_that_cannot_be_read_is_unsafe():
    assert inspect(parameters=SAFE | {"COM_WIND_MAX_ACT": 3, "COM_POS_LOW_ACT": 3}).problems() == []
    unread = {name: value for name, value in SAFE.items() if name not in ("COM_GNSSLOSS_ACT", "COM_POS_LOW_EPH")}
    assert len(inspect(parameters=unread).problems()) == 2


@pytest.mark.parametrize(
    ("version", "problem"),
    [
        ((1, 14, 3, 255), "flies to it at the next Hold"),
        ((0, 0, 0, 0), "install a release from 1.15 to 1.18"),
        ((1, 19, 0, 255), "does not know"),
        ((2, 0, 0, 0), "does not know"),
    ],
)
def test_a_version_that_is_unsafe_or_unknown_is_refused(version, problem):
    assert problem in inspect(firmware=Firmware(*version)).problems()[0]


@pytest.mark.parametrize(("firmware", "is_noisy"), [(V15, True), (V17, True), (V18, False), (MAIN, False)])
def test_the_known_versions_pass_and_those_that_beep_at_targets_say_so(firmware, is_noisy):
    preflight = inspect(firmware=firmware)
    assert preflight.problems() == []
    assert any("error tone" in remark for remark in preflight.remarks()) == is_noisy
