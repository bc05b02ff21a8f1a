import pytest
from plan_files import flown, from_first_pad, ignored, import_texts, item, pattern, plan_text, waypoint, waypoint_text

from reflex_supervisor.core.errors import InputError

TAKEOFF, RETURN, CAMERA = item(22, altitude=20), item(20, frame=2), item(206, frame=2)
A, B, C = waypoint(100, 0, doJumpId=1), waypoint(100, 80, 60, doJumpId=2), waypoint(0, 80, doJumpId=3)
ABC = [(100, 0, 40), (100, 80, 60), (0, 80, 40)]


def jump(target, repeats):
    return item(177, frame=2, params=(target, repeats, 0, 0))


@pytest.mark.parametrize("text_of", [plan_text, waypoint_text])
def test_neither_home_nor_a_takeoff_at_zero_zero_is_a_waypoint(tmp_path, text_of):
    imported = import_texts(tmp_path, text_of([TAKEOFF, A, B, C, RETURN]))
    assert flown(imported) == ABC
    assert (imported.ignored, imported.warnings) == ([], [])


@pytest.mark.parametrize("kind", ["survey", "CorridorScan"])
def test_patterns_give_their_waypoints_and_list_their_camera_commands(tmp_path, kind):
    photo = item(2000, (50, 50), 40)  # carries a position, yet is no waypoint
    imported = import_texts(tmp_path, plan_text([item(530), pattern(kind, [A, CAMERA, B, photo, C])]))
    assert flown(imported) == ABC
    assert [(entry["place"], entry["what"]) for entry in imported.ignored] == [
        ("item 1", "SET_CAMERA_MODE"),
        ("item 2.2", "DO_SET_CAM_TRIGG_DIST"),
        ("item 2.4", "IMAGE_START_CAPTURE"),
    ]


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
    imported = import_texts(tmp_path, plan_text(items, firmwareType=3))
    assert flown(imported) == ABC[:1]
    assert "takeoff's position" in ignored(imported)[0]


def test_a_takeoff_above_the_first_waypoint_is_climbed(tmp_path):
    assert flown(import_texts(tmp_path, plan_text([item(22, altitude=70), A]))) == [(0, 0, 70), ABC[0]]


def test_ardupilot_zeros_keep_the_position_or_the_height(tmp_path):
    imported = import_texts(tmp_path, waypoint_text([A, item(16, altitude=55), waypoint(0, 80, 0)]))
    assert flown(imported) == [(100, 0, 40), (100, 0, 55), (0, 80, 55)]


@pytest.mark.parametrize(
    ("last", "end", "route", "sites"),
    [
        (RETURN, "return_home", ABC[:1], []),
        (CAMERA, "hold", ABC[:1], []),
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


def test_a_counted_jump_is_unrolled(tmp_path):
    assert flown(import_texts(tmp_path, plan_text([A, B, C, jump(2, 2), RETURN]))) == ABC + ABC[1:] * 2


def test_an_endless_jump_to_the_start_loops(tmp_path):
    imported = import_texts(tmp_path, plan_text([TAKEOFF, A, B, jump(1, -1), C]))
    assert (imported.scenario.loop, flown(imported)) == (True, ABC[:2])
    assert ignored(imported) == ["NAV_WAYPOINT, which the mission never reaches"]


def test_what_a_waypoint_loses_is_listed(tmp_path):
    items = [waypoint(9, 9, params=(5, 0, 0, 90), autoContinue=False), item(82, (50, 0), 40), item(18, (90, 0), 40)]
    lost = " ".join(ignored(import_texts(tmp_path, plan_text(items))))
    assert all(word in lost for word in ("pause", "wait", "heading", "spline", "circling"))


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([A, pattern("StructureScan", [])], "item 2: a StructureScan"),
        ([A, pattern("fwLandingPattern", [])], "item 2: a fwLandingPattern"),
        ([pattern("survey", [])], "item 1: this survey lacks"),
        ([pattern("survey", [waypoint(9, 9, frame=10)])], r"item 1\.1: .*terrain data"),
        ([waypoint(9, 9, frame=1)], "frame 1"),
        ([waypoint(9, 9, 50, frame=0)], "-438.0 m above home"),
        ([waypoint(9, 9, None)], "no altitude"),
        ([A, item(84)], "item 2: NAV_VTOL_TAKEOFF"),
        ([A, item(31010)], "MAV_CMD 31010"),
        ([A, item(21), TAKEOFF, B], "item 3: a second NAV_TAKEOFF"),
        ([A, jump(9, 1)], "DO_JUMP's target"),
        ([A, B, C, jump(2, -1)], "endless DO_JUMP"),
        ([A, B, jump(1, 600)], "limit of 1,000"),
        ([A, B, jump(1, 1e9)], "limit of"),
        ([A, jump(7, 1e9) | {"doJumpId": 7}], "limit of 100,000"),
        ([A, waypoint(90_000, 0)], "item 2: lies 90 km"),
        ([TAKEOFF, CAMERA, RETURN], "no waypoint"),
        ([], "no waypoint"),
    ],
)
def test_what_cannot_be_flown_is_refused_by_name(tmp_path, items, message):
    with pytest.raises(InputError, match=rf"a\.plan: .*{message}"):
        import_texts(tmp_path, plan_text(items))
