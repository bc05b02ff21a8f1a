"""Puts what the recorder hears from several processes into the order of a tick, each message once."""

import heapq
import itertools
from collections.abc import Iterator

from reflex_supervisor.core.frames import Commands, FleetState, Frame, Intents, Outlines
from reflex_supervisor.core.records import encode
from reflex_supervisor.core.topics import (
    COMMAND,
    DECISIONS,
    EVENTS,
    INTENT,
    ORDER,
    STATE,
    TRUTH,
    VOLUMES,
    AnyRecord,
    Topic,
)
from reflex_supervisor.core.vocabulary import TICK_S

Heard = FleetState | Intents | Commands | Outlines | AnyRecord

HOLD_S = 0.5  # on the steady clock: how long a message waits for earlier ones
_RANK = {topic: rank for rank, topic in enumerate((STATE, TRUTH, INTENT, DECISIONS, ORDER, COMMAND, EVENTS, VOLUMES))}
_REMEMBERED = 50_000  # records; more than the publishers keep for a restarted recorder


class Sequencer:
    def __init__(self) -> None:
        self.missed = 0  # frames that were sent and never arrived
        self.latest_s = self._state_s = 0.0
        self._seqs: dict[tuple[Topic, int], int] = {}
        self._records: dict[int, None] = {}
        self._waiting: list[tuple[float, int, int, float, Topic, Heard]] = []
        self._arrivals = itertools.count()

    def is_new(self, topic: Topic, message: Heard) -> bool:
        """Also remembers the message."""
        if isinstance(message, Frame):
            header = message.header
            last = self._seqs.get((topic, header.generation), -1)
            if header.seq <= last:
                return False
            if topic in (STATE, INTENT, COMMAND):
                self.missed += header.seq - last - 1
            if topic is STATE:
                self._state_s = max(self._state_s, header.time_s)
            self._seqs[topic, header.generation] = header.seq
            self.latest_s = max(self.latest_s, header.time_s)
            return True
        digest = hash(encode(message))
        if digest in self._records:
            return False
        self._records[digest] = None
        if len(self._records) > 2 * _REMEMBERED:
            self._records = dict.fromkeys(list(self._records)[_REMEMBERED:])
        return True

    def add(self, topic: Topic, message: Heard, wall_s: float) -> None:
        if self.is_new(topic, message):
            time_s = message.header.time_s if isinstance(message, Frame) else getattr(message, "time_s", self.latest_s)
            rank = _RANK.get(topic, len(_RANK))
            heapq.heappush(self._waiting, (time_s, rank, next(self._arrivals), wall_s, topic, message))

    def end(self, time_s: float) -> None:
        """The run is over. States that are missing from its end leave no gap in the numbers, so time tells."""
        self.missed += max(0, round((time_s - self._state_s) / TICK_S))

    def release(self, wall_s: float) -> Iterator[tuple[Topic, Heard]]:
        while self._waiting and self._waiting[0][3] + HOLD_S <= wall_s:
            *_, topic, message = heapq.heappop(self._waiting)
            yield topic, message
