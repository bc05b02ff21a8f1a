import json

import pytest
from model_servers import FaultyServer
from support import run_kinematic

from reflex_supervisor.cli.bench import bench
from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.experiments import bench as runner
from reflex_supervisor.experiments import store as experiment_store
from reflex_supervisor.experiments import workers
from reflex_supervisor.experiments.experiment import load_experiment
from reflex_supervisor.experiments.store import ExperimentStore

TRIAL = """
scenarios: [generated]
seeds: 2
settings: {minutes: 1, drones: 4}
arms: {ours: {}, rules only: {model: none}}
"""


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    path = tmp_path_factory.mktemp("experiment") / "trial.yaml"
    path.write_text(TRIAL)
    return str(path)


def fly(trial, folder, overrides=None, seeds=None, **options):
    experiment = load_experiment(trial, overrides, seeds)
    return runner.fly_experiment(experiment, ExperimentStore(experiment, folder), **{"workers": 1} | options)


@pytest.fixture(scope="module")
def alone(trial, tmp_path_factory):
    return fly(trial, tmp_path_factory.mktemp("alone"))


def test_a_trial_is_the_run_of_its_seed_on_that_seeds_map(alone):
    settings = Settings(minutes=1, drones=4, seed=2, model="none")
    assert alone[3].summary == run_kinematic(describe_run(load_scenario("generated", settings), settings))
    assert alone[3].summary["drone_seconds"] != alone[1].summary["drone_seconds"]


def test_two_workers_give_the_same_results(trial, alone, tmp_path):
    assert fly(trial, tmp_path, workers=2) == alone


def test_a_dask_cluster_gives_the_same_results(trial, alone, tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert fly(trial, tmp_path, workers=None, cluster=cluster.scheduler_address) == alone


def test_an_interrupted_experiment_flies_only_what_is_missing(trial, alone, tmp_path):
    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fly(trial, tmp_path, on_progress=interrupt)
    next((tmp_path / "runs").iterdir()).write_text('{"arm": "ou')
    progress = []
    assert fly(trial, tmp_path, on_progress=lambda done, total: progress.append(done)) == alone
    assert progress == [2, 3, 4]


def test_a_folder_refuses_other_settings_other_code_and_other_uses(trial, tmp_path, monkeypatch):
    experiment = load_experiment(trial)
    ExperimentStore(experiment, tmp_path / "out")
    ExperimentStore(load_experiment(trial, seeds="9"), tmp_path / "out")
    with pytest.raises(InputError, match="different settings in arm 'ours'"):
        ExperimentStore(load_experiment(trial, {"minutes": 2}), tmp_path / "out")
    with pytest.raises(InputError, match="something other than an experiment"):
        ExperimentStore(experiment, tmp_path)
    monkeypatch.setattr(experiment_store, "code_digest", lambda: "edited")
    with pytest.raises(InputError, match="different version of the code"):
        ExperimentStore(experiment, tmp_path / "out")


def test_a_worker_with_other_code_is_refused(trial, tmp_path, monkeypatch):
    digests = iter("abcdefgh")
    monkeypatch.setattr(workers, "code_digest", lambda: next(digests))
    with pytest.raises(RunError, match="another version of the code"):
        fly(trial, tmp_path)


def test_the_command_writes_tables_and_plots(trial, tmp_path, capsys):
    bench(trial, seeds="1", minutes=0.5, workers=1, out=tmp_path, as_json=True)
    results = json.loads(capsys.readouterr().out)
    assert [(cell["arm"], cell["sim_seconds"]) for cell in results["cells"]] == [("ours", 30), ("rules only", 30)]
    assert results["model_effects"][0]["baseline"] == "rules only"
    written = {"table.md", "cells.csv", "runs.csv", "results.json", "counts.png", "collisions.png", "encounters.png"}
    assert written < {path.name for path in tmp_path.iterdir()}


def test_workers_share_a_servers_rate_limit(trial, tmp_path):
    """A busy machine only makes the calls rarer."""
    with FaultyServer() as server:
        limited = {"model": server.url, "minutes": 0.4, "decisions": {"calls_per_minute": 600, "fixed_latency_s": 0.1}}
        experiment = load_experiment(trial, limited, None, ["ours"])
        runner.fly_experiment(experiment, ExperimentStore(experiment, tmp_path), workers=2)
    times_s = [call["at_s"] for call in server.calls]
    assert len(times_s) > 40
    assert max(sum(0 <= other_s - at_s < 2 for other_s in times_s) for at_s in times_s) <= 30  # 20, and the bursts
