"""Which of our commands a vehicle is obeying, judged from its own report of its target.

An acknowledgement cannot tell: it does not say which of several repositions it answers, and PX4 also accepts those
that its navigator then drops.
"""

from dataclasses import dataclass

from reflex_supervisor.core.frames import NEVER_S
from reflex_supervisor.vehicles.px4.protocol import FlightMode, Place, Spot

_MEMORY_S = 10.0  # a target that turns up later than this is taken for someone else's; a silence does not count
_MOST_LEGS = 600
_OWN_TARGET_MODES = (FlightMode.LAND, FlightMode.RETURN)  # in which PX4 chooses it


@dataclass(slots=True, eq=False)
class Leg:
    """One target, for as long as consecutive commands repeat it."""

    mode: FlightMode
    spot: Spot | None  # None where PX4 chooses
    first_issued_s: float
    issued_s: float  # of the newest command that asks for it
    target: Place  # where that command ends
    expires_s: float = NEVER_S  # no message that we sent for it arrives later than this
    sent_s: float = NEVER_S
    speed: float = 0.0
    repeats: int = 0  # sends still owed for the speed, which PX4 does not report back


class SentLegs:
    def __init__(self) -> None:
        self._legs: list[Leg] = []
        self.obeyed: Leg | None = None  # at the newest echo
        self._echo_s = NEVER_S

    @property
    def newest(self) -> Leg | None:
        return self._legs[-1] if self._legs else None

    def enter(self, mode: FlightMode, spot: Spot | None, issued_s: float, target: Place) -> Leg:
        leg = self.newest
        if leg is None or (leg.mode, leg.spot) != (mode, spot):
            leg = Leg(mode, spot, issued_s, issued_s, target)
            recent = {old for old in self._legs[-_MOST_LEGS:] if old.issued_s > self._echo_s - _MEMORY_S}
            kept = [old for old in self._legs if old is self.obeyed or old in recent]
            self._legs = [*kept, leg]
        leg.issued_s, leg.target = issued_s, target
        return leg

    def match(self, echo: Spot, mode: int, echo_s: float) -> None:
        """The latest leg to that place; or, to a place that we never sent, the latest that left the choice to PX4."""
        own_choice, self._echo_s = None, echo_s
        for leg in reversed(self._legs):
            if leg.spot and echo.is_echo_of(leg.spot):
                self.obeyed = leg
                return
            if own_choice is None and leg.mode == mode and mode in _OWN_TARGET_MODES:
                own_choice = leg
        self.obeyed = own_choice

    def confirmed_s(self, echo_s: float) -> float | None:
        """The issue time of the last command that the echo vouches for.

        Repeats count at once, unless a message for an older leg could still have arrived since and displaced this one.
        """
        if self.obeyed is None:
            return None
        older = self._legs[: self._legs.index(self.obeyed)]
        if all(leg.expires_s <= echo_s for leg in older):
            return self.obeyed.issued_s
        return self.obeyed.first_issued_s if self.obeyed.first_issued_s <= echo_s else None

    def spots(self) -> list[Spot]:
        return [leg.spot for leg in self._legs if leg.spot]

    def all_expired(self, at_s: float) -> bool:
        return all(leg.expires_s < at_s for leg in self._legs)

    def clear(self) -> None:
        self._legs, self.obeyed = [], None
