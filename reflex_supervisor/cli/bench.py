"""The `bench` command."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, confirm

from reflex_supervisor.cli import options


def bench(
    experiment: Annotated[
        str, Argument(metavar="[EXPERIMENT]", help="A built-in experiment's name, or a YAML file.")
    ] = "benchmark",
    seeds: Annotated[str | None, Option(help="A count (20), a range (101-150) or a list (3,7-9).")] = None,
    minutes: Annotated[float | None, Option(help="Simulated minutes of every run.")] = None,
    arm: Annotated[list[str] | None, Option(help="Fly only this arm; repeatable.")] = None,
    scenario: Annotated[list[str] | None, Option(help="Fly only this scenario; repeatable.")] = None,
    model: Annotated[
        list[str] | None, Option(help="Fly this model as an arm, beside the baseline; repeatable.")
    ] = None,
    estimate: Annotated[bool, Option("--estimate", help="Only say what a model's server would be asked.")] = False,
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
    from reflex_supervisor.experiments.shares import pool_shares, shares_text
    from reflex_supervisor.experiments.spending import expected_spending
    from reflex_supervisor.experiments.store import ExperimentStore
    from reflex_supervisor.experiments.tables import results_text, write_tables

    overrides = parse_assignments(assignments or []) | ({} if minutes is None else {"minutes": minutes})
    plan = load_experiment(experiment, overrides, seeds, arm or (), model or (), scenario or ())
    store = ExperimentStore(plan, out)
    spendings = expected_spending(plan, store)
    expected = "\n".join(map(str, spendings)) or "No run that is left to fly calls a server."
    if estimate:
        print(json.dumps({"spending": list(map(asdict, spendings))}, indent=2) if as_json else expected)
        return
    if spendings:
        print(expected, file=sys.stderr)
        if sys.stdin.isatty() and not confirm("Go on?", default=True, err=True):
            return
        workers = workers or 1  # one run can use up the server's rate limit
    try:
        with counting_runs() as show:
            runs = fly_experiment(plan, store, workers, cluster, show, fly_survey if plan.survey else fly_trial)
    except KeyboardInterrupt:
        print(f"Stopped. The finished runs are in {store.folder}; repeat the command to resume.", file=sys.stderr)
        raise Exit(options.INTERRUPTED) from None
    results = pool_survey(plan, runs) if plan.survey else pool_results(plan.name, plan.arms, runs)
    results |= pool_shares(plan.baseline, runs) if plan.baseline else {}
    document = json.dumps(results, indent=2)
    text = (survey_text if plan.survey else shares_text if plan.baseline else results_text)(results)
    write_file(store.folder / "results.json", document + "\n", force=True)
    write_file(store.folder / "table.md", text + "\n", force=True)
    if not plan.survey:
        write_tables(results, runs, store.folder)
        write_charts(results, store.folder)
    print(document if as_json else text)
    print(f"\n{'Table and every case' if plan.survey else 'Table, CSV and plots'}: {store.folder}", file=sys.stderr)
