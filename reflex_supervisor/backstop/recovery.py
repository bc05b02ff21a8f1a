"""Lands a drone on the ground that it holds: when its battery says so, or the operator, or a silent supervisor."""

import math

from reflex_supervisor.backstop.clearance import keep
from reflex_supervisor.backstop.ledger import Ledger
from reflex_supervisor.backstop.pacing import pace
from reflex_supervisor.backstop.relief import cover_beneath, exit_from, least_heights, lowest_ground
from reflex_supervisor.backstop.reservations import holds_ground
from reflex_supervisor.backstop.stopping_places import free_air_share, free_ground_share
from reflex_supervisor.backstop.volumes import copy_outline, cover
from reflex_supervisor.core.airspace import Physics
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.frames import UNKNOWN
from reflex_supervisor.core.geometry import is_below_floor, is_over, length
from reflex_supervisor.core.ground import WAYS_OUT, Cover
from reflex_supervisor.core.journeys import plan_journey
from reflex_supervisor.core.table import Floats, Ints, Row
from reflex_supervisor.core.vocabulary import TICK_S, Cause, Mode, Verb

ZONE_SEARCH_M = 60.0
SEARCH_M = ZONE_SEARCH_M + 10
ZONE_SPARE_S = 8.0  # of hovering, kept in hand when flying on to an approved zone
EXIT_BEYOND_M = 4.0
BETTER_EXIT_M = 15.0  # a drone turns to another exit only if it is this much nearer
SETTING_OFF_S = 0.5  # a drone that has been granted no step towards its spot by then lands where it is


@kernel
def last_moment(drone: Row, target: Row, account: Row, ground_z: float, physics: Physics) -> float:
    """To decide on a landing at the present target.

    With its battery unknown, that was when it became so, but for the way out that it had kept.
    """
    if drone.battery == UNKNOWN:
        return float(min(account.lands_by_s, drone.time_s + account.way_out_s))
    performance, site, winds = physics
    target.speed = account.speed or performance.speed
    return plan_journey(drone, target, max(drone.z, target.z) - ground_z, performance, site, winds)[1]


@kernel
def is_due(now_s: float, account: Row) -> bool:
    return bool(now_s + TICK_S >= account.lands_by_s)


@kernel
def must_leave(now_s: float, account: Row) -> bool:
    """For a landing, which from above a no-landing area begins with the way out."""
    return is_due(now_s + account.way_out_s, account)


@kernel
def is_overdue(now_s: float, account: Row, performance: Row) -> bool:
    """Only the descent is left in the battery. Within the bounds, no drone that hears us gets here."""
    return bool(now_s > account.lands_by_s + performance.wait_s - 2.0)


@kernel
def _is_free(x: float, y: float, index: int, near: Ints, ledger: Ledger) -> bool:
    free = True
    for other in near:
        free = free and not (other < len(ledger.accounts) and holds_ground(other, x, y, index, ledger))
    return free


@kernel
def _meets_obstacle(x: float, y: float, index: int, ledger: Ledger, site: Row) -> bool:
    """On the way there, on its present level."""
    grown, z = ledger.scratch[0], ledger.targets[index].z
    copy_outline(ledger.reach[index], grown)
    cover(grown, x, y, z, z)
    return bool(site.has_relief and least_heights(grown, z, ledger.paddings[index], ledger.ground, site)[1] > z)


@kernel
def _past_taken_ground(x: float, y: float, index: int, near: Ints, ledger: Ledger, site: Row) -> tuple[float, float]:
    """The first free and open place on from an exit, in line with the way to it; the exit itself if there is none."""
    target = ledger.targets[index]
    scale = ZONE_SEARCH_M / length(x - target.x, y - target.y)
    dx, dy = scale * (x - target.x), scale * (y - target.y)
    share = free_ground_share(index, x, y, x + dx, y + dy, near, ledger, site) + EXIT_BEYOND_M / 2 / ZONE_SEARCH_M
    far_x, far_y = x + share * dx, y + share * dy
    is_open = cover_beneath(far_x, far_y, ledger.paddings[index], ledger.ground, site) == Cover.OPEN
    return (far_x, far_y) if share <= 1 and is_open else (x, y)


@kernel
def _choose_exit(index: int, within_m: float, near: Ints, ledger: Ledger, site: Row) -> None:
    """From the no-landing area beneath its target: the nearest whose ground, and the air on the way, are free.

    With none free it takes the nearest; but a search `within_m` then leaves the spot as it is.
    """
    account, target, afresh = ledger.accounts[index], ledger.targets[index], math.isinf(within_m)
    if afresh:
        account.spot_x, account.spot_y = target.x, target.y
    for skipped in range(WAYS_OUT):
        x, y = exit_from(target.x, target.y, skipped, ledger.paddings[index], ledger.ground, site)
        if length(x - target.x, y - target.y) >= within_m:
            return
        share = 1 + EXIT_BEYOND_M / length(x - target.x, y - target.y)
        far_x, far_y = target.x + share * (x - target.x), target.y + share * (y - target.y)
        if cover_beneath(far_x, far_y, ledger.paddings[index], ledger.ground, site) == Cover.OPEN:
            x, y = far_x, far_y
        if not _is_free(x, y, index, near, ledger):  # in a dead end, whoever left first is parked on the only exit
            x, y = _past_taken_ground(x, y, index, near, ledger, site)
        is_free = _is_free(x, y, index, near, ledger) and free_air_share(index, x, y, near, ledger) == 1
        is_free = is_free and not _meets_obstacle(x, y, index, ledger, site)
        if is_free or (afresh and not skipped):
            account.spot_x, account.spot_y = x, y
        if is_free:
            return


@kernel
def begin(
    now_s: float,
    index: int,
    drone: Row,
    wish: Row,
    cause: float,
    zones: Floats,
    near: Ints,
    ledger: Ledger,
    physics: Physics,
) -> None:
    """Choose the spot: where the wish stops, or an approved zone that is near, free and easily afforded."""
    (performance, site, winds), account = physics, ledger.accounts[index]
    account.recovering, account.recovering_since_s = cause, now_s
    if cause == Cause.ENERGY and account.way_out_s:  # only the nearest way out is paid for
        _choose_exit(index, math.inf, near, ledger, site)
        return
    stop_x, stop_y = account.spot_x, account.spot_y
    nearest_m = 0.0 if is_below_floor(drone, site) else ZONE_SEARCH_M
    for x, y in zones:
        if length(x - stop_x, y - stop_y) < nearest_m:
            wish.x, wish.y = x, y
            top = max(drone.z, wish.z) - lowest_ground(x, y, ledger.paddings[index], ledger.ground, site)
            seconds, lands_by_s = plan_journey(drone, wish, top, performance, site, winds)
            if lands_by_s > now_s + seconds + ZONE_SPARE_S and _is_free(x, y, index, near, ledger):
                account.spot_x, account.spot_y, nearest_m = x, y, length(x - stop_x, y - stop_y)


@kernel
def lead_down(
    now_s: float, index: int, drone: Row, wish: Row, goal: Floats, near: Ints, ledger: Ledger, physics: Physics
) -> None:
    """Replace a drone's wish by the next step of its landing."""
    (performance, site, _), account, target = physics, ledger.accounts[index], ledger.targets[index]
    if account.way_out_s and account.recovering != Cause.ENERGY and must_leave(now_s, account):
        account.recovering = Cause.ENERGY.value
        _choose_exit(index, math.inf, near, ledger, site)
    keep(wish, target, Cause.ENERGY.value if is_due(now_s, account) else account.recovering)
    wish.mode, wish.speed, wish.via_corridor, wish.vertical_speed = Mode.DIVERT.value, performance.speed, 0, 0
    stuck = account.arrived and now_s > account.recovering_since_s + SETTING_OFF_S
    spot_is_open = (
        cover_beneath(account.spot_x, account.spot_y, ledger.paddings[index], ledger.ground, site) == Cover.OPEN
    )
    if is_due(now_s, account) or (not account.way_out_s and (stuck or not spot_is_open)):
        account.spot_x, account.spot_y = target.x, target.y
    elif account.way_out_s:
        if stuck or not (spot_is_open and _is_free(account.spot_x, account.spot_y, index, near, ledger)):
            _choose_exit(index, math.inf, near, ledger, site)
        elif account.recovering == Cause.ENERGY:  # a way around a taken exit soon has a nearer one beside it
            away_m = length(account.spot_x - target.x, account.spot_y - target.y)
            _choose_exit(index, away_m - BETTER_EXIT_M, near, ledger, site)
    goal[0], goal[1] = account.spot_x, account.spot_y
    if target.x != account.spot_x or target.y != account.spot_y or (account.way_out_s and not is_due(now_s, account)):
        wish.verb, wish.x, wish.y = Verb.GOTO.value, account.spot_x, account.spot_y
        pace(index, drone, wish, ledger, performance, site)
        return
    account.due_s = -math.inf
    there = account.arrived or is_over(drone, target.x, target.y, performance, site)
    if there or is_overdue(now_s, account, performance):
        wish.verb, wish.z = Verb.LAND.value, min(target.z, drone.z)
