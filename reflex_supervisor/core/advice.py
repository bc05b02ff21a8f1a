"""What an adviser may say, and the record of each call to it. Its words are kept for people; no model sees them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from reflex_supervisor.core.ports import ModelReply
from reflex_supervisor.core.records import Event, EventKind, decode
from reflex_supervisor.core.vocabulary import Action

NOTHING = "NONE"  # as the action to avoid
MAX_CLEARANCE_M = 300
MAX_RATIONALE = 300  # characters; a longer one is cut, since not every provider enforces lengths


class Guidance(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    rationale: str
    prefer: str
    avoid: str
    clearance_m: float = Field(ge=0, le=MAX_CLEARANCE_M)


class Completion(BaseModel):
    """The body of an adviser link's reply. A failed call has one too, if it may have been billed."""

    model_config = ConfigDict(allow_inf_nan=False)

    model: str = Field(max_length=200)
    content: str | None = None
    cost_usd: float | None = Field(default=None, ge=0)  # of all attempts; None if the provider names none
    failed_attempts: list[str] = []


@dataclass(slots=True)
class Advice:
    """One call to the adviser and what came of it."""

    id: int
    drone: str
    generation: int  # with `tick`, names the intents frame whose step heard the reply
    tick: int
    decision: int  # the one that was in doubt
    confidence: float  # of that decision
    asked_s: float
    time_s: float
    expires_s: float
    latency_s: float
    request: str
    reply: str | None
    transport_error: str | None = None
    retry_after_s: float | None = None
    error: str | None = None  # why there is no usable advice
    model: str | None = None
    cost_usd: float | None = None
    revision: int | None = None  # counts this drone's valid advice
    prefer: str | None = None
    avoid: str | None = None
    clearance_m: float | None = None
    rationale: str | None = None

    def as_event(self) -> Event:
        return Event(EventKind.ADVICE, self.time_s, (self.drone,), asdict(self))

    def as_reply(self) -> ModelReply:
        return ModelReply(self.id, self.latency_s, self.reply, self.transport_error, self.retry_after_s, True)


def advice_in(events: Iterable[Event]) -> Iterator[Advice]:
    """A damaged record is left out, as if it had been lost."""
    for event in events:
        if event.kind is EventKind.ADVICE:
            try:
                yield decode(Advice, orjson.dumps(event.detail))
            except ValueError:
                continue


def advisable(offered: Iterable[str]) -> list[str]:
    return [str(action) for action in offered if action != Action.ABSTAIN]


def guidance_schema(actions: Sequence[str], bounded: bool = True) -> dict[str, Any]:
    """The rationale comes first, so that a model has reasoned before it chooses. Some providers refuse bounds."""
    span = {"minimum": 0, "maximum": MAX_CLEARANCE_M} if bounded else {"description": f"0 to {MAX_CLEARANCE_M}"}
    properties = {
        "rationale": {"type": "string", **({"maxLength": MAX_RATIONALE} if bounded else {})},
        "prefer": {"type": "string", "enum": list(actions)},
        "avoid": {"type": "string", "enum": [NOTHING, *actions]},
        "clearance_m": {"type": "integer", **span},
    }
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def read_guidance(content: str, actions: Sequence[str]) -> Guidance:
    """Raises ValueError, with one line that repeats none of the adviser's words."""
    try:
        guidance = Guidance.model_validate_json(content)
    except ValidationError as failure:
        error = failure.errors(include_url=False, include_input=False)[0]
        place = next((name for name in error["loc"] if name in Guidance.model_fields), "content")
        raise ValueError(f"invalid advice: {place}: {error['msg']}") from None
    if guidance.prefer not in actions or guidance.avoid not in (NOTHING, *actions):
        raise ValueError("invalid advice: it names an action that was not offered")
    if guidance.prefer == guidance.avoid:
        raise ValueError("invalid advice: it prefers the action that it would avoid")
    guidance.rationale = guidance.rationale[:MAX_RATIONALE]
    return guidance
