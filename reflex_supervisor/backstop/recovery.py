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
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.energy import (
    SIDESTEP_M,
    contingency_cost,
    landing_cost,
    leg_cost,
    stopping_cost,
    usable_battery,
    wind_at,
)
from reflex_supervisor.core.geometry import length
from reflex_supervisor.core.table import Floats, Ints, Row, Rows
from reflex_supervisor.core.vocabulary import NOBODY

SEARCH_M = 70.0  # how far a drone may go for a column
WAIT_PER_DRONE_BELOW_S = 2.0
CLAIM_SLACK_M = 1.5  # a drone never stops exactly over its spot
LAST_RESORT_RESERVE = 1.0
_RINGS = np.array([0.35, 0.7, 1.0, 1.5, 2.0]) * SIDESTEP_M


@kernel
def drones_below(drone: Row, fleet: Rows, obstacles: Ints) -> int:
    count = 0
    for other in obstacles:
        count += other < len(fleet) and fleet[other].airborne == 1 and fleet[other].z < drone.z
    return count


@kernel
def battery_needed(drone: Row, target: Row, below: int, performance: Row, site: Row, winds: Rows) -> float:
    """To reach a target, stop there, and still land."""
    top = max(drone.z, target.z)
    waiting = below * WAIT_PER_DRONE_BELOW_S * site.hover_drain * wind_at(target.x, target.y, winds, 0.0)[1]
    return float(
        leg_cost(drone.x, drone.y, target.x, target.y, performance.speed, site, winds)[1]
        + stopping_cost(target.x, target.y, length(drone.vx, drone.vy), performance, site, winds)
        + contingency_cost(target.x, target.y, top, performance, site, winds)
        + waiting
    )


@kernel
def _candidates(drone: Row, target: Row, zones: Floats, performance: Row, site: Row, winds: Rows) -> Floats:
    """Spots around the target, best first: approved zones that the battery covers with ease, then the cheapest."""
    spots = [(target.x, target.y, 0.0)]
    for radius in _RINGS:
        for face in range(0, COMPASS, 2):
            spots.append((target.x + radius * EASTWARD[face], target.y + radius * NORTHWARD[face], 0.0))  # noqa: PERF401
    for x, y in zones:
        if length(x - target.x, y - target.y) < SEARCH_M - CLAIM_SLACK_M:
            spots.append((x, y, 1.0))
    ranked = np.array(spots)
    for spot in ranked:
        distance = length(spot[0] - target.x, spot[1] - target.y)
        speed = max(1.0, min(performance.speed, math.sqrt(distance * performance.acceleration)) / 2)
        cost = leg_cost(target.x, target.y, spot[0], spot[1], speed, site, winds)[1]
        cost += landing_cost(spot[0], spot[1], drone.z, performance, site, winds)
        spare = (
            usable_battery(drone) - cost - stopping_cost(drone.x, drone.y, performance.speed, performance, site, winds)
        )
        spot[2] = cost - 100 * (spot[2] == 1 and spare > 2 * LAST_RESORT_RESERVE) + 200 * (spare < -LAST_RESORT_RESERVE)
    best_first: Floats = ranked[np.argsort(ranked[:, 2], kind="mergesort")]
    return best_first


@kernel
def claim_column(
    index: int,
    drone: Row,
    target: Row,
    ledger: Ledger,
    obstacles: Ints,
    zones: Floats,
    performance: Row,
    site: Row,
    winds: Rows,
) -> int:
    """Claim a column that is clear to the ground and can be reached now; else return what blocks the best spot."""
    reach, paddings, account = ledger.reach, ledger.paddings, ledger.accounts[index]
    start, end, column = np.empty(FACES), np.empty(FACES), np.empty(FACES)
    outline(start, target.x, target.y, target.z, target.z)
    first_blocker = NOBODY
    for x, y, _ in _candidates(drone, target, zones, performance, site, winds):
        outline(end, x, y, target.z, target.z)
        blocker = clear_share(index, start, end, reach, paddings, obstacles, False)[1]
        outline(column, x, y, -FAR_M, reach[index, UP])
        column[:COMPASS] += CLAIM_SLACK_M
        for other in obstacles:
            if blocker == NOBODY and widest_face(column, paddings[index], reach[other], paddings[other], FACES)[1] < 0:
                blocker = other
        if blocker == NOBODY:
            reach[len(ledger.accounts) + index] = column
            account.claimed, account.claim_x, account.claim_y = 1, x, y
            return NOBODY
        if first_blocker == NOBODY:
            first_blocker = blocker
    return first_blocker


@kernel
def take_column_as_last_resort(drone: Row, reach: Floats, performance: Row, site: Row, winds: Rows) -> bool:
    """With no column to be had and the battery at its end, a descent through others' air beats a certain fall."""
    if usable_battery(drone) > landing_cost(drone.x, drone.y, drone.z, performance, site, winds) + LAST_RESORT_RESERVE:
        return False
    reach[DOWN] = FAR_M
    return True
