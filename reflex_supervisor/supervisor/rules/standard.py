"""Our rules. The model's choice stands unless it is impossible or wasteful; without one, the rules fly on alone."""

import math

import numpy as np

from reflex_supervisor.core.contacts import ContactKind
from reflex_supervisor.core.vocabulary import NOBODY, READINGS_TO_TRUST, Action, Mode, Standing, Verdict
from reflex_supervisor.supervisor.actions import Ruling, with_detour
from reflex_supervisor.supervisor.dispatch.planner import planner
from reflex_supervisor.supervisor.dispatch.spacing import wait_its_turn
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.passages import lines_barred_by
from reflex_supervisor.supervisor.plans import Stop
from reflex_supervisor.supervisor.rules import launching, recharging
from reflex_supervisor.supervisor.rules.charger_reserve import charger_reserve
from reflex_supervisor.supervisor.rules.jams import deadlock
from reflex_supervisor.supervisor.rules.planned import goal_reserve
from reflex_supervisor.supervisor.rules.rulebook import (
    TICKS_PER_FORECAST,
    Proposal,
    Rulebook,
    Rulings,
    SteeringRule,
    level_choice,
    model_fears_conflict,
    no_answer,
    twice_a_second,
    unavailable,
    where,
)
from reflex_supervisor.supervisor.rules.zones import holding_ends, plan_last_landing, zone_taken
from reflex_supervisor.supervisor.situation import ALTERNATES, Situation

FLIES_ON_S = 15.0  # after a hold has run out, so that no model can starve a drone
SCAN_WITHIN_M = 140.0


def needless_abort(situation: Situation, proposal: Proposal) -> Ruling | None:
    """The battery rules end a mission that cannot be finished; the model may end one that is tight, or walled in."""
    if proposal.action not in (Action.RETURN_HOME, Action.LAND_AT_SITE):
        return None
    fleet, index = situation.fleet, situation.index
    walled_in = math.isfinite(fleet.plans.blocked_within_m[index]) and not best_detour(fleet, index)
    if fleet.plans.spare[index] >= fleet.thresholds.reserve and not walled_in:
        return Ruling(Action.CONTINUE, "NEEDLESS_ABORT")
    return None


def landing_infeasible(situation: Situation, proposal: Proposal) -> Ruling | None:
    fleet, index = situation.fleet, situation.index
    if proposal.action is Action.RETURN_HOME:
        site = fleet.pad(index) if situation.home_is_reachable else None
    elif proposal.action is Action.LAND_AT_SITE:
        site = situation.site
    else:
        return None
    if site and _affords(fleet, index, [fleet.landing_at(index, site)]):
        return None
    return Ruling(Action.LAND_AT_SITE, "RETURN_INFEASIBLE", site=recharging.recharge_site(fleet, index, []))


def detour_infeasible(situation: Situation, proposal: Proposal) -> Ruling | None:
    fleet, index = situation.fleet, situation.index
    if proposal.action in ALTERNATES and not _affords(fleet, index, with_detour(fleet, index, proposal.action)):
        return Ruling(Action.CONTINUE, "ROUTE_UNAVAILABLE", Verdict.REJECTED)
    return None


def hold_spent(situation: Situation, proposal: Proposal) -> Ruling | None:
    if (
        proposal.action is Action.HOLD
        and situation.fleet.now_s < situation.fleet.plans.no_hold_until_s[situation.index]
    ):
        return Ruling(Action.CONTINUE, "HOLD_TIMEOUT")
    return None


def noul_yield(situation: Situation, proposal: Proposal) -> Ruling | None:
    """Once yielding, it takes clearly lower answers to stop, so that the model's jitter cannot toggle it."""
    yielding, index = situation.fleet.plans.yielding, situation.index
    yielding[index] = fears = model_fears_conflict(situation, proposal, lowered=bool(yielding[index]))
    if fears and situation.free_level is not None:
        return Ruling(Action.CHANGE_LEVEL, "NOUL_YIELD", level=situation.free_level)
    return None


def reserve(fleet: Fleet) -> Rulings:
    """Give up the cruise level, then the chosen zone, then the mission, before the backstop's reserve is touched."""
    plans = fleet.plans
    for index in where(plans.spare < fleet.thresholds.reserve / 2):
        plans.spare[index] = fleet.thresholds.reserve / 2  # judged afresh at the next assessment
        if plans.mode.item(index) == Mode.TAKEOFF:
            continue
        ahead = fleet.remaining(index)
        mission = recharging.without_landing(ahead)
        if mission and (task := fleet.task(index)) and task.resumes and recharging.cut_short(fleet, index):
            continue
        if mission and (low := recharging.at_the_floor(fleet, index, ahead)) != ahead and _affords(fleet, index, low):
            fleet.set_route(index, low)
            yield index, Ruling(Action.CHANGE_LEVEL, "RESERVE_LOW", level=float(plans.lowest[index]))
            continue
        site = recharging.recharge_site(fleet, index, mission) if mission and mission != ahead else None
        if site and _affords(fleet, index, [*mission, fleet.landing_at(index, site)]):
            fleet.set_route(index, [*mission, fleet.landing_at(index, site)])
        elif plans.mode.item(index) != Mode.DIVERT:
            site = recharging.recharge_site(fleet, index, [])
            yield index, Ruling(Action.LAND_AT_SITE, "RESERVE_LAND" if site else "NO_REACHABLE_SITE", site=site)
        elif site := fleet.cheapest_zone(index, fleet.place(index)):
            spare = fleet.spare_after(index, ahead)
            gains = fleet.spare_after(index, [fleet.landing_at(index, site)]) > spare + 1
            if gains and (spare < 0 or not (fleet.chargers or lines_barred_by(fleet, index, site))):
                yield index, Ruling(Action.LAND_AT_SITE, "EMERGENCY_DIVERT", site=site)


def better_zone(fleet: Fleet) -> Rulings:
    """Once out of the wind, a drone may afford the zone that its tight lap must begin from, and so save a hop."""
    for index, number in () if fleet.chargers else fleet.tight_starts.items():
        plan, site, last = fleet.plans.rows[index], fleet.zone(number), fleet.last_stop(index)
        recharges = plan.mode == Mode.DIVERT and plan.standing == Standing.FLY and not (plan.task or plan.one_takeoff)
        if recharges and last and last[:2] != site and not fleet.turns.are_taken(index) and fleet.is_free(index, site):
            if fleet.spare_after(index, [fleet.landing_at(index, site)]) >= fleet.thresholds.reserve:
                yield index, Ruling(Action.LAND_AT_SITE, "BETTER_ZONE", site=site)


def hold_timeout(fleet: Fleet) -> Rulings:
    for index in where(fleet.plans.hold_until_s <= fleet.now_s):
        fleet.plans.no_hold_until_s[index] = fleet.now_s + FLIES_ON_S
        yield index, Ruling(Action.CONTINUE, "HOLD_TIMEOUT")


def blocked_path(fleet: Fleet) -> Rulings:
    """Detour at the last moment that costs nothing, since the obstruction may clear until then."""
    plans = fleet.plans
    for index in where(plans.blocked_within_m <= plans.detour_notice_m):
        if plans.mode.item(index) == Mode.MISSION and (alternate := best_detour(fleet, index)):
            yield index, Ruling(alternate, "BLOCKED_PATH")


def unknown_contact(fleet: Fleet) -> Rulings:
    """An unknown that no model has scanned by now is scanned, since it must be given its widest berth until then."""
    state, contacts = fleet.state, fleet.state.contacts
    for number in where(contacts.kind == ContactKind.UNKNOWN) if len(contacts) else ():
        near = np.hypot(state.x - contacts.x[number], state.y - contacts.y[number]) < SCAN_WITHIN_M
        for index in where(near & (fleet.plans.mode == Mode.MISSION) & (fleet.plans.scan_until_s <= fleet.now_s))[:1]:
            yield index, Ruling(Action.SCAN, "UNKNOWN_CONTACT")


def spacing(fleet: Fleet) -> list[int]:
    """Drones on jobs come to a shared stop in turn."""
    waits = fleet.dispatch.book_turns() if fleet.dispatch else {}
    for index, wait in waits.items():
        wait_its_turn(fleet, index, wait)
    return list(waits)


def _affords(fleet: Fleet, index: int, stops: list[Stop]) -> bool:
    return fleet.spare_after(index, stops) >= fleet.thresholds.reserve / 2 + 0.5


def best_detour(fleet: Fleet, index: int) -> Action | None:
    """The quickest that the battery affords, recharging included."""
    if fleet.plans.exit[index] == NOBODY:
        return None
    rate = fleet.airspace.performance.charge_rate[index]
    ranked = sorted(
        zip(fleet.router.detours(index), ALTERNATES, strict=False),
        key=lambda pair: pair[0].seconds + pair[0].battery / rate,
    )
    routes = ((action, recharging.without_landing(with_detour(fleet, index, action))) for _, action in ranked)
    return next((action for action, route in routes if _affords(fleet, index, route)), None)


STANDARD = Rulebook(
    on_answer=[no_answer, unavailable, needless_abort, landing_infeasible, detour_infeasible, hold_spent, noul_yield],
    every_tick=[
        *map(twice_a_second, (zone_taken, holding_ends, goal_reserve, charger_reserve, reserve, better_zone)),
        twice_a_second(hold_timeout),
        blocked_path,
        unknown_contact,
        deadlock,
    ],
    steering=[SteeringRule("SPACING", Action.HOLD, spacing, TICKS_PER_FORECAST), level_choice(acts=True)],
    standoff="STANDOFF",
    first_route=launching.first_route,
    before_lap_end=recharging.before_lap_end,
    after_lap=recharging.after_lap,
    readings_doubted=READINGS_TO_TRUST,
    plans_ahead=True,
    while_holding=plan_last_landing,
    dispatch=planner,
)
