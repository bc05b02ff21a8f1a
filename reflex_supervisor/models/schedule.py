"""Holds replies back until their time in the run, so that a model's latency counts at any speed."""

import heapq

from reflex_supervisor.core.ports import ModelReply
from reflex_supervisor.core.settings import DecisionSettings

_ROUNDING_S = 1e-9  # a sum of tenths must not miss its own tick


def late(request_id: int, deadline_s: float) -> ModelReply:
    return ModelReply(request_id, deadline_s, None, f"late: no answer within {deadline_s:g} s")


class ReplySchedule:
    def __init__(self, decisions: DecisionSettings) -> None:
        self._deadline_s = decisions.deadline_s
        self._fixed_latency_s = decisions.fixed_latency_s
        self._waiting: list[tuple[float, int, ModelReply]] = []

    def add(self, asked_s: float, reply: ModelReply) -> None:
        """Charges an answer the fixed latency, if one is set. A failure keeps the time it took."""
        if self._fixed_latency_s is not None and reply.error is None:
            reply = ModelReply(reply.id, self._fixed_latency_s, reply.body)
        if reply.latency_s > self._deadline_s:
            reply = late(reply.id, self._deadline_s)
        heapq.heappush(self._waiting, (asked_s + reply.latency_s - _ROUNDING_S, reply.id, reply))

    def release(self, now_s: float) -> list[ModelReply]:
        due = []
        while self._waiting and self._waiting[0][0] <= now_s:
            due.append(heapq.heappop(self._waiting)[2])
        return due
