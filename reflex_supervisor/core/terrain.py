"""The height of the ground, and the picture of it, as a scenario gives them."""

import base64
import math
import zlib
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from reflex_supervisor.core.input_files import MAX_TEXT, MisplacedError, Strict, Within

MOST_PACKED_NODES = 4_000_000
_VOID = -(2**21)  # in centimetres, and beyond any height

Altitude = Annotated[float, Within(-10_000, 10_000)]  # above the origin
Heights = NDArray[np.float32]
_Corner = Annotated[float, Within(-200_000, 200_000)]
_Side = Annotated[float, Within(0.001, 400_000)]
_Count = Annotated[int, Field(ge=2, le=MOST_PACKED_NODES)]
_Row = Annotated[tuple[Altitude | None, ...], Field(min_length=2)]


def as_lines(content: bytes) -> tuple[str, ...]:
    """Base 64, in lines that a scenario file may hold."""
    text = base64.b64encode(content).decode()
    return tuple(text[start : start + MAX_TEXT] for start in range(0, len(text), MAX_TEXT))


def _from_lines(lines: tuple[str, ...]) -> bytes:
    return base64.b64decode("".join(lines), validate=True)


class Packed(Strict):
    """Centimetres as 32-bit steps along each row, with the bytes of like weight together, deflated."""

    rows: _Count
    columns: _Count
    data: tuple[str, ...] = Field(repr=False)

    def unpack(self) -> Heights:
        count = self.rows * self.columns
        if count > MOST_PACKED_NODES:
            raise ValueError(f"is over the limit of {MOST_PACKED_NODES:,} heights")
        try:
            planes = np.frombuffer(zlib.decompressobj().decompress(_from_lines(self.data), 4 * count), np.uint8)
            steps = planes.reshape(4, count).T.copy().view("<i4").reshape(self.rows, self.columns)
        except (ValueError, zlib.error):
            raise ValueError("is damaged; give the terrain's `file` again") from None
        centimetres = steps.cumsum(axis=1)
        return np.where(np.abs(centimetres) > 1_000_000, np.nan, centimetres / 100).astype(np.float32)


class Terrain(Strict):
    """A grid, read bilinearly. One that came from a file is `packed`."""

    corner: tuple[_Corner, _Corner] = Field(description="the south-west one")
    spacing: Annotated[float, Within(0.1, 100_000)]
    heights: Annotated[tuple[_Row, ...], Field(min_length=2)] | None = None
    error: Annotated[float, Within(0, 100)] = Field(default=0, description="how far the true ground may be from it")
    filled: Annotated[float, Within(0, 20_000)] = Field(
        default=0, description="how much deeper yet the ground may lie, where resampling has filled a hollow"
    )
    usual_error: Annotated[float, Within(0, 100)] = Field(
        default=0, description="of such a file, where an import assumed less; real vehicles need `error` to reach it"
    )
    source: str = Field(default="", max_length=200)
    packed: Packed | None = None

    @model_validator(mode="after")
    def _is_a_rectangle(self) -> Self:
        if (self.heights is None) == (self.packed is None):
            raise MisplacedError(
                ("heights",), "give either `heights` with the `corner` and `spacing`, or only a `file`"
            )
        rows = self.heights or ()
        for number, row in enumerate(rows):
            if len(row) != len(rows[0]):
                raise MisplacedError(("heights", number), f"has {len(row)} heights, and the first row {len(rows[0])}")
        if np.isnan(self.grid()).all():
            raise MisplacedError(("heights",), "holds only voids; give some heights")
        return self

    @classmethod
    def packing(cls, heights: NDArray[np.floating[Any]], **others: Any) -> Self:
        centimetres = np.nan_to_num(np.round(100 * heights.astype(float)), nan=_VOID).astype("<i4")
        steps = np.diff(centimetres, axis=1, prepend=0).astype("<i4")
        data = as_lines(zlib.compress(steps.view(np.uint8).reshape(-1, 4).T.tobytes(), 3))
        return cls(packed=Packed(rows=heights.shape[0], columns=heights.shape[1], data=data), **others)

    def grid(self) -> Heights:
        """Rows from south to north; NaN where nothing is known."""
        return self.packed.unpack() if self.packed else np.array(self.heights, np.float32)

    def heights_at(self, points: NDArray[np.float64], grid: Heights | None = None) -> NDArray[np.float64]:
        """Beneath rows of x and y; NaN where nothing is known. A caller that asks often passes `grid()`."""
        from scipy.ndimage import map_coordinates

        columns, rows = ((points - self.corner) / self.spacing).T
        known = self.grid() if grid is None else grid
        heights: NDArray[np.float64] = map_coordinates(known, [rows, columns], float, order=1, cval=np.nan)
        return heights

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north."""
        written = self.heights or ((),)
        rows, columns = (self.packed.rows, self.packed.columns) if self.packed else (len(written), len(written[0]))
        west, south = self.corner
        return west, south, west + (columns - 1) * self.spacing, south + (rows - 1) * self.spacing

    def nodes_around(self, box: tuple[float, float, float, float]) -> tuple[slice, slice]:
        """The rows and columns of `grid()` on which the heights within a box depend."""
        west, south, east, north = (np.subtract(box, self.corner * 2) / self.spacing).tolist()
        return (
            slice(max(0, math.floor(south)), max(0, math.ceil(north) + 1)),
            slice(max(0, math.floor(west)), max(0, math.ceil(east) + 1)),
        )


class Backdrop(Strict):
    """A picture to draw beneath the map, north up."""

    corner: tuple[_Corner, _Corner] = Field(description="the south-west one")
    size: tuple[_Side, _Side]
    webp: tuple[str, ...] = Field(repr=False)

    @model_validator(mode="after")
    def _is_a_picture(self) -> Self:
        if self.content()[8:12] != b"WEBP":
            raise MisplacedError(("webp",), "is damaged; give the image's `file` again")
        return self

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north."""
        return *self.corner, self.corner[0] + self.size[0], self.corner[1] + self.size[1]

    def content(self) -> bytes:
        return _from_lines(self.webp)
