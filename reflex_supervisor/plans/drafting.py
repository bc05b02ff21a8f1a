"""Writes routes as a scenario: their steps, and the air and the energy that they need."""

import itertools
import math
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from reflex_supervisor.core.airspace import OVER_TERRAIN_M
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.scenario import Energy, Point
from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.terrain import Terrain
from reflex_supervisor.plans.choices import Choices
from reflex_supervisor.plans.layout import Layout
from reflex_supervisor.plans.route import LOWEST_M, PlannedStop, Route

_RETURN_HEIGHT_M = 30.0  # PX4's RTL_RETURN_ALT for multicopters
_PASSING_ROOM_M = 30.0  # two more levels, at the spacing that real vehicles need
_USUAL_HEIGHT_LIMIT_M = 120.0  # in most countries; no default goes above it
_EXTRA_POWER_PER_M_S = 0.02  # of hover power: 30 % more at 15 m/s
_CHARGE_S = 3600.0
_TRACKING_M = 1.5  # what a vehicle may be below its line
_SAMPLE_M = 2.0
_BESIDE_M = 7.0  # the ground this near a line counts, as a drone's volume reaches over it
_AROUND = _BESIDE_M * np.array([(east, north) for east in (-1, 0, 1) for north in (-1, 0, 1)])


def as_name(text: str) -> str:
    """Short enough to carry a waypoint's number, and free of what a file name may hold but a name may not."""
    return "".join(letter if letter.isprintable() else "_" for letter in text)[:48].strip() or "plan"


def energy_for(choices: Choices) -> Energy:
    hover_drain = 100 / (60 * choices.endurance)
    rates = {
        "hover_drain": hover_drain,
        "distance_drain": hover_drain * _EXTRA_POWER_PER_M_S,
        "charge_rate": 100 / _CHARGE_S,
    }
    return Energy(**{key: float(f"{rate:.3g}") for key, rate in rates.items()})


def draft_scenario(name: str, layout: Layout, routes: Sequence[Route], choices: Choices) -> dict[str, Any]:
    returns = [_return_z(route, layout, choices) for route in routes]
    floor, ceiling = _floor_and_ceiling(routes, returns, layout, choices)
    drones: dict[str, dict[str, Any]] = {}
    waypoints: dict[str, Point] = {}
    landing_sites = layout.rally_points()
    for route, return_z in zip(routes, returns, strict=True):
        drone = _unused(as_name(Path(route.plan.source).stem), drones)
        points = dict.fromkeys(stop.point for stop in route.stops if stop.point != route.pad)
        labels = {point: f"{drone} {number}" for number, point in enumerate(points, 1)}
        waypoints |= {label: point for point, label in labels.items()}
        if route.end == "land" and route.stops[-1].point != route.pad:
            landing_sites[f"{drone} landing"] = route.stops[-1].point
        pad_m = layout.ground_at(route.pad) if layout.terrain else 0
        drones[drone] = {
            "name": drone,
            "pad": route.pad,
            "speed": route.speed,
            "keep_lines": True,
            "return_height": round(min(max(return_z, pad_m + floor), pad_m + ceiling), 2),
            "do_first": route.do_first,
            "mission": [
                _step(*leg, route, labels, layout) for leg in zip([None, *route.stops], route.stops, strict=False)
            ],
            "repeat_from": route.repeat_from,
            "end": route.end or "return_home",
        }
    heights = [stop.z - layout.ground_at(stop.point) for route in routes for stop in route.stops]
    return {
        "name": name,
        "cruise_altitude": min(max(round(statistics.median_low(heights), 2), floor), ceiling),
        "map": {
            "size": layout.size,
            "waypoints": waypoints,
            "landing_sites": landing_sites,
            "floor": floor,
            "ceiling": ceiling,
            "separation": choices.separation,
            "land_at_waypoints": False,
            "origin": layout.origin,
            "fence": fence.model_dump(mode="json") if (fence := layout.fence()) else None,
            "terrain": layout.terrain and _trusted(layout.terrain, floor, choices),
        },
        "drones": list(drones.values()),
        "energy": energy_for(choices),
    }


def _step(
    before: PlannedStop | None, stop: PlannedStop, route: Route, labels: dict[Point, str], layout: Layout
) -> dict[str, Any]:
    step: dict[str, Any] = {"heading": stop.heading, "land": stop.land, "do": stop.do, "wait_s": round(stop.wait_s, 2)}
    if stop.point != (before.point if before else route.pad):
        step["to"] = labels.get(stop.point, stop.point)
    if stop.speed != route.speed:
        step["speed"] = stop.speed
    if stop.follows_terrain:
        return step | {"above_ground": round(stop.z - layout.ground_at(stop.point), 2)}
    return step | {"height": round(stop.z, 2)}


def _trusted(terrain: Terrain, floor: float, choices: Choices) -> Terrain:
    """Drones keep the terrain's error beneath them, so a plan that passes lower must take the file to be better."""
    room_m = round(max(0.0, floor - OVER_TERRAIN_M - _TRACKING_M), 2)
    if (choices.terrain_error or 0) > room_m:
        raise InputError(
            f"--terrain-error {choices.terrain_error:g}: the plans pass {floor:g} m above the terrain, which leaves "
            f"room for an error of {room_m:g} m; raise them"
        )
    return (
        terrain.model_copy(update={"error": room_m, "usual_error": terrain.error})
        if terrain.error > room_m
        else terrain
    )


def _return_z(route: Route, layout: Layout, choices: Choices) -> float:
    """As under PX4's cone of 45 degrees, a drone that stays near its home climbs no higher than it is far."""
    farthest_m = max(math.dist(route.pad, stop.point) for stop in route.stops)
    ground_m, usual_m = layout.ground_at(route.pad, route.plan), min(_RETURN_HEIGHT_M, farthest_m)
    if choices.split > 1:  # above the lines of the others
        over_m = max(stop.z for stop in route.stops) + _PASSING_ROOM_M / 2 - ground_m
        usual_m = max(usual_m, min(over_m, _USUAL_HEIGHT_LIMIT_M))
    return ground_m + (choices.return_height or usual_m)


def _floor_and_ceiling(
    routes: Sequence[Route], returns: list[float], layout: Layout, choices: Choices
) -> tuple[float, float]:
    clearances = np.concatenate([_clearances(route, layout) for route in routes])
    lowest, highest = math.floor(100 * clearances.min() + 1e-6) / 100, math.ceil(100 * clearances.max() - 1e-6) / 100
    lowest = max(lowest, LOWEST_M)
    for_return = max(z - layout.ground_at(route.pad) for route, z in zip(routes, returns, strict=True))
    room_to_pass = min(highest + _PASSING_ROOM_M, _USUAL_HEIGHT_LIMIT_M) if len(routes) > 1 else 0
    floor, ceiling = choices.floor or lowest, choices.ceiling or round(max(highest, for_return, room_to_pass), 2)
    if floor > lowest or ceiling < highest:
        raise InputError(f"the plans fly between {lowest:g} and {highest:g} m; --floor and --ceiling must allow that")
    if choices.return_height and for_return > ceiling:
        raise InputError(f"--return-height {choices.return_height:g} lies above --ceiling; lower it")
    for route in () if layout.terrain else routes:
        if (ground_m := layout.ground_at(route.pad, route.plan)) + LOWEST_M > floor:
            problem = (
                f"stands {ground_m:g} m above the lowest home, and the floor, at {floor:g} m, must clear every home"
            )
            route.plan.refuse("home", f"{problem}; give --terrain, or correct the altitude with --home")
    return floor, ceiling


def _clearances(route: Route, layout: Layout) -> Floats:
    """Heights above the ground, all along the legs and beside them."""
    stops = [route.stops[0], *route.stops, *([route.stops[route.repeat_from - 1]] if route.repeat_from else [])]
    if layout.terrain is None:
        return np.array([stop.z for stop in stops])
    extremes = []
    for start, stop in itertools.pairwise(stops):
        line = np.linspace(start.position, stop.position, 2 + int(math.dist(start.point, stop.point) / _SAMPLE_M))
        ground = layout.ground_beneath(line[:, :2])
        z = line[:, 2]
        if stop.follows_terrain:
            z = ground + np.linspace(z[0] - ground[0], z[-1] - ground[-1], len(z))
        if (least_m := (z - ground).min()) < LOWEST_M - 0.01:
            problem = f"the leg to it passes {least_m:.1f} m above the terrain; raise it to {LOWEST_M:g} m or more"
            route.plan.refuse(stop.place, problem)
        beside = layout.ground_beneath((line[:, None, :2] + _AROUND).reshape(-1, 2)).reshape(len(z), -1)
        extremes += [(z - beside.max(axis=1)).min(), (z - beside.min(axis=1)).max()]
    return np.array(extremes)


def _unused(name: str, taken: dict[str, Any]) -> str:
    candidates = [name, *(f"{name}-{number}" for number in range(2, len(taken) + 2))]
    return next(candidate for candidate in candidates if candidate not in taken)
