"""Tracks that a supervisor would not fly, though it reports every step as reached."""

import numpy as np
import pytest
from support import info_for, scenario_of

from reflex_supervisor.analysis.counting.off_plan import OffPlan
from reflex_supervisor.core.frames import FleetState

STEPS = [{"height": 30}, {"to": [200, 0], "height": 50, "wait_s": 10}, {"to": [200, 20]}]


def judged(bend=lambda x: {}, wait_s=10):
    scenario = scenario_of(((0, 0), [], {"mission": STEPS, "speed": 5, "keep_lines": True}))
    judge = OffPlan(info_for(scenario))
    rows = [{"x": x, "z": 30 + x / 10, "vx": 5, "step": 1} | bend(x) for x in np.arange(0, 200, 0.5)]
    rows += [{"x": 200, "z": 50, "step": 2}] * (10 * wait_s)
    rows += [{"x": 200, "y": y, "z": 50, "vy": 5, "step": 2 + (y == 20)} for y in np.arange(0, 20.5, 0.5)]
    for tick, row in enumerate([*rows, rows[-1], rows[-1], rows[-1]]):
        judge.follow(tick / 10, FleetState.of(row | {"airborne": 1}))
    return [(one["step"], one["why"], one["length_m"]) for one in judge.summary()["off_plan"]]


def test_a_true_track_leaves_nothing():
    assert judged() == []


@pytest.mark.parametrize(
    ("fault", "why"), [({"y": 5}, "aside"), ({"z": 60}, "off its height"), ({"vx": 8}, "too fast")]
)
def test_a_stretch_that_is_flown_otherwise_is_listed(fault, why):
    assert judged(lambda x: fault if 50 < x < 90 else {}) == [(2, why, pytest.approx(40, abs=3))]


def test_a_short_wait_is_listed():
    assert judged(wait_s=5) == [(2, "wait cut short", 0)]
