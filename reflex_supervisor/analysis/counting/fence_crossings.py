"""Counts the times that a track leaves the fence, from the scenario's own shapes and not the backstop's walls."""

from typing import Any, Self

import numpy as np
import shapely

from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.scenario import Circle, Fence, Polygon, Site
from reflex_supervisor.core.table import Floats, Mask

BATCH_FRAMES = 200
_COLUMNS = [FleetState.columns.index(name) for name in ("x", "y", "airborne")]


class _Shapes:
    def __init__(self, shapes: tuple[Polygon | Circle, ...]) -> None:
        """A circle is its centre and a radius, so that it is exact at any size."""
        self.cores = np.array([_core_of(shape) for shape in shapes], object)
        self.radii = np.array([shape.radius if isinstance(shape, Circle) else 0.0 for shape in shapes])
        corners = shapely.bounds(self.cores) + np.outer(self.radii, [-1, -1, 1, 1])
        self._boxes = shapely.STRtree([shapely.box(*box) for box in corners])
        shapely.prepare(self.cores)

    def any_meets(self, lines: Any) -> Mask:
        line, shape = self._boxes.query(lines)
        return np.isin(np.arange(len(lines)), line[shapely.dwithin(self.cores[shape], lines[line], self.radii[shape])])

    def all_hold(self, lines: Any, tracks: Floats) -> Mask:
        held = np.ones(len(lines), bool)
        for core, radius in zip(self.cores, self.radii, strict=True):
            if radius:
                held &= np.hypot(tracks[..., 0] - core.x, tracks[..., 1] - core.y).max(axis=1) <= radius
            else:
                held &= shapely.covers(core, lines)
        return held


def _core_of(shape: Polygon | Circle) -> Any:
    return (
        shapely.Point(shape.centre) if isinstance(shape, Circle) else shapely.make_valid(shapely.Polygon(shape.polygon))
    )


class _Bounds:
    """The fence, of which the terrain data's edge and voids are part."""

    def __init__(self, site: Site) -> None:
        fence, self._terrain = site.fence or Fence(), site.terrain
        self._inclusions, self._exclusions = _Shapes(fence.inclusions), _Shapes(fence.exclusions)
        self._grid = site.terrain.grid() if site.terrain else None

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def are_left_by(self, tracks: Floats) -> Mask:
        """Each track is rows of x and y, joined by straight lines."""
        lines = shapely.linestrings(tracks)
        leaves: Mask = ~self._inclusions.all_hold(lines, tracks) | self._exclusions.any_meets(lines)
        if self._terrain:
            heights = self._terrain.heights_at(tracks.reshape(-1, 2), self._grid)
            leaves |= np.isnan(heights).reshape(len(tracks), -1).any(axis=1)
        return leaves


class FenceCrossings:
    """A drone counts once each time it goes out, in the air. One that is outside already has crossed nothing."""

    def __init__(self, site: Site) -> None:
        self._count = 0
        self._frames: list[Floats] = []  # not yet counted, but for the first
        self._bounds = _Bounds(site) if site.is_fenced else None

    def take_fence(self, revised: Site) -> None:
        self.count()
        self._bounds = _Bounds(revised) if revised.is_fenced else None

    def follow(self, frame: FleetState) -> None:
        if self._bounds:
            self._frames.append(frame.matrix[:, _COLUMNS])
            if len(self._frames) == BATCH_FRAMES:
                self.count()

    def count(self) -> int:
        if self._bounds and len(self._frames) > 1:
            tracks, self._frames = np.stack(self._frames, axis=1), self._frames[-1:]
            for track in tracks[self._bounds.are_left_by(np.ascontiguousarray(tracks[..., :2]))]:
                start, end = track[:-1, :2], track[1:, :2]
                leaves = self._bounds.are_left_by(np.stack((start, end), axis=1))
                was_outside = self._bounds.are_left_by(np.stack((start, start), axis=1))
                self._count += int((leaves & ~was_outside & (track[:-1, 2] == 1)).sum())
        return self._count
