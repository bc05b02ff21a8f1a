"""What a supervisor leaves for the next. The vehicle node keeps a copy, so that it outlives a restart of either."""

from collections.abc import Callable

from pydantic import BaseModel
from std_msgs.msg import String

from reflex_supervisor.core.submissions import HANDOVER, Handover
from reflex_supervisor.nodes.bus import Bus
from reflex_supervisor.nodes.middleware import kept


class _Copy(BaseModel):
    run_id: int
    number: int
    handover: Handover


class SharedHandover:
    """Each node publishes the newest that it knows."""

    def __init__(self, bus: Bus, on_change: Callable[[int, Handover], object] = lambda *_: None) -> None:
        self._bus, self._on_change = bus, on_change
        self.number = -1
        self.newest: Handover | None = None  # until one is heard
        bus.listen(String, HANDOVER, kept(8), self._read)

    def offer(self, number: int, handover: Handover) -> None:
        if number > self.number:
            self.number, self.newest = number, handover
            self._on_change(number, handover)
            self._bus.publish_json(HANDOVER, {"run_id": self._bus.run_id, "number": number, "handover": handover})

    def _read(self, message: String) -> None:
        copy = _Copy.model_validate_json(message.data)
        if copy.run_id == self._bus.run_id:
            self.offer(copy.number, copy.handover)
