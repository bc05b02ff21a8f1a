"""Keeps every vehicle's telemetry coming: connections, discovery, stream rates, and the clocks."""

import functools
import math
import threading
import time
from collections import Counter
from collections.abc import Sequence

from reflex_supervisor.core.link_settings import FleetVehicle
from reflex_supervisor.vehicles.px4 import protocol
from reflex_supervisor.vehicles.px4.clocks import ClockOffset, SimulatedClock, SteadyClock
from reflex_supervisor.vehicles.px4.connection import Channel, Connection
from reflex_supervisor.vehicles.px4.protocol import Fields, Message
from reflex_supervisor.vehicles.px4.telemetry import MESSAGES, Telemetry

_SYNC_S = 0.5
_STREAM_CHECK_S = 3.0
_REVIVE_S = 3.0
_AIRCRAFT_STREAM = 246, 5  # ADSB_VEHICLE
_AIRCRAFT_REQUEST_S = 30.0


def _streams(position_hz: float) -> dict[str, tuple[int, float]]:
    """Message id and rate."""
    return {
        "GLOBAL_POSITION_INT": (33, position_hz),
        "POSITION_TARGET_GLOBAL_INT": (87, 10),
        "EXTENDED_SYS_STATE": (245, 5),
        "SYS_STATUS": (1, 1),
        "GPS_RAW_INT": (24, 1),
        "HOME_POSITION": (242, 1),
    }


class Network:
    """Telemetry arrives on MAVSDK's threads: hold `lock` while reading it."""

    def __init__(
        self,
        vehicles: Sequence[FleetVehicle],
        clock: SteadyClock | SimulatedClock,
        bounds: dict[str, float],
        *,
        shadow: bool,
    ) -> None:
        self.vehicles, self.clock, self.lock = vehicles, clock, threading.RLock()
        self.telemetry = [
            Telemetry(ClockOffset(bounds["telemetry_delay_s"], bounds["command_delay_s"])) for _ in vehicles
        ]
        self.channels: dict[int, Channel] = {}
        self._shadow = shadow
        self._streams = _streams(20 if isinstance(clock, SimulatedClock) else 10)
        self._synced_s = [-math.inf] * len(vehicles)
        self._checked: dict[int, tuple[float, float, Counter[str]]] = {}
        self._heard_wall_s: dict[str, float] = {}  # by address
        self._connections: dict[str, Connection] = {}
        try:
            for url in dict.fromkeys(vehicle.url for vehicle in vehicles):
                self._connections[url] = Connection(url, as_ground_station=not shadow)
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
            now_s = self.now_s()
            if now_s - self._synced_s[index] >= _SYNC_S:
                self._synced_s[index] = now_s
                self.send(index, protocol.request_time(now_s))
            if not self._shadow:
                self._ask_for_missing_streams(index)
        for url, connection in self._connections.items():
            wall_s = time.monotonic()
            if wall_s - self._heard_wall_s.get(url, wall_s) > _REVIVE_S:
                self._heard_wall_s[url] = wall_s
                connection.revive()

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()

    def _ask_for_missing_streams(self, index: int) -> None:
        """Rates are lost when a vehicle restarts, and so may a request be. A simulated clock stands until they come."""
        now_s, wall_s = self.now_s(), time.monotonic()
        checked_wall_s, checked_s, before = self._checked.get(index, (-math.inf, now_s, None))
        if wall_s - checked_wall_s < _STREAM_CHECK_S:
            return
        with self.lock:
            counts = self.telemetry[index].counts.copy()
        self._checked[index] = wall_s, now_s, counts
        missing = [
            (message_id, rate_hz)
            for name, (message_id, rate_hz) in self._streams.items()
            if before is None or counts[name] - before[name] <= 0.6 * rate_hz * (now_s - checked_s)
        ]
        # An empty sky sends nothing either, so whether this stream is on cannot be seen.
        if missing or wall_s // _AIRCRAFT_REQUEST_S > checked_wall_s // _AIRCRAFT_REQUEST_S:
            missing.append(_AIRCRAFT_STREAM)
        for stream in missing:
            self.send(index, protocol.request_stream(*stream))

    def _receive(self, index: int, name: str, fields: Fields) -> None:
        with self.lock:
            self._heard_wall_s[self.vehicles[index].url] = wall_s = time.monotonic()
            if name == "GLOBAL_POSITION_INT":
                self.clock.hear(index, fields["time_boot_ms"] / 1e3, wall_s)
            self.telemetry[index].receive(name, fields, self.clock.now_s(wall_s))
