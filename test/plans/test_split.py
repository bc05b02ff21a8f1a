import itertools
import math

import pytest
from plan_files import degrees, from_first_pad, import_texts, item, plan_text, steps_of, survey, waypoint

from reflex_supervisor.core.errors import InputError

GIMBAL = item(1000, frame=2, params=(-90, 0, 0, 0))
SURVEY = [GIMBAL, item(22, altitude=40), item(2500, frame=2), *survey(7, 900), item(21, (0, 0))]


def length_m(points):
    return sum(map(math.dist, points, points[1:]))


@pytest.mark.parametrize("drones", [2, 3, 5, 16])
def test_the_parts_make_up_the_whole_and_take_about_as_long(tmp_path, drones):
    imported = import_texts(tmp_path, plan_text(SURVEY), split=drones)
    parts = [[step.to for step in steps_of(imported, index)] for index in range(drones)]
    assert all(math.dist(before[-1], after[0]) < 3.1 for before, after in itertools.pairwise(parts))
    assert sum(map(length_m, [parts[0][1:], *parts[1:]])) == pytest.approx(
        7 * 900 + 6 * 25 + 1.5 * drones, abs=1.5 * drones
    )
    assert max(imported.minutes) - min(imported.minutes) < 2  # the ways out and back differ by that much
    assert {drone.end for drone in imported.scenario.drones} == {"return_home"}


def test_each_part_begins_with_the_payload_as_the_plan_has_it_there(tmp_path):
    first, second = (steps_of(import_texts(tmp_path, plan_text(SURVEY), split=2), index) for index in (0, 1))
    assert [action.command for action in first[-1].do] == ["VIDEO_STOP_CAPTURE"]
    expected = ["DO_GIMBAL_MANAGER_PITCHYAW", "VIDEO_START_CAPTURE", "DO_SET_CAM_TRIGG_DIST"]
    assert ([action.command for action in second[0].do], second[0].do[-1].param(1)) == (expected, 20)


def test_the_pads_are_those_given(tmp_path):
    pads = [(0, 0), (300, 0), (0, 1000)]
    imported = import_texts(tmp_path, plan_text(SURVEY), split=3, home=[degrees(*pad) for pad in pads])
    assert from_first_pad(imported.scenario, [drone.pad for drone in imported.scenario.drones]) == pads
    assert not [warning for warning in imported.warnings if "pads" in warning]


@pytest.mark.parametrize(
    ("texts", "choices", "message"),
    [
        ([SURVEY, SURVEY], {}, "shares one mission"),
        ([SURVEY], {"home": [degrees(0, 0), degrees(50, 0)]}, "each of the 3 drones"),
        ([[waypoint(50, 0)]], {}, "at least two waypoints"),
        ([[waypoint(50, 0), item(21), waypoint(90, 0)]], {}, "no landing before its end"),
        ([[waypoint(50, 0), waypoint(60, 0, params=(600, 0, 0, None))]], {}, "too short"),
    ],
)
def test_what_cannot_be_shared_is_refused(tmp_path, texts, choices, message):
    with pytest.raises(InputError, match=message):
        import_texts(tmp_path, *map(plan_text, texts), split=3, **choices)
