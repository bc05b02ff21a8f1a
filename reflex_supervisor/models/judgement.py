from typing import NamedTuple


class Judgement(NamedTuple):
    """What a stand-in thinks of a drone's situation, before its jitter."""

    choice: str
    certainty: float  # the probability that it gives its choice
    disruption: float = 0
    persistent_blockage: float = 0
    traffic_conflict: float = 0
    collision_risk: float = 0
