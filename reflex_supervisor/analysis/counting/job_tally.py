"""What became of each job, and the run's score."""

import heapq
import math
import statistics
from dataclasses import dataclass, field
from typing import Any

from reflex_supervisor.core.input_files import validate
from reflex_supervisor.core.records import Event, EventKind, JobNews
from reflex_supervisor.core.scenario import Job, Scenario


@dataclass
class Stint:
    """One drone's time on a job."""

    drone: str
    from_s: float
    until_s: float = math.inf


@dataclass
class JobHistory:
    name: str
    at_s: float
    due_s: float | None
    value: float
    stints: list[Stint] = field(default_factory=list)
    done_s: float = math.inf
    done_by: str | None = None

    @property
    def late_s(self) -> float:
        """Of a job that is done; negative if it was early."""
        return 0.0 if self.due_s is None else round(self.done_s - self.due_s, 3)

    def outcome_at(self, time_s: float) -> str:
        return "open" if self.done_by is None or time_s < self.done_s else "late" if self.late_s > 0 else "done"

    def drone_at(self, time_s: float) -> str | None:
        if self.outcome_at(time_s) != "open":
            return self.done_by
        return next((stint.drone for stint in self.stints if stint.from_s <= time_s < stint.until_s), None)


class JobTally:
    """It hears only the vehicles' side, which counts a job by a drone's motion."""

    def __init__(self, scenario: Scenario) -> None:
        self.histories = {
            number: JobHistory(job.name, math.inf, None, job.value)  # its times come with its release
            for number, job in enumerate(scenario.jobs or (), 1)
        }
        self.posted: dict[int, Job] = {}

    def count(self, event: Event) -> None:
        if event.kind not in (EventKind.JOB, EventKind.JOB_DONE):
            return
        detail, news = event.detail, event.detail.get("news")
        if news == JobNews.POSTED:
            job_terms = validate(Job, detail["terms"], "a posted job", recorded=True)
            self.posted.setdefault(detail["number"], job_terms)
        elif news == JobNews.RELEASED:
            out = self.histories.setdefault(detail["number"], JobHistory(detail["job"], 0, None, detail["value"]))
            out.at_s, out.due_s = detail["at_s"], detail["due_s"]
        if not event.drones or (job := self.histories.get(detail["number"])) is None or job.done_by:
            return
        for stint in job.stints:
            if stint.drone == event.drones[0]:
                stint.until_s = min(stint.until_s, event.time_s)
        if news == JobNews.TAKEN:
            job.stints.append(Stint(event.drones[0], event.time_s))
        elif event.kind == EventKind.JOB_DONE:
            job.done_s, job.done_by = event.time_s, event.drones[0]

    def every_job(self, scenario: Scenario) -> list[Job]:
        return [*(scenario.jobs or ()), *(job for _, job in sorted(self.posted.items()))]

    def as_released(self, scenario: Scenario) -> list[Job]:
        """With their times in the run's own, which also counts a wait for Start."""
        numbered = [*enumerate(scenario.jobs or (), 1), *sorted(self.posted.items())]
        return [
            job.model_copy(update={"at_s": out.at_s, "due_s": out.due_s})
            for number, job in numbered
            if (out := self.histories.get(number)) and math.isfinite(out.at_s)
        ]

    def released(self, time_s: float) -> list[JobHistory]:
        return [job for job in list(self.histories.values()) if job.at_s <= time_s]

    def totals(self, time_s: float) -> dict[str, Any]:
        """Each job that is out by then is `done` on time, done `late`, or `open`. Only the first kind has `value`."""
        outcomes = [(job.outcome_at(time_s), job.value) for job in self.released(time_s)]
        counts = {name: sum(outcome == name for outcome, _ in outcomes) for name in ("done", "late", "open")}
        earned = math.fsum(value for outcome, value in outcomes if outcome == "done")
        return counts | {"value": round(earned, 6), "offered": round(math.fsum(value for _, value in outcomes), 6)}

    def summary(self, time_s: float, missions: int, off_site_landings: int) -> dict[str, Any]:
        totals, values = self.totals(time_s), [job.value for job in self.histories.values()]
        earned, penalty = (totals["value"], statistics.fmean(values)) if values else (missions, 1)
        return {"score": round(earned - penalty * off_site_landings, 6), "jobs": totals}


def board_rows(tally: JobTally, time_s: float, limit: int) -> list[dict[str, Any]]:
    """The jobs under way, those that wait by their due times, and then the latest to be done or fall overdue."""
    rows = []
    for number, job in list(tally.histories.items()):
        if job.at_s > time_s:
            continue
        state, drone, due_s = job.outcome_at(time_s), job.drone_at(time_s), job.due_s or math.inf
        rank = (2, -job.done_s)
        if state == "open":
            state = "under_way" if drone else "waiting" if time_s <= due_s else "overdue"
            rank = (2, -due_s) if state == "overdue" else (state == "waiting", due_s)
        done_s = job.done_s if state in ("done", "late") else None
        terms = {"name": job.name, "value": job.value, "at_s": job.at_s, "due_s": job.due_s}
        rows.append((rank, number, {"number": number, **terms, "state": state, "drone": drone, "done_s": done_s}))
    return [row for _, _, row in heapq.nsmallest(limit, rows)]


def score_of(event: Event, scenario: Scenario) -> float:
    """What an event adds to the summary's `score`."""
    jobs = scenario.jobs
    if event.kind == EventKind.OFF_SITE_LANDING:
        return -statistics.fmean(job.value for job in jobs) if jobs else -1.0
    if event.kind == EventKind.JOB_DONE:
        return float(event.detail["value"]) if event.detail["late_s"] <= 0 else 0.0
    return float(event.kind == EventKind.MISSION and not jobs)
