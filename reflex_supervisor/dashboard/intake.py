"""Files a run's messages in its archive."""

import math
from collections import defaultdict

import numpy as np
from scipy.spatial import KDTree

from reflex_supervisor.core.frames import FleetState, Frame, Outlines
from reflex_supervisor.core.records import Amendment, Decision, Event
from reflex_supervisor.core.submissions import Receipt
from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.topics import (
    AMENDMENTS,
    COMMAND,
    DECISIONS,
    EVENTS,
    INTENT,
    RECEIPTS,
    STATE,
    VOLUMES,
    Message,
    Topic,
)
from reflex_supervisor.core.vocabulary import TICK_S
from reflex_supervisor.dashboard.archive import Archive, Sample
from reflex_supervisor.runtime.live.inputs import Newest

SHOWN = (STATE, INTENT, COMMAND, VOLUMES, DECISIONS, EVENTS, AMENDMENTS, RECEIPTS)
SAMPLE_S = 0.5
FULL_RATE_DRONES = 200  # a larger fleet's frames are thinned out in proportion

# A live run has no end, so its archive forgets.
LIVE_FRAMES_S = 300.0
LIVE_RECORDS = 20_000
_FORGET_EVERY_S = 10.0


class Intake:
    def __init__(self, archive: Archive, forgets: bool) -> None:
        drones = len(archive.info.scenario.drones)
        self._archive = archive
        self._newest: dict[str, Newest[Frame]] = defaultdict(Newest)
        self._frame_s = TICK_S * math.ceil(drones / FULL_RATE_DRONES)
        self._slots: dict[str, int] = {}
        self._nearest_m = np.full(drones, np.nan)
        self._forgets = forgets

    def observe(self, topic: Topic, message: Message) -> None:
        if isinstance(message, Decision):
            self._archive.add_decision(message)
        elif isinstance(message, Event):
            self._archive.add_event(message)
        elif isinstance(message, Receipt):
            self._archive.add_goals(message)
        elif isinstance(message, Amendment):
            self._archive.amendments.setdefault(message.revision, message)
        elif isinstance(message, Frame) and topic in SHOWN and self._newest[topic.name].offer(message):
            # A paused run repeats its time, yet an order still changes its frames.
            every_frame = self._frame_s == TICK_S or isinstance(message, Outlines)
            if every_frame or self._is_due(topic.name, message.header.time_s, self._frame_s):
                self._archive.add_frame(message)
                if isinstance(message, FleetState):
                    self._follow(message)

    def _follow(self, state: FleetState) -> None:
        archive, time_s = self._archive, state.header.time_s
        archive.start_s, archive.end_s = min(archive.start_s, time_s), max(archive.end_s, time_s)
        self._nearest_m = np.fmin(self._nearest_m, nearest_distances(state))
        if self._is_due("sample", time_s, SAMPLE_S):
            sample = Sample(np.column_stack((state.x, state.y, self._nearest_m)))
            sample.matrix[state.airborne == 0, :2] = np.nan
            archive.add_sample(time_s, sample)
            self._nearest_m[:] = np.nan
        if self._forgets and self._is_due("forget", time_s, _FORGET_EVERY_S):
            archive.forget(time_s - LIVE_FRAMES_S, LIVE_RECORDS)

    def _is_due(self, job: str, time_s: float, period_s: float) -> bool:
        last, self._slots[job] = self._slots.get(job), int(time_s / period_s + 1e-6)
        return self._slots[job] != last


def nearest_distances(state: FleetState) -> Floats:
    """From each airborne drone to the nearest other one, in three dimensions; else NaN."""
    distances, up = np.full(len(state), np.nan), state.airborne != 0
    if np.count_nonzero(up) > 1:
        places = np.column_stack((state.x, state.y, state.z))[up]
        distances[up] = KDTree(places).query(places, k=2)[0][:, 1]
    return distances
