"""Keeps a run's newest amendment alive on the graph."""

from collections.abc import Callable

from reflex_supervisor.core.amendments import Revisions
from reflex_supervisor.core.records import Amendment
from reflex_supervisor.core.topics import AMENDMENTS
from reflex_supervisor.nodes.bus import Bus


class SharedRevisions(Revisions):
    """Each node publishes what it adopts, so a restarted node learns it from any that lived on."""

    def __init__(self, bus: Bus, on_change: Callable[[Revisions], object] = lambda _: None) -> None:
        super().__init__(bus.info)
        self._bus, self._on_change = bus, on_change
        bus.advertise(AMENDMENTS)
        bus.subscribe(AMENDMENTS, self.offer, lossless=True)

    def offer(self, amendment: Amendment) -> bool:
        if adopted := super().offer(amendment):
            self._bus.publish(AMENDMENTS, amendment)
            self._on_change(self)
        return adopted
