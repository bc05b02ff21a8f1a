"""Plane geometry, stopping distances and how two drones stand to each other, for kernels."""

import math

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.table import Floats, Row
from reflex_supervisor.core.vocabulary import TICK_S, Mode

AT_REST_MPS = 0.5
SPEED_UP_S = 1.5  # a target allows for the speed that the drone can gain in this time


@kernel
def length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@kernel
def distance_to_segment(x: float, y: float, from_x: float, from_y: float, to_x: float, to_y: float) -> float:
    dx, dy = to_x - from_x, to_y - from_y
    share = min(1.0, max(0.0, ((x - from_x) * dx + (y - from_y) * dy) / max(dx * dx + dy * dy, 1e-12)))
    return length(from_x + share * dx - x, from_y + share * dy - y)


@kernel
def chord(
    x: float, y: float, east: float, north: float, at_x: float, at_y: float, radius: float
) -> tuple[float, float]:
    """How far along a ray it enters a circle, and leaves it; the same if it misses."""
    abeam_m, aside_m = (at_x - x) * east + (at_y - y) * north, (at_x - x) * north - (at_y - y) * east
    half_m = math.sqrt(max(0.0, radius * radius - aside_m * aside_m))
    return abeam_m - half_m, abeam_m + half_m


@kernel
def turn_share(x: float, y: float, at_x: float, at_y: float, to_x: float, to_y: float) -> float:
    """0 for straight on, 1 for a turn so sharp that it takes a full stop."""
    scale = length(at_x - x, at_y - y) * length(to_x - at_x, to_y - at_y)
    if scale < 1e-6:
        return 1.0
    cosine: float = ((at_x - x) * (to_x - at_x) + (at_y - y) * (to_y - at_y)) / scale
    return min(1.0, math.acos(max(-1.0, min(1.0, cosine))) / (math.pi / 2))


@kernel
def segments_within(a: Floats, b: Floats, gap: float) -> bool:
    """Whether two segments, each x1, y1, x2, y2, come closer than a gap."""
    for axis in range(2):
        a_low, a_high = min(a[axis], a[axis + 2]), max(a[axis], a[axis + 2])
        if a_low - gap > max(b[axis], b[axis + 2]) or a_high + gap < min(b[axis], b[axis + 2]):
            return False
    sides = 1
    for line, ends in ((a, b), (b, a)):
        for end in (0, 2):
            if distance_to_segment(ends[end], ends[end + 1], line[0], line[1], line[2], line[3]) < gap:
                return True
        dx, dy = line[2] - line[0], line[3] - line[1]
        first, second = (
            dx * (ends[1] - line[1]) - dy * (ends[0] - line[0]),
            dx * (ends[3] - line[1]) - dy * (ends[2] - line[0]),
        )
        sides *= first * second < 0
    return sides == 1


@kernel
def stopping_distance(speed: float, performance: Row) -> float:
    distance: float = speed * (speed / (2 * performance.acceleration) + performance.lag_s)
    return distance


@kernel
def step_length(drone: Row, wanted_speed: float, performance: Row, site: Row) -> float:
    """How far ahead a drone's target must lie for it to keep up a speed, or gather it."""
    speed = length(drone.vx, drone.vy)
    speed = max(speed, min(wanted_speed, speed + performance.acceleration * (SPEED_UP_S + site.round_trip_s)))
    return float(stopping_distance(speed, performance) + speed * (site.round_trip_s + 2 * TICK_S))


@kernel
def braking_point(drone: Row, performance: Row, delay_s: float) -> tuple[float, float, float]:
    """Where a drone comes to rest if it starts to brake after a delay."""
    seconds = length(drone.vx, drone.vy) / (2 * performance.acceleration) + performance.lag_s + delay_s
    vertical_s = performance.vertical_lag_s + delay_s
    return drone.x + drone.vx * seconds, drone.y + drone.vy * seconds, drone.z + drone.vz * vertical_s


@kernel
def is_at_rest(drone: Row) -> bool:
    return length(drone.vx, drone.vy) < AT_REST_MPS


@kernel
def is_over(drone: Row, x: float, y: float, performance: Row, site: Row) -> bool:
    """Near and slow enough to descend there."""
    tolerance_m = 0.3 + max(performance.margin - site.error / 2, 0.0) / 2
    return bool(length(x - drone.x, y - drone.y) < tolerance_m and length(drone.vx, drone.vy) < 3 * AT_REST_MPS)


@kernel
def floor_tolerance(site: Row) -> float:
    """A drone that makes for the floor is seen to be on it only this nearly."""
    return float(0.5 + site.vertical_error / 2)


@kernel
def is_below_floor(drone: Row, site: Row) -> bool:
    return bool(drone.z - drone.ground < site.floor - floor_tolerance(site))


@kernel
def closing_speed(drone: Row, other: Row) -> float:
    dx, dy = other.x - drone.x, other.y - drone.y
    speed: float = (dx * (drone.vx - other.vx) + dy * (drone.vy - other.vy)) / max(length(dx, dy), 1e-9)
    return speed


@kernel
def free_run(drone: Row, x: float, y: float, other: Row, radius: float) -> float:
    """How far a drone can fly towards x, y before it is within a radius of another; infinite if it never is."""
    distance = max(length(x - drone.x, y - drone.y), 1e-9)
    along = ((other.x - drone.x) * (x - drone.x) + (other.y - drone.y) * (y - drone.y)) / distance
    aside_squared = (other.x - drone.x) ** 2 + (other.y - drone.y) ** 2 - along**2
    if along <= 0 or aside_squared >= radius**2:
        return math.inf
    run: float = max(0.0, along - math.sqrt(radius**2 - aside_squared))
    return run if run < distance else math.inf


@kernel
def has_priority(drone: Row, index: int, other: Row, other_index: int) -> bool:
    """The lower battery has it, then the earlier drone; but nobody over a drone that cannot yield."""
    yields, other_yields = _can_yield(drone), _can_yield(other)
    if yields != other_yields:
        return other_yields
    return bool(drone.battery < other.battery or (drone.battery == other.battery and index < other_index))


@kernel
def _can_yield(drone: Row) -> bool:
    return bool(drone.mode == Mode.MISSION or drone.mode == Mode.HOLD)
