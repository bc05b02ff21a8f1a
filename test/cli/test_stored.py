"""What the first release stored opens whole in this one."""

import hashlib
import json
import re
import shutil
from datetime import datetime
from pathlib import Path

import pytest

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.frames import Commands, FleetState
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.dashboard.board import Board
from reflex_supervisor.dashboard.playback import load_recording
from reflex_supervisor.experiments.experiment import load_experiment
from reflex_supervisor.gate.approvals import Approvals
from reflex_supervisor.gate.config import load_config
from reflex_supervisor.recording.arrays import load_run
from reflex_supervisor.recording.reader import open_run

STORED = Path(__file__).parents[1] / "stored" / "0.1.0"
RUN, PX4_RUN = STORED / "run", Path(__file__).parents[2] / "docs" / "samples" / "px4-sih"
TRACKS_SHA256 = "c5b2bf8dc261374c4382d7ea27f70bbcdee5c9c15d14c18cc60f796f7c15314a"  # as that release exported them


def assert_holds(now, then, path=""):
    """Fields may be added, but none may go or change."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value, f"{path}.{key}")
    else:
        assert now == then, path


def test_a_report_recounts_the_summary_that_was_stored(command):
    status, out, _ = command("report", RUN, "--out", "page.html", "--json")
    assert status == 0
    assert_holds(json.loads(out), json.loads((RUN / "summary.json").read_text()) | {"complete": True})
    assert "Zoë" in Path("page.html").read_text(encoding="utf-8")


def test_every_message_is_read(command):
    found, run = json.loads(command("inspect", RUN, "--json")[1]), open_run(RUN)
    assert (found["messages"], found["complete"]) == (len(list(run.messages())), True)
    assert (run.problems, run.info.settings.thresholds.yield_noul_slowed) == ([], 55)
    assert load_run(RUN).position.shape == (301, 2, 3)


def test_the_viewer_has_all_of_it():
    load_recording(open_run(RUN), board := Board())
    decisions = [json.loads(line) for batch in board.archive.every_decision() for line in batch]
    for now, line in zip(decisions, (RUN / "decisions.jsonl").read_bytes().splitlines(), strict=True):
        assert_holds(now, json.loads(line))
    assert [len(board.archive.frames_between(kind, 0, 30)) for kind in (FleetState, Commands)] == [301, 301]
    assert (board.problems, board.archive.score_at(30)["missions"]) == ([], 2)


def test_its_exports_are_those_of_its_own_release(command):
    outputs = "--tracks", "t.csv", "--scenario", "s.yaml", "--mission", "m.json", "--bag", "copy"
    assert json.loads(command("export", RUN, *outputs, "--json")[1])["complete"]
    assert hashlib.sha256(Path("t.csv").read_bytes()).hexdigest() == TRACKS_SHA256
    paths = "s.yaml", STORED / "scenario.yaml", STORED / "site.yaml"
    flown = open_run("copy").info.scenario
    for scenario in (load_scenario(str(path), Settings()) for path in paths):
        assert scenario.landing_zones() == flown.landing_zones()
        spelt_out = scenario.map.model_copy(update={"land_at_waypoints": True})  # as a run stores that default
        assert scenario.model_copy(update={"map": spelt_out}) == flown
    mission = json.loads(Path("m.json").read_bytes())
    assert (len(mission["decisions"]), len(mission["advice"]), len(mission["fleet"])) == (18, 5, 31)


def test_a_stored_px4_flight_is_compared_under_its_own_name(command):
    status, out, _ = command("compare", PX4_RUN, RUN, "--json")
    found = json.loads(out)
    stored = json.loads((PX4_RUN / "summary.json").read_text())
    assert (status, found["counts"]["missions"]["values"]) == (0, [stored["missions"], 2])
    assert [(run["summary"]["vehicle"], run["summary"]["complete"]) for run in found["runs"]] == [
        ("px4", True),
        ("ideal", True),
    ]
    assert "vehicle: PX4 itself in A, ideal in B" in found["setting_differences"]
    (page,) = Path("runs").iterdir()
    assert "PX4 vehicles (sih link)" in page.read_text(encoding="utf-8")


@pytest.mark.parametrize("what_if", [(), ("--rules", "report")])
def test_replay_says_that_another_release_flew_it(command, what_if):
    status, out, _ = command("replay", RUN, *what_if)
    assert status in (0, 1)
    assert "flown by another release" in out.splitlines()[0]
    assert not any(blame in out for blame in ("Gap", "lacks", "incomplete", "First difference", "does not replay"))


def test_other_logic_is_not_taken_for_a_hole_in_the_recording(command, monkeypatch):
    def asking_more_often(path, namespace):
        run = open_run(path, namespace)
        settings = run.info.settings.model_copy(update={"decisions": Settings().decisions})
        run.info = run.info.model_copy(update={"settings": settings})
        return run

    monkeypatch.setattr("reflex_supervisor.recording.reader.open_run", asking_more_often)
    found = json.loads(command("replay", RUN, "--json")[1])
    assert (found["other_release"], found["gaps"], found["complete"], found["identical"]) == (True, [], True, False)
    assert "no fault in the recording" in command("replay", RUN)[1]


def test_an_experiments_results_are_read(command):
    folder = STORED / "experiment"
    assert json.loads(command("report", folder, "--json")[1]) == json.loads((folder / "results.json").read_text())
    printed = command("report", folder)[1].splitlines()
    assert [line for line in (folder / "table.md").read_text().splitlines() if line not in printed] == []
    assert list(load_experiment(str(STORED / "plan.yaml")).arms) == ["no model", "usual"]


def test_the_runs_of_an_unfinished_experiment_are_read(command):
    shutil.copytree(STORED / "experiment", "cut", ignore=shutil.ignore_patterns("results.json", "table.md"))
    found = json.loads(command("report", "cut", "--json")[1])
    assert (found["complete"], [run["summary"]["missions"] for run in found["runs"]]) == (False, [2] * 4)
    assert command("report", "cut")[1].count("| usual ") == 2


def test_the_audit_log_verifies_and_its_holds_are_understood(command):
    entries = [json.loads(line) for line in (STORED / "audit.jsonl").read_text().splitlines()]
    status, out, _ = command("gate", "verify", STORED / "audit.jsonl", "--json")
    assert (status, json.loads(out)["entries"], json.loads(out)["head"]) == (0, 15, entries[-1]["hash"])
    then_s = datetime.fromisoformat(entries[-1]["time"]).timestamp()
    overview = Approvals(STORED / "audit.jsonl", lambda: then_s).overview()
    assert [(hold["tool"], hold["status"]) for hold in overview["holds"]] == [("takeoff", "approved")]
    assert "upload_mission" in load_config(STORED / "gate.yaml").tools


@pytest.mark.parametrize(
    ("program", "printed"), [("own_link", r"\d+\n"), ("read_a_run", r"\{'Zoë': 45.0, 'D2': 45.0}")]
)
def test_a_program_from_the_releases_docs_still_runs(program, printed, tmp_path, monkeypatch, capsys):
    shutil.copytree(RUN, tmp_path / "runs" / "first")
    monkeypatch.chdir(tmp_path)
    exec((STORED / f"{program}.py.txt").read_text(), {})
    assert re.match(printed, capsys.readouterr().out)
