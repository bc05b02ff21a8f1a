"""The offers that get a drone past traffic and blockages."""

import math

from reflex_supervisor.core.vocabulary import NOBODY, Action, Mode
from reflex_supervisor.supervisor.actions import LEVEL_KEPT_S, with_detour
from reflex_supervisor.supervisor.choices.offer import Offer, Offers, finite
from reflex_supervisor.supervisor.dispatch.spacing import wait_its_turn
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.plans import Stop
from reflex_supervisor.supervisor.rules import jams
from reflex_supervisor.supervisor.rules.recharging import without_landing
from reflex_supervisor.supervisor.situation import ALTERNATES, Situation

HELD_UP_S = 1.0  # a shorter stop is no jam
TURN_OFFERED_S = 1.5  # later, it would be past the place to wait
OUTRANKS_DESCENT_S = 5.0  # for so long, a chosen level puts off the descent to a landing


def level_offers(fleet: Fleet, index: int) -> Offers:
    offers, row = {}, fleet.level_outlooks.matrix[index].tolist()
    for action, (level, first_s, conflicts) in (Action.CLIMB, row[3:6]), (Action.DESCEND, row[6:9]):
        if math.isfinite(level):
            facts = {
                "change_m": round(level - row[0]),
                "conflict_in_s": finite(first_s),
                "conflict_lasts_s": round(conflicts),
            }
            offers[action] = Offer(f"Fly on at the level of {level:g} m", facts, _take_level, level)
    return offers


def _take_level(fleet: Fleet, index: int, level: float) -> bool:
    plan = fleet.plans.rows[index]
    plan.level = plan.chosen_level = level
    plan.chosen_until_s = fleet.now_s + LEVEL_KEPT_S if plan.keeps_height else math.inf
    plan.level_settles_s = fleet.now_s + OUTRANKS_DESCENT_S
    return True


def detour_offers(situation: Situation) -> Offers:
    fleet, index = situation.fleet, situation.index
    if not math.isfinite(fleet.plans.blocked_within_m.item(index)):
        return {}
    offers = {}
    for action, detour in zip(ALTERNATES, fleet.router.detours(index), strict=False):
        spare = fleet.spare_after(index, without_landing(with_detour(fleet, index, action)))
        facts = {
            "adds_s": round(detour.seconds),
            "adds_battery": round(detour.battery),
            "spare_battery": round(spare, 1),
        }
        offers[action] = Offer("Bypass the corridor", facts, _take_detour, action)
    return offers


def _take_detour(fleet: Fleet, index: int, alternate: Action) -> bool:
    if Situation(fleet, index).to_corridor_m is None:
        return False
    fleet.set_route(index, with_detour(fleet, index, alternate))
    return True


def note_turns(fleet: Fleet) -> None:
    """At shared stops, such as a depot. Whether a drone waits for its turn is the model's choice."""
    if fleet.dispatch:
        booked = {index: (wait, fleet.now_s + TURN_OFFERED_S) for index, wait in fleet.dispatch.book_turns().items()}
        fleet.turns_on_offer = {at: turn for at, turn in fleet.turns_on_offer.items() if turn[1] > fleet.now_s} | booked


def turn_offers(fleet: Fleet, index: int) -> Offers:
    if index not in fleet.turns_on_offer or not fleet.plans.consulted.item(index):
        return {}
    wait = fleet.turns_on_offer[index][0]
    facts = {"next_stop_is_taken": True, "waits_s": round(wait.wait_s)}
    return {Action.HOLD: Offer("Hover short of the next stop until the drone there has left", facts, _wait, wait)}


def _wait(fleet: Fleet, index: int, wait: Stop) -> bool:
    fleet.turns_on_offer.pop(index, None)
    wait_its_turn(fleet, index, wait)
    return True


def jam_offers(fleet: Fleet, index: int) -> Offers:
    plans, offers = fleet.plans, {}
    if plans.stuck_s.item(index) > HELD_UP_S and plans.step.item(index) < plans.steps.item(index):
        facts = {"failed_searches": round(plans.failed_searches.item(index))}
        offers[Action.GO_AROUND] = Offer("Seek a way around what holds this drone up", facts, _go_around)
    if plans.waits_for.item(index) == NOBODY and (other := held_up_by(fleet, index)) != NOBODY:
        theirs = plans.rows[other]
        facts = {
            "drone": other + 1,
            "has_waited_s": round(theirs.stuck_s),
            "its_failed_searches": round(theirs.failed_searches),
            "is_taking_off": bool(theirs.mode == Mode.TAKEOFF.value),
            "has_less_battery": bool((theirs.battery, other) < (plans.battery.item(index), index)),
        }
        offers[Action.MAKE_WAY] = Offer(
            "Move aside, and wait until this other drone has passed", facts, jams.yield_to, other
        )
    return offers


def held_up_by(fleet: Fleet, index: int) -> int:
    """The drone that has waited longest for this one, or NOBODY."""
    waits_s = fleet.plans.stuck_s * (fleet.plans.blocker == index)
    other = int(waits_s.argmax())
    return other if waits_s[other] > HELD_UP_S else NOBODY


def _go_around(fleet: Fleet, index: int, _: None) -> bool:
    return jams.go_around(fleet, index)
