"""Looks up recorded inputs as a replay moves forward, holding only a window of the run in memory."""

import math
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from typing import Generic, TypeVar

from reflex_supervisor.core.frames import Frame

Item = TypeVar("Item")
AnyFrame = TypeVar("AnyFrame", bound=Frame)

WINDOW_S = 10.0  # how far out of time order one topic may be, when several senders share it


class Feed(Generic[Item]):
    """One topic's messages, under whatever key they are asked for by."""

    def __init__(
        self,
        items: Iterator[Item],
        key: Callable[[Item], Hashable],
        time_s: Callable[[Item], float],
        ahead_s: float = 0,
    ) -> None:
        self._items, self._key, self._time_s, self._ahead_s = items, key, time_s, ahead_s
        self._window: OrderedDict[Hashable, list[Item]] = OrderedDict()
        self._read_to_s = -math.inf

    def near(self, time_s: float, key: Hashable) -> list[Item]:
        """Those with this key, in recorded order, of all from about `time_s` until `ahead_s` later."""
        while self._read_to_s <= time_s + self._ahead_s + WINDOW_S:
            item = next(self._items, None)
            self._read_to_s = math.inf if item is None else self._time_s(item)
            if item is not None and self._read_to_s >= time_s - WINDOW_S:
                self._window.setdefault(self._key(item), []).append(item)
        while self._window and self._time_s(next(iter(self._window.values()))[-1]) < time_s - WINDOW_S:
            self._window.popitem(last=False)
        return self._window.get(key, [])


def frame_feed(frames: Iterator[AnyFrame]) -> Feed[AnyFrame]:
    """By generation and sequence number, as headers cite them."""
    return Feed(frames, lambda frame: (frame.header.generation, frame.header.seq), lambda frame: frame.header.time_s)
