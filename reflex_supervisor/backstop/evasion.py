"""Keeps wishes out of the predicted paths of contacts. It only changes what is asked for; the grant still decides."""

import math

import numpy as np

from reflex_supervisor.backstop.clearance import keep
from reflex_supervisor.backstop.ledger import Ledger
from reflex_supervisor.backstop.shaping import is_free_to_move
from reflex_supervisor.backstop.stopping_places import free_air_share, share_before_taken_ground
from reflex_supervisor.backstop.volumes import EASTWARD, NORTHWARD
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.contacts import contacts_near, gap_during, project
from reflex_supervisor.core.energy import landing_seconds
from reflex_supervisor.core.geometry import braking_point, is_below_floor, length
from reflex_supervisor.core.table import Floats, Ints, Row, Rows
from reflex_supervisor.core.vocabulary import Cause, Verb

BERTH_M = 6.0
TURN_BACK_S = 1.5  # a contact may reverse at once, and a drone cannot
SHORTEST_LOOK_S, LONGEST_LOOK_S = 8.0, 30.0
SEARCH_M = 70.0  # how far along a way out the other drones' air is looked at
LATER_MATTERS_LESS = 0.05  # at the end of the look ahead, against now
INTRUSION_COST = 100.0  # in metres of progress, per square metre of intrusion into a berth
LEAD_M = 12.0
SWERVE_COST = 12.0  # for a way out at right angles to the last target, so that a choice of side is kept


@kernel
def relevant(drone: Row, contacts: Rows, site: Row) -> Rows:
    return contacts_near(drone, drone.ground + site.ceiling + site.vertical_separation, contacts, LONGEST_LOOK_S)


@kernel
def _berth(contact: Row, performance: Row, site: Row) -> float:
    return float(BERTH_M + performance.margin + (TURN_BACK_S + site.round_trip_s) * length(contact.vx, contact.vy))


@kernel
def _intrusion(track: Floats, contacts: Rows, performance: Row, site: Row) -> float:
    """Zero for a track that keeps every berth; more for a deeper, longer and sooner intrusion."""
    total, steps = 0.0, len(track) - 1
    for contact in contacts:
        berth = _berth(contact, performance, site)
        for step in range(steps):
            depth = berth - gap_during(track[step], track[step + 1], contact)
            if depth > 0:
                total += LATER_MATTERS_LESS ** (step / steps) * depth * (1 + depth)
    return total / steps


@kernel
def column_is_threatened(drone: Row, contacts: Rows, performance: Row, site: Row) -> bool:
    """Below the floor a drone cannot step aside, so it takes off or lands only if nothing is due there meanwhile."""
    seconds = landing_seconds(max(drone.z - drone.ground, site.floor), performance, site) + SHORTEST_LOOK_S / 2
    track = project(drone, drone.x, drone.y, performance.speed, seconds, performance)
    return _intrusion(track, contacts, performance, site) > 0


@kernel
def _look_seconds(contacts: Rows, performance: Row, site: Row) -> float:
    """Long enough to get out of the way of the widest."""
    seconds = SHORTEST_LOOK_S
    for contact in contacts:
        width_m = contact.radius + _berth(contact, performance, site)
        seconds = max(seconds, 1.5 * width_m / performance.speed + performance.speed / performance.acceleration)
    return min(seconds, LONGEST_LOOK_S)


@kernel
def _grantable(
    index: int, x: float, y: float, target: Row, ledger: Ledger, obstacles: Ints, site: Row
) -> tuple[float, float]:
    """Where the way to a point would end, if the others' air and ground stayed as they are."""
    looked_at = min(1.0, SEARCH_M / max(length(x - target.x, y - target.y), 1e-9))
    dx, dy = looked_at * (x - target.x), looked_at * (y - target.y)
    share = free_air_share(index, target.x + dx, target.y + dy, obstacles, ledger)
    share = min(share, share_before_taken_ground(index, target.x + dx, target.y + dy, obstacles, ledger, site))
    return (x, y) if share == 1 else (target.x + share * dx, target.y + share * dy)


@kernel
def find_way_out(
    index: int,
    drone: Row,
    goal: Floats,
    target: Row,
    contacts: Rows,
    ledger: Ledger,
    obstacles: Ints,
    performance: Row,
    site: Row,
) -> Floats:
    """`goal` is x, y and speed. Returns it if the way there is clear, else the best other one."""
    seconds = _look_seconds(contacts, performance, site)
    far_m = seconds * performance.speed
    last_m = max(length(target.x - drone.x, target.y - drone.y), 5.0)
    last_x, last_y = (target.x - drone.x) / last_m, (target.y - drone.y) / last_m
    best, least = goal, math.inf
    for option in range(-1, 2 * len(EASTWARD)):
        way, swerve = goal, 0.0
        if option >= 0:  # each compass point, far and near
            east, north = EASTWARD[option // 2], NORTHWARD[option // 2]
            distance = far_m / 6 if option % 2 else far_m
            way = np.array([drone.x + distance * east, drone.y + distance * north, performance.speed])
            swerve = 1 - east * last_x - north * last_y
        x, y = _grantable(index, way[0], way[1], target, ledger, obstacles, site)
        track = project(drone, x, y, way[2], seconds, performance)
        intrusion = _intrusion(track, contacts, performance, site)
        if x != way[0] or y != way[1]:  # whoever is in the way may move on
            unhindered = project(drone, way[0], way[1], way[2], seconds, performance)
            intrusion = max(intrusion, _intrusion(unhindered, contacts, performance, site))
        if option < 0 and intrusion == 0:
            return goal
        cost = INTRUSION_COST * intrusion + SWERVE_COST * swerve
        cost += length(goal[0] - track[-1, 1], goal[1] - track[-1, 2])
        if cost < least:
            best, least = way, cost
    return best


@kernel
def lead(drone: Row, way: Floats, performance: Row, site: Row) -> tuple[float, float]:
    """The next target on a way out. It lies on from the braking point: one short of that only makes a drone brake."""
    x, y, _ = braking_point(drone, performance, site.round_trip_s)
    share = min(1.0, LEAD_M / max(length(way[0] - x, way[1] - y), 1e-9))
    return x + share * (way[0] - x), y + share * (way[1] - y)


@kernel
def avoid(
    now_s: float,
    index: int,
    drone: Row,
    wish: Row,
    goal: Floats,
    contacts: Rows,
    obstacles: Ints,
    ledger: Ledger,
    performance: Row,
    site: Row,
) -> None:
    near, target = relevant(drone, contacts, site), ledger.targets[index]
    if wish.verb == Verb.TAKEOFF and target.verb == Verb.STAY and column_is_threatened(drone, near, performance, site):
        keep(wish, target, Cause.CONTACT.value)
    if not is_free_to_move(now_s, drone, target, site) or is_below_floor(drone, site):
        return
    if wish.verb == Verb.LAND and column_is_threatened(drone, near, performance, site):
        keep(wish, target, Cause.CONTACT.value)
    if wish.verb == Verb.GOTO and not ledger.accounts[index].suspect:
        way = find_way_out(index, drone, goal, target, near, ledger, obstacles, performance, site)
        if (way != goal).any():
            wish.x, wish.y = lead(drone, way, performance, site)
            wish.speed, wish.cause, goal[0], goal[1] = way[2], Cause.CONTACT.value, way[0], way[1]
