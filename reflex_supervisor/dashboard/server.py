"""Serves a board from a thread of its own."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from reflex_supervisor.dashboard.app import make_app
from reflex_supervisor.dashboard.board import Board
from reflex_supervisor.dashboard.guard import Guard
from reflex_supervisor.runtime.live.address import open_listener

_SHUTDOWN_S = 1


@contextmanager
def serving(board: Board, host: str, port: int, token: str) -> Iterator[None]:
    config = uvicorn.Config(
        Guard(make_app(board, token), token, host),
        log_level="error",  # no access log: an address may hold the token
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=_SHUTDOWN_S,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([open_listener(host, port)],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(2 * _SHUTDOWN_S)
