"""What plans cannot say, and the user may."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from reflex_supervisor.core.input_files import Strict, Within
from reflex_supervisor.core.scenario import Height, Pace, Separation
from reflex_supervisor.plans.plan import GeoPoint


class Choices(Strict):
    home: tuple[GeoPoint, ...] = Field(default=(), description="one per drone, in place of the plans' own")
    endurance: float = Field(default=20, ge=1, le=1000, description="minutes of hover on a full battery")
    speed: Pace | None = Field(default=None, description="until an item changes it; default: the plan's")
    return_height: Height | None = Field(default=None, description="above the home")
    floor: Height | None = None
    ceiling: Height | None = None
    separation: Separation = Separation()
    terrain: Literal["flat"] | Path | None = Field(default=None, union_mode="left_to_right")
    terrain_error: Annotated[float, Within(0, 100)] | None = None
    keep_out: tuple[Path, ...] = Field(default=(), description="GIS files whose shapes are exclusions")
    split: int = Field(default=1, ge=1, le=100, description="the drones that share the one mission")
    drop: tuple[str, ...] = ()
    as_multicopter: bool = False
