"""A run as the page looks it up: by time, drone and verdict. A temporary database, so memory stays flat."""

import math
import sqlite3
import threading
from collections.abc import Iterator
from typing import Any, Literal, TypeVar

import numpy as np
import orjson
import zstandard

from reflex_supervisor.analysis.counting.job_tally import JobTally
from reflex_supervisor.core.advice import Advice, advice_in
from reflex_supervisor.core.frames import Frame
from reflex_supervisor.core.goals import GoalStatus
from reflex_supervisor.core.records import Amendment, Decision, Event, EventKind, decode, encode
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.submissions import Receipt
from reflex_supervisor.core.table import Floats, Table

Kind = TypeVar("Kind", bound=Frame)
Json = dict[str, Any]

BETWEEN_ANSWERS = "BETWEEN_ANSWERS"  # in place of a verdict, where a rule acted without a decision
_BATCH = 200
_SCHEMA = """
    pragma journal_mode = off;
    create table frames (kind, time_s, contacts, data);
    create unique index frames_by_time on frames (kind, time_s);
    create table samples (time_s real primary key, data);
    create table scores (time_s real primary key, data);
    create table goals (drone, time_s, data, primary key (drone, time_s));
    create table events (time_s, kind, drone, data);
    create index events_by_time on events (time_s);
    create index events_by_kind on events (kind, time_s);
    create table decisions (time_s, drone, verdict, rule, choice, executed, confidence, latency_s, advice_used, data);
    create index decisions_by_time on decisions (time_s);
    create index decisions_by_drone on decisions (drone, time_s);
"""
_LOG_COLUMNS = ("time_s", "drone", "verdict", "rule", "choice", "executed", "confidence", "latency_s", "advice_used")


class Sample(Table):
    """A row per drone, NaN on the ground: what trails and charts need."""

    x: Floats
    y: Floats
    nearest_m: Floats  # the least since the last sample


class Archive:
    """Any thread may call it."""

    def __init__(self, info: RunInfo) -> None:
        self.info = info
        self.start_s, self.end_s = math.inf, 0.0  # of the fleet's states
        self.forgot_records = False
        self.amendments = {0: Amendment()}  # by revision
        self._with_goals: set[str] = set()
        self.jobs = JobTally(info.scenario)
        self._lock = threading.Lock()
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(_SCHEMA)

    def __del__(self) -> None:
        self._database.close()  # not before: a download may outlast its run

    def add_frame(self, frame: Frame) -> None:
        data = zstandard.compress(frame.pack().tobytes(), 1)
        values = type(frame).__name__, frame.header.time_s, len(frame.contacts), data
        self._run("replace into frames values (?, ?, ?, ?)", *values)

    def add_sample(self, time_s: float, sample: Sample) -> None:
        self._run("replace into samples values (?, ?)", time_s, sample.matrix.tobytes())

    def add_score(self, summary: Json) -> None:
        self._run("replace into scores values (?, ?)", summary["sim_seconds"], orjson.dumps(summary))

    def add_event(self, event: Event) -> None:
        self.jobs.count(event)
        drone = event.drones[0] if event.drones else None
        self._run("insert into events values (?, ?, ?, ?)", event.time_s, event.kind, drone, encode(event))

    def add_goals(self, receipt: Receipt) -> None:
        for drone, status in {item.drone: item for item in receipt.statuses if item.is_of_the_drone}.items():
            self._with_goals.add(drone)
            self._run("replace into goals values (?, ?, ?)", drone, receipt.time_s, encode(status))

    def goals_at(self, time_s: float) -> list[GoalStatus]:
        query = "select data from goals where drone = ? and time_s <= ? order by time_s desc limit 1"
        rows = (row for drone in list(self._with_goals) for row in self._run(query, drone, time_s))
        return [decode(GoalStatus, data) for (data,) in rows]

    def add_decision(self, decision: Decision) -> None:
        values = *(getattr(decision, name) for name in _LOG_COLUMNS), zstandard.compress(encode(decision), 1)
        self._run(f"insert into decisions values ({', '.join('?' * len(values))})", *values)

    def forget(self, before_s: float, records_kept: int) -> None:
        """The newest frame of each kind and the newest score stay, however old."""
        for (kind,) in self._run("select distinct kind from frames"):
            newest = "(select max(time_s) from frames where kind = ?1)"
            self._run(f"delete from frames where kind = ?1 and time_s < min(?2, {newest})", kind, before_s)
        for drone in list(self._with_goals):
            newest = "(select max(time_s) from goals where drone = ?1)"
            self._run(f"delete from goals where drone = ?1 and time_s < min(?2, {newest})", drone, before_s)
        for table in ("samples", "scores"):
            self._run(f"delete from {table} where time_s < min(?, (select max(time_s) from {table}))", before_s)
        for table in ("decisions", "events"):
            too_old = f"rowid <= (select max(rowid) from {table}) - ?"
            self.forgot_records |= bool(self._run(f"delete from {table} where {too_old} returning 1", records_kept))

    def revision_at(self, time_s: float) -> int:
        return max(amendment.revision for amendment in list(self.amendments.values()) if amendment.time_s <= time_s)

    def frame_at(self, kind: type[Kind], time_s: float) -> Kind | None:
        query = "select contacts, data from frames where kind = ? and time_s <= ? order by time_s desc limit 1"
        return next(self._frames(kind, query, time_s), None)

    def frames_between(self, kind: type[Kind], from_s: float, to_s: float) -> list[Kind]:
        query = "select contacts, data from frames where kind = ? and time_s between ? and ? order by time_s"
        return list(self._frames(kind, query, from_s, to_s))

    def samples(self, from_s: float, to_s: float) -> tuple[list[float], list[Sample]]:
        rows = self._run("select * from samples where time_s between ? and ? order by time_s", from_s, to_s)
        matrices = (np.frombuffer(data).reshape(-1, len(Sample.columns)) for _, data in rows)
        return [time_s for time_s, _ in rows], [Sample(matrix) for matrix in matrices]

    def score_at(self, time_s: float) -> Json | None:
        return _first(self._run("select data from scores where time_s <= ? order by time_s desc limit 1", time_s))

    def news(self, time_s: float, limit: int) -> list[Json]:
        """Newest first, and without the rules' many small acts, the adviser's calls, photos or jobs changing hands."""
        query = (
            "select data from events where time_s <= ? and kind not in (?, ?, ?, ?) order by time_s desc, rowid desc"
        )
        rows = self._run(
            f"{query} limit ?", time_s, EventKind.RULE, EventKind.ADVICE, EventKind.PHOTO, EventKind.JOB, limit
        )
        return [orjson.loads(data) for (data,) in rows]

    def latest(self, kinds: tuple[EventKind, ...], time_s: float, limit: int) -> list[Event]:
        """Newest first."""
        query = f"select data from events where kind in ({', '.join('?' * len(kinds))}) and time_s <= ?"
        rows = self._run(f"{query} order by time_s desc, rowid desc limit ?", *kinds, time_s, limit)
        return [decode(Event, data) for (data,) in rows]

    def rule_acts(self, to_s: float, limit: int, drone: str | None, text: str) -> list[Json]:
        """What rules did between answers, newest first, in the shape of `log`. Their keys are negative."""
        rule, executed = (f"json_extract(cast(data as text), '$.detail.{name}')" for name in ("rule", "executed"))
        filters = {"drone = ?": drone} | _search(f"ifnull({rule}, '') || ' ' || {executed}", text)
        given = {test: value for test, value in filters.items() if value}
        tests = " and ".join(("kind = ? and time_s <= ?", *given))
        query = f"select -rowid, time_s, drone, {rule}, {executed} from events where {tests} order by time_s desc"
        rows = self._run(f"{query} limit ?", EventKind.RULE, to_s, *given.values(), limit)
        blank = dict.fromkeys(_LOG_COLUMNS) | {"verdict": BETWEEN_ANSWERS}
        return [blank | dict(zip(("key", "time_s", "drone", "rule", "executed"), row, strict=True)) for row in rows]

    def count_before(self, table: Literal["decisions", "events"], time_s: float) -> int:
        count: int = self._run(f"select count(*) from {table} where time_s < ?", time_s)[0][0]
        return count

    def advice(self, drone: str, from_s: float, to_s: float) -> list[Advice]:
        query = "select data from events where time_s between ? and ? and kind = ? and drone = ? order by time_s"
        rows = self._run(query, from_s, to_s, EventKind.ADVICE, drone)
        return list(advice_in(decode(Event, data) for (data,) in rows))

    def last_rule(self, drone: str, from_s: float, to_s: float) -> Json | None:
        query = "select data from events where time_s between ? and ? and kind = ? and drone = ? order by time_s desc"
        return _first(self._run(f"{query} limit 1", from_s, to_s, EventKind.RULE, drone))

    def log(
        self, from_s: float, to_s: float, limit: int, drone: str | None = None, verdict: str = "", text: str = ""
    ) -> list[Json]:
        """Decisions in brief, newest first. `text` is looked for in the rule and the actions."""
        words = "ifnull(rule, '') || ' ' || ifnull(choice, '') || ' ' || ifnull(executed, '')"
        filters = {"drone = ?": drone, "verdict = ?": verdict} | _search(words, text)
        given = {test: value for test, value in filters.items() if value}
        tests = " and ".join(("time_s between ? and ?", *given))
        query = f"select rowid, {', '.join(_LOG_COLUMNS)} from decisions where {tests} order by time_s desc limit ?"
        rows = self._run(query, from_s, to_s, *given.values(), limit)
        return [dict(zip(("key", *_LOG_COLUMNS), row, strict=True)) for row in rows]

    def decision(self, key: int) -> Json | None:
        rows = self._run("select data from decisions where rowid = ?", key)
        return _first([(zstandard.decompress(data),) for (data,) in rows])

    def every_decision(self) -> Iterator[list[bytes]]:
        return ([zstandard.decompress(data) for data in batch] for batch in self._batches("decisions"))

    def every_event(self) -> Iterator[list[bytes]]:
        return self._batches("events")

    def _batches(self, table: str) -> Iterator[list[bytes]]:
        """Of what is there at the start. No lock is held between batches, so a slow reader holds nobody up."""
        key, last = 0, self._run(f"select max(rowid) from {table}")[0][0]
        query = f"select rowid, data from {table} where rowid > ? and rowid <= ? order by rowid limit {_BATCH}"
        while rows := self._run(query, key, last):
            key = rows[-1][0]
            yield [data for _, data in rows]

    def _frames(self, kind: type[Kind], query: str, *values: float) -> Iterator[Kind]:
        for contacts, data in self._run(query, kind.__name__, *values):
            yield kind.unpack(np.frombuffer(zstandard.decompress(data)), contacts)

    def _run(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._database.execute(query, values).fetchall()


def _search(words: str, text: str) -> dict[str, str]:
    """A test, and its value, that finds the text whatever its case and with spaces for underscores."""
    return {f"instr(replace(upper({words}), '_', ' '), ?)": text.strip().upper().replace("_", " ")}


def _first(rows: list[Any]) -> Json | None:
    content: Json | None = orjson.loads(rows[0][0]) if rows else None
    return content
