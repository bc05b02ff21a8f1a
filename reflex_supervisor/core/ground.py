"""Looks up the terrain, the obstacles and the no-landing areas. No look-up depends on what is far away.

Obstacles and areas are the ground's cover: a fine grid, kept only in the square tiles that they touch. They are drawn
with the drones' margin around them, so that a place can be looked up as a point.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.table import Row, Rows

COVER_CELL_M = 2.0
TILE_CELLS = 32
TOP, KIND = 0, 1  # a cover cell's values: the highest obstacle's top or minus infinity, and its Cover
FARTHEST_WAY_OUT_M = 1500.0
WAY_OUT_STEP_M = 5.0
WAYS_OUT = 64
_EASTWARD = np.cos(np.arange(WAYS_OUT) * math.tau / WAYS_OUT)
_NORTHWARD = np.sin(np.arange(WAYS_OUT) * math.tau / WAYS_OUT)


class Cover(IntEnum):
    OPEN = 0
    STOPPING = 1  # a drone may stop above it, and lands there only if its link is lost
    PASSING = 2  # a drone only passes over it


class Ground(NamedTuple):
    """Rows run from south to north. The site's constants say where the grids lie."""

    heights: NDArray[np.float32]
    tile_numbers: NDArray[np.int32]  # tile 0 is bare
    tiles: NDArray[np.float32]  # by number, row, column and value


@kernel
def _bilinear(column: float, row: float, heights: NDArray[np.float32]) -> float:
    west, south = min(int(column), heights.shape[1] - 2), min(int(row), heights.shape[0] - 2)
    east_share, north_share = column - west, row - south
    lower = heights[south, west] * (1 - east_share) + heights[south, west + 1] * east_share
    upper = heights[south + 1, west] * (1 - east_share) + heights[south + 1, west + 1] * east_share
    return float(lower * (1 - north_share) + upper * north_share)


@kernel
def _in_cells(x: float, y: float, heights: NDArray[np.float32], site: Row) -> tuple[float, float]:
    """Beyond the grid, its edge goes on."""
    column, row = (x - site.terrain_x) / site.terrain_spacing, (y - site.terrain_y) / site.terrain_spacing
    return min(max(0.0, column), heights.shape[1] - 1.0), min(max(0.0, row), heights.shape[0] - 1.0)


@kernel
def height_at(x: float, y: float, ground: Ground, site: Row) -> float:
    column, row = _in_cells(x, y, ground.heights, site)
    return _bilinear(column, row, ground.heights)


@kernel
def note_heights(fleet: Rows, ground: Ground, site: Row) -> None:
    for drone in fleet:
        drone.ground = height_at(drone.x, drone.y, ground, site)


@kernel
def terrain_in(west: float, south: float, east: float, north: float, ground: Ground, site: Row) -> tuple[float, float]:
    """The lowest and the highest in a box. Both lie where its edges and the grid's lines meet."""
    heights, lowest, highest = ground.heights, math.inf, -math.inf
    left, bottom = _in_cells(west, south, heights, site)
    right, top = _in_cells(east, north, heights, site)
    for row in range(int(bottom), math.ceil(top) + 1):
        for column in range(int(left), math.ceil(right) + 1):
            if bottom <= row <= top and left <= column <= right:
                height = float(heights[row, column])
            else:
                height = _bilinear(min(max(column, left), right), min(max(row, bottom), top), heights)
            lowest, highest = min(lowest, height), max(highest, height)
    return lowest, highest


@kernel
def terrain_near(x: float, y: float, within_m: float, ground: Ground, site: Row) -> tuple[float, float]:
    return terrain_in(x - within_m, y - within_m, x + within_m, y + within_m, ground, site)


@kernel
def terrain_along(x: float, y: float, to_x: float, to_y: float, ground: Ground, site: Row) -> tuple[float, float]:
    """The lowest and the highest on a straight way, to within half a cell."""
    samples, lowest, highest = int(2 * math.hypot(to_x - x, to_y - y) / site.terrain_spacing) + 1, math.inf, -math.inf
    for sample in range(samples + 1):
        height = height_at(x + (to_x - x) * sample / samples, y + (to_y - y) * sample / samples, ground, site)
        lowest, highest = min(lowest, height), max(highest, height)
    return lowest, highest


@kernel
def cover_in(west: float, south: float, east: float, north: float, ground: Ground, site: Row) -> tuple[float, int]:
    """The highest obstacle's top in a box, and its strictest Cover."""
    numbers, tiles, top, kind = ground.tile_numbers, ground.tiles, -math.inf, 0.0
    left, bottom = (
        int(max(0.0, (west - site.cover_x) / COVER_CELL_M)),
        int(max(0.0, (south - site.cover_y) / COVER_CELL_M)),
    )
    right = math.floor(min(max(-1.0, (east - site.cover_x) / COVER_CELL_M), numbers.shape[1] * TILE_CELLS - 1))
    upper = math.floor(min(max(-1.0, (north - site.cover_y) / COVER_CELL_M), numbers.shape[0] * TILE_CELLS - 1))
    for tile_row in range(bottom // TILE_CELLS, upper // TILE_CELLS + 1):
        for tile_column in range(left // TILE_CELLS, right // TILE_CELLS + 1):
            number, first_row, first_column = (
                numbers[tile_row, tile_column],
                tile_row * TILE_CELLS,
                tile_column * TILE_CELLS,
            )
            if number:
                for row in range(max(bottom - first_row, 0), min(upper - first_row + 1, TILE_CELLS)):
                    for column in range(max(left - first_column, 0), min(right - first_column + 1, TILE_CELLS)):
                        top, kind = (
                            max(top, tiles[number, row, column, TOP]),
                            max(kind, tiles[number, row, column, KIND]),
                        )
    return float(top), int(kind)


@kernel
def cover_at(x: float, y: float, within_m: float, ground: Ground, site: Row) -> int:
    return cover_in(x - within_m, y - within_m, x + within_m, y + within_m, ground, site)[1]


@kernel
def way_out(x: float, y: float, within_m: float, skipped: int, ground: Ground, site: Row) -> tuple[float, float]:
    """The nearest open ground that a straight way reaches, after skipping so many such ways; infinite if none.

    The way crosses no stricter Cover than it begins on.
    """
    ended, ring, strictest = np.zeros(WAYS_OUT, np.bool_), 0, cover_at(x, y, within_m, ground, site)
    while ring * WAY_OUT_STEP_M < FARTHEST_WAY_OUT_M:
        ring += 1
        for way in range(WAYS_OUT):
            if not ended[way]:
                at_x, at_y = x + ring * WAY_OUT_STEP_M * _EASTWARD[way], y + ring * WAY_OUT_STEP_M * _NORTHWARD[way]
                cover = cover_at(at_x, at_y, within_m, ground, site)
                ended[way] = cover == Cover.OPEN or cover > strictest
                if cover == Cover.OPEN:
                    if not skipped:
                        return at_x, at_y
                    skipped -= 1
    return math.inf, math.inf
