"""Sends orders to the backstop and submissions to the supervisor, and repeats each until it is acknowledged."""

import math
import time
import uuid
from concurrent.futures import Future
from dataclasses import dataclass

from reflex_supervisor.core.errors import RunError
from reflex_supervisor.core.frames import Commands
from reflex_supervisor.core.records import Event, EventKind, Order, OrderKind
from reflex_supervisor.core.submissions import Submission
from reflex_supervisor.core.topics import COMMAND, EVENTS, ORDER, SUBMISSIONS
from reflex_supervisor.nodes.bus import Bus
from reflex_supervisor.runtime.live.inputs import Newest
from reflex_supervisor.runtime.live.orders import ORDER_LIFETIME_S, stamp_order

_REPEAT_S = 0.25


def new_order(kind: OrderKind, drone: str | None = None, revision: int | None = None) -> Order:
    return Order(uuid.uuid4().hex, kind, drone, revision=revision)


@dataclass
class _Pending:
    order: Order | Submission
    token: str
    last_sending_s: float
    deadline_s: float
    answer: Future[Event]
    sent_s: float = -math.inf


class OrderSender:
    """`send` may be called from any thread; whoever drives the bus calls `advance` after each wait."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._commands = Newest[Commands]()
        self._pending: dict[str, _Pending] = {}
        bus.advertise(ORDER, SUBMISSIONS)
        bus.subscribe(COMMAND, self._commands.offer)
        bus.subscribe(EVENTS, self._on_event)

    def send(self, order: Order | Submission, token: str = "", timeout_s: float = 10.0) -> Future[Event]:
        """The acknowledgement has `accepted` and `message` in its detail. Without one in time: RunError.

        Sending stops an order's lifetime before the timeout, so that an order that has failed is not obeyed later.
        """
        answer: Future[Event] = Future()
        answer.set_running_or_notify_cancel()  # an order that may be on its way cannot be taken back
        now_s, sending_s = time.monotonic(), timeout_s - ORDER_LIFETIME_S * (timeout_s > ORDER_LIFETIME_S)
        pending = _Pending(order, token, now_s + sending_s, now_s + timeout_s, answer)
        return self._pending.setdefault(order.id, pending).answer

    def advance(self, wall_s: float) -> None:
        for pending in list(self._pending.values()):
            if wall_s > pending.deadline_s:
                del self._pending[pending.order.id]
                message = f"{_unanswered(pending.order)}; it was obeyed by now or never will be"
                pending.answer.set_exception(RunError(message))
            elif self._commands.frame and pending.sent_s + _REPEAT_S <= wall_s <= pending.last_sending_s:
                header, pending.sent_s = self._commands.frame.header, wall_s
                stamp = stamp_order(pending.order, header.run_id, header.time_s, pending.token)
                self._bus.publish_order(pending.order, stamp)

    def _on_event(self, event: Event) -> None:
        if event.kind in (EventKind.ORDER, EventKind.SUBMISSION):
            if pending := self._pending.pop(str(event.detail.get(event.kind)), None):
                pending.answer.set_result(event)


def _unanswered(order: Order | Submission) -> str:
    if isinstance(order, Order):
        return f"the backstop did not acknowledge {order.kind}"
    return f"the supervisor did not acknowledge the {'goal' if order.goal else 'job'}"
