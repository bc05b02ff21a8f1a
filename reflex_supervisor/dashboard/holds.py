"""The routes of the approvals panel. The guard lets only the operator's token change anything."""

import math
from typing import Any, Literal

from fastapi import HTTPException

from reflex_supervisor.core.records import EventKind
from reflex_supervisor.dashboard.archive import Archive
from reflex_supervisor.dashboard.board import Board
from reflex_supervisor.gate.approvals import Approvals
from reflex_supervisor.gate.audit import AuditError, default_log
from reflex_supervisor.gate.changes import change_in

APPROVER = "operator (dashboard)"
_EVENTS_READ = 500


class HoldRoutes:
    def __init__(self, board: Board, token: str) -> None:
        self._board, self._token = board, token
        self._approvals = Approvals(default_log())

    def overview(self) -> dict[str, Any]:
        try:
            return self._up_to_date()
        except AuditError as error:
            self._approvals = Approvals(default_log())  # the log may be moved aside meanwhile
            return {"frozen": False, "holds": [], "problem": f"No agent's command is released. {error}"}

    def resolve(self, hold_id: str, answer: Literal["approve", "reject"]) -> dict[str, str]:
        hold = next((hold for hold in self._up_to_date()["holds"] if hold["id"] == hold_id), None)
        if hold is None:
            raise HTTPException(409, "that request is no longer open")
        if answer == "approve" and hold["outdated"]:
            raise HTTPException(409, f"that request is out of date: {hold['outdated']}")
        if answer == "approve":
            self._approvals.approve(hold_id, APPROVER, self._token)
            return {"message": "approved; the agent may use that once"}
        self._approvals.reject(hold_id, APPROVER)
        return {"message": "rejected"}

    def freeze(self, change: Literal["freeze", "unfreeze"]) -> dict[str, str]:
        self._archive()
        self._approvals.freeze(change == "freeze", APPROVER)
        return {"message": "agents can only read" if change == "freeze" else "agents may give commands again"}

    def _up_to_date(self) -> dict[str, Any]:
        archive = self._archive()
        events = archive.latest((EventKind.ORDER, EventKind.ALARM), math.inf, _EVENTS_READ)
        self._approvals.note_changes(archive.info.run_id, list(filter(None, map(change_in, reversed(events)))))
        return self._approvals.overview(archive.info.run_id)

    def _archive(self) -> Archive:
        if self._board.operator is None or self._board.archive is None:
            raise HTTPException(409, "no run is under way")
        return self._board.archive
