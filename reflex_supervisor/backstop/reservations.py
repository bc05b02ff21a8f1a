"""The only code that gives a drone air or ground, or takes them back. docs/safety.md has the argument.

A drone holds a volume of air, and the ground beneath each of its live targets. Volumes may cross above one another.
Targets may not, so a drone that stops at any of its targets can land there.
"""

import math

from reflex_supervisor.backstop.ledger import MAX_LIVE_TARGETS, Ledger
from reflex_supervisor.backstop.relief import forbids
from reflex_supervisor.backstop.volumes import (
    COMPASS,
    DOWN,
    EMPTY,
    FACES,
    FAR_M,
    UP,
    copy_outline,
    cover,
    is_apart,
    is_in_column,
    outline,
    widest_face,
)
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.geometry import braking_point, length
from reflex_supervisor.core.table import Floats, Ints, Row
from reflex_supervisor.core.vocabulary import CONTACT_M, NOBODY, PARKED_GAP_M, ROUNDNESS, Cause, Verb


@kernel
def heights(target: Row) -> tuple[float, float]:
    """The range of heights that a command takes a drone through."""
    if target.verb == Verb.AUTOPILOT_RETURN:  # it is too long a way to be timed, so nobody may wait above it
        return -FAR_M, FAR_M
    return (-FAR_M if target.verb == Verb.LAND else target.z), target.z


@kernel
def live_count(index: int, ledger: Ledger) -> int:
    return int(ledger.accounts[index].live_targets)


@kernel
def has_one_place(index: int, ledger: Ledger) -> bool:
    """Whether every command that a drone may yet obey ends over the same ground."""
    target, same = ledger.targets[index], True
    for live in ledger.live[index, : live_count(index, ledger)]:
        same = same and live.x == target.x and live.y == target.y
    return same


@kernel
def _column_radius(index: int, other: int, ledger: Ledger) -> float:
    own, theirs = ledger.paddings[index], ledger.paddings[other]
    return float(own.flying_margin + theirs.flying_margin + theirs.minimum)


@kernel
def ground_gap(index: int, other: int, ledger: Ledger) -> float:
    """Between targets. It leaves a parked drone room to lift off again."""
    return ROUNDNESS * _column_radius(index, other, ledger)


@kernel
def holds_ground(other: int, x: float, y: float, index: int, ledger: Ledger) -> bool:
    """Whether another drone bars this one from a place."""
    gap, holds = ground_gap(index, other, ledger), False
    for live in ledger.live[other, : live_count(other, ledger)]:
        holds = holds or length(live.x - x, live.y - y) < gap
    return holds


@kernel
def _air_is_free(index: int, grown: Floats, other: int, ledger: Ledger, strict: bool) -> bool:
    """Unless `strict`, a volume that is too close already may still grow away."""
    own, reach, padding = ledger.paddings[index], ledger.reach[other], ledger.paddings[other]
    if is_apart(grown, own, reach, padding):
        return True
    face = widest_face(ledger.reach[index], own, reach, padding, FACES)[0]
    return bool(not strict and grown[face] == ledger.reach[index, face])


@kernel
def _is_late_beneath(index: int, reach: Floats, arrives_s: float, other: int, ledger: Ledger) -> bool:
    """Whether a drone could still be passing beneath another when that one begins to descend."""
    theirs, beneath = ledger.accounts[other], False
    if arrives_s > theirs.due_s and not theirs.unruly:
        radius = _column_radius(index, other, ledger)
        for live in ledger.live[other, : live_count(other, ledger)]:
            beneath = beneath or is_in_column(reach, live.x, live.y, ledger.reach[other, UP], radius)
    return beneath


@kernel
def _objection(
    index: int, wish: Row, grown: Floats, gone_s: float, lands_by_s: float, other: int, ledger: Ledger
) -> int:
    """The Cause for which one other volume forbids a takeoff or a move."""
    target = ledger.targets[index]
    takes_off, moves = target.verb == Verb.STAY, wish.x != target.x or wish.y != target.y
    if other >= len(ledger.accounts):
        return Cause.NONE.value if _air_is_free(index, grown, other, ledger, takes_off) else Cause.FENCE.value
    theirs = ledger.accounts[other]
    if not _air_is_free(index, grown, other, ledger, takes_off or ledger.reach[other, UP] >= FAR_M):
        return Cause.TRAFFIC.value
    if (moves or (takes_off and not theirs.parked)) and holds_ground(other, wish.x, wish.y, index, ledger):
        return Cause.GROUND_TAKEN.value
    if moves and _is_late_beneath(index, grown, gone_s, other, ledger):
        return Cause.GROUND_TAKEN.value
    if theirs.arrives_s > lands_by_s and not theirs.arrived:
        if is_in_column(ledger.reach[other], wish.x, wish.y, grown[UP], _column_radius(index, other, ledger)):
            return Cause.UNAFFORDABLE.value
    return Cause.NONE.value


@kernel
def _set_parked(index: int, parked: bool, ledger: Ledger, site: Row) -> None:
    """A parked drone must only not be touched."""
    padding, ledger.accounts[index].parked = ledger.paddings[index], parked
    padding.margin = padding.parked_margin if parked else padding.flying_margin
    padding.minimum = PARKED_GAP_M if parked else site.separation
    padding.vertical_minimum = CONTACT_M if parked else site.vertical_separation


@kernel
def _make_live(now_s: float, index: int, wish: Row, ledger: Ledger, site: Row) -> None:
    """The old target stays live until a command issued a whole lifetime later is confirmed."""
    account, target = ledger.accounts[index], ledger.targets[index]
    ledger.live[index, live_count(index, ledger) - 1].dead_s = now_s + site.lifetime_s
    account.live_targets += 1
    target.verb, target.x, target.y, target.z = wish.verb, wish.x, wish.y, wish.z
    _note_target(index, ledger)


@kernel
def _note_target(index: int, ledger: Ledger) -> None:
    target, newest = ledger.targets[index], ledger.live[index, live_count(index, ledger) - 1]
    newest.x, newest.y, newest.dead_s = target.x, target.y, math.inf
    newest.low, newest.high = heights(target)


@kernel
def _cover_targets(reach: Floats, index: int, ledger: Ledger) -> None:
    for live in ledger.live[index, : live_count(index, ledger)]:
        cover(reach, live.x, live.y, live.low, live.high)


@kernel
def grant(
    now_s: float, index: int, wish: Row, journey_s: float, lands_by_s: float, near: Ints, ledger: Ledger, site: Row
) -> tuple[int, int]:
    """Reserve a takeoff, a move or the autopilot's return whole, or return the Cause and the volume that forbid it.

    The drone would need `journey_s` to get there, and its battery allows it to hover there until `lands_by_s`.
    """
    account, target, grown = ledger.accounts[index], ledger.targets[index], ledger.scratch[0]
    moves = wish.x != target.x or wish.y != target.y
    arrives_s = now_s + site.lifetime_s + journey_s
    looked_at = account.west <= wish.x <= account.east and account.south <= wish.y <= account.north
    if account.live_targets >= MAX_LIVE_TARGETS - 2:  # a landing and a touchdown must still fit
        return Cause.STALE_STATE.value, NOBODY
    if not looked_at:
        return Cause.OUT_OF_REACH.value, NOBODY
    copy_outline(ledger.reach[index], grown)
    low, high = heights(wish)
    cover(grown, wish.x, wish.y, low, high)
    if site.has_relief or site.has_cover:
        lowers = grown[DOWN] > ledger.reach[index, DOWN] and target.verb != Verb.STAY
        cause = forbids(wish, moves, lowers, grown, ledger.paddings[index], ledger.ground, site)
        if cause:
            return cause, NOBODY
    gone_s = arrives_s + site.lifetime_s  # with time in hand, or the next `repeat` could fail for a late confirmation
    for other in near:
        cause = _objection(index, wish, grown, gone_s, lands_by_s, other, ledger)
        if cause:
            return cause, other
    if moves and wish.verb == Verb.GOTO and arrives_s > now_s + site.link_loss_s:
        return Cause.OUT_OF_REACH.value, NOBODY
    if arrives_s > lands_by_s:
        return Cause.UNAFFORDABLE.value, NOBODY
    cover(ledger.reach[index], wish.x, wish.y, low, high)
    _make_live(now_s, index, wish, ledger, site)
    _set_parked(index, False, ledger, site)
    account.due_s = min(account.due_s, lands_by_s)
    if moves:
        account.journey_s, account.arrived = journey_s, 0
        account.arrives_s = max(account.arrives_s, arrives_s)
    return Cause.NONE.value, NOBODY


@kernel
def repeat(now_s: float, index: int, near: Ints, ledger: Ledger, site: Row) -> bool:
    """Whether the present target may be sent again. While others are live, this copy may be what starts the move."""
    account = ledger.accounts[index]
    if has_one_place(index, ledger):
        return True
    arrives_s = now_s + site.lifetime_s + account.journey_s
    for other in near:
        if other < len(ledger.accounts) and _is_late_beneath(index, ledger.reach[index], arrives_s, other, ledger):
            return False
    account.arrives_s = max(account.arrives_s, arrives_s)
    return True


@kernel
def grant_landing(now_s: float, index: int, wish: Row, blind: bool, near: Ints, ledger: Ledger, site: Row) -> int:
    """Reserve the way down at the present target, or return the drone that is still passing beneath.

    A `blind` landing is for a drone that may be at any of its targets, and needs the whole height above them too.
    """
    reach, paddings, column = ledger.reach, ledger.paddings, ledger.scratch[0]
    copy_outline(reach[index], column)
    column[DOWN], column[UP] = FAR_M, FAR_M if blind else column[UP]
    settled = ledger.accounts[index].arrived and has_one_place(index, ledger)
    for other in near:
        if other < len(ledger.accounts) and not (settled and ledger.accounts[other].arrived):
            if not is_apart(column, paddings[index], reach[other], paddings[other]):
                return int(other)
    reach[index, UP] = column[UP]
    take_column(now_s, index, wish, ledger, site)
    return NOBODY


@kernel
def take_column(now_s: float, index: int, wish: Row, ledger: Ledger, site: Row) -> None:
    """Unchecked: past the bounds, a descent through others' air still beats a certain fall."""
    wish.x, wish.y = ledger.targets[index].x, ledger.targets[index].y
    ledger.reach[index, DOWN] = FAR_M
    _make_live(now_s, index, wish, ledger, site)


@kernel
def stay_down(now_s: float, index: int, drone: Row, wish: Row, ledger: Ledger, site: Row) -> None:
    """On the ground that it came down on. It keeps all that it has until it is seen parked."""
    target = ledger.targets[index]
    lands = target.verb != Verb.STAY and ledger.accounts[index].live_targets < MAX_LIVE_TARGETS
    if lands:
        fall_back(now_s, index, drone, ledger, site)
    wish.x, wish.y = target.x, target.y
    if lands:
        _make_live(now_s, index, wish, ledger, site)


@kernel
def fall_back(now_s: float, index: int, drone: Row, ledger: Ledger, site: Row) -> None:
    """Make the live target at which a drone has stopped its present one again."""
    target, nearest = ledger.targets[index], ledger.live[index, live_count(index, ledger) - 1]
    for live in ledger.live[index, : live_count(index, ledger)]:
        if length(live.x - drone.x, live.y - drone.y) < length(nearest.x - drone.x, nearest.y - drone.y):
            nearest = live
    nearest.x, nearest.y, target.x, target.y = target.x, target.y, nearest.x, nearest.y
    nearest.dead_s = now_s + site.lifetime_s
    _note_target(index, ledger)


@kernel
def release(index: int, drone: Row, ledger: Ledger, performance: Row, site: Row) -> None:
    """Give back what fresh telemetry shows is no longer needed."""
    account, target, needed = ledger.accounts[index], ledger.targets[index], ledger.scratch[0]
    kept = 0
    for live in ledger.live[index, : live_count(index, ledger)]:
        if drone.confirmed_s < live.dead_s:
            ledger.live[index, kept] = live
            kept += 1
    account.live_targets = kept
    stop_x, stop_y, stop_z = braking_point(drone, performance, 0.0)
    # Before its time is up, a drone has arrived only if that is certain despite the position error.
    near_m = performance.margin - site.error * (drone.time_s < account.arrives_s)
    off_m = max(length(drone.x - target.x, drone.y - target.y), length(stop_x - target.x, stop_y - target.y))
    account.arrived = account.arrived or (off_m <= near_m and has_one_place(index, ledger))
    outline(needed, target.x, target.y, min(drone.z, stop_z), max(drone.z, stop_z))
    if not account.arrived:
        cover(needed, drone.x, drone.y, drone.z, drone.z)
        cover(needed, stop_x, stop_y, drone.z, drone.z)
    _cover_targets(needed, index, ledger)
    for face in range(FACES):
        ledger.reach[index, face] = min(ledger.reach[index, face], needed[face])


@kernel
def outwait(now_s: float, index: int, ledger: Ledger) -> None:
    """Once its time is up, a silent drone is at one of its targets, and its own failsafe may land it there."""
    if now_s >= ledger.accounts[index].arrives_s:
        ledger.accounts[index].arrived, ledger.reach[index, DOWN] = 1, FAR_M


@kernel
def settle(index: int, parked: bool, ledger: Ledger, site: Row) -> None:
    """Start afresh, with the present target and nothing else."""
    ledger.accounts[index].live_targets, ledger.accounts[index].arrived = 1, parked
    _set_parked(index, parked, ledger, site)
    _note_target(index, ledger)
    ledger.reach[index] = EMPTY
    _cover_targets(ledger.reach[index], index, ledger)


@kernel
def presume(index: int, drone: Row, ahead_s: float, around_m: float, ledger: Ledger, performance: Row) -> None:
    """Unchecked, for a drone whose way we did not grant: it may fly on this long, and stray this far."""
    reach, (x, y, z) = ledger.reach[index], braking_point(drone, performance, ahead_s)
    outline(reach, drone.x, drone.y, drone.z, drone.z)
    cover(reach, x, y, z, z)
    for face in range(COMPASS):
        reach[face] += around_m
    _cover_targets(reach, index, ledger)
    ledger.accounts[index].arrived = 0


def presume_anywhere(index: int, within_m: float, ledger: Ledger) -> None:
    """Unchecked, for a drone that may have heard targets that we never saw."""
    for face in range(COMPASS):
        ledger.reach[index, face] += within_m
    ledger.reach[index, UP] = ledger.reach[index, DOWN] = FAR_M


@kernel
def forget(index: int, ledger: Ledger) -> None:
    """A wreck holds nothing."""
    ledger.reach[index] = EMPTY


@kernel
def pad(index: int, excess_m: float, vertical_excess_m: float, ledger: Ledger, performance: Row, site: Row) -> None:
    """Set a drone's margins, with any position error beyond the declared."""
    padding = ledger.paddings[index]
    padding.flying_margin, padding.parked_margin = performance.margin + excess_m, site.error + excess_m
    padding.vertical_margin = performance.vertical_margin + vertical_excess_m
    padding.vertical_excess = vertical_excess_m
    _set_parked(index, ledger.accounts[index].parked == 1, ledger, site)
