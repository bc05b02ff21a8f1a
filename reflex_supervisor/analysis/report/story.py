"""What a report shows beyond the summary, gathered in one pass and in bounded memory."""

import math
from collections import Counter, deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from reflex_supervisor.analysis.counting.flight_log import CollisionCause
from reflex_supervisor.analysis.counting.job_tally import JobTally
from reflex_supervisor.analysis.report.acts import Act, Acts
from reflex_supervisor.analysis.scorekeeper import SCORED_TOPICS, Scorekeeper
from reflex_supervisor.core.amendments import Revisions
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.records import Amendment, Decision, Event, EventKind
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.topics import AMENDMENTS, TRUTH
from reflex_supervisor.core.vocabulary import TICK_S, Mode
from reflex_supervisor.recording.reader import Run
from reflex_supervisor.recording.tracks import measurements

EVENTS_KEPT = 500  # of each kind; the summary counts them all
APPROACH_FRAMES = 100
TIME_BUCKETS = 1200
TRACK_STEP_S = 0.5
TRACK_POINTS = 400_000
PHOTOS_KEPT = 100_000


class Lows:
    """The lowest of each column over time. Its buckets double in width as the run goes on."""

    def __init__(self, columns: int) -> None:
        self.bucket_s = 2 * TICK_S  # so that a live run's jitter leaves none empty
        self._lows = np.full((TIME_BUCKETS, columns), np.nan)
        self._used = 1

    def add(self, time_s: float, values: Floats | tuple[float, ...]) -> None:
        while (bucket := max(0, int(time_s / self.bucket_s + 1e-6))) >= TIME_BUCKETS:
            merged = np.fmin(self._lows[::2], self._lows[1::2])
            self._lows = np.concatenate((merged, np.full_like(merged, np.nan)))
            self.bucket_s *= 2
        np.fmin(self._lows[bucket], values, out=self._lows[bucket])
        self._used = bucket + 1

    def series(self) -> tuple[Floats, Floats]:
        """Times, and a row of values for each; NaN where there was none."""
        lows = self._lows[: self._used]
        return self.bucket_s * np.arange(self._used, dtype=float), np.where(np.isfinite(lows), lows, np.nan)


@dataclass
class IncidentStory:
    """A collision or a loss of separation. Each array and list has a part for either drone."""

    event: Event
    cause: CollisionCause
    acts: list[list[Act]]
    approach: Floats  # frame, drone, x y z and battery
    modes: list[float]


class Story:
    """A scorekeeper's follower."""

    def __init__(self, info: RunInfo) -> None:
        self.info = info
        names = info.scenario.names
        self.fleet_lows = Lows(3)  # nearest distance, separation margin, battery of those in the air
        self.battery_lows = Lows(len(names))
        self.margins: Counter[float] = Counter()  # ticks by the fleet's least margin, to 0.01
        self.latencies_s: Counter[float] = Counter()
        self.tracks: list[Floats] = []  # x and y of each drone, NaN on the ground
        self.tracks_end_s = -math.inf
        self.tracks_are_cut = False
        self.photos: list[tuple[float, float]] = []
        self.incidents: list[IncidentStory] = []
        self.events: list[Event] = []
        self.acts = Acts()
        self.jobs = JobTally(info.scenario)
        # With jobs: each drone's times of turning to FLYING, CHARGING or IDLE.
        self.mode_changes: list[list[tuple[float, float]]] = [[] for _ in names]
        self._modes = np.full(len(names), np.nan)
        self._kept: Counter[EventKind] = Counter()
        self._index = {name: index for index, name in enumerate(names)}
        self._frames: deque[FleetState] = deque(maxlen=APPROACH_FRAMES)

    def settings(self) -> dict[str, Any]:
        """As they applied: `vehicle` picks a profile for the simulator, and says nothing of a PX4 flight."""
        settings = self.info.settings
        link = settings.link_kind
        flown = {} if link.is_kinematic else {"vehicle": f"{link.autopilot or settings.link} itself"}
        return settings.model_dump(mode="json") | flown

    def frame(self, frame: FleetState, nearest_m: float, margin: float) -> None:
        time_s, values, up = frame.header.time_s, measurements(frame), frame.airborne != 0
        self._frames.append(frame)
        self.fleet_lows.add(time_s, (nearest_m, margin, np.fmin.reduce(values[up, 3], initial=np.inf)))
        self.battery_lows.add(time_s, values[:, 3])
        if self.info.scenario.jobs is not None:
            modes = np.where(up, Mode.FLYING.value, Mode.CHARGING.value * (frame.mode == Mode.CHARGING.value))
            for index in np.flatnonzero(modes != self._modes).tolist():
                self.mode_changes[index].append((time_s, modes.item(index)))
            self._modes[:] = modes
        if margin < math.inf:
            self.margins[round(margin, 2)] += 1
        self.tracks_are_cut = len(self.tracks) * len(frame) >= TRACK_POINTS
        if time_s > self.tracks_end_s + TRACK_STEP_S - TICK_S / 2 and not self.tracks_are_cut:
            self.tracks.append(np.where(up[:, None], values[:, :2], np.nan))
            self.tracks_end_s = time_s

    def decision(self, decision: Decision) -> None:
        self.acts.decision(decision)
        if decision.reply is not None:
            self.latencies_s[round(decision.latency_s, 3)] += 1

    def event(self, event: Event, cause: CollisionCause | None) -> None:
        self.jobs.count(event)
        if event.kind == EventKind.PHOTO:
            self.photos += [(event.detail["x"], event.detail["y"])][: PHOTOS_KEPT - len(self.photos)]
            return
        self.acts.event(event)
        self._kept[event.kind] += 1
        if self._kept[event.kind] > EVENTS_KEPT:
            return
        self.events.append(event)
        if cause:
            pair = [self._index[name] for name in event.drones]
            acts = [self.acts.before(name, event.time_s) for name in event.drones]
            approach = np.array([measurements(frame)[pair] for frame in self._frames]).reshape(-1, 2, 4)
            modes = self._frames[-1].mode[pair].tolist() if self._frames else []
            self.incidents.append(IncidentStory(event, cause, acts, approach, modes))


def study_run(run: Run, story: Story) -> dict[str, Any]:
    """Fills in the story, and returns the summary as recounted from the recording."""
    scorekeeper, revisions = Scorekeeper(run.info, story), Revisions(run.info)
    for topic, message in run.messages(*SCORED_TOPICS, TRUTH, AMENDMENTS):
        scorekeeper.observe(topic, message)
        if isinstance(message, Amendment) and revisions.offer(message):
            story.info = revisions.info
    scorekeeper.finish()
    lacks = run.lacks(*SCORED_TOPICS)
    return scorekeeper.summary() | {"complete": not lacks, "problems": lacks}
