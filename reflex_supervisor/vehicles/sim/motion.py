"""How a kinematic drone flies to its target.

It steers its braking point straight at the target, as fast as its acceleration allows, and itself always moves towards
that point. So it never leaves the hull of its position, its braking point and its targets, in whatever order they come.
"""

import math

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.geometry import braking_point, length
from reflex_supervisor.core.table import Floats, Mask, Row, Rows
from reflex_supervisor.core.vocabulary import TICK_S, Mode, Verb

AIRBORNE_M = 0.05
LIFTOFF_M = 2.0  # a takeoff spends its extra time below this height
FLARE_M = 8.0  # and a landing below this one


@kernel
def _velocity_to_stop_at(dx: float, dy: float, performance: Row) -> tuple[float, float]:
    """The velocity after which, one tick later, the braking point lies dx, dy from the present position."""
    distance, a, lag_s = length(dx, dy), performance.acceleration, performance.lag_s + TICK_S
    if distance < 1e-9:
        return 0.0, 0.0
    speed = a * (math.sqrt(lag_s * lag_s + 2 * distance / a) - lag_s)
    return dx * speed / distance, dy * speed / distance


@kernel
def _steer(drone: Row, command: Row, performance: Row) -> tuple[float, float]:
    stop_x, stop_y, _ = braking_point(drone, performance, 0.0)
    remaining = max(length(command.x - stop_x, command.y - stop_y), 1e-12)
    along_x, along_y = (command.x - stop_x) / remaining, (command.y - stop_y) / remaining
    speed, change = length(drone.vx, drone.vy), performance.acceleration * TICK_S
    top_speed = max(min(command.speed, performance.speed), speed - change)
    # Bisect for the farthest that the braking point can advance in this tick. Leaving it in place is always possible.
    best = _velocity_to_stop_at(stop_x - drone.x, stop_y - drone.y, performance)
    low, high = 0.0, min(remaining, 2 * (speed + change) * TICK_S + change * performance.lag_s)
    advance = high
    for _ in range(12):
        vx, vy = _velocity_to_stop_at(
            stop_x + advance * along_x - drone.x, stop_y + advance * along_y - drone.y, performance
        )
        if length(vx - drone.vx, vy - drone.vy) <= change + 1e-9 and length(vx, vy) <= top_speed + 1e-9:
            low, best = advance, (vx, vy)
            if low == high:
                break
        else:
            high = advance
        advance = (low + high) / 2
    return best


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
    for index in range(len(fleet)):
        drone, command = fleet[index], commands[index]
        if drone.airborne or (command.verb == Verb.TAKEOFF and drone.mode != Mode.CRASHED):
            drone.vx, drone.vy = _steer(drone, command, performance[index])
            drone.vz = _climb_rate(drone, command, performance[index])
            drone.x += drone.vx * TICK_S
            drone.y += drone.vy * TICK_S
            drone.z += drone.vz * TICK_S
            drone.airborne = drone.z - drone.ground > AIRBORNE_M + 1e-3
            if drone.airborne or drone.vz > 0:
                continue
        drone.z, drone.vx, drone.vy, drone.vz = drone.ground, 0, 0, 0


@kernel
def obey(fleet: Rows, standing: Floats, arrived: Floats, commands: Rows, issued_s: Floats, fits: Mask) -> None:
    """Let each arrived command that `fits` replace the standing one."""
    for index in range(len(fleet)):
        drone, command = fleet[index], commands[index]
        if fits[index]:
            for column in range(arrived.shape[1]):
                standing[index, column] = arrived[index, column]
            drone.confirmed_s = issued_s[index]
            drone.target_x, drone.target_y, drone.target_z = command.x, command.y, command.z


@kernel
def fly_own_return(fleet: Rows, commands: Rows) -> None:
    """Like PX4's: climb to the return height, fly home at it, land."""
    for index in range(len(fleet)):
        drone, command = fleet[index], commands[index]
        if command.verb == Verb.AUTOPILOT_RETURN and length(command.x - drone.x, command.y - drone.y) < 0.5:
            command.verb = Verb.LAND.value
        elif command.verb == Verb.AUTOPILOT_RETURN and drone.z < command.z - 0.5:
            command.x, command.y = drone.x, drone.y
