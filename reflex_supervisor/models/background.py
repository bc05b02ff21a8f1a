"""The link to a model that takes real time. Calls run on a thread of their own, each under one overall deadline."""

import asyncio
import concurrent.futures
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from reflex_supervisor.core.ports import ModelReply, ModelRequest
from reflex_supervisor.core.rate_limit import RateLimiter, runs_at_once
from reflex_supervisor.core.settings import DecisionSettings
from reflex_supervisor.models.schedule import ROUNDING_S, ReplySchedule, never_answered

_POLL_S = 0.05  # how soon a waiting run notices that it should stop
_MISSES_BEFORE_HINT = 5
_SLOW_MODEL = (
    "The model has yet to answer in time. For a slow one, raise decisions.deadline_s, "
    "or use --speed max --set decisions.fixed_latency_s=0.5"
)
_SLOWED = "The run is waiting for a server's limit of %g calls a minute; raise calls_per_minute if it allows more"

_log = logging.getLogger(__name__)


class CallResult(NamedTuple):
    body: str | None
    error: str | None = None
    retry_after_s: float | None = None


class Caller(Protocol):
    is_remote: bool  # and so has a provider, whose limit counts calls on the wall clock
    patience_s: float  # how long a run may stand still for an answer that is charged a fixed latency

    async def call(self, body: bytes) -> CallResult:
        """A failure is an outcome, not an exception. The link cancels the call at its deadline."""

    async def close(self) -> None: ...


@dataclass(slots=True)
class _CallInFlight:
    request: ModelRequest
    started_s: float | None  # on the wall clock; None while a run in lockstep waits for the rate limit
    reply: concurrent.futures.Future[ModelReply] = field(init=False)


class BackgroundLink:
    """In real time nothing here blocks. In lockstep, `collect` waits for every answer that could be due."""

    def __init__(
        self,
        caller: Caller,
        decisions: DecisionSettings,
        lockstep: bool,
        stop: Callable[[], bool],
        hint: str = _SLOW_MODEL,
    ) -> None:
        self._hint = hint
        self._caller = caller
        self._decisions = decisions
        self._lockstep = lockstep
        self._stop = stop
        self._wall_deadline_s = decisions.deadline_s
        if lockstep and decisions.fixed_latency_s is not None:
            self._wall_deadline_s = max(decisions.deadline_s, caller.patience_s)
        self._schedule = ReplySchedule(decisions)
        self._limiter = RateLimiter(decisions.calls_per_minute / runs_at_once.get())
        self._turn = asyncio.Lock()
        self._calls: list[_CallInFlight] = []
        self._misses = 0
        self._answered = self._said_slowed = False
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="model-link", daemon=True)
        self._thread.start()

    def send(self, request: ModelRequest) -> None:
        call = _CallInFlight(request, None if self._lockstep else time.monotonic())
        call.reply = asyncio.run_coroutine_threadsafe(self._carry(call), self._loop)
        self._calls.append(call)

    def collect(self, now_s: float) -> list[ModelReply]:
        self._calls = [call for call in self._calls if not self._settle(call, now_s - call.request.asked_s)]
        return self._schedule.release(now_s)

    def close(self) -> None:
        if self._loop.is_closed():
            return
        asyncio.run_coroutine_threadsafe(self._wind_up(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _settle(self, call: _CallInFlight, age_s: float) -> bool:
        """Schedules the call's reply, if it has one or has run out of time."""
        if self._lockstep:
            self._wait_while_it_could_be_due(call, age_s)
        if call.reply.done():
            reply = call.reply.result()
        elif age_s + ROUNDING_S >= self._decisions.deadline_s:
            call.reply.cancel()
            reply = never_answered(call.request.id)
        else:
            return False
        self._schedule.add(call.request.asked_s, reply)
        self._hint_if_always_late(reply)
        return True

    def _wait_while_it_could_be_due(self, call: _CallInFlight, age_s: float) -> None:
        """A call that has taken longer than its age is not due yet, so the run goes on and later calls overlap it."""
        fixed_latency_s = self._decisions.fixed_latency_s
        if fixed_latency_s is not None and age_s + ROUNDING_S < fixed_latency_s:
            return
        while not call.reply.done() and not self._stop():
            wait_s = _POLL_S
            if fixed_latency_s is None and call.started_s is not None:
                wait_s = min(wait_s, call.started_s + age_s - time.monotonic())
            if wait_s <= 0:
                return
            concurrent.futures.wait([call.reply], wait_s)

    def _hint_if_always_late(self, reply: ModelReply) -> None:
        self._answered |= reply.body is not None
        self._misses += reply == never_answered(reply.id)
        if self._misses == _MISSES_BEFORE_HINT and not self._answered:
            self._answered = True
            _log.warning(self._hint)

    async def _carry(self, call: _CallInFlight) -> ModelReply:
        refusal = await self._take_turn(call) if self._caller.is_remote else None
        started_s = call.started_s = call.started_s or time.monotonic()
        try:
            async with asyncio.timeout(started_s + self._wall_deadline_s - time.monotonic()):
                outcome = refusal or await self._caller.call(call.request.body)
        except TimeoutError:
            return never_answered(call.request.id)
        finished_s = time.monotonic()
        if outcome.retry_after_s and not refusal:
            self._limiter.pause(finished_s, outcome.retry_after_s)
        return ModelReply(call.request.id, finished_s - started_s, *outcome)

    async def _take_turn(self, call: _CallInFlight) -> CallResult | None:
        """Waits for the provider's limit, or refuses a call whose deadline would pass first."""
        async with self._turn:
            while not self._limiter.take(now_s := time.monotonic()):
                wait_s = self._limiter.wait_s(now_s)
                if call.started_s is not None and now_s + wait_s >= call.started_s + self._wall_deadline_s:
                    return CallResult(None, f"not sent: the rate limit allows no call for {wait_s:.1f} s", wait_s)
                if self._lockstep and not self._said_slowed:
                    self._said_slowed = True
                    _log.warning(_SLOWED, self._decisions.calls_per_minute)
                await asyncio.sleep(wait_s)
        return None

    async def _wind_up(self) -> None:
        unfinished = asyncio.all_tasks() - {asyncio.current_task()}
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)
        await self._caller.close()
        await self._loop.shutdown_asyncgens()
