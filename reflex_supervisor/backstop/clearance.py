"""One tick of movement authority: watch the volumes, shape each wish, keep its landing affordable, then grant it."""

import numpy as np

from reflex_supervisor.backstop import evasion, monitor, recovery
from reflex_supervisor.backstop.grants import MAX_LIVE_TARGETS, grant, replace
from reflex_supervisor.backstop.ledger import Ledger, find_obstacles, set_parked
from reflex_supervisor.backstop.monitor import Finding
from reflex_supervisor.backstop.pacing import next_height, pace
from reflex_supervisor.core.compiled import kernel, lean_kernel
from reflex_supervisor.core.energy import contingency_cost, takeoff_cost, usable_battery, winds_between
from reflex_supervisor.core.geometry import is_below_floor, is_over, length, stopping_distance
from reflex_supervisor.core.table import Floats, Ints, Mask, Row, Rows
from reflex_supervisor.core.vocabulary import NOBODY, Cause, Mode, Verb

LOW_BATTERY_RESERVES = 2.5  # below this many, a drone may have to look for a column
_FINDINGS = len(Finding)


@lean_kernel
def is_low(drone: Row, performance: Row, site: Row, winds: Rows) -> bool:
    reserve = contingency_cost(drone.x, drone.y, drone.z, performance, site, winds)
    return usable_battery(drone) < LOW_BATTERY_RESERVES * reserve


@kernel
def _keep(wish: Row, target: Row, cause: float) -> None:
    wish.verb, wish.x, wish.y, wish.z, wish.cause = target.verb, target.x, target.y, target.z, cause


@kernel
def _is_free_to_move(now_s: float, drone: Row, target: Row, site: Row) -> bool:
    ours = drone.airborne and not drone.piloted and now_s - drone.time_s <= site.stale_s
    return bool(ours and target.verb != Verb.LAND and target.verb != Verb.AUTOPILOT_RETURN)


@lean_kernel
def _shape(
    now_s: float, drone: Row, wish: Row, target: Row, account: Row, performance: Row, site: Row, winds: Rows
) -> None:
    if wish.verb == Verb.TAKEOFF and not drone.airborne:
        needed = takeoff_cost(drone.x, drone.y, performance, site, winds)
        needed += contingency_cost(drone.x, drone.y, site.floor, performance, site, winds)
        pace(drone, wish, target, performance, site)
        if target.verb == Verb.STAY and usable_battery(drone) <= needed:
            _keep(wish, target, Cause.UNAFFORDABLE)
    elif _is_free_to_move(now_s, drone, target, site):
        if wish.verb == Verb.LAND and not account.recovering:
            account.recovering = wish.cause  # none for the supervisor's own landings
        if account.suspect:
            _keep(wish, target, Cause.NONCONFORMING)
        elif wish.verb != Verb.AUTOPILOT_RETURN:
            pace(drone, wish, target, performance, site)


@kernel
def _avoid(
    now_s: float,
    index: int,
    drone: Row,
    wish: Row,
    goal: Floats,
    target: Row,
    contacts: Rows,
    ledger: Ledger,
    obstacles: Ints,
    performance: Row,
    site: Row,
) -> None:
    near = evasion.relevant(drone, contacts, site)
    if wish.verb == Verb.TAKEOFF and target.verb == Verb.STAY:
        if evasion.column_is_threatened(drone, near, performance, site):
            _keep(wish, target, Cause.CONTACT)
    if not _is_free_to_move(now_s, drone, target, site) or is_below_floor(drone, site):
        return
    if wish.verb == Verb.LAND and evasion.column_is_threatened(drone, near, performance, site):
        _keep(wish, target, Cause.CONTACT)
    if wish.verb == Verb.GOTO and not ledger.accounts[index].suspect:
        way = evasion.find_way_out(index, drone, goal, target, near, ledger, obstacles, performance, site)
        if (way != goal).any():
            wish.x, wish.y = evasion.lead(drone, way, performance, site)
            wish.speed, wish.cause = way[2], Cause.CONTACT.value


@lean_kernel
def _guard_energy(
    index: int,
    fleet: Rows,
    wish: Row,
    target: Row,
    ledger: Ledger,
    obstacles: Ints,
    zones: Floats,
    performance: Row,
    site: Row,
    winds: Rows,
) -> bool:
    """Refuse a wish that would leave no landing, and return whether the drone must land now.

    An unknown battery reads negative, so it lands the drone too.
    """
    drone = fleet[index]
    battery = usable_battery(drone)
    reach_m = max(
        length(wish.x - drone.x, wish.y - drone.y),
        length(target.x - drone.x, target.y - drone.y),
        stopping_distance(length(drone.vx, drone.vy), performance),
    )
    first, end = winds_between(drone.x, drone.y, drone.x, drone.y, reach_m + performance.margin + 1, winds)
    near = winds[first:end]
    if wish.verb == Verb.GOTO or wish.verb == Verb.AUTOPILOT_RETURN:
        climb_s = (wish.verb == Verb.AUTOPILOT_RETURN) * (wish.z - drone.z) / performance.climb  # before it sets off
        if battery < recovery.battery_needed(drone, wish, climb_s, performance, site, near):
            _keep(wish, target, Cause.UNAFFORDABLE)
    waiting_s = recovery.waiting_seconds(drone, fleet, obstacles, performance, site)
    if battery > recovery.battery_needed(drone, target, waiting_s, performance, site, near):
        return False
    if battery <= recovery.battery_needed(drone, target, 0.0, performance, site, near):
        return True
    return recovery.columns_are_scarce(index, drone, target, ledger, obstacles, zones, performance, site, winds)


@kernel
def _recover(
    index: int,
    fleet: Rows,
    wish: Row,
    target: Row,
    ledger: Ledger,
    obstacles: Ints,
    zones: Floats,
    performance: Row,
    site: Row,
    winds: Rows,
) -> bool:
    """Replace a drone's wish by the next step of its landing, and return whether that is the last resort."""
    drone, account = fleet[index], ledger.accounts[index]
    _keep(wish, target, account.recovering)
    wish.mode, wish.speed, wish.via_corridor = Mode.DIVERT, performance.speed, 0
    low = is_below_floor(drone, site)
    if not account.claimed and not low:
        for spot in recovery.clear_columns(1, index, drone, target, ledger, obstacles, zones, performance, site, winds):
            recovery.claim_column(index, spot[0], spot[1], ledger)
    if not account.claimed and not low:
        for other in obstacles[obstacles < len(fleet)]:  # lowest first: those in the way land too
            if recovery.is_in_the_way(fleet[other], drone, site) and not ledger.accounts[other].recovering:
                ledger.accounts[other].recovering = account.recovering
        # Those will clear their columns, but a parked drone never does: wait over open ground.
        parked = obstacles[ledger.paddings["minimum"][obstacles] < site.separation]
        for spot in recovery.clear_columns(
            1, index, drone, target, ledger, parked, zones[:0], performance, site, winds
        ):
            wish.x, wish.y = spot[0], spot[1]
    if account.claimed:
        wish.verb, wish.x, wish.y = Verb.GOTO, account.claim_x, account.claim_y
    if not low:  # on the way, and while it waits, it follows the others down
        wish.verb, wish.z = Verb.GOTO, next_height(drone, site.floor, target, performance, site)
    if not is_over(drone, wish.x, wish.y, performance, site):
        return False
    desperate = not account.claimed and recovery.take_column_as_last_resort(
        drone, ledger.reach[index], performance, site, winds
    )
    if account.claimed or low or desperate:
        wish.verb, wish.z = Verb.LAND, min(target.z, drone.z)
    return desperate


@lean_kernel
def _grant(now_s: float, index: int, wish: Row, target: Row, ledger: Ledger, obstacles: Ints, site: Row) -> None:
    account, drones = ledger.accounts[index], len(ledger.accounts)
    if account.live_targets == MAX_LIVE_TARGETS:  # it has confirmed nothing for a long time
        _keep(wish, target, Cause.STALE_STATE)
    elif wish.verb != Verb.STAY:
        blocker = grant(index, wish, target, ledger.reach, ledger.paddings, obstacles, ledger.scratch)
        if blocker != NOBODY and wish.cause == Cause.NONE:
            wish.cause = Cause.TRAFFIC if blocker < 2 * drones else Cause.FENCE
            wish.blocker = blocker % drones if blocker < 2 * drones else NOBODY
    if wish.verb != Verb.STAY:
        set_parked(ledger.paddings[index], False, site)
    account.live_targets = replace(
        target, wish, ledger.replaced[index], int(account.live_targets), now_s + site.lifetime_s
    )


@lean_kernel
def _shape_all(
    now_s: float,
    fleet: Rows,
    wishes: Rows,
    targets: Rows,
    accounts: Rows,
    search_m: Floats,
    among_contacts: bool,
    performance: Rows,
    site: Row,
    winds: Rows,
) -> None:
    """Also fills in how far beyond its wish each drone may have to look."""
    for index in range(len(fleet)):
        drone, account = fleet[index], accounts[index]
        _shape(now_s, drone, wishes[index], targets[index], account, performance[index], site, winds)
        if account.recovering or (drone.airborne and is_low(drone, performance[index], site, winds)):
            search_m[index] = max(search_m[index], recovery.SEARCH_M)
        if among_contacts and drone.airborne:
            search_m[index] = max(search_m[index], evasion.SEARCH_M)


@lean_kernel
def _serve(
    now_s: float,
    queue: Ints,
    recovering: bool,
    unruly: bool,
    fleet: Rows,
    wishes: Rows,
    goals: Floats,
    targets: Rows,
    contacts: Rows,
    ledger: Ledger,
    obstacle_lists: tuple[Ints, Ints],
    zones: Floats,
    performance: Rows,
    site: Row,
    winds: Rows,
    found: Mask,
) -> None:
    """The drones in a queue are all `recovering`, or none is."""
    starts, others = obstacle_lists
    for index in queue:
        drone, wish, target, account = fleet[index], wishes[index], targets[index], ledger.accounts[index]
        if wish.verb == Verb.NONE or wish.verb == Verb.READMIT:
            continue
        obstacles, own, must_land = others[starts[index] : starts[index + 1]], performance[index], False
        if len(contacts) and not recovering:
            _avoid(now_s, index, drone, wish, goals[index], target, contacts, ledger, obstacles, own, site)
        if _is_free_to_move(now_s, drone, target, site) and recovering:
            if _recover(index, fleet, wish, target, ledger, obstacles, zones, own, site, winds):
                found[index, Finding.LAST_RESORT.value] = True
        elif _is_free_to_move(now_s, drone, target, site):
            if unruly and not account.suspect and not is_below_floor(drone, site):
                monitor.give_room(index, drone, wish, ledger, obstacles)
            must_land = _guard_energy(index, fleet, wish, target, ledger, obstacles, zones, own, site, winds)
        _grant(now_s, index, wish, target, ledger, obstacles, site)
        if must_land and wish.verb != Verb.LAND and not account.recovering:
            account.recovering = Cause.ENERGY


@kernel
def serve_fleet(
    now_s: float,
    fleet: Rows,
    wishes: Rows,
    targets: Rows,
    contacts: Rows,
    reach: Floats,
    paddings: Rows,
    accounts: Rows,
    replaced: Rows,
    scratch: Floats,
    zones: Floats,
    performance: Rows,
    site: Row,
    winds: Rows,
) -> list[tuple[int, int]]:
    """Returns each Finding with its drone. The ledger comes in parts, as a tuple is slow to pass in from Python."""
    ledger, drones = Ledger(reach, paddings, accounts, replaced, scratch), len(fleet)
    found = np.zeros((drones, _FINDINGS), np.bool_)
    monitor.watch(now_s, fleet, targets, ledger, performance, site, found)
    goals, was_recovering, unruly = np.empty((drones, 3)), np.empty(drones, np.bool_), False
    for index in range(drones):
        goals[index, 0], goals[index, 1], goals[index, 2] = wishes[index].x, wishes[index].y, wishes[index].speed
        was_recovering[index], unruly = accounts[index].recovering != 0, unruly or accounts[index].unruly == 1
    search_m = np.full(drones, 3 * monitor.ROOM_M * unruly)
    _shape_all(now_s, fleet, wishes, targets, accounts, search_m, len(contacts) > 0, performance, site, winds)
    near, landing = find_obstacles(ledger, wishes, search_m, site), accounts["recovering"] != 0
    for recovering in (True, False):
        queue = np.flatnonzero(landing == recovering)
        _serve(
            now_s,
            queue,
            recovering,
            unruly,
            fleet,
            wishes,
            goals,
            targets,
            contacts,
            ledger,
            near,
            zones,
            performance,
            site,
            winds,
            found,
        )
    for index in range(drones):
        found[index, Finding.RECOVERY.value] = accounts[index].recovering != 0 and not was_recovering[index]
    return [(finding, index) for index in range(drones) for finding in range(_FINDINGS) if found[index, finding]]
