import itertools
import math

import pytest

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.scenarios.awkward import PATTERNS, generate_awkward
from reflex_supervisor.scenarios.awkward_layouts import LAYOUTS

RADIO = {"vehicle": "px4", "bounds": {"horizontal_error_m": 3, "vertical_error_m": 2, "gust_m": 1}}


@pytest.fixture(scope="module")
def sites():
    chosen = [Settings(seed=seed, **(RADIO if seed % 2 else {})) for seed in range(150)]
    return [describe_run(generate_awkward(settings), settings) for settings in chosen]


def test_sites_are_legal_for_the_declared_bounds(sites):
    for info in sites:
        scenario, airspace = info.scenario, Airspace(info)
        fence, pads = Geofence(scenario.map.fence), [drone.pad for drone in scenario.drones]
        assert min(itertools.starmap(math.dist, itertools.combinations(pads, 2))) >= airspace.pad_gap_m, scenario.name
        for place in *pads, *scenario.map.waypoints.values(), *scenario.map.landing_sites.values():
            assert fence.allows(place, airspace.fence_margin_m), scenario.name
            assert fence.route(pads[0], place, airspace.fence_margin_m) is not None, scenario.name


def test_sites_cover_every_kind_of_awkwardness(sites):
    scenarios = [info.scenario for info in sites]
    drones = [drone for scenario in scenarios for drone in scenario.drones]
    for kind in *LAYOUTS, *PATTERNS:
        assert any(kind in scenario.name for scenario in scenarios)
    assert {scenario.loop for scenario in scenarios} == {True, False}
    assert {drone.end for drone in drones} == {"return_home", "land", "hold"}
    assert {5, 60} <= {scenario.map.separation.horizontal for scenario in scenarios}
    assert any(len(Airspace(info).levels) == 1 for info in sites)
    assert any(scenario.map.separation.vertical > 25 for scenario in scenarios)
    for figures, low, high in (
        ([len(scenario.drones) for scenario in scenarios], 2, 25),
        ([100 / scenario.energy.hover_drain for scenario in scenarios], 150, 1200),
        ([drone.battery for drone in drones], 5, 100),
        ([zone.speed_limit for scenario in scenarios for zone in scenario.map.wind_zones], 1, 15),
    ):
        assert min(figures) <= low
        assert max(figures) >= high


def test_a_seed_names_one_site_and_the_fleet_may_be_chosen():
    assert load_scenario("awkward", Settings(seed=7)) == load_scenario("awkward", Settings(seed=7))
    assert len(load_scenario("awkward", Settings(drones=50)).drones) == 50
    assert len(load_scenario("awkward", Settings(drones=1)).drones) == 1
    with pytest.raises(InputError, match="room for 50 drones"):
        load_scenario("awkward", Settings(drones=51))
