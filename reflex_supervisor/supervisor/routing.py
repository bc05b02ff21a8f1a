"""Each drone's task and detours, and the way between their stops: around obstacles, and wind where that pays."""

import dataclasses
import functools
import itertools
import math
import operator
from typing import NamedTuple

import numpy as np

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.energy import leg_cost, stop_seconds, takeoff_cost
from reflex_supervisor.core.scenario import Point, Scenario
from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.vocabulary import ZONE_RADIUS_M
from reflex_supervisor.routes.ways import Ways
from reflex_supervisor.routes.wind_ways import around_wind
from reflex_supervisor.supervisor.budget import route_budget
from reflex_supervisor.supervisor.lines import ON_LINE_M
from reflex_supervisor.supervisor.plans import EITHER_WAY, Role, Stop, as_rows
from reflex_supervisor.supervisor.tasks import Task, own_task

AT_ITS_HEIGHT_M = 60.0  # from this near, a drone returns to a kept line at the line's height
SHORTEST_STRETCH_M = 8.0  # of a kept line, between things that bar it
EASY_LAP = 80.0  # of a battery, from its first waypoint on
STARTS_WEIGHED = 4
TIGHT_LAP = 84.0  # per cent of a battery, reserve included; a dearer lap ends low, and then skirts the wind
SKIRTING_DREAD = 6.0  # how much more than its cost the wind counts to a drone that must stay out of it

_IS_KEPT = operator.attrgetter("kept")


class Detour(NamedTuple):
    stops: list[Stop]
    seconds: float  # both beyond the direct leg's
    battery: float
    length_home_m: float  # from the entry, by way of the detour and the exit, to the pad


def lowered(stops: list[Stop], floor: float) -> list[Stop]:
    """To the floor, but for those whose height matters."""
    return [stop._replace(z=floor) if stop.follows and not (stop.kept or stop.slopes) else stop for stop in stops]


class Router:
    def __init__(self, scenario: Scenario, airspace: Airspace, avoids_wind: bool) -> None:
        self._scenario, self._airspace = scenario, airspace
        self.ways = Ways(scenario.map, airspace)
        self.ways.prepare()
        self.tasks = [own_task(scenario, airspace, index) for index in range(len(scenario.drones))]
        self._avoids_wind = avoids_wind and len(airspace.winds) > 0
        # The backstop prices a stop this near the wind as if it were inside.
        self._near_wind = airspace.winds.widened(airspace.performance.margin.max())
        self._cruising = Stop(0, 0, scenario.cruise_altitude)
        self.detours = functools.cache(self._detours)
        self._must_skirt_wind = functools.lru_cache(maxsize=10_000)(self._is_tight)
        self._around_wind = functools.lru_cache(maxsize=10_000)(self._wind_vias)
        self._needs_of_flight = functools.lru_cache(maxsize=10_000)(self._flight_needs)
        self._unbarred = functools.lru_cache(maxsize=20_000)(self._open_stretches)
        self._height_at = functools.lru_cache(maxsize=20_000)(airspace.height_at)
        self.passable: dict[object, bool] = {}  # what `passages` has found among parked drones
        self._needs_of = functools.lru_cache(maxsize=10_000)(self._lap_needs)
        if avoids_wind:
            self.tasks = [task and self._ending_low(index, task) for index, task in enumerate(self.tasks)]

    def lap(self, index: int) -> list[Stop]:
        return task.lap if (task := self.tasks[index]) else []

    def lap_needs(self, index: int) -> float:
        return self._needs_of(index, self.tasks[index])

    def transit(self, index: int) -> Stop:
        """How to fly a way that its task says nothing about."""
        return task.transit if (task := self.tasks[index]) else self._cruising

    def connect(self, start: Point, stops: list[Stop], index: int) -> list[Stop]:
        """The stops with the points that lead to them. A mission's own legs are straight if the battery allows."""
        route: list[Stop] = []
        task = self.tasks[index]
        first, skirts = task and task.stops[0], self._avoids_wind and self._must_skirt_wind(index, task)
        stops = self._without_the_pad(start, stops, index)
        if not self.ways.is_open:
            stops = [piece for stop in stops for piece in (self._unbarred(stop, index) if stop.kept else [stop])]
        for stop in self.joined(start, stops, index):
            goal, vias, delay_s = (stop.x, stop.y), [], 0.0
            if stop.climbs and math.dist(start, goal) > ZONE_RADIUS_M:
                if route and stop.role == Role.ZONE and not route[-1].follows:
                    stop = stop._replace(z=max(stop.z, route[-1].z))
                route.append(stop.moved(start, Role.VIA)._replace(settles=1))
            elif stop.climbs and stop.role == Role.WAYPOINT and not stop.step:
                continue  # an approach to where it is already
            if not self.ways.is_open:
                # With no way around, the straight one ends at the backstop's hold, and then the battery rules.
                vias, delay_s = self.ways.between(start, goal, index, round(stop.above_ground), bool(stop.kept)) or (
                    [],
                    0,
                )
            elif self._avoids_wind and not (stop.kept or stop.slopes):
                if stop is first or stop.role == Role.ZONE or (skirts and stop.role != Role.EXIT):
                    vias = self._around_wind(start, goal, index, skirts)
            for via in vias:
                route.append(stop.moved(via, Role.VIA)._replace(delay_s=delay_s))
                delay_s = 0.0
            if vias and (stop.kept or stop.slopes):
                stop = stop._replace(kept=False, slopes=False)
            route.append(stop._replace(delay_s=delay_s) if delay_s and not stop.lands else stop)
            start = goal
        return self.on_the_terrain(route)

    def _open_stretches(self, stop: Stop, index: int) -> list[Stop]:
        """The parts of a kept line that no fence or obstacle bars, so that only the rest is left out."""
        start, end = np.array(stop.start), np.array(stop[:3])
        shortest = SHORTEST_STRETCH_M / max(math.dist(start[:2], end[:2]), 1e-9)

        def at(share: float) -> tuple[float, float, float]:
            x, y, z = (start + share * (end - start)).tolist()
            return x, y, z

        def open_between(low: float, high: float) -> list[tuple[float, float]]:
            ends = at(low)[:2], at(high)[:2]
            if self.ways.is_straight(*ends, index, round(stop.above_ground)):
                return [(low, high)]
            if high - low < shortest:
                return []
            first, second = open_between(low, (low + high) / 2), open_between((low + high) / 2, high)
            if first and second and first[-1][1] == second[0][0]:
                return [*first[:-1], (first[-1][0], second[0][1]), *second[1:]]
            return first + second

        if (shares := open_between(0.0, 1.0)) == [(0.0, 1.0)]:
            return [stop]
        pieces = [
            stop._replace(**dict(zip(("from_x", "from_y", "from_z", "x", "y", "z"), at(low) + at(high), strict=True)))  # type: ignore[arg-type]
            for low, high in [*shares, *([] if shares and shares[-1][1] == 1 else [(1.0, 1.0)])]
            if high == 1 or high - low >= shortest
        ]
        return [*(piece._replace(done=0, step=0, ends_lap=False) for piece in pieces[:-1]), pieces[-1]]

    def on_the_terrain(self, stops: list[Stop]) -> list[Stop]:
        if not self._scenario.map.terrain:
            return stops
        return [stop._replace(ground=self._height_at(stop.x, stop.y)) for stop in stops]

    def joined(self, start: Point, stops: list[Stop], index: int) -> list[Stop]:
        """With a stop at the start of each kept line that the way does not lead to."""
        if not any(map(_IS_KEPT, stops)):
            return stops
        route, near_m = [], ON_LINE_M + self._airspace.performance.margin.item(index)
        for stop in stops:
            if stop.kept and (away_m := math.dist(start, stop.start[:2])) > near_m:
                join, transit = Stop(*stop.start, follows=stop.follows), self.transit(index)
                ground = self._airspace.height_at(join.x, join.y)
                if away_m > AT_ITS_HEIGHT_M:
                    heights = (way._replace(ground=ground) for way in (join, transit.moved(join[:2], Role.WAYPOINT)))
                    route.append(max(heights, key=lambda way: way.height)._replace(climbs=True))
                route.append(
                    join._replace(ground=ground, settles=EITHER_WAY)
                )  # or the line's first metres are too high
            route.append(stop)
            start = stop.x, stop.y
        return route

    def _without_the_pad(self, start: Point, stops: list[Stop], index: int) -> list[Stop]:
        """A lap with `heights` begins with a climb over the pad. From elsewhere, the way to it is not the plan's."""
        lap = self.lap(index)
        if not lap or lap[0].settles != 1 or lap[0] not in stops:
            return stops
        at, transit = stops.index(lap[0]), self.transit(index)
        here = stops[at - 1][:2] if at else start
        if math.dist(here, lap[0][:2]) < ZONE_RADIUS_M:
            return stops
        climb = transit.moved(here, Role.WAYPOINT)._replace(settles=1)
        return [*stops[:at], climb, transit.moved(lap[1][:2], Role.WAYPOINT), *stops[at + 1 :]]

    def needs(self, index: int, stops: list[Stop]) -> float:
        """The battery for these stops, from hovering at the first."""
        return route_budget(*stops[0].place, 0.0, as_rows(stops), *self._airspace.physics(index))[1] if stops else 0.0

    def needs_from(self, zone: Point, index: int) -> float:
        """The battery for a takeoff there and one lap."""
        return self._needs_of_flight(zone, index, self.tasks[index])

    def tight_starts(self, zones: Floats) -> dict[int, int]:
        """For each drone whose every lap takes nearly a whole battery, the zone from which it takes least."""
        starts = {}
        for index, task in enumerate(self.tasks if self._avoids_wind else ()):
            if task and task.loops and self._must_skirt_wind(index, task) and self.lap_needs(index) > EASY_LAP:
                nearest = np.argsort(np.linalg.norm(zones - task.lap[0][:2], axis=1))[:STARTS_WEIGHED]
                needs = [self.needs_from((x, y), index) for x, y in zones[nearest].tolist()]
                starts[index] = int(nearest[np.argmin(needs)])
        return starts

    def _flight_needs(self, zone: Point, index: int, task: Task | None) -> float:
        route = self.connect(zone, task.lap if task else [], index)
        start = [stop.moved(zone, Role.VIA) for stop in route[:1]]
        return takeoff_cost(*zone, *self._airspace.physics(index)) + self.needs(index, [*start, *route])

    def _lap_needs(self, index: int, task: Task | None) -> float:
        """From the first waypoint on, with its cheapest detour."""
        if task is None:
            return 0.0
        return self.needs(index, self.connect(task.lap[0][:2], task.lap, index)) + self.detour_battery(index)

    def _is_tight(self, index: int, task: Task | None) -> bool:
        if task is None or task.resumes:
            return False
        takeoff = takeoff_cost(*task.lap[0][:2], *self._airspace.physics(index))
        return takeoff + self.needs(index, task.lap) + self.detour_battery(index) > TIGHT_LAP

    def _ending_low(self, index: int, task: Task) -> Task:
        """Every metre of height must be kept in reserve, so the second half of a tight lap is flown at the floor."""
        if task.keeps_height or task.later_laps or not self._is_tight(index, task):
            return task
        floor, half = float(self._airspace.site.floor), len(task.stops) // 2
        lap = [*task.stops[:half], *lowered(task.stops[half:], floor)]
        return dataclasses.replace(task, stops=lap, transit=task.transit._replace(z=floor))

    def detour_battery(self, index: int) -> float:
        """What the cheapest detour adds."""
        return max(0.0, min((detour.battery for detour in self.detours(index)), default=0.0))

    def _wind_vias(self, start: Point, goal: Point, index: int, skirts: bool) -> list[Point]:
        performance, site, _ = self._airspace.physics(index)
        corners = around_wind(*start, *goal, SKIRTING_DREAD if skirts else 1.0, performance, site, self._near_wind.rows)
        return [(x, y) for x, y in corners.tolist()]

    def _detours(self, index: int) -> list[Detour]:
        drone, airspace = self._scenario.drones[index], self._airspace
        if drone.corridor is None:
            return []
        performance, route = airspace.performance.rows[index], self._scenario.route_of(drone)
        entry, exit_ = route[drone.corridor.leg - 1 : drone.corridor.leg + 1]

        def cost(points: list[Point]) -> Floats:
            legs = itertools.pairwise(points)
            costs = (leg_cost(*a, *b, performance.speed, performance, airspace.winds.rows) for a, b in legs)
            flown = [sum(part) for part in zip(*costs, strict=True)]
            turns_s = (len(points) - 2) * 0.7 * stop_seconds(performance.speed, performance)
            return np.array([flown[0] + turns_s, flown[1] + turns_s * performance.hover_drain])

        transit, detours = self.transit(index), []
        for points in drone.corridor.alternates:
            seconds, battery = (cost([entry, *points, exit_]) - cost([entry, exit_])).tolist()
            length_home_m = sum(math.dist(*leg) for leg in itertools.pairwise([entry, *points, exit_, drone.pad]))
            detours.append(
                Detour([transit.moved(point, Role.WAYPOINT) for point in points], seconds, battery, length_home_m)
            )
        return detours
