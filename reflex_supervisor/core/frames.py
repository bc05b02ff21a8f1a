"""The fleet-wide messages of the control path: one frame per tick, one row per drone, in the scenario's order.

Metres east, north and up from the site's origin; seconds since the run began; battery from 0 to 100.
"""

from typing import NamedTuple, Self

import numpy as np

from reflex_supervisor.core.contacts import NO_CONTACTS, Contacts
from reflex_supervisor.core.table import Floats, Table

UNKNOWN = -1.0  # a battery level, sequence number or age that does not exist
NEVER_S = -1e9  # the time of something that has not happened


class Header(NamedTuple):
    """Who made a frame, when, and from which inputs: enough to feed it the same ones again."""

    run_id: int = 0
    generation: int = 0  # differs each time the sender starts
    seq: int = 0
    time_s: float = 0.0
    state_generation: int = -1
    state_seq: int = -1
    state_age_s: float = UNKNOWN
    # The other input: intents for commands, and commands for both intents and the fleet's state.
    peer_generation: int = -1
    peer_seq: int = -1
    peer_age_s: float = UNKNOWN
    revision: int = 0  # of the missions and the fence, which an amendment raises


def cite(frame: "Frame | None", now_s: float) -> tuple[int, int, float]:
    """The three header fields that name an input."""
    if frame is None:
        return -1, -1, UNKNOWN
    header = frame.header
    return header.generation, header.seq, now_s - header.time_s


class Frame(Table):
    """Once handed on, a frame is never changed."""

    header = Header()
    contacts = NO_CONTACTS  # only the fleet's state has any

    def pack(self) -> Floats:
        """The header's values, the contacts, then the rows."""
        return np.concatenate((self.header, self.contacts.matrix.ravel(), self.matrix.ravel()))

    @classmethod
    def unpack(cls, values: Floats, contacts: int = 0) -> Self:
        """Raises ValueError for anything that `pack` could not have made."""
        size = len(Header._fields)
        offset = size + contacts * len(Contacts.columns)
        if len(values) < offset or (len(values) - offset) % len(cls.columns) or not np.isfinite(values).all():
            raise ValueError(f"not a {cls.__name__} frame: wrong length, or a value that is not finite")
        frame = cls(np.array(values[offset:], np.float64).reshape(-1, len(cls.columns)))
        if contacts:
            frame.contacts = Contacts(np.array(values[size:offset], np.float64).reshape(contacts, -1))
        kinds = Header.__annotations__.values()
        frame.header = Header._make(kind(value) for kind, value in zip(kinds, values[:size].tolist(), strict=True))
        return frame


class FleetState(Frame):
    """What the vehicles report."""

    time_s: Floats  # when this row was measured; NEVER_S while there is no position
    x: Floats
    y: Floats
    z: Floats
    vx: Floats
    vy: Floats
    vz: Floats
    battery: Floats  # or UNKNOWN
    airborne: Floats
    mode: Floats  # Mode
    piloted: Floats  # 1 while a pilot or an autopilot failsafe outranks us
    confirmed_s: Floats  # issue time of the last command that the vehicle is known to have obeyed by `time_s`
    target_x: Floats  # where that command ends
    target_y: Floats
    target_z: Floats
    standing: Floats  # Standing, echoed so that it outlives a backstop
    readings: Floats  # the corridor's readings as bits, newest lowest; 1 is blocked
    reading_count: Floats
    extra_drain: Floats  # 0.3 when the battery is seen to drain 30 % faster than the energy model says
    error_m: Floats  # the bound on its position error that the vehicle's own accuracy implies; 0 if it reports none
    vertical_error_m: Floats
    ground: Floats  # the terrain's height beneath it
    task: Floats  # both echoed, so that they outlive a supervisor
    step: Floats
    job_done: Floats  # each of the jobs seen done in turn, so that a restarted supervisor flies none twice; or 0
    waited_s: Floats  # by the fleet for its first Start, or UNKNOWN while it still waits
    sigma_m: Floats  # the estimator's own accuracy; 0 if the link reports none
    vertical_sigma_m: Floats
    has_attitude: Floats  # 1 if the link reports these, in radians: x forward, y left, z up; yaw from east to north
    roll: Floats
    pitch: Floats
    yaw: Floats


class Intents(Frame):
    """The supervisor's complete wish for each drone."""

    verb: Floats  # Verb
    mode: Floats  # Mode
    x: Floats
    y: Floats
    z: Floats
    speed: Floats  # 0 with GOTO means hold: stop as soon as possible, at height z
    vertical_speed: Floats  # 0 for the vehicle's own; a slope asks for less, the report's escapes for more
    via_corridor: Floats  # 1 while the route ahead takes the corridor's direct leg
    decision: Floats  # id of the decision in force, or NOBODY
    scan: Floats  # 1 to classify the unknown contacts in range
    task: Floats  # 0 for its own mission, a job's number from 1, or NOBODY for anything else
    step: Floats  # how many of that task's steps it has reached
    on_line: Floats  # 1 while it flies the next step as drawn, and 2 if that is a kept line
    heading: Floats  # degrees from north, up to 360; 0 leaves it to the vehicle


class Commands(Intents):
    """What the backstop grants: a target that each drone may fly to and must stop at."""

    cause: Floats  # Cause
    blocker: Floats  # index of the drone in the way, or NOBODY
    standing: Floats  # Standing


class Outlines(Frame):
    """Reserved air, for viewers: the padded volumes' heights and their reach towards eight compass points."""

    bottom: Floats
    top: Floats
    east: Floats  # the largest projection of the volume on this direction
    north_east: Floats
    north: Floats
    north_west: Floats
    west: Floats
    south_west: Floats
    south: Floats
    south_east: Floats
