"""Refuses a scenario that is well formed but cannot be flown."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.energy import calm_drain, contingency_cost, leg_cost, takeoff_cost, turn_cost, wind_at
from reflex_supervisor.core.fence import Geofence, fence_of
from reflex_supervisor.core.geometry import turn_share
from reflex_supervisor.core.ground import FARTHEST_WAY_OUT_M, Cover, way_out
from reflex_supervisor.core.input_files import MisplacedError, Place
from reflex_supervisor.core.journeys import hop_seconds
from reflex_supervisor.core.limits import VehicleLimits
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.scenario import Drone, Job, Point, Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.sweep import overlapping_pairs, partners
from reflex_supervisor.core.table import Floats
from reflex_supervisor.routes.ways import Ways

SHORTEST_USEFUL_M = 5.0  # of a step
ZONES_TRIED = 4
_IN_COVER = "is in a no-landing area or at an obstacle, or within a drone's margin of one"


class _Stop(NamedTuple):
    label: str
    point: Point
    lands: bool = False


def check_feasible(scenario: Scenario, settings: Settings, limits: Sequence[VehicleLimits] | None = None) -> None:
    """Raises MisplacedError."""
    airspace = Airspace(describe_run(scenario, settings, limits))
    if settings.link_kind.is_real and (terrain := scenario.map.terrain) and terrain.usual_error > terrain.error:
        raise MisplacedError(
            ("map", "terrain", "usual_error"),
            f"the terrain is assumed true to {terrain.error:g} m, but such a file can be {terrain.usual_error:g} m "
            "wrong; fly higher, use a better file, or check it on the site and remove `usual_error`",
        )
    _check_pads(scenario, airspace.pad_gap_m)
    ways = Ways(scenario.map, airspace)
    _check_ground(scenario, airspace)
    _check_ways(scenario, airspace, ways)
    if limits or not settings.link_kind.is_real:  # real vehicles' limits are known only once they are connected
        _check_link_loss(airspace)
        _check_range(scenario, airspace, ways, settings.thresholds.reserve / 2)


def check_job_route(scenario: Scenario, job: Job, airspace: Airspace, ways: Ways) -> None:
    """For one that is posted during a run. Raises MisplacedError."""
    idle = tuple(
        drone.model_copy(update={"mission": (), "heights": None, "corridor": None}) for drone in scenario.drones
    )
    alone = scenario.model_copy(update={"drones": idle, "jobs": (job,)})
    _check_ground(alone, airspace)
    _check_ways(alone, airspace, ways)


def _check_pads(scenario: Scenario, minimum: float) -> None:
    pads = np.array([drone.pad for drone in scenario.drones])
    starts, others = partners(overlapping_pairs(np.hstack((pads - minimum / 2, pads + minimum / 2))), len(pads))
    for index, drone in enumerate(scenario.drones):
        for other in others[starts[index] : starts[index + 1]]:
            if other < index and (gap := math.dist(drone.pad, pads[other])) < minimum:
                raise MisplacedError(
                    ("drones", index, "pad"),
                    f"the pads of {scenario.drones[other].name} and {drone.name} are too close ({gap:.1f} m); "
                    f"put them at least {math.ceil(minimum)} m apart, as the separation and the error bounds ask",
                )


def _all_work(scenario: Scenario) -> Iterator[tuple[Place, int, Drone | Job]]:
    """Each with a drone that could fly it."""
    yield from ((("drones", index), index, drone) for index, drone in enumerate(scenario.drones))
    firsts = {drone.airframe: index for index, drone in reversed(list(enumerate(scenario.drones)))}
    yield from ((("jobs", at), firsts.get(job.airframe, 0), job) for at, job in enumerate(scenario.jobs or ()))


def _check_ground(scenario: Scenario, airspace: Airspace) -> None:
    site, floor, ceiling = scenario.map, airspace.site.floor, scenario.map.ceiling
    if floor > ceiling:
        message = f"the declared errors put the floor at {floor:.0f} m, above the ceiling; raise map.ceiling"
        raise MisplacedError(("map", "ceiling"), message)
    for name in site.chargers or ():
        if airspace.cover_at(*site.landing_sites[name]):
            raise MisplacedError(("map", "chargers"), f"the charger {name} {_IN_COVER}; move one of them")
    for place, _, work in _all_work(scenario) if site.terrain else ():
        for number, (step, point) in enumerate(zip(scenario.steps_of(work), scenario.route_of(work), strict=True), 1):
            above_m = site.floor if step.height is None else step.height - airspace.height_at(*point)
            if not site.floor - 0.01 <= above_m <= ceiling + 0.01:
                raise MisplacedError(
                    (*place, "mission", number - 1),
                    f"{work.name}'s step {number} is {above_m:.1f} m above the terrain, and must lie between the floor "
                    f"({site.floor:g} m) and the ceiling ({ceiling:g} m); its height counts from the origin",
                )


def _stops_of(scenario: Scenario, work: Drone | Job) -> list[_Stop]:
    stops = [_Stop("pad", work.pad, True)] if isinstance(work, Drone) else []
    for number, (step, point) in enumerate(zip(work.mission, scenario.route_of(work), strict=True), 1):
        stops.append(
            _Stop(f"waypoint {step}", point) if isinstance(step, str) else _Stop(f"step {number}", point, step.land)
        )
    if isinstance(work, Drone) and work.end == "land" and work.mission:
        label = f"landing site {work.lands_at}" if work.lands_at else "landing"
        stops.append(_Stop(label, scenario.end_of(work), True))
    return stops


def _check_ways(scenario: Scenario, airspace: Airspace, ways: Ways) -> None:
    if ways.is_open:
        return
    fence = fence_of(scenario.map)
    for place, index, work in _all_work(scenario):
        stops = _stops_of(scenario, work)
        alternates = work.corridor.alternates if isinstance(work, Drone) and work.corridor else ()
        detours = [_Stop(f"alternate {number}", at) for number, points in enumerate(alternates, 1) for at in points]
        for stop in stops + detours:
            if trouble := _trouble_at(stop, scenario, airspace, fence):
                raise MisplacedError(place, f"{work.name}'s {stop.label} {trouble}")
        for start, goal in itertools.pairwise(stops):
            if ways.between(start.point, goal.point, index, round(scenario.cruise_altitude), True) is None:
                walls = "the fence leaves" if not ways.has_ground else "the fence, the ground and the ceiling leave"
                raise MisplacedError(place, f"{walls} {work.name} no way to its {goal.label}")


def _trouble_at(stop: _Stop, scenario: Scenario, airspace: Airspace, fence: Geofence) -> str | None:
    if not fence.allows(stop.point, margin_m := airspace.fence_margin_m):
        if Geofence(scenario.map.fence).allows(stop.point, margin_m):
            return f"is where the terrain has no heights, or within {margin_m:.1f} m of that; give data that covers it"
        return f"is outside the fence or within {margin_m:.1f} m of it; move one of them"
    cover = airspace.cover_at(*stop.point)
    if cover and stop.lands:
        return f"{_IN_COVER}; move one of them"
    if cover is Cover.PASSING:
        return f"{_IN_COVER}, where a lost link would land it; move it, or give that area `lost_link_may_land: true`"
    if cover and math.isinf(way_out(*stop.point, 0.0, 0, airspace.ground, airspace.site)[0]):
        return f"has no straight way out of its no-landing area within {FARTHEST_WAY_OUT_M:,.0f} m"
    return None


def _check_link_loss(airspace: Airspace) -> None:
    site, performances = airspace.site, airspace.performance.rows
    step_s = max(hop_seconds(0.0, 0.0, SHORTEST_USEFUL_M, 0.0, own, airspace.winds.rows[:0]) for own in performances)
    if site.lifetime_s + step_s > site.link_loss_s:
        raise MisplacedError(
            ("drones",),
            f"a lost link lands a drone after {site.link_loss_s:g} s, before it could reach ground of its own; allow "
            f"at least {math.ceil(site.lifetime_s + step_s)} s (`link_loss_s`, or COM_DL_LOSS_T on real vehicles)",
        )


def _check_range(scenario: Scenario, airspace: Airspace, ways: Ways, reserve: float) -> None:
    zones = KDTree(airspace.zones)
    for index, drone in enumerate(scenario.drones):
        flight, route = (
            _LeastCosts(airspace, ways, index, math.inf if drone.resumes else drone.speed or math.inf),
            scenario.route_of(drone),
        )
        if drone.resumes:
            _check_reach(scenario, index, flight, reserve)
        if drone.resumes or not route:
            continue
        ends = _nearest(zones, route[-1])
        if drone.end == "land" and not scenario.loops(index):
            ends.append(scenario.end_of(drone))
        height = drone.heights[-1] - airspace.height_at(*route[-1]) if drone.heights else airspace.site.cruise
        cost = flight.cost([drone.pad, *route]) + flight.ending(route[-1], height, ends) + reserve
        if cost > 100:  # it may first hop to a zone that is nearer, and charge there
            start = min(
                flight.cost([zone, *route]) for zone in _nearest(KDTree(flight.zones_in_reach(drone.pad)), route[0])
            )
            cost = min(cost, start + flight.ending(route[-1], height, ends) + reserve)
        if cost > 100:
            raise MisplacedError(
                ("drones", index, "mission"),
                f"no battery can fly {drone.name}'s mission and land on a zone: it takes at least {cost:.0f} %; "
                "shorten it, add a landing site near its ends, set the drain under `energy`, or fly it in parts "
                "with `resume: true`",
            )


def _check_reach(scenario: Scenario, index: int, flight: "_LeastCosts", reserve: float) -> None:
    """A mission that is flown in parts must be able to get to its farthest step and back."""
    drone = scenario.drones[index]
    trips = (
        min((math.dist(base, at), base, at) for base in scenario.bases_of(drone)) for at in scenario.route_of(drone)
    )
    distance, base, point = max(trips, default=(0, drone.pad, drone.pad))
    if (cost := flight.cost([base, point]) + flight.ending(point, scenario.map.floor, [base]) + 2 * reserve) > 100:
        raise MisplacedError(
            ("drones", index, "mission"),
            f"no battery can take {drone.name} to the farthest point of its mission, {distance:,.0f} m away, and back: "
            f"it takes at least {cost:.0f} %; add a charger near it, or set the drain under `energy`",
        )


def _nearest(zones: KDTree, point: Point) -> list[Point]:
    order = zones.query(point, range(1, min(ZONES_TRIED, zones.n) + 1))[1]
    return [(x, y) for x, y in zones.data[order].tolist()]


class _LeastCosts:
    """The least that one drone's flights can cost."""

    def __init__(self, airspace: Airspace, ways: Ways, index: int, speed: float) -> None:
        self._airspace, self._ways, self._index, self._physics = airspace, ways, index, airspace.physics(index)
        self._speed = min(speed, airspace.performance.speed.item(index))

    def cost(self, stops: list[Point]) -> float:
        """From the ground at the first."""
        performance, _, winds = self._physics
        start = takeoff_cost(*stops[0], *self._physics) + turn_cost(*stops[0], 1.0, performance, winds)
        return start + self._way(stops, self._speed)

    def ending(self, last: Point, height: float, zones: list[Point]) -> float:
        floor = self._airspace.site.floor
        onward = min(self._way([last, zone]) + contingency_cost(*zone, floor, *self._physics) for zone in zones)
        return max(onward, contingency_cost(*last, height, *self._physics))

    def zones_in_reach(self, pad: Point) -> Floats:
        """By any number of hops in calm air."""
        (performance, site, winds), zones = self._physics, self._airspace.zones
        calm = performance, site, winds[:0]
        left = 100 - takeoff_cost(*pad, *calm) - contingency_cost(*pad, site.floor, *calm)
        hop_m = max(0.0, left) * performance.speed / calm_drain(performance.speed, performance)
        reached = newest = (zones == pad).all(axis=1)
        while newest.any() and not reached.all():
            newest = (KDTree(zones[newest]).query(zones)[0] <= hop_m) & ~reached
            reached = reached | newest
        found: Floats = zones[reached]
        return found

    def _way(self, stops: list[Point], speed: float | None = None) -> float:
        (performance, _, winds), path, cost = self._physics, stops[:1], 0.0
        for start, goal in itertools.pairwise(stops):
            passage = (
                None
                if self._ways.is_open
                else self._ways.between(start, goal, self._index, round(self._airspace.site.cruise))
            )
            path += [*(passage.vias if passage else ()), goal]
            cost += passage.delay_s * performance.hover_drain if passage else 0
        for a, b in itertools.pairwise(path):
            avoidable = min(wind_at(*end, winds, 0.0)[1] for end in (a, b)) == 1  # a route may lead around the wind
            cost += leg_cost(*a, *b, speed or performance.speed, performance, winds[:0] if avoidable else winds)[1]
        corners = zip(path, path[1:], path[2:], strict=False)
        return cost + sum(turn_cost(*b, turn_share(*a, *b, *c), performance, winds) for a, b, c in corners)
