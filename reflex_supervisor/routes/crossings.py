"""What the ground adds to a straight leg: climbs over terrain and obstacles, and jumps over where no drone may land."""

import math

import numpy as np

from reflex_supervisor.core.airspace import Physics
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.geometry import length
from reflex_supervisor.core.ground import Cover, Ground, cover_at, cover_in, height_at, terrain_near
from reflex_supervisor.core.journeys import hop_seconds
from reflex_supervisor.core.table import Floats, Mask, Row

SAMPLE_M = 2.0
SAMPLES_PER_LOOK_ASIDE = 4  # for a cliff, unless the way itself is steep
# Beyond what the backstop insists on, since a drone does not fly exactly along its leg: at least, and if it can.
LEAST_BERTH_M, BERTH_M = 1.0, 4.5
GRAZING_LOSES_S = 0.15  # for each metre between the two
JUMP_SPARE_S = 0.4
JUMP_LOSES_S = 2.0
STEEPEST_SHARE = 0.7  # of the room between floor and ceiling, that the terrain may rise by right beside a drone
CLIMBS_LOSE = 1.25  # times their bare duration, since a steep way is granted in short steps


@kernel
def can_jump(x: float, y: float, to_x: float, to_y: float, physics: Physics) -> bool:
    """From rest to rest, before a lost link would land it."""
    performance, site, winds = physics
    return bool(hop_seconds(x, y, to_x, to_y, performance, winds) + site.lifetime_s + JUMP_SPARE_S <= site.link_loss_s)


@kernel
def allow_stops(points: Floats, ground: Ground, site: Row) -> Mask:
    allowed = np.empty(len(points), np.bool_)
    for number in range(len(points)):
        allowed[number] = cover_at(points[number, 0], points[number, 1], LEAST_BERTH_M, ground, site) != Cover.PASSING
    return allowed


@kernel
def ground_seconds(
    x: float, y: float, to_x: float, to_y: float, height: float, ground: Ground, physics: Physics
) -> float:
    """For a drone that would fly at `height` above the terrain. Infinite if it cannot be flown."""
    (performance, site, _), distance = physics, length(to_x - x, to_y - y)
    if not (site.has_relief or site.has_cover):
        return 0.0
    samples, per_metre_s = int(distance / SAMPLE_M) + 1, 1 / performance.climb + 1 / performance.descent
    jumps_s, slopes_s, rise_m, last = 0.0, 0.0, 0.0, height_at(x, y, ground, site)
    open_x, open_y, was_open, beside_m = x, y, True, 0.0
    for sample in range(1, samples + 1):
        share = sample / samples
        at_x, at_y = x + share * (to_x - x), y + share * (to_y - y)
        terrain, berth = height_at(at_x, at_y, ground, site), min(BERTH_M, min(share, 1 - share) * distance / 2)
        slopes_s += max((terrain - last) / performance.climb, (last - terrain) / performance.descent)
        top, cover = cover_in(at_x - berth, at_y - berth, at_x + berth, at_y + berth, ground, site)
        if cover == Cover.PASSING:
            berth = min(berth, LEAST_BERTH_M)
            top, cover = cover_in(at_x - berth, at_y - berth, at_x + berth, at_y + berth, ground, site)
            jumps_s += GRAZING_LOSES_S * distance / samples * (cover != Cover.PASSING)
        if sample % SAMPLES_PER_LOOK_ASIDE == 1 or abs(terrain - last) > SAMPLE_M / 2:
            beside_m = terrain_near(at_x, at_y, performance.margin + LEAST_BERTH_M, ground, site)[1] - terrain
        last, over_m = terrain, top + site.over_obstacles - terrain
        if over_m > site.ceiling - 1 or beside_m > STEEPEST_SHARE * (site.ceiling - site.floor) + 0.5:
            return math.inf
        rise_m = max(rise_m, over_m - height)
        if cover == Cover.PASSING or not was_open:
            rises_m = abs(terrain - height_at(open_x, open_y, ground, site)) + beside_m  # a jump is flown on one level
            if rises_m > site.ceiling - site.floor or not can_jump(open_x, open_y, at_x, at_y, physics):
                return math.inf
            jumps_s += JUMP_LOSES_S * was_open
        was_open = cover != Cover.PASSING
        if was_open:
            open_x, open_y = at_x, at_y
    climbs_s = CLIMBS_LOSE * (slopes_s + rise_m * per_metre_s)
    # Some of a climb is made on the way, but an obstacle is dearer than no obstacle.
    return float(jumps_s + max(climbs_s - distance / performance.speed, rise_m * per_metre_s / 4))
