"""Where the dashboard listens, and the address that opens it."""

import errno
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import quote

from reflex_supervisor.core.errors import InputError

LOOPBACK = "127.0.0.1"
DEFAULT_PORTS = range(8780, 8880)
_LOOK_EVERY_S = 0.1


def open_listener(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None)
        if number in (errno.EADDRINUSE, errno.EACCES):
            raise PortError(f"--port {port}: {os.strerror(number).lower()}; choose another port") from None
        raise InputError(f"--host {host}: this machine has no such address; give one of its own, or 0.0.0.0") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # inherited by each connection
    return listener


class PortError(InputError):
    pass


@contextmanager
def claim_port(host: str, wanted: int | None) -> Iterator[int]:
    """That port, the first free default one, or for 0 any. No other run takes it while the dashboard is starting."""
    for candidate in DEFAULT_PORTS if wanted is None else [wanted]:
        with ExitStack() as held:
            try:
                with open_listener(host, candidate) as probe:
                    port = probe.getsockname()[1]
                held.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0reflex-supervisor-port-{port}")
            except (PortError, OSError):
                continue
            yield port
            return
    raise InputError(f"--port {wanted or DEFAULT_PORTS[0]}: it is in use, or reserved; choose another port")


@contextmanager
def once_listening(host: str, port: int, tell: Callable[[], None]) -> Iterator[None]:
    """Calls `tell` from another thread when the dashboard's process has opened its port."""
    leaving = threading.Event()

    def look() -> None:
        while not leaving.wait(_LOOK_EVERY_S):
            with suppress(OSError), socket.create_connection((_reachable(host), port), timeout=1):
                return tell()
        return None

    threading.Thread(target=look, daemon=True).start()
    try:
        yield
    finally:
        leaving.set()


def _reachable(host: str) -> str:
    return {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)


def page_address(host: str, port: int, token: str = "") -> str:
    reachable = _reachable(host)
    query = f"?token={quote(token, safe='', errors='replace')}" if token else ""
    return f"http://[{reachable}]:{port}/{query}" if ":" in reachable else f"http://{reachable}:{port}/{query}"
