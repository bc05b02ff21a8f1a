"""All that a model in charge is told and offered about one drone, beyond what any model is."""

import math
from typing import Any

from reflex_supervisor.core.vocabulary import Action, Cause, Mode
from reflex_supervisor.supervisor.actions import ACTIONS, offered_in_words
from reflex_supervisor.supervisor.choices import manoeuvres, recharge, work
from reflex_supervisor.supervisor.choices.offer import Offer, Offers, finite
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.rules.recharging import spare_for, without_landing
from reflex_supervisor.supervisor.situation import ALTERNATES, Situation

# These have fuller offers here.
_REPLACED = (Action.CHANGE_LEVEL, *ALTERNATES, Action.ABSTAIN)
_USUAL = {action: definition for action, definition in ACTIONS.items() if action not in _REPLACED}
_ABSTAIN = {Action.ABSTAIN: Offer("None of these fits")}
_CHARGE_ON = {Action.CONTINUE: Offer("Stay, and lift off when the battery is full")}
_FLY_ON = {Action.CONTINUE: Offer("Fly on as planned")}


def menu_for(situation: Situation) -> tuple[dict[str, Any], Offers]:
    """No offers where there is nothing to choose."""
    fleet, index = situation.fleet, situation.index
    if fleet.dispatch and work.is_free_for_work(fleet, index):
        day, offers = work.work_offers(fleet, fleet.dispatch, index)
        return _whereabouts(fleet, index) | {"work": day}, offers
    if not fleet.plans.airborne.item(index):
        launches = recharge.launch_offers(fleet, index) if fleet.plans.has_work.item(index) else {}
        return _whereabouts(fleet, index), launches and _CHARGE_ON | launches | _ABSTAIN
    if fleet.plans.consulted.item(index):
        offers = {action: Offer(words) for action, words in offered_in_words(situation, _USUAL).items()}
    else:
        offers = dict(_FLY_ON)
    spare = recharge.spare_battery(fleet, index)
    offers |= (
        manoeuvres.level_offers(fleet, index)
        | manoeuvres.detour_offers(situation)
        | manoeuvres.turn_offers(fleet, index)
    )
    offers |= manoeuvres.jam_offers(fleet, index) | recharge.zone_offers(fleet, index, spare) | _ABSTAIN
    return _whereabouts(fleet, index) | _prospects(fleet, index, spare), offers


def _whereabouts(fleet: Fleet, index: int) -> dict[str, Any]:
    separation = fleet.scenario.map.separation
    return {
        "drone": index + 1,
        "position_m": [round(metres) for metres in fleet.position(index)],
        "height_above_ground_m": round(fleet.state.z.item(index) - fleet.state.ground.item(index)),
        "separation_m": [round(separation.horizontal), round(separation.vertical)],
    }


def _prospects(fleet: Fleet, index: int, spare: float) -> dict[str, Any]:
    plan, told = fleet.plans.rows[index], dict[str, Any]()
    _, first_s, conflicts, *_, to_yield = fleet.level_outlooks.matrix[index].tolist()
    if conflicts:
        told["conflict"] = {"in_s": round(first_s), "lasts_s": round(conflicts), "must_yield_for_s": round(to_yield)}
    if plan.stuck_s > 0:
        told["held_up"] = {"for_s": round(plan.stuck_s, 1), "by": Cause(int(plan.last_cause)).name}
    told["plan"] = described = {
        "spare_battery": round(spare, 1) if math.isfinite(spare) else None,
        "ends_in_a_landing": recharge.claimed_zone(fleet, index) is not None,
        "has_lost_its_zone": recharge.has_lost_its_zone(fleet, index),
        "is_making_way": bool(plan.waits_for >= 0),
        "has_just_changed_level": bool(fleet.now_s < plan.level_settles_s),
    }
    if math.isfinite(plan.blocked_within_m):
        described["must_brake_for_blockage_in_m"] = finite(plan.blocked_within_m - plan.detour_notice_m)
    if recharge.is_ending_a_lap(fleet, index) and plan.mode != Mode.DIVERT.value:
        two_laps = [*without_landing(fleet.remaining(index)), *fleet.router.lap(index)]
        described["spare_battery_after_another_lap"] = round(spare_for(fleet, index, two_laps), 1)
    return told
