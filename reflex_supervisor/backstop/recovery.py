"""The energy invariant, and the one contingency: stop, claim a column, and land in it."""

import math

import numpy as np

from reflex_supervisor.backstop.grants import clear_share
from reflex_supervisor.backstop.ledger import Ledger
from reflex_supervisor.backstop.volumes import (
    COMPASS,
    DOWN,
    EASTWARD,
    FACES,
    FAR_M,
    NORTHWARD,
    UP,
    outline,
    widest_face,
)
from reflex_supervisor.core.compiled import kernel, lean_kernel
from reflex_supervisor.core.energy import (
    SIDESTEP_M,
    contingency_cost,
    landing_cost,
    landing_seconds,
    leg_cost,
    stopping_cost,
    usable_battery,
    wind_at,
)
from reflex_supervisor.core.geometry import braking_point, length
from reflex_supervisor.core.table import Floats, Ints, Row, Rows
from reflex_supervisor.core.vocabulary import NOBODY

ZONE_SEARCH_M = 60.0
SEARCH_M = ZONE_SEARCH_M + 10  # no claim reaches farther than this beyond a drone's volume
CROWD, CROWD_M = 3, 45.0  # this many below, this near, may leave no column at all
COLUMNS_ENOUGH = 12  # of the 81 spots looked at; with fewer, a drone that could not outwait the crowd takes one now
CLAIM_SLACK_M = 1.5  # a drone never stops exactly over its spot
LAST_RESORT_RESERVE = 1.0
ZONE_RESERVE = 4.0  # kept in hand when flying on to an approved zone
_RING = np.column_stack((EASTWARD, NORTHWARD))[::2]
_PATTERN = np.vstack([[(0, 0)], *(share * SIDESTEP_M * _RING for share in (0.35, 0.7, 1, 1.5, 2))])


@kernel
def is_in_the_way(other: Row, drone: Row, site: Row) -> bool:
    """Of a landing: nearby, and below or on the same level."""
    near = length(other.x - drone.x, other.y - drone.y) < CROWD_M
    return bool(other.airborne and near and other.z < drone.z + site.vertical_separation)


@lean_kernel
def waiting_seconds(drone: Row, fleet: Rows, obstacles: Ints, performance: Row, site: Row) -> float:
    """One drone below is stepped around. A crowd must land first, which it does in parallel."""
    count, highest = 0, site.ground
    for other in obstacles:
        if other < len(fleet) and is_in_the_way(fleet[other], drone, site):
            count, highest = count + 1, max(highest, fleet[other].z)
    return min(1.0, count / CROWD) ** 2 * landing_seconds(highest, performance, site)


@lean_kernel
def battery_needed(drone: Row, target: Row, waiting_s: float, performance: Row, site: Row, winds: Rows) -> float:
    """To reach a target, stop there, and still land."""
    waiting = waiting_s * site.hover_drain * wind_at(target.x, target.y, winds, 0.0)[1]
    landing = contingency_cost(target.x, target.y, max(drone.z, target.z), performance, site, winds)
    return float(_cost_to_rest(drone, target.x, target.y, performance, site, winds) + waiting + landing)


@lean_kernel
def _cost_to_rest(drone: Row, x: float, y: float, performance: Row, site: Row, winds: Rows) -> float:
    """By way of the braking point, since momentum carries the drone there first."""
    stop_x, stop_y, _ = braking_point(drone, performance, 0.0)
    speed, onward = length(drone.vx, drone.vy), length(x - stop_x, y - stop_y)
    # Whatever speed does not point onward must be lost, and gained again.
    kept = max(0.0, (drone.vx * (x - stop_x) + drone.vy * (y - stop_y)) / max(onward, 1e-9))
    peak = min(performance.speed, math.sqrt(performance.acceleration * onward + kept * kept))
    return (
        leg_cost(drone.x, drone.y, stop_x, stop_y, performance.speed, site, winds)[1]
        + stopping_cost(stop_x, stop_y, speed, performance, site, winds)
        + leg_cost(stop_x, stop_y, x, y, performance.speed, site, winds)[1]
        + 3 * stopping_cost(x, y, max(0.0, peak - kept), performance, site, winds) * (peak > kept + 1)
    )


@kernel
def _candidates(drone: Row, target: Row, zones: Floats, performance: Row, site: Row, winds: Rows) -> Floats:
    """Affordable spots around its stop: first approved zones that the battery covers with ease, then the cheapest."""
    stop_x, stop_y, _ = braking_point(drone, performance, site.round_trip_s)
    if length(target.x - drone.x, target.y - drone.y) < length(stop_x - drone.x, stop_y - drone.y) + CLAIM_SLACK_M:
        stop_x, stop_y = target.x, target.y
    spots = np.empty((len(_PATTERN) + len(zones), 3))
    spots[: len(_PATTERN), 0], spots[: len(_PATTERN), 1] = stop_x + _PATTERN[:, 0], stop_y + _PATTERN[:, 1]
    spots[len(_PATTERN) :, :2] = zones
    battery, count = usable_battery(drone), 0
    for number in range(len(spots)):
        x, y = spots[number, 0], spots[number, 1]
        if length(x - stop_x, y - stop_y) < ZONE_SEARCH_M:
            cost = _cost_to_rest(drone, x, y, performance, site, winds)
            cost += landing_cost(x, y, max(drone.z, target.z), performance, site, winds)
            if cost < battery or number == 0:
                spots[count] = x, y, cost - 100 * (number >= len(_PATTERN) and battery - cost > ZONE_RESERVE)
                count += 1
    best_first: Floats = spots[np.argsort(spots[:count, 2], kind="mergesort")]
    return best_first


@kernel
def _outline_column(column: Floats, x: float, y: float, top: float) -> None:
    outline(column, x, y, -FAR_M, top)
    column[:COMPASS] += CLAIM_SLACK_M


@kernel
def clear_columns(
    most: int,
    index: int,
    drone: Row,
    target: Row,
    ledger: Ledger,
    obstacles: Ints,
    zones: Floats,
    performance: Row,
    site: Row,
    winds: Rows,
) -> Floats:
    """The best spots that are clear to the ground and can be reached now."""
    reach, paddings = ledger.reach, ledger.paddings
    start, end, column = np.empty(FACES), np.empty(FACES), np.empty(FACES)
    outline(start, target.x, target.y, target.z, target.z)
    spots, count = _candidates(drone, target, zones, performance, site, winds), 0
    for spot in spots:
        outline(end, spot[0], spot[1], target.z, target.z)
        clear = clear_share(index, start, end, reach, paddings, obstacles, False)[1] == NOBODY
        _outline_column(column, spot[0], spot[1], reach[index, UP])
        for other in obstacles:
            clear = clear and widest_face(column, paddings[index], reach[other], paddings[other], FACES)[1] >= 0
        spots[count] = spot
        count += clear
        if count == most:
            break
    return spots[:count]


@kernel
def columns_are_scarce(
    index: int,
    drone: Row,
    target: Row,
    ledger: Ledger,
    obstacles: Ints,
    zones: Floats,
    performance: Row,
    site: Row,
    winds: Rows,
) -> bool:
    clear = clear_columns(COLUMNS_ENOUGH, index, drone, target, ledger, obstacles, zones, performance, site, winds)
    return len(clear) < COLUMNS_ENOUGH


@kernel
def claim_column(index: int, x: float, y: float, ledger: Ledger) -> None:
    account = ledger.accounts[index]
    account.claimed, account.claim_x, account.claim_y = 1, x, y
    _outline_column(ledger.reach[len(ledger.accounts) + index], x, y, ledger.reach[index, UP])


@kernel
def take_column_as_last_resort(drone: Row, reach: Floats, performance: Row, site: Row, winds: Rows) -> bool:
    """With no column to be had and the battery at its end, a descent through others' air beats a certain fall."""
    if usable_battery(drone) > landing_cost(drone.x, drone.y, drone.z, performance, site, winds) + LAST_RESORT_RESERVE:
        return False
    reach[DOWN] = FAR_M
    return True
