"""What a rulebook is made of, and the rules that both books share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from reflex_supervisor.core.answers import Answers
from reflex_supervisor.core.table import Mask
from reflex_supervisor.core.vocabulary import Action
from reflex_supervisor.supervisor.actions import Ruling
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.plans import Stop
from reflex_supervisor.supervisor.situation import ALTERNATES, Situation

SHORT_CONTACT_S = 6.0


@dataclass(slots=True)
class Proposal:
    """What came back from the model."""

    answers: Answers | None  # None after a failure
    action: Action | None  # None too if the choice is no action at all
    offered: tuple[Action, ...]


Rulings = Iterator[tuple[int, Ruling]]
AnswerRule = Callable[[Situation, Proposal], Ruling | None]
TickRule = Callable[[Fleet], Rulings]


@dataclass(frozen=True)
class Rulebook:
    on_answer: Sequence[AnswerRule]  # the first that rules wins; if none does, the answer is accepted
    every_tick: Sequence[TickRule]  # likewise, for each drone
    first_route: Callable[[Fleet, int], list[Stop]]  # for a drone about to lift off
    before_lap_end: Callable[[Fleet, int], None]
    after_lap: Callable[[Fleet, int], None]
    readings_doubted: int  # a corridor counts as blocked while any of this many last readings does
    plans_ahead: bool  # wind-aware budgets, level choice, the standoff, and descending on the way
    while_holding: Callable[[Fleet, int], None] = lambda fleet, index: None  # a mission has ended in a hold


def where(mask: Mask) -> list[int]:
    indices: list[int] = mask.nonzero()[0].tolist()
    return indices


def why_unavailable(situation: Situation, proposal: Proposal) -> str | None:
    """The rule that rejects a choice which was not on offer, or has since become impossible."""
    action = proposal.action
    offered = action in proposal.offered
    if action in ALTERNATES:
        return None if offered and action in situation.detours else "ROUTE_UNAVAILABLE"
    if action is Action.LAND_AT_SITE:
        return None if offered and situation.site else "NO_SITE"
    if action is Action.CHANGE_LEVEL:
        return None if offered and situation.free_level is not None else "NO_FREE_LEVEL"
    return None if offered or action is Action.RETURN_HOME else "NOT_OFFERED"


def model_fears_conflict(situation: Situation, proposal: Proposal, lowered: bool = False) -> bool:
    """The model flies on, although its own noul or risk score says that it should yield."""
    answers, limits = proposal.answers, situation.fleet.thresholds
    if not (answers and answers.traffic_conflict and answers.collision_risk):
        return False
    noul = answers.traffic_conflict.noul + lowered * limits.hysteresis_noul
    risk = answers.collision_risk.score + lowered * limits.hysteresis_risk
    if proposal.action is Action.SLOW_FOR_TRAFFIC:
        high = noul >= limits.yield_noul_slowed or risk >= limits.yield_risk_slowed
    elif proposal.action is Action.CONTINUE:
        high = noul >= limits.yield_noul or risk >= limits.yield_risk
        if not high and (noul >= limits.yield_noul_near or risk >= limits.yield_risk_near):
            high = situation.threat is not None and situation.threat.seconds_to_contact < SHORT_CONTACT_S
    else:
        return False
    return high and situation.threat is not None and not situation.is_changing_level
