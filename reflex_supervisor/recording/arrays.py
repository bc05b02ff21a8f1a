"""Loads a run into numpy arrays, for notebooks."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reflex_supervisor.core.frames import Frame, Header
from reflex_supervisor.core.records import Decision, Event
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.table import Floats, Mask
from reflex_supervisor.core.topics import COMMAND, DECISIONS, EVENTS, INTENT, STATE, TRUTH, VOLUMES
from reflex_supervisor.recording.reader import Run, open_run
from reflex_supervisor.recording.tracks import best_states, measurements

_FRAME_TOPICS = {topic.name: topic for topic in (STATE, TRUTH, INTENT, COMMAND, VOLUMES)}
_BULKY = ("request", "reply", "version")
_OPTIONAL_NUMBER = float | None


@dataclass
class Frames:
    """One topic, as record arrays: `header.time_s` has shape (T,), and `rows.x` has (T, N)."""

    header: np.recarray[Any, Any]
    rows: np.recarray[Any, Any]


@dataclass(eq=False, repr=False)
class RunArrays:
    """T ticks of N drones: the truth where it was recorded, else what the vehicles reported. NaN is unknown."""

    run: Run
    time_s: Floats  # (T,)
    position: Floats  # (T, N, 3) metres east, north and up
    velocity: Floats  # (T, N, 3)
    battery: Floats  # (T, N) from 0 to 100
    mode: NDArray[np.int8]  # (T, N) values of Mode
    airborne: Mask  # (T, N)

    def __repr__(self) -> str:
        return f"<RunArrays of {self.run.path}: {len(self.time_s):,} ticks of {len(self.names):,} drones>"

    @property
    def info(self) -> RunInfo:
        return self.run.info

    @property
    def names(self) -> list[str]:
        return self.info.scenario.names

    @property
    def complete(self) -> bool:
        return self.run.complete

    @cached_property
    def decisions(self) -> dict[str, NDArray[Any]]:
        """A column per field of Decision, less the request and the reply. `pandas.DataFrame` takes it as it is."""
        kinds = {field.name: field.type for field in fields(Decision) if field.name not in _BULKY}
        columns: dict[str, list[Any]] = {name: [] for name in kinds}
        for decision in self.run.stream(DECISIONS, Decision):
            for name, column in columns.items():
                column.append(getattr(decision, name))
        return {name: _column(columns[name], kind) for name, kind in kinds.items()}

    @cached_property
    def events(self) -> list[Event]:
        return list(self.run.stream(EVENTS, Event))

    def frames(self, topic: str, every: int = 1) -> Frames:
        """Every column of `fleet/state`, `fleet/truth`, `fleet/intent`, `fleet/command` or `fleet/volumes`."""
        if topic not in _FRAME_TOPICS:
            raise ValueError(f"no frames on '{topic}'; choose from {', '.join(_FRAME_TOPICS)}")
        kind = _FRAME_TOPICS[topic].carries
        assert issubclass(kind, Frame)
        headers, rows = [], bytearray()
        for frame in _thinned(self.run.stream(_FRAME_TOPICS[topic], kind), every):
            headers.append(tuple(frame.header))
            rows += frame.matrix.data
        return Frames(
            np.array(headers, list(Header.__annotations__.items())).view(np.recarray),
            np.frombuffer(rows, kind.row_type).reshape(-1, len(self.names)).view(np.recarray),
        )


def load_run(source: Run | str | PathLike[str], every: int = 1) -> RunArrays:
    """`every=10` keeps one tick in ten. Memory is about 60 bytes per drone and tick kept."""
    run = source if isinstance(source, Run) else open_run(source)
    times_s, numbers, flags = [], bytearray(), bytearray()  # which grow in place, unlike a list to be stacked
    for frame in _thinned(best_states(run), every):
        times_s.append(frame.header.time_s)
        numbers += np.column_stack((measurements(frame), frame.vx, frame.vy, frame.vz)).data
        flags += np.column_stack((frame.mode, frame.airborne)).astype(np.int8).data
    shape = len(times_s), len(run.info.limits)
    measured, states = np.frombuffer(numbers).reshape(*shape, 7), np.frombuffer(flags, np.int8).reshape(*shape, 2)
    return RunArrays(
        run,
        np.array(times_s),
        position=measured[..., :3],
        battery=measured[..., 3],
        velocity=measured[..., 4:],
        mode=states[..., 0],
        airborne=states[..., 1] != 0,
    )


def _thinned(frames: Iterable[Any], every: int) -> Iterable[Any]:
    if every < 1:
        raise ValueError("`every` must be 1 or more")
    return itertools.islice(frames, 0, None, every)


def _column(values: list[Any], kind: Any) -> NDArray[Any]:
    if kind in (int, float, _OPTIONAL_NUMBER):
        return np.array(values, np.int64 if kind is int else np.float64)
    return np.fromiter((str(value) if isinstance(value, str) else value for value in values), object, len(values))
