import json
import subprocess
import sys

import numpy as np
import pytest
from model_servers import REQUEST

from reflex_supervisor import Simulation
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.models.learned.network import Perceptron
from reflex_supervisor.models.links import check_model, open_answerer, trained_folder
from reflex_supervisor.training.fitting import Groups, fit_choices, fit_forecasts
from reflex_supervisor.training.lessons import LabelledChoices, Outcomes

SHIPPED = trained_folder("learned")
IN_CHARGE = {"rules": "minimal", "decisions": {"ask": "needed"}, "history": False}


def test_the_shipped_model_flies_about_as_well_as_the_rules_and_forecasts_better_than_the_stand_in():
    rules = Simulation("generated", seed=11, minutes=8, model="none", history=False).run().summary()
    learned, scripted = (
        Simulation("generated", seed=11, minutes=8, model=model, **IN_CHARGE).run().summary()
        for model in ("learned", "scripted")
    )
    assert learned["score"] >= 0.9 * rules["score"]
    assert (learned["failed_calls"], learned["collisions"], learned["flat_batteries"]) == (0, 0, 0)
    for question in "traffic_conflict", "collision_risk", "disruption":
        assert learned["calibration"][question]["brier"] < scripted["calibration"][question]["brier"]
    assert learned["model_versions"] == [json.loads((SHIPPED / "card.json").read_text())["model"]]


def test_under_the_standard_rules_it_does_not_get_in_their_way():
    rules, learned = (Simulation("stress", model=model).run(150).summary() for model in ("none", "learned"))
    assert learned["missions"] >= rules["missions"] - 1


def test_it_is_small_and_flies_without_a_learning_library():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 2_000_000
    program = (
        "from reflex_supervisor.models.links import *; import sys; open_answerer('learned', 1); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "pettingzoo", "gymnasium", "reflex_supervisor.training"} & set(loaded)


def test_it_gives_even_odds_on_what_it_cannot_know():
    answers = json.loads(open_answerer("learned", 1)(json.dumps(REQUEST).encode())[0])["answers"]
    assert answers.keys() == REQUEST["questions"].keys()
    assert {answer.get("noul", 0.5) for answer in answers.values()} == {0.5}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"features_version": 99}, "version 99"),
        ({"flight.0": np.zeros((3, 3))}, "damaged"),
        ({"flight.1": np.array([print], object)}, "damaged"),
        ({"forecast.2": np.full((17, 4), np.nan)}, "damaged"),
        (b"not a zip", "damaged"),
        (None, "No such file"),
    ],
)
def test_weights_that_are_not_ours_are_refused(tmp_path, change, complaint):
    if isinstance(change, dict):
        np.savez(tmp_path / "weights.npz", **dict(np.load(SHIPPED / "weights.npz")) | change)
    elif change:
        (tmp_path / "weights.npz").write_bytes(change)
    with pytest.raises(InputError, match=f"weights.npz: .*{complaint}.*train"):
        check_model(Settings(model=str(tmp_path)))


def test_fitting_finds_a_known_choice_and_known_odds():
    rng = np.random.default_rng(0)
    counts = rng.integers(2, 6, 2000)
    rows, groups = rng.normal(size=(counts.sum(), 3)).astype(np.float32), Groups(counts)
    labels = np.array(
        [np.abs(rows[first:][:count, 1]).argmax() for first, count in zip(groups.firsts, counts, strict=True)]
    )
    chooser, forecaster = Perceptron.random((3, 16, 1), rng), Perceptron.random((3, 16, 1), rng)
    fit_choices(chooser, LabelledChoices(rows, counts, labels), rng)
    assert (groups.shares(chooser(rows)[:, 0])[groups.firsts + labels] > 0.5).mean() > 0.85
    truths = np.where(rows[:, :1] > 0, np.nan, rng.random((len(rows), 1)) < 0.2).astype(np.float32)
    fit_forecasts(forecaster, Outcomes(rows, truths), rng)
    assert (1 / (1 + np.exp(-forecaster(rows[rows[:, 0] < 0])))).mean() == pytest.approx(0.2, abs=0.03)
