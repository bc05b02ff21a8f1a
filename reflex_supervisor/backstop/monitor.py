"""Checks each drone against its volume, and keeps the volumes true for drones that do not do as they were told."""

import math
from enum import IntEnum

from reflex_supervisor.backstop.grants import heights, release
from reflex_supervisor.backstop.ledger import Ledger, set_parked
from reflex_supervisor.backstop.volumes import (
    COMPASS,
    DOWN,
    EASTWARD,
    EMPTY,
    FACES,
    FAR_M,
    NORTHWARD,
    UP,
    cover,
    outline,
    widest_face,
)
from reflex_supervisor.core.compiled import kernel, lean_kernel
from reflex_supervisor.core.geometry import braking_point, is_at_rest, length
from reflex_supervisor.core.table import Floats, Ints, Mask, Row, Rows
from reflex_supervisor.core.vocabulary import TICK_S, Cause, Mode, Verb

GUESS_AHEAD_S = 4.0  # an unruly drone is taken to fly on this long before it brakes
GUESS_AROUND_M = 5.0
COLUMN_AFTER_S = 3.0  # by then a silent drone's own failsafe could begin to land it
ROOM_M = 15.0


class Finding(IntEnum):
    NONCONFORMING = 0
    LATE_COMMAND = 1
    SILENT = 2
    RECOVERY = 3
    LAST_RESORT = 4


@lean_kernel
def _is_outside(reach: Floats, drone: Row, padding: Row) -> bool:
    beyond = -math.inf
    for face in range(COMPASS):
        beyond = max(beyond, drone.x * EASTWARD[face] + drone.y * NORTHWARD[face] - reach[face])
    return bool(beyond > padding.margin or max(drone.z - reach[UP], -drone.z - reach[DOWN]) > padding.vertical_margin)


@kernel
def _guess(reach: Floats, drone: Row, performance: Row) -> None:
    x, y, z = braking_point(drone, performance, GUESS_AHEAD_S)
    outline(reach, drone.x, drone.y, drone.z, drone.z)
    cover(reach, x, y, z, z)
    reach[:COMPASS] += GUESS_AROUND_M


@lean_kernel
def cover_targets(index: int, ledger: Ledger, target: Row) -> None:
    low, high = heights(target)
    cover(ledger.reach[index], target.x, target.y, low, high)
    for old in ledger.replaced[index, : int(ledger.accounts[index].live_targets)]:
        cover(ledger.reach[index], old.x, old.y, old.low, old.high)


@lean_kernel
def watch(now_s: float, fleet: Rows, targets: Rows, ledger: Ledger, performance: Rows, site: Row, found: Mask) -> None:
    """Bring every volume up to date with the telemetry, and mark what is newly wrong, by drone and Finding."""
    for index in range(len(fleet)):
        drone, target, account, reach = fleet[index], targets[index], ledger.accounts[index], ledger.reach[index]
        if now_s - drone.time_s > site.stale_s:
            if drone.airborne and now_s - drone.time_s > site.stale_s + COLUMN_AFTER_S and reach[DOWN] < FAR_M:
                reach[DOWN], account.unruly = FAR_M, 1
                found[index, Finding.SILENT.value] = True
            continue
        if drone.time_s <= account.sampled_s:
            continue
        if drone.confirmed_s < account.confirmed_s - site.lifetime_s - TICK_S / 2 and not drone.piloted:
            found[index, Finding.LATE_COMMAND.value] = True
        account.sampled_s, account.confirmed_s = drone.time_s, max(account.confirmed_s, drone.confirmed_s)
        if (
            drone.airborne
            and not (drone.piloted or account.suspect)
            and _is_outside(reach, drone, ledger.paddings[index])
        ):
            account.suspect = 1
            found[index, Finding.NONCONFORMING.value] = True
        live = release(
            reach, drone, performance[index], target, ledger.replaced[index], int(account.live_targets), ledger.scratch
        )
        account.live_targets = live
        parked = not drone.airborne and target.verb == Verb.STAY and live == 0
        set_parked(ledger.paddings[index], parked, site)
        account.unruly = drone.airborne and (drone.piloted or account.suspect)
        if drone.mode == Mode.CRASHED:
            reach[:] = EMPTY
        elif parked:
            outline(reach, drone.x, drone.y, drone.z, drone.z)
            target.x, target.y, target.z = drone.x, drone.y, drone.z
        elif account.unruly:
            _guess(reach, drone, performance[index])
            if drone.piloted:  # whatever we last asked of it is void, and it will be taken back where it is
                target.verb, target.x, target.y, target.z = Verb.GOTO.value, drone.x, drone.y, drone.z
                account.live_targets = 0
            cover_targets(index, ledger, target)
        if not drone.airborne or (
            is_at_rest(drone) and length(target.x - drone.x, target.y - drone.y) < GUESS_AROUND_M
        ):
            account.suspect = 0
        if not drone.airborne or drone.piloted:
            account.recovering = account.claimed = 0
        claim = ledger.reach[len(fleet) + index]
        if account.claimed:
            claim[UP] = min(claim[UP], reach[UP])
        else:
            claim[:] = EMPTY


@lean_kernel
def give_room(index: int, drone: Row, wish: Row, ledger: Ledger, obstacles: Ints) -> None:
    """Send a drone away from an unruly one whose volume has come too close."""
    reach, paddings = ledger.reach, ledger.paddings
    for other in obstacles:
        if other >= len(ledger.accounts) or not ledger.accounts[other].unruly:
            continue
        if widest_face(reach[index], paddings[index], reach[other], paddings[other], FACES)[1] < 0:
            face, slack = widest_face(reach[index], paddings[index], reach[other], paddings[other], COMPASS)
            away_m = min(2 * ROOM_M, ROOM_M - slack)
            wish.verb, wish.cause, wish.blocker = Verb.GOTO.value, Cause.GIVING_ROOM.value, other
            wish.x, wish.y = drone.x - away_m * EASTWARD[face], drone.y - away_m * NORTHWARD[face]
            return
