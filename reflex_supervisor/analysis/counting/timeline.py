"""The part of a run's score that depends on what came first: encounters, causes and calibration."""

import copy
import math
from collections import Counter, deque
from typing import Any, Protocol

import numpy as np

from reflex_supervisor.analysis.counting.calibration import Calibration
from reflex_supervisor.analysis.counting.encounters import EncounterListener, EncounterOutcome, Encounters
from reflex_supervisor.analysis.counting.fence_crossings import FenceCrossings
from reflex_supervisor.analysis.counting.flight_log import CollisionCause, FlightLog
from reflex_supervisor.analysis.counting.off_plan import OffPlan
from reflex_supervisor.core.frames import NEVER_S, Commands, FleetState
from reflex_supervisor.core.records import Decision, Event, EventKind
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.vocabulary import TICK_S, Action, Verdict
from reflex_supervisor.geodata.gauge import gauge_for

FRAMES_KEPT = 100  # an answer that took longer than these last is not calibrated
TRUTH_LASTS_S = 1.0  # the state stands in for the truth only after this long without any

_HARM = {EventKind.COLLISION: EncounterOutcome.COLLISION, EventKind.SEPARATION_LOSS: EncounterOutcome.SEPARATION_LOSS}
_ENDS_A_LAP = (
    EventKind.MISSION,
    EventKind.LANDING,
    EventKind.OFF_SITE_LANDING,
    EventKind.FLAT_BATTERY,
    EventKind.GROUND_STRIKE,
)
_NO_MANOEUVRE = (None, Action.CONTINUE, Action.ABSTAIN)


class TimelineListener(Protocol):
    """Hears the run once, in time order, with the best positions there are."""

    def frame(self, frame: FleetState, nearest_m: float, margin: float) -> None: ...

    def decision(self, decision: Decision) -> None: ...

    def event(self, event: Event, cause: CollisionCause | None) -> None: ...


class Timeline:
    """Takes messages in time order; at one instant, the world's events, then its frame, then what was decided."""

    def __init__(
        self,
        scenario: Scenario,
        off_plan: OffPlan,
        follower: TimelineListener | None,
        on_encounter: EncounterListener | None,
        calibration: Calibration | None = None,
    ) -> None:
        self._follower, self._on_encounter = follower, on_encounter
        self._index = {name: index for index, name in enumerate(scenario.names)}
        self._log = FlightLog(scenario.names)
        self._encounters = Encounters(self._log.recent, scenario.map.separation, on_encounter)
        self._calibration = calibration or Calibration(scenario)
        self._gauge = gauge_for(scenario.map, len(scenario.drones))
        self._fence = FenceCrossings(scenario.map)
        self._has_struck, self._off_plan = False, off_plan
        self._causes: Counter[CollisionCause] = Counter()
        self._past: deque[tuple[float, Floats, Floats]] = deque(maxlen=FRAMES_KEPT)
        self._truth_s = self._frame_s = self._commands_s = NEVER_S
        self._nearest_m = self._margin = math.inf

    def branch(self) -> "Timeline":
        """A copy to run ahead with, which nobody hears."""
        shared = {id(part): part for part in (self._index, *self._past)}
        return copy.deepcopy(self, shared | {id(self._follower): None, id(self._on_encounter): None})

    def take_truth(self, truth: FleetState) -> None:
        self._truth_s = truth.header.time_s
        self._take_frame(truth)

    def take_state(self, state: FleetState) -> None:
        if state.header.time_s - self._truth_s > TRUTH_LASTS_S:
            self._take_frame(state)

    def take_missions(self, revised: Scenario) -> None:
        self._off_plan.take_missions(revised)
        self._fence.take_fence(revised.map)

    def take_commands(self, commands: Commands) -> None:
        if commands.header.time_s > self._commands_s:
            self._commands_s = commands.header.time_s
            self._log.follow_commands(self._commands_s, commands)

    def take_decision(self, decision: Decision) -> None:
        drone = self._index[decision.drone]
        if decision.verdict == Verdict.DISCARDED:
            return
        if self._follower:
            self._follower.decision(decision)
        if decision.verdict == Verdict.ACCEPTED:
            if decision.executed not in _NO_MANOEUVRE:
                self._log.recent.model_s[drone] = decision.time_s
        elif decision.executed not in _NO_MANOEUVRE or decision.choice not in _NO_MANOEUVRE:
            self._log.recent.rule_s[drone] = decision.time_s
        for time_s, loss_in_s, reading_counts in reversed(self._past):
            if time_s < decision.asked_s + TICK_S / 2:
                self._calibration.score(drone, decision, loss_in_s, reading_counts)
                break

    def take_event(self, event: Event) -> None:
        drones = [self._index[name] for name in event.drones]
        cause = None
        self._has_struck |= event.kind == EventKind.GROUND_STRIKE
        if event.kind in _HARM and len(drones) == 2:
            self._encounters.harm(event.time_s, drones, _HARM[event.kind])
            cause = self._log.cause_of(drones[0], drones[1], event.time_s)
            self._causes[cause] += event.kind == EventKind.COLLISION
        elif event.kind == EventKind.RULE and event.detail.get("executed") != Action.CONTINUE:
            self._log.recent.rule_s[drones] = event.time_s
        if event.kind in _ENDS_A_LAP or event.kind == EventKind.COLLISION:
            for drone in drones:
                self._calibration.end_lap(drone, completed=event.kind == EventKind.MISSION)
        if self._follower:
            self._follower.event(event, cause)

    def finish(self) -> None:
        self._encounters.close_all()

    def summary(self) -> dict[str, Any]:
        outcomes, resolved = self._encounters.outcomes, self._encounters.resolved
        return {
            "encounters": {outcome.name: count for outcome, count in outcomes.items()},
            "resolved_by": {outcome.name: count for outcome, count in resolved.items()},
            "open_encounters": sum(outcomes[outcome] - count for outcome, count in resolved.items()),
            "collision_causes": {cause.value: self._causes[cause] for cause in CollisionCause},
            "fence_crossings": self._fence.count(),
            "nearest_m": _finite(self._nearest_m),
            "separation_margin": _finite(self._margin),
            "least_clearance_m": self._gauge and _finite(0.0 if self._has_struck else self._gauge.least_clearance_m()),
            **self._off_plan.summary(),
            "lowest_battery": _finite(self._log.lowest_battery),
            "drone_seconds": self._log.time_spent(),
            "calibration": self._calibration.scores(),
        }

    def _take_frame(self, frame: FleetState) -> None:
        now_s = frame.header.time_s
        if now_s <= self._frame_s:
            return
        self._frame_s = now_s
        loss_in_s = np.empty(len(self._index))
        nearest_m, margin = self._encounters.advance(now_s, frame, loss_in_s)
        self._nearest_m, self._margin = min(self._nearest_m, nearest_m), min(self._margin, margin)
        self._log.follow_state(now_s, frame)
        self._off_plan.follow(now_s, frame)
        self._fence.follow(frame)
        if self._gauge:
            self._gauge.follow(now_s, frame)
        self._past.append((now_s, loss_in_s, frame.rows["reading_count"].copy()))
        if self._follower:
            self._follower.frame(frame, nearest_m, margin)


def _finite(value: float) -> float | None:
    return round(value, 2) if math.isfinite(value) else None
