"""Estimates how long a route takes, and how many batteries."""

import itertools
import math

import numpy as np

from reflex_supervisor.core.geometry import turn_share
from reflex_supervisor.core.limits import PROFILES
from reflex_supervisor.core.scenario import Energy, Point
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.table import Floats
from reflex_supervisor.plans.route import PlannedStop, Route

VEHICLE = PROFILES[Settings().vehicle]
MOST_FLIGHTS = 1000
_SAMPLE_S = 5.0


def leg_seconds(stops: list[PlannedStop], ground_m: float) -> Floats:
    """For each stop: the leg to it, the turn or the halt there, and its wait. The first has no leg."""
    seconds = [stops[0].wait_s]
    for start, stop, after in zip(stops, stops[1:], [*stops[2:], None], strict=False):
        speed, rise_m = min(stop.speed, VEHICLE.speed), stop.z - start.z
        leg_s = max(math.dist(start.point, stop.point) / speed, rise_m / VEHICLE.climb, -rise_m / VEHICLE.descent)
        halt = 1.0 if stop.wait_s or stop.land or not after else turn_share(*start.point, *stop.point, *after.point)
        down_and_up_s = _vertical_s(stop.z - ground_m) if stop.land and not start.land else 0.0
        seconds.append(leg_s + (leg_s > 0) * halt * speed / VEHICLE.acceleration + stop.wait_s + down_and_up_s)
    return np.array(seconds)


def _vertical_s(height_m: float) -> float:
    return max(0.0, height_m) * (1 / VEHICLE.climb + 1 / VEHICLE.descent)


def round_trip_s(pad: Point, point: Point, height_m: float) -> float:
    """From the ground to a place on the route and back, at the vehicle's own speed."""
    return 2 * (math.dist(pad, point) / VEHICLE.speed + VEHICLE.speed / VEHICLE.acceleration) + _vertical_s(height_m)


def count_flights(route: Route, energy: Energy, ground_m: float, return_z: float) -> int:
    """For one lap, with each flight from the pad and as long as the battery allows."""
    usable = 100 - 2 * Settings().thresholds.reserve - energy.hover_drain * VEHICLE.link_loss_s
    stops, seconds = route.stops, leg_seconds(route.stops, ground_m)

    def one_way(stop: PlannedStop) -> float:
        way_s = round_trip_s(route.pad, stop.point, max(stop.z, return_z) - ground_m) / 2
        return way_s * energy.hover_drain + math.dist(route.pad, stop.point) * energy.distance_drain

    flights, spent = 1, one_way(stops[0]) + seconds[0] * energy.hover_drain
    for (start, stop), leg_s in zip(itertools.pairwise(stops), seconds[1:].tolist(), strict=True):
        cost = (leg_s - stop.land * stop.wait_s) * energy.hover_drain
        cost += math.dist(start.point, stop.point) * energy.distance_drain
        if spent + cost + max(one_way(start), one_way(stop)) <= usable:
            spent += cost
            continue
        samples = min(1000, math.ceil(leg_s / _SAMPLE_S) or 1)
        for sample in range(1, samples + 1):
            way = one_way(start.towards(stop, sample / samples))
            if spent + cost / samples + way > usable:
                flights, spent = flights + 1, way
            spent += cost / samples
    return min(flights, MOST_FLIGHTS)
