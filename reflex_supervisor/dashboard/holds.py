"""The routes of the approvals panel. The guard lets only the operator's token change anything."""

from typing import Any, Literal

from fastapi import HTTPException

from reflex_supervisor.dashboard.board import Board
from reflex_supervisor.gate.approvals import Approvals
from reflex_supervisor.gate.audit import AuditError, default_log

APPROVER = "operator (dashboard)"


class HoldRoutes:
    def __init__(self, board: Board, token: str) -> None:
        self._board, self._token = board, token
        self._approvals = Approvals(default_log())

    def overview(self) -> dict[str, Any]:
        try:
            return self._approvals.overview(self._run_id())
        except AuditError as error:
            self._approvals = Approvals(default_log())  # the log may be moved aside meanwhile
            return {"frozen": False, "holds": [], "problem": f"No agent's command is released. {error}"}

    def resolve(self, hold_id: str, answer: Literal["approve", "reject"]) -> dict[str, str]:
        if hold_id not in (hold["id"] for hold in self._approvals.overview(self._run_id())["holds"]):
            raise HTTPException(409, "that request is no longer open")
        if answer == "approve":
            self._approvals.approve(hold_id, APPROVER, self._token)
            return {"message": "approved; the agent may use that once"}
        self._approvals.reject(hold_id, APPROVER)
        return {"message": "rejected"}

    def freeze(self, change: Literal["freeze", "unfreeze"]) -> dict[str, str]:
        self._run_id()
        self._approvals.freeze(change == "freeze", APPROVER)
        return {"message": "agents can only read" if change == "freeze" else "agents may give commands again"}

    def _run_id(self) -> int:
        if self._board.operator is None or self._board.archive is None:
            raise HTTPException(409, "no run is under way")
        return self._board.archive.info.run_id
