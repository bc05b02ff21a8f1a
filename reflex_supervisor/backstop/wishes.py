"""What each drone should do before any air is granted: the intent, under the operator's orders and the stale limits."""

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.energy import landing_cost, usable_battery, wind_at
from reflex_supervisor.core.geometry import braking_point, is_over, length
from reflex_supervisor.core.table import Floats, Row, Rows, Table
from reflex_supervisor.core.vocabulary import CONTINGENCY_S, NOBODY, Cause, Mode, Standing, Verb

INTENT_STALE_S = 1.0
LATE_LIFTOFF_S = 10.0  # a takeoff that was on its way may still happen this long after it was called off
SILENT_RESERVE = 3.0  # battery points, for not knowing a silent drone's drain


class Memory(Table):
    """A row per drone."""

    standing: Floats  # Standing
    ordered_s: Floats
    readmit_until_s: Floats
    holding: Floats  # 1 while the hold point stays where it was first put
    hold_x: Floats
    hold_y: Floats
    pad_x: Floats
    pad_y: Floats
    target_ground: Floats  # the terrain's height beneath its target


@kernel
def _set(wish: Row, verb: float, x: float, y: float, z: float, cause: Cause) -> None:
    wish.verb, wish.x, wish.y, wish.z, wish.cause = verb, x, y, z, cause.value
    wish.vertical_speed = wish.on_line = 0


@kernel
def _hold(wish: Row, target: Row, cause: Cause) -> None:
    _set(wish, Verb.GOTO.value, target.x, target.y, target.z, cause)
    wish.speed, wish.mode = 0, Mode.HOLD.value


@kernel
def _for_silent_drone(
    silent_s: float, drone: Row, wish: Row, target: Row, ground_z: float, performance: Row, site: Row, winds: Rows
) -> None:
    """Nothing new, in case it still hears us; except to land, when that is due."""
    _set(wish, target.verb, target.x, target.y, target.z, Cause.STALE_STATE)
    wish.mode = Mode.HOLD.value
    battery = (
        usable_battery(drone, performance)
        - silent_s * performance.hover_drain * wind_at(target.x, target.y, winds, 0.0)[1]
    )
    needed = landing_cost(target.x, target.y, target.z - ground_z, performance, site, winds) + SILENT_RESERVE
    aloft = target.verb == Verb.GOTO or target.verb == Verb.TAKEOFF  # it may have lifted off unseen
    if aloft and (silent_s > CONTINGENCY_S or battery <= needed):
        wish.verb = Verb.LAND.value
    elif not drone.airborne and target.verb != Verb.LAND:
        wish.verb = Verb.NONE.value


@kernel
def _is_cleared(memory: Row) -> bool:
    standing = memory.standing
    return bool(standing == Standing.FLY or standing == Standing.FLY_ONCE or standing == Standing.TAKEOFF)


@kernel
def _on_the_ground(drone: Row, wish: Row, target: Row, memory: Row, unguided_s: float) -> None:
    wanted = wish.verb == Verb.TAKEOFF and drone.mode != Mode.CRASHED
    ready = target.verb == Verb.STAY or target.verb == Verb.TAKEOFF
    if wanted and ready and _is_cleared(memory) and unguided_s <= INTENT_STALE_S:
        wish.x, wish.y = target.x, target.y
    elif target.verb == Verb.STAY:
        too_empty = wish.mode == Mode.CHARGING and drone.mode == Mode.IDLE and _is_cleared(memory)
        _set(wish, Verb.STAY.value, target.x, target.y, target.z, Cause.UNAFFORDABLE if too_empty else Cause.NONE)
    else:
        _set(wish, Verb.STAY.value, drone.x, drone.y, drone.z, Cause.NONE)


@kernel
def _in_the_air(
    drone: Row, wish: Row, target: Row, memory: Row, unguided_s: float, performance: Row, site: Row
) -> None:
    guided = unguided_s <= INTENT_STALE_S
    if target.verb == Verb.LAND or target.verb == Verb.AUTOPILOT_RETURN:
        wish.vertical_speed = wish.vertical_speed if guided and wish.verb == Verb.LAND else 0
        wish.verb, wish.x, wish.y, wish.z = target.verb, target.x, target.y, target.z
        wish.speed = performance.speed
        wish.mode = Mode.LANDING.value if target.verb == Verb.LAND else Mode.RETURN_HOME.value
    elif memory.standing == Standing.LAND:
        _hold(wish, target, Cause.OPERATOR)
        wish.verb = Verb.LAND.value
    elif memory.standing == Standing.AUTOPILOT_RETURN:
        height = max(target.z, drone.z, performance.return_height_m)
        _set(wish, Verb.AUTOPILOT_RETURN.value, memory.pad_x, memory.pad_y, height, Cause.OPERATOR)
        wish.speed, wish.mode = performance.speed, Mode.RETURN_HOME.value
    elif memory.standing == Standing.RETURN_HOME and not (guided and wish.mode == Mode.RETURN_HOME):
        home = is_over(drone, memory.pad_x, memory.pad_y, performance, site)
        _set(wish, Verb.LAND.value if home else Verb.GOTO.value, memory.pad_x, memory.pad_y, target.z, Cause.OPERATOR)
        wish.speed, wish.mode, wish.via_corridor = performance.speed, Mode.RETURN_HOME.value, 0
    elif not guided:
        _hold(wish, target, Cause.STALE_INTENT)
        if unguided_s > CONTINGENCY_S:
            wish.verb = Verb.LAND.value
    elif memory.standing == Standing.HOLD or memory.standing == Standing.STANDBY:
        _hold(wish, target, Cause.OPERATOR)
    elif wish.verb != Verb.GOTO and wish.verb != Verb.LAND and wish.verb != Verb.TAKEOFF:
        _hold(wish, target, Cause.NONE)


@kernel
def _place_hold(drone: Row, wish: Row, target: Row, memory: Row, performance: Row, site: Row) -> None:
    """A hold becomes a target at the shortest reachable stop, fixed once so that it does not run ahead."""
    if not memory.holding:
        x, y, _ = braking_point(drone, performance, site.round_trip_s)
        sooner = length(x - drone.x, y - drone.y) < length(target.x - drone.x, target.y - drone.y)
        memory.hold_x, memory.hold_y = (x, y) if sooner else (target.x, target.y)
    wish.x, wish.y = memory.hold_x, memory.hold_y


@kernel
def form_wishes(
    now_s: float,
    unguided_s: float,
    orders_seen_s: float,
    fleet: Rows,
    wishes: Rows,
    targets: Rows,
    memories: Rows,
    performance: Rows,
    constants: Rows,
    winds: Rows,
) -> None:
    """`wishes` come in holding the intents, which are `unguided_s` old and know of orders up to `orders_seen_s`."""
    site = constants[0]
    for index in range(len(fleet)):
        drone, wish, target, memory = fleet[index], wishes[index], targets[index], memories[index]
        wish.blocker = NOBODY
        if unguided_s > INTENT_STALE_S:
            wish.task, wish.step = drone.task, drone.step
        if drone.airborne and memory.standing == Standing.TAKEOFF:
            memory.standing = Standing.HOLD.value
        called_off = memory.standing == Standing.STANDBY and now_s - memory.ordered_s < LATE_LIFTOFF_S
        if drone.airborne and called_off and target.verb == Verb.STAY:
            memory.standing = Standing.LAND.value
        sent_down = not _is_cleared(memory) and memory.standing != Standing.HOLD
        order_seen = orders_seen_s >= memory.ordered_s
        finished = order_seen and wish.mode == Mode.LANDED and unguided_s <= INTENT_STALE_S
        if not drone.airborne and (sent_down or finished):
            memory.standing = Standing.STANDBY.value
        if drone.piloted:  # only the operator takes it back
            memory.standing = Standing.HOLD.value if drone.airborne else Standing.STANDBY.value
        wish.standing = memory.standing
        if drone.piloted:
            verb = Verb.READMIT.value if now_s < memory.readmit_until_s else Verb.NONE.value
            _set(wish, verb, drone.x, drone.y, drone.z, Cause.PILOTED)
        elif now_s - drone.time_s > site.stale_s:
            _for_silent_drone(
                now_s - drone.time_s, drone, wish, target, memory.target_ground, performance[index], site, winds
            )
        elif drone.airborne:
            _in_the_air(drone, wish, target, memory, unguided_s, performance[index], site)
        else:
            _on_the_ground(drone, wish, target, memory, unguided_s)
        holds = wish.speed <= 0 and drone.airborne == 1 and wish.cause != Cause.STALE_STATE and not drone.piloted
        if holds:
            _place_hold(drone, wish, target, memory, performance[index], site)
        memory.holding = holds
        if not 0 < wish.speed <= performance[index].speed:
            wish.speed = performance[index].speed
