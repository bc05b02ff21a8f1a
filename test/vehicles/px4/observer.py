"""Watches PX4 SIH instances on their ground-station ports, without counting as a ground station."""

import itertools
import math
import select
import socket
import threading
import time
from typing import NamedTuple

from pymavlink.dialects.v20 import common as mavlink
from vehicles.px4.udp_autopilot import pack

from reflex_supervisor.core.geodesy import to_site
from reflex_supervisor.vehicles.px4 import protocol

STATION_PORT = 18570
_HEARTBEAT, _STATUS, _TRUTH = 0, 1, 115  # the last is HIL_STATE_QUATERNION, the simulator's own position
_ON_THE_GROUND_M = 0.5


class Sample(NamedTuple):
    wall_s: float
    places: tuple  # true, one per vehicle


class Observer(threading.Thread):
    def __init__(self, origin, instances):
        super().__init__(daemon=True)
        self._origin, self._instances, self._stopping = origin, list(instances), threading.Event()
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self.places, self.batteries = [None] * len(instances), [None] * len(instances)
        self.modes, self.armed = [None] * len(instances), [False] * len(instances)
        self.failsafes = {}  # by vehicle: when its first was seen
        self.samples = []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self.join()
        self._socket.close()

    def send(self, index, message, system=255, component=190):
        """By default as QGroundControl would."""
        instance = self._instances[index]
        fields = message.fields | {"target_system": instance + 1, "target_component": 1}
        data = pack(mavlink.MAVLink(None, system, component), message.name, fields)
        self._socket.sendto(data, ("127.0.0.1", STATION_PORT + instance))

    def run(self):
        codec, asked_s, sampled_s = mavlink.MAVLink(None), -math.inf, -math.inf
        while not self._stopping.is_set():
            if time.monotonic() - asked_s > 1:
                asked_s = time.monotonic()
                for index in (index for index, place in enumerate(self.places) if place is None):
                    self.send(index, protocol.request_stream(_TRUTH, 10), system=250, component=191)
            if select.select([self._socket], [], [], 0.1)[0]:
                data = self._socket.recv(4096)
                if int.from_bytes(data[7:10], "little") in (_HEARTBEAT, _STATUS, _TRUTH):
                    for message in codec.parse_buffer(data) or ():
                        self._note(self._instances.index(message.get_srcSystem() - 1), message)
            if all(self.places) and time.monotonic() - sampled_s > 0.05:
                self.samples.append(Sample(sampled_s := time.monotonic(), tuple(self.places)))

    def nearest_m(self, since_s=-math.inf):
        """Between any two vehicles, parked ones included."""
        pairs = (pair for wall_s, at in self.samples if wall_s >= since_s for pair in itertools.combinations(at, 2))
        return min(itertools.starmap(math.dist, pairs), default=math.inf)

    def separation_losses(self, separation):
        """The pairs that were ever inside both minima while both flew."""
        return {
            (one, other)
            for _, places in self.samples
            for (one, a), (other, b) in itertools.combinations(enumerate(places), 2)
            if min(a[2], b[2]) > _ON_THE_GROUND_M
            and math.dist(a[:2], b[:2]) < separation.horizontal
            and abs(a[2] - b[2]) < separation.vertical
        }

    def _note(self, index, message):
        match message.get_type():
            case "HIL_STATE_QUATERNION":
                self.places[index] = to_site(self._origin, message.lat / 1e7, message.lon / 1e7, message.alt / 1e3)
            case "SYS_STATUS":
                self.batteries[index] = message.battery_remaining
            case "HEARTBEAT":
                self.modes[index], self.armed[index] = message.custom_mode >> 16, bool(message.base_mode & 128)
                if message.system_status == mavlink.MAV_STATE_CRITICAL:
                    self.failsafes.setdefault(index, time.monotonic())
