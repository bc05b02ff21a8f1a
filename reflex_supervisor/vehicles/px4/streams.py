"""The telemetry that we ask a vehicle for, and when to ask again: a request can be lost, and a restart forgets all."""

import itertools
import math
from collections import Counter
from typing import NamedTuple

from reflex_supervisor.vehicles.px4 import protocol
from reflex_supervisor.vehicles.px4.protocol import Message
from reflex_supervisor.vehicles.px4.telemetry import Telemetry

POSITION = "GLOBAL_POSITION_INT"
LEAST_SHARE = 0.85  # of the position rate asked for; with fewer samples, ordinary loss would look like silence
_ECHO = "POSITION_TARGET_GLOBAL_INT"
_CHECK_S = 3.0
_OPENING_CHECKS = 3  # at which everything is asked for


class Stream(NamedTuple):
    message_id: int
    radio_hz: float
    simulator_hz: float
    is_steady: bool = True  # so its absence shows


STREAMS = {
    POSITION: Stream(33, 8, 20),
    _ECHO: Stream(87, 2, 10, is_steady=False),
    "EXTENDED_SYS_STATE": Stream(245, 2, 5),
    "SYS_STATUS": Stream(1, 1, 1),
    "GPS_RAW_INT": Stream(24, 1, 1),
    "ESTIMATOR_STATUS": Stream(230, 1, 1),
    "ATTITUDE": Stream(30, 1, 10, is_steady=False),
    "HOME_POSITION": Stream(242, 0.5, 1),
    "RC_CHANNELS": Stream(65, 2, 5, is_steady=False),
    "ADSB_VEHICLE": Stream(246, 5, 5, is_steady=False),
}


def stream_rates(*, is_real: bool, adsb: bool) -> dict[str, float]:
    """By message name; 0 switches a stream off."""
    rates = {name: stream.radio_hz if is_real else stream.simulator_hz for name, stream in STREAMS.items()}
    return rates if adsb else rates | {"ADSB_VEHICLE": 0}


class Subscription:
    """To one vehicle."""

    def __init__(self, rates: dict[str, float]) -> None:
        self._rates = rates
        self._requests = {name: protocol.request_stream(STREAMS[name].message_id, hz) for name, hz in rates.items()}
        self._in_turn = itertools.cycle(list(self._requests.values()))
        self._checks = self._reboots = 0
        self._checked_wall_s, self._checked_s = -math.inf, 0.0
        self._counts: Counter[str] = Counter()

    def renew(self, wall_s: float, now_s: float, telemetry: Telemetry) -> list[Message]:
        """The requests that are due. They go by wall time, since a simulated clock stands until positions come."""
        if wall_s - self._checked_wall_s < _CHECK_S:
            return []
        heard, elapsed_s = telemetry.counts - self._counts, now_s - self._checked_s
        self._checked_wall_s, self._checked_s, self._counts = wall_s, now_s, telemetry.counts.copy()
        self._checks = 1 if telemetry.reboots > self._reboots else self._checks + 1
        self._reboots = telemetry.reboots
        if self._checks <= _OPENING_CHECKS:
            return list(self._requests.values())
        is_armed = telemetry.heartbeat is not None and telemetry.heartbeat.armed
        missing = {
            name
            for name, stream in STREAMS.items()
            if (stream.is_steady or (name == _ECHO and is_armed))
            and heard[name] < max(1, 0.6 * self._rates[name] * elapsed_s - 1)
        }
        if (flow := telemetry.positions.flow()) and flow.sent_hz < LEAST_SHARE * self._rates[POSITION]:
            missing.add(POSITION)
        return [*(request for name, request in self._requests.items() if name in missing), next(self._in_turn)]
