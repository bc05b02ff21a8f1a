"""Adds the typed topics to a copy of a run's bag."""

from collections.abc import Iterator
from pathlib import Path

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.recording.reader import Run
from reflex_supervisor.recording.storage import RawMessage, StoredTopic
from reflex_supervisor.recording.typed.layouts import write_layouts
from reflex_supervisor.recording.typed.translator import SITE, TF, Translator


class TypedAddition:
    """Whatever the bag has already, as `up` recorded it, is not added again."""

    def __init__(self, run: Run, drone_topics: int | None = None) -> None:
        self._run = run
        count = len(run.info.limits) if drone_topics is None else drone_topics
        self._translator = Translator(run.info, count, _epoch_ns(run), run.namespace)
        self._is_added: list[bool] = []
        self._has_begun = False

    def channels(self, recorded: set[str]) -> list[StoredTopic]:
        translator = self._translator
        if translator.prefix + SITE not in recorded:  # then the transforms there are someone else's
            recorded = recorded - {translator.prefix + TF}
        self._is_added = [channel.topic not in recorded for channel in translator.channels]
        return [channel for channel, is_added in zip(translator.channels, self._is_added, strict=True) if is_added]

    def after(self, raw: RawMessage) -> Iterator[RawMessage]:
        translator = self._translator
        if found := self._run.decoded(raw):
            opening, self._has_begun = [] if self._has_begun else translator.opening(), True
            for place, data in (*opening, *translator.translate(*found)):
                if self._is_added[place]:
                    yield RawMessage(translator.channels[place], raw.time_ns, data)

    def finish(self, folder: Path) -> None:
        write_layouts(folder, self._translator.drones, self._translator.prefix)


def _epoch_ns(run: Run) -> int:
    """By the bag's own clock, which is the run's start only if we recorded it. Players compare stamps with it."""
    for raw in run.bag.messages():
        if (found := run.decoded(raw)) and isinstance(state := found[1], FleetState):
            return raw.time_ns - round(state.header.time_s * 1e9)
    raise InputError(f"{run.path}: holds no state of the fleet, so there is nothing to type; drop --typed")
