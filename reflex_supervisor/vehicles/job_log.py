"""Which jobs are out, taken and done. A command says which job a drone is on; only its motion gets the job done."""

import heapq
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.frames import Commands, FleetState
from reflex_supervisor.core.geometry import distance_to_segment
from reflex_supervisor.core.records import Event, EventKind, JobNews
from reflex_supervisor.core.scenario import Job, Point, Scenario, Step
from reflex_supervisor.core.table import Row
from reflex_supervisor.core.timetable import DayClock, blocked_spells, ends_s
from reflex_supervisor.core.vocabulary import WAYPOINT_RADIUS_M, ZONE_RADIUS_M

FASTEST_MPS = 30.0  # so a drone that is far from its next step need not be looked at for a while
HEIGHT_TOLERANCE_M = 3.0
WAIT_TOLERANCE_S = 0.5
DRIFT_M = 5.0  # how much farther from a step a drone may be while it waits there


@dataclass
class _Attempt:
    number: int
    steps: list[Step]
    places: list[Point]
    reached: int = 0
    waited_s: float | None = None  # at the next step, once it has got there
    look_at_s: float = 0.0
    last: tuple[float, float, float] | None = None  # time, x and y at the look before


class JobLog:
    def __init__(self, scenario: Scenario, airspace: Airspace, clock: DayClock) -> None:
        self._clock, self._was_waiting = clock, False
        self._released: list[int] = []
        self._airspace, self._names = airspace, scenario.names
        self._jobs: tuple[Job, ...] = ()
        self._unreleased: list[tuple[float, int]] = []
        self._tasks = [0.0] * len(self._names)
        self._attempts: dict[int, _Attempt] = {}
        self._dropped: dict[int, _Attempt] = {}  # each drone's last, which a restarted supervisor takes up again
        self._done, self._rows, self._told = np.empty(0, np.int64), np.arange(len(self._names)), 0
        self.take_jobs(scenario)

    def take_jobs(self, scenario: Scenario) -> None:
        """Jobs are only ever appended."""
        known, self._scenario, self._jobs = len(self._jobs), scenario, scenario.jobs or ()
        for number, job in enumerate(self._jobs[known:], known + 1):
            heapq.heappush(self._unreleased, (job.at_s, number))

    def follow(self, now_s: float, state: FleetState, commands: Commands) -> list[Event]:
        if not self._jobs:
            return []
        events, day_s = [], self._clock.day_s(now_s)
        if self._clock.is_waiting != self._was_waiting:
            self._was_waiting = self._clock.is_waiting
            events += [self._release(now_s, number) for number in self._released]
        while self._unreleased and self._unreleased[0][0] <= day_s:
            self._released.append(heapq.heappop(self._unreleased)[1])
            events.append(self._release(now_s, self._released[-1]))
        for index, attempt in list(self._attempts.items()):
            if day_s >= attempt.look_at_s and self._advance(day_s, attempt, state.rows[index]):
                events += self._complete(now_s, index, self._attempts.pop(index).number)
        if (tasks := commands.task.tolist()) != self._tasks:
            for index, task in enumerate(tasks):
                if task != self._tasks[index] and task <= len(self._jobs):  # a posted job may still be on its way here
                    events += self._change_task(now_s, index, int(task), goes_on=commands.step[index] > 0)
                    self._tasks[index] = task
        if len(self._done):
            state.job_done[:] = self._done.take(self._rows + self._told, mode="wrap")
            self._told = (self._told + len(state)) % len(self._done)
        return events

    def _release(self, now_s: float, number: int) -> Event:
        job, waited_s = self._jobs[number - 1], self._clock.waited_s
        due_s = None if job.due_s is None or self._clock.is_waiting else job.due_s + waited_s
        terms = {"at_s": min(now_s, job.at_s + waited_s), "due_s": due_s, "value": job.value}
        return self._event(EventKind.JOB, now_s, number, None, news=JobNews.RELEASED, **terms)

    def _change_task(self, now_s: float, index: int, number: int, goes_on: bool) -> list[Event]:
        events = []
        if dropped := self._attempts.pop(index, None):
            self._dropped[index] = dropped
            events.append(self._event(EventKind.JOB, now_s, dropped.number, index, news=JobNews.DROPPED))
        if number > 0 and number not in self._done:
            job = self._jobs[number - 1]
            steps, places = self._scenario.steps_of(job), self._scenario.route_of(job)
            self._attempts[index] = attempt = _Attempt(number, steps, places, look_at_s=job.at_s)
            if goes_on and (earlier := self._dropped.get(index)) and earlier.number == number:
                attempt.reached = earlier.reached
            events.append(self._event(EventKind.JOB, now_s, number, index, news=JobNews.TAKEN))
        return events

    def _advance(self, now_s: float, attempt: _Attempt, drone: Row) -> bool:
        """Whether the last step has been done."""
        site, x, y = self._airspace.site, float(drone.x), float(drone.y)
        (last_s, *last), attempt.last = attempt.last or (now_s, x, y), (now_s, x, y)
        while attempt.reached < len(attempt.steps):
            step, place = attempt.steps[attempt.reached], attempt.places[attempt.reached]
            radius = site.arrival_radius if attempt.reached + 1 == len(attempt.steps) else WAYPOINT_RADIUS_M
            radius = (ZONE_RADIUS_M if step.land else radius) + site.error + DRIFT_M * (attempt.waited_s is not None)
            attempt.look_at_s = now_s + (math.dist(place, (x, y)) - radius) / FASTEST_MPS
            there = distance_to_segment(*place, last[0], last[1], x, y) <= radius and self._is_level_with(step, drone)
            if not there or ends_s(blocked_spells(self._scenario.map, place), now_s) > now_s:
                return False
            attempt.waited_s = 0.0 if attempt.waited_s is None else attempt.waited_s + now_s - last_s
            if attempt.waited_s < step.wait_s - WAIT_TOLERANCE_S:
                attempt.look_at_s = now_s + min(step.wait_s - WAIT_TOLERANCE_S - attempt.waited_s, 1.0)
                return False
            attempt.reached, attempt.waited_s = attempt.reached + 1, None
        return True

    def _is_level_with(self, step: Step, drone: Row) -> bool:
        """A step that gives no height of its own is done at any."""
        if step.land or not drone.airborne:
            return bool(step.land and not drone.airborne)
        height = step.height
        if height is None and step.above_ground not in (None, self._scenario.cruise_altitude):
            height = self._airspace.height_at(drone.x, drone.y) + (step.above_ground or 0.0)
        return height is None or bool(abs(drone.z - height) <= HEIGHT_TOLERANCE_M + self._airspace.site.vertical_error)

    def _complete(self, now_s: float, index: int, number: int) -> list[Event]:
        if number in self._done:
            return []
        self._done = np.append(self._done, number)
        job = self._jobs[number - 1]
        late_s = 0.0 if job.due_s is None else round(self._clock.day_s(now_s) - job.due_s, 3)
        message = f"{self._names[index]} has done {job.name}" + (f", {math.ceil(late_s)} s late" if late_s > 0 else "")
        return [self._event(EventKind.JOB_DONE, now_s, number, index, value=job.value, late_s=late_s, message=message)]

    def _event(self, kind: EventKind, now_s: float, number: int, index: int | None, **detail: Any) -> Event:
        drones = () if index is None else (self._names[index],)
        return Event(kind, now_s, drones, {"job": self._jobs[number - 1].name, "number": number} | detail)
