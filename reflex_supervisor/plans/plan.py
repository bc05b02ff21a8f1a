"""What a mission file says, whichever ground station wrote it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple, NoReturn

import pymap3d
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.plans.commands import MOVES, FlightCommand, name_of

SAME_PLACE_M = 3.0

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


def distance_m(first: GeoPoint, second: GeoPoint) -> float:
    return math.dist(*(pymap3d.geodetic2ecef(spot.latitude, spot.longitude, 0) for spot in (first, second)))


class Pattern(NamedTuple):
    """A ground station's item whose path the file does not hold."""

    kind: str
    problem: str


@dataclass(frozen=True)
class Item:
    """One MAVLink mission item."""

    place: str  # where it stands in the file, for messages
    jump_id: int | None
    command: int
    frame: int
    params: tuple[float | None, ...]  # seven; the last three are latitude, longitude and altitude
    pauses: bool  # until the operator lets it go on
    pattern: Pattern | None = None

    @property
    def name(self) -> str:
        return self.pattern.kind if self.pattern else name_of(self.command)

    def param(self, number: int) -> float:
        """Counted from 1, as MAVLink does. 0 if it is not set."""
        return self.params[number - 1] or 0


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
    pad: GeoPoint | None = None  # where the drone really stands
    ardupilot: bool = False
    vehicle: str | None = None  # what it was planned for, unless that is a multicopter
    speed: float | None = None
    items: list[Item] = field(default_factory=list)
    areas: list[Area] = field(default_factory=list)
    rally_points: list[GeoPoint] = field(default_factory=list)
    ignored: list[tuple[str, str]] = field(default_factory=list)  # place and what
    dropped: list[tuple[str, str]] = field(default_factory=list)

    def refuse(self, place: str, problem: str) -> NoReturn:
        raise InputError(f"{self.source}: {place}: {problem}")

    def position(self, place: str, latitude: float | None, longitude: float | None) -> GeoPoint | None:
        """None for zeros or no values, which mean "here" or "not known"."""
        if not latitude and not longitude:
            return None
        if latitude is None or longitude is None or abs(latitude) > 90 or abs(longitude) > 180:
            self.refuse(place, f"latitude {latitude} and longitude {longitude} are no position in degrees")
        return GeoPoint(latitude, longitude)

    def is_at_home(self, item: Item) -> bool:
        spot = self.position(item.place, *item.params[4:6])
        return bool(spot and self.home and distance_m(spot, self.home) <= SAME_PLACE_M)

    def takeoff(self) -> GeoPoint | None:
        takeoffs = (item for item in self.items if item.command == FlightCommand.NAV_TAKEOFF)
        return next((self.position(item.place, *item.params[4:6]) for item in takeoffs), None)

    def spots(self) -> Iterator[tuple[str, GeoPoint]]:
        """The positions that it flies to, with their places. A takeoff or landing at home moves with the pad."""
        for item in self.items:
            is_takeoff = item.command == FlightCommand.NAV_TAKEOFF
            if item.command not in MOVES or item.command == FlightCommand.NAV_RETURN_TO_LAUNCH:
                continue
            if (is_takeoff and self.ardupilot) or (
                (is_takeoff or item.command == FlightCommand.NAV_LAND) and self.is_at_home(item)
            ):
                continue
            if spot := self.position(item.place, *item.params[4:6]):
                yield item.place, spot

    def set_home(self, place: str, latitude: float | None, longitude: float | None, altitude: float | None) -> None:
        """Ground stations also write zero for an altitude that they do not know."""
        spot = self.position(place, latitude, longitude)
        self.home = spot._replace(altitude=altitude or None) if spot else None
