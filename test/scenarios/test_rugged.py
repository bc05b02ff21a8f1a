import numpy as np
import pytest
from support import RADIO

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.scenarios.awkward import generate_awkward
from reflex_supervisor.scenarios.rugged_ground import LANDFORMS


@pytest.fixture(scope="module")
def sites():
    """Each passes the check that it can be flown."""
    chosen = [Settings(seed=seed, **({"vehicle": "px4", "faults": RADIO} if seed % 2 else {})) for seed in range(40)]
    return [load_scenario("rugged", settings) for settings in chosen]


def test_sites_cover_every_kind_of_ground(sites):
    grids = [site.map.terrain.grid() for site in sites]
    reliefs = [np.nanmax(grid) - np.nanmin(grid) for grid in grids]
    assert min(reliefs) < 20
    assert max(reliefs) == pytest.approx(150, abs=0.1)
    assert {site.name.split("-")[-1] for site in sites} == set(LANDFORMS)
    assert {bool(np.isnan(grid).any()) for grid in grids} == {True, False}
    assert {area.lost_link_may_land for site in sites for area in site.map.no_landing_areas} == {True, False}
    assert {site.map.chargers is None for site in sites} == {True, False}
    assert np.mean([bool(site.map.obstacles and site.map.no_landing_areas) for site in sites]) > 0.8
    assert all(len({drone.airframe for drone in site.drones}) > 1 for site in sites)


def test_a_seed_names_one_site_with_the_awkward_ones_places(sites):
    assert load_scenario("rugged", Settings(seed=2)) == sites[2]
    assert sites[2].map.waypoints == generate_awkward(Settings(seed=2)).map.waypoints
