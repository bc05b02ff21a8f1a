"""Follows each drone along its plan, and says when the plan needs attention."""

import math
from enum import IntEnum

from reflex_supervisor.core.compiled import kernel, lean_kernel
from reflex_supervisor.core.energy import calm_drain, usable_battery
from reflex_supervisor.core.geometry import distance_to_segment, is_below_floor, length, stopping_distance
from reflex_supervisor.core.table import Row, Rows
from reflex_supervisor.core.vocabulary import NOBODY, TICK_S, WAYPOINT_RADIUS_M, Cause, Mode, Standing, Verb
from reflex_supervisor.supervisor.plans import Role

STATE_STALE_S = 0.5  # beyond the link's own stale limit
CHARGED = 99.9
AT_ENTRY_M = 12.0  # this near its entry, a drone can still take a detour
SETTLED_M = 1.5
DETOUR_NOTICE_S = 0.6  # before a drone would have to brake for the entry
FARTHEST_DETOUR_NOTICE_M = 90.0
LAST_LEG_S = 12.0  # what follows a lap is settled this long before its end, in time to descend on the way


class Milestone(IntEnum):
    ORDER = 0
    READY = 1
    FOUND_ALOFT = 2
    DOWN = 3
    LAST_LEG = 4
    LAP_DONE = 5


@kernel
def arrival_radius(stop: Row, performance: Row, site: Row) -> float:
    """Within this of a waypoint by its telemetry, a drone is truly within the waypoint's radius."""
    if stop.role == Role.VIA or stop.role == Role.SIDESTEP:
        return WAYPOINT_RADIUS_M
    return float(max(1.0, (site.arrival_radius if stop.ends_lap else WAYPOINT_RADIUS_M) - 0.15 - site.error))


@kernel
def corridor_is_ahead(drone: Row, plan: Row) -> bool:
    at_entry = length(plan.entry_x - drone.x, plan.entry_y - drone.y) < AT_ENTRY_M
    return bool(plan.exit >= plan.step and (plan.entry >= plan.step or at_entry))


@lean_kernel
def distance_along(drone: Row, plan: Row, route: Rows, last: float) -> float:
    x, y, distance = drone.x, drone.y, 0.0
    for stop in route[int(plan.step) : int(last) + 1]:
        x, y, distance = stop.x, stop.y, distance + length(stop.x - x, stop.y - y)
    return distance


@lean_kernel
def _note_facts(drone: Row, plan: Row, command: Row, route: Rows, doubt: int, performance: Row, site: Row) -> None:
    plan.descent_cost = (drone.z - site.ground) / performance.descent * site.hover_drain
    home_s = length(plan.pad_x - drone.x, plan.pad_y - drone.y) / performance.speed
    plan.return_cost = home_s * calm_drain(performance.speed, site) + max(5.0, plan.descent_cost + 2)
    if int(drone.readings) % 2**doubt and corridor_is_ahead(drone, plan):
        plan.blocked_within_m, speed = distance_along(drone, plan, route, plan.entry), length(drone.vx, drone.vy)
        notice_m = stopping_distance(speed, performance) + speed * (DETOUR_NOTICE_S + site.round_trip_s) + 1
        plan.detour_notice_m = min(notice_m, FARTHEST_DETOUR_NOTICE_M)
    held = command.cause == Cause.TRAFFIC or command.cause == Cause.FENCE or plan.standing_off
    still = length(drone.vx, drone.vy) < 1 and abs(drone.vz) < 0.5
    plan.stuck_s = plan.stuck_s + TICK_S if held and still and plan.mode != Mode.HOLD else 0.0


@kernel
def _has_reached(drone: Row, plan: Row, stop: Row, performance: Row, site: Row) -> bool:
    near = distance_to_segment(stop.x, stop.y, plan.last_x, plan.last_y, drone.x, drone.y)
    at_height = (drone.z - stop.z) * stop.settles > -SETTLED_M - site.vertical_error
    return bool(stop.role != Role.ZONE and near <= arrival_radius(stop, performance, site) and at_height)


@kernel
def _is_being_landed(command: Row) -> bool:
    """Once the backstop lands a drone, at our wish or its own, no plan of ours applies."""
    recovers = command.cause == Cause.ENERGY or command.cause == Cause.OPERATOR or command.cause == Cause.STALE_INTENT
    return bool(command.verb == Verb.LAND or (command.mode == Mode.DIVERT and recovers))


@kernel
def follow(
    now_s: float,
    fleet: Rows,
    commands: Rows,
    plans: Rows,
    routes: Rows,
    doubt: int,
    charges: bool,
    performance: Rows,
    site: Row,
) -> list[tuple[int, int]]:
    """A corridor counts as blocked while any of its last `doubt` readings does."""
    milestones = []
    for index in range(len(fleet)):
        drone, command, plan, route = fleet[index], commands[index], plans[index], routes[index]
        plan.fresh = plan.consulted = 0
        plan.blocked_within_m, plan.battery = math.inf, usable_battery(drone, performance[index])
        if now_s - drone.time_s > site.stale_s + STATE_STALE_S or drone.piloted:
            continue
        plan.one_takeoff = command.standing == Standing.FLY_ONCE
        standing = Standing.FLY.value if command.standing == Standing.TAKEOFF or plan.one_takeoff else command.standing
        if standing != plan.standing:
            plan.standing = standing
            milestones.append((Milestone.ORDER.value, index))
        was_airborne, plan.airborne = plan.airborne, drone.airborne
        if not drone.airborne:
            plan.has_spot, plan.spot_x, plan.spot_y = drone.mode != Mode.CRASHED, drone.x, drone.y
            ready = drone.mode == Mode.IDLE or (
                drone.mode != Mode.CRASHED and (drone.battery >= CHARGED or not charges)
            )
            grounded = plan.standing != Standing.FLY or (charges and command.cause == Cause.UNAFFORDABLE)
            if was_airborne or (plan.mode == Mode.TAKEOFF and grounded):
                milestones.append((Milestone.DOWN.value, index))
            elif ready and plan.standing == Standing.FLY and plan.mode != Mode.TAKEOFF and not plan.finished:
                milestones.append((Milestone.READY.value, index))
            continue
        if not was_airborne and plan.mode != Mode.TAKEOFF:
            milestones.append((Milestone.FOUND_ALOFT.value, index))
            continue
        if not was_airborne:
            plan.last_x, plan.last_y = drone.x, drone.y
        if _is_being_landed(command):
            if plan.mode != Mode.LANDING:
                plan.mode, plan.epoch, plan.step = Mode.LANDING.value, plan.epoch + 1, plan.steps
                plan.hold_until_s = math.inf
            plan.has_spot, plan.spot_x, plan.spot_y = 1, command.x, command.y
        elif plan.mode == Mode.LANDING and command.verb != Verb.NONE:
            milestones.append((Milestone.FOUND_ALOFT.value, index))
        plan.fresh = 1
        while plan.step < plan.steps and _has_reached(drone, plan, route[int(plan.step)], performance[index], site):
            plan.step, plan.aimed = plan.step + 1, 0
            if plan.step == plan.lap_end + 1:
                plan.lap_end = NOBODY
                milestones.append((Milestone.LAP_DONE.value, index))
        plan.last_x, plan.last_y = drone.x, drone.y
        if plan.mode == Mode.TAKEOFF and not is_below_floor(drone, site) and drone.z >= plan.chosen_level - SETTLED_M:
            lands = plan.steps > 0 and route[int(plan.steps) - 1].role == Role.ZONE
            plan.mode = Mode.MISSION.value if plan.lap_end != NOBODY or not lands else Mode.DIVERT.value
            plan.has_spot = lands
            if lands:
                plan.spot_x, plan.spot_y = route[int(plan.steps) - 1].x, route[int(plan.steps) - 1].y
        plan.consulted = (plan.mode == Mode.MISSION or plan.mode == Mode.HOLD) and plan.standing == Standing.FLY
        plan.consulted *= plan.step < plan.steps
        if plan.consulted and plan.lap_end != NOBODY and not plan.lap_end_planned:
            if distance_along(drone, plan, route, plan.lap_end) < LAST_LEG_S * performance[index].speed * 0.7:
                plan.lap_end_planned = 1
                milestones.append((Milestone.LAST_LEG.value, index))
        _note_facts(drone, plan, command, route, doubt, performance[index], site)
    return milestones
