"""Gives up a landing zone that is taken, out of reach, or where a parked drone would end another's mission."""

import numpy as np

from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.vocabulary import NOBODY, Action, Mode
from reflex_supervisor.supervisor.actions import Ruling
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.rules import recharging
from reflex_supervisor.supervisor.rules.rulebook import Rulings, where
from reflex_supervisor.supervisor.surroundings import Surroundings

SEARCHES_BEFORE_GIVING_UP = 4
ZONES_TRIED = 6
WAYPOINTS_WITHIN_M = 100.0  # a parked drone helps to bar no waypoint that is farther off


def zone_taken(fleet: Fleet) -> Rulings:
    plans = fleet.plans
    for index in where((plans.zone_in_doubt == 1) | (plans.failed_searches >= SEARCHES_BEFORE_GIVING_UP)):
        plans.zone_in_doubt[index], ahead = 0, fleet.remaining(index)
        mission = recharging.without_landing(ahead)
        if mission == ahead or plans.mode.item(index) in (Mode.TAKEOFF, Mode.LANDING) or not plans.fresh[index]:
            continue
        zone, unreachable = ahead[-1][:2], not mission and plans.failed_searches[index] >= SEARCHES_BEFORE_GIVING_UP
        if not unreachable and fleet.is_free(index, zone) and not _ends_a_mission(fleet, index, zone):
            continue
        plans.failed_searches[index] = 0
        if mission:
            site = recharging.recharge_site(fleet, index, mission)
            fleet.set_route(index, [*mission, fleet.landing_at(index, site)] if site else mission)
        else:
            yield index, Ruling(Action.LAND_AT_SITE, "ZONE_TAKEN", site=_other_place(fleet, index, zone))
        plans.zone_in_doubt[index] = 0


def _other_place(fleet: Fleet, index: int, given_up: Point) -> Point:
    """A zone if there is one; else the ground that it holds, or ground aside from the waypoints that this would bar."""
    around = Surroundings(fleet, index)
    for zone in fleet.free_zones(index, ZONES_TRIED):
        affordable = fleet.spare_after(index, [fleet.landing_at(index, zone)]) > 0
        if zone != given_up and affordable and not _ends_a_mission(fleet, index, zone) and around.way_to(zone):
            return zone
    if _ends_a_mission(fleet, index, around.start):
        needed = [np.array([point]) for point in _needed_near(fleet, index, around.start)]
        if way := around.way_off(needed, [], fleet.airspace.parked_gap_m):
            return way.points[-1]
    return around.start


def _needed_near(fleet: Fleet, index: int, place: Point) -> list[Point]:
    """The waypoints of the others that have yet to finish."""
    points, owners = fleet.waypoints[:, :2], fleet.waypoints[:, 2].astype(int)
    needed = (fleet.plans.finished[owners] == 0) & (owners != index)
    near = np.hypot(*(points - place).T) < fleet.airspace.parked_gap_m + WAYPOINTS_WITHIN_M
    return [(x, y) for x, y in np.unique(points[needed & near], axis=0).tolist()]


def _ends_a_mission(fleet: Fleet, index: int, place: Point) -> bool:
    """Whether, parked here for good, it would leave a waypoint that nobody can touch."""
    plans = fleet.plans
    if not plans.finished[index] or plans.lap_end[index] != NOBODY:
        return False
    staying = (plans.finished == 1) & (plans.has_spot == 1)
    staying[index] = False
    without = Surroundings(fleet, index, staying)
    staying[index], spot = True, (plans.spot_x[index], plans.spot_y[index])
    plans.spot_x[index], plans.spot_y[index] = place
    parked = Surroundings(fleet, index, staying)
    plans.spot_x[index], plans.spot_y[index] = spot
    return any(
        _is_barred(parked, point) and not _is_barred(without, point) for point in _needed_near(fleet, index, place)
    )


def _is_barred(around: Surroundings, waypoint: Point) -> bool:
    crossings = around.crossings(waypoint)
    return crossings is not None and not len(crossings)
