"""The one way into the supervisor for work that arrives during a run, and the record of what went in."""

import uuid
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, StringConstraints

from reflex_supervisor.core.goals import Goal, GoalStatus
from reflex_supervisor.core.records import FORMAT_VERSION, Event, EventKind

HANDOVER = "fleet/handover"

_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


@dataclass(slots=True, frozen=True)
class Spent:
    """On the adviser."""

    calls: Annotated[int, Field(ge=0)] = 0
    priced_calls: Annotated[int, Field(ge=0)] = 0
    usd: _Amount = 0.0  # on those
    dearest_usd: _Amount = 0.0


@dataclass(slots=True, frozen=True)
class Handover:
    """What a restarted supervisor must know, and cannot see in the fleet's state."""

    forbidden_goals: tuple[str, ...] = ()  # to these drones
    spent: Spent = Spent()


@dataclass(slots=True, frozen=True)
class Submission:
    """A goal, a job or a handover. One with an id is answered by an event, and taken once however often it comes."""

    source: Annotated[str, StringConstraints(max_length=200)]  # a topic, `operator`, or an agent's name
    goal: Goal | None = None
    job: dict[str, Any] | None = None  # as a scenario would write it; the supervisor checks it
    id: Annotated[str, StringConstraints(max_length=64)] = ""
    trusted: bool = False  # the vehicles are simulated, or it came with the operator's token. The receiver sets this
    handover: Handover | None = None  # only from the supervisor's own shell


def new_submission(source: str, goal: Goal | None = None, job: dict[str, Any] | None = None) -> Submission:
    return Submission(source, goal, job, uuid.uuid4().hex)


def answer_to(submission: Submission, time_s: float, accepted: bool, message: str) -> Event:
    goal = submission.goal
    about = {"submission": submission.id, "source": submission.source, "kind": goal.kind.value if goal else "job"}
    detail = about | {"accepted": accepted, "message": message}
    return Event(EventKind.SUBMISSION, time_s, (goal.drone,) if goal else (), detail)


@dataclass(slots=True)
class Receipt:
    """All that one step of the supervisor took in, and the goals whose status it changed."""

    generation: int  # with `tick`, names the step's intents
    tick: int
    time_s: float
    number: int  # from 0 in each generation, so that a lost receipt shows
    submissions: list[Submission]
    statuses: list[GoalStatus]
    version: int = FORMAT_VERSION
