"""What the supervisor has in mind for each drone."""

from enum import IntEnum
from typing import NamedTuple

from reflex_supervisor.core.table import Floats, Table


class Role(IntEnum):
    VIA = 0  # leads around a fence or the wind; made anew whenever the route changes
    SIDESTEP = 1  # leads around other drones
    RUN_UP = 2  # where a jump over the next waypoint begins
    SIDING = 3  # where it waits while it makes way
    WAYPOINT = 4  # of the mission or of a detour
    ENTRY = 5  # of the corridor
    EXIT = 6  # of the corridor, while the direct leg leads to it
    ZONE = 7  # where the flight ends


class Stop(NamedTuple):
    x: float
    y: float
    z: float  # the height to prefer on the way here
    role: int = Role.WAYPOINT
    ends_lap: bool = False
    settles: int = 0  # 1 or -1: it counts as reached only once the drone has climbed, or descended, to z


class Stops(Table):
    """`Stop`, for kernels."""

    x: Floats
    y: Floats
    z: Floats
    role: Floats
    ends_lap: Floats
    settles: Floats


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
    lap_end_planned: Floats  # 1 once it is settled what follows the lap
    keeps_height: Floats  # 1 if it must never fly below its route's heights
    aim_x: Floats  # at or beyond the next stop, so as to fly through it
    aim_y: Floats
    aimed: Floats
    last_x: Floats  # the previous position, so that no stop is jumped over between two reports
    last_y: Floats

    # The ground that it stands on, or has claimed to land on.
    has_spot: Floats
    spot_x: Floats
    spot_y: Floats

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
    least_level: Floats  # to pass over a parked drone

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
