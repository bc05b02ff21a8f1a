"""What a mission file says, whichever ground station wrote it."""

from dataclasses import dataclass, field
from typing import Annotated, NamedTuple, NoReturn

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from reflex_supervisor.core.errors import InputError

Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
# MAVLink leaves a parameter unset with NaN, which JSON spells null.
Parameter = Annotated[float | None, BeforeValidator(lambda value: None if str(value).lower() == "nan" else value)]


class Foreign(BaseModel):
    """Part of another program's file: keys that we do not know are its own business."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class GeoPoint(NamedTuple):
    latitude: Latitude
    longitude: Longitude
    altitude: Parameter = None


@dataclass(frozen=True)
class Item:
    """One MAVLink mission item."""

    place: str  # where it stands in the file, for messages
    jump_id: int | None
    command: int
    frame: int
    params: tuple[float | None, ...]  # seven; the last three are latitude, longitude and altitude
    pauses: bool  # until the operator lets it go on


@dataclass(frozen=True)
class Area:
    """A fence's polygon, or with a radius its circle about one point."""

    inclusion: bool
    points: tuple[GeoPoint, ...]
    radius_m: float | None = None


@dataclass
class Plan:
    source: str
    home: GeoPoint | None = None  # with its altitude above sea level
    ardupilot: bool = False
    items: list[Item] = field(default_factory=list)
    areas: list[Area] = field(default_factory=list)
    rally_points: list[GeoPoint] = field(default_factory=list)
    ignored: list[tuple[str, str]] = field(default_factory=list)  # place and what

    def refuse(self, place: str, problem: str) -> NoReturn:
        raise InputError(f"{self.source}: {place}: {problem}")

    def position(self, place: str, latitude: float | None, longitude: float | None) -> GeoPoint | None:
        """None for zeros or no values, which mean "here" or "not known"."""
        if not latitude and not longitude:
            return None
        if latitude is None or longitude is None or abs(latitude) > 90 or abs(longitude) > 180:
            self.refuse(place, f"latitude {latitude} and longitude {longitude} are no position in degrees")
        return GeoPoint(latitude, longitude)

    def set_home(self, place: str, latitude: float | None, longitude: float | None, altitude: float | None) -> None:
        """Ground stations also write zero for an altitude that they do not know."""
        spot = self.position(place, latitude, longitude)
        self.home = spot._replace(altitude=altitude or None) if spot else None
