"""Drives a Px4Fleet by hand: over an imaginary radio in simulated time, or over any real link."""

import heapq
import itertools
import math
import random
import threading
import time

from vehicles.px4.autopilot import BYTES, LINK, Autopilot

from reflex_supervisor.core.airspace import declared_bounds
from reflex_supervisor.core.frames import Commands, Header
from reflex_supervisor.core.geodesy import DEFAULT_ORIGIN, to_global
from reflex_supervisor.core.link_settings import FleetVehicle
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import load_settings
from reflex_supervisor.core.vocabulary import TICK_S, Standing, Verb
from reflex_supervisor.vehicles.px4 import parameters, pilot, protocol
from reflex_supervisor.vehicles.px4.clocks import ClockOffset, SteadyClock
from reflex_supervisor.vehicles.px4.fleet import Checkpoint, Px4Fleet
from reflex_supervisor.vehicles.px4.streams import Subscription, stream_rates
from reflex_supervisor.vehicles.px4.telemetry import Telemetry

MOVING = (20, 21, 22, 176, 192, 400)  # the commands that arm, steer or change the mode
SAFE_FAILSAFES = {"NAV_DLL_ACT": 3, "NAV_RCL_ACT": 1, "COM_LOW_BAT_ACT": 2, "COM_DL_LOSS_T": 22, "EKF2_RNG_CTRL": 0}
REAL = {**parameters.SIMULATION, **SAFE_FAILSAFES, "SIM_BAT_DRAIN": 2000, "SIM_BAT_MIN_PCT": 0}


def field(drones=1, **changes):
    """Pads 40 m apart along the x axis, with a waypoint north of each."""
    return Scenario.model_validate(
        {
            "name": "field",
            "cruise_altitude": 45,
            "map": {
                "size": [500, 500],
                "origin": DEFAULT_ORIGIN,
                "waypoints": {f"W{n}": [40 * n, 120] for n in range(drones)},
            },
            "drones": [{"name": f"D{n + 1}", "pad": [40 * n, 0], "mission": [f"W{n}"]} for n in range(drones)],
            "energy": {"hover_drain": 0.05, "distance_drain": 0},
            **changes,
        }
    )


def on_pad(pad, height_m=0, values=REAL, boot_s=100.0):
    return Autopilot(to_global(DEFAULT_ORIGIN, *pad, height_m), values, boot_s)


def aircraft(address, place, heading=0, speed=0, **changes):
    """What an ADS-B receiver tells its autopilot."""
    latitude, longitude, altitude_m = to_global(DEFAULT_ORIGIN, *place)
    fields = {"ICAO_address": address, "lat": round(latitude * 1e7), "lon": round(longitude * 1e7), "flags": 15}
    fields |= {"altitude": round(altitude_m * 1e3), "altitude_type": 1, "emitter_type": 1, "tslc": 0, "callsign": b""}
    fields |= {"heading": heading * 100, "hor_velocity": speed * 100, "ver_velocity": 0}
    return protocol.Message("ADSB_VEHICLE", fields | changes)


class Operator:
    """Repeats the standing command of each drone once a tick, as the backstop does."""

    def __init__(self, fleet, next_tick=None):
        self.fleet, self.events, self.silent = fleet, [], False
        self._next_tick = next_tick or self._wait_for_the_clock
        self._standing = Commands.zeros(len(fleet.info.limits))
        self.now_s = fleet.clock_s()
        self.tick()
        self.until(lambda: (self.now_s - self.state.time_s < 1).all())

    @property
    def drone(self):
        return self.state.rows[0]

    @property
    def messages(self):
        return [event.detail.get("message", "") for event in self.events]

    @property
    def alarms(self):
        return [event.detail["alarm"] for event in self.events if "alarm" in event.detail]

    def order(self, verb, x=None, y=None, z=None, speed=15, index=0):
        row, now = self._standing.rows[index], self.state.rows[index]
        row.verb, row.speed, row.standing = verb, speed, Standing.FLY
        row.x, row.y, row.z = (now.x if x is None else x), (now.y if y is None else y), (now.z if z is None else z)

    def tick(self):
        self._next_tick()
        self.now_s = self.fleet.clock_s()
        commands = self._standing.copy()
        commands.header = Header(time_s=self.now_s)
        self.state, _, events = self.fleet.step(self.now_s, None if self.silent else commands)
        self.events += events

    def run(self, seconds):
        end_s = self.now_s + seconds
        self.until(lambda: self.now_s >= end_s - 1e-6, seconds + 1)

    def until(self, condition, seconds=90):
        end_s = self.now_s + seconds
        while not condition():
            assert self.now_s < end_s, f"gave up at {self.state.rows}, after {self.messages}"
            self.tick()

    def take_off(self, z=20, indexes=(0,)):
        for index in indexes:
            self.order(Verb.TAKEOFF, z=z, index=index)
        self.until(lambda: all(abs(self.state.z[index] - z) < 0.5 for index in indexes))

    def cruise(self, x=1000, y=0, speed=15):
        self.order(Verb.GOTO, x, y, speed=speed)
        self.until(lambda: self.speed() > speed - 1)

    def speed(self, index=0):
        return math.hypot(self.state.vx[index], self.state.vy[index])

    def stopped_at(self, x, y, z=None, index=0):
        drone = self.state.rows[index]
        return math.dist((drone.x, drone.y, drone.z), (x, y, z or drone.z)) < 0.7 and self.speed(index) < 0.5

    def _wait_for_the_clock(self):
        while self.fleet.clock_s() < self.now_s + TICK_S:
            time.sleep(0.002)


class Radio:
    """Stands in for the Network: no socket and no thread, and a delay and a loss of the test's choosing."""

    def __init__(self, info, autopilots, delay_s=0.0, jitter_s=0.0, loss=0.0, seed=0):
        self.autopilots, self.clock, self.lock = autopilots, SteadyClock(), threading.RLock()
        self.delay_s, self.jitter_s, self.loss, self.cut = delay_s, jitter_s, loss, False
        self.sent = []  # time, index, message
        self.bytes = 0  # both ways, lost or not
        self._info, self._time_s, self._random = info, 1000.0, random.Random(seed)
        self._in_flight, self._order = [], itertools.count()
        self.reconnect()
        self.maintain()

    def reconnect(self):
        bounds = declared_bounds(self._info)
        delays_s = bounds["telemetry_delay_s"], bounds["command_delay_s"]
        self.telemetry = [Telemetry(ClockOffset(*delays_s)) for _ in self.autopilots]
        settings = self._info.settings
        rates = stream_rates(is_real=settings.link == "mavlink", adsb=settings.px4.adsb)
        self._subscriptions = [Subscription(rates) for _ in self.autopilots]

    def now_s(self):
        return self._time_s

    def maintain(self):
        for index, subscription in enumerate(self._subscriptions):
            for request in subscription.renew(self._time_s, self._time_s, self.telemetry[index]):
                self._post(True, index, request.name, request.fields)
            if round(self._time_s * 10) % 10 == 0:
                self._post(True, index, "TIMESYNC", protocol.request_time(self._time_s).fields)
                self._post(True, index, "HEARTBEAT", {"type": 6})
                self._post(True, index, "TIMESYNC", {"tc1": -1}, sender=255)

    def send(self, index, message):
        self.sent.append((self._time_s, index, message))
        self._post(True, index, *message[:2])

    def close(self):
        pass

    def next_tick(self):
        for _ in range(2):
            self._deliver()
            self._time_s += TICK_S / 2
            for index, autopilot in enumerate(self.autopilots):
                for message in autopilot.advance(TICK_S / 2):
                    self._post(False, index, *message)
        self._deliver()

    def hear(self, report, index=0):
        self.autopilots[index].streams_aircraft = True
        self._post(True, index, *report[:2])

    def from_another_station(self, message, index=0):
        """QGroundControl, on a radio of its own."""
        for reply in self.autopilots[index].receive(*message[:2], sender=255, on_this_link=False):
            self._post(False, index, *reply)

    def moving_commands(self, since=0):
        return [sent for sent in self.sent[since:] if sent[2].fields["command"] in MOVING]

    def _post(self, upwards, index, name, fields, sender=LINK):
        self.bytes += BYTES.get(name, 50)
        if not self.cut and self._random.random() >= self.loss:
            due_s = self._time_s + self.delay_s + self._random.uniform(0, self.jitter_s)
            heapq.heappush(self._in_flight, (due_s, next(self._order), upwards, index, name, fields, sender))

    def _deliver(self):
        while self._in_flight and self._in_flight[0][0] <= self._time_s + 1e-9:
            _, _, upwards, index, name, fields, sender = heapq.heappop(self._in_flight)
            if upwards:
                for reply in self.autopilots[index].receive(name, fields, sender):
                    self._post(False, index, *reply)
            else:
                self.telemetry[index].receive(name, fields, self._time_s)


def by_radio(scenario=None, settings=(), heights_m=None, values=REAL, **link):
    """A fleet of test autopilots behind the mavlink link, less its sockets and its preflight."""
    scenario = scenario or field()
    heights_m = heights_m or [0] * len(scenario.drones)
    autopilots = [on_pad(drone.pad, z, values) for drone, z in zip(scenario.drones, heights_m, strict=True)]
    settings = load_settings(None, {"link": "mavlink", **dict(settings)})
    names = (*parameters.LIMITS, *(parameters.BATTERY_THRESHOLDS if settings.link == "mavlink" else ()))
    read = {name: autopilots[0].parameters[name] for name in names}
    info = describe_run(scenario, settings, [parameters.limits_of(read, z, link.get("delay_s", 0)) for z in heights_m])
    radio = Radio(info, autopilots, **link)
    addresses = [FleetVehicle(name=name, url="udpin://127.0.0.1:1", system_id=1) for name in scenario.names]
    channels = [pilot.mode_channels(autopilot.parameters) for autopilot in autopilots]
    run = Checkpoint(info, addresses, radio.clock, None, None, heights_m, channels)
    return Operator(Px4Fleet(run, radio), radio.next_tick), radio
