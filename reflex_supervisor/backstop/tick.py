"""One tick of movement authority: watch the reservations, shape each wish, keep its landing in time, then grant it."""

import math

import numpy as np

from reflex_supervisor.backstop import evasion, monitor, recovery, relief, reservations
from reflex_supervisor.backstop.clearance import clear, clear_landing, keep
from reflex_supervisor.backstop.ledger import Ledger
from reflex_supervisor.backstop.monitor import Finding, Unheeding
from reflex_supervisor.backstop.neighbours import find_neighbours, look_at, look_at_volume
from reflex_supervisor.backstop.shaping import is_free_to_move, shape
from reflex_supervisor.core.airspace import Physics
from reflex_supervisor.core.compiled import borrowed, kernel
from reflex_supervisor.core.geometry import is_below_floor, length
from reflex_supervisor.core.table import Floats, Ints, Mask, Row, Rows
from reflex_supervisor.core.vocabulary import Cause, Mode, Verb

_FINDINGS = len(Finding)


@kernel
def _prepare(
    now_s: float,
    index: int,
    drone: Row,
    wish: Row,
    goal: Floats,
    memory: Row,
    search_m: float,
    ledger: Ledger,
    physics: Physics,
) -> float:
    """Returns the Cause for which the backstop must begin to land it, or 0."""
    (performance, site, _), account, target = physics, ledger.accounts[index], ledger.targets[index]
    must_land, padding = 0.0, ledger.paddings[index]
    memory.target_ground = relief.lowest_ground(target.x, target.y, padding, ledger.ground, site)
    if not drone.airborne:
        account.lands_by_s = math.inf
    elif is_free_to_move(now_s, drone, target, site):
        account.lands_by_s = recovery.last_moment(drone, target, account, memory.target_ground, physics)
        account.way_out_s = relief.way_out_seconds(target.x, target.y, padding, ledger.ground, physics)
        must_land = wish.cause if wish.verb == Verb.LAND else 0.0  # none for the supervisor's own landings
        if wish.verb == Verb.LAND and account.way_out_s and not must_land:
            must_land = Cause.NO_LANDING.value
        must_land = Cause.ENERGY.value if recovery.must_leave(now_s, account) else must_land
        if not account.recovering:
            account.spot_x, account.spot_y = wish.x, wish.y
    account.returning = shape(now_s, index, drone, wish, goal, memory.holding == 1, ledger, physics)
    account.due_s = min(account.lands_by_s, account.confirmed_s + performance.link_loss_s)
    if wish.verb == Verb.LAND:
        account.due_s = -math.inf
    if account.recovering or must_land:
        search_m = max(search_m, recovery.SEARCH_M)
    look_at_volume(index, search_m * drone.airborne, ledger)
    if math.isfinite(account.east) and wish.verb != Verb.NONE:
        look_at(index, wish.x, wish.y, 0.0, ledger)
        if account.jumping:
            share = min(
                1.0, site.link_loss_s * performance.speed / max(length(goal[0] - drone.x, goal[1] - drone.y), 1)
            )
            look_at(index, drone.x + share * (goal[0] - drone.x), drone.y + share * (goal[1] - drone.y), 1.0, ledger)
    return must_land


@kernel
def _serve_unheeding(now_s: float, index: int, drone: Row, wish: Row, near: Ints, ledger: Ledger, site: Row) -> None:
    account, target, silent = ledger.accounts[index], ledger.targets[index], now_s - drone.time_s > site.stale_s
    if silent and wish.verb == Verb.LAND and clear_landing(now_s, index, wish, True, near, ledger, site):
        return
    if not silent and drone.time_s >= account.arrives_s and account.unheeding == Unheeding.STOPPING:
        reservations.fall_back(now_s, index, drone, ledger, site)
        account.unheeding = Unheeding.STOPPED.value
    keep(wish, target, Cause.STALE_STATE.value)
    wish.via_corridor = 0
    if account.unheeding == Unheeding.STOPPING:
        wish.verb = Verb.NONE.value


@kernel
def _could_land_astray(now_s: float, index: int, drone: Row, ledger: Ledger, site: Row) -> bool:
    """A silent drone that is not yet at its target would come down on the way there, over whatever lies between."""
    if now_s - drone.time_s <= site.stale_s or ledger.targets[index].verb != Verb.GOTO:
        return False
    if ledger.accounts[index].arrived and reservations.has_one_place(index, ledger):
        return False
    return not relief.is_flat_and_bare(ledger.reach[index], ledger.paddings[index], ledger.ground, site)


@kernel
def _issue(
    now_s: float,
    index: int,
    drone: Row,
    wish: Row,
    goal: Floats,
    memory: Row,
    near: Ints,
    ledger: Ledger,
    physics: Physics,
    found: Mask,
) -> None:
    (performance, site, _), account, target = physics, ledger.accounts[index], ledger.targets[index]
    if wish.verb == Verb.LAND and _could_land_astray(now_s, index, drone, ledger, site):
        keep(wish, target, Cause.STALE_STATE.value)
    if wish.verb == Verb.STAY:
        reservations.stay_down(now_s, index, drone, wish, ledger, site)
    elif account.unheeding and target.verb == Verb.GOTO:
        _serve_unheeding(now_s, index, drone, wish, near, ledger, site)
    elif wish.verb == Verb.LAND and target.verb != Verb.LAND:
        if not clear_landing(now_s, index, wish, False, near, ledger, site):
            if now_s - drone.time_s <= site.stale_s and recovery.is_overdue(now_s, account, performance):
                wish.verb, found[Finding.LAST_RESORT.value] = Verb.LAND.value, True
                reservations.take_column(now_s, index, wish, ledger, site)
    else:
        cause = clear(now_s, index, drone, wish, goal, near, ledger, physics)
        if memory.holding and (cause == Cause.GROUND_TAKEN or cause == Cause.NO_LANDING):
            memory.hold_x, memory.hold_y = target.x, target.y  # or it would fly back when that ground came free
    if wish.verb == Verb.LAND and wish.vertical_speed < performance.descent:
        wish.vertical_speed = 0  # the reserve covers no slower landing
    if wish.cause != Cause.NONE and wish.mode != Mode.MISSION:
        wish.on_line = 0
    if wish.verb == Verb.GOTO and not account.unheeding and not reservations.repeat(now_s, index, near, ledger, site):
        wish.verb, wish.cause, account.unheeding = Verb.NONE.value, Cause.STALE_STATE.value, Unheeding.STOPPING.value


@kernel
def _serve(
    now_s: float,
    index: int,
    drone: Row,
    wish: Row,
    goal: Floats,
    contacts: Rows,
    near: Ints,
    ledger: Ledger,
    physics: Physics,
) -> None:
    """Whatever must come before the drone's own wish: its landing, its uncertainty, a contact, an unruly drone."""
    (performance, site, _), account, target = physics, ledger.accounts[index], ledger.targets[index]
    free = is_free_to_move(now_s, drone, target, site)
    if free and account.recovering:
        recovery.lead_down(now_s, index, drone, wish, goal, near, ledger, physics)
    elif free and account.uncertain and wish.verb != Verb.LAND:
        keep(wish, target, Cause.UNCERTAIN.value)
    elif not account.returning:
        if len(contacts):
            evasion.avoid(now_s, index, drone, wish, goal, contacts, near, ledger, performance, site)
        if free and not account.suspect and not is_below_floor(drone, site):
            if monitor.give_room(index, drone, wish, near, ledger):
                goal[0], goal[1] = wish.x, wish.y


@kernel
def serve_fleet(
    now_s: float,
    frames: tuple[Rows, Rows, Rows, Rows],
    ledger: Ledger,
    ground: tuple[Ints, Floats],
    fleet_physics: tuple[Rows, Rows, Rows],
) -> list[tuple[int, int]]:
    """Returns each Finding with its drone."""
    (fleet, wishes, memories, contacts), (wall_cells, zones), (performance, constants, winds) = (
        frames,
        ground,
        fleet_physics,
    )
    ledger, winds, contacts, site = borrowed(ledger), borrowed(winds), borrowed(contacts), constants[0]
    drones = len(fleet)
    found, goals, must_land = np.zeros((drones, _FINDINGS), np.bool_), np.empty((drones, 3)), np.empty(drones)
    monitor.watch(now_s, fleet, ledger, performance, site, found)
    search_m = evasion.SEARCH_M if len(contacts) else 0.0
    for account in ledger.accounts:
        search_m = max(search_m, 3 * monitor.ROOM_M * (account.unruly or account.uncertain))
    for index in range(drones):
        physics = performance[index], site, winds
        must_land[index] = _prepare(
            now_s, index, fleet[index], wishes[index], goals[index], memories[index], search_m, ledger, physics
        )
    starts, others = find_neighbours(ledger, wall_cells, site)
    for index in range(drones):
        drone, wish, account = fleet[index], wishes[index], ledger.accounts[index]
        if wish.verb == Verb.NONE or wish.verb == Verb.READMIT:
            continue
        near, physics = others[starts[index] : starts[index + 1]], (performance[index], site, winds)
        uncertain = (
            drone.airborne == 1
            and drone.error_m + drone.vertical_error_m > 0
            and monitor.is_too_uncertain(index, drone, near, ledger, site)
        )
        found[index, Finding.POSITION_UNCERTAIN.value], account.uncertain = uncertain > account.uncertain, uncertain
        if must_land[index] and not account.recovering:
            recovery.begin(now_s, index, drone, wish, must_land[index], zones, near, ledger, physics)
            found[index, Finding.RECOVERY.value] = True
        _serve(now_s, index, drone, wish, goals[index], contacts, near, ledger, physics)
        _issue(now_s, index, drone, wish, goals[index], memories[index], near, ledger, physics, found[index])
    return [(finding, index) for index in range(drones) for finding in range(_FINDINGS) if found[index, finding]]
