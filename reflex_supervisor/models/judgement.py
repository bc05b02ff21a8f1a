import re
from typing import Any, NamedTuple

_CLEARANCE = re.compile(r"clearance (-?\d+) m")


class Judgement(NamedTuple):
    """What a stand-in thinks of a drone's situation, before its jitter."""

    choice: str
    certainty: float  # the probability that it gives its choice
    disruption: float = 0
    persistent_blockage: float = 0
    traffic_conflict: float = 0
    collision_risk: float = 0


def clearances(options: dict[str, Any]) -> dict[str, int]:
    """From contacts, for the options whose description gives one."""
    return {label: int(found[1]) for label, text in options.items() if (found := _CLEARANCE.search(str(text)))}
