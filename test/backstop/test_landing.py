"""Every drone has a way down: with its battery at its end, its link lost, or its position in doubt."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import HARM, RADIO, Doctored, Sortie, info_for, scenario_of, seeded

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.frames import UNKNOWN, Commands
from reflex_supervisor.core.journeys import plan_journey
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.vocabulary import Cause, Verb
from reflex_supervisor.vehicles.kinematic import KinematicFleet

LONG_LEG = scenario_of(((0, 0), [(900, 0)]), energy={"hover_drain": 0.1})
# D2 crosses over D1's pad, where D1 has landed again, and then beneath D3.
OVER_AND_UNDER = scenario_of(
    ((200, 0), [(200, 0)]),
    ((0, 0), [(30, 0), (0, 0), (500, 0)], {"heights": (25, 25, 25)}),
    ((350, 80), [(350, 0)], {"end": "hold", "heights": (55,)}),
    site={"land_at_waypoints": False},
    energy={"hover_drain": 0.3},
)


def cut(names, at_s, seconds=9999):
    return {"incidents": [{"kind": "blackout", "drone": name, "at_s": at_s, "seconds": seconds} for name in names]}


def passing(sortie, x):
    return sortie.until(lambda: sortie.drone(1).x > x).now_s


@pytest.mark.parametrize("vehicle", ["ideal", "px4"])
@pytest.mark.parametrize("names", [["D2"], ["D3"], ["D1", "D2", "D3"]], ids=",".join)
def test_links_lost_while_one_drone_passes_over_or_under_another_do_no_harm(vehicle, names):
    uncut = Sortie(OVER_AND_UNDER, model="none", vehicle=vehicle)
    for x in (150, 170, 200, 290, 310, 350):
        at_s = passing(uncut, x)
        assert abs(uncut.drone(1).y) < 4, "it takes the straight way"
        sortie = Sortie(OVER_AND_UNDER, model="none", vehicle=vehicle, faults=cut(names, at_s)).fly(at_s + 45)
        assert not any(sortie.truth.airborne[int(name[1]) - 1] for name in names)
        assert not sortie.of_kind(*HARM)
        assert set(sortie.alarms()) <= {"SILENT"}


@pytest.mark.parametrize(("options", "after_s"), [({}, 10), ({"link_loss_s": 25}, 25), ({"bounds": RADIO}, 16)])
def test_a_kinematic_drone_lands_when_its_link_has_been_lost_for_the_set_time(options, after_s):
    sortie = Sortie(LONG_LEG, model="none", faults=cut(["D1"], 30), **options).fly(30)
    assert sortie.until(lambda: sortie.truth.vz[0] < -1).now_s == pytest.approx(30 + after_s, abs=0.3)


@pytest.mark.parametrize("seconds", [4, 14, 40])
def test_a_drone_whose_link_returns_flies_on_from_where_it_stopped(seconds):
    at_s = passing(Sortie(OVER_AND_UNDER, model="none"), 160)
    sortie = Sortie(OVER_AND_UNDER, model="none", faults=cut(["D2"], at_s, seconds))
    sortie.until(lambda: any(event.drones == ("D2",) for event in sortie.of_kind("mission")))
    assert not sortie.of_kind(*HARM)


def test_a_link_lost_at_the_last_moment_still_leaves_the_battery_to_land():
    held = Sortie(scenario_of(((0, 0), [(900, 0)])), model="none", vehicle="px4").fly(30)
    held.order("hold")
    at_s = held.until(lambda: held.of_kind("recovery")).now_s
    sortie = Sortie(held.info.scenario, model="none", vehicle="px4", faults=cut(["D1"], at_s - 0.1)).fly(30)
    sortie.order("hold")
    sortie.until(lambda: not sortie.truth.airborne[0])
    assert not sortie.of_kind(*HARM)
    assert sortie.of_kind("off_site_landing")[0].detail["battery"] < 3, "and no more than that is kept"


def test_a_hold_over_a_parked_drone_stops_beyond_it_and_stays_there():
    sortie = Sortie(OVER_AND_UNDER, model="none")
    passing(sortie, 170)
    sortie.order("hold", "D2")
    assert 205 < sortie.fly(10).drone(1).x < 210


@seeded(60)
@given(
    vehicle=st.sampled_from(["ideal", "px4"]),
    lead=st.floats(0, 120),
    to=st.tuples(st.floats(-90, 90), st.floats(-90, 90)),
    speed=st.sampled_from([3, 15]),
    limit=st.sampled_from([1, 4, 9]),
)
def test_no_journey_takes_longer_or_drains_more_than_was_allowed_for(vehicle, lead, to, speed, limit):
    wind = {"corners": [(70, -10), (110, 30)], "speed_limit": limit, "drain_factor": 2}
    info = info_for(scenario_of(((0, 0), [(900, 0)]), site={"wind_zones": [wind]}), vehicle=vehicle)
    fleet, airspace, ticks = KinematicFleet(info), Airspace(info), itertools.count()

    def fly(verb, x, y, speed, until):
        commands = Commands.of({"verb": verb, "x": x, "y": y, "z": 3, "speed": speed})
        while not until(drone := fleet.step(next(ticks) / 10, commands).state.rows[0]):
            pass
        return drone, commands.rows[0]

    fly(Verb.TAKEOFF, 0, 0, 15, lambda drone: drone.z > 2.5)
    start, _ = fly(Verb.GOTO, 900, 0, 15, lambda drone: drone.x >= lead)
    x, y, own = start.x + to[0], to[1], airspace.performance.rows[0]
    wish = Commands.of({"verb": Verb.GOTO, "x": x, "y": y, "z": 3, "speed": speed}).rows[0]
    seconds, lands_by_s = plan_journey(start, wish, 3.0, own, airspace.site, airspace.winds.rows)
    end, _ = fly(Verb.GOTO, x, y, speed, lambda drone: math.dist((drone.x, drone.y), (x, y)) < own.margin)
    assert end.time_s - start.time_s <= seconds
    assert plan_journey(end, wish, 3.0, own, airspace.site, airspace.winds.rows)[1] >= lands_by_s - 0.5


def test_a_worse_accuracy_widens_the_margin_and_past_what_can_be_reserved_stops_the_drone():
    sortie = Doctored(LONG_LEG, model="none").fly(20)
    sortie.told = {"error_m": 6}
    assert (sortie.fly(5).backstop.ledger.paddings[0].margin, sortie.alarms()) == (6.25, [])
    assert sortie.drone().vx > 14
    sortie.told = {"error_m": 1000}
    assert (sortie.fly(6).commands.cause[0], sortie.alarms()) == (Cause.UNCERTAIN, ["POSITION_UNCERTAIN"])
    assert abs(sortie.drone().vx) < 0.1
    sortie.told = {}
    assert sortie.fly(6).drone().vx > 14


def test_an_unknown_battery_lands_the_drone_on_its_own_ground():
    sortie = Doctored(LONG_LEG, model="none").fly(20)
    sortie.told = {"battery": UNKNOWN}
    sortie.until(lambda: not sortie.drone().airborne, within_s=25)
    assert ([event.detail["cause"] for event in sortie.of_kind("recovery")], sortie.alarms()) == (["ENERGY"], [])


@pytest.mark.parametrize("order", ["resume", "return_home"])
def test_a_drone_that_was_left_outside_the_fence_finds_its_way_back(order):
    fence = {"inclusions": [{"polygon": [(-50, -50), (400, -50), (400, 50), (-50, 50)]}]}
    scenario = scenario_of(((0, 0), [(350, 0)]), site={"fence": fence}, energy={"hover_drain": 0.1})
    sortie = Doctored(scenario, model="none").fly(15)
    sortie.told = {"piloted": 1}
    fleet = sortie.fly(8).vehicle_side.vehicles
    fleet._believed.y[0] = fleet._standing.y[0] = 80
    sortie.fly(2).told = {}
    assert sortie.fly(10).drone().y == pytest.approx(80), "it holds until it is told otherwise"
    sortie.order(order)
    sortie.until(lambda: sortie.of_kind("landing"))
    assert (np.hypot(sortie.drone().x, sortie.drone().y) < 1, len(sortie.of_kind("mission"))) == (
        True,
        order == "resume",
    )


def test_a_failsafe_too_hasty_for_any_step_is_refused():
    with pytest.raises(InputError, match=r"lands a drone after 2 s.*at least 3 s"):
        load_scenario("stress", Settings(link_loss_s=2))
