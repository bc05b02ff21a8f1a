"""The report's backstop, for comparison: it reacts to present positions and speeds, and promises nothing."""

import math

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.frames import Commands, FleetState
from reflex_supervisor.core.geometry import braking_point, closing_speed, free_run, has_priority, length
from reflex_supervisor.core.sweep import drones_nearby, partners
from reflex_supervisor.core.table import Floats, Ints, Row, Rows, Table
from reflex_supervisor.core.vocabulary import NOBODY, TICK_S, Cause, Mode, Verb

BRAKE_FROM_M = 110.0
DECONFLICT_WITHIN_M = 50.0
EMERGENCY_WITHIN_M = 25.0
EMERGENCY_SPEED = 10.0
BRAKING_S = 3.0
DEADLOCK_S = 2.0
LAUNCH_CLEARANCE_M = 30.0
LEVEL_KEPT_S = 12.0


class _Escapes(Table):
    level: Floats
    until_s: Floats
    urgent: Floats
    held_s: Floats


class Reactive:
    def __init__(self, airspace: Airspace) -> None:
        self._airspace = airspace
        self._escapes = _Escapes.zeros(len(airspace.performance))

    def filter(self, now_s: float, state: FleetState, wishes: Commands) -> None:
        airspace = self._airspace
        _react(
            now_s,
            state.rows,
            wishes.rows,
            self._escapes.rows,
            airspace.levels,
            airspace.performance.rows,
            airspace.site,
        )


@kernel
def _escape(now_s: float, drone: Row, escape: Row, fleet: Rows, near: Ints, levels: Floats, upward: bool) -> None:
    """To the nearest other level that no neighbour is on, the preferred way if there is one."""
    best, least = drone.z, math.inf
    for level in levels:
        cost = abs(level - drone.z) + 100 * ((level > drone.z) != upward) + 1000 * (abs(level - drone.z) < 8)
        for other in near:
            close = length(fleet[other].x - drone.x, fleet[other].y - drone.y) < DECONFLICT_WITHIN_M
            cost += 200 * (close and fleet[other].airborne == 1 and abs(fleet[other].z - level) < 8)
        if cost < least:
            best, least = level, cost
    escape.level, escape.until_s, escape.held_s = best, now_s + LEVEL_KEPT_S, 0


@kernel
def _shares_level(drone: Row, other: Row, site: Row) -> bool:
    """Now, or within the time it takes to brake: the report's drones could stop at once, and ours cannot."""
    now = other.z - drone.z
    soon = now + (other.vz - drone.vz) * BRAKING_S
    return bool(
        other.airborne and min(now, soon) < site.vertical_separation and max(now, soon) > -site.vertical_separation
    )


@kernel
def _react(
    now_s: float, fleet: Rows, wishes: Rows, escapes: Rows, levels: Floats, performance: Rows, site: Row
) -> None:
    starts, others = partners(drones_nearby(fleet, BRAKE_FROM_M, False), len(fleet))
    for index in range(len(fleet)):
        drone, wish, escape, near = (
            fleet[index],
            wishes[index],
            escapes[index],
            others[starts[index] : starts[index + 1]],
        )
        run, blocker = math.inf, NOBODY
        for number in near:
            other = fleet[number]
            apart = length(other.x - drone.x, other.y - drone.y)
            if other.airborne and wish.verb == Verb.TAKEOFF and not drone.airborne and apart < LAUNCH_CLEARANCE_M:
                wish.verb, wish.cause, wish.blocker = Verb.STAY.value, Cause.TRAFFIC.value, number
            if not (apart < BRAKE_FROM_M and _shares_level(drone, other, site) and wish.verb == Verb.GOTO):
                continue
            if free_run(drone, wish.x, wish.y, other, site.separation + 1) < run:
                run, blocker = free_run(drone, wish.x, wish.y, other, site.separation + 1), number
            yields = not has_priority(drone, index, other, number) or other.mode == Mode.TAKEOFF
            if yields and apart < DECONFLICT_WITHIN_M and closing_speed(drone, other) > 0.5:
                if now_s >= escape.until_s or abs(escape.level - other.z) < site.vertical_separation:
                    _escape(now_s, drone, escape, fleet, near, levels, drone.z >= other.z)
                escape.urgent = apart < EMERGENCY_WITHIN_M
                wish.blocker = number
        if blocker != NOBODY:
            stop_x, stop_y, _ = braking_point(drone, performance[index], 0.0)
            stop_m, distance = length(stop_x - drone.x, stop_y - drone.y), length(wish.x - drone.x, wish.y - drone.y)
            share = max(run, stop_m) / distance
            wish.x, wish.y = drone.x + share * (wish.x - drone.x), drone.y + share * (wish.y - drone.y)
            if run < stop_m + 3:
                wish.cause, wish.blocker = Cause.TRAFFIC.value, blocker
        escape.held_s = escape.held_s + TICK_S if run < 1 else 0.0
        if escape.held_s > DEADLOCK_S:
            _escape(now_s, drone, escape, fleet, near, levels, True)
        if wish.verb == Verb.GOTO and now_s < escape.until_s:
            wish.z, wish.vertical_speed = escape.level, EMERGENCY_SPEED * escape.urgent
            if abs(escape.level - drone.z) > 1:
                wish.cause = Cause.TRAFFIC.value
            else:
                escape.urgent = 0
