"""Flies a leg as it was drawn: along its slope and, if its line is kept, along that.

A kept leg's start moves on with the drone for as long as the drone is on the line. So it is always the place to come
back to.
"""

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.geometry import distance_to_segment, length, step_length
from reflex_supervisor.core.table import Row
from reflex_supervisor.core.vocabulary import TICK_S

SHORTEST_LINE_M = 0.5  # over the ground; a shorter leg goes straight up or down
ON_LINE_M, ON_HEIGHT_M = 2.0, 2.0  # beyond the vehicle's own errors
STRAIGHT_M = 0.2  # nearer to the line than this, it aims at the leg's end
NEAREST_AIM_M = 3.0
SLOPE_GAIN = 1.0  # m/s for each metre above or below a slope
CREEP_MPS = 0.02  # a vertical speed of 0 would mean the vehicle's own
SLOPE_SHARE = 0.95  # of the climb or descent rate, which leaves some for corrections


def slope_speed(distance: float, rise: float, performance: Row) -> float:
    """The fastest that a vehicle can follow a slope, over the ground."""
    return float(SLOPE_SHARE * (performance.climb if rise > 0 else performance.descent) * distance / abs(rise))


@kernel
def is_drawn(stop: Row) -> bool:
    return bool(stop.kept or stop.slopes)


@kernel
def within_band(z: float, drone: Row, plan: Row) -> float:
    """The nearest height that the ground, the ceiling and a parked drone allow."""
    return float(max(min(z, plan.highest), plan.lowest, drone.ground + plan.least_level))


@kernel
def _share(x: float, y: float, stop: Row) -> float:
    """Of the leg, that lies behind a point."""
    east, north = stop.x - stop.from_x, stop.y - stop.from_y
    squared = east * east + north * north
    return (
        float(min(1.0, max(0.0, ((x - stop.from_x) * east + (y - stop.from_y) * north) / squared)))
        if squared > 1e-6
        else 1.0
    )


@kernel
def _height(share: float, drone: Row, plan: Row, stop: Row) -> float:
    z = stop.from_z + min(1.0, share) * (stop.z - stop.from_z)
    return within_band(z + stop.follows * plan.ground_ahead, drone, plan)


@kernel
def follow_line(drone: Row, plan: Row, stop: Row, performance: Row, site: Row) -> None:
    """Note whether the drone is on a drawn leg, and move a kept one's start up to it."""
    share = _share(drone.x, drone.y, stop)
    plan.level = _height(share, drone, plan, stop)
    if not stop.kept:
        return
    aside_m = distance_to_segment(drone.x, drone.y, stop.from_x, stop.from_y, stop.x, stop.y)
    gained_m, speed = share * length(stop.x - stop.from_x, stop.y - stop.from_y), length(drone.vx, drone.vy)
    near_m, high_m = ON_LINE_M + performance.margin, ON_HEIGHT_M + performance.vertical_margin
    # Over rough terrain the wanted height moves in steps, and a vertical leg has no height to keep.
    high_m += ON_HEIGHT_M * site.has_relief * (stop.follows or plan.level == plan.lowest)
    at_height = abs(drone.z - plan.level) <= high_m or stop.settles
    plan.on_line = aside_m <= near_m and at_height and gained_m <= near_m + speed * (site.stale_s + TICK_S)
    if not plan.on_line:
        plan.level = _height(0.0, drone, plan, stop)
    elif gained_m > 0:
        advance_line(share, plan, stop)
        plan.lifted_for_m = max(0.0, plan.lifted_for_m - gained_m)
        plan.least_level *= plan.lifted_for_m > 0
        plan.held_on_line_s = max(0.0, plan.held_on_line_s - 2 * gained_m)


@kernel
def advance_line(share: float, plan: Row, stop: Row) -> None:
    stop.from_x += share * (stop.x - stop.from_x)
    stop.from_y += share * (stop.y - stop.from_y)
    stop.from_z += share * (stop.z - stop.from_z)
    plan.has_line, plan.line_x, plan.line_y, plan.line_z = 1, stop.from_x, stop.from_y, stop.from_z


@kernel
def steer_along(drone: Row, plan: Row, stop: Row, intent: Row, performance: Row, site: Row) -> None:
    """Mend an intent that makes straight for the end of a drawn leg."""
    if stop.kept and not plan.on_line:
        intent.x, intent.y, plan.aimed = stop.from_x, stop.from_y, 0
        return
    distance, share = length(stop.x - stop.from_x, stop.y - stop.from_y), _share(drone.x, drone.y, stop)
    if distance < SHORTEST_LINE_M:
        return
    east, north = (stop.x - stop.from_x) / distance, (stop.y - stop.from_y) / distance
    ahead_m, left_m = step_length(drone, intent.speed, performance, site), (1 - share) * distance
    aside_m = (drone.x - stop.from_x) * north - (drone.y - stop.from_y) * east
    if stop.kept and abs(aside_m) > STRAIGHT_M and left_m > max(ahead_m, NEAREST_AIM_M):
        # The backstop cuts the way to one step, which then ends on the line.
        across_m = -aside_m * left_m / max(ahead_m, NEAREST_AIM_M)
        intent.x, intent.y = drone.x + left_m * east + across_m * north, drone.y + left_m * north - across_m * east
        plan.aimed = 0
    if stop.slopes:
        speed = drone.vx * east + drone.vy * north
        ahead_m = max(ahead_m, speed * (performance.vertical_lag_s + site.round_trip_s + 2 * TICK_S))
        intent.z = _height(share + ahead_m / distance, drone, plan, stop)
        rate = speed * (stop.z - stop.from_z) / distance + SLOPE_GAIN * (plan.level - drone.z)
        rate = min(rate, performance.climb) if intent.z > drone.z else min(-rate, performance.descent)
        intent.vertical_speed = 0.0 if stop.follows and site.has_relief else max(rate, CREEP_MPS)
