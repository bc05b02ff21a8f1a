"""Takes orders for the backstop from the order topic and the operator's services, and answers each."""

import functools
import time
from collections.abc import Awaitable, Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from reflex_supervisor.backstop.amendments import acknowledge
from reflex_supervisor.core.records import Event, EventKind, Order, OrderKind
from reflex_supervisor.core.topics import EVENTS, ORDER
from reflex_supervisor.nodes.bus import Bus
from reflex_supervisor.nodes.operator import new_order
from reflex_supervisor.nodes.polling import polled_service, take_call
from reflex_supervisor.runtime.live.orders import OrderCheck, Stamp, operator_token

SERVED = (OrderKind.START, OrderKind.HOLD, OrderKind.RESUME, OrderKind.RETURN_HOME, OrderKind.LAND)
SERVED_PER_DRONE = (OrderKind.HOLD, OrderKind.RESUME, OrderKind.RETURN_HOME, OrderKind.LAND)
MOST_PER_TICK = 100  # senders repeat the rest


class OrderService:
    def __init__(self, bus: Bus, prefixes: dict[str, str]) -> None:
        """`prefixes` has the drones that get services of their own."""
        self._bus, self._prefixes = bus, prefixes
        self._check: OrderCheck | None = None  # None while closed
        self._now_s = 0.0
        self._waiting: dict[str, Order] = {}
        self._callers: dict[str, Future] = {}
        self._services: list[Any] = []
        self._per_drone: list[tuple[Any, OrderKind, str]] = []
        bus.advertise(ORDER)
        bus.subscribe_stamped(ORDER, self._on_order)

    def open(self) -> None:
        self._check = OrderCheck(self._bus.info.settings, self._bus.info.run_id, operator_token())
        group = ReentrantCallbackGroup()  # a call that awaits the next tick must not hold up its inputs
        self._services = [
            self._bus.node.create_service(Trigger, f"fleet/{kind}", self._service(kind), callback_group=group)
            for kind in SERVED
        ]
        self._per_drone = [
            (polled_service(self._bus.node, Trigger, f"{prefix}/{kind}"), kind, drone)
            for drone, prefix in self._prefixes.items()
            for kind in SERVED_PER_DRONE
        ]
        self._services += [service for service, *_ in self._per_drone]

    def close(self) -> None:
        self._check = None
        self._waiting.clear()
        self._per_drone.clear()
        while self._services:
            self._bus.node.destroy_service(self._services.pop())

    def give(self, kind: OrderKind, drone: str | None = None) -> Future:
        """An order without the operator's token."""
        order, stamp = new_order(kind, drone), Stamp(self._bus.info.run_id, self._now_s)
        answer = self._callers[order.id] = Future(executor=self._bus.node.executor)
        self._bus.publish_order(order, stamp)  # it comes back to us, and the recorder hears it too
        return answer

    def take_calls(self) -> None:
        """To the drones' own services, once a tick."""
        for service, kind, drone in self._per_drone:
            if (call := take_call(service)) is not None:
                self.give(kind, drone).add_done_callback(functools.partial(self._answer_call, service, call))

    @property
    def has_orders(self) -> bool:
        return bool(self._waiting)

    def take_orders(self) -> list[Order]:
        orders, self._waiting = list(self._waiting.values()), {}
        return orders

    def note_step(self, now_s: float, wall_s: float, events: list[Event]) -> None:
        self._now_s = now_s
        if self._check:
            self._check.note_step(now_s, wall_s)
        for event in events:
            if event.kind == EventKind.ORDER:
                self._settle(event)

    def _on_order(self, order: Order, stamp: Stamp) -> None:
        if not (self._check and self._check.is_current(stamp, time.monotonic())):
            return
        if objection := self._check.objection(order, stamp):
            answer = acknowledge(order, self._now_s, False, objection)
            self._bus.publish(EVENTS, answer)
            self._settle(answer)
        elif len(self._waiting) < MOST_PER_TICK or order.id in self._callers:
            self._waiting.setdefault(order.id, order)

    def _settle(self, answer: Event) -> None:
        if (caller := self._callers.pop(answer.detail["order"], None)) is not None:
            caller.set_result(answer)

    def _service(self, kind: OrderKind) -> Callable[[Any, Any], Awaitable[Any]]:
        async def serve(request: Any, response: Any) -> Any:
            return _response(await self.give(kind))

        return serve

    def _answer_call(self, service: Any, call: Any, answer: Future) -> None:
        if service in self._services:
            service.send_response(_response(answer.result()), call)


def _response(answer: Event) -> Any:
    return Trigger.Response(success=answer.detail["accepted"], message=answer.detail["message"])
