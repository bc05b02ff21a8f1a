"""The agent's side of the gate. A command is released only by a verdict that is already in the audit log."""

import contextlib
import hmac
import secrets
import time
import uuid
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.gate.approvals import approval_proof, token_check
from reflex_supervisor.gate.audit import AuditError, AuditLog
from reflex_supervisor.gate.audit_state import AuditState, HeldRequest, Release, Status
from reflex_supervisor.gate.changes import Change, enter_changes
from reflex_supervisor.gate.config import READS, GateConfig, frozen_by_environment, load_config
from reflex_supervisor.gate.envelope import Approval, Envelope, GateVerdict, Permission
from reflex_supervisor.gate.policy import Case, charge_for, judge
from reflex_supervisor.gate.request import ToolRequest

FAIL_CLOSED = "reeflex.core/fail_closed"
HOLD_VALIDATION = "reeflex.core/hold_validation"
OWN_RULES = "reflex_supervisor.gate"  # for what Reeflex has no id for
MOST_PENDING = 25  # holds of one agent on one run, so that it cannot bury the pilot

Core = Callable[[str, Envelope], GateVerdict]  # asks the external core at a URL, and denies if it cannot


@dataclass(frozen=True)
class GateDecision:
    id: str
    verdict: GateVerdict
    released: bool = False  # the command may be sent now, once
    approved: bool = False  # by the pilot
    earlier: Release | None = None  # the call repeats one that was released before


@dataclass(frozen=True)
class _Finding:
    verdict: GateVerdict
    hold: HeldRequest | None = None
    earlier: Release | None = None
    core_hold_id: str | None = None


def invalid_hold(problem: str, explanation: str) -> GateVerdict:
    return GateVerdict(Permission.DENY, HOLD_VALIDATION, f"reeflex_hold_{problem}: {explanation}")


class Gate:
    """The file is read for every call, so an edit applies at once, also to what is approved already."""

    def __init__(
        self, config: Path | None, log: Path, core: Core, token: str = "", clock: Callable[[], float] = time.time
    ) -> None:
        self._config, self._core, self._token, self._clock = config, core, token, clock
        self._audit_state = AuditState()
        self.log = AuditLog(log, self._audit_state.enter, clock)

    def decide(self, request: ToolRequest) -> GateDecision:
        try:
            config = load_config(self._config)
        except InputError as error:
            return self.refuse(request.agent, request.tool, FAIL_CLOSED, f"the gate's file is unusable: {error}")
        if request.tool not in config.tools:
            return self.refuse(request.agent, request.tool, f"{OWN_RULES}/unmapped_tool", "the tool is not mapped")
        envelope = request.envelope(config)
        opinions: dict[str | None, GateVerdict] = {}  # the external core's, by the hold of its own that it was shown
        try:
            while True:
                with self.log.locked():
                    enter_changes(self.log, self._audit_state, request.run_id, request.changes, self._clock())
                    finding = self._examine(request, envelope, config)
                    shown = finding.hold.core_hold_id if finding.hold else None
                    if not (config.external_core and _needs_second_opinion(request, finding)):
                        return self._enter(request, envelope, config, finding)
                    if shown in opinions:
                        return self._enter(request, envelope, config, _stricter(finding, opinions[shown]))
                # Outside the lock, so that a slow core keeps no pilot waiting. All is then examined again.
                approval = Approval(present=shown is not None, hold_id=shown)
                opinions[shown] = self._core(config.external_core, envelope.model_copy(update={"approval": approval}))
        except AuditError as error:
            return GateDecision(uuid.uuid4().hex, GateVerdict(Permission.DENY, FAIL_CLOSED, str(error)))

    def refuse(self, agent: str, tool: str, rule: str, reason: str) -> GateDecision:
        """A call of which no envelope can be made."""
        decision = GateDecision(uuid.uuid4().hex, GateVerdict(Permission.DENY, rule, reason))
        self.record("verdict", decision.id, agent=agent, tool=tool[:100], **asdict(decision.verdict))
        return decision

    def record(self, event: str, decision_id: str, **fields: object) -> str | None:
        """For what cannot be taken back any more. Returns why it is missing from the log, if it is."""
        try:
            with self.log.locked():
                self.log.append(event, True, decision_id=decision_id, **fields)
        except AuditError as error:
            return str(error)
        return None

    def note_change(self, run_id: int, change: Change) -> None:
        with contextlib.suppress(AuditError), self.log.locked():  # the next call tries again, or is denied
            enter_changes(self.log, self._audit_state, run_id, [change], self._clock())

    def is_pending(self, hold_id: str) -> bool:
        try:
            with self.log.locked(writing=False):
                hold = self._audit_state.holds.get(hold_id)
                return hold is not None and hold.status(self._clock()) is Status.PENDING
        except AuditError:
            return False

    def _examine(self, request: ToolRequest, envelope: Envelope, config: GateConfig) -> _Finding:
        audit_state, now_s = self._audit_state, self._clock()
        if request.request_id and (
            past := audit_state.release_for(request.session_id, request.run_id, request.request_id)
        ):
            same = past.call == (request.tool, request.arguments)
            reason = "this request_id was used already" + ("" if same else ", for another command")
            return _Finding(_denial("repeated_request", reason), earlier=past if same else None)
        spent = audit_state.spent(request.session_id, now_s - 60 * config.budget.window_minutes)
        verdict = judge(Case(envelope, config.budget, spent, audit_state.frozen or frozen_by_environment()))
        if verdict.decision is Permission.DENY or request.tool in READS:
            return _Finding(verdict)
        if verdict.decision is Permission.HOLD and config.tools[request.tool].without_approval:
            reason = f"{verdict.reason}, but the gate's file lets this tool go ahead without approval"
            verdict = GateVerdict(Permission.ALLOW, f"{OWN_RULES}/approval_waived", reason)
        binding = request.binding(envelope)
        if hold := audit_state.holds.get(request.hold_id) if request.hold_id else audit_state.hold_for(binding, now_s):
            return self._examine_hold(request, binding, hold, verdict)
        return _Finding(invalid_hold("not_found", "there is no such hold") if request.hold_id else verdict)

    def _examine_hold(self, request: ToolRequest, binding: str, hold: HeldRequest, fresh: GateVerdict) -> _Finding:
        status = hold.status(self._clock())
        if hold.agent != request.agent:
            return _Finding(invalid_hold("actor_mismatch", "it is another agent's"))
        if status is Status.CONSUMED:
            past = self._audit_state.releases.get(hold.released_by)
            same = past and (past.run_id, *past.call) == (request.run_id, request.tool, request.arguments)
            return _Finding(invalid_hold(status, "an approval is used once"), earlier=past if same else None)
        if hold.binding != binding:
            explanation = "it is for another command, vehicle, mission, fence or run; ask again without hold_id"
            return _Finding(invalid_hold("envelope_mismatch", explanation))
        if status is Status.EXPIRED:
            why = hold.outdated or "its time is up, or the drone was launched"
            return _Finding(invalid_hold(status, f"{why}; ask again without hold_id"))
        if status is Status.REJECTED:
            return _Finding(invalid_hold(status, "the pilot said no"))
        if status is Status.PENDING:
            still_held = fresh.decision is Permission.HOLD or hold.core_hold_id  # the file may have been edited since
            return _Finding(GateVerdict(Permission.HOLD, hold.rule, hold.reason) if still_held else fresh, hold)
        if request.real and not hmac.compare_digest(hold.proof, approval_proof(self._token, hold)):
            return _Finding(invalid_hold("not_approved", "the approval was not made with the operator's token"))
        reason = f"approved by {hold.decided_by}"
        return _Finding(GateVerdict(Permission.ALLOW, "reeflex.policy/approved_resubmission", reason), hold)

    def _enter(self, request: ToolRequest, envelope: Envelope, config: GateConfig, finding: _Finding) -> GateDecision:
        verdict, acts = finding.verdict, not (request.moot or request.tool in READS)
        hold_id, new_hold = finding.hold.id if finding.hold else None, None
        if acts and verdict.decision is Permission.HOLD and hold_id is None:
            if self._pending(request) >= MOST_PENDING:
                reason = f"{MOST_PENDING} requests of this agent are waiting for the pilot already"
                return self._enter(request, envelope, config, _Finding(_denial("too_many_holds", reason)))
            hold_id = secrets.token_hex(5)
            new_hold = {
                "effect": request.effect,
                "binding": request.binding(envelope),
                "expires_s": self._clock() + 60 * config.hold_minutes,
                "token_check": token_check(self._token, hold_id) if request.real else None,
                "launches": request.ref if request.launches else None,
                "quotes_plan": request.quotes_plan,
                "asked_s": request.run_time_s,
                "known_changes": [change.id for change in request.changes if change.time_s >= request.run_time_s],
            }
        verdict, released = replace(verdict, hold_id=hold_id), acts and verdict.decision is Permission.ALLOW
        approved = finding.hold is not None and finding.hold.recorded is Status.APPROVED
        decision = GateDecision(uuid.uuid4().hex, verdict, released, approved, finding.earlier)
        self.log.append(
            "verdict",
            request.tool not in READS,
            decision_id=decision.id,
            **{name: getattr(request, name) for name in ("agent", "fleet", "run_id", "tool", "arguments")},
            **asdict(verdict),
            request_id=request.request_id,
            presented_hold_id=request.hold_id,
            envelope=None if request.tool in READS else envelope.model_copy(update={"params": None}).to_json(),
            hold=new_hold,
            core_hold_id=finding.core_hold_id,
            lapsed=self._overtaken(request, hold_id if released else None, released) or None,
            charge=charge_for(envelope)._asdict() if released else None,
        )
        return decision

    def _overtaken(self, request: ToolRequest, used: str | None, released: bool) -> list[str]:
        """Agents ask for arm, takeoff and start together. Once one launch is under way, the rest would be a second."""
        if not (request.launches and (released or request.moot)):
            return []
        return [
            name for name in self._audit_state.open_launches(request.run_id, request.ref, self._clock()) if name != used
        ]

    def _pending(self, request: ToolRequest) -> int:
        now_s, asker = self._clock(), (request.agent, request.run_id)
        own = (hold for hold in self._audit_state.holds.values() if (hold.agent, hold.run_id) == asker)
        return sum(hold.status(now_s) is Status.PENDING for hold in own)


def _denial(rule: str, reason: str) -> GateVerdict:
    return GateVerdict(Permission.DENY, f"{OWN_RULES}/{rule}", reason)


def _needs_second_opinion(request: ToolRequest, finding: _Finding) -> bool:
    """A core charges its own budget for every question, so it is spared reads and the polling of a hold."""
    decision = finding.verdict.decision
    undecided = decision is Permission.HOLD and finding.hold is not None
    return not (request.tool in READS or request.moot or undecided or decision is Permission.DENY)


def _stricter(ours: _Finding, theirs: GateVerdict) -> _Finding:
    """What the external core holds needs its approval as well as the pilot's."""
    if theirs.decision is Permission.ALLOW:
        return ours
    if theirs.decision is Permission.DENY:
        return _Finding(theirs)
    verdict = ours.verdict if ours.verdict.decision is Permission.HOLD else theirs
    return _Finding(verdict, ours.hold, core_hold_id=theirs.hold_id)
