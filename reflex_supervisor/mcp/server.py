"""The dispatcher behind the official MCP SDK, on standard input and output or on loopback HTTP."""

import hmac
import inspect
import time
from typing import Any

import anyio
import anyio.to_thread
import orjson
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from reflex_supervisor import __version__
from reflex_supervisor.core.rate_limit import RateLimiter
from reflex_supervisor.mcp.dispatcher import TOOLS, Dispatcher, DispatchStatus
from reflex_supervisor.mcp.reads import Json, Read

CALLS_PER_MINUTE = 1200  # further calls wait their turn
MAX_BODY_BYTES = 2**18
_POLL_S = 0.1

_INSTRUCTIONS = """Dispatches a drone fleet. Places are metres east (x), north (y) and up (z) of the site's origin.
Read fleet_status, upload a mission to a parked drone, then call arm, which also takes off and flies it.
In flight, goto sends a drone to a place, and cancel_goal hands it back to its mission.
A gate judges every call. Status `held` means that nothing was sent and that the pilot, a person, must approve:
repeat the call with its hold_id and a wait_s. You cannot approve. `denied` and `refused` also sent nothing to a drone.
`done` means that the fleet accepted the order; vehicle_status shows how far it has come."""


def make_server(dispatcher: Dispatcher) -> Server[Any]:
    """On the SDK's low-level class, so that a call with a wrong name or wrong arguments reaches the audit log too."""
    limiter = RateLimiter(CALLS_PER_MINUTE)

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_describe(name) for name in TOOLS])

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        while not limiter.take(time.monotonic()):
            await anyio.sleep(limiter.wait_s(time.monotonic()))
        answer = await _call_and_wait(dispatcher, params.name, params.arguments or {})
        text = orjson.dumps(answer).decode()
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text)],
            structured_content=orjson.loads(text),
            is_error=answer["status"] not in (DispatchStatus.DONE, DispatchStatus.UNCHANGED),
        )

    return Server(
        "reflex-supervisor",
        version=__version__,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _call_and_wait(dispatcher: Dispatcher, tool: str, arguments: Json) -> Json:
    """A call that is cancelled while it waits releases nothing."""
    answer = await anyio.to_thread.run_sync(dispatcher.call, tool, arguments)
    if answer["status"] is DispatchStatus.HELD:
        deadline_s = time.monotonic() + float(arguments.get("wait_s", 0))
        while time.monotonic() < deadline_s:
            await anyio.sleep(_POLL_S)
            if not await anyio.to_thread.run_sync(dispatcher.gate.is_pending, answer["hold_id"]):
                return await anyio.to_thread.run_sync(dispatcher.call, tool, arguments | {"hold_id": answer["hold_id"]})
    return answer


def _describe(name: str) -> types.Tool:
    schema, reads = TOOLS[name].model_json_schema(), issubclass(TOOLS[name], Read)
    return types.Tool(
        name=name,
        description=inspect.getdoc(TOOLS[name]),
        input_schema={key: value for key, value in schema.items() if key not in ("title", "description")},
        annotations=types.ToolAnnotations(read_only_hint=reads, destructive_hint=not reads),
    )


async def serve_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def http_server(server: Server[Any], token: str) -> uvicorn.Server:
    """At /mcp. The SDK itself turns away other sites' Host and Origin."""
    app = server.streamable_http_app(
        json_response=True, json_cancel_on_disconnect=True, stateless_http=True, max_request_body_size=MAX_BODY_BYTES
    )
    guarded = _needing_token(app, token)
    return uvicorn.Server(
        uvicorn.Config(guarded, log_level="error", ws="none", proxy_headers=False, timeout_graceful_shutdown=1)
    )


def _needing_token(app: ASGIApp, token: str) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode(), token.encode()):
                refusal = {"message": "this needs the agent's token, as `Authorization: Bearer TOKEN`"}
                return await JSONResponse(refusal, 401, {"www-authenticate": "Bearer"})(scope, receive, send)
        return await app(scope, receive, send)

    return guarded
