"""Turns a wish for a far place into the next step, so that a drone holds no more air than its speed needs."""

import math

from reflex_supervisor.backstop.ledger import Ledger
from reflex_supervisor.backstop.relief import ceiling_at, least_heights
from reflex_supervisor.backstop.volumes import copy_outline, cover
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.geometry import floor_tolerance, is_below_floor, is_over, length, step_length
from reflex_supervisor.core.table import Row
from reflex_supervisor.core.vocabulary import TICK_S, Cause, Verb

SAME_PLACE_M = 0.3
CUT_M = 0.5  # a wish that is moved up or down by less has no cause of its own


@kernel
def next_height(drone: Row, wanted: float, target: Row, performance: Row, site: Row) -> float:
    """The wanted height, or the first level on the way that the drone could still stop at."""
    rising = wanted > drone.z
    notice_s = performance.vertical_lag_s * 2 + site.round_trip_s + 3 * TICK_S
    ahead = drone.z + notice_s * (performance.climb if rising else -performance.descent)
    levels = (ahead - site.cruise) / site.level_step
    if rising:
        return float(
            min(wanted, max(site.cruise + math.ceil(levels) * site.level_step, site.floor + drone.ground, target.z))
        )
    return float(max(wanted, min(site.cruise + math.floor(levels) * site.level_step, target.z)))


@kernel
def _allowed_heights(index: int, drone: Row, wish: Row, ledger: Ledger, site: Row) -> tuple[float, float]:
    """For the step that it wishes. Where the ground asks for more than the ceiling allows, the grant refuses it."""
    if not site.has_relief:
        return site.floor, site.ceiling
    padding, ground, grown = ledger.paddings[index], ledger.ground, ledger.scratch[0]
    copy_outline(ledger.reach[index], grown)
    cover(grown, wish.x, wish.y, drone.z, drone.z)
    if drone.airborne and ledger.accounts[index].jumping:
        cover(grown, ledger.accounts[index].jump_x, ledger.accounts[index].jump_y, drone.z, drone.z)
    floor, over, _ = least_heights(grown, wish.z - 2 * floor_tolerance(site), padding, ground, site)
    ceiling, over = ceiling_at(drone.x, drone.y, padding, ground, site), over + 2 * floor_tolerance(site)
    least = min(max(floor, over) if over <= ceiling else floor, ceiling)
    return least, max(least, min(ceiling, ceiling_at(wish.x, wish.y, padding, ground, site)))


@kernel
def pace(index: int, drone: Row, wish: Row, ledger: Ledger, performance: Row, site: Row) -> None:
    target = ledger.targets[index]
    if wish.verb == Verb.LAND:  # only on ground that it holds already
        held = length(wish.x - target.x, wish.y - target.y) < SAME_PLACE_M
        if not (held and is_over(drone, target.x, target.y, performance, site)):
            wish.verb, wish.z = Verb.GOTO.value, target.z
    if wish.verb == Verb.LAND:
        wish.z = min(target.z, drone.z)
        return
    if not drone.airborne or is_below_floor(drone, site):
        wish.x, wish.y = target.x, target.y
        wish.verb = Verb.GOTO.value if target.verb == Verb.GOTO else Verb.TAKEOFF.value
    else:
        wish.verb = Verb.GOTO.value
        ahead, distance = step_length(drone, wish.speed, performance, site), length(wish.x - drone.x, wish.y - drone.y)
        if distance > ahead:
            wish.x = drone.x + (wish.x - drone.x) * ahead / distance
            wish.y = drone.y + (wish.y - drone.y) * ahead / distance
    least, most = _allowed_heights(index, drone, wish, ledger, site)
    if wish.cause == Cause.NONE and not least - CUT_M <= wish.z <= most + CUT_M:
        wish.cause = Cause.HEIGHT_LIMIT.value
    if not least <= wish.z <= most:
        wish.z, wish.vertical_speed = min(most, max(least, wish.z)), 0
    if not 0 < wish.vertical_speed <= performance.climb:  # a slope is flown through the levels
        wish.z = next_height(drone, wish.z, target, performance, site)
