"""One plan on PX4 itself, twice: in its own mission mode, and under the stack."""

import json
import math
import os
import select
import socket
import threading
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pytest
from plan_files import import_texts, item, plan_text, waypoint
from pymavlink.dialects.v20 import common as mavlink
from scipy.spatial import KDTree
from vehicles.px4.observer import STATION_PORT
from vehicles.px4.rig import Operator

from reflex_supervisor.analysis.scorekeeper import Scorekeeper
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.geodesy import to_site
from reflex_supervisor.core.link_settings import Px4Settings
from reflex_supervisor.core.settings import load_settings
from reflex_supervisor.runtime.loop import fly
from reflex_supervisor.runtime.warm_up import warm_up
from reflex_supervisor.vehicles.px4.installation import find_px4
from reflex_supervisor.vehicles.px4.link import open_px4

pytestmark = pytest.mark.xdist_group("mission mode")
INSTANCE = 100 + os.getpid() % 140
SPEED = 1.5  # faster, a busy machine makes the simulator fly badly
PLAN = plan_text(
    [
        item(22, (0, 0), 15),
        waypoint(40, 0, 15),
        item(178, frame=2, params=(1, 8, -1, 0)),
        item(206, frame=2, params=(10, 0, 1, 0)),
        waypoint(240, 0, 55),
        item(206, frame=2, params=(0, 0, 0, 0)),
        waypoint(240, 40, 55, params=(10, 0, 0, 200)),
        item(178, frame=2, params=(1, 4, -1, 0)),
        item(206, frame=2, params=(6, 0, 1, 0)),
        waypoint(90, 40, 20),
        item(206, frame=2, params=(0, 0, 0, 0)),
        item(20, frame=2, params=(0, 0, 0, 0)),
    ],
    hoverSpeed=5,
)


class Station(threading.Thread):
    """Hears the simulator's true track and the camera trigger, and can upload and start a mission."""

    def __init__(self, origin):
        super().__init__(daemon=True)
        self.samples, self.photos, self.is_uploaded, self.is_done = [], [], False, False
        self._origin, self._items, self._time_s = origin, [], 0
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.connect(("127.0.0.1", STATION_PORT + INSTANCE))
        self.write, self._link = self._socket.send, mavlink.MAVLink(self, 250, 191)
        self.start()

    def command(self, number, *params):
        self._link.command_long_send(INSTANCE + 1, 1, number, 0, *(*params, *[0] * 7)[:7])

    def upload(self, items):
        self._items = items
        self._link.mission_count_send(INSTANCE + 1, 1, len(items))

    def run(self):
        with self._socket:
            self.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, mavlink.MAVLINK_MSG_ID_CAMERA_TRIGGER, 10_000)
            self.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, mavlink.MAVLINK_MSG_ID_HIL_STATE_QUATERNION, 100_000)
            while not self.is_done:
                data = self._socket.recv(4096) if select.select([self._socket], [], [], 0.1)[0] else bytes(10)
                if int.from_bytes(data[7:10], "little") in (
                    33,
                    40,
                    47,
                    51,
                    112,
                    115,
                ):  # parsing the others would be slow
                    for message in self._link.parse_buffer(data) or ():
                        self._note(message)

    def _note(self, message):
        match message.get_type():
            case "HIL_STATE_QUATERNION":
                place = to_site(self._origin, message.lat / 1e7, message.lon / 1e7, message.alt / 1e3)
                w, x, y, z = message.attitude_quaternion
                heading = math.degrees(math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))) % 360
                self.samples.append((self._time_s, *place, heading))
            case "GLOBAL_POSITION_INT":
                self._time_s = message.time_boot_ms / 1e3
            case "CAMERA_TRIGGER" if self.samples:
                self.photos.append(self.samples[-1][1:4])
            case "MISSION_REQUEST" | "MISSION_REQUEST_INT":
                entry = self._items[message.seq]
                *params, latitude, longitude, altitude = (math.nan if one is None else one for one in entry["params"])
                where = round(latitude * 1e7), round(longitude * 1e7), altitude
                head = INSTANCE + 1, 1, message.seq, entry["frame"], entry["command"], message.seq == 0, 1
                self._link.mission_item_int_send(*head, *params, *where)
            case "MISSION_ACK":
                self.is_uploaded = message.type == mavlink.MAV_MISSION_ACCEPTED

    def track(self):
        """In the air."""
        self.is_done = True
        self.join()
        samples = np.array(self.samples)
        return samples[samples[:, 3] > samples[0, 3] + 0.5]


def open_link(scenario, port, **parameters):
    px4 = {"port": port, "first_instance": INSTANCE, "parameters": {"COM_DL_LOSS_T": 60, **parameters}}
    bounds = {"telemetry_delay_s": 0.5, "command_delay_s": 0.5}  # a busy machine delays messages
    settings = load_settings(None, {"link": "sih", "model": "none", "speed": SPEED, "px4": px4, "bounds": bounds})
    return open_px4(scenario, settings, None)


def in_mission_mode(scenario, port):
    """PX4 takes a plan's speed from a parameter."""
    fleet = open_link(scenario, port, MPC_XY_CRUISE=5.0)
    try:
        station, link = Station(scenario.map.origin), Operator(fleet)
        station.upload(json.loads(PLAN)["mission"]["items"])
        link.until(lambda: station.is_uploaded, 20)
        link.run(2)
        station.command(mavlink.MAV_CMD_MISSION_START)
        link.until(lambda: link.drone.airborne, 20)
        link.until(lambda: not link.drone.airborne, 400)
        return station.track(), np.array(station.photos), fleet.report().vehicles[0].firmware
    finally:
        fleet.close()


def under_the_stack(scenario, port):
    warm_up()
    fleet = open_link(scenario, port)
    try:
        station, score = Station(scenario.map.origin), Scorekeeper(fleet.info)
        fly(fleet.info, fleet, None, [score.observe], clock=fleet.clock_s)
        return station.track(), np.array(station.photos), score.summary()
    finally:
        fleet.close()


def farthest_m(track, other, axes=slice(1, 4)):
    """Of one path from the other."""
    between = np.linspace(other[:-1, axes], other[1:, axes], 5)
    return KDTree(np.concatenate(between)).query(track[:, axes])[0].max()


class Flights(NamedTuple):
    scenario: object
    own: np.ndarray  # the track in mission mode
    ours: np.ndarray
    own_photos: int
    our_photos: int
    summary: dict
    flies_slopes: bool  # mission mode does, before PX4 1.18
    has_a_trigger: bool


@pytest.fixture(scope="module")
def flown(tmp_path_factory, module_port):
    try:
        executable = find_px4(Px4Settings()).executable
    except InputError:
        pytest.skip("PX4 is not installed: put px4 on PATH, or set REFLEX_PX4")
    scenario = import_texts(tmp_path_factory.mktemp("plan"), PLAN).scenario
    own, own_photos, firmware = in_mission_mode(scenario, module_port)
    ours, our_photos, summary = under_the_stack(scenario, module_port)
    flies_slopes, has_a_trigger = int(firmware.split(".")[1]) < 18, (executable.parent / "px4-camera_trigger").exists()
    return Flights(scenario, own, ours, len(own_photos), len(our_photos), summary, flies_slopes, has_a_trigger)


@pytest.fixture
def missed_from_1_18(request, flown):
    """The target stands, and the test fails should it ever be met."""
    reason = "from PX4 1.18 on, mission mode leaves a sloping line and ends it early; the stack flies it as drawn"
    request.applymarker(pytest.mark.xfail(not flown.flies_slopes, reason=reason, raises=AssertionError, strict=True))


@pytest.fixture
def camera(flown):
    if not flown.has_a_trigger:
        pytest.skip("this PX4 was built without its camera trigger, so it takes no photos")


def apart_m(flown, axes):
    return max(farthest_m(flown.own, flown.ours, axes), farthest_m(flown.ours, flown.own, axes))


def test_the_stack_flies_the_plan_as_drawn(flown):
    scenario, summary, drone = flown.scenario, flown.summary, flown.scenario.drones[0]
    legs = pairwise(scenario.steps_of(drone))
    drawn = np.concatenate([np.linspace((0, *a.to, a.height), (0, *b.to, b.height), 200) for a, b in legs])
    print("metres from the plan:", farthest_m(drawn, flown.own), "and under the stack", farthest_m(drawn, flown.ours))
    assert farthest_m(drawn, flown.ours) < 3
    assert (summary["missions"], summary["off_plan"], summary["alarms"].keys() - {"PAYLOAD"}) == (1, [], set())
    waiting = np.hypot(*(flown.ours[:, 1:3] - scenario.route_of(drone)[3]).T) < 2
    assert np.median(flown.ours[waiting, 4]) == pytest.approx(200, abs=10)


def test_it_takes_mission_modes_time_and_way_over_the_ground(flown):
    own_s, our_s = (np.ptp(track[:, 0]) for track in (flown.own, flown.ours))
    print("seconds:", own_s, our_s, "metres apart over the ground:", apart_m(flown, slice(1, 3)))
    assert our_s == pytest.approx(own_s, rel=0.15)
    assert apart_m(flown, slice(1, 3)) < 3


def test_its_path_is_within_3_m_of_mission_modes(flown, missed_from_1_18):
    print("metres apart:", apart_m(flown, slice(1, 4)))
    assert apart_m(flown, slice(1, 4)) < 3


def test_the_photos_that_it_counts_are_those_that_px4_takes(flown, camera):
    assert flown.summary["photos"] == pytest.approx(flown.our_photos, rel=0.05)
    assert flown.summary["alarms"] == {}


def test_its_photos_are_within_5_per_cent_of_mission_modes(flown, camera, missed_from_1_18):
    print("photos:", flown.own_photos, flown.our_photos)
    assert flown.our_photos == pytest.approx(flown.own_photos, rel=0.05)
