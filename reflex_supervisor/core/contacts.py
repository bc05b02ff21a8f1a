"""Things in the air that do not cooperate, and how near a drone would come to them."""

import math
from enum import IntEnum

import numpy as np

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.geometry import distance_to_segment, length, stopping_distance
from reflex_supervisor.core.table import Floats, Row, Rows, Table

SENSING_M = 210.0
LEAST_NOTICE_M = 110.0  # from the edge of a contact so wide that its centre is beyond the sensing range
HIT_M = 2.0  # beyond a contact's radius
UNLIMITED_M = 1e4  # the half height of a column
PROJECTION_STEPS = 16


class ContactKind(IntEnum):
    ASTEROID = 0
    DEBRIS = 1
    UNKNOWN = 2  # until it is scanned; its radius is the largest that it could have
    AIRCRAFT = 3  # heard over ADS-B


class Contacts(Table):
    """A row per contact that some drone senses: an upright cylinder, moving at a steady velocity."""

    number: Floats  # stays with the contact
    kind: Floats  # ContactKind
    time_s: Floats
    x: Floats
    y: Floats
    z: Floats
    vx: Floats
    vy: Floats
    radius: Floats
    half_height: Floats


NO_CONTACTS = Contacts.zeros(0)


@kernel
def project(drone: Row, x: float, y: float, speed: float, seconds: float, performance: Row) -> Floats:
    """Rows of time, x and y for a drone that flies to a point and stops there."""
    track, step_s = np.empty((PROJECTION_STEPS + 1, 3)), seconds / PROJECTION_STEPS
    at_x, at_y, vx, vy = drone.x, drone.y, drone.vx, drone.vy
    track[0] = drone.time_s, at_x, at_y
    for step in range(1, len(track)):
        distance = max(length(x - at_x, y - at_y), 1e-9)
        wanted = speed * min(
            1.0, math.sqrt(distance / stopping_distance(speed, performance)), distance / speed / step_s
        )
        change_x, change_y = wanted * (x - at_x) / distance - vx, wanted * (y - at_y) / distance - vy
        acting_s = min(step_s, max(0.0, step * step_s - performance.lag_s))
        share = min(1.0, performance.acceleration * acting_s / max(length(change_x, change_y), 1e-9))
        at_x, at_y = at_x + (vx + share * change_x / 2) * step_s, at_y + (vy + share * change_y / 2) * step_s
        vx, vy = vx + share * change_x, vy + share * change_y
        track[step] = drone.time_s + step * step_s, at_x, at_y
    return track


@kernel
def gap_during(start: Floats, end: Floats, contact: Row) -> float:
    """The least distance to being hit, between two rows of a track."""
    start_s, end_s = start[0] - contact.time_s, end[0] - contact.time_s
    nearest: float = distance_to_segment(
        contact.x,
        contact.y,
        start[1] - contact.vx * start_s,
        start[2] - contact.vy * start_s,
        end[1] - contact.vx * end_s,
        end[2] - contact.vy * end_s,
    )
    return float(nearest - contact.radius - HIT_M)


@kernel
def least_gap(track: Floats, contacts: Rows) -> float:
    least = math.inf
    for contact in contacts:
        for step in range(1, len(track)):
            least = min(least, gap_during(track[step - 1], track[step], contact))
    return least


@kernel
def contacts_near(drone: Row, top: float, contacts: Rows, warning_s: float) -> Rows:
    """Those that reach below a height, and are in sensing range or fast enough to arrive within the warning time."""
    near = np.empty(len(contacts), np.bool_)
    for number, contact in enumerate(contacts):
        reach_m = max(SENSING_M, contact.radius + max(LEAST_NOTICE_M, warning_s * length(contact.vx, contact.vy)))
        in_range = length(contact.x - drone.x, contact.y - drone.y) <= reach_m
        near[number] = in_range and contact.z - contact.half_height < top
    found: Rows = contacts[near]
    return found
