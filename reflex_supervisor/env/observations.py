"""A request as one vector of fixed length, with a mask of the actions that it offers."""

import math
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from reflex_supervisor.core.questions import MANEUVER
from reflex_supervisor.core.vocabulary import Action
from reflex_supervisor.models.learned.features import (
    FACTS,
    KINDS,
    STATE_FEATURES,
    Numbers,
    Told,
    offer_facts,
    state_features,
)
from reflex_supervisor.models.learned.work_features import DAY_FEATURES, WORK_FEATURES, work_facts, work_rows
from reflex_supervisor.supervisor.dodges import DESCRIBED
from reflex_supervisor.supervisor.traffic import NEIGHBOURS

ACTIONS = tuple(action.value for action in Action)  # by number; 0 is CONTINUE

_OWN, _PER_NEIGHBOUR, _PER_CONTACT = 4, 11, 8
_TRAFFIC = _OWN + STATE_FEATURES
_CONTACTS = _TRAFFIC + NEIGHBOURS * _PER_NEIGHBOUR
_DAY = _CONTACTS + DESCRIBED * _PER_CONTACT
_WORK_WIDTHS = dict.fromkeys(("CHARGE_AT", "TAKE_JOB"), WORK_FEATURES - DAY_FEATURES)
*_FIRSTS, OBSERVATION_SIZE = accumulate(
    (1 + max(len(FACTS[KINDS[action]]), _WORK_WIDTHS.get(KINDS[action], 0)) for action in ACTIONS),
    initial=_DAY + DAY_FEATURES,
)
_PLACES = {action: (number, _FIRSTS[number]) for number, action in enumerate(ACTIONS)}


def observe(request: Told, observation: Numbers, mask: NDArray[np.int8]) -> None:
    """Fills in two arrays of zeros."""
    state = request["state"]
    x, y = state.get("position_m", (0, 0))
    told = [1.0, state.get("drone", 0) / 10, x / 500, y / 500, *state_features(state)]
    for other in state["traffic"]:
        bearing = math.radians(other.get("degrees_right_of_course", 0))
        told += (
            1.0,
            other["distance_m"] / 50,
            math.sin(bearing),
            math.cos(bearing),
            other["closing_speed_mps"] / 15,
            other.get("closest_approach_m", 0) / 30,
            other.get("seconds_to_closest_approach", 0) / 10,
            (other["altitude_m"] - state["altitude_m"]) / 10,
            (other["target_altitude_m"] - state["target_altitude_m"]) / 10,
            other["battery"] / 50,
            other["this_drone_has_priority"],
        )
    observation[: len(told)] = told
    for number, contact in enumerate(state.get("contacts", ())):
        bearing, first = math.radians(contact["degrees_right_of_course"]), _CONTACTS + number * _PER_CONTACT
        observation[first : first + _PER_CONTACT] = (
            1.0,
            contact["distance_m"] / 100,
            math.sin(bearing),
            math.cos(bearing),
            contact["radius_m"] / 20,
            contact["closest_approach_m"] / 50,
            contact["seconds_to_closest_approach"] / 10,
            contact["kind"] == "UNKNOWN",
        )
    offers = request["questions"][MANEUVER]["criteria"]
    work = work_rows(work_facts(state["work"], offers)) if "work" in state else None
    for row, (action, offer) in enumerate(offers.items()):
        number, first = _PLACES[action]
        mask[number] = observation[first] = 1
        if work is not None:
            observation[_DAY : _DAY + DAY_FEATURES] = work[row, :DAY_FEATURES]
            width = _WORK_WIDTHS.get(KINDS[action], 0)
            observation[first + 1 : first + 1 + width] = work[row, DAY_FEATURES : DAY_FEATURES + width]
        elif not isinstance(offer, str) or "contacts" in state:
            facts = offer_facts(action, offer)
            observation[first + 1 : first + 1 + len(facts)] = facts
