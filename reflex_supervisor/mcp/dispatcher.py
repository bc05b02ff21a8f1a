"""One tool call: check its arguments, ask the gate, send the order, and log what came of it."""

import functools
import threading
from collections.abc import Callable
from dataclasses import asdict, replace
from enum import StrEnum
from typing import Any

from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.input_files import suggest, validate
from reflex_supervisor.core.records import Order, OrderKind, Warrant
from reflex_supervisor.core.submissions import Submission
from reflex_supervisor.gate.envelope import Permission
from reflex_supervisor.gate.gate import FAIL_CLOSED, OWN_RULES, Gate, GateDecision
from reflex_supervisor.gate.request import ToolRequest
from reflex_supervisor.mcp import commands, goal_commands, job_tools, reads
from reflex_supervisor.mcp.commands import ProposedOrder, ToolCommand
from reflex_supervisor.mcp.fleet_view import FleetView, Snapshot
from reflex_supervisor.mcp.reads import Json, Read
from reflex_supervisor.runtime.live.orders import TOKEN_VARIABLE

TOOLS: dict[str, type[Read] | type[ToolCommand]] = {
    "fleet_status": reads.FleetStatus,
    "vehicle_status": reads.VehicleStatus,
    "recent_decisions": reads.RecentDecisions,
    "list_jobs": job_tools.ListJobs,
    "upload_mission": commands.UploadMission,
    "set_geofence": commands.SetGeofence,
    "arm": commands.Arm,
    "disarm": commands.Disarm,
    "takeoff": commands.Takeoff,
    "start": commands.Start,
    "hold": commands.Hold,
    "land": commands.Land,
    "return_home": commands.ReturnHome,
    "goto": goal_commands.Goto,
    "cancel_goal": goal_commands.CancelGoal,
    "post_job": job_tools.PostJob,
}
# These were judged, and shown to the pilot, with the missions and the fence of one revision.
_FOR_ONE_REVISION = (OrderKind.START, OrderKind.RESUME, OrderKind.AMEND)


class DispatchStatus(StrEnum):
    DONE = "done"  # the backstop accepted the order
    UNCHANGED = "unchanged"  # there was nothing to do
    HELD = "held"
    DENIED = "denied"  # by the gate
    REFUSED = "refused"  # by the fleet, whatever the verdict
    UNKNOWN = "unknown"  # sent, and never acknowledged


class Dispatcher:
    def __init__(self, agent: str, gate: Gate, attach: Callable[[], FleetView], has_token: bool = False) -> None:
        self.gate, self._agent, self._attach, self._has_token = gate, agent, attach, has_token
        self._one_command = threading.Lock()  # so that a retry sees what the first call did

    def call(self, tool: str, arguments: Json) -> Json:
        """Blocks for as long as the fleet takes to answer. Whatever happens, the answer has a `status`."""
        if tool not in TOOLS:
            return self._deny(tool, f"{OWN_RULES}/unmapped_tool", f"no such tool; {suggest(tool[:64], list(TOOLS))}")
        try:
            call: Any = validate(TOOLS[tool], arguments, tool)
            if isinstance(call, Read):
                return self._read(tool, call)
            with self._one_command:
                return self._command(tool, call)
        except InputError as error:
            return self._deny(tool, f"{OWN_RULES}/invalid_arguments", str(error)[:1000])
        except RunError as error:
            return self._deny(tool, FAIL_CLOSED, str(error))

    def _deny(self, tool: str, rule: str, reason: str) -> Json:
        return _answer(DispatchStatus.DENIED, self.gate.refuse(self._agent, tool, rule, reason), reason)

    def _request(self, tool: str, call: Read | ToolCommand, view: FleetView, fleet: Snapshot) -> ToolRequest:
        arguments = call.model_dump(mode="json", exclude=set(ToolCommand.model_fields), exclude_none=True)
        real = fleet.info.settings.link_kind.is_real
        return ToolRequest(self._agent, view.namespace, fleet.info.run_id, real, tool, arguments)

    def _read(self, tool: str, call: Read) -> Json:
        view = self._attach()
        fleet = view.snapshot()
        content, decision = call.answer(fleet), self.gate.decide(self._request(tool, call, view, fleet))
        if decision.verdict.decision is not Permission.ALLOW:
            return _answer(DispatchStatus.DENIED, decision, decision.verdict.reason)
        return {"status": DispatchStatus.DONE} | content

    def _command(self, tool: str, call: ToolCommand) -> Json:
        view = self._attach()
        fleet = view.snapshot()
        request, proposal = self._request(tool, call, view, fleet), call.propose(fleet)
        view.on_change = functools.partial(self.gate.note_change, fleet.info.run_id)
        if request.real and not self._has_token:
            raise RunError(f"real vehicles take an agent's commands only from a server started with {TOKEN_VARIABLE}")
        request = replace(
            request,
            kind="vehicle" if proposal.drone else "geofence" if proposal.amendment else "fleet",
            ref=proposal.drone or fleet.info.scenario.name,
            count=len(fleet.state) if _is_to_the_fleet(proposal) else 1,
            requested_m=proposal.requested_m,
            current_m=proposal.current_m,
            effect=proposal.effect,
            moot=bool(proposal.needless or proposal.objection),
            launches=proposal.launches,
            quotes_plan=proposal.quotes_plan,
            run_time_s=fleet.commands.header.time_s,
            changes=fleet.changes,
            hold_id=call.hold_id,
            request_id=call.request_id,
        )
        decision = self.gate.decide(request)
        if decision.released:
            return self._conclude(decision, *self._send(decision, proposal, view, fleet))
        if decision.earlier:
            message = f"nothing was sent, since this was carried out before. Its outcome was {decision.earlier.outcome}"
            return _answer(DispatchStatus.DENIED, decision, message)
        if decision.verdict.decision is Permission.DENY:
            return _answer(DispatchStatus.DENIED, decision, decision.verdict.reason)
        if proposal.needless:
            return self._conclude(decision, DispatchStatus.UNCHANGED, proposal.needless)
        if proposal.objection:
            return self._conclude(decision, DispatchStatus.REFUSED, proposal.objection)
        message = "nothing was sent. The pilot must approve it; then repeat this call with its hold_id, and with wait_s"
        return _answer(DispatchStatus.HELD, decision, message) | {"effect": proposal.effect}

    def _send(
        self, decision: GateDecision, proposal: ProposedOrder, view: FleetView, fleet: Snapshot
    ) -> tuple[DispatchStatus, str]:
        order = self._order(decision, proposal, fleet)
        witness = functools.partial(self._note_sighting, decision.id)
        addressed = [fleet.index_of(proposal.drone)] if proposal.drone else range(len(fleet.state))
        # What a drone does after an order that left it on the ground is someone else's doing.
        witnesses = {
            index: witness if proposal.launches or fleet.state.airborne[index] else None for index in addressed
        }
        moves_drones = not proposal.amendment and (proposal.drone or _is_to_the_fleet(proposal))
        before = view.watch(witnesses if moves_drones else {}, proposal.may_relaunch)
        try:
            answer = view.send(order).detail
        except RunError as error:
            return DispatchStatus.UNKNOWN, f"{error}; read the fleet's status"
        if not answer["accepted"]:
            view.watch(before)
        return DispatchStatus.DONE if answer["accepted"] else DispatchStatus.REFUSED, answer["message"]

    def _order(self, decision: GateDecision, proposal: ProposedOrder, fleet: Snapshot) -> Order | Submission:
        if isinstance(proposal.order, Submission):
            return replace(proposal.order, source=self._agent, id=decision.id)
        revision = fleet.info.revision if proposal.order in _FOR_ONE_REVISION else None
        warrant = Warrant(self._agent, decision.approved, fleet.heard_s, proposal.may_relaunch)
        return Order(
            decision.id, proposal.order, proposal.drone, revision=revision, amendment=proposal.amendment, agent=warrant
        )

    def _conclude(self, decision: GateDecision, outcome: DispatchStatus, message: str) -> Json:
        problem = self.gate.record("outcome", decision.id, outcome=outcome, message=message)
        return _answer(outcome, decision, message) | ({"audit_error": problem} if problem else {})

    def _note_sighting(self, decision_id: str, message: str, time_s: float) -> None:
        self.gate.record("sighting", decision_id, message=message, run_time_s=time_s)


def _is_to_the_fleet(proposal: ProposedOrder) -> bool:
    return not (proposal.drone or proposal.amendment or isinstance(proposal.order, Submission))


def _answer(outcome: DispatchStatus, decision: GateDecision, message: str) -> Json:
    return {"status": outcome, "message": message, **asdict(decision.verdict), "decision_id": decision.id}
