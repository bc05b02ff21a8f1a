"""ArduPilot's circles and splines, as straight legs that stray from them by half a metre at most."""

import math

import numpy as np

from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Floats

_STRAYING_M = 0.5


def bearing(start: Point, goal: Point) -> float:
    return round(math.degrees(math.atan2(goal[0] - start[0], goal[1] - start[1])) % 360, 1)


def circle(centre: Point, radius_m: float, turns: float, start: Point, most: int) -> list[Point]:
    """From the point nearest to `start`; clockwise unless the radius is negative. At most `most` + 1 points."""
    first = math.radians(bearing(centre, start))
    sides = math.ceil(turns * max(8, math.pi / math.acos(1 - _STRAYING_M / abs(radius_m))))
    angles = first + math.copysign(math.tau * turns, radius_m) * np.arange(min(sides, most) + 1) / max(sides, 1)
    points = centre + abs(radius_m) * np.column_stack((np.sin(angles), np.cos(angles)))
    return [(x, y) for x, y in points.round(2).tolist()]


def spline(start: Floats, goal: Floats, leaving: Floats, arriving: Floats) -> Floats:
    """The points between the ends of a cubic with these tangents. Long tangents are shortened, or it would loop."""
    chord = goal - start
    scale = min(1.0, 4 * math.hypot(*chord) / max(math.hypot(*leaving) + math.hypot(*arriving), 1e-9))
    leaving, arriving = scale * leaving, scale * arriving
    square, cube = 3 * chord - 2 * leaving - arriving, leaving + arriving - 2 * chord
    bend = max(math.hypot(*(2 * square)), math.hypot(*(2 * square + 6 * cube)))
    share = np.linspace(0, 1, max(1, math.ceil(math.sqrt(bend / (8 * _STRAYING_M)))) + 1)[1:-1, None]
    points: Floats = start + leaving * share + square * share**2 + cube * share**3
    return points
