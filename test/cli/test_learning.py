"""`train`, `bench models` and `export --dataset`, as a user runs them."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from model_servers import FaultyServer

from reflex_supervisor import Simulation
from reflex_supervisor.analysis.intervals import ratio_interval

SHORT = ("bench", "models", "--scenario", "generated", "--minutes", 2, "--set", "drones=3", "--workers", 1)


def test_a_trained_folder_flies_and_is_not_replaced_unasked(command, tmp_path):
    train = ("train", "--out", "my model", "--flights", 1, "--days", 0, "--workers", 1, "--json")
    status, out, _ = command(*train)
    assert (status, json.loads(out)) == (0, json.loads((tmp_path / "my model" / "card.json").read_text()))
    flown = command(
        "run", "stress", "--model", "my model", "--rules", "minimal", "--minutes", 0.3, "--no-record", "--json"
    )
    assert json.loads(flown[1])["model_versions"] == [json.loads(out)["model"]]
    status, _, errors = command(*train)
    assert (status, "--force" in errors) == (2, True)


def test_the_table_gives_each_models_share_of_the_standard_rules(command):
    status, out, _ = command(*SHORT, "--seeds", 2, "--arm", "none", "--model", "learned", "--out", "t", "--json")
    shares = {share["arm"]: share for share in json.loads(out)["shares"]}
    assert (status, list(shares)) == (0, ["standard rules", "none", "learned"])
    assert shares["learned"]["share"] == round(shares["learned"]["score"] / shares["standard rules"]["score"], 4)
    assert (shares["standard rules"]["interval"], shares["none"]["cost"]["calls"]) == ([1, 1], 0)
    table = command("report", "t")[1]
    assert [
        word for word in ("Brier", "Per airborne hour", "None of these results is Jev's") if word not in table
    ] == []


def test_a_paired_interval_ignores_what_the_pairs_share():
    assert ratio_interval([9, 90, 45], [10, 100, 50]) == pytest.approx((0.9, 0.9))
    low, high = ratio_interval([11, 9, 10, 12], [10, 10, 10, 10])
    assert (low, high) == pytest.approx((0.8446, 1.2554), abs=1e-4)


def test_a_servers_calls_are_foretold_before_any_is_made(command, monkeypatch):
    with FaultyServer() as server:
        monkeypatch.setenv("TYPESAFE_API_KEY", "local")
        monkeypatch.setenv("TYPESAFE_BASE_URL", server.url)
        jev = (*SHORT, "--seeds", 1, "--model", "jev", "--set", "decisions.calls_per_minute=1e6", "--json")
        (spending,) = json.loads(command(*jev, "--estimate")[1])["spending"]
        assert not server.calls
        status, out, errors = command(*jev)
    assert (status, errors.startswith(f"'jev' has 1 run to fly: about {spending['calls']} calls")) == (0, True)
    assert 0 < json.loads(out)["shares"][1]["cost"]["calls"] <= spending["most_calls"]
    assert json.loads(command(*jev, "--estimate")[1]) == {"spending": []}


@pytest.mark.parametrize("rules", ["standard", "minimal"])
def test_the_dataset_has_a_typed_row_for_each_decision_with_its_truth_and_sequel(command, tmp_path, rules):
    sim = Simulation("stress", drones=5, rules=rules, minutes=2, out=tmp_path / "run").run()
    assert command("export", "run", "--dataset", "d.parquet")[0] == 0
    table = pq.read_table(tmp_path / "d.parquet")
    rows = table.to_pylist()
    assert [(row["id"], row["choice"], row["verdict"]) for row in rows] == [
        (d.id, d.choice, d.verdict) for d in sim.decisions
    ]
    assert [[offer["action"] for offer in row["offers"]] for row in rows] == [list(d.offered) for d in sim.decisions]
    kinds = {"state.battery": pa.float64(), "state.corridor.ahead": pa.bool_(), "truth.disruption": pa.bool_()}
    assert ({name: table.schema.field(name).type for name in kinds}, rows[0]["label_source"]) == (kinds, "simulator")
    for question, scored in sim.summary()["calibration"].items():
        top = 4 if question in ("disruption", "collision_risk") else 1
        pairs = [(row[f"answer.{question}"], row[f"truth.{question}"]) for row in rows]
        errors = [(answer / top - truth) ** 2 for answer, truth in pairs if None not in (answer, truth)]
        assert (len(errors), sum(errors) / len(errors)) == (scored["count"], pytest.approx(scored["brier"], abs=1e-4))
    for row in rows[::20]:
        ends = [e for e in sim.events if e.drones == (row["drone"],) and 0 < e.time_s - row["time_s"] <= 60]
        score = sum((event.kind == "mission") - (event.kind == "off_site_landing") for event in ends)
        assert row["followed.score_in_60_s"] == (score if row["time_s"] <= 60 else None)
    assert command("export", "run", "--dataset", "d.parquet")[0] == 2


def test_a_run_without_a_model_has_an_empty_dataset(command, tmp_path):
    Simulation("stress", drones=1, model="none", minutes=0.1, out=tmp_path / "run").run()
    assert command("export", "run", "--dataset", "d.parquet")[0] == 0
    assert pq.read_table(tmp_path / "d.parquet").num_rows == 0
