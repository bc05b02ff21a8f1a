"""Payload actions and headings on their way to a test autopilot."""

import math

import pytest
from vehicles.px4.autopilot import POSITION
from vehicles.px4.rig import by_radio, field
from vehicles.px4.test_whole_stack import Stack

from reflex_supervisor.core.geodesy import DEFAULT_ORIGIN, to_site
from reflex_supervisor.core.payload import PAYLOAD_COMMANDS, PayloadAction
from reflex_supervisor.core.records import EventKind, OrderKind
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.vehicles.px4.payload_sender import ATTEMPTS, PayloadSender


def action(command, *params, **keys):
    return {"command": command, "params": params, **keys}


def started(*steps, **link):
    drone = {"name": "D1", "pad": [0, 0], "speed": 8, "keep_lines": True, "mission": [{"height": 30}, *steps]}
    stack = Stack(*by_radio(Scenario.model_validate(field().model_dump() | {"drones": [drone]}), **link))
    stack.run(3)
    stack.order(OrderKind.START)
    return stack, stack.radio.autopilots[0]


def heard(autopilot):
    return [fields for _, command, fields in autopilot.commands if command in PAYLOAD_COMMANDS.values()]


def test_actions_arrive_through_a_lossy_link_and_a_refusal_is_an_alarm():
    aim = [action("DO_SET_ROI_LOCATION", at=[50, 60, 2]), action("DO_GRIPPER", 1, 0), action("DO_SET_SERVO", 9, 1900)]
    stack, autopilot = started({"to": [0, 60], "heading": 270, "do": aim, "wait_s": 8}, delay_s=0.2, loss=0.25)
    stack.run(120, until=lambda state: stack.count(EventKind.LANDING))
    last = {fields["command"]: fields for fields in heard(autopilot)}
    assert (last.keys(), last[211]["param2"], last[183]["param2"]) == ({195, 211, 183}, 0, 1900)
    looks_at = to_site(DEFAULT_ORIGIN, last[195]["x"] / 1e7, last[195]["y"] / 1e7, last[195]["z"])
    assert looks_at == pytest.approx((50, 60, 2), abs=0.05)
    (alarm,) = [event.detail["message"] for event in stack.events if event.detail.get("alarm") == "PAYLOAD"]
    assert alarm == "D1: DO_SET_SERVO was refused: UNSUPPORTED"
    yaws = {fields["param4"] for _, command, fields in autopilot.commands if command == 192}
    assert {yaw for yaw in yaws if not math.isnan(yaw)} == {-math.pi / 2}


def test_a_pilot_who_takes_over_stops_the_camera():
    stack, autopilot = started({"to": [0, 30], "do": [action("DO_SET_CAM_TRIGG_DIST", 10)]}, {"to": [0, 300]})
    stack.run(60, until=lambda state: state.y[0] > 75)
    autopilot.switch(POSITION)
    stack.run(3)
    assert [fields["param1"] for fields in heard(autopilot)] == [10, 0]
    assert stack.count(EventKind.PHOTO) == pytest.approx(5.5, abs=0.5)


def test_the_gimbal_is_taken_before_it_is_aimed_and_silence_is_told_once():
    sender = PayloadSender(DEFAULT_ORIGIN)
    sender.add(PayloadAction(**action("DO_GIMBAL_MANAGER_PITCHYAW", -90, None)))
    assert [message.fields["command"] for message in sender.step(0, 0)] == [1001]
    sender.answer(1001, 0)
    for _ in range(2):
        sender.add(PayloadAction(**action("VIDEO_START_CAPTURE" if _ else "SET_CAMERA_MODE", 101, 1)))
    sent = [
        (message.fields["command"], message.component) for at in range(1, 99) for message in sender.step(at / 10, 0)
    ]
    assert sorted(sent) == [(530, 101)] * ATTEMPTS + [(1000, 0)] * ATTEMPTS + [(2500, 100)] * ATTEMPTS
    assert len(sender.take_troubles()) == 3


def test_a_real_vehicle_that_has_landed_on_its_way_waits_for_the_operator():
    stack, autopilot = started({"to": [0, 40], "land": True, "do": [action("DO_GRIPPER", 1, 0)]}, {"to": [0, 80]})
    stack.run(90, until=lambda state: stack.count(EventKind.LANDING))
    stack.run(20)
    assert (autopilot.armed, len(heard(autopilot)), stack.count(EventKind.MISSION)) == (False, 1, 0)
    stack.order(OrderKind.START)
    stack.run(60, until=lambda state: stack.count(EventKind.MISSION))
    assert (stack.count(EventKind.MISSION), len(heard(autopilot))) == (1, 1)
