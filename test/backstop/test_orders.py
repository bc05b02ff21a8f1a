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


def test_a_hold_does_not_outrank_the_battery():
    sortie = Sortie("stress").fly(25)
    sortie.order("hold")
    sortie.until(lambda: not sortie.state.airborne.any()).fly(70)
    assert not sortie.state.airborne.any(), "nor does a held drone relaunch"
    assert not sortie.of_kind(*HARM, "off_site_landing")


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
