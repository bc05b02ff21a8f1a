"""A scenario: the site, its drones and their missions. Metres, x east, y north."""

from typing import Annotated, Literal, Self

import yaml
from pydantic import (
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from reflex_supervisor.core.input_files import MisplacedError, Strict, Within, format_version, suggest
from reflex_supervisor.core.vocabulary import WAYPOINT_RADIUS_M

SCENARIO_VERSION = 1
MAX_DRONES = 5000
MAX_WAYPOINTS = 1000  # in one mission
MAX_CONTACTS = 1000

Metres = Annotated[float, Field(ge=-100_000, le=100_000)]
Length = Annotated[float, Within(0.001, 1e6)]
Height = Annotated[float, Within(0.001, 2000)]
Seconds = Annotated[float, Within(0, 1e9)]
Duration = Annotated[float, Within(0.001, 1e9)]
Point = tuple[Metres, Metres]
Speed = Annotated[float, Field(ge=-20, le=20)]  # a faster contact could pass through a drone between two ticks
Name = Annotated[str, StringConstraints(min_length=1, max_length=64, pattern=r"^[^\x00-\x1f\x7f]+$")]


class Origin(Strict):
    """Where x = y = z = 0 lies on Earth."""

    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    altitude: Annotated[float, Within(-1000, 10_000)] = Field(description="above mean sea level")


class WindZone(Strict):
    corners: tuple[Point, Point]
    speed_limit: Annotated[float, Within(0.001, 1000)]
    drain_factor: Annotated[float, Within(1, 1000)]


class Polygon(Strict):
    polygon: Annotated[tuple[Point, ...], Field(min_length=3, max_length=500)]


class Circle(Strict):
    centre: Point
    radius: float = Field(gt=0, le=100_000)


class Fence(Strict):
    """Drones stay inside every inclusion and outside every exclusion."""

    inclusions: tuple[Polygon | Circle, ...] = ()
    exclusions: tuple[Polygon | Circle, ...] = ()


class Separation(Strict):
    horizontal: Annotated[float, Within(5, 10_000)] = 15
    vertical: Annotated[float, Within(4, 10_000)] = 8


class Site(Strict):
    size: tuple[Length, Length]
    waypoints: dict[Name, Point]
    landing_sites: dict[Name, Point] = {}
    wind_zones: tuple[WindZone, ...] = ()
    floor: Height = Field(default=25, description="below it a drone moves only vertically")
    ceiling: float = Field(default=75, gt=0, le=2000)
    separation: Separation = Separation()
    arrival_radius: Annotated[float, Within(WAYPOINT_RADIUS_M, 100_000)] = Field(
        default=WAYPOINT_RADIUS_M, description="of a last waypoint"
    )
    land_at_waypoints: bool = Field(default=True, description="whether waypoints are landing zones too")
    no_landing: tuple[Name, ...] = Field(default=(), description="the waypoints that are not, even so")
    origin: Origin | None = None
    fence: Fence | None = None

    @field_validator("landing_sites", "wind_zones", mode="before")
    @classmethod
    def _left_blank(cls, value: object, info: ValidationInfo) -> object:
        return cls.model_fields[str(info.field_name)].default if value is None else value


class Energy(Strict):
    """Per cent of a battery."""

    hover_drain: Annotated[float, Within(1e-9, 100)] = Field(default=0.5, description="per second in the air")
    distance_drain: Annotated[float, Within(0, 100)] = Field(default=0.02, description="per metre over the ground")
    charge_rate: Annotated[float, Within(1e-9, 1e6)] = Field(default=2, description="per second, parked")


class Obstruction(Strict):
    kind: Literal["persistent", "temporary", "flickering"]
    seconds: Duration | None = None
    phase: int = Field(default=0, ge=0, le=9)

    @model_validator(mode="after")
    def _lasts(self) -> Self:
        if (self.seconds is None) != (self.kind == "persistent"):
            raise ValueError("give `seconds` for a temporary or flickering obstruction, and none for a persistent one")
        return self


class Corridor(Strict):
    leg: int = Field(ge=1, le=MAX_WAYPOINTS, description="2 is the leg from the second waypoint to the third")
    alternates: Annotated[
        tuple[Annotated[tuple[Point, ...], Field(min_length=1, max_length=20)], ...], Field(max_length=2)
    ] = ()
    obstruction: Obstruction | None = None


class Contact(Strict):
    """A column of unlimited height."""

    kind: Literal["asteroid", "debris"]
    position: Point
    velocity: tuple[Speed, Speed] = (0, 0)
    radius: float = Field(gt=0, le=150)
    unscanned_radius: float | None = Field(default=None, gt=0, le=150, description="it reads as unknown until scanned")
    appears_s: Seconds = Field(default=0, description="after the first lift-off")

    @model_validator(mode="after")
    def _no_smaller_when_unknown(self) -> Self:
        if self.unscanned_radius and self.unscanned_radius < self.radius:
            raise MisplacedError(("unscanned_radius",), f"must be at least the radius ({self.radius:g} m)")
        return self


class ContactField(Strict):
    corners: tuple[Point, Point] = Field(description="contacts turn back at the edges of this box")
    contacts: Annotated[tuple[Contact, ...], Field(min_length=1, max_length=MAX_CONTACTS)]

    @model_validator(mode="after")
    def _holds_its_contacts(self) -> Self:
        (west, east), (south, north) = map(sorted, zip(*self.corners, strict=True))
        if west == east or south == north:
            raise MisplacedError(("corners",), "give two opposite corners")
        for index, contact in enumerate(self.contacts):
            if not (west <= contact.position[0] <= east and south <= contact.position[1] <= north):
                raise MisplacedError(("contacts", index, "position"), "must lie between the corners")
        return self


class Drone(Strict):
    name: Name
    pad: Point
    battery: float = Field(default=100, gt=0, le=100)
    mission: Annotated[tuple[Name, ...], Field(min_length=1, max_length=MAX_WAYPOINTS)]
    heights: tuple[Height, ...] | None = Field(default=None, description="one per waypoint; default: cruise")
    corridor: Corridor | None = None
    end: Literal["return_home", "land", "hold"] = Field(default="return_home", description="without `loop`")
    lands_at: Name | None = Field(default=None, description="the site for `end: land`; default: the last waypoint")
    once: bool = Field(default=False, description="it flies its mission once, whatever `loop` says")

    @model_validator(mode="after")
    def _parts_fit_the_mission(self) -> Self:
        if self.corridor and self.corridor.leg >= len(self.mission):
            raise MisplacedError(("corridor", "leg"), f"{self.name}'s mission has only {len(self.mission) - 1} legs")
        if self.lands_at and self.end != "land":
            raise MisplacedError(("lands_at",), "applies only with `end: land`; add that")
        if self.heights is not None and len(self.heights) != len(self.mission):
            raise MisplacedError(("heights",), f"give one height for each of the {len(self.mission)} waypoints")
        return self


class Scenario(Strict):
    version: Annotated[int, format_version("scenarios", SCENARIO_VERSION)] = SCENARIO_VERSION
    name: Name
    loop: bool = False
    cruise_altitude: Height = 45
    map: Site
    drones: Annotated[tuple[Drone, ...], Field(min_length=1, max_length=MAX_DRONES)]
    energy: Energy = Energy()
    contacts: ContactField | None = None
    model_outage: bool = Field(default=False, description="every model call fails")

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        seen = set()
        for index, drone in enumerate(self.drones):
            if drone.name in seen:
                raise MisplacedError(("drones", index, "name"), f"two drones are named '{drone.name}'; rename one")
            seen.add(drone.name)
            if drone.lands_at and drone.lands_at not in self.map.landing_sites:
                hint = suggest(drone.lands_at, list(self.map.landing_sites))
                raise MisplacedError(("drones", index, "lands_at"), f"there is no site '{drone.lands_at}'; {hint}")
            for step, name in enumerate(drone.mission):
                if name not in self.map.waypoints:
                    hint = suggest(name, list(self.map.waypoints))
                    raise MisplacedError(("drones", index, "mission", step), f"there is no waypoint '{name}'; {hint}")
        for step, name in enumerate(self.map.no_landing):
            if name not in self.map.waypoints:
                hint = suggest(name, list(self.map.waypoints))
                raise MisplacedError(("map", "no_landing", step), f"there is no waypoint '{name}'; {hint}")
        return self

    @model_validator(mode="after")
    def _heights_are_allowed(self) -> Self:
        floor, ceiling = self.map.floor, self.map.ceiling
        message = f"must lie between the map's floor ({floor:g} m) and its ceiling ({ceiling:g} m)"
        if not floor <= self.cruise_altitude <= ceiling:
            raise MisplacedError(("cruise_altitude",), message)
        for index, drone in enumerate(self.drones):
            if not all(floor <= height <= ceiling for height in drone.heights or ()):
                raise MisplacedError(("drones", index, "heights"), message)
        return self

    @property
    def names(self) -> list[str]:
        return [drone.name for drone in self.drones]

    def route_of(self, drone: Drone) -> list[Point]:
        return [self.map.waypoints[name] for name in drone.mission]

    def end_of(self, drone: Drone) -> Point:
        """Where `end: land` lands."""
        return self.map.landing_sites[drone.lands_at] if drone.lands_at else self.map.waypoints[drone.mission[-1]]

    def loops(self, index: int) -> bool:
        return self.loop and not self.drones[index].once

    def landing_zones(self) -> list[Point]:
        """The pads first, in the drones' order."""
        barred = set(self.map.no_landing if self.map.land_at_waypoints else self.map.waypoints)
        waypoints = [point for name, point in self.map.waypoints.items() if name not in barred]
        return [*(drone.pad for drone in self.drones), *self.map.landing_sites.values(), *waypoints]

    def to_yaml(self) -> str:
        content = {"version": self.version} | self.model_dump(mode="json", exclude_defaults=True)
        return yaml.dump(content, Dumper=yaml.CSafeDumper, sort_keys=False, default_flow_style=None, allow_unicode=True)
