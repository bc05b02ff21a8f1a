import math

import pytest
from plan_files import (
    flown,
    from_first_pad,
    ignored,
    import_texts,
    item,
    pattern,
    plan_text,
    steps_of,
    waypoint,
    waypoint_text,
)

from reflex_supervisor.core.errors import InputError


def command(number, *params):
    return item(number, frame=2, params=(*params, 0, 0, 0, 0)[:4])


def jump(target, repeats):
    return command(177, target, repeats)


TAKEOFF, RETURN, CAMERA, GRIPPER = item(22, altitude=20), command(20), command(206, 25), command(211, 1, 0)
A, B, C = waypoint(100, 0, doJumpId=1), waypoint(100, 80, 60, doJumpId=2), waypoint(0, 80, doJumpId=3)
ABC = [(100, 0, 40), (100, 80, 60), (0, 80, 40)]


def actions(imported):
    return [[action.command for action in step.do] for step in steps_of(imported)]


@pytest.mark.parametrize("text_of", [plan_text, waypoint_text])
def test_a_takeoff_is_a_climb_over_the_pad_and_the_legs_are_kept(tmp_path, text_of):
    imported = import_texts(tmp_path, text_of([TAKEOFF, A, B, C, RETURN]))
    steps = steps_of(imported)
    assert (steps[0].to, steps[0].height, flown(imported)) == (imported.scenario.drones[0].pad, 20, ABC)
    assert {(step.keep_line, step.speed, step.heading) for step in steps} == {(True, 5, None)}
    assert (imported.ignored, imported.dropped, imported.warnings) == ([], [], [])


@pytest.mark.parametrize("kind", ["survey", "CorridorScan"])
def test_patterns_give_their_waypoints_and_their_camera_commands(tmp_path, kind):
    photo = item(2000, (50, 50), 40, params=(0, 0, 1, 0))  # carries a position, yet is no waypoint
    imported = import_texts(tmp_path, plan_text([item(530), pattern(kind, [A, CAMERA, B, photo, C])]))
    assert (flown(imported), actions(imported)) == (ABC, [[], ["DO_SET_CAM_TRIGG_DIST"], ["IMAGE_START_CAPTURE"], []])
    assert steps_of(imported)[2].do[0].params == (0, 0, 1)
    assert [action.command for action in imported.scenario.drones[0].do_first] == ["SET_CAMERA_MODE"]


def test_heights_above_home_and_above_sea_level_agree(tmp_path):
    items = [waypoint(100, 0, altitude, frame=frame) for frame, altitude in ((3, 50), (0, 538), (6, 50), (5, 538))]
    assert flown(import_texts(tmp_path, plan_text(items))) == [(100, 0, 50)] * 4


@pytest.mark.parametrize("unknown", [None, 0])
def test_an_unknown_home_altitude_serves_only_heights_above_home(tmp_path, unknown):
    assert "altitude" in import_texts(tmp_path, plan_text([A], home_altitude=unknown)).warnings[0]
    text = plan_text([waypoint(100, 0, 538, frame=0)], home_altitude=unknown)
    with pytest.raises(InputError, match=r"item 1: .*--home"):
        import_texts(tmp_path, text)
    assert flown(import_texts(tmp_path, text, home=[(46.9, 7.4, 500)])) == [(100, 0, 38)]


def test_without_a_home_the_drone_stands_at_its_takeoff(tmp_path):
    assert flown(import_texts(tmp_path, plan_text([item(22, (60, 0), 20), A], home=None))) == [(40, 0, 40)]
    with pytest.raises(InputError, match="--home"):
        import_texts(tmp_path, plan_text([TAKEOFF, A], home=None))


def test_px4_flies_to_its_takeoff_point_and_ardupilot_does_not(tmp_path):
    items = [item(22, (30, 0), 20), A]
    assert flown(import_texts(tmp_path, plan_text(items))) == [(30, 0, 20), ABC[0]]
    assert flown(import_texts(tmp_path, plan_text(items, firmwareType=3))) == ABC[:1]


def test_ardupilot_zeros_keep_the_position_or_the_height(tmp_path):
    imported = import_texts(tmp_path, waypoint_text([A, item(16, altitude=55), waypoint(0, 80, 0)]))
    assert flown(imported) == [(100, 0, 40), (100, 0, 55), (0, 80, 55)]


@pytest.mark.parametrize(
    ("last", "end", "route", "sites"),
    [
        (RETURN, "return_home", ABC[:1], []),
        (CAMERA, "return_home", ABC[:1], []),
        (item(17, (0, 80), 30), "hold", [ABC[0], (0, 80, 30)], []),
        (item(21), "land", ABC[:1], [(100, 0)]),
        (item(21, (0, 80)), "land", [ABC[0], ABC[2]], [(0, 80)]),
        (item(21, (1, 0)), "land", [ABC[0], (0, 0, 40)], []),
    ],
)
def test_end_actions(tmp_path, last, end, route, sites):
    imported = import_texts(tmp_path, plan_text([A, last]))
    assert (imported.scenario.drones[0].end, flown(imported)) == (end, route)
    assert from_first_pad(imported.scenario, imported.scenario.map.landing_sites.values()) == sites


def test_speeds_hold_until_changed(tmp_path):
    items = [A, command(178, 1, 2), B, command(178, 1, -1), C, command(178, 1, -2), A]
    assert [step.speed for step in steps_of(import_texts(tmp_path, plan_text(items, hoverSpeed=7)))] == [7, 7, 2, 2, 7]


def test_actions_and_waits_keep_their_order(tmp_path):
    imported = import_texts(tmp_path, plan_text([waypoint(100, 0, params=(5, 0, 0, 90)), GRIPPER, command(93, 3), B]))
    assert [(step.wait_s, step.heading) for step in steps_of(imported)] == [(0, None), (5, 90), (3, 90), (0, None)]
    assert actions(imported) == [[], [], ["DO_GRIPPER"], []]


def test_a_delivery_lands_releases_and_climbs_again(tmp_path):
    imported = import_texts(tmp_path, plan_text([A, item(21, (100, 80)), GRIPPER, command(93, 8), TAKEOFF, C, RETURN]))
    assert flown(imported) == [ABC[0], (100, 80, 40), (100, 80, 20), ABC[2]]
    landing = steps_of(imported)[2]
    assert (landing.land, landing.wait_s, str(landing.do[0])) == (True, 8, "gripper 1 RELEASES")


def test_a_loiter_to_altitude_arrives_first_and_then_climbs(tmp_path):
    assert flown(import_texts(tmp_path, plan_text([A, item(31, (0, 80), 70)]))) == [ABC[0], (0, 80, 40), (0, 80, 70)]


@pytest.mark.parametrize("mark", [item(4501, (100, 20), 40), command(114, 60)])
def test_a_gate_or_a_distance_puts_its_actions_on_the_leg(tmp_path, mark):
    imported = import_texts(tmp_path, plan_text([A, mark, CAMERA, B]))
    assert flown(imported) == [ABC[0], (100, 20, pytest.approx(45, abs=0.01)), ABC[1]]
    assert actions(imported)[2] == ["DO_SET_CAM_TRIGG_DIST"]


@pytest.mark.parametrize("text_of", [plan_text, waypoint_text])
def test_a_region_of_interest_is_a_place_on_the_site(tmp_path, text_of):
    imported = import_texts(tmp_path, text_of([A, item(201, (50, 50), 5, params=(3, 0, 0, 0)), B, command(201)]))
    (look,), (stop,) = (step.do for step in steps_of(imported)[1:])
    assert (from_first_pad(imported.scenario, [look.at[:2]]), look.at[2]) == ([(50, 50)], 5)
    assert stop.command == "DO_SET_ROI_NONE"


def test_ardupilots_turns_circles_and_splines(tmp_path):
    turn = steps_of(import_texts(tmp_path, waypoint_text([A, command(115, 270), B, C])))
    assert [step.heading for step in turn] == [None, None, 270, 270, None]
    spin = steps_of(import_texts(tmp_path, waypoint_text([A, command(115, 360, 30, -1, 1)])))[2:]
    assert [(step.heading, step.wait_s) for step in spin] == [(0, 3), (270, 3), (180, 3), (90, 3)]
    circle = flown(import_texts(tmp_path, waypoint_text([A, item(18, (200, 0), 40, params=(2, 0, 30, 0))])))[1:]
    assert all(math.dist(point[:2], (200, 0)) == pytest.approx(30, abs=1) for point in circle)
    assert sum(map(math.dist, circle, circle[1:])) == pytest.approx(2 * math.tau * 30, rel=0.02)
    assert circle[1][1] > 0  # clockwise, from the west
    curve = flown(import_texts(tmp_path, waypoint_text([A, item(82, (100, 80), 40), C])))
    assert max(east for east, _, _ in curve) > 105
    assert curve[-2:] == [(100, 80, 40), ABC[2]]


def test_a_counted_jump_is_unrolled(tmp_path):
    assert flown(import_texts(tmp_path, plan_text([A, B, C, jump(2, 2), RETURN]))) == ABC + ABC[1:] * 2
    tagged = [A, command(600, 7), B, C, command(601, 7, 1)]
    assert flown(import_texts(tmp_path, waypoint_text(tagged))) == ABC + ABC[1:]


def test_an_endless_jump_repeats_after_its_lead_in(tmp_path):
    imported = import_texts(tmp_path, plan_text([TAKEOFF, A, B, C, jump(2, -1), A]))
    assert (imported.scenario.drones[0].repeat_from, flown(imported)) == (3, ABC)
    assert ignored(imported) == ["NAV_WAYPOINT, which the mission never reaches"]


def test_a_first_lap_that_differs_is_part_of_the_lead_in(tmp_path):
    items = [GRIPPER | {"doJumpId": 9}, A, command(178, 1, 2), B, jump(9, -1)]
    imported = import_texts(tmp_path, plan_text(items))
    assert ([step.speed for step in steps_of(imported)], imported.scenario.drones[0].repeat_from) == (
        [5, 5, 2, 2, 2],
        4,
    )
    assert actions(imported) == [[], [], ["DO_GRIPPER"], [], ["DO_GRIPPER"]]


def test_every_item_that_cannot_be_flown_is_named_with_the_way_to_drop_it(tmp_path):
    items = [A | {"autoContinue": False}, item(31010, doJumpId=8), B, command(207, 0), pattern("StructureScan", []), C]
    text = plan_text([*items, jump(8, 1)])
    with pytest.raises(InputError, match=r"--drop pause --drop MAV_CMD_31010 --drop 'item 4' --drop StructureScan$"):
        import_texts(tmp_path, text)
    with pytest.raises(InputError, match=r"item 4: DO_FENCE_ENABLE switches the fence off. Change"):
        import_texts(tmp_path, text, drop=["pause", "31010", "StructureScan"])
    imported = import_texts(tmp_path, text, drop=["pause", "MAV_CMD_31010", "a.plan:item 4", "structurescan"])
    assert (flown(imported), len(imported.dropped)) == (ABC + ABC[1:], 4)


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([A, pattern("fwLandingPattern", [])], "item 2: a fwLandingPattern"),
        ([pattern("survey", [])], "item 1: this survey lacks"),
        ([pattern("survey", [waypoint(9, 9, frame=10)])], r"item 1\.1: .*--terrain"),
        ([waypoint(9, 9, frame=1)], "frame 1"),
        ([waypoint(9, 9, 50, frame=0)], "-438.0 m above home.*--terrain"),
        ([waypoint(9, 9, None)], "no altitude"),
        ([A, item(84)], "item 2: NAV_VTOL_TAKEOFF"),
        ([A, command(400, 0)], "stops the motors"),
        ([A, command(179, 1)], "moves the home"),
        ([A, command(93, -1, 12)], "time of day"),
        ([A, command(178, 1, 0.01)], "speeds lie between"),
        ([A, command(206, 0.001)], "item 2: .*apart"),
        ([A, item(21, params=(0, 2, 0, 0))], "precision landing"),
        ([A, jump(9, 1)], "DO_JUMP's target"),
        ([A, jump(7, -1) | {"doJumpId": 7}], "repeats no waypoint"),
        ([A, B, jump(1, 6000)], "limit of 10,000"),
        ([A, item(18, (9, 9), 40, params=(1e9, 0, 50, 0))], "limit of 10,000"),
        ([A, jump(7, 1e9) | {"doJumpId": 7}], "limit of 100,000"),
        ([A, waypoint(90_000, 0)], "item 2: lies 90 km.*check its latitude"),
        ([CAMERA, RETURN], "no waypoint"),
        ([item(21)], "no waypoint"),
        ([], "no waypoint"),
    ],
)
def test_what_cannot_be_flown_is_refused_by_name(tmp_path, items, message):
    with pytest.raises(InputError, match=rf"a\.plan: .*{message}"):
        import_texts(tmp_path, plan_text(items))
