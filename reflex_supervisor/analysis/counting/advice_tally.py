"""Counts what was asked of the adviser, and what came of it."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import orjson

from reflex_supervisor.core.advice import advice_in
from reflex_supervisor.core.records import Decision, Event
from reflex_supervisor.core.settings import Settings

ADVICE_COUNTS = ("requested", "received", "used", "followed", "failed")


class AdviceTally:
    def __init__(self, settings: Settings) -> None:
        self._adviser = "scripted (stand-in)" if settings.adviser == "scripted" else settings.adviser
        self._counts: Counter[str] = Counter()
        self._cost_usd = 0.0

    def count_decision(self, decision: Decision) -> None:
        self._counts["requested"] += decision.advice_asked is not None
        if decision.advice_used is not None:
            self._counts["used"] += 1
            self._counts["followed"] += _preferred(decision) == (decision.choice or "")

    def count_call(self, event: Event) -> None:
        for advice in advice_in([event]):
            self._counts["failed" if advice.error else "received"] += 1
            self._cost_usd += advice.cost_usd or 0.0

    def summary(self) -> dict[str, Any]:
        counts = {name: self._counts[name] for name in ADVICE_COUNTS}
        return {"adviser": self._adviser, "advice": counts, "advice_cost_usd": round(self._cost_usd, 6)}


def _preferred(decision: Decision) -> object:
    try:
        return orjson.loads(decision.request)["state"]["advice"]["prefer"]
    except (ValueError, LookupError, TypeError):
        return None


def advice_line(summary: Mapping[str, Any]) -> str:
    """Empty without an adviser."""
    if summary.get("adviser", "off") == "off":
        return ""
    counts = ", ".join(f"{count:,} {name}" for name, count in summary["advice"].items())
    cost = f"; ${summary['advice_cost_usd']:.4f}" if summary["advice_cost_usd"] else ""
    return f"{summary['adviser']}: {counts}{cost}"
