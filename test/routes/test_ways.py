"""Ways over and around what stands on a site, and sites that are refused because they leave none."""

import numpy as np
import pytest
import shapely
from support import Sortie, info_for, scenario_of

from reflex_supervisor import Simulation
from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.routes.ways import Ways

LONG_BATTERY = {"hover_drain": 0.1, "distance_drain": 0}


def box(west, south, east, north, **more):
    return {"polygon": shapely.box(west, south, east, north).exterior.coords[:-1], **more}


def way_across(site):
    scenario = scenario_of(((0, 0), [(400, 0)]), site=site)
    return Ways(scenario.map, Airspace(info_for(scenario))).between((0, 0), (400, 0), 0, 45)


@pytest.mark.parametrize(
    ("site", "is_straight"),
    [
        ({"obstacles": [box(190, -300, 210, 300, top=55)]}, True),
        ({"obstacles": [box(190, -20, 210, 20, top=30)]}, True),
        ({"obstacles": [box(190, -300, 210, 300, top=72)]}, False),
        ({"obstacles": [box(100, -40, 300, 40, top=10)]}, False),
        ({"no_landing_areas": [box(180, -900, 220, 900)]}, True),
        ({"no_landing_areas": [box(100, -900, 300, 900)]}, False),
        ({"no_landing_areas": [box(100, -900, 300, 900, lost_link_may_land=True)]}, True),
    ],
    ids=["long wall", "low hut", "too high", "wide roof", "river", "lake", "solar farm"],
)
def test_a_way_goes_over_what_it_can_jump_and_around_the_rest(site, is_straight):
    assert (way_across(site).vias == []) == is_straight


def test_a_mast_that_could_be_climbed_over_is_passed_where_that_is_quicker():
    site = {"obstacles": [{"centre": (200, 0), "radius": 3, "top": 190}], "ceiling": 200}
    passage = way_across(site)
    assert passage.vias
    assert passage.delay_s < 2


def test_a_river_that_the_leg_meets_at_a_slant_is_crossed_where_it_is_narrow():
    river = shapely.LineString([(-800, -150), (1200, 150)]).buffer(15, cap_style="flat")
    site = {"no_landing_areas": [{"polygon": river.exterior.coords[:-1]}]}
    sortie = Sortie(scenario_of(((0, 0), [(400, 0)]), site=site, energy=LONG_BATTERY), model="none")
    sortie.until(lambda: sortie.of_kind("landing"), within_s=200)
    assert len(sortie.of_kind("mission")) == 1


@pytest.mark.parametrize("rules", ["standard", "report"])
def test_cruise_counts_from_the_ground_below(rules):
    slope = {"corner": (-200, -200), "spacing": 1200, "heights": [[-220, -100]] * 2}
    scenario = scenario_of(((0, 0), [(800, 0)]), site={"terrain": slope}, energy=LONG_BATTERY)
    sim = Simulation(scenario, model="none", rules=rules).run()
    x, _, z = sim.tracks[:, 0].T
    above = z - (-200 + x / 10)
    assert above[[0, -1]] == pytest.approx(0, abs=0.01)
    assert np.abs(above[(x > 250) & (x < 750)] - 45).max() < 8
    assert sim.summary()["missions"] == 1


@pytest.mark.parametrize(
    ("site", "message"),
    [
        ({"no_landing_areas": [box(380, -20, 420, 20)]}, "waypoint W1.0 is in a no-landing area.*lost_link_may_land"),
        ({"obstacles": [box(3, -20, 40, 20, top=5)]}, "D1's pad is in a no-landing area or at an obstacle"),
        ({"no_landing_areas": [box(100, -9000, 300, 9000)]}, "leave D1 no way to its waypoint"),
        ({"terrain": {"corner": (-50, -50), "spacing": 300, "heights": [[0, 0]] * 2}}, "terrain has no heights"),
        ({"obstacles": [{"polygon": [(50, 50), (90, 90), (90, 50), (50, 90)], "top": 9}]}, r"obstacles\[0\].*crosses"),
    ],
)
def test_a_site_that_leaves_no_way_is_refused_with_the_cause(site, message):
    with pytest.raises(InputError, match=message):
        Simulation(scenario_of(((0, 0), [(400, 0)]), site=site, energy=LONG_BATTERY))


def test_a_void_in_the_terrain_is_flown_around():
    heights = np.zeros((13, 13)).tolist()
    heights[6][6] = None
    terrain = {"corner": (-100, -300), "spacing": 50, "heights": heights}
    sim = Simulation(scenario_of(((0, 0), [(400, 0)]), site={"terrain": terrain}, energy=LONG_BATTERY), model="none")
    x, y, _ = sim.run().tracks[:, 0].T
    assert not shapely.intersects_xy(shapely.box(150, -50, 250, 50), x, y).any()
    assert sim.summary()["missions"] == 1


def test_each_airframe_flies_at_its_own_speed_and_drain():
    airframes = {"heavy": {"speed": 6, "climb": 2, "hover_drain": 0.3}}
    drones = ((0, 0), [(300, 0)]), ((0, 60), [(300, 60)], {"airframe": "heavy"})
    sim = Simulation(scenario_of(*drones, airframes=airframes, energy=LONG_BATTERY), model="none").run(seconds=25)
    assert (np.diff(sim.tracks, axis=0).max(axis=0)[:, [0, 2]] * 10).round(1).tolist() == [[15, 4], [6, 2]]
    assert 100 - sim.battery == pytest.approx([2.5, 7.5], abs=0.1)
