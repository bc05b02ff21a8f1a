"""What the model is told, offered and asked. Only numbers and enums go in: text in the state could steer it."""

import math
from typing import Any

import orjson

from reflex_supervisor.core.vocabulary import Action, Mode
from reflex_supervisor.supervisor.actions import HOLD_S, LEVEL_KEPT_S, SLOW_S
from reflex_supervisor.supervisor.dodges import DODGE_S, PROJECTION_S
from reflex_supervisor.supervisor.guidance import SLOW_MPS
from reflex_supervisor.supervisor.situation import SLOW_OFFERED_ABOVE_MPS, Neighbour, Situation
from reflex_supervisor.supervisor.traffic import NO_CONTACT_S

_MODES = [mode.name for mode in Mode]


def _encoded(**question: Any) -> orjson.Fragment:
    return orjson.Fragment(orjson.dumps(question))


_MANEUVER = "Choose this drone's next action. Stay clear of traffic, keep enough battery to land, finish the mission."
_AMONG_CONTACTS = {
    Action.TURN_LEFT: f"Fly left of the course for {DODGE_S:g} s",
    Action.TURN_RIGHT: f"Fly right of the course for {DODGE_S:g} s",
    Action.SPEED_UP: "Return to cruise speed",
    Action.SLOW_DOWN: f"Slow to {SLOW_MPS:g} m/s for {SLOW_S:g} s so that a contact can pass",
    Action.SCAN: "Fly on, and learn the true kind and size of the unknown contact",
    Action.RETREAT: f"Fly back the way it came for {DODGE_S:g} s",
}
_ALWAYS_ASKED = {
    "disruption": _encoded(
        type="score",
        instructions="How much do the corridor, the battery and the wind disrupt this drone's mission?",
        criteria=[
            "Nothing hinders the mission",
            "Wind slows the drone, and the route stays open",
            "A blockage forces a wait or a detour",
            "The battery may not last the mission",
            "The mission must be abandoned now",
        ],
    ),
    "persistent_blockage": _encoded(
        type="noul",
        instructions="Do corridor.readings show a blockage that will last?",
        criteria={"true": "They are steadily blocked", "false": "They are clear, clearing, or there are none"},
    ),
}
_COLLISION_RISK = _encoded(
    type="score",
    instructions="How near is a collision with any drone in traffic?",
    criteria=[
        "No drone is closing on this one",
        "A drone is closing, on another level or over 10 seconds from contact",
        "A drone on this level is 6 to 10 seconds from contact",
        "A drone on this level is 3 to 6 seconds from contact",
        "A drone on this level is under 3 seconds from contact",
    ],
)


class Briefer:
    def __init__(self, model: str, horizontal_m: float, vertical_m: float) -> None:
        self._model = model
        conflict = _encoded(
            type="noul",
            instructions=f"Within 10 seconds, will this drone come within {horizontal_m:g} m horizontally and "
            f"{vertical_m:g} m vertically of a drone in traffic?",
            criteria={"true": "It will, if neither acts", "false": "They stay farther apart"},
        )
        self._asked_in_traffic = _ALWAYS_ASKED | {"traffic_conflict": conflict, "collision_risk": _COLLISION_RISK}

    def request(self, situation: Situation) -> tuple[bytes, tuple[Action, ...]]:
        """The body to send, and the actions that it offers."""
        offers = offer(situation)
        maneuver = {"type": "choice", "instructions": _MANEUVER, "criteria": offers}
        questions = {"maneuver": maneuver, **(self._asked_in_traffic if situation.neighbours else _ALWAYS_ASKED)}
        body = {"model": self._model, "state": describe(situation), "questions": questions}
        return orjson.dumps(body, option=orjson.OPT_NON_STR_KEYS), tuple(offers)


def offer(situation: Situation) -> dict[Action, str]:
    """Each admissible action with its consequence. The order is fixed, since Jev leans towards earlier options."""
    offers = {
        Action.CONTINUE: "Fly on along the route at cruise speed",
        Action.HOLD: f"Stop and hover, for at most {HOLD_S:g} s, using battery",
    }
    if situation.neighbours and situation.speed > SLOW_OFFERED_ABOVE_MPS:
        offers[Action.SLOW_FOR_TRAFFIC] = f"Slow to {SLOW_MPS:g} m/s for {SLOW_S:g} s so that traffic can pass"
    if situation.neighbours and situation.free_level is not None:
        offers[Action.CHANGE_LEVEL] = f"Fly on at the clear level of {situation.free_level:g} m for {LEVEL_KEPT_S:g} s"
    for action, detour in situation.detours.items():
        offers[action] = f"Bypass the corridor; adds {detour.seconds:.0f} s and {detour.battery:.0f} % battery"
    if situation.home_is_reachable:
        offers[Action.RETURN_HOME] = (
            f"Abandon the mission and land at home, using {situation.return_cost:.0f} % battery"
        )
    if situation.should_offer_landing and situation.site:
        distance_m = math.dist(situation.site, situation.fleet.position(situation.index))
        offers[Action.LAND_AT_SITE] = f"Abandon the mission and land at a free zone {distance_m:.0f} m away"
    for action, gap_m in situation.outlook.clearances.items() if situation.outlook else ():
        effect = offers.get(action) or _AMONG_CONTACTS[action]
        offers[action] = f"{effect}; clearance {gap_m:.0f} m from contacts over the next {PROJECTION_S:g} s"
    offers[Action.ABSTAIN] = "None of these fits"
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
