"""The stops of each mission and its detours, and the way between them: around fences, and wind where that pays."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np
import shapely

from reflex_supervisor.core.airspace import FENCE_SLACK_M, Airspace
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.energy import calm_drain, leg_cost, stop_seconds, takeoff_cost
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.geometry import length, turn_share
from reflex_supervisor.core.scenario import Point, Scenario
from reflex_supervisor.core.table import Floats, Mask, Row, Rows
from reflex_supervisor.core.vocabulary import ZONE_RADIUS_M
from reflex_supervisor.supervisor.budget import route_budget
from reflex_supervisor.supervisor.plans import Role, Stop, Stops

WIND_BERTH_M = 6.0
STRAIGHT_LAP_LIMIT = 92.0  # per cent of a battery, reserve included
SKIRTING_DREAD = 6.0  # how much more than its cost the wind counts to a drone that must stay out of it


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
        self._must_skirt_wind = functools.cache(self._lap_is_too_long)
        self._around_fence = functools.lru_cache(maxsize=10_000)(self._fence_vias)
        self._around_wind = functools.lru_cache(maxsize=10_000)(self._wind_vias)
        self.lap_needs = functools.cache(self._lap_needs)

    def allows(self, point: Point) -> bool:
        return self._fence is None or self._fence.allows(point, self._airspace.fence_margin_m)

    def are_inside(self, points: Floats) -> Mask:
        """Whether drones can stop there, with a little to spare."""
        if self._fence is None:
            return np.ones(len(points), np.bool_)
        region = self._fence.free_region(self._airspace.fence_margin_m - FENCE_SLACK_M / 2 + 0.1)
        return shapely.contains_xy(region, points)

    def walls_near(self, points: Floats, within_m: float) -> Floats:
        """Rows of x1, y1, x2, y2."""
        if self._fence is None:
            return np.empty((0, 4))
        walls, tree = self._walls
        return walls[np.sort(tree.query(_box_around(points, within_m)))]

    def corners_near(self, points: Floats, within_m: float) -> Floats:
        """Where a way around the fence may turn."""
        corners = self._fence.turning_points(self._airspace.fence_margin_m) if self._fence else np.empty((0, 2))
        return corners[shapely.intersects_xy(_box_around(points, within_m), *corners.T)]

    def edge_near(self, points: Floats, within_m: float) -> Floats:
        """Places along the inside of the fence."""
        if self._fence is None:
            return np.empty((0, 2))
        edge = shapely.boundary(self._fence.free_region(self._airspace.fence_margin_m))
        near = shapely.clip_by_rect(edge, *_box_around(points, within_m).bounds)
        return shapely.get_coordinates(near.segmentize(self._airspace.flying_gap_m / 2))

    def room_to_pass(self) -> shapely.Geometry:
        """The part of the fenced region in which two drones fit side by side, with its corners."""
        half_m = self._airspace.flying_gap_m / 2
        core = (self._fence or Geofence(None)).free_region(self._airspace.fence_margin_m + half_m)
        return shapely.buffer(core, 2 * half_m)

    @functools.cached_property
    def _walls(self) -> tuple[Floats, shapely.STRtree]:
        walls = self._fence.walls() if self._fence else np.empty((0, 4))
        return walls, shapely.STRtree(np.asarray(shapely.linestrings(walls.reshape(-1, 2, 2))))

    def transit_height(self, index: int) -> float:
        """For a way that the plan says nothing about: with heights of its own, the highest of them."""
        return max(self._scenario.drones[index].heights or [self._scenario.cruise_altitude])

    def connect(self, start: Point, stops: list[Stop], index: int) -> list[Stop]:
        """The stops with the points that lead to them. A mission's own legs are straight if the battery allows."""
        route, first = [], self.lap(index)[0]
        skirts = self._avoids_wind and self._must_skirt_wind(index)
        for stop in self._without_the_pad(start, stops, index):
            goal, vias = (stop.x, stop.y), []
            if self._fence:
                vias = self._around_fence(start, goal)
            elif self._avoids_wind and (stop is first or stop.role == Role.ZONE or (skirts and stop.role != Role.EXIT)):
                vias = self._around_wind(start, goal, index)
            for x, y in vias:
                route.append(Stop(x, y, stop.z, Role.VIA))
            route.append(stop)
            start = goal
        return route

    def _without_the_pad(self, start: Point, stops: list[Stop], index: int) -> list[Stop]:
        """A lap with heights begins with a climb over the pad. From elsewhere, the way to it is not the plan's."""
        lap = self.lap(index)
        if self._scenario.drones[index].heights is None or lap[0] not in stops:
            return stops
        at = stops.index(lap[0])
        here, height = stops[at - 1][:2] if at else start, self.transit_height(index)
        if math.dist(here, lap[0][:2]) < ZONE_RADIUS_M:
            return stops
        return [*stops[:at], Stop(*here, height, settles=1), Stop(*lap[1][:2], height), *stops[at + 1 :]]

    def needs(self, index: int, stops: list[Stop]) -> float:
        """The battery for these stops, from hovering at the first."""
        airspace, rows = self._airspace, np.array(stops, Stops.row_type)
        return route_budget(
            *stops[0][:3], 0.0, rows, airspace.performance.rows[index], airspace.site, airspace.winds.rows
        )[1]

    def needs_from(self, zone: Point, index: int) -> float:
        """The battery for a takeoff there and one lap."""
        airspace, lap = self._airspace, self.lap(index)
        takeoff = takeoff_cost(*zone, airspace.performance.rows[index], airspace.site, airspace.winds.rows)
        return takeoff + self.needs(index, [Stop(*zone, lap[0].z), *self.connect(zone, lap, index)])

    def _lap_needs(self, index: int) -> float:
        """From the first waypoint on, with its cheapest detour."""
        lap = self.lap(index)
        return self.needs(index, self.connect(lap[0][:2], lap, index)) + self.detour_battery(index)

    def _lap_is_too_long(self, index: int) -> bool:
        airspace, lap = self._airspace, self.lap(index)
        takeoff = takeoff_cost(*lap[0][:2], airspace.performance.rows[index], airspace.site, airspace.winds.rows)
        return takeoff + self.needs(index, lap) + self.detour_battery(index) > STRAIGHT_LAP_LIMIT

    def detour_battery(self, index: int) -> float:
        """What the cheapest detour adds."""
        return max(0.0, min((detour.battery for detour in self.detours(index)), default=0.0))

    def _fence_vias(self, start: Point, goal: Point) -> list[Point]:
        # With no way around, the straight one ends at the backstop's hold, and then the battery rules.
        return (self._fence and self._fence.route(start, goal, self._airspace.fence_margin_m)) or []

    def _wind_vias(self, start: Point, goal: Point, index: int) -> list[Point]:
        airspace, dread = self._airspace, SKIRTING_DREAD if self._must_skirt_wind(index) else 1.0
        corners = _around_wind(
            *start, *goal, dread, airspace.performance.rows[index], airspace.site, airspace.winds.rows
        )
        return [(x, y) for x, y in corners.tolist()]

    def _lap(self, index: int) -> list[Stop]:
        drone = self._scenario.drones[index]
        roles = {drone.corridor.leg - 1: Role.ENTRY, drone.corridor.leg: Role.EXIT} if drone.corridor else {}
        heights = drone.heights or [self._scenario.cruise_altitude] * len(drone.mission)
        stops: list[Stop] = []
        for number, (point, height) in enumerate(zip(self._scenario.route_of(drone), heights, strict=True)):
            # Plans clear hills by their heights: climb before a leg, and descend only after it.
            if drone.heights and (not stops or height > stops[-1].z):
                stops.append(Stop(*(stops[-1][:2] if stops else drone.pad), height, settles=1))
            stops.append(Stop(*point, max(height, stops[-1].z) if stops else height, roles.get(number, Role.WAYPOINT)))
            if height < stops[-1].z:
                stops.append(Stop(*point, height, settles=-1))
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
                [leg_cost(*a, *b, performance.speed, performance, airspace.winds.rows) for a, b in legs], axis=0
            )
            turns_s = (len(points) - 2) * 0.7 * stop_seconds(performance.speed, performance)
            return np.array([flown[0] + turns_s, flown[1] + turns_s * performance.hover_drain])

        height, detours = self.transit_height(index), []
        for points in drone.corridor.alternates:
            seconds, battery = (cost([entry, *points, exit_]) - cost([entry, exit_])).tolist()
            length_home_m = sum(math.dist(*leg) for leg in itertools.pairwise([entry, *points, exit_, drone.pad]))
            detours.append(Detour([Stop(*point, height) for point in points], seconds, battery, length_home_m))
        return detours


def _box_around(points: Floats, within_m: float) -> shapely.Polygon:
    (west, south), (east, north) = points.min(axis=0) - within_m, points.max(axis=0) + within_m
    return shapely.box(float(west), float(south), float(east), float(north))


@kernel
def _time_lost(path: Floats, dread: float, performance: Row, site: Row, winds: Rows) -> float:
    """In flight, and in recharging what the flight drained."""
    lost, speed = 0.0, performance.speed
    for leg in range(len(path) - 1):
        (x, y), (to_x, to_y) = path[leg], path[leg + 1]
        distance = length(to_x - x, to_y - y)
        if distance < 2 * WIND_BERTH_M and len(path) > 2:
            return math.inf
        seconds, battery = leg_cost(x, y, to_x, to_y, speed, performance, winds)
        calm = distance / speed * (1 + calm_drain(speed, performance) / performance.charge_rate)
        lost += calm + dread * (seconds + battery / performance.charge_rate - calm)
        if leg:
            share = turn_share(path[leg - 1, 0], path[leg - 1, 1], x, y, to_x, to_y)
            lost += 0.5 + share * stop_seconds(speed, performance) * (
                1 + performance.hover_drain / performance.charge_rate
            )
    return lost


@kernel
def _around_wind(
    x: float, y: float, to_x: float, to_y: float, dread: float, performance: Row, site: Row, winds: Rows
) -> Floats:
    """No point, or the one or two corners of a wind zone that make the way quickest."""
    best = np.empty((2, 2))
    best[0], best[1] = (x, y), (to_x, to_y)
    least = _time_lost(best, dread, performance, site, winds)
    for wind in winds:
        if (
            wind.west > max(x, to_x)
            or wind.east < min(x, to_x)
            or wind.south > max(y, to_y)
            or wind.north < min(y, to_y)
        ):
            continue
        xs = (wind.west - WIND_BERTH_M, wind.east + WIND_BERTH_M)
        ys = (wind.south - WIND_BERTH_M, wind.north + WIND_BERTH_M)
        for first in range(4):
            for second in range(4):
                path = np.empty((3 + (first != second), 2))
                path[0], path[-1] = (x, y), (to_x, to_y)
                path[1], path[-2] = (xs[first % 2], ys[first // 2]), (xs[second % 2], ys[second // 2])
                lost = _time_lost(path, dread, performance, site, winds)
                if lost < least:
                    best, least = path, lost
    return best[1:-1]
