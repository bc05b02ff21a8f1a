"""What the model is told, offered and asked. Only numbers and enums go in: text in the state could steer it."""

import math
from typing import Any, NamedTuple

import orjson

from reflex_supervisor.core.answers import Asked
from reflex_supervisor.core.questions import MANEUVER, OCCASIONS, Wording
from reflex_supervisor.core.scenario import Separation
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.vocabulary import Action, Mode
from reflex_supervisor.supervisor.actions import ACTIONS, offered_in_words
from reflex_supervisor.supervisor.choices.menu import menu_for
from reflex_supervisor.supervisor.choices.offer import Offer, Offers
from reflex_supervisor.supervisor.situation import Neighbour, Situation
from reflex_supervisor.supervisor.traffic import NO_CONTACT_S

_AS_JSON = orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY
_MODES = [mode.name for mode in Mode]


class Briefing(NamedTuple):
    body: bytes  # to send
    offers: Offers
    asked: Asked


class Briefer:
    def __init__(self, settings: Settings, separation: Separation, is_in_charge: bool) -> None:
        wording, self._is_in_charge = settings.questions or Wording(), is_in_charge
        self._model, self._sentences = settings.jev.model, wording.actions
        self._instructions = _filled_in(wording.maneuver_instructions(), separation)
        self._forecasts = []
        for name, question in wording.all_forecasts().items():
            instructions = _filled_in(question.instructions or "", separation)
            content = {"type": question.type, "instructions": instructions, "criteria": question.criteria}
            encoded = orjson.Fragment(orjson.dumps(content))
            self._forecasts.append((name, question.levels, encoded, OCCASIONS[question.when or "always"]))

    def request(self, situation: Situation) -> Briefing | None:
        """None where a model in charge has nothing to choose."""
        if self._is_in_charge:
            told, offers = menu_for(situation)
            if not offers:
                return None
            state = describe(situation, with_bearings=True) | told
        else:
            offers = {action: Offer(words) for action, words in offered_in_words(situation, ACTIONS).items()}
            state = describe(situation, with_bearings=False)
            if Action.CHANGE_LEVEL in offers:
                offers[Action.CHANGE_LEVEL] = offers[Action.CHANGE_LEVEL]._replace(target=situation.free_level)
        criteria: dict[Action, object] = {}
        for action, (effect, facts, _, _) in offers.items():
            if action in self._sentences:
                effect = self._sentences[action].replace("{usual}", effect)
            criteria[action] = {"effect": effect, **facts} if facts else effect
        questions: dict[str, Any] = {
            MANEUVER: {"type": "choice", "instructions": self._instructions, "criteria": criteria}
        }
        asked = []
        for name, levels, encoded, is_asked in self._forecasts:
            if is_asked(state):
                questions[name] = encoded
                asked.append((name, levels))
        body = {"model": self._model, "state": state, "questions": questions}
        return Briefing(orjson.dumps(body, option=_AS_JSON), offers, tuple(asked))


def _filled_in(text: str, separation: Separation) -> str:
    text = text.replace("{horizontal_m}", f"{separation.horizontal:g}")
    return text.replace("{vertical_m}", f"{separation.vertical:g}")


def describe(situation: Situation, with_bearings: bool) -> dict[str, Any]:
    fleet, index = situation.fleet, situation.index
    state, plans, position = fleet.state, fleet.plans, fleet.position(index)
    ahead, bits = fleet.remaining(index), int(state.readings[index])
    to_corridor_m = situation.to_corridor_m
    return {
        "mode": _MODES[int(plans.mode[index])],
        "battery": round(situation.battery),
        "battery_needed_to_return": round(situation.return_cost),
        "distance_home_m": round(math.dist(position, fleet.pad(index))),
        "next_waypoint": {
            "distance_m": round(math.dist(position, ahead[0][:2])) if ahead else None,
            "stops_left": len(ahead),
        },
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
        "traffic": [_describe_neighbour(other, with_bearings) for other in situation.neighbours],
        **({"contacts": situation.outlook.contacts} if situation.outlook else {}),
    }


def _describe_neighbour(other: Neighbour, with_bearings: bool) -> dict[str, Any]:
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
    if with_bearings:
        description["degrees_right_of_course"] = round(other.degrees_right_of_course)
        description["closest_approach_m"] = other.closest_approach_m
        description["seconds_to_closest_approach"] = other.seconds_to_closest_approach
    return description | {"position_uncertain": True} if other.uncertain else description
