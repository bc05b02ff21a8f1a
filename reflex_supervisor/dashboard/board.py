"""What the server shows and controls. A live node or a recording's loader fills it in."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Protocol

from reflex_supervisor.core.records import Event, OrderKind
from reflex_supervisor.core.submissions import Submission
from reflex_supervisor.core.vehicle_reports import FleetReport
from reflex_supervisor.dashboard.archive import Archive, Json


class Phase(StrEnum):
    STARTING = "starting"  # a run is expected; the one before it may still be shown
    LIVE = "live"
    ENDED = "ended"
    LOADING = "loading"
    RECORDED = "recorded"


class Operator(Protocol):
    """The way to a live fleet. Called from the server's threads, with requests that are already checked."""

    scenario: str | None  # as `up` would be given it; None if the launcher cannot reset

    def order(self, kind: OrderKind, drone: str | None, revision: int | None) -> Future[Event]: ...

    def submit(self, submission: Submission) -> Future[Event]: ...

    def pace(self, speed: float, paused: bool) -> None: ...

    def reset(self, scenario: str, settings: dict[str, Any]) -> None: ...


@dataclass
class Board:
    phase: Phase = Phase.STARTING
    archive: Archive | None = None
    operator: Operator | None = None
    heard_s: float = 0.0  # when the fleet's state last came, on the steady clock
    vehicles: FleetReport | None = None  # of a PX4 link, from its preflight on
    vehicles_heard_s: float = 0.0
    speed: float = 1.0
    paused: bool = False
    folder: str | None = None  # where a live run is recorded
    stays: bool = False  # the server outlives the run, so that a Reset can follow its end
    encounters: list[Json] = field(default_factory=list)  # of a recording
    problems: list[str] = field(default_factory=list)  # why it is incomplete
