"""Turns each plan into this tick's intent."""

import math

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.geometry import (
    braking_point,
    chord,
    free_run,
    is_over,
    length,
    stopping_distance,
    turn_share,
)
from reflex_supervisor.core.sweep import drones_nearby, partners
from reflex_supervisor.core.table import Ints, Row, Rows
from reflex_supervisor.core.vocabulary import PARKED_GAP_M, ROUNDNESS, Cause, Mode, Verb
from reflex_supervisor.supervisor.lines import is_drawn, steer_along, within_band
from reflex_supervisor.supervisor.plans import Role
from reflex_supervisor.supervisor.progress import arrival_radius

SLOW_MPS = 5.0
DODGE_M = 120.0  # a turn aims this far off
AIM_FIXED_M = 6.0  # once its braking point is this near a stop, a drone's aim no longer follows it
FINAL_DESCENT_M = 5.0  # a landing begins this far above the floor
STATIONARY_MPS = 1.0
GENTLE_BEND, TIGHT_SWING_M = math.radians(35), 3.0  # beside a fence or an obstacle, such a bend may swing so wide
SWING_M = 1.0  # how far a turn may carry a drone beyond a kept line


@kernel
def cruise_speed(now_s: float, plan: Row, performance: Row) -> float:
    speed: float = min(SLOW_MPS, performance.speed) if now_s < plan.slow_until_s else performance.speed
    return speed


@kernel
def turn_speed(x: float, y: float, number: int, plan: Row, route: Rows, performance: Row) -> float:
    """How fast to fly through a stop, coming from x, y."""
    stop = route[number]
    waits = number == plan.entry and math.isfinite(plan.blocked_within_m)
    if (
        number + 1 >= plan.steps
        or stop.settles
        or stop.wait_s
        or waits
        or stop.role == Role.RUN_UP
        or stop.role == Role.SIDING
    ):
        return 0.0
    following = route[number + 1]
    if following.kept and not stop.kept:  # it joins the line from rest, and perhaps from above
        return 0.0
    room = math.sqrt(performance.acceleration * length(following.x - stop.x, following.y - stop.y))
    angle = turn_share(x, y, stop.x, stop.y, following.x, following.y) * math.pi / 2
    if following.kept:
        room = min(room, math.sqrt(2 * performance.acceleration * SWING_M) / max(math.sin(angle), 1e-9))
    return float(min(room, stop.speed, following.speed, performance.speed * math.cos(angle)))


@kernel
def _must_stop(number: int, plan: Row, route: Rows) -> bool:
    """At this stop, so that touching it on a jump would not do."""
    stop, following = route[number], route[min(number + 1, int(plan.steps) - 1)]
    stays = (following.wait_s or following.lands) and length(following.x - stop.x, following.y - stop.y) < 1
    return bool(stop.settles or stop.wait_s or stays)


@kernel
def _aim(drone: Row, plan: Row, route: Rows, performance: Row, site: Row) -> None:
    """Beyond the next stop by the distance it takes to lose the turn's speed, and to the inside of the turn."""
    number = int(plan.step)
    stop = route[number]
    x, y, _ = braking_point(drone, performance, 0.0)
    distance = length(stop.x - x, stop.y - y)
    if plan.aimed:
        past_x, past_y = plan.aim_x - stop.x, plan.aim_y - stop.y
        radius = arrival_radius(stop, performance, site)
        missed = (drone.x - stop.x) * past_x + (drone.y - stop.y) * past_y > radius * length(past_x, past_y)
        if missed or (
            length(plan.aim_x - drone.x, plan.aim_y - drone.y) < 1 + site.error and length(drone.vx, drone.vy) < 0.3
        ):
            plan.aim_x, plan.aim_y = stop.x, stop.y
        return
    plan.aim_x, plan.aim_y = stop.x, stop.y
    plan.aimed = distance < AIM_FIXED_M + length(drone.vx, drone.vy) * site.round_trip_s
    if distance < 1 or number + 1 >= plan.steps or stop.settles or Role.SIDESTEP <= stop.role <= Role.SIDING:
        return
    along_x, along_y = (stop.x - x) / distance, (stop.y - y) / distance
    beyond = stopping_distance(turn_speed(x, y, number, plan, route, performance), performance)
    following = route[number + 1]
    tight = stop.role == Role.VIA and (site.fenced or site.has_cover)
    if tight:  # there is little room to swing wide, but a gentle bend needs little
        angle = turn_share(x, y, stop.x, stop.y, following.x, following.y) * math.pi / 2
        beyond = min(beyond, TIGHT_SWING_M / max(math.sin(angle), 1e-9)) * (angle < GENTLE_BEND)
    onward = length(following.x - stop.x, following.y - stop.y)
    if onward > 1:
        inward_x, inward_y = (following.x - stop.x) / onward - along_x, (following.y - stop.y) / onward - along_y
        cut = max(0.0, arrival_radius(stop, performance, site) - 0.4 - 2 * performance.tracking_m - site.error)
        cut *= not (tight or stop.kept or following.kept or stop.wait_s)
        scale = cut / max(length(inward_x, inward_y), 0.5)
        plan.aim_x += beyond * along_x + scale * inward_x
        plan.aim_y += beyond * along_y + scale * inward_y


@kernel
def _aim_past_taken_ground(index: int, fleet: Rows, plans: Rows, stop: Row, performance: Row, site: Row) -> None:
    """No target may lie on another's ground, so a waypoint there is touched on the way to the first free ground."""
    drone, plan = fleet[index], plans[index]
    distance = length(stop.x - drone.x, stop.y - drone.y)
    if distance < 1:
        return
    east, north = (stop.x - drone.x) / distance, (stop.y - drone.y) / distance
    aim_m = beyond_m = max(0.0, (plan.aim_x - stop.x) * east + (plan.aim_y - stop.y) * north)
    moved = True
    while moved:
        moved = False
        for number in range(len(plans)):
            other, gap_m = plans[number], PARKED_GAP_M if plans[number].parked else site.separation
            gap_m = ROUNDNESS * (gap_m + 2 * performance.margin) + site.error / 3
            descends = other.mode == Mode.LANDING and fleet[number].z < drone.z
            apart_m = min(abs(fleet[number].z - drone.z), abs(other.level - plan.level))
            waits = other.over_taken_ground and apart_m > site.vertical_separation  # each may be waiting for the other
            if other.parked or descends or waits:
                enters_m, leaves_m = chord(stop.x, stop.y, east, north, other.target_x, other.target_y, gap_m)
                if enters_m < beyond_m < leaves_m:
                    beyond_m, moved = leaves_m + 0.1, True
    if beyond_m > aim_m:
        plan.has_beyond, plan.beyond_x, plan.beyond_y = 1, stop.x + beyond_m * east, stop.y + beyond_m * north


@kernel
def _stand_off(
    drone: Row, intent: Row, fleet: Rows, near: Ints, standoff_m: float, performance: Row, site: Row
) -> bool:
    """Stop short of a stationary drone in the way. Unlike closing speed, distance does not vanish during a hold."""
    run = math.inf
    for number in near:
        other = fleet[number]
        if other.airborne and abs(other.z - drone.z) < site.vertical_separation:
            if length(other.vx, other.vy) < STATIONARY_MPS and math.isfinite(
                free_run(drone, intent.x, intent.y, other, site.separation)
            ):
                run = min(run, free_run(drone, intent.x, intent.y, other, standoff_m))
    speed = length(drone.vx, drone.vy)
    stop_m = stopping_distance(speed, performance) + speed * (site.round_trip_s + 0.3)
    if run > stop_m + 0.5:
        return False
    intent.speed = 0
    return True


@kernel
def _set_intents(
    now_s: float,
    fleet: Rows,
    plans: Rows,
    routes: Rows,
    intents: Rows,
    starts: Ints,
    others: Ints,
    standoff_m: float,
    glides: bool,
    performance: Rows,
    site: Row,
) -> None:
    for index in range(len(fleet)):
        drone, plan, route, intent = fleet[index], plans[index], routes[index], intents[index]
        intent.verb, intent.mode, intent.decision = Verb.GOTO.value, plan.mode, plan.decision
        intent.x, intent.y, intent.z, intent.vertical_speed = (
            drone.x,
            drone.y,
            min(max(plan.level, plan.lowest), plan.highest),
            plan.vertical_speed,
        )
        intent.scan = now_s < plan.scan_until_s
        intent.task, intent.step, plan.standing_off = plan.task, plan.steps_done, 0
        if plan.mode == Mode.TAKEOFF:
            intent.verb, intent.speed = Verb.TAKEOFF.value, performance[index].speed
            intent.x, intent.y = plan.spot_x, plan.spot_y
        elif not plan.airborne:
            intent.verb = Verb.STAY.value
            intent.mode = Mode.CRASHED.value if drone.mode == Mode.CRASHED else plan.mode
        elif plan.fresh and plan.mode != Mode.HOLD and plan.step < plan.steps:
            _aim(drone, plan, route, performance[index], site)
            stop = route[int(plan.step)]
            intent.x, intent.y, intent.speed = (
                plan.aim_x,
                plan.aim_y,
                min(cruise_speed(now_s, plan, performance[index]), stop.speed),
            )
            if stop.settles and plan.settles_aside:
                intent.x, intent.y = plan.target_x, plan.target_y
            elif Role.WAYPOINT <= stop.role < Role.ZONE and not _must_stop(int(plan.step), plan, route):
                if plan.over_taken_ground and not plan.has_beyond:
                    _aim_past_taken_ground(index, fleet, plans, stop, performance[index], site)
                if plan.has_beyond:
                    intent.x, intent.y = plan.beyond_x, plan.beyond_y
                    missed = length(plan.beyond_x - drone.x, plan.beyond_y - drone.y) < 1 + site.error / 2
                    plan.has_beyond = not missed and not (plan.stuck_s > 1 and plan.last_cause == Cause.FENCE)
            if is_drawn(stop) and not plan.has_beyond:
                steer_along(drone, plan, stop, intent, performance[index], site)
            works = Role.WAYPOINT <= stop.role < Role.ZONE and (plan.on_line if stop.kept else stop.done or stop.wait_s)
            intent.on_line = (bool(works) and now_s >= plan.dodge_until_s) * (1 + stop.kept)  # 2 on a kept line
            intent.heading = stop.heading
            intent.via_corridor = plan.entry <= plan.step <= plan.exit
            if now_s < plan.dodge_until_s:
                intent.x = drone.x + DODGE_M * math.cos(plan.dodge_bearing)
                intent.y, plan.aimed = drone.y + DODGE_M * math.sin(plan.dodge_bearing), 0
            if glides and plan.blocked_within_m == 0:
                intent.speed = 0
            low = not glides or plan.keeps_height or drone.z < within_band(-math.inf, drone, plan) + FINAL_DESCENT_M
            low = (
                low or drone.z < plan.level + 1
            )  # traffic nearby keeps it from gliding down, but the column is its own
            if stop.role == Role.ZONE and low and is_over(drone, stop.x, stop.y, performance[index], site):
                intent.verb = Verb.LAND.value
            elif standoff_m:
                near = others[starts[index] : starts[index + 1]]
                plan.standing_off = _stand_off(drone, intent, fleet, near, standoff_m, performance[index], site)
        elif plan.mode == Mode.LANDING:
            intent.verb, intent.x, intent.y = Verb.LAND, plan.spot_x, plan.spot_y
            intent.speed = performance[index].speed


@kernel
def steer(
    now_s: float,
    fleet: Rows,
    plans: Rows,
    routes: Rows,
    intents: Rows,
    standoff_m: float,
    glides: bool,
    performance: Rows,
    constants: Rows,
) -> list[int]:
    """Returns the drones that begin to stand off. With `glides`, a drone comes down to the floor before it lands."""
    site = constants[0]
    starts, others = partners(drones_nearby(fleet, standoff_m + 50 if standoff_m else 0.0, True), len(fleet))
    were_standing_off = plans["standing_off"].copy()
    _set_intents(now_s, fleet, plans, routes, intents, starts, others, standoff_m, glides, performance, site)
    return [index for index in range(len(fleet)) if plans[index].standing_off > were_standing_off[index]]
