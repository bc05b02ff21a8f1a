"""The longest that the way to a target can take, and how long the battery then allows a drone to hover there."""

import math

from reflex_supervisor.core.compiled import kernel, lean_kernel
from reflex_supervisor.core.energy import contingency_cost, length_inside, usable_battery, wind_at, winds_between
from reflex_supervisor.core.geometry import braking_point, length
from reflex_supervisor.core.table import Row, Rows
from reflex_supervisor.core.vocabulary import TICK_S, Verb

SETTLING_LAGS = 3.0  # the last metres take a few times the vehicle's lag


@kernel
def _run_seconds(distance: float, speed: float, top_speed: float, acceleration: float) -> float:
    """To rest, this far beyond the braking point."""
    peak = min(top_speed, math.sqrt(speed * speed + acceleration * distance))
    cruised = distance - (peak * peak - speed * speed) / acceleration
    return (2 * peak - speed) / acceleration + cruised / max(peak, 1e-9)


@lean_kernel
def _journey(drone: Row, wish: Row, performance: Row, site: Row, winds: Rows) -> tuple[float, float]:
    """Seconds and battery, by way of the braking point, since momentum carries the drone there first."""
    stop_x, stop_y, _ = braking_point(drone, performance, 0.0)
    braking, onward = length(stop_x - drone.x, stop_y - drone.y), max(length(wish.x - stop_x, wish.y - stop_y), 1e-9)
    east, north, a = (wish.x - stop_x) / onward, (wish.y - stop_y) / onward, performance.acceleration
    speed, top = length(drone.vx, drone.vy), min(wish.speed, performance.speed)
    kept = min(top, max(0.0, drone.vx * east + drone.vy * north))
    lost = length(drone.vx - kept * east, drone.vy - kept * north)
    seconds = min(lost / a + _run_seconds(onward, kept, top, a), speed / a + _run_seconds(onward, 0.0, top, a))
    # It flies on the wrong way until it hears us.
    seconds += site.round_trip_s * min(lost, speed) / top + SETTLING_LAGS * (performance.lag_s + TICK_S)
    factor = wind_at(wish.x, wish.y, winds, performance.margin)[1]
    for wind in winds:
        inside = length_inside(drone.x, drone.y, stop_x, stop_y, wind, performance.margin)
        inside += length_inside(stop_x, stop_y, wish.x, wish.y, wind, performance.margin)
        inside = max(inside, length_inside(drone.x, drone.y, wish.x, wish.y, wind, performance.margin))
        if inside > 0:
            factor, slowed = max(factor, wind.drain_factor), min(top, wind.speed_limit)
            regained = min(inside * a, (top - slowed) ** 2)  # speed that it must gather again on the far side
            seconds += inside / slowed - inside / top + regained / (2 * a * top)
    return seconds, factor * (seconds * site.hover_drain + (braking + onward) * site.distance_drain)


@lean_kernel
def plan_journey(drone: Row, wish: Row, top: float, performance: Row, site: Row, winds: Rows) -> tuple[float, float]:
    """The seconds that it takes, and the last moment to decide on a landing there from the height `top`."""
    braking_m = length(drone.vx, drone.vy) ** 2 / performance.acceleration + performance.lag_s * performance.speed
    first, end = winds_between(drone.x, drone.y, wish.x, wish.y, braking_m + performance.margin, winds)
    near = winds[first:end]
    seconds, spent = _journey(drone, wish, performance, site, near)
    if wish.verb == Verb.AUTOPILOT_RETURN:  # it climbs before it sets off
        climb_s = max(0.0, wish.z - drone.z) / performance.climb
        seconds += climb_s
        spent += climb_s * site.hover_drain * wind_at(drone.x, drone.y, near, performance.margin)[1]
    spare = usable_battery(drone, performance) - spent - contingency_cost(wish.x, wish.y, top, performance, site, near)
    drain = site.hover_drain * wind_at(wish.x, wish.y, near, performance.margin)[1]
    return seconds, drone.time_s + seconds + spare / drain
