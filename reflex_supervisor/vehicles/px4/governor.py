"""Keeps PX4 inside the hull of its position, its braking point and its target, by choosing speed and height for it.

PX4 blends its velocity into the wanted one along a straight line, all three axes taking as long as the slowest. Left
alone, it therefore swings wide of a sharp turn, and sails through a level if it must brake or speed up on the way.
"""

import math

from reflex_supervisor.core.geometry import distance_to_segment
from reflex_supervisor.core.limits import VehicleLimits
from reflex_supervisor.vehicles.px4.protocol import Place

CREEP_SPEED = 1.0  # to PX4 a speed of 0 means its default
_BULGE_M = 0.3  # what a predicted path may stray
_OVERSHOOT_M = 0.1
_NEAR_LEVEL_M = 0.5
_LEAST_RUN_M = 3.0


def govern(position: Place, velocity: Place, target: Place, speed: float, limits: VehicleLimits) -> tuple[float, float]:
    """The speed and the height to send in place of those commanded. Neither goes beyond them."""
    least_straying = math.inf, CREEP_SPEED
    speed = max(CREEP_SPEED, min(speed, limits.speed))
    for candidate in (speed, *range(math.ceil(speed) - 1, 0, -1)):
        straying_m = _straying_m(position, velocity, target, candidate, limits)
        if straying_m < least_straying[0]:
            least_straying = straying_m, candidate
        if straying_m == 0:
            break
    return least_straying[1], _height(position[2], velocity, target[2], limits)


def slope_height(position: Place, velocity: Place, target: Place, rate: float) -> float | None:
    """For a PX4 that makes straight for its target: the height to send for it to climb or descend at `rate`.

    It slows its climb as it brakes, so it needs no other governing. None near the target, where it does not.
    """
    distance, rise_m = math.dist(position[:2], target[:2]), target[2] - position[2]
    seconds = distance / max(CREEP_SPEED, math.hypot(*velocity[:2]))
    return position[2] + math.copysign(min(abs(rise_m), rate * seconds), rise_m) if distance > _LEAST_RUN_M else None


def _blend_s(change: float, limits: VehicleLimits) -> float:
    return change / limits.acceleration + limits.lag_s / 2


def _straying_m(position: Place, velocity: Place, target: Place, speed: float, limits: VehicleLimits) -> float:
    """How far the blend to this speed would leave the hull."""
    (vx, vy, vz), (dx, dy, dz) = velocity, (there - here for here, there in zip(position, target, strict=True))
    distance, a, lag_s = max(math.hypot(dx, dy), 1e-6), limits.acceleration, limits.lag_s
    speed = min(speed, a * (math.sqrt(lag_s**2 + 2 * distance / a) - lag_s))  # PX4 slows for the target by itself
    blend_s = _blend_s(math.hypot(speed * dx / distance - vx, speed * dy / distance - vy), limits)
    braking_s = math.hypot(vx, vy) / (2 * a) + lag_s
    bulge_m = 0.0
    for share, after_s in ((0.5, 0), (0.75, 0), (1, 0), (1, lag_s)):
        onward_s = blend_s * (share - share**2 / 2)
        inward = min(1, (blend_s * share**2 / 2 + after_s) * speed / distance)
        if onward_s / braking_s + inward > 1:  # beyond the hull's edge from the braking point to the target
            x, y = vx * onward_s + dx * inward, vy * onward_s + dy * inward
            bulge_m = max(bulge_m, distance_to_segment(x, y, vx * braking_s, vy * braking_s, dx, dy))
    headroom_m = dz * math.copysign(1, vz) if dz * vz > 0 else abs(vz) * limits.vertical_lag_s / 2
    overshoot_m = abs(vz) * (blend_s + limits.lag_s) / 2 - headroom_m if abs(vz) > 0.3 else 0.0
    return max(0.0, bulge_m - _BULGE_M) + max(0.0, overshoot_m - _OVERSHOOT_M)


def _height(z: float, velocity: Place, level: float, limits: VehicleLimits) -> float:
    """Short of the level, so that the climb is slow enough to end there even if the vehicle has to stop meanwhile."""
    if abs(level - z) < _NEAR_LEVEL_M:
        return level
    soon_speed = min(limits.speed, math.hypot(velocity[0], velocity[1]) + 1.5 * limits.lag_s * limits.acceleration)
    levelling_s = _blend_s(soon_speed, limits) / 2
    share = limits.lag_s / (levelling_s + limits.lag_s / 2)
    lead_m = max(_NEAR_LEVEL_M, abs(level - z) * share)
    return level if share >= 1 else z + math.copysign(lead_m, level - z)
