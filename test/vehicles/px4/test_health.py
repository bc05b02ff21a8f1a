"""What the link makes of a battery, a position and a radio that go wrong in flight."""

import math
import pickle

import pytest
from vehicles.px4.autopilot import BYTES, NORMAL_MODE_BYTES
from vehicles.px4.rig import REAL, SAFE_FAILSAFES, by_radio, field

from reflex_supervisor.core.frames import UNKNOWN
from reflex_supervisor.core.vocabulary import Verb
from reflex_supervisor.vehicles.px4.fleet import Px4Fleet
from reflex_supervisor.vehicles.px4.health import BATTERY_CARRIED_S, GAP_S, LOST_M

RADIO = {"delay_s": 0.3, "loss": 0.1}


def hovering(**link_faults):
    """Its battery drains as modelled, by a point every two seconds."""
    link, radio = by_radio(field(energy={"hover_drain": 0.5}), values=REAL | {"SIM_BAT_DRAIN": 200}, **link_faults)
    link.take_off()
    return link, radio, radio.autopilots[0]


@pytest.mark.parametrize("failure", ["the stream stops", "it reports unknown"])
def test_a_battery_is_carried_by_the_model_through_a_short_gap_and_unknown_after_a_long_one(failure):
    link, _, autopilot = hovering()
    if failure == "the stream stops":
        autopilot.stopped.add("SYS_STATUS")
    else:
        autopilot.battery_report = -1
    link.run(GAP_S - 1.5)
    assert link.alarms == []
    link.run(BATTERY_CARRIED_S - GAP_S)
    assert link.drone.battery == pytest.approx(autopilot.battery, abs=2)
    assert link.alarms == ["BATTERY_STALE"]
    link.run(2)
    assert link.drone.battery == UNKNOWN
    autopilot.stopped, autopilot.battery_report = set(), None
    link.run(2)
    assert link.drone.battery == pytest.approx(autopilot.battery, abs=1.5)


def test_a_reading_that_keeps_coming_and_never_falls_is_not_believed():
    link, _, autopilot = hovering()
    autopilot.battery_report = math.ceil(autopilot.battery)
    link.run(80)
    assert link.drone.battery == pytest.approx(autopilot.battery, abs=4.5)
    assert link.alarms == ["BATTERY_STALE"]


def test_a_fresh_pack_that_reads_full_for_a_while_is_carried_by_the_model_without_an_alarm():
    link, radio = by_radio(field(energy={"hover_drain": 0.5}))
    radio.autopilots[0].battery_report = 100
    link.take_off()
    link.run(30)
    assert link.drone.battery < 90
    assert link.alarms == []


def test_a_dip_in_the_reading_is_forgotten():
    link, _, autopilot = hovering()
    autopilot.battery_report = 60
    link.run(2)
    autopilot.battery_report = None
    link.run(20)
    assert link.drone.battery == pytest.approx(autopilot.battery, abs=1.5)
    assert link.drone.extra_drain < 0.3
    assert link.alarms == []


def test_a_silent_or_restarted_link_makes_neither_battery_nor_accuracy_unknown():
    link, radio, autopilot = hovering()
    autopilot.parameters["COM_DL_LOSS_T"] = 100
    saved = pickle.dumps(link.fleet.checkpoint())
    for _ in range(400):
        radio.next_tick()
    radio.reconnect()
    link.fleet = Px4Fleet(pickle.loads(saved), radio)
    for _ in range(30):
        link.tick()
        assert (link.drone.battery, link.drone.error_m) == pytest.approx((autopilot.battery, 1.5), abs=2)


@pytest.mark.parametrize(("threshold", "empty"), [(0.07, 10), (0.25, 28), (0.02, 8)])
def test_empty_is_above_the_level_at_which_px4_lands(threshold, empty):
    link, _ = by_radio(values=REAL | {"BAT_CRIT_THR": threshold})
    assert link.fleet.info.limits[0].empty_battery == empty


def test_the_error_bound_follows_the_reported_accuracy_and_alarms_past_the_declared_one():
    link, _, autopilot = hovering()
    assert (link.drone.error_m, link.drone.vertical_error_m) == pytest.approx((1.5, 1.5))
    autopilot.accuracy_m = 50
    link.run(1.5)
    assert (link.drone.error_m, link.drone.vertical_error_m) == pytest.approx((150, 150))
    assert link.alarms == ["POSITION_POOR"]
    autopilot.accuracy_m = 0.01
    link.run(7)
    assert (link.drone.error_m, link.drone.vertical_error_m) == pytest.approx((0.6, 0.9)), "the estimator's own"
    assert link.messages[-1] == "D1: its accuracy is within the bounds again"


@pytest.mark.parametrize("change", [{"accuracy_m": 0}, {"has_fix": False}, {"stopped": {"GPS_RAW_INT"}}])
def test_an_accuracy_that_is_unknown_lost_or_stale_bounds_nothing(change):
    link, _, autopilot = hovering()
    vars(autopilot).update(change)
    link.run(GAP_S + 1)
    assert link.drone.error_m == link.drone.vertical_error_m == LOST_M
    assert "POSITION_POOR" in link.alarms


def test_a_height_that_drifts_on_the_pad_after_preflight_counts_as_error_in_flight():
    link, radio = by_radio()
    radio.autopilots[0].height_bias_m = 7
    link.run(1)
    link.take_off(30)
    assert link.drone.vertical_error_m == pytest.approx(7, abs=0.1)
    assert link.alarms == ["POSITION_POOR"]


def test_a_port_that_starts_to_throttle_is_named():
    link, _, autopilot = hovering()
    autopilot.port_rate, autopilot.other_bytes = 1200, NORMAL_MODE_BYTES
    link.run(20)
    assert "LINK_SLOW" in link.alarms
    assert any("MAV_0_RATE" in message for message in link.messages)


def test_a_moving_target_through_a_1200_byte_port_and_a_bad_radio_takes_under_1050_bytes_a_second():
    link, radio = by_radio(values=SAFE_FAILSAFES | {"SIM_BAT_DRAIN": 2000}, **RADIO)
    autopilot = radio.autopilots[0]
    autopilot.port_rate = 1200
    link.take_off()
    before, sent, lags_s = radio.bytes, len(radio.sent), []
    for _ in range(1070):
        link.order(Verb.GOTO, link.drone.x + 25, 0, 20, 5)
        link.tick()
        lags_s.append(link.now_s - link.drone.confirmed_s)
    assert (radio.bytes - before) / 107 < 1050
    assert len(radio.moving_commands(sent)) * BYTES["COMMAND_INT"] / 107 < 110
    assert link.speed() == pytest.approx(5, abs=0.2)
    assert sorted(lags_s)[len(lags_s) // 2] < 2
    assert link.alarms == []


def test_a_target_that_is_held_back_is_not_confirmed_and_a_sharp_change_is_not_held_back():
    link, radio = by_radio()
    link.take_off()
    link.run(3)
    for step in range(1, 60):
        link.order(Verb.GOTO, 100 + step, 0, 20)
        link.tick()
        assert link.drone.target_x <= radio.autopilots[0].target[0] + 0.1 or step == 1
    link.order(Verb.GOTO, 0, 100, 20)
    link.run(0.3)
    assert radio.autopilots[0].target[1] == pytest.approx(100, abs=0.1)


@pytest.mark.parametrize("hold_s", [0, 5])
def test_the_limits_bracket_what_px4_does_when_the_link_is_cut(hold_s):
    link, radio = by_radio(values=REAL | {"COM_FAIL_ACT_T": hold_s})
    limits, autopilot = link.fleet.info.limits[0], radio.autopilots[0]
    link.take_off(40)
    link.cruise()
    radio.cut = True
    link.run(limits.link_loss_s)
    assert not autopilot.failsafe
    link.run(limits.failsafe_hold_s)
    assert autopilot.velocity[2] < 0


def test_attitude_and_accuracy_reach_the_state_until_their_stream_stops():
    link, _, autopilot = hovering()
    drone = link.drone
    assert (drone.has_attitude, drone.roll, drone.pitch, drone.yaw) == pytest.approx((1, 0.1, 0.2, math.pi / 2))
    assert (drone.sigma_m, drone.vertical_sigma_m) == pytest.approx((0.2, 0.3))
    autopilot.stopped.add("ATTITUDE")
    link.run(5)
    assert (link.drone.has_attitude, link.drone.roll) == (0, 0)
