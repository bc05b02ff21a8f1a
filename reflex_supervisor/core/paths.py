"""Turns a planner's path, which may have a point every few centimetres, into the corners that matter."""

from typing import Any

import numpy as np

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.goals import FARTHEST_M, MOST_CORNERS, MOST_POINTS, Goal, GoalKind
from reflex_supervisor.core.table import Floats

STRAIGHT_WITHIN_M = 0.5


def points_in(rows: Any) -> Floats:
    """A program's rows of x, y or of x, y, z, with 0 where there is no height."""
    try:
        points = [(x, y, z or 0.0) for x, y, z in ((*row, None) if len(row) == 2 else row for row in rows)]
        return np.array(points, np.float64).reshape(-1, 3)
    except (TypeError, ValueError):
        raise InputError("a goal is made of numbers: x, y or x, y, z for each point") from None


def path_goal(drone: str, points: Floats, speed: float | None = None, heading: float | None = None) -> Goal:
    """`points` has rows of x, y, z, and a z of 0 is no height. An empty path cancels the drone's goal."""
    if not len(points):
        return Goal(drone, GoalKind.CANCEL)
    if len(points) > MOST_POINTS:
        return Goal(drone, GoalKind.PATH, fault=f"it has more than {MOST_POINTS:,} points; thin it out")
    unusable = points[~(np.abs(points) <= FARTHEST_M).all(axis=1)]
    kept = unusable[:1] if len(unusable) else points[_corners(points)]
    return Goal(drone, GoalKind.PATH, tuple((x, y, z or None) for x, y, z in kept.tolist()), speed, heading)


def _corners(points: Floats) -> list[int]:
    """Douglas and Peucker's method; shapely's ignores heights, and laps along one line. It stops at too many."""
    corners, spans = {0, len(points) - 1}, [(0, len(points) - 1)]
    while spans and len(corners) <= MOST_CORNERS:
        first, last = spans.pop()
        if last - first < 2:
            continue
        offsets, leg = points[first + 1 : last] - points[first], points[last] - points[first]
        shares = np.maximum.accumulate((offsets @ leg / max(leg @ leg, 1e-12)).clip(0, 1))  # to turn back is a corner
        squares = np.square(offsets - shares[:, None] * leg).sum(axis=1)
        if squares.max() > STRAIGHT_WITHIN_M**2:
            corner = first + 1 + int(squares.argmax())
            corners.add(corner)
            spans += [(first, corner), (corner, last)]
    return sorted(corners)
