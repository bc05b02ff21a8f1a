"""Asks the model about each drone in turn, and arbitrates what comes back."""

import math
from typing import NamedTuple

import numpy as np

from reflex_supervisor.core.answers import Asked, Reply, read_answers
from reflex_supervisor.core.frames import Header
from reflex_supervisor.core.ports import ModelReply, ModelRequest
from reflex_supervisor.core.rate_limit import RateLimiter
from reflex_supervisor.core.records import Decision, Event
from reflex_supervisor.core.vocabulary import TICK_S, Action, Verdict
from reflex_supervisor.supervisor.actions import Ruling, execute
from reflex_supervisor.supervisor.briefing import Briefer
from reflex_supervisor.supervisor.choices.agenda import Agenda
from reflex_supervisor.supervisor.choices.offer import Offers
from reflex_supervisor.supervisor.escalation import Escalation
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.rules.rulebook import Proposal, Rulebook, arbitrate, where
from reflex_supervisor.supervisor.situation import Situation

CONFLICT_HEAD_START_S = 5.0  # in the queue, when the rate limit leaves calls for only some
_ACTIONS = {action.value: action for action in Action}


class _OpenRequest(NamedTuple):
    drone: int
    epoch: float
    request: ModelRequest
    offers: Offers
    offered: tuple[Action, ...]
    asked: Asked
    advice: int | None


class Consultation:
    def __init__(self, fleet: Fleet, rulebook: Rulebook) -> None:
        self._fleet, self._rulebook, self._names = fleet, rulebook, fleet.scenario.names
        settings, separation = fleet.info.settings, fleet.scenario.map.separation
        self._settings = settings.decisions
        self._briefer = Briefer(settings, separation, rulebook.model_in_charge)
        self._agenda = Agenda(fleet, rulebook.model_in_charge)
        self._ticks_between = max(1, round(settings.decisions.period_s / TICK_S)) if settings.decisions.together else 1
        self._limiter = RateLimiter(settings.decisions.calls_per_minute)
        self._due_s = np.zeros(len(self._names))  # infinite while a call is in flight
        self._open: dict[int, _OpenRequest] = {}
        self._asked = 0
        self._down_since_s = math.inf
        self._gives_up = settings.link_kind.is_real
        self._escalation = Escalation(fleet) if settings.adviser != "off" else None
        self.allowance = self._escalation.allowance if self._escalation else None

    def ask(self, tick: int) -> list[ModelRequest]:
        fleet, plans, now_s = self._fleet, self._fleet.plans, self._fleet.now_s
        due = [] if tick % self._ticks_between else where((self._due_s <= now_s) & self._agenda.wanted(tick))
        if len(due) > 1:
            places = self._due_s[due] - CONFLICT_HEAD_START_S * plans.in_conflict[due]
            due = [due[place] for place in np.argsort(places, kind="stable")[: self._limiter.capacity].tolist()]
        requests = self._escalation.take_requests() if self._escalation else []
        for index in due:
            if not self._agenda.is_steered(index) or self._limiter.wait_s(now_s):
                continue
            has_a_route = self._rulebook.model_in_charge or fleet.remaining(index)
            briefing = self._briefer.request(Situation(fleet, index)) if has_a_route else None
            self._agenda.note_asked(index)
            if briefing is None:
                continue
            self._limiter.take(now_s)
            (body, offers, asked), offered = briefing, tuple(briefing.offers)
            body, advice = self._escalation.advise(index, body, offered) if self._escalation else (body, None)
            request = ModelRequest(self._asked, now_s, body)
            self._open[request.id] = _OpenRequest(index, plans.epoch[index], request, offers, offered, asked, advice)
            self._asked, self._due_s[index] = self._asked + 1, math.inf
            requests.append(request)
        return requests

    def hear(self, replies: list[ModelReply], header: Header) -> tuple[list[Decision], list[Event]]:
        """The model's replies before the adviser's, so that the order in which they came makes no difference."""
        answers = (self._decide(reply, header) for reply in replies if not reply.from_adviser)
        decisions = [decision for decision in answers if decision]
        return decisions, self._escalation.step(decisions, replies, header) if self._escalation else []

    def open_requests(self) -> dict[int, str]:
        return {number: self._names[question.drone] for number, question in self._open.items()}

    def _decide(self, reply: ModelReply, header: Header) -> Decision | None:
        """None for a reply to no open question."""
        question, fleet = self._open.pop(reply.id, None), self._fleet
        if question is None:
            return None
        index, request = question.drone, question.request
        self._due_s[index] = request.asked_s + self._settings.period_s - TICK_S / 2
        if reply.retry_after_s:
            self._limiter.pause(fleet.now_s, reply.retry_after_s)
        checked, error = self._check(reply, question)
        self._down_since_s = math.inf if checked else min(self._down_since_s, fleet.now_s)
        decision = Decision(
            id=reply.id,
            drone=self._names[index],
            generation=header.generation,
            tick=header.seq,
            asked_s=request.asked_s,
            time_s=fleet.now_s,
            latency_s=reply.latency_s,
            verdict=Verdict.DISCARDED,
            rule="EPOCH_CHANGED",
            executed=None,
            offered=question.offered,
            request=request.body.decode(),
            reply=reply.body,
            transport_error=reply.error,
            retry_after_s=reply.retry_after_s,
            error=error,
            advice_used=question.advice,
        )
        if checked:
            _note_answers(decision, checked)
        if fleet.plans.epoch[index] == question.epoch and self._agenda.is_steered(index):
            ruling = self._carry_out(question, self._arbitrate(question, checked))
            fleet.plans.decision[index] = reply.id
            decision.verdict, decision.rule, decision.executed = ruling.verdict, ruling.rule, ruling.action
        if decision.verdict is not Verdict.ACCEPTED:
            self._agenda.note_unsettled(index)
        return decision

    def _carry_out(self, question: _OpenRequest, ruling: Ruling) -> Ruling:
        """Returns what was done. Off its mission, only an offer that says how it is taken changes a drone's plan."""
        fleet, index, offer = self._fleet, question.drone, question.offers.get(ruling.action)
        take = offer.take if offer and ruling.verdict is Verdict.ACCEPTED else None
        if fleet.plans.consulted[index]:
            execute(fleet, index, Ruling(Action.CONTINUE) if take else ruling)
        if offer and take and not take(fleet, index, offer.target):
            return Ruling(Action.CONTINUE, "NOT_POSSIBLE", Verdict.REJECTED)
        return ruling

    def _check(self, reply: ModelReply, question: _OpenRequest) -> tuple[Reply | None, str | None]:
        if reply.error or reply.body is None:
            return None, reply.error or "empty reply"
        if reply.latency_s > self._settings.deadline_s:
            return None, f"late: {reply.latency_s:.2f} s"
        try:
            return read_answers(reply.body, question.offered, question.asked), None
        except ValueError as error:
            return None, str(error)

    def _arbitrate(self, question: _OpenRequest, reply: Reply | None) -> Ruling:
        if self._gives_up and self._fleet.now_s - self._down_since_s > self._settings.give_up_s:
            self._fleet.plans.finished[question.drone] = 1
            return Ruling(Action.RETURN_HOME, "MODEL_DOWN", Verdict.FALLBACK)
        answers, situation = reply.answers if reply else None, Situation(self._fleet, question.drone)
        action = _ACTIONS.get(answers.maneuver.choice) if answers else None
        proposal, offer = Proposal(answers, action, question.offered), question.offers.get(action) if action else None
        proposal.checks_itself = bool(offer and offer.take)
        if ruling := arbitrate(self._rulebook.on_answer, situation, proposal):
            return ruling
        assert action, "a missing or unknown choice is always ruled on"
        site = situation.site if action is Action.LAND_AT_SITE else None
        return Ruling(action, None, Verdict.ACCEPTED, offer.target if offer else None, site)


def _note_answers(decision: Decision, reply: Reply) -> None:
    answers = reply.answers
    decision.model, decision.choice = reply.model, answers.maneuver.choice
    decision.confidence, decision.probabilities = answers.maneuver.confidence, answers.maneuver.probabilities
    for question, number in answers.numbers.items():
        decision.note_answer(question, number)
