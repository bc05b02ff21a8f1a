"""Tables for a terminal and for a spreadsheet."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from reflex_supervisor.core.output_files import writing
from reflex_supervisor.recording.cells import inert_cell


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Aligned, so that it also reads well unrendered."""
    lines = [[_markdown(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    with writing(path, force=True) as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(column for row in rows for column in row)))
        writer.writeheader()
        writer.writerows({column: _inert(value) for column, value in row.items()} for row in rows)


def _markdown(cell: object) -> str:
    text = "-" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell)
    return text.replace("|", r"\|").replace("<", r"\<")


def _inert(value: object) -> object:
    return inert_cell(value) if isinstance(value, str) else value
