"""A request as numbers of about unit size. The `learned` model and the environment's agents see nothing else."""

import math
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from reflex_supervisor.core.vocabulary import READINGS_KEPT, Action
from reflex_supervisor.models.judgement import clearances

Numbers: TypeAlias = NDArray[np.float32]
Told: TypeAlias = dict[str, Any]

FEATURES_VERSION = 1  # weights are good only for the features that they were fitted to
LIMIT = 5.0  # no feature lies farther from 0
HORIZON_S = 10.0
USUAL_SEPARATION_M = (15, 8)

_NOTHING: Told = {}
_LEVEL: dict[str, float] = {"change_m": 20, "conflict_in_s": 10, "conflict_lasts_s": 5}
_DETOUR: dict[str, float] = {"adds_s": 10, "adds_battery": 10, "spare_battery": 10}
# What is read of each kind of offer, with its scale. Actions that differ only in their number are of one kind.
FACTS: dict[str, dict[str, float]] = {
    **{action.value: {} for action in Action if not action[-1].isdecimal()},
    "CLIMB": _LEVEL,
    "DESCEND": _LEVEL,
    "USE_ALT": _DETOUR,
    "GO_AROUND": {"failed_searches": 2},
    "MAKE_WAY": {"has_waited_s": 5, "its_failed_searches": 2, "is_taking_off": 1, "has_less_battery": 1},
    "TAKE_OFF": {"spare_battery": 8, "full_battery_adds_a_lap": 0.5},
    "CHARGE_AT": {
        "finishes_mission": 1,
        "distance_m": 60,
        "on_to_next_lap_m": 60,
        "spare_battery": 10,
        "next_lap_needs": 30,
        "in_wind": 1,
        "missions_through_it": 5,
        "is_claimed_already": 1,
        "free_in_s": 40,
    },
    "TAKE_JOB": {},
}
FACTS |= {kind: {"clearance_m": 40} for kind in ("CONTINUE", "HOLD", "SLOW_DOWN", "TURN_LEFT", "TURN_RIGHT", "RETREAT")}
FACTS["HOLD"] |= {"next_stop_is_taken": 0.5, "waits_s": 10}
KINDS = {action.value: action.rstrip("_0123456789") for action in Action}
_FIRST_COLUMN = dict(zip(FACTS, accumulate((1 + len(facts) for facts in FACTS.values()), initial=0), strict=False))
OFFER_FEATURES = sum(1 + len(facts) for facts in FACTS.values())


def state_features(state: Told) -> list[float]:
    """Of any rulebook's request; what only a model in charge is told is otherwise 0."""
    mode, corridor, ahead = state["mode"], state["corridor"], state["next_waypoint"]
    plan, conflict, held_up = (state.get(part, _NOTHING) for part in ("plan", "conflict", "held_up"))
    readings, traffic = corridor["readings"], state["traffic"]
    blocked, another_lap = readings.count("blocked"), plan.get("spare_battery_after_another_lap")
    spare, brake_in_m = plan.get("spare_battery"), plan.get("must_brake_for_blockage_in_m")
    loss_s = min((_seconds_to_loss(state, other) for other in traffic), default=math.inf)
    return [
        "drone" in state,
        mode == "MISSION",
        mode == "HOLD",
        mode in ("DIVERT", "RETURN_HOME"),
        state["battery"] / 50,
        state["battery_needed_to_return"] / 30,
        (ahead["distance_m"] or 0) / 100,
        ahead["stops_left"] / 4,
        state["speed_mps"] / 10,
        state.get("height_above_ground_m", 45) / 30,
        (state["target_altitude_m"] - state["altitude_m"]) / 10,
        state["vertical_speed_mps"] / 3,
        state["in_wind"],
        corridor["ahead"],
        (corridor["distance_to_entry_m"] or 0) / 100,
        len(readings) / READINGS_KEPT,
        blocked / READINGS_KEPT,
        0 < blocked == len(readings),
        0 < blocked < len(readings),
        readings[-1:] == ["blocked"],
        brake_in_m is not None,
        (brake_in_m or 0) / 15,
        2 if spare is None else spare / 20,
        0 if spare is None else min(spare, 8) / 3,
        another_lap is not None,
        (another_lap or 0) / 10,
        plan.get("ends_in_a_landing", 0),
        plan.get("has_lost_its_zone", 0),
        plan.get("is_making_way", 0),
        plan.get("has_just_changed_level", 0),
        bool(conflict),
        conflict.get("in_s", HORIZON_S) / 5 - 2,
        conflict.get("lasts_s", 0) / 5,
        conflict.get("must_yield_for_s", 0) / 5,
        conflict.get("must_yield_for_s", 0) > 0,
        min(held_up.get("for_s", 0), 6) / 2,
        held_up.get("by") == "GROUND_TAKEN",
        len(traffic) / 3,
        min(traffic[0]["distance_m"], 150) / 50 if traffic else 3,
        min(loss_s, 15) / 3 - 5,
        loss_s <= HORIZON_S,
        loss_s <= HORIZON_S / 2,
    ]


def offer_facts(action: str, offer: str | Told) -> list[float]:
    """A fact that does not apply, such as the time of a conflict where there is none, is a little over its scale."""
    scales = FACTS[KINDS[action]]
    if not isinstance(offer, str):
        return [1.5 if (fact := offer.get(name, 0)) is None else fact / scale for name, scale in scales.items()]
    if "clearance_m" in scales and "clearance" in offer:
        return [clearances({action: offer}).get(action, 0) / scales["clearance_m"], *[0.0] * (len(scales) - 1)]
    return [0.0] * len(scales)


def option_rows(features: list[float], offers: Told) -> Numbers:
    """A row for each offer: the state, then a block of columns for each kind of offer, of which one is filled."""
    rows = np.zeros((len(offers), len(features) + OFFER_FEATURES), np.float32)
    rows[:, : len(features)] = features
    for row, (action, offer) in zip(rows, offers.items(), strict=True):
        first, block = len(features) + _FIRST_COLUMN[KINDS[action]], [1.0, *offer_facts(action, offer)]
        row[first : first + len(block)] = block
    return bounded(rows)


def bounded(numbers: Numbers) -> Numbers:
    within: Numbers = np.minimum(np.maximum(numbers, -LIMIT, out=numbers), LIMIT, out=numbers)
    return within


def _seconds_to_loss(state: Told, other: Told) -> float:
    """Of separation, if both keep their velocities. Without bearings, the other is taken to come straight on."""
    across_m, up_m = state.get("separation_m", USUAL_SEPARATION_M)
    miss_m, apart_m = other.get("closest_approach_m", 0), other["distance_m"]
    closest_s = other.get("seconds_to_closest_approach", other["seconds_to_contact"])
    if apart_m < across_m:
        first_s, last_s = 0.0, math.inf
    elif miss_m >= across_m or not closest_s or apart_m <= miss_m:
        return math.inf
    else:
        within_s = closest_s * math.sqrt((across_m**2 - miss_m**2) / (apart_m**2 - miss_m**2))
        first_s, last_s = closest_s - within_s, closest_s + within_s
    above_m, rising = (
        other["altitude_m"] - state["altitude_m"],
        other["vertical_speed_mps"] - state["vertical_speed_mps"],
    )
    if abs(rising) > 0.5:
        enters_s, leaves_s = sorted(((-up_m - above_m) / rising, (up_m - above_m) / rising))
        first_s, last_s = max(first_s, enters_s), min(last_s, leaves_s)
    elif abs(above_m) >= up_m:
        return math.inf
    return float(first_s) if first_s < last_s else math.inf


STATE_FEATURES = len(
    state_features(
        dict.fromkeys(("battery", "battery_needed_to_return", "speed_mps", "in_wind", "vertical_speed_mps"), 0)
        | {"mode": "IDLE", "altitude_m": 0, "target_altitude_m": 0, "traffic": []}
        | {"corridor": {"ahead": 0, "distance_to_entry_m": 0, "readings": []}}
        | {"next_waypoint": {"distance_m": 0, "stops_left": 0}}
    )
)
