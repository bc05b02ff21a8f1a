"""The stops of each mission and its detours, and the way between stops: around fences, and around wind where it pays."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.energy import leg_cost, stop_seconds
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.geometry import length
from reflex_supervisor.core.scenario import Point, Scenario
from reflex_supervisor.core.table import Floats, Row, Rows
from reflex_supervisor.supervisor.plans import Role, Stop

WIND_BERTH_M = 6.0


class Detour(NamedTuple):
    stops: list[Stop]
    seconds: float  # both beyond the direct leg's
    battery: float
    length_home_m: float  # from the entry, by way of the detour and the exit, to the pad


class Router:
    def __init__(self, scenario: Scenario, airspace: Airspace, avoids_wind: bool) -> None:
        self._scenario, self._airspace = scenario, airspace
        self._fence = Geofence(scenario.map.fence) if scenario.map.fence else None
        self._avoids_wind = avoids_wind and len(airspace.winds) > 0
        self.lap = functools.cache(self._lap)
        self.detours = functools.cache(self._detours)
        self._around_fence = functools.lru_cache(maxsize=10_000)(self._fence_vias)

    def allows(self, point: Point) -> bool:
        return self._fence is None or self._fence.allows(point, self._airspace.fence_margin_m)

    def transit_height(self, index: int) -> float:
        """For a way that the plan says nothing about: with heights of its own, the highest of them."""
        return max(self._scenario.drones[index].heights or [self._scenario.cruise_altitude])

    def connect(self, start: Point, stops: list[Stop], index: int) -> list[Stop]:
        """The stops with the points that lead to them. Only the ways to and from a mission avoid the wind."""
        route, first = [], self.lap(index)[0]
        for stop in stops:
            goal = (stop.x, stop.y)
            vias = self._around_fence(start, goal) if self._fence else []
            if self._avoids_wind and not self._fence and (stop is first or stop.role == Role.ZONE):
                airspace = self._airspace
                vias = _around_wind(
                    *start, *goal, airspace.performance.rows[index], airspace.site, airspace.winds.rows
                ).tolist()
            route += [*(Stop(x, y, stop.z, Role.VIA) for x, y in vias), stop]
            start = goal
        return route

    def _fence_vias(self, start: Point, goal: Point) -> list[Point]:
        # With no way around, the straight one ends at the backstop's hold, and then the battery rules.
        return (self._fence and self._fence.route(start, goal, self._airspace.fence_margin_m)) or []

    def _lap(self, index: int) -> list[Stop]:
        drone = self._scenario.drones[index]
        roles = {drone.corridor.leg - 1: Role.ENTRY, drone.corridor.leg: Role.EXIT} if drone.corridor else {}
        heights = drone.heights or [self._scenario.cruise_altitude] * len(drone.mission)
        stops: list[Stop] = []
        for number, (point, height) in enumerate(zip(self._scenario.route_of(drone), heights, strict=True)):
            # Plans clear hills by their heights: climb before a leg, and descend only after it.
            if drone.heights and (not stops or height > stops[-1].z):
                stops.append(Stop(*(stops[-1][:2] if stops else drone.pad), height, settles=True))
            elif drone.heights and height < stops[-1].z:
                stops.append(Stop(*point, stops[-1].z))
            stops.append(
                Stop(*point, height, roles.get(number, Role.WAYPOINT), settles=bool(stops) and height < stops[-1].z)
            )
        return [*stops[:-1], stops[-1]._replace(ends_lap=True)]

    def _detours(self, index: int) -> list[Detour]:
        drone, airspace = self._scenario.drones[index], self._airspace
        if drone.corridor is None:
            return []
        performance, route = airspace.performance.rows[index], self._scenario.route_of(drone)
        entry, exit_ = route[drone.corridor.leg - 1 : drone.corridor.leg + 1]

        def cost(points: list[Point]) -> Floats:
            legs = itertools.pairwise(points)
            flown = np.sum(
                [leg_cost(*a, *b, performance.speed, airspace.site, airspace.winds.rows) for a, b in legs], axis=0
            )
            turns_s = (len(points) - 2) * 0.7 * stop_seconds(performance.speed, performance)
            return np.array([flown[0] + turns_s, flown[1] + turns_s * airspace.site.hover_drain])

        height = self.transit_height(index)
        return [
            Detour(
                [Stop(*point, height) for point in points],
                *(cost([entry, *points, exit_]) - cost([entry, exit_])).tolist(),
                sum(math.dist(*leg) for leg in itertools.pairwise([entry, *points, exit_, drone.pad])),
            )
            for points in drone.corridor.alternates
        ]


@kernel
def _time_lost(x: float, y: float, to_x: float, to_y: float, performance: Row, site: Row, winds: Rows) -> float:
    """In flight, and in recharging what the flight drained."""
    seconds, battery = leg_cost(x, y, to_x, to_y, performance.speed, site, winds)
    return float(seconds + battery / site.charge_rate)


@kernel
def _around_wind(x: float, y: float, to_x: float, to_y: float, performance: Row, site: Row, winds: Rows) -> Floats:
    """No point, or the one corner of a wind zone that makes the way quickest."""
    least = _time_lost(x, y, to_x, to_y, performance, site, winds)
    best, distance = np.empty((0, 2)), length(to_x - x, to_y - y)
    for wind in winds:
        for at_x in (wind.west - WIND_BERTH_M, wind.east + WIND_BERTH_M):
            for at_y in (wind.south - WIND_BERTH_M, wind.north + WIND_BERTH_M):
                first, second = length(at_x - x, at_y - y), length(to_x - at_x, to_y - at_y)
                if first + second > 2 * distance or min(first, second) < 2 * WIND_BERTH_M:
                    continue
                cosine = ((at_x - x) * (to_x - at_x) + (at_y - y) * (to_y - at_y)) / (first * second)
                lost = math.acos(min(1.0, cosine)) / (math.pi / 2) * 1.25 * stop_seconds(performance.speed, performance)
                lost += _time_lost(x, y, at_x, at_y, performance, site, winds)
                lost += _time_lost(at_x, at_y, to_x, to_y, performance, site, winds)
                if lost < least - 0.5:
                    best, least = np.array([[at_x, at_y]]), lost
    return best
