"""Turns a drone's wish into the step to ask for, before any other drone is looked at."""

import math

from reflex_supervisor.backstop.clearance import keep
from reflex_supervisor.backstop.ledger import Ledger
from reflex_supervisor.backstop.pacing import pace
from reflex_supervisor.core.airspace import Physics
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.energy import contingency_cost, takeoff_cost, usable_battery
from reflex_supervisor.core.geometry import length
from reflex_supervisor.core.ground import terrain_near
from reflex_supervisor.core.table import Floats, Row
from reflex_supervisor.core.vocabulary import READINGS_TO_TRUST, Cause, Verb

AT_ENTRY_M = 1.0


@kernel
def is_free_to_move(now_s: float, drone: Row, target: Row, site: Row) -> bool:
    ours = drone.airborne and not drone.piloted and now_s - drone.time_s <= site.stale_s
    return bool(ours and target.verb != Verb.LAND and target.verb != Verb.AUTOPILOT_RETURN)


@kernel
def _wait_for_corridor(drone: Row, wish: Row, target: Row, account: Row, holding: bool) -> None:
    """An obstruction would stop the drone short of its target, over ground that it does not hold."""
    reads_clear = drone.reading_count >= READINGS_TO_TRUST and int(drone.readings) % 2**READINGS_TO_TRUST == 0
    if wish.via_corridor and not reads_clear and not math.isnan(account.entry_x):
        wish.via_corridor = 0
        if not holding:
            wish.x, wish.y = account.entry_x, account.entry_y
            if length(target.x - wish.x, target.y - wish.y) < AT_ENTRY_M:
                wish.cause = Cause.OBSTRUCTED.value


@kernel
def shape(
    now_s: float, index: int, drone: Row, wish: Row, goal: Floats, holding: bool, ledger: Ledger, physics: Physics
) -> bool:
    """Fills in the `goal` that the step leads to. Returns whether that is the way back into the fence."""
    (performance, site, winds), account, target = physics, ledger.accounts[index], ledger.targets[index]
    free, returning = is_free_to_move(now_s, drone, target, site), False
    if free and wish.verb != Verb.AUTOPILOT_RETURN:
        _wait_for_corridor(drone, wish, target, account, holding)
        returning = account.strayed and wish.verb == Verb.GOTO and not (holding or account.recovering)
        if returning:
            wish.x, wish.y, wish.cause = account.way_in_x, account.way_in_y, Cause.FENCE.value
    goal[0], goal[1], goal[2] = wish.x, wish.y, wish.speed
    if wish.verb == Verb.TAKEOFF and not drone.airborne:
        needed = takeoff_cost(drone.x, drone.y, performance, site, winds)
        lowest, highest = terrain_near(target.x, target.y, performance.margin, ledger.ground, site)
        needed += contingency_cost(drone.x, drone.y, site.floor + 2 * (highest - lowest), performance, site, winds)
        pace(index, drone, wish, ledger, performance, site)
        if target.verb == Verb.STAY and usable_battery(drone, performance) <= needed:
            keep(wish, target, Cause.UNAFFORDABLE.value)
    elif free and account.suspect:
        keep(wish, target, Cause.NONCONFORMING.value)
    elif free and wish.verb != Verb.AUTOPILOT_RETURN:
        pace(index, drone, wish, ledger, performance, site)
    return returning
