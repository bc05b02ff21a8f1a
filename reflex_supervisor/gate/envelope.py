"""Reeflex's action envelope, and its verdict."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, NonNegativeFloat

from reflex_supervisor.core.input_files import Strict

Verb = Literal[
    "read", "create", "update", "delete", "execute", "transact", "emit", "set", "mode", "override", "actuate", "flash"
]
Environment = Literal["production", "staging", "dev"]
Reversibility = Literal["reversible", "recoverable", "irreversible"]
BlastRadius = Literal["single", "scoped", "broad", "systemic"]
Externality = Literal["internal", "outbound", "physical"]

_SHORT_FORMS = {"prod": "production", "live": "production", "stage": "staging", "development": "dev"}


def _folded(word: object) -> object:
    return word.strip().casefold() if isinstance(word, str) else word


def _or_unknown(words: Any) -> BeforeValidator:
    """A word outside the set counts as undeclared, and the policy then assumes the worst."""

    def known(given: object) -> object:
        word = _SHORT_FORMS.get(str(_folded(given)), _folded(given))
        return word if word in get_args(words) else None

    return BeforeValidator(known)


class Agent(Strict):
    id: str | None = None
    session_id: str = Field(min_length=1, description="what budgets are counted by")
    on_behalf_of: str | None = None


class GatedAction(Strict):
    namespace: str | None = None
    verb: Annotated[Verb, BeforeValidator(_folded)]
    ability: str | None = None


class Target(Strict):
    kind: str | None = None
    ref: str | None = None
    environment: Annotated[Environment | None, _or_unknown(Environment)]
    safety_function: bool = False


class Physical(Strict):
    envelope_fraction: NonNegativeFloat = Field(description="the share of the declared range; above 1 lies outside it")
    unit: str | None = None
    requested: float | None = None
    range: tuple[float, float] | None = None


class Magnitude(Strict):
    count: int = Field(default=1, ge=1, le=10**9)
    physical: Physical | None = None


class Axes(Strict):
    reversibility: Annotated[Reversibility | None, _or_unknown(Reversibility)] = None
    blast_radius: Annotated[BlastRadius | None, _or_unknown(BlastRadius)] = None
    externality: Annotated[Externality | None, _or_unknown(Externality)] = None


class Approval(Strict):
    present: bool = False
    hold_id: str | None = None
    parent_decision_id: str | None = None


class Envelope(Strict):
    reeflex_version: str | None = None
    agent: Agent
    action: GatedAction
    target: Target
    magnitude: Magnitude = Magnitude()
    axes: Axes = Axes()
    approval: Approval = Approval()
    # No rule here reads these.
    params: dict[str, Any] | None = None
    context: dict[str, Any] | None = None
    meta: dict[str, Any] | None = None
    trajectory_ref: str | None = None

    @property
    def fraction(self) -> float:
        return self.magnitude.physical.envelope_fraction if self.magnitude.physical else 0.0

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class Permission(StrEnum):
    ALLOW = "allow"
    HOLD = "require_approval"
    DENY = "deny"


@dataclass(frozen=True)
class GateVerdict:
    decision: Permission
    rule: str
    reason: str
    hold_id: str | None = None
