"""Reeflex's rules for physical actions, under its own ids. The first rule that matches gives the verdict."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import Field

from reflex_supervisor.core.input_files import Strict
from reflex_supervisor.gate.envelope import Envelope, GateVerdict, Permission

LONGEST_WINDOW_MINUTES = 24 * 60
PHYSICAL_WRITES = ("set", "mode", "override", "actuate", "flash")
_CHANGES = ("set", "update", "delete", "flash", "mode")
_ROUNDING = 1e-9  # 0.97 + 0.03 is at the limit, not over it


class Budget(Strict):
    """What one agent may do to one fleet, within the window, before each further change needs approval."""

    window_minutes: float = Field(default=60, gt=0, le=LONGEST_WINDOW_MINUTES)
    physical_writes: int = Field(default=10, ge=0, le=10**9)
    physical_envelope: float = Field(default=1, ge=0, le=1e9, description="the sum of the envelope fractions")


class Charge(NamedTuple):
    writes: int
    fraction: float


def charge_for(envelope: Envelope) -> Charge:
    verb = envelope.action.verb
    if verb == "read" or not _is_physical(envelope):
        return Charge(0, 0.0)
    return Charge(envelope.magnitude.count * (verb in PHYSICAL_WRITES), envelope.fraction)


@dataclass(frozen=True)
class Case:
    envelope: Envelope
    budget: Budget
    spent: Sequence[Charge] = ()
    frozen: bool = False

    @property
    def verb(self) -> str:
        return self.envelope.action.verb

    @property
    def in_production(self) -> bool:
        return self.envelope.target.environment in ("production", None)

    @property
    def moves_things(self) -> bool:
        return _is_physical(self.envelope) and self.envelope.target.environment != "dev"

    @property
    def irreversible_in_production(self) -> bool:
        return self.in_production and self.envelope.axes.reversibility in ("irreversible", None)


def _is_physical(envelope: Envelope) -> bool:
    return envelope.axes.externality in ("physical", None)


def frozen(case: Case) -> str | None:
    return "the operator has frozen all changes by agents" if case.frozen and case.verb != "read" else None


def irreversible_systemic_prod(case: Case) -> str | None:
    matches = case.irreversible_in_production and case.envelope.axes.blast_radius in ("systemic", None)
    return "it is irreversible and systemic, in production" if matches else None


def safety_function_override_prod(case: Case) -> str | None:
    touches = case.verb == "override" or (case.envelope.target.safety_function and case.verb in _CHANGES)
    return "it changes or overrides a safety function" if case.moves_things and touches else None


def outside_operating_envelope_prod(case: Case) -> str | None:
    physical = case.envelope.magnitude.physical
    if not (case.moves_things and physical and physical.envelope_fraction > 1):
        return None
    if physical.requested is None or physical.range is None:
        return f"it lies outside the declared range (envelope fraction {physical.envelope_fraction:g})"
    (low, high), unit = physical.range, physical.unit or ""
    return f"{physical.requested:.10g} lies outside the declared range of {low:g} to {high:g} {unit}".strip()


def irreversible_broad_prod(case: Case) -> str | None:
    matches = case.irreversible_in_production and case.envelope.axes.blast_radius == "broad"
    return "it is irreversible and broad, in production" if matches else None


def physical_irreversible(case: Case) -> str | None:
    matches = case.moves_things and case.irreversible_in_production and case.verb != "read"
    return "its physical effect cannot be undone" if matches else None


def mode_change_live(case: Case) -> str | None:
    matches = case.moves_things and case.in_production and case.verb == "mode"
    return "it changes the mode of a live vehicle" if matches else None


def cumulative_budget(case: Case) -> str | None:
    now, budget = charge_for(case.envelope), case.budget
    writes = now.writes + sum(charge.writes for charge in case.spent)
    fraction = now.fraction + math.fsum(charge.fraction for charge in case.spent)
    for name, charged, total, limit in (
        ("physical_writes", now.writes, writes, budget.physical_writes),
        ("physical_envelope", now.fraction, fraction, budget.physical_envelope),
    ):
        if case.moves_things and charged and total > limit + _ROUNDING:
            return f"it takes {name} to {total:g} in {budget.window_minutes:g} minutes, over the budget of {limit:g}"
    return None


def read_only_internal(case: Case) -> str | None:
    return "it only reads" if case.verb == "read" and case.envelope.axes.externality == "internal" else None


class Rule(NamedTuple):
    matches: Callable[[Case], str | None]  # gives the reason; its name is the rule's id
    decision: Permission
    rests_on: tuple[str, ...] = ()  # where one of these was only guessed, a person decides instead (R0)


_CLASSIFICATION = ("environment", "reversibility", "blast_radius")
RULES = (
    Rule(frozen, Permission.DENY),
    Rule(irreversible_systemic_prod, Permission.DENY, _CLASSIFICATION),  # R3
    Rule(safety_function_override_prod, Permission.DENY, ("environment",)),  # R8
    Rule(outside_operating_envelope_prod, Permission.DENY, ("environment",)),  # R10a
    Rule(irreversible_broad_prod, Permission.HOLD, _CLASSIFICATION),  # R2
    Rule(physical_irreversible, Permission.HOLD, ("environment", "reversibility")),  # R9
    Rule(mode_change_live, Permission.HOLD, ("environment",)),  # R11
    Rule(cumulative_budget, Permission.HOLD),  # R10b
    Rule(read_only_internal, Permission.ALLOW),  # R1
)


def judge(case: Case) -> GateVerdict:
    declared = dict(case.envelope.axes) | {"environment": case.envelope.target.environment}
    doubt = None
    for rule in RULES:
        if not (reason := rule.matches(case)):
            continue
        if guessed := [name for name in rule.rests_on if declared[name] is None]:
            reason = f"undeclared or unknown, so taken at its worst: {', '.join(guessed)}"
            doubt = doubt or GateVerdict(Permission.HOLD, "reeflex.policy/unclassified_action", reason)
        elif rule.decision is Permission.DENY or not doubt:  # leaving a field out must not soften a denial
            return GateVerdict(rule.decision, f"reeflex.policy/{rule.matches.__name__}", reason)
    return doubt or GateVerdict(Permission.ALLOW, "reeflex.policy/default_allow", "no rule holds or refuses it")
