"""The client for Jev, and for any other server that speaks System One. It never retries: the next second asks anew."""

import asyncio
import logging

import httpx
import orjson

from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.models.background import CallResult
from reflex_supervisor.models.bodies import BodyError
from reflex_supervisor.models.endpoint import Endpoint
from reflex_supervisor.models.system_one import EVALUATE_PATH
from reflex_supervisor.models.transport import Transport, describe

PROBE_DEADLINE_S = 5.0

_log = logging.getLogger(__name__)


class JevClient:
    is_remote = True
    patience_s = 60.0

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._transport = endpoint, Transport(endpoint)

    async def call(self, body: bytes) -> CallResult:
        try:
            return self._transport.judge(*await self._transport.post(body))
        except Exception as error:  # httpx lets TLS and header errors through, and none may end a flight
            return self._transport.broken(error)

    async def close(self) -> None:
        await self._transport.close()

    async def probe(self, model: str) -> None:
        """Asks one trivial question, since gateways list their models without looking at the key."""
        question = {"ready": {"type": "noul", "instructions": "The state says ready."}}
        url = self._endpoint.url
        try:
            async with asyncio.timeout(PROBE_DEADLINE_S):
                response, text = await self._transport.post(
                    orjson.dumps({"model": model, "state": "ready", "questions": question})
                )
        except httpx.ConnectError as error:
            message = f"cannot reach the model at {url}: {describe(error)}; check the address and the network"
            raise RunError(self._transport.one_line(message)) from None
        except Exception as error:
            problem: str | None = self._transport.one_line(describe(error))
        else:
            problem = self._transport.judge(response, text).error
            if fix := self._fix_for(response, text):
                raise InputError(f"{self._endpoint.scrub_answer(url)}: {fix} ({problem})")
        finally:
            await self.close()
        if problem:
            _log.warning("The model failed its start-up call (%s). The run starts, and keeps asking.", problem)

    def _fix_for(self, response: httpx.Response, text: str | BodyError) -> str | None:
        """What the user must change, for the failures that waiting does not cure."""
        status, variable = response.status_code, self._endpoint.key_variable
        if status in (401, 403):
            return (
                f"the key was refused; check {variable}" if self._endpoint.key else f"a key is needed; set {variable}"
            )
        if status == 402:
            return f"the account behind {variable} has no credit"
        if status in (404, 405) or response.is_redirect:
            return f"no such route or model; check the base URL, which ends before {EVALUATE_PATH}, and jev.model"
        if status == 400 and "model" in str(text).lower():
            return "the model was refused; check the setting jev.model"
        return None
