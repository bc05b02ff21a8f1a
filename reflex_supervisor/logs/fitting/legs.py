"""Finds the legs that were flown from corner to corner, and flies them again in the kinematic mode."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Floats
from reflex_supervisor.logs.fitting.flights import FlownTrack, stretches
from reflex_supervisor.runtime.simulation import Simulation

MOST_LEGS = 100  # different ones
_REACHED_M = 5.0  # a leg runs from this near its start to this near its end
_STRAIGHT_M = 4.0
_SHORTEST_M, _LONGEST_M = 15.0, 1500.0  # the second is of a leg with those beside it
_WAITING_MPS, _WAITING_S = 0.5, 2.0
_APART_M = 400.0


class LegCourse(NamedTuple):
    """The least that a drone must fly to come to a leg, and to leave it, as the real one did."""

    points: tuple[Point, ...]  # a pad, and then a mission that loops
    start: int = 1  # the leg is from this point to the next one flown

    @property
    def ends(self) -> tuple[Point, Point]:
        return self.points[self.start], self.points[self.start % (len(self.points) - 1) + 1]


class TimedLeg(NamedTuple):
    course: LegCourse
    seconds: float
    unseen: bool


_Passage = tuple[LegCourse, int, int]  # with the rows of the track at which the leg's two ends were reached


def legs_of(flights: Sequence[FlownTrack], speed: float, acceleration: float) -> list[TimedLeg]:
    """Those that nothing seems to have hindered: between the mission's waypoints, or else the track's own corners."""
    for passages in (_along_the_mission, _along_the_track):
        legs = [leg for flight in flights for leg in _free_legs(flight, passages(flight), speed, acceleration)]
        if legs:
            break
    different = list(dict.fromkeys(leg.course for leg in legs))
    kept = set(different[:: math.ceil(len(different) / MOST_LEGS) or 1])
    return [leg for leg in legs if leg.course in kept]


def _along_the_mission(flight: FlownTrack) -> Iterator[_Passage]:
    """A lap's end is flown otherwise than a waypoint, so the legs on either side of it get courses with one."""
    places, route = flight.track.position, flight.route
    row = _first_near(places, route[0]) if len(set(route)) > 2 else None
    came_from: Point = tuple(places[0, :2].round().tolist())
    for step in itertools.cycle(range(len(route))):
        if row is None:
            return
        later = _first_near(places[row + 1 :], route[(step + 1) % len(route)])
        if later is None:
            return
        course = LegCourse((came_from, *route[step : step + 3]))
        if step == len(route) - 1:
            mission = route if len(route) <= 4 else (*route[:2], *route[-2:])
            course = LegCourse((route[-1], *mission), len(mission))
        yield course, row, row + 1 + later
        came_from, row = route[step], row + 1 + later


def _along_the_track(flight: FlownTrack) -> Iterator[_Passage]:
    places, rows, corners = flight.track.position, [0], []
    for x, y in shapely.LineString(places[:, :2]).simplify(_STRAIGHT_M, preserve_topology=False).coords:
        rows.append(rows[-1] + (_first_near(places[rows[-1] :], (x, y)) or 0))
        corners.append((round(x, 1), round(y, 1)))
    for first in range(len(corners) - 3):
        yield LegCourse(tuple(corners[first : first + 4])), rows[first + 2], rows[first + 3]


def _first_near(places: Floats, point: Point) -> int | None:
    for start in range(0, len(places), 1000):  # most are found long before the end of a flight
        if len(near := np.flatnonzero(np.hypot(*(places[start : start + 1000, :2] - point).T) <= _REACHED_M)):
            return start + int(near[0])
    return None


def _free_legs(
    flight: FlownTrack, passages: Iterable[_Passage], speed: float, acceleration: float
) -> Iterator[TimedLeg]:
    for course, first, last in passages:
        length_m = math.dist(*course.ends)
        if length_m < _SHORTEST_M or np.ptp(course.points, axis=0).max() > _LONGEST_M or last <= first:
            continue
        flown = flight.track[first : last + 1]
        waited = stretches(flown, flown.speed < _WAITING_MPS, _WAITING_S)
        is_direct = flown.covered_m[-1] < 1.1 * length_m + 2 * _REACHED_M
        is_brisk = flown.speed.max() > 0.85 * min(speed, 0.7 * math.sqrt(acceleration * length_m))
        if is_direct and is_brisk and not waited and flown.unseen.all() == flown.unseen.any():
            yield TimedLeg(course, float(np.ptp(flown.time_s)), bool(flown.unseen[0]))


def predicted_s(legs: Sequence[TimedLeg], airframe: Mapping[str, float], settings: Mapping[str, Any]) -> Floats:
    """Each different course gets a drone of its own, far from the others. NaN for a leg that is never flown."""
    courses = list(dict.fromkeys(leg.course for leg in legs))
    cell_m = max(np.ptp(course.points, axis=0).max() for course in courses) + _APART_M
    routes = [
        (np.subtract(points, np.min(points, axis=0)) + cell_m * np.array(divmod(number, 10))).tolist()
        for number, (points, _) in enumerate(courses)
    ]
    simulation = Simulation(_site(routes, airframe), model="none", score=False, history=False, minutes=30, **settings)
    ahead = [(route[1:] * 2)[: course.start + 1] for route, course in zip(routes, courses, strict=True)]
    reached_s: list[list[float]] = [[] for _ in courses]
    while any(ahead) and not simulation.is_over:
        places = simulation.step().position[:, :2].tolist()
        for place, points, times_s in zip(places, ahead, reached_s, strict=True):
            if points and math.dist(place, points[0]) <= _REACHED_M:
                del points[0]
                times_s.append(simulation.time_s)
    simulation.close()
    seconds = {
        course: math.nan if points else times_s[-1] - times_s[-2]
        for course, points, times_s in zip(courses, ahead, reached_s, strict=True)
    }
    return np.array([seconds[leg.course] for leg in legs])


def _site(routes: Sequence[list[list[float]]], airframe: Mapping[str, float]) -> dict[str, Any]:
    missions = [{f"{number} {at}": point for at, point in enumerate(route[1:])} for number, route in enumerate(routes)]
    return {
        "name": "legs",
        "loop": True,
        "map": {"size": [1, 1], "waypoints": {name: point for mission in missions for name, point in mission.items()}},
        "airframes": {"fitted": {**airframe, "hover_drain": 1e-4, "distance_drain": 0}},
        "drones": [
            {"name": str(number), "pad": route[0], "airframe": "fitted", "mission": list(mission)}
            for number, (route, mission) in enumerate(zip(routes, missions, strict=True))
        ],
    }
