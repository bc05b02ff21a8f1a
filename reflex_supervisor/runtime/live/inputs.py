"""Which of the frames on a topic a node acts on, and what it reads from them."""

from typing import Generic, TypeVar

import numpy as np

from reflex_supervisor.core.frames import FleetState, Frame, Header
from reflex_supervisor.core.vocabulary import CLEARED, Standing

HANDOVER_S = 1.0  # a sender keeps its place until it has been silent this long, in run time

Kind = TypeVar("Kind", bound=Frame)


class Newest(Generic[Kind]):
    """The newest frame of one sender. Repeats, old frames and a rival sender's frames are turned away."""

    def __init__(self) -> None:
        self.frame: Kind | None = None

    def offer(self, frame: Kind) -> bool:
        if self.frame is not None:
            held, offered = self.frame.header, frame.header
            if offered.generation == held.generation:
                if offered.seq <= held.seq:
                    return False
            elif offered.time_s <= held.time_s or (
                offered.time_s < held.time_s + HANDOVER_S and not isinstance(frame, FleetState)
            ):
                return False
        self.frame = frame
        return True


def obeys_another(consumer: Header, generation: int | None, now_s: float) -> bool:
    """Whether the node downstream is being served by some other generation than this one."""
    if consumer.peer_generation <= 0 or consumer.peer_generation == generation:  # 0 is the vehicles' own stand-in
        return False
    return now_s - consumer.time_s + consumer.peer_age_s < HANDOVER_S


def is_down(state: FleetState) -> bool:
    """No drone of ours is in the air or cleared to take off. A piloted drone is not ours to land."""
    ours = state.piloted == 0
    return not (ours & ((state.airborne > 0) | np.isin(state.standing, CLEARED))).any()


def is_landing(state: FleetState) -> bool:
    """Every drone of ours that is or may get in the air has the order to land."""
    active = (state.piloted == 0) & ((state.airborne > 0) | (state.standing != Standing.STANDBY))
    return bool((state.standing[active] == Standing.LAND).all())
