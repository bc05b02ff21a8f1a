"""A comparison's plots."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from reflex_supervisor.analysis import charts
from reflex_supervisor.analysis.compare.comparison import Side, typical
from reflex_supervisor.analysis.site_map import site_figure
from reflex_supervisor.core.vocabulary import Action

COLOURS = charts.BLUE, charts.ORANGE
TITLES = {
    "tracks": "Tracks",
    "times": "Leg and lap times",
    "stops": "Braking",
    "separation": "Separation",
    "missions": "Missions",
    "decisions": "Actions",
}


def labels_of(sides: Sequence[Side]) -> list[str]:
    """A plot cannot hold a file name that is not UTF-8."""
    names = (side.run.path.resolve().name.encode(errors="replace").decode() for side in sides)
    return [f"{letter}: {name}" for letter, name in zip("AB", names, strict=True)]


def drawings(comparison: Mapping[str, Any], sides: Sequence[Side]) -> dict[str, charts.Drawing]:
    """By the names in TITLES."""
    labels = labels_of(sides)
    actions = {label: side.summary["actions"] | {Action.CONTINUE: 0} for label, side in zip(labels, sides, strict=True)}
    return {
        "tracks": lambda: _keyed(_tracks(sides), labels),
        "times": lambda: _times(comparison, labels),
        "stops": lambda: _keyed(_stops(sides), labels),
        "separation": lambda: _keyed(_margins(sides), labels),
        "missions": lambda: _keyed(_missions(sides), labels),
        "decisions": lambda: charts.shares_chart("Actions other than CONTINUE", actions, charts.ACTION_COLOURS),
    }


def _keyed(figure: Figure, labels: Sequence[str]) -> Figure:
    charts.add_key(figure, dict(zip(labels, COLOURS, strict=True)))
    return figure


def _tracks(sides: Sequence[Side]) -> Figure:
    figure, axes = site_figure(sides[0].story.info.scenario)
    axes.set_title("The typical flight of each leg that both runs flew")
    matched = [stretch for stretch in sides[0].flown.legs if stretch in sides[1].flown.legs]
    for side, colour, width in zip(sides, COLOURS, (2.6, 1.1), strict=True):
        tracks = [typical(side.flown.legs[stretch]).track[:, :2] for stretch in matched]
        axes.add_collection(LineCollection(tracks, colors=colour, linewidths=width))
    return figure


def _times(comparison: Mapping[str, Any], labels: Sequence[str]) -> Figure:
    figure = Figure((9, 4.6))
    for axes, kind in zip(figure.subplots(1, 2), ("legs", "laps"), strict=True):
        seconds = np.reshape([stretch["values"] for stretch in comparison[kind]], (-1, 2))
        top = 1.1 * seconds.max(initial=1)
        axes.fill_between((0, top), (0, 0.95 * top), (0, 1.05 * top), color=charts.FAINT)
        axes.scatter(*seconds.T, 22, charts.BLUE)
        axes.set(title=f"Matched {kind}, s (the band is ±5 %)", xlabel=labels[0], ylabel=labels[1])
        axes.set(xlim=(0, top), ylim=(0, top))
    return figure


def _stops(sides: Sequence[Side]) -> Figure:
    figure = Figure((9, 4.2))
    axes = figure.add_subplot(title="Stopping distances, a dot per stop", xlabel="from m/s", ylabel="m")
    for side, colour, shift in zip(sides, COLOURS, (-0.2, 0.2), strict=True):
        for speed, distances in side.flown.stops_m.items():
            axes.scatter([speed + shift] * len(distances), distances, 22, colour, alpha=0.5, linewidths=0)
    axes.set(xticks=list(sides[0].flown.stops_m), ylim=(0, None))
    return figure


def _margins(sides: Sequence[Side]) -> Figure:
    figure = Figure((9, 4.2))
    axes = figure.add_subplot(title="Separation margins", ylabel="% of the time at or below")
    axes.axvspan(0, 1, color=charts.RED, alpha=0.12, linewidth=0)
    for side, colour in zip(sides, COLOURS, strict=True):
        margins = sorted(side.story.margins)
        shares = 100 * np.cumsum([side.story.margins[margin] for margin in margins]) / (side.story.margins.total() or 1)
        axes.step(margins, shares, where="post", color=colour)
    axes.set(xlabel="least margin, in separation minima", xlim=(0, 6), ylim=(0, 100))
    return figure


def _missions(sides: Sequence[Side]) -> Figure:
    figure = Figure((9, 4.2))
    axes = figure.add_subplot(title="Missions so far", xlabel="minutes since the first takeoff")
    for side, colour in zip(sides, COLOURS, strict=True):
        times_s = [0, *side.missions_s, side.flown_s]
        axes.step(np.array(times_s) / 60, [*range(len(times_s) - 1), len(times_s) - 2], where="post", color=colour)
    axes.set(xlim=(0, None), ylim=(0, None))
    axes.locator_params("y", integer=True)
    return figure
