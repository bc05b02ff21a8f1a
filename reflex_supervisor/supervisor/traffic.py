"""The traffic around one drone, as the model and the rules on its answers see it."""

import math

import numpy as np

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.geometry import closing_speed, has_priority, length
from reflex_supervisor.core.sweep import ascending
from reflex_supervisor.core.table import Floats, Row, Rows
from reflex_supervisor.core.vocabulary import Mode
from reflex_supervisor.supervisor.levels import route_level
from reflex_supervisor.supervisor.lines import is_drawn

NEIGHBOURS = 5
RANGE_M, HEIGHT_RANGE_M = 150.0, 35.0
LEVEL_CLEAR_M = 200.0
CRUISE_CLEAR_M = 100.0
THREAT_RANGE_M, THREAT_CLOSING_MPS = 120.0, 1.0
NO_CONTACT_S = 999.0
NO_LEVEL = -math.inf


@kernel
def neighbours(index: int, fleet: Rows, plans: Rows, site: Row) -> Floats:
    """Nearest first. The columns are the fields of `situation.Neighbour`, rounded as the model is told them."""
    drone, distances = fleet[index], np.empty(len(fleet))
    for number in range(len(fleet)):
        other = fleet[number]
        apart, above = length(other.x - drone.x, other.y - drone.y), other.z - drone.z
        sweeps = other.mode != Mode.MISSION and other.mode != Mode.HOLD
        counts = number != index and other.airborne and apart <= RANGE_M and (sweeps or abs(above) <= HEIGHT_RANGE_M)
        distances[number] = length(apart, above) if counts else math.inf
    found = ascending(distances)
    table = np.empty((min(len(found), NEIGHBOURS), 15))
    course = math.atan2(plans[index].aim_y - drone.y, plans[index].aim_x - drone.x)
    for row in range(len(table)):
        number = found[row]
        other = fleet[number]
        apart, closing = length(other.x - drone.x, other.y - drone.y), closing_speed(drone, other)
        east, north, vx, vy = other.x - drone.x, other.y - drone.y, other.vx - drone.vx, other.vy - drone.vy
        closest_s = min(NO_CONTACT_S, max(0.0, -(east * vx + north * vy) / max(vx * vx + vy * vy, 1e-9)))
        table[row] = (
            float(number),
            apart,
            closing,
            min(NO_CONTACT_S, apart / closing) if closing > 0.1 else NO_CONTACT_S,
            1.0 * (abs(other.z - drone.z) < site.vertical_separation),
            other.z,
            other.vz,
            site.ground + other.ground if other.mode == Mode.LANDING else plans[number].level,
            other.battery,
            other.mode,
            1.0 * has_priority(drone, index, other, number),
            1.0 - plans[number].fresh,
            (math.degrees(course - math.atan2(north, east)) + 180) % 360 - 180,
            length(east + vx * closest_s, north + vy * closest_s),
            closest_s,
        )
    rounded: Floats = np.rint(table * 10) / 10 + 0.0
    return rounded


@kernel
def _is_clear(index: int, level: float, range_m: float, fleet: Rows, plans: Rows, site: Row) -> bool:
    """Whether nobody within range is on the level, making for it, or on the way there."""
    drone, gap = fleet[index], site.vertical_separation
    for number in range(len(fleet)):
        other = fleet[number]
        if number != index and other.airborne and length(other.x - drone.x, other.y - drone.y) <= range_m:
            on_the_way = min(drone.z, level) < other.z < max(drone.z, level) and abs(other.z - drone.z) >= gap / 2
            if on_the_way or abs(other.z - level) < gap or abs(plans[number].level - level) < gap:
                return False
    return True


@kernel
def free_level(index: int, lowest: float, fleet: Rows, plans: Rows, levels: Floats, site: Row) -> float:
    """The nearest clear level that is a separation away, or NO_LEVEL."""
    best, least = NO_LEVEL, math.inf
    for level in levels[::-1]:
        away = abs(level - fleet[index].z)
        if (
            max(lowest, plans[index].lowest) <= level <= plans[index].highest
            and site.vertical_separation <= away < least - 0.5
        ):
            if _is_clear(index, level, LEVEL_CLEAR_M, fleet, plans, site):
                best, least = level, away
    return best


@kernel
def return_to_cruise(now_s: float, fleet: Rows, plans: Rows, routes: Rows, site: Row) -> list[int]:
    """The report's level keeping. Returns the drones that traffic begins to keep off their cruise level."""
    began = []
    for index in range(len(fleet)):
        plan = plans[index]
        if not plan.fresh or plan.step >= plan.steps or is_drawn(routes[index, int(plan.step)]):
            continue
        cruise, was_kept = route_level(plan, routes[index, int(plan.step)], site), plan.kept_off_cruise
        if now_s < plan.chosen_until_s:
            plan.level = plan.chosen_level
        elif plan.level != cruise:
            plan.kept_off_cruise = not _is_clear(index, cruise, CRUISE_CLEAR_M, fleet, plans, site)
            if not plan.kept_off_cruise:
                plan.level = cruise
            elif not was_kept:
                began.append(index)
    return began
