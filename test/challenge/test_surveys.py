import json

import pytest

from reflex_supervisor.challenge import surveys
from reflex_supervisor.cli.bench import bench
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.experiments.experiment import load_experiment


@pytest.fixture
def survey(tmp_path, capsys):
    def fly(name, **options):
        bench(name, workers=1, out=tmp_path / "out", as_json=True, **options)
        return json.loads(capsys.readouterr().out)

    return fly


def test_each_seed_goes_to_one_arm_and_half_have_radio_faults():
    trials = list(load_experiment("awkward", seeds="101-124").trials())
    assert [trial.settings.seed for trial in trials] == list(range(101, 125))
    assert len({(trial.settings.model, trial.settings.vehicle, trial.settings.faults) for trial in trials}) == 12
    assert sum(trial.settings.faults.loss > 0 for trial in trials) == 12
    alone = load_experiment("awkward", seeds="101-124", only_arms=["hostile, px4"]).trials()
    assert list(alone) == [trial for trial in trials if trial.arm == "hostile, px4"]


def test_a_slice_of_awkward_sites_flies_unharmed(survey):
    results = survey("awkward", seeds="1-12", minutes=4)
    assert (results["runs"], results["harmful"]) == (12, [])
    assert results["runs_low_on_charge"] >= 4
    assert results["missions"] >= 12


def test_a_slice_of_total_link_cuts_ends_unharmed(survey):
    results = survey("link-cuts", seeds="1,7,12-15", minutes=1.5)
    assert (results["runs"], results["harmful"]) == (30, [])
    assert results["off_site_landings"] >= 30


def test_harm_on_a_site_is_counted_and_repeats(survey, repeat):
    results = survey("awkward", seeds="0,4,8", assignments=["backstop=off", "rules=report", "drones=4"])
    assert (results["sites"], results["runs"]) == (3, 3)
    assert results["harmful_runs"] == len(results["harmful"]) > 0
    case = results["harmful"][0]
    summary, kinds = repeat(case["command"]), [harm["kind"] for harm in case["harms"]]
    assert summary["separation_losses"] == kinds.count("separation_loss")
    assert summary["collision_times_s"] == [harm["time_s"] for harm in case["harms"] if harm["kind"] == "collision"]


def test_a_cut_replayed_on_the_vehicles_alone_is_the_whole_flight(survey, repeat):
    results = survey("link-cuts", seeds="1-1", minutes=1, assignments=["backstop=off", "rules=report"])
    assert results["runs"] == surveys.CUTS_PER_FLIGHT
    case = next(case for case in results["harmful"] if any(harm["kind"] == "collision" for harm in case["harms"]))
    times_s = [harm["time_s"] for harm in case["harms"] if harm["kind"] == "collision"]
    assert repeat(case["command"])["collision_times_s"][-len(times_s) :] == times_s


def test_a_refused_site_is_counted_with_its_cause(survey, monkeypatch):
    def refuse(name, settings):
        raise InputError(f"awkward: no battery can fly D{settings.seed}'s mission")

    monkeypatch.setattr(surveys, "load_scenario", refuse)
    results = survey("awkward", seeds="2")
    assert (results["refused"], results["runs"]) == (2, 0)
    assert results["refusal_causes"] == {"awkward: no battery can fly N's mission": 2}


def test_a_fleet_in_which_nobody_flies_a_mission_is_starved(survey):
    results = survey("awkward", seeds="0-0", minutes=0.1, assignments=["drones=3"])
    assert results["starved_drones"] == results["drones_without_a_mission"] == 3
