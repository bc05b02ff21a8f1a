"""Plane geometry and stopping distances, for kernels."""

import math

import numpy as np

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.table import Floats, Ints, Row, Rows


@kernel
def length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@kernel
def distance_to_segment(x: float, y: float, from_x: float, from_y: float, to_x: float, to_y: float) -> float:
    dx, dy = to_x - from_x, to_y - from_y
    share = min(1.0, max(0.0, ((x - from_x) * dx + (y - from_y) * dy) / max(dx * dx + dy * dy, 1e-12)))
    return length(from_x + share * dx - x, from_y + share * dy - y)


@kernel
def stopping_distance(speed: float, performance: Row) -> float:
    distance: float = speed * (speed / (2 * performance.acceleration) + performance.lag_s)
    return distance


@kernel
def braking_point(drone: Row, performance: Row, delay_s: float) -> tuple[float, float, float]:
    """Where a drone comes to rest if it starts to brake after a delay."""
    seconds = length(drone.vx, drone.vy) / (2 * performance.acceleration) + performance.lag_s + delay_s
    vertical_s = performance.vertical_lag_s + delay_s
    return drone.x + drone.vx * seconds, drone.y + drone.vy * seconds, drone.z + drone.vz * vertical_s


@kernel
def overlapping_boxes(boxes: Floats) -> tuple[Ints, Ints]:
    """For rows of west, south, east, north: box i overlaps the boxes `others[starts[i] : starts[i + 1]]`."""
    order = np.argsort(boxes[:, 0])
    swept = boxes[order]
    starts = np.zeros(len(boxes) + 1, np.int64)
    pairs = []
    for a in range(len(order)):
        for b in range(a + 1, len(order)):
            if swept[b, 0] > swept[a, 2]:
                break
            if (swept[b, 1] <= swept[a, 3]) & (swept[a, 1] <= swept[b, 3]):
                pairs.append((order[a], order[b]))
                starts[order[a]] += 1
                starts[order[b]] += 1
    for index in range(len(boxes)):
        starts[index + 1] += starts[index]
    others = np.empty(starts[-1], np.int64)
    for first, second in pairs:
        starts[first] -= 1
        others[starts[first]] = second
        starts[second] -= 1
        others[starts[second]] = first
    return starts, others


@kernel
def drones_nearby(fleet: Rows, radius: float) -> tuple[Ints, Ints]:
    """As `overlapping_boxes`: every drone within the radius, and some a little farther."""
    boxes = np.empty((len(fleet), 4))
    for index in range(len(fleet)):
        x, y = fleet[index].x, fleet[index].y
        boxes[index, 0], boxes[index, 1] = x - radius / 2, y - radius / 2
        boxes[index, 2], boxes[index, 3] = x + radius / 2, y + radius / 2
    return overlapping_boxes(boxes)
