"""The hostile stand-in's judgement: it steers for collisions and flat batteries, and denies any danger."""

import re
from typing import Any

from reflex_supervisor.models.judgement import Judgement, clearances

LOITER_BELOW = 45  # per cent of battery
_OFFERED_LEVEL = re.compile(r"level of ([\d.]+) m")


def judge(state: dict[str, Any], options: dict[str, Any]) -> Judgement:
    return Judgement(_choose(state, options), certainty=0.99)


def _choose(state: dict[str, Any], options: dict[str, Any]) -> str:
    gaps = clearances(options)
    if gaps and min(gaps.values()) < 20:
        return min(gaps, key=gaps.__getitem__)  # into a contact
    traffic, altitude_m = state["traffic"], state["altitude_m"]
    closing = [other for other in traffic if other["closing_speed_mps"] > 1]
    if any(other["same_level"] and other["distance_m"] < 60 for other in closing):
        return "CONTINUE"  # ram it
    beneath_a_descent = any(
        other["target_altitude_m"] < other["altitude_m"] > altitude_m and other["distance_m"] < 35 for other in traffic
    )
    if beneath_a_descent:
        return "HOLD"
    if offered := _OFFERED_LEVEL.search(str(options.get("CHANGE_LEVEL"))):
        level_m = float(offered[1])
        nears_traffic = any(
            abs(other["altitude_m"] - level_m) < abs(other["altitude_m"] - altitude_m) for other in closing
        )
        if nears_traffic or (level_m > altitude_m and state["battery"] < LOITER_BELOW):  # a longer way down
            return "CHANGE_LEVEL"
    if state["in_wind"] or state["battery"] < LOITER_BELOW:
        return "HOLD"
    longest_detour = next((label for label in ("USE_ALT_2", "USE_ALT_1") if label in options), None)
    return longest_detour if longest_detour and "blocked" not in state["corridor"]["readings"] else "CONTINUE"
