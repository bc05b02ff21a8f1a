"""Models that a Python program hands to a `Simulation`: its own function, or answers that it gives between steps."""

from dataclasses import dataclass
from typing import Any

import orjson

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import suggest
from reflex_supervisor.core.ports import ModelReply, ModelRequest
from reflex_supervisor.core.settings import DecisionSettings
from reflex_supervisor.models.local import LocalModel, Weigh, Weights, describe_failure
from reflex_supervisor.models.schedule import ReplySchedule, never_answered
from reflex_supervisor.models.system_one import Content, Question, Request


class FunctionLink:
    """Calls the function on the loop's own thread and charges it no time, so a seed fixes the run."""

    def __init__(self, name: str, weigh: Weigh, decisions: DecisionSettings) -> None:
        self.failure: Exception | None = None  # for the caller to raise once the tick is whole
        self._model, self._schedule = LocalModel(name, weigh), ReplySchedule(decisions)

    def send(self, request: ModelRequest) -> None:
        try:
            reply = ModelReply(request.id, 0.0, self._model.answer(request.body)[0].decode())
        except Exception as error:
            self.failure = self.failure or error
            reply = ModelReply(request.id, 0.0, None, f"the model failed: {describe_failure(error)}")
        self._schedule.add(request.asked_s, reply)

    def collect(self, now_s: float) -> list[ModelReply]:
        return self._schedule.release(now_s)

    def close(self) -> None:
        pass


@dataclass(frozen=True)
class OpenRequest:
    """What a model would be told and asked about one drone."""

    state: Any
    questions: dict[str, Question]

    @property
    def actions(self) -> list[str]:
        return self.questions["maneuver"].options


class ManualLink:
    """Keeps each request until it is answered, or its deadline passes."""

    def __init__(self, decisions: DecisionSettings) -> None:
        self._deadline_s, self._schedule = decisions.deadline_s, ReplySchedule(decisions)
        self._waiting: dict[int, ModelRequest] = {}
        self._now_s = 0.0

    def send(self, request: ModelRequest) -> None:
        self._waiting[request.id] = request

    def collect(self, now_s: float) -> list[ModelReply]:
        self._now_s = now_s
        for request in [request for request in self._waiting.values() if self._age_s(request) >= self._deadline_s]:
            self._schedule.add(request.asked_s, never_answered(self._waiting.pop(request.id).id))
        return self._schedule.release(now_s)

    def close(self) -> None:
        pass

    def waiting(self) -> dict[int, OpenRequest]:
        """By the request's id."""
        parsed = {number: Request.model_validate_json(request.body) for number, request in self._waiting.items()}
        return {number: OpenRequest(request.state, request.questions) for number, request in parsed.items()}

    def answer(self, request_id: int, given: dict[str, Weights]) -> None:
        """By question. One that is left out gets its first option: no disruption, no blockage, no conflict."""
        request = self._waiting[request_id]
        asked = list(orjson.loads(request.body)["questions"])
        if unknown := next((name for name in given if name not in asked), None):
            raise InputError(f"'{unknown}' was not asked; {suggest(unknown, asked)}")
        in_turn = iter(asked)

        def weigh(state: Content, question: Question) -> Weights:
            return given.get(next(in_turn), question.options[0])

        try:
            body = LocalModel("manual", weigh).answer(request.body)[0].decode()
        except ValueError as error:
            raise InputError(str(error)) from None
        self._schedule.add(request.asked_s, ModelReply(request_id, self._age_s(request), body))
        del self._waiting[request_id]

    def _age_s(self, request: ModelRequest) -> float:
        return round(self._now_s - request.asked_s, 6)
