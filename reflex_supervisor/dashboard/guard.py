"""Who may look and who may act. It stands before every route, so a new route is guarded too."""

import hmac
import ipaddress
import re
from urllib.parse import unquote

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reflex_supervisor.models.endpoint import is_loopback

_READS = ("GET", "HEAD")
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


class Guard:
    """`host` is the address that the server listens on. Beyond loopback, looking needs the token too."""

    def __init__(self, app: ASGIApp, token: str, host: str) -> None:
        self._app, self._token, self._host = app, token, host.lower()
        self._private = is_loopback(self._host)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        request = Request(scope)
        request.state.is_operator = self._has_token(request)
        objection = self._objection(request)
        app = JSONResponse({"message": objection}, 403) if objection else self._app
        await app(scope, receive, send_with_headers)

    def _objection(self, request: Request) -> str | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        name = re.sub(r":\d+$", "", host).strip("[]")
        # Another site can point a name of its own at us, but never a bare address.
        if name not in ("localhost", self._host) and not _as_address(name):
            return "this server does not answer to that name; use the printed address"
        if origin is not None and origin.lower() != f"http://{host}":  # browsers send one with every change
            return "requests from other sites are refused"
        is_open = request.method in _READS and (self._private or not request.scope["path"].startswith("/api/"))
        if not (is_open or request.state.is_operator):
            return "this needs the operator's token; open the address that was printed at the start"
        return None

    def _has_token(self, request: Request) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer if scheme.lower() == "bearer" else request.query_params.get("token", "")
        spellings = given, unquote(given)  # the page escapes it, since a header cannot hold every character
        token = self._token.encode(errors="replace")
        return bool(token) and any(hmac.compare_digest(spelling.encode(), token) for spelling in spellings)


def _as_address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
