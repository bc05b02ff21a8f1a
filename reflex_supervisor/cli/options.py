"""The options and the exit status that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from reflex_supervisor.core.settings import Settings

INTERRUPTED = 130

ScenarioName = Annotated[str, Argument(metavar="SCENARIO", help="A built-in scenario's name, or a YAML file.")]
RunPath = Annotated[Path, Argument(metavar="RUN", help="A run folder or a bag.")]
Namespace = Annotated[str | None, Option(help="Which fleet, in a bag of several; default: the first.")]
Model = Annotated[
    str | None, Option(help="scripted (default), learned, jev, nli, random, hostile, none, a folder, plug-in or URL.")
]
Adviser = Annotated[str | None, Option(help="System 2: off (default), scripted, openrouter or a chat server's URL.")]
Backstop = Annotated[str | None, Option(help="authority (default), reactive or off.")]
Rules = Annotated[str | None, Option(help="standard (default), minimal, report, first-come or a plug-in.")]
Vehicle = Annotated[str | None, Option(help="Kinematic profile: ideal (default) or px4.")]
Minutes = Annotated[float | None, Option(help="Simulated minutes; default 30.")]
Seed = Annotated[int | None, Option(help="The same seed gives the same run; default 1.")]
Drones = Annotated[int | None, Option(help="Keep the first N drones, or size a generated scenario.")]
Speed = Annotated[str | None, Option(help="A multiple of real time, or max.")]
Out = Annotated[Path | None, Option(help="The run folder; default: a new one under runs/.")]
NoRecord = Annotated[bool, Option("--no-record", help="Write nothing.")]
Config = Annotated[Path | None, Option(help="A YAML file of settings.")]
Assignments = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any other setting; repeatable.")]
Workers = Annotated[int | None, Option(min=1, max=1024, help="Runs at a time; default: one per core.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Fly on this Dask scheduler's workers.")]
Port = Annotated[int | None, Option(min=0, max=65535, help="Of the dashboard; default: 8780, or the next free one.")]
Host = Annotated[str | None, Option(help="The address that the dashboard listens on; default: 127.0.0.1.")]
Force = Annotated[bool, Option("--force", help="Replace an output file that exists.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document, and nothing else, on standard output.")]


def gather_settings(config: Path | None, assignments: list[str] | None, named: dict[str, object]) -> "Settings":
    """The settings file, under `--set`, under the named options that were given."""
    from reflex_supervisor.core.settings import load_settings, parse_assignments

    given = {key: value for key, value in named.items() if value is not None}
    return load_settings(config, parse_assignments(assignments or []) | given)
