"""Walks through a plan's items as an autopilot would, and keeps where the drone goes."""

import math
from dataclasses import dataclass, field
from typing import Literal

import pymap3d

from reflex_supervisor.core.scenario import MAX_WAYPOINTS
from reflex_supervisor.plans.commands import IGNORED, FlightCommand, name_of
from reflex_supervisor.plans.plan import GeoPoint, Item, Plan

LOWEST_M = 2.0  # above home; lower, a waypoint is more likely a mistake than a flight
_SAME_PLACE_M = 3.0
_MAX_STEPS = 100_000
_SEA_LEVEL_FRAMES, _HOME_FRAMES, _TERRAIN_FRAMES = (0, 5), (3, 6), (10, 11)  # MAV_FRAME


@dataclass(frozen=True)
class PlannedStop:
    place: str
    spot: GeoPoint
    height_m: float  # above home


@dataclass
class Route:
    home: GeoPoint
    stops: list[PlannedStop] = field(default_factory=list)
    end: Literal["return_home", "land", "hold", "loop"] = "hold"  # as an autopilot does after its last item
    ignored: dict[tuple[str, str], None] = field(default_factory=dict)  # an ordered set of place and what


def distance_m(first: GeoPoint, second: GeoPoint) -> float:
    return math.dist(*(pymap3d.geodetic2ecef(spot.latitude, spot.longitude, 0) for spot in (first, second)))


def route_of(plan: Plan, home: GeoPoint | None) -> Route:
    """`home` stands in for the plan's own."""
    return _Walk(plan, home).through_items()


class _Walk:
    def __init__(self, plan: Plan, given_home: GeoPoint | None) -> None:
        self._plan = plan
        takeoffs = (self._position(item) for item in plan.items if item.command == FlightCommand.NAV_TAKEOFF)
        self._planned_home = plan.home or next(takeoffs, None) or given_home
        if self._planned_home is None:
            plan.refuse("home", "the file does not say where the drone stands; give --home LATITUDE,LONGITUDE")
        home = given_home or self._planned_home
        if home.altitude is None:
            home = home._replace(altitude=self._planned_home.altitude)
        self._route = Route(home)
        self._climb: PlannedStop | None = None  # the takeoff, when it is straight up
        self._stops_before: dict[int, int] = {}  # by item, when it was first reached
        self._jumps_taken: dict[int, int] = {}
        self._indices: dict[float | None, list[int]] = {}  # by jump id
        for index, item in enumerate(plan.items):
            self._indices.setdefault(item.jump_id, []).append(index)

    def through_items(self) -> Route:
        plan, route = self._plan, self._route
        at: int | None = 0
        for _ in range(_MAX_STEPS):
            if at is None or at == len(plan.items):
                break
            self._stops_before.setdefault(at, len(route.stops))
            at = self._step(at, plan.items[at])
        else:
            plan.refuse("mission", f"runs through more items than the limit of {_MAX_STEPS:,}; repeat it less")
        if not route.stops:
            plan.refuse("mission", "has no waypoint to fly to; add one")
        if self._climb and self._climb.height_m > route.stops[0].height_m:
            route.stops.insert(0, self._climb)  # it may be there to clear something near the pad
        if len(route.stops) > MAX_WAYPOINTS:
            plan.refuse("mission", f"has more waypoints than the limit of {MAX_WAYPOINTS:,}; split it")
        for index, item in enumerate(plan.items):
            if index not in self._stops_before:
                self._ignore(item, f"{name_of(item.command)}, which the mission never reaches")
        return route

    def _step(self, at: int, item: Item) -> int | None:
        """The next item's index, or None at the mission's end."""
        if item.pauses:
            self._ignore(item, "the pause for the operator")
        match item.command:
            case FlightCommand.DO_JUMP:
                return self._jump(at, item)
            case FlightCommand.NAV_RETURN_TO_LAUNCH | FlightCommand.NAV_LAND:
                self._come_down(at, item)
                return None
            case FlightCommand.NAV_LOITER_UNLIM:
                self._fly_to(item)
                return None
            case FlightCommand.NAV_TAKEOFF:
                self._take_off(item)
            case FlightCommand.NAV_WAYPOINT | FlightCommand.NAV_LOITER_TIME | FlightCommand.NAV_SPLINE_WAYPOINT:
                self._fly_to(item)
                if item.params[0]:
                    self._ignore(item, "the wait at the waypoint")
                if item.command == FlightCommand.NAV_SPLINE_WAYPOINT:
                    self._ignore(item, "the spline's curve; the legs are straight")
            case FlightCommand.NAV_LOITER_TURNS | FlightCommand.NAV_LOITER_TO_ALT:
                self._fly_to(item)
                self._ignore(item, "the circling at the waypoint")
            case command if command in IGNORED:
                self._ignore(item, name_of(command))
            case command:
                self._plan.refuse(item.place, f"{name_of(command)} cannot be flown; remove it or use waypoints")
        return at + 1

    def _take_off(self, item: Item) -> None:
        spot = self._position(item)
        if spot and not self._is_home(spot):
            if not self._plan.ardupilot:
                self._fly_to(item)
                return
            self._ignore(item, "the takeoff's position; as under ArduPilot, the drone climbs where it stands")
        if not self._route.stops:
            self._climb = PlannedStop(item.place, self._route.home, self._height_m(item))

    def _fly_to(self, item: Item) -> None:
        last = self._route.stops[-1] if self._route.stops else self._climb
        spot = self._position(item) or (last.spot if last else self._route.home)
        keeps_height = item.params[6] is None or (item.params[6] == 0 and self._plan.ardupilot)
        height_m = last.height_m if last and keeps_height else self._height_m(item)
        if height_m < LOWEST_M:
            problem = f"lies {height_m:.1f} m above home; raise it to {LOWEST_M:g} m or more, or correct its frame"
            self._plan.refuse(item.place, problem)
        if item.command == FlightCommand.NAV_WAYPOINT and item.params[3] and not self._plan.ardupilot:
            self._ignore(item, "the heading at the waypoint")
        self._route.stops.append(PlannedStop(item.place, spot, height_m))

    def _come_down(self, at: int, item: Item) -> None:
        for later in self._plan.items[at + 1 :]:
            if later.command == FlightCommand.NAV_TAKEOFF:
                self._plan.refuse(later.place, "a second NAV_TAKEOFF, after a landing; make each flight its own plan")
        stops, spot = self._route.stops, self._position(item) if item.command == FlightCommand.NAV_LAND else None
        self._route.end = "land" if item.command == FlightCommand.NAV_LAND else "return_home"
        last = stops[-1] if stops else self._climb
        if spot and last and distance_m(spot, last.spot) > _SAME_PLACE_M:
            stops.append(PlannedStop(item.place, self._route.home if self._is_home(spot) else spot, last.height_m))

    def _jump(self, at: int, item: Item) -> int | None:
        jump_id, repeats = item.params[0], item.params[1] or 0
        targets = self._indices.get(jump_id, [])
        if len(targets) != 1:
            self._plan.refuse(item.place, "DO_JUMP's target is not one of the items; correct it")
        if repeats < 0 and targets[0] in self._stops_before:
            if self._stops_before[targets[0]]:
                self._plan.refuse(item.place, "an endless DO_JUMP must lead to the first waypoint; give it a count")
            self._route.end = "loop"
            return None
        self._jumps_taken[at] = self._jumps_taken.get(at, 0) + 1
        return targets[0] if repeats < 0 or self._jumps_taken[at] <= repeats else at + 1

    def _height_m(self, item: Item) -> float:
        altitude, home_altitude = item.params[6], self._route.home.altitude
        if item.frame in _TERRAIN_FRAMES:
            problem = "needs terrain data; plan it relative to home, or as `calculated above terrain`"
            self._plan.refuse(item.place, f"a height above terrain (frame {item.frame}) {problem}")
        if item.frame not in _HOME_FRAMES + _SEA_LEVEL_FRAMES:
            self._plan.refuse(item.place, f"frame {item.frame} is not geographic; use 3 (above home) or 0 (sea level)")
        if altitude is None:
            self._plan.refuse(item.place, "has no altitude; give it one")
        if item.frame in _HOME_FRAMES:
            return altitude
        if home_altitude is None:
            problem = "a sea-level altitude needs the home's; give --home LATITUDE,LONGITUDE,ALTITUDE"
            self._plan.refuse(item.place, problem)
        return altitude - home_altitude

    def _is_home(self, spot: GeoPoint) -> bool:
        return any(home and distance_m(spot, home) <= _SAME_PLACE_M for home in (self._planned_home, self._route.home))

    def _position(self, item: Item) -> GeoPoint | None:
        return self._plan.position(item.place, *item.params[4:6])

    def _ignore(self, item: Item, what: str) -> None:
        self._route.ignored[item.place, what] = None
