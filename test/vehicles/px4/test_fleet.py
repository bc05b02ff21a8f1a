"""The link's promises to the backstop, over an imaginary radio."""

import math
import pickle
import random

import numpy as np
import orjson
import pytest
from vehicles.px4.autopilot import HOLD, LAND, POSITION, RETURN
from vehicles.px4.rig import REAL, SAFE_FAILSAFES, by_radio, field
from vehicles.px4.straying import straying

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.frames import NEVER_S, UNKNOWN, FleetState
from reflex_supervisor.core.records import EventKind, encode
from reflex_supervisor.core.vocabulary import Mode, Verb
from reflex_supervisor.vehicles.px4.fleet import Px4Fleet

BAD_LINK = {"delay_s": 0.2, "jitter_s": 0.25, "loss": 0.1}


def test_vehicles_at_their_own_origins_share_one_frame():
    link, _ = by_radio(field(2))
    assert link.state.x[1] - link.state.x[0] == pytest.approx(40, abs=0.1)
    link.take_off(indexes=(0, 1))
    assert not [event for event in link.events if event.kind is not EventKind.VEHICLE]


def test_heights_are_sent_above_sea_level_and_count_from_the_origin_whatever_the_pad():
    link, radio = by_radio(field(2), heights_m=[0, 10])
    assert list(link.state.z) == pytest.approx([0, 10], abs=0.01)
    link.take_off(45, indexes=(0, 1))
    assert [message.fields["z"] for _, _, message in radio.sent if message.fields["command"] == 22] == [533.0, 533.0]
    assert [autopilot.position[2] for autopilot in radio.autopilots] == pytest.approx([45, 35], abs=0.5)
    assert [limits.return_height_m for limits in link.fleet.info.limits] == [30, 40]


def test_hold_mode_at_speed_counts_as_moving():
    link, radio = by_radio()
    link.take_off()
    link.cruise(speed=12)
    assert radio.autopilots[0].mode == HOLD
    assert link.drone.vx > 11


def test_the_speed_limit_is_sent_again_after_a_change_of_mode():
    link, _ = by_radio(values={**SAFE_FAILSAFES, "MPC_XY_CRUISE": 10})
    link.take_off()
    link.order(Verb.LAND)
    link.until(lambda: link.drone.vz < -1)
    link.order(Verb.GOTO, 500, 0, 20, speed=6)
    link.run(15)
    assert link.speed() == pytest.approx(6, abs=0.5)


def test_a_repeat_of_the_target_is_confirmed_at_once_and_not_sent():
    link, radio = by_radio()
    link.take_off()
    link.order(Verb.GOTO, 5, 5, 20)
    link.run(10)
    sent = len(radio.sent)
    link.run(3)
    assert radio.moving_commands(sent) == []
    assert link.drone.confirmed_s == pytest.approx(link.now_s - 0.1)
    assert (link.drone.target_x, link.drone.target_y, link.drone.target_z) == (5, 5, 20)


@pytest.mark.parametrize("verb", [Verb.NONE, Verb.STAY])
def test_a_command_that_is_ignored_in_the_air_confirms_nothing(verb):
    link, _ = by_radio()
    link.take_off()
    issued_s = link.now_s
    link.order(verb)
    link.run(3)
    assert link.drone.airborne
    assert link.drone.confirmed_s <= issued_s


@pytest.mark.parametrize("seed", range(3))
def test_the_vehicle_never_flies_to_a_target_that_a_confirmation_has_retired(seed):
    """The backstop's rule: a replaced target is dead once a command issued a lifetime after that is confirmed."""
    link, radio = by_radio(settings={"bounds.command_delay_s": 0.7}, delay_s=0.05, jitter_s=0.6, loss=0.3, seed=seed)
    link.take_off()
    draw, history, newest_confirmed_s = random.Random(seed), [(link.now_s, 0.0)], NEVER_S
    while len(history) < 60:
        east = draw.choice((-30.0, 0.0, 30.0))
        link.order(Verb.GOTO, east, 0, 20)
        history.append((link.now_s + 0.1, east))
        for _ in range(draw.choice((1, 1, 2, 5, 15))):
            link.tick()
            newest_confirmed_s = max(newest_confirmed_s, link.drone.confirmed_s)
            replaced_s = [issued_s for issued_s, _ in history[1:]] + [math.inf]
            live = {x for (_, x), at_s in zip(history, replaced_s, strict=True) if newest_confirmed_s < at_s + 0.7}
            assert round(radio.autopilots[0].target[0]) in live
    assert newest_confirmed_s > link.now_s - 5


def test_nothing_is_sent_after_its_lifetime_and_nothing_is_replayed_after_a_cut():
    link, radio = by_radio()
    lifetime_s = Airspace(link.fleet.info).site.lifetime_s
    link.take_off()
    link.run(3)
    radio.cut = True
    link.order(Verb.GOTO, 100, 0)
    link.tick()
    issued_s, sent, link.silent = radio.now_s(), len(radio.sent), True
    link.run(Airspace(link.fleet.info).site.stale_s + 0.2)
    assert link.alarms == ["LINK_LOST"]
    link.run(7)
    radio.cut = False
    link.run(5)
    retries_s = [sent_s for sent_s, _, _ in radio.moving_commands(sent)]
    assert retries_s
    assert max(retries_s) <= issued_s + lifetime_s
    assert link.stopped_at(0, 0)
    assert link.now_s - link.drone.time_s < 0.3
    assert not link.drone.piloted


def test_a_landing_is_finished_even_if_commands_cease():
    link, _ = by_radio()
    link.take_off()
    link.order(Verb.LAND, 20, 0)
    link.tick()
    link.silent = True
    link.until(lambda: not link.drone.airborne)
    assert link.drone.x == pytest.approx(20, abs=1)


def test_sample_times_are_never_later_than_the_truth_even_after_a_queue():
    link, radio = by_radio(delay_s=0.3)
    link.take_off()
    link.cruise(speed=10)
    link.run(5)
    for delay_s in (0.3, 3.0):
        radio.delay_s = delay_s
        link.run(12)
        true_age_s = (radio.autopilots[0].position[0] - link.drone.x) / 10
        assert true_age_s > delay_s - 0.05
        assert link.now_s - link.drone.time_s > true_age_s - 0.05
    assert {"LINK_LOST", "LINK_SLOW"} == set(link.alarms)


@pytest.mark.parametrize(("values", "link_faults"), [(REAL, {}), (SAFE_FAILSAFES, BAD_LINK)], ids=["tuned", "stock"])
def test_it_stays_near_the_hull_of_its_position_braking_point_and_live_targets(values, link_faults):
    link, _ = by_radio(values=values, **link_faults)
    limits = link.fleet.info.limits[0]
    horizontal_m, vertical_m = straying(link, seconds=60, seed=1)
    assert horizontal_m < limits.tracking_m
    assert vertical_m < limits.vertical_tracking_m


def test_a_whole_flight_survives_delay_loss_and_reordering():
    link, _ = by_radio(**BAD_LINK)
    for _ in range(2):
        link.take_off()
        link.order(Verb.GOTO, link.drone.x + 50, 0, 30)
        link.run(15)
        link.order(Verb.LAND, link.drone.x + 2)
        link.until(lambda: not link.drone.airborne)
        link.order(Verb.STAY)
        link.run(4)
    assert link.drone.x == pytest.approx(104, abs=2)
    assert link.alarms == []


def test_a_first_refusal_of_each_command_is_logged_retried_and_not_confirmed_early():
    link, radio = by_radio()
    autopilot = radio.autopilots[0]
    autopilot.refusals = dict.fromkeys((400, 22, 192, 21), 1)
    link.order(Verb.TAKEOFF, z=20)
    while autopilot.target is None:
        assert link.drone.confirmed_s == NEVER_S
        link.tick()
    link.take_off()
    link.order(Verb.LAND)
    link.until(lambda: not link.drone.airborne)
    refused = [message.split()[3] for message in link.messages if "refused" in message]
    assert refused == ["ARM_DISARM:", "TAKEOFF:", "REPOSITION:", "LAND:"]


def test_px4s_warnings_are_passed_on_whole_and_as_plain_text():
    link, radio = by_radio()
    for chunk, (severity, text) in enumerate([(2, "Arming denied: resolve fail"), (2, "ures\x1b\t"), (6, "chatter")]):
        radio.telemetry[0].receive("STATUSTEXT", {"severity": severity, "text": text, "chunk_seq": chunk}, 0)
    link.tick()
    radio.telemetry[0].receive("STATUSTEXT", {"severity": 2, "text": "ly", "id": 7, "chunk_seq": 1}, 0)
    link.tick()
    assert link.messages == ["D1: PX4: Arming denied: resolve failures"], "and no end without its beginning"


def test_a_real_vehicle_that_keeps_refusing_is_not_armed_later_by_surprise():
    link, radio = by_radio()
    radio.autopilots[0].refusals = {400: 5}
    link.order(Verb.TAKEOFF, z=20)
    link.run(60)
    assert len(radio.moving_commands()) == 5
    assert link.drone.piloted
    assert not radio.autopilots[0].armed


@pytest.mark.parametrize("mode", [POSITION, RETURN, LAND])
def test_a_pilot_is_never_overruled_even_before_we_notice(mode):
    link, radio = by_radio(delay_s=0.3)
    link.take_off()
    link.cruise()
    radio.autopilots[0].switch(mode)
    for _ in range(40):
        link.order(Verb.GOTO, link.drone.x + 50, 0, 20)
        link.tick()
        assert radio.autopilots[0].mode == mode
    assert link.drone.piloted
    assert link.now_s - link.drone.time_s < 1, "it remains traffic"
    assert link.alarms == ["TAKEOVER"]


def test_pausing_our_landing_is_a_takeover():
    link, radio = by_radio()
    link.take_off(40)
    link.order(Verb.LAND)
    link.run(6)
    radio.autopilots[0].switch(HOLD)
    link.run(5)
    assert link.drone.piloted
    assert radio.autopilots[0].mode == HOLD


def test_a_failsafe_during_a_cut_is_respected_afterwards():
    link, radio = by_radio()
    link.take_off(60)
    radio.cut = True
    link.run(26)
    radio.cut = False
    link.run(5)
    assert link.drone.piloted
    assert radio.autopilots[0].mode == LAND


def test_a_vehicle_armed_by_someone_else_is_not_disarmed():
    link, radio = by_radio()
    link.order(Verb.STAY)
    radio.autopilots[0].receive("COMMAND_LONG", {"command": 400, "param1": 1, "param2": 0})
    link.run(4)
    assert link.drone.piloted
    assert radio.moving_commands() == []


def test_a_launch_that_the_pilot_stops_by_disarming_is_not_tried_again():
    link, radio = by_radio()
    autopilot = radio.autopilots[0]
    link.order(Verb.TAKEOFF, z=20)
    link.until(lambda: autopilot.target is not None)
    autopilot.receive("COMMAND_LONG", {"command": 400, "param1": 0, "param2": 0})
    link.run(10)
    assert link.drone.piloted
    assert not autopilot.armed


def test_after_a_battery_swap_it_waits_for_the_operator():
    link, radio = by_radio()
    radio.autopilots[0].restart()
    link.run(2)
    link.order(Verb.TAKEOFF, z=20)
    link.run(5)
    assert link.drone.piloted
    assert radio.moving_commands() == []
    assert link.now_s - link.drone.time_s < 0.3
    link.order(Verb.READMIT)
    link.run(1)
    link.take_off()


@pytest.mark.parametrize(("start_m", "top_m"), [(20, 30), (45, 45)])
def test_the_autopilots_return_flies_at_the_higher_of_its_height_and_the_drones(start_m, top_m):
    link, radio = by_radio(field(2))
    link.take_off(start_m, indexes=(0, 1))
    link.cruise(200)
    link.order(Verb.AUTOPILOT_RETURN, 0, 0, top_m)
    link.until(lambda: link.drone.vx < -10)
    assert radio.autopilots[0].mode == RETURN
    assert link.drone.z == pytest.approx(top_m, abs=1)
    assert link.drone.confirmed_s > link.now_s - 1
    assert radio.autopilots[1].mode == HOLD


def test_a_return_ends_where_the_path_was_reserved_even_if_px4_has_another_home():
    link, radio = by_radio()
    link.take_off()
    link.order(Verb.AUTOPILOT_RETURN, 60, 0, 30)
    link.until(lambda: not link.drone.airborne)
    assert link.drone.x == pytest.approx(60, abs=1)
    assert 20 not in [command for _, command, _ in radio.autopilots[0].commands]


@pytest.mark.parametrize(("reported", "level"), [(74, 74), (1, 1), (-1, UNKNOWN), (127, UNKNOWN)])
def test_a_real_battery_is_in_per_cent_or_unknown(reported, level):
    link, radio = by_radio()
    radio.autopilots[0].battery_report = reported
    link.run(7)
    assert link.drone.battery == level


@pytest.mark.parametrize(("seconds_per_battery", "extra"), [(1000, 0), (500, 0), (250, 1)])
def test_drain_beyond_the_model_is_measured(seconds_per_battery, extra):
    link, _ = by_radio(field(energy={"hover_drain": 0.2}), values={**REAL, "SIM_BAT_DRAIN": seconds_per_battery})
    link.take_off()
    link.run(50)
    assert link.drone.extra_drain == pytest.approx(extra, abs=0.3 * extra + 0.1)


def test_in_sitl_the_scenario_supplies_the_battery_and_the_wind():
    scenario = field(energy={"hover_drain": 0.1, "distance_drain": 0})
    wind = {"corners": [[100, -50], [900, 50]], "speed_limit": 9, "drain_factor": 1}
    scenario = field(energy=scenario.energy, map=scenario.map.model_dump() | {"wind_zones": [wind]})
    link, radio = by_radio(scenario, {"link": "sih"}, values={**REAL, "SIM_BAT_DRAIN": 60, "SIM_BAT_MIN_PCT": 50})
    link.take_off()
    link.cruise()
    link.until(lambda: link.now_s > 60)
    assert link.speed() == pytest.approx(9, abs=0.5)
    assert radio.autopilots[0].battery < 55
    assert link.drone.battery == pytest.approx(94, abs=0.5)


def test_a_simulated_vehicle_whose_battery_is_counted_flat_comes_down():
    link, radio = by_radio(field(energy={"hover_drain": 8}), {"link": "sih"})
    link.take_off()
    link.until(lambda: link.drone.mode == Mode.CRASHED)
    link.until(lambda: not radio.autopilots[0].armed)
    link.run(5)
    assert not radio.autopilots[0].armed


@pytest.mark.parametrize("latitude", [0, -(2**31)], ids=["no fix", "NaN"])
def test_without_a_valid_position_a_flying_vehicle_stays_an_obstacle(latitude):
    link, radio = by_radio()
    link.take_off()
    link.run(3)
    radio.autopilots[0].has_fix = False
    fields = {"time_boot_ms": 900_000, "lat": latitude, "lon": latitude, "alt": 0, "vx": 0, "vy": 0, "vz": 0}
    radio.telemetry[0].receive("GLOBAL_POSITION_INT", fields, radio.now_s())
    link.run(3)
    assert (link.drone.x, link.drone.z, link.drone.airborne) == pytest.approx((0, 20, 1), abs=0.5)
    assert link.now_s - link.drone.time_s > 2.5
    FleetState.unpack(link.state.pack())
    assert all(orjson.loads(encode(event)) for event in link.events)


def test_shadow_mode_watches_and_sends_nothing():
    link, radio = by_radio(settings={"px4.shadow": True})
    link.order(Verb.TAKEOFF, z=20)
    link.run(2)
    autopilot = radio.autopilots[0]
    autopilot.armed = autopilot.airborne = True
    autopilot.mode, autopilot.target = POSITION, np.array([30.0, 0, 0.1])
    link.order(Verb.LAND)
    link.run(10)
    assert link.drone.x == pytest.approx(30, abs=1)
    assert not link.drone.piloted
    assert radio.sent == []


def test_a_restarted_link_replays_nothing_and_remembers_who_has_which_drone():
    link, radio = by_radio(field(2), {"link": "sih"})
    link.take_off(indexes=(0, 1))
    radio.autopilots[1].switch(POSITION)
    link.order(Verb.GOTO, 0, 30)
    link.run(3)
    saved, battery, sent = pickle.dumps(link.fleet.checkpoint()), link.drone.battery, len(radio.sent)
    for _ in range(50):
        radio.next_tick()
    radio.reconnect()
    link.fleet, link.silent = Px4Fleet(pickle.loads(saved), radio), True
    link.tick()
    link.run(2.9)
    assert radio.moving_commands(sent) == []
    assert list(link.state.piloted) == [0, 1]
    assert link.drone.target_y == pytest.approx(30, abs=0.1)
    assert link.drone.battery == pytest.approx(battery - 8 * 0.05, abs=0.05)
    link.silent = False
    link.order(Verb.GOTO, 0, 0)
    link.until(lambda: link.stopped_at(0, 0))


@pytest.mark.parametrize("level_m", [20, 80])
def test_a_cut_during_a_level_change_sends_no_height_beyond_it_and_is_no_takeover(level_m):
    link, radio = by_radio(values=REAL | {"COM_DL_LOSS_T": 60}, delay_s=0.3)
    link.take_off(50)
    link.cruise()
    link.order(Verb.GOTO, 1000, 0, level_m)
    link.run(3)
    radio.cut, since = True, len(radio.sent)
    link.run(30)
    radio.cut = False
    link.until(lambda: link.now_s - link.drone.time_s < 1 and abs(link.drone.z - level_m) < 0.5)
    heights_m = [message.fields["z"] - 488 for _, _, message in radio.moving_commands(since)]
    assert min(50, level_m) <= min(heights_m) <= max(heights_m) <= max(50, level_m)
    assert "TAKEOVER" not in link.alarms
