"""The pilot's side of the gate: see what waits, approve or reject it, freeze. The MCP server offers none of this."""

import hmac
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.gate.audit import AuditLog
from reflex_supervisor.gate.books import Books, Hold, Status

AGENT_PREFIX = "agent:"
_SHOWN = ("id", "agent", "fleet", "run_id", "tool", "arguments", "effect", "rule", "reason", "core_hold_id")


def token_check(token: str, hold_id: str) -> str:
    return _sign(token, f"check {hold_id}")


def approval_proof(token: str, hold: Hold) -> str:
    """For real vehicles, so that being able to write the log is not enough to launch one."""
    return _sign(token, f"approve {hold.id} {hold.binding} {hold.expires_s}")


def _sign(token: str, text: str) -> str:
    return hmac.digest(os.fsencode(token), text.encode(), "sha256").hex()


class Approvals:
    def __init__(self, path: Path, clock: Callable[[], float] = time.time) -> None:
        self._books, self._clock = Books(), clock
        self.log = AuditLog(path, self._books.enter, clock)

    def overview(self, run_id: int | None = None) -> dict[str, Any]:
        """The holds that are undecided, or approved and unused, oldest first."""
        with self.log.locked(writing=False):
            now_s = self._clock()
            holds = [
                {name: getattr(hold, name) for name in _SHOWN}
                | {"status": hold.recorded, "real": bool(hold.token_check), "expires_in_s": int(hold.expires_s - now_s)}
                for hold in self._books.holds.values()
                if hold.is_open(now_s) and run_id in (None, hold.run_id)
            ]
            return {"frozen": self._books.frozen, "holds": holds}

    def approve(self, hold_id: str, by: str, token: str = "") -> Hold:
        with self.log.locked():
            hold = self._find(hold_id, Status.PENDING)
            name = by.strip().casefold()
            if not name or name.startswith(AGENT_PREFIX) or AGENT_PREFIX + name == hold.agent.casefold():
                raise InputError(f"hold {hold_id}: '{by}' cannot approve it; an agent's request needs a person")
            if hold.token_check and not hmac.compare_digest(token_check(token, hold.id), hold.token_check):
                raise InputError(f"hold {hold_id}: real vehicles need the operator's token, the one that `mcp` has")
            proof = approval_proof(token, hold) if hold.token_check else None
            self.log.append("resolution", hold_id=hold.id, status=Status.APPROVED, by=by, proof=proof)
            return hold

    def reject(self, hold_id: str, by: str) -> Hold:
        """Also takes back an approval that has not been used."""
        with self.log.locked():
            hold = self._find(hold_id, Status.PENDING, Status.APPROVED)
            self.log.append("resolution", hold_id=hold.id, status=Status.REJECTED, by=by)
            return hold

    def freeze(self, frozen: bool, by: str) -> None:
        with self.log.locked():
            self.log.append("freeze", frozen=frozen, by=by)

    def _find(self, hold_id: str, *wanted: Status) -> Hold:
        if (hold := self._books.holds.get(hold_id)) is None:
            raise InputError(f"there is no hold {hold_id[:64]!r} in {self.log.path}; `gate holds` lists them")
        if (status := hold.status(self._clock())) not in wanted:
            raise InputError(f"hold {hold_id} is already {status}")
        return hold
