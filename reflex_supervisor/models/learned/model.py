"""Answers a request with trained networks. It sees nothing but the request."""

from typing import Any

import numpy as np
import orjson

from reflex_supervisor.core.answers import estimate_tokens
from reflex_supervisor.core.questions import MANEUVER
from reflex_supervisor.models.learned.features import Numbers, Told, bounded, option_rows, state_features
from reflex_supervisor.models.learned.network import softmax
from reflex_supervisor.models.learned.weights import FORECASTS, Networks, digest_of
from reflex_supervisor.models.learned.work_features import work_facts, work_rows
from reflex_supervisor.models.system_one import choice_answer, noul_answer, score_answer


class LearnedModel:
    def __init__(self, networks: Networks) -> None:
        self.networks, self.version = networks, f"learned-{digest_of(networks)}"

    def answer(self, body: bytes) -> tuple[bytes, float]:
        """The reply, and no latency to charge: it takes a small part of a tick."""
        request = orjson.loads(body)
        try:
            shares, odds = self._judge(request["state"], request["questions"][MANEUVER]["criteria"])
        except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError):
            shares, odds = {}, {}  # behind serve-model, anyone may ask about anything
        answers = {}
        for name, question in request["questions"].items():
            answers[name] = choice_answer(shares) if name == MANEUVER and shares else _answer(question, odds.get(name))
        usage = {"input_tokens": estimate_tokens(body), "output_tokens": len(answers)}
        return orjson.dumps({"model": self.version, "answers": answers, "usage": usage}), 0.0

    def _judge(self, state: Told, offers: Told) -> tuple[dict[str, float], dict[str, float]]:
        features = state_features(state)
        name, rows = rows_for(state, features, offers)
        shares = softmax(getattr(self.networks, name)(rows)[:, 0])
        log_odds = self.networks.forecast(bounded(np.array(features, np.float32)))
        chances = (1 + np.tanh(log_odds / 2)) / 2
        return dict(zip(offers, shares.tolist(), strict=True)), dict(zip(FORECASTS, chances.tolist(), strict=True))


def rows_for(state: Told, features: list[float], offers: Told) -> tuple[str, Numbers]:
    """Which of the networks scores these offers, and what it is given."""
    if "work" in state:
        return "work", work_rows(work_facts(state["work"], offers))
    return "flight", option_rows(features, offers)


def _answer(question: dict[str, Any], chance: float | None) -> dict[str, Any]:
    """Even odds without a chance. A score is judged against an event, so its weight lies on its two ends."""
    if question["type"] == "noul":
        return noul_answer(0.5 if chance is None else chance)
    criteria = question["criteria"]
    if question["type"] == "choice":
        return choice_answer(dict.fromkeys(criteria, 1 / len(criteria)))
    if chance is None or len(criteria) == 1:
        return score_answer([1 / len(criteria)] * len(criteria), criteria)
    return score_answer([1 - chance, *[0.0] * (len(criteria) - 2), chance], criteria)
