"""Supervisor and backstop flying test autopilots through the link."""

import math

import numpy as np
import pytest
from vehicles.px4.autopilot import HOLD, POSITION
from vehicles.px4.rig import REAL, aircraft, by_radio, field

from reflex_supervisor.core import topics
from reflex_supervisor.core.records import EventKind, Order, OrderKind
from reflex_supervisor.models.links import open_model
from reflex_supervisor.runtime.loop import Flight


class Stack:
    def __init__(self, link, radio):
        self.radio, self.events, self.decisions = radio, [], []
        self.flight = Flight(link.fleet.info, link.fleet, open_model(link.fleet.info), [self._listen])
        self.flight.ticks = round(link.now_s * 10) + 1

    def order(self, kind, drone=None):
        self.flight.orders.append(Order(f"{kind} {self.flight.ticks}", kind, drone))

    def run(self, seconds, until=lambda state: False):
        for _ in range(round(seconds * 10)):
            self.radio.next_tick()
            self.flight.tick()
            if until(self.flight.state):
                return

    def count(self, kind):
        return sum(event.kind is kind for event in self.events)

    def _listen(self, topic, message):
        {topics.EVENTS: self.events, topics.DECISIONS: self.decisions}.get(topic, []).append(message)


def crossing():
    drones = [{"name": f"D{n + 1}", "pad": [40 * n, 0], "mission": [f"W{1 - n}"]} for n in range(2)]
    return field(2).model_validate(field(2).model_dump() | {"drones": drones})


def test_two_drones_cross_through_a_bad_link_and_a_cut_and_stay_down_afterwards():
    stack = Stack(*by_radio(crossing(), delay_s=0.3, loss=0.1))
    stack.run(3)
    assert stack.radio.moving_commands() == []
    stack.order(OrderKind.START)
    stack.run(60, until=lambda state: state.y.max() > 20)
    stack.radio.cut = True
    stack.run(8)
    stack.radio.cut = False
    stack.run(200, until=lambda state: stack.count(EventKind.LANDING) == 2)
    stack.run(10)
    assert (stack.count(EventKind.MISSION), stack.count(EventKind.SEPARATION_LOSS)) == (2, 0)
    assert not any(autopilot.armed for autopilot in stack.radio.autopilots)
    assert {event.detail.get("alarm") for event in stack.events} <= {None, "LINK_LOST", "SILENT"}


def test_a_readmitted_drone_holds_where_the_pilot_left_it():
    stack = Stack(*by_radio())
    autopilot = stack.radio.autopilots[0]
    stack.order(OrderKind.START)
    stack.run(60, until=lambda state: state.y[0] > 20)
    autopilot.switch(POSITION)
    autopilot.target = np.array([-50.0, 40, 40])
    stack.run(20)
    autopilot.switch(HOLD)
    stack.run(2)
    stack.order(OrderKind.READMIT, "D1")
    stack.run(10)
    assert not stack.flight.state.piloted[0]
    assert math.dist(autopilot.position, (-50, 40, 40)) < 2
    stack.order(OrderKind.RESUME, "D1")
    stack.run(40, until=lambda state: stack.count(EventKind.MISSION))
    assert stack.count(EventKind.MISSION) == 1


def test_a_held_drone_gets_out_of_an_aircrafts_way():
    stack = Stack(*by_radio())
    stack.order(OrderKind.START)
    stack.run(60, until=lambda state: state.y[0] > 40)
    stack.order(OrderKind.HOLD)
    stack.run(10)
    autopilot, gaps_m = stack.radio.autopilots[0], []
    path_y = autopilot.position[1] + 10
    for x in range(-1600, 400, 40):
        stack.radio.hear(aircraft(7, (x, path_y, 60), heading=90, speed=40))
        stack.run(1)
        gaps_m.append(math.dist(autopilot.position[:2], (x + 40, path_y)))
    assert min(gaps_m) > 100


def test_in_shadow_mode_the_model_is_asked_about_a_flight_that_others_fly():
    stack = Stack(*by_radio(settings={"px4.shadow": True}))
    autopilot = stack.radio.autopilots[0]
    stack.order(OrderKind.START)
    stack.run(2)
    autopilot.armed = autopilot.airborne = True
    autopilot.mode = POSITION
    for target in ((0, 0, 45), (0, 120, 45), (0, 0, 45)):
        autopilot.target = np.array(target, float)
        stack.run(30)
    assert stack.count(EventKind.MISSION) == 1
    assert len(stack.decisions) > 10
    assert stack.flight.state.y[0] == pytest.approx(0, abs=1)
    assert stack.radio.sent == []


def held(values):
    """Hovering on an operator's hold, with a battery that lasts five minutes."""
    stack = Stack(*by_radio(field(energy={"hover_drain": 1 / 3}), values=REAL | {"SIM_BAT_DRAIN": 300} | values))
    stack.order(OrderKind.START)
    stack.run(60, until=lambda state: state.y[0] > 20)
    stack.order(OrderKind.HOLD)
    return stack, stack.radio.autopilots[0]


def test_we_land_a_battery_before_px4s_own_failsafe_does_whatever_its_threshold():
    stack, autopilot = held({"BAT_CRIT_THR": 0.55})
    stack.run(200, until=lambda state: autopilot.failsafe or not autopilot.airborne)
    assert not autopilot.failsafe
    assert not autopilot.airborne
    assert 55 < autopilot.battery < 75


def test_a_second_of_unknown_battery_changes_nothing_and_a_dead_reading_lands_the_drone():
    stack, autopilot = held({})
    autopilot.battery_report = -1
    stack.run(1.5)
    autopilot.battery_report = None
    stack.run(15)
    assert autopilot.position[2] > 40
    autopilot.stopped.add("SYS_STATUS")
    stack.run(60, until=lambda state: not autopilot.airborne)
    assert not autopilot.airborne
    assert autopilot.battery > 50


def test_a_reported_error_of_50_metres_stops_the_drone_with_an_alarm():
    stack = Stack(*by_radio(field(2)))
    autopilot = stack.radio.autopilots[0]
    stack.order(OrderKind.START)
    stack.run(60, until=lambda state: state.y[0] > 5)
    autopilot.accuracy_m = 50
    stack.run(20)
    assert np.hypot(*autopilot.velocity[:2]) < 0.3
    assert {"POSITION_POOR", "POSITION_UNCERTAIN"} <= {event.detail.get("alarm") for event in stack.events}
