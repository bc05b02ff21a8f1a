"""Draws a site's terrain, obstacles and no-landing areas on the grids that `core.ground` looks up."""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from reflex_supervisor.core.fence import areas_of, fence_of
from reflex_supervisor.core.ground import COVER_CELL_M, TILE_CELLS, Cover, Ground
from reflex_supervisor.core.scenario import Site
from reflex_supervisor.core.terrain import Terrain

TILE_M = TILE_CELLS * COVER_CELL_M
HALF_CELL_M = COVER_CELL_M / math.sqrt(2)  # a cell is marked by its centre, for a shape that reaches its corner
BEYOND_FENCE_M = 20.0  # marked around a stopping area, so that no way out of it leads through the fence
_CENTRES = (np.arange(TILE_CELLS) + 0.5) * COVER_CELL_M
_BARE = np.full((TILE_CELLS, TILE_CELLS, 2), (-np.inf, Cover.OPEN), np.float32)
_GROUND_KEYS = ("terrain", "obstacles", "clearance", "no_landing_areas", "fence")


class Patch(NamedTuple):
    outline: shapely.Geometry  # with the margin
    top: float
    cover: Cover


def ground_of(site: Site, margin_m: float) -> tuple[Ground, dict[str, float]]:
    """The grids, and the constants that place them. Every part of a run shares them, and none changes them."""
    if not any(area.lost_link_may_land for area in site.no_landing_areas):  # only their ways out depend on the fence
        site = site.model_copy(update={"fence": None})
    return _survey(margin_m, *(getattr(site, key) for key in _GROUND_KEYS))


def patches_of(site: Site, margin_m: float) -> list[Patch]:
    """Raises MisplacedError for a shape that crosses itself."""
    patches = []
    for outline, obstacle in zip(areas_of(site.obstacles, ("map", "obstacles")), site.obstacles, strict=True):
        patches.append(Patch(_widen(outline, margin_m + site.clearance), obstacle.top, Cover.PASSING))
    areas = list(zip(areas_of(site.no_landing_areas, ("map", "no_landing_areas")), site.no_landing_areas, strict=True))
    # Where two areas overlap, the permission counts: a bridge lies over its river.
    permitted = shapely.union_all([outline for outline, area in areas if area.lost_link_may_land])
    for outline, area in areas:
        kept, cover = (outline, Cover.STOPPING) if area.lost_link_may_land else (outline - permitted, Cover.PASSING)
        patches.append(Patch(_widen(kept, margin_m), -math.inf, cover))
    if site.is_fenced and not permitted.is_empty:
        beyond = permitted.buffer(margin_m + BEYOND_FENCE_M) - fence_of(site).region
        patches.append(Patch(beyond.buffer(margin_m + 0.3), -math.inf, Cover.STOPPING))
        patches.append(Patch(beyond.buffer(-HALF_CELL_M), -math.inf, Cover.PASSING))
    return [patch for patch in patches if not shapely.is_empty(patch.outline)]


def _widen(outline: shapely.Geometry, by_m: float) -> shapely.Geometry:
    return shapely.buffer(
        outline, 1.02 * by_m + HALF_CELL_M, quad_segs=8
    )  # a buffer's arcs and smoothing give up under 2 %


@functools.lru_cache(maxsize=4)
def _survey(margin_m: float, *values: Any) -> tuple[Ground, dict[str, float]]:
    site = Site.model_construct(None, **dict(zip(_GROUND_KEYS, values, strict=True)))
    terrain, patches = site.terrain, patches_of(site, margin_m)
    bounds = shapely.total_bounds([patch.outline for patch in patches]) if patches else np.zeros(4)
    corner = np.floor(bounds[:2] / TILE_M) * TILE_M
    numbers, tiles = _draw(patches, corner, *((bounds[2:] - corner) // TILE_M + 1).astype(int))
    (x, y), spacing = (terrain.corner, terrain.spacing) if terrain else ((0, 0), 1)
    placing = {"terrain_x": x, "terrain_y": y, "terrain_spacing": spacing, "cover_x": corner[0], "cover_y": corner[1]}
    return Ground(_heights(terrain), numbers, tiles), placing


def _heights(terrain: Terrain | None) -> NDArray[np.float32]:
    """Voids are fenced off. They take the nearest known height, so that no look-up beside one gives NaN."""
    grid = terrain.grid() if terrain else np.zeros((2, 2), np.float32)
    if (voids := np.isnan(grid)).any():
        from scipy.ndimage import distance_transform_cdt

        grid = np.nan_to_num(grid[tuple(distance_transform_cdt(voids, return_distances=False, return_indices=True))])
    return np.require(grid, np.float32, ("C", "W"))


def _draw(
    patches: list[Patch], corner: NDArray[np.float64], columns: int, rows: int
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    numbers, tiles = np.zeros((rows, columns), np.int32), [_BARE]
    for patch in patches:
        filled: dict[int, int] = {}  # tiles that were alike, and that it covers whole, stay one tile
        for place, inside in _cells_in(patch.outline, corner):
            before = int(numbers[place])
            if inside is True and before in filled:
                numbers[place] = filled[before]
                continue
            tile = tiles[before].copy()
            tile[inside] = np.maximum(tile[inside], (patch.top, patch.cover))
            numbers[place] = len(tiles)
            tiles.append(tile)
            if inside is True:
                filled[before] = len(tiles) - 1
    return numbers, np.stack(tiles)


def _cells_in(
    outline: shapely.Geometry, corner: NDArray[np.float64]
) -> Iterator[tuple[tuple[int, int], bool | NDArray[np.bool_]]]:
    """Each tile that a shape touches, with its cells inside the shape, or True for all of them."""
    shapely.prepare(outline)
    (left, bottom), (right, top) = (
        ((np.reshape(shapely.bounds(outline), (2, 2)) - corner) // TILE_M).astype(int).tolist()
    )
    blocks = [(left, bottom, right + 1, top + 1)]
    while blocks:
        left, bottom, right, top = blocks.pop()
        west, south = corner[0] + left * TILE_M, corner[1] + bottom * TILE_M
        box = shapely.box(west, south, corner[0] + right * TILE_M, corner[1] + top * TILE_M)
        if not shapely.intersects(outline, box):
            continue
        if shapely.contains(outline, box):
            yield from (((row, column), True) for row in range(bottom, top) for column in range(left, right))
        elif right - left > max(top - bottom, 1):
            blocks += [(left, bottom, (left + right) // 2, top), ((left + right) // 2, bottom, right, top)]
        elif top - bottom > 1:
            blocks += [(left, bottom, right, (bottom + top) // 2), (left, (bottom + top) // 2, right, top)]
        else:
            yield (bottom, left), shapely.contains_xy(outline, west + _CENTRES, south + _CENTRES[:, None])
