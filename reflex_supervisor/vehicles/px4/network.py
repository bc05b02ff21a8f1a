"""Keeps every vehicle's telemetry coming: connections, discovery, stream rates, and the clocks."""

import functools
import math
import threading
import time
from collections import deque
from collections.abc import Sequence

from reflex_supervisor.core.link_settings import FleetVehicle, Px4Settings
from reflex_supervisor.vehicles.px4 import protocol
from reflex_supervisor.vehicles.px4.clocks import ClockOffset, SimulatedClock, SteadyClock
from reflex_supervisor.vehicles.px4.connection import Channel, Connection
from reflex_supervisor.vehicles.px4.packets import Overheard
from reflex_supervisor.vehicles.px4.protocol import Fields, Message
from reflex_supervisor.vehicles.px4.streams import Subscription, stream_rates
from reflex_supervisor.vehicles.px4.telemetry import MESSAGES, Telemetry

_SYNC_S, _RADIO_SYNC_S = 0.5, 1.0
_REVIVE_S = 3.0


class Network:
    """Telemetry arrives on MAVSDK's threads: hold `lock` while reading it."""

    def __init__(
        self,
        vehicles: Sequence[FleetVehicle],
        clock: SteadyClock | SimulatedClock,
        bounds: dict[str, float],
        px4: Px4Settings,
    ) -> None:
        self.vehicles, self.clock, self.lock = vehicles, clock, threading.RLock()
        self.telemetry = [
            Telemetry(ClockOffset(bounds["telemetry_delay_s"], bounds["command_delay_s"])) for _ in vehicles
        ]
        self.channels: dict[int, Channel] = {}
        self._shadow, self._is_real = px4.shadow, isinstance(clock, SteadyClock)
        rates = stream_rates(is_real=self._is_real, adsb=px4.adsb)
        self._subscriptions = [Subscription(rates) for _ in vehicles]
        self._overheard: deque[tuple[str, Overheard, float]] = deque(maxlen=1000)
        self._stations = px4.stations
        self._synced_s: dict[str, float] = {}  # by address
        self._heard_wall_s: dict[str, float] = {}  # by address
        self._connections: dict[str, Connection] = {}
        try:
            for url in dict.fromkeys(vehicle.url for vehicle in vehicles):
                self._connections[url] = Connection(url, as_ground_station=not px4.shadow)
                self._connections[url].listen_in(functools.partial(self._overhear, url))
        except BaseException:
            self.close()
            raise

    def now_s(self) -> float:
        with self.lock:
            return self.clock.now_s(time.monotonic())

    def heard_at(self, url: str) -> list[int]:
        return sorted(self._connections[url].autopilots())

    def send(self, index: int, message: Message) -> None:
        self.channels[index].send(message)

    def maintain(self) -> None:
        """Call about once a tick. Never blocks."""
        for index, vehicle in enumerate(self.vehicles):
            if index not in self.channels:
                if (system := self._connections[vehicle.url].autopilots().get(vehicle.system_id)) is None:
                    continue
                self.channels[index] = Channel(system, vehicle.system_id)
                self.channels[index].listen(MESSAGES, functools.partial(self._receive, index))
            self._keep_time(index)
            if not self._shadow:
                with self.lock:
                    requests = self._subscriptions[index].renew(time.monotonic(), self.now_s(), self.telemetry[index])
                for request in requests:
                    self.send(index, request)
        for url, connection in self._connections.items():
            wall_s = time.monotonic()
            if wall_s - self._heard_wall_s.get(url, wall_s) > _REVIVE_S:
                self._heard_wall_s[url] = wall_s
                connection.revive()

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()

    def _keep_time(self, index: int) -> None:
        """Once for all the vehicles at this one's address."""
        url, now_s = self.vehicles[index].url, self.now_s()
        if now_s - self._synced_s.get(url, -math.inf) >= (_RADIO_SYNC_S if self._is_real else _SYNC_S):
            self._synced_s[url] = now_s
            self.send(index, protocol.request_time(now_s))
            if not (self._is_real or self._shadow):  # MAVSDK's go by wall time, which a fast simulator outruns
                self.send(index, protocol.heartbeat())
            for station in () if self._shadow else self._stations:  # each time, since a vehicle may have restarted
                self._connections[url].ask_for_answers_to(station)

    def _overhear(self, url: str, overheard: Overheard) -> None:
        """This runs inside MAVSDK's own input and output, which must not wait for our lock."""
        self._overheard.append((url, overheard, time.monotonic()))

    def _receive(self, index: int, name: str, fields: Fields) -> None:
        with self.lock:
            while self._overheard:
                url, overheard, wall_s = self._overheard.popleft()
                for vehicle, telemetry in zip(self.vehicles, self.telemetry, strict=True):
                    if (vehicle.url, vehicle.system_id) == (url, overheard.system_id):
                        telemetry.receive(overheard.name, overheard.fields, self.clock.now_s(wall_s))
            self._heard_wall_s[self.vehicles[index].url] = wall_s = time.monotonic()
            if name == "GLOBAL_POSITION_INT":
                self.clock.hear(index, fields["time_boot_ms"] / 1e3, wall_s)
                if not (self._is_real or self.telemetry[index].fix):  # its time has run on while the clock stood
                    self.telemetry[index].clock_offset.forget()
            self.telemetry[index].receive(name, fields, self.clock.now_s(wall_s))
