"""How fast a vehicle sends a stream and how much of it is lost, told apart by the vehicle's own timestamps."""

import itertools
import math
from collections import deque
from typing import NamedTuple

SAMPLES = 48
_FEWEST_SAMPLES = 8
_SKIPPED = 1.6  # a gap this many times the usual one hides a lost message
_SIGMAS = 3.5  # of the loss that chance explains


class Flow(NamedTuple):
    sent_hz: float
    loss: float
    expected: float  # how many messages this rests on

    def loses_more_than(self, share: float) -> bool:
        return self.loss > share + _SIGMAS * math.sqrt(share * (1 - share) / self.expected) + 1.5 / self.expected


class FlowMeter:
    def __init__(self) -> None:
        self._stamps_s: deque[float] = deque(maxlen=SAMPLES)

    def add(self, boot_s: float) -> None:
        """In rising order."""
        self._stamps_s.append(boot_s)

    def forget(self) -> None:
        self._stamps_s.clear()

    def flow(self) -> Flow | None:
        if len(self._stamps_s) < _FEWEST_SAMPLES:
            return None
        gaps_s = sorted(later - earlier for earlier, later in itertools.pairwise(self._stamps_s))
        unbroken_s = [gap_s for gap_s in gaps_s if gap_s < _SKIPPED * gaps_s[len(gaps_s) // 4]]
        period_s = sum(unbroken_s) / len(unbroken_s)
        expected = sum(gaps_s) / period_s
        return Flow(1 / period_s, max(0.0, 1 - len(gaps_s) / expected), expected)
