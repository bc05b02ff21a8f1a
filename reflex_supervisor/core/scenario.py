"""A scenario: the site, its drones and their missions. Metres, x east, y north."""

from collections.abc import Collection
from typing import Annotated, Literal, Self, TypeVar

import yaml
from pydantic import (
    AfterValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from reflex_supervisor.core.input_files import MisplacedError, Place, Strict, Within, format_version, suggest
from reflex_supervisor.core.payload import Actions
from reflex_supervisor.core.terrain import Altitude, Backdrop, Terrain
from reflex_supervisor.core.vocabulary import WAYPOINT_RADIUS_M

SCENARIO_VERSION = 1
MAX_DRONES = 5000
MAX_WAYPOINTS = 10_000  # steps in one mission
MAX_SHAPES = 10_000  # obstacles, or no-landing areas
MAX_JOBS = 10_000
MAX_CONTACTS = 1000

Metres = Annotated[float, Field(ge=-100_000, le=100_000)]
Length = Annotated[float, Within(0.001, 1e6)]
Height = Annotated[float, Within(0.001, 2000)]
Seconds = Annotated[float, Within(0, 1e9)]
Duration = Annotated[float, Within(0.001, 1e9)]
Point = tuple[Metres, Metres]
Speed = Annotated[float, Field(ge=-20, le=20)]  # a faster contact could pass through a drone between two ticks
Spell = Annotated[tuple[Seconds, Seconds], AfterValidator(lambda spell: _in_order(*spell))]  # from, until
Spells = Annotated[tuple[Spell, ...], Field(max_length=1000)]
Pace = Annotated[float, Within(0.1, 100)]  # m/s
Name = Annotated[str, StringConstraints(min_length=1, max_length=64, pattern=r"^[^\x00-\x1f\x7f]+$")]

Model = TypeVar("Model", bound=Strict)


class Origin(Strict):
    """Where x = y = z = 0 lies on Earth."""

    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    altitude: Annotated[float, Within(-1000, 10_000)] = Field(description="above mean sea level")


class WindZone(Strict):
    corners: tuple[Point, Point]
    speed_limit: Annotated[float, Within(0.001, 1000)]
    drain_factor: Annotated[float, Within(1, 1000)]
    during: Spells | None = Field(default=None, description="default: it always blows")


class Polygon(Strict):
    polygon: Annotated[tuple[Point, ...], Field(min_length=3, max_length=500)]


class Circle(Strict):
    centre: Point
    radius: float = Field(gt=0, le=100_000)


class Fence(Strict):
    """Drones stay inside every inclusion and outside every exclusion."""

    inclusions: tuple[Polygon | Circle, ...] = ()
    exclusions: tuple[Polygon | Circle, ...] = ()


class PolygonObstacle(Polygon):
    top: Altitude


class CircleObstacle(Circle):
    top: Altitude


class PolygonArea(Polygon):
    lost_link_may_land: bool = Field(default=False, description="drones may stop above it, but leave it to land")


class CircleArea(Circle):
    lost_link_may_land: bool = False


class PolygonBlockage(Polygon):
    during: Spells


class CircleBlockage(Circle):
    during: Spells


Blockage = PolygonBlockage | CircleBlockage  # no step of a job can be done in it; drones may fly across
Obstacle = PolygonObstacle | CircleObstacle
NoLandingArea = PolygonArea | CircleArea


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
    land_at_waypoints: bool | None = Field(default=None, description="are they zones too; default: only in simulation")
    no_landing: tuple[Name, ...] = Field(default=(), description="the waypoints that are not, even so")
    origin: Origin | None = None
    fence: Fence | None = None
    terrain: Terrain | None = None
    image: Backdrop | None = None
    obstacles: Annotated[tuple[Obstacle, ...], Field(max_length=MAX_SHAPES)] = ()
    clearance: Annotated[float, Within(1, 1000)] = Field(default=5, description="kept from obstacles, all round")
    no_landing_areas: Annotated[tuple[NoLandingArea, ...], Field(max_length=MAX_SHAPES)] = ()
    blockages: Annotated[tuple[Blockage, ...], Field(max_length=1000)] = ()
    chargers: tuple[Name, ...] | None = Field(default=None, description="landing sites; when given, only they charge")

    @field_validator("landing_sites", "wind_zones", "obstacles", "no_landing_areas", "blockages", mode="before")
    @classmethod
    def _left_blank(cls, value: object, info: ValidationInfo) -> object:
        return cls.model_fields[str(info.field_name)].default if value is None else value

    @property
    def is_fenced(self) -> bool:
        """The edge of the terrain's data is a fence too."""
        return bool(self.fence or self.terrain)


class Energy(Strict):
    """Per cent of a battery."""

    hover_drain: Annotated[float, Within(1e-9, 100)] = Field(default=0.5, description="per second in the air")
    distance_drain: Annotated[float, Within(0, 100)] = Field(default=0.02, description="per metre over the ground")
    charge_rate: Annotated[float, Within(1e-9, 1e6)] = Field(default=2, description="per second, parked")


class Airframe(Strict):
    """What is left out is as the vehicle and the scenario's `energy` have it."""

    speed: Annotated[float, Within(1, 20)] | None = None
    climb: Annotated[float, Within(0.2, 10)] | None = None
    descent: Annotated[float, Within(0.2, 10)] | None = None
    acceleration: Annotated[float, Within(0.2, 20)] | None = None
    lag_s: Annotated[float, Within(0, 10)] | None = None
    vertical_lag_s: Annotated[float, Within(0, 10)] | None = None
    takeoff_s: Annotated[float, Within(0, 120)] | None = None
    landing_s: Annotated[float, Within(0, 120)] | None = None
    hover_drain: Annotated[float, Within(1e-9, 100)] | None = None
    distance_drain: Annotated[float, Within(0, 100)] | None = None
    charge_rate: Annotated[float, Within(1e-9, 1e6)] | None = None

    def applied_to(self, general: Model) -> Model:
        return general.model_copy(update=self.model_dump(include=set(type(general).model_fields), exclude_none=True))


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


class Step(Strict):
    """A leg, and what is done at its end. A waypoint's name alone is short for `{to: NAME}`."""

    to: Name | Point | None = Field(default=None, description="default: where the step before ends, or over the pad")
    height: Altitude | None = Field(default=None, description="above the origin, reached along a slope")
    above_ground: Height | None = Field(default=None, description="instead of `height`: it follows the terrain")
    speed: Pace | None = None
    keep_line: bool | None = None
    heading: Annotated[float, Within(-360, 360)] | None = Field(default=None, description="degrees from north")
    land: bool = Field(default=False, description="it lands there, and takes off again after the wait")
    do: Actions = Field(default=(), description="for the payload, on arrival and before the wait")
    wait_s: Seconds = 0

    @model_validator(mode="after")
    def _has_one_height(self) -> Self:
        if self.height is not None and self.above_ground is not None:
            raise MisplacedError(("above_ground",), "give `height` or `above_ground`, not both")
        return self


class Work(Strict):
    """A mission, and how it is flown."""

    mission: Annotated[tuple[Name | Step, ...], Field(max_length=MAX_WAYPOINTS)] = ()
    speed: Pace | None = Field(default=None, description="of the steps that give none; default: the vehicle's")
    keep_lines: bool = Field(default=False, description="of the steps that do not say")
    resume: bool | None = Field(default=None, description="go on after a landing; default: unless it is only names")
    return_height: Altitude | None = Field(default=None, description="the least on the way to and from the mission")
    do_first: Actions = Field(default=(), description="for the payload, before the takeoff")

    @property
    def has_steps(self) -> bool:
        """Whether it is more than a list of waypoints."""
        return self.keep_lines or not all(type(step) is str for step in self.mission)

    @property
    def resumes(self) -> bool:
        return self.has_steps if self.resume is None else self.resume


class Job(Work):
    name: Name
    at_s: Seconds = 0
    due_s: Seconds | None = None
    value: Annotated[float, Within(0, 1e9)] = 1
    airframe: Name | None = Field(default=None, description="the only one that can do it")

    @model_validator(mode="after")
    def _begins_somewhere(self) -> Self:
        if not self.mission or (isinstance(first := self.mission[0], Step) and first.to is None):
            raise MisplacedError(("mission",), "must begin with a place to go to")
        if self.due_s is not None and self.due_s <= self.at_s:
            raise MisplacedError(("due_s",), "must be later than `at_s`; both count from Start")
        return self


class Drone(Work):
    name: Name
    pad: Point
    battery: float = Field(default=100, gt=0, le=100)
    airframe: Name | None = None
    external: bool = Field(default=False, description="it needs no mission, and takes goals")
    heights: tuple[Altitude, ...] | None = Field(default=None, description="one per waypoint; default: cruise")
    repeat_from: int | None = Field(default=None, ge=1, le=MAX_WAYPOINTS, description="the first step of later laps")
    corridor: Corridor | None = None
    end: Literal["return_home", "land", "hold"] = Field(default="return_home", description="without `loop`")
    lands_at: Name | None = Field(default=None, description="the site for `end: land`; default: the last waypoint")
    once: bool = Field(default=False, description="it flies its mission once, whatever `loop` says")

    @property
    def takes_jobs(self) -> bool:
        return not (self.mission or self.external)

    @model_validator(mode="after")
    def _parts_fit_the_mission(self) -> Self:
        if self.has_steps and (self.heights or self.corridor):
            key = "heights" if self.heights else "corridor"
            raise MisplacedError(
                (key,), "goes only with a mission of plain waypoint names; a step has its own `height`"
            )
        if self.repeat_from and self.repeat_from > len(self.mission):
            raise MisplacedError(("repeat_from",), f"{self.name}'s mission has only {len(self.mission)} steps")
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
    airframes: dict[Name, Airframe] = {}
    jobs: Annotated[tuple[Job, ...], Field(max_length=MAX_JOBS)] | None = Field(
        default=None, description="[]: live only"
    )
    contacts: ContactField | None = None
    model_outage: bool = Field(default=False, description="every model call fails")

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        seen = set()
        for index, drone in enumerate(self.drones):
            if drone.name in seen:
                raise MisplacedError(("drones", index, "name"), f"two drones are named '{drone.name}'; rename one")
            seen.add(drone.name)
            _must_name(("drones", index, "lands_at"), drone.lands_at, "site", self.map.landing_sites)
            if not (drone.mission or drone.external or self.jobs is not None):
                raise MisplacedError(
                    ("drones", index, "mission"), "is required, unless it is `external` or there are `jobs`"
                )
        numbers: dict[str, int] = {}
        for index, job in enumerate(self.jobs or ()):
            if numbers.setdefault(job.name, index) != index:
                raise MisplacedError(("jobs", index, "name"), f"two jobs are named '{job.name}'; rename one")
        for place, work in self._all_work():
            _must_name((*place, "airframe"), work.airframe, "airframe", self.airframes)
            for number, step in enumerate(work.mission):
                to = step.to if isinstance(step, Step) else step
                _must_name((*place, "mission", number), to, "waypoint", self.map.waypoints)
        for number, name in enumerate(self.map.no_landing):
            _must_name(("map", "no_landing", number), name, "waypoint", self.map.waypoints)
        for number, name in enumerate(self.map.chargers or ()):
            _must_name(("map", "chargers", number), name, "landing site", self.map.landing_sites)
        return self

    @model_validator(mode="after")
    def _heights_are_allowed(self) -> Self:
        """Over terrain, heights above the origin are left to the check that a scenario can be flown."""
        floor, ceiling = self.map.floor, self.map.ceiling
        message = f"must lie between the map's floor ({floor:g} m) and its ceiling ({ceiling:g} m)"
        heights: list[tuple[Place, float | None]] = [(("cruise_altitude",), self.cruise_altitude)]
        for place, work in self._all_work():
            steps = [((*place, "mission", at), step) for at, step in enumerate(work.mission) if isinstance(step, Step)]
            heights += [((*at, "above_ground"), step.above_ground) for at, step in steps]
            if self.map.terrain is None:
                heights += [((*at, "height"), step.height) for at, step in steps]
                heights += [((*place, "heights"), height) for height in getattr(work, "heights", None) or ()]
                heights += [((*place, "return_height"), work.return_height)]
        for place, height in heights:
            if height is not None and not floor <= height <= ceiling:
                raise MisplacedError(place, message)
        return self

    def _all_work(self) -> list[tuple[Place, Drone | Job]]:
        drones: list[tuple[Place, Drone | Job]] = [(("drones", at), drone) for at, drone in enumerate(self.drones)]
        return drones + [(("jobs", at), job) for at, job in enumerate(self.jobs or ())]

    @property
    def names(self) -> list[str]:
        return [drone.name for drone in self.drones]

    def route_of(self, work: Work) -> list[Point]:
        """Where each step ends."""
        route = [work.pad] if isinstance(work, Drone) else []
        for step in work.mission:
            to = step if isinstance(step, str) else step.to
            route.append(self.map.waypoints[to] if isinstance(to, str) else to or route[-1])
        return route[len(route) - len(work.mission) :]

    def steps_of(self, work: Work) -> list[Step]:
        """Each with its point, one of its two heights, its speed if it has one, and whether its line is kept."""
        steps, heights = [], getattr(work, "heights", None)
        level: dict[str, float | None] = {"height": None, "above_ground": self.cruise_altitude}
        for number, (given, point) in enumerate(zip(work.mission, self.route_of(work), strict=True)):
            step = given if isinstance(given, Step) else _PLAIN_STEP
            if heights or step.height is not None or step.above_ground is not None:
                level = {"height": heights[number] if heights else step.height, "above_ground": step.above_ground}
            keep_line = work.keep_lines if step.keep_line is None else step.keep_line
            steps.append(
                step.model_copy(
                    update={"to": point, "speed": step.speed or work.speed, "keep_line": keep_line, **level}
                )
            )
        return steps

    def end_of(self, drone: Drone) -> Point:
        """Where `end: land` lands."""
        return self.map.landing_sites[drone.lands_at] if drone.lands_at else [drone.pad, *self.route_of(drone)][-1]

    def bases_of(self, drone: Drone) -> list[Point]:
        """Where it goes between two flights of one mission."""
        return [self.map.landing_sites[name] for name in self.map.chargers or ()] or [drone.pad]

    def airframe_of(self, drone: Drone) -> Airframe:
        return self.airframes[drone.airframe] if drone.airframe else _ANY_AIRFRAME

    def energy_of(self, drone: Drone) -> Energy:
        return self.airframe_of(drone).applied_to(self.energy) if drone.airframe else self.energy

    def loops(self, index: int) -> bool:
        drone = self.drones[index]
        return (self.loop or bool(drone.repeat_from)) and not drone.once

    def landing_zones(self) -> list[Point]:
        """The pads first, in the drones' order."""
        barred = set(self.map.waypoints if self.map.land_at_waypoints is False else self.map.no_landing)
        waypoints = [point for name, point in self.map.waypoints.items() if name not in barred]
        stops = {
            point: None
            for work in (*self.drones, *(self.jobs or ()))
            if work.has_steps
            for step, point in zip(work.mission, self.route_of(work), strict=True)
            if isinstance(step, Step) and step.land
        }
        return [*(drone.pad for drone in self.drones), *self.map.landing_sites.values(), *waypoints, *stops]

    def to_yaml(self) -> str:
        content = {"version": self.version} | self.model_dump(mode="json", exclude_defaults=True)
        return yaml.dump(content, Dumper=yaml.CSafeDumper, sort_keys=False, default_flow_style=None, allow_unicode=True)


_PLAIN_STEP, _ANY_AIRFRAME = Step(), Airframe()


def _in_order(from_s: float, until_s: float) -> tuple[float, float]:
    if until_s <= from_s:
        raise ValueError("write [from, until] in seconds since Start, the earlier first")
    return from_s, until_s


def _must_name(place: Place, name: object, kind: str, known: Collection[str]) -> None:
    if isinstance(name, str) and name not in known:
        hint = suggest(name, list(known)) if known else "the scenario has none"
        raise MisplacedError(place, f"there is no {kind} '{name}'; {hint}")
