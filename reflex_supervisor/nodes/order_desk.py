"""Takes orders for the backstop from the order topic and the operator's services, and answers each."""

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
from reflex_supervisor.runtime.live.orders import OrderCheck, Stamp, operator_token

SERVED = (OrderKind.START, OrderKind.HOLD, OrderKind.RESUME, OrderKind.RETURN_HOME, OrderKind.LAND)
MOST_PER_TICK = 100  # senders repeat the rest


class OrderService:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._check: OrderCheck | None = None  # None while closed
        self._now_s = 0.0
        self._waiting: dict[str, Order] = {}
        self._callers: dict[str, Future] = {}
        self._services: list[Any] = []
        bus.advertise(ORDER)
        bus.subscribe_stamped(ORDER, self._on_order)

    def open(self) -> None:
        self._check = OrderCheck(self._bus.info.settings, self._bus.info.run_id, operator_token())
        group = ReentrantCallbackGroup()  # a call that awaits the next tick must not hold up its inputs
        self._services = [
            self._bus.node.create_service(Trigger, f"fleet/{kind}", self._service(kind), callback_group=group)
            for kind in SERVED
        ]

    def close(self) -> None:
        self._check = None
        self._waiting.clear()
        while self._services:
            self._bus.node.destroy_service(self._services.pop())

    def give(self, kind: OrderKind) -> Future:
        """An order to the whole fleet, without the operator's token."""
        order, stamp = new_order(kind), Stamp(self._bus.info.run_id, self._now_s)
        answer = self._callers[order.id] = Future(executor=self._bus.node.executor)
        self._bus.publish_order(order, stamp)  # it comes back to us, and the recorder hears it too
        return answer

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
            answer = await self.give(kind)
            response.success, response.message = answer.detail["accepted"], answer.detail["message"]
            return response

        return serve
