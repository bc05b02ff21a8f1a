"""The supervisor's list of jobs: which are out, who has them, and which are over."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from reflex_supervisor.core.scenario import Job, Scenario, Spell
from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.timetable import blocked_spells, ends_s
from reflex_supervisor.supervisor.dispatch.market import Demand

MOST_WEIGHED, MORE_PER_DRONE = 150, 5  # of a longer list, the most pressing


class JobTerms(NamedTuple):
    """Of every job."""

    at_s: Floats
    due_s: Floats
    value: Floats


class JobBoard:
    """A job is known here by its index in the scenario, which is one less than its number."""

    def __init__(self, scenario: Scenario) -> None:
        self.jobs: tuple[Job, ...] = ()
        self.released: list[int] = []
        self.open: set[int] = set()
        self.closed: set[int] = set()  # done, or impossible
        self._unreleased: list[tuple[float, int]] = []
        self.terms = JobTerms(*np.empty((3, 0)))
        self._spells: dict[int, list[list[Spell]]] = {}  # by job and step, for those that a blockage touches
        self._most = MOST_WEIGHED + MORE_PER_DRONE * len(scenario.drones)
        self.take_jobs(scenario)

    def take_jobs(self, scenario: Scenario) -> None:
        known, self._scenario, self.jobs = len(self.jobs), scenario, scenario.jobs or ()
        for index, job in enumerate(self.jobs[known:], known):
            heapq.heappush(self._unreleased, (job.at_s, index))
        new = np.array([(job.at_s, job.due_s or math.inf, job.value) for job in self.jobs[known:]]).reshape(-1, 3)
        self.terms = JobTerms(*np.hstack((self.terms, new.T)))

    @property
    def is_cleared(self) -> bool:
        return len(self.closed) == len(self.jobs)

    def release(self, now_s: float) -> None:
        while self._unreleased and self._unreleased[0][0] <= now_s:
            job, site = heapq.heappop(self._unreleased)[1], self._scenario.map
            self.released.append(job)
            self.reopen(job)
            route = self._scenario.route_of(self.jobs[job]) if site.blockages else []
            if any(spells := [blocked_spells(site, point) for point in route]):
                self._spells[job] = spells

    def reopen(self, job: int) -> None:
        if job not in self.closed:
            self.open.add(job)

    def close(self, job: int) -> None:
        self.open.discard(job)
        self.closed.add(job)

    def blocked_s(self, job: int, now_s: float, steps_done: int = 0) -> float:
        """How much longer. A blockage is heard of as it begins, with its end; none to come is known."""
        steps = self._spells.get(job, ())[steps_done:]
        return max((ends_s(spells, now_s) for spells in steps), default=now_s) - now_s

    def demand(self, now_s: float, end_s: float, overdue: bool = False) -> Demand:
        """The jobs that are not past their time, or with `overdue` all, as if none had one."""
        jobs = np.array(sorted(self.open), np.int64)
        value, due_s = self.terms.value[jobs], self.terms.due_s[jobs]
        due_s = np.full(len(jobs), np.inf) if overdue else np.minimum(due_s, end_s) - now_s
        kept = np.flatnonzero(due_s > 0)
        if len(kept) > self._most:
            kept = np.sort(kept[np.lexsort((-value[kept], due_s[kept]))[: self._most]])
        ready_s = [self.blocked_s(job, now_s) if job in self._spells else 0.0 for job in jobs[kept].tolist()]
        return Demand(jobs[kept], value[kept], np.array(ready_s), due_s[kept])
