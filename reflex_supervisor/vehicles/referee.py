"""Calls collisions and separation losses from true positions."""

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.frames import NEVER_S, FleetState
from reflex_supervisor.core.geometry import length
from reflex_supervisor.core.records import EventKind
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.sweep import drones_nearby
from reflex_supervisor.core.table import Rows
from reflex_supervisor.core.vocabulary import CONTACT_M, Mode

Call = tuple[EventKind, tuple[int, int]]


class Referee:
    def __init__(self, scenario: Scenario) -> None:
        self._minima = scenario.map.separation
        self._standing: set[Call] = set()

    def watch(self, state: FleetState) -> list[Call]:
        """The calls that are new: a pair counts once each time it comes too close."""
        close = _too_close(state.rows, self._minima.horizontal, self._minima.vertical)
        if not (close or self._standing):
            return []
        calls = {(EventKind.COLLISION if touch else EventKind.SEPARATION_LOSS, (a, b)) for a, b, touch in close}
        new, self._standing = calls - self._standing, calls
        return sorted(new)


@kernel
def _too_close(fleet: Rows, horizontal_m: float, vertical_m: float) -> list[tuple[int, int, bool]]:
    close = []
    for one, other in drones_nearby(fleet, horizontal_m, False):
        first, second = min(one, other), max(one, other)
        a, b = fleet[first], fleet[second]
        if a.mode == Mode.CRASHED or b.mode == Mode.CRASHED or min(a.time_s, b.time_s) == NEVER_S:
            continue
        apart, above = length(a.x - b.x, a.y - b.y), abs(a.z - b.z)
        if apart < CONTACT_M and above < CONTACT_M and (a.airborne or b.airborne):
            close.append((first, second, True))
        elif apart < horizontal_m and above < vertical_m and a.airborne and b.airborne:
            close.append((first, second, False))
    return close
