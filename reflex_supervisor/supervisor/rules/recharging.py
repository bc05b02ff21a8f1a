"""When and where the standard rules recharge: as seldom as is safe, and where it loses the least time."""

import math

from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.vocabulary import ZONE_RADIUS_M, Mode
from reflex_supervisor.supervisor.actions import go_and_land
from reflex_supervisor.supervisor.chargers import Chargers
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.parts import base_near, landing_after, next_part
from reflex_supervisor.supervisor.plans import Role, Stop
from reflex_supervisor.supervisor.progress import CHARGED
from reflex_supervisor.supervisor.routing import EASY_LAP, lowered

DELAY_ALLOWANCE = 5.0  # battery points that a lap may lose to traffic, beyond the reserve, and still be finished
LAGS_LOST = 5.0  # and a sluggish vehicle loses more, by hovering for so many times its lag
WORTH_A_HOP = 1.0
ZONES_WORKED_OUT = 8


def delay_allowance(fleet: Fleet, index: int) -> float:
    performance = fleet.airspace.performance
    return float(DELAY_ALLOWANCE + LAGS_LOST * performance.lag_s.item(index) * performance.hover_drain.item(index))


def lap_or_hop(fleet: Fleet, index: int) -> list[Stop]:
    """The mission; or, if the battery cannot fly it from here, a hop to where a full one can; or nothing."""
    lap, task = fleet.work_left(index), fleet.task(index)
    if task and task.resumes:
        return _part_or_hop(fleet, index)
    if task and task.number > 0:  # a job, which was priced as it was taken
        return lap if fleet.spare_after(index, lap) >= fleet.thresholds.reserve / 2 else []
    if can_begin(fleet, index, lap):
        return lap
    if fleet.chargers:
        return _lap_or_charger(fleet, fleet.chargers, index, lap)
    site, here = recharge_site(fleet, index, []), fleet.position(index)
    if fleet.state.battery[index] <= 99:
        return [fleet.landing_at(index, site or here)]
    # Each hop from a full battery must bring the mission nearer, or there would be no end to them.
    if site and fleet.router.needs_from(site, index) < fleet.router.needs_from(here, index) - WORTH_A_HOP:
        return [fleet.landing_at(index, site)]
    ways = lap, at_the_floor(fleet, index, lap)
    return next((way for way in ways if fleet.spare_after(index, way) >= fleet.thresholds.reserve / 2), [])


def at_the_floor(fleet: Fleet, index: int, stops: list[Stop]) -> list[Stop]:
    """Every metre of height must be kept in reserve, so a tight battery goes farther low."""
    return stops if fleet.plans.keeps_height[index] else lowered(stops, float(fleet.airspace.site.floor))


def _lap_or_charger(fleet: Fleet, chargers: Chargers, index: int, lap: list[Stop]) -> list[Stop]:
    """A full battery flies a lap that leaves too little for a wait, if a charger can be kept for it meanwhile."""
    plan, here = fleet.plans.rows[index], fleet.position(index)
    if plan.one_takeoff:
        return lap if fleet.spare_after(index, lap) >= fleet.thresholds.reserve / 2 else []
    if fleet.state.battery[index] < CHARGED or chargers.at(here) is None:
        chargers.call_for_charge(index)
        return []
    needs = [fleet.router.needs_from(place, index) for place in chargers.places]
    if min(needs) < fleet.router.needs_from(here, index) - WORTH_A_HOP and chargers.move(
        index, needs.index(min(needs))
    ):
        return []
    berth = chargers.berth(index, lap)
    return [*lap, fleet.landing_at(index, berth.site)] if berth.spare >= fleet.thresholds.reserve / 2 else []


def _part_or_hop(fleet: Fleet, index: int) -> list[Stop]:
    reserve, here = fleet.thresholds.reserve, fleet.position(index)
    work = fleet.work_left(index)
    if next_part(fleet, index, reserve + DELAY_ALLOWANCE / 2) == work:  # a last few metres are not worth a flight
        return work
    if part := next_part(fleet, index, reserve + DELAY_ALLOWANCE) or next_part(fleet, index, reserve):
        return part
    base = base_near(fleet, index, fleet.work_left(index)[0][:2])
    if fleet.chargers:
        if fleet.state.battery[index] < CHARGED or not fleet.chargers.move(index, fleet.chargers.places.index(base)):
            fleet.chargers.call_for_charge(index)
        return []
    return [fleet.landing_at(index, base)] if math.dist(here, base) > 2 * ZONE_RADIUS_M else []


def cut_short(fleet: Fleet, index: int) -> bool:
    """End this flight of a task that resumes earlier than planned, at a base. False if even that is out of reach."""
    reserve, home = fleet.thresholds.reserve, [landing_after(fleet, index, [])]
    if part := next_part(fleet, index, reserve + DELAY_ALLOWANCE / 2):
        fleet.set_route(index, part)
    elif fleet.spare_after(index, home) >= reserve / 4:
        go_and_land(fleet, index, home[0][:2], Mode.DIVERT)
    else:
        return False
    return True


def before_lap_end(fleet: Fleet, index: int) -> None:
    """Claim a zone in time to descend on the way, unless another lap fits in the battery."""
    ahead = without_landing(fleet.remaining(index))
    goes_on = fleet.turns.is_up(index) and can_begin(fleet, index, [*ahead, *fleet.router.lap(index)])
    if not goes_on and (site := recharge_site(fleet, index, ahead)):
        fleet.set_route(index, [*ahead, fleet.landing_at(index, site)])


def after_lap(fleet: Fleet, index: int) -> None:
    ahead, lap = fleet.remaining(index), fleet.router.lap(index)
    if ahead and (fleet.chargers or fleet.router.needs_from(ahead[-1][:2], index) <= _easily_flown(fleet, index)):
        fleet.set_mode(index, Mode.DIVERT)
    elif ahead:  # a better zone may be in reach after all, and save a hop
        go_and_land(fleet, index, recharge_site(fleet, index, []) or ahead[-1][:2], Mode.DIVERT)
    elif fleet.turns.is_up(index) and can_begin(fleet, index, lap):
        fleet.set_route(index, lap)
    else:
        go_and_land(fleet, index, recharge_site(fleet, index, []), Mode.DIVERT)


def recharge_site(fleet: Fleet, index: int, first: list[Stop]) -> Point | None:
    """Where to land after flying these stops: the best zone that the battery affords, else the cheapest."""
    if fleet.chargers and not fleet.plans.finished[index]:
        return fleet.chargers.berth(index, first).site
    place = first[-1].place if first else fleet.place(index)
    battery = fleet.plans.battery.item(index) - fleet.spent_on(index, first) - 1.5 * fleet.thresholds.reserve
    if fleet.turns.are_taken(index) and fleet.is_free(index, pad := fleet.pad(index)):
        if (
            can_begin(fleet, index, [*first, fleet.landing_at(index, pad)])
            and fleet.router.needs_from(pad, index) < EASY_LAP
        ):
            return pad  # it may have to wait there, and is least in the way
    lap_needs = fleet.router.lap_needs(index) + fleet.thresholds.reserve + delay_allowance(fleet, index) + 1
    site = fleet.best_zone(index, place, battery, lap_needs)
    if site and lap_needs > EASY_LAP and (task := fleet.task(index)) and not task.resumes:
        site = _nearest_to_the_lap(fleet, index, first, site)
    return site or fleet.cheapest_zone(index, place)


def _nearest_to_the_lap(fleet: Fleet, index: int, first: list[Stop], site: Point) -> Point:
    """`best_zone` only estimates the way back to a lap. For one that takes the whole battery, it is worked out."""
    router, reserve = fleet.router, fleet.thresholds.reserve
    if router.needs_from(site, index) <= _easily_flown(fleet, index):
        return site
    zones = [site, *fleet.free_zones(index, ZONES_WORKED_OUT, router.lap(index)[0][:2])]
    for zone in sorted(zones, key=lambda zone: router.needs_from(zone, index) - WORTH_A_HOP * (zone == site)):
        if zone == site or fleet.spare_after(index, [*first, fleet.landing_at(index, zone)]) >= reserve:
            return zone
    return site


def _easily_flown(fleet: Fleet, index: int) -> float:
    """The most that a flight may need for a full battery to begin it without a second thought."""
    return 100 - fleet.thresholds.reserve - delay_allowance(fleet, index)


def without_landing(stops: list[Stop]) -> list[Stop]:
    return [stop for stop in stops if stop.role != Role.ZONE or stop.lands]


def can_begin(fleet: Fleet, index: int, stops: list[Stop]) -> bool:
    return spare_for(fleet, index, stops) >= fleet.thresholds.reserve + delay_allowance(fleet, index)


def spare_for(fleet: Fleet, index: int, stops: list[Stop]) -> float:
    """After these stops and a landing; at a charger, if the drone will need one."""
    spare, task = fleet.spare_after(index, stops), fleet.task(index)
    if fleet.chargers and stops and task and (task.loops or task.end == "hover"):
        spare = min(spare, fleet.chargers.spare_in_reach(index, without_landing(stops)))
    return spare
