"""The `train` command."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from reflex_supervisor.cli import options


def train(
    out: Annotated[Path, Option(metavar="FOLDER", help="Where the model goes; `--model FOLDER` flies it.")],
    flights: Annotated[int, Option(min=1, max=2000, help="In which it imitates the standard rules.")] = 36,
    days: Annotated[int, Option(min=0, max=10_000_000, help="Of jobs, in which it improves on them.")] = 25_600,
    seed: Annotated[int, Option(min=0, max=2000, help="The same seed gives the same model.")] = 0,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Train the `learned` model in the kinematic simulator."""
    from reflex_supervisor.cli.run_counter import counting_runs
    from reflex_supervisor.training.train import train as train_model

    try:
        with counting_runs() as show:
            card = train_model(out, flights, days, seed, workers, cluster, force, show)
    except KeyboardInterrupt:
        print("Stopped; nothing was written.", file=sys.stderr)
        raise Exit(options.INTERRUPTED) from None
    advice = f"Trained {card['model']} in {card['minutes']:g} minutes. Score it with: bench models --model {out}"
    print(json.dumps(card, indent=2) if as_json else advice)
