"""The keyless adviser: a few rules over the question alone, with a reasoning model's delay."""

import math
import random
from typing import Any

import orjson

from reflex_supervisor.core.advice import NOTHING, Completion, Guidance

# An assumption: no hosted reasoning model has been timed.
MEDIAN_LATENCY_S, _LATENCY_SPREAD = 3.0, 0.4
CLEARANCE_M = 20
STUCK_AFTER = 4  # holds in a row


class ScriptedAdviser:
    def __init__(self, seed: int) -> None:
        self._rng = random.Random(f"adviser {seed}")

    def answer(self, body: bytes) -> tuple[bytes, float]:
        """The reply, and the latency to charge for it."""
        prefer, avoid, rationale = _advise(orjson.loads(body))
        guidance = Guidance(rationale=rationale, prefer=prefer, avoid=avoid, clearance_m=CLEARANCE_M)
        completion = Completion(model="scripted-adviser-stand-in", content=guidance.model_dump_json(), cost_usd=0)
        latency_s = MEDIAN_LATENCY_S * math.exp(self._rng.gauss(0, _LATENCY_SPREAD))
        return completion.model_dump_json().encode(), round(latency_s, 3)


def _advise(question: dict[str, Any]) -> tuple[str, str, str]:
    """The action to prefer, the one to avoid, and why."""
    state, actions = question["state"], question["actions"]
    executed = [decision["executed"] for decision in question["recent_decisions"]]
    if executed[-STUCK_AFTER:] == ["HOLD"] * STUCK_AFTER:
        way_out = next((action for action in ("CHANGE_LEVEL", "USE_ALT_1", "USE_ALT_2") if action in actions), None)
        if way_out:
            return way_out, "HOLD", "Holding has not cleared the way, and it uses battery."
    closing = [other for other in state["traffic"] if other["same_level"] and other["seconds_to_contact"] is not None]
    if "CHANGE_LEVEL" in actions and not all(other["this_drone_has_priority"] for other in closing):
        return "CHANGE_LEVEL", "CONTINUE", "A drone with priority is closing on this level; leave it early."
    likeliest = max(actions, key=question["probabilities"].__getitem__)
    return likeliest, NOTHING, "Nothing speaks against the model's own choice."
