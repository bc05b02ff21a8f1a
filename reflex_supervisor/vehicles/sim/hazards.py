"""What a scenario makes up for vehicles that are not real: batteries, wind, obstructions, contacts and crashes."""

import math

import numpy as np

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.energy import calm_drain, wind_at
from reflex_supervisor.core.frames import NEVER_S, Commands, FleetState
from reflex_supervisor.core.geometry import length
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.table import Floats, Row, Rows, Table
from reflex_supervisor.core.timetable import DayClock, Weather
from reflex_supervisor.core.vocabulary import ZONE_RADIUS_M, Mode
from reflex_supervisor.vehicles.logbook import Laps
from reflex_supervisor.vehicles.sim.contact_field import MovingContacts
from reflex_supervisor.vehicles.sim.corridors import Corridors, forget, sense, stop_at_entry

REPLACEMENT_S = 30.0
REPLACEMENT_BATTERY = 20.0


class _Batteries(Table):
    level: Floats
    replaced_s: Floats  # when a new drone takes the place of a wreck; NEVER_S for one that is whole


class Hazards:
    def __init__(self, info: RunInfo, airspace: Airspace, laps: Laps, clock: DayClock) -> None:
        scenario = info.scenario
        self._airspace, self._laps, self._clock = airspace, laps, clock
        self._replacement_s = REPLACEMENT_S if scenario.loop and info.settings.link_kind.is_kinematic else math.inf
        self._corridors = Corridors.for_scenario(scenario)
        self._contacts = MovingContacts(scenario.contacts) if scenario.contacts else None
        self._batteries = _Batteries.of(*({"level": drone.battery, "replaced_s": NEVER_S} for drone in scenario.drones))
        sites = scenario.map.landing_sites
        self._chargers = np.array([sites[name] for name in scenario.map.chargers or ()], float).reshape(-1, 2)
        self._charges_within_m = math.inf if scenario.map.chargers is None else ZONE_RADIUS_M + airspace.site.error
        self._weather = Weather(scenario.map, airspace)
        self._now_s: float | None = None
        self._wrecks = 0

    def take_missions(self, scenario: Scenario) -> None:
        """A mission that an amendment brings has no corridor."""
        self._corridors.leg[[drone.corridor is None for drone in scenario.drones]] = 0
        self._corridors.blocked_for_s[self._corridors.leg == 0] = 0

    def restrict(self, state: FleetState, commands: Commands) -> None:
        """Cut the commands down to what the wind and the obstructions allow."""
        performance, winds = (
            self._airspace.performance.rows,
            self._weather.winds_at(self._clock.day_s(self._now_s or 0.0)),
        )
        _restrict(
            self._now_s or 0.0, state.rows, commands.rows, self._laps.rows, self._corridors.rows, performance, winds
        )

    def replace_wrecks(self, now_s: float) -> None:
        if self._wrecks:
            batteries, wrecked = self._batteries, self._laps.wrecked
            due = (wrecked == 1) & (now_s >= batteries.replaced_s)
            batteries.replaced_s[due], batteries.level[due], wrecked[due] = NEVER_S, REPLACEMENT_BATTERY, 0
            self._wrecks = int(wrecked.sum())

    def advance(self, now_s: float, state: FleetState) -> list[int]:
        """Give the state its batteries and corridor readings. Returns the drones whose battery is flat."""
        elapsed_s, self._now_s = 0.0 if self._now_s is None else now_s - self._now_s, now_s
        tables = self._batteries.rows, self._laps.rows, self._corridors.rows
        physics = self._airspace.performance.rows, self._weather.winds_at(self._clock.day_s(now_s))
        return _advance(now_s, elapsed_s, state.rows, *tables, self._chargers, self._charges_within_m, *physics)

    def move_contacts(self, now_s: float, state: FleetState, commands: Commands) -> list[tuple[int, int]]:
        """Each drone that is hit, with the contact's number."""
        return self._contacts.advance(now_s, state, commands) if self._contacts else []

    def crash(self, drones: list[int], now_s: float, state: FleetState) -> None:
        self._batteries.replaced_s[drones] = now_s + self._replacement_s
        self._laps.wrecked[drones] = 1
        self._laps.airborne[drones] = state.airborne[drones] = 0
        state.mode[drones] = Mode.CRASHED
        self._wrecks = int(self._laps.wrecked.sum())

    def set_battery(self, index: int, level: float) -> None:
        self._batteries.level[index] = level


@kernel
def _restrict(
    now_s: float, fleet: Rows, commands: Rows, laps: Rows, corridors: Rows, performance: Rows, winds: Rows
) -> None:
    for index in range(len(fleet)):
        drone, command = fleet[index], commands[index]
        if drone.airborne:
            command.speed = min(command.speed, wind_at(drone.x, drone.y, winds, 0.0)[0])
            stop_at_entry(now_s, drone, command, corridors[index], laps[index].reached, performance[index])


@kernel
def _charges(drone: Row, chargers: Floats, within_m: float) -> bool:
    near = math.isinf(within_m)
    for x, y in chargers:
        near = near or length(x - drone.x, y - drone.y) <= within_m
    return near


@kernel
def _advance(
    now_s: float,
    elapsed_s: float,
    fleet: Rows,
    batteries: Rows,
    laps: Rows,
    corridors: Rows,
    chargers: Floats,
    charges_within_m: float,
    performances: Rows,
    winds: Rows,
) -> list[int]:
    flat = []
    for index in range(len(fleet)):
        drone, battery, corridor, performance = fleet[index], batteries[index], corridors[index], performances[index]
        if laps[index].wrecked:
            drone.mode, drone.airborne, drone.battery = Mode.CRASHED.value, 0, battery.level
            continue
        if drone.airborne:
            drain = calm_drain(length(drone.vx, drone.vy), performance) * wind_at(drone.x, drone.y, winds, 0.0)[1]
            battery.level = max(0.0, battery.level - drain * elapsed_s)
            sense(now_s, drone, corridor)
            if battery.level == 0:
                flat.append(index)
        elif drone.mode == Mode.LANDED and battery.level < 100 and _charges(drone, chargers, charges_within_m):
            drone.mode = Mode.CHARGING.value
            battery.level = min(100.0, battery.level + performance.charge_rate * elapsed_s)
        if laps[index].just_completed or not drone.airborne:
            forget(corridor)
        drone.readings, drone.reading_count, drone.battery = corridor.readings, corridor.reading_count, battery.level
    return flat
