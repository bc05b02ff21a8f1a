"""The JSON documents that the page asks for."""

import math
import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated, Any, Literal

import numpy as np
import orjson
from pydantic import BaseModel, Field

from reflex_supervisor.analysis.counting.job_tally import board_rows
from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.contacts import ContactKind
from reflex_supervisor.core.frames import Commands, FleetState, Frame, Intents, Outlines
from reflex_supervisor.core.records import FORMAT_VERSION, EventKind
from reflex_supervisor.core.settings import STAND_INS
from reflex_supervisor.core.topics import RECORDS_KEPT
from reflex_supervisor.core.vocabulary import TICK_S, Cause, Mode, Standing, Verb, Verdict
from reflex_supervisor.dashboard import controls
from reflex_supervisor.dashboard.archive import BETWEEN_ANSWERS, Archive, Json
from reflex_supervisor.dashboard.board import Board, Phase
from reflex_supervisor.dashboard.ground_view import without_rasters

TRAIL_S = 12.0
CHART_S = 90.0
NEWS_SHOWN = 60
JOBS_SHOWN, JOB_PLACES_SHOWN = 100, 50
ORDERS_SHOWN = 50
MOST_TRAILS = 200  # a larger fleet shows only the selected drone's
_GRANT_WITHIN_S = 0.55  # a decision reaches the backstop in its own tick, or in one of the next
_FULL_BACKLOG = 0.9 * RECORDS_KEPT  # some of what a publisher had kept is newer than the first state
_ROUNDING_S = TICK_S / 100
_VOCABULARY = (Mode, Verb, Cause, Standing, Verdict, ContactKind)
_CHARTED = ("key", "time_s", "verdict", "confidence", "latency_s", "advice_used")
_ADVICE_SHOWN = ("revision", "model", "latency_s", "asked_s", "prefer", "avoid", "clearance_m", "rationale")

_MOTION = ("x", "y", "z", "vx", "vy", "vz")
_COLUMNS: dict[type[Frame], tuple[str, ...]] = {
    FleetState: (*_MOTION, "time_s", "battery", "airborne", "mode", "piloted", "readings", "task", "step"),
    Intents: (),
    Commands: ("verb", "mode", "x", "y", "z", "speed", "cause", "blocker", "standing"),
    Outlines: Outlines.columns,
}


class TimeQuery(BaseModel):
    t: float = Field(default=math.inf, ge=0, description="run time; default: the newest")


class Focus(TimeQuery):
    drone: int = Field(default=0, ge=0)
    decision: Annotated[int, Field(ge=0, lt=2**63)] | None = Field(default=None, description="a key from the log")
    only_drone: bool = False
    verdict: Verdict | Literal["BETWEEN_ANSWERS"] | None = None
    whole_run: bool = Field(default=False, description="the log goes on past `t`")
    text: str = Field(default="", max_length=64)
    rows: int = Field(default=50, ge=1, le=1000)


def to_json(content: object) -> bytes:
    """What is not finite becomes null."""
    return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)


def describe(board: Board, archive: Archive) -> Json:
    """What stays the same for a whole run."""
    info, offered = archive.info, controls.offered(board)
    settings, airspace = info.settings, Airspace(info)
    scenario = board.operator.scenario if board.operator and controls.RESET in offered else None
    return {
        "run_id": info.run_id,
        "recorded": board.operator is None,
        "scenario": without_rasters(info.scenario) | {"flown": info.imported.corners if info.imported else ()},
        "imported": info.imported is not None,
        **settings.model_dump(include={"link", "model", "adviser", "backstop", "rules", "seed"}),
        "link_badge": settings.link_kind.badge,
        "real": settings.link_kind.is_real,
        "kinematic": settings.link_kind.is_kinematic,
        "shadow": settings.px4.shadow,
        "stand_in": settings.model in STAND_INS,
        "deadline_s": settings.decisions.deadline_s,
        "advice": settings.advice.model_dump(include={"threshold", "lifetime_s"}),
        "levels": airspace.levels,
        "stale_s": airspace.site.stale_s,
        "chart_s": CHART_S,
        "names": {kind.__name__: [member.name for member in kind] for kind in _VOCABULARY},
        "controls": offered,
        "speeds": controls.allowed_speeds(settings) if controls.PACE in offered else [],
        "keys": controls.key_status(settings) if board.operator else {},
        "reset": scenario
        and {
            "scenario": scenario,
            "scenarios": controls.scenario_choices(scenario),
            "models": {name: name in STAND_INS for name in controls.model_choices(settings.model)},
            "advisers": controls.adviser_choices(settings.adviser),
        },
    }


def fleet_frame(board: Board, moment: TimeQuery) -> Json:
    """The fleet at one moment, by column."""
    archive = board.archive
    if archive is None:
        return {"phase": board.phase, "run_id": None, "server_s": time.monotonic()}
    return {
        "phase": board.phase,
        "run_id": archive.info.run_id,
        "start_s": min(archive.start_s, archive.end_s),
        "end_s": archive.end_s,
        "silent_s": time.monotonic() - board.heard_s if board.phase is Phase.LIVE else 0,
        "server_s": time.monotonic(),
        "folder": board.folder,
        "stays": board.stays,
        "speed": board.speed,
        "paused": board.paused,
        **{
            kind.__name__: _by_column(archive.frame_at(kind, moment.t + _ROUNDING_S), columns)
            for kind, columns in _COLUMNS.items()
        },
    }


def details(archive: Archive, focus: Focus) -> Json:
    """Everything that changes more slowly than the map."""
    names = archive.info.scenario.names
    index = min(focus.drone, len(names) - 1)  # the page may still be showing the run before
    time_s, until_s = min(focus.t, archive.end_s), focus.t + _ROUNDING_S
    times_s, samples = archive.samples(time_s - CHART_S, until_s)
    recent = [sample for at_s, sample in zip(times_s, samples, strict=True) if at_s >= time_s - TRAIL_S]
    trailed = range(len(names)) if len(names) <= MOST_TRAILS else [index]
    trails = np.array([sample.matrix[:, :2] for sample in recent]).reshape(-1, len(names), 2).round(1)
    charted = archive.log(time_s - CHART_S, until_s, 1000, names[index])[::-1]
    calls = archive.advice(names[index], time_s - CHART_S, until_s)
    orders = [event.detail for event in archive.latest((EventKind.ORDER,), until_s, ORDERS_SHOWN)]
    return {
        "run_id": archive.info.run_id,
        "time_s": time_s,
        "drone": index,
        "score": archive.score_at(until_s),
        "jobs": _job_board(archive, time_s + _ROUNDING_S),
        "news": archive.news(until_s, NEWS_SHOWN),
        "log": _log(archive, focus, names[index] if focus.only_drone else None),
        "orders": [
            {name: order.get(name) for name in ("kind", "drone", "agent")} for order in orders if order.get("accepted")
        ],
        "goals": {goal.drone: asdict(goal) | {"message": goal.message} for goal in archive.goals_at(until_s)},
        "chain": _chain(archive, index, focus.decision, until_s),
        "last_rule": archive.last_rule(names[index], time_s - CHART_S, until_s),
        "trails": {str(drone): trails[:, drone].ravel() for drone in trailed},
        "decisions": {name: [row[name] for row in charted] for name in _CHARTED},
        "advice": {name: [getattr(call, name) for call in calls] for name in ("time_s", "latency_s", "error")},
        "nearest": {
            "time_s": times_s,
            "drone_m": np.round([sample.nearest_m[index] for sample in samples], 1),
            "fleet_m": np.round([np.fmin.reduce(sample.nearest_m) for sample in samples], 1),
        },
    }


def export(board: Board, archive: Archive) -> Iterator[bytes]:
    """One JSON document, in pieces."""
    head = {
        "version": FORMAT_VERSION,
        "run": archive.info.model_dump(mode="json"),
        "summary": archive.score_at(math.inf),
        "finished": board.phase in (Phase.ENDED, Phase.RECORDED),
        "problems": board.problems + _lacking(board, archive),
        "fleet": _by_column(archive.frame_at(FleetState, math.inf), FleetState.columns),
    }
    yield to_json(head)[:-1]
    for name, batches in (("decisions", archive.every_decision()), ("events", archive.every_event())):
        yield f',"{name}":['.encode()
        for number, batch in enumerate(batches):
            yield b"," * (number > 0) + b",".join(batch)
        yield b"]"
    yield b"}"


def _job_board(archive: Archive, time_s: float) -> Json | None:
    scenario, tally = archive.info.scenario, archive.jobs
    if scenario.jobs is None:
        return None
    rows, own = board_rows(tally, time_s, JOBS_SHOWN), dict(enumerate(scenario.jobs, 1))
    for row in rows:
        job = own.get(row["number"]) or tally.posted.get(row["number"])
        places = scenario.route_of(job) if job and row["done_s"] is None else []
        row["places"] = places[:: 1 + len(places) // JOB_PLACES_SHOWN] + places[-1:]
    return {"totals": tally.totals(time_s), "rows": rows}


def _lacking(board: Board, archive: Archive) -> list[str]:
    """A live page forgets, and one that joins a run late is given only what the publishers have kept."""
    if board.phase in (Phase.LOADING, Phase.RECORDED):
        return []
    counted = sum((archive.score_at(math.inf) or {}).get("decisions", {}).values())
    backlog = max(archive.count_before(table, archive.start_s) for table in ("decisions", "events"))
    missed = archive.count_before("decisions", math.inf) < counted or backlog >= _FULL_BACKLOG
    where = f"; the recording in {board.folder} has them all" if board.folder else ""
    return [f"the oldest decisions or events are left out{where}"] * (archive.forgot_records or missed)


def _log(archive: Archive, focus: Focus, drone: str | None) -> list[Json]:
    until_s = math.inf if focus.whole_run else focus.t + _ROUNDING_S
    rows = archive.log(0, until_s, focus.rows, drone, focus.verdict or "", focus.text)
    if focus.verdict in (None, BETWEEN_ANSWERS):
        rows += archive.rule_acts(until_s, focus.rows, drone, focus.text)
    return sorted(rows, key=lambda row: -row["time_s"])[: focus.rows]


def _by_column(frame: Frame | None, columns: tuple[str, ...]) -> Json | None:
    if frame is None:
        return None
    content: Json = {"at_s": frame.header.time_s} | {name: getattr(frame, name).round(2) for name in columns}
    if len(contacts := frame.contacts):
        content["contacts"] = {name: getattr(contacts, name).round(2) for name in contacts.columns}
    return content


def _chain(archive: Archive, index: int, key: int | None, until_s: float) -> Json | None:
    """A decision, by default the last one made, with what was then asked of the backstop and what it granted."""
    name = archive.info.scenario.names[index]
    if key is None:
        key = next((row["key"] for row in archive.log(0, until_s, 10, name) if row["verdict"] != Verdict.DISCARDED), 0)
    decision = archive.decision(key)
    if decision is None or decision["drone"] != name:
        return None
    time_s = decision["time_s"]
    following = archive.frames_between(Commands, time_s - _ROUNDING_S, time_s + _GRANT_WITHIN_S)
    granted = next((frame for frame in following if frame.header.peer_seq >= decision["tick"]), None)
    frames: dict[str, Any] = {"wanted": None, "granted": granted, "state": None}
    if granted:
        frames["wanted"] = archive.frame_at(Intents, granted.header.time_s - granted.header.peer_age_s + _ROUNDING_S)
        frames["state"] = archive.frame_at(FleetState, granted.header.time_s)
    rows = {
        role: frame and dict(zip(frame.columns, frame.matrix[index].tolist(), strict=True))
        for role, frame in frames.items()
    }
    return {"key": key, "decision": decision, "advice": _advice_used(archive, decision), **rows}


def _advice_used(archive: Archive, decision: Json) -> Json | None:
    if decision["advice_used"] is None:
        return None
    asked_s, wanted = decision["asked_s"], (decision["generation"], decision["advice_used"])
    calls = archive.advice(decision["drone"], asked_s - archive.info.settings.advice.lifetime_s, asked_s)
    advice = next((call for call in calls if (call.generation, call.id) == wanted), None)
    return {name: getattr(advice, name) for name in _ADVICE_SHOWN} if advice else None
