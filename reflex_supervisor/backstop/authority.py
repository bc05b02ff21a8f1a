"""The movement-authority backstop: one tick of monitoring, recovery and grants."""

from enum import IntEnum

import numpy as np

from reflex_supervisor.backstop import monitor, recovery
from reflex_supervisor.backstop.grants import MAX_LIVE_TARGETS, grant, replace
from reflex_supervisor.backstop.ledger import (
    WALL_PIECE_M,
    Ledger,
    find_obstacles,
    obstacles_of,
    open_ledger,
    set_parked,
)
from reflex_supervisor.backstop.pacing import pace
from reflex_supervisor.backstop.volumes import COMPASS, DOWN, EMPTY, UP, cover, outline
from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.energy import contingency_cost, takeoff_cost, usable_battery
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.frames import UNKNOWN, Commands, FleetState, Outlines
from reflex_supervisor.core.geometry import braking_point, is_below_floor, is_over
from reflex_supervisor.core.records import Event, EventKind, alarm
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.table import Floats, Ints, Row, Rows
from reflex_supervisor.core.vocabulary import NOBODY, Cause, Mode, Verb

_ALARMS = {
    monitor.Finding.NONCONFORMING: "is outside the air reserved for it; others give it room",
    monitor.Finding.LATE_COMMAND: "obeyed a command older than the declared delay allows",
    monitor.Finding.SILENT: "is silent; the air beneath it is kept clear",
}


class _News(IntEnum):
    RECOVERY = 0
    LAST_RESORT = 1


class Authority:
    def __init__(self, info: RunInfo, airspace: Airspace) -> None:
        self._names, self._airspace = info.scenario.names, airspace
        fence = info.scenario.map.fence
        self._walls = Geofence(fence).walls(WALL_PIECE_M) if fence else np.empty((0, 4))
        self.ledger = open_ledger(airspace, self._walls)

    def rebuild(self, now_s: float, state: FleetState, targets: Commands) -> None:
        self.ledger = open_ledger(self._airspace, self._walls)
        _rebuild(now_s, state.rows, targets.rows, self.ledger, self._airspace.performance.rows, self._airspace.site)

    def filter(self, now_s: float, state: FleetState, wishes: Commands, targets: Commands) -> list[Event]:
        """Cut the wishes down to commands, which also become the targets."""
        airspace = self._airspace
        findings, news = _tick(
            now_s,
            state.rows,
            wishes.rows,
            targets.rows,
            *self.ledger,
            airspace.zones,
            airspace.performance.rows,
            airspace.site,
            airspace.winds.rows,
        )
        events = []
        for number, index in findings:
            finding, name = monitor.Finding(number), self._names[index]
            events.append(alarm(now_s, finding.name, f"{name} {_ALARMS[finding]}", name))
        for number, index in news:
            name, cause = self._names[index], Cause(int(self.ledger.accounts[index].recovering))
            if number == _News.RECOVERY:
                events.append(Event(EventKind.RECOVERY, now_s, (name,), {"cause": cause.name}))
            else:
                events.append(alarm(now_s, "LAST_RESORT", f"{name} must land without a clear column", name))
        return events

    def outlines(self) -> Outlines:
        drones, site = len(self._names), self._airspace.site
        reach, paddings = self.ledger.reach[:drones], self.ledger.paddings[:drones]
        padding = (paddings["margin"] + paddings["minimum"] / 2)[:, None]
        vertical = paddings["vertical_margin"] + paddings["vertical_minimum"] / 2
        bottom, top = np.maximum(-reach[:, DOWN] - vertical, site.ground), reach[:, UP] + vertical
        matrix = np.column_stack((bottom, top, reach[:, : COMPASS : COMPASS // 8] + padding))
        matrix[reach[:, UP] == EMPTY] = 0
        return Outlines(matrix.round(2))


@kernel
def _rebuild(now_s: float, fleet: Rows, targets: Rows, ledger: Ledger, performance: Rows, site: Row) -> None:
    for index in range(len(fleet)):
        drone, reach = fleet[index], ledger.reach[index]
        x, y, z = braking_point(drone, performance[index], 0.0)
        outline(reach, drone.x, drone.y, drone.z, drone.z)
        cover(reach, x, y, z, z)
        monitor.cover_targets(index, ledger, targets[index])
        set_parked(ledger.paddings[index], targets[index].verb == Verb.STAY, site)
        if drone.airborne and now_s - drone.time_s > site.stale_s:  # it may have heard targets that we never saw
            reach[:COMPASS] += performance[index].speed * (site.stale_s + site.round_trip_s)
            reach[COMPASS:] += site.level_step


@kernel
def _keep(wish: Row, target: Row, cause: Cause) -> None:
    wish.verb, wish.x, wish.y, wish.z, wish.cause = target.verb, target.x, target.y, target.z, cause.value


@kernel
def _is_free_to_move(now_s: float, drone: Row, target: Row, site: Row) -> bool:
    ours = drone.airborne and not drone.piloted and now_s - drone.time_s <= site.stale_s
    return bool(ours and target.verb != Verb.LAND and target.verb != Verb.AUTOPILOT_RETURN)


@kernel
def _guard_energy(drone: Row, wish: Row, target: Row, below: int, performance: Row, site: Row, winds: Rows) -> bool:
    """Refuse a wish that would leave no landing, and return whether the drone must land now."""
    if drone.battery == UNKNOWN:
        return True
    needed = recovery.battery_needed(drone, target, below, performance, site, winds)
    if wish.verb == Verb.GOTO and usable_battery(drone) < recovery.battery_needed(
        drone, wish, below, performance, site, winds
    ):
        _keep(wish, target, Cause.UNAFFORDABLE)
    return bool(usable_battery(drone) <= needed and wish.verb != Verb.LAND)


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
    drone, account, cause = fleet[index], ledger.accounts[index], ledger.accounts[index].recovering
    _keep(wish, target, Cause.NONE)
    wish.cause, wish.mode, wish.speed, wish.via_corridor = cause, Mode.DIVERT.value, performance.speed, 0
    if not account.claimed and not is_below_floor(drone, site):
        blocker = recovery.claim_column(index, drone, target, ledger, obstacles, zones, performance, site, winds)
        if 0 <= blocker < len(fleet) and fleet[blocker].airborne and not ledger.accounts[blocker].recovering:
            ledger.accounts[blocker].recovering = cause  # lowest first: whoever is in the way lands too
    if account.claimed:
        wish.x, wish.y = account.claim_x, account.claim_y
    arrived = is_over(drone, wish.x, wish.y, performance, site)
    if arrived and (account.claimed or is_below_floor(drone, site)):
        wish.verb, wish.z = Verb.LAND.value, min(target.z, drone.z)
    elif account.claimed:
        wish.verb = Verb.GOTO.value
    if arrived and recovery.take_column_as_last_resort(drone, ledger.reach[index], performance, site, winds):
        wish.verb, wish.z = Verb.LAND.value, min(target.z, drone.z)
        return not account.claimed
    return False


@kernel
def _tick(
    now_s: float,
    fleet: Rows,
    wishes: Rows,
    targets: Rows,
    reach: Floats,
    paddings: Rows,
    accounts: Rows,
    replaced: Rows,
    zones: Floats,
    performance: Rows,
    site: Row,
    winds: Rows,
) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    ledger, drones, news = Ledger(reach, paddings, accounts, replaced), len(fleet), []
    findings = monitor.watch(now_s, fleet, targets, ledger, performance, site)
    search_m = np.zeros(drones)
    unruly = False
    for index in range(drones):
        drone, wish, target = fleet[index], wishes[index], targets[index]
        unruly |= accounts[index].unruly == 1
        if wish.verb == Verb.TAKEOFF and target.verb == Verb.STAY:
            needed = takeoff_cost(drone.x, drone.y, performance[index], site, winds)
            if usable_battery(drone) <= needed + contingency_cost(
                drone.x, drone.y, site.floor, performance[index], site, winds
            ):
                _keep(wish, target, Cause.UNAFFORDABLE)
        if accounts[index].suspect and _is_free_to_move(now_s, drone, target, site):
            _keep(wish, target, Cause.NONCONFORMING)
        elif wish.verb != Verb.AUTOPILOT_RETURN and (
            _is_free_to_move(now_s, drone, target, site) or (wish.verb == Verb.TAKEOFF and not drone.airborne)
        ):
            ordered_down = wish.verb == Verb.LAND and wish.cause != Cause.NONE
            if ordered_down and not accounts[index].recovering:
                accounts[index].recovering = wish.cause
                news.append((_News.RECOVERY.value, index))
            pace(drone, wish, target, performance[index], site)
        search_m[index] = recovery.SEARCH_M if accounts[index].recovering else 0.0
    if unruly:
        search_m = np.maximum(search_m, 3 * monitor.ROOM_M)
    starts, others = find_obstacles(ledger, wishes, search_m, site)
    # Drones that must land are served first.
    for index in np.argsort(search_m != recovery.SEARCH_M, kind="mergesort"):
        drone, wish, target, account = fleet[index], wishes[index], targets[index], accounts[index]
        if wish.verb == Verb.NONE or wish.verb == Verb.READMIT:
            continue
        obstacles = obstacles_of(index, starts, others, drones)
        if _is_free_to_move(now_s, drone, target, site):
            if search_m[index] == recovery.SEARCH_M:
                if _recover(index, fleet, wish, target, ledger, obstacles, zones, performance[index], site, winds):
                    news.append((_News.LAST_RESORT.value, index))
            else:
                if unruly and not account.suspect and not is_below_floor(drone, site):
                    monitor.give_room(index, drone, wish, ledger, obstacles)
                below = recovery.drones_below(drone, fleet, obstacles)
                if _guard_energy(drone, wish, target, below, performance[index], site, winds):
                    _keep(wish, target, Cause.ENERGY)
                    account.recovering = Cause.ENERGY.value
                    news.append((_News.RECOVERY.value, index))
        if account.live_targets == MAX_LIVE_TARGETS:
            _keep(wish, target, Cause.STALE_STATE)
        elif wish.verb != Verb.STAY:
            landing = wish.verb == Verb.LAND
            blocker = grant(index, wish, target, reach, paddings, obstacles)
            set_parked(paddings[index], wish.verb == Verb.STAY and paddings[index].minimum < site.separation, site)
            if blocker != NOBODY and wish.cause == Cause.NONE:
                wish.cause = Cause.TRAFFIC.value if blocker < 2 * drones else Cause.FENCE.value
                wish.blocker = blocker % drones if blocker < 2 * drones else NOBODY
                if landing and usable_battery(drone) <= recovery.battery_needed(
                    drone, target, 0, performance[index], site, winds
                ):
                    account.recovering = Cause.ENERGY.value
                    news.append((_News.RECOVERY.value, index))
        account.live_targets = replace(
            target, wish, replaced[index], int(account.live_targets), now_s + site.lifetime_s
        )
    return findings, news
