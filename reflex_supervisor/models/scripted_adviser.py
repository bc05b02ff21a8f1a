"""The keyless adviser: a few rules over the question alone, with a reasoning model's delay."""

import math
import random
from typing import Any

import orjson

from reflex_supervisor.core.advice import NOTHING, Completion, Guidance
from reflex_supervisor.models.judgement import clearances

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
    if "TURN_LEFT" in actions and "TURN_RIGHT" in actions:
        return _choose_a_side(state["contacts"], clearances(actions))
    closing = [other for other in state["traffic"] if other["same_level"] and other["seconds_to_contact"] is not None]
    if "CHANGE_LEVEL" in actions and not all(other["this_drone_has_priority"] for other in closing):
        return "CHANGE_LEVEL", "CONTINUE", "A drone with priority is closing on this level; leave it early."
    likeliest = max(actions, key=question["probabilities"].__getitem__)
    return likeliest, NOTHING, "Nothing speaks against the model's own choice."


def _choose_a_side(contacts: list[dict[str, Any]], gaps_m: dict[str, int]) -> tuple[str, str, str]:
    """Of two turns that are both clear, the one towards less of what lies ahead."""
    crowding_right = sum(
        math.copysign(contact["radius_m"] / max(contact["distance_m"], 1), contact["degrees_right_of_course"])
        for contact in contacts
        if abs(contact["degrees_right_of_course"]) < 90
    )
    room = {"TURN_LEFT": crowding_right, "TURN_RIGHT": -crowding_right}
    worse, better = sorted(room, key=lambda turn: (min(gaps_m[turn], CLEARANCE_M), room[turn]))
    return better, worse, "That side has more room; keep to it."
