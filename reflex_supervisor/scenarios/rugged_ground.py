"""The ground of a rugged site: its relief, and the obstacles and no-landing areas in the drones' way."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy.ndimage import gaussian_filter

from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.terrain import Terrain
from reflex_supervisor.scenarios.awkward_layouts import corners_of

MOST_RELIEF_M = 150
BORDER_M = 200  # of terrain around the outermost places

Landform = Callable[[Floats, Floats, np.random.Generator], Floats]  # from metres along and across some bearing


def _hills(along: Floats, across: Floats, rng: np.random.Generator) -> Floats:
    heights: Floats = gaussian_filter(rng.normal(size=along.shape), len(along) / rng.uniform(8, 25))
    return heights


LANDFORMS: dict[str, Landform] = {
    "hills": _hills,
    "slope": lambda along, across, rng: along,
    "ridge": lambda along, across, rng: np.exp(-((along / rng.uniform(30, 120)) ** 2)),
    "valley": lambda along, across, rng: -np.exp(-((along / rng.uniform(30, 120)) ** 2)),
    "peak": lambda along, across, rng: np.exp(-np.hypot(along, across) / rng.uniform(50, 150)),
    "cliff": lambda along, across, rng: np.tanh(along / rng.uniform(8, 50)),
}


def make_terrain(landform: str, places: Floats, rng: np.random.Generator) -> Terrain:
    """Its feature lies among the places. The origin's height is its lowest, its highest, or between."""
    spacing = float(rng.choice([4, 10, 30]))
    low, high = np.floor(places.min(axis=0) - BORDER_M), places.max(axis=0) + BORDER_M + spacing
    centre, bearing = rng.uniform(places.min(axis=0), places.max(axis=0)), rng.uniform(0, math.tau)
    east, north = np.meshgrid(*(np.arange(low[axis], high[axis], spacing) - centre[axis] for axis in (0, 1)))
    cos, sin = math.cos(bearing), math.sin(bearing)
    shape = LANDFORMS[landform](east * cos + north * sin, north * cos - east * sin, rng)
    shape = shape / np.ptp(shape) + rng.choice([0, 0.05]) * rng.random(shape.shape)
    relief_m = rng.choice([rng.uniform(5, 40), rng.uniform(40, MOST_RELIEF_M), MOST_RELIEF_M], p=[0.35, 0.5, 0.15])
    heights = relief_m * ((shape - shape.min()) / np.ptp(shape) - rng.choice([0, 0, 0.5, 1]))
    if rng.random() < 0.25:  # a void in a corner
        heights[: math.ceil(60 / spacing), : math.ceil(60 / spacing)] = np.nan
    return Terrain.packing(heights, corner=low.tolist(), spacing=spacing, error=float(rng.choice([0, 0, 1, 3])))


class Piece(NamedTuple):
    """Something on the ground."""

    written: dict[str, Any]  # its shape, as a scenario has it
    area: shapely.Polygon


def disc(centre: Floats, radius_m: float) -> Piece:
    written = {"centre": centre.round(2).tolist(), "radius": round(radius_m, 2)}
    return Piece(written, shapely.Point(centre).buffer(1.02 * radius_m))


def band(centre: Floats, bearing: float, length_m: float, width_m: float, bend: float = 0) -> Piece:
    """With a `bend`, in radians, it has a hollow side."""
    first, second = (length_m / 2 * np.array([math.cos(way), math.sin(way)]) for way in (bearing, bearing + bend))
    line = shapely.LineString([centre - first, centre, centre + second])
    area = line.buffer(width_m / 2, cap_style="flat", join_style="mitre")
    return Piece({"polygon": corners_of(area).round(2).tolist()}, area)


def any_obstacle(centre: Floats, bearing: float, rng: np.random.Generator) -> Piece:
    """A mast, a tank, a wall or a building with a corner."""
    return [
        disc(centre, rng.uniform(0.3, 2)),
        disc(centre, rng.uniform(4, 20)),
        band(centre, bearing, rng.uniform(30, 250), rng.uniform(0.3, 3)),
        band(centre, bearing, rng.uniform(40, 90), rng.uniform(6, 16), math.pi / 2),
    ][rng.integers(4)]


def any_area(centre: Floats, bearing: float, rng: np.random.Generator) -> Piece:
    """A pond, a field with a corner, or a river from one edge of the terrain to the other."""
    return [
        disc(centre, rng.uniform(5, 70)),
        band(centre, bearing, rng.uniform(80, 200), rng.uniform(10, 35), math.pi / 2),
        band(centre, bearing, 3000, rng.uniform(3, 30)),
    ][rng.integers(3)]
