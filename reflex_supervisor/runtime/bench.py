"""Flies an experiment's runs in parallel, on this machine or on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from joblib import Parallel, delayed, parallel_config

from reflex_supervisor.analysis.experiment_results import Flown
from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.models.links import check_model
from reflex_supervisor.runtime.experiment import Experiment, Trial
from reflex_supervisor.runtime.experiment_store import ExperimentStore, code_digest
from reflex_supervisor.runtime.loop import run_kinematic

CLUSTER_TIMEOUT_S = 10
IDLE_WORKER_S = 5  # so that the workers of a killed experiment do not linger


def fly_experiment(
    experiment: Experiment,
    store: ExperimentStore,
    workers: int | None = None,
    cluster: str | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Flown]:
    """Flies what the store lacks. The result depends on neither the workers nor the interruptions."""
    trials = list(experiment.trials())
    summaries = {index: summary for index, trial in enumerate(trials) if (summary := store.load(trial))}
    missing = [index for index in range(len(trials)) if index not in summaries]
    on_progress(len(summaries), len(trials))
    if missing:
        for arm in dict.fromkeys(trials[index].arm for index in missing):
            check_model(experiment.arms[arm])
        with _on_cluster(cluster) if cluster else parallel_config(backend="loky", idle_worker_timeout=IDLE_WORKER_S):
            jobs = (delayed(_fly)(index, trials[index], code_digest()) for index in missing)
            for index, summary in Parallel(workers or -1, return_as="generator_unordered", batch_size=1)(jobs):
                store.save(trials[index], summary)
                summaries[index] = summary
                on_progress(len(summaries), len(trials))
    return [Flown(trial.arm, trial.scenario, summaries[index]) for index, trial in enumerate(trials)]


def _fly(index: int, trial: Trial, expected_code: str) -> tuple[int, dict[str, Any]]:
    if code_digest() != expected_code:
        raise RunError("a worker has another version of the code, numpy or numba; install the same on every machine")
    try:
        scenario = trial.from_file or load_scenario(trial.scenario, trial.settings)
        return index, run_kinematic(describe_run(scenario, trial.settings))
    except (InputError, RunError) as error:
        raise type(error)(f"{trial}: {error}") from None
    except Exception as error:
        error.add_note(f"while flying {trial}")
        raise


@contextmanager
def _on_cluster(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--cluster needs Dask: pip install 'dask[distributed]'") from None
    try:
        client = Client(address, timeout=CLUSTER_TIMEOUT_S)
    except ValueError:
        raise InputError(f"--cluster {address}: write the scheduler's address, such as tcp://127.0.0.1:8786") from None
    except OSError:
        raise RunError(f"no Dask scheduler answered at {address}; start one with `dask scheduler`") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CLUSTER_TIMEOUT_S)
        except TimeoutError:
            raise RunError(f"the cluster has no workers; start one with `dask worker {address}`") from None
        with parallel_config(backend="dask"):
            yield
