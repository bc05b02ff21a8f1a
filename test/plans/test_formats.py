import json
from pathlib import Path

import pytest
from plan_files import circle, degrees, flown, import_texts, item, plan_text, polygon, waypoint, waypoint_text

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.plans.account import account_of
from reflex_supervisor.plans.importer import Choices, import_plans

SAMPLES = Path(__file__).parents[3] / "shared" / "samples"
ITEMS = [waypoint(100, 0), waypoint(100, 80, 60.5)]
PLAN, ROWS = plan_text(ITEMS), waypoint_text(ITEMS)
FIELD = [(-50, -50), (300, -50), (300, 300), (-50, 300)]
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="other projects' sample files are not at ../shared")


@pytest.mark.parametrize(
    "content",
    [
        *(text.replace("\n", "\r\n").encode(code) for text in (PLAN, ROWS) for code in ("utf-8-sig", "utf-16")),
        PLAN.replace("null", "NaN"),
        ROWS.replace("\t", "  "),
        ROWS.replace("\t", ","),
        ROWS.replace("\t", '";"'),
        PLAN.replace('"version": 1', '"version": "1"'),
        ROWS.replace("\n", "\n\n# Säge\n"),
    ],
    ids=range(10),
)
def test_files_as_people_save_them(tmp_path, content):
    assert flown(import_texts(tmp_path, content)) == [(100, 0, 40), (100, 80, 60.5)]


def test_the_old_layout_with_a_separate_coordinate(tmp_path):
    old = {"command": 16, "frame": 3, "params": [0, 0, 0, None], "coordinate": [*degrees(100, 0), 40]}
    fence = {"version": 1, "polygon": polygon(*FIELD)["polygon"]}
    imported = import_texts(tmp_path, plan_text([old], fence=fence))
    assert (flown(imported), len(imported.scenario.map.fence.inclusions)) == ([(100, 0, 40)], 1)


def test_mission_planners_fence_and_rally_files_give_what_one_plan_does(tmp_path):
    triangles = [[(200, 200), (250, 200), (250, 250)], [(0, 200), (50, 200), (50, 250)]]
    rows = [item(5001, corner, params=(4, 0, 0, 0)) for corner in FIELD]
    rows += [item(5002, corner, params=(3, 0, 0, 0)) for triangle in triangles for corner in triangle]
    rows += [item(5004, (200, 100), params=(20, 0, 0, 0))]
    separate = import_texts(tmp_path, ROWS, waypoint_text(rows), waypoint_text([item(5100, (40, 40))]))
    fence = {
        "polygons": [polygon(*FIELD), *(polygon(*triangle, inclusion=False) for triangle in triangles)],
        "circles": [circle((200, 100), 20, inclusion=False)],
    }
    assert separate.scenario == import_texts(tmp_path, plan_text(ITEMS, fence=fence, rally=[(40, 40)])).scenario
    assert len(separate.scenario.map.fence.exclusions) == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "neither"),
        (b"\x89PNG\r\n\x1a\n\xff", "not UTF-8"),
        (PLAN[:-20], "not valid JSON.*line"),
        (PLAN.replace('"version": 1', '"version": 42'), "version: should be 1"),
        (PLAN.replace('"frame": 3', '"frame": 3, "frame": 0'), "'frame' is given twice"),
        (PLAN.replace("60.5", "Infinity"), r"item 2: params\[6\]: .*finite"),
        (json.dumps({"fileType": "Plan", "version": 1}), "mission: is required"),
        (PLAN.replace('"mission"', '"mision"'), "is 'mision' meant"),
        (plan_text(ITEMS, vehicleType=1), "no multicopter"),
        (plan_text(ITEMS, fence={"polygon_s": [], "version": 2}), "polygon_s"),
        (PLAN.replace("geoFence", "geofence"), "did you mean 'geoFence'"),
        ('{"a":' * 100_000, "nested"),
        ("{" + " " * 2**23, "limit of 8 MiB"),
        (ROWS.replace(".", ","), "line 2: .*decimal points"),
        (ROWS.replace("60.5", "60m"), "line 4: altitude"),
        (ROWS.replace("\n2\t", "\n1\t"), "line 4: row 1 follows row 1"),
        (ROWS.replace("46.9", "146.9"), "no position"),
        (waypoint_text([item(5001, (9, 9), params=(4, 0, 0, 0))]), "4 corners has 1 rows"),
        (waypoint_text([item(5100, (9, 9))]), "no mission"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_get_a_message_naming_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"a\.plan[:,] .*{message}"):
        import_texts(tmp_path, content)


@needs_samples
@pytest.mark.parametrize(
    ("name", "waypoints", "height_m", "end", "actions", "polygons", "circles", "rally_points"),
    [
        ("plan/qgroundcontrol_sample.plan", 3, 50, "return_home", 1, 0, 0, 0),
        ("plan/qgroundcontrol_sample_with_survey.plan", 8, 50, "return_home", 5, 0, 0, 0),
        ("plan/triangle.plan", 4, 30, "return_home", 0, 0, 0, 0),
        ("plan/qgroundcontrol_sample_2018.plan", 1 + 3, 15, "return_home", 3, 0, 0, 0),  # takes off 15 m from home
        ("plan/example-mission.plan", 3, 50, "return_home", 0, 0, 0, 2),
        ("plan/mavros_simple.plan", 8, 50, "return_home", 0, 1, 1, 3),
        ("plan/multicopter_mission_geofence_avoid.plan", 3, 20, "return_home", 0, 2, 1, 0),
        ("plan/SectionTest.plan", 1 + 3, 20, "return_home", 1, 0, 0, 0),  # takes off 30 m from home
        ("waypoints/MissionPlanner.waypoints", 5, 100, "return_home", 0, 0, 0, 0),
        ("waypoints/CMAC-circuit.txt", 4, 100, "loop", 0, 0, 0, 0),  # its fifth waypoint follows the endless jump
    ],
)
def test_other_projects_files_import(name, waypoints, height_m, end, actions, polygons, circles, rally_points):
    account = account_of(import_plans([SAMPLES / name], "site", Choices()), Path("site.yaml"))
    (drone,) = account["drones"]
    assert (drone["waypoints"], drone["highest_m"], account["dropped"]) == (waypoints, height_m, [])
    assert (drone["end"], drone["actions"], account["landing_sites"]) == (end, actions, rally_points)
    assert account["fence"] == {"polygons": polygons, "circles": circles}


@needs_samples
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("with_survey_missing_items", "item 2: this survey"),
        ("with_structured_scan", "item 2: a StructureScan"),
        ("without_mission", "mission: is required"),
        ("wrong_overall_version", "version: should be 1"),
    ],
)
def test_other_projects_broken_files_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        import_plans([SAMPLES / "plan" / f"qgroundcontrol_sample_{name}.plan"], "site", Choices())
