"""A tool call as the gate sees it, and its envelope."""

import hashlib
from dataclasses import dataclass
from typing import Any

import orjson

from reflex_supervisor.gate.changes import Change
from reflex_supervisor.gate.config import GateConfig
from reflex_supervisor.gate.envelope import Agent, Axes, Envelope, GatedAction, Magnitude, Target


@dataclass(frozen=True)
class ToolRequest:
    """The agent supplies only the tool, its arguments and the two ids. The server finds out the rest."""

    agent: str
    fleet: str  # its namespace
    run_id: int
    real: bool
    tool: str
    arguments: dict[str, Any]
    kind: str = "fleet"
    ref: str | None = None
    count: int = 1
    requested_m: float | None = None
    current_m: float | None = None
    effect: tuple[str, ...] = ()  # what will happen, in the pilot's words
    moot: bool = False  # nothing would be sent whatever the verdict, so no pilot is asked and no budget spent
    launches: bool = False  # it asks for the vehicle to leave the ground
    quotes_plan: bool = False  # the effect spells out the present mission or fence
    run_time_s: float = 0.0
    changes: tuple[Change, ...] = ()  # all that the server has heard of in this run
    hold_id: str | None = None
    request_id: str | None = None

    @property
    def session_id(self) -> str:
        """Not the connection, or to reconnect would refill the budget."""
        return f"{self.agent}@{self.fleet}"

    def envelope(self, config: GateConfig) -> Envelope:
        mapping = config.tools[self.tool]
        physical = None if self.requested_m is None else mapping.measure(self.requested_m, self.current_m)
        return Envelope(
            agent=Agent(id=self.agent, session_id=self.session_id),
            action=GatedAction(namespace="fleet", verb=mapping.verb, ability=mapping.ability),
            target=Target(
                kind=self.kind,
                ref=self.ref,
                environment="production" if self.real else config.environment,
                safety_function=mapping.safety_function,
            ),
            magnitude=Magnitude(count=self.count, physical=physical),
            axes=Axes(
                reversibility=mapping.reversibility,
                blast_radius="single" if self.count == 1 else "scoped",
                externality="internal" if mapping.verb == "read" else "physical",
            ),
            params=self.arguments,
        )

    def binding(self, envelope: Envelope) -> str:
        """An approval is for this agent, run, vehicle and arguments, and for the very words that the pilot read."""
        bound = [self.run_id, self.tool, self.effect, envelope.to_json()]
        return hashlib.sha256(orjson.dumps(bound, option=orjson.OPT_SORT_KEYS)).hexdigest()
