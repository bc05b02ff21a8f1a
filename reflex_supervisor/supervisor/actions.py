"""Rulings, and what each action does to a plan."""

import math
from typing import NamedTuple

from reflex_supervisor.core.geometry import braking_point
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.vocabulary import Action, Mode, Verdict
from reflex_supervisor.supervisor.dodges import DODGE_S, TURNS, bearing_of
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.plans import Role, Stop
from reflex_supervisor.supervisor.situation import ALTERNATES

HOLD_S = 30.0
FALLBACK_HOLD_S = 10.0
SLOW_S = 6.0
LEVEL_KEPT_S = 12.0
SCAN_S = 1.0


class Ruling(NamedTuple):
    action: Action
    rule: str | None = None
    verdict: Verdict = Verdict.OVERRIDDEN
    level: float | None = None  # for CHANGE_LEVEL
    site: Point | None = None  # for LAND_AT_SITE; None lands in place


def execute(fleet: Fleet, index: int, ruling: Ruling) -> None:
    plans, action = fleet.plans, ruling.action
    if action is Action.HOLD:
        lasts_s = FALLBACK_HOLD_S if ruling.verdict is Verdict.FALLBACK else HOLD_S
        plans.hold_until_s[index] = min(plans.hold_until_s[index], fleet.now_s + lasts_s)
        fleet.set_mode(index, Mode.HOLD)
    elif action is Action.RETURN_HOME:
        go_and_land(fleet, index, fleet.pad(index), Mode.RETURN_HOME)
    elif action is Action.LAND_AT_SITE:
        go_and_land(fleet, index, ruling.site, Mode.DIVERT)
    else:
        if plans.mode.item(index) == Mode.HOLD:
            fleet.set_mode(index, Mode.MISSION)
        if action in (Action.SLOW_FOR_TRAFFIC, Action.SLOW_DOWN):
            plans.slow_until_s[index] = fleet.now_s + SLOW_S
        elif action is Action.SPEED_UP:
            plans.slow_until_s[index] = 0
        elif action is Action.SCAN:
            plans.scan_until_s[index] = fleet.now_s + SCAN_S
        elif action in TURNS:
            plans.dodge_bearing[index] = bearing_of(fleet, index, action)
            plans.dodge_until_s[index] = fleet.now_s + DODGE_S
        elif action is Action.CHANGE_LEVEL and ruling.level is not None:
            plans.level[index] = plans.chosen_level[index] = ruling.level
            plans.chosen_until_s[index] = fleet.now_s + LEVEL_KEPT_S
        elif action in ALTERNATES:
            fleet.set_route(index, with_detour(fleet, index, action))


def with_detour(fleet: Fleet, index: int, alternate: Action) -> list[Stop]:
    """The route ahead, with the alternate's points before the corridor's exit."""
    detour, route = fleet.router.detours(index)[ALTERNATES.index(alternate)], []
    for stop in fleet.remaining(index):
        if stop.role == Role.EXIT:
            route += detour.stops
        route.append(stop._replace(role=Role.WAYPOINT) if stop.role in (Role.ENTRY, Role.EXIT) else stop)
    return route


def go_and_land(fleet: Fleet, index: int, site: Point | None, mode: Mode) -> None:
    if site is None:
        airspace = fleet.airspace
        site = braking_point(fleet.drone(index), airspace.performance.rows[index], airspace.site.round_trip_s)[:2]
    fleet.set_mode(index, mode)
    fleet.set_route(index, [fleet.landing_at(index, site)])
    fleet.plans.spare[index], fleet.plans.failed_searches[index] = math.inf, 0
