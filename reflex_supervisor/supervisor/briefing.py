"""What the model is told, offered and asked. Only numbers and enums go in: text in the state could steer it."""

import math
from typing import Any, NamedTuple

import orjson

from reflex_supervisor.core.questions import QUESTIONS
from reflex_supervisor.core.vocabulary import Action, Mode
from reflex_supervisor.supervisor.actions import ACTIONS
from reflex_supervisor.supervisor.dodges import PROJECTION_S
from reflex_supervisor.supervisor.situation import Neighbour, Situation
from reflex_supervisor.supervisor.traffic import NO_CONTACT_S

_MODES = [mode.name for mode in Mode]


_MANEUVER = "Choose this drone's next action. Stay clear of traffic, keep enough battery to land, finish the mission."


class Briefing(NamedTuple):
    body: bytes  # to send
    offered: tuple[Action, ...]
    asked: tuple[str, ...]  # the questions beside the choice of action


class Briefer:
    def __init__(self, model: str, horizontal_m: float, vertical_m: float) -> None:
        self._model, self._encoded = model, {}
        for name, question in QUESTIONS.items():
            instructions = question.instructions.format(horizontal_m=horizontal_m, vertical_m=vertical_m)
            content = {"type": question.type, "instructions": instructions, "criteria": question.criteria}
            self._encoded[name] = orjson.Fragment(orjson.dumps(content))

    def request(self, situation: Situation) -> Briefing:
        offers, state = offer(situation), describe(situation)
        asked = {name: self._encoded[name] for name, question in QUESTIONS.items() if question.is_asked(state)}
        questions = {"maneuver": {"type": "choice", "instructions": _MANEUVER, "criteria": offers}, **asked}
        body = {"model": self._model, "state": state, "questions": questions}
        return Briefing(orjson.dumps(body, option=orjson.OPT_NON_STR_KEYS), tuple(offers), tuple(asked))


def offer(situation: Situation) -> dict[Action, str]:
    """Each admissible action with its consequence, and among contacts with the clearance that it would give."""
    offers, outlook = {}, situation.outlook
    for action, definition in ACTIONS.items():
        if consequence := definition.offer(situation):
            if outlook and definition.clearance:
                gap_m = definition.clearance(outlook)
                consequence += f"; clearance {gap_m:.0f} m from contacts over the next {PROJECTION_S:g} s"
            offers[action] = consequence
    return offers


def describe(situation: Situation) -> dict[str, Any]:
    fleet, index = situation.fleet, situation.index
    state, plans, position = fleet.state, fleet.plans, fleet.position(index)
    ahead, bits = fleet.remaining(index), int(state.readings[index])
    to_corridor_m = situation.to_corridor_m
    return {
        "mode": _MODES[int(plans.mode[index])],
        "battery": round(situation.battery),
        "battery_needed_to_return": round(situation.return_cost),
        "distance_home_m": round(math.dist(position, fleet.pad(index))),
        "next_waypoint": {"distance_m": round(math.dist(position, ahead[0][:2])), "stops_left": len(ahead)},
        "speed_mps": round(situation.speed),
        "altitude_m": round(state.z.item(index)),
        "vertical_speed_mps": round(state.vz.item(index)),
        "target_altitude_m": round(plans.level.item(index)),
        "in_wind": situation.in_wind,
        "corridor": {
            "ahead": to_corridor_m is not None,
            "distance_to_entry_m": None if to_corridor_m is None else round(to_corridor_m),
            "readings": [
                "blocked" if bits >> age & 1 else "clear" for age in range(int(state.reading_count[index]) - 1, -1, -1)
            ],
        },
        "traffic": [_describe_neighbour(other) for other in situation.neighbours],
        **({"contacts": situation.outlook.contacts} if situation.outlook else {}),
    }


def _describe_neighbour(other: Neighbour) -> dict[str, Any]:
    description = {
        "drone": int(other.number) + 1,
        "distance_m": other.distance_m,
        "closing_speed_mps": other.closing_speed_mps,
        "seconds_to_contact": other.seconds_to_contact if other.seconds_to_contact < NO_CONTACT_S else None,
        "same_level": other.same_level == 1,
        "altitude_m": other.altitude_m,
        "vertical_speed_mps": other.vertical_speed_mps,
        "target_altitude_m": other.target_altitude_m,
        "battery": other.battery,
        "mode": _MODES[int(other.mode)],
        "this_drone_has_priority": other.we_have_priority == 1,
    }
    return description | {"position_uncertain": True} if other.uncertain else description
