"""The longest that the way to a target can take, and how long the battery then allows a drone to hover there."""

import math

from reflex_supervisor.core.compiled import kernel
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


@kernel
def _slowed_seconds(inside_m: float, top_speed: float, wind: Row, acceleration: float) -> float:
    """What so long a way through a wind zone adds, with the speed to be gathered again beyond it."""
    slowed: float = min(top_speed, wind.speed_limit)
    regained = min(inside_m * acceleration, (top_speed - slowed) ** 2)
    return inside_m / slowed - inside_m / top_speed + regained / (2 * acceleration * top_speed)


@kernel
def _settling_seconds(performance: Row) -> float:
    seconds: float = SETTLING_LAGS * (performance.lag_s + TICK_S)
    return seconds


@kernel
def hop_seconds(x: float, y: float, to_x: float, to_y: float, performance: Row, winds: Rows) -> float:
    """From rest to rest, as `plan_journey` will judge it."""
    top, a = performance.speed, performance.acceleration
    seconds = _run_seconds(length(to_x - x, to_y - y), 0.0, top, a) + _settling_seconds(performance)
    first, end = winds_between(x, y, to_x, to_y, performance.margin, winds)
    for wind in winds[first:end]:
        seconds += _slowed_seconds(length_inside(x, y, to_x, to_y, wind, performance.margin), top, wind, a)
    return seconds


@kernel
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
    seconds += site.round_trip_s * min(lost / top, 1.0) + _settling_seconds(performance)
    factor = wind_at(wish.x, wish.y, winds, performance.margin)[1]
    for wind in winds:
        inside = length_inside(drone.x, drone.y, stop_x, stop_y, wind, performance.margin)
        inside += length_inside(stop_x, stop_y, wish.x, wish.y, wind, performance.margin)
        inside = max(inside, length_inside(drone.x, drone.y, wish.x, wish.y, wind, performance.margin))
        seconds += _slowed_seconds(inside, top, wind, a)
        factor = max(factor, wind.drain_factor * (inside > 0))
    return seconds, factor * (seconds * performance.hover_drain + (braking + onward) * performance.distance_drain)


@kernel
def plan_journey(drone: Row, wish: Row, top: float, performance: Row, site: Row, winds: Rows) -> tuple[float, float]:
    """The seconds that it takes, and the last moment to decide on a landing there from the height `top`."""
    braking_m = length(drone.vx, drone.vy) ** 2 / performance.acceleration + performance.lag_s * performance.speed
    first, end = winds_between(drone.x, drone.y, wish.x, wish.y, braking_m + performance.margin, winds)
    near = winds[first:end]
    seconds, spent = _journey(drone, wish, performance, site, near)
    if wish.verb == Verb.AUTOPILOT_RETURN:  # it climbs before it sets off
        climb_s = max(0.0, wish.z - drone.z) / performance.climb
        seconds += climb_s
        spent += climb_s * performance.hover_drain * wind_at(drone.x, drone.y, near, performance.margin)[1]
    spare = usable_battery(drone, performance) - spent - contingency_cost(wish.x, wish.y, top, performance, site, near)
    drain = performance.hover_drain * wind_at(wish.x, wish.y, near, performance.margin)[1]
    return seconds, drone.time_s + seconds + spare / drain
