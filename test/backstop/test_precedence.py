"""An order outranks all but the backstop's safety actions and a pilot, and one approval is one takeoff."""

import math
import random
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import BAD_LINK, HARM, Sortie, scenario_of

from reflex_supervisor.backstop.backstop import Backstop
from reflex_supervisor.core.precedence import PRECEDENCE
from reflex_supervisor.core.records import Warrant
from reflex_supervisor.core.vocabulary import Cause, Mode, Standing, Verb

PAIR = scenario_of(((0, 0), [(700, 0)]), ((0, 100), [(700, 100)]), energy={"hover_drain": 0.2})
SHUTTLE = scenario_of(((0, 0), [(300, 0), (0, 50)]), loop=True)
APPROVED = Warrant("agent:test", approved=True, heard_s=math.inf)
WAIVED = replace(APPROVED, approved=False)


def speed(drone):
    return math.hypot(drone.vx, drone.vy)


class Counted(Sortie):
    takeoffs = _aloft = 0

    def tick(self):
        super().tick()
        self.takeoffs, self._aloft = self.takeoffs + (self.state.airborne > self._aloft), self.state.airborne.copy()


def test_the_docs_have_the_same_table_as_the_code():
    page = (Path(__file__).parents[2] / "docs" / "orders.md").read_text()
    assert re.findall(r"^\| ([a-z]+) \| (.*) \|$", page, re.MULTILINE) == list(PRECEDENCE.items())


@pytest.mark.parametrize("rules", ["standard", "report"])
def test_a_hold_outranks_a_routine_recharge(rules):
    sortie = Sortie(SHUTTLE, model="none", rules=rules)
    sortie.until(lambda: sortie.drone().mode in (Mode.DIVERT, Mode.RETURN_HOME))
    assert sortie.order("hold")["exceptions"] == {}
    place = sortie.fly(6).drone().copy()
    held = sortie.fly(5).drone()
    assert (held.x, held.y, held.airborne) == pytest.approx((place.x, place.y, 1), abs=0.1)
    sortie.order("resume")
    assert sortie.until(lambda: not sortie.drone().airborne).until(lambda: sortie.drone().airborne)


def test_a_hold_given_just_before_the_last_waypoint_holds():
    sortie = Sortie("stress")
    last = sortie.info.scenario.route_of(sortie.info.scenario.drones[8])[-1]
    sortie.until(lambda: math.dist((sortie.drone(8).x, sortie.drone(8).y), last) < 25)
    sortie.order("hold", "D9")
    drone = sortie.fly(9).drone(8)
    assert (speed(drone) < 0.1, drone.airborne, math.dist((drone.x, drone.y), last) < 25) == (True, 1, True)


@pytest.mark.parametrize("between", [["resume"], ["hold", "resume"], ["hold", "restart", "resume"]])
def test_orders_to_the_fleet_do_not_cancel_one_drones_return(between):
    sortie = Counted(PAIR.model_copy(update={"loop": True}), model="none").fly(20)
    sortie.order("return_home", "D1")
    for step in between:
        sortie.fly(6)
        if step == "restart":
            assert speed(sortie.drone()) < 0.1
            sortie.backstop = Backstop(sortie.info, generation=2)
        else:
            answer = sortie.order(step)
    assert "restart" in between or "own return" in answer["exceptions"]["D1"]
    drone = sortie.fly(120).drone()
    assert (sortie.takeoffs[0], drone.airborne, math.hypot(drone.x, drone.y) < 1) == (1, 0, True)


@pytest.mark.parametrize("rules", ["standard", "report"])
def test_resuming_a_returning_drone_by_name_takes_up_its_mission_again(rules):
    sortie = Counted(scenario_of(((0, 0), [(100, 0), (400, 0)])), model="none", rules=rules).fly(22)
    sortie.order("return_home", "D1")
    sortie.fly(6).order("resume", "D1")
    assert sortie.until(lambda: sortie.of_kind("mission"), within_s=35).takeoffs[0] == 1


def test_a_return_whose_pad_is_taken_says_so():
    sortie = Sortie(scenario_of(((0, 0), [(600, 0)]), ((0, 100), [(0, 0)], {"end": "land"})), model="none").fly(40)
    sortie.order("return_home", "D1")
    assert "pad is taken" in sortie.fly(1).of_kind("not_obeyed")[0].detail["message"]


def test_a_hold_in_the_final_descent_is_answered_with_the_reason():
    sortie = Sortie(SHUTTLE, model="none")
    sortie.until(lambda: sortie.drone().mode == Mode.LANDING)
    assert "D1 has begun to land" in sortie.order("hold")["message"]
    assert [event.detail["by"] for event in sortie.of_kind("not_obeyed")] == ["backstop"]
    assert not sortie.fly(120).drone().airborne


def test_an_agent_changes_the_operators_order_only_with_approval():
    sortie = Sortie(PAIR).fly(20)
    assert sortie.order("hold", "D1", WAIVED)["accepted"]
    assert sortie.order("resume", "D1", WAIVED)["accepted"]
    heard_s = sortie.now_s
    sortie.order("hold")
    assert "operator's order" in sortie.order("land", "D1", WAIVED)["message"]
    assert "meanwhile" in sortie.order("resume", "D1", replace(APPROVED, heard_s=heard_s))["message"]
    assert sortie.commands.standing[0] == Standing.HOLD
    assert sortie.order("resume", "D1", APPROVED)["accepted"]


def test_an_agent_whose_request_said_so_may_relaunch():
    sortie = Counted(SHUTTLE, model="none", start=False).fly(3)
    sortie.order("start", "D1", replace(APPROVED, may_relaunch=True))
    assert sortie.fly(300).takeoffs[0] > 1


@pytest.mark.parametrize("kind", ["land", "disarm", "return_home"])
def test_a_takeoff_that_is_called_off_too_late_ends_on_the_ground(kind):
    sortie = Counted(PAIR, model="none", faults={"telemetry_delay_s": 0.5})
    sortie.until(lambda: sortie.commands.verb[0] == Verb.TAKEOFF)
    assert sortie.order(kind, "D1")["accepted"]
    assert (sortie.fly(15).takeoffs[0], sortie.drone().airborne) == (1, 0)


@pytest.mark.parametrize("battery", [8, 30, 100])
def test_an_approved_drone_charges_first_and_flies_its_mission_in_one_flight(battery):
    sortie = Counted(scenario_of(((0, 0), [(500, 0)], {"battery": battery})), model="none", start=False).fly(3)
    sortie.order("start", "D1", APPROVED)
    assert (sortie.fly(300).takeoffs[0], len(sortie.of_kind("mission"))) == (1, 1)


@pytest.mark.parametrize("seed", range(10))
def test_an_approval_is_at_most_one_takeoff(seed):
    dice = random.Random(seed)
    batteries = [dice.choice([4, 12, 25, 45, 100]) for _ in range(6)]
    drones = [
        ((0, 60 * row), [(dice.choice([60, 300, 900, 1500, 2500]), 60 * row), (30, 60 * row)], {"battery": battery})
        for row, battery in enumerate(batteries)
    ]
    options = {"model": "none", "rules": dice.choice(["standard", "report"]), "start": False}
    sortie, approvals = Counted(scenario_of(*drones, loop=dice.random() < 0.6), **options).fly(3), np.zeros(6)
    for index in range(6):
        approvals[index] += sortie.order(dice.choice(["start", "takeoff"]), f"D{index + 1}", APPROVED)["accepted"]
    for generation in range(2, 22):
        index, deed = dice.randrange(6), dice.choice(["launch", "start", "pause", "restart", "wait"])
        if deed == "launch" and sortie.commands.standing[index] == Standing.STANDBY:
            approvals[index] += sortie.order("start", f"D{index + 1}", APPROVED)["accepted"]
        elif deed == "start" and sortie.state.airborne[index]:
            sortie.order("resume", f"D{index + 1}", APPROVED)
        elif deed == "pause":
            sortie.order("hold")
            sortie.fly(dice.uniform(0, 4)).order("resume")
        elif deed == "restart":
            sortie.backstop = Backstop(sortie.info, generation)
        assert (sortie.fly(dice.uniform(1, 35)).takeoffs <= approvals).all()
    assert sortie.takeoffs.any()


def _obeys(kind, index, sortie):
    """Judged by the motion and the commands, not by what the backstop says of them."""
    drone, command, pad = sortie.drone(index), sortie.commands.rows[index], sortie.info.scenario.drones[index].pad
    homeward = drone.mode == Mode.RETURN_HOME and math.hypot(speed(drone), drone.vz) > 0.2
    landing_at_home = command.verb == Verb.LAND and math.dist((command.x, command.y), pad) < 5
    if kind in ("start", "resume"):
        under_way = command.verb == Verb.TAKEOFF or drone.airborne or kind == "resume"
        return command.standing == Standing.FLY and command.cause != Cause.OPERATOR and under_way
    if not drone.airborne:
        return command.verb == Verb.STAY
    return {
        "hold": speed(drone) <= 0.5 and command.verb == Verb.GOTO,
        "land": command.verb == Verb.LAND,
        "return_home": homeward or landing_at_home,
        "autopilot_return": command.verb == Verb.AUTOPILOT_RETURN or landing_at_home,
    }[kind]


def _goes_no_farther(index, granted, sortie):
    """Whatever it has said, a held drone's target lies no farther off than the one that it had with the order."""
    drone, then, now = sortie.drone(index), granted.rows[index], sortie.commands.rows[index]
    return math.dist((drone.x, drone.y), (now.x, now.y)) <= math.dist((drone.x, drone.y), (then.x, then.y)) + 5


def test_every_order_in_every_mode_is_obeyed_within_its_braking_time_or_answered_with_the_reason():
    modes, obeyed, answered = set(), 0, 0
    for seed in range(10):
        dice = random.Random(seed)
        options = {"rules": dice.choice(["standard", "report"]), "model": dice.choice(["none", "hostile"])}
        sortie = Sortie("stress", seed=seed, start=False, faults=BAD_LINK if seed % 3 == 2 else {}, **options).fly(5)
        names, airspace = sortie.info.scenario.names, sortie.supervisor.fleet.airspace
        for _ in range(24):
            kind = dice.choice(["hold"] * 4 + ["start", "resume", "land", "return_home", "autopilot_return"])
            addressed = range(len(names)) if dice.random() < 0.5 else [dice.randrange(len(names))]
            modes |= {Mode(int(sortie.state.mode[index])) for index in addressed}
            fastest = max(speed(sortie.drone(index)) for index in addressed)
            braking_s = fastest / airspace.performance.acceleration.min() + airspace.site.round_trip_s
            before, was_cleared = len(sortie.events), sortie.commands.standing == Standing.FLY
            answer = sortie.order(kind, None if len(addressed) > 1 else names[addressed[0]])
            granted = sortie.commands.copy()
            sortie.fly(braking_s + 2)
            reasons = {event.drones[0] for event in sortie.events[before:] if event.kind == "not_obeyed"}
            reasons |= set(answer["exceptions"] or (() if answer["accepted"] else names))
            for index in addressed:
                if kind == "hold" and sortie.commands.standing[index] == Standing.HOLD:
                    assert _goes_no_farther(index, granted, sortie), (seed, sortie.now_s, names[index])
                if names[index] in reasons:
                    answered += 1
                elif not (kind == "start" and was_cleared[index]):
                    assert _obeys(kind, index, sortie), (seed, sortie.now_s, kind, names[index])
                    obeyed += 1
            sortie.fly(dice.uniform(0, 3))
            if dice.random() < 0.8:
                sortie.order("resume")
                sortie.order("start")
            sortie.fly(dice.uniform(0, 20))
        assert not sortie.of_kind(*HARM), seed
    assert modes == set(Mode) - {Mode.CRASHED, Mode.FLYING}
    assert obeyed > 1.5 * answered > 0, "a reason is the exception"
