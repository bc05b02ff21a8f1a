"""Holds, budgets and the freeze, as the audit log tells them. Nothing is kept anywhere else."""

import math
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from reflex_supervisor.gate.audit import Entry
from reflex_supervisor.gate.policy import LONGEST_WINDOW_MINUTES, Charge

REMEMBERED_S = 60.0 * LONGEST_WINDOW_MINUTES
_CLOCK_SLACK_S = 5.0


class Status(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    CONSUMED = "consumed"
    EXPIRED = "expired"


@dataclass
class HeldRequest:
    id: str
    agent: str
    fleet: str
    run_id: int
    tool: str
    arguments: dict[str, Any]
    effect: list[str]  # what the pilot reads
    rule: str
    reason: str
    binding: str  # a digest of all that the approval is for
    created_s: float
    expires_s: float
    token_check: str | None = None  # for real vehicles: tells the operator's token from any other
    core_hold_id: str | None = None  # the external core holds it too
    launches: str | None = None  # the vehicle that it would take off the ground
    quotes_plan: bool = False  # its effect spells out the present mission or fence
    asked_s: float = -math.inf  # by the run's clock
    known_changes: list[str] = field(default_factory=list)  # those that it was asked in spite of, or has outlived
    outdated: str = ""  # why it can no longer be used
    recorded: Status = Status.PENDING
    decided_by: str = ""
    proof: str = ""
    released_by: str = ""  # the decision that used it

    def status(self, now_s: float) -> Status:
        alive = self.is_in_time(now_s) and not self.outdated
        return self.recorded if alive or self.recorded is Status.CONSUMED else Status.EXPIRED

    def is_in_time(self, now_s: float) -> bool:
        """A clock that was set back must not give a hold a second life."""
        return self.created_s - _CLOCK_SLACK_S <= now_s < self.expires_s

    def is_open(self, now_s: float) -> bool:
        return self.status(now_s) in (Status.PENDING, Status.APPROVED)


@dataclass
class Release:
    """A command that was let through."""

    id: str  # of its decision
    time_s: float
    session_id: str
    run_id: int
    request_id: str | None
    call: tuple[str, dict[str, Any]]
    charge: Charge
    outcome: str = "not recorded; read the fleet's status"


class AuditState:
    def __init__(self) -> None:
        self.holds: dict[str, HeldRequest] = {}
        self.releases: dict[str, Release] = {}
        self.frozen = False

    def enter(self, entry: Entry) -> None:
        time_s = datetime.fromisoformat(entry["time"]).timestamp()
        match entry["event"]:
            case "verdict":
                self._enter_verdict(entry, time_s)
            case "resolution":
                hold = self.holds[entry["hold_id"]]
                hold.recorded, hold.decided_by = Status(entry["status"]), entry["by"]
                hold.proof = entry.get("proof", "")
            case "outcome" if release := self.releases.get(entry["decision_id"]):
                release.outcome = f"{entry['outcome']}: {entry['message']}"
                if entry["outcome"] == "refused":  # it changed nothing, so it costs nothing
                    release.charge = Charge(0, 0.0)
            case "change":
                for hold_id in entry["holds"]:
                    self.holds[hold_id].known_changes.append(entry["change_id"])
                for hold_id in entry["outdated"]:
                    self.holds[hold_id].outdated = entry["reason"]
            case "freeze":
                self.frozen = entry["frozen"]

    def spent(self, session_id: str, since_s: float) -> list[Charge]:
        releases = self.releases.values()
        return [past.charge for past in releases if past.session_id == session_id and past.time_s > since_s]

    def hold_for(self, binding: str, now_s: float) -> HeldRequest | None:
        """So that a repeated request meets its first hold, and cannot ask again what was just rejected."""
        alike = (hold for hold in self.holds.values() if hold.binding == binding)
        return next((hold for hold in alike if hold.status(now_s) not in (Status.CONSUMED, Status.EXPIRED)), None)

    def open_launches(self, run_id: int, vehicle: str | None, now_s: float) -> list[str]:
        own = (hold for hold in self.holds.values() if (hold.run_id, hold.launches) == (run_id, vehicle))
        return [hold.id for hold in own if hold.is_open(now_s)]

    def release_for(self, session_id: str, run_id: int, request_id: str) -> Release | None:
        wanted, releases = (session_id, run_id, request_id), self.releases.values()
        return next((past for past in releases if (past.session_id, past.run_id, past.request_id) == wanted), None)

    def _enter_verdict(self, entry: Entry, time_s: float) -> None:
        if "hold" in entry:
            self.holds = {name: hold for name, hold in self.holds.items() if hold.created_s > time_s - REMEMBERED_S}
            self.holds[entry["hold_id"]] = HeldRequest(
                id=entry["hold_id"],
                created_s=time_s,
                **{name: entry[name] for name in ("agent", "fleet", "run_id", "tool", "arguments", "rule", "reason")},
                **entry["hold"],
            )
        if "core_hold_id" in entry:
            self.holds[entry["hold_id"]].core_hold_id = entry["core_hold_id"]
        for hold_id in entry.get("lapsed", ()):
            self.holds[hold_id].recorded = Status.EXPIRED
        if "charge" in entry:
            self._enter_release(entry, time_s)

    def _enter_release(self, entry: Entry, time_s: float) -> None:
        while self.releases and (oldest := next(iter(self.releases.values()))).time_s < time_s - REMEMBERED_S:
            del self.releases[oldest.id]
        self.releases[entry["decision_id"]] = Release(
            entry["decision_id"],
            time_s,
            entry["envelope"]["agent"]["session_id"],
            entry["run_id"],
            entry.get("request_id"),
            (entry["tool"], entry["arguments"]),
            Charge(**entry["charge"]),
        )
        if "hold_id" in entry:
            hold = self.holds[entry["hold_id"]]
            hold.recorded, hold.released_by = Status.CONSUMED, entry["decision_id"]
