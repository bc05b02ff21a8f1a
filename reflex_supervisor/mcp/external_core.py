"""Asks a Reeflex core at /v1/decide. Whatever is not a clear verdict is a denial."""

import asyncio
from typing import Annotated

import httpx
import orjson
from pydantic import BaseModel, StringConstraints

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.gate.envelope import Envelope, GateVerdict, Permission
from reflex_supervisor.gate.gate import FAIL_CLOSED, HOLD_VALIDATION
from reflex_supervisor.models.background import CallResult
from reflex_supervisor.models.endpoint import Endpoint, read_key
from reflex_supervisor.models.transport import Transport

CORE_TOKEN_VARIABLE = "REEFLEX_AUTH_TOKEN"
DECIDE_PATH = "/v1/decide"
DEADLINE_S = 5.0

_Printable = Annotated[str, StringConstraints(pattern=r"^[!-~]{1,200}$")]


class _Reply(BaseModel):
    decision: Permission
    rule: _Printable
    reason: str = ""
    hold_id: _Printable | None = None
    obligations: list[object] | None = None
    modulation: object = None


def core_endpoint(url: str) -> Endpoint:
    return Endpoint(url.removesuffix(DECIDE_PATH) + DECIDE_PATH, CORE_TOKEN_VARIABLE, read_key(CORE_TOKEN_VARIABLE))


def ask_core(url: str, envelope: Envelope, deadline_s: float = DEADLINE_S) -> GateVerdict:
    try:
        outcome = asyncio.run(_post(Transport(core_endpoint(url)), envelope, deadline_s))
    except InputError as error:
        return _unusable(f"cannot be used: {error}")
    if outcome.body is None:
        return _unusable(f"failed: {outcome.error}")
    try:
        reply = _Reply.model_validate_json(outcome.body)
    except ValueError:
        return _unusable("answered with no verdict")
    if (reply.rule, reply.reason) == (HOLD_VALIDATION, "reeflex_hold_not_approved"):  # a denial, but not a final one
        hold_id = envelope.approval.hold_id
        return GateVerdict(
            Permission.HOLD, reply.rule, f"the external core has yet to approve its hold {hold_id}", hold_id
        )
    if reply.decision is Permission.HOLD and not reply.hold_id:
        return _unusable("wants an approval, but opened no hold")
    if reply.decision is Permission.ALLOW and (reply.obligations or reply.modulation):
        return _unusable("allows it only on conditions, which this gate cannot meet")
    reason = "".join(filter(str.isprintable, reply.reason[:300]))
    return GateVerdict(reply.decision, reply.rule, f"external core: {reason}", reply.hold_id)


async def _post(transport: Transport, envelope: Envelope, deadline_s: float) -> CallResult:
    try:
        async with asyncio.timeout(deadline_s):
            return transport.judge(*await transport.post(orjson.dumps(envelope.to_json())))
    except TimeoutError:
        return CallResult(None, f"no answer within {deadline_s:g} s")
    except httpx.HTTPError as error:
        return transport.broken(error)
    finally:
        await transport.close()


def _unusable(problem: str) -> GateVerdict:
    return GateVerdict(Permission.DENY, FAIL_CLOSED, f"the external core {problem}")
