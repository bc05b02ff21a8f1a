"""`challenge`: tries to break the promise on one site."""

import json
import re
import secrets
import sys
import time
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from reflex_supervisor.cli import options


def challenge(
    scenario: options.ScenarioName,
    runs: Annotated[int, Option(min=1, max=100_000, help="How many flights to try.")] = 200,
    backstop: options.Backstop = None,
    rules: options.Rules = None,
    vehicle: options.Vehicle = None,
    minutes: Annotated[float | None, Option(help="Of each flight; default: until its batteries have run low.")] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same search; default 1.")] = None,
    drones: options.Drones = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    out: Annotated[Path | None, Option(help="The page; default: a new one under runs/.")] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Search a site for harm within its declared bounds, and write a page. Exits 1 if there is any."""
    named: dict[str, object] = {"backstop": backstop, "rules": rules, "vehicle": vehicle}
    settings = options.gather_settings(
        config, assignments, named | {"minutes": minutes, "seed": seed, "drones": drones}
    )

    from reflex_supervisor.challenge.attempts import Subject
    from reflex_supervisor.challenge.findings import results_text, summarise
    from reflex_supervisor.challenge.page import render_challenge
    from reflex_supervisor.challenge.search import Search
    from reflex_supervisor.cli.run_counter import counting_runs
    from reflex_supervisor.core.input_files import user_path
    from reflex_supervisor.core.output_files import check_output, write_file
    from reflex_supervisor.experiments.workers import working_on

    search = Search(Subject.load(scenario, settings), runs)
    plain_name = re.sub(r"[^\w-]+", "-", search.subject.scenario.name, flags=re.ASCII)
    page = out or Path("runs", f"challenge-{plain_name}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.html")
    check_output(page, force=force, inputs=[user_path(scenario), *([config] if config else [])])
    status = 0
    try:
        with working_on(cluster), counting_runs() as show:
            search.run(workers, show)
    except KeyboardInterrupt:
        status = options.INTERRUPTED
        print(f"Stopped after {len(search.tried):,} of {runs:,} runs.", file=sys.stderr)
        if not search.tried:
            raise Exit(status) from None
    results = summarise(search)
    print(json.dumps(results | {"page": str(page)}, indent=2) if as_json else results_text(results), flush=True)
    write_file(page, render_challenge(search, results), force=force)
    print(f"Page: {page}", file=sys.stderr)
    raise Exit(1 if results["harmful_runs"] else status)
