"""What the terrain, the obstacles and the no-landing areas allow a volume and a target. It reserves nothing."""

import math

import numpy as np

from reflex_supervisor.backstop.volumes import (
    COMPASS,
    DOWN,
    EAST,
    EASTWARD,
    NORTH,
    NORTHWARD,
    SOUTH,
    UP,
    WEST,
    Paddings,
)
from reflex_supervisor.core.airspace import Physics
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.energy import calm_drain, wind_at
from reflex_supervisor.core.geometry import floor_tolerance, length
from reflex_supervisor.core.ground import (
    COVER_CELL_M,
    Cover,
    Ground,
    cover_at,
    cover_in,
    height_at,
    terrain_along,
    terrain_in,
    terrain_near,
    way_out,
)
from reflex_supervisor.core.journeys import hop_seconds
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Floats, Row
from reflex_supervisor.core.vocabulary import Cause, Verb

CEILING_NEAR_M = 3.0  # beyond the margin; the ceiling counts from the highest terrain this near
CEILING_TOLERANCE_M = 1.0
LEVEL_M = 0.5  # terrain that varies by less is flat
WAY_OUT_SPARE_S = 10.0  # for finding an exit that is free


@kernel
def _excess(padding: Row, site: Row) -> float:
    """Of a drone's margin, over the one that the cover was drawn with."""
    return float(max(0.0, padding.flying_margin - site.cover_margin))


@kernel
def _in_box(
    west: float, south: float, east: float, north: float, padding: Row, ground: Ground, site: Row
) -> tuple[float, float, int]:
    margin, excess = padding.flying_margin, _excess(padding, site)
    terrain = terrain_in(west - margin, south - margin, east + margin, north + margin, ground, site)[1]
    top, cover = cover_in(west - excess, south - excess, east + excess, north + excess, ground, site)
    doubt_m = padding.vertical_excess
    floor = max(site.floor, site.over_parked + doubt_m) if doubt_m else site.floor
    return terrain + floor, top + site.over_obstacles + doubt_m, cover


@kernel
def least_heights(reach: Floats, enough: float, padding: Row, ground: Ground, site: Row) -> tuple[float, float, int]:
    """That a volume may have for the terrain and for the obstacles beneath it, and the strictest Cover there.

    If both heights are within `enough`, they and the Cover may be those of its whole box.
    """
    south, north = -reach[SOUTH], reach[NORTH]
    floor, over, cover = _in_box(-reach[WEST], south, reach[EAST], north, padding, ground, site)
    if max(floor, over) <= enough:
        return floor, over, cover
    floor, over, cover = -math.inf, -math.inf, 0
    for strip in range(int((north - south) / COVER_CELL_M) + 1):
        low = south + strip * COVER_CELL_M
        high, west, east = min(low + COVER_CELL_M, north), -reach[WEST], reach[EAST]
        for face in range(COMPASS):
            room = reach[face] - min(low * NORTHWARD[face], high * NORTHWARD[face])
            if EASTWARD[face] > 0.1:
                east = min(east, room / EASTWARD[face])
            elif EASTWARD[face] < -0.1:
                west = max(west, room / EASTWARD[face])
        found = _in_box(min(west, east), low, max(west, east), high, padding, ground, site)
        floor, over, cover = max(floor, found[0]), max(over, found[1]), max(cover, found[2])
    return floor, over, cover


@kernel
def ceiling_at(x: float, y: float, padding: Row, ground: Ground, site: Row) -> float:
    return float(terrain_near(x, y, padding.flying_margin + CEILING_NEAR_M, ground, site)[1] + site.ceiling)


@kernel
def lowest_ground(x: float, y: float, padding: Row, ground: Ground, site: Row) -> float:
    """That a landing there could end on."""
    return terrain_near(x, y, padding.flying_margin, ground, site)[0] if site.has_relief else 0.0


@kernel
def cover_beneath(x: float, y: float, padding: Row, ground: Ground, site: Row) -> int:
    return cover_at(x, y, _excess(padding, site), ground, site) if site.has_cover else 0


@kernel
def is_flat_and_bare(reach: Floats, padding: Row, ground: Ground, site: Row) -> bool:
    """Whether a drone could come down anywhere in a volume, even on a slant."""
    west, south, east, north, margin = -reach[WEST], -reach[SOUTH], reach[EAST], reach[NORTH], padding.flying_margin
    lowest, highest = terrain_in(west - margin, south - margin, east + margin, north + margin, ground, site)
    return bool(
        highest - lowest < LEVEL_M and _in_box(west, south, east, north, padding, ground, site)[2] == Cover.OPEN
    )


@kernel
def _forbids_own_return(reach: Floats, z: float, padding: Row, ground: Ground, site: Row) -> int:
    """An autopilot flies home at one height, and a failsafe may land it anywhere on the way."""
    floor, over, cover = least_heights(reach, -math.inf, padding, ground, site)
    if cover == Cover.PASSING:
        return Cause.NO_LANDING.value
    return Cause.TERRAIN.value if max(floor, over) > z + floor_tolerance(site) else Cause.NONE.value


def bars_straight_way(places: list[Point], z: float, margin_m: float, ground: Ground, site: Row) -> bool:
    """For an order of the autopilot's own return, which would otherwise wait in vain."""
    reach = np.append((np.array(places) @ (EASTWARD, NORTHWARD)).max(axis=0), (z, -z))
    return bool(_forbids_own_return(reach, float(z), Paddings.of({"flying_margin": margin_m}).rows[0], ground, site))


@kernel
def forbids(wish: Row, moves: bool, lowers: bool, grown: Floats, padding: Row, ground: Ground, site: Row) -> int:
    """The Cause for which the ground forbids a wish, given the volume that it would leave the drone with."""
    if moves and cover_beneath(wish.x, wish.y, padding, ground, site) == Cover.PASSING:
        return Cause.NO_LANDING.value
    if wish.verb == Verb.AUTOPILOT_RETURN:
        return _forbids_own_return(grown, wish.z, padding, ground, site)
    if site.has_relief and (moves or lowers):
        low = floor_tolerance(site) - grown[DOWN]
        floor, over, _ = least_heights(grown, low, padding, ground, site)
        if floor > low or over + floor_tolerance(site) > low:
            return Cause.TERRAIN.value
        if (
            moves
            and grown[UP]
            > ceiling_at(wish.x, wish.y, padding, ground, site) + CEILING_TOLERANCE_M + site.vertical_error
        ):
            return Cause.TERRAIN.value
    return Cause.NONE.value


@kernel
def exit_from(x: float, y: float, skipped: int, padding: Row, ground: Ground, site: Row) -> tuple[float, float]:
    return way_out(x, y, _excess(padding, site), skipped, ground, site)


@kernel
def way_out_seconds(x: float, y: float, padding: Row, ground: Ground, physics: Physics) -> float:
    """What a drone must keep to leave the no-landing area in which it stops, in seconds of hovering."""
    performance, site, winds = physics
    if cover_beneath(x, y, padding, ground, site) == Cover.OPEN:
        return 0.0
    to_x, to_y = exit_from(x, y, 0, padding, ground, site)
    if math.isinf(to_x):
        return math.inf
    rise_m = lowest_ground(to_x, to_y, padding, ground, site) - lowest_ground(x, y, padding, ground, site)
    seconds = hop_seconds(x, y, to_x, to_y, performance, winds) + abs(rise_m) / min(
        performance.climb, performance.descent
    )
    if site.has_relief:  # a ridge or a hollow in between is flown both up and down
        lowest, highest = terrain_along(x, y, to_x, to_y, ground, site)
        between_m = highest - lowest - abs(height_at(to_x, to_y, ground, site) - height_at(x, y, ground, site))
        seconds += between_m * (1 / performance.climb + 1 / performance.descent)
    seconds *= calm_drain(performance.speed, performance) / performance.hover_drain
    return float(WAY_OUT_SPARE_S + seconds * wind_at(x, y, winds, length(to_x - x, to_y - y))[1])
