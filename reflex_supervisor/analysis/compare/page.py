"""A comparison as one page, and as a folder that also has its tables and plots as files of their own."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from reflex_supervisor.analysis import charts
from reflex_supervisor.analysis.compare import charts as comparison_charts
from reflex_supervisor.analysis.compare import tables as comparison_tables
from reflex_supervisor.analysis.compare.comparison import Side
from reflex_supervisor.analysis.pages import render_page

FOLDER_FILES = ("comparison.html", "comparison.json", "comparison.md", *(f"{n}.png" for n in comparison_charts.TITLES))


def render_comparison(comparison: Mapping[str, Any], sides: Sequence[Side]) -> str:
    drawings = comparison_charts.drawings(comparison, sides)
    return render_page(
        "comparison.html",
        comparison=comparison,
        labels=comparison_charts.labels_of(sides),
        colours=comparison_charts.COLOURS,
        tables=comparison_tables,
        plots=comparison_charts.TITLES,
        chart=lambda name: charts.svg_address(drawings[name]),
    )


def folder_contents(comparison: Mapping[str, Any], sides: Sequence[Side]) -> dict[str, str | bytes]:
    """By the names in FOLDER_FILES."""
    tables = comparison_tables.comparison_text(comparison), comparison_tables.stretches_text(comparison)
    return {
        "comparison.html": render_comparison(comparison, sides),
        "comparison.json": json.dumps(comparison, indent=2) + "\n",
        "comparison.md": "\n\n".join(tables) + "\n",
        **{f"{name}.png": charts.png(draw) for name, draw in comparison_charts.drawings(comparison, sides).items()},
    }
