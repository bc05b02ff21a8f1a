"""Posts JSON to a provider, and words its failures: bounded replies, no redirects, and no key in any message."""

import functools
import math
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import orjson

from reflex_supervisor import __version__
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.rate_limit import LONGEST_PAUSE_S
from reflex_supervisor.models.background import CallResult
from reflex_supervisor.models.bodies import BodyError, read_body
from reflex_supervisor.models.endpoint import Endpoint
from reflex_supervisor.models.system_one import REQUEST_ID_HEADER

MAX_REPLY_BYTES = 64 * 2**10  # an honest reply is under 2 KiB, and every reply is recorded
MAX_ERROR_CHARACTERS = 300
UNSTATED_PAUSE_S = 1.0  # after a 429 that names no time; the provider counts per second
_IDLE_CONNECTION_S = 60.0


class Transport:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        try:
            self._new_client = _client_maker(endpoint)
            # A client per connection: one shared pool rescans all its connections at each step, 30 ms a call at 100.
            self._idle = [self._new_client()]
        except (OSError, ImportError, ValueError, httpx.InvalidURL) as error:  # its text may hold a proxy's password
            raise InputError(
                f"no connection can be set up ({type(error).__name__}); "
                "check SSL_CERT_FILE, HTTPS_PROXY and ALL_PROXY (a SOCKS proxy needs httpx[socks])"
            ) from None

    async def post(self, body: bytes) -> tuple[httpx.Response, str | BodyError]:
        """An unreadable body comes back as its error, since the status and Retry-After still count."""
        client = self._idle.pop() if self._idle else self._new_client()
        try:
            async with client.stream("POST", self._endpoint.url, content=body) as response:
                reply = await read_body(response.aiter_raw(), response.headers.get("content-encoding"), MAX_REPLY_BYTES)
        except BodyError as error:
            return response, error
        finally:
            client.cookies.clear()  # one that cannot be sent back would fail every later call
            self._idle.append(client)
        return response, reply.decode(errors="replace")

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()

    def judge(self, response: httpx.Response, text: str | BodyError) -> CallResult:
        if response.is_success and isinstance(text, str):
            return CallResult(self._endpoint.scrub_answer(text))
        request_id = response.headers.get(REQUEST_ID_HEADER)
        reason = "redirects are not followed" if response.is_redirect else _reason(str(text))
        pause_s = retry_after_s(response.headers, datetime.now(UTC))
        return CallResult(
            None,
            self.one_line(f"HTTP {response.status_code}{f' [{request_id}]' if request_id else ''}: {reason}"),
            UNSTATED_PAUSE_S if pause_s is None and response.status_code == 429 else pause_s,
        )

    def broken(self, error: Exception) -> CallResult:
        return CallResult(None, self.one_line(f"connection failed: {describe(error)}"))

    def one_line(self, text: str) -> str:
        """Scrubbed before it is cut, or half a key could stay. A server's text must not steer the terminal either."""
        printable = "".join(sign if sign.isprintable() else " " for sign in self._endpoint.scrub(text))
        return " ".join(printable.split())[:MAX_ERROR_CHARACTERS]


def _client_maker(endpoint: Endpoint) -> Callable[[], httpx.AsyncClient]:
    encrypted = endpoint.url.startswith("https:")
    return functools.partial(
        httpx.AsyncClient,
        headers={
            "Content-Type": "application/json",
            "Accept": "application/json",
            "Accept-Encoding": "gzip, zstd",
            "User-Agent": f"reflex-supervisor/{__version__}",
            **({"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}),
        },
        timeout=None,  # httpx times each read, so a dripping reply would never run out; callers time the whole
        limits=httpx.Limits(keepalive_expiry=_IDLE_CONNECTION_S),
        follow_redirects=False,
        trust_env=encrypted,  # a proxy could read the key in plain http
        verify=httpx.create_ssl_context(trust_env=encrypted),
    )


def retry_after_s(headers: httpx.Headers, now: datetime) -> float | None:
    """Milliseconds outrank seconds. A date counts from the server's own clock, where the reply gives it."""
    pause_s = _number(headers.get("retry-after-ms", "")) / 1000
    if not pause_s >= 0:
        pause_s = _number(headers.get("retry-after", ""))
    if not pause_s >= 0 and (until := _date(headers.get("retry-after", ""))):
        pause_s = max(0.0, (until - (_date(headers.get("date", "")) or now)).total_seconds())
    return min(pause_s, LONGEST_PAUSE_S) if pause_s >= 0 else None


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def describe(error: Exception) -> str:
    return str(error) or type(error).__name__


def _reason(text: str) -> str:
    """The message in one of Jev's three error shapes or a gateway's; else the text as it came."""
    try:
        document: Any = orjson.loads(text)
    except orjson.JSONDecodeError:
        return text or "no reason given"
    match document:
        case {"detail": str(message)} | {"error": str(message)} | {"error": {"message": str(message)}}:
            return message
        case {"detail": {"error_type": str(kind), "message": str(message)}}:
            return f"{kind}: {message}"
        case {"detail": {"error_type": str(kind)}}:
            return kind
        case {"detail": [{"loc": list(place), "msg": str(message)}, *_]}:
            return f"{'.'.join(str(step) for step in place if isinstance(step, str | int))}: {message}"
    return text
