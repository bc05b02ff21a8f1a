"""What a rulebook is made of, and the rules that both books share."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reflex_supervisor.core.answers import Answers
from reflex_supervisor.core.table import Mask
from reflex_supervisor.core.vocabulary import Action, Verdict
from reflex_supervisor.supervisor import levels
from reflex_supervisor.supervisor.actions import ACTIONS, BY_ITS_OFFER, Ruling
from reflex_supervisor.supervisor.dispatch.desk import Dispatcher
from reflex_supervisor.supervisor.dispatch.first_come import first_come
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.plans import Stop
from reflex_supervisor.supervisor.situation import Situation

SHORT_CONTACT_S = 6.0
TICKS_PER_FORECAST = 5


@dataclass(slots=True)
class Proposal:
    """What came back from the model."""

    answers: Answers | None  # None after a failure
    action: Action | None  # None too if the choice is no action at all
    offered: tuple[Action, ...]
    checks_itself: bool = False  # its offer finds out, as it is taken, whether it is still possible


Rulings = Iterator[tuple[int, Ruling]]
AnswerRule = Callable[[Situation, Proposal], Ruling | None]
TickRule = Callable[[Fleet], Rulings]


class SteeringRule(NamedTuple):
    """It changes the plans of the whole fleet in one pass, where a ruling for each drone would be too slow."""

    name: str
    action: Action  # what the event says that it did
    apply: Callable[[Fleet], list[int]]  # returns the drones that it acted on
    every_ticks: int = 1


@dataclass(frozen=True)
class Rulebook:
    on_answer: Sequence[AnswerRule]  # the first that rules wins; if none does, the answer is accepted
    every_tick: Sequence[TickRule]  # likewise, for each drone
    steering: Sequence[SteeringRule]  # all of them apply, after the rules above
    standoff: str | None  # the name of the rule that stops a drone short of a stationary one, or None for no such rule
    first_route: Callable[[Fleet, int], list[Stop]]  # for a drone about to lift off
    before_lap_end: Callable[[Fleet, int], None]
    after_lap: Callable[[Fleet, int], None]
    readings_doubted: int  # a corridor counts as blocked while any of this many last readings does
    plans_ahead: bool  # budgets and routes that allow for wind, and descending on the way
    while_holding: Callable[[Fleet, int], None] = lambda fleet, index: None  # a mission has ended in a hold
    dispatch: Dispatcher = first_come  # which jobs and chargers the drones without a mission take
    model_in_charge: bool = False  # it is told more, and offered the choices that rules would otherwise make

    def tick_rules(self, is_reviewing: bool) -> list[TickRule]:
        if is_reviewing:
            return [rule.rule if isinstance(rule, _AtReviews) else rule for rule in self.every_tick]
        return [rule for rule in self.every_tick if not isinstance(rule, _AtReviews)]


def twice_a_second(rule: TickRule) -> TickRule:
    """For a rule that can wait for the tick in which the batteries are assessed."""
    return _AtReviews(rule)


@dataclass(frozen=True)
class _AtReviews:
    rule: TickRule

    def __call__(self, fleet: Fleet) -> Rulings:
        return self.rule(fleet) if fleet.is_reviewing else iter(())


def where(mask: Mask) -> list[int]:
    indices: list[int] = mask.nonzero()[0].tolist()
    return indices


def why_unavailable(situation: Situation, proposal: Proposal) -> str | None:
    """The rule that rejects a choice which was not on offer, or has since become impossible."""
    action = proposal.action
    if action is None:
        return "NOT_OFFERED"
    offered = action in proposal.offered or action is Action.RETURN_HOME  # the rules find another zone if need be
    definition = BY_ITS_OFFER if proposal.checks_itself else ACTIONS.get(action, BY_ITS_OFFER)
    return None if offered and definition.is_possible(situation) else definition.rejected_as


def no_answer(situation: Situation, proposal: Proposal) -> Ruling | None:
    if proposal.answers is None or proposal.action is Action.ABSTAIN:
        return Ruling(Action.CONTINUE, "ABSTAIN" if proposal.answers else "JEV_FAILURE", Verdict.FALLBACK)
    return None


def unavailable(situation: Situation, proposal: Proposal) -> Ruling | None:
    if rule := why_unavailable(situation, proposal):
        return Ruling(Action.CONTINUE, rule, Verdict.REJECTED)
    return None


def level_choice(acts: bool) -> SteeringRule:
    """Without `acts`, it only marks who is in conflict, so that the model is asked about those drones first."""

    def apply(fleet: Fleet) -> list[int]:
        (plans, *physics), heights = fleet.physics, fleet.airspace.levels
        return levels.choose_levels(fleet.now_s, fleet.state.rows, plans, fleet.routes, heights, acts, *physics)

    return SteeringRule("LEVEL_CHOICE", Action.CHANGE_LEVEL, apply, TICKS_PER_FORECAST)


def arbitrate(rules: Sequence[AnswerRule], situation: Situation, proposal: Proposal) -> Ruling | None:
    """None accepts the answer. Whatever the rules are, a missing or impossible one is never executed."""
    for rule in rules:
        if ruling := rule(situation, proposal):
            return ruling
    return no_answer(situation, proposal) or unavailable(situation, proposal)


def model_fears_conflict(situation: Situation, proposal: Proposal, lowered: bool = False) -> bool:
    """The model flies on, although its own noul or risk score says that it should yield."""
    answers, limits = proposal.answers, situation.fleet.thresholds
    if answers is None or answers.numbers.keys().isdisjoint(("traffic_conflict", "collision_risk")):
        return False
    noul = answers.numbers.get("traffic_conflict", -math.inf) + lowered * limits.hysteresis_noul
    risk = answers.numbers.get("collision_risk", -math.inf) + lowered * limits.hysteresis_risk
    if proposal.action is Action.SLOW_FOR_TRAFFIC:
        high = noul >= limits.yield_noul_slowed or risk >= limits.yield_risk_slowed
    elif proposal.action is Action.CONTINUE:
        high = noul >= limits.yield_noul or risk >= limits.yield_risk
        if not high and (noul >= limits.yield_noul_near or risk >= limits.yield_risk_near):
            high = situation.threat is not None and situation.threat.seconds_to_contact < SHORT_CONTACT_S
    else:
        return False
    return high and situation.threat is not None and not situation.is_changing_level
