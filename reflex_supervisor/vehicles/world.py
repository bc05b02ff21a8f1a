"""What a scenario lays over any motion, simulated or real: battery, wind, obstructions, crashes, and the counting."""

import math
from enum import IntEnum

import numpy as np

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.compiled import kernel, lean_kernel
from reflex_supervisor.core.energy import calm_drain, wind_at
from reflex_supervisor.core.frames import NEVER_S, Commands, FleetState
from reflex_supervisor.core.geometry import distance_to_segment, length
from reflex_supervisor.core.records import Event, EventKind
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.table import Floats, Row, Rows, Table
from reflex_supervisor.core.vocabulary import WAYPOINT_RADIUS_M, ZONE_RADIUS_M, Cause, Mode, Verb
from reflex_supervisor.vehicles.referee import Referee
from reflex_supervisor.vehicles.sim.contact_field import MovingContacts
from reflex_supervisor.vehicles.sim.corridors import Corridors, forget, sense, stop_at_entry

REPLACEMENT_S = 30.0
REPLACEMENT_BATTERY = 20.0
_PLACE_COLUMNS = {name: FleetState.columns.index(name) for name in ("x", "y", "z", "battery")}


class _News(IntEnum):
    MISSION = 0
    TOUCHDOWN = 1
    FLAT_BATTERY = 2


class _Lives(Table):
    battery: Floats
    airborne: Floats
    charges: Floats  # 1 once it has flown, or has been found too low to; until then it keeps its starting charge
    last_x: Floats
    last_y: Floats
    crashed_until_s: Floats
    first_waypoint: Floats  # in the fleet's list
    waypoints: Floats
    reached: Floats  # in this lap
    lingers: Floats  # 1 while it is still at the waypoint that ended its last mission; without `loops`, until it lands
    loops: Floats


class World:
    def __init__(self, info: RunInfo) -> None:
        scenario = info.scenario
        self._names = scenario.names
        self._airspace = Airspace(info)
        self._simulated = info.settings.link != "mavlink"
        self._replacement_s = REPLACEMENT_S if scenario.loop and info.settings.link == "kinematic" else math.inf
        self._corridors = Corridors.for_scenario(scenario)
        self._referee = Referee(scenario)
        self._contacts = MovingContacts(scenario.contacts) if scenario.contacts and self._simulated else None
        self._lives = lives = _Lives.zeros(len(scenario.drones))
        lives.battery[:] = [drone.battery for drone in scenario.drones]
        lives.crashed_until_s[:] = NEVER_S
        self._now_s: float | None = None
        self.take_missions(scenario)

    def take_missions(self, scenario: Scenario) -> None:
        """Also from a revised scenario, in which a new mission has no corridor."""
        lives = self._lives
        self._waypoints = np.array([point for drone in scenario.drones for point in scenario.route_of(drone)])
        lives.waypoints[:] = [len(drone.mission) for drone in scenario.drones]
        lives.loops[:] = [scenario.loops(index) for index in range(len(lives))]
        lives.first_waypoint[:] = np.cumsum(lives.waypoints) - lives.waypoints
        lives.reached[lives.reached >= lives.waypoints] = 0
        self._corridors.leg[[drone.corridor is None for drone in scenario.drones]] = 0
        self._corridors.blocked_for_s[self._corridors.leg == 0] = 0

    def restrict(self, state: FleetState, commands: Commands) -> Commands:
        """The commands as the wind and the obstructions let them be flown."""
        allowed, airspace = commands.copy(), self._airspace
        allowed.header = commands.header
        if self._simulated:
            _restrict(
                self._now_s or 0.0,
                state.rows,
                allowed.rows,
                self._lives.rows,
                self._corridors.rows,
                airspace.performance.rows,
                airspace.winds.rows,
            )
        return allowed

    def advance(self, now_s: float, state: FleetState, commands: Commands) -> list[Event]:
        """Complete a state that holds only the motion, and report what happened since the last one."""
        elapsed_s = 0.0 if self._now_s is None else now_s - self._now_s
        self._now_s = now_s
        news = _advance(
            now_s,
            elapsed_s,
            self._simulated,
            state.rows,
            commands.rows,
            self._lives.rows,
            self._corridors.rows,
            self._waypoints,
            self._airspace.site,
            self._airspace.winds.rows,
        )
        events = [self._report(kind, index, now_s, state) for kind, index in news]
        for kind, pair in self._referee.watch(state):
            events.append(Event(kind, now_s, tuple(self._names[index] for index in pair), _place(state, pair[0])))
            if kind is EventKind.COLLISION and self._simulated:
                self._crash(list(pair), now_s, state)
        for index, number in self._contacts.advance(now_s, state, commands) if self._contacts else ():
            detail = _place(state, index) | {"contact": number + 1}
            events.append(Event(EventKind.CONTACT_COLLISION, now_s, (self._names[index],), detail))
            self._crash([index], now_s, state)
        return events

    def set_battery(self, index: int, level: float) -> None:
        self._lives.battery[index] = level

    def _report(self, news: int, index: int, now_s: float, state: FleetState) -> Event:
        kind, place = EventKind.MISSION, _place(state, index)
        if news == _News.FLAT_BATTERY:
            kind = EventKind.FLAT_BATTERY
            self._crash([index], now_s, state)
        elif news == _News.TOUCHDOWN:
            on_site = _is_on_a_zone(place["x"], place["y"], self._airspace.zones)
            kind = EventKind.LANDING if on_site else EventKind.OFF_SITE_LANDING
        return Event(kind, now_s, (self._names[index],), place)

    def _crash(self, drones: list[int], now_s: float, state: FleetState) -> None:
        self._lives.crashed_until_s[drones] = now_s + self._replacement_s
        self._lives.airborne[drones] = state.airborne[drones] = 0
        state.mode[drones] = Mode.CRASHED


def _place(state: FleetState, index: int) -> dict[str, float]:
    return {name: round(state.matrix.item(index, column), 2) for name, column in _PLACE_COLUMNS.items()}


@lean_kernel
def _is_on_a_zone(x: float, y: float, zones: Floats) -> bool:
    nearest_m = math.inf
    for zone_x, zone_y in zones:
        nearest_m = min(nearest_m, length(zone_x - x, zone_y - y))
    return nearest_m <= ZONE_RADIUS_M


@lean_kernel
def _restrict(
    now_s: float, fleet: Rows, commands: Rows, lives: Rows, corridors: Rows, performance: Rows, winds: Rows
) -> None:
    for index in range(len(fleet)):
        drone, command = fleet[index], commands[index]
        if drone.airborne:
            command.speed = min(command.speed, wind_at(drone.x, drone.y, winds, 0.0)[0])
            stop_at_entry(now_s, drone, command, corridors[index], lives[index].reached, performance[index])


@kernel
def _mode(drone: Row, command: Row, life: Row, simulated: bool) -> float:
    if command.verb == Verb.TAKEOFF:
        return Mode.TAKEOFF.value
    if drone.airborne:
        if command.verb == Verb.LAND:
            return Mode.LANDING.value
        flying: float = command.mode if Mode.TAKEOFF.value <= command.mode <= Mode.DIVERT.value else Mode.HOLD.value
        return flying
    if not life.charges:
        return Mode.IDLE.value
    return Mode.CHARGING.value if simulated and life.battery < 100 else Mode.LANDED.value


@kernel
def _advance(
    now_s: float,
    elapsed_s: float,
    simulated: bool,
    fleet: Rows,
    commands: Rows,
    lives: Rows,
    corridors: Rows,
    waypoints: Floats,
    site: Row,
    winds: Rows,
) -> list[tuple[int, int]]:
    news = []
    for index in range(len(fleet)):
        drone, life, corridor = fleet[index], lives[index], corridors[index]
        drone.standing = commands[index].standing
        if now_s < life.crashed_until_s:
            drone.mode, drone.airborne, drone.battery = Mode.CRASHED.value, 0, life.battery
            continue
        if life.crashed_until_s != NEVER_S:
            life.crashed_until_s, life.battery = NEVER_S, REPLACEMENT_BATTERY
        if life.airborne and not drone.airborne:
            news.append((_News.TOUCHDOWN.value, index))
        life.airborne = drone.airborne
        life.charges = life.charges or drone.airborne or commands[index].cause == Cause.UNAFFORDABLE
        drone.mode = _mode(drone, commands[index], life, simulated)
        if drone.airborne:
            drain = calm_drain(length(drone.vx, drone.vy), site) * wind_at(drone.x, drone.y, winds, 0.0)[1]
            life.battery = max(0.0, life.battery - drain * elapsed_s)
            goal = int(life.first_waypoint + life.reached)
            # Real telemetry has gaps, in which a drone may pass a waypoint unseen.
            from_x, from_y = (drone.x, drone.y) if simulated else (life.last_x, life.last_y)
            radius = site.arrival_radius if life.reached + 1 == life.waypoints else WAYPOINT_RADIUS_M
            radius += site.error  # no drone can come nearer than it knows its position
            there = (
                distance_to_segment(waypoints[goal, 0], waypoints[goal, 1], from_x, from_y, drone.x, drone.y) <= radius
            )
            life.lingers *= there or not life.loops
            life.reached += there and not (life.lingers and life.reached + 1 == life.waypoints)
            if simulated:
                sense(now_s, drone, corridor)
            if life.reached == life.waypoints:
                news.append((_News.MISSION.value, index))
            if simulated and life.battery == 0:
                news.append((_News.FLAT_BATTERY.value, index))
        elif drone.mode == Mode.CHARGING:
            life.battery = min(100.0, life.battery + site.charge_rate * elapsed_s)
        if life.reached == life.waypoints or not drone.airborne:
            life.reached, life.lingers = 0, drone.airborne
            forget(corridor)
        life.last_x, life.last_y = drone.x, drone.y
        drone.readings, drone.reading_count = corridor.readings, corridor.reading_count
        if simulated:
            drone.battery = life.battery
    return news
