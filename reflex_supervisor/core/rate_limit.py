"""A fleet-wide limit on calls, on whichever clock the caller keeps."""

import math
from contextvars import ContextVar

LONGEST_PAUSE_S = 300.0  # one absurd Retry-After must not switch the model off for good

runs_at_once = ContextVar("runs_at_once", default=1)  # they call the same server, and so share its limit


class RateLimiter:
    """A token bucket that holds a quarter of a second's calls, since providers count per second."""

    def __init__(self, calls_per_minute: float) -> None:
        self._per_s = calls_per_minute / 60
        self.capacity = max(1, math.ceil(self._per_s / 4))
        self._tokens = float(self.capacity)
        self._counted_s = -math.inf
        self._paused_until_s = -math.inf

    def wait_s(self, now_s: float) -> float:
        """How long until a call may go; 0 if one may go now."""
        self._tokens = min(self.capacity, self._tokens + max(0.0, now_s - self._counted_s) * self._per_s)
        self._counted_s = now_s
        return max(0.0, self._paused_until_s - now_s, (1 - 1e-9 - self._tokens) / self._per_s)

    def take(self, now_s: float) -> bool:
        allowed = self.wait_s(now_s) == 0
        self._tokens -= allowed
        return allowed

    def pause(self, now_s: float, retry_after_s: float) -> None:
        self._paused_until_s = max(self._paused_until_s, now_s + min(retry_after_s, LONGEST_PAUSE_S))
