"""A simulated radio link that delays, loses, duplicates and reorders each drone's messages."""

import numpy as np

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.frames import NEVER_S
from reflex_supervisor.core.settings import Faults
from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.vocabulary import TICK_S


class SimulatedRadio:
    """A slot for each coming tick holds the row that will reach each drone last in that tick."""

    def __init__(self, drones: int, columns: int, delay_s: float, faults: Faults, rng: np.random.Generator) -> None:
        slots = int(delay_s / TICK_S + 1e-9) + 1
        self._rows = np.zeros((slots, drones, columns))
        self._sent_s = np.full((slots, drones), NEVER_S)
        self._faults, self._rng, self._tick = faults, rng, 0

    def send(self, rows: Floats, time_s: float) -> None:
        draws = self._rng.random((len(rows), 2, 3))
        _post(rows, time_s, self._rows, self._sent_s, self._tick, self._faults.loss, self._faults.duplication, draws)

    def receive(self) -> tuple[Floats, Floats]:
        """Once a tick: the rows and when they were sent; zeros and NEVER_S where nothing came."""
        slot = self._tick % len(self._rows)
        self._tick += 1
        arrived = self._rows[slot].copy(), self._sent_s[slot].copy()
        self._rows[slot], self._sent_s[slot] = 0, NEVER_S
        return arrived


@kernel
def _post(
    rows: Floats,
    time_s: float,
    slots: Floats,
    sent_s: Floats,
    tick: int,
    loss: float,
    duplication: float,
    draws: Floats,
) -> None:
    for drone in range(len(rows)):
        for copy in range(2):
            fate, delay, overtakes = draws[drone, copy]
            slot = (tick + int(delay * len(slots))) % len(slots)
            travels = fate >= loss if copy == 0 else fate < duplication * (1 - loss)
            if travels and (sent_s[slot, drone] == NEVER_S or overtakes < 0.5):
                slots[slot, drone], sent_s[slot, drone] = rows[drone], time_s
