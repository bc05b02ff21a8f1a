"""How a kinematic drone flies to its target.

It steers its braking point straight at the target, as fast as its acceleration allows, and itself always moves towards
that point. So it never leaves the hull of its position, its braking point and its targets, in whatever order they come.
"""

import math

import numpy as np

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.geometry import braking_point, length
from reflex_supervisor.core.table import Floats, Row, Rows
from reflex_supervisor.core.vocabulary import TICK_S, Mode, Verb
from reflex_supervisor.vehicles.acceptance import makes_sense

AIRBORNE_M = 0.05
LIFTOFF_M = 2.0  # a takeoff spends its extra time below this height
FLARE_M = 8.0  # and a landing below this one


# The searches for this many drones' next velocities lie side by side, so that the processor takes them in one stride.
_LANES = 16
_GIVEN = "x", "y", "vx", "vy", "stop_x", "stop_y", "along_x", "along_y", "acceleration", "lag_s", "top_speed"
_SOUGHT = "low", "high", "advance", "best_vx", "best_vy"
_SEARCHES = np.dtype((np.record, [(name, np.float64, _LANES) for name in _GIVEN + _SOUGHT]))


@kernel
def _velocity_to_stop_at(dx: float, dy: float, a: float, lag_s: float) -> tuple[float, float]:
    """The velocity after which, one tick later, the braking point lies dx, dy from the present position."""
    distance, lag_s = length(dx, dy), lag_s + TICK_S
    if distance < 1e-9:
        return 0.0, 0.0
    speed = a * (math.sqrt(lag_s * lag_s + 2 * distance / a) - lag_s)
    return dx * speed / distance, dy * speed / distance


@kernel
def _begin_search(search: Row, lane: int, drone: Row, command: Row, performance: Row) -> None:
    """For the farthest that the braking point can advance in this tick. Leaving it in place is always possible."""
    (stop_x, stop_y, _), a, lag_s = braking_point(drone, performance, 0.0), performance.acceleration, performance.lag_s
    remaining = max(length(command.x - stop_x, command.y - stop_y), 1e-12)
    speed, change = length(drone.vx, drone.vy), a * TICK_S
    search.x[lane], search.y[lane], search.vx[lane], search.vy[lane] = drone.x, drone.y, drone.vx, drone.vy
    search.stop_x[lane], search.stop_y[lane], search.acceleration[lane], search.lag_s[lane] = stop_x, stop_y, a, lag_s
    search.along_x[lane], search.along_y[lane] = (command.x - stop_x) / remaining, (command.y - stop_y) / remaining
    search.top_speed[lane] = max(min(command.speed, performance.speed), speed - change)
    search.best_vx[lane], search.best_vy[lane] = _velocity_to_stop_at(stop_x - drone.x, stop_y - drone.y, a, lag_s)
    search.advance[lane] = search.high[lane] = min(remaining, 2 * (speed + change) * TICK_S + change * lag_s)


@kernel
def _halve(search: Row) -> None:
    """One step of the bisection, in each lane that has anything left to find."""
    for lane in range(_LANES):
        if search.low[lane] < search.high[lane]:
            advance, a = search.advance[lane], search.acceleration[lane]
            dx = search.stop_x[lane] + advance * search.along_x[lane] - search.x[lane]
            dy = search.stop_y[lane] + advance * search.along_y[lane] - search.y[lane]
            vx, vy = _velocity_to_stop_at(dx, dy, a, search.lag_s[lane])
            is_gentle = length(vx - search.vx[lane], vy - search.vy[lane]) <= a * TICK_S + 1e-9
            if is_gentle & (length(vx, vy) <= search.top_speed[lane] + 1e-9):
                search.low[lane], search.best_vx[lane], search.best_vy[lane] = advance, vx, vy
            else:
                search.high[lane] = advance
            search.advance[lane] = (search.low[lane] + search.high[lane]) / 2


@kernel
def _is_flying(drone: Row, command: Row) -> bool:
    return bool(drone.airborne or (command.verb == Verb.TAKEOFF and drone.mode != Mode.CRASHED))


@kernel
def _climb_rate(drone: Row, command: Row, performance: Row) -> float:
    climb: float = command.vertical_speed or performance.climb
    descent: float = command.vertical_speed or performance.descent
    if command.verb == Verb.LAND:
        if drone.z - drone.ground <= FLARE_M:
            descent = FLARE_M / (FLARE_M / descent + performance.landing_s)
        return -descent
    if drone.z - drone.ground < LIFTOFF_M:
        climb = LIFTOFF_M / (LIFTOFF_M / climb + performance.takeoff_s)
    wanted: float = (command.z - drone.z) / (TICK_S + performance.vertical_lag_s)
    return min(climb, max(-descent, wanted))


@kernel
def move(fleet: Rows, commands: Rows, performance: Rows) -> None:
    """One tick. Each row's `ground` is the terrain's height where the drone truly is."""
    searches = np.zeros(len(fleet) // _LANES + 1, _SEARCHES)
    for index in range(len(fleet)):
        if _is_flying(fleet[index], commands[index]):
            _begin_search(searches[index // _LANES], index % _LANES, fleet[index], commands[index], performance[index])
    for _ in range(12):
        for search in searches:
            _halve(search)
    for index in range(len(fleet)):
        drone, command, search = fleet[index], commands[index], searches[index // _LANES]
        if _is_flying(drone, command):
            drone.vx, drone.vy = search.best_vx[index % _LANES], search.best_vy[index % _LANES]
            drone.vz = _climb_rate(drone, command, performance[index])
            drone.x += drone.vx * TICK_S
            drone.y += drone.vy * TICK_S
            drone.z += drone.vz * TICK_S
            drone.airborne = drone.z - drone.ground > AIRBORNE_M + 1e-3
            if drone.airborne or drone.vz > 0:
                continue
        drone.z, drone.vx, drone.vy, drone.vz = drone.ground, 0, 0, 0


@kernel
def obey(fleet: Rows, standing: Floats, arrived: Floats, commands: Rows, issued_s: Floats) -> None:
    """Let each arrived command that makes sense replace the standing one."""
    fits = makes_sense(fleet, commands)
    for index in range(len(fleet)):
        drone, command = fleet[index], commands[index]
        if fits[index]:
            for column in range(arrived.shape[1]):
                standing[index, column] = arrived[index, column]
            drone.confirmed_s = issued_s[index]
            drone.target_x, drone.target_y, drone.target_z = command.x, command.y, command.z


@kernel
def fly(now_s: float, fleet: Rows, commands: Rows, performance: Rows) -> None:
    """As `move`, but with an autopilot's return like PX4's: climb to the return height, fly home at it, land."""
    for index in range(len(fleet)):
        drone, command = fleet[index], commands[index]
        drone.time_s = now_s
        if command.verb == Verb.AUTOPILOT_RETURN and length(command.x - drone.x, command.y - drone.y) < 0.5:
            command.verb = Verb.LAND.value
        elif command.verb == Verb.AUTOPILOT_RETURN and drone.z < command.z - 0.5:
            command.x, command.y = drone.x, drone.y
    move(fleet, commands, performance)
