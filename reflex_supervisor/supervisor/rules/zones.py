"""Gives up a landing zone that is taken, out of reach, or where a parked drone would end another's mission."""

from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Mask
from reflex_supervisor.core.vocabulary import Action, Mode, Standing
from reflex_supervisor.supervisor.actions import Ruling
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.passages import lines_barred_by
from reflex_supervisor.supervisor.plans import Stop
from reflex_supervisor.supervisor.rules import recharging
from reflex_supervisor.supervisor.rules.rulebook import Rulings, where
from reflex_supervisor.supervisor.surroundings import Surroundings

SEARCHES_BEFORE_GIVING_UP = 4
ZONES_TRIED = 8
LEAST_SPARE = 2.0
HOLDING_RESERVES = 1.5


def zone_taken(fleet: Fleet) -> Rulings:
    plans = fleet.plans
    for index in where((plans.zone_in_doubt == 1) | (plans.failed_searches >= SEARCHES_BEFORE_GIVING_UP)):
        plans.zone_in_doubt[index], ahead = 0, fleet.remaining(index)
        mission = recharging.without_landing(ahead)
        if mission == ahead or plans.mode.item(index) in (Mode.TAKEOFF, Mode.LANDING) or not plans.fresh[index]:
            continue
        zone, unreachable = ahead[-1][:2], not mission and plans.failed_searches[index] >= SEARCHES_BEFORE_GIVING_UP
        # A drone may stand in others' way on its charger, since it leaves once it is full.
        charges = fleet.chargers and fleet.chargers.at(zone) is not None and not plans.finished[index]
        if not unreachable and fleet.is_free(index, zone) and (charges or not lines_barred_by(fleet, index, zone)):
            continue
        plans.failed_searches[index] = 0
        if mission:
            site = recharging.recharge_site(fleet, index, mission)
            if site is None or lines_barred_by(fleet, index, site):
                site = _harmless_zone(fleet, index, mission, zone) or site
            fleet.set_route(index, [*mission, fleet.landing_at(index, site)] if site else mission)
        elif plans.finished[index] and plans.mode.item(index) == Mode.HOLD:
            fleet.set_route(index, [fleet.landing_at(index, place_to_land(fleet, index, zone))])
        else:
            site = _by_the_chargers(fleet, index, zone) or place_to_land(fleet, index, zone)
            yield index, Ruling(Action.LAND_AT_SITE, "ZONE_TAKEN", site=site, renews_order=True)
        plans.zone_in_doubt[index] = 0


def plan_last_landing(fleet: Fleet, index: int) -> None:
    """For a drone that holds at the end of its mission, so that it leaves in time to get there."""
    site, pad = recharging.recharge_site(fleet, index, []), fleet.pad(index)
    passers = fleet.turns.passing(site, fleet.airspace.parked_gap_m) if site else []
    if not fleet.plans.finished[passers].all() and fleet.is_free(index, pad):
        site = pad if fleet.spare_after(index, [fleet.landing_at(index, pad)]) > LEAST_SPARE else site
    if site:
        fleet.set_route(index, [fleet.landing_at(index, site)])


def _by_the_chargers(fleet: Fleet, index: int, given_up: Point) -> Point | None:
    """A place from which a drone gets to its charger, or that leaves the chargers to others."""
    chargers = fleet.chargers
    if chargers is None or fleet.plans.finished[index] or fleet.is_free(index, given_up):
        return None
    site = chargers.berth(index, []).site if index in chargers.booked else chargers.parking(index)
    return site if site and fleet.spare_after(index, [fleet.landing_at(index, site)]) > 0 else None


def _harmless_zone(fleet: Fleet, index: int, mission: list[Stop], given_up: Point | None) -> Point | None:
    around = Surroundings.now(fleet, index)
    for zone in fleet.free_zones(index, ZONES_TRIED):
        if zone != given_up and fleet.spare_after(index, [*mission, fleet.landing_at(index, zone)]) > LEAST_SPARE:
            if not lines_barred_by(fleet, index, zone) and (mission or around.way_to(zone)):
                return zone
    return None


def place_to_land(fleet: Fleet, index: int, given_up: Point | None = None) -> Point:
    """A zone if there is one; else the ground that it holds, or ground aside from the ways that this would bar."""
    if zone := _harmless_zone(fleet, index, [], given_up):
        return zone
    around = Surroundings.now(fleet, index)
    barred = lines_barred_by(fleet, index, around.start)
    way = around.way_off(barred, [], fleet.airspace.parked_gap_m) if barred else None
    return way.points[-1] if way else around.start


def is_holding(fleet: Fleet) -> Mask:
    """At the end of its mission."""
    holding: Mask = (fleet.plans.finished == 1) & (fleet.plans.mode == Mode.HOLD.value)
    return holding


def holding_ends(fleet: Fleet) -> Rulings:
    """In good time to reach the zone that was chosen for it, or at once where others need the room."""
    plans = fleet.plans
    for index in where(is_holding(fleet) & (plans.standing == Standing.FLY.value) & (plans.step < plans.steps)):
        crowded = fleet.turns.is_awaited(index)
        if crowded or plans.spare[index] < HOLDING_RESERVES * fleet.thresholds.reserve:
            site = fleet.remaining(index)[-1][:2]
            yield index, Ruling(Action.LAND_AT_SITE, "MAKE_WAY" if crowded else "RESERVE_LAND", site=site)
