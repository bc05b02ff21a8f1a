"""Level choice: looks ahead along every route, and moves each drone to where its reserved air will meet nobody's."""

import math

import numpy as np

from reflex_supervisor.core.compiled import borrowed, kernel
from reflex_supervisor.core.energy import landing_seconds, leg_cost, stop_seconds, wind_at, winds_between
from reflex_supervisor.core.geometry import length, segments_within, stopping_distance
from reflex_supervisor.core.sweep import ascending, overlapping_pairs, partners
from reflex_supervisor.core.table import Floats, Ints, Row, Rows
from reflex_supervisor.core.vocabulary import NOBODY, Mode
from reflex_supervisor.supervisor.guidance import cruise_speed, turn_speed
from reflex_supervisor.supervisor.lines import is_drawn, within_band
from reflex_supervisor.supervisor.plans import Role

HORIZON = 11  # samples, a second apart
SLACK_M = 3.0  # for the forecast's own error
LATER_MATTERS_LESS = 0.85  # per second
OFF_LEVEL_COST = 0.06  # per level away from the preferred one, in conflicts of this second
OFF_GLIDE_COST = 0.4
CHANGE_COST = 0.03
SECOND_THOUGHT_COST = 0.35  # while the last change is still under way, since a reversal wastes seconds
CLIMB_RESERVE = 2.0
PATIENCE_S = 6.0
GLIDE_EARLY_S = 2.0
TIGHT_SPARE = 10.0  # with less, a descent begins early, since every metre of height must be kept in reserve
TIGHT_EARLY_S = 6.0
_WEIGHTS = np.array([LATER_MATTERS_LESS**second for second in range(HORIZON)])


@kernel
def _forecast(
    now_s: float, drone: Row, plan: Row, route: Rows, track: Floats, performance: Row, site: Row, winds: Rows
) -> float:
    """Fill a track with the position and the target for each second, and return when the drone is over its zone."""
    x, y, speed, number = drone.x, drone.y, length(drone.vx, drone.vy), int(plan.step)
    waiting_s = max(0.0, plan.lowest - drone.z) / performance.climb if plan.mode == Mode.TAKEOFF else 0.0
    arrival_s = 0.0 if plan.mode == Mode.LANDING else math.inf
    stays = plan.mode == Mode.HOLD or plan.mode == Mode.LANDING or not plan.fresh
    turn, through = NOBODY, 0.0
    first, end = winds_between(x, y, x, y, HORIZON * max(speed, performance.speed, 2.0), winds)
    near = winds[first:end]
    for half in range(2 * HORIZON):
        time_s, ahead_x, ahead_y = half / 2, x, y
        at_x, at_y = x, y
        if stays and speed > 0:
            ahead = stopping_distance(speed, performance) / max(length(drone.vx, drone.vy), 1e-9)
            ahead_x, ahead_y = x + ahead * drone.vx, y + ahead * drone.vy
            x, y, speed = (ahead_x, ahead_y, 0.0) if time_s > speed / performance.acceleration - 1 else (x, y, speed)
        elif not stays and number < plan.steps and time_s >= waiting_s:
            stop = route[number]
            distance = max(length(stop.x - x, stop.y - y), 1e-9)
            if number != turn:
                turn, through = number, turn_speed(x, y, number, plan, route, performance)
            limit = min(cruise_speed(now_s + time_s, plan, performance), stop.speed, wind_at(x, y, near, 0.0)[0])
            a, lag = performance.acceleration, performance.lag_s
            braked = math.sqrt((a * lag) ** 2 + 2 * a * (distance + stopping_distance(through, performance))) - a * lag
            previous, speed = speed, min(speed + a / 2, max(limit, speed - a / 2), max(braked, 2.0))
            reaching = min(limit, speed + a * 1.5)
            ahead = stopping_distance(reaching, performance) + reaching * (site.round_trip_s + 0.2)
            ahead = min(ahead, distance + stopping_distance(through, performance))
            ahead_x, ahead_y = x + (stop.x - x) * ahead / distance, y + (stop.y - y) * ahead / distance
            share = min(1.0, (previous + speed) / 4 / distance)
            x, y = x + share * (stop.x - x), y + share * (stop.y - y)
            if share == 1:
                number, speed, waiting_s = number + 1, min(speed, through), time_s + stop.wait_s
                arrival_s = min(arrival_s, time_s + 0.5) if stop.role == Role.ZONE else arrival_s
        if half % 2 == 0:
            track[half // 2] = at_x, at_y, ahead_x, ahead_y
    if math.isinf(arrival_s) and not stays and number < plan.steps and route[int(plan.steps) - 1].role == Role.ZONE:
        arrival_s = HORIZON + stop_seconds(performance.speed, performance) / 2
        for stop in route[number : int(plan.steps)]:
            arrival_s += leg_cost(x, y, stop.x, stop.y, performance.speed, performance, winds)[0]
            x, y = stop.x, stop.y
    return arrival_s


@kernel
def _bounds(track: Floats) -> tuple[float, float, float, float]:
    west, south, east, north = math.inf, math.inf, -math.inf, -math.inf
    for x, y, ahead_x, ahead_y in track:
        west, east = min(west, x, ahead_x), max(east, x, ahead_x)
        south, north = min(south, y, ahead_y), max(north, y, ahead_y)
    return west, south, east, north


@kernel
def _heights(
    drone: Row, level: float, arrival_s: float, time_s: float, performance: Row, site: Row
) -> tuple[float, float]:
    """The heights that a drone holds after some time, making for a level and landing on arrival."""
    rate = performance.climb if level > drone.z else -performance.descent
    z = drone.z + rate * min(time_s, arrival_s, (level - drone.z) / rate)
    if time_s >= arrival_s:
        if time_s - arrival_s > landing_seconds(z - drone.ground, performance, site):
            return math.inf, -math.inf
        return -math.inf, z - performance.descent * max(0.0, time_s - arrival_s - 1)
    ahead = z + rate * (2 * performance.vertical_lag_s + site.round_trip_s + 0.8)
    levels = (ahead - site.cruise) / site.level_step
    if rate > 0:
        return z, min(level, site.cruise + math.ceil(levels) * site.level_step)
    return max(level, site.cruise + math.floor(levels) * site.level_step), z


@kernel
def meetings_of(
    index: int,
    near: Ints,
    fleet: Rows,
    plans: Rows,
    tracks: Floats,
    arrivals_s: Floats,
    performance: Rows,
    site: Row,
    meetings: Floats,
) -> int:
    """Fill in and count the times that another's air is over or under this drone's: when, and the heights to shun."""
    count = 0
    for other in near:
        gap = site.separation + performance[index].margin + performance[other].margin + SLACK_M
        vertical_gap = (
            site.vertical_separation + performance[index].vertical_margin + performance[other].vertical_margin
        )
        for second in range(HORIZON):
            if segments_within(tracks[index, second], tracks[other, second], gap):
                low, high = _heights(
                    fleet[other], plans[other].level, arrivals_s[other], second, performance[other], site
                )
                meeting = meetings[count]
                meeting[0], meeting[1], meeting[2] = second, low - vertical_gap, high + vertical_gap
                count += 1
    return count


@kernel
def conflict_cost(drone: Row, level: float, meetings: Floats, performance: Row, site: Row) -> float:
    cost = 0.0
    for second, keep_above, keep_below in meetings:
        # Once over its zone it descends whatever the level, so from then on only the descent is judged.
        low, high = _heights(drone, level, math.inf, second, performance, site)
        cost += _WEIGHTS[int(second)] * ((low < keep_below) & (high > keep_above))
    return cost


@kernel
def follows_route(plan: Row) -> bool:
    """One that holds at the end of its mission has a route only for later."""
    return bool(plan.step < plan.steps and not (plan.finished and plan.mode == Mode.HOLD))


@kernel
def preference(
    now_s: float, drone: Row, plan: Row, route: Rows, arrival_s: float, performance: Row, site: Row
) -> tuple[float, float]:
    """The level that a drone would fly alone, and what each level away from it costs."""
    floor = max(plan.lowest, route[int(plan.steps) - 1].ground + site.floor) if arrival_s < math.inf else plan.lowest
    descent_s = (max(drone.z, plan.level) - floor) / performance.descent + GLIDE_EARLY_S
    descent_s += TIGHT_EARLY_S * (plan.spare < TIGHT_SPARE)
    if plan.level <= floor + site.has_relief * site.level_step / 2:  # once begun, a descent is kept up
        descent_s = max(descent_s, (site.cruise - site.floor) / performance.descent + GLIDE_EARLY_S) + TIGHT_EARLY_S
    if arrival_s <= descent_s and not plan.keeps_height:
        return floor, OFF_GLIDE_COST
    if now_s < plan.chosen_until_s:
        return plan.chosen_level, OFF_LEVEL_COST
    return (route_level(plan, route[int(plan.step)], site) if follows_route(plan) else plan.level), OFF_LEVEL_COST


@kernel
def route_level(plan: Row, stop: Row, site: Row) -> float:
    """Above the origin. At cruise the terrain is followed in whole levels, so that neighbours share them."""
    if stop.settles:
        return float(stop.z + stop.follows * stop.ground)
    ground = plan.ground_ahead if plan.keeps_height else site.level_step * round(plan.ground_ahead / site.level_step)
    return float(stop.z + stop.follows * ground)


@kernel
def lowest_level(drone: Row, plan: Row, stop: Row, site: Row) -> float:
    kept = route_level(plan, stop, site) if plan.keeps_height and follows_route(plan) else -math.inf
    return within_band(kept, drone, plan)


@kernel
def forecast_all(
    now_s: float, fleet: Rows, plans: Rows, routes: Rows, performance: Rows, site: Row, winds: Rows
) -> tuple[Floats, Floats, Ints, Ints]:
    """Each drone's track, when it is over its zone, and the others whose tracks come near, as `partners` lists them."""
    tracks, arrivals_s = np.empty((len(fleet), HORIZON, 4)), np.empty(len(fleet))
    boxes = np.empty((len(fleet), 4))
    for index in range(len(fleet)):
        boxes[index] = math.inf, math.inf, -math.inf, -math.inf
        if plans[index].airborne or plans[index].mode == Mode.TAKEOFF:
            track, reach = tracks[index], (site.separation + SLACK_M) / 2 + performance[index].margin
            arrivals_s[index] = _forecast(
                now_s, fleet[index], plans[index], routes[index], track, performance[index], site, winds
            )
            west, south, east, north = _bounds(track)
            boxes[index] = west - reach, south - reach, east + reach, north + reach
    starts, others = partners(overlapping_pairs(boxes), len(fleet))
    return tracks, arrivals_s, starts, others


@kernel
def choose_levels(
    now_s: float,
    fleet: Rows,
    plans: Rows,
    routes: Rows,
    levels: Floats,
    acts: bool,
    performance: Rows,
    site: Row,
    winds: Rows,
) -> list[int]:
    """Returns the drones that change level for traffic. Without `acts`, it only marks who is in conflict."""
    routes = borrowed(routes)
    tracks, arrivals_s, starts, others = forecast_all(now_s, fleet, plans, routes, performance, site, winds)
    changed, meetings, choices = [], np.empty((len(fleet) * HORIZON, 3)), np.append(levels, (0.0, 0.0))
    # Who yields: the fuller battery chooses first, and so clears the way for the emptier one.
    for index in ascending(np.array([-plan.battery for plan in plans])):
        drone, plan, own = fleet[index], plans[index], performance[index]
        plan.in_conflict = 0
        if not plan.fresh or plan.mode == Mode.LANDING:
            continue
        near = others[starts[index] : starts[index + 1]]
        ahead = meetings[: meetings_of(index, near, fleet, plans, tracks, arrivals_s, performance, site, meetings)]
        preferred, off_cost = preference(now_s, drone, plan, routes[index], arrivals_s[index], own, site)
        stop, is_following = routes[index, min(int(plan.step), routes.shape[1] - 1)], follows_route(plan)
        if is_following and is_drawn(stop) and plan.mode != Mode.TAKEOFF:  # the others make room
            plan.in_conflict = conflict_cost(drone, plan.level, ahead, own, site) > 0
            continue
        lowest = lowest_level(drone, plan, stop, site)
        preferred = within_band(preferred, drone, plan)
        highest = max(plan.highest, lowest)
        climb_cost = wind_at(drone.x, drone.y, winds, 0.0)[1] * own.hover_drain / own.descent
        best, least = plan.level, math.inf
        choices[-2], choices[-1] = max(preferred, lowest), plan.level
        for level in choices:
            if not lowest <= level <= highest and level != plan.level:
                continue
            cost = conflict_cost(drone, level, ahead, own, site)
            plan.in_conflict = cost > 0 if level == plan.level else plan.in_conflict
            cost += off_cost * abs(level - preferred) / site.level_step + 0.01 * (level > preferred)
            change_cost = SECOND_THOUGHT_COST if now_s < plan.level_settles_s else CHANGE_COST * (level != preferred)
            cost += change_cost * (level != plan.level)
            cost += 2 * (level > drone.z + 1 and (level - drone.z) * climb_cost > plan.spare - CLIMB_RESERVE)
            if cost < least and lowest <= level <= highest:
                best, least = level, cost
        if plan.idle_s > PATIENCE_S and plan.step < plan.steps and routes[index, int(plan.step)].settles:
            best = preferred  # the forecast is only a guess, and the backstop will say if there is no room
        if acts and best != plan.level:
            is_new, plan.level = abs(best - plan.level) > site.has_relief * site.level_step / 2, best
            if not is_new:  # it only follows the terrain
                continue
            plan.level_settles_s = now_s + site.level_step / own.descent + own.vertical_lag_s + site.round_trip_s
            if plan.in_conflict:
                changed.append(index)
    return changed
