"""The `world` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from reflex_supervisor.cli import options
from reflex_supervisor.cli.output_file import Force, write_output


def world(
    scenario: options.ScenarioName,
    out: Annotated[Path, Option(metavar="FILE.sdf", help="The world file to write.")],
    drones: options.Drones = None,
    seed: options.Seed = None,
    force: Force = False,
) -> None:
    """Write a scenario as a Gazebo Harmonic world."""
    from reflex_supervisor.core.catalog import load_scenario
    from reflex_supervisor.vehicles.gazebo_world import world_sdf

    settings = options.gather_settings(None, None, {"drones": drones, "seed": seed})
    write_output(out, world_sdf(load_scenario(scenario, settings)), force=force, inputs=[Path(scenario)])
