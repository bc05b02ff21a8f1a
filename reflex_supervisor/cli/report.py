"""The `report` command."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reflex_supervisor.cli import options
from reflex_supervisor.cli.page_file import check_page, write_page
from reflex_supervisor.core.errors import InputError


def report(
    path: Annotated[Path, Argument(metavar="RUN", help="A run folder or a bag; or an experiment's folder.")],
    out: Annotated[Path | None, Option(help="The page to write; default: report.html beside the recording.")] = None,
    namespace: options.Namespace = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Recount a recorded run, and write it up as one self-contained HTML page. Of an experiment, print the results."""
    from reflex_supervisor.analysis.report.page import render_report
    from reflex_supervisor.analysis.report.story import Story, study_run
    from reflex_supervisor.analysis.text import summary_text
    from reflex_supervisor.experiments.store import holds_an_experiment, stored_results
    from reflex_supervisor.recording.reader import open_run
    from reflex_supervisor.recording.writer import holds_a_run

    if holds_an_experiment(path) and not holds_a_run(path):
        if out:
            raise InputError(f"--out: {path} is an experiment, whose tables and plots are in its folder; drop --out")
        print(stored_results(path, as_json))
        return
    check_page(out, force)
    run = open_run(path, namespace)
    story = Story(run.info)
    summary = study_run(run, story)
    usual = path / "report.html" if path.is_dir() else path.with_suffix(".report.html")
    page = write_page(render_report(summary, story), out, usual, force)
    print(json.dumps(summary, indent=2) if as_json else summary_text(summary))
    print(f"\nReport: {page}", file=sys.stderr)
