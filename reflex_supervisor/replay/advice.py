"""The adviser's recorded replies, for the steps that heard them."""

import math
from collections.abc import Callable, Iterator

from reflex_supervisor.core.advice import Advice, advice_in
from reflex_supervisor.core.frames import Header
from reflex_supervisor.core.ports import ModelRequest
from reflex_supervisor.core.records import Event
from reflex_supervisor.core.topics import EVENTS
from reflex_supervisor.core.vocabulary import TICK_S
from reflex_supervisor.recording.reader import Run
from reflex_supervisor.replay.feeds import Feed

_SLACK_S = 1.0


class RecordedAdvice:
    def __init__(self, run: Run, goes_on_for: Callable[[int], Callable[[Header], bool]]) -> None:
        settings = run.info.settings

        def calls() -> Iterator[Advice]:
            return advice_in(run.stream(EVENTS, Event) if settings.adviser != "off" else ())

        patience_s = settings.advice.lifetime_s + _SLACK_S
        self._outlasts_a_call = goes_on_for(math.ceil(patience_s / TICK_S))
        self._by_tick = Feed(calls(), lambda item: (item.generation, item.tick), lambda item: item.time_s)
        self._by_id = Feed(calls(), lambda item: (item.generation, item.id), lambda item: item.time_s, patience_s)

    def heard_in(self, step: Header) -> list[Advice]:
        return list({item.id: item for item in self._by_tick.near(step.time_s, (step.generation, step.seq))}.values())

    def is_lost(self, request: ModelRequest, step: Header) -> bool:
        """Every call ends within the advice's lifetime, so a recording that goes on that long must hold its end."""
        return not self._by_id.near(step.time_s, (step.generation, request.id)) and self._outlasts_a_call(step)
