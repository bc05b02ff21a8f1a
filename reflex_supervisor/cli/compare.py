"""The `compare` command."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reflex_supervisor.cli import options
from reflex_supervisor.cli.page_file import check_page, is_page, write_page

_NO_FOLDER = (".pdf", ".png", ".md", ".json", ".csv", ".txt")  # whoever types these means a file


def compare(
    first: Annotated[Path, Argument(metavar="RUN_A", help="The reference: a run folder or a bag.")],
    second: Annotated[Path, Argument(metavar="RUN_B", help="The run to set against it.")],
    out: Annotated[
        Path | None, Option(help="FILE.html, or a folder for the page, tables and plots; default: a page under runs/.")
    ] = None,
    namespace: options.Namespace = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Set two runs side by side, such as kinematic against SITL, in one self-contained HTML page."""
    from reflex_supervisor.analysis.compare.comparison import Side, compare_runs
    from reflex_supervisor.analysis.compare.page import FOLDER_FILES, folder_contents, render_comparison
    from reflex_supervisor.analysis.compare.tables import comparison_text
    from reflex_supervisor.core.output_files import check_output, write_file
    from reflex_supervisor.recording.reader import open_run

    runs = open_run(first, namespace), open_run(second, namespace)
    folder = out if out and not is_page(out) and out.suffix.lower() not in _NO_FOLDER else None
    if folder:
        for name in FOLDER_FILES:
            check_output(folder / name, force=force)
    else:
        check_page(out, force)
    sides = [Side(run) for run in runs]
    comparison = compare_runs(*sides)
    if folder:
        for name, content in folder_contents(comparison, sides).items():
            write_file(folder / name, content, force=force)
        page = folder / FOLDER_FILES[0]
    else:
        usual = Path("runs", "compare-{:x}-{:x}.html".format(*(run.info.run_id for run in runs)))
        page = write_page(render_comparison(comparison, sides), out, usual, force)
    print(json.dumps(comparison, indent=2) if as_json else comparison_text(comparison))
    print(f"\nComparison: {page}", file=sys.stderr)
