"""The pilot's side of the gate: see what waits, approve or reject it, freeze. The MCP server offers none of this."""

import hmac
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.gate.audit import AuditLog
from reflex_supervisor.gate.audit_state import AuditState, HeldRequest, Status
from reflex_supervisor.gate.changes import Change, enter_changes

AGENT_PREFIX = "agent:"
_SHOWN = ("id", "agent", "fleet", "run_id", "tool", "arguments", "effect", "rule", "reason", "core_hold_id")


def token_check(token: str, hold_id: str) -> str:
    return _sign(token, f"check {hold_id}")


def approval_proof(token: str, hold: HeldRequest) -> str:
    """For real vehicles, so that being able to write the log is not enough to launch one."""
    return _sign(token, f"approve {hold.id} {hold.binding} {hold.expires_s}")


def _sign(token: str, text: str) -> str:
    return hmac.digest(os.fsencode(token), text.encode(), "sha256").hex()


class Approvals:
    def __init__(self, path: Path, clock: Callable[[], float] = time.time) -> None:
        self._audit_state, self._clock = AuditState(), clock
        self.log = AuditLog(path, self._audit_state.enter, clock)

    def overview(self, run_id: int | None = None) -> dict[str, Any]:
        """The holds that are undecided, or approved and unused, oldest first. `outdated` says why one is of no use."""
        with self.log.locked(writing=False):
            now_s = self._clock()
            holds = [
                {name: getattr(hold, name) for name in _SHOWN}
                | {"status": hold.recorded, "real": bool(hold.token_check), "expires_in_s": int(hold.expires_s - now_s)}
                | {"outdated": self._why_outdated(hold)}
                for hold in self._audit_state.holds.values()
                if _is_listed(hold, now_s) and run_id in (None, hold.run_id)
            ]
            return {"frozen": self._audit_state.frozen, "holds": holds}

    def note_changes(self, run_id: int, changes: Sequence[Change]) -> None:
        if changes and self.overview(run_id)["holds"]:  # else there may be no log, and none is begun for this
            with self.log.locked():
                enter_changes(self.log, self._audit_state, run_id, changes, self._clock())

    def approve(self, hold_id: str, by: str, token: str = "") -> HeldRequest:
        with self.log.locked():
            hold = self._find(hold_id, Status.PENDING)
            if why := self._why_outdated(hold):
                raise InputError(f"hold {hold_id} is out of date, and was not approved: {why}")
            name = by.strip().casefold()
            if not name or name.startswith(AGENT_PREFIX) or AGENT_PREFIX + name == hold.agent.casefold():
                raise InputError(f"hold {hold_id}: '{by}' cannot approve it; an agent's request needs a person")
            if hold.token_check and not hmac.compare_digest(token_check(token, hold.id), hold.token_check):
                raise InputError(f"hold {hold_id}: real vehicles need the operator's token, the one that `mcp` has")
            proof = approval_proof(token, hold) if hold.token_check else None
            self.log.append("resolution", hold_id=hold.id, status=Status.APPROVED, by=by, proof=proof)
            return hold

    def reject(self, hold_id: str, by: str) -> HeldRequest:
        """Also takes back an approval that has not been used, and dismisses a hold that is out of date."""
        with self.log.locked():
            hold = self._find(hold_id, Status.PENDING, Status.APPROVED)
            self.log.append("resolution", hold_id=hold.id, status=Status.REJECTED, by=by)
            return hold

    def freeze(self, frozen: bool, by: str) -> None:
        with self.log.locked():
            self.log.append("freeze", frozen=frozen, by=by)

    def _why_outdated(self, hold: HeldRequest) -> str | None:
        return hold.outdated or ("agents are frozen" if self._audit_state.frozen else None)

    def _find(self, hold_id: str, *wanted: Status) -> HeldRequest:
        if (hold := self._audit_state.holds.get(hold_id)) is None:
            raise InputError(f"there is no hold {hold_id[:64]!r} in {self.log.path}; `gate holds` lists them")
        now_s = self._clock()
        if (status := hold.recorded if _is_listed(hold, now_s) else hold.status(now_s)) not in wanted:
            raise InputError(f"hold {hold_id} is already {status}")
        return hold


def _is_listed(hold: HeldRequest, now_s: float) -> bool:
    return hold.recorded in (Status.PENDING, Status.APPROVED) and hold.is_in_time(now_s)
