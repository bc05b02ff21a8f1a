"""The quickest way among drones that stand still: around them, or over parked ones if a drone can jump so far."""

import math
from enum import IntEnum

import numpy as np

from reflex_supervisor.core.airspace import Physics
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.energy import leg_cost
from reflex_supervisor.core.geometry import chord, distance_to_segment, length, segments_within
from reflex_supervisor.core.ground import COVER_CELL_M, Cover, Ground, cover_at
from reflex_supervisor.core.table import Floats, Ints, Row, Rows, Table
from reflex_supervisor.core.vocabulary import NOBODY, ROUNDNESS
from reflex_supervisor.routes.crossings import can_jump, ground_seconds

CORNER_S = 4.0  # what a turn on the way costs
PUSH_S = 25.0  # and each drone that must make way
EDGE_M = 0.1
LEGS_PER_PLACE = 60
FACE_ANGLE = 2 * math.acos(1 / ROUNDNESS)
WALL_BULGE_M = 0.5  # a wall's outline bulges too


class Kind(IntEnum):
    SOLID = 0
    MOVABLE = 1  # it can be asked to make way
    PARKED = 2  # it can be flown over, without a stop


class Discs(Table):
    """The ground from which others bar a drone."""

    x: Floats
    y: Floats
    radius: Floats
    kind: Floats  # Kind
    drone: Floats


@kernel
def first_free(
    x: float, y: float, east: float, north: float, along_m: float, discs: Rows, ground: Ground, site: Row
) -> float:
    """How far along a ray, from `along_m` on, the first place lies that is outside every parked disc and landable."""
    moved = True
    while moved:
        moved = False
        while cover_at(x + along_m * east, y + along_m * north, 0.0, ground, site) == Cover.PASSING:
            along_m += COVER_CELL_M
        for disc in discs:
            enters_m, leaves_m = chord(x, y, east, north, disc.x, disc.y, disc.radius)
            if disc.kind == Kind.PARKED and enters_m < along_m < leaves_m:
                along_m, moved = leaves_m + EDGE_M, True
    return along_m


@kernel
def _fits_between_walls(x: float, y: float, to_x: float, to_y: float, walls: Floats, margin_m: float) -> bool:
    """A jump is reserved whole, and its outline bulges unless it runs along one of the backstop's compass points."""
    askew = math.atan2(to_y - y, to_x - x) % FACE_ANGLE
    bulge_m = length(to_x - x, to_y - y) * math.sin(askew) * math.sin(FACE_ANGLE - askew) / math.sin(FACE_ANGLE)
    for wall in walls:
        for share in askew / FACE_ANGLE, 1 - askew / FACE_ANGLE:
            at_x, at_y = x + share * (to_x - x), y + share * (to_y - y)
            if distance_to_segment(at_x, at_y, wall[0], wall[1], wall[2], wall[3]) < margin_m + bulge_m + WALL_BULGE_M:
                return False
    return True


@kernel
def _can_jump_along(leg: Floats, discs: Rows, walls: Floats, ground: Ground, physics: Physics) -> bool:
    x, y, to_x, to_y = leg
    site, distance = physics[1], max(length(to_x - x, to_y - y), 1e-9)
    east, north = (to_x - x) / distance, (to_y - y) / distance
    for disc in discs:
        enters_m, leaves_m = chord(x, y, east, north, disc.x, disc.y, disc.radius)
        if disc.kind == Kind.PARKED and enters_m < distance and leaves_m > max(enters_m, 0.0):
            start_m = max(0.0, -first_free(x, y, -east, -north, EDGE_M - enters_m, discs, ground, site) + EDGE_M)
            end_m = first_free(x, y, east, north, max(enters_m, 0.0) + 1e-6, discs, ground, site)
            jump = x + start_m * east, y + start_m * north, x + end_m * east, y + end_m * north
            if end_m > distance + 2 * EDGE_M or not can_jump(jump[0], jump[1], jump[2], jump[3], physics):
                return False
            if not _fits_between_walls(jump[0], jump[1], jump[2], jump[3], walls, physics[0].margin):
                return False
    return True


@kernel
def leg_seconds(leg: Floats, discs: Rows, walls: Floats, height: float, ground: Ground, physics: Physics) -> float:
    """Infinite if it cannot be flown. From too near a drone or a wall, it must come no nearer."""
    (x, y, to_x, to_y), (performance, _, winds) = leg, physics
    seconds = CORNER_S + leg_cost(x, y, to_x, to_y, performance.speed, performance, winds)[0]
    for disc in discs:
        if disc.kind != Kind.PARKED:
            radius = min(disc.radius, length(disc.x - x, disc.y - y) - 1e-3)
            if distance_to_segment(disc.x, disc.y, x, y, to_x, to_y) < radius:
                if disc.kind == Kind.SOLID:
                    return math.inf
                seconds += PUSH_S
    gap_m = performance.margin + 1.0
    for number in range(len(walls)):
        wall = walls[number]
        if segments_within(leg, wall, gap_m):
            start_m = distance_to_segment(x, y, wall[0], wall[1], wall[2], wall[3])
            if start_m >= gap_m or segments_within(leg, wall, start_m - 1e-3):
                return math.inf
    if not _can_jump_along(leg, discs, walls, ground, physics):
        return math.inf
    return float(seconds + ground_seconds(x, y, to_x, to_y, height, ground, physics))


@kernel
def _at_best(places: Floats, first: int, second: int, speed: float) -> float:
    return CORNER_S + length(places[second, 0] - places[first, 0], places[second, 1] - places[first, 1]) / speed


@kernel
def quickest_way(
    places: Floats, onward_s: Floats, discs: Rows, walls: Floats, height: float, ground: Ground, physics: Physics
) -> Ints:
    """From the first place to one whose `onward_s` is finite; empty if there is no way.

    It is an A* search that takes each leg at its best, and prices it only once it lies on the most promising way.
    Legs over the ground are dear to price, so there a search among drones, which is soon repeated, gives up early.
    """
    count, speed, priced = len(places), physics[0].speed, 0
    most_priced = (
        LEGS_PER_PLACE * count if len(discs) and (physics[1].has_cover or physics[1].has_relief) else count * count
    )
    seconds, before, left_s = np.full(count, math.inf), np.full(count, NOBODY), onward_s.copy()
    done, legs_s, leg = np.zeros(count, np.bool_), np.full((count, count), math.nan), np.empty(4)
    for goal in range(count):
        for place in range(count if onward_s[goal] < math.inf else 0):
            left_s[place] = min(left_s[place], _at_best(places, place, goal, speed) + onward_s[goal])
    seconds[0], best, least = 0.0, NOBODY, math.inf
    while True:
        here, promise_s = NOBODY, least
        for place in range(count):
            if not done[place] and seconds[place] + left_s[place] < promise_s:
                here, promise_s = place, seconds[place] + left_s[place]
        if here == NOBODY or priced > most_priced:
            break
        last = before[here]
        if last != NOBODY and math.isnan(legs_s[here, last]):
            leg[0], leg[1], leg[2], leg[3] = places[last, 0], places[last, 1], places[here, 0], places[here, 1]
            legs_s[here, last], seconds[here] = leg_seconds(leg, discs, walls, height, ground, physics), math.inf
            priced += 1
            for place in range(count):
                if done[place]:
                    leg_s = (
                        _at_best(places, place, here, speed) if math.isnan(legs_s[here, place]) else legs_s[here, place]
                    )
                    if seconds[place] + leg_s < seconds[here]:
                        seconds[here], before[here] = seconds[place] + leg_s, place
            continue
        done[here] = True
        if seconds[here] + onward_s[here] < least:
            best, least = here, seconds[here] + onward_s[here]
        for place in range(count):
            if not done[place] and seconds[here] + _at_best(places, here, place, speed) < seconds[place]:
                seconds[place], before[place] = seconds[here] + _at_best(places, here, place, speed), here
    way = [0][:0]
    while best != NOBODY:
        way.insert(0, best)
        best = before[best]
    return np.array(way)


@kernel
def gap_between(path: Floats, other: Floats) -> float:
    """Of two lines of points, to the nearest metre or so; one point is a line too."""
    least, a, b = math.inf, np.empty(4), np.empty(4)
    for first in range(max(1, len(path) - 1)):
        for second in range(max(1, len(other) - 1)):
            a[0], a[1], b[0], b[1] = path[first, 0], path[first, 1], other[second, 0], other[second, 1]
            ends, other_ends = min(first + 1, len(path) - 1), min(second + 1, len(other) - 1)
            a[2], a[3], b[2], b[3] = path[ends, 0], path[ends, 1], other[other_ends, 0], other[other_ends, 1]
            if segments_within(a, b, 1e-3):
                return 0.0
            for end in (0, 2):
                least = min(least, distance_to_segment(a[end], a[end + 1], b[0], b[1], b[2], b[3]))
                least = min(least, distance_to_segment(b[end], b[end + 1], a[0], a[1], a[2], a[3]))
    return least


@kernel
def gaps_to(points: Floats, path: Floats) -> Floats:
    gaps = np.empty(len(points))
    for number in range(len(points)):
        gaps[number] = gap_between(points[number : number + 1], path)
    return gaps


def nearest_to(places: Floats, path: Floats, most: int) -> Floats:
    return places if len(places) <= most else places[np.argsort(gaps_to(places, path), kind="stable")[:most]]
