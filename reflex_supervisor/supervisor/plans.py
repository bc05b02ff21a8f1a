"""What the supervisor has in mind for each drone."""

import itertools
import math
import struct
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from reflex_supervisor.core.table import Floats, Rows, Table


class Role(IntEnum):
    VIA = 0  # leads around a fence or the wind; made anew whenever the route changes
    SIDESTEP = 1  # leads around other drones
    RUN_UP = 2  # where a jump over the next waypoint begins
    SIDING = 3  # where it waits while it makes way
    WAYPOINT = 4  # of the mission or of a detour
    ENTRY = 5  # of the corridor
    EXIT = 6  # of the corridor, while the direct leg leads to it
    ZONE = 7  # where the flight ends


EITHER_WAY = 2  # for `settles`


class Stop(NamedTuple):
    x: float
    y: float
    z: float  # the height to prefer on the way here
    role: int = Role.WAYPOINT
    ends_lap: bool = False
    settles: int = 0  # 1, -1 or EITHER_WAY: it counts as reached only once the drone has climbed, or descended, to z
    follows: bool = True  # z counts from the terrain beneath the drone, and not from the origin
    ground: float = 0.0  # the terrain's height here
    speed: float = math.inf
    heading: float = 0.0  # as `Intents` has it
    climbs: bool = False  # to z, before it sets off
    delay_s: float = 0.0  # what climbs, jumps and a landing add to the way here

    # Of a task.
    done: int = 0  # how many of its stops are done with this one
    step: int = 0  # and how many of its steps are reached; 0 if no more than before
    wait_s: float = 0.0
    lands: bool = False  # and waits on the ground
    slopes: bool = False
    kept: bool = False  # the drone keeps to the line
    from_x: float = 0.0  # where a sloping or kept leg begins
    from_y: float = 0.0
    from_z: float = 0.0

    @property
    def height(self) -> float:
        """Above the origin."""
        return self.z + self.ground * self.follows

    @property
    def above_ground(self) -> float:
        return self.height - self.ground

    @property
    def place(self) -> tuple[float, float, float]:
        """As the energy budgets take it."""
        return self.x, self.y, self.above_ground

    @property
    def start(self) -> tuple[float, float, float]:
        return self.from_x, self.from_y, self.from_z

    def moved(self, point: tuple[float, float], role: Role) -> "Stop":
        """Another stop, which is flown to as high and as fast as this one."""
        return Stop(point[0], point[1], self.z, role, False, 0, self.follows, self.ground, self.speed)


class Stops(Table):
    """`Stop`, for kernels."""

    x: Floats
    y: Floats
    z: Floats
    role: Floats
    ends_lap: Floats
    settles: Floats
    follows: Floats
    ground: Floats
    speed: Floats
    heading: Floats
    climbs: Floats
    delay_s: Floats
    done: Floats
    step: Floats
    wait_s: Floats
    lands: Floats
    slopes: Floats
    kept: Floats
    from_x: Floats
    from_y: Floats
    from_z: Floats


_pack_stop = struct.Struct(f"{len(Stops.columns)}d").pack  # twice as fast as numpy's own conversion


def as_rows(stops: list[Stop]) -> Rows:
    return np.frombuffer(bytearray().join(itertools.starmap(_pack_stop, stops)), Stops.row_type)


class Plans(Table):
    mode: Floats  # Mode
    standing: Floats  # Standing, as the backstop last reported it; FLY for every kind of clearance
    one_takeoff: Floats  # 1 while its clearance ends with its next landing
    airborne: Floats
    finished: Floats  # its mission is over for good
    epoch: Floats  # an answer to a question from an earlier epoch is discarded
    decision: Floats  # the id of the one in force

    # The route, as indices into its stops; NOBODY for what it does not hold.
    step: Floats
    steps: Floats
    entry: Floats
    exit: Floats
    lap_end: Floats
    work_end: Floats  # the last that is not only on the way to a landing
    lap_end_planned: Floats  # 1 once it is settled what follows the lap
    keeps_height: Floats  # 1 if it must never fly below its route's heights
    aim_x: Floats  # at or beyond the next stop, so as to fly through it
    aim_y: Floats
    aimed: Floats
    last_x: Floats  # the previous position, so that no stop is jumped over between two reports
    last_y: Floats

    # Its task, and its `Bookmark` in it.
    task: Floats  # as `Intents` has it
    has_work: Floats
    laps: Floats
    stops_done: Floats
    steps_done: Floats
    waited_s: Floats  # at the next stop
    has_line: Floats  # 1 once it has flown some of the next stop's kept line, as far as:
    line_x: Floats
    line_y: Floats
    line_z: Floats
    on_line: Floats  # 1 while it is on a kept line
    held_on_line_s: Floats  # stuck on a kept line, or on its way back to it
    lifted_for_m: Floats  # how much farther it flies above a kept line, to pass over a parked drone
    ready_battery: Floats  # it may lift off with this much
    followed_s: Floats  # when its telemetry was last looked at

    # Heights above the origin, for the way ahead.
    lowest: Floats
    highest: Floats
    ground_ahead: Floats

    # The ground that it stands on, or has claimed to land on.
    has_spot: Floats
    spot_x: Floats
    spot_y: Floats
    hops: Floats  # 1 if it lifts off with a zone in view, which it claims as well as its spot
    hop_x: Floats
    hop_y: Floats

    # Manoeuvres in force.
    level: Floats
    level_settles_s: Floats
    chosen_level: Floats  # by the model or a rule, until:
    chosen_until_s: Floats
    slow_until_s: Floats
    dodge_bearing: Floats
    dodge_until_s: Floats
    scan_until_s: Floats
    hold_until_s: Floats  # infinite unless it holds by a decision
    no_hold_until_s: Floats
    vertical_speed: Floats
    emergency: Floats
    yielding: Floats
    standing_off: Floats
    kept_off_cruise: Floats

    # Until its next stop.
    has_beyond: Floats  # 1 if a drone is parked on that waypoint, so that the aim must lie at:
    beyond_x: Floats
    beyond_y: Floats
    settles_aside: Floats  # 1 if the ground there is taken, so that it changes height where it is
    least_level: Floats  # above the terrain, to pass over a parked drone

    # Right of way.
    lap_began_s: Floats
    claimed_stops: Floats  # for how many more it has the right of way, since:
    claimed_s: Floats
    claim_rank: Floats
    waits_for: Floats  # the drone for which it makes way, or NOBODY
    at_siding: Floats
    siding_rank: Floats  # on its way there; else infinite
    search_at_s: Floats
    failed_searches: Floats
    zone_in_doubt: Floats

    # Taking turns.
    awaits_turn: Floats
    walled_in: Floats  # 1 while parked drones leave its lap no way
    called_up: Floats  # 1 if it may lift off out of turn, since nobody can get past it
    clears_the_way: Floats  # 1 on a hop that is to let another drone by
    clearings_tried: Floats  # for its sake, since it last flew
    clear_at_s: Floats  # the next try
    turn_s: Floats  # when it last began or ended one
    failed_laps: Floats  # in a row
    lost_s: Floats  # in this lap, stuck or making way

    # Progress.
    stops_reached: Floats
    measured_stop: Floats
    measured_x: Floats
    measured_y: Floats
    nearest_m: Floats
    idle_s: Floats
    grounded: Floats  # 1 while it is ready, but has no flight worth making, until:
    launch_at_s: Floats

    # Constants of its mission.
    pad_x: Floats
    pad_y: Floats
    entry_x: Floats
    entry_y: Floats
    detour_battery: Floats  # what its cheapest detour adds

    # Facts for the rules, kept fresh by the kernels.
    fresh: Floats  # 1 while it is airborne, ours, and its telemetry is current
    consulted: Floats  # 1 while the model steers it
    battery: Floats  # less what the observed drain says to discount
    spare: Floats  # battery beyond what the plan needs, landing reserve included; infinite when it does not apply
    assess_at_s: Floats
    return_cost: Floats  # straight home at cruise speed and down, ignoring wind
    descent_cost: Floats
    landing_allowance: Floats
    blocked_within_m: Floats  # to the corridor's entry, while it is ahead and reads blocked; else infinite
    detour_notice_m: Floats  # this near the entry, it must choose or lose time
    stuck_s: Floats
    parked: Floats
    over_taken_ground: Floats  # 1 while the ground where it wants to go is refused
    target_x: Floats  # as the backstop last granted it
    target_y: Floats
    last_cause: Floats  # for which it last cut a wish, and because of whom
    blocker: Floats
    in_conflict: Floats
