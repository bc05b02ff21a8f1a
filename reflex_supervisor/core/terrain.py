"""The height of the ground, as a scenario gives it."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from reflex_supervisor.core.input_files import MisplacedError, Strict, Within

Altitude = Annotated[float, Within(-10_000, 10_000)]  # above the origin
_Corner = Annotated[float, Within(-200_000, 200_000)]


class Terrain(Strict):
    """A grid, read bilinearly."""

    corner: tuple[_Corner, _Corner] = Field(description="the south-west one")
    spacing: Annotated[float, Within(0.1, 100_000)]
    heights: Annotated[tuple[Annotated[tuple[Altitude | None, ...], Field(min_length=2)], ...], Field(min_length=2)]
    error: Annotated[float, Within(0, 100)] = Field(default=0, description="how far the true ground may be from it")

    @model_validator(mode="after")
    def _is_a_rectangle(self) -> Self:
        for number, row in enumerate(self.heights):
            if len(row) != len(self.heights[0]):
                raise MisplacedError(
                    ("heights", number), f"has {len(row)} heights, and the first row {len(self.heights[0])}"
                )
        return self

    def __hash__(self) -> int:
        """Caches are keyed by it, and hashing every height would be slow."""
        return hash((self.corner, self.spacing))

    def grid(self) -> NDArray[np.float32]:
        """Rows from south to north; NaN where nothing is known."""
        return np.array(self.heights, np.float32)
