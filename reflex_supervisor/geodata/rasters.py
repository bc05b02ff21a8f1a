"""Opens a georeferenced raster, and maps between its pixels and the site's frame."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError
from rasterio.warp import transform
from rasterio.windows import Window
from scipy.interpolate import CubicSpline

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.geodesy import Box, points_to_global, points_to_site
from reflex_supervisor.core.input_files import check_readable
from reflex_supervisor.core.scenario import Origin
from reflex_supervisor.core.table import Floats

_DEGREES = "EPSG:4326"
_KNOTS = 9  # along each side of the lattice on which a projection is computed exactly
_CACHE_MB = 64


class Raster:
    """Columns and rows count from the centre of the first pixel."""

    def __init__(self, path: Path, dataset: Any, crs: CRS, origin: Origin) -> None:
        self.path, self.dataset, self.crs, self._origin = path, dataset, crs, origin
        matrix = np.reshape(dataset.transform, (3, 3))
        self._axes, self._first = matrix[:2, :2].T, matrix[:2] @ (0.5, 0.5, 1)

    def pixels_of(self, east: Floats, north: Floats) -> Floats:
        """The columns and the rows of a grid of the site, each shaped (north, east)."""
        return _on_grid(self._to_pixels, east, north)

    def places_of(self, columns: Floats, rows: Floats) -> Floats:
        """East and north of a block of pixels, each shaped (rows, columns)."""
        return _on_grid(self._to_site, columns, rows)

    def window_over(self, box: Box) -> Window | None:
        """The pixels beneath a box of the site, and one more all round; None if there are none."""
        west, south, east, north = box
        pixels = self.pixels_of(np.linspace(west, east, 33), np.linspace(south, north, 33)).reshape(2, -1)
        if not np.isfinite(pixels).all():
            return None
        first = np.maximum(np.floor(pixels.min(axis=1)) - 1, 0)
        end = np.minimum(np.ceil(pixels.max(axis=1)) + 2, (self.dataset.width, self.dataset.height))
        return Window(*map(int, first), *map(int, end - first)) if (end > first).all() else None

    def cell_m(self, window: Window) -> float:
        """The shorter side of a pixel."""
        column, row = window.col_off + window.width / 2, window.row_off + window.height / 2
        here, *beside = self._to_site(np.array([[column, row], [column + 1, row], [column, row + 1]]))
        return float(np.linalg.norm(beside - here, axis=1).min())

    def covers(self, columns: Floats, rows: Floats, rim: float = 0.5) -> Any:
        """`rim` is how far beyond the outermost pixels' centres."""
        across, along = (self.dataset.width - 1) / 2, (self.dataset.height - 1) / 2
        return (np.abs(columns - across) <= across + rim) & (np.abs(rows - along) <= along + rim)

    def whereabouts(self) -> str:
        """For a message about a file that misses the site."""
        x, y = self._first + (self.dataset.width / 2, self.dataset.height / 2) @ self._axes
        (longitude,), (latitude,) = transform(self.crs, _DEGREES, [x], [y])
        return (
            f"it lies around latitude {latitude:.4f}, longitude {longitude:.4f}, and the site's origin at "
            f"{self._origin.latitude:.4f}, {self._origin.longitude:.4f}"
        )

    def _to_pixels(self, points: Floats) -> Floats:
        longitudes, latitudes = points_to_global(self._origin, points).T
        try:
            x, y = np.array(transform(_DEGREES, self.crs, longitudes, latitudes))
        except CPLE_BaseError:  # the projection does not reach the site
            return np.full(points.shape, np.nan)
        if self.crs.is_geographic:  # a file may count from 0 to 360, or across the antimeridian
            middle = (self.dataset.bounds.left + self.dataset.bounds.right) / 2
            x = middle + (x - middle + 180) % 360 - 180
        pixels: Floats = (np.column_stack([x, y]) - self._first) @ np.linalg.inv(self._axes)
        return pixels

    def _to_site(self, pixels: Floats) -> Floats:
        x, y = (self._first + pixels @ self._axes).T
        return points_to_site(self._origin, np.column_stack(transform(self.crs, _DEGREES, x, y)))


@contextmanager
def open_raster(path: Path, origin: Origin, crs: str | None) -> Iterator[Raster]:
    """`crs` outranks the file's own. Whatever goes wrong while it is open becomes an InputError."""
    check_readable(path)
    try:
        with rasterio.Env(GDAL_CACHEMAX=_CACHE_MB, GTIFF_REPORT_COMPD_CS=True), warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            with rasterio.open(path.absolute()) as dataset:
                if dataset.transform.is_identity or dataset.transform.is_degenerate or not dataset.count:
                    raise InputError(f"{path}: does not say where on Earth it lies; export it as a GeoTIFF")
                system = CRS.from_user_input(crs) if crs else dataset.crs
                if not (system and (system.is_geographic or system.is_projected)):
                    raise InputError(f"{path}: does not name its projection; give it, such as `crs: EPSG:32632`")
                yield Raster(path, dataset, system, origin)
    except CRSError:
        raise InputError(f"{path}: there is no projection '{crs}'; write it like EPSG:32632") from None
    except (RasterioError, CPLE_BaseError) as error:
        hint = "an SRTM tile must keep its name, such as N47E008.hgt" if ".hgt" in path.name.lower() else "is it whole?"
        raise InputError(f"{path}: cannot be read as a raster ({error.__cause__ or error}); {hint}") from None


def _on_grid(project: Callable[[Floats], Floats], across: Floats, along: Floats) -> Floats:
    """A projection is smooth, so splines through a few exact points give millions more to the millimetre."""
    knots = [np.linspace(values[0] - 1, values[-1] + 1, _KNOTS) for values in (across, along)]
    exact = project(np.stack(np.meshgrid(*knots), axis=-1).reshape(-1, 2)).T.reshape(2, _KNOTS, _KNOTS)
    weights = [CubicSpline(at, np.eye(_KNOTS))(values) for at, values in zip(knots, (across, along), strict=True)]
    projected: Floats = weights[1] @ exact @ weights[0].T
    return projected
