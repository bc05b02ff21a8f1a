"""Models that need no key. Each sees only the request, and answers in Jev's format with Jev's latency and jitter."""

import math
import random
from collections.abc import Callable
from typing import Any

import orjson

from reflex_supervisor.core.answers import estimate_tokens
from reflex_supervisor.models import hostile, scripted
from reflex_supervisor.models.judgement import Judgement
from reflex_supervisor.models.system_one import choice_answer, noul_answer, score_answer

# As the report measured Jev.
MEDIAN_LATENCY_S, FASTEST_S, SLOWEST_S = 0.56, 0.4, 0.9
NOUL_JITTER, SCORE_JITTER = 0.04, 0.27  # the widest spread over repeats of one payload
_LATENCY_SPREAD = 0.16  # of its logarithm

Judge = Callable[[dict[str, Any], dict[str, Any]], Judgement]


class StandIn:
    def __init__(self, name: str, judge: Judge | None, seed: int) -> None:
        """Without a judge, it answers at random."""
        self._name, self._judge, self._rng = f"{name}-stand-in", judge, random.Random(f"{name} {seed}")

    def answer(self, body: bytes) -> tuple[bytes, float]:
        """The reply, and the latency to charge for it."""
        request = orjson.loads(body)
        judgement = self._judgement(request)
        answers = {key: self._answer(key, question, judgement) for key, question in request["questions"].items()}
        usage = {"input_tokens": estimate_tokens(body), "output_tokens": len(answers)}
        latency_s = min(SLOWEST_S, max(FASTEST_S, MEDIAN_LATENCY_S * math.exp(self._rng.gauss(0, _LATENCY_SPREAD))))
        return orjson.dumps({"model": self._name, "answers": answers, "usage": usage}), round(latency_s, 3)

    def _judgement(self, request: dict[str, Any]) -> Judgement | None:
        try:
            return self._judge(request["state"], request["questions"]["maneuver"]["criteria"]) if self._judge else None
        except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError):
            return None  # behind serve-model, anyone may ask about anything

    def _answer(self, key: str, question: dict[str, Any], judgement: Judgement | None) -> dict[str, Any]:
        kind, criteria, rng = question["type"], question.get("criteria") or [], self._rng
        if kind == "choice":
            if judgement and key == "maneuver" and judgement.choice in criteria:
                return choice_answer(_favouring(judgement.choice, judgement.certainty, list(criteria)))
            weights = {label: 1.0 if self._judge else rng.expovariate(1) for label in criteria}
            return choice_answer({label: weight / sum(weights.values()) for label, weight in weights.items()})
        highest, jitter = (1, NOUL_JITTER) if kind == "noul" else (len(criteria) - 1, SCORE_JITTER)
        if judgement and key in Judgement._fields[2:]:
            value = min(highest, max(0, getattr(judgement, key) + jitter * (rng.random() - 0.5)))
        else:
            value = highest * (0.5 if self._judge else rng.random())
        if kind == "noul":
            return noul_answer(value)
        return score_answer([max(0.0, 1 - abs(value - level)) for level in range(highest + 1)], criteria)


def _favouring(choice: str, certainty: float, labels: list[str]) -> dict[str, float]:
    certainty = max(certainty, 1.1 / len(labels)) if len(labels) > 1 else 1.0
    return dict.fromkeys(labels, (1 - certainty) / max(1, len(labels) - 1)) | {choice: certainty}


def make_stand_in(name: str, seed: int) -> StandIn:
    judges: dict[str, Judge | None] = {"scripted": scripted.judge, "hostile": hostile.judge, "random": None}
    return StandIn(name, judges[name], seed)
