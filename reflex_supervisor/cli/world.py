"""The `world` command."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from reflex_supervisor.cli import options


def world(
    scenario: options.ScenarioName,
    out: Annotated[Path, Option(metavar="FILE.sdf", help="The world file to write.")],
    drones: options.Drones = None,
    seed: options.Seed = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write a scenario as a Gazebo Harmonic world, with any terrain in a mesh file beside it."""
    from reflex_supervisor.core.catalog import load_scenario
    from reflex_supervisor.core.output_files import check_output, write_file
    from reflex_supervisor.vehicles.sim.gazebo_world import GazeboWorld

    settings = options.gather_settings(None, None, {"drones": drones, "seed": seed})
    site = load_scenario(scenario, settings)
    files, inputs = GazeboWorld(site).files(out), [Path(scenario)]
    for path in files:
        check_output(path, force=force, inputs=inputs)
    for path, content in files.items():
        write_file(path, content, force=force, inputs=inputs)
    if as_json:
        print(json.dumps({"world": str(out), "scenario": site.name, "drones": len(site.drones)}))
