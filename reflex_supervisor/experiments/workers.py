"""Spreads jobs over this machine's cores, or over a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from joblib import Parallel, delayed, parallel_config

from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.experiments.store import code_digest

CLUSTER_TIMEOUT_S = 10
IDLE_WORKER_S = 5  # so that the workers of a killed command do not linger

Job = TypeVar("Job")
Result = TypeVar("Result")


@contextmanager
def working_on(cluster: str | None) -> Iterator[None]:
    """Where `each_in_parallel` works meanwhile: at this scheduler's address, or on this machine."""
    with _on_cluster(cluster) if cluster else parallel_config(backend="loky", idle_worker_timeout=IDLE_WORKER_S):
        yield


def each_in_parallel(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int | None
) -> Iterator[tuple[int, Result]]:
    """Each job's index and result, as they finish."""
    calls = (delayed(_work)(work, index, job, code_digest()) for index, job in enumerate(jobs))
    yield from Parallel(workers or -1, return_as="generator_unordered", batch_size=1)(calls)


def _work(work: Callable[[Job], Result], index: int, job: Job, expected_code: str) -> tuple[int, Result]:
    if code_digest() != expected_code:
        raise RunError("a worker has another version of the code, numpy or numba; install the same on every machine")
    try:
        return index, work(job)
    except (InputError, RunError) as error:
        raise type(error)(f"{job}: {error}") from None
    except Exception as error:
        error.add_note(f"while flying {job}")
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
