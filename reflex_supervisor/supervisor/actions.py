"""Every action, defined once: when it is offered, in what words, and what it does to a plan.

To add one, add its name to `Action` in core/vocabulary.py and its definition to `ACTIONS`.
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from reflex_supervisor.core.geometry import braking_point
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.vocabulary import Action, Mode, Verdict
from reflex_supervisor.supervisor.dodges import DODGE_S, PROJECTION_S, Outlook, course_of
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.guidance import SLOW_MPS
from reflex_supervisor.supervisor.plans import Role, Stop
from reflex_supervisor.supervisor.situation import ALTERNATES, Situation

HOLD_S = 30.0
FALLBACK_HOLD_S = 10.0
SLOW_S = 6.0
LEVEL_KEPT_S = 12.0
SCAN_S = 1.0
SLOW_OFFERED_ABOVE_MPS = 6.0
CLEAR_M = 40.0  # with this much clearance from contacts ahead, there is nothing to turn from
TURN = math.radians(30)


class Ruling(NamedTuple):
    action: Action
    rule: str | None = None
    verdict: Verdict = Verdict.OVERRIDDEN
    level: float | None = None  # for CHANGE_LEVEL
    site: Point | None = None  # for LAND_AT_SITE; None lands in place
    renews_order: bool = False  # a drone under an order, which no rule may divert, plans that order afresh


class ActionDefinition(NamedTuple):
    offer: Callable[[Situation], str | None]  # its consequence as the model is told it, or None if it is not on offer
    effect: Callable[[Fleet, int, Ruling], None] = lambda fleet, index, ruling: None
    clearance: Callable[[Outlook], float] | None = None  # from contacts, which the offer then states
    stops_the_mission: bool = False  # then an operator's order outranks it; any other action ends a hold
    rejected_as: str = "NOT_OFFERED"  # the rule's name, if it is chosen without being on offer or possible
    is_possible: Callable[[Situation], object] = lambda situation: True  # asked again when the answer comes


BY_ITS_OFFER = ActionDefinition(lambda situation: None)  # for the actions in `choices`, whose offers say what they do


def execute(fleet: Fleet, index: int, ruling: Ruling) -> None:
    definition = ACTIONS.get(ruling.action, BY_ITS_OFFER)
    if not definition.stops_the_mission and fleet.plans.mode.item(index) == Mode.HOLD:
        fleet.set_mode(index, Mode.MISSION)
    definition.effect(fleet, index, ruling)


def offered_in_words(situation: Situation, actions: Mapping[Action, ActionDefinition]) -> dict[Action, str]:
    """Each admissible action with its consequence, and among contacts with the clearance that it would give."""
    offers, outlook = {}, situation.outlook
    for action, definition in actions.items():
        if consequence := definition.offer(situation):
            if outlook and definition.clearance:
                gap_m = definition.clearance(outlook)
                consequence += f"; clearance {gap_m:.0f} m from contacts over the next {PROJECTION_S:g} s"
            offers[action] = consequence
    return offers


def with_detour(fleet: Fleet, index: int, alternate: Action) -> list[Stop]:
    """The route ahead, with the alternate's points before the corridor's exit."""
    detour, route = fleet.router.detours(index)[ALTERNATES.index(alternate)], []
    for stop in fleet.remaining(index):
        if stop.role == Role.EXIT:
            route += [via._replace(z=min(via.z, stop.z)) for via in detour.stops]
        route.append(stop._replace(role=Role.WAYPOINT) if stop.role in (Role.ENTRY, Role.EXIT) else stop)
    return route


def go_and_land(fleet: Fleet, index: int, site: Point | None, mode: Mode) -> None:
    if site is None:
        airspace = fleet.airspace
        site = braking_point(fleet.drone(index), airspace.performance.rows[index], airspace.site.round_trip_s)[:2]
    fleet.set_mode(index, mode)
    fleet.set_route(index, [fleet.landing_at(index, site)])
    fleet.plans.spare[index], fleet.plans.failed_searches[index] = math.inf, 0


def _hold(fleet: Fleet, index: int, ruling: Ruling) -> None:
    lasts_s = FALLBACK_HOLD_S if ruling.verdict is Verdict.FALLBACK else HOLD_S
    fleet.plans.hold_until_s[index] = min(fleet.plans.hold_until_s[index], fleet.now_s + lasts_s)
    fleet.set_mode(index, Mode.HOLD)


def _offer_slowing_for_traffic(situation: Situation) -> str | None:
    if situation.neighbours and situation.speed > SLOW_OFFERED_ABOVE_MPS:
        return f"Slow to {SLOW_MPS:g} m/s for {SLOW_S:g} s so that traffic can pass"
    return None


def _offer_slowing_for_contacts(situation: Situation) -> str | None:
    outlook = situation.outlook
    if outlook and outlook.ahead < CLEAR_M and outlook.speed >= outlook.top_speed and outlook.speed > SLOW_MPS:
        return f"Slow to {SLOW_MPS:g} m/s for {SLOW_S:g} s so that a contact can pass"
    return None


def _slow_down(fleet: Fleet, index: int, ruling: Ruling) -> None:
    fleet.plans.slow_until_s[index] = fleet.now_s + SLOW_S


def _offer_speeding_up(situation: Situation) -> str | None:
    outlook = situation.outlook
    return "Return to cruise speed" if outlook and outlook.speed < outlook.top_speed else None


def _speed_up(fleet: Fleet, index: int, ruling: Ruling) -> None:
    fleet.plans.slow_until_s[index] = 0


def _offer_level(situation: Situation) -> str | None:
    if situation.neighbours and situation.free_level is not None:
        return f"Fly on at the clear level of {situation.free_level:g} m for {LEVEL_KEPT_S:g} s"
    return None


def _change_level(fleet: Fleet, index: int, ruling: Ruling) -> None:
    if ruling.level is not None:
        fleet.plans.level[index] = fleet.plans.chosen_level[index] = ruling.level
        fleet.plans.chosen_until_s[index] = fleet.now_s + LEVEL_KEPT_S


def _detour(alternate: Action) -> ActionDefinition:
    def offer(situation: Situation) -> str | None:
        detour = situation.detours.get(alternate)
        return (
            f"Bypass the corridor; adds {detour.seconds:.0f} s and {detour.battery:.0f} % battery" if detour else None
        )

    return ActionDefinition(
        offer,
        lambda fleet, index, ruling: fleet.set_route(index, with_detour(fleet, index, alternate)),
        rejected_as="ROUTE_UNAVAILABLE",
        is_possible=lambda situation: alternate in situation.detours,
    )


def _offer_return(situation: Situation) -> str | None:
    if situation.home_is_reachable:
        return f"Abandon the mission and land at home, using {situation.return_cost:.0f} % battery"
    return None


def _offer_landing(situation: Situation) -> str | None:
    if situation.should_offer_landing and situation.site:
        distance_m = math.dist(situation.site, situation.fleet.position(situation.index))
        return f"Abandon the mission and land at a free zone {distance_m:.0f} m away"
    return None


def _offer_scan(situation: Situation) -> str | None:
    if situation.outlook and situation.outlook.has_unknown:
        return "Fly on, and learn the true kind and size of the unknown contact"
    return None


def _scan(fleet: Fleet, index: int, ruling: Ruling) -> None:
    fleet.plans.scan_until_s[index] = fleet.now_s + SCAN_S


def _turn(angle: float, way: str, only_if: Callable[[Situation, Outlook], bool] | None = None) -> ActionDefinition:
    def offer(situation: Situation) -> str | None:
        outlook = situation.outlook
        if outlook and outlook.ahead < CLEAR_M and outlook.may_turn(angle):
            if only_if is None or only_if(situation, outlook):
                return f"Fly {way} for {DODGE_S:g} s"
        return None

    def effect(fleet: Fleet, index: int, ruling: Ruling) -> None:
        fleet.plans.dodge_bearing[index] = course_of(fleet, index) + angle
        fleet.plans.dodge_until_s[index] = fleet.now_s + DODGE_S

    return ActionDefinition(offer, effect, lambda outlook: outlook.turning(angle))


def _is_cornered(situation: Situation, outlook: Outlook) -> bool:
    """Every way forward that is on offer would hit a contact."""
    forward = (way for action, way in ACTIONS.items() if action not in (Action.HOLD, Action.RETREAT))
    return all(way.clearance(outlook) < 0 for way in forward if way.clearance and way.offer(situation))


# In the order in which they are offered, which is fixed since Jev leans towards earlier options.
ACTIONS: dict[Action, ActionDefinition] = {
    Action.CONTINUE: ActionDefinition(
        lambda situation: "Fly on along the route at cruise speed", clearance=lambda outlook: outlook.ahead
    ),
    Action.HOLD: ActionDefinition(
        lambda situation: f"Stop and hover, for at most {HOLD_S:g} s, using battery",
        _hold,
        Outlook.hovering,
        stops_the_mission=True,
    ),
    Action.SLOW_FOR_TRAFFIC: ActionDefinition(_offer_slowing_for_traffic, _slow_down),
    Action.CHANGE_LEVEL: ActionDefinition(
        _offer_level,
        _change_level,
        rejected_as="NO_FREE_LEVEL",
        is_possible=lambda situation: situation.free_level is not None,
    ),
    Action.USE_ALT_1: _detour(Action.USE_ALT_1),
    Action.USE_ALT_2: _detour(Action.USE_ALT_2),
    Action.RETURN_HOME: ActionDefinition(
        _offer_return,
        lambda fleet, index, ruling: go_and_land(fleet, index, fleet.pad(index), Mode.RETURN_HOME),
        stops_the_mission=True,
    ),
    Action.LAND_AT_SITE: ActionDefinition(
        _offer_landing,
        lambda fleet, index, ruling: go_and_land(fleet, index, ruling.site, Mode.DIVERT),
        stops_the_mission=True,
        rejected_as="NO_SITE",
        is_possible=lambda situation: situation.site,
    ),
    Action.SPEED_UP: ActionDefinition(
        _offer_speeding_up, _speed_up, lambda outlook: outlook.flying_on(outlook.top_speed)
    ),
    Action.SLOW_DOWN: ActionDefinition(
        _offer_slowing_for_contacts, _slow_down, lambda outlook: outlook.flying_on(SLOW_MPS)
    ),
    Action.SCAN: ActionDefinition(_offer_scan, _scan, lambda outlook: outlook.ahead),
    Action.TURN_LEFT: _turn(TURN, "left of the course"),
    Action.TURN_RIGHT: _turn(-TURN, "right of the course"),
    Action.RETREAT: _turn(math.pi, "back the way it came", only_if=_is_cornered),
    Action.ABSTAIN: ActionDefinition(lambda situation: "None of these fits"),
}
