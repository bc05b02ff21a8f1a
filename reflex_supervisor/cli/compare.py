"""The `compare` command."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reflex_supervisor.cli import options
from reflex_supervisor.core.errors import InputError


def compare(
    first: Annotated[Path, Argument(metavar="RUN_A", help="The reference: a run folder or a bag.")],
    second: Annotated[Path, Argument(metavar="RUN_B", help="The run to set against it.")],
    out: Annotated[Path | None, Option(help="The folder for tables and plots; default: one under runs/.")] = None,
    namespace: options.Namespace = None,
    as_json: options.Json = False,
) -> None:
    """Set two runs side by side, such as kinematic against SITL."""
    from reflex_supervisor.analysis.comparison import Side, compare_runs
    from reflex_supervisor.analysis.comparison_charts import write_charts
    from reflex_supervisor.analysis.comparison_tables import comparison_text, stretches_text
    from reflex_supervisor.recording.reader import open_run

    runs = open_run(first, namespace), open_run(second, namespace)
    sides = [Side(run) for run in runs]
    comparison = compare_runs(*sides)
    document, text = json.dumps(comparison, indent=2), comparison_text(comparison)
    folder = out or Path("runs", "compare-{:x}-{:x}".format(*(run.info.run_id for run in runs)))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "comparison.json").write_text(f"{document}\n", encoding="utf-8")
        (folder / "comparison.md").write_text(f"{text}\n\n{stretches_text(comparison)}\n", encoding="utf-8")
        write_charts(comparison, sides, folder)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; choose another --out") from None
    print(document if as_json else text)
    print(f"\nEvery leg, JSON and plots: {folder}", file=sys.stderr)
