"""A scenario as a Gazebo Harmonic world. It is built from primitives, so it loads with no network."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.geodesy import origin_of
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.table import Floats

WORLD_NAME = "reflex"  # PX4_GZ_WORLD; the same for every scenario, as it becomes part of topic names
_GROUND_MARGIN_M = 200.0


@dataclass(frozen=True)
class _Mark:
    """Something to see and not to hit."""

    name: str
    centre: tuple[float, float, float]
    size: tuple[float, ...]  # a box's three sides, or a disc's radius and thickness
    rgba: tuple[float, float, float, float]
    yaw: float = 0


def world_sdf(scenario: Scenario) -> str:
    site, walls = scenario.map, Geofence(scenario.map.fence).walls()
    places = np.array([(0, 0), site.size, *scenario.landing_zones(), *site.waypoints.values(), *walls[:, :2]])
    south_west, north_east = places.min(axis=0), places.max(axis=0)
    templates = Environment(
        loader=PackageLoader("reflex_supervisor.vehicles.sim"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["numbers"] = lambda values: " ".join(f"{round(value, 4):.10g}" for value in values)
    return templates.get_template("world.sdf").render(
        name=WORLD_NAME,
        origin=origin_of(scenario),
        ground_centre=(south_west + north_east) / 2,
        ground_size=north_east - south_west + 2 * _GROUND_MARGIN_M,
        layers={
            "pads": list(_pads(scenario)),
            "waypoints": list(_waypoints(scenario)),
            "landing_sites": list(_landing_sites(scenario)),
            "wind_zones": list(_wind_zones(scenario)),
            "fence": [_wall(number, wall[:2], wall[2:], site.ceiling) for number, wall in enumerate(walls, 1)],
        },
    )


def _label(number: int, name: str) -> str:
    """SDF reserves `::` and some whole names, so a user's name is only ever a plain suffix."""
    return f"{number}_{re.sub(r'[^A-Za-z0-9]+', '_', name)}"


def _pads(scenario: Scenario) -> Iterator[_Mark]:
    for number, drone in enumerate(scenario.drones, 1):
        yield _Mark(_label(number, drone.name), (*drone.pad, 0), (3, 0.06), (0.1, 0.35, 0.8, 1))


def _waypoints(scenario: Scenario) -> Iterator[_Mark]:
    for number, (name, point) in enumerate(scenario.map.waypoints.items(), 1):
        yield _Mark(_label(number, name), (*point, 0), (3, 0.02), (0.95, 0.75, 0.1, 1))


def _landing_sites(scenario: Scenario) -> Iterator[_Mark]:
    for number, (name, point) in enumerate(scenario.map.landing_sites.items(), 1):
        yield _Mark(_label(number, name), (*point, 0), (5, 0.04), (0.1, 0.7, 0.3, 1))


def _wind_zones(scenario: Scenario) -> Iterator[_Mark]:
    height = scenario.map.ceiling
    for number, zone in enumerate(scenario.map.wind_zones, 1):
        sides = np.maximum(np.ptp(zone.corners, axis=0), 0.1)
        x, y = np.mean(zone.corners, axis=0)
        yield _Mark(f"zone_{number}", (x, y, height / 2), (*sides, height), (0.4, 0.75, 0.95, 0.15))


def _wall(number: int, start: Floats, end: Floats, height: float) -> _Mark:
    (x, y), (dx, dy) = (start + end) / 2, end - start
    size = (max(math.hypot(dx, dy), 0.1), 0.1, height)
    return _Mark(f"wall_{number}", (x, y, height / 2), size, (0.9, 0.15, 0.1, 0.2), yaw=math.atan2(dy, dx))
