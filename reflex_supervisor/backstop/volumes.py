"""Volumes of air. Each is kept as its reach: how far it extends towards 32 compass points, up, and down.

That outline holds the convex hull of whatever the volume covers. Two volumes are apart when, towards some one face,
the first ends a full gap before the second begins.
"""

import math

import numpy as np

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.table import Floats, Row, Table

COMPASS = 32
UP, DOWN, FACES = COMPASS, COMPASS + 1, COMPASS + 2
EASTWARD = np.cos(np.arange(COMPASS) * math.tau / COMPASS)
NORTHWARD = np.sin(np.arange(COMPASS) * math.tau / COMPASS)
EAST, NORTH, WEST, SOUTH = range(0, COMPASS, COMPASS // 4)
OPPOSITE = np.array([*np.roll(np.arange(COMPASS), COMPASS // 2), DOWN, UP])
EMPTY = -math.inf  # the reach of a volume that covers nothing
FAR_M = 1e4  # a landing column reaches this far down, so that the ground's height does not matter


class Paddings(Table):
    """A row per volume."""

    flying_margin: Floats  # how far the true position may lie outside the volume, in the air
    parked_margin: Floats
    margin: Floats  # whichever applies now
    vertical_margin: Floats
    vertical_excess: Floats  # the part of that which is beyond the declared error
    minimum: Floats  # what an airborne drone must keep from it
    vertical_minimum: Floats


@kernel
def cover(reach: Floats, x: float, y: float, low: float, high: float) -> None:
    """Grow a volume to hold an upright line."""
    for face in range(COMPASS):
        reach[face] = max(reach[face], x * EASTWARD[face] + y * NORTHWARD[face])
    reach[UP], reach[DOWN] = max(reach[UP], high), max(reach[DOWN], -low)


@kernel
def outline(reach: Floats, x: float, y: float, low: float, high: float) -> None:
    """Make a volume hold an upright line and nothing else."""
    reach[:] = EMPTY
    cover(reach, x, y, low, high)


@kernel
def copy_outline(reach: Floats, copy: Floats) -> None:
    for face in range(FACES):
        copy[face] = reach[face]


@kernel
def room(face: int, own: Row, other_reach: Floats, other: Row) -> float:
    """How far a drone's volume may reach towards a face while that face keeps it apart from another."""
    gap: float = own.flying_margin + other.margin + other.minimum
    if face >= COMPASS:
        gap = own.vertical_margin + other.vertical_margin + other.vertical_minimum
    return float(-other_reach[OPPOSITE[face]] - gap)


@kernel
def widest_face(reach: Floats, own: Row, other_reach: Floats, other: Row, faces: int) -> tuple[int, float]:
    """The face that keeps two volumes farthest apart, and its slack: negative when they are too close."""
    widest, most = 0, -math.inf
    for face in range(faces):
        slack = room(face, own, other_reach, other) - reach[face]
        if slack > most:
            widest, most = face, slack
    return widest, most


@kernel
def is_apart(reach: Floats, own: Row, other_reach: Floats, other: Row) -> bool:
    for face in range(FACES - 1, -1, -1):  # noqa: SIM110 (numba has no generators)
        if reach[face] <= room(face, own, other_reach, other):
            return True
    return False


@kernel
def is_in_column(reach: Floats, x: float, y: float, top: float, radius: float) -> bool:
    """Whether a volume may reach into the air that a drone would land through."""
    for face in range(COMPASS):
        if x * EASTWARD[face] + y * NORTHWARD[face] - reach[face] >= radius:
            return False
    return bool(-reach[DOWN] < top)
