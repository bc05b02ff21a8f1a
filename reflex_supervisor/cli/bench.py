"""The `bench` command."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from reflex_supervisor.cli import options


def bench(
    experiment: Annotated[
        str, Argument(metavar="[EXPERIMENT]", help="A built-in experiment's name, or a YAML file.")
    ] = "benchmark",
    seeds: Annotated[str | None, Option(help="A count (20), a range (101-150) or a list (3,7-9).")] = None,
    minutes: Annotated[float | None, Option(help="Simulated minutes of every run.")] = None,
    arm: Annotated[list[str] | None, Option(help="Fly only this arm; repeatable.")] = None,
    assignments: options.Assignments = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    out: Annotated[Path | None, Option(help="The experiment's folder; default: one under runs/.")] = None,
    as_json: options.Json = False,
) -> None:
    """Fly arms x scenarios x seeds in parallel. Repeat the command to resume."""
    from reflex_supervisor.challenge.survey_results import pool_survey, survey_text
    from reflex_supervisor.challenge.surveys import fly_survey
    from reflex_supervisor.cli.run_counter import counting_runs
    from reflex_supervisor.core.output_files import write_file
    from reflex_supervisor.core.settings import parse_assignments
    from reflex_supervisor.experiments.bench import fly_experiment, fly_trial
    from reflex_supervisor.experiments.charts import write_charts
    from reflex_supervisor.experiments.experiment import load_experiment
    from reflex_supervisor.experiments.results import pool_results
    from reflex_supervisor.experiments.store import ExperimentStore
    from reflex_supervisor.experiments.tables import results_text, write_tables

    overrides = parse_assignments(assignments or []) | ({} if minutes is None else {"minutes": minutes})
    plan = load_experiment(experiment, overrides, seeds, arm or ())
    store = ExperimentStore(plan, out)
    try:
        with counting_runs() as show:
            runs = fly_experiment(plan, store, workers, cluster, show, fly_survey if plan.survey else fly_trial)
    except KeyboardInterrupt:
        print(f"Stopped. The finished runs are in {store.folder}; repeat the command to resume.", file=sys.stderr)
        raise Exit(options.INTERRUPTED) from None
    results = pool_survey(plan, runs) if plan.survey else pool_results(plan.name, plan.arms, runs)
    document = json.dumps(results, indent=2)
    text = survey_text(results) if plan.survey else results_text(results)
    write_file(store.folder / "results.json", document + "\n", force=True)
    if plan.survey:
        write_file(store.folder / "table.md", text + "\n", force=True)
    else:
        write_tables(results, runs, store.folder)
        write_charts(results, store.folder)
    print(document if as_json else text)
    print(f"\n{'Table and every case' if plan.survey else 'Table, CSV and plots'}: {store.folder}", file=sys.stderr)
