"""Flies an experiment's runs in parallel, on this machine or on a Dask cluster."""

from collections.abc import Callable
from functools import partial
from typing import Any

from joblib import effective_n_jobs

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.rate_limit import runs_at_once
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.experiments.experiment import Experiment, Trial
from reflex_supervisor.experiments.results import Flown
from reflex_supervisor.experiments.store import ExperimentStore
from reflex_supervisor.experiments.workers import each_in_parallel, working_on
from reflex_supervisor.models.links import check_model
from reflex_supervisor.runtime.simulation import Simulation


def fly_trial(trial: Trial) -> dict[str, Any]:
    scenario = trial.from_file or load_scenario(trial.scenario, trial.settings)
    return Simulation(describe_run(scenario, trial.settings), history=False).run().summary()


def _fly_among(runs: int, fly: Callable[[Trial], dict[str, Any]], trial: Trial) -> dict[str, Any]:
    before = runs_at_once.set(runs)
    try:
        return fly(trial)
    finally:
        runs_at_once.reset(before)


def fly_experiment(
    experiment: Experiment,
    store: ExperimentStore,
    workers: int | None = None,
    cluster: str | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    fly: Callable[[Trial], dict[str, Any]] = fly_trial,
) -> list[Flown]:
    """Flies what the store lacks. The result depends on neither the workers nor the interruptions."""
    trials = list(experiment.trials())
    summaries = {index: summary for index, trial in enumerate(trials) if (summary := store.load(trial))}
    missing = [index for index in range(len(trials)) if index not in summaries]
    on_progress(len(summaries), len(trials))
    if missing:
        for arm in dict.fromkeys(trials[index].arm for index in missing):
            check_model(experiment.arms[arm])
        with working_on(cluster):
            sharing = partial(_fly_among, min(effective_n_jobs(workers or -1), len(missing)), fly)
            for number, summary in each_in_parallel(sharing, [trials[index] for index in missing], workers):
                store.save(trials[missing[number]], summary)
                summaries[missing[number]] = summary
                on_progress(len(summaries), len(trials))
    return [Flown(trial.arm, trial.scenario, summaries[index]) for index, trial in enumerate(trials)]
