import math

import numpy as np
import pytest
from support import HARM, Sortie, scenario_of

from reflex_supervisor.backstop.backstop import Backstop
from reflex_supervisor.core.records import Order, OrderKind
from reflex_supervisor.core.vocabulary import Cause, Mode, Standing, Verb

PAIR = scenario_of(((0, 0), [(700, 0)]), ((0, 100), [(700, 100)]), energy={"hover_drain": 0.2})


def speed(drone):
    return math.hypot(drone.vx, drone.vy)


@pytest.mark.parametrize(
    "orders", [[], ["resume"], ["hold", "resume"], ["return_home", "resume"], ["land"], ["readmit"]]
)
def test_only_start_launches(orders):
    sortie = Sortie(PAIR, start=False).fly(2)
    for kind in orders:
        sortie.order(kind)
    assert set(sortie.fly(5).commands.verb) == {Verb.STAY}
    sortie.order("start", "D2")
    assert sortie.fly(2).state.airborne.tolist() == [0, 1]


def test_hold_stops_one_drone_in_its_braking_distance_and_ends_its_questions():
    sortie = Sortie(PAIR).fly(20)
    x = sortie.drone().x
    assert sortie.order("hold", "D1")["accepted"]
    asked = len(sortie.fly(1).decisions)
    sortie.fly(40)
    assert (sortie.drone().mode, speed(sortie.drone())) == (Mode.HOLD, pytest.approx(0, abs=0.01))
    assert sortie.drone().x - x == pytest.approx(15**2 / 8, abs=3)
    assert {decision.drone for decision in sortie.decisions[asked:]} == {"D2"}
    sortie.order("start")
    assert speed(sortie.fly(3).drone()) < 0.01, "start leaves a hold as it is"
    sortie.order("resume")
    assert speed(sortie.fly(5).drone()) > 14


def test_only_the_backstop_lands_a_held_drone_and_it_says_so():
    sortie = Sortie("stress").fly(25)
    sortie.order("hold")
    held = {sortie.info.scenario.names[index] for index in np.flatnonzero(sortie.commands.verb == Verb.GOTO)}
    sortie.until(lambda: not sortie.state.airborne.any()).fly(70)
    assert not sortie.state.airborne.any(), "nor does a held drone relaunch"
    assert not sortie.of_kind(*HARM)
    told = {event.drones[0] for event in sortie.of_kind("not_obeyed") if "battery" in event.detail["reason"]}
    assert told == held


@pytest.mark.parametrize("kind", ["return_home", "autopilot_return"])
@pytest.mark.parametrize("supervised", [True, False])
def test_a_return_ends_on_the_pad_and_stays_there(kind, supervised):
    sortie = Sortie(PAIR).fly(20)
    sortie.supervisor = sortie.supervisor if supervised else None
    sortie.order(kind)
    sortie.until(lambda: not sortie.state.airborne.any()).fly(60)
    assert np.hypot(sortie.state.x, sortie.state.y - [0, 100]).max() < 1
    assert set(sortie.commands.standing) == {Standing.STANDBY}


@pytest.mark.parametrize("kind", ["land", "return_home"])
def test_a_crowded_fleet_comes_down_safely(kind):
    sortie = Sortie("stress").fly(28)
    sortie.order(kind)
    sortie.until(lambda: not sortie.state.airborne.any(), within_s=90)
    assert not sortie.of_kind(*HARM)


def test_an_order_is_obeyed_once_and_acknowledged_each_time():
    sortie = Sortie(PAIR).fly(20)
    sortie.orders.append(Order("x", OrderKind.HOLD))
    sortie.order("resume")
    sortie.orders.append(Order("x", OrderKind.HOLD))
    assert speed(sortie.fly(6).drone()) > 14
    assert [event.detail["order"] for event in sortie.of_kind("order")].count("x") == 2


def test_refusals_say_why():
    sortie = Sortie(PAIR).fly(20)
    assert "did you mean 'D1'" in sortie.order("hold", "d1")["message"]
    sortie.supervisor = None
    refusal = sortie.fly(2).order("resume")
    assert (refusal["accepted"], "silent" in refusal["message"]) == (False, True)


def test_a_hold_outlives_the_backstop():
    sortie = Sortie(PAIR).fly(20)
    sortie.order("hold", "D1")
    sortie.fly(1).backstop = Backstop(sortie.info, generation=2)
    assert [round(speed(drone)) for drone in sortie.fly(15).state.rows] == [0, 15]


def test_a_piloted_drone_is_traffic_until_it_is_readmitted():
    sortie = Sortie(PAIR).fly(20)
    state = sortie.state.copy()
    state.header, state.piloted[0], state.time_s[0] = sortie.state.header, 1, 20.05
    commands, (refusal,) = sortie.backstop.step(20.1, state, sortie.intents, [Order("a", OrderKind.LAND, "D1")])
    assert (commands.verb[0], commands.cause[0], refusal.detail["accepted"]) == (Verb.NONE, Cause.PILOTED, False)
    assert sortie.backstop.outlines().east[0] > state.x[0] + 15 * 4
    commands, _ = sortie.backstop.step(20.2, state, sortie.intents, [Order("b", OrderKind.READMIT)])
    assert (commands.verb.tolist(), commands.standing[0]) == ([Verb.READMIT, Verb.GOTO], Standing.HOLD)


@pytest.mark.parametrize(("first", "second"), [("land", "hold"), ("autopilot_return", "land")])
def test_an_order_that_would_not_be_followed_is_refused(first, second):
    sortie = Sortie(PAIR).fly(20)
    sortie.order(first, "D1")
    assert not sortie.fly(1).order(second, "D1")["accepted"]
    assert "1 of 2" in sortie.order(second)["message"]


def test_the_autopilots_return_is_not_granted_beyond_the_battery():
    sortie = Sortie(scenario_of(((0, 0), [(1300, 0)], {"end": "land"})), model="none").fly(85)
    sortie.order("autopilot_return")
    assert sortie.fly(1).commands.cause[0] == Cause.UNAFFORDABLE
    assert not sortie.until(lambda: not sortie.drone().airborne).of_kind(*HARM)


def test_the_autopilots_return_is_refused_under_a_low_ceiling():
    sortie = Sortie(scenario_of(((0, 0), [(700, 0)]), site={"ceiling": 28}, cruise_altitude=25)).fly(20)
    assert "ceiling" in sortie.order("autopilot_return")["message"]


class RealSortie(Sortie):
    """The simulator, under a backstop that takes it for real vehicles."""

    def __init__(self, scenario):
        super().__init__(scenario, model="none", start=False)
        self.restart(1)

    def restart(self, generation):
        settings = self.info.settings.model_copy(update={"link": "mavlink"})
        self.backstop = Backstop(self.info.model_copy(update={"settings": settings}), generation + 1)
        return self


def test_a_real_vehicle_does_not_relaunch_after_landing_unseen_by_the_backstop():
    sortie = RealSortie(scenario_of(((0, 0), [(300, 0), (0, 0)]), loop=True)).fly(5)
    sortie.order("start")
    sortie.until(lambda: sortie.drone().airborne).until(lambda: sortie.drone().z > 20)
    sortie.until(lambda: sortie.drone().z < 1).restart(2)
    assert not sortie.fly(90).drone().airborne
    assert sortie.commands.standing[0] == Standing.STANDBY


def test_a_start_of_real_vehicles_is_never_kept_for_later():
    sortie = RealSortie(scenario_of(((0, 0), [(300, 0)]))).fly(5)
    supervisor, sortie.supervisor = sortie.supervisor, None
    assert sortie.order("start")["accepted"]
    sortie.fly(31).supervisor = supervisor
    assert not sortie.fly(5).drone().airborne
    assert sortie.alarms() == ["LAUNCH_LAPSED"]
    sortie.supervisor = None
    assert not sortie.fly(2).order("start")["accepted"]
