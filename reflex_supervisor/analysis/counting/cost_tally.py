"""What the decision model's calls cost."""

import re
from collections.abc import Mapping
from typing import Any

from reflex_supervisor.core.answers import estimate_tokens
from reflex_supervisor.core.ports import NOT_SENT
from reflex_supervisor.core.records import Decision
from reflex_supervisor.core.vocabulary import Mode

_AIRBORNE = (Mode.TAKEOFF, Mode.MISSION, Mode.HOLD, Mode.RETURN_HOME, Mode.DIVERT, Mode.LANDING, Mode.FLYING)
_INPUT_TOKENS = re.compile(r'"input_tokens"\s*:\s*(\d{1,9})\b')
_OUTPUT_TOKENS = re.compile(r'"output_tokens"\s*:\s*(\d{1,9})\b')


class CostTally:
    """Tokens as each reply reports them. A call that reports none, such as a late one, may still have been billed."""

    def __init__(self) -> None:
        self._calls = self._estimated_calls = self._input_tokens = self._output_tokens = 0

    def count(self, decision: Decision) -> None:
        if decision.transport_error and decision.transport_error.startswith(NOT_SENT):
            return
        reply = decision.reply or ""
        usage = max(0, reply.rfind('"usage"'))
        billed, returned = _INPUT_TOKENS.search(reply, usage), _OUTPUT_TOKENS.search(reply, usage)
        self._calls += 1
        self._estimated_calls += billed is None
        self._input_tokens += int(billed[1]) if billed else estimate_tokens(decision.request)
        self._output_tokens += int(returned[1]) if returned else 0

    def summary(self, seconds_by_mode: Mapping[str, float]) -> dict[str, Any]:
        return {
            "calls": self._calls,
            "input_tokens": self._input_tokens,
            "output_tokens": self._output_tokens,
            "estimated_calls": self._estimated_calls,
            "airborne_hours": round(sum(seconds_by_mode[mode.name] for mode in _AIRBORNE) / 3600, 4),
        }


def cost_line(summary: Mapping[str, Any]) -> str:
    """Empty without a call, and for a summary that was stored before costs were counted."""
    cost = summary.get("cost")
    if not cost or not cost["calls"]:
        return ""
    hours = cost["airborne_hours"]
    rate = f"  ({cost['input_tokens'] / hours:,.0f} per airborne hour)" if hours else ""
    return f"{cost['calls']:,} calls, {cost['input_tokens']:,} input tokens{rate}"
