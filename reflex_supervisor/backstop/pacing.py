"""Turns a wish for a far place into the next step, so that a drone holds no more air than its speed needs."""

import math

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.geometry import is_below_floor, is_over, length, stopping_distance
from reflex_supervisor.core.table import Row
from reflex_supervisor.core.vocabulary import TICK_S, Verb

SPEED_UP_S = 1.5  # the target allows for the speed that the drone can gain in this time
SAME_PLACE_M = 0.3


@kernel
def next_height(drone: Row, wanted: float, target: Row, performance: Row, site: Row) -> float:
    """The wanted height, or the first level on the way that the drone could still stop at."""
    rising = wanted > drone.z
    notice_s = performance.vertical_lag_s * 2 + site.round_trip_s + 3 * TICK_S
    ahead = drone.z + notice_s * (performance.climb if rising else -performance.descent)
    levels = (ahead - site.cruise) / site.level_step
    if rising:
        return float(min(wanted, max(site.cruise + math.ceil(levels) * site.level_step, site.floor, target.z)))
    return float(max(wanted, min(site.cruise + math.floor(levels) * site.level_step, target.z)))


@kernel
def pace(drone: Row, wish: Row, target: Row, performance: Row, site: Row) -> None:
    if wish.verb == Verb.LAND:  # only on ground that it holds already
        held = length(wish.x - target.x, wish.y - target.y) < SAME_PLACE_M
        if not (held and is_over(drone, target.x, target.y, performance, site)):
            wish.verb, wish.z = Verb.GOTO.value, target.z
    if wish.verb == Verb.LAND:
        wish.z = min(target.z, drone.z)
        return
    wish.z = next_height(drone, min(site.ceiling, max(site.floor, wish.z)), target, performance, site)
    if not drone.airborne or is_below_floor(drone, site):
        wish.x, wish.y = target.x, target.y
        wish.verb = Verb.GOTO.value if target.verb == Verb.GOTO else Verb.TAKEOFF.value
        return
    wish.verb = Verb.GOTO.value
    speed = length(drone.vx, drone.vy)
    speed = max(speed, min(wish.speed, speed + performance.acceleration * (SPEED_UP_S + site.round_trip_s)))
    ahead = stopping_distance(speed, performance) + speed * (site.round_trip_s + 2 * TICK_S)
    distance = length(wish.x - drone.x, wish.y - drone.y)
    if distance > ahead:
        wish.x = drone.x + (wish.x - drone.x) * ahead / distance
        wish.y = drone.y + (wish.y - drone.y) * ahead / distance
