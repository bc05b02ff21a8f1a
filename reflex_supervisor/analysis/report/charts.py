"""The plots of a run's report."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reflex_supervisor.analysis import charts
from reflex_supervisor.analysis.report.story import Story
from reflex_supervisor.analysis.site_map import site_figure
from reflex_supervisor.analysis.text import words
from reflex_supervisor.core.records import EventKind

WIDTH = 11.0
NAMES_UP_TO = 20

_CHARGE = LinearSegmentedColormap.from_list(
    "charge", [(0, charts.RED), (0.15, charts.ORANGE), (0.35, "#f2efe9"), (1, "#5b93c9")]
)
_MARKS = {
    EventKind.SEPARATION_LOSS: ("o", 32, charts.ORANGE),
    EventKind.FLAT_BATTERY: ("v", 80, charts.INK),
    EventKind.FORBIDDEN_LANDING: ("s", 60, charts.RED),
    EventKind.GROUND_STRIKE: ("^", 100, charts.RED),
    EventKind.CONTACT_COLLISION: ("P", 90, charts.RED),
    EventKind.COLLISION: ("X", 110, charts.RED),
}


def tracks(story: Story, off_plan: Sequence[Mapping[str, Any]]) -> Figure:
    scenario = story.info.scenario
    figure, axes = site_figure(scenario)
    colours = [charts.colour_of(index) for index in range(len(scenario.drones))]
    if story.tracks:
        alpha = float(np.clip(2000 / len(story.tracks), 0.5, 0.9))
        paths = list(np.stack(story.tracks, axis=1))
        axes.add_collection(LineCollection(paths, colors=colours, linewidths=1.2, alpha=alpha, rasterized=True))
    _mark_the_plan(axes, story.photos, off_plan)
    for kind, (marker, size, colour) in _MARKS.items():
        places = [event.detail for event in story.events if event.kind == kind and {"x", "y"} <= event.detail.keys()]
        if places:
            x, y = [place["x"] for place in places], [place["y"] for place in places]
            axes.scatter(x, y, size, colour, marker=marker, edgecolors="white", zorder=5, label=words(kind))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=len(_MARKS), borderaxespad=0, handletextpad=0)
    if len(colours) <= len(charts.SERIES):
        charts.add_key(figure, dict(zip(scenario.names, colours, strict=True)))
    return figure


def _mark_the_plan(axes: Axes, photos: Sequence[tuple[float, float]], off_plan: Sequence[Mapping[str, Any]]) -> None:
    if photos:
        size = float(np.clip(4000 / len(photos), 1, 12))
        x, y = np.transpose(photos)
        axes.scatter(x, y, size, charts.INK, linewidths=0, zorder=3, label="Photos", rasterized=True)
    if off_plan:
        # A wait that was cut short is one point, which a round cap draws only if it has some length.
        paths = [np.array([*stretch["path"], np.add(stretch["path"][-1], 0.01)])[:, :2] for stretch in off_plan]
        style = {"colors": charts.RED, "linewidths": 5, "alpha": 0.45, "capstyle": "round", "zorder": 2}
        axes.add_collection(LineCollection(paths, label="Off plan", **style))  # type: ignore[arg-type]


def separation(story: Story) -> Figure:
    times_s, lows = story.fleet_lows.series()
    figure = Figure((WIDTH, 4.2))
    distance, margin = figure.subplots(2, sharex=True)
    distance.plot(times_s / 60, lows[:, 0], color=charts.BLUE, linewidth=0.9)
    distance.set(title="Nearest distance, m", ylim=(0, None))
    margin.plot(times_s / 60, lows[:, 1], color=charts.BLUE, linewidth=0.9)
    margin.axhspan(0, 1, color=charts.RED, alpha=0.12, linewidth=0)
    margin.set(title="Least margin, in separation minima", ylim=(0, 4))
    _time_axis(margin, times_s[-1])
    return figure


def battery(story: Story) -> Figure:
    names = story.info.scenario.names
    times_s, levels = story.battery_lows.series()
    rows_high = float(np.clip(0.22 * len(names), 1, 4.4))
    figure = Figure((WIDTH, rows_high + 2.4))
    each, lowest = figure.subplots(2, sharex=True, height_ratios=(rows_high, 1.3))
    extent = (0, (times_s[-1] + story.battery_lows.bucket_s) / 60, len(names) - 0.5, -0.5)
    image = each.imshow(levels.T, _CHARGE, aspect="auto", interpolation="none", vmin=0, vmax=100, extent=extent)
    figure.colorbar(image, cax=each.inset_axes((1.012, 0, 0.012, 1)), ticks=(0, 50, 100))
    each.set(title="Each drone, %")
    each.grid(False)
    if len(names) <= NAMES_UP_TO:
        charts.label_rows(each, names)
        each.hlines(np.arange(len(names) + 1) - 0.5, *extent[:2], color="white", linewidth=1.5)
    lowest.plot(times_s / 60, story.fleet_lows.series()[1][:, 2], color=charts.BLUE, linewidth=0.9)
    lowest.set(title="Lowest in the air, %", ylim=(0, 100))
    _time_axis(lowest, times_s[-1])
    return figure


def latency(story: Story) -> Figure:
    deadline_s, longest_s = story.info.settings.decisions.deadline_s, max(story.latencies_s)
    edges = np.linspace(0, max(0.01, 1.1 * longest_s, min(1.1 * deadline_s, 3 * longest_s)), 56)
    figure = Figure((WIDTH, 2.3))
    axes = figure.add_subplot(xlabel="seconds", ylabel="replies", xlim=(0, edges[-1]))
    seconds, replies = zip(*story.latencies_s.items(), strict=True)
    axes.hist(seconds, edges.tolist(), weights=replies, rwidth=0.9, color=charts.BLUE)
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    if deadline_s < edges[-1]:
        axes.axvline(deadline_s, color=charts.RED, linewidth=1)
        axes.text(
            deadline_s, 0.97, "deadline ", color=charts.RED, ha="right", va="top", transform=axes.get_xaxis_transform()
        )
    return figure


def reliability(calibration: Mapping[str, Mapping[str, Any]]) -> Figure:
    figure = Figure((WIDTH, 3.0))
    panels = figure.subplots(1, len(calibration), sharey=True)
    for axes, (question, scores) in zip(panels, calibration.items(), strict=True):
        axes.set(title=words(question), xlabel="forecast", xlim=(-0.05, 1.05), ylim=(-0.05, 1.05))
        axes.set(xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
        if not scores["count"]:
            axes.text(0.5, 0.6, "nothing to score", ha="center", color=charts.MUTED)
            continue
        forecast, observed, count = np.array([list(point.values()) for point in scores["reliability"]]).T
        axes.plot((0, 1), (0, 1), color=charts.GREY, linestyle="--", linewidth=1)
        axes.plot(forecast, observed, color=charts.BLUE, linewidth=1)
        axes.scatter(forecast, observed, 10 + 130 * count / count.sum(), charts.BLUE, zorder=3, clip_on=False)
    panels[0].set_ylabel("share that came true")
    return figure


def _time_axis(axes: Axes, end_s: float) -> None:
    axes.set(xlabel="minutes", xlim=(0, max(end_s, 1) / 60))
