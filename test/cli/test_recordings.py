"""inspect, export and replay, as typed."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from recorded import SAMPLES, edited_copy, foreign_bag, short_flight

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.topics import DECISIONS, STATE
from reflex_supervisor.recording.reader import open_run

AUDIT = SAMPLES.parents[1] / "tools" / "audit_tracks.py"


def test_inspect_prints_one_json_document_or_a_table(command, flight):
    status, out, _ = command("inspect", flight, "--json")
    found = json.loads(out)
    assert (status, found["complete"], found["duration_s"]) == (0, True, 60)
    assert found["messages"] == len(list(open_run(flight).messages()))
    assert "| /fleet/state     | std_msgs/msg/Float64MultiArray | 601 " in command("inspect", flight)[1]


def test_export_writes_the_scenario_as_flown_and_a_bag_that_replays(command, flight, tmp_path):
    status, out, _ = command("export", flight, "--scenario", "new/flown.yaml", "--bag", "copy", "--json")
    assert (status, json.loads(out)["complete"]) == (0, True)
    assert load_scenario("new/flown.yaml", Settings()) == open_run(flight).info.scenario
    assert command("replay", "copy")[0] == 0


@pytest.mark.skipif(not AUDIT.is_file(), reason="../shared is absent")
def test_the_independent_audit_reads_the_exports(command, flight):
    assert command("export", flight, "--tracks", "t.csv", "--scenario", "s.yaml")[0] == 0
    audit = json.loads(subprocess.check_output([sys.executable, AUDIT, "s.yaml", "t.csv"]))
    assert (audit["drones"], audit["seconds"], audit["violations"]) == (4, 60.1, [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "say what to export"),
        (["--tracks", "{run}/decisions.jsonl"], "is part of the recording"),
        (["--scenario", "{run}/bag/bag_0.mcap"], "is part of the recording"),
        (["--tracks", "a", "--scenario", "./a"], "is also given to --tracks"),
        (["--tracks", "a", "--bag", "{run}"], "never overwritten"),
        (["--tracks", "{run}"], "is a folder"),
    ],
)
def test_export_refuses_before_it_writes_anything(options, message, command, flight):
    status, out, error = command("export", flight, *(word.format(run=flight) for word in options))
    assert (status, out, list(Path().iterdir())) == (2, "", [])
    assert message in error


def test_a_bag_without_a_run_can_be_copied_but_not_replayed(command, tmp_path):
    bag = foreign_bag(tmp_path / "b", short_flight()[1])
    assert command("export", bag, "--bag", "copy")[0] == 0
    status, _, error = command("replay", bag)
    assert (status, "holds no reflex-supervisor run" in error) == (2, True)


def test_replays_exit_status_tells_the_same_from_a_difference_and_a_gap(command, flight, tmp_path):
    def late(topic, item):
        return replace(item, latency_s=5) if topic is DECISIONS and item.id == 7 else item

    def lost(topic, item):
        return None if topic is STATE and item.header.seq == 9 else item

    status, out, _ = command("replay", flight, "--json")
    assert (status, json.loads(out)["identical"]) == (0, True)
    status, out, _ = command("replay", edited_copy(flight, tmp_path / "late", late), "--json")
    assert (status, json.loads(out)["difference"]["decision"]) == (1, 7)
    status, out, _ = command("replay", edited_copy(flight, tmp_path / "lost", lost))
    assert (status, "Gap at 0.9 s" in out) == (3, True)


def test_a_what_if_takes_rules_thresholds_and_a_model_together(command, flight):
    options = ["--rules", "report", "--set", "thresholds.yield_noul=0.3", "--model", "random", "--repeat", 2]
    status, out, _ = command("replay", flight, *options, "--requests", 0, "--json")
    found = json.loads(out)
    assert (status, found["as_flown"]["identical"], found["validity"]["ends_by"]) == (1, True, "divergence")
    assert found["model"]["requests"] == found["as_flown"]["checked"]["decisions"] >= found["rulings"]["answers"] > 0


def test_an_export_says_what_an_undamaged_bag_lacks(command, flight, tmp_path):
    kept = [
        (topic, item)
        for topic, item in open_run(flight).messages()
        if topic is not DECISIONS and not (topic is STATE and (item.header.seq < 150 or 200 < item.header.seq <= 230))
    ]
    bag = foreign_bag(tmp_path / "b", kept)
    holes = ["it begins at 15.0 s, with drones in the air", "it lacks 30 of the fleet's states, the first after 20.0 s"]
    assert json.loads(command("export", bag, "--tracks", "t.csv", "--json")[1])["problems"] == holes
    assert "decisions was not recorded" in command("export", bag, "--mission", "m.json")[2]
    mission = json.loads(Path("m.json").read_text())
    assert (mission["complete"], mission["problems"]) == (False, ["decisions was not recorded", *holes])
