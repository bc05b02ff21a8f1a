"""The quickest way among drones that stand still: around them, or over parked ones if a drone can jump so far."""

import math
from enum import IntEnum

import numpy as np

from reflex_supervisor.core.airspace import Physics
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.energy import leg_cost
from reflex_supervisor.core.geometry import chord, distance_to_segment, length, segments_within
from reflex_supervisor.core.journeys import hop_seconds
from reflex_supervisor.core.table import Floats, Ints, Rows, Table
from reflex_supervisor.core.vocabulary import NOBODY

CORNER_S = 4.0  # what a turn on the way costs
PUSH_S = 25.0  # and each drone that must make way
JUMP_SPARE_S = 0.4
EDGE_M = 0.1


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
def first_free(x: float, y: float, east: float, north: float, along_m: float, discs: Rows) -> float:
    """How far along a ray, from `along_m` on, the first place outside every parked disc lies."""
    moved = True
    while moved:
        moved = False
        for disc in discs:
            enters_m, leaves_m = chord(x, y, east, north, disc.x, disc.y, disc.radius)
            if disc.kind == Kind.PARKED and enters_m < along_m < leaves_m:
                along_m, moved = leaves_m + EDGE_M, True
    return along_m


@kernel
def _can_jump_along(x: float, y: float, to_x: float, to_y: float, discs: Rows, physics: Physics) -> bool:
    performance, site, winds = physics
    distance = max(length(to_x - x, to_y - y), 1e-9)
    east, north = (to_x - x) / distance, (to_y - y) / distance
    for disc in discs:
        enters_m, leaves_m = chord(x, y, east, north, disc.x, disc.y, disc.radius)
        if disc.kind == Kind.PARKED and enters_m < distance and leaves_m > max(enters_m, 0.0):
            start_m = max(enters_m, 0.0)
            end_m = first_free(x, y, east, north, start_m + 1e-6, discs)
            seconds = hop_seconds(
                x + start_m * east, y + start_m * north, x + end_m * east, y + end_m * north, performance, winds
            )
            if end_m > distance + 2 * EDGE_M or seconds + site.lifetime_s + JUMP_SPARE_S > site.link_loss_s:
                return False
    return True


@kernel
def leg_seconds(leg: Floats, discs: Rows, walls: Floats, physics: Physics) -> float:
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
    return seconds if _can_jump_along(x, y, to_x, to_y, discs, physics) else math.inf


@kernel
def quickest_way(places: Floats, onward_s: Floats, discs: Rows, walls: Floats, physics: Physics) -> Ints:
    """From the first place to one whose `onward_s` is finite, by Dijkstra's method; empty if there is no way."""
    seconds, before = np.full(len(places), math.inf), np.full(len(places), NOBODY)
    done, leg = np.zeros(len(places), np.bool_), np.empty(4)
    seconds[0], here, best, least = 0.0, 0, NOBODY, math.inf
    while here != NOBODY and seconds[here] < least:
        done[here] = True
        if seconds[here] + onward_s[here] < least:
            best, least = here, seconds[here] + onward_s[here]
        following = NOBODY
        for place in range(len(places)):
            if done[place]:
                continue
            leg[0], leg[1], leg[2], leg[3] = places[here, 0], places[here, 1], places[place, 0], places[place, 1]
            at_best = seconds[here] + CORNER_S + length(leg[2] - leg[0], leg[3] - leg[1]) / physics[0].speed
            if at_best < min(seconds[place], least):
                total = seconds[here] + leg_seconds(leg, discs, walls, physics)
                if total < seconds[place]:
                    seconds[place], before[place] = total, here
            if seconds[place] < (math.inf if following == NOBODY else seconds[following]):
                following = place
        here = following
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
