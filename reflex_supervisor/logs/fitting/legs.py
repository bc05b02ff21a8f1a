"""Finds the legs that were flown from corner to corner, and flies them again in the kinematic mode."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.vocabulary import TICK_S
from reflex_supervisor.logs.fitting.flights import FlownTrack, stretches
from reflex_supervisor.runtime.simulation import Simulation

Corners = tuple[Point, Point, Point, Point]  # where it came from, the leg's two ends, and where it went on to

MOST_LEGS = 100  # different ones
_REACHED_M = 5.0  # a leg runs from this near its start to this near its end
_STRAIGHT_M = 4.0
_SHORTEST_M, _LONGEST_M = 15.0, 1500.0  # the second is of a leg with those beside it
_WAITING_MPS, _WAITING_S = 0.5, 2.0
_APART_M = 400.0


class TimedLeg(NamedTuple):
    corners: Corners
    seconds: float
    unseen: bool


def legs_of(flights: Sequence[FlownTrack], speed: float, acceleration: float) -> list[TimedLeg]:
    """Those that nothing seems to have hindered: between the mission's waypoints, or else the track's own corners."""
    legs = [leg for flight in flights for leg in _free_legs(flight, _laps(flight), speed, acceleration)]
    if not legs:
        legs = [leg for flight in flights for leg in _free_legs(flight, [_own_corners(flight)], speed, acceleration)]
    different = list(dict.fromkeys(leg.corners for leg in legs))
    kept = set(different[:: math.ceil(len(different) / MOST_LEGS) or 1])
    return [leg for leg in legs if leg.corners in kept]


def _laps(flight: FlownTrack) -> Iterator[list[tuple[Point, int]]]:
    """Each corner with the row at which it was reached, after the place where the lap began."""
    places, row = flight.track.position, 0
    came_from: Point = tuple(places[0, :2].round().tolist())
    while len(set(flight.route)) > 1:
        lap = [(came_from, row)]
        for point in flight.route:
            if (later := _first_near(places[row:], point)) is None:
                yield lap
                return
            row += later
            lap.append((point, row))
        if row == lap[0][1]:
            return
        came_from = flight.route[-1]
        yield lap


def _own_corners(flight: FlownTrack) -> list[tuple[Point, int]]:
    places, row, corners = flight.track.position, 0, []
    for x, y in shapely.LineString(places[:, :2]).simplify(_STRAIGHT_M, preserve_topology=False).coords:
        row += _first_near(places[row:], (x, y)) or 0
        corners.append(((round(x, 1), round(y, 1)), row))
    return corners


def _first_near(places: Floats, point: Point) -> int | None:
    for start in range(0, len(places), 1000):  # most are found long before the end of a flight
        if len(near := np.flatnonzero(np.hypot(*(places[start : start + 1000, :2] - point).T) <= _REACHED_M)):
            return start + int(near[0])
    return None


def _free_legs(
    flight: FlownTrack, laps: Iterable[list[tuple[Point, int]]], speed: float, acceleration: float
) -> Iterator[TimedLeg]:
    track = flight.track
    for lap in laps:
        for (before, _), (start, first), (end, last), (after, _) in zip(lap, lap[1:], lap[2:], lap[3:], strict=False):
            length_m, corners = math.dist(start, end), (before, start, end, after)
            if length_m < _SHORTEST_M or np.ptp(corners, axis=0).max() > _LONGEST_M or last <= first:
                continue
            flown = track[first : last + 1]
            waited = stretches(flown, flown.speed < _WAITING_MPS, _WAITING_S)
            is_direct = flown.covered_m[-1] < 1.1 * length_m + 2 * _REACHED_M
            is_brisk = flown.speed.max() > 0.85 * min(speed, 0.7 * math.sqrt(acceleration * length_m))
            if is_direct and is_brisk and not waited and flown.unseen.all() == flown.unseen.any():
                yield TimedLeg(corners, float(np.ptp(flown.time_s)), bool(flown.unseen[0]))


def predicted_s(legs: Sequence[TimedLeg], airframe: Mapping[str, float], settings: Mapping[str, Any]) -> Floats:
    """Each different leg gets a drone of its own, far from the others, which comes to it as the real one did."""
    different = list(dict.fromkeys(leg.corners for leg in legs))
    cell_m = max(np.ptp(corners, axis=0).max() for corners in different) + _APART_M
    routes = [
        np.subtract(corners, np.min(corners, axis=0)) + cell_m * np.array(divmod(number, 10))
        for number, corners in enumerate(different)
    ]
    scenario = {
        "name": "legs",
        "map": {
            "size": [10 * cell_m] * 2,
            "waypoints": {
                f"{number} {at}": route[at].tolist() for number, route in enumerate(routes) for at in (1, 2, 3)
            },
        },
        "airframes": {"fitted": {**airframe, "hover_drain": 1e-4, "distance_drain": 0}},
        "drones": [
            {
                "name": str(number),
                "pad": route[0].tolist(),
                "airframe": "fitted",
                "mission": [f"{number} {at}" for at in (1, 2, 3)],
            }
            for number, route in enumerate(routes)
        ],
    }
    simulation = Simulation(scenario, model="none", score=False, history=False, minutes=120, **settings)
    goals, drones = np.array(routes), np.arange(len(routes))
    reached, reached_s = np.zeros(len(routes), int), np.full((len(routes), 3), np.nan)
    for tick in itertools.count():
        if simulation.is_over or reached.min() == 2:
            break
        distances_m = np.hypot(*(simulation.step().position[:, :2] - goals[drones, reached + 1]).T)
        there = (distances_m <= _REACHED_M) & (reached < 2)
        reached_s[there, reached[there]] = tick * TICK_S
        reached += there
    simulation.close()
    seconds = dict(zip(different, reached_s[:, 1] - reached_s[:, 0], strict=True))
    return np.array([seconds[leg.corners] for leg in legs])
