"""The ground plans of awkward sites: a fence around the pads, and the spots that missions may visit."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from reflex_supervisor.core.table import Floats

RING_SPOTS = 8
EXCLUSION_TRIES = 40


class GroundPlan(NamedTuple):
    spots: Floats  # the first lies opposite the middle one, the second opposite the next, and so on
    hub: Floats  # where the ways between opposite spots cross
    inclusion: shapely.Polygon | None = None
    exclusions: tuple[dict[str, Any], ...] = ()


def open_ground(pads: Floats, room_m: float, rng: np.random.Generator) -> GroundPlan:
    """Spots in a ring, around the pads or beside them. Here and below, every place keeps `room_m` from the fence."""
    apron_m, radius_m = float(np.linalg.norm(pads, axis=1).max()), rng.uniform(40, 130)
    around = rng.random() < 0.5
    hub = np.array([0, 0 if around else pads[:, 1].max() + radius_m + 20])
    return GroundPlan(hub + _ring(radius_m + around * apron_m), hub)


def tight_fence(pads: Floats, room_m: float, rng: np.random.Generator) -> GroundPlan:
    """Open ground, with the outermost pads and spots in the corners of a fence."""
    layout = open_ground(pads, room_m, rng)
    return layout._replace(inclusion=_widen(shapely.MultiPoint([*pads, *layout.spots]).convex_hull, room_m))


def exclusion_zones(pads: Floats, room_m: float, rng: np.random.Generator) -> GroundPlan:
    """Circles and walls, each as near to a place or to another as leaves a way between them."""
    layout = open_ground(pads, room_m, rng)
    places = np.array([*pads, *layout.spots, layout.hub])
    taken: list[Any] = [shapely.MultiPoint(places)]
    exclusions: list[dict[str, Any]] = []
    for centre in rng.uniform(places.min(axis=0), places.max(axis=0), (EXCLUSION_TRIES, 2)):
        is_wall, bearing = rng.random() < 0.3, rng.uniform(0, math.pi)
        reach = rng.uniform(15, 60) * np.array([math.cos(bearing), math.sin(bearing)])
        core = shapely.LineString([centre - reach, centre + reach]) if is_wall else shapely.Point(centre)
        gaps_m = shapely.distance(core, taken) - room_m * np.array([1] + [2] * len(exclusions))
        radius_m = min(gaps_m.min() - 1, 40)  # a circle is flown round as a slightly larger polygon
        if radius_m > 3:
            taken.append(_widen(core, 2) if is_wall else core.buffer(radius_m + 1))
            exclusions.append({"polygon": corners_of(taken[-1])} if is_wall else {"centre": centre, "radius": radius_m})
        if len(exclusions) == 8:
            break
    return layout._replace(exclusions=tuple(exclusions))


def strip(pads: Floats, room_m: float, rng: np.random.Generator) -> GroundPlan:
    """One lane through the pads, which may turn a corner at either end."""
    ends, mouths = [], []
    for side in (1, -1):
        mouths.append([side * (np.abs(pads[:, 0]).max() + 2 * room_m + rng.uniform(10, 70)), 0])
        ends.append(np.add(mouths[-1], (side * rng.uniform(20, 70), rng.choice([0, 0, -1, 1]) * rng.uniform(30, 80))))
    lane = _widen(shapely.LineString([ends[0], *mouths, ends[1]]), room_m)
    return GroundPlan(np.array([ends[0], mouths[0], ends[1], mouths[1]]), np.zeros(2), _with_apron(pads, room_m, lane))


def pockets(pads: Floats, room_m: float, rng: np.random.Generator) -> GroundPlan:
    """Dead ends off the pads' apron, with a spot at the far end of each and another halfway."""
    bearings = rng.permutation(4)[: rng.integers(1, 5)] * math.pi / 2
    directions = np.column_stack([np.cos(bearings), np.sin(bearings)]).round()
    mouths_m = (np.abs(directions) * np.abs(pads).max(axis=0)).sum(axis=1) + room_m
    depths_m = rng.uniform(60, 150, len(bearings))
    ends, halfway = (directions * (mouths_m + share * depths_m)[:, None] for share in (1, 0.45))
    arms = [_widen(shapely.LineString([np.zeros(2), end]), room_m) for end in ends]
    return GroundPlan(np.array([*ends, *halfway[::-1]]), np.zeros(2), _with_apron(pads, room_m, *arms))


def neck(pads: Floats, room_m: float, rng: np.random.Generator) -> GroundPlan:
    """A second field, reached through one lane."""
    radius_m = rng.uniform(25, 70)
    hub = np.array([0, pads[:, 1].max() + 2 * room_m + rng.uniform(15, 70) + radius_m])
    spots = hub + _ring(radius_m)
    field, lane = shapely.MultiPoint(spots).envelope, shapely.LineString([np.zeros(2), hub])
    return GroundPlan(spots, hub, _with_apron(pads, room_m, _widen(field, room_m), _widen(lane, room_m)))


LAYOUTS: dict[str, Callable[[Floats, float, np.random.Generator], GroundPlan]] = {
    "open": open_ground,
    "tight": tight_fence,
    "exclusions": exclusion_zones,
    "strip": strip,
    "pockets": pockets,
    "neck": neck,
}


def corners_of(area: shapely.Polygon) -> Floats:
    corners: Floats = shapely.get_coordinates(area.exterior.simplify(0.01))[:-1]
    return corners


def _ring(radius_m: float) -> Floats:
    bearings = np.arange(RING_SPOTS) * math.tau / RING_SPOTS
    ring: Floats = radius_m * np.column_stack([np.cos(bearings), np.sin(bearings)])
    return ring


def _widen(shape: BaseGeometry, by_m: float) -> shapely.Polygon:
    return shape.buffer(by_m, cap_style="square", join_style="mitre")


def _with_apron(pads: Floats, room_m: float, *parts: shapely.Polygon) -> shapely.Polygon:
    east, north = np.abs(pads).max(axis=0) + room_m
    return cast(shapely.Polygon, shapely.union_all([*parts, shapely.box(-east, -north, east, north)]))
