"""Turns a plan's items into steps, as PX4's mission mode flies them; or ArduPilot, for the items that are its own."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from reflex_supervisor.core.input_files import validate
from reflex_supervisor.core.payload import PayloadAction
from reflex_supervisor.core.scenario import MAX_WAYPOINTS, Point
from reflex_supervisor.core.table import Floats
from reflex_supervisor.plans.commands import PAYLOAD_NAMES, FlightCommand
from reflex_supervisor.plans.curves import bearing, circle, spline
from reflex_supervisor.plans.layout import Layout
from reflex_supervisor.plans.order import FlightOrder
from reflex_supervisor.plans.plan import SAME_PLACE_M, Item, Plan

LOWEST_M = 2.0  # above the ground; lower, a waypoint is more likely a mistake than a flight
_SEA_LEVEL_FRAMES, _HOME_FRAMES, _TERRAIN_FRAMES = (0, 5), (3, 6), (10, 11)  # MAV_FRAME
_CIRCLING_RATE = 20.0  # degrees a second: ArduPilot's CIRCLE_RATE
_SMALLEST_CIRCLE_M = 2.0  # within this, it turns on the spot
_TURNING_RATE = 60.0  # degrees a second: PX4's MPC_YAWRAUTO_MAX
_DEFAULT_SPEED = -2  # as DO_CHANGE_SPEED asks for it
_AT_A_STOP_M = 1.0  # a mark this near the end of a leg belongs to that end
# The others have four parameters, and ground stations leave an old position in the rest.
_WITH_SEVEN_PARAMS = (187, 196, 202, 203, 205, 260, 1000, 1001)


@dataclass
class PlannedStop:
    """A step in the making."""

    place: str = field(compare=False)
    point: Point
    z: float  # above the origin
    speed: float
    follows_terrain: bool = False
    heading: float | None = None
    land: bool = False
    do: list[PayloadAction] = field(default_factory=list)
    wait_s: float = 0.0
    is_curved: bool = False  # the leg to it is a spline

    @property
    def position(self) -> Floats:
        return np.array((*self.point, self.z))

    def towards(self, goal: "PlannedStop", share: float) -> "PlannedStop":
        """A plain stop on the leg from this one."""
        return goal.passing(self.position + share * (goal.position - self.position))

    def passing(self, position: Floats) -> "PlannedStop":
        """A plain stop on the way to this one."""
        x, y, z = position.round(2).tolist()
        return replace(self, point=(x, y), z=z, land=False, do=[], wait_s=0.0, is_curved=False)


@dataclass
class Route:
    plan: Plan
    pad: Point
    speed: float
    stops: list[PlannedStop] = field(default_factory=list)
    do_first: list[PayloadAction] = field(default_factory=list)
    repeat_from: int | None = None  # counted from 1
    end: Literal["return_home", "land", "hold"] | None = None  # None if the plan does not say


@dataclass
class _Mark:
    """A point on the next leg at which actions are due: where it passes a gate, or so far before its end."""

    gate: Point | None
    before_m: float
    do: list[PayloadAction] = field(default_factory=list)


def route_of(plan: Plan, order: FlightOrder, layout: Layout, speed: float) -> Route:
    return _Walk(plan, layout, speed).through(order)


class _Walk:
    def __init__(self, plan: Plan, layout: Layout, speed: float) -> None:
        self._plan, self._layout = plan, layout
        self._route = Route(plan, layout.pad(plan), speed)
        self._stops = self._route.stops
        self._speed = speed
        self._heading: float | None = None  # for the next leg
        self._marks: list[_Mark] = []

    def through(self, order: FlightOrder) -> Route:
        route = self._route
        self._take(order.once)
        if order.lap:
            self._repeat(order.lap)
        first = next((stop for stop in self._stops if not stop.land), None)
        if first is None:
            self._plan.refuse("mission", "has no waypoint to fly to; add one")
        for stop in self._stops[: self._stops.index(first)]:
            stop.z = first.z
        self._stops[-1].do += (action for mark in self._marks for action in mark.do)
        if self._stops[-1].land and not order.lap:
            self._end_on_the_ground()
        self._bend_splines()
        self._check_length()
        return route

    def _repeat(self, lap: list[Item]) -> None:
        """The first lap is a lead-in if it differs from the second, as when the lap itself changes the speed."""
        first = len(self._stops)
        self._take(lap)
        second = len(self._stops)
        self._take(lap)
        if second == len(self._stops):
            self._plan.refuse(lap[0].place, "an endless DO_JUMP repeats no flight; give it a count")
        laps = self._stops[second:]
        if second - first >= len(laps) and self._stops[second - len(laps) : second] == laps:
            del self._stops[second:]
        self._route.repeat_from = len(self._stops) - len(laps) + 1

    def _end_on_the_ground(self) -> None:
        stops, self._route.end = self._stops, "land"
        while len(stops) > 1 and stops[-2].land and not stops[-1].do:
            stops.pop()
        if not stops[-1].do and not stops[-2].land:
            stops[-1].land, stops[-1].wait_s = False, 0.0
            if stops[-1].point == stops[-2].point:
                stops.pop()

    def _take(self, items: list[Item]) -> None:
        for item in items:
            self._take_item(item)
            self._check_length()

    def _check_length(self) -> None:
        if len(self._stops) > MAX_WAYPOINTS:
            self._plan.refuse("mission", f"has more steps than the limit of {MAX_WAYPOINTS:,}; repeat it less")

    def _take_item(self, item: Item) -> None:
        match item.command:
            case FlightCommand.NAV_TAKEOFF:
                self._take_off(item)
            case FlightCommand.NAV_WAYPOINT | FlightCommand.NAV_LOITER_TIME | FlightCommand.NAV_SPLINE_WAYPOINT:
                is_curved = item.command == FlightCommand.NAV_SPLINE_WAYPOINT
                self._fly(replace(self._stop_at(item), wait_s=max(0, item.param(1)), is_curved=is_curved))
            case FlightCommand.NAV_LOITER_UNLIM:
                self._fly(self._stop_at(item))
                self._route.end = "hold"
            case FlightCommand.NAV_LOITER_TO_ALT:
                goal = self._stop_at(item)
                if self._is_up and goal.point != self._stops[-1].point and goal.z != self._stops[-1].z:
                    self._fly(self._level_to(item, goal.point))
                self._fly(goal)
            case FlightCommand.NAV_LOITER_TURNS:
                self._circle(item)
            case FlightCommand.NAV_LAND if self._is_up:
                self._fly(replace(self._level_to(item, self._point(item, snaps=True)), land=True))
            case FlightCommand.NAV_RETURN_TO_LAUNCH:
                self._route.end = "return_home"
            case FlightCommand.NAV_DELAY | FlightCommand.CONDITION_DELAY:
                self._wait(item)
            case FlightCommand.DO_CHANGE_SPEED if item.param(2) > 0 or item.param(2) == _DEFAULT_SPEED:
                self._speed = item.param(2) if item.param(2) > 0 else self._route.speed
            case FlightCommand.CONDITION_YAW:
                self._turn(item)
            case FlightCommand.CONDITION_DISTANCE:
                self._marks.append(_Mark(None, item.param(1)))
            case FlightCommand.CONDITION_GATE:
                self._marks.append(_Mark(self._point(item), 0))
            case command if command in (*PAYLOAD_NAMES, FlightCommand.NAV_ROI, FlightCommand.DO_SET_ROI):
                self._do(self._action(item))

    @property
    def _is_up(self) -> bool:
        return bool(self._stops) and not self._stops[-1].land

    @property
    def _has_flown(self) -> bool:
        return any(not stop.land for stop in self._stops)

    @property
    def _here(self) -> Point:
        return self._stops[-1].point if self._stops else self._route.pad

    def _take_off(self, item: Item) -> None:
        """PX4 climbs where it stands and then flies to the item's position, which ArduPilot ignores."""
        point = self._here if self._plan.ardupilot else self._point(item, snaps=True)
        goal = self._stop_at(item, point)
        if not (self._is_up and self._plan.ardupilot and goal.z <= self._stops[-1].z):
            self._fly(goal)

    def _fly(self, goal: PlannedStop) -> None:
        if not self._is_up:
            climb = replace(goal.passing(np.array((*self._here, goal.z))), heading=None)
            if goal.follows_terrain:
                climb.z += self._layout.ground_at(self._here) - self._layout.ground_at(goal.point)
            climb.z = max(climb.z, self._layout.ground_at(self._here, self._plan) + LOWEST_M)
            if math.dist(goal.position, climb.position) > _AT_A_STOP_M:
                self._stops.append(climb)
        start = self._stops[-1] if self._is_up else goal
        leg_m = math.dist(start.point, goal.point)
        done_m = 0.0
        for mark in self._marks:
            done_m = max(done_m, _passed_at_m(mark, start.point, goal.point))
            if done_m > leg_m - _AT_A_STOP_M:
                goal.do += mark.do
            elif done_m < _AT_A_STOP_M:
                self._attach(mark.do)
            else:
                self._stops.append(replace(start.towards(goal, done_m / leg_m), do=mark.do))
        self._stops.append(goal)
        self._marks, self._heading = [], self._heading if leg_m == 0 else None

    def _stop_at(self, item: Item, point: Point | None = None) -> PlannedStop:
        point, altitude = point or self._point(item), item.params[6]
        if self._has_flown and (altitude is None or (altitude == 0 and self._plan.ardupilot)):
            stop = self._level_to(item, point)
        else:
            follows_terrain = item.frame in _TERRAIN_FRAMES and self._layout.terrain is not None
            stop = PlannedStop(item.place, point, self._z(item, point), self._speed, follows_terrain, self._heading)
        if (clearance_m := stop.z - self._layout.ground_at(point, self._plan)) < LOWEST_M:
            what = "the terrain" if self._layout.terrain else "home"
            fix = "" if self._layout.terrain or clearance_m > 0 else ", or give --terrain FILE if the ground falls away"
            problem = f"lies {clearance_m:.1f} m above {what}; raise it to {LOWEST_M:g} m or more, or correct its frame"
            self._plan.refuse(item.place, problem + fix)
        has_yaw = item.command in (FlightCommand.NAV_WAYPOINT, FlightCommand.NAV_LOITER_UNLIM)
        if has_yaw and item.params[3] is not None and not self._plan.ardupilot:
            stop.heading = item.params[3] % 360
        return stop

    def _level_to(self, item: Item, point: Point) -> PlannedStop:
        last, ground_at = self._stops[-1], self._layout.ground_at
        z = last.z + (ground_at(point) - ground_at(last.point) if last.follows_terrain else 0)
        return PlannedStop(item.place, point, z, self._speed, last.follows_terrain, self._heading)

    def _point(self, item: Item, *, snaps: bool = False) -> Point:
        """With `snaps`, a place that is as good as the home or the drone's own is taken for it."""
        if (spot := self._plan.position(item.place, *item.params[4:6])) is None:
            return self._here
        if snaps and self._plan.is_at_home(item):
            return self._route.pad
        point = self._layout.point(spot)
        near = (known for known in (self._route.pad, self._here) if math.dist(point, known) <= SAME_PLACE_M)
        return next(near, point) if snaps else point

    def _z(self, item: Item, point: Point) -> float:
        altitude, layout, plan = item.params[6], self._layout, self._plan
        if item.frame not in _HOME_FRAMES + _SEA_LEVEL_FRAMES + _TERRAIN_FRAMES:
            plan.refuse(item.place, f"frame {item.frame} is not geographic; use 3 (above home) or 0 (sea level)")
        if altitude is None:
            plan.refuse(item.place, "has no altitude; give it one")
        if item.frame in _TERRAIN_FRAMES and not layout.knows_the_ground:
            problem = "needs terrain data; give --terrain FILE, or --terrain flat if the ground is level with the home"
            plan.refuse(item.place, f"a height above terrain (frame {item.frame}) {problem}")
        if item.frame in _SEA_LEVEL_FRAMES and not layout.knows_altitude_of(plan):
            plan.refuse(item.place, "a sea-level altitude needs the home's; give --home LATITUDE,LONGITUDE,ALTITUDE")
        if item.frame in _SEA_LEVEL_FRAMES:
            return round(altitude - layout.origin.altitude, 2)
        return round(altitude + layout.ground_at(point if item.frame in _TERRAIN_FRAMES else self._route.pad, plan), 2)

    def _wait(self, item: Item) -> None:
        if item.param(1) > 0:
            if not self._stops:  # on the pad; `through` gives it a height
                self._stops.append(PlannedStop(item.place, self._route.pad, 0.0, self._speed, land=True))
            self._stops[-1].wait_s += item.param(1)

    def _turn(self, item: Item) -> None:
        """On the spot. The new heading holds on the next leg, and through a wait before that."""
        rate, headings, each = abs(item.param(2)) or _TURNING_RATE, [item.param(1)], 180.0
        if item.param(4):  # relative, so in steps too small to be taken the other way round
            angle = math.copysign(item.param(1), item.param(3) or 1)
            count = min(max(1, math.ceil(abs(angle) / 90)), MAX_WAYPOINTS)
            headings = [self._facing() + angle * number / count for number in range(1, count + 1)]
            each = abs(angle) / count
        for heading in headings:
            self._heading = round(heading % 360, 1)
            if self._is_up:
                self._stops.append(replace(self._level_to(item, self._here), wait_s=each / rate))

    def _facing(self) -> float:
        for stop, before in itertools.pairwise(reversed(self._stops)):
            if stop.heading is not None or stop.point != before.point:
                return bearing(before.point, stop.point) if stop.heading is None else stop.heading
        return 0.0

    def _circle(self, item: Item) -> None:
        """Facing the centre."""
        centre, radius_m, turns = self._stop_at(item), item.param(3), abs(item.param(1))
        if abs(radius_m) < _SMALLEST_CIRCLE_M:
            self._fly(centre)
            for quarter in range(1, min(round(4 * turns), MAX_WAYPOINTS) + 1):
                self._fly(replace(centre, do=[], heading=90 * quarter % 360, wait_s=90 / _CIRCLING_RATE))
            return
        edge, *others = circle(centre.point, radius_m, turns, self._here, MAX_WAYPOINTS)
        self._fly(self._stop_at(item, edge))
        speed = round(min(self._speed, math.radians(_CIRCLING_RATE) * abs(radius_m)), 2)
        for point in others:
            self._fly(replace(self._stop_at(item, point), speed=speed, heading=bearing(point, centre.point)))

    def _action(self, item: Item) -> PayloadAction:
        name, source = PAYLOAD_NAMES.get(item.command), f"{self._plan.source}: {item.place}"
        spot = self._plan.position(item.place, *item.params[4:6]) if name in (None, "DO_SET_ROI_LOCATION") else None
        if name is None and not self._plan.ardupilot:  # the old commands, with PX4's modes
            name = {0: "DO_SET_ROI_NONE", 1: "DO_SET_ROI_WPNEXT_OFFSET"}.get(int(item.param(1)))
            if name:
                return PayloadAction(command=name)
        if name in (None, "DO_SET_ROI_LOCATION"):
            if spot is None:
                return PayloadAction(command="DO_SET_ROI_NONE")
            point = self._layout.point(spot)
            at = (*point, self._z(item if item.params[6] else replace(item, frame=3, params=(0,) * 7), point))
            return validate(PayloadAction, {"command": "DO_SET_ROI_LOCATION", "at": at}, source)
        params = list(item.params[: 7 if item.command in _WITH_SEVEN_PARAMS else 4])
        while params and params[-1] == 0:
            params.pop()
        return validate(PayloadAction, {"command": name, "params": params}, source)

    def _do(self, action: PayloadAction) -> None:
        if self._marks:
            self._marks[-1].do.append(action)
        else:
            self._attach([action])

    def _attach(self, actions: list[PayloadAction]) -> None:
        """A step acts before it waits, so what follows a wait is a step of its own."""
        if not self._stops:
            self._route.do_first += actions
        elif self._stops[-1].wait_s and actions:
            self._stops.append(replace(self._stops[-1], do=list(actions), wait_s=0.0, is_curved=False))
        else:
            self._stops[-1].do += actions

    def _bend_splines(self) -> None:
        route, stops = self._route, list(self._stops)
        self._stops.clear()
        repeat_from = route.repeat_from
        for index, stop in enumerate(stops):
            if index + 1 == repeat_from:  # later laps come to it from elsewhere, so the leg to it stays straight
                route.repeat_from = len(self._stops) + 1
            elif stop.is_curved and index:
                self._stops += _curve_to(index, stops)
            self._stops.append(stop)


def _passed_at_m(mark: _Mark, start: Point, goal: Point) -> float:
    """How far along the leg. PX4 passes a gate at the plane through it that faces the leg's end."""
    leg_m = math.dist(start, goal)
    if mark.gate is None:
        return leg_m - mark.before_m
    facing = np.subtract(goal, mark.gate)
    closing = float(np.subtract(goal, start) @ facing)
    if abs(closing) < 1e-9:
        return leg_m
    return leg_m * float(np.subtract(mark.gate, start) @ facing) / closing if closing > 0 else 0.0


def _curve_to(index: int, stops: list[PlannedStop]) -> Iterator[PlannedStop]:
    leaving, arriving = _tangent(index - 1, stops), _tangent(index, stops)
    return map(stops[index].passing, spline(stops[index - 1].position, stops[index].position, leaving, arriving))


def _tangent(index: int, stops: list[PlannedStop]) -> Floats:
    """Along a straight leg that meets the curve here, or between two curves from one neighbour to the other."""
    stop = stops[index]
    if stop.wait_s or not 0 < index < len(stops) - 1:
        return np.zeros(3)
    before, after = stops[index - 1], stops[index + 1]
    start = before if after.is_curved else stop
    goal = after if stop.is_curved else stop
    tangent: Floats = (goal.position - start.position) / (2 if stop.is_curved and after.is_curved else 1)
    return tangent
