"""The `import-plan` command."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reflex_supervisor.cli import options
from reflex_supervisor.core.errors import InputError


def import_plan(
    files: Annotated[list[Path], Argument(metavar="FILE...", help=".plan or waypoint files, one per drone.")],
    out: Annotated[Path, Option(metavar="SCENARIO.yaml", help="The scenario to write.")],
    home: Annotated[
        list[str] | None,
        Option(metavar="LAT,LON[,ALT]", help="Where a drone stands, in place of its plan's home; once per drone."),
    ] = None,
    endurance: Annotated[float | None, Option(help="Minutes of hover on a full battery; default 20.")] = None,
    floor: Annotated[float | None, Option(help="Metres above the lowest home; default: the lowest waypoint.")] = None,
    ceiling: Annotated[
        float | None, Option(help="Default: the highest waypoint, plus 30 m for a fleet, up to 120 m.")
    ] = None,
    separation: Annotated[float | None, Option(help="Horizontal minimum in metres; default 15.")] = None,
    vertical_separation: Annotated[float | None, Option(help="Vertical minimum in metres; default 8.")] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Turn QGroundControl or Mission Planner files into a scenario."""
    from reflex_supervisor.core.input_files import validate
    from reflex_supervisor.core.output_files import write_file
    from reflex_supervisor.plans.account import account_of, account_text
    from reflex_supervisor.plans.importer import Choices, import_plans

    for text in home or []:
        if text.count(",") not in (1, 2):
            raise InputError(f"--home {text}: write LAT,LON or LAT,LON,ALT in decimal degrees, such as 47.397,8.545")
    choices = _given(home=[text.split(",") for text in home or []], endurance=endurance, floor=floor, ceiling=ceiling)
    choices["separation"] = _given(horizontal=separation, vertical=vertical_separation)
    imported = import_plans(files, out.stem, validate(Choices, choices, "options"))
    write_file(out, imported.scenario.to_yaml(), force=force, inputs=files)
    account = account_of(imported, out)
    print(json.dumps(account) if as_json else account_text(account))


def _given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}
