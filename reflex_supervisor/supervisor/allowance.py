"""How many calls to the adviser a run may still make: by rate, by count and by cost."""

from reflex_supervisor.core.rate_limit import RateLimiter
from reflex_supervisor.core.settings import AdviceSettings
from reflex_supervisor.core.submissions import Spent


class Allowance:
    """A call whose cost is unknown, being in flight, cut off or unpriced, counts as the dearest one so far."""

    def __init__(self, settings: AdviceSettings) -> None:
        self.calls = 0
        self._settings, self._limiter = settings, RateLimiter(settings.calls_per_minute)
        self._cap: str | None = None
        self._priced_calls = 0
        self._spent_usd = self._dearest_usd = 0.0

    @property
    def spent(self) -> Spent:
        return Spent(self.calls, self._priced_calls, self._spent_usd, self._dearest_usd)

    def add(self, earlier: Spent) -> None:
        """That of the supervisors before this one."""
        self.calls += earlier.calls
        self._priced_calls += earlier.priced_calls
        self._spent_usd += earlier.usd
        self._dearest_usd = max(self._dearest_usd, earlier.dearest_usd)

    def cap_reached(self) -> str | None:
        """The setting that has ended the asking, if any has."""
        committed_usd = self._spent_usd + (self.calls - self._priced_calls) * self._dearest_usd
        left_usd = self._settings.budget_usd - committed_usd
        if left_usd <= 0 or left_usd < self._dearest_usd:
            self._cap = "advice.budget_usd"
        elif self.calls >= self._settings.max_calls:
            self._cap = "advice.max_calls"
        return self._cap

    def take(self, now_s: float) -> bool:
        allowed = self._limiter.take(now_s)
        self.calls += allowed
        return allowed

    def settle(self, now_s: float, cost_usd: float | None, retry_after_s: float | None) -> None:
        if cost_usd is not None:
            self._priced_calls += 1
            self._spent_usd += cost_usd
            self._dearest_usd = max(self._dearest_usd, cost_usd)
        if retry_after_s:
            self._limiter.pause(now_s, retry_after_s)
