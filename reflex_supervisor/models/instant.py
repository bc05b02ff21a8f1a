"""Links that need no clock, socket or thread, so that the same seed gives the same run."""

from collections.abc import Callable

from reflex_supervisor.core.ports import ModelReply, ModelRequest
from reflex_supervisor.core.settings import DecisionSettings
from reflex_supervisor.models.schedule import ReplySchedule


class StandInLink:
    """Has the stand-in answer at once, and hands the answer over when the latency it drew has passed."""

    def __init__(self, answer: Callable[[bytes], tuple[bytes, float]], decisions: DecisionSettings) -> None:
        self._answer = answer
        self._schedule = ReplySchedule(decisions)

    def send(self, request: ModelRequest) -> None:
        body, latency_s = self._answer(request.body)
        self._schedule.add(request.asked_s, ModelReply(request.id, latency_s, body.decode(errors="replace")))

    def collect(self, now_s: float) -> list[ModelReply]:
        return self._schedule.release(now_s)

    def close(self) -> None:
        pass


class OutageLink:
    """Fails every call without sending it."""

    def __init__(self) -> None:
        self._failed: list[ModelReply] = []

    def send(self, request: ModelRequest) -> None:
        self._failed.append(ModelReply(request.id, 0.0, None, "outage: the scenario makes every call fail"))

    def collect(self, now_s: float) -> list[ModelReply]:
        failed, self._failed = self._failed, []
        return failed

    def close(self) -> None:
        pass
