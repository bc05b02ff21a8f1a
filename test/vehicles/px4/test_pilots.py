"""Transmitters and other ground stations, over an imaginary radio."""

import math

import pytest
from vehicles.px4.autopilot import HOLD
from vehicles.px4.rig import REAL, by_radio

from reflex_supervisor.core.geodesy import DEFAULT_ORIGIN
from reflex_supervisor.core.vocabulary import Verb
from reflex_supervisor.vehicles.px4 import protocol
from reflex_supervisor.vehicles.px4.protocol import FlightMode


def cruising(values=(), version=(1, 18, 0, 255)):
    link, radio = by_radio(values=REAL | dict(values), delay_s=0.3)
    autopilot = radio.autopilots[0]
    autopilot.pulses_us, autopilot.version = {5: 1000, 6: 1000}, version
    link.take_off()
    link.cruise(speed=10)
    return link, radio, autopilot


def lead_on(link, seconds):
    for _ in range(10 * seconds):
        link.order(Verb.GOTO, link.drone.x + 300, 0, 20, 10)
        link.tick()


@pytest.mark.parametrize("version", [(1, 15, 4, 255), (1, 18, 0, 255)])
def test_hold_from_a_station_on_another_radio_stops_it(version):
    link, radio, autopilot = cruising(version=version)
    pressed_x = autopilot.position[0]
    radio.from_another_station(protocol.set_mode(FlightMode.HOLD))
    lead_on(link, 12)
    assert (link.speed(), autopilot.mode) == (pytest.approx(0, abs=0.3), HOLD)
    assert autopilot.position[0] - pressed_x < 45
    assert link.alarms == ["TAKEOVER"]


@pytest.mark.parametrize("mapping", [{"RC_MAP_FLTMODE": 6}, {"RC_MAP_LOITER_SW": 6}, {"RC_MAP_FLTM_BTN": 0b100000}])
def test_a_mode_switch_stops_it_but_not_another_channel_jitter_or_a_lost_signal(mapping):
    link, _, autopilot = cruising(mapping)
    for pulses_us in ({5: 2000, 6: 1030}, {5: 0, 6: 0}, {5: 1000, 6: 1000}):
        autopilot.pulses_us = pulses_us
        lead_on(link, 2)
    assert not link.drone.piloted
    autopilot.pulses_us[6] = 1500
    lead_on(link, 12)
    assert link.drone.piloted
    assert link.speed() < 0.3


@pytest.mark.parametrize("ours_keep_coming", [False, True])
def test_the_pilots_own_target_is_left_alone_and_one_of_ours_that_displaces_it_is_taken_back(ours_keep_coming):
    link, radio, autopilot = cruising()
    lead_on(link, 2)
    link.run(0 if ours_keep_coming else 3)
    spot = protocol.spot_of(DEFAULT_ORIGIN, (0, 50, 20))
    radio.from_another_station(protocol.reposition(spot, 10, change_mode=True))
    lead_on(link, 1) if ours_keep_coming else link.run(1)
    link.run(30)
    assert link.speed() < 0.3
    assert autopilot.position[0] < 100
    assert (math.dist(autopilot.position[:2], (0, 50)) < 1) != ours_keep_coming


def test_another_stations_refused_arming_is_not_ours():
    link, radio = by_radio()
    radio.autopilots[0].refusals = {400: 6}
    link.run(1)
    for _ in range(6):
        radio.from_another_station(protocol.set_armed(True))
        link.run(0.5)
    assert link.messages == []
    link.take_off()
