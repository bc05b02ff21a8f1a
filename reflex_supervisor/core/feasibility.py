"""Refuses a scenario that is well formed but cannot be flown."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.energy import contingency_cost, leg_cost, takeoff_cost, turn_cost, wind_at
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.geometry import turn_share
from reflex_supervisor.core.input_files import MisplacedError
from reflex_supervisor.core.limits import VehicleLimits
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.sweep import overlapping_pairs, partners


def check_feasible(scenario: Scenario, settings: Settings, limits: Sequence[VehicleLimits] | None = None) -> None:
    """Raises MisplacedError."""
    airspace = Airspace(describe_run(scenario, settings, limits))
    _check_pads(scenario, airspace.pad_gap_m)
    _check_fence(scenario, airspace)
    if limits or settings.link != "mavlink":  # real vehicles' limits are known only once they are connected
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


def _check_range(scenario: Scenario, airspace: Airspace, reserve: float) -> None:
    site, winds = airspace.site, airspace.winds.rows
    for index, (drone, performance) in enumerate(zip(scenario.drones, airspace.performance.rows, strict=True)):
        route = scenario.route_of(drone)
        zones = airspace.zones
        start = zones[np.argmin(np.linalg.norm(zones - route[0], axis=1))].tolist()
        path = [(start[0], start[1]), *route]
        cost = 0.0
        for a, b in itertools.pairwise(path):
            avoidable = min(wind_at(*end, winds, 0.0)[1] for end in (a, b)) == 1  # a route may lead around the wind
            cost += leg_cost(*a, *b, performance.speed, site, winds[:0] if avoidable else winds)[1]
        corners = zip(path, path[1:], path[2:], strict=False)
        cost += sum(turn_cost(*b, turn_share(*a, *b, *c), performance, site, winds) for a, b, c in corners)
        cost += takeoff_cost(*path[0], performance, site, winds) + turn_cost(*path[0], 1.0, performance, site, winds)
        height = drone.heights[-1] if drone.heights else site.cruise
        cost += contingency_cost(*route[-1], height, performance, site, winds) + reserve
        if cost > 100:
            raise MisplacedError(
                ("drones", index, "mission"),
                f"no battery can fly {drone.name}'s mission: it takes at least {cost:.0f} %; "
                "shorten it, or set the drain under `energy`",
            )
