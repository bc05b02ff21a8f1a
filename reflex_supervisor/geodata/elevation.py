"""Turns elevation files into the grid that a scenario carries: cropped to the site, and never below the data."""

import functools
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field
from rasterio.windows import Window
from scipy.ndimage import map_coordinates

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.geodesy import Box
from reflex_supervisor.core.input_files import Strict, Within
from reflex_supervisor.core.scenario import Origin
from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.terrain import Heights, Terrain
from reflex_supervisor.geodata.rasters import Raster, open_raster

FINEST_SPACING_M = 2.0
MOST_NODES = 1_000_000
MOST_PIXELS = 400_000_000  # beneath the site, in one file
SURVEYED_CELL_M = 5.0  # finer data comes from lidar or photogrammetry, and coarser from satellites
SURVEYED_ERROR_M, SATELLITE_ERROR_M = 1.0, 10.0
_NODES_PER_CELL = 3  # along each side of a coarse file's pixel
_STRIP_PIXELS = 1_000_000
_LOWEST_M, _HIGHEST_M = -1000, 9000  # no ground lies beyond them: such a value is an undeclared void
_NEGLIGIBLE_M = 0.005
_METRES_IN = {"metres": 1.0, "feet": 0.3048}


class ElevationFile(Strict):
    """`map.terrain`, when it names a file."""

    file: Annotated[
        tuple[Path, ...],
        BeforeValidator(lambda given: [given] if isinstance(given, str | Path) else given),
        Field(min_length=1, max_length=100, description="or several tiles; where they overlap, the highest counts"),
    ]
    error: Annotated[float, Within(0, 100)] | None = None
    offset: Annotated[float, Within(-10_000, 10_000)] | None = Field(
        default=None, description="metres to add to the file's heights, to put them above sea level"
    )
    unit: Literal["metres", "feet"] | None = None
    crs: str | None = Field(default=None, max_length=5000)
    spacing: Annotated[float, Within(FINEST_SPACING_M, 10_000)] | None = None


def read_terrain(source: ElevationFile, origin: Origin, box: Box) -> Terrain:
    """The ground within a box of the site. Raises InputError."""
    with ExitStack() as files:
        rasters = [files.enter_context(open_raster(path, origin, source.crs)) for path in source.file]
        tiles = [_Tile(raster, window, source, origin) for raster in rasters if (window := raster.window_over(box))]
        if not tiles:
            raise InputError(f"{source.file[0]}: does not cover the site: {rasters[0].whereabouts()}")
        cells_m = [tile.raster.cell_m(tile.window) for tile in tiles]
        spacing = _spacing(source.spacing or min(cells_m) / _NODES_PER_CELL, box)
        east, north = (
            spacing * np.arange(math.floor(low / spacing), math.ceil(high / spacing) + 1.0)
            for low, high in (box[::2], box[1::2])
        )
        between, to_the_rim = functools.reduce(np.fmax, (tile.at_nodes(east, north) for tile in tiles))
        heights = np.where(np.isnan(between), to_the_rim, between)
        misses = _Misses(heights, (east[0], north[0]), spacing)
        for tile in tiles:
            misses.compare_with(tile)
    heights, filled_m = misses.mended()
    rows, columns = (np.flatnonzero(np.isfinite(heights).any(axis=axis)) for axis in (1, 0))
    if min(len(rows), len(columns)) < 2:
        raise InputError(f"{source.file[0]}: has no heights within the site: {rasters[0].whereabouts()}")
    usual_error_m = SURVEYED_ERROR_M if max(cells_m) <= SURVEYED_CELL_M else SATELLITE_ERROR_M
    return Terrain.packing(
        heights[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1],
        corner=(float(east[columns[0]]), float(north[rows[0]])),
        spacing=spacing,
        error=usual_error_m if source.error is None else source.error,
        filled=math.ceil(10 * filled_m) / 10,
        source=", ".join(tile.raster.path.name for tile in tiles)[:200],
    )


def _spacing(wanted_m: float, box: Box) -> float:
    west, south, east, north = box
    affordable_m = math.sqrt((east - west) * (north - south) / MOST_NODES)
    return max(FINEST_SPACING_M, round(2 * wanted_m) / 2, math.ceil(2 * affordable_m) / 2)


class _Tile:
    """The part of one file that lies beneath the site, in metres above the origin."""

    def __init__(self, raster: Raster, window: Window, source: ElevationFile, origin: Origin) -> None:
        self.raster, self.window, dataset, path = raster, window, raster.dataset, raster.path
        if window.width * window.height > MOST_PIXELS:
            raise InputError(f"{path}: over the limit of {MOST_PIXELS:,} cells beneath the site; export it coarser")
        if dataset.dtypes[0] == "uint8" and (dataset.count > 1 or dataset.colorinterp[0].name == "palette"):
            raise InputError(f"{path}: is a picture, not heights; give it as `map.image`, and here an elevation model")
        if source.offset is None and "ellipsoidal height" in raster.crs.to_wkt(version="WKT2_2019").lower():
            raise InputError(
                f"{path}: its heights are above the ellipsoid, not sea level; give `offset`, which is minus the "
                "geoid's height at the site"
            )
        unit_m = _METRES_IN[source.unit or _unit_of(raster)]
        self._scale = dataset.scales[0] * unit_m
        self._shift_m = dataset.offsets[0] * unit_m + (source.offset or 0)
        self._origin_m = origin.altitude

    def strips(self) -> Iterator[tuple[int, Heights]]:
        """Each with its first row, which is the last of the strip before. No file is ever in memory whole."""
        window = self.window
        step, end = max(1, _STRIP_PIXELS // window.width), window.row_off + window.height
        for first in range(window.row_off, max(end - 1, window.row_off + 1), step):
            part = Window(window.col_off, first, window.width, min(step + 1, end - first))
            values = self.raster.dataset.read(1, window=part, masked=True, out_dtype=np.float32).filled(np.nan)
            with np.errstate(over="ignore"):
                heights = values * self._scale + self._shift_m
            heights[(heights < _LOWEST_M) | (heights > _HIGHEST_M)] = np.nan
            yield first, heights - np.float32(self._origin_m)

    def at_nodes(self, east: Floats, north: Floats) -> Heights:
        """Twice: only between its pixels' centres, and with the outermost ones spread to its rim."""
        columns, rows = self.raster.pixels_of(east, north)
        heights, covered = np.full(rows.shape, np.nan, np.float32), self.raster.covers(columns, rows)
        between = self.raster.covers(columns, rows, rim=0)
        rows = rows.clip(0, self.raster.dataset.height - 1)
        for first, strip in self.strips():
            inside = covered & (rows >= first) & (rows <= first + len(strip) - 1)
            at = [rows[inside] - first, columns[inside] - self.window.col_off]
            heights[inside] = map_coordinates(strip, at, order=1, mode="nearest")
        return np.stack([np.where(between, heights, np.nan), heights])


class _Misses:
    """For each cell of the grid, how far the file's pixels lie above and below it, and whether one is a void."""

    def __init__(self, heights: Heights, corner: tuple[float, float], spacing: float) -> None:
        self._heights, self._corner, self._spacing = heights, corner, spacing
        self._cells = (heights.shape[0] - 1, heights.shape[1] - 1)
        self._above_m, self._below_m = np.zeros((2, *self._cells), np.float32)
        self._has_void = np.zeros(self._cells, bool)

    def compare_with(self, tile: _Tile) -> None:
        columns = tile.window.col_off + np.arange(tile.window.width, dtype=float)
        for first, strip in tile.strips():
            east, north = tile.raster.places_of(columns, first + np.arange(len(strip), dtype=float))
            across, along = (east - self._corner[0]) / self._spacing, (north - self._corner[1]) / self._spacing
            inside = (across >= 0) & (across < self._cells[1]) & (along >= 0) & (along < self._cells[0])
            across, along, pixels = across[inside], along[inside], strip[inside]
            cells = along.astype(np.intp) * self._cells[1] + across.astype(np.intp)
            self._has_void.flat[cells[np.isnan(pixels)]] = True
            above_m = np.nan_to_num(pixels - map_coordinates(self._heights, [along, across], order=1))
            np.maximum.at(self._above_m.reshape(-1), cells, above_m)
            np.maximum.at(self._below_m.reshape(-1), cells, -above_m)

    def mended(self) -> tuple[Heights, float]:
        """The grid raised over every peak between its nodes, and the most by which it then lies above a pixel."""
        raised_m = _most_of_four(np.pad(np.where(self._above_m > _NEGLIGIBLE_M, self._above_m, 0), 1))
        heights = self._heights + raised_m
        heights[_most_of_four(np.pad(self._has_void, 1)) > 0] = np.nan
        filled_m = (self._below_m + _most_of_four(raised_m))[np.isfinite(_most_of_four(heights))]
        return heights, max(0.0, float(filled_m.max(initial=0)) - _NEGLIGIBLE_M)


def _most_of_four(values: Heights | Sequence[bool]) -> Heights:
    """From the nodes to the cells between them; or from padded cells to their nodes."""
    grid = np.asarray(values, np.float32)
    most: Heights = np.maximum.reduce([grid[:-1, :-1], grid[:-1, 1:], grid[1:, :-1], grid[1:, 1:]])
    return most


def _unit_of(raster: Raster) -> str:
    vertical = re.search(r'VERT_CS\[.*?UNIT\["([^"]*)"', raster.crs.to_wkt())
    if stated := raster.dataset.units[0] or (vertical and vertical[1]):
        if re.search(r"f(oo|ee)?t", stated, re.IGNORECASE):
            return "feet"
        if re.fullmatch(r"m|met(er|re)s?", stated, re.IGNORECASE):
            return "metres"
    elif not raster.crs.is_projected or raster.crs.linear_units_factor[1] == 1:
        return "metres"
    raise InputError(f"{raster.path}: the unit of its heights is not clear; give `unit: metres` or `unit: feet`")
