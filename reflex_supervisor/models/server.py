"""A model on this machine behind Jev's HTTP interface."""

import asyncio
import math
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reflex_supervisor.core.rate_limit import RateLimiter
from reflex_supervisor.models.bodies import BodyError, read_body
from reflex_supervisor.models.local import describe_failure
from reflex_supervisor.models.request_checks import MAX_BODY_BYTES, RefusalError, admit, typed_refusal
from reflex_supervisor.models.system_one import EVALUATE_PATH, REQUEST_ID_HEADER

HOST = "127.0.0.1"
_IDLE_CONNECTION_S = 120  # longer than a client keeps one, so none is closed just as it is used
_SHUTDOWN_S = 3


@dataclass
class ServedModel:
    name: str
    answer: Callable[[bytes], tuple[bytes, float]]
    key: str | None = field(default=None, repr=False)
    latency_s: float | None = None  # in place of the model's own
    limiter: RateLimiter | None = None
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)

    async def list_models(self, request: Request) -> Response:
        self._check_key(request)
        description = f"The {self.name} model, served by reflex_supervisor. It is not Jev."
        entry = {"name": self.name, "description": description, "release_date": date.today().isoformat()}
        return JSONResponse({"models": [entry]})

    async def evaluate(self, request: Request) -> Response:
        arrived_s = time.monotonic()
        self._check_key(request)
        self._check_rate(arrived_s)
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise RefusalError(415, "Send Content-Type: application/json.")
        body = await read_body(request.stream(), request.headers.get("content-encoding"), MAX_BODY_BYTES)
        admit(body, self.name)
        try:
            reply, latency_s = await self._answer_in_turn(request, body)
            due_s = arrived_s + (latency_s if self.latency_s is None else self.latency_s)
            await asyncio.sleep(due_s - time.monotonic())
        except asyncio.CancelledError:  # Ctrl-C outlasted the grace period; uvicorn would print a traceback
            return _refusal(503, "The server is stopping.")
        return Response(reply, media_type="application/json")

    async def _answer_in_turn(self, request: Request, body: bytes) -> tuple[bytes, float]:
        async with self._turn:
            if await request.is_disconnected():  # else a slow model falls ever further behind its clients
                raise ClientDisconnect
            try:
                return await asyncio.to_thread(self.answer, body)
            except Exception as error:
                raise typed_refusal(500, "model_error", describe_failure(error)) from None

    def _check_key(self, request: Request) -> None:
        if self.key is None:
            return
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not key:
            raise typed_refusal(403, "authentication_error", "No API key was sent.")
        if not secrets.compare_digest(key.encode(), self.key.encode()):
            raise typed_refusal(401, "authentication_error", "The API key is not valid.")

    def _check_rate(self, now_s: float) -> None:
        if self.limiter and not self.limiter.take(now_s):
            wait_s = self.limiter.wait_s(now_s)
            headers = {"retry-after": str(math.ceil(wait_s)), "retry-after-ms": str(math.ceil(wait_s * 1000))}
            raise RefusalError(429, {"error_type": "rate_limit_error", "message": "Too many requests."}, headers)


def make_server(model: ServedModel) -> uvicorn.Server:
    app = FastAPI(openapi_url=None)
    app.get("/v1/models")(model.list_models)
    app.post(EVALUATE_PATH)(model.evaluate)
    app.exception_handler(RefusalError)(lambda _, error: _refusal(error.status, error.detail, error.headers))
    app.exception_handler(BodyError)(lambda _, error: _refusal(error.status, str(error)))
    app.exception_handler(ClientDisconnect)(lambda *_: _refusal(408, "The client has gone."))
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])  # against DNS rebinding
    return uvicorn.Server(
        uvicorn.Config(
            _with_request_ids(app),
            log_level="warning",
            lifespan="off",
            timeout_keep_alive=_IDLE_CONNECTION_S,
            timeout_graceful_shutdown=_SHUTDOWN_S,
        )
    )


def _refusal(status: int, detail: object, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": detail}, status, headers)


def _with_request_ids(app: ASGIApp) -> ASGIApp:
    """Plain ASGI, since behind FastAPI's own kind of middleware a route cannot see that its client has gone."""

    async def stamping_app(scope: Scope, receive: Receive, send: Send) -> None:
        async def stamp(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"].append((REQUEST_ID_HEADER.encode(), f"req_{secrets.token_hex(16)}".encode()))
            await send(message)

        await app(scope, receive, stamp)

    return stamping_app
