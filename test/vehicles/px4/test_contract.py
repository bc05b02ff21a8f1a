"""One suite for the test autopilot and for PX4 itself, through real MAVSDK, so that they cannot drift apart."""

import math
import os
import socket

import pytest
from mavsdk.plugins import mission_raw
from pymavlink.dialects.v20 import common as mavlink
from vehicles.px4.observer import STATION_PORT
from vehicles.px4.rig import Operator, aircraft, field
from vehicles.px4.udp_autopilot import pack

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.geodesy import DEFAULT_ORIGIN
from reflex_supervisor.core.geometry import stopping_distance
from reflex_supervisor.core.link_settings import Px4Settings
from reflex_supervisor.core.settings import load_settings
from reflex_supervisor.core.vocabulary import Verb
from reflex_supervisor.vehicles.px4 import protocol
from reflex_supervisor.vehicles.px4.installation import find_px4
from reflex_supervisor.vehicles.px4.link import open_px4
from reflex_supervisor.vehicles.px4.protocol import FlightMode
from reflex_supervisor.vehicles.px4.rally_points import clear_rally_points, read_rally_points

INSTANCE = 100 + os.getpid() % 140  # PX4's lock files are shared by the whole machine
FENCE_M = 3000
PX4_SPEED = 5


@pytest.fixture(scope="module", params=["test autopilot", "PX4"])
def link(request, test_autopilot_build, module_port):
    try:
        path = find_px4(Px4Settings()).executable if request.param == "PX4" else test_autopilot_build
    except InputError:
        pytest.skip("PX4 is not installed: put px4 on PATH, or set REFLEX_PX4")
    px4 = {"path": str(path), "port": module_port, "first_instance": INSTANCE}
    px4["parameters"] = {"GF_MAX_HOR_DIST": FENCE_M, "COM_DL_LOSS_T": 60, "RC_MAP_FLTMODE": 5}
    # A busy machine delays messages by wall time, which the speed multiplies.
    bounds = {"telemetry_delay_s": 2, "command_delay_s": 2}
    speed = PX4_SPEED if request.param == "PX4" else 12
    fleet = open_px4(field(), load_settings(None, {"link": "sih", "speed": speed, "px4": px4, "bounds": bounds}), None)
    yield Operator(fleet)
    fleet.close()


@pytest.fixture
def other_station(link, module_port):
    """On PX4 it has a port of its own. The test autopilot has only one."""

    def send(message):
        fields = message.fields | {"target_system": INSTANCE + 1, "target_component": 1}
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
            udp.sendto(pack(mavlink.MAVLink(None, 255, 190), message.name, fields), address)

    is_px4 = link.fleet.info.settings.speed == PX4_SPEED
    address = ("127.0.0.1", (STATION_PORT if is_px4 else module_port + 40) + INSTANCE)
    return send


@pytest.fixture
def flying(link):
    """In the air and ours, wherever the last test left it."""
    link.silent = False
    link.events.clear()
    if not link.drone.airborne:
        link.take_off(20)
    assert not link.drone.piloted
    return link


def cruise_homeward(link):
    """Tests that share a vehicle must not carry it ever farther away. Returns the direction."""
    east = -1 if link.drone.x > 0 else 1
    link.cruise(link.drone.x + 500 * east, link.drone.y)
    return east


def test_it_stays_down_until_told_and_then_climbs_to_a_height_that_may_change(link):
    error_m = Airspace(link.fleet.info).site.error + 0.5  # and SIH rounds its origin
    link.order(Verb.GOTO, 50, 0, 20)
    link.run(2)
    assert not link.drone.airborne
    assert (link.drone.x, link.drone.y, link.drone.z) == pytest.approx((0, 0, 0), abs=error_m)
    assert link.drone.confirmed_s < 0
    link.order(Verb.TAKEOFF, z=10)
    link.until(lambda: link.drone.airborne)
    link.take_off(20)
    assert math.hypot(link.drone.x, link.drone.y) < error_m
    assert link.drone.target_z == 20


def test_an_aircraft_that_its_receiver_hears_becomes_a_contact(link, other_station):
    other_station(aircraft(0x4B1234, (3000, 2000, 400), heading=270, speed=50))
    link.until(lambda: len(link.state.contacts), 5)
    (contact,) = link.state.contacts.rows
    assert (contact.number, contact.vx, contact.vy, contact.z) == pytest.approx((0x4B1234, -50, 0, 400), abs=0.1)
    assert (contact.x, contact.y) == pytest.approx((3000, 2000), abs=100)


def test_a_speed_limit_holds_from_the_first_goto_and_can_change_under_way(flying):
    for speed in (6, 10):
        flying.order(Verb.GOTO, 1000, 0, 20, speed)
        flying.run(7)
        assert flying.speed() == pytest.approx(speed, abs=0.5)


def test_a_hold_stops_within_the_predicted_distance(flying):
    east = cruise_homeward(flying)
    flying.run(2)
    predicted_m = stopping_distance(flying.speed(), Airspace(flying.fleet.info).performance.rows[0])
    assert predicted_m > 37.1 * (flying.speed() / 15) ** 2
    stop_x, y, farthest = flying.drone.x + east * (predicted_m + 15), flying.drone.y, -math.inf
    flying.order(Verb.GOTO, stop_x, y)
    deadline_s = flying.now_s + 60
    while not flying.stopped_at(stop_x, y):
        assert flying.now_s < deadline_s, flying.messages
        flying.tick()
        farthest = max(farthest, east * (flying.drone.x - stop_x))
    assert farthest < flying.fleet.info.limits[0].tracking_m


def test_when_commands_cease_it_stops_at_its_last_target_and_level(flying):
    x, y, z = flying.drone.x + 40, flying.drone.y, 30
    flying.order(Verb.GOTO, x, y, z)
    flying.until(lambda: flying.drone.z > z - 0.3 and flying.drone.target_x == x)
    flying.silent = True
    flying.until(lambda: flying.stopped_at(x, y, z))
    assert flying.drone.confirmed_s <= flying.now_s


def test_asking_for_hold_mode_does_not_stop_a_goto_by_itself(flying):
    cruise_homeward(flying)
    flying.fleet._network.send(0, protocol.set_mode(FlightMode.HOLD))
    flying.run(4)
    assert flying.speed() > 13


def sticks(switch_us):
    """A transmitter's channels, the fifth being its mode switch."""
    pulses = {f"chan{channel}_raw": 1500 for channel in range(1, 9)}
    return protocol.Message("RC_CHANNELS_OVERRIDE", pulses | {"chan5_raw": switch_us})


PAUSE = protocol.Message(  # as QGroundControl sends it
    "COMMAND_LONG", {"command": 192, "param1": -1, "param2": 1} | {f"param{n}": math.nan for n in (4, 5, 6, 7)}
)


@pytest.mark.parametrize(
    "button", [protocol.set_mode(FlightMode.HOLD), PAUSE, sticks(2000)], ids=["Hold", "Pause", "transmitter"]
)
def test_a_pilots_hold_stops_a_goto_even_while_targets_keep_coming(flying, other_station, button):
    other_station(sticks(1000))
    flying.until(lambda: flying.fleet._network.telemetry[0].rc_channels.get("chan5_raw") == 1000)
    flying.run(1)  # a switch can only be seen to move once it has been seen at rest
    east = cruise_homeward(flying)
    start_x, began_s = flying.drone.x, flying.now_s
    other_station(button)
    while flying.now_s < began_s + 12:
        flying.order(Verb.GOTO, flying.drone.x + 200 * east, flying.drone.y)
        flying.tick()
    assert flying.drone.piloted
    assert flying.speed() < 1
    assert abs(flying.drone.x - start_x) < 80
    other_station(sticks(1000))
    flying.run(2)
    flying.order(Verb.READMIT)
    flying.until(lambda: not flying.drone.piloted)


def test_a_target_that_px4_accepts_and_drops_is_never_confirmed(flying):
    x, y = flying.drone.x, flying.drone.y
    flying.order(Verb.GOTO, x, y)
    flying.until(lambda: flying.stopped_at(x, y) and flying.drone.target_x == x)
    issued_s = flying.now_s
    flying.order(Verb.GOTO, 2 * FENCE_M, y)
    flying.run(3)
    assert flying.drone.confirmed_s <= issued_s
    assert flying.drone.target_x == x
    assert not any("refused" in message for message in flying.messages)


def test_another_station_outranks_us_until_the_drone_is_readmitted(flying, other_station):
    x, y = flying.drone.x, flying.drone.y
    flying.order(Verb.GOTO, x, y, 30)
    flying.until(lambda: flying.stopped_at(x, y, 30))
    other_station(protocol.land())
    flying.order(Verb.GOTO, x + 1, y, 40)
    flying.until(lambda: flying.drone.piloted and flying.drone.z < 25)
    flying.order(Verb.READMIT)
    flying.run(0.5)
    assert flying.drone.piloted
    other_station(protocol.set_mode(FlightMode.HOLD))
    flying.until(lambda: not flying.drone.piloted)
    flying.order(Verb.GOTO, x, y, 20)
    flying.until(lambda: flying.stopped_at(x, y, 20))


def test_a_target_from_another_station_is_a_takeover_too(flying, other_station):
    x, y = flying.drone.x, flying.drone.y
    flying.order(Verb.GOTO, x, y, 20)
    flying.run(7)
    other_station(protocol.reposition(protocol.spot_of(DEFAULT_ORIGIN, (x + 10, y, 20)), 5, change_mode=True))
    flying.until(lambda: flying.drone.piloted and flying.stopped_at(x + 10, y))
    assert flying.drone.target_x == pytest.approx(x + 10, abs=0.1)
    flying.order(Verb.READMIT)
    flying.until(lambda: not flying.drone.piloted)


def test_the_autopilots_return_climbs_to_its_height_and_lands_at_home(flying):
    flying.order(Verb.GOTO, 80, 0, 20)
    flying.until(lambda: flying.stopped_at(80, 0, 20))
    height_m, highest_m = flying.fleet.info.limits[0].return_height_m, 0
    flying.order(Verb.AUTOPILOT_RETURN, 0, 0, height_m)
    deadline_s = flying.now_s + 120
    while flying.drone.airborne:
        assert flying.now_s < deadline_s, flying.messages
        flying.tick()
        highest_m = max(highest_m, flying.drone.z)
    assert highest_m == pytest.approx(height_m, abs=1)
    assert math.hypot(flying.drone.x, flying.drone.y) < 1.5
    assert not flying.drone.piloted


def test_it_lands_over_the_place_named_in_the_time_declared_and_flies_again(flying):
    x, y, limits = flying.drone.x + 8, flying.drone.y, flying.fleet.info.limits[0]
    flying.order(Verb.LAND, x, y)
    flying.until(lambda: flying.drone.vz < -0.3 and abs(flying.drone.x - x) < 2)  # not the settling after a climb
    began_s, height_m = flying.now_s, flying.drone.z
    flying.until(lambda: not flying.drone.airborne)
    assert flying.now_s - began_s < height_m / limits.descent + limits.landing_s + 1
    assert math.dist((flying.drone.x, flying.drone.y), (x, y)) < limits.tracking_m
    landed_s = flying.now_s
    flying.order(Verb.STAY)
    flying.until(lambda: flying.drone.confirmed_s > landed_s)
    flying.take_off(10)
    assert not flying.drone.piloted


def test_rally_points_are_read_and_cleared(link):
    channel = link.fleet._network.channels[0]
    assert read_rally_points(channel) == ()
    point = mission_raw.MissionItem(0, 6, 5100, 1, 1, 0, 0, 0, 0, 473_980_000, 85_460_000, 0, 2)
    mission_raw.MissionRaw(channel.system).upload_rally_points([point])
    assert read_rally_points(channel) == ((47.398, 8.546),)
    assert clear_rally_points(channel) == ()
