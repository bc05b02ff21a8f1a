"""The `fit-airframe` command."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reflex_supervisor.cli import options


def fit_airframe(
    flights: Annotated[list[Path], Argument(metavar="FLIGHT...", help="Run folders, ULogs, folders of them, or bags.")],
    name: Annotated[str, Option(help="What to call the airframe.")] = "fitted",
    drone: Annotated[
        list[str] | None, Option(metavar="NAME", help="Use only this drone's flights; repeatable.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Learn a vehicle's speeds, braking and drain from its flights, as a block to paste into a scenario."""
    from reflex_supervisor.logs.fitting import fit

    found = fit.fit_airframe(flights, drone or [])
    print(json.dumps({"name": name, **found}, indent=2) if as_json else fit.fit_text(found, name))
