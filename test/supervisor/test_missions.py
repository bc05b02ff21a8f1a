"""Whole flights under the rules alone."""

import math

import pytest
from support import HARM, Sortie, scenario_of

from reflex_supervisor.core.input_files import MisplacedError
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.vocabulary import Mode
from reflex_supervisor.runtime.loop import is_finished
from reflex_supervisor.scenarios.feasibility import check_feasible
from reflex_supervisor.supervisor.supervisor import Supervisor

SLOW_DRAIN = {"hover_drain": 0.1, "distance_drain": 0.005}


def test_all_lift_off_together_and_climb_vertically_to_the_floor():
    sortie = Sortie("stress").fly(1)
    pads = sortie.state.x.copy()
    assert sortie.state.airborne.all()
    assert (sortie.until(lambda: sortie.state.z.min() > 24).state.x == pads).all()


def test_alone_it_cruises_at_45_flies_through_gentle_turns_and_descends_on_the_way():
    sortie, track = Sortie(scenario_of(((0, 0), [(200, 0), (400, 60), (700, 60)], {"end": "land"})), model="none"), []
    sortie.fly(90, lambda: track.append(sortie.drone()))
    at_the_turn = min(track, key=lambda drone: math.hypot(drone.x - 200, drone.y))
    assert (at_the_turn.z, at_the_turn.vx > 12) == (45, True)
    assert any(30 < drone.z < 40 and drone.vz > 0 and drone.vx > 5 for drone in track)
    assert [event.kind for event in sortie.of_kind("mission", "landing")] == ["mission", "landing"]


@pytest.mark.parametrize(("end", "x", "over"), [("return_home", 0, True), ("land", 200, True), ("hold", 200, False)])
def test_each_mission_has_its_end(end, x, over):
    sortie = Sortie(scenario_of(((0, 0), [(200, 0)], {"end": end}), energy=SLOW_DRAIN)).fly(150)
    assert (len(sortie.of_kind("mission")), sortie.drone().x) == (1, pytest.approx(x, abs=3))
    assert is_finished(sortie.info, sortie.state, sortie.intents) == over
    if over:
        sortie.order("start")
        assert len(sortie.fly(100).of_kind("mission")) == 2


def test_a_plan_with_heights_climbs_before_a_leg_and_descends_after_it():
    plan = ((0, 0), [(100, 0), (300, 0), (500, 0)], {"heights": [30, 70, 40], "end": "hold"})
    sortie, track = Sortie(scenario_of(plan, energy=SLOW_DRAIN), model="none"), []
    sortie.fly(120, lambda: track.append(sortie.drone()))
    assert min(drone.z for drone in track if 105 < drone.x < 495) > 68
    assert (track[-1].z, len(sortie.of_kind("mission"))) == (pytest.approx(40), 1)


@pytest.mark.parametrize("site", [{}, {"floor": 45, "ceiling": 45}], ids=["levels", "one level"])
def test_four_drones_through_one_point_all_get_through(site):
    corners = [(-150, 0), (150, 0), (0, -150), (0, 150)]
    drones = [((x, y), [(0, 0), (-x * 0.7, -y * 0.7)], {"end": "land"}) for x, y in corners]
    sortie = Sortie(scenario_of(*drones, site=site, energy=SLOW_DRAIN), model="none").fly(240)
    assert len(sortie.of_kind("mission")) == 4
    assert not sortie.of_kind(*HARM)
    assert ("DEADLOCK" if site else "LEVEL_CHOICE") in sortie.rules()


def test_the_standoff_stops_a_drone_short_of_a_stationary_one_without_any_backstop():
    hovering = ((200, 0), [(200, 0)], {"end": "hold"})
    scenario = scenario_of(((0, 0), [(400, 0)]), hovering, site={"floor": 45, "ceiling": 45}, energy=SLOW_DRAIN)
    sortie = Sortie(scenario, model="none", backstop="off").fly(90)
    assert "STANDOFF" in sortie.rules()
    assert not sortie.of_kind(*HARM)


def test_a_drone_too_empty_for_its_lap_recharges_first():
    sortie = Sortie(scenario_of(((0, 0), [(100, 0), (600, 0)], {"battery": 30}), loop=True), model="none").fly(150)
    assert [event.kind for event in sortie.of_kind("mission", "landing", "recovery")][:2] == ["landing", "mission"]


def test_the_standard_rules_count_the_wind_and_the_reports_do_not():
    gale = {"wind_zones": [{"corners": [(50, -900), (900, 900)], "speed_limit": 9, "drain_factor": 2}]}
    scenario = scenario_of(((0, 0), [(600, 0)], {"battery": 80}), site=gale)
    report, standard = (Sortie(scenario, model="none", backstop="off", rules=rules) for rules in ("report", "standard"))
    assert any(rule.startswith("EMERGENCY") for rule in report.fly(120).rules())
    assert min(event.detail["battery"] for event in standard.fly(300).of_kind("landing", *HARM)) > 5


@pytest.mark.parametrize(
    ("battery", "rule", "mode"), [(40, "RESERVE_RETURN", Mode.RETURN_HOME), (14, "EMERGENCY_DIVERT", Mode.DIVERT)]
)
def test_the_reports_battery_rules(battery, rule, mode):
    scenario = scenario_of(((0, 0), [(900, 0)], {"battery": battery}))
    sortie = Sortie(scenario, model="none", rules="report", backstop="off")
    sortie.until(lambda: rule in sortie.rules())
    assert sortie.drone().battery == pytest.approx(25 if battery == 40 else 10, abs=0.2)
    assert sortie.fly(0.3).drone().mode in (mode, Mode.LANDING)


def test_a_drone_too_low_to_lift_off_charges_first():
    sortie = Sortie(scenario_of(((0, 0), [(300, 0)], {"battery": 8})), model="none")
    assert sortie.until(lambda: sortie.drone().airborne).drone().battery > 99
    sortie.until(lambda: sortie.of_kind("mission"))


def test_a_detour_replaces_a_leg_that_ends_in_a_descent():
    corridor = {"leg": 1, "alternates": [[(200, 80)]], "obstruction": {"kind": "persistent"}}
    scenario = scenario_of(((0, 0), [(100, 0), (300, 0)], {"heights": (60, 30), "corridor": corridor}))
    sortie = Sortie(scenario, model="none")
    assert sortie.until(lambda: sortie.drone().y > 70).drone().x < 210
    sortie.until(lambda: sortie.of_kind("mission"))


def test_the_way_back_to_the_next_lap_is_flown_at_the_plans_highest():
    route = ((0, -100), [(0, 0), (300, 0)], {"heights": (30, 60)})
    sortie = Sortie(scenario_of(route, loop=True, energy={"hover_drain": 0.05, "distance_drain": 0}), model="none")
    places = []
    sortie.until(lambda: sortie.of_kind("mission")).fly(24, lambda: places.append(sortie.drone().copy()))
    assert min(place.z for place in places if place.x > 30) > 59
    assert min(place.y for place in places) > -10


@pytest.mark.parametrize("after_s", [32, 36])
def test_a_lap_begun_again_is_not_stopped_short_of_a_blocked_corridor(after_s):
    corridor = {"leg": 2, "alternates": [[(400, 80)]], "obstruction": {"kind": "persistent"}}
    route = ((0, 0), [(50, 0), (300, 0), (500, 0)], {"corridor": corridor})
    sortie = Sortie(scenario_of(route, energy={"hover_drain": 0.1}), model="none").fly(after_s)
    sortie.supervisor = Supervisor(sortie.info, generation=2)
    assert sortie.until(lambda: sortie.of_kind("mission"), within_s=120).now_s < 150


@pytest.mark.parametrize("length_m", range(1400, 1700, 50))
def test_a_mission_is_either_refused_or_flown(length_m):
    scenario = scenario_of(((0, 0), [(0, 0), (length_m, 0)], {"end": "land"}))
    try:
        check_feasible(scenario, Settings())
    except MisplacedError:
        assert length_m > 1400
    else:
        sortie = Sortie(scenario, model="none")
        sortie.until(lambda: sortie.of_kind("mission"), within_s=150)
