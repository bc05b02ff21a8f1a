"""Holds replies back until their time in the run, so that a model's latency counts at any speed."""

import heapq
import math
from dataclasses import replace

from reflex_supervisor.core.ports import ModelReply
from reflex_supervisor.core.settings import DecisionSettings

ROUNDING_S = 1e-9  # a sum of tenths must not miss its own tick


def never_answered(request_id: int) -> ModelReply:
    return ModelReply(request_id, math.inf, None)


class ReplySchedule:
    def __init__(self, decisions: DecisionSettings) -> None:
        self._deadline_s = decisions.deadline_s
        self._fixed_latency_s = decisions.fixed_latency_s
        self._waiting: list[tuple[float, int, ModelReply]] = []

    def add(self, asked_s: float, reply: ModelReply) -> None:
        if self._fixed_latency_s is not None and reply.latency_s < math.inf:
            reply = replace(reply, latency_s=self._fixed_latency_s)
        if reply.latency_s > self._deadline_s:
            error = f"late: no answer within {self._deadline_s:g} s"
            reply = ModelReply(reply.id, self._deadline_s, None, error, reply.retry_after_s)
        heapq.heappush(self._waiting, (asked_s + reply.latency_s - ROUNDING_S, reply.id, reply))

    def release(self, now_s: float) -> list[ModelReply]:
        due = []
        while self._waiting and self._waiting[0][0] <= now_s:
            due.append(heapq.heappop(self._waiting)[2])
        return due
