"""Searches one site for harm in rounds, each of which builds on the closest calls so far, and shrinks what it finds."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

from reflex_supervisor.challenge.attempts import Proposer, Subject, simplifications
from reflex_supervisor.challenge.flights import FOR_GOOD_S, fly_watched, repeat_command, round_up_minutes
from reflex_supervisor.challenge.outcome import Harm, HarmKind, Measure, Outcome
from reflex_supervisor.challenge.watch import WatchedFleet
from reflex_supervisor.core.catalog import fit_to_settings
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.settings import Settings, override
from reflex_supervisor.experiments.workers import each_in_parallel

ROUNDS = 8
SMALLEST_ROUND = 8
FRESH_SHARE = 0.35  # of every round after the first, so that the search does not dig in one place only
PARENTS_PER_MEASURE = 3
AFTER_HARM_S = 10  # long enough for a separation loss to become a collision
SHRINKING_FLIGHTS = 60  # for each finding


@dataclass(frozen=True)
class Attempt:
    subject: Subject
    settings: Settings

    def __str__(self) -> str:
        return repeat_command(self.subject.name, self.settings)


@dataclass(frozen=True)
class Tried(Attempt):
    outcome: Outcome

    def first(self, kind: HarmKind) -> Harm | None:
        return next((harm for harm in self.outcome.harms if harm.kind == kind), None)

    def command_until(self, time_s: float) -> str:
        minutes = min(self.settings.minutes, round_up_minutes(time_s + 1))
        return repeat_command(self.subject.name, override(self.settings, {"minutes": minutes}))


@dataclass(frozen=True)
class HarmFound:
    kind: HarmKind
    tried: Tried

    def __str__(self) -> str:
        return f"simplifications of {self.tried}"


class Search:
    """What it has so far stands if it is interrupted. Nothing depends on the number of workers."""

    def __init__(self, subject: Subject, runs: int) -> None:
        self.subject, self.runs = subject, runs
        self.tried: list[Tried] = []
        self._shrunk: dict[HarmKind, HarmFound] = {}
        self._proposer, self._rng = Proposer(subject), random.Random(f"parents {subject.settings.seed}")

    def run(self, workers: int | None, on_progress: Callable[[int, int, str], None]) -> None:
        size, harmful = max(SMALLEST_ROUND, math.ceil(self.runs / ROUNDS)), 0
        on_progress(0, self.runs, "")
        while left := self.runs - len(self.tried):
            attempts = [Attempt(self.subject, self._propose()) for _ in range(min(size, left))]
            finished: dict[int, Tried] = {}
            try:
                for index, tried in each_in_parallel(try_out, attempts, workers):
                    finished[index], harmful = tried, harmful + bool(tried.outcome.harms)
                    done = len(self.tried) + len(finished)
                    shrinks = "; shrinking them" if harmful and done == self.runs else ""
                    on_progress(done, self.runs, f"{harmful:,} with harm{shrinks}")
            finally:
                self.tried += [finished[index] for index in sorted(finished)]
        for _, finding in each_in_parallel(shrink, self.findings(), workers):
            self._shrunk[finding.kind] = finding

    def findings(self) -> list[HarmFound]:
        """One for each kind of harm: the earliest, which is the cheapest to repeat."""
        findings = []
        for kind in HarmKind:
            harmed = [(harm.time_s, index) for index, tried in enumerate(self.tried) if (harm := tried.first(kind))]
            if harmed:
                findings.append(self._shrunk.get(kind, HarmFound(kind, self.tried[min(harmed)[1]])))
        return findings

    def closest(self, measure: Measure) -> list[Tried]:
        """The harmless flights, from the smallest margin up. Of equals the latest, so that the search can drift."""
        measured = [tried for tried in self.tried[::-1] if measure in tried.outcome.closest and not tried.outcome.harms]
        return sorted(measured, key=lambda tried: tried.outcome.closest[measure].margin)

    def _propose(self) -> Settings:
        ranked = [(measure, best) for measure in Measure if (best := self.closest(measure)[:PARENTS_PER_MEASURE])]
        if not ranked or self._rng.random() < FRESH_SHARE:
            return self._proposer.afresh()
        measure, best = self._rng.choice(ranked)
        parent = self._rng.choice(best)
        return self._proposer.closer(parent.settings, parent.outcome.closest[measure])


def try_out(attempt: Attempt) -> Tried:
    settings = attempt.settings
    info = describe_run(fit_to_settings(attempt.subject.scenario, settings), settings)
    fleet = WatchedFleet(info)
    cuts_s = [incident.at_s for incident in settings.faults.incidents if incident.seconds == FOR_GOOD_S]
    all_cut_s = max(cuts_s) if len(cuts_s) == len(info.scenario.drones) else math.inf

    def is_over() -> bool:
        harmed_s = fleet.harms[0].time_s if fleet.harms else math.inf
        return fleet.now_s > harmed_s + AFTER_HARM_S or (fleet.now_s > all_cut_s + 1 and not fleet.aloft)

    fly_watched(info, fleet, is_over)
    return Tried(attempt.subject, settings, fleet.outcome())


def shrink(finding: HarmFound) -> HarmFound:
    """Leaves out whatever the same kind of harm does not need."""
    best, flights, skipped = finding.tried, 0, 0
    while flights < SHRINKING_FLIGHTS:
        candidates = list(simplifications(best.subject, best.settings))[skipped:]
        if not candidates:
            break
        tried, flights = try_out(Attempt(best.subject, candidates[0])), flights + 1
        if tried.first(finding.kind):
            best = tried
        else:
            skipped += 1
    return HarmFound(finding.kind, best)
