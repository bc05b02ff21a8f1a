"""Puts all the logs on one clock, and says where that could not be done."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC as UTC_ZONE
from datetime import datetime

from reflex_supervisor.logs.vehicle_log import UTC, VehicleLog

_PAUSE_S = 10.0


def align_clocks(logs: Sequence[VehicleLog], starts_s: Mapping[str, float]) -> tuple[datetime | None, bool]:
    """Afterwards the earliest position is at 0. Returns the time of that, if known, and whether all are aligned.

    `starts_s` says, by name, how long after the first of the others a log begins. A log that shares no clock with the
    rest is put after them, since flying them together would make up encounters.
    """
    free = [log for log in logs if log.name not in starts_s]
    clocks = Counter(log.clock for log in free)
    shared = UTC if UTC in clocks else next(iter(clocks), None)
    zero_s = min((log.start_s for log in free if log.clock == shared), default=0.0)
    for log in logs:
        if log.name in starts_s:
            _shift([log], starts_s[log.name] - log.start_s)
            log.clock_source = "as given"
        elif log.clock == shared:
            _shift([log], -zero_s)
    placed = [log for log in logs if log.name in starts_s or log.clock == shared]
    for clock in (clock for clock in clocks if clock != shared):
        group = [log for log in free if log.clock == clock]
        _shift(group, max(log.end_s for log in placed) + _PAUSE_S - min(log.start_s for log in group))
        placed += group
        for log in group:
            log.notes.append(
                f"it shares no clock with the others, so it is shown after them, from {log.start_s:.0f} s; "
                "--start-at says when it flew"
            )
    first_s = min(log.start_s for log in logs)
    _shift(logs, -first_s)
    return datetime.fromtimestamp(zero_s + first_s, UTC_ZONE) if shared == UTC else None, len(clocks) <= 1


def _shift(logs: Sequence[VehicleLog], by_s: float) -> None:
    for log in logs:
        log.retime(lambda time_s: time_s + by_s)
