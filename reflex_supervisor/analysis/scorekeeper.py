"""Counts a run from its messages. The loop, the recorder and `report` all use this class, so they agree."""

import heapq
import math
import statistics
from collections import Counter
from typing import Any, cast

import numpy as np

from reflex_supervisor.analysis.counting.advice_tally import AdviceTally
from reflex_supervisor.analysis.counting.calibration import Calibration
from reflex_supervisor.analysis.counting.cost_tally import CostTally
from reflex_supervisor.analysis.counting.encounters import EncounterListener
from reflex_supervisor.analysis.counting.job_tally import JobTally
from reflex_supervisor.analysis.counting.off_plan import OffPlan
from reflex_supervisor.analysis.counting.timeline import Timeline, TimelineListener
from reflex_supervisor.analysis.imported import with_unknowns
from reflex_supervisor.core.amendments import Revisions
from reflex_supervisor.core.frames import FleetState, Frame
from reflex_supervisor.core.records import FORMAT_VERSION, Amendment, Decision, Event, EventKind
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.timetable import DayClock
from reflex_supervisor.core.topics import COMMAND, DECISIONS, EVENTS, STATE, TRUTH, Message, Topic
from reflex_supervisor.core.vocabulary import Verdict

REORDER_S = 2.0  # topics that arrive no farther out of step than this give the same score
STARVED_SHARE = 1 / 3  # of the fleet's median missions
VERSIONS_KEPT = 8
SCORED_TOPICS = (STATE, COMMAND, DECISIONS, EVENTS)  # without any one of them, a count is wrong

# The order of what happens at one instant.
_TAKERS: tuple[Any, ...] = (
    Timeline.take_event,
    Timeline.take_truth,
    Timeline.take_state,
    Timeline.take_decision,
    Timeline.take_event,
    Timeline.take_commands,
    Timeline.take_missions,
)
_WORLD_EVENT, _TRUTH, _STATE, _DECISION, _RULE_EVENT, _COMMANDS, _MISSIONS = range(len(_TAKERS))
_FRAME_RANKS = {TRUTH.name: _TRUTH, STATE.name: _STATE, COMMAND.name: _COMMANDS}


class Scorekeeper:
    def __init__(
        self,
        info: RunInfo,
        follower: TimelineListener | None = None,
        on_encounter: EncounterListener | None = None,
        calibration: Calibration | None = None,
        reorder_s: float = REORDER_S,
    ) -> None:
        self._info, self._reorder_s = info, reorder_s
        self._timeline = Timeline(info.scenario, OffPlan(info), follower, on_encounter, calibration)
        self._revisions = Revisions(info)
        self._waiting: list[tuple[float, int, int, Message | Scenario]] = []
        self._arrivals = 0
        self._now_s, self._clock = 0.0, DayClock()
        self._missions = dict.fromkeys(info.scenario.names, 0)
        self._events: Counter[EventKind] = Counter()
        self._verdicts: Counter[Verdict] = Counter()
        self._actions: Counter[str] = Counter()
        self._rules: Counter[str] = Counter()
        self._alarms: Counter[str] = Counter()
        self._recoveries: Counter[str] = Counter()
        self._latencies_ms: Counter[int] = Counter()
        self._versions: set[str] = set()
        self._failed_calls = 0
        self._advice = AdviceTally(info.settings)
        self._cost = CostTally()
        self._collision_times_s: list[float] = []
        self.jobs = JobTally(info.scenario)

    def observe(self, topic: Topic, message: Message) -> None:
        """Frames of another run, and records about drones that this run lacks, are ignored."""
        if isinstance(message, Frame):
            rank, header = _FRAME_RANKS.get(topic.name), message.header
            if rank is None or header.run_id != self._info.run_id or len(message.matrix) != len(self._missions):
                return
            self._hold(header.time_s, rank, message)
            if rank != _COMMANDS and header.time_s > self._now_s:
                self._now_s = header.time_s
                self._release(self._now_s - self._reorder_s)
                self._clock.follow(self._now_s, cast(FleetState, message))
        elif isinstance(message, Decision) and message.drone in self._missions:
            self._count_decision(message)
            self._hold(message.time_s, _DECISION, message)
        elif isinstance(message, Event) and all(name in self._missions for name in message.drones):
            self._count_event(message)
            self._hold(message.time_s, _RULE_EVENT if message.kind == EventKind.RULE else _WORLD_EVENT, message)
        elif isinstance(message, Amendment) and self._revisions.offer(message):
            self._hold(message.time_s, _MISSIONS, self._revisions.info.scenario)

    def summary(self) -> dict[str, Any]:
        """The score so far. Asking changes nothing."""
        info, settings, events = self._info, self._info.settings, self._events
        link, timeline = settings.link_kind, self._settled().summary()
        flown = {drone.name: self._missions[drone.name] for drone in info.scenario.drones if drone.mission}
        enough = STARVED_SHARE * statistics.median(flown.values() or [0])
        counts = {
            "version": FORMAT_VERSION,
            "scenario": info.scenario.name,
            "drones": len(self._missions),
            "sim_seconds": round(self._now_s, 1),
            "waited_s": round(self._clock.waited_s, 1),
            "model": self._model_name(),
            "model_versions": sorted(self._versions),
            **settings.model_dump(include={"rules", "backstop", "vehicle", "link", "seed"}),
            "vehicle": settings.vehicle if link.is_kinematic else (link.autopilot or settings.link).lower(),
            **self.jobs.summary(self._now_s, events[EventKind.MISSION], events[EventKind.OFF_SITE_LANDING]),
            "missions": events[EventKind.MISSION],
            "collisions": events[EventKind.COLLISION],
            "separation_losses": events[EventKind.SEPARATION_LOSS],
            "flat_batteries": events[EventKind.FLAT_BATTERY],
            "off_site_landings": events[EventKind.OFF_SITE_LANDING],
            "ground_strikes": events[EventKind.GROUND_STRIKE],
            "forbidden_landings": events[EventKind.FORBIDDEN_LANDING],
            "photos": events[EventKind.PHOTO],
            "arrivals": sum(missions > 0 for missions in self._missions.values()),
            "contact_collisions": events[EventKind.CONTACT_COLLISION],
            "missions_by_drone": dict(self._missions),
            "starved": [name for name, missions in flown.items() if missions < enough],
            "decisions": {
                verdict.value: self._verdicts[verdict] for verdict in Verdict if verdict != Verdict.DISCARDED
            },
            "discarded_answers": self._verdicts[Verdict.DISCARDED],
            "failed_calls": self._failed_calls,
            **self._advice.summary(),
            "actions": _by_count(self._actions),
            "rule_counts": _by_count(self._rules),
            "recoveries": _by_count(self._recoveries),
            "alarms": _by_count(self._alarms),
            "latency_s": self._latency_percentiles(),
            "collision_times_s": sorted(self._collision_times_s),
            "cost": self._cost.summary(timeline["drone_seconds"]["by_mode"]),
            **timeline,
        }
        return with_unknowns(counts, info.imported)

    def finish(self) -> None:
        """No straggler will come, so listeners may hear the last moments, and the encounters still open."""
        self._release(math.inf)
        self._timeline.finish()

    def _model_name(self) -> str:
        """Any server may stand at Jev's address, so its answers say whether it is Jev."""
        if self._info.settings.model == "jev" and not all(name.lower().startswith("jev") for name in self._versions):
            return ", ".join(sorted(self._versions))
        return self._info.model_name

    def _hold(self, time_s: float, rank: int, message: Message | Scenario) -> None:
        self._arrivals += 1
        heapq.heappush(self._waiting, (time_s, rank, self._arrivals, message))

    def _release(self, due_s: float) -> None:
        waiting = self._waiting
        while waiting and waiting[0][0] < due_s:
            _, rank, _, message = heapq.heappop(waiting)
            _TAKERS[rank](self._timeline, message)

    def _settled(self) -> Timeline:
        """A copy of the timeline that has also taken what is still waiting for stragglers."""
        timeline = self._timeline.branch()
        for _, rank, _, message in sorted(self._waiting):
            _TAKERS[rank](timeline, message)
        timeline.finish()
        return timeline

    def _count_decision(self, decision: Decision) -> None:
        self._verdicts[decision.verdict] += 1
        self._advice.count_decision(decision)
        self._cost.count(decision)
        if decision.executed:
            self._actions[decision.executed] += 1
        if decision.rule and decision.verdict != Verdict.DISCARDED:
            self._rules[decision.rule] += 1
        if decision.model and len(self._versions) < VERSIONS_KEPT:
            self._versions.add(decision.model)
        if decision.reply is not None:
            self._latencies_ms[round(decision.latency_s * 1000)] += 1
        if decision.error:
            self._failed_calls += 1

    def _count_event(self, event: Event) -> None:
        self._events[event.kind] += 1
        self.jobs.count(event)
        match event.kind:
            case EventKind.MISSION:
                for name in event.drones:
                    self._missions[name] += 1
            case EventKind.COLLISION:
                self._collision_times_s.append(round(event.time_s, 1))
            case EventKind.RULE:
                self._rules[str(event.detail.get("rule"))] += 1
            case EventKind.ADVICE:
                self._advice.count_call(event)
            case EventKind.ALARM:
                self._alarms[str(event.detail.get("alarm"))] += 1
            case EventKind.RECOVERY:
                self._recoveries[str(event.detail.get("cause"))] += 1

    def _latency_percentiles(self) -> dict[str, float | None]:
        """By nearest rank, to the millisecond, over the calls that brought a reply."""
        shares = {"p50": 0.5, "p90": 0.9, "p99": 0.99, "max": 1.0}
        if not self._latencies_ms:
            return dict.fromkeys(shares)
        milliseconds, counts = np.array(sorted(self._latencies_ms.items())).T
        reached = np.cumsum(counts) / counts.sum()
        return {name: int(milliseconds[np.searchsorted(reached, share)]) / 1000 for name, share in shares.items()}


def _by_count(counts: Counter[str]) -> dict[str, int]:
    return {str(name): count for name, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))}
