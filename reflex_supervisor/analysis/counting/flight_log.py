"""What each drone has been doing lately, and where the fleet's time goes."""

from enum import StrEnum
from typing import Any

import numpy as np

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.frames import NEVER_S, Commands, FleetState
from reflex_supervisor.core.geometry import length
from reflex_supervisor.core.table import Floats, Rows, Table
from reflex_supervisor.core.vocabulary import TICK_S, Cause, Mode

STILL_M_S = 1.0
STATIONARY_M_S = 3.0  # of the smoothed ground speed; a drone that itself creeps stays below it
SMOOTHING_S = 2.0
CREEP_WINDOW_S = 10.0  # for three switches between holding and flying on
STILL_CREEPING_S = 3.0  # since the last of them
LONGEST_STEP_S = 1.0  # a longer gap between frames is missing data, not flight

_MODES, _CAUSES = len(Mode), len(Cause)


class CollisionCause(StrEnum):
    CREEP = "creep"
    PRIORITY_INTO_HOLDING = "priority_into_holding"
    OTHER = "other"


class Recent(Table):
    """A row per drone."""

    mode: Floats
    battery: Floats
    still: Floats  # 1 while it hangs in the air
    smoothed_speed: Floats
    switched_s: Floats  # when it last went from flying its mission to holding, or back
    second_last_s: Floats
    third_last_s: Floats
    backstop_s: Floats  # when each layer last acted on it
    rule_s: Floats
    model_s: Floats


@kernel
def _follow_state(fleet: Rows, recent: Rows, now_s: float, step_s: float, seconds_by_mode: Floats) -> float:
    lowest_battery = np.inf
    for index in range(len(fleet)):
        drone, past = fleet[index], recent[index]
        before, now = int(past.mode), int(drone.mode)
        if (before == Mode.HOLD and now == Mode.MISSION) or (before == Mode.MISSION and now == Mode.HOLD):
            past.third_last_s, past.second_last_s, past.switched_s = past.second_last_s, past.switched_s, now_s
        speed = length(drone.vx, drone.vy)
        past.smoothed_speed += (speed - past.smoothed_speed) * step_s / SMOOTHING_S
        past.still = 1.0 if drone.airborne and length(speed, drone.vz) < STILL_M_S else 0.0
        past.mode, past.battery = drone.mode, drone.battery
        if 0 <= now < _MODES:
            seconds_by_mode[now] += step_s
        if drone.airborne and drone.battery >= 0:
            lowest_battery = min(lowest_battery, drone.battery)
    return lowest_battery


@kernel
def _follow_commands(commands: Rows, recent: Rows, now_s: float, step_s: float, seconds_by_cause: Floats) -> float:
    held_s = 0.0
    for index in range(len(commands)):
        cause = int(commands[index].cause)
        if 0 < cause < _CAUSES:
            seconds_by_cause[cause] += step_s
        if cause == Cause.TRAFFIC or cause == Cause.GROUND_TAKEN or cause == Cause.GIVING_ROOM:
            recent[index].backstop_s = now_s
            held_s += step_s * recent[index].still
    return held_s


class FlightLog:
    def __init__(self, names: list[str]) -> None:
        self.recent = Recent.zeros(len(names))
        for column in ("switched_s", "second_last_s", "third_last_s", "backstop_s", "rule_s", "model_s"):
            getattr(self.recent, column)[:] = NEVER_S
        self.lowest_battery = np.inf
        self._names = names
        self._seconds_by_mode = np.zeros(_MODES)
        self._seconds_by_cause = np.zeros(_CAUSES)
        self._held_s = 0.0
        self._state_s = self._commands_s = NEVER_S

    def follow_state(self, now_s: float, state: FleetState) -> None:
        step_s = _step_s(self._state_s, now_s)
        lowest = _follow_state(state.rows, self.recent.rows, now_s, step_s, self._seconds_by_mode)
        self.lowest_battery, self._state_s = min(self.lowest_battery, lowest), now_s

    def follow_commands(self, now_s: float, commands: Commands) -> None:
        step_s = _step_s(self._commands_s, now_s)
        self._held_s += _follow_commands(commands.rows, self.recent.rows, now_s, step_s, self._seconds_by_cause)
        self._commands_s = now_s

    def cause_of(self, first: int, second: int, now_s: float) -> CollisionCause:
        """Why two drones came together. Ask before following the frame in which they did."""
        pair = self.recent.rows[first], self.recent.rows[second]
        for mover, other in (pair, pair[::-1]):
            dithers = now_s - mover.third_last_s <= CREEP_WINDOW_S and now_s - mover.switched_s <= STILL_CREEPING_S
            if dithers and other.smoothed_speed < STATIONARY_M_S:
                return CollisionCause.CREEP
        by_priority = sorted((first, second), key=lambda index: (self.recent.battery[index], self._names[index]))
        leader, yielder = self.recent.mode[by_priority]
        if yielder == Mode.HOLD and leader != Mode.HOLD:
            return CollisionCause.PRIORITY_INTO_HOLDING
        return CollisionCause.OTHER

    def time_spent(self) -> dict[str, Any]:
        """Drone-seconds."""
        return {
            "by_mode": {mode.name: round(float(self._seconds_by_mode[mode]), 1) for mode in Mode},
            "limited_by_backstop": {
                cause.name: round(float(self._seconds_by_cause[cause]), 1) for cause in Cause if cause != Cause.NONE
            },
            "held_by_backstop": round(self._held_s, 1),
        }


def _step_s(before_s: float, now_s: float) -> float:
    return now_s - before_s if now_s - before_s <= LONGEST_STEP_S else TICK_S
