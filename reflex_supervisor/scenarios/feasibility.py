"""Refuses a scenario that is well formed but cannot be flown."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.energy import calm_drain, contingency_cost, leg_cost, takeoff_cost, turn_cost, wind_at
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.geometry import turn_share
from reflex_supervisor.core.input_files import MisplacedError
from reflex_supervisor.core.journeys import hop_seconds
from reflex_supervisor.core.limits import VehicleLimits
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.scenario import Point, Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.sweep import overlapping_pairs, partners
from reflex_supervisor.core.table import Floats

SHORTEST_USEFUL_M = 5.0  # of a step
ZONES_TRIED = 4


def check_feasible(scenario: Scenario, settings: Settings, limits: Sequence[VehicleLimits] | None = None) -> None:
    """Raises MisplacedError."""
    airspace = Airspace(describe_run(scenario, settings, limits))
    _check_pads(scenario, airspace.pad_gap_m)
    _check_fence(scenario, airspace)
    if limits or not settings.link_kind.is_real:  # real vehicles' limits are known only once they are connected
        _check_link_loss(airspace)
        _check_range(scenario, airspace, settings.thresholds.reserve / 2)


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


def _check_fence(scenario: Scenario, airspace: Airspace) -> None:
    if scenario.map.fence is None:
        return
    fence = Geofence(scenario.map.fence)
    for index, drone in enumerate(scenario.drones):
        stops = [("pad", drone.pad), *((f"waypoint {name}", scenario.map.waypoints[name]) for name in drone.mission)]
        stops += [(f"landing site {drone.lands_at}", scenario.end_of(drone))] if drone.lands_at else []
        alternates = drone.corridor.alternates if drone.corridor else ()
        detours = [(f"alternate {number}", point) for number, points in enumerate(alternates, 1) for point in points]
        for label, point in stops + detours:
            if not fence.allows(point, airspace.fence_margin_m):
                raise MisplacedError(
                    ("drones", index),
                    f"{drone.name}'s {label} is outside the fence or within {airspace.fence_margin_m:.1f} m of it; "
                    "move one of them",
                )
        for (_, start), (label, goal) in itertools.pairwise(stops):
            if fence.route(start, goal, airspace.fence_margin_m) is None:
                raise MisplacedError(("drones", index), f"the fence leaves {drone.name} no way to its {label}")


def _check_link_loss(airspace: Airspace) -> None:
    site, performances = airspace.site, airspace.performance.rows
    step_s = max(hop_seconds(0.0, 0.0, SHORTEST_USEFUL_M, 0.0, own, airspace.winds.rows[:0]) for own in performances)
    if site.lifetime_s + step_s > site.link_loss_s:
        raise MisplacedError(
            ("drones",),
            f"a lost link lands a drone after {site.link_loss_s:g} s, before it could reach ground of its own; allow "
            f"at least {math.ceil(site.lifetime_s + step_s)} s (`link_loss_s`, or COM_DL_LOSS_T on real vehicles)",
        )


def _check_range(scenario: Scenario, airspace: Airspace, reserve: float) -> None:
    fence, zones = Geofence(scenario.map.fence), airspace.zones
    for index, drone in enumerate(scenario.drones):
        flight, route = _LeastCosts(airspace, fence, index), scenario.route_of(drone)
        ends = _nearest(zones, route[-1])
        if drone.end == "land" and not scenario.loops(index):
            ends.append(scenario.end_of(drone))
        height = drone.heights[-1] if drone.heights else airspace.site.cruise
        cost = flight.cost([drone.pad, *route]) + flight.ending(route[-1], height, ends) + reserve
        if cost > 100:  # it may first hop to a zone that is nearer, and charge there
            start = min(flight.cost([zone, *route]) for zone in _nearest(flight.zones_in_reach(drone.pad), route[0]))
            cost = min(cost, start + flight.ending(route[-1], height, ends) + reserve)
        if cost > 100:
            raise MisplacedError(
                ("drones", index, "mission"),
                f"no battery can fly {drone.name}'s mission and land on a zone: it takes at least {cost:.0f} %; "
                "shorten it, add a landing site near its ends, or set the drain under `energy`",
            )


def _nearest(zones: Floats, point: Point) -> list[Point]:
    order = np.argsort(np.hypot(*(zones - point).T), kind="stable")[:ZONES_TRIED]
    return [(x, y) for x, y in zones[order].tolist()]


class _LeastCosts:
    """The least that one drone's flights can cost."""

    def __init__(self, airspace: Airspace, fence: Geofence, index: int) -> None:
        self._airspace, self._fence = airspace, fence
        self._physics = airspace.performance.rows[index], airspace.site, airspace.winds.rows

    def cost(self, stops: list[Point]) -> float:
        """From the ground at the first."""
        performance, _, winds = self._physics
        start = takeoff_cost(*stops[0], *self._physics) + turn_cost(*stops[0], 1.0, performance, winds)
        return start + self._way(stops)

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

    def _way(self, stops: list[Point]) -> float:
        (performance, _, winds), path, cost = self._physics, stops[:1], 0.0
        for start, goal in itertools.pairwise(stops):
            path += [*(self._fence.route(start, goal, self._airspace.fence_margin_m) or ()), goal]
        for a, b in itertools.pairwise(path):
            avoidable = min(wind_at(*end, winds, 0.0)[1] for end in (a, b)) == 1  # a route may lead around the wind
            cost += leg_cost(*a, *b, performance.speed, performance, winds[:0] if avoidable else winds)[1]
        corners = zip(path, path[1:], path[2:], strict=False)
        return cost + sum(turn_cost(*b, turn_share(*a, *b, *c), performance, winds) for a, b, c in corners)
