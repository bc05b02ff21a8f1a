"""The quickest way past wind zones, counting the time that it takes to recharge what they drain."""

import math

import numpy as np

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.energy import calm_drain, leg_cost, stop_seconds
from reflex_supervisor.core.geometry import length, turn_share
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Floats, Row, Rows

WIND_BERTH_M = 6.0


@kernel
def _time_lost(path: Floats, dread: float, performance: Row, site: Row, winds: Rows) -> float:
    """In flight, and in recharging what the flight drained."""
    lost, speed = 0.0, performance.speed
    for leg in range(len(path) - 1):
        (x, y), (to_x, to_y) = path[leg], path[leg + 1]
        distance = length(to_x - x, to_y - y)
        if distance < 2 * WIND_BERTH_M and len(path) > 2:
            return math.inf
        seconds, battery = leg_cost(x, y, to_x, to_y, speed, performance, winds)
        calm = distance / speed * (1 + calm_drain(speed, performance) / performance.charge_rate)
        lost += calm + dread * (seconds + battery / performance.charge_rate - calm)
        if leg:
            share = turn_share(path[leg - 1, 0], path[leg - 1, 1], x, y, to_x, to_y)
            lost += 0.5 + share * stop_seconds(speed, performance) * (
                1 + performance.hover_drain / performance.charge_rate
            )
    return lost


@kernel
def _turning_points(x: float, y: float, to_x: float, to_y: float, wind: Row, berth_m: float) -> list[Point]:
    """A wind zone's corners, and the shortest way out for each end of a leg that lies inside it."""
    west, south, east, north = wind.west - berth_m, wind.south - berth_m, wind.east + berth_m, wind.north + berth_m
    points = [(west, south), (east, south), (west, north), (east, north)]
    for at_x, at_y in (x, y), (to_x, to_y):
        if wind.west < at_x < wind.east and wind.south < at_y < wind.north:
            side_x = west if at_x - west < east - at_x else east
            side_y = south if at_y - south < north - at_y else north
            points.append((side_x, at_y) if abs(side_x - at_x) < abs(side_y - at_y) else (at_x, side_y))
    return points


@kernel
def around_wind(
    x: float, y: float, to_x: float, to_y: float, dread: float, performance: Row, site: Row, winds: Rows
) -> Floats:
    """No point, or the one or two beside a wind zone that make the way quickest."""
    best = np.empty((2, 2))
    best[0], best[1] = (x, y), (to_x, to_y)
    least = _time_lost(best, dread, performance, site, winds)
    for wind in winds:
        if (
            wind.west > max(x, to_x)
            or wind.east < min(x, to_x)
            or wind.south > max(y, to_y)
            or wind.north < min(y, to_y)
        ):
            continue
        turns = _turning_points(x, y, to_x, to_y, wind, max(WIND_BERTH_M - performance.margin, WIND_BERTH_M / 2))
        for first in range(len(turns)):
            for second in range(len(turns)):
                path = np.empty((3 + (first != second), 2))
                path[0], path[1], path[-2], path[-1] = (x, y), turns[first], turns[second], (to_x, to_y)
                lost = _time_lost(path, dread, performance, site, winds)
                if lost < least:
                    best, least = path, lost
    return best[1:-1]
