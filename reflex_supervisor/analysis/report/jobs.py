"""The report's part on jobs: value, lateness, and each drone's day."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reflex_supervisor.analysis import charts
from reflex_supervisor.analysis.counting.job_tally import JobHistory
from reflex_supervisor.analysis.hindsight import hindsight_bound
from reflex_supervisor.analysis.report.charts import NAMES_UP_TO, WIDTH
from reflex_supervisor.analysis.report.story import Story
from reflex_supervisor.core.vocabulary import Mode

JOBS_LISTED = 1000
_JOB_COLOURS = {"done": charts.GREEN, "late": charts.ORANGE, "open": charts.RED}
_JOB_LABELS = {"done": "Job on time", "late": "Job late", "open": "Job unfinished"}
_OTHER_COLOURS = {"Other flying": charts.GREY, "Charging": charts.BLUE, "Parked": charts.FAINT}


class DroneDay(NamedTuple):
    name: str
    done: int
    late: int
    value: float
    on_jobs_s: float
    charging_s: float
    parked_s: float


class JobsPart:
    def __init__(self, story: Story, end_s: float) -> None:
        self._story, self.end_s, scenario = story, end_s, story.info.scenario
        self.jobs = sorted(story.jobs.released(end_s), key=lambda job: job.at_s)
        terms = story.jobs.as_released(scenario)
        self.bound = hindsight_bound(story.info, terms, end_s) if self.jobs else None
        self.lateness_s = [job.late_s for job in self.jobs if job.done_by and job.due_s is not None]
        self._workers = [index for index, drone in enumerate(scenario.drones) if drone.takes_jobs]

    def days(self) -> list[DroneDay]:
        counts: Counter[tuple[str | None, str]] = Counter()
        sums: dict[tuple[str | None, str], list[float]] = {}
        for job in self.jobs:
            counts[job.done_by, job.outcome_at(self.end_s)] += 1
            sums.setdefault((job.done_by, job.outcome_at(self.end_s)), []).append(job.value)
            for stint in job.stints:
                sums.setdefault((stint.drone, "seconds"), []).append(min(stint.until_s, self.end_s) - stint.from_s)
        days = []
        for index in self._workers:
            name = self._story.info.scenario.drones[index].name
            value, on_jobs_s = (math.fsum(sums.get((name, key), ())) for key in ("done", "seconds"))
            resting_s = (sum(width for _, width in self._spans(index)[label]) for label in ("Charging", "Parked"))
            days.append(DroneDay(name, counts[name, "done"], counts[name, "late"], value, on_jobs_s, *resting_s))
        return days

    def done_by_drone(self) -> dict[str, int]:
        return {day.name: day.done for day in self.days()}

    def value_chart(self) -> Figure:
        figure = Figure((WIDTH, 2.8))
        value, lateness = figure.subplots(1, 2, width_ratios=(3, 2))
        earned = sorted((job.done_s, job.value) for job in self.jobs if job.outcome_at(self.end_s) == "done")
        offered = [(job.at_s, job.value) for job in self.jobs]
        for label, points, colour in ("Offered", offered, charts.GREY), ("Earned", earned, charts.GREEN):
            times_s, values = np.array([(0, 0), *points, (self.end_s, 0)]).T
            value.step(times_s / 60, values.cumsum(), where="post", color=colour, label=label)
        value.set(title="Value", xlabel="minutes", xlim=(0, max(self.end_s, 1) / 60), ylim=(0, None))
        value.legend(loc="upper left")
        lateness.set(title="Lateness of the jobs done", xlabel="seconds after the due time", ylabel="jobs")
        if self.lateness_s:
            step_s = max(1.0, np.ptp([0, *self.lateness_s]) / 30)
            edges = step_s * np.arange(min(0, *self.lateness_s) // step_s - 1, max(0, *self.lateness_s) // step_s + 2)
            for is_late, colour in (False, charts.GREEN), (True, charts.ORANGE):
                chosen = [late_s - 1e-6 for late_s in self.lateness_s if (late_s > 0) == is_late]
                lateness.hist(chosen, edges.tolist(), rwidth=0.9, color=colour)
        lateness.axvline(0, color=charts.INK, linewidth=0.8)
        lateness.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        return figure

    def days_chart(self) -> Figure:
        names = [self._story.info.scenario.drones[index].name for index in self._workers]
        figure = Figure((WIDTH, float(np.clip(0.3 * len(names), 0.6, 8)) + 1.1))
        axes = figure.add_subplot(xlabel="minutes", xlim=(0, max(self.end_s, 1) / 60))
        stints: dict[tuple[str, str], list[tuple[float, float]]] = {}
        for job in self.jobs:
            for stint in job.stints:
                span = stint.from_s, min(stint.until_s, self.end_s) - stint.from_s
                stints.setdefault((stint.drone, _outcome_of(job, stint.until_s)), []).append(span)
        for row, (index, name) in enumerate(zip(self._workers, names, strict=True)):
            bars = [(spans, _OTHER_COLOURS[label]) for label, spans in self._spans(index).items()]
            bars += [(stints.get((name, outcome), []), colour) for outcome, colour in _JOB_COLOURS.items()]
            for spans, colour in bars:
                minutes = [(from_s / 60, width_s / 60) for from_s, width_s in spans]
                axes.broken_barh(minutes, (row - 0.35, 0.7), facecolor=colour, edgecolor="white", linewidth=0.5)
        charts.label_rows(axes, names if len(names) <= 2 * NAMES_UP_TO else [""] * len(names))
        charts.add_key(figure, {_JOB_LABELS[key]: colour for key, colour in _JOB_COLOURS.items()} | _OTHER_COLOURS)
        return figure

    def _spans(self, index: int) -> dict[str, list[tuple[float, float]]]:
        """Each one's start and length."""
        changes = self._story.mode_changes[index]
        spans: dict[str, list[tuple[float, float]]] = {label: [] for label in _OTHER_COLOURS}
        for (from_s, mode), until_s in zip(changes, [*(at_s for at_s, _ in changes[1:]), self.end_s], strict=False):
            label = "Charging" if mode == Mode.CHARGING else "Other flying" if mode == Mode.FLYING else "Parked"
            spans[label].append((from_s, until_s - from_s))
        return spans


def _outcome_of(job: JobHistory, until_s: float) -> str:
    """Of the stint that ended then."""
    return job.outcome_at(until_s) if until_s == job.done_s else "open"
