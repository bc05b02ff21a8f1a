"""The `import-plan` command."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reflex_supervisor.cli import options
from reflex_supervisor.core.errors import InputError


def import_plan(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...",
            help=".plan or waypoint files, one per drone; and KML, KMZ, GeoJSON or .poly fences to stay inside.",
        ),
    ],
    out: Annotated[Path, Option(metavar="SCENARIO.yaml", help="The scenario to write.")],
    home: Annotated[
        list[str] | None,
        Option(metavar="LAT,LON[,ALT]", help="Where a drone stands, in place of its plan's home; once per drone."),
    ] = None,
    endurance: Annotated[float | None, Option(help="Minutes of hover on a full battery; default 20.")] = None,
    speed: Annotated[float | None, Option(help="m/s until an item changes it; default: the plan's, or 5.")] = None,
    return_height: Annotated[float | None, Option(help="Metres above the home; default 30.")] = None,
    split: Annotated[int | None, Option(metavar="N", help="Share the one mission among N drones, by time.")] = None,
    terrain: Annotated[
        str | None, Option(metavar="FILE|flat", help="An elevation file, or `flat` for ground level with the home.")
    ] = None,
    terrain_error: Annotated[float | None, Option(help="Metres by which that file may be wrong.")] = None,
    keep_out: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A KML, KMZ, GeoJSON or .poly file of ground to keep out of.")
    ] = None,
    drop: Annotated[
        list[str] | None, Option(metavar="ITEM", help="Fly without these items: a command's name, or as in 'item 5'.")
    ] = None,
    as_multicopter: Annotated[
        bool, Option("--as-multicopter", help="Fly a VTOL's or a plane's waypoints with a multicopter.")
    ] = False,
    floor: Annotated[float | None, Option(help="Metres above the lowest home; default: the lowest waypoint.")] = None,
    ceiling: Annotated[
        float | None, Option(help="Default: the highest waypoint or return, plus 30 m for a fleet, up to 120 m.")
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
    choices |= _given(speed=speed, return_height=return_height, split=split, drop=drop, as_multicopter=as_multicopter)
    choices |= _given(terrain=terrain, terrain_error=terrain_error, keep_out=keep_out)
    choices["separation"] = _given(horizontal=separation, vertical=vertical_separation)
    imported = import_plans(files, out.stem, validate(Choices, choices, "options"))
    inputs = [*files, *(keep_out or []), *([Path(terrain)] if terrain and terrain != "flat" else [])]
    write_file(out, imported.scenario.to_yaml(), force=force, inputs=inputs)
    account = account_of(imported, out)
    print(json.dumps(account) if as_json else account_text(account))


def _given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}
