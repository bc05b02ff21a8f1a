"""The count itself, with drones that nothing protects."""

import math

import numpy as np
import pytest
import shapely
from support import info_for, scenario_of

from reflex_supervisor.analysis.scorekeeper import Scorekeeper
from reflex_supervisor.analysis.text import summary_text
from reflex_supervisor.core.frames import Commands, FleetState, Header
from reflex_supervisor.core.topics import EVENTS, STATE
from reflex_supervisor.core.vocabulary import Verb
from reflex_supervisor.geodata.gauge import Gauge
from reflex_supervisor.vehicles.kinematic import KinematicFleet

RIDGE = {"corner": (-100, -100), "spacing": 100, "heights": [[10, 10, 10, 40, 0, 0]] * 3}  # its crest is at x = 200
WALL = {"polygon": [(100, -50), (100.1, -50), (100.1, 50), (100, 50)], "top": 30}
POND = {"centre": (100, 0), "radius": 20}


class Unguarded:
    """One drone, commanded directly."""

    def __init__(self, site, **settings):
        self.info = info_for(scenario_of(((0, 0), [(300, 0)]), site=site), **settings)
        self.fleet, self.score, self.ticks, self.events = KinematicFleet(self.info), Scorekeeper(self.info), 0, []

    def fly(self, verb, x, z, seconds, y=0):
        for _ in range(10 * seconds):
            self.ticks += 1
            commands = Commands.of({"verb": verb, "x": x, "y": y, "z": z, "speed": 15})
            commands.header = Header(self.info.run_id, time_s=self.ticks / 10)
            output = self.fleet.step(self.ticks / 10, commands)
            state = output.truth or output.state
            state.header = commands.header
            self.score.observe(STATE, state)
            self.events += output.events
            for event in output.events:
                self.score.observe(EVENTS, event)
        return self

    def cross(self, x, z, y=0):
        return self.fly(Verb.TAKEOFF, 0, z, 14).fly(Verb.GOTO, x, z, 28, y)

    def counts(self):
        return [self.score.summary()[key] for key in ("ground_strikes", "forbidden_landings", "least_clearance_m")]


@pytest.mark.parametrize("faults", [{}, {"horizontal_error_m": 3, "gust_m": 1}])
def test_takeoffs_and_landings_on_slopes_are_no_close_calls(faults):
    flight = Unguarded({"terrain": RIDGE}, faults=faults).cross(270, 52).fly(Verb.LAND, 270, 0, 20)
    assert flight.events[-1].kind == "off_site_landing"
    assert flight.counts() == [0, 0, pytest.approx(12, abs=0.3)]
    assert "least clearance 12." in summary_text(flight.score.summary())


def test_a_dip_over_a_hill_counts_even_while_it_hovers():
    assert Unguarded({"terrain": RIDGE}).cross(200, 60).fly(Verb.GOTO, 200, 44, 10).counts()[2] == pytest.approx(4)


@pytest.mark.parametrize(
    ("site", "struck", "x"), [({"terrain": RIDGE}, "terrain", 160), ({"obstacles": [WALL]}, "obstacle 1", 100)]
)
def test_flying_into_the_ground_is_a_strike_and_no_landing(site, struck, x):
    flight = Unguarded(site).cross(300, 28)
    (event,) = flight.events
    assert (event.kind, event.detail["struck"], event.detail["x"]) == ("ground_strike", struck, pytest.approx(x, abs=2))
    assert flight.counts() == [1, 0, 0]


def test_a_roof_is_no_place_to_land():
    assert Unguarded({"obstacles": [POND | {"top": 8}]}).cross(100, 30).fly(Verb.LAND, 100, 0, 15).counts()[0] == 1


def test_flat_bare_ground_has_no_clearance():
    assert Unguarded({}).cross(300, 28).counts() == [0, 0, None]


@pytest.mark.parametrize(
    ("permitted", "link_lost", "x", "forbidden"),
    [
        (False, False, 119, 1),
        (False, False, 121, 0),
        (False, True, 100, 1),
        (True, False, 100, 1),
        (True, True, 100, 0),
    ],
)
def test_only_a_lost_link_may_land_where_that_is_permitted(permitted, link_lost, x, forbidden):
    cut = [{"kind": "blackout", "drone": "D1", "at_s": 40, "seconds": 15}] * link_lost  # it returns during the descent
    flight = Unguarded({"no_landing_areas": [POND | {"lost_link_may_land": permitted}]}, faults={"incidents": cut})
    flight.cross(x, 40).fly(Verb.LAND, x, 0, 30)
    assert flight.counts()[1] == forbidden
    assert flight.score.summary()["off_site_landings"] == 1


def test_distances_to_obstacles_agree_with_shapely():
    rng = np.random.default_rng(1)
    bearings = np.arange(7) * math.tau / 7
    star = np.column_stack([np.cos(bearings), np.sin(bearings)])
    rings = [centre + star * rng.uniform(2, 90, (7, 1)) for centre in rng.uniform(-500, 500, (40, 2))]
    tops = rng.uniform(5, 80, len(rings))
    obstacles = [{"polygon": ring.tolist(), "top": top} for ring, top in zip(rings, tops, strict=True)]
    site = scenario_of(((0, 0), [(1, 1)]), site={"obstacles": obstacles}).map
    for x, y, z in rng.uniform((-550, -550, 0), (550, 550, 100), (300, 3)):
        gauge = Gauge(site, 1)
        strikes = gauge.follow(0.0, FleetState.of({"x": x, "y": y, "z": z, "airborne": 1}))
        gaps = np.hypot(shapely.distance(shapely.polygons(rings), shapely.Point(x, y)), np.maximum(0, z - tops))
        assert min(200, gauge.nearest()[1].metres) == pytest.approx(min(200, gaps.min()))
        assert bool(strikes) == (gaps.min() <= 0.5)
