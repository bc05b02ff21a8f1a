import csv

import pytest
from staged import event, frames, score, staged_info, straight

from reflex_supervisor.analysis.intervals import mean_interval, poisson_interval
from reflex_supervisor.core.records import EventKind
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.experiments.results import Flown, pool_results
from reflex_supervisor.experiments.tables import results_text, write_tables


def pooled(missions, arms=None):
    arms = arms or {"ours": Settings(), "rules": Settings(model="none")}
    runs = []
    for (arm, settings), counts in zip(arms.items(), missions, strict=True):
        for seed, count in enumerate(counts):
            info = staged_info(model=settings.model, seed=seed)
            messages = frames(info, [straight(0, 0), straight(50, 0)], 1) + [event(1, EventKind.MISSION, "A")] * count
            runs.append(Flown(arm, "staged", score(info, messages)))
    return pool_results("trial", arms, runs), runs


def test_exact_poisson_intervals():
    assert poisson_interval(12) == pytest.approx((6.20, 20.96), abs=0.005)
    assert poisson_interval(0) == pytest.approx((0, 3.69), abs=0.005)


def test_the_interval_across_replicates_is_students():
    assert mean_interval([1, 2, 3]) == pytest.approx((2 - 4.303 / 3**0.5, 2 + 4.303 / 3**0.5), abs=1e-3)
    assert mean_interval([5]) is None


@pytest.mark.parametrize(
    ("ours", "rules", "sentence"),
    [
        (
            [21, 52, 81],
            [10, 40, 70],
            "+11.3 missions (+9.9 to +12.8) per run; no other count differs. The model helps.",
        ),
        ([10, 40, 70], [21, 52, 81], "The model does worse than no model."),
        ([10, 12, 14], [12, 11, 12], "The model adds nothing measurable."),
        ([10, 10], [10, 10], "The model adds nothing measurable."),
        ([20], [10], "One seed cannot show"),
    ],
)
def test_the_table_says_what_the_model_adds_pairing_by_seed(ours, rules, sentence):
    text = results_text(pooled([ours, rules])[0])
    assert sentence in text
    assert "not Jev's" in text


def test_an_arm_that_differs_in_more_than_its_model_is_no_baseline():
    results, _ = pooled([[3, 4], [1, 2]], {"ours": Settings(), "other": Settings(model="none", vehicle="px4")})
    assert results["model_effects"] == []
    assert "Not measured" in results_text(results)


def test_an_adviser_is_compared_with_the_arm_that_lacks_only_it():
    advised = Settings(adviser="scripted", advice={"threshold": 0.3})
    results, _ = pooled([[1, 1], [3, 4], [5, 6]], {"other": Settings(backstop="off"), "off": Settings(), "on": advised})
    [effect] = results["adviser_effects"]
    assert (effect["arm"], effect["baseline"], effect["missions"]["mean"]) == ("on", "off", 2)


def test_names_stay_text_in_tables(tmp_path):
    write_tables(*pooled([[5, 7]], {"=1+1 | <b>": Settings()}), tmp_path)
    with (tmp_path / "runs.csv").open() as runs, (tmp_path / "cells.csv").open() as cells:
        assert [(row["arm"], row["missions"]) for row in csv.DictReader(runs)] == [("'=1+1 | <b>", n) for n in "57"]
        assert float(next(csv.DictReader(cells))["missions.poisson_interval.low"]) == pytest.approx(6.2, abs=0.005)
    assert r"| =1+1 \| \<b> |" in results_text(pooled([[5, 7]], {"=1+1 | <b>": Settings()})[0])


def test_settings_that_concern_only_the_model_keep_an_arm_paired_and_the_unpaired_are_named():
    arms = {
        "slow": Settings(decisions={"fixed_latency_s": 0.8}),
        "other": Settings(rules="report"),
        "rules": Settings(model="none"),
    }
    results, _ = pooled([[5, 7]] * 3, arms)
    assert [(effect["arm"], effect["baseline"]) for effect in results["model_effects"]] == [("slow", "rules")]
    assert "only in `model: none`: 'other'" in results_text(results)
