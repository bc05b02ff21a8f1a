"""Follows each drone along its plan, and says when the plan needs attention."""

import math
from enum import IntEnum

from reflex_supervisor.core.compiled import borrowed, kernel
from reflex_supervisor.core.energy import calm_drain, landing_seconds, usable_battery
from reflex_supervisor.core.geometry import distance_to_segment, is_below_floor, length, stopping_distance
from reflex_supervisor.core.table import Row, Rows
from reflex_supervisor.core.vocabulary import NOBODY, TICK_S, WAYPOINT_RADIUS_M, Cause, Mode, Standing, Verb
from reflex_supervisor.supervisor.lines import follow_line, is_drawn, within_band
from reflex_supervisor.supervisor.plans import EITHER_WAY, Role

STATE_STALE_S = 0.5  # beyond the link's own stale limit
CHARGED = 99.9
AT_ENTRY_M = 12.0  # this near its entry, a drone can still take a detour
SETTLED_M, AT_STEP_M = 1.5, 0.4
PRECISELY_M = 1.0  # a way among drones and walls leaves little room to cut its corners
STILL_MPS = 0.7
DETOUR_NOTICE_S = 0.6  # before a drone would have to brake for the entry
FARTHEST_DETOUR_NOTICE_M = 90.0
WAITS_FOR_PARKED_S = 20.0  # on a kept line, before it passes over a parked drone
LAST_LEG_S = 12.0  # what follows a lap is settled this long before its end, in time to descend on the way


class Milestone(IntEnum):
    ORDER = 0
    READY = 1
    FOUND_ALOFT = 2
    DOWN = 3
    LAST_LEG = 4
    LAP_DONE = 5
    UNDER_WAY = 6  # at first sight, as after a restart, the vehicles echo a step of its task


@kernel
def arrival_radius(stop: Row, performance: Row, site: Row) -> float:
    """Within this of a waypoint by its telemetry, a drone is truly within the radius and the declared error."""
    if stop.role == Role.RUN_UP or stop.role == Role.SIDESTEP:
        return float(PRECISELY_M + site.error / 2)
    if stop.kept or stop.wait_s:
        return float(min(PRECISELY_M + site.error / 2 + performance.lag_s, WAYPOINT_RADIUS_M - 0.15))
    return float((site.arrival_radius if stop.ends_lap else WAYPOINT_RADIUS_M) - 0.15)


@kernel
def corridor_is_ahead(drone: Row, plan: Row) -> bool:
    at_entry = length(plan.entry_x - drone.x, plan.entry_y - drone.y) < AT_ENTRY_M
    return bool(plan.exit >= plan.step and (plan.entry >= plan.step or at_entry))


@kernel
def distance_along(drone: Row, plan: Row, route: Rows, last: float) -> float:
    x, y, distance = drone.x, drone.y, 0.0
    for stop in route[int(plan.step) : int(last) + 1]:
        x, y, distance = stop.x, stop.y, distance + length(stop.x - x, stop.y - y)
    return distance


@kernel
def _note_facts(drone: Row, plan: Row, command: Row, route: Rows, doubt: int, performance: Row, site: Row) -> None:
    # These three are the report's estimates, which leave out the wind and the touchdown.
    plan.descent_cost = (
        landing_seconds(drone.z - drone.ground, performance, site) - performance.landing_s
    ) * performance.hover_drain
    plan.landing_allowance = max(5.0, plan.descent_cost + 2)
    home_s = length(plan.pad_x - drone.x, plan.pad_y - drone.y) / performance.speed
    plan.return_cost = home_s * calm_drain(performance.speed, performance) + plan.landing_allowance
    if int(drone.readings) % 2**doubt and corridor_is_ahead(drone, plan):
        plan.blocked_within_m, speed = distance_along(drone, plan, route, plan.entry), length(drone.vx, drone.vy)
        notice_m = stopping_distance(speed, performance) + speed * (DETOUR_NOTICE_S + site.round_trip_s) + 1
        notice_m += plan.over_taken_ground * (site.separation + 2 * performance.margin)  # it cannot wait at the entry
        plan.detour_notice_m = min(notice_m, FARTHEST_DETOUR_NOTICE_M)
    still = length(drone.vx, drone.vy) < STILL_MPS and (abs(drone.vz) < 0.5 or command.cause == Cause.GROUND_TAKEN)
    plan.lost_s += TICK_S * (plan.stuck_s > 0 or plan.waits_for != NOBODY)
    waits = plan.mode == Mode.HOLD or plan.at_siding
    plan.stuck_s = plan.stuck_s + TICK_S if (_is_held_up(command) or plan.standing_off) and still and not waits else 0.0


@kernel
def _is_held_up(command: Row) -> bool:
    cause = command.cause
    return bool(
        cause == Cause.TERRAIN
        or cause == Cause.NO_LANDING
        or cause == Cause.TRAFFIC
        or cause == Cause.FENCE
        or cause == Cause.GROUND_TAKEN
        or cause == Cause.OUT_OF_REACH
    )


@kernel
def _note_grant(drone: Row, plan: Row, command: Row, plans: Rows, route: Rows, site: Row) -> None:
    granted = command.verb != Verb.NONE
    plan.target_x, plan.target_y = (command.x, command.y) if granted else (drone.x, drone.y)
    plan.parked = not drone.airborne and command.verb != Verb.TAKEOFF
    plan.over_taken_ground = command.cause == Cause.GROUND_TAKEN
    if command.cause != Cause.NONE and command.cause != Cause.HEIGHT_LIMIT:
        plan.last_cause, plan.blocker = command.cause, command.blocker
    if not drone.airborne:
        plan.stuck_s = plan.stuck_s + TICK_S if plan.mode == Mode.TAKEOFF and _is_held_up(command) else 0.0
    elif _is_held_up(command) and command.blocker != NOBODY and plan.step < plan.steps:
        parked = plans[int(command.blocker)].parked
        patient = route[int(plan.step)].kept and plan.held_on_line_s < WAITS_FOR_PARKED_S
        if parked and command.cause == Cause.TRAFFIC and not patient:
            uphill_m = max(0.0, plans[int(command.blocker)].ground_ahead - drone.ground)
            plan.least_level, plan.lifted_for_m = min(site.over_parked + uphill_m, site.ceiling), 3 * site.separation
        if command.cause == Cause.GROUND_TAKEN and route[int(plan.step)].settles and plan.stuck_s > 0:
            plan.settles_aside = 1
        if parked and route[int(plan.step)].role == Role.ZONE:
            plan.zone_in_doubt = 1


@kernel
def _has_reached(drone: Row, plan: Row, stop: Row, performance: Row, site: Row) -> bool:
    near = distance_to_segment(stop.x, stop.y, plan.last_x, plan.last_y, drone.x, drone.y)
    above_m = drone.z - within_band(stop.z + stop.follows * stop.ground, drone, plan)
    short_m = abs(above_m) if stop.settles == EITHER_WAY else -above_m * stop.settles
    settled_m = AT_STEP_M if stop.step and stop.settles == EITHER_WAY else SETTLED_M
    at_height = short_m < settled_m + site.vertical_error and (plan.on_line or not stop.kept)
    there = near <= arrival_radius(stop, performance, site) or (stop.settles and plan.settles_aside)
    if stop.role == Role.RUN_UP:
        there = there and length(drone.vx, drone.vy) < 2 * STILL_MPS
    return bool(stop.role != Role.ZONE and stop.role != Role.SIDING and there and at_height)


@kernel
def _skip_needless_stops(drone: Row, plan: Row, route: Rows, performance: Row, site: Row) -> None:
    """A waypoint counts even if it is touched on the way around something."""
    number = int(plan.step)
    while number < plan.steps and Role.SIDESTEP <= route[number].role < Role.SIDING:
        number += 1
    if plan.step < number < plan.steps and _has_reached(drone, plan, route[number], performance, site):
        plan.step = number


@kernel
def _pass_stop(plan: Row, stop: Row) -> None:
    plan.step, plan.aimed, plan.steps_done = plan.step + 1, 0, stop.step or plan.steps_done
    if stop.done:
        plan.stops_done, plan.waited_s, plan.has_line, plan.held_on_line_s = stop.done, 0, 0, 0
    if stop.role >= Role.WAYPOINT:
        plan.has_beyond = plan.settles_aside = plan.least_level = plan.failed_searches = 0
        plan.stops_reached, plan.claimed_stops = plan.stops_reached + 1, max(0.0, plan.claimed_stops - 1)


@kernel
def _is_through(elapsed_s: float, drone: Row, plan: Row, route: Rows, performance: Row, site: Row) -> bool:
    """With its next stop: it has reached it, and waited there."""
    stop, plan.on_line = route[int(plan.step)], 0
    if is_drawn(stop) and plan.mode != Mode.TAKEOFF:
        follow_line(drone, plan, stop, performance, site)
    if not _has_reached(drone, plan, stop, performance, site):
        return False
    if stop.wait_s > 0:
        stop.wait_s, plan.waited_s, plan.idle_s = max(stop.wait_s - elapsed_s, 1e-9), plan.waited_s + elapsed_s, 0
    return bool(stop.wait_s < 1e-6)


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
    constants: Rows,
) -> list[tuple[int, int]]:
    """A corridor counts as blocked while any of its last `doubt` readings does."""
    site, routes = constants[0], borrowed(routes)
    milestones = []
    for index in range(len(fleet)):
        drone, command, plan, route = fleet[index], commands[index], plans[index], routes[index]
        plan.fresh = plan.consulted = plan.on_line = 0
        plan.blocked_within_m, plan.battery = math.inf, usable_battery(drone, performance[index])
        if now_s - drone.time_s > site.stale_s + STATE_STALE_S or drone.piloted:
            continue
        if math.isinf(plan.followed_s) and drone.step and drone.task == plan.task:
            milestones.append((Milestone.UNDER_WAY.value, index))
        elapsed_s, plan.followed_s = min(now_s - plan.followed_s, 1.0), now_s
        plan.one_takeoff = command.standing == Standing.FLY_ONCE
        standing = Standing.FLY.value if command.standing == Standing.TAKEOFF or plan.one_takeoff else command.standing
        if standing != plan.standing:
            plan.standing = standing
            milestones.append((Milestone.ORDER.value, index))
        _note_grant(drone, plan, command, plans, route, site)
        was_airborne, plan.airborne = plan.airborne, drone.airborne
        if not drone.airborne:
            plan.has_spot, plan.spot_x, plan.spot_y = drone.mode != Mode.CRASHED, drone.x, drone.y
            ready = drone.mode == Mode.IDLE or (
                drone.mode != Mode.CRASHED and (drone.battery >= plan.ready_battery or not charges)
            )
            grounded = plan.standing != Standing.FLY or (charges and command.cause == Cause.UNAFFORDABLE)
            if was_airborne or (plan.mode == Mode.TAKEOFF and grounded):
                milestones.append((Milestone.DOWN.value, index))
            elif ready and plan.standing == Standing.FLY and plan.mode != Mode.TAKEOFF and not plan.finished:
                if now_s >= plan.launch_at_s and plan.has_work:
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
        _skip_needless_stops(drone, plan, route, performance[index], site)
        while plan.step < plan.steps and _is_through(elapsed_s, drone, plan, route, performance[index], site):
            _pass_stop(plan, route[int(plan.step)])
            if plan.step == plan.lap_end + 1:
                plan.lap_end, plan.zone_in_doubt = NOBODY, 1
                milestones.append((Milestone.LAP_DONE.value, index))
            elif plan.step == plan.work_end + 1 and plan.step < plan.steps and plan.mode == Mode.MISSION:
                plan.mode, plan.epoch, plan.zone_in_doubt = Mode.DIVERT.value, plan.epoch + 1, 1
        plan.last_x, plan.last_y = drone.x, drone.y
        if plan.mode == Mode.TAKEOFF and not is_below_floor(drone, site) and drone.z >= plan.chosen_level - SETTLED_M:
            lands = plan.steps > 0 and route[int(plan.steps) - 1].role == Role.ZONE
            plan.mode = Mode.MISSION.value if plan.step <= plan.work_end or not lands else Mode.DIVERT.value
            plan.has_spot = plan.zone_in_doubt = lands
            if lands:
                plan.spot_x, plan.spot_y = route[int(plan.steps) - 1].x, route[int(plan.steps) - 1].y
        plan.consulted = (plan.mode == Mode.MISSION or plan.mode == Mode.HOLD) and plan.standing == Standing.FLY
        plan.consulted *= plan.step < plan.steps and not plan.finished
        if plan.consulted and plan.lap_end != NOBODY and not plan.lap_end_planned:
            if distance_along(drone, plan, route, plan.lap_end) < LAST_LEG_S * performance[index].speed * 0.7:
                plan.lap_end_planned = 1
                milestones.append((Milestone.LAST_LEG.value, index))
        _note_facts(drone, plan, command, route, doubt, performance[index], site)
    return milestones
