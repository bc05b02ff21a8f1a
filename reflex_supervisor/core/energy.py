"""What flying costs, in battery points. The world drains by these formulas, and planning predicts by them.

A height `z` here counts from the terrain beneath.
"""

import math

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.geometry import length
from reflex_supervisor.core.table import Row, Rows


@kernel
def _first_reaching(x: float, winds: Rows) -> int:
    """The zones before this one all end west of x."""
    low, high = 0, len(winds)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if winds[middle].east_so_far < x else (low, middle)
    return low


@kernel
def winds_between(x: float, y: float, to_x: float, to_y: float, within_m: float, winds: Rows) -> tuple[int, int]:
    """The range of rows that holds every zone this near the box of two points. It is mostly empty."""
    west, east = min(x, to_x) - within_m, max(x, to_x) + within_m
    south, north = min(y, to_y) - within_m, max(y, to_y) + within_m
    first, end = len(winds), 0
    for number in range(_first_reaching(west, winds), len(winds)):
        wind = winds[number]
        if wind.west > east:
            break
        if (west <= wind.east) & (wind.south <= north) & (south <= wind.north):
            first, end = min(first, number), number + 1
    return min(first, end), end


@kernel
def wind_at(x: float, y: float, winds: Rows, within_m: float) -> tuple[float, float]:
    """The speed limit and the drain factor: the worst of the zones that come this near."""
    speed_limit, drain_factor = math.inf, 1.0
    for number in range(_first_reaching(x - within_m, winds), len(winds)):
        wind = winds[number]
        if wind.west - within_m > x:
            break
        if (x <= wind.east + within_m) & (wind.south - within_m <= y) & (y <= wind.north + within_m):
            speed_limit, drain_factor = min(speed_limit, wind.speed_limit), max(drain_factor, wind.drain_factor)
    return speed_limit, drain_factor


@kernel
def calm_drain(speed: float, performance: Row) -> float:
    """Per second."""
    drain: float = performance.hover_drain + performance.distance_drain * speed
    return drain


@kernel
def _within(start: float, step: float, low: float, high: float) -> tuple[float, float]:
    if abs(step) < 1e-9:
        return (0.0, 1.0) if low <= start <= high else (1.0, 0.0)
    first, second = (low - start) / step, (high - start) / step
    return max(0.0, min(first, second)), min(1.0, max(first, second))


@kernel
def length_inside(x: float, y: float, to_x: float, to_y: float, wind: Row, within_m: float) -> float:
    """How much of a leg lies in a wind zone, or this near it."""
    enters_x, leaves_x = _within(x, to_x - x, wind.west - within_m, wind.east + within_m)
    enters_y, leaves_y = _within(y, to_y - y, wind.south - within_m, wind.north + within_m)
    return length(to_x - x, to_y - y) * max(0.0, min(leaves_x, leaves_y) - max(enters_x, enters_y))


@kernel
def leg_cost(
    x: float, y: float, to_x: float, to_y: float, speed: float, performance: Row, winds: Rows
) -> tuple[float, float]:
    """Seconds and battery for a straight leg at a steady speed, slower and dearer inside wind zones."""
    distance = length(to_x - x, to_y - y)
    seconds = distance / speed
    battery = seconds * calm_drain(speed, performance)
    for number in range(_first_reaching(min(x, to_x), winds), len(winds)):
        wind = winds[number]
        if wind.west > max(x, to_x):
            break
        if (wind.east < min(x, to_x)) | (wind.south > max(y, to_y)) | (wind.north < min(y, to_y)):
            continue
        inside = length_inside(x, y, to_x, to_y, wind, 0.0)
        slowed = min(speed, wind.speed_limit)
        seconds += inside / slowed - inside / speed
        battery += inside * (
            wind.drain_factor * calm_drain(slowed, performance) / slowed - calm_drain(speed, performance) / speed
        )
    return seconds, battery


@kernel
def usable_battery(drone: Row, performance: Row) -> float:
    """Above the level that it must be down by, in the energy model's points."""
    battery: float = (drone.battery - performance.empty_battery) / (1 + drone.extra_drain)
    return battery


@kernel
def stop_seconds(speed: float, performance: Row) -> float:
    """The time that one stop and restart adds to a flight at this speed."""
    seconds: float = speed / performance.acceleration + 2.5 * performance.lag_s
    return seconds


@kernel
def turn_cost(x: float, y: float, share: float, performance: Row, winds: Rows) -> float:
    speed_limit, drain_factor = wind_at(x, y, winds, 0.0)
    seconds = share * stop_seconds(min(performance.speed, speed_limit), performance)
    return float(seconds * drain_factor * performance.hover_drain)


@kernel
def stopping_cost(x: float, y: float, speed: float, performance: Row, winds: Rows) -> float:
    """What braking to a stop here adds to flying the same way at full speed."""
    seconds = speed / (2 * performance.acceleration) + 1.5 * performance.lag_s
    cost: float = wind_at(x, y, winds, 0.0)[1] * seconds * performance.hover_drain
    return cost


@kernel
def landing_seconds(z: float, performance: Row, site: Row) -> float:
    seconds: float = max(0.0, z - site.ground) / performance.descent + performance.landing_s
    return seconds


@kernel
def takeoff_cost(x: float, y: float, performance: Row, site: Row, winds: Rows) -> float:
    """Up to the floor. Here and below, a wind zone counts if the drone could truly be inside it."""
    seconds = (site.floor - site.ground) / performance.climb + performance.takeoff_s
    cost: float = wind_at(x, y, winds, performance.margin)[1] * seconds * performance.hover_drain
    return cost


@kernel
def landing_cost(x: float, y: float, z: float, performance: Row, site: Row, winds: Rows) -> float:
    """Straight down."""
    cost: float = (
        wind_at(x, y, winds, performance.margin)[1] * landing_seconds(z, performance, site) * performance.hover_drain
    )
    return cost


@kernel
def contingency_cost(x: float, y: float, z: float, performance: Row, site: Row, winds: Rows) -> float:
    """What a drone hovering here must keep, to land on the ground beneath it even if its link fails."""
    seconds = performance.wait_s + landing_seconds(z + performance.vertical_margin, performance, site)
    cost: float = wind_at(x, y, winds, performance.margin)[1] * seconds * performance.hover_drain
    return cost
