"""What the standard rules would do in a drone's place, as one of the actions that a model in charge is offered."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from reflex_supervisor.core.vocabulary import Action
from reflex_supervisor.supervisor import levels
from reflex_supervisor.supervisor.choices import manoeuvres, recharge, work
from reflex_supervisor.supervisor.choices.offer import CHARGE_ACTIONS, JOB_ACTIONS
from reflex_supervisor.supervisor.dispatch.desk import JobDesk
from reflex_supervisor.supervisor.dispatch.planner import planner
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.rules import recharging, standard
from reflex_supervisor.supervisor.rules.jams import STUCK_S

ANSWER_LEAD_S = 1.3  # a rule acts at once, but a model is asked only now and then, and takes its time


def rules_choice(fleet: Fleet, index: int, offered: Mapping[str, Any], takeoff_spare: float = math.inf) -> Action:
    """Changes nothing. The most urgent of the rules that would act has its way.

    With `takeoff_spare`, and unlike the rules, a drone stops charging once it has that much and more would add no lap.
    """
    if launch := offered.get(Action.TAKE_OFF):
        is_ready = launch["spare_battery"] >= takeoff_spare and not launch["full_battery_adds_a_lap"]
        return Action.TAKE_OFF if is_ready else Action.CONTINUE
    if fleet.dispatch and work.is_free_for_work(fleet, index):
        return _errand(fleet, fleet.dispatch, index)
    if fleet.plans.airborne[index]:
        for rule in _zone, _detour, _turn, _jam, _level, _scan:
            if (action := rule(fleet, index, offered)) and action in offered:
                return action
    return Action.CONTINUE


def _errand(fleet: Fleet, desk: JobDesk, index: int) -> Action:
    errand = planner(fleet).get(index)
    if errand is None or errand.kind not in ("job", "charge"):
        return Action.CONTINUE
    number, actions = errand.number, JOB_ACTIONS if errand.kind == "job" else CHARGE_ACTIONS
    if number is None:
        number = fleet.chargers.berth(index, []).charger if fleet.chargers else 0
    offers = work.work_offers(fleet, desk, index)[1].items()
    return next((action for action, offer in offers if action in actions and offer.target == number), Action.CONTINUE)


def _zone(fleet: Fleet, index: int, offered: Collection[str]) -> Action | None:
    if Action.CHARGE_AT_1 not in offered:
        return None
    spare, claimed = recharge.spare_battery(fleet, index), recharge.claimed_zone(fleet, index)
    offers = recharge.zone_offers(fleet, index, spare)
    mission = recharging.without_landing(fleet.remaining(index)) * offers[Action.CHARGE_AT_1].target.after_the_mission
    is_short, is_lost = (
        spare < fleet.thresholds.reserve / 2,
        recharge.has_lost_its_zone(fleet, index),
    )
    spares = {action: (offer.facts or {})["spare_battery"] or 0 for action, offer in offers.items()}
    if is_short and claimed and not is_lost:
        safest = max(spares, key=spares.__getitem__)
        return safest if spares[safest] > spare + 1 else None
    if not (is_short or is_lost):
        is_due = recharge.is_ending_a_lap(fleet, index) and not claimed
        if not (is_due and mission) or recharging.can_begin(fleet, index, [*mission, *fleet.router.lap(index)]):
            return None
    site = recharging.recharge_site(fleet, index, mission) or fleet.position(index)
    others = [action for action, offer in offers.items() if offer.target.site != claimed]
    return min(others, key=lambda action: math.dist(offers[action].target.site, site), default=None)


def _detour(fleet: Fleet, index: int, offered: Collection[str]) -> Action | None:
    plan, lead_m = fleet.plans.rows[index], ANSWER_LEAD_S * fleet.airspace.performance.speed[index]
    return standard.best_detour(fleet, index) if plan.blocked_within_m <= plan.detour_notice_m + lead_m else None


def _turn(fleet: Fleet, index: int, offered: Collection[str]) -> Action | None:
    return Action.HOLD if index in fleet.turns_on_offer else None


def _jam(fleet: Fleet, index: int, offered: Collection[str]) -> Action | None:
    """The rules move whoever stands in the way of a drone that has no way around."""
    plans = fleet.plans
    if Action.MAKE_WAY in offered:
        other = manoeuvres.held_up_by(fleet, index)
        has_no_way = plans.failed_searches[other] or not plans.airborne[other] or plans.stuck_s[other] > 3 * STUCK_S
        outranks = (plans.battery[other], other) < (plans.battery[index], index)
        if has_no_way and (outranks or not plans.failed_searches[index]):
            return Action.MAKE_WAY
    return Action.GO_AROUND


def _level(fleet: Fleet, index: int, offered: Collection[str]) -> Action | None:
    if not fleet.plans.in_conflict[index]:
        return None
    plans, physics = fleet.plans.copy(), fleet.physics[1:]
    levels.choose_levels(fleet.now_s, fleet.state.rows, plans.rows, fleet.routes, fleet.airspace.levels, True, *physics)
    change = np.sign(round(plans.level[index] - fleet.plans.level[index]))
    return Action.CLIMB if change > 0 else Action.DESCEND if change < 0 else None


def _scan(fleet: Fleet, index: int, offered: Collection[str]) -> Action | None:
    return Action.SCAN
