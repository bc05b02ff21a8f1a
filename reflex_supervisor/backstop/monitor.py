"""Checks each drone against its volume and its link, and has the reservations kept true to what it finds."""

from enum import IntEnum

from reflex_supervisor.backstop import reservations
from reflex_supervisor.backstop.ledger import Ledger
from reflex_supervisor.backstop.volumes import COMPASS, DOWN, EASTWARD, NORTHWARD, UP, is_apart, widest_face
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.geometry import is_at_rest, length
from reflex_supervisor.core.table import Floats, Ints, Mask, Row, Rows
from reflex_supervisor.core.vocabulary import TICK_S, Cause, Mode, Verb

GUESS_AHEAD_S = 4.0  # an unruly drone is taken to fly on this long before it brakes
GUESS_AROUND_M = 5.0
SILENT_AFTER_S = 3.0  # beyond the stale limit
ROOM_M = 15.0
WIDEST_EXCESS_M = 20.0  # of a position error over its declared bound, that is reserved; beyond it the drone stops


class Finding(IntEnum):
    NONCONFORMING = 0
    LATE_COMMAND = 1
    SILENT = 2
    RECOVERY = 3
    LAST_RESORT = 4
    POSITION_UNCERTAIN = 5


class Unheeding(IntEnum):
    """Of a drone that has confirmed none of its latest targets, and so may stop at any of them."""

    NO = 0
    STOPPING = 1  # it is sent no move: heard this late, one could take it beneath a landing
    STOPPED = 2  # it is told to stay where it was seen once its time was up, until it confirms that


@kernel
def _is_outside(reach: Floats, drone: Row, padding: Row) -> bool:
    beyond = False
    for face in range(COMPASS):
        beyond |= drone.x * EASTWARD[face] + drone.y * NORTHWARD[face] - reach[face] > padding.margin
    return bool(beyond or max(drone.z - reach[UP], -drone.z - reach[DOWN]) > padding.vertical_margin)


@kernel
def _excess(drone: Row, site: Row) -> tuple[float, float]:
    """By how much the vehicle's own accuracy is worse than was declared."""
    return max(0.0, drone.error_m - site.error), max(0.0, drone.vertical_error_m - site.vertical_error)


@kernel
def set_margins(index: int, drone: Row, ledger: Ledger, performance: Row, site: Row) -> None:
    excess_m, vertical_excess_m = _excess(drone, site)
    reservations.pad(
        index, min(excess_m, WIDEST_EXCESS_M), min(vertical_excess_m, WIDEST_EXCESS_M), ledger, performance, site
    )


@kernel
def _follow(index: int, drone: Row, ledger: Ledger, performance: Row, site: Row, found: Mask) -> None:
    """For a new report."""
    account, target = ledger.accounts[index], ledger.targets[index]
    if drone.confirmed_s < account.confirmed_s - site.lifetime_s - TICK_S / 2 and not drone.piloted:
        found[Finding.LATE_COMMAND.value] = True
    account.sampled_s, account.confirmed_s = drone.time_s, max(account.confirmed_s, drone.confirmed_s)
    account.silent = 0
    set_margins(index, drone, ledger, performance, site)
    if drone.airborne and not (drone.piloted or account.suspect):
        account.suspect = _is_outside(ledger.reach[index], drone, ledger.paddings[index])
        found[Finding.NONCONFORMING.value] = account.suspect
    reservations.release(index, drone, ledger, performance, site)
    parked = not drone.airborne and target.verb == Verb.STAY and account.live_targets == 1
    account.unruly = drone.airborne and (drone.piloted or account.suspect)
    if parked or (drone.airborne and (drone.piloted or account.parked)):  # whatever we last asked of it is void
        target.verb = Verb.STAY.value if parked else Verb.GOTO.value
        target.x, target.y, target.z = drone.x, drone.y, drone.z
        reservations.settle(index, parked, ledger, site)
    if drone.mode == Mode.CRASHED:
        reservations.forget(index, ledger)
    elif account.unruly:
        reservations.presume(index, drone, GUESS_AHEAD_S, GUESS_AROUND_M, ledger, performance)
        account.strayed = site.fenced
    if not drone.airborne or (is_at_rest(drone) and length(target.x - drone.x, target.y - drone.y) < GUESS_AROUND_M):
        account.suspect = 0
    if not drone.airborne or drone.piloted:
        account.recovering = 0
    if not drone.airborne or reservations.has_one_place(index, ledger):
        account.unheeding = Unheeding.NO.value


@kernel
def watch(now_s: float, fleet: Rows, ledger: Ledger, performance: Rows, site: Row, found: Mask) -> None:
    """Bring every reservation up to date with the telemetry, and mark what is newly wrong, by drone and Finding."""
    for index in range(len(fleet)):
        drone, account, verb = fleet[index], ledger.accounts[index], ledger.targets[index].verb
        overdue_s = now_s - drone.time_s - site.stale_s
        if overdue_s > SILENT_AFTER_S and verb != Verb.STAY:
            found[index, Finding.SILENT.value], account.silent = drone.airborne and not account.silent, 1
        if overdue_s > 0 and verb != Verb.STAY and (account.silent or not account.arrived):
            reservations.outwait(now_s, index, ledger)
        elif overdue_s <= 0 and drone.time_s > account.sampled_s:
            _follow(index, drone, ledger, performance[index], site, found[index])
        if now_s - account.confirmed_s > site.unconfirmed_s and verb == Verb.GOTO and not account.unheeding:
            account.unheeding = Unheeding.NO if reservations.has_one_place(index, ledger) else Unheeding.STOPPING


@kernel
def is_too_uncertain(index: int, drone: Row, near: Ints, ledger: Ledger, site: Row) -> bool:
    """Whether the margin that its reported accuracy asks for is more than the air around it can give."""
    excess_m, reach, paddings = max(_excess(drone, site)), ledger.reach, ledger.paddings
    crowded = False
    for other in near if excess_m > 0 else near[:0]:
        crowded = crowded or not is_apart(reach[index], paddings[index], reach[other], paddings[other])
    return crowded or excess_m > WIDEST_EXCESS_M


@kernel
def give_room(index: int, drone: Row, wish: Row, near: Ints, ledger: Ledger) -> bool:
    """Send a drone away from an unruly one whose volume has come too close."""
    reach, paddings = ledger.reach, ledger.paddings
    for other in near:
        if other >= len(ledger.accounts) or not (ledger.accounts[other].unruly or ledger.accounts[other].uncertain):
            continue
        if not is_apart(reach[index], paddings[index], reach[other], paddings[other]):
            face, slack = widest_face(reach[index], paddings[index], reach[other], paddings[other], COMPASS)
            away_m = min(2 * ROOM_M, ROOM_M - slack)
            wish.verb, wish.cause, wish.blocker = Verb.GOTO.value, Cause.GIVING_ROOM.value, other
            wish.x, wish.y = drone.x - away_m * EASTWARD[face], drone.y - away_m * NORTHWARD[face]
            return True
    return False
