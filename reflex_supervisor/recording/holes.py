"""Finds the states that were sent but never recorded, as when a recorder starts late or falls behind."""

from reflex_supervisor.core.frames import FleetState, Header


class Holes:
    def __init__(self) -> None:
        self._newest: dict[int, Header] = {}  # by generation
        self._missing, self._first_s = 0, 0.0
        self._joined_s: float | None = None

    def follow(self, state: FleetState) -> None:
        header = state.header
        if not self._newest and header.seq > 0 and state.airborne.any():
            self._joined_s = header.time_s
        newest = self._newest.setdefault(header.generation, header)
        if header.seq > newest.seq:
            if not self._missing:
                self._first_s = newest.time_s
            self._missing += header.seq - newest.seq - 1
            self._newest[header.generation] = header
        elif header.seq < newest.seq and self._missing:  # it was only late
            self._missing -= 1

    def described(self) -> list[str]:
        found = [] if self._joined_s is None else [f"it begins at {self._joined_s:.1f} s, with drones in the air"]
        if self._missing:
            found.append(f"it lacks {self._missing:,} of the fleet's states, the first after {self._first_s:.1f} s")
        return found
