"""The steps from one drone's wish to its command. `tick` takes the fleet through them."""

from reflex_supervisor.backstop import evasion, recovery
from reflex_supervisor.backstop.grants import MAX_LIVE_TARGETS, grant, replace
from reflex_supervisor.backstop.ledger import Ledger, set_parked
from reflex_supervisor.backstop.pacing import next_height, pace
from reflex_supervisor.core.compiled import kernel, lean_kernel
from reflex_supervisor.core.energy import contingency_cost, takeoff_cost, usable_battery, winds_between
from reflex_supervisor.core.geometry import is_below_floor, is_over, length, stopping_distance
from reflex_supervisor.core.table import Floats, Ints, Row, Rows
from reflex_supervisor.core.vocabulary import NOBODY, Cause, Mode, Verb

LOW_BATTERY_RESERVES = 2.5  # below this many, a drone may have to look for a column


@lean_kernel
def is_low(drone: Row, performance: Row, site: Row, winds: Rows) -> bool:
    reserve = contingency_cost(drone.x, drone.y, drone.z, performance, site, winds)
    return usable_battery(drone) < LOW_BATTERY_RESERVES * reserve


@kernel
def _keep(wish: Row, target: Row, cause: float) -> None:
    wish.verb, wish.x, wish.y, wish.z, wish.cause = target.verb, target.x, target.y, target.z, cause


@kernel
def is_free_to_move(now_s: float, drone: Row, target: Row, site: Row) -> bool:
    ours = drone.airborne and not drone.piloted and now_s - drone.time_s <= site.stale_s
    return bool(ours and target.verb != Verb.LAND and target.verb != Verb.AUTOPILOT_RETURN)


@lean_kernel
def shape(
    now_s: float, drone: Row, wish: Row, target: Row, account: Row, performance: Row, site: Row, winds: Rows
) -> None:
    if wish.verb == Verb.TAKEOFF and not drone.airborne:
        needed = takeoff_cost(drone.x, drone.y, performance, site, winds)
        needed += contingency_cost(drone.x, drone.y, site.floor, performance, site, winds)
        pace(drone, wish, target, performance, site)
        if target.verb == Verb.STAY and usable_battery(drone) <= needed:
            _keep(wish, target, Cause.UNAFFORDABLE)
    elif is_free_to_move(now_s, drone, target, site):
        if wish.verb == Verb.LAND and not account.recovering:
            account.recovering = wish.cause  # none for the supervisor's own landings
        if account.suspect:
            _keep(wish, target, Cause.NONCONFORMING)
        elif wish.verb != Verb.AUTOPILOT_RETURN:
            pace(drone, wish, target, performance, site)


@kernel
def avoid(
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
    if not is_free_to_move(now_s, drone, target, site) or is_below_floor(drone, site):
        return
    if wish.verb == Verb.LAND and evasion.column_is_threatened(drone, near, performance, site):
        _keep(wish, target, Cause.CONTACT)
    if wish.verb == Verb.GOTO and not ledger.accounts[index].suspect:
        way = evasion.find_way_out(index, drone, goal, target, near, ledger, obstacles, performance, site)
        if (way != goal).any():
            wish.x, wish.y = evasion.lead(drone, way, performance, site)
            wish.speed, wish.cause = way[2], Cause.CONTACT.value


@lean_kernel
def guard_energy(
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
def recover(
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
def issue(now_s: float, index: int, wish: Row, target: Row, ledger: Ledger, obstacles: Ints, site: Row) -> None:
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
