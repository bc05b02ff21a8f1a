"""A whole run as one JSON document, for analysis elsewhere. It is written as it is read, so memory stays flat."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, TextIO

import orjson

from reflex_supervisor.analysis.scorekeeper import SCORED_TOPICS, Scorekeeper
from reflex_supervisor.core.advice import Advice, advice_in
from reflex_supervisor.core.contacts import ContactKind
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.records import FORMAT_VERSION, Decision, Event, EventKind
from reflex_supervisor.core.topics import DECISIONS, EVENTS
from reflex_supervisor.core.vocabulary import Mode
from reflex_supervisor.recording.reader import Run
from reflex_supervisor.recording.tracks import best_states, measurements

FLEET_EVERY_S = 1.0

Json = dict[str, Any]


def write_mission(run: Run, file: TextIO) -> list[str]:
    """Returns what the document lacks, which it also says itself."""
    info, scorekeeper = run.info, Scorekeeper(run.info)
    for topic, message in run.messages():
        scorekeeper.observe(topic, message)
    outcomes, lacks = scorekeeper.summary(), run.lacks(*SCORED_TOPICS)
    head = {
        "version": FORMAT_VERSION,
        "seed": info.settings.seed,
        "started": info.started,
        "model": outcomes["model"],
        "adviser": outcomes["adviser"],
        "thresholds": {"confidence": info.settings.advice.threshold, **info.settings.thresholds.model_dump()},
        "settings": info.settings.model_dump(mode="json"),
        "scenario": info.scenario.model_dump(mode="json"),
        "complete": not lacks,
        "problems": lacks,
        "outcomes": outcomes,
    }
    lists = {
        "fleet": _fleet(run),
        "decisions": map(_decision, run.stream(DECISIONS, Decision)),
        "advice": map(_advice, advice_in(run.stream(EVENTS, Event))),
        "failures": _failures(run),
        "events": (asdict(event) for event in run.stream(EVENTS, Event) if event.kind is not EventKind.ADVICE),
    }
    file.write(_dumps(head).removesuffix("}"))
    for name, items in lists.items():
        file.write(f',\n"{name}":[')
        file.writelines(f"{',' * (place > 0)}\n{_dumps(item)}" for place, item in enumerate(items))
        file.write("]")
    file.write("}\n")
    return lacks


def _dumps(content: Json) -> str:
    """What is not known, and so NaN, becomes null."""
    return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _each_second(frames: Iterator[FleetState]) -> Iterator[FleetState]:
    """And the last one."""
    due_s, skipped = 0.0, None
    for frame in frames:
        skipped = frame
        if frame.header.time_s >= due_s:
            due_s, skipped = (math.floor(frame.header.time_s / FLEET_EVERY_S) + 1) * FLEET_EVERY_S, None
            yield frame
    if skipped is not None:
        yield skipped


def _fleet(run: Run) -> Iterator[Json]:
    names, modes = run.info.scenario.names, {mode.value: mode.name for mode in Mode}
    for frame in _each_second(best_states(run)):
        rows = zip(names, measurements(frame).round(2).tolist(), frame.mode.tolist(), strict=True)
        drones = [
            {"name": name, "x": x, "y": y, "z": z, "battery": battery, "mode": modes.get(mode)}
            for name, (x, y, z, battery), mode in rows
        ]
        yield {"time_s": frame.header.time_s, "drones": drones, "contacts": _contacts(frame)}


def _contacts(frame: FleetState) -> list[Json]:
    """Numbered as the model is told them."""
    kinds = {kind.value: kind.name for kind in ContactKind}
    return [
        {"contact": int(row["number"]) + 1, "kind": kinds.get(row["kind"])}
        | {name: round(float(row[name]), 2) for name in ("x", "y", "z", "vx", "vy", "radius", "half_height")}
        for row in frame.contacts.rows
    ]


def _decision(decision: Decision) -> Json:
    fields = asdict(decision)
    del fields["request"], fields["reply"], fields["version"]
    return fields | {"observation": _opened(decision.request).get("state")}


def _advice(advice: Advice) -> Json:
    fields = asdict(advice)
    del fields["request"], fields["reply"]
    return fields | {"failed_attempts": _opened(advice.reply or "").get("failed_attempts", [])}


def _failures(run: Run) -> Iterator[Json]:
    for _, message in run.messages(DECISIONS, EVENTS):
        calls: list[Decision | Advice] = [message] if isinstance(message, Decision) else []
        calls += advice_in([message] if isinstance(message, Event) else [])
        for call in calls:
            if call.error:
                provider = "model" if isinstance(call, Decision) else "adviser"
                facts = ("id", "drone", "time_s", "latency_s", "error")
                yield {"provider": provider} | {name: getattr(call, name) for name in facts}


def _opened(text: str) -> Json:
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError:
        return {}
    return document if isinstance(document, dict) else {}
