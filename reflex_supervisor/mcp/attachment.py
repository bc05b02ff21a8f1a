"""Joins the running graph when a call needs it: a client may start this server before the fleet, or outlast it."""

import contextlib
import functools
import math
import threading
import time
from collections.abc import Callable

from reflex_supervisor.core.errors import RunError
from reflex_supervisor.core.records import Event, Order
from reflex_supervisor.core.submissions import Submission
from reflex_supervisor.core.topics import COMMAND, STATE
from reflex_supervisor.mcp.fleet_view import FOLLOWED, FleetView
from reflex_supervisor.nodes.client import FleetClient

PATIENCE_S = 10.0  # to find the fleet, and for an order's acknowledgement
SILENCE_S = 3.0


class Attachment:
    def __init__(self, namespace: str, token: str) -> None:
        self._namespace, self._token = namespace, token
        self._joined: tuple[FleetClient, FleetView] | None = None
        self._held = contextlib.ExitStack()
        self._lock = threading.Lock()

    def view(self) -> FleetView:
        """Raises RunError rather than show a fleet as it once was."""
        with self._lock:
            if self._joined and (self._joined[0].ended or self._joined[0].bus.rivals):
                self.close()
            client, view = self._joined = self._joined or self._join()
        if not _wait(lambda: view.is_complete and _is_heard(client), PATIENCE_S):
            raise RunError(f"no fresh state or commands from the fleet in the namespace {self._namespace}; try again")
        return view

    def close(self) -> None:
        self._joined = None
        self._held.close()

    def _join(self) -> tuple[FleetClient, FleetView]:
        client = FleetClient("mcp", self._namespace, PATIENCE_S)

        def send(order: Order | Submission) -> Event:
            try:
                answer = client.send(order, self._token, PATIENCE_S).result(PATIENCE_S + SILENCE_S)
            except TimeoutError:  # another call has left the run, so nothing will answer
                raise RunError("the run ended before it acknowledged the command") from None
            _wait(lambda: view.shows(order, answer), SILENCE_S)
            return answer

        view = FleetView(self._namespace, client.info, send)
        for topic in FOLLOWED:
            client.subscribe(topic, functools.partial(view.observe, topic), lossless=topic.delivery == "log")
        self._held.enter_context(client)
        return client, view


def _is_heard(client: FleetClient) -> bool:
    return all(time.monotonic() - client.bus.heard_s.get(topic, -math.inf) < SILENCE_S for topic in (STATE, COMMAND))


def _wait(condition: Callable[[], bool], seconds: float) -> bool:
    deadline_s = time.monotonic() + seconds
    while not (met := condition()) and time.monotonic() < deadline_s:
        time.sleep(0.02)
    return met
