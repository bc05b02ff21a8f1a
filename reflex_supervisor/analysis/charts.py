"""The look of every plot, and the plots that more than one command draws."""

import base64
import io
import itertools
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from reflex_supervisor.analysis.text import words
from reflex_supervisor.core.output_files import write_file
from reflex_supervisor.core.vocabulary import Action

INK, MUTED, FAINT = "#1c2430", "#5b6675", "#e3e7ec"
BLUE, ORANGE, GREEN, RED, PURPLE, GREY = "#2166ac", "#e08a1e", "#2a9d78", "#c0392b", "#7b5ea7", "#aab3bf"
SERIES = (BLUE, ORANGE, GREEN, PURPLE, "#56b4e9", "#cc79a7", "#8c6d31", "#17808a", "#9aa83a", MUTED)
_MORE_COLOURS = (RED, "#f2d43d", "#14264d", "#f7b6a8", "#8fe0c0", "#7a1446")
_SHADES = tuple(to_hex(colour) for name in ("tab20b", "Dark2") for colour in matplotlib.color_sequences[name])
# Fixed, so that an action looks the same in every plot.
_PALETTE = dict.fromkeys((*SERIES, *_MORE_COLOURS, *_SHADES))
ACTION_COLOURS = dict(zip((action.value for action in Action), itertools.cycle(_PALETTE), strict=False))
OUTCOME_COLOURS = {
    "STILL_OPEN": FAINT,
    "UNAIDED": GREY,
    "MODEL": GREEN,
    "RULE": PURPLE,
    "BACKSTOP": BLUE,
    "SEPARATION_LOSS": ORANGE,
    "COLLISION": RED,
}

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.labelcolor": MUTED,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "grid.color": FAINT,
    "legend.frameon": False,
    "savefig.dpi": 160,
    "svg.hashsalt": "same ids every time",
    "text.color": INK,
    "text.parse_math": False,  # users' names stay text
    "xtick.color": GREY,
    "xtick.labelcolor": MUTED,
    "ytick.color": GREY,
    "ytick.labelcolor": MUTED,
}

Drawing = Callable[[], Figure]


def colour_of(index: int) -> str:
    return SERIES[index % len(SERIES)]


def png(draw: Drawing) -> bytes:
    image = io.BytesIO()
    with _styled():
        draw().savefig(image, format="png")
    return image.getvalue()


def save_png(draw: Drawing, path: Path) -> None:
    """Into a folder that the command owns."""
    write_file(path, png(draw), force=True)


def svg_address(draw: Drawing) -> str:
    """A data: address for an <img>, in which nothing can run."""
    image = io.BytesIO()
    with _styled():
        draw().savefig(image, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def add_key(figure: Figure, colours: Mapping[str, str]) -> None:
    swatches = [Patch(color=colour) for colour in colours.values()]
    room, widths = 13 * figure.get_figwidth(), [len(label) + 6 for label in colours]  # in characters
    columns = len(widths) if sum(widths) <= room else max(1, int(room / max(widths)))
    figure.legend(swatches, colours, loc="outside lower center", ncols=columns, handlelength=1, columnspacing=1.4)


def label_rows(axes: Axes, labels: Sequence[str]) -> None:
    """For horizontal bars at 0, 1, 2..., read from the top."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.grid(False, axis="y")
    axes.tick_params(axis="y", length=0)


def shares_chart(title: str, tallies: Mapping[str, Mapping[str, int]], colours: Mapping[str, str]) -> Figure:
    """A bar per tally, split in proportion."""
    figure = Figure((9, 1.6 + 0.35 * len(tallies)))
    axes = figure.add_subplot(title=title, xlabel="%", xlim=(0, 100))
    totals = np.array([sum(tally.values()) for tally in tallies.values()])
    left = np.zeros(len(tallies))
    for name, colour in colours.items():
        share = 100 * np.array([tally.get(name, 0) for tally in tallies.values()]) / np.maximum(totals, 1)
        axes.barh(range(len(tallies)), share, 0.7, left, color=colour)
        left += share
    label_rows(axes, [f"{label} ({total:,})" for label, total in zip(tallies, totals, strict=True)])
    shown = (name for name in colours if any(tally.get(name) for tally in tallies.values()))
    if key := {words(name): colours[name] for name in shown}:
        add_key(figure, key)
    return figure


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that the bundled font lacks
        yield
