"""The `report` command."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from reflex_supervisor.cli import options
from reflex_supervisor.core.errors import InputError


def report(
    path: options.RunPath,
    out: Annotated[Path | None, Option(help="The page to write; default: report.html beside the recording.")] = None,
    namespace: options.Namespace = None,
    as_json: options.Json = False,
) -> None:
    """Recount a recorded run, and write it up as one self-contained HTML page."""
    from reflex_supervisor.analysis.report_page import render_report
    from reflex_supervisor.analysis.story import Story, study_run
    from reflex_supervisor.analysis.text import summary_text
    from reflex_supervisor.core.output_files import replacing
    from reflex_supervisor.recording.reader import open_run

    if out and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out}: name a file that ends in .html")
    run = open_run(path, namespace)
    story = Story(run.info)
    summary = study_run(run, story)
    page = out or (path / "report.html" if path.is_dir() else path.with_suffix(".report.html"))
    try:
        with replacing(page) as file:
            file.write(render_report(summary, story))
    except OSError as error:
        raise InputError(f"{page}: {error.strerror}; choose another --out") from None
    print(json.dumps(summary, indent=2) if as_json else summary_text(summary))
    print(f"\nReport: {page}", file=sys.stderr)
