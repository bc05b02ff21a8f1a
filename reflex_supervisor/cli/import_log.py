"""The `import-log` command."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reflex_supervisor.cli import options
from reflex_supervisor.core.errors import InputError


def import_log(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="ULogs, folders of them, or ROS 2 or ROS 1 bags.")],
    out: Annotated[Path, Option(metavar="RUN", help="The run folder to write.")],
    scenario: Annotated[str | None, Option(help="What they were to fly: a scenario's name or file.")] = None,
    plan: Annotated[list[Path] | None, Option(metavar="FILE", help="Or a mission file; once for each drone.")] = None,
    topic: Annotated[
        list[str] | None, Option(metavar="[NAME=]TOPIC", help="Use this position topic as a vehicle; repeatable.")
    ] = None,
    start_at: Annotated[
        list[str] | None, Option(metavar="NAME=SECONDS", help="When a log begins, after the first of the others.")
    ] = None,
    place: Annotated[
        list[str] | None, Option(metavar="NAME=X,Y,Z", help="Where a log begins, in metres east, north and up.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Turn your own flights' ULogs or bags into a run that report, view, compare and export take."""
    from reflex_supervisor.analysis.text import summary_text
    from reflex_supervisor.core.input_files import validate
    from reflex_supervisor.logs.importer import LogChoices, import_logs
    from reflex_supervisor.logs.missions import scenario_to_fly
    from reflex_supervisor.recording.writer import check_free

    topics = [text.rpartition("=")[::2] for text in topic or []]
    given = {
        "topic": {path.strip("/"): name or path.strip("/") for name, path in topics},
        "start_at": _by_name("--start-at", start_at, "NAME=SECONDS"),
        "place": {name: spot.split(",") for name, spot in _by_name("--place", place, "NAME=X,Y,Z").items()},
    }
    choices = validate(LogChoices, given, "options")
    check_free(out)
    summary = import_logs(files, out, scenario_to_fly(scenario, plan or [], out.resolve().name), choices)
    problems = summary["imported"]["problems"]
    summary |= {"complete": not problems, "problems": problems}
    print(json.dumps(summary, indent=2) if as_json else summary_text(summary))
    print(f"\nRecorded in {out}", file=sys.stderr)


def _by_name(option: str, texts: list[str] | None, form: str) -> dict[str, str]:
    for text in texts or []:
        if "=" not in text or text.rpartition("=")[2].count(",") != form.count(","):
            raise InputError(f"{option} {text}: write {form}")
    return dict(text.rpartition("=")[::2] for text in texts or [])
