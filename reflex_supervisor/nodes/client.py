"""Attaches a program that is not part of the graph, such as a command or a server, to a running fleet."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Self

from reflex_supervisor.core.amendments import Revisions
from reflex_supervisor.core.errors import RunError
from reflex_supervisor.core.frames import Commands
from reflex_supervisor.core.records import Event, Order
from reflex_supervisor.core.submissions import Submission
from reflex_supervisor.core.topics import AMENDMENTS, COMMAND, Topic
from reflex_supervisor.nodes.bus import Bus
from reflex_supervisor.nodes.operator import OrderSender
from reflex_supervisor.runtime.live.network import absolute_namespace


class FleetClient:
    """Subscribe first, then enter it: callbacks run in a thread of its own until it is left.

    client = FleetClient("logger")
    client.subscribe(STATE, print)
    with client:
        print(client.send(new_order(OrderKind.HOLD, "D1")).result().detail["message"])
    """

    def __init__(self, name: str, namespace: str | None = None, timeout_s: float = 10.0) -> None:
        namespace = absolute_namespace(namespace)
        self.bus = Bus(f"{name}_{os.getpid()}", namespace)
        deadline_s = time.monotonic() + timeout_s
        if not self.bus.join(None, lambda: time.monotonic() < deadline_s):
            self.bus.close()
            raise RunError(f"no fleet is running in the namespace {namespace} of this ROS domain; start one with `up`")
        self.info = self.bus.info
        self._orders: OrderSender | None = None
        self._leaving = threading.Event()
        self._thread = threading.Thread(target=self._spin, daemon=True)

    @property
    def ended(self) -> bool:
        return self.bus.end is not None

    def subscribe(self, topic: Topic, callback: Callable[[Any], object], lossless: bool = False) -> None:
        self.bus.subscribe(topic, callback, lossless)

    def send(self, order: Order | Submission, token: str = "", timeout_s: float = 10.0) -> Future[Event]:
        """As `OrderSender.send`. In asyncio: `await asyncio.wrap_future(...)`."""
        assert self._orders, "enter the client first"
        return self._orders.send(order, token, timeout_s)

    def __enter__(self) -> Self:
        self._orders = OrderSender(self.bus)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._leaving.set()
        self._thread.join()
        self.bus.close()

    def _spin(self) -> None:
        while self._orders and not self._leaving.is_set():
            self.bus.wait(0.05)
            self._orders.advance(time.monotonic())


class PlanWatch:
    """Follows the amendments to a fleet's missions and fence. Make it before the client is entered."""

    def __init__(self, client: FleetClient) -> None:
        self._revisions, self._known = Revisions(client.info), threading.Event()
        client.subscribe(AMENDMENTS, self._revisions.offer, lossless=True)
        client.subscribe(COMMAND, self._on_commands)

    def in_force(self, timeout_s: float = 10.0) -> Revisions:
        if not self._known.wait(timeout_s):
            raise RunError("the backstop is silent, so no order was sent; try again")
        return self._revisions

    def _on_commands(self, commands: Commands) -> None:
        if commands.header.revision <= self._revisions.newest.revision:
            self._known.set()
