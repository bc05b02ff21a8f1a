"""An experiment's plots."""

import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from reflex_supervisor.analysis import charts
from reflex_supervisor.analysis.text import COUNTS, words

MAX_BARS = 100

Cells = Mapping[str, Mapping[str, Any]]


def write_charts(results: Mapping[str, Any], folder: Path) -> None:
    several = len({cell["scenario"] for cell in results["cells"]}) > 1
    cells = {cell["arm"] + several * f", {cell['scenario']}": cell for cell in results["cells"][:MAX_BARS]}
    encounters = {label: cell["encounter_ends"] for label, cell in cells.items()}
    charts.save_png(lambda: _counts(cells), folder / "counts.png")
    charts.save_png(lambda: _cumulative_collisions(cells), folder / "collisions.png")
    charts.save_png(
        lambda: charts.shares_chart(f"Encounters by outcome{_models(cells)}", encounters, charts.OUTCOME_COLOURS),
        folder / "encounters.png",
    )


def _models(cells: Cells) -> str:
    """A plot travels without its table, so it names the models itself."""
    return f"; model: {', '.join(dict.fromkeys(cell['model'] for cell in cells.values()))}"


def _counts(cells: Cells) -> Figure:
    figure = Figure((11, 1.5 + 0.35 * len(cells)))
    figure.suptitle(f"Mean per run, with its 95 % interval across seeds{_models(cells)}", x=0.01, ha="left")
    colours = charts.BLUE, charts.RED, charts.ORANGE, charts.PURPLE
    for axes, name, colour in zip(figure.subplots(1, len(colours), sharey=True), COUNTS, colours, strict=False):
        means = np.array([cell[name]["mean"] for cell in cells.values()])
        ends = np.array([cell[name]["replicate_interval"] or [cell[name]["mean"]] * 2 for cell in cells.values()])
        bars = axes.barh(range(len(cells)), means, 0.7, xerr=abs(ends.T - means), color=colour, ecolor=charts.INK)
        axes.bar_label(bars, [f"{mean:,.1f}" if mean else "0" for mean in means], padding=3)
        axes.set(title=words(name), xlim=(0, max(1, 1.3 * ends.max())))
        charts.label_rows(axes, list(cells))
    return figure


def _cumulative_collisions(cells: Cells) -> Figure:
    figure = Figure((9, 4.8))
    axes = figure.add_subplot(title=f"Collisions so far, mean per run{_models(cells)}", xlabel="minutes")
    key: dict[str, str] = {}
    for label, cell in cells.items():
        times_s = cell["collision_times_s"]
        if times_s:
            key[label] = charts.colour_of(len(key))
            so_far = np.array([*range(len(times_s) + 1), len(times_s)]) / cell["runs"]
            axes.step(np.array([0, *times_s, cell["sim_seconds"]]) / 60, so_far, where="post", color=key[label])
    longest_minutes = max(cell["sim_seconds"] for cell in cells.values()) / 60
    if clear := [label for label in cells if label not in key]:
        key[textwrap.shorten(f"none in {'; '.join(clear)}", 90, placeholder=" and more")] = charts.INK
        axes.plot([0, longest_minutes], [0, 0], color=charts.INK, linewidth=2, clip_on=False, zorder=3)
    axes.set(xlim=(0, longest_minutes or 1), ylim=(0, max(1, axes.get_ylim()[1])))
    charts.add_key(figure, key)
    return figure
