"""Turns a georeferenced picture into the backdrop that a scenario carries."""

import io
import math
from pathlib import Path

import numpy as np
from PIL import Image
from pydantic import Field
from rasterio.enums import ColorInterp, Resampling
from scipy.ndimage import map_coordinates

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.geodesy import Box
from reflex_supervisor.core.input_files import Strict
from reflex_supervisor.core.scenario import Origin
from reflex_supervisor.core.terrain import Backdrop, as_lines
from reflex_supervisor.geodata.rasters import open_raster

LONGEST_SIDE = 1600  # pixels
_COLOURS = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)


class ImageFile(Strict):
    """`map.image`, when it names a file."""

    file: Path
    crs: str | None = Field(default=None, max_length=5000)


def read_backdrop(source: ImageFile, origin: Origin, box: Box) -> Backdrop:
    """The picture within a box of the site, north up. Raises InputError."""
    with open_raster(source.file, origin, source.crs) as raster:
        if not (window := raster.window_over(box)):
            raise InputError(f"{source.file}: does not cover the site: {raster.whereabouts()}")
        edges = [np.array([0.0, size]) - 0.5 for size in (window.width, window.height)]
        corners = raster.places_of(edges[0] + window.col_off, edges[1] + window.row_off).reshape(2, -1)
        low, high = np.maximum(corners.min(axis=1), box[:2]), np.minimum(corners.max(axis=1), box[2:])
        cell_m = raster.cell_m(window)
        pixel_m = max(cell_m, max(high - low) / LONGEST_SIDE)
        east, north = (np.arange(max(1, math.ceil(side / pixel_m))) * pixel_m + pixel_m / 2 for side in high - low)
        columns, rows = raster.pixels_of(east + low[0], north + low[1])
        shape = [max(1, round(size * cell_m / pixel_m)) for size in (window.height, window.width)]
        dataset, kinds = raster.dataset, raster.dataset.colorinterp
        bands = [1, 2, 3] if dataset.count >= 3 else [1, 1, 1]
        bands = [kinds.index(colour) + 1 for colour in _COLOURS] if set(_COLOURS) <= set(kinds) else bands
        is_indexed = kinds[0] == ColorInterp.palette
        resampling = Resampling.nearest if is_indexed else Resampling.average
        values = dataset.read(bands, window=window, out_shape=(3, *shape), resampling=resampling)
        shown = dataset.read_masks(bands, window=window, out_shape=(3, *shape)).max(axis=0)
        if is_indexed:
            values = np.array(list(dataset.colormap(1).values()), np.uint8).T[:3, values[0]]
        elif values.dtype != np.uint8:
            darkest, brightest = np.nanpercentile(values[:, shown > 0], (1, 99)) if shown.any() else (0, 1)
            values = np.nan_to_num(np.interp(values, (darkest, brightest), (0, 255))).astype(np.uint8)
        at = [
            (rows - window.row_off + 0.5) * shape[0] / window.height - 0.5,
            (columns - window.col_off + 0.5) * shape[1] / window.width - 0.5,
        ]
        layers = [map_coordinates(layer, at, order=1, mode="nearest") for layer in (*values, shown)]
        layers[-1] *= raster.covers(columns, rows)
    picture = io.BytesIO()
    Image.fromarray(np.dstack(layers)[::-1]).save(picture, "WEBP", quality=75, method=2)
    return Backdrop(
        corner=(round(low[0], 2), round(low[1], 2)),
        size=(round(len(east) * pixel_m, 2), round(len(north) * pixel_m, 2)),
        webp=as_lines(picture.getvalue()),
    )
