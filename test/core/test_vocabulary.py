import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import info_for, seeded

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.energy import leg_cost, wind_at, winds_between
from reflex_supervisor.core.frames import FleetState, Header
from reflex_supervisor.core.rate_limit import RateLimiter
from reflex_supervisor.core.sweep import overlapping_pairs, partners
from reflex_supervisor.scenarios.generated import generate_scenario

WINDY = Airspace(info_for("generated", drones=100))


def test_a_frame_travels_exactly_and_its_views_stay_views():
    frame = FleetState.of({"x": 0.1, "battery": 1 / 3})
    frame.header = Header(2**48, 5, 7, 0.30000000000000004)
    for copy in (FleetState.unpack(frame.pack()), pickle.loads(pickle.dumps(frame))):
        assert (copy.header, copy.matrix.tolist()) == (frame.header, frame.matrix.tolist())
        copy.x[0] = 9
        assert copy.rows[0].x == copy.matrix[0, 1] == 9
    assert pickle.loads(pickle.dumps(frame.rows[0])).x == 0.1


@pytest.mark.parametrize(
    "spoil", [lambda values: values[:-1], lambda values: values[:3], lambda values: values * np.nan]
)
def test_a_damaged_frame_is_refused(spoil):
    with pytest.raises(ValueError, match="not a FleetState"):
        FleetState.unpack(spoil(FleetState.zeros(2).pack()))


@seeded(50)
@given(st.lists(st.tuples(*[st.integers(0, 12)] * 4), max_size=12))
def test_the_sweep_finds_exactly_the_overlapping_boxes(shapes):
    boxes = np.array([(x, y, x + width / 3, y + height / 3) for x, y, width, height in shapes], float).reshape(-1, 4)
    starts, others = partners(overlapping_pairs(boxes), len(boxes))
    for index, box in enumerate(boxes):
        touching = np.flatnonzero((boxes[:, :2] <= box[2:]).all(axis=1) & (boxes[:, 2:] >= box[:2]).all(axis=1))
        assert sorted([index, *others[starts[index] : starts[index + 1]]]) == touching.tolist()


def test_a_leg_through_the_wind():
    airspace = Airspace(info_for("stress"))
    cost = leg_cost(120.0, 150.0, 280.0, 150.0, 15.0, airspace.performance.rows[0], airspace.winds.rows)
    assert cost == pytest.approx((50 / 15 + 110 / 9, 50 / 15 * 0.8 + 110 / 9 * 1.36))


@pytest.mark.parametrize(("error_m", "levels"), [(0.5, [25, 35, 45, 55, 65, 75]), (2, [32, 45, 58, 71])])
def test_level_spacing_follows_the_declared_error(error_m, levels):
    assert Airspace(info_for("stress", bounds={"vertical_error_m": error_m})).levels.tolist() == levels


def test_the_rate_limiter_keeps_its_rate_and_obeys_a_pause():
    limiter = RateLimiter(600)
    assert sum(limiter.take(tick / 100) for tick in range(1000)) == pytest.approx(100, abs=3)
    limiter.pause(10, 5)
    assert (limiter.take(14.9), limiter.take(15)) == (False, True)


@pytest.mark.parametrize("drones", [1, 7, 10, 200])
def test_generated_maps_are_seeded_and_as_dense_as_the_benchmark(drones):
    scenario = generate_scenario(drones, seed=3)
    assert scenario == generate_scenario(drones, seed=3) != generate_scenario(drones, seed=4)
    assert len(scenario.drones) == drones
    assert math.prod(scenario.map.size) == pytest.approx(12_000 * max(drones, 5), rel=0.01)
    assert min(itertools.starmap(math.dist, itertools.combinations(scenario.landing_zones(), 2))) >= 39


@seeded(50)
@given(st.tuples(*[st.floats(-100, 1200)] * 4), st.floats(0, 30))
def test_narrowing_the_winds_to_a_leg_changes_no_cost(leg, within_m):
    winds, performance = WINDY.winds.rows, WINDY.performance.rows[0]
    first, end = winds_between(*leg, within_m, winds)
    near = winds[first:end]
    assert leg_cost(*leg, 15.0, performance, near) == leg_cost(*leg, 15.0, performance, winds)
    assert wind_at(*leg[2:], near, within_m) == wind_at(*leg[2:], winds, within_m)
