"""Says where a replayed step departs from the recorded one."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import orjson

from reflex_supervisor.core.frames import Header
from reflex_supervisor.core.records import Decision, encode
from reflex_supervisor.core.vocabulary import NOBODY, Cause, Mode, Standing, Verb
from reflex_supervisor.replay.steps import ReplayedStep

_NAMED_COLUMNS: dict[str, type[IntEnum]] = {"verb": Verb, "mode": Mode, "cause": Cause, "standing": Standing}
_LEADING_FIELDS = ("verdict", "rule", "executed")  # of a decision: what a reader wants to hear of first


@dataclass
class FieldChange:
    field: str
    recorded: Any
    replayed: Any


@dataclass
class Difference:
    node: str
    generation: int
    tick: int
    time_s: float
    kind: str  # decision, advice, request, intent, command, or decisions.jsonl
    drone: str | None
    decision: int | None  # the one that differs, or the one in force
    changes: list[FieldChange]


def difference_at(
    step: ReplayedStep, kind: str, drone: str | None, decision: int | None, changes: list[FieldChange]
) -> Difference:
    header = step.recorded.header
    return Difference(step.node, header.generation, header.seq, header.time_s, kind, drone, decision, changes)


def decision_difference(step: ReplayedStep) -> Difference | None:
    for recorded, replayed in step.decisions:
        if (subject := recorded or replayed) and (changes := decision_changes(recorded, replayed)):
            return difference_at(step, "decision", subject.drone, subject.id, changes)
    for heard, derived in step.advice:
        if heard != derived:
            changes = list(_changes("advice", asdict(heard), derived and asdict(derived)))
            return difference_at(step, "advice", heard.drone, heard.decision, changes)
    return None


def decision_changes(recorded: Decision | None, replayed: Decision | None) -> list[FieldChange]:
    if recorded == replayed:
        return []
    if recorded is None or replayed is None:
        return [FieldChange("verdict", recorded and recorded.verdict, replayed and replayed.verdict)]
    changes = _changes("", orjson.loads(encode(recorded)), orjson.loads(encode(replayed)))
    return sorted(changes, key=lambda change: change.field not in _LEADING_FIELDS)


def request_difference(step: ReplayedStep) -> Difference | None:
    """Found when the question is asked, which is earlier than its decision."""
    for recorded, request in step.requests:
        if recorded and (body := request.body.decode()) != recorded.request:
            changes = list(_changes("request", recorded.request, body))
            return difference_at(step, "request", recorded.drone, recorded.id, changes)
    return None


def frame_difference(step: ReplayedStep, names: list[str], ignored: tuple[str, ...] = ()) -> Difference | None:
    recorded, replayed = step.recorded, step.replayed
    kind = "intent" if step.node == "supervisor" else "command"
    if recorded.header != replayed.header:
        values = zip(Header._fields, recorded.header, replayed.header, strict=True)
        return difference_at(step, kind, None, None, [FieldChange(*item) for item in values if item[1] != item[2]])
    if recorded.matrix.tobytes() == replayed.matrix.tobytes():
        return None
    differs = (recorded.matrix != replayed.matrix) & [name not in ignored for name in recorded.columns]
    for row in np.flatnonzero(differs.any(axis=1))[:1]:
        changes = [
            FieldChange(name, _spelt(name, recorded.matrix[row, column]), _spelt(name, replayed.matrix[row, column]))
            for column, name in enumerate(recorded.columns)
            if differs[row, column]
        ]
        decision = int(recorded.decision[row])
        return difference_at(step, kind, names[row], None if decision == NOBODY else decision, changes)
    return None


def _spelt(column: str, value: float) -> str | float:
    return next((member.name for member in _NAMED_COLUMNS.get(column, ()) if member == value), float(value))


def _changes(path: str, recorded: Any, replayed: Any) -> Iterator[FieldChange]:
    """Down to single values, through JSON inside text too."""
    if recorded == replayed:
        return
    inside: list[FieldChange] = []
    first, second = _opened(recorded), _opened(replayed)
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            inside += _changes(f"{path}.{key}".lstrip("."), first.get(key), second.get(key))
    elif isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        for index, pair in enumerate(zip(first, second, strict=True)):
            inside += _changes(f"{path}[{index}]", *pair)
    yield from inside or [FieldChange(path, recorded, replayed)]


def _opened(value: Any) -> Any:
    try:
        return orjson.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value
