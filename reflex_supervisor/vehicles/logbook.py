"""Each drone's mode, missions and landings, read from its motion. The same for simulated and real vehicles."""

import math
from enum import IntEnum

import numpy as np

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.frames import Commands, FleetState
from reflex_supervisor.core.geometry import distance_to_segment, length
from reflex_supervisor.core.records import EventKind
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.table import Floats, Row, Rows, Table
from reflex_supervisor.core.vocabulary import WAYPOINT_RADIUS_M, ZONE_RADIUS_M, Cause, Mode, Verb


class _Entry(IntEnum):
    MISSION = 0
    LANDING = 1
    OFF_SITE_LANDING = 2


_KINDS = [EventKind[entry.name] for entry in _Entry]


class Laps(Table):
    airborne: Floats
    has_started: Floats  # 1 once it has flown, or has been found too low on battery to
    wrecked: Floats  # 1 while a simulated crash keeps it out of the count
    last_x: Floats
    last_y: Floats
    first_waypoint: Floats  # in the fleet's list
    waypoints: Floats
    reached: Floats  # in this lap
    just_completed: Floats  # 1 in the tick in which it ends a mission
    lingers: Floats  # 1 while it is still at the waypoint that ended its last mission; without `loops`, until it lands
    loops: Floats
    resumes: Floats  # 1 if a landing does not end the lap
    has_steps: Floats  # 1 if places alone do not tell how far it has come, so that the commands must agree
    repeats_from: Floats  # how many waypoints later laps leave out


class Logbook:
    def __init__(self, scenario: Scenario, airspace: Airspace, has_gaps: bool) -> None:
        """`has_gaps`: the telemetry may miss the moment at which a drone passes a waypoint."""
        self._airspace, self._has_gaps = airspace, has_gaps
        self.laps = Laps.zeros(len(scenario.drones))
        self.take_missions(scenario)

    def take_missions(self, scenario: Scenario) -> None:
        laps = self.laps
        self._waypoints = np.array(
            [point for drone in scenario.drones for point in scenario.route_of(drone)], float
        ).reshape(-1, 2)
        laps.waypoints[:] = [len(drone.mission) for drone in scenario.drones]
        laps.loops[:] = [scenario.loops(index) for index in range(len(laps))]
        laps.resumes[:] = [drone.resumes for drone in scenario.drones]
        laps.has_steps[:] = [drone.has_steps for drone in scenario.drones]
        laps.repeats_from[:] = [(drone.repeat_from or 1) - 1 for drone in scenario.drones] * laps.loops
        laps.first_waypoint[:] = np.cumsum(laps.waypoints) - laps.waypoints
        laps.reached[laps.reached >= laps.waypoints] = 0

    def follow(self, state: FleetState, commands: Commands) -> list[tuple[int, EventKind]]:
        """Give the state its modes and standing orders, and say which drone has done what."""
        site, zones = self._airspace.constants.rows, self._airspace.zones
        entries = _follow(state.rows, commands.rows, self.laps.rows, self._waypoints, self._has_gaps, site, zones)
        return [(index, _KINDS[entry]) for index, entry in entries] if entries else []


@kernel
def _landing(drone: Row, zones: Floats) -> int:
    x, y, nearest_m = round(drone.x, 2), round(drone.y, 2), math.inf  # where the event will say that it is
    for zone in range(len(zones)):
        nearest_m = min(nearest_m, length(zones[zone, 0] - x, zones[zone, 1] - y))
    return _Entry.LANDING.value if nearest_m <= ZONE_RADIUS_M else _Entry.OFF_SITE_LANDING.value


@kernel
def _mode(drone: Row, command: Row, lap: Row) -> float:
    if command.verb == Verb.TAKEOFF:
        return Mode.TAKEOFF.value
    if drone.airborne:
        if command.verb == Verb.LAND:
            return Mode.LANDING.value
        flying: float = command.mode if Mode.TAKEOFF.value <= command.mode <= Mode.DIVERT.value else Mode.HOLD.value
        return flying
    return Mode.LANDED.value if lap.has_started else Mode.IDLE.value


@kernel
def _note_waypoint(drone: Row, lap: Row, waypoints: Floats, has_gaps: bool, site: Row) -> None:
    goal, is_last = int(lap.first_waypoint + lap.reached), lap.reached + 1 == lap.waypoints
    from_x, from_y = (lap.last_x, lap.last_y) if has_gaps else (drone.x, drone.y)
    radius = site.arrival_radius if is_last else WAYPOINT_RADIUS_M
    radius += site.error  # no drone can come nearer than it knows its position
    there = distance_to_segment(waypoints[goal, 0], waypoints[goal, 1], from_x, from_y, drone.x, drone.y) <= radius
    if lap.has_steps:
        lap.reached += there
    else:
        lap.lingers *= there or not lap.loops
        lap.reached += there and not (lap.lingers and is_last)


@kernel
def _follow(
    fleet: Rows, commands: Rows, laps: Rows, waypoints: Floats, has_gaps: bool, constants: Rows, zones: Floats
) -> list[tuple[int, int]]:
    site = constants[0]
    entries = []
    for index in range(len(fleet)):
        drone, command, lap = fleet[index], commands[index], laps[index]
        drone.standing, drone.task, drone.step = command.standing, command.task, command.step
        if lap.wrecked:
            continue
        if lap.airborne and not drone.airborne:
            entries.append((index, _landing(drone, zones)))
        lap.airborne = drone.airborne
        lap.has_started = lap.has_started or drone.airborne or command.cause == Cause.UNAFFORDABLE
        drone.mode = _mode(drone, command, lap)
        if drone.airborne and lap.reached < lap.waypoints and command.task == 0:
            _note_waypoint(drone, lap, waypoints, has_gaps, site)
        if lap.has_steps:  # the last step of the lap before stands until the first of this one is reached
            lap.lingers = lap.lingers and command.step == lap.waypoints
            is_through = command.task == 0 and command.step == lap.waypoints and not lap.lingers
        else:
            is_through = drone.airborne == 1
        lap.just_completed = is_through and 0 < lap.reached == lap.waypoints
        if lap.just_completed:
            entries.append((index, _Entry.MISSION.value))
            lap.reached, lap.lingers = lap.repeats_from, 1
        elif not (drone.airborne or lap.resumes):
            lap.reached = 0
        lap.lingers *= drone.airborne or lap.has_steps
        lap.last_x, lap.last_y = drone.x, drone.y
    return entries
