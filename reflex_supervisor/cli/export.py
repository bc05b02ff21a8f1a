"""The `export` command."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from reflex_supervisor.cli.options import Json, RunPath
from reflex_supervisor.core.errors import InputError


def export(
    run: RunPath,
    tracks: Annotated[Path | None, Option(metavar="FILE.csv", help="A row per drone per tick.")] = None,
    scenario: Annotated[Path | None, Option(metavar="FILE.yaml", help="The scenario as flown.")] = None,
    as_json: Json = False,
) -> None:
    """Write a run's tracks or scenario."""
    from reflex_supervisor.recording.files import replacing
    from reflex_supervisor.recording.reader import open_run
    from reflex_supervisor.recording.tracks import write_tracks

    if not (tracks or scenario):
        raise InputError("say what to export: --tracks FILE.csv or --scenario FILE.yaml")
    recorded = open_run(run)
    if tracks:
        with replacing(tracks) as file:
            write_tracks(recorded, file)
    if scenario:
        with replacing(scenario) as file:
            file.write(recorded.info.scenario.to_yaml())
    if as_json:
        print(json.dumps({"complete": recorded.complete}))
    elif not recorded.complete:
        print(f"incomplete: {'; '.join(recorded.problems)}", file=sys.stderr)
