"""Finds what is near what without trying every pair, by sweeping boxes from west to east."""

import math

import numpy as np

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.table import Floats, Ints, Rows


@kernel
def ascending(keys: Floats) -> Ints:
    """A stable `argsort` that leaves out infinity. For keys that are spread evenly, it is several times faster."""
    least, most = math.inf, -math.inf
    for key in keys:
        if key < math.inf:
            least, most = min(least, key), max(most, key)
    empty = 2 * len(keys) + 1  # the bucket after the last
    buckets, starts = np.empty(len(keys), np.int64), np.zeros(empty + 2, np.int64)
    scale = (empty - 1) / (most - least + 1)
    for index in range(len(keys)):
        bucket = (keys[index] - least) * scale
        buckets[index] = int(bucket) if bucket < empty else empty
        starts[buckets[index] + 1] += 1
    for bucket in range(empty):
        starts[bucket + 1] += starts[bucket]
    order, count = np.empty(len(keys), np.int64), starts[empty]
    for index in range(len(keys)):
        order[starts[buckets[index]]] = index
        starts[buckets[index]] += 1
    for last in range(1, count):
        place = last
        while place and keys[order[place - 1]] > keys[order[place]]:
            order[place], order[place - 1], place = order[place - 1], order[place], place - 1
    return order[:count]


@kernel
def overlapping_pairs(boxes: Floats) -> Ints:
    """Each overlapping pair once. A box is a row of west, south, east, north; an empty one starts at infinity."""
    wests = np.empty(len(boxes))
    for index in range(len(boxes)):
        wests[index] = boxes[index, 0]
    order = ascending(wests)
    swept = np.empty((len(order), 4))
    for place in range(len(order)):
        for side in range(4):
            swept[place, side] = boxes[order[place], side]
    pairs = np.empty((8 * len(order), 2), np.int64)
    count = _sweep(swept, order, pairs)
    while count < 0:
        pairs = np.empty((4 * len(pairs), 2), np.int64)
        count = _sweep(swept, order, pairs)
    return pairs[:count]


@kernel
def _sweep(swept: Floats, order: Ints, pairs: Ints) -> int:
    """Fill in and count the pairs; -1 if they may not fit."""
    count = 0
    for a in range(len(order)):
        if count + len(order) > len(pairs):
            return -1
        first, south, east, north = order[a], swept[a, 1], swept[a, 2], swept[a, 3]
        for b in range(a + 1, len(order)):
            if swept[b, 0] > east:
                break
            pairs[count, 0], pairs[count, 1] = first, order[b]  # kept only if counted: a branch here would be slow
            count += (swept[b, 1] <= north) & (south <= swept[b, 3])
    return count


@kernel
def partners(pairs: Ints, members: int) -> tuple[Ints, Ints]:
    """Member i is paired with `others[starts[i] : starts[i + 1]]`."""
    starts, others = np.zeros(members + 1, np.int64), np.empty(2 * len(pairs), np.int64)
    for pair in range(len(pairs)):
        starts[pairs[pair, 0]] += 1
        starts[pairs[pair, 1]] += 1
    for index in range(members):
        starts[index + 1] += starts[index]
    for pair in range(len(pairs)):
        for side in range(2):
            starts[pairs[pair, side]] -= 1
            others[starts[pairs[pair, side]]] = pairs[pair, 1 - side]
    return starts, others


@kernel
def drones_nearby(fleet: Rows, radius: float, airborne_only: bool) -> Ints:
    """Every pair of drones within the radius, and some a little farther."""
    boxes = np.empty((len(fleet), 4))
    for index in range(len(fleet)):
        x, y = fleet[index].x, fleet[index].y
        boxes[index, 0] = math.inf if airborne_only and not fleet[index].airborne else x - radius / 2
        boxes[index, 1], boxes[index, 2], boxes[index, 3] = y - radius / 2, x + radius / 2, y + radius / 2
    return overlapping_pairs(boxes)
