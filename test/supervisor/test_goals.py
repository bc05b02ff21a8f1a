"""Goals, flown in one process."""

import math
import random

import numpy as np
import pytest
from dispatched import AmendableSortie
from planned import hostile_goal, open_field, status_log
from support import HARM, RADIO, Sortie

from reflex_supervisor import Simulation
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.goals import Goal, GoalKind
from reflex_supervisor.core.paths import path_goal, points_in
from reflex_supervisor.core.submissions import Submission
from reflex_supervisor.core.vocabulary import Mode, Verb
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.replay.replay import replay
from reflex_supervisor.supervisor.supervisor import Supervisor

FENCED = {
    "fence": {"inclusions": [{"centre": (0, 0), "radius": 150}], "exclusions": [{"centre": (60, 0), "radius": 20}]}
}
LOOP = (0, 100), [(0, 200), (100, 200), (100, 100)]


def flying(*pads, model="none", settings=None, **scenario):
    """Each external drone hovers over its pad, at 40 m."""
    sortie = Sortie(open_field(*pads, **scenario), model=model, **(settings or {})).fly(0.5)
    sortie.told = status_log(sortie)
    for name, pad in zip(sortie.names, pads, strict=False):
        assert sortie.goto(name, *pad, 40)["accepted"]
    return arrive(sortie, *sortie.names[: len(pads)])


def arrive(sortie, *names, within_s=120):
    return sortie.until(lambda: all(sortie.goals[name].state == "arrived" for name in names), within_s)


def stream(sortie, seconds, *velocity, drone="D1", **more):
    return sortie.fly(seconds, lambda: sortie.set_velocity(drone, *velocity, **more))


def control(sortie, word, drone="D1"):
    return Simulation.order(sortie, word, drone)


def test_an_external_drone_lifts_off_at_its_first_goal_once_started():
    sortie = Sortie(open_field((0, 0)), start=False, model="none")
    assert sortie.goto("D1", 50, 0)["message"] == "it has not been started"
    sortie.order("start")
    assert not sortie.fly(10).airborne.any()
    sortie.goto("D1", 50, -20, heading=270)
    arrive(sortie, "D1").fly(30)
    assert sortie.position[0] == pytest.approx((50, -20, 45), abs=0.3)
    assert sortie.commands.heading[0] == 270
    assert not sortie.of_kind("mission", "alarm", "not_obeyed")


def test_a_goal_is_commanded_in_the_step_that_takes_it():
    sortie = flying((0, 0))
    sortie.goto("D1", -50, 0)
    assert sortie.commands.x[0] < -1
    arrive(sortie, "D1").goto("D1", -50, 0, 60)
    assert sortie.commands.z[0] > 41


def test_a_goal_without_a_height_keeps_the_present_one():
    sortie = flying((0, 0))
    for x in range(10, 60, 10):
        sortie.goto("D1", x, 0)
        sortie.fly(1)
    assert arrive(sortie, "D1").position[0] == pytest.approx((50, 0, 40), abs=1)


@pytest.mark.parametrize("site", [{}, {"floor": 39, "ceiling": 46}], ids=["levels", "one level"])
@pytest.mark.parametrize("settings", [{}, {"vehicle": "px4", "bounds": RADIO}], ids=["ideal", "radio"])
def test_two_drones_swap_head_on(site, settings):
    sortie = flying((0, 0), (120, 0), site=site, settings=settings)
    sortie.goto("D1", 120, 0, 40)
    sortie.goto("D2", 0, 0, 40)
    arrive(sortie, "D1", "D2")
    assert sortie.position == pytest.approx(np.array([(120, 0, 40), (0, 0, 40)]), abs=4)
    assert not sortie.of_kind(*HARM)


def test_streams_of_velocities_pass_head_on():
    sortie = flying((0, 0), (120, 0))
    sortie.fly(50, lambda: (sortie.set_velocity("D1", 5, 0), sortie.set_velocity("D2", -5, 0)))
    assert sortie.position[0, 0] > 120
    assert sortie.position[1, 0] < 0
    assert not sortie.of_kind(*HARM)


@pytest.mark.parametrize("ahead_m", [1, 5, 12])
@pytest.mark.parametrize("site", [{}, {"floor": 39, "ceiling": 46}], ids=["levels", "one level"])
def test_drones_that_are_led_by_a_moving_pose_pass_head_on(site, ahead_m):
    sortie, ends = flying((0, 0), (80, 0), site=site), np.array([(80, 0), (0, 0)])

    def lead_on():
        for name, here, left in zip(sortie.names, sortie.position[:, :2], ends - sortie.position[:, :2], strict=True):
            x, y = here + left * ahead_m / max(np.linalg.norm(left), ahead_m)
            sortie.submissions.append(Submission("planner", Goal(name, GoalKind.POSE, ((x, y, 40),))))

    sortie.until(lambda: lead_on() or abs(sortie.position - np.c_[ends, (40, 40)]).max() < 1, 90)
    assert not sortie.of_kind(*HARM)


def test_a_path_is_flown_through_its_corners_at_their_heights():
    sortie, corners = flying((0, 0)), [(60, 0, 40), (60, 60, 60), (0, 60, 30), (0, 60, 50)]
    sortie.follow("D1", corners, speed=6)
    arrive(sortie, "D1")
    assert all(np.linalg.norm(sortie.tracks[:, 0] - corner, axis=1).min() < 4 for corner in corners)
    assert np.linalg.norm(np.diff(sortie.tracks[:, 0, :2], axis=0), axis=1).max() < 0.61


def test_a_dense_path_keeps_only_its_corners():
    there_and_back = [(x / 10, 0, 40) for x in (*range(500), *range(500, 199, -1))]
    assert path_goal("D1", points_in(there_and_back)).points == ((0, 0, 40), (50, 0, 40), (20, 0, 40))
    assert len(path_goal("D1", points_in([(0, 0), (50, 0)] * 3)).points) == 6


def test_velocities_are_flown_while_they_come():
    sortie = stream(flying((0, 0)), 8, 3, -4, 1, turn_rate=10)
    assert sortie.velocity[0] == pytest.approx((3, -4, 1), abs=0.2)
    heading = sortie.commands.heading[0]
    assert stream(sortie, 1, 3, -4, 1, turn_rate=10).commands.heading[0] - heading == pytest.approx(10, abs=0.1)
    assert stream(sortie, 40, 0.2, 0).velocity[0] == pytest.approx((0.2, 0, 0), abs=0.05)
    assert sortie.fly(0.7).goals["D1"].state == "stale"
    here = sortie.fly(3).position[0]
    assert sortie.fly(20).position[0] == pytest.approx(here, abs=0.1)


def test_a_replaced_or_cancelled_goal_says_so_and_a_repeated_one_changes_nothing():
    sortie = flying((0, 0))
    sortie.told.clear()
    for x in (100, 100, 200):
        sortie.goto("D1", x, 0)
    control(sortie, "cancel_goal")
    told = [(status.state, status.target[0]) for status in sortie.told]
    assert told[1:] == [("under_way", 100), ("replaced", 100), ("under_way", 200), ("cancelled", 200)]
    assert sortie.fly(10).position[0, 0] < 10


@pytest.mark.parametrize(
    ("place", "why"), [((200, 0), "outside the fence"), ((60, 0), "outside the fence"), ((0, 140, 40), "battery")]
)
def test_an_impossible_goal_is_refused_and_the_one_in_force_stays(place, why):
    sortie = flying((0, 0), site=FENCED)
    sortie.goto("D1", 110, 0)
    answer = sortie.goto("D1", *place, speed=0.1)
    assert not answer["accepted"]
    assert why in answer["message"]
    assert (sortie.told[-1].state, sortie.told[-1].target[:2]) == ("refused", place[:2])
    assert arrive(sortie, "D1").position[0] == pytest.approx((110, 0, 40), abs=1)


@pytest.mark.parametrize("bad", [(math.nan, 0), (0, 1e9), ("east", 0), (0, 0, math.inf)])
def test_a_program_is_told_of_a_malformed_goal_at_once(bad):
    with pytest.raises(InputError, match="number"):
        Sortie(open_field((0, 0)), model="none").goto("D1", *bad)


def test_a_goal_that_is_cut_short_says_by_what():
    sortie = flying((0, 0), site=FENCED)
    sortie.goto("D1", 0, 0, 500)
    assert sortie.fly(20).goals["D1"].message == "cut short by the ceiling, at 75 m"
    assert stream(sortie, 30, 0, 0, -9).goals["D1"].message == "cut short by the floor"
    assert stream(sortie, 30, -10, 0).goals["D1"].message == "cut short by the fence"
    assert -150 < sortie.position[0, 0] < -140


def test_drones_with_one_goal_queue_for_it():
    sortie = flying((0, 0), (80, 0), (0, 80), (80, 80))
    for name in sortie.names:
        sortie.goto(name, 40, 40, 40)
    sortie.fly(20)
    (first,) = (name for name, status in sortie.goals.items() if status.state == "arrived")
    assert sum(status.state == "waiting" and bool(status.waits_for) for status in sortie.goals.values()) == 3
    sortie.goto(first, 40, 300)
    arrive(sortie, first).until(lambda: sum(status.state == "arrived" for status in sortie.goals.values()) == 2, 90)


def test_a_hovering_drone_lets_a_mission_through_and_comes_back():
    sortie = flying((60, 140), others=[LOOP], loop=True)
    sortie.goto("D1", 100, 200, 45)
    arrive(sortie, "D1").until(lambda: len(sortie.of_kind("mission")) >= 3, 300)
    assert any(status.waits_for == "D2" for status in sortie.told)
    assert arrive(sortie, "D1").position[0] == pytest.approx((100, 200, 45), abs=1.5)


@pytest.mark.parametrize("model", ["none", "scripted"])
def test_a_borrowed_drone_goes_on_where_it_was(model):
    sortie = Simulation(open_field(others=[LOOP]), model=model)
    sortie.run(until=lambda: sortie.position[0, 0] > 20)
    sortie.goto("D1", 50, 300)
    sortie.run(60)
    assert sortie.goals["D1"].state == "arrived"
    assert sortie.order("cancel_goal", "D1")["message"] == "D1 is handed back"
    since = len(sortie.tracks)
    assert sortie.run(200).is_over
    assert sortie.summary()["missions"] == 1
    assert np.linalg.norm(sortie.tracks[since:, 0, :2] - (0, 200), axis=1).min() > 40


def test_a_borrowed_drone_repeats_no_payload_action():
    steps = [{"to": (0, 80), "do": [{"command": "DO_GRIPPER"}]}, {"to": (200, 80)}]
    sortie = Sortie(open_field(others=[((0, 0), [], {"mission": steps})]), model="none")
    sortie.until(lambda: sortie.of_kind("payload")).fly(2).goto("D1", 50, 150)
    control(arrive(sortie, "D1"), "cancel_goal")
    assert len(sortie.until(lambda: sortie.of_kind("mission")).of_kind("payload")) == 1


def test_a_mission_that_was_over_is_not_flown_again():
    sortie = Sortie(open_field(others=[((0, 0), [(0, 80)], {"end": "hold"})]), model="none")
    sortie.until(lambda: sortie.of_kind("mission")).fly(5).goto("D1", 50, 0)
    control(arrive(sortie, "D1"), "cancel_goal")
    assert len(sortie.until(lambda: sortie.is_over, 60).of_kind("mission")) == 1


def test_a_borrowed_drone_that_is_landed_has_its_mission_at_the_next_start():
    sortie = Sortie(open_field(others=[LOOP]), model="none").fly(25)
    sortie.goto("D1", -200, 0)
    sortie.fly(5).order("land")
    sortie.until(lambda: not sortie.airborne[0]).fly(1).order("start")
    sortie.until(lambda: sortie.of_kind("mission"))


def test_a_new_fence_ends_a_goal_beyond_it():
    sortie = AmendableSortie(open_field((0, 0)), model="none")
    sortie.order("start")
    sortie.fly(1).goto("D1", 500, 0)
    assert sortie.fly(10).amend(fence_radius_m=300)["accepted"]
    assert sortie.goals["D1"].message == "cut short by a new fence"


def test_goals_keep_to_the_ground():
    slope = {"corner": (-100, -100), "spacing": 200, "heights": [[-20, 20, 60]] * 3}
    site = {"terrain": slope, "obstacles": [{"centre": (100, 0), "radius": 20, "top": 200}]}
    sortie = flying((0, 0), site=site)
    assert "no drone may stop" in sortie.goto("D1", 100, 0)["message"]
    sortie.goto("D1", 200, 0, 30)
    assert sortie.fly(60).goals["D1"].message.startswith("cut short by the floor")
    assert sortie.position[0] == pytest.approx((200, 0, 66), abs=2)
    assert stream(sortie, 30, -8, 0).position[0, 2] > 60
    assert sortie.goals["D1"].message == "cut short by an obstacle or a no-landing area"
    assert not sortie.of_kind("ground_strike")


def test_a_borrowed_drone_is_handed_back_when_its_stream_stays_away():
    sortie = Sortie(open_field(others=[LOOP]), model="none").fly(20)
    assert stream(sortie, 5, -5, 0).fly(25).goals["D1"].in_force
    assert not sortie.fly(10).goals["D1"].in_force
    sortie.until(lambda: sortie.of_kind("mission"), 90)


@pytest.mark.parametrize("velocity", [(0, 0), (15, 0)], ids=["hovering", "fleeing"])
def test_the_battery_is_minded_whatever_the_planner_wants(velocity):
    sortie = flying((0, 0), energy={})
    sortie.until(lambda: sortie.set_velocity("D1", *velocity) or not sortie.airborne[0])
    assert sortie.goals["D1"].message == "cut short by its battery"
    assert not sortie.of_kind("off_site_landing", "recovery")
    sortie.submissions.clear()
    assert not sortie.fly(90).airborne[0]


def test_orders_outrank_goals():
    sortie = flying((0, 0))
    sortie.goto("D1", 300, 0)
    sortie.fly(3).order("hold", "D1")
    assert sortie.fly(8).goals["D1"].message == "waiting for the operator to resume it"
    assert sortie.goto("D1", -99, 0)["message"] == "it is under the operator's hold"
    assert abs(sortie.fly(2).velocity).max() < 0.1
    sortie.order("resume", "D1")
    assert sortie.fly(5).velocity[0, 0] > 5
    sortie.order("return_home", "D1")
    assert sortie.fly(1).goals["D1"].message == "cut short by the operator's return_home"
    sortie.order("resume", "D1")
    assert sortie.fly(40).position[0, 0] < 200, "the goal does not come back"
    control(sortie, "forbid_goals")
    assert "not allowed" in sortie.goto("D1", 0, 0)["message"]


def test_a_takeoff_needs_no_goal():
    sortie = Sortie(open_field((0, 0)), start=False, model="none")
    sortie.order("takeoff")
    assert sortie.fly(30).position[0] == pytest.approx((0, 0, 25), abs=0.5)


def test_a_real_vehicle_takes_goals_only_in_the_air_and_when_allowed():
    sortie = Sortie(open_field((0, 0)), start=False, model="none")
    real = sortie.info.settings.model_copy(update={"link": "mavlink"})
    sortie.supervisor = Supervisor(sortie.info.model_copy(update={"settings": real}), 1)
    sortie.supervisor._seq = sortie.ticks
    sortie.submissions.append(Submission("a node", Goal("D1", GoalKind.ALLOW), id="unsigned"))
    assert "token" in sortie.fly(0.1).of_kind("submission")[-1].detail["message"]
    assert "not allowed" in sortie.goto("D1", 50, 0)["message"]
    assert control(sortie, "allow_goals")["accepted"]
    assert not sortie.goto("D1", 50, 0)["accepted"]
    assert sortie.fly(3).intents.verb[0] == Verb.STAY
    sortie.order("start")
    assert "never arms" in sortie.goto("D1", 50, 0)["message"]
    assert sortie.fly(30).position[0] == pytest.approx((0, 0, 25), abs=0.5)
    sortie.goto("D1", 50, 0)
    arrive(sortie, "D1").order("return_home")
    sortie.until(lambda: not sortie.airborne[0]).fly(1).order("start")
    assert "not allowed" in sortie.fly(60).goto("D1", 50, 0)["message"]


def test_a_restarted_supervisor_says_that_the_goal_is_lost():
    outage = {"faults": {"outages": [{"node": "supervisor", "at_s": 30, "seconds": 2}]}}
    sortie = flying((0, 0), settings=outage)
    sortie.goto("D1", 900, 0)
    sortie.until(lambda: sortie.now_s > 40)
    assert sortie.goals["D1"].message == "cut short by a restart of the supervisor"
    assert (sortie.mode[0], round(sortie.velocity[0, 0])) == (Mode.HOLD, 0)


def test_hostile_goals_do_no_harm_and_replay(tmp_path):
    pads, draw = [(50 * (number % 4), 50 * (number // 4)) for number in range(8)], random.Random(3)
    missions = [((200, 0), [(0, 200), (200, 200)]), ((200, 50), [(100, 100), (0, 150)])]
    sim = Simulation(open_field(*pads, others=missions, energy={}, loop=True), minutes=7.5, out=tmp_path / "run")
    told, goals = status_log(sim), {}
    while sim.time_s < 150:
        for name in sim.names:
            if name not in goals or draw.random() < 0.03:
                goals[name] = hostile_goal(draw, name, sim.position.tolist())
            sim.submissions.append(Submission("hostile", goals[name]))
        sim.step()
    twin = sim.fork()
    summary = sim.run().summary()
    assert (summary["collisions"], summary["separation_losses"], summary["flat_batteries"]) == (0, 0, 0)
    assert not sim.airborne[:8].any()
    assert {status.state for status in told} >= {"under_way", "waiting", "refused", "replaced", "cut_short"}
    assert (twin.run(20).position == sim.tracks[len(twin.tracks) - 1]).all()
    assert replay(open_run(tmp_path / "run")).identical


def test_forbidden_goals_stay_forbidden_across_restarts_until_they_are_allowed():
    outages = [{"node": "supervisor", "at_s": at_s, "seconds": 1} for at_s in (30, 35, 45)]
    sortie = flying((0, 0), (100, 0), settings={"faults": {"outages": outages}})
    Simulation.order(sortie, "forbid_goals", "D1")
    sortie.until(lambda: sortie.now_s > 40)
    assert [sortie.goto(name, 300, 300)["accepted"] for name in ("D1", "D2")] == [False, True]
    Simulation.order(sortie, "allow_goals", "D1")
    assert sortie.until(lambda: sortie.now_s > 50).goto("D1", 0, 300)["accepted"]
