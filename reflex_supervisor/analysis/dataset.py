"""A run's decisions as a Parquet table: what the model was told and offered, its answer, the truth and the sequel."""

import bisect
import itertools
import json
import math
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from reflex_supervisor.analysis.counting.calibration import TRUTHS
from reflex_supervisor.analysis.counting.job_tally import score_of
from reflex_supervisor.analysis.counting.true_answers import TrueAnswers
from reflex_supervisor.analysis.scorekeeper import SCORED_TOPICS, Scorekeeper
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.questions import MANEUVER, Wording
from reflex_supervisor.core.records import Decision, Event, EventKind
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.topics import DECISIONS
from reflex_supervisor.recording.reader import Run

DATASET_VERSION = 1
SOON_S, LATER_S = 10.0, 60.0
ROWS_AT_ONCE = 5000

_HARM = (EventKind.COLLISION, EventKind.SEPARATION_LOSS, EventKind.CONTACT_COLLISION, EventKind.FLAT_BATTERY)
_OUTCOMES = (*_HARM, EventKind.MISSION, EventKind.JOB_DONE, EventKind.LANDING, EventKind.OFF_SITE_LANDING)
_NUMBERS = pa.map_(pa.string(), pa.float64())
_FROM_THE_DECISION = {
    "id": pa.int64(),
    "drone": pa.string(),
    "asked_s": pa.float64(),
    "time_s": pa.float64(),
    "latency_s": pa.float64(),
    "model": pa.string(),
    "choice": pa.string(),
    "confidence": pa.float64(),
    "probabilities": _NUMBERS,
    "error": pa.string(),
    "verdict": pa.string(),
    "rule": pa.string(),
    "executed": pa.string(),
    "request": pa.string(),
}
_OFFERS = pa.list_(pa.struct({"action": pa.string(), "effect": pa.string(), "facts": _NUMBERS}))
_FOLLOWED = {
    "next_event": pa.string(),
    "next_event_after_s": pa.float64(),
    "metres_in_10_s": pa.float64(),
    "battery_change_in_10_s": pa.float64(),
    "score_in_60_s": pa.float64(),
    "harm_in_60_s": pa.bool_(),
}


class _Sequels:
    """Hears a run in time order, and says what followed each decision for its drone. None where the run ended first."""

    def __init__(self, info: RunInfo) -> None:
        self._scenario, self._indices = info.scenario, {name: index for index, name in enumerate(info.scenario.names)}
        self._frame: FleetState | None = None
        self._watched: deque[tuple[Decision, FleetState]] = deque()
        self._moves: dict[tuple[int, int], tuple[float, float]] = {}
        self._events: defaultdict[str, list[Event]] = defaultdict(list)

    def frame(self, frame: FleetState, nearest_m: float, margin: float) -> None:
        self._frame = frame
        while self._watched and self._watched[0][0].time_s + SOON_S <= frame.header.time_s + 1e-6:
            decision, before = self._watched.popleft()
            then, now = (state.rows[self._indices[decision.drone]] for state in (before, frame))
            moved = math.hypot(now.x - then.x, now.y - then.y), float(now.battery - then.battery)
            self._moves[decision.generation, decision.id] = moved

    def decision(self, decision: Decision) -> None:
        if self._frame is not None:
            self._watched.append((decision, self._frame))

    def event(self, event: Event, cause: object) -> None:
        for drone in event.drones if event.kind in _OUTCOMES else ():
            self._events[drone].append(event)

    def of(self, decision: Decision) -> dict[str, Any]:
        events, until_s = self._events[decision.drone], decision.time_s + LATER_S
        first, end = (bisect.bisect(events, at, key=lambda event: event.time_s) for at in (decision.time_s, until_s))
        following, soon = events[first] if first < len(events) else None, events[first:end]
        seen = self._frame is not None and self._frame.header.time_s >= until_s
        values = (
            following and following.kind.value,
            following and round(following.time_s - decision.time_s, 3),
            *self._moves.get((decision.generation, decision.id), (None, None)),
            sum(score_of(event, self._scenario) for event in soon) if seen else None,
            any(event.kind in _HARM for event in soon) if seen else None,
        )
        return dict(zip(_FOLLOWED, values, strict=True))


def write_dataset(run: Run, file: BinaryIO) -> list[str]:
    """Returns what the table lacks."""
    info, sequels, truths = run.info, _Sequels(run.info), TrueAnswers(run.info.scenario)
    scorekeeper = Scorekeeper(info, sequels, calibration=truths)
    for topic, message in run.messages():
        scorekeeper.observe(topic, message)
    scorekeeper.finish()
    lacks, decisions = run.lacks(*SCORED_TOPICS), run.stream(DECISIONS, Decision)
    tables = [_table(info, [], truths, sequels)]
    while batch := list(itertools.islice(decisions, ROWS_AT_ONCE)):
        tables.append(_table(info, batch, truths, sequels))
    table = _flattened(pa.concat_tables(tables, promote_options="permissive"))
    about = {"version": DATASET_VERSION, "truths": TRUTHS, "problems": lacks}
    pq.write_table(table.replace_schema_metadata({"reflex_supervisor": json.dumps(about)}), file, compression="zstd")
    return lacks


def _table(info: RunInfo, decisions: Sequence[Decision], truths: TrueAnswers, sequels: _Sequels) -> pa.Table:
    settings, requests = info.settings, [_request(decision) for decision in decisions]
    # Only the kinematic link knows the truth; of any other, the labels rest on what the vehicles reported.
    source = "simulator" if settings.link_kind.is_kinematic else "telemetry"
    constants = {"scenario": info.scenario.name, "seed": settings.seed, "rules": settings.rules, "label_source": source}
    columns = {name: pa.repeat(value, len(decisions)) for name, value in constants.items()}
    for name, kind in _FROM_THE_DECISION.items():
        columns[name] = pa.array([getattr(decision, name) for decision in decisions], kind)
    columns["state"] = pa.array([state for state, _ in requests], None if decisions else pa.struct([]))
    columns["offers"] = pa.array([offers for _, offers in requests], _OFFERS)
    for name in (settings.questions or Wording()).all_forecasts():
        columns[f"answer.{name}"] = pa.array([decision.answer_to(name) for decision in decisions], pa.float64())
    known = [truths.of(decision.generation, decision.id) for decision in decisions]
    for name in TRUTHS:
        columns[f"truth.{name}"] = pa.array([truth.get(name) for truth in known], pa.bool_())
    columns["followed"] = pa.array(list(map(sequels.of, decisions)), pa.struct(_FOLLOWED))
    return pa.table(columns)


def _request(decision: Decision) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The state and the offers. Every number is a float, so that a column's type does not depend on the run."""
    request, offers = json.loads(decision.request, parse_int=float), []
    for action, offer in request["questions"][MANEUVER]["criteria"].items():
        facts = {"effect": offer} if isinstance(offer, str) else offer
        effect = facts.pop("effect")
        numbers = {name: value if value is None else float(value) for name, value in facts.items()}
        offers.append({"action": action, "effect": effect, "facts": numbers})
    return request["state"], offers


def _flattened(table: pa.Table) -> pa.Table:
    """`state.corridor.ahead` and the like. What was null throughout would have been a number."""
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    fields = (field.with_type(pa.float64()) if pa.types.is_null(field.type) else field for field in table.schema)
    return table.cast(pa.schema(fields))
