"""What a route costs in the wind, and which landing zone serves best. A bare `z` counts from the terrain."""

import math
from typing import Self

import numpy as np

from reflex_supervisor.core.compiled import borrowed, kernel
from reflex_supervisor.core.energy import (
    contingency_cost,
    landing_cost,
    leg_cost,
    length_inside,
    stop_seconds,
    stopping_cost,
    takeoff_cost,
    turn_cost,
    wind_at,
    winds_between,
)
from reflex_supervisor.core.geometry import braking_point, length, turn_share
from reflex_supervisor.core.table import Floats, Row, Rows, Table
from reflex_supervisor.core.vocabulary import NOBODY, PARKED_GAP_M, ROUNDNESS, Cause, Mode, Standing
from reflex_supervisor.supervisor.plans import Role

SAMPLE_M = 15.0
ASSESS_EVERY_S = 0.5
AT_EASE, AT_EASE_EVERY_S = 15.0, 2.0  # this far above the reserve, no rule depends on the exact figure
AMPLE = 40.0  # with this much to spare, no zone needs looking for
ZONES_WEIGHED = 24
STRANDED_S = 1000.0
FIRST_LOOK_M = 60.0  # for one zone; it only sets the search's speed


class Zones(Table):
    """The landing zones by number; and beside them once more from west to east, so that a search need not try all."""

    x: Floats
    y: Floats
    swept_x: Floats
    swept_y: Floats
    swept_number: Floats

    @classmethod
    def at(cls, places: Floats) -> Self:
        places = places.reshape(-1, 2)
        order = np.argsort(places[:, 0])
        return cls(np.column_stack((places, places[order], order)).astype(float, order="C"))


@kernel
def leg_budget(
    x: float,
    y: float,
    z: float,
    to_x: float,
    to_y: float,
    lands: bool,
    top_speed: float,
    performance: Row,
    site: Row,
    winds: Rows,
) -> tuple[float, float, float]:
    """Seconds, battery spent, and battery needed at the start so that the backstop never has to step in."""
    first, end = winds_between(x, y, to_x, to_y, performance.margin + 1, winds)
    winds = winds[first:end]
    seconds, spent = leg_cost(x, y, to_x, to_y, top_speed, performance, winds)
    distance = length(to_x - x, to_y - y)
    windy = False
    for wind in winds:
        windy |= length_inside(x, y, to_x, to_y, wind, performance.margin) > 0
    samples, needed = int(distance / SAMPLE_M) + 1 if windy else 1, 0.0
    for sample in range(1, samples + 1):
        share = sample / samples
        at_x, at_y = x + share * (to_x - x), y + share * (to_y - y)
        # The backstop judges a target, which lies some seconds ahead of the drone and of its descent.
        height = min(z, site.floor + site.level_step + (1 - share) * seconds * performance.descent) if lands else z
        speed = min(top_speed, wind_at(at_x, at_y, winds, 0.0)[0])
        needed = max(
            needed,
            leg_cost(x, y, at_x, at_y, top_speed, performance, winds)[1]
            + stopping_cost(at_x, at_y, speed, performance, winds)
            + contingency_cost(at_x, at_y, height, performance, site, winds),
        )
    return seconds, spent, needed


@kernel
def route_budget(
    x: float, y: float, z: float, speed: float, stops: Rows, performance: Row, site: Row, winds: Rows
) -> tuple[float, float]:
    """Battery spent on a route, and battery needed at its start."""
    spent = turn_cost(x, y, max(0.0, 1 - speed / performance.speed) / 2, performance, winds)
    needed = 0.0
    for number in range(len(stops)):
        stop = stops[number]
        lands = stops[-1].role == Role.ZONE and length(stops[-1].x - stop.x, stops[-1].y - stop.y) < 1
        stop_z = stop.z - stop.ground * (1 - stop.follows)
        height, top_speed = stop_z if number else z if lands else max(z, stop_z), min(performance.speed, stop.speed)
        delay_s = 0.0 if stop.lands and stop.role == Role.ZONE else stop.delay_s + stop.wait_s * (1 - stop.lands)
        if delay_s:
            spent += delay_s * performance.hover_drain * wind_at(stop.x, stop.y, winds, performance.margin)[1]
        _, leg_spent, leg_needed = leg_budget(x, y, height, stop.x, stop.y, lands, top_speed, performance, site, winds)
        if number == 0 or delay_s or length(stop.x - x, stop.y - y) >= 1:
            needed, spent = max(needed, spent + leg_needed), spent + leg_spent
        if stop.settles:
            spent += abs(stop_z - z) / performance.descent * performance.hover_drain
        if not lands:
            following = stops[min(number + 1, len(stops) - 1)]
            share = turn_share(x, y, stop.x, stop.y, following.x, following.y) * top_speed / performance.speed
            spent += turn_cost(stop.x, stop.y, share, performance, winds)
        x, y, z = stop.x, stop.y, stop_z
    return spent, needed


@kernel
def _claimants_within(
    x: float, y: float, within_m: float, index: int, plans: Rows, performance: Rows, site: Row
) -> list[tuple[float, float, float]]:
    """The others' spots that could bar a zone this near, each with the gap to keep from it."""
    claimants = []
    for other in range(len(plans)):
        plan = plans[other]
        # The backstop's gap, less what a parked drone's reports wander by: one of them will allow the landing.
        gap = ROUNDNESS * (PARKED_GAP_M + performance[index].margin + performance[other].margin) - site.error / 3 - 0.01
        if (max(abs(plan.spot_x - x), abs(plan.spot_y - y)) <= within_m + gap) and plan.has_spot and other != index:
            claimants.append((plan.spot_x, plan.spot_y, gap))
        if plan.mode == Mode.TAKEOFF and plan.hops and other != index:
            claimants.append((plan.hop_x, plan.hop_y, gap))
    return claimants


@kernel
def _is_claimed(x: float, y: float, claimants: list[tuple[float, float, float]]) -> bool:
    claimed = False
    for spot_x, spot_y, gap in claimants:
        claimed |= length(spot_x - x, spot_y - y) < gap
    return claimed


@kernel
def is_free(x: float, y: float, index: int, plans: Rows, performance: Rows, site: Row) -> bool:
    return not _is_claimed(x, y, _claimants_within(x, y, 0.0, index, plans, performance, site))


@kernel
def _zones_within(x: float, y: float, within_m: float, zones: Rows) -> list[tuple[float, int]]:
    """Nearest first, each after its squared distance."""
    near, first, end = [(0.0, 0)][:0], 0, len(zones)
    while first < end:
        middle = (first + end) // 2
        first, end = (middle + 1, end) if zones[middle].swept_x < x - within_m - 1 else (first, middle)
    for swept in zones[first:]:
        if swept.swept_x > x + within_m + 1:
            break
        found = (swept.swept_x - x) ** 2 + (swept.swept_y - y) ** 2, int(swept.swept_number)
        if found[0] <= within_m * within_m:
            place = len(near)
            near.append(found)
            while place and near[place - 1] > found:
                near[place], place = near[place - 1], place - 1
            near[place] = found
    return near


@kernel
def free_zones_near(
    x: float, y: float, most: int, index: int, zones: Rows, plans: Rows, performance: Rows, site: Row
) -> list[int]:
    """Nearest first."""
    within_m = FIRST_LOOK_M * math.sqrt(most)
    while True:
        near = _zones_within(x, y, within_m, zones)
        claimants = _claimants_within(x, y, within_m, index, plans, performance, site)
        found = [0][:0]
        for _, zone in near:
            if len(found) < most and not _is_claimed(zones[zone].x, zones[zone].y, claimants):
                found.append(zone)
        if len(found) == most or len(near) == len(zones):
            return found
        within_m *= 2


@kernel
def cheapest_zone(
    x: float, y: float, z: float, index: int, zones: Rows, plans: Rows, performance: Rows, site: Row, winds: Rows
) -> tuple[int, float]:
    """The free zone that needs the least battery, and how much; NOBODY if none is free."""
    best, least = NOBODY, math.inf
    for zone in free_zones_near(x, y, 5, index, zones, plans, performance, site):
        needed = leg_budget(
            x, y, z, zones[zone].x, zones[zone].y, True, performance[index].speed, performance[index], site, winds
        )[2]
        if needed < least:
            best, least = zone, needed
    return best, least


@kernel
def best_zone(
    place: Floats,
    battery: float,
    restart: Floats,
    lap_needs: float,
    index: int,
    zones: Rows,
    tolls_s: Floats,
    plans: Rows,
    fleet_performance: Rows,
    site: Row,
    winds: Rows,
) -> int:
    """The affordable zone that loses the least time between `place` and the lap's `restart`, recharging included.

    A full battery, less the way from the zone to the restart, should leave `lap_needs`.
    """
    performance, (x, y, z) = fleet_performance[index], place
    best, least = NOBODY, math.inf
    middle_x, middle_y = (x + restart[0]) / 2, (y + restart[1]) / 2
    candidates = free_zones_near(middle_x, middle_y, ZONES_WEIGHED, index, zones, plans, fleet_performance, site)
    for zone in candidates + free_zones_near(x, y, 3, index, zones, plans, fleet_performance, site):
        at_x, at_y = zones[zone].x, zones[zone].y
        there_s, there, needed = leg_budget(x, y, z, at_x, at_y, True, performance.speed, performance, site, winds)
        if needed > battery:
            continue
        back_s, back = leg_cost(at_x, at_y, restart[0], restart[1], performance.speed, performance, winds)
        # A zone at either end shares its stop with a waypoint.
        extra_stops = int(there_s > 0.1) + int(back_s > 0.1)
        stop_s = stop_seconds(performance.speed, performance)
        takeoff = takeoff_cost(at_x, at_y, performance, site, winds)
        spent = there + back + takeoff + landing_cost(at_x, at_y, site.floor, performance, site, winds)
        # Landing where it stands leaves no way on which to descend.
        descent_s = max(0.0, (z - site.floor) / performance.descent - there_s - stop_s) if z > site.cruise else 0.0
        seconds = (
            there_s
            + back_s
            + (extra_stops * stop_s + descent_s) * (1 + performance.hover_drain / performance.charge_rate)
        )
        seconds += spent / performance.charge_rate + tolls_s[zone]
        shortfall = takeoff + back + (back_s > 0.1) * stop_s * performance.hover_drain + lap_needs - 100
        seconds += STRANDED_S + 10 * shortfall if shortfall > 0 else 0.0
        if seconds < least:
            best, least = zone, seconds
    return best


@kernel
def plan_needs(
    index: int, drone: Row, stops: Rows, zones: Rows, plans: Rows, performance: Rows, site: Row, winds: Rows
) -> float:
    """For a route from here and a landing after it."""
    x, y, z = drone.x, drone.y, max(drone.z - drone.ground, site.floor)
    spent, needed = route_budget(x, y, z, length(drone.vx, drone.vy), stops, performance[index], site, winds)
    if len(stops):
        x, y, z = stops[-1].x, stops[-1].y, stops[-1].z - stops[-1].ground * (1 - stops[-1].follows)
    if not (len(stops) and stops[-1].role == Role.ZONE) and plans[index].battery - spent < 100 - AMPLE:
        onward = cheapest_zone(x, y, z, index, zones, plans, performance, site, winds)[1]
        needed = max(needed, spent + onward if math.isfinite(onward) else 0.0)
    for stop in stops:
        if stop.role == Role.EXIT:
            needed += plans[index].detour_battery
    if drone.airborne:  # whatever the plan, the backstop judges the height that the drone really has
        x, y, _ = braking_point(drone, performance[index], site.round_trip_s)
        own, z = performance[index], max(drone.z, plans[index].level) - drone.ground
        here = leg_budget(drone.x, drone.y, z, x, y, False, own.speed, own, site, winds)
        needed = max(needed, here[2])
    if drone.z - drone.ground < site.floor:
        climbed = max(0.0, drone.z - drone.ground - site.ground) / (site.floor - site.ground)
        needed += (1 - climbed) * takeoff_cost(drone.x, drone.y, performance[index], site, winds)
    return needed


@kernel
def assess(
    now_s: float,
    reserve: float,
    fleet: Rows,
    routes: Rows,
    zones: Rows,
    plans: Rows,
    performance: Rows,
    site: Row,
    winds: Rows,
) -> None:
    """Refresh what each drone has to spare."""
    routes = borrowed(routes)
    for index in range(len(fleet)):
        drone, plan = fleet[index], plans[index]
        if not plan.fresh or plan.mode == Mode.LANDING or plan.standing != Standing.FLY:
            plan.spare, plan.assess_at_s = math.inf, now_s
        elif now_s >= plan.assess_at_s:
            stops = routes[index, int(plan.step) : int(plan.steps)]
            plan.spare = plan.battery - plan_needs(index, drone, stops, zones, plans, performance, site, winds)
            if plan.last_cause == Cause.UNAFFORDABLE:  # the backstop knows better
                plan.spare, plan.last_cause = min(plan.spare, 0.0), Cause.NONE.value
            plan.assess_at_s = now_s + (AT_EASE_EVERY_S if plan.spare > reserve + AT_EASE else ASSESS_EVERY_S) - 1e-6
