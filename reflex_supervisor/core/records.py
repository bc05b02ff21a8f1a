"""The messages that happen now and then: events, orders and decisions. Each travels as one JSON object."""

import functools
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Annotated, Any, TypeVar

import orjson
from pydantic import StringConstraints, TypeAdapter

from reflex_supervisor.core.precedence import Party
from reflex_supervisor.core.vocabulary import Action, Standing, Verdict

FORMAT_VERSION = 1  # of everything in a run folder

_ANSWERS_WITH_A_FIELD = ("confidence", "disruption", "persistent_blockage", "traffic_conflict", "collision_risk")

Record = TypeVar("Record")


class EventKind(StrEnum):
    MISSION = "mission"
    COLLISION = "collision"  # two drones
    SEPARATION_LOSS = "separation_loss"  # two drones
    CONTACT_COLLISION = "contact_collision"  # detail: contact
    FLAT_BATTERY = "flat_battery"
    GROUND_STRIKE = "ground_strike"  # detail: struck
    FORBIDDEN_LANDING = "forbidden_landing"  # beside the landing's own event; detail: area
    LANDING = "landing"
    OFF_SITE_LANDING = "off_site_landing"
    RULE = "rule"  # a rule acted between answers; detail: rule, executed
    ADVICE = "advice"  # a call to the adviser ended; detail: an `advice.Advice`
    RECOVERY = "recovery"  # the backstop began to land a drone; detail: cause
    ORDER = "order"  # the acknowledgement; detail: order, accepted, message, exceptions, agent
    NOT_OBEYED = "not_obeyed"  # a drone does not follow its order, or not yet; detail: standing, by, reason, message
    ALARM = "alarm"  # detail: alarm, message
    VEHICLE = "vehicle"  # news from a vehicle link, such as a refused command; detail: message
    PAYLOAD = "payload"  # an action was given; detail: command, params, step, why, x, y, z, message
    PHOTO = "photo"  # detail: x, y, z
    SUBMISSION = "submission"  # the answer to a goal or a job; detail: submission, source, kind, accepted, message
    JOB = "job"  # detail: job, number, news; with RELEASED also at_s, due_s (in the run's time), value
    JOB_DONE = "job_done"  # detail: job, number, value, late_s, message


class JobNews(StrEnum):
    POSTED = "posted"  # the only one from the supervisor; with `terms` and `source`
    RELEASED = "released"  # again as the fleet begins to wait for Start, with no due time, and at that Start
    TAKEN = "taken"
    DROPPED = "dropped"


@dataclass(slots=True)
class Event:
    kind: EventKind
    time_s: float
    drones: tuple[str, ...] = ()
    detail: dict[str, Any] = field(default_factory=dict)
    version: int = FORMAT_VERSION


def alarm(time_s: float, name: str, message: str, *drones: str) -> Event:
    return Event(EventKind.ALARM, time_s, drones, {"alarm": name, "message": message})


def not_obeyed(time_s: float, drone: str, standing: Standing, by: Party, reason: str, order: str | None) -> Event:
    detail = {"order": order, "standing": standing.name, "by": by.value, "reason": reason}
    return Event(EventKind.NOT_OBEYED, time_s, (drone,), detail | {"message": f"{drone} {reason}"})


class OrderKind(StrEnum):
    START = "start"
    HOLD = "hold"
    RESUME = "resume"
    RETURN_HOME = "return_home"
    LAND = "land"
    AUTOPILOT_RETURN = "autopilot_return"
    READMIT = "readmit"
    TAKEOFF = "takeoff"  # a START that holds once the drone is up
    DISARM = "disarm"  # on the ground only
    AMEND = "amend"


@dataclass(slots=True)
class Mission:
    waypoints: tuple[tuple[float, float], ...]
    heights: tuple[float, ...] | None = None
    end: str = "return_home"
    steps: tuple[dict[str, Any], ...] | None = None  # for each waypoint, what else its step says


@dataclass(slots=True)
class Amendment:
    """All that has changed since the run began, so the newest is the only one that a node needs."""

    revision: int = 0
    missions: dict[str, Mission] = field(default_factory=dict)  # by drone
    fence_radius_m: float | None = None
    order: str = ""  # the one that brought it, and when the backstop accepted that:
    time_s: float = 0.0
    version: int = FORMAT_VERSION


@dataclass(slots=True)
class Warrant:
    """On whose word an agent's order comes, and how far that goes."""

    name: str  # the agent's
    approved: bool  # by the operator
    heard_s: float  # the time of the operator's newest order that the gate knew of; a later one voids this
    may_relaunch: bool = False


@dataclass(slots=True)
class Order:
    """From the operator to the backstop. An id is obeyed once, so an order may be repeated until acknowledged."""

    id: Annotated[str, StringConstraints(min_length=1, max_length=64)]
    kind: OrderKind
    drone: str | None = None  # None for the whole fleet
    version: int = FORMAT_VERSION
    revision: int | None = None  # refuse the order unless this revision is in force
    amendment: Amendment | None = None  # with AMEND
    agent: Warrant | None = None  # None for the operator's own

    @property
    def party(self) -> Party:
        return Party.AGENT if self.agent and not self.agent.approved else Party.OPERATOR


def order_detail(order: Order, accepted: bool, message: str) -> dict[str, Any]:
    """What every acknowledgement says."""
    told = {"order": order.id, "kind": order.kind.value, "drone": order.drone}
    return told | {"agent": order.agent and asdict(order.agent), "accepted": accepted, "message": message}


def order_in(detail: dict[str, Any]) -> Order:
    """The order that an acknowledgement answers, without its amendment."""
    agent = Warrant(**detail["agent"]) if detail.get("agent") else None
    return Order(detail["order"], OrderKind(detail["kind"]), detail["drone"], agent=agent)


@dataclass(slots=True)
class Decision:
    """One question to the model and what came of it."""

    id: int
    drone: str
    generation: int  # with `tick`, names the intents frame whose step consumed the reply
    tick: int
    asked_s: float
    time_s: float
    latency_s: float
    verdict: Verdict
    rule: str | None
    executed: Action | None
    offered: tuple[Action, ...]
    request: str  # the exact bytes sent
    reply: str | None  # the bytes received, valid or not
    transport_error: str | None = None  # as the model link reported it
    retry_after_s: float | None = None
    error: str | None = None  # why there is no usable answer
    model: str | None = None  # the version that answered
    choice: str | None = None
    confidence: float | None = None
    probabilities: dict[str, float] | None = None
    disruption: float | None = None
    persistent_blockage: float | None = None
    traffic_conflict: float | None = None
    collision_risk: float | None = None
    other_answers: dict[str, float] | None = None  # to questions that have no field above
    advice_asked: int | None = None  # the id of the call to the adviser that this decision set off
    advice_used: int | None = None  # the id of the advice in its request
    version: int = FORMAT_VERSION

    def note_answer(self, question: str, number: float) -> None:
        if question in _ANSWERS_WITH_A_FIELD:
            setattr(self, question, number)
        else:
            self.other_answers = (self.other_answers or {}) | {question: number}

    def answer_to(self, question: str) -> float | None:
        return (
            getattr(self, question) if question in _ANSWERS_WITH_A_FIELD else (self.other_answers or {}).get(question)
        )


def encode(record: object) -> bytes:
    return orjson.dumps(record)


def decode(kind: type[Record], text: bytes | str) -> Record:
    """Raises ValueError (pydantic's ValidationError) for anything else than such a record."""
    record: Record = _adapter(kind).validate_json(text)
    return record


_adapter: Callable[[type], TypeAdapter[Any]] = functools.cache(TypeAdapter)
