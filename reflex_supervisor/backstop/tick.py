"""One tick of movement authority: watch the volumes, shape each wish, keep its landing affordable, then grant it."""

import numpy as np

from reflex_supervisor.backstop import evasion, monitor, recovery
from reflex_supervisor.backstop.clearance import avoid, guard_energy, is_free_to_move, is_low, issue, recover, shape
from reflex_supervisor.backstop.ledger import Ledger, find_obstacles
from reflex_supervisor.backstop.monitor import Finding
from reflex_supervisor.core.compiled import kernel, lean_kernel
from reflex_supervisor.core.geometry import is_below_floor
from reflex_supervisor.core.table import Floats, Ints, Mask, Row, Rows
from reflex_supervisor.core.vocabulary import Cause, Verb

_FINDINGS = len(Finding)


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
        shape(now_s, drone, wishes[index], targets[index], account, performance[index], site, winds)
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
            avoid(now_s, index, drone, wish, goals[index], target, contacts, ledger, obstacles, own, site)
        if is_free_to_move(now_s, drone, target, site) and recovering:
            if recover(index, fleet, wish, target, ledger, obstacles, zones, own, site, winds):
                found[index, Finding.LAST_RESORT.value] = True
        elif is_free_to_move(now_s, drone, target, site):
            if unruly and not account.suspect and not is_below_floor(drone, site):
                monitor.give_room(index, drone, wish, ledger, obstacles)
            must_land = guard_energy(index, fleet, wish, target, ledger, obstacles, zones, own, site, winds)
        issue(now_s, index, wish, target, ledger, obstacles, site)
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
