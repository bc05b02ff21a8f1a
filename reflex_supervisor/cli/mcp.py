"""`mcp`: the gated fleet server for agents."""

import contextlib
import re
import secrets
import sys
from importlib.util import find_spec
from typing import Annotated

from typer import Option

from reflex_supervisor.cli.gate import GateFile
from reflex_supervisor.core.errors import InputError, RunError

AGENT_TOKEN_VARIABLE = "REFLEX_MCP_TOKEN"
DEFAULT_PORT = 8770


def mcp(
    agent: Annotated[str, Option(help="The name that its holds, budget and audit entries go under.")] = "dispatch",
    namespace: Annotated[str | None, Option(help="The fleet's ROS namespace.")] = None,
    config: GateFile = None,
    http: Annotated[bool, Option("--http", help="Streamable HTTP on loopback, with a token; default: stdio.")] = False,
    port: Annotated[int | None, Option(min=0, max=65535, help=f"For --http; default: {DEFAULT_PORT}.")] = None,
) -> None:
    """Let an AI agent dispatch a running fleet, behind the gate. The gate is not a safety system."""
    from reflex_supervisor.gate.approvals import AGENT_PREFIX
    from reflex_supervisor.gate.audit import default_log
    from reflex_supervisor.gate.config import load_config
    from reflex_supervisor.gate.gate import Gate
    from reflex_supervisor.mcp.external_core import ask_core, core_endpoint
    from reflex_supervisor.runtime.live.address import LOOPBACK, open_listener
    from reflex_supervisor.runtime.live.network import absolute_namespace, require_ros
    from reflex_supervisor.runtime.live.orders import operator_token

    if not re.fullmatch(r"[\w.-]{1,64}", name := agent.removeprefix(AGENT_PREFIX), re.ASCII):
        raise InputError("--agent: use up to 64 letters, digits, dots, hyphens and underscores")
    if port is not None and not http:
        raise InputError("--port is for HTTP; add --http")
    namespace, token = absolute_namespace(namespace), _agent_token() if http else ""
    if core := load_config(config).external_core:
        core_endpoint(core)
    gate = Gate(config, default_log(), ask_core, operator_token())
    with gate.log.locked():
        print(f"Audit log: {gate.log.path}", file=sys.stderr)
    require_ros()
    if find_spec("mcp") is None:
        raise RunError("this needs the MCP SDK: pip install 'reflex_supervisor[mcp]'")
    import anyio

    from reflex_supervisor.mcp.attachment import Attachment
    from reflex_supervisor.mcp.dispatcher import Dispatcher
    from reflex_supervisor.mcp.server import http_server, make_server, serve_stdio

    with contextlib.closing(Attachment(namespace, operator_token())) as fleet, contextlib.suppress(KeyboardInterrupt):
        server = make_server(Dispatcher(AGENT_PREFIX + name, gate, fleet.view, bool(operator_token())))
        if not http:
            return anyio.run(serve_stdio, server)
        listener = open_listener(LOOPBACK, DEFAULT_PORT if port is None else port)
        print(f"MCP server: http://{LOOPBACK}:{listener.getsockname()[1]}/mcp", file=sys.stderr)
        return http_server(server, token).run([listener])


def _agent_token() -> str:
    from reflex_supervisor.models.endpoint import read_key
    from reflex_supervisor.runtime.live.orders import SHORTEST_TOKEN, TOKEN_VARIABLE, operator_token

    if (token := read_key(AGENT_TOKEN_VARIABLE)) is None:
        token = secrets.token_urlsafe(18)
        print(f"Agent's token: {token}", file=sys.stderr)
    if len(token) < SHORTEST_TOKEN:
        raise InputError(f"{AGENT_TOKEN_VARIABLE} is too easy to guess; use {SHORTEST_TOKEN} characters, or unset it")
    if token == operator_token():
        raise InputError(f"{AGENT_TOKEN_VARIABLE} equals {TOKEN_VARIABLE}, which approves holds; choose another")
    return token
