"""A terrain as a shaded picture and contour lines, for the report's maps and the dashboard's."""

import math

import numpy as np
from contourpy import contour_generator
from numpy.typing import NDArray

from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.terrain import Terrain

MOST_CONTOURS = 12
_CONTOUR_NODES = 200  # along each side
_LOW, _HIGH = np.array([238, 243, 230]), np.array([222, 205, 172])
_SUN = np.array([-0.5, 0.5, math.sqrt(0.5)])  # in the north-west


def shaded(terrain: Terrain) -> NDArray[np.uint8]:
    """RGBA, a pixel for each node, with north at the top. Voids are clear."""
    grid = terrain.grid()
    heights = np.nan_to_num(grid, nan=float(np.nanmin(grid)))
    north, east = (np.nan_to_num(slope) for slope in np.gradient(grid, terrain.spacing))
    light = (_SUN[2] - _SUN[0] * east - _SUN[1] * north) / np.sqrt(1 + east**2 + north**2)
    share = (heights - heights.min()) / max(float(np.ptp(heights)), 1)
    colours = (_LOW + share[..., None] * (_HIGH - _LOW)) * (1 + 0.3 * (light - _SUN[2]))[..., None]
    return np.dstack([colours, 255 * np.isfinite(grid)]).clip(0, 255).astype(np.uint8)[::-1]


def picture_box(terrain: Terrain) -> tuple[float, float, float, float]:
    """West, south, east and north of `shaded`, whose pixels are centred on the nodes."""
    (west, south, east, north), half_m = terrain.bounds, terrain.spacing / 2
    return west - half_m, south - half_m, east + half_m, north + half_m


def thinned(terrain: Terrain) -> tuple[Floats, float]:
    """Few enough heights to draw lines through, and their spacing."""
    grid = terrain.grid()
    stride = min(math.ceil(max(grid.shape) / _CONTOUR_NODES), min(grid.shape) - 1)
    return grid[::stride, ::stride].astype(float), stride * terrain.spacing


def contours(terrain: Terrain) -> tuple[float, list[Floats]]:
    """The step in height between them, and their lines."""
    grid, spacing = thinned(terrain)
    if np.isnan(grid).all():
        return 1, []
    lowest_m, highest_m = np.nanmin(grid), np.nanmax(grid)
    steps_m = (factor * 10**power for power in range(5) for factor in (1, 2, 5))
    step_m = next(step for step in steps_m if (highest_m - lowest_m) / step <= MOST_CONTOURS)
    tracer = contour_generator(z=np.ma.masked_invalid(grid), line_type="Separate")
    levels = np.arange(math.floor(lowest_m / step_m) + 1, math.ceil(highest_m / step_m)) * step_m
    return step_m, [terrain.corner + spacing * np.asarray(line) for level in levels for line in tracer.lines(level)]
