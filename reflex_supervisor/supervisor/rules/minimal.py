"""No rule chooses here: guidance flies what the model chose, and the backstop alone keeps the fleet safe."""

from reflex_supervisor.core.vocabulary import READINGS_TO_TRUST, Action, Mode, Verdict
from reflex_supervisor.supervisor.actions import Ruling
from reflex_supervisor.supervisor.choices.manoeuvres import note_turns
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.level_outlook import follow_choices
from reflex_supervisor.supervisor.plans import Stop
from reflex_supervisor.supervisor.rules import jams
from reflex_supervisor.supervisor.rules.recharging import lap_or_hop, without_landing
from reflex_supervisor.supervisor.rules.rulebook import (
    TICKS_PER_FORECAST,
    Proposal,
    Rulebook,
    SteeringRule,
    where,
)
from reflex_supervisor.supervisor.situation import Situation


def not_offered(situation: Situation, proposal: Proposal) -> Ruling | None:
    """Other books let a return home pass, and find it another zone."""
    if proposal.action is Action.RETURN_HOME and proposal.action not in proposal.offered:
        return Ruling(Action.CONTINUE, "NOT_OFFERED", Verdict.REJECTED)
    return None


def carry_out_choices(fleet: Fleet) -> list[int]:
    """Each lasts as its offer said: a hold until its time is up, a wait aside until the other has passed."""
    for index in where(fleet.plans.hold_until_s <= fleet.now_s):
        fleet.set_mode(index, Mode.MISSION)
    jams.review_claims(fleet)
    note_turns(fleet)
    (plans, *physics), outlooks = fleet.physics, fleet.level_outlooks.rows
    follow_choices(fleet.now_s, fleet.state.rows, plans, fleet.routes, fleet.airspace.levels, outlooks, *physics)
    return []


def first_route(fleet: Fleet, index: int) -> list[Stop]:
    """Its work, whatever the battery. But nothing recharges a real drone, and an approval has only one takeoff."""
    must_be_worth_it = fleet.info.settings.link_kind.is_real or fleet.plans.one_takeoff[index]
    return [] if must_be_worth_it and not without_landing(lap_or_hop(fleet, index)) else fleet.work_left(index)


def after_lap(fleet: Fleet, index: int) -> None:
    """On to the zone that the model chose, or else into the next lap."""
    if fleet.remaining(index):
        fleet.set_mode(index, Mode.DIVERT)
    else:
        fleet.set_route(index, fleet.router.lap(index))


MINIMAL = Rulebook(
    on_answer=[not_offered],
    every_tick=[],
    steering=[SteeringRule("GUIDANCE", Action.CONTINUE, carry_out_choices, TICKS_PER_FORECAST)],
    standoff=None,
    first_route=first_route,
    before_lap_end=lambda fleet, index: None,
    after_lap=after_lap,
    readings_doubted=READINGS_TO_TRUST,
    plans_ahead=True,
    dispatch=lambda fleet: {},
    model_in_charge=True,
)
