"""The way between two places on a site, with nobody else about."""

import functools
import math
from typing import NamedTuple

import numpy as np
import shapely

from reflex_supervisor.core.airspace import FENCE_SLACK_M, Airspace
from reflex_supervisor.core.fence import fence_of
from reflex_supervisor.core.ground import Cover
from reflex_supervisor.core.ground_survey import patches_of
from reflex_supervisor.core.scenario import Point, Site
from reflex_supervisor.core.table import Floats, Mask
from reflex_supervisor.routes.crossings import BERTH_M, allow_stops, ground_seconds
from reflex_supervisor.routes.wayfinding import CORNER_S, Discs, nearest_to, quickest_way

SEARCHES = ((60.0, 120), (200.0, 250), (600.0, 400), (2500.0, 500))  # how far from the leg, and among how many places
RING_M = 2 * BERTH_M + 1.5  # outside the cover
RING_ERROR_M, RING_STEP_M = 1.5, 30.0
LATTICE = 9  # places a side, among which a way around a cliff may turn
DEAD_END_M = 150.0  # a goal that has no way from one place is not searched again from this near it
SAME_START_M = 6.0
REMEMBERED = 10_000  # ways
_NO_DISCS = Discs.zeros(0).rows


class Passage(NamedTuple):
    vias: list[Point]
    delay_s: float = 0.0  # what climbs and jumps add


class Ways:
    def __init__(self, site: Site, airspace: Airspace) -> None:
        self._site, self._airspace = site, airspace
        self._fence = fence_of(site) if site.is_fenced else None
        self.has_ground = bool(airspace.site.has_relief or airspace.site.has_cover)
        self.is_open = not (self._fence or self.has_ground)
        self.between = functools.lru_cache(maxsize=REMEMBERED)(self._between)
        self._found: dict[tuple[float, float, Point, int, float], list[Point] | None] = {}
        self._dead_ends: set[tuple[float, float, Point, int]] = set()

    def prepare(self) -> None:
        """Does now what would stall the first tick that needs a detour."""
        if self._airspace.site.has_cover:
            self.corners_near(np.zeros((1, 2)), 0)

    def allows(self, point: Point) -> bool:
        """Whether a drone may stop there."""
        inside = self._fence is None or self._fence.allows(point, self._airspace.fence_margin_m)
        return inside and self._airspace.cover_at(*point) != Cover.PASSING

    def are_inside(self, points: Floats) -> Mask:
        """Whether drones can stop there, with a little to spare."""
        inside = np.ones(len(points), np.bool_)
        if self._fence:
            region = self._fence.free_region(self._airspace.fence_margin_m - FENCE_SLACK_M / 2 + 0.1)
            inside = shapely.contains_xy(region, points)
        return inside & allow_stops(np.ascontiguousarray(points, float), self._airspace.ground, self._airspace.site)

    def walls_near(self, points: Floats, within_m: float) -> Floats:
        """Rows of x1, y1, x2, y2."""
        if self._fence is None:
            return np.empty((0, 4))
        walls, tree = self._walls
        return walls[np.sort(tree.query(_box_around(points, within_m)))]

    def corners_near(self, points: Floats, within_m: float) -> Floats:
        """Where a way around the fence, an obstacle or a no-landing area may turn."""
        corners, tree = self._corners
        return corners[np.sort(tree.query(_box_around(points, within_m)))]

    def edge_near(self, points: Floats, within_m: float) -> Floats:
        """Places along the inside of the fence."""
        if self._fence is None:
            return np.empty((0, 2))
        edge = shapely.boundary(self._fence.free_region(self._airspace.fence_margin_m))
        near = shapely.clip_by_rect(edge, *_box_around(points, within_m).bounds)
        return shapely.get_coordinates(near.segmentize(self._airspace.flying_gap_m / 2))

    def step_inside(self, point: Point) -> Point | None:
        """Away from a fence so near that it bars a way along it. None if it is farther, or there is no room."""
        for more_m in (self._airspace.site.error, 0.0) if self._fence else ():
            region = fence_of(self._site).free_region(self._airspace.fence_margin_m + more_m)
            if not shapely.is_empty(region):
                x, y = shapely.get_coordinates(shapely.shortest_line(region, shapely.Point(point)))[0].tolist()
                if 0.5 < math.dist(point, (x, y)) < 2 * FENCE_SLACK_M + more_m:
                    return x, y
        return None

    def room_to_pass(self) -> shapely.Geometry:
        """The part of the fenced region in which two drones fit side by side, with its corners."""
        half_m = self._airspace.flying_gap_m / 2
        return shapely.buffer(fence_of(self._site).free_region(self._airspace.fence_margin_m + half_m), 2 * half_m)

    def delay_s(self, start: Point, goal: Point, index: int, height: float) -> float:
        """Of the straight leg, flown this high above the terrain; infinite if the ground forbids it."""
        if not self.has_ground:
            return 0.0
        x, y, to_x, to_y = map(float, (*start, *goal))
        return ground_seconds(x, y, to_x, to_y, float(height), self._airspace.ground, self._airspace.physics(index))

    def is_straight(self, start: Point, goal: Point, index: int, height: float) -> bool:
        """Whether a drone can fly the straight leg, and stop at both its ends."""
        if not (self.allows(start) and self.allows(goal)):
            return False
        inside = self._fence is None or self._fence.route(start, goal, self._airspace.fence_margin_m) == []
        return inside and math.isfinite(self.delay_s(start, goal, index, height))

    def _between(self, start: Point, goal: Point, index: int, height: float, straight: bool = False) -> Passage | None:
        """None if there is no way. With `straight`, it goes over whatever it can, even where around is quicker."""
        vias = self._fence.route(start, goal, self._airspace.fence_margin_m) if self._fence else []
        if vias is None or not self.has_ground:
            return None if vias is None else Passage(vias)
        passage = self._priced(start, vias, goal, index, height)
        if passage.delay_s <= CORNER_S or (straight and math.isfinite(passage.delay_s)):
            return passage
        # A hovering drone's reports wander, so it asks for the same way again and again from slightly different places.
        key = (start[0] // SAME_START_M, start[1] // SAME_START_M, goal, index, height)
        if key not in self._found or not self._begins_at(start, self._found[key], goal, index, height):
            if len(self._found) >= REMEMBERED:
                self._found.clear()
            self._found[key] = self._widening_search(start, vias, goal, index, height, math.isinf(passage.delay_s))
        if (found := self._found[key]) is not None:
            return self._priced(start, found, goal, index, height)
        return passage if math.isfinite(passage.delay_s) else None

    def _begins_at(self, start: Point, vias: list[Point] | None, goal: Point, index: int, height: float) -> bool:
        if vias is None:
            return True
        first = [*vias, goal][0]
        is_inside = self._fence is None or self._fence.has_sight(
            start, first, self._airspace.fence_margin_m - FENCE_SLACK_M / 2
        )
        return is_inside and math.isfinite(self.delay_s(start, first, index, height))

    def _widening_search(
        self, start: Point, vias: list[Point], goal: Point, index: int, height: float, is_needed: bool
    ) -> list[Point] | None:
        dead_end = (start[0] // DEAD_END_M, start[1] // DEAD_END_M, goal, index)
        for within_m, most in SEARCHES if is_needed and dead_end not in self._dead_ends else SEARCHES[:1]:
            if (
                found := self._search(np.array([start, *vias, goal], float), within_m, most, index, height)
            ) is not None:
                return found
        if is_needed:
            self._dead_ends.add(dead_end)
        return None

    def _priced(self, start: Point, vias: list[Point], goal: Point, index: int, height: float) -> Passage:
        legs = zip([start, *vias], [*vias, goal], strict=True)
        return Passage(vias, sum(self.delay_s(*leg, index, height) for leg in legs))

    def _search(self, line: Floats, within_m: float, most: int, index: int, height: float) -> list[Point] | None:
        west, south, east, north = _box_around(line, within_m).bounds
        lattice = np.mgrid[west : east : LATTICE * 1j, south : north : LATTICE * 1j].reshape(2, -1).T
        turns = np.vstack([line[1:-1], nearest_to(self.corners_near(line, within_m), line, most), lattice])
        places = np.vstack([line[0], line[-1], turns[self.are_inside(turns)]])
        onward_s = np.full(len(places), math.inf)
        onward_s[1], airspace = 0, self._airspace
        walls = self.walls_near(places, airspace.fence_margin_m)
        way = quickest_way(places, onward_s, _NO_DISCS, walls, float(height), airspace.ground, airspace.physics(index))
        return [(x, y) for x, y in places[way[1:-1]].tolist()] if len(way) else None

    @functools.cached_property
    def _walls(self) -> tuple[Floats, shapely.STRtree]:
        walls = fence_of(self._site).walls()
        return walls, shapely.STRtree(np.asarray(shapely.linestrings(walls.reshape(-1, 2, 2))))

    @functools.cached_property
    def _corners(self) -> tuple[Floats, shapely.STRtree]:
        airspace = self._airspace
        patches = patches_of(self._site, airspace.site.cover_margin)
        outlines = [patch.outline for patch in patches if patch.cover is Cover.PASSING]
        rings = shapely.segmentize(shapely.simplify(shapely.buffer(outlines, RING_M), RING_ERROR_M), RING_STEP_M)
        turns = self._fence.turning_points(airspace.fence_margin_m) if self._fence else np.empty((0, 2))
        corners = np.vstack([turns, np.unique(shapely.get_coordinates(rings), axis=0)])
        return corners, shapely.STRtree(np.asarray(shapely.points(corners)))


def _box_around(points: Floats, within_m: float) -> shapely.Polygon:
    (west, south), (east, north) = points.min(axis=0) - within_m, points.max(axis=0) + within_m
    return shapely.box(float(west), float(south), float(east), float(north))
