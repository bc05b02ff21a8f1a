"""Asks the adviser when the model is unsure, and puts each piece of advice into one later request to the model.

That request is advice's only way in, so whatever comes of it still passes the rules and the backstop.
"""

import math
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from reflex_supervisor.core.advice import Advice, Completion, advisable, read_guidance
from reflex_supervisor.core.frames import Header
from reflex_supervisor.core.ports import ModelReply, ModelRequest
from reflex_supervisor.core.records import Decision, Event, alarm
from reflex_supervisor.core.vocabulary import Action, Verdict
from reflex_supervisor.supervisor.allowance import Allowance
from reflex_supervisor.supervisor.fleet import Fleet

DECISIONS_TOLD = 12
_HOW_TO_READ = (
    " state.advice is a slower planner's view of a few seconds ago: an action to prefer, one to avoid, and a"
    " clearance to keep. Follow it unless the present state speaks against it."
)


class _Call(NamedTuple):
    request: ModelRequest
    doubted: Decision
    epoch: float


@dataclass
class _Drone:
    recent: deque[Decision] = field(default_factory=lambda: deque(maxlen=DECISIONS_TOLD))
    may_ask_s: float = 0.0  # infinite while a call is in flight
    unused: Advice | None = None
    epoch: float = 0.0  # that the unused advice was asked in


class Escalation:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._settings = fleet, fleet.info.settings.advice
        self._indices = {name: index for index, name in enumerate(fleet.scenario.names)}
        self._drones = [_Drone() for _ in self._indices]
        self.allowance = Allowance(self._settings)
        self._open: dict[int, _Call] = {}
        self._unsent: list[ModelRequest] = []
        self._revisions: Counter[str] = Counter()
        self._alarms_raised: set[str] = set()

    def step(self, decisions: list[Decision], replies: list[ModelReply], header: Header) -> list[Event]:
        """Notes on each decision whether it asked for advice."""
        events = []
        for reply in sorted((reply for reply in replies if reply.from_adviser), key=lambda reply: reply.id):
            if call := self._open.pop(reply.id, None):
                advice = self._hear(call, reply, header)
                events.append(advice.as_event())
                if advice.error:
                    events += self._alarm_once("ADVISER_FAILED", f"{advice.error}; the model flies on without advice")
        for decision in decisions:
            if self._is_in_doubt(decision):
                if cap := self.allowance.cap_reached():
                    events += self._alarm_once("ADVICE_CAP", f"{cap} allows no more calls; the model flies on alone")
                elif self.allowance.take(self._fleet.now_s):
                    self._ask(decision)
        return events

    def take_requests(self) -> list[ModelRequest]:
        requests, self._unsent = self._unsent, []
        return requests

    def advise(self, index: int, body: bytes, offered: tuple[Action, ...]) -> tuple[bytes, int | None]:
        """The model's request with this drone's advice in it, if there is any, and that advice's id."""
        advice, self._drones[index].unused = self._usable(index), None
        if advice is None:
            return body, None
        request = orjson.loads(body)
        request["state"]["advice"] = {
            "prefer": advice.prefer if advice.prefer in offered else None,
            "avoid": advice.avoid if advice.avoid in offered else None,
            "clearance_m": advice.clearance_m,
            "age_s": round(self._fleet.now_s - advice.asked_s, 1),
        }
        request["questions"]["maneuver"]["instructions"] += _HOW_TO_READ
        return orjson.dumps(request), advice.id

    def _usable(self, index: int) -> Advice | None:
        drone, fleet = self._drones[index], self._fleet
        current = drone.unused and fleet.now_s <= drone.unused.expires_s and fleet.plans.epoch[index] == drone.epoch
        return drone.unused if current else None

    def _is_in_doubt(self, decision: Decision) -> bool:
        if decision.confidence is None or decision.verdict is Verdict.DISCARDED:
            return False
        index = self._indices[decision.drone]
        self._drones[index].recent.append(decision)
        return bool(
            decision.confidence < self._settings.threshold
            and self._drones[index].may_ask_s <= self._fleet.now_s
            and self._fleet.plans.consulted[index]
            and not self._usable(index)
        )

    def _ask(self, decision: Decision) -> None:
        index, now_s = self._indices[decision.drone], self._fleet.now_s
        drone = self._drones[index]
        body = orjson.dumps(_question(decision, drone.recent))
        request = ModelRequest(self.allowance.calls - 1, now_s, body, to_adviser=True)
        self._open[request.id] = _Call(request, decision, self._fleet.plans.epoch[index])
        self._unsent.append(request)
        drone.may_ask_s, decision.advice_asked = math.inf, request.id

    def _hear(self, call: _Call, reply: ModelReply, header: Header) -> Advice:
        request, doubted, now_s = call.request, call.doubted, self._fleet.now_s
        advice = Advice(
            id=reply.id,
            drone=doubted.drone,
            generation=header.generation,
            tick=header.seq,
            decision=doubted.id,
            confidence=doubted.confidence or 0.0,
            asked_s=request.asked_s,
            time_s=now_s,
            expires_s=request.asked_s + self._settings.lifetime_s,
            latency_s=reply.latency_s,
            request=request.body.decode(),
            reply=reply.body,
            transport_error=reply.error,
            retry_after_s=reply.retry_after_s,
        )
        advice.error = _note_guidance(advice, advisable(doubted.offered))
        self.allowance.settle(now_s, advice.cost_usd, reply.retry_after_s)
        drone = self._drones[self._indices[advice.drone]]
        drone.may_ask_s = now_s + self._settings.cooldown_s
        if not advice.error:
            self._revisions[advice.drone] += 1
            advice.revision, drone.unused, drone.epoch = self._revisions[advice.drone], advice, call.epoch
        return advice

    def _alarm_once(self, name: str, message: str) -> list[Event]:
        is_new = name not in self._alarms_raised
        self._alarms_raised.add(name)
        return [alarm(self._fleet.now_s, name, message)] if is_new else []


def _question(doubted: Decision, recent: deque[Decision]) -> dict[str, Any]:
    """What the model saw and was offered, what it made of that, and how its last decisions went."""
    request, actions = orjson.loads(doubted.request), advisable(doubted.offered)
    probabilities = doubted.probabilities or {}
    return {
        "state": request["state"],
        "actions": {action: request["questions"]["maneuver"]["criteria"][action] for action in actions},
        "probabilities": {action: probabilities.get(action, 0.0) for action in actions},
        "recent_decisions": [
            {
                "seconds_ago": round(doubted.time_s - past.time_s, 1),
                "executed": past.executed,
                "rule": past.rule,
                "confidence": past.confidence,
            }
            for past in recent
        ],
    }


def _note_guidance(advice: Advice, actions: list[str]) -> str | None:
    """Fills in what the reply says, and returns why it cannot be used."""
    try:
        completion = Completion.model_validate_json(advice.reply or "")
    except ValueError:
        return advice.transport_error or "invalid advice: the reply is unreadable"
    advice.model, advice.cost_usd = completion.model, completion.cost_usd
    if advice.transport_error:
        return advice.transport_error
    if advice.time_s > advice.expires_s:
        return f"late: it came after {advice.time_s - advice.asked_s:.1f} s"
    try:
        guidance = read_guidance(completion.content or "", actions)
    except ValueError as error:
        return str(error)
    advice.prefer, advice.avoid = guidance.prefer, guidance.avoid
    advice.clearance_m, advice.rationale = guidance.clearance_m, guidance.rationale
    return None
