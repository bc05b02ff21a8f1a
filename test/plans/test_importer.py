import json
import zipfile

import pytest
from plan_files import (
    circle,
    degrees,
    flown,
    from_first_pad,
    ignored,
    import_texts,
    item,
    plan_text,
    polygon,
    steps_of,
    waypoint,
    write_terrain,
)

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.geodesy import to_global
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.plans.importer import Choices, import_plans

ITEMS = [waypoint(100, 0, 30), waypoint(100, 80, 60), waypoint(0, 80, 40), item(20)]
FIELD = polygon((-50, -50), (300, -50), (300, 300), (-50, 300))


def test_the_site_comes_from_the_plan_and_loads(tmp_path):
    scenario = import_texts(tmp_path, plan_text(ITEMS)).scenario
    site = scenario.map
    assert (site.floor, scenario.cruise_altitude, site.ceiling) == (30, 30, 60)
    assert (site.land_at_waypoints, scenario.loop) == (False, False)
    assert to_global(site.origin, *scenario.route_of(scenario.drones[0])[2], 60) == pytest.approx(
        [*degrees(100, 80), 548], abs=2e-7
    )
    assert all(0 < x < site.size[0] and 0 < y < site.size[1] for x, y in site.waypoints.values())
    (tmp_path / "site.yaml").write_text(scenario.to_yaml())
    assert load_scenario(str(tmp_path / "site.yaml"), Settings()) == scenario


def test_homes_at_different_heights_share_one_datum(tmp_path):
    imported = import_texts(tmp_path, plan_text(ITEMS), plan_text(ITEMS, home=(40, 0), home_altitude=480))
    assert imported.scenario.map.origin.altitude == 480
    assert (flown(imported, 0)[0], flown(imported, 1)[0]) == ((100, 0, 38), (100, 0, 30))
    with pytest.raises(InputError, match=r"a\.plan: home: stands 38 m above"):
        import_texts(tmp_path, plan_text(ITEMS), plan_text(ITEMS, home=(40, 0), home_altitude=450))


@pytest.mark.parametrize(("height_m", "ceiling_m"), [(40, 70), (110, 120), (150, 150)])
def test_a_fleet_gets_room_to_pass_but_not_above_the_usual_limit(tmp_path, height_m, ceiling_m):
    texts = [plan_text([waypoint(100, 0, height_m)], home=(0, north)) for north in (0, 40)]
    assert import_texts(tmp_path, *texts).scenario.map.ceiling == ceiling_m


def test_fence_and_rally_points_are_kept_once(tmp_path):
    fence = {"polygons": [FIELD], "circles": [circle((50, 40), 12.5, inclusion=False)], "breachReturn": [1, 2, 3]}
    texts = [plan_text(ITEMS, home=(0, north), fence=fence, rally=[(200, 0), (0, 200)]) for north in (0, -30)]
    imported = import_texts(tmp_path, *texts)
    scenario, site = imported.scenario, imported.scenario.map
    (inclusion,), (exclusion,) = site.fence.inclusions, site.fence.exclusions
    assert from_first_pad(scenario, inclusion.polygon) == [(-50, -50), (300, -50), (300, 300), (-50, 300)]
    assert (from_first_pad(scenario, [exclusion.centre]), exclusion.radius) == ([(50, 40)], 12.5)
    assert from_first_pad(scenario, site.landing_sites.values()) == [(200, 0), (0, 200)]
    assert ignored(imported) == ["the fence's return point"] * 2


def test_a_fence_is_never_widened_to_fit_the_plan(tmp_path):
    imported = import_texts(tmp_path, plan_text(ITEMS, fence={"polygons": [FIELD], "circles": [circle((0, 0), 60)]}))
    assert len(imported.scenario.map.fence.inclusions) == 2
    assert "cannot be flown yet" in imported.warnings[0]


def test_two_plans_from_one_home_need_their_own_pads(tmp_path):
    texts = [plan_text([item(22, (0, 0), 20), *ITEMS])] * 2
    with pytest.raises(InputError, match=r"b\.plan: .*too close.*--home"):
        import_texts(tmp_path, *texts)
    imported = import_texts(tmp_path, *texts, home=[degrees(0, 0), degrees(0, -20)])
    assert from_first_pad(imported.scenario, [imported.scenario.drones[1].pad]) == [(0, -20)]
    assert flown(imported, 0) == flown(imported, 1)
    assert imported.scenario.map.origin.altitude == 488


def test_range_follows_the_endurance(tmp_path):
    text = plan_text([waypoint(9000, 0), waypoint(0, 100)])
    with pytest.raises(InputError, match=r"no battery.*--endurance"):
        import_texts(tmp_path, text)
    assert import_texts(tmp_path, text, endurance=40).scenario.energy.hover_drain == pytest.approx(100 / 2400, rel=0.01)


def test_drones_are_named_after_their_files(tmp_path):
    paths = [tmp_path / "north" / "on: #1.plan", tmp_path / "south" / "on: #1.plan", tmp_path / f"\t{'x' * 99}.plan"]
    for number, path in enumerate(paths):
        path.parent.mkdir(exist_ok=True)
        path.write_text(plan_text(ITEMS, home=(0, -20 * number)))
    assert import_plans(paths, "site", Choices()).scenario.names == ["on: #1", "on: #1-2", "_" + "x" * 47]


@pytest.mark.parametrize(
    ("fence", "choices", "message"),
    [
        ({"circles": [circle((100, 80), 10, inclusion=False)]}, {}, r"a\.plan: .*step 3 is outside the fence"),
        ({"polygons": [polygon((0, 0), (99, 99), (99, 0), (0, 99))]}, {}, r"a\.plan: .*crosses itself"),
        ({"polygons": [polygon((0, 0), (99, 99))]}, {}, r"a\.plan: the fence: .*at least 3"),
        (None, {"ceiling": 50}, "between 30 and 60 m"),
        (None, {"floor": 35}, "between 30 and 60 m"),
        (None, {"home": [(46.9, 7.4)] * 2}, "--home once for each"),
    ],
)
def test_conflicts_are_refused(tmp_path, fence, choices, message):
    with pytest.raises(InputError, match=message):
        import_texts(tmp_path, plan_text(ITEMS, fence=fence), **choices)


def test_inclusions_of_different_plans_must_overlap(tmp_path):
    texts = [
        plan_text([waypoint(east, 30)], home=(east, 0), fence={"circles": [circle((east, 0), 60)]}) for east in (0, 200)
    ]
    with pytest.raises(InputError, match=r"a\.plan, .*b\.plan: .*nowhere to fly"):
        import_texts(tmp_path, *texts)


def test_a_leg_through_an_exclusion_is_warned_of(tmp_path):
    imported = import_texts(tmp_path, plan_text(ITEMS, fence={"circles": [circle((100, 40), 10, inclusion=False)]}))
    assert imported.warnings == ["a: the fence bars part of the leg to step 3; the drone goes around, off its plan"]


def test_a_stale_home_names_the_option_that_mends_it(tmp_path):
    items = [item(22, (0, 0), 20), waypoint(100, 0), item(21, (0, 0))]
    text = plan_text(items, plannedHomePosition=[38.9, -77.0, 20])
    with pytest.raises(InputError, match=r"item 1: lies 6,\d+ km .*--home"):
        import_texts(tmp_path, text)
    imported = import_texts(tmp_path, text, home=[degrees(0, 0)])
    assert flown(imported) == [(100, 0, 40), (0, 0, 40)]
    assert "does not give its home's altitude" in imported.warnings[0]


def test_a_vtols_plan_is_flown_only_when_asked(tmp_path):
    text = plan_text([item(84, (0, 0), 20), item(3000, frame=2), waypoint(100, 0), item(85, (0, 80))], vehicleType=20)
    with pytest.raises(InputError, match="--as-multicopter"):
        import_texts(tmp_path, text)
    imported = import_texts(tmp_path, text, as_multicopter=True)
    assert (flown(imported), imported.scenario.drones[0].end) == ([(100, 0, 40), (0, 80, 40)], "land")
    assert [entry["what"] for entry in imported.dropped] == ["DO_VTOL_TRANSITION"]


@pytest.mark.parametrize("suffix", ["kml", "kmz", "geojson", "json", "poly"])
def test_a_gis_file_is_a_fence_to_stay_inside_or_to_keep_out_of(tmp_path, suffix):
    def written(name, corners):
        path, ring = tmp_path / f"{name}.{suffix}", [degrees(*corner)[::-1] for corner in (*corners, corners[0])]
        text = json.dumps({"type": "Feature", "properties": {}, "geometry": {"type": "Polygon", "coordinates": [ring]}})
        if suffix == "poly":
            text = "#saved by Mission Planner\n" + "".join(f"{north} {east}\n" for east, north in ring)
        if suffix.startswith("km"):
            points = " ".join(f"{east},{north}" for east, north in ring)
            ring = f"<outerBoundaryIs><LinearRing><coordinates>{points}</coordinates></LinearRing></outerBoundaryIs>"
            text = f'<kml xmlns="http://www.opengis.net/kml/2.2"><Placemark><Polygon>{ring}</Polygon></Placemark></kml>'
        path.write_text(text)
        if suffix == "kmz":
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr("doc.kml", text)
        return path

    field = written("field", [(-50, -50), (300, -50), (300, 300), (-50, 300)])
    pond = written("pond", [(200, 200), (250, 200), (250, 250)])
    scenario = import_texts(tmp_path, plan_text(ITEMS), fences=[field], keep_out=[pond]).scenario
    fence, (x, y) = Geofence(scenario.map.fence), scenario.drones[0].pad
    assert [fence.allows((x + east, y + north)) for east, north in ((290, 0), (310, 0), (240, 210))] == [
        True,
        False,
        False,
    ]
    with pytest.raises(InputError, match="--keep-out"):
        import_texts(tmp_path, plan_text(ITEMS), fences=[pond])


def test_over_terrain_each_frame_counts_from_its_own_ground(tmp_path):
    ramp = write_terrain(tmp_path / "ramp.tif", lambda east, north: 4 + east / 10)
    items = [waypoint(100, 0, 50), waypoint(100, 80, 50, frame=10), waypoint(0, 80, 538, frame=0), item(20)]
    imported = import_texts(tmp_path, plan_text(items), terrain=ramp)
    assert imported.scenario.map.origin.altitude == pytest.approx(492, abs=0.1)
    heights = [(step.height, step.above_ground) for step in steps_of(imported)[1:]]
    assert heights == [(pytest.approx(50, abs=0.1), None), (None, 50), (pytest.approx(46, abs=0.1), None)]
    assert flown(import_texts(tmp_path, plan_text(items), terrain="flat")) == [(100, 0, 50), (100, 80, 50), (0, 80, 50)]


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([waypoint(400, 0, 40)], r"item 1: the leg to it passes -\d+.\d m above the terrain"),
        ([waypoint(200, 0, 40)], "item 1: lies -20.0 m above the terrain"),
        ([waypoint(0, 1500, 40)], "ridge.tif: has no height at"),
    ],
)
def test_a_plan_that_meets_the_terrain_or_leaves_it_is_refused(tmp_path, items, message):
    ridge = write_terrain(tmp_path / "ridge.tif", lambda east, north: 60 * (abs(east - 200) < 30))
    with pytest.raises(InputError, match=message):
        import_texts(tmp_path, plan_text(items), terrain=ridge)


def test_a_plan_lower_than_its_terrains_error_does_not_fly_on_real_vehicles(tmp_path):
    level = write_terrain(tmp_path / "level.tif", lambda east, north: 0 * east)
    low, high = (import_texts(tmp_path, plan_text([waypoint(100, 0, z)]), terrain=level).scenario for z in (2.5, 40))
    assert load_scenario(low, Settings()).map.terrain.error < low.map.terrain.usual_error
    assert load_scenario(high, Settings(link="mavlink")).map.terrain.usual_error == 0
    with pytest.raises(InputError, match="remove `usual_error`"):
        load_scenario(low, Settings(link="mavlink"))
