"""The scripted stand-in's judgement. Like Jev in the report, it reads conflict from closing speed alone."""

import math
import re
from typing import Any

from reflex_supervisor.models.judgement import Judgement, clearances

SEPARATION_M = 8.0
DETOUR_WITHIN_M = 60.0
YIELD_ABOVE = 0.6
HOLD_ABOVE = 0.9
RETURN_MARGIN, LAND_MARGIN = 8, 3
CHARGE_BELOW = 70  # per cent, when a zone is on offer
WORKS_ABOVE, CHARGED = 30, 95
WANTED_CLEARANCE_M = 15.0
SWAYED_BELOW = 0.8  # when less certain than this, it takes advice
ADVICE_WORTH_M = 4.0  # of clearance, for an action that is preferred or against one to avoid
_ADDED_SECONDS = re.compile(r"adds (-?\d+) s")
# What each way of dodging costs the mission, in metres of clearance.
_RELUCTANCE = {"SPEED_UP": -1, "CONTINUE": 0, "TURN_LEFT": 3, "TURN_RIGHT": 3, "SLOW_DOWN": 8, "RETREAT": 14}


def judge(state: dict[str, Any], options: dict[str, Any]) -> Judgement:
    conflict, must_yield = 0.0, 0.0
    for other in state["traffic"]:
        likelihood = _conflict(state, other)
        conflict = max(conflict, likelihood)
        must_yield = max(must_yield, 0.0 if other["this_drone_has_priority"] else likelihood)
    corridor, margin = state["corridor"], state["battery"] - state["battery_needed_to_return"]
    readings = corridor["readings"]
    blocked = corridor["ahead"] and "blocked" in readings[-3:]
    must_detour = blocked and corridor["distance_to_entry_m"] < DETOUR_WITHIN_M
    if "drone" in state:  # it is told which it is only when it is in charge
        choice, certainty = _choose_in_charge(state, options, must_detour), 0.8
    else:
        choice, certainty = _choose(options, must_yield, must_detour, margin)
    advice = state.get("advice", {})
    if choice == "CONTINUE" and clearances(options):
        choice, certainty = _dodge(options, advice)
    elif certainty < SWAYED_BELOW and advice.get("prefer") in options:
        choice, certainty = advice["prefer"], SWAYED_BELOW
    steady = readings.count("blocked") == len(readings) > 0
    return Judgement(
        choice,
        certainty,
        disruption=3.6
        if margin < RETURN_MARGIN
        else 2.8
        if margin < 20
        else 2.0
        if blocked
        else 1.0 * state["in_wind"],
        persistent_blockage=0.35 + 0.05 * len(readings) if steady else 0.12 if blocked else 0.03,
        traffic_conflict=conflict,
        collision_risk=4 * conflict,
    )


def _conflict(state: dict[str, Any], other: dict[str, Any]) -> float:
    contact_s = other["seconds_to_contact"]
    if contact_s is None or contact_s > 30:
        return 0.02
    mine = _height_after(state, contact_s)
    urgency = 1 / (1 + math.exp((contact_s - 5) / 1.8))
    return urgency if abs(_height_after(other, contact_s) - mine) < SEPARATION_M else 0.15 * urgency


def _height_after(drone: dict[str, Any], seconds: float) -> float:
    """At about 3 m/s towards its target."""
    return float(
        drone["altitude_m"] + max(-3 * seconds, min(3 * seconds, drone["target_altitude_m"] - drone["altitude_m"]))
    )


def _choose(options: dict[str, Any], must_yield: float, blocked: bool, margin: float) -> tuple[str, float]:
    if must_yield > YIELD_ABOVE and "CHANGE_LEVEL" in options:
        return "CHANGE_LEVEL", must_yield
    if must_yield > HOLD_ABOVE:
        return "HOLD", must_yield
    if margin < LAND_MARGIN and "LAND_AT_SITE" in options:
        return "LAND_AT_SITE", 0.8
    if margin < RETURN_MARGIN and "RETURN_HOME" in options:
        return "RETURN_HOME", 0.6
    if blocked:
        detours = [(int(found[1]), label) for label, text in options.items() if (found := _ADDED_SECONDS.search(text))]
        return (min(detours)[1], 0.75) if detours else ("HOLD", 0.7)
    if must_yield > YIELD_ABOVE and "SLOW_FOR_TRAFFIC" in options:
        return "SLOW_FOR_TRAFFIC", must_yield
    return "CONTINUE", 0.95 - 0.6 * must_yield


def _choose_in_charge(state: dict[str, Any], options: dict[str, Any], must_detour: bool) -> str:
    """The first thing that anyone would try: the nearest zone, the shortest detour, the quickest job."""

    def least(fact: str, *kinds: str) -> str | None:
        labels = [label for label in options if label.startswith(kinds)]
        return min(labels, key=lambda label: options[label][fact], default=None)

    if "work" in state:
        may_leave = state["battery"] >= (CHARGED if state["work"]["on_a_charger"] else WORKS_ABOVE)
        is_booked = state["work"]["its_turn_in_s"] >= 0
        must_charge = state["battery"] < CHARGE_BELOW and not is_booked
        return (
            (may_leave and least("seconds", "TAKE_JOB"))
            or (must_charge and least("seconds", "CHARGE_AT"))
            or "CONTINUE"
        )
    plan = state.get("plan", {})
    must_land = state["battery"] < CHARGE_BELOW and (plan.get("has_lost_its_zone") or not plan.get("ends_in_a_landing"))
    wishes = (
        must_land and least("distance_m", "CHARGE_AT"),
        must_detour and least("adds_s", "USE_ALT"),
        isinstance(options.get("HOLD"), dict) and "HOLD",  # for its turn at a stop
        "GO_AROUND" in options and "GO_AROUND",
        "conflict" in state and state["conflict"]["must_yield_for_s"] and least("conflict_lasts_s", "CLIMB", "DESCEND"),
    )
    return next((wish for wish in wishes if isinstance(wish, str)), "CONTINUE")


def _dodge(options: dict[str, Any], advice: dict[str, Any]) -> tuple[str, float]:
    """The cheapest way to enough clearance. It is unsure when the next best is nearly as good."""
    wanted_m = max(WANTED_CLEARANCE_M, advice.get("clearance_m", 0))
    leaning = {advice.get("prefer"): ADVICE_WORTH_M, advice.get("avoid"): -ADVICE_WORTH_M}
    merits = {
        label: min(wanted_m, gap_m) - _RELUCTANCE[label] + leaning.get(label, 0)
        for label, gap_m in clearances(options).items()
        if label in _RELUCTANCE
    }
    choice = max(merits, key=merits.__getitem__)
    if merits[choice] >= wanted_m:
        return ("SCAN", 0.8) if "SCAN" in options else (choice, 0.9)
    return choice, 1 / sum(math.exp((merit - merits[choice]) / 8) for merit in merits.values())
