"""A run's report as one page."""

from functools import partial
from typing import NamedTuple

import numpy as np
import yaml

from reflex_supervisor.analysis import charts, text
from reflex_supervisor.analysis.intervals import poisson_interval
from reflex_supervisor.analysis.pages import render_page
from reflex_supervisor.analysis.report import charts as report_charts
from reflex_supervisor.analysis.report.acts import ACTS_KEPT
from reflex_supervisor.analysis.report.jobs import JOBS_LISTED, JobsPart
from reflex_supervisor.analysis.report.story import EVENTS_KEPT, IncidentStory, Story
from reflex_supervisor.core.records import EventKind
from reflex_supervisor.core.vocabulary import Mode

_NOTICES = (
    EventKind.ALARM,
    EventKind.CONTACT_COLLISION,
    EventKind.RECOVERY,
    EventKind.FLAT_BATTERY,
    EventKind.GROUND_STRIKE,
    EventKind.FORBIDDEN_LANDING,
    EventKind.OFF_SITE_LANDING,
    EventKind.VEHICLE,
    EventKind.NOT_OBEYED,
)
_SKETCH_MIN_M = 50.0


class Sketch(NamedTuple):
    """An incident's approach from above, in a square of side 100."""

    paths: list[list[list[float]]]
    metre: float


def render_report(summary: text.Summary, story: Story) -> str:
    jobs = JobsPart(story, summary["sim_seconds"])
    drawings: dict[str, charts.Drawing] = {
        "job_value": jobs.value_chart,
        "job_days": jobs.days_chart,
        "tracks": partial(report_charts.tracks, story, summary["off_plan"]),
        "separation": partial(report_charts.separation, story),
        "battery": partial(report_charts.battery, story),
        "latency": partial(report_charts.latency, story),
        "reliability": partial(report_charts.reliability, summary["calibration"]),
    }
    return render_page(
        "report.html",
        summary=summary,
        story=story,
        jobs=jobs,
        jobs_listed=JOBS_LISTED,
        info=story.info,
        sketch=_sketch,
        acts_kept=ACTS_KEPT,
        chart=lambda name: charts.svg_address(drawings[name]),
        poisson_interval=poisson_interval,
        outcome_colours=charts.OUTCOME_COLOURS,
        drone_colours=charts.SERIES,
        mode_names={mode.value: mode.name for mode in Mode},
        notices=[event for event in story.events if event.kind in _NOTICES],
        events_kept=EVENTS_KEPT,
        settings=yaml.safe_dump(story.settings(), sort_keys=False, allow_unicode=True),
    )


def _sketch(incident: IncidentStory) -> Sketch | None:
    """A point every half second, so that their spacing shows the speed."""
    points = incident.approach[::-5, :, :2]
    points = points[np.isfinite(points).all(axis=(1, 2))]
    if not len(points):
        return None
    low, high = points.min(axis=(0, 1)), points.max(axis=(0, 1))
    metre = 76 / max(_SKETCH_MIN_M, *(high - low))
    placed = 50 + (points - (low + high) / 2) * metre * np.array([1, -1])
    return Sketch(placed.round(1).swapaxes(0, 1).tolist(), metre)
