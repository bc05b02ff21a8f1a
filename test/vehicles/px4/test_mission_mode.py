"""One plan on PX4 itself, twice: in its own mission mode, and under the stack."""

import json
import math
import os
import select
import socket
import threading
from itertools import pairwise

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


def test_the_stack_flies_a_plan_as_px4s_mission_mode_does(tmp_path, port):
    try:
        executable = find_px4(Px4Settings()).executable
    except InputError:
        pytest.skip("PX4 is not installed: put px4 on PATH, or set REFLEX_PX4")
    scenario = import_texts(tmp_path, PLAN).scenario
    own, own_photos, firmware = in_mission_mode(scenario, port)
    ours, our_photos, summary = under_the_stack(scenario, port)
    # From 1.18 on, mission mode changes height at its full rate and then flies level, so only ground tracks compare.
    flies_slopes = int(firmware.split(".")[1]) < 18
    axes = slice(1, 4 if flies_slopes else 3)
    steps = scenario.steps_of(scenario.drones[0])
    drawn = np.concatenate([np.linspace((0, *a.to, a.height), (0, *b.to, b.height), 200) for a, b in pairwise(steps)])
    figures = {
        "apart_m": max(farthest_m(own, ours, axes), farthest_m(ours, own, axes)),
        "from_the_plan_m": [farthest_m(drawn, track) for track in (own, ours)],
        "seconds": [np.ptp(track[:, 0]) for track in (own, ours)],
        "photos": [len(own_photos), len(our_photos), summary["photos"]],
    }
    print(figures)
    assert (summary["missions"], summary["off_plan"]) == (1, [])
    assert max(figures["apart_m"], figures["from_the_plan_m"][1]) < 3
    assert figures["seconds"][1] == pytest.approx(figures["seconds"][0], rel=0.15)
    waiting = np.hypot(*(ours[:, 1:3] - scenario.route_of(scenario.drones[0])[3]).T) < 2
    assert np.median(ours[waiting, 4]) == pytest.approx(200, abs=10)
    if not (executable.parent / "px4-camera_trigger").exists():
        pytest.skip("this PX4 was built without its camera trigger, so no photos were compared")
    assert summary["photos"] == pytest.approx(len(our_photos), rel=0.05)
    if flies_slopes:
        assert len(our_photos) == pytest.approx(len(own_photos), rel=0.05)
    else:  # at its height early, mission mode accepts each line's end from afar, and stops the camera there
        assert 0 <= len(our_photos) - len(own_photos) <= 4
    assert summary["alarms"] == {}
