"""What an order carries on the wire beside itself, so that a recording of it is worthless later.

The stamp names the run and the backstop's time when it was sent. For real vehicles an order that can arm also carries
a proof made with the operator's token; the token itself never travels.
"""

import hmac
import os
from collections import deque
from dataclasses import dataclass

from reflex_supervisor.core.records import Order, OrderKind, encode
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.submissions import Submission

TOKEN_VARIABLE = "REFLEX_OPERATOR_TOKEN"
SHORTEST_TOKEN = 16
ORDER_LIFETIME_S = 3.0  # on the steady clock
_CANNOT_ARM = (OrderKind.HOLD, OrderKind.RETURN_HOME, OrderKind.LAND, OrderKind.DISARM)


@dataclass(slots=True, frozen=True)
class Stamp:
    run_id: int
    sent_s: float
    proof: str = ""


def operator_token() -> str:
    return os.environ.get(TOKEN_VARIABLE, "").strip()


def needs_token(settings: Settings, kind: OrderKind) -> bool:
    return settings.link_kind.is_real and kind not in _CANNOT_ARM


def stamp_order(order: Order | Submission, run_id: int, sent_s: float, token: str) -> Stamp:
    signed = repr((run_id, sent_s)).encode() + encode(order)
    return Stamp(run_id, sent_s, hmac.digest(os.fsencode(token), signed, "sha256").hex() if token else "")


class OrderCheck:
    def __init__(self, settings: Settings, run_id: int, token: str) -> None:
        self._settings, self._run_id, self._token = settings, run_id, token
        self._steps: deque[tuple[float, float]] = deque()

    def note_step(self, now_s: float, wall_s: float) -> None:
        self._steps.append((wall_s, now_s))
        while self._steps[0][0] < wall_s - ORDER_LIFETIME_S:
            self._steps.popleft()

    def is_current(self, stamp: Stamp, wall_s: float) -> bool:
        """Sent within its lifetime, and since this backstop began. A backstop that was frozen has no recent step."""
        recent = [now_s for step_s, now_s in self._steps if step_s >= wall_s - ORDER_LIFETIME_S]
        return bool(recent) and recent[0] <= stamp.sent_s <= recent[-1]

    def objection(self, order: Order, stamp: Stamp) -> str | None:
        if not needs_token(self._settings, order.kind):
            return None
        if not self._token:
            return f"the backstop has no operator's token; start it with {TOKEN_VARIABLE} set"
        if not stamp.proof:
            return f"real vehicles need the operator's token for this; use `reflex-supervisor order {order.kind}`"
        return None if self.is_signed(order, stamp) else "wrong operator's token"

    def is_signed(self, order: Order | Submission, stamp: Stamp) -> bool:
        expected = stamp_order(order, self._run_id, stamp.sent_s, self._token).proof
        return bool(expected) and hmac.compare_digest(expected.encode(), stamp.proof.encode())
