"""`run`: the kinematic mode in one process."""

import json
import signal
import sys
import threading

from reflex_supervisor.cli import options
from reflex_supervisor.core.errors import InputError, RunError


def run(
    scenario: options.ScenarioName,
    model: options.Model = None,
    adviser: options.Adviser = None,
    backstop: options.Backstop = None,
    rules: options.Rules = None,
    vehicle: options.Vehicle = None,
    minutes: options.Minutes = None,
    seed: options.Seed = None,
    drones: options.Drones = None,
    speed: options.Speed = None,
    out: options.Out = None,
    no_record: options.NoRecord = False,
    config: options.Config = None,
    assignments: options.Assignments = None,
    as_json: options.Json = False,
) -> None:
    """Fly a scenario in the kinematic mode: one process, no ROS, and the same run for the same seed."""
    named: dict[str, object] = {"model": model, "adviser": adviser, "backstop": backstop, "rules": rules}
    named |= {"vehicle": vehicle, "minutes": minutes, "seed": seed, "drones": drones, "speed": speed}
    settings = options.gather_settings(config, assignments, named)
    if not settings.link_kind.is_kinematic:
        raise InputError(f"run flies only the kinematic link; for {settings.link}, use `up --link {settings.link}`")
    if out and no_record:
        raise InputError("--out and --no-record contradict each other; drop one")

    from reflex_supervisor.analysis.text import summary_text
    from reflex_supervisor.cli.progress import flight_progress
    from reflex_supervisor.core.catalog import load_scenario
    from reflex_supervisor.core.run_info import describe_run
    from reflex_supervisor.models.links import check_model, is_remote
    from reflex_supervisor.recording.writer import claim_folder
    from reflex_supervisor.runtime.simulation import Simulation
    from reflex_supervisor.supervisor.rules.catalog import load_rulebook

    if settings.speed is None and is_remote(settings):
        settings = settings.model_copy(update={"speed": 1.0})
    info = describe_run(load_scenario(scenario, settings), settings)
    check_model(settings)
    load_rulebook(settings.rules)  # a plug-in that fails to load must not leave an empty run folder
    folder = None if no_record else claim_folder(out, info.scenario.name)
    interrupted = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: interrupted.set())
    with (
        flight_progress(settings.minutes) as progress,
        Simulation(info, out=folder, history=False, listeners=[progress.listen]) as simulation,
    ):
        progress.summary = simulation.summary
        simulation.run(until=interrupted.is_set)
    summary = simulation.summary()
    print(json.dumps(summary) if as_json else summary_text(summary))
    if "recording_error" in summary:
        raise RunError(summary["recording_error"])
    if folder:
        print(f"Recorded in {folder}", file=sys.stderr)
    if interrupted.is_set():
        sys.exit(options.INTERRUPTED)
