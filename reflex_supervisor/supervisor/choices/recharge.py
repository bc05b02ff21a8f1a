"""The offers by which a drone with a mission of its own ends a flight to recharge, and begins the next."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reflex_supervisor.core.energy import wind_at
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.vocabulary import Action, Mode
from reflex_supervisor.supervisor.actions import go_and_land
from reflex_supervisor.supervisor.choices.offer import CHARGE_ACTIONS, Offer, Offers
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.plans import Role, Stop
from reflex_supervisor.supervisor.rules.recharging import delay_allowance, spare_for, without_landing

SEARCHES_BEFORE_DOUBT = 2
LEAST_SPARE = 1.0  # with less, the backstop would land the drone before it got there


class Recharge(NamedTuple):
    site: Point  # where it lands, which may be to wait for:
    charger: int | None  # None where every zone charges
    after_the_mission: bool


def spare_battery(fleet: Fleet, index: int) -> float:
    """For its plan as it stands. Where only chargers charge, and it has claimed no zone, also to reach one after it."""
    spare: float = fleet.plans.spare.item(index)
    if fleet.chargers and math.isfinite(spare) and not fleet.plans.has_spot.item(index):
        return min(spare, spare_for(fleet, index, fleet.remaining(index)))
    return spare


def is_ending_a_lap(fleet: Fleet, index: int) -> bool:
    """And would go straight on to the next."""
    task = fleet.task(index) if fleet.plans.lap_end_planned.item(index) else None
    return bool(task and task.loops and fleet.plans.lap_end.item(index) >= 0)


def claimed_zone(fleet: Fleet, index: int) -> Point | None:
    last = fleet.stops_ahead(index)[-1:] if fleet.plans.has_spot.item(index) else None
    return last[0][:2] if last and last[0].role == Role.ZONE and not last[0].lands else None


def has_lost_its_zone(fleet: Fleet, index: int) -> bool:
    """Another drone has taken it, or no way leads there."""
    plans = fleet.plans
    unreachable = plans.failed_searches.item(index) >= SEARCHES_BEFORE_DOUBT and plans.mode.item(index) != Mode.MISSION
    zone = claimed_zone(fleet, index) if unreachable or plans.zone_in_doubt.item(index) else None
    is_next_on_it = zone and fleet.chargers and fleet.chargers.at(zone) is not None and fleet.chargers.is_first(index)
    return zone is not None and (unreachable or not (is_next_on_it or fleet.is_free(index, zone)))


def zone_offers(fleet: Fleet, index: int, spare: float) -> Offers:
    """Zones for after the mission; or, if the battery covers none of those, zones to leave it for."""
    is_tight = spare < fleet.thresholds.reserve
    if not (is_tight or is_ending_a_lap(fleet, index) or has_lost_its_zone(fleet, index)):
        return {}
    mission = without_landing(fleet.remaining(index))
    offers = _offers_after(fleet, index, mission, LEAST_SPARE) if mission else {}
    return _offers_after(fleet, index, [], -math.inf) if not offers and (is_tight or not mission) else offers


def _offers_after(fleet: Fleet, index: int, mission: list[Stop], least_spare: float) -> Offers:
    end = mission[-1][:2] if mission else fleet.position(index)
    restart = lap[0][:2] if (lap := fleet.router.lap(index)) else end
    claimed, chargers, offers = claimed_zone(fleet, index), fleet.chargers, {}
    effect = f"{'Finish the mission, then' if mission else 'Go straight to this zone, and'} land and recharge"
    found = _berths(fleet, index, mission, end) if chargers else _zones(fleet, index, mission, end, restart)
    affordable = ((target, spare) for target, spare in found if spare >= least_spare)
    for action, (target, spare) in zip(CHARGE_ACTIONS, affordable, strict=False):
        place, wait_s = target.site, 0.0
        if chargers and target.charger is not None:
            place, wait_s = chargers.places[target.charger], chargers.schedule()[0].item(target.charger)
        facts = {
            "finishes_mission": bool(mission),
            "distance_m": round(math.dist(end, place)),
            "on_to_next_lap_m": round(math.dist(place, restart)),
            "spare_battery": round(spare, 1) if math.isfinite(spare) else None,
            "next_lap_needs": round(fleet.router.needs_from(place, index)),
            "in_wind": wind_at(*place, fleet.airspace.winds.rows, 0.0)[0] < math.inf,
            "missions_through_it": fleet.missions_through[place],
            "is_claimed_already": target.site == claimed,
        }
        offers[action] = Offer(effect, facts | ({"free_in_s": round(wait_s)} if chargers else {}), _take_zone, target)
    return offers


def _zones(
    fleet: Fleet, index: int, mission: list[Stop], end: Point, restart: Point
) -> Iterator[tuple[Recharge, float]]:
    """The nearest free zone, and then those that lengthen the way to the next lap least; each with what it spares."""
    away_m, back_m = (np.hypot(*(fleet.zones - place).T) for place in (end, restart))
    nearest = _first_free(fleet, index, np.argsort(away_m, kind="stable").tolist(), 1)
    on_the_way = [number for number in np.argsort(away_m + back_m, kind="stable").tolist() if number not in nearest]
    for zone in map(fleet.zone, nearest + _first_free(fleet, index, on_the_way, 2 * len(CHARGE_ACTIONS))):
        yield Recharge(zone, None, bool(mission)), fleet.spare_after(index, [*mission, fleet.landing_at(index, zone)])


def _berths(fleet: Fleet, index: int, mission: list[Stop], end: Point) -> Iterator[tuple[Recharge, float]]:
    """The nearest chargers first."""
    chargers = fleet.chargers
    assert chargers
    nearest = sorted(range(len(chargers.places)), key=lambda number: math.dist(chargers.places[number], end))
    berths = (chargers.berth(index, mission, number) for number in nearest[: len(CHARGE_ACTIONS)])
    for berth in {berth.charger: berth for berth in berths}.values():
        yield Recharge(berth.site, berth.charger, bool(mission)), berth.spare


def _first_free(fleet: Fleet, index: int, numbers: list[int], most: int) -> list[int]:
    free: list[int] = []
    for number in numbers:
        if len(free) == most:
            break
        free += [number] * fleet.is_free(index, fleet.zone(number))
    return free


def _take_zone(fleet: Fleet, index: int, target: Recharge) -> bool:
    (zone, charger, after_the_mission), mission = target, without_landing(fleet.remaining(index))
    if fleet.chargers and charger is not None:  # where it has to wait depends on who has come meanwhile
        charger, zone, _ = fleet.chargers.berth(index, mission * after_the_mission, charger)
        fleet.chargers.book(index, charger)
    elif not fleet.is_free(index, zone):
        return False
    if after_the_mission and mission:
        fleet.set_route(index, [*mission, fleet.landing_at(index, zone)])
    else:
        go_and_land(fleet, index, zone, Mode.DIVERT)
    return True


def launch_offers(fleet: Fleet, index: int) -> Offers:
    """For a drone that is charging. Left alone, it lifts off when its battery is full."""
    spare = spare_for(fleet, index, fleet.work_left(index))
    if spare < fleet.thresholds.reserve:
        return {}
    lap = (
        max(fleet.spent_on(index, fleet.router.lap(index)), 1)
        if (task := fleet.task(index)) and task.loops
        else math.inf
    )
    beyond, lacking = (
        spare - fleet.thresholds.reserve - delay_allowance(fleet, index),
        100 - fleet.state.battery.item(index),
    )
    facts = {
        "spare_battery": round(spare, 1),
        "full_battery_adds_a_lap": bool((beyond + lacking) // lap > beyond // lap),
    }
    return {Action.TAKE_OFF: Offer("Stop charging, and fly the mission", facts, _launch)}


def _launch(fleet: Fleet, index: int, _: None) -> bool:
    fleet.plans.ready_battery[index] = 0
    return True
