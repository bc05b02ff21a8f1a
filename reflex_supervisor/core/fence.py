"""Where a fence lets drones fly, and the shortest way between two points inside it."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from reflex_supervisor.core.input_files import MisplacedError
from reflex_supervisor.core.scenario import Circle, Fence, Point, Polygon, Site
from reflex_supervisor.core.table import Floats, Ints, Mask
from reflex_supervisor.core.terrain import Terrain

MAX_CORNERS = 5000  # of the allowed region; routing grows with their square
_EVERYWHERE = shapely.box(-1e7, -1e7, 1e7, 1e7)
_CIRCLE_ERROR_M, _CIRCLE_ERROR_SHARE = 0.5, 0.005  # a circle's polygon gives away at most the larger of these
_ROUNDING_M = 1e-6


@dataclass(frozen=True)
class _Roadmap:
    """A visibility graph: shortest paths bend only at `corners`."""

    corners: Floats
    legs: csr_array


class Geofence:
    """The ground plan of a fence; the floor and the ceiling are the site's. A bad one raises MisplacedError."""

    def __init__(self, fence: Fence | None, terrain: Terrain | None = None) -> None:
        fence = fence or Fence()
        inside = shapely.intersection_all([_EVERYWHERE, *_areas(fence.inclusions, inclusion=True)])
        self._allowed = inside.difference(shapely.union_all(_areas(fence.exclusions, inclusion=False)))
        if terrain and self._allowed.area:
            self._allowed = shapely.multipolygons(_polygons(self._allowed.intersection(_known_ground(terrain))))
            if self._allowed.area == 0:
                raise MisplacedError(("map", "terrain"), "map.terrain has no heights inside the fence")
        if self._allowed.area == 0:
            raise MisplacedError(
                ("map", "fence"),
                "map.fence leaves nowhere to fly: drones stay inside every inclusion, so they must overlap",
            )
        rings = [ring for ring in _rings(self._allowed) if _EVERYWHERE.contains_properly(ring)]
        self._walls = shapely.MultiLineString(rings)
        if shapely.get_num_coordinates(self._walls) - len(rings) > MAX_CORNERS:
            raise MisplacedError(
                ("map", "fence"),
                f"map.fence has more corners than the limit of {MAX_CORNERS:,}; simplify it"
                + (", or fill the terrain's voids" if terrain else ""),
            )
        shapely.prepare([self._allowed, self._walls])
        self._roadmaps: dict[float, _Roadmap] = {}
        self._free: dict[float, shapely.Geometry] = {}  # the allowed region, less each margin

    @property
    def region(self) -> shapely.Geometry:
        return self._allowed

    def allows(self, point: Point, margin_m: float = 0) -> bool:
        if self._walls.is_empty:
            return True
        return bool(shapely.contains_xy(self._allowed, *point)) and self._keeps(margin_m, shapely.points(point))

    def nearest_inside(self, point: Point, margin_m: float) -> Point:
        """Well within the margin; the point itself if nowhere is."""
        free = self.free_region(margin_m)
        x, y = point if shapely.is_empty(free) else shapely.shortest_line(shapely.points(point), free).coords[1]
        return x, y

    def free_region(self, margin_m: float) -> shapely.Geometry:
        if margin_m not in self._free:
            # A little wider than the margin, as buffering smooths its input by 1 % of the distance.
            wider_m = 1.02 * margin_m + 0.05
            self._free[margin_m] = self._allowed.buffer(-wider_m, join_style="mitre", mitre_limit=1.1)
            shapely.prepare(self._free[margin_m])
        return self._free[margin_m]

    def turning_points(self, margin_m: float) -> Floats:
        """The corners at which a shortest path that keeps the margin may bend."""
        return self._roadmap(margin_m).corners

    def walls(self, longest_m: float = math.inf) -> Floats:
        """The allowed region's whole boundary, as rows of x1, y1, x2, y2."""
        lines = self._walls.segmentize(longest_m) if math.isfinite(longest_m) else self._walls
        points, ring = shapely.get_coordinates(shapely.get_parts(lines), return_index=True)
        return np.hstack([points[:-1], points[1:]]).compress(ring[:-1] == ring[1:], axis=0)

    def route(self, start: Point, goal: Point, margin_m: float) -> list[Point] | None:
        """The via points of a shortest path that keeps the margin; None when there is no such path.

        A start inside the margin is led out of it. A start beyond the fence and a goal inside the margin have no path.
        """
        if self._walls.is_empty:
            return []
        if not shapely.contains_xy(self._allowed, *start):
            return None
        if self.has_sight(start, goal, margin_m):
            return []
        if not self.allows(goal, margin_m):
            return None
        if self.allows(start, margin_m):
            return self._around(start, goal, margin_m)
        return self._out_of_the_margin(start, goal, margin_m)

    def has_sight(self, start: Point, goal: Point, margin_m: float) -> bool:
        return self._keeps(margin_m, shapely.linestrings([start, goal]))

    def _keeps(self, margin_m: float, geometry: shapely.Geometry) -> bool:
        return not shapely.dwithin(self._walls, geometry, max(0.0, margin_m - _ROUNDING_M))

    def _in_sight(self, point: Point | Floats, others: Floats, margin_m: float) -> Ints:
        lines = shapely.linestrings(np.stack([np.broadcast_to(point, others.shape), others], axis=1))
        return np.flatnonzero(~shapely.dwithin(self._walls, lines, max(0.0, margin_m - _ROUNDING_M)))

    def _out_of_the_margin(self, start: Point, goal: Point, margin_m: float) -> list[Point] | None:
        here, free = shapely.points(start), self.free_region(margin_m)
        if shapely.is_empty(free):
            return None
        way_out = shapely.shortest_line(here, free)
        if not self._keeps(0, way_out):
            return None
        x, y = way_out.coords[1]
        vias = self.route((x, y), goal, margin_m)
        if vias is None:
            return None
        # A first leg that comes no nearer to a wall leaves the margin by itself, without a stop.
        direct = self._keeps(self._walls.distance(here), shapely.linestrings([start, [*vias, goal][0]]))
        return vias if direct else [(x, y), *vias]

    def _around(self, start: Point, goal: Point, margin_m: float) -> list[Point] | None:
        roadmap = self._roadmap(margin_m)
        corners, legs = roadmap.corners, roadmap.legs
        first, last = self._in_sight(start, corners, margin_m), self._in_sight(goal, corners, margin_m)
        if not (len(first) and len(last)):
            return None
        source = len(corners)  # the start joins the graph as one more row
        lengths = np.concatenate([legs.data, np.hypot(*(corners[first] - start).T) + _ROUNDING_M])
        rows = np.append(legs.indptr, len(lengths))
        graph = csr_array((lengths, np.concatenate([legs.indices, first]), rows), shape=(source + 1, source + 1))
        distances, previous = dijkstra(graph, indices=source, return_predecessors=True)
        corner = last[np.argmin(distances[last] + np.hypot(*(corners[last] - goal).T))]
        if math.isinf(distances[corner]):
            return None
        vias = []
        while corner != source:
            vias.append((float(corners[corner, 0]), float(corners[corner, 1])))
            corner = previous[corner]
        return vias[::-1]

    def _roadmap(self, margin_m: float) -> _Roadmap:
        if margin_m not in self._roadmaps:
            self._roadmaps[margin_m] = self._draw_roadmap(margin_m)
        return self._roadmaps[margin_m]

    def _draw_roadmap(self, margin_m: float) -> _Roadmap:
        corners, arriving, leaving = _jutting_corners(self.free_region(margin_m))
        lengths = {}
        for index, corner in enumerate(corners):
            offsets = corners - corner
            grazing = _grazes(offsets, arriving[index], leaving[index]) & _grazes(offsets, arriving, leaving)
            candidates = np.flatnonzero(grazing[:index])
            for other in candidates[self._in_sight(corner, corners[candidates], margin_m)]:
                lengths[index, other] = lengths[other, index] = math.hypot(*offsets[other])
        ends = np.array(list(lengths), dtype=int).reshape(-1, 2).T
        return _Roadmap(corners, csr_array((list(lengths.values()), ends), shape=(len(corners), len(corners))))


@functools.lru_cache(maxsize=4)
def _fence_within(fence: Fence | None, terrain: Terrain | None) -> Geofence:
    return Geofence(fence, terrain)


def fence_of(site: Site) -> Geofence:
    """The site's fence, less where the terrain is unknown."""
    return _fence_within(site.fence, site.terrain)


def _known_ground(terrain: Terrain) -> shapely.Geometry:
    grid, (west, south), spacing = terrain.grid(), terrain.corner, terrain.spacing
    whole = shapely.box(west, south, west + (grid.shape[1] - 1) * spacing, south + (grid.shape[0] - 1) * spacing)
    voids = np.isnan(grid)
    if not voids.any():
        return whole
    # Each run of voids in a row takes the cells all round it.
    rows, columns = np.nonzero(np.diff(voids, prepend=False, append=False))
    x, y = west + spacing * columns, south + spacing * rows[::2]
    return whole.difference(
        shapely.union_all(shapely.box(x[::2] - spacing, y - spacing, x[1::2], y + spacing)).simplify(0)
    )


def _polygons(region: shapely.Geometry) -> list[shapely.Polygon]:
    return [part for part in shapely.get_parts(region) if isinstance(part, shapely.Polygon)]


def _areas(shapes: tuple[Polygon | Circle, ...], *, inclusion: bool) -> list[shapely.Polygon]:
    return areas_of(shapes, ("map", "fence", "inclusions" if inclusion else "exclusions"), inclusion=inclusion)


def areas_of(
    shapes: Sequence[Polygon | Circle], place: tuple[str, ...], *, inclusion: bool = False
) -> list[shapely.Polygon]:
    """`place` is where the scenario has them."""
    areas = [
        shapely.Polygon(shape.polygon) if isinstance(shape, Polygon) else _circle_area(shape, inclusion=inclusion)
        for shape in shapes
    ]
    for index, area in enumerate(areas):
        if not area.is_valid:
            raise MisplacedError(
                (*place, index),
                f"{'.'.join(place)}[{index}]: the polygon crosses itself or has "
                f"no area ({shapely.is_valid_reason(area)}); list its corners in order around it",
            )
    return areas


def _circle_area(circle: Circle, *, inclusion: bool) -> shapely.Polygon:
    """On the safe side: inside an inclusion, and around an exclusion."""
    error_m = max(_CIRCLE_ERROR_M, _CIRCLE_ERROR_SHARE * circle.radius)
    sides_per_quarter = max(2, math.ceil(math.pi / 4 / math.acos(circle.radius / (circle.radius + error_m))))
    radius = circle.radius if inclusion else circle.radius / math.cos(math.pi / 4 / sides_per_quarter)
    return shapely.Point(circle.centre).buffer(radius, quad_segs=sides_per_quarter)


def _rings(region: shapely.Geometry) -> list[shapely.LinearRing]:
    """Each runs with the region on its left."""
    return list(shapely.get_rings(shapely.get_parts(shapely.orient_polygons(region))))


def _jutting_corners(region: shapely.Geometry) -> Floats:
    """The corners that point into the region, with the directions of the walls that arrive at and leave each."""
    found = [np.empty((3, 0, 2))]
    for ring in _rings(region):
        points = shapely.get_coordinates(ring)
        leaving = np.diff(points, axis=0)
        leaving /= np.hypot(*leaving.T)[:, None]
        arriving = np.roll(leaving, 1, axis=0)
        found.append(np.stack([points[:-1], arriving, leaving])[:, _cross(arriving, leaving) < 0])
    return np.concatenate(found, axis=1)


def _grazes(offsets: Floats, arriving: Floats, leaving: Floats) -> Mask:
    """Whether a line through a corner stays outside it; only such legs are part of a shortest path."""
    before, after = _cross(arriving, offsets), _cross(leaving, offsets)
    return (np.minimum(before, after) <= _ROUNDING_M) & (np.maximum(before, after) >= -_ROUNDING_M)


def _cross(first: Floats, second: Floats) -> Floats:
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]
