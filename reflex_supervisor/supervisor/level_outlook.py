"""For a model that chooses the levels: flies the one that it chose, and forecasts the conflicts on the others."""

import math

import numpy as np

from reflex_supervisor.core.compiled import borrowed, kernel
from reflex_supervisor.core.table import Floats, Row, Rows, Table
from reflex_supervisor.core.vocabulary import Mode
from reflex_supervisor.supervisor import levels
from reflex_supervisor.supervisor.lines import is_drawn, within_band

FARTHER_COSTS = 0.06  # per level, so that of two that are about as clear the nearer is offered


class LevelOutlooks(Table):
    """A row per drone. A conflict is a second, of the next ten, in which its reserved air would meet another's."""

    # On the level that it makes for, and on the clearest above and below; a level that it may not take is infinite.
    level: Floats
    first_conflict_s: Floats
    conflicts: Floats
    above: Floats
    first_conflict_above_s: Floats
    conflicts_above: Floats
    below: Floats
    first_conflict_below_s: Floats
    conflicts_below: Floats
    conflicts_to_yield: Floats  # those on its own level that are with an emptier battery, or a drone that is landing


@kernel
def _conflicts(drone: Row, level: float, meetings: Floats, performance: Row, site: Row) -> tuple[float, float]:
    """When the first is, and how many there are. Infinitely many on a level that it may not take."""
    first_s, count = math.inf, 0.0
    if math.isinf(level):
        return first_s, math.inf
    for number in range(len(meetings)):
        if levels.conflict_cost(drone, level, meetings[number : number + 1], performance, site):
            first_s, count = min(first_s, meetings[number, 0]), count + 1
    return first_s, count


@kernel
def _chosen_level(
    now_s: float, drone: Row, plan: Row, route: Rows, arrival_s: float, performance: Row, site: Row
) -> float:
    """The model's, until the descent to a landing or a step's own height takes over."""
    if now_s < plan.level_settles_s:
        return float(plan.chosen_level)
    if plan.step < plan.steps and route[int(plan.step)].settles:
        plan.chosen_until_s = 0
    return levels.preference(now_s, drone, plan, route, arrival_s, performance, site)[0]


@kernel
def _clearest(drone: Row, level: float, choices: Floats, meetings: Floats, performance: Row, site: Row) -> float:
    best, least = math.inf, math.inf
    for choice in choices:
        cost = FARTHER_COSTS * abs(choice - level) / site.level_step
        cost += levels.conflict_cost(drone, choice, meetings, performance, site)
        if cost < least:
            best, least = choice, cost
    return best


@kernel
def follow_choices(
    now_s: float,
    fleet: Rows,
    plans: Rows,
    routes: Rows,
    heights: Floats,
    outlooks: Rows,
    performance: Rows,
    site: Row,
    winds: Rows,
) -> None:
    routes = borrowed(routes)
    tracks, arrivals_s, starts, others = levels.forecast_all(now_s, fleet, plans, routes, performance, site, winds)
    lowest = np.full(len(fleet), math.inf)  # stays so for a drone that has no choice of level
    for index in range(len(fleet)):
        drone, plan, route = fleet[index], plans[index], routes[index]
        if plan.fresh and plan.mode != Mode.LANDING:
            stop = route[min(int(plan.step), len(route) - 1)]
            if not (levels.follows_route(plan) and is_drawn(stop) and plan.mode != Mode.TAKEOFF):
                lowest[index] = levels.lowest_level(drone, plan, stop, site)
                chosen = _chosen_level(now_s, drone, plan, route, arrivals_s[index], performance[index], site)
                plan.level = max(lowest[index], within_band(chosen, drone, plan))
    meetings, half_step = np.empty((len(fleet) * levels.HORIZON, 3)), site.level_step / 2
    for index in range(len(fleet)):
        drone, plan, own, outlook = fleet[index], plans[index], performance[index], outlooks[index]
        plan.in_conflict = 0
        if not plan.fresh or plan.mode == Mode.LANDING:
            continue
        near, level = others[starts[index] : starts[index + 1]], plan.level
        ahead = meetings[
            : levels.meetings_of(index, near, fleet, plans, tracks, arrivals_s, performance, site, meetings)
        ]
        allowed = heights[(heights >= lowest[index]) & (heights <= plan.highest)]
        outlook.level = level
        outlook.first_conflict_s, outlook.conflicts = _conflicts(drone, level, ahead, own, site)
        outlook.above = _clearest(drone, level, allowed[allowed > level + half_step], ahead, own, site)
        outlook.below = _clearest(drone, level, allowed[allowed < level - half_step], ahead, own, site)
        outlook.first_conflict_above_s, outlook.conflicts_above = _conflicts(drone, outlook.above, ahead, own, site)
        outlook.first_conflict_below_s, outlook.conflicts_below = _conflicts(drone, outlook.below, ahead, own, site)
        plan.in_conflict, outlook.conflicts_to_yield = outlook.conflicts > 0, 0
        for place in range(len(near) if plan.in_conflict else 0):
            other = near[place : place + 1]
            cannot_yield = plans[other[0]].mode == Mode.LANDING or plans[other[0]].mode == Mode.TAKEOFF
            if cannot_yield or (plans[other[0]].battery, other[0]) < (plan.battery, index):
                count = levels.meetings_of(index, other, fleet, plans, tracks, arrivals_s, performance, site, meetings)
                outlook.conflicts_to_yield += _conflicts(drone, level, meetings[:count], own, site)[1]
