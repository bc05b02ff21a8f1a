"""What the shells need from a vehicle link and a model link, and what each step hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from reflex_supervisor.core.frames import Commands, FleetState, Intents
from reflex_supervisor.core.records import Decision, Event
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.submissions import Receipt
from reflex_supervisor.core.vehicle_reports import FleetReport

NOT_SENT = ("not sent", "outage")  # how the error begins of a model call that never left, and so cost nothing


class VehicleOutput(NamedTuple):
    state: FleetState
    truth: FleetState | None  # None when the state is the best truth there is
    events: list[Event]


class Vehicles(Protocol):
    """The kinematic simulator and the PX4 link. Called once a tick; never blocks."""

    def step(self, now_s: float, commands: Commands | None) -> VehicleOutput:
        """`commands` is the frame admitted since the last step, if any. The frames returned are new, and unstamped."""

    def amend(self, scenario: Scenario) -> None:
        """Count missions by a revised scenario from now on."""

    def close(self) -> None: ...


class TimedVehicles(Vehicles, Protocol):
    """A link that `up` flies, and whose vehicles keep their own time."""

    info: RunInfo  # with the vehicles' own limits

    def clock_s(self) -> float:
        """Seconds since the first call."""

    def report(self) -> FleetReport | None:
        """For the dashboard's panel of vehicles."""

    def checkpoint(self) -> Any:
        """Pickled at each tick, and given back as `resume` if the node restarts."""


class LinkOpener(Protocol):
    def __call__(
        self,
        scenario: Scenario,
        settings: Settings,
        folder: Path | None,
        *,
        live: bool,
        owner_pid: int | None,
        resume: Any,
        show: Callable[[FleetReport], object],
    ) -> TimedVehicles:
        """Returns once every vehicle may be armed. `live` goes to `describe_run`, and `show` follows the wait."""


@dataclass(slots=True, frozen=True)
class ModelRequest:
    id: int
    asked_s: float
    body: bytes  # for POST /v1/systemone
    to_adviser: bool = False  # then the body is a question of `core.advice`, and the ids are a series of their own


@dataclass(slots=True, frozen=True)
class ModelReply:
    id: int
    latency_s: float
    body: str | None  # unchecked: the supervisor validates it
    error: str | None = None  # one line, never holding a key
    retry_after_s: float | None = None
    from_adviser: bool = False


class ModelLink(Protocol):
    """Carries requests to a model. Each gets exactly one reply, by its deadline."""

    def send(self, request: ModelRequest) -> None: ...

    def collect(self, now_s: float) -> list[ModelReply]:
        """The replies that have arrived by now."""

    def close(self) -> None: ...


class SupervisorOutput(NamedTuple):
    intents: Intents
    requests: list[ModelRequest]
    decisions: list[Decision]
    events: list[Event]
    receipt: Receipt | None = None


class BackstopOutput(NamedTuple):
    commands: Commands
    events: list[Event]
