"""Whether a job can be flown at all: on one battery, in parts, or by no drone of this fleet."""

import math
from typing import Literal

import numpy as np

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import MisplacedError
from reflex_supervisor.core.records import Event, alarm
from reflex_supervisor.core.scenario import Job
from reflex_supervisor.core.table import Ints
from reflex_supervisor.scenarios.feasibility import check_job_route
from reflex_supervisor.supervisor.dispatch.board import JobBoard
from reflex_supervisor.supervisor.dispatch.tariff import DroneKind, Tariff
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.plans import Role, Stop
from reflex_supervisor.supervisor.tasks import task_of

DOUBTFUL = 75.0  # of a battery; a job that is estimated at more is priced along its real route


class Reach:
    def __init__(self, fleet: Fleet, board: JobBoard, tariff: Tariff, margin: float) -> None:
        self._fleet, self._board, self._tariff, self._margin = fleet, board, tariff, margin
        self._screened: set[int] = set()
        self._judged: set[tuple[int, int]] = set()  # job and kind
        self._alarms: list[Event] = []

    def check(self, job: Job) -> None:
        """Raises InputError."""
        fleet = self._fleet
        try:
            check_job_route(fleet.scenario, job, fleet.airspace, fleet.router.ways)
        except MisplacedError as error:
            raise InputError(str(error)) from None
        if not any(self._how_flown(job, kind) for kind in self._tariff.kinds):
            raise InputError(self._why_not(job))

    def screen(self, jobs: Ints) -> None:
        """Judge those among them that are new, and that a battery may be too small for."""
        if new := [job for job in jobs.tolist() if job not in self._screened]:
            self._screened.update(new)
            work, homing = self._tariff.work(np.array(new))
            keeps = np.array([kind.keeps for kind in self._tariff.kinds])[:, None]
            approach = np.array([self._approach(kind, new) for kind in range(len(keeps))])
            for kind, column in np.argwhere(approach + work.battery + homing + keeps > DOUBTFUL).tolist():
                self.judge(new[column], kind)

    def judge(self, job: int, kind: int) -> None:
        if (job, kind) in self._judged:
            return
        self._judged.add((job, kind))
        tariff, terms = self._tariff, self._board.jobs[job]
        how = self._how_flown(terms, tariff.kinds[kind])
        tariff.in_parts[job, kind] = how == "in parts"
        if how is None:
            tariff.rule_out(job, kind)
            if np.isinf(tariff.work(np.array([job]))[0].seconds).all() and job not in self._board.closed:
                self._board.close(job)
                self._alarms.append(alarm(self._fleet.now_s, "JOB_IMPOSSIBLE", self._why_not(terms)))

    def take_alarms(self) -> list[Event]:
        alarms, self._alarms = self._alarms, []
        return alarms

    def _approach(self, kind: int, jobs: list[int]) -> list[float]:
        refuges = np.array([self._tariff.refuge_near(start) for start in self._tariff.starts[jobs]])
        own, away_m = self._tariff.kinds[kind].performance, np.hypot(*(refuges - self._tariff.starts[jobs]).T)
        battery: list[float] = (away_m * (own.hover_drain / own.speed + own.distance_drain)).tolist()
        return battery

    def _how_flown(self, job: Job, kind: DroneKind) -> Literal["whole", "in parts"] | None:
        fleet = self._fleet
        if job.airframe not in (None, kind.airframe):
            return None
        stops = task_of(job, 0, fleet.scenario, fleet.airspace, kind.example).stops
        if self._full_battery_flies(kind, stops):
            return "whole"
        farthest = max(stops, key=lambda stop: math.dist(stop[:2], self._tariff.refuge_near(stop[:2])))
        visit = [farthest.moved(farthest[:2], Role.WAYPOINT)]
        return "in parts" if job.resumes and self._full_battery_flies(kind, visit) else None

    def _full_battery_flies(self, kind: DroneKind, stops: list[Stop]) -> bool:
        """From the charger that is nearest to its start, to that nearest to its end."""
        fleet, index = self._fleet, kind.example
        start, end = self._tariff.refuge_near(stops[0][:2]), self._tariff.refuge_near(stops[-1][:2])
        way = fleet.router.connect(start, [*stops, fleet.landing_at(index, end)], index)
        needs = fleet.router.needs(index, [way[0].moved(start, Role.VIA), *way])
        needs += kind.queueing + kind.takeoff_s * kind.performance.hover_drain
        return bool(needs + self._margin + 1 <= 100 - kind.performance.empty_battery)

    def _why_not(self, job: Job) -> str:
        if job.airframe not in (None, *(kind.airframe for kind in self._tariff.kinds)):
            return f"{job.name} cannot be flown: no drone with the airframe {job.airframe} takes jobs"
        fix = "" if job.resumes else "; `resume: true` would let it be flown in parts"
        return f"{job.name} cannot be flown: no battery covers it and the way back{fix}"
