"""Counts what a bag holds."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from reflex_supervisor.recording.storage import RawMessage, StoredTopic


@dataclass
class Census:
    counts: Counter[StoredTopic] = field(default_factory=Counter)
    first_ns: int = 0
    last_ns: int = 0

    @classmethod
    def of(cls, messages: Iterable[RawMessage]) -> "Census":
        census = cls()
        for channel, time_ns, _ in messages:
            census.first_ns = min(census.first_ns, time_ns) if census.counts else time_ns
            census.last_ns = max(census.last_ns, time_ns)
            census.counts[channel] += 1
        return census
