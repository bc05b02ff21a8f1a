"""Looks along each route for the heights between which a drone must fly now, to clear what is coming."""

import math

from reflex_supervisor.core.compiled import borrowed, kernel
from reflex_supervisor.core.geometry import length, step_length
from reflex_supervisor.core.ground import Cover, Ground, cover_in, height_at, terrain_near
from reflex_supervisor.core.table import Row, Rows
from reflex_supervisor.core.vocabulary import Mode

SAMPLE_M = 6.0
JUMP_GAPS = 2.0  # how long a jump over another drone's ground is
LOOK_S = 10.0  # beyond the next target
NOTICE_S = 0.7  # until the next look has taken effect
RATE_SHARE = 0.8  # of the climb and descent rates that is counted on
FOLLOWS_S = 1.0  # a drone that follows the terrain takes its height from this far ahead


@kernel
def _note_place(x: float, y: float, later_s: float, plan: Row, ground: Ground, performance: Row, site: Row) -> bool:
    """Returns whether a drone must jump over it."""
    near_m = SAMPLE_M / 2
    highest = terrain_near(x, y, performance.margin + near_m, ground, site)[1]
    least, most = highest + site.floor, height_at(x, y, ground, site) + site.ceiling
    top, cover = cover_in(x - near_m, y - near_m, x + near_m, y + near_m, ground, site)
    over = top + site.over_obstacles
    if over <= most:  # the route leads around a higher one
        least = max(least, over)
    plan.lowest = max(plan.lowest, least - RATE_SHARE * performance.climb * later_s)
    plan.highest = min(plan.highest, most + RATE_SHARE * performance.descent * later_s)
    return cover == Cover.PASSING


@kernel
def look_over(fleet: Rows, plans: Rows, routes: Rows, ground: Ground, performances: Rows, site: Row) -> None:
    ground, routes = borrowed(ground), borrowed(routes)
    for index in range(len(fleet)):
        drone, plan, performance = fleet[index], plans[index], performances[index]
        x, y, along_m = drone.x, drone.y, 0.0
        plan.lowest, plan.highest, plan.ground_ahead = -math.inf, math.inf, drone.ground
        _note_place(x, y, 0.0, plan, ground, performance, site)
        lowest, highest = plan.lowest, plan.highest
        if plan.airborne and plan.mode != Mode.HOLD and plan.step < plan.steps:
            speed = min(performance.speed, routes[index, int(plan.step)].speed)
            reach_m = step_length(drone, speed, performance, site) + speed * (NOTICE_S + performance.vertical_lag_s)
            reach_m += plan.over_taken_ground * min(
                JUMP_GAPS * (site.separation + 2 * performance.margin), speed * site.link_loss_s
            )
            later_s, jumps = 0.0, False
            follows_m = length(drone.vx, drone.vy) * (FOLLOWS_S + performance.vertical_lag_s)
            for stop in routes[index, int(plan.step) : int(plan.steps)]:
                left_m = length(stop.x - x, stop.y - y)
                while left_m > 0.01 and along_m < reach_m + LOOK_S * speed:
                    step_m = min(SAMPLE_M, left_m)
                    x, y = x + (stop.x - x) * step_m / left_m, y + (stop.y - y) * step_m / left_m
                    along_m, left_m = along_m + step_m, left_m - step_m
                    later_s = later_s if jumps else max(0.0, along_m - reach_m) / speed  # a jump is granted whole
                    jumps = _note_place(x, y, later_s, plan, ground, performance, site)
                    if along_m <= follows_m:
                        plan.ground_ahead = height_at(x, y, ground, site)
                if left_m > 0.01 or stop.settles or stop.wait_s:
                    break
        # What is here outranks what is coming.
        plan.lowest = math.ceil(10 * max(lowest, min(plan.lowest, highest))) / 10
        plan.highest = max(plan.highest, plan.lowest)
