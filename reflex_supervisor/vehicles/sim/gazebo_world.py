"""A scenario as a Gazebo Harmonic world. It names no model from elsewhere, so it loads with no network."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.geodesy import origin_of
from reflex_supervisor.core.scenario import Circle, Point, Scenario
from reflex_supervisor.core.table import Floats
from reflex_supervisor.vehicles.sim.terrain_mesh import TerrainMesh

WORLD_NAME = "reflex"  # PX4_GZ_WORLD; the same for every scenario, as it becomes part of topic names
_GROUND_MARGIN_M = 200.0
_BENEATH_MESH_M = 0.5  # so that a vehicle on the lowest terrain does not touch the flat ground too
_PLATFORM_M = 2.0  # its radius
_LEGS_M = 0.3

_Colour = tuple[float, float, float, float]


@dataclass(frozen=True)
class _Mark:
    """Something to see and not to hit."""

    name: str
    centre: tuple[float, float, float]
    size: tuple[float, ...]  # a box's three sides, or a disc's radius and thickness
    rgba: _Colour
    yaw: float = 0


@dataclass(frozen=True)
class _Solid:
    """Something to hit: an upright cylinder, or a prism over some corners."""

    name: str
    base: tuple[float, float, float]
    height: float
    radius: float = 0
    corners: tuple[Point, ...] = ()


class GazeboWorld:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario, self._site = scenario, scenario.map
        self._mesh = TerrainMesh(scenario.map.terrain) if scenario.map.terrain else None
        self._lowest_m = self._mesh.lowest_m if self._mesh else 0

    def files(self, path: Path) -> dict[Path, bytes]:
        """The world at `path`, after the mesh that it needs beside it."""
        if not self._mesh:
            return {path: self.sdf().encode()}
        mesh = path.parent / f"{re.sub(r'[^A-Za-z0-9_-]+', '_', path.stem)}-terrain.stl"
        return {mesh: self._mesh.stl(), path: self.sdf(mesh.name).encode()}

    def start_height_at(self, pad: Point) -> float:
        """Where to put a vehicle, so that it drops onto its platform."""
        return self._platform_height_at(pad) + _LEGS_M if self._mesh else 0

    def sdf(self, mesh_name: str = "") -> str:
        site, walls = self._site, Geofence(self._site.fence).walls()
        places = np.array([(0, 0), site.size, *self._scenario.landing_zones(), *site.waypoints.values(), *walls[:, :2]])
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
        pads = {drone.name: drone.pad for drone in self._scenario.drones}
        return templates.get_template("world.sdf").render(
            name=WORLD_NAME,
            origin=origin_of(self._scenario),
            ground_centre=(*(south_west + north_east) / 2, self._lowest_m - 5 - _BENEATH_MESH_M * bool(self._mesh)),
            ground_size=north_east - south_west + 2 * _GROUND_MARGIN_M,
            mesh=mesh_name,
            solids={
                "obstacles": list(self._obstacles()),
                "platforms": list(self._platforms([*pads.values(), *site.landing_sites.values()])),
            },
            layers={
                "pads": list(self._discs(pads, (3, 0.06), (0.1, 0.35, 0.8, 1))),
                "waypoints": list(self._discs(site.waypoints, (3, 0.02), (0.95, 0.75, 0.1, 1))),
                "landing_sites": list(self._discs(site.landing_sites, (5, 0.04), (0.1, 0.7, 0.3, 1))),
                "wind_zones": list(self._wind_zones()),
                "fence": [self._wall(number, wall[:2], wall[2:]) for number, wall in enumerate(walls, 1)],
            },
        )

    def _platform_height_at(self, point: Point) -> float:
        """A vehicle would slide off a slope, so it gets a level place that clears it."""
        mesh, rim = self._mesh, _PLATFORM_M * np.exp(1j * np.linspace(0, math.tau, 12))
        return max(mesh.height_at(point[0] + at.real, point[1] + at.imag) for at in rim) + 0.05 if mesh else 0

    def _platforms(self, places: list[Point]) -> Iterator[_Solid]:
        for number, point in enumerate(places if self._mesh else (), 1):
            yield _Solid(f"platform_{number}", (*point, self._platform_height_at(point) - 2), 2, _PLATFORM_M)

    def _obstacles(self) -> Iterator[_Solid]:
        for number, obstacle in enumerate(self._site.obstacles, 1):
            name, height = f"obstacle_{number}", max(0.1, obstacle.top - self._lowest_m)
            if isinstance(obstacle, Circle):
                yield _Solid(name, (*obstacle.centre, obstacle.top - height), height, obstacle.radius)
            else:
                yield _Solid(name, (0, 0, obstacle.top - height), height, corners=obstacle.polygon)

    def _discs(self, places: dict[str, Point], size: tuple[float, float], rgba: _Colour) -> Iterator[_Mark]:
        for number, (name, point) in enumerate(places.items(), 1):
            # SDF reserves `::` and some whole names, so a user's name is only ever a plain suffix.
            label = f"{number}_{re.sub(r'[^A-Za-z0-9]+', '_', name)}"
            yield _Mark(label, (*point, self._platform_height_at(point)), size, rgba)

    def _wind_zones(self) -> Iterator[_Mark]:
        for number, zone in enumerate(self._site.wind_zones, 1):
            sides = np.maximum(np.ptp(zone.corners, axis=0), 0.1)
            yield self._block(f"zone_{number}", np.mean(zone.corners, axis=0), tuple(sides), (0.4, 0.75, 0.95, 0.15))

    def _wall(self, number: int, start: Floats, end: Floats) -> _Mark:
        dx, dy = end - start
        sides = (max(math.hypot(dx, dy), 0.1), 0.1)
        return self._block(f"wall_{number}", (start + end) / 2, sides, (0.9, 0.15, 0.1, 0.2), math.atan2(dy, dx))

    def _block(self, name: str, centre: Floats, sides: tuple[float, ...], rgba: _Colour, yaw: float = 0) -> _Mark:
        """Up to the ceiling."""
        x, y = centre
        top = self._site.ceiling + (self._mesh.height_at(x, y) if self._mesh else 0)
        return _Mark(name, (x, y, (self._lowest_m + top) / 2), (*sides, top - self._lowest_m), rgba, yaw)
