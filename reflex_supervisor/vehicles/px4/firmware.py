"""Which PX4 a vehicle runs, and whether we know every way in which that one can move by itself."""

from typing import NamedTuple, Self

OLDEST_LINE, NEWEST_LINE = 15, 18  # of PX4 1.x, whose failsafe source `failsafes.py` follows
_FIRST_QUIET_LINE = _FIRST_LINE_WITHOUT_SLOPES = 18
_ALPHA, _RELEASE = 64, 255  # FIRMWARE_VERSION_TYPE


class Firmware(NamedTuple):
    major: int
    line: int
    patch: int
    kind: int

    @classmethod
    def unpack(cls, flight_sw_version: int) -> Self:
        return cls(*flight_sw_version.to_bytes(4, "big"))

    def __str__(self) -> str:
        return f"PX4 {self.major}.{self.line}.{self.patch}" + ("" if self.is_release else " (development)")

    @property
    def is_release(self) -> bool:
        return self.kind == _RELEASE

    @property
    def flies_slopes(self) -> bool:
        """It makes straight for a target. Later ones change height at their own rate, and then fly level."""
        return self.line < _FIRST_LINE_WITHOUT_SLOPES

    @property
    def fails_others_commands(self) -> bool:
        """On a shared channel it answers FAILED to every command that is for another vehicle."""
        return self.line <= OLDEST_LINE

    @property
    def trouble(self) -> str | None:
        fix = f"install a release from 1.{OLDEST_LINE} to 1.{NEWEST_LINE}"
        if (self.major, self.line) < (1, OLDEST_LINE):
            return f"it runs {self}, which keeps a target sent in any mode and flies to it at the next Hold; {fix}"
        is_main = (self.major, self.line) == (1, NEWEST_LINE + 1) and self.kind <= _ALPHA
        if (self.major, self.line) > (1, NEWEST_LINE) and not is_main:
            return f"it runs {self}, whose failsafes this version of the link does not know; upgrade it, or {fix}"
        return None

    @property
    def remark(self) -> str | None:
        """These obey a target that must not change the mode, but answer it as an unsupported command."""
        if self.trouble or self.line >= _FIRST_QUIET_LINE:
            return None
        return (
            f"{self} sounds its error tone and blinks red at each target, and obeys it; 1.{_FIRST_QUIET_LINE} does not"
        )
