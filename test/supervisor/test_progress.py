"""Safe must not mean stuck: awkward sites finish their work, and a drone that cannot says why."""

from pathlib import Path

import pytest
from support import HARM, RADIO, Sortie, info_for, scenario_of

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.vocabulary import Standing
from reflex_supervisor.runtime.simulation import Simulation
from reflex_supervisor.scenarios.feasibility import check_feasible
from reflex_supervisor.supervisor.clearing import clearing_hop
from reflex_supervisor.supervisor.plans import Stop
from reflex_supervisor.supervisor.rules.jams import deadlock

SITES = Path(__file__).parents[1] / "sites"
RADIO_BOUNDS, RADIO_FAULTS = {"vehicle": "px4", "bounds": RADIO}, {"vehicle": "px4", "faults": RADIO}
STRIP = {"inclusions": [{"polygon": [(-20, -4), (420, -4), (420, 4), (-20, 4)]}]}


@pytest.mark.parametrize(
    ("site", "options", "each"),
    [
        ("hold-in-wind", {}, 1),
        ("wide-separation", {}, 1),
        ("fenced-strip", {"vehicle": "px4", "minutes": 7}, 1),
        ("strip-long-battery", RADIO_BOUNDS | {"minutes": 22}, 1),
        ("shared-waypoint", RADIO_BOUNDS, 1),
        ("head-on-one-level", {}, 1),
        ("packed-pads", RADIO_FAULTS | {"minutes": 10}, 1),
        ("one-waypoint-loop", {"minutes": 5}, 5),
        ("plain-gps", {"faults": {"horizontal_error_m": 5}, "seed": 2}, 1),
        ("long-fence", {"minutes": 3}, 2),
    ],
)
def test_an_awkward_site_does_no_harm_and_finishes_its_work(site, options, each):
    info = info_for(str(SITES / f"{site}.yaml"), **options)
    summary = Simulation(info, history=False).run().summary()
    assert [summary[count] for count in ("collisions", "separation_losses", "flat_batteries")] == [0, 0, 0]
    assert min(summary["missions_by_drone"].values()) >= each
    assert set(summary["alarms"]) <= {"NO_PROGRESS"}
    goes_on = info.scenario.loop or (site == "strip-long-battery")  # its last drone holds for longer than the run
    assert goes_on or summary["sim_seconds"] < 60 * info.settings.minutes, "all are down for good"


def test_a_mission_with_no_way_back_to_a_zone_is_refused():
    with pytest.raises(InputError, match="no battery can fly d0's mission and land on a zone"):
        info_for(str(SITES / "out-of-range.yaml"))


def test_a_mission_that_can_be_flown_from_a_zone_is_accepted_only_if_that_zone_can_be_reached():
    near, far = (scenario_of(((0, 0), [(x, 0), (x + 700, 0)])) for x in (1200, 2500))
    check_feasible(near, Settings())
    sortie = Sortie(near, model="none")
    sortie.until(lambda: sortie.of_kind("mission"))
    with pytest.raises(ValueError, match="no battery can fly"):
        check_feasible(far, Settings())


def test_a_drone_that_cannot_fly_its_mission_stays_down_and_says_so():
    sortie = Sortie(scenario_of(((0, 0), [(0, 1500)]), site={"land_at_waypoints": False}), model="none").fly(130)
    assert not sortie.of_kind("landing", "off_site_landing")
    assert "no free zone is near enough" in sortie.of_kind("alarm")[0].detail["message"]
    assert sortie.alarms() == ["NO_PROGRESS"]


@pytest.mark.parametrize("vehicle", ["ideal", "px4"])
def test_a_waypoint_on_which_a_drone_is_parked_is_touched_in_passing(vehicle):
    scenario = scenario_of(((200, 0), [(200, 0)]), ((0, 0), [(0, 200), (200, 0), (0, 100)]))
    sortie = Sortie(scenario, model="none", vehicle=vehicle)
    sortie.until(lambda: len(sortie.of_kind("mission")) == 2, within_s=80)
    assert "DEADLOCK" not in sortie.rules()


def test_drones_that_cannot_pass_each_other_take_turns_on_the_ground():
    site = {"fence": STRIP, "floor": 45, "ceiling": 45, "land_at_waypoints": False}
    sortie = Sortie(scenario_of(((0, 0), [(350, 0)]), ((400, 0), [(50, 0)]), site=site, loop=True), model="none")
    aloft = []
    sortie.fly(450, lambda: aloft.append(sortie.state.airborne.sum()))
    assert max(aloft) == 1
    assert [event.drones[0] for event in sortie.of_kind("mission")][:4] == ["D1", "D2", "D1", "D2"]
    assert "waits for its turn" in sortie.of_kind("alarm")[0].detail["message"]


def test_a_finished_drone_does_not_park_where_nobody_could_pass():
    wind = {"corners": [(170, -30), (230, 30)], "speed_limit": 1, "drain_factor": 1}
    drones = ((140, 0), [(200, 0)], {"end": "land"}), ((-600, 0), [(200, 0)])
    scenario = scenario_of(*drones, site={"wind_zones": [wind]}, energy={"hover_drain": 0.2, "distance_drain": 0})
    sortie = Sortie(scenario, model="none")
    sortie.until(lambda: len(sortie.of_kind("mission")) == 2)
    assert "ZONE_TAKEN" in sortie.rules()


def test_the_alarm_names_the_drone_in_the_way_and_spares_one_that_was_told_to_hold():
    scenario = scenario_of(((200, 30), [(200, 0), (900, 0)]), ((0, 0), [(200, 0)]), energy={"hover_drain": 0.1})
    sortie = Sortie(scenario, model="none", rules="report")
    sortie.until(lambda: sortie.drone().y < 3).order("hold", "D1")
    (stall,) = sortie.fly(110).of_kind("alarm")
    assert (stall.detail["alarm"], stall.drones) == ("NO_PROGRESS", ("D2",))
    assert "D1" in stall.detail["message"]
    assert not sortie.of_kind(*HARM)


@pytest.mark.parametrize("lower_m", [2, 3, 7])
def test_a_small_descent_is_flown(lower_m):
    scenario = scenario_of(((0, 0), [(100, 0), (200, 0), (300, 0)], {"heights": (40, 40 - lower_m, 40 - lower_m)}))
    sortie = Sortie(scenario, model="none")
    assert sortie.until(lambda: sortie.of_kind("mission"), within_s=60).drone().z == pytest.approx(
        40 - lower_m, abs=0.2
    )


@pytest.mark.parametrize(
    ("seed", "vehicle", "faults", "minutes"),
    [
        pytest.param(200691, "px4", RADIO, 12, id="a finished drone stands on the waypoint at a dead end"),
        pytest.param(201675, "px4", RADIO, 25, id="two pads bar the only way out of a yard"),
        pytest.param(220046, "px4", {}, 15, id="drones in a pocket keep landing for each other"),
        pytest.param(200581, "ideal", RADIO, 10, id="the way round a circle takes the whole battery"),
    ],
)
def test_every_drone_gets_its_turn_on_a_cramped_site(seed, vehicle, faults, minutes):
    sortie = Sortie("awkward", seed=seed, vehicle=vehicle, faults=faults, minutes=minutes)
    served = set()
    while len(served) < len(sortie.names) and sortie.now_s < 60 * minutes:
        served = {event.drones[0] for event in sortie.fly(10).of_kind("mission")}
    assert served == set(sortie.names)
    assert not sortie.of_kind(*HARM)


@pytest.mark.parametrize(("link", "one_takeoff", "hops"), [("sih", 0, True), ("sih", 1, False), ("mavlink", 0, False)])
def test_a_drone_is_moved_out_of_the_way_only_if_it_may_take_off_unasked(link, one_takeoff, hops):
    site = {"fence": STRIP, "floor": 45, "ceiling": 45}
    sortie = Sortie(scenario_of(((0, 0), [(417, 0)]), ((417, 0), [(50, 0)]), site=site), model="none", start=False)
    fleet = sortie.fly(1).supervisor.fleet
    fleet.info = fleet.info.model_copy(update={"settings": Settings(link=link)})
    fleet.plans.standing[:], fleet.plans.one_takeoff[:] = Standing.FLY, one_takeoff
    hop = clearing_hop(fleet, 0, 1)
    assert (hop is not None and hop[0] == 1) == hops


@pytest.mark.parametrize(
    "other", [{"external": True, "mission": []}, {"mission": [{"to": (417, 0), "land": True, "wait_s": 300}, "W2.0"]}]
)
def test_a_planners_drone_and_one_that_waits_on_the_ground_by_its_mission_are_not_moved(other):
    site = {"fence": STRIP, "floor": 45, "ceiling": 45}
    sortie = Sortie(scenario_of(((0, 0), [(417, 0)]), ((417, 0), [(50, 0)], other), site=site), model="none")
    fleet = sortie.fly(2).supervisor.fleet
    assert fleet.plans.parked[1]
    assert clearing_hop(fleet, 0, 1) is None


@pytest.mark.parametrize("rules", ["standard", "minimal", "report"])
def test_a_run_ends_with_its_missions_though_a_finished_drone_stood_near_anothers_way(rules):
    fence = {"inclusions": [{"polygon": [(0, 0), (300, 0), (300, 300), (0, 300)]}]}
    drones = ((100, 50), [(130, 50)]), ((100, 200), [(130, 150), (100, 55), (130, 150)])
    simulation = Simulation(scenario_of(*drones, site={"fence": fence}), model="none", rules=rules, minutes=3).run()
    assert simulation.summary()["missions"] == 2
    assert simulation.time_s < 100


@pytest.mark.parametrize(("stuck", "may_fly"), [(1, 7), (2, 6), (8, 4)])
def test_a_jam_grounds_as_many_drones_as_are_stuck_in_it_and_at_most_half(stuck, may_fly):
    fleet = Sortie("stress", model="none", start=False).fly(0.1).supervisor.fleet
    fleet.plans.airborne[:8], fleet.plans.idle_s[:stuck] = 1, 31
    fleet.turns.note_jam(0, 100.0)
    for flying, is_up in (may_fly, False), (may_fly - 1, True):
        fleet.plans.airborne[flying:] = 0
        assert fleet.turns.is_up(9) == is_up


def test_waiting_for_a_turn_is_no_jam():
    fleet = Sortie("stress", model="none", start=False).fly(0.1).supervisor.fleet
    fleet.is_reviewing, fleet.plans.idle_s[0], fleet.plans.lost_s[0] = True, 60, 20
    for awaits_turn in 1, 0:
        fleet.plans.awaits_turn[0] = awaits_turn
        list(deadlock(fleet))
        assert fleet.turns.are_taken(0) != awaits_turn


def test_a_bad_spell_does_not_ground_a_fleet_for_good():
    fleet = Sortie("stress", model="none", start=False).fly(0.1).supervisor.fleet
    for jam in range(9):
        fleet.turns.note_jam(0, 100.0 * jam)
    assert fleet.turns.are_taken(0)
    for _ in range(30):
        fleet.turns.note_easy_lap(0)
    assert not fleet.turns.are_taken(0)


@pytest.mark.parametrize(("far_m", "height"), [(150, 45), (530, 25)])
def test_a_tight_lap_ends_at_the_floor_and_an_easy_one_at_cruise(far_m, height):
    sortie = Sortie(scenario_of(((0, 0), [(20, 0), (far_m, 0), (far_m, 100), (0, 100), (0, 300)])), model="none")
    sortie.until(lambda: sortie.drone().y > 99).until(lambda: sortie.drone().x < 10)
    assert sortie.drone().z == pytest.approx(height, abs=0.5)
    sortie.until(lambda: sortie.of_kind("mission"))
    assert not {"RESERVE_LOW", "RESERVE_LAND"} & set(sortie.rules())


def test_a_drone_with_a_tight_lap_recharges_where_that_lap_must_begin():
    sortie = Sortie("stress", model="none", vehicle="px4", link_loss_s=22)
    fleet = sortie.supervisor.fleet
    assert fleet.zone(fleet.tight_starts[0]) == (40, 100)
    assert 5 not in fleet.tight_starts
    sortie.fly(420)
    assert "BETTER_ZONE" in sortie.rules()
    landings = [event for event in sortie.of_kind("landing") if event.drones == ("D1",)]
    assert [(round(event.detail["x"]), round(event.detail["y"])) for event in landings[:3]] == [(40, 100)] * 3


def test_the_budget_counts_wind_that_a_leg_passes_within_the_drones_margin():
    wind = {"corners": [(100, 2), (300, 100)], "speed_limit": 15, "drain_factor": 3}
    needs = []
    for zones in [], [wind]:
        scenario = scenario_of(((0, 0), [(400, 0)]), site={"wind_zones": zones})
        router = Sortie(scenario, vehicle="px4").supervisor.fleet.router
        needs.append(router.needs(0, [Stop(0, 0, 45), Stop(400, 0, 45)]))
    assert needs[1] > needs[0] + 20
