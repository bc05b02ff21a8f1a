"""Jobs, flown end to end."""

import math

import pytest
from job_days import WAYPOINTS, day, job
from support import BAD_LINK, HARM

from reflex_supervisor import Simulation
from reflex_supervisor.core.records import EventKind
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.replay.replay import replay


def fly(scenario, **settings):
    simulation = Simulation(scenario, **{"model": "none", "minutes": 20, **settings}).run()
    assert not [event for event in simulation.events if event.kind in (*HARM, "off_site_landing")]
    return simulation


def done(simulation):
    return {event.detail["job"]: event for event in simulation.events if event.kind is EventKind.JOB_DONE}


def news(simulation, kind):
    return [event.detail["job"] for event in simulation.events if event.detail.get("news") == kind]


@pytest.mark.parametrize(
    "settings", [{}, {"rules": "first-come"}, {"rules": "report"}, {"vehicle": "px4", "faults": BAD_LINK}]
)
def test_each_job_is_flown_once_it_is_out_and_then_the_run_ends(settings):
    drop = {"to": [320, 260], "wait_s": 5, "height": 30}
    jobs = [job("west", "A", value=3), job("east", "C", value=4, due_s=60), job("later", "B", drop, at_s=90, due_s=200)]
    simulation = fly(day(jobs, drones=2), **settings)
    summary, events = simulation.summary(), done(simulation)
    assert summary["jobs"] == {"done": 3, "late": 0, "open": 0, "value": 8, "offered": 8}
    assert summary["score"] == 8
    assert (events["west"].drones, events["east"].drones) == (("D1",), ("D2",))
    assert events["later"].time_s > 110
    assert summary["sim_seconds"] < 220
    assert not simulation.airborne.any()
    assert not summary["alarms"]


def test_a_job_that_cannot_be_on_time_is_done_late_when_there_is_nothing_better():
    summary = fly(day([job("hopeless", "C", due_s=5, value=100), job("cheap", "A", due_s=100)])).summary()
    assert summary["jobs"] == {"done": 1, "late": 1, "open": 0, "value": 1, "offered": 101}


def test_a_cheap_job_that_cannot_wait_goes_before_a_dear_one_that_can():
    jobs = [job("dear", "C", value=100, due_s=600), job("pressing", "A", value=1, due_s=40)]
    assert fly(day(jobs)).summary()["jobs"]["done"] == 2
    assert fly(day(jobs), rules="first-come").summary()["jobs"]["done"] == 1


def test_of_two_jobs_that_exclude_each_other_the_dearer_is_flown():
    jobs = [job("cheap", {"to": [0, 250]}, due_s=38), job("dear", "B", value=9, due_s=38)]
    assert fly(day(jobs)).summary()["score"] == 9


def test_a_job_goes_only_to_its_airframe_and_never_to_a_drone_with_a_mission():
    drones = [
        {"name": "own", "pad": (100, 50), "mission": ["B"]},
        {"name": "near", "pad": (140, 50)},
        {"name": "lifter", "pad": (600, 50), "airframe": "heavy"},
    ]
    jobs = [job("crate", "A", airframe="heavy"), job("nobody's", "A", airframe="spare"), job("too far", "Far")]
    simulation = fly(day(jobs, drones, airframes={"heavy": {"speed": 8}, "spare": {}}))
    summary = simulation.summary()
    assert {name: event.drones for name, event in done(simulation).items()} == {"crate": ("lifter",)}
    assert (summary["missions"], summary["alarms"], summary["jobs"]["open"]) == (1, {"JOB_IMPOSSIBLE": 2}, 2)
    assert summary["sim_seconds"] < 300


@pytest.mark.parametrize("site", [{}, {"landing_sites": {"C1": (300, 50)}, "chargers": ["C1"]}])
def test_drones_charge_between_jobs_and_in_the_middle_of_a_long_one(site):
    jobs = [job(f"j{at}", "A", "C", "B") for at in range(8)] + [job("long", "B", {"wait_s": 600})]
    drones = [{"name": "D1", "pad": (100, 50), "battery": 25}, {"name": "D2", "pad": (340, 50), "battery": 30}]
    summary = fly(day(jobs, drones, site), minutes=40).summary()
    assert summary["jobs"]["done"] == 9
    assert not summary["alarms"]


def test_a_job_may_land_on_its_way():
    simulation = fly(
        day([job("fetch", {"to": "A", "land": True, "wait_s": 10}, {"to": "B", "land": True}), job("next", "C")])
    )
    assert set(done(simulation)) == {"fetch", "next"}


@pytest.mark.parametrize("stay", [{"wait_s": 5}, {"land": True}])
def test_a_drone_that_is_parked_on_a_stop_makes_room(stay):
    drones = [{"name": "idle", "pad": WAYPOINTS["B"]}, {"name": "lifter", "pad": (100, 50), "airframe": "heavy"}]
    jobs = [job("crate", {"to": "B", **stay}, "C", airframe="heavy", due_s=110)]
    summary = fly(day(jobs, drones, {"land_at_waypoints": True}, airframes={"heavy": {}})).summary()
    assert (summary["score"], summary["alarms"]) == (1, {})


def test_a_drone_moves_to_the_charger_from_which_it_can_reach_a_job():
    site = {"landing_sites": {"C1": (100, 100), "C2": (100, 3000)}, "chargers": ["C1", "C2"]}
    assert fly(day([job("north", {"to": [100, 4400]})], site=site)).summary()["jobs"]["done"] == 1


def test_jobs_lead_around_a_fence():
    wall = {"polygon": [(150, -400), (250, -400), (250, 700), (150, 700)]}
    jobs = [job(f"j{at}", "AC"[at % 2], "CA"[at % 2]) for at in range(3)]
    assert fly(day(jobs, 2, {"fence": {"exclusions": [wall]}})).summary()["jobs"]["done"] == 3


def test_a_blockage_puts_a_job_back_on_the_board_until_it_ends():
    site = {"blockages": [{"centre": WAYPOINTS["C"], "radius": 20, "during": [[15, 120]]}]}
    simulation = fly(day([job("blocked", "C", due_s=400), job("other", "A", at_s=10)], site=site))
    assert news(simulation, "dropped") == ["blocked"]
    assert done(simulation)["other"].time_s < 120 < done(simulation)["blocked"].time_s


def test_wind_slows_a_drone_only_while_it_blows():
    def seconds(during):
        wind = {"corners": [(0, 100), (600, 300)], "speed_limit": 5, "drain_factor": 1.2, "during": during}
        return done(fly(day([job("j", "A", "C")], site={"wind_zones": [wind]})))["j"].time_s

    assert seconds([[500, 600]]) + 10 < seconds([[0, 50]]) < seconds(None) - 10


def test_a_job_passes_to_another_drone_when_the_operator_lands_its_own():
    simulation = Simulation(day([job("j", "A", "B")], drones=2), model="none").run(12)
    simulation.order("land", "D1")
    assert done(simulation.run(120))["j"].drones == ("D2",)


@pytest.mark.parametrize("order", ["hold", "return_home"])
def test_a_job_goes_on_when_an_order_is_taken_back(order):
    simulation = Simulation(day([job("j", "A", "C")]), model="none").run(25)
    simulation.order(order)
    simulation.run(3).order("resume")
    assert "j" in done(simulation.run(120))
    assert not news(simulation, "dropped")


def test_a_job_passes_to_another_drone_when_a_planner_borrows_its_own():
    simulation = Simulation(day([job("j", "A", "B")], drones=2, loop=True), model="none").run(12)
    assert simulation.goto("D1", 50, 400)["accepted"]
    assert done(simulation.run(90))["j"].drones == ("D2",)
    simulation.follow("D1", [])
    simulation.run(90)
    assert news(simulation, "taken") == ["j", "j"]
    assert not simulation.airborne.any()


def test_posted_jobs_outlive_the_supervisor_are_never_flown_twice_and_replay(tmp_path):
    outage = {"outages": [{"node": "supervisor", "at_s": 70, "seconds": 3}]}
    simulation = Simulation(
        day([job("own", "A")], loop=True), model="none", minutes=4, faults=outage, out=tmp_path / "run"
    )
    assert simulation.run(20).post_job("first", ["B"], value=2, due_in_s=100)["message"] == "first is posted as job 2"
    simulation.run(20).post_job("second", "C > 100 600", wait_s=2)
    simulation.post_job("third", ["A"], at_s=150)
    summary = simulation.run().summary()
    assert summary["jobs"] == {"done": 4, "late": 0, "open": 0, "value": 5, "offered": 5}
    assert news(simulation, "taken") == ["own", "first", "second", "second", "third"]
    assert replay(open_run(tmp_path / "run")).difference is None


@pytest.mark.parametrize(
    ("terms", "refusal"),
    [
        (job("own", "A"), "named 'own' already"),
        (job("j", "AA"), r"no waypoint 'AA'; did you mean 'A'"),
        (job("j", "Far"), "outside the fence"),
        (job("j", {"to": [100, 4000]}), "no battery covers it"),
        (job("j", {"to": [300, 300], "land": True}), "only on the site's landing zones"),
        (job("j", {"to": "A", "height": 500}), "ceiling"),
        (job("j", "A", due_s=1), "the run is at 5.1 s already"),
        (job("j", "A", value=-1), "value: should be from 0"),
        (job("j", "A", value=math.nan), "value: has no value"),
        (job("j", "A", valu=1), "did you mean 'value'"),
        (job("j"), "must begin with a place"),
    ],
)
def test_a_posted_job_that_cannot_be_flown_is_refused(terms, refusal):
    site = {"fence": {"inclusions": [{"centre": (0, 0), "radius": 5000}]}}
    simulation = Simulation(day([job("own", "A")], site=site), model="none").run(5)
    answer = simulation.post_job(**terms)
    assert not answer["accepted"]
    assert refusal in answer["message"]
    assert simulation.summary()["jobs"]["open"] == 1


def test_a_fleet_without_job_drones_refuses_jobs():
    assert "no drone takes jobs" in Simulation("stress", model="none").post_job("j", ["W1"])["message"]


def test_a_fork_flies_the_same_day():
    simulation = Simulation("jobs", seed=3, model="none", minutes=4).run(120)
    twin = simulation.fork().run()
    assert simulation.run().summary() == twin.summary()
    assert twin.summary()["jobs"]["done"] > 3


@pytest.mark.parametrize("restarts_s", [(), (100, 215), (199.6,)])
def test_a_day_begins_at_start_however_long_the_fleet_waits_for_it(tmp_path, restarts_s):
    blockage = {"centre": WAYPOINTS["B"], "radius": 9, "during": [[0, 90]]}
    scenario = day([job("now", "A", due_s=60), job("later", "B", at_s=50, due_s=150)], site={"blockages": [blockage]})
    outages = [{"node": "supervisor", "at_s": at_s, "seconds": 1} for at_s in restarts_s]
    simulation = Simulation(scenario, model="none", start=False, faults={"outages": outages}, out=tmp_path / "run")
    assert simulation.run(150).post_job("posted", ["C"], due_in_s=140)["accepted"]
    assert simulation.run(50).summary()["jobs"]["open"] == 2
    assert {event.detail.get("due_s") for event in simulation.events if event.time_s > 1} == {None}
    simulation.order("start")
    summary = simulation.run().summary()
    assert (summary["jobs"]["done"], summary["waited_s"]) == (3, pytest.approx(200, abs=1))
    assert (
        290 < done(simulation)["later"].time_s == pytest.approx(350 + done(simulation)["later"].detail["late_s"], abs=1)
    )
    assert replay(open_run(tmp_path / "run")).difference is None
