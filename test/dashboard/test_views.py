"""What the page is told about a run agrees with the recording."""

import json
import math
from collections import Counter

import numpy as np
import pytest
from staged import decision, frames, in_order, staged_info, straight

from reflex_supervisor.core.frames import Commands, FleetState
from reflex_supervisor.core.topics import COMMAND, STATE
from reflex_supervisor.dashboard import intake, views
from reflex_supervisor.dashboard.archive import Archive
from reflex_supervisor.dashboard.board import Board, Phase
from reflex_supervisor.dashboard.playback import load_recording
from reflex_supervisor.recording.reader import open_run


@pytest.fixture(scope="module")
def board(crashing_run):
    board = Board()
    load_recording(open_run(crashing_run), board)
    return board


@pytest.fixture(scope="module")
def decisions(crashing_run):
    return [json.loads(line) for line in (crashing_run / "decisions.jsonl").read_text().splitlines()]


def filed(info, messages, forgets=False):
    archive = Archive(info)
    taker = intake.Intake(archive, forgets)
    for topic, message in in_order(messages):
        taker.observe(topic, message)
    return archive


def test_any_moment_is_the_recorded_one(board, crashing_run):
    for state in list(open_run(crashing_run).stream(STATE, FleetState))[::97]:
        shown = views.fleet_frame(board, views.TimeQuery(t=state.header.time_s))["FleetState"]
        assert shown["at_s"] == state.header.time_s
        assert shown["x"] == pytest.approx(state.x, abs=0.006)


def test_counters_and_encounters_end_at_the_runs_summary(board, crashing_run):
    summary = json.loads((crashing_run / "summary.json").read_text())
    assert views.details(board.archive, views.Focus())["score"] == summary
    assert views.details(board.archive, views.Focus(t=5))["score"]["sim_seconds"] == 5
    still_open = sum(summary["encounters"][name] - count for name, count in summary["resolved_by"].items())
    assert Counter(encounter["outcome"] for encounter in board.encounters) == +Counter(
        summary["encounters"] | summary["resolved_by"] | {"STILL_OPEN": still_open}
    )
    assert board.encounters


def test_the_log_filters_and_knows_no_future(board, decisions):
    overridden = next(row for row in decisions if row["rule"] == "NOUL_YIELD")
    drone = board.archive.info.scenario.names.index(overridden["drone"])
    focus = views.Focus(t=40, drone=drone, only_drone=True, verdict="OVERRIDDEN", text="noul yi")
    wanted = [row for row in decisions if (row["drone"], row["rule"]) == (overridden["drone"], "NOUL_YIELD")]
    times_s = [row["time_s"] for row in views.details(board.archive, focus)["log"]]
    assert times_s == [row["time_s"] for row in reversed(wanted) if row["time_s"] <= 40] != []
    assert views.details(board.archive, views.Focus(text="%' or 1=1 --"))["log"] == []


def test_a_chain_joins_a_decision_to_the_command_of_its_tick(board, crashing_run, decisions):
    row = views.details(board.archive, views.Focus(verdict="OVERRIDDEN"))["log"][0]
    drone = board.archive.info.scenario.names.index(row["drone"])
    chain = views.details(board.archive, views.Focus(drone=drone, decision=row["key"]))["chain"]
    commands = next(c for c in open_run(crashing_run).stream(COMMAND, Commands) if c.header.time_s == row["time_s"])
    assert chain["decision"] in decisions
    assert list(chain["granted"].values()) == commands.matrix[drone].tolist()
    assert chain["wanted"]["decision"] == chain["decision"]["id"]


def test_the_export_holds_every_decision(board, decisions):
    exported = json.loads(b"".join(views.export(board, board.archive)))
    assert exported["decisions"] == decisions
    assert len(decisions) > 200  # more than one batch
    assert (exported["run"]["settings"]["seed"], exported["finished"], exported["problems"]) == (1, True, [])


def test_the_nearest_distance_keeps_a_dip_between_two_samples():
    info = staged_info("ABC")
    passing = [straight(0, 0), straight(-18, 0, z=50, vx=15), straight(1, 0, z=0, airborne=0)]
    archive = filed(info, frames(info, passing, 3))
    assert np.min(views.details(archive, views.Focus(drone=0))["nearest"]["drone_m"]) == 5
    assert np.isnan(views.details(archive, views.Focus(drone=2))["nearest"]["drone_m"]).all()


def test_a_live_archive_forgets_and_its_export_says_so(monkeypatch):
    monkeypatch.setattr(intake, "LIVE_FRAMES_S", 5)
    monkeypatch.setattr(intake, "LIVE_RECORDS", 4)
    info = staged_info()
    messages = frames(info, [straight(0, 0), straight(50, 0)], 30) + [decision(t + 0.5, "A") for t in range(30)]
    archive = filed(info, messages, forgets=True)
    assert len(archive.frames_between(FleetState, 0, math.inf)) == 51
    exported = json.loads(b"".join(views.export(Board(), archive)))
    assert [row["time_s"] for row in exported["decisions"]] == [26.5, 27.5, 28.5, 29.5]
    assert exported["problems"] == ["the oldest decisions or events are left out"]


@pytest.mark.parametrize(("kept", "counted", "lacks"), [(3, 3, False), (3, 4, True), (5000, 0, True)])
def test_the_export_of_a_page_that_joined_late_says_what_it_lacks(kept, counted, lacks):
    archive = Archive(staged_info())
    archive.start_s = 100
    for _ in range(kept):
        archive.add_decision(decision(50, "A")[2])
    archive.add_score({"sim_seconds": 100, "decisions": {"ACCEPTED": counted}})
    board = Board(Phase.LIVE, archive, folder="/runs/first")
    problems = json.loads(b"".join(views.export(board, archive)))["problems"]
    assert (
        problems == ["the oldest decisions or events are left out; the recording in /runs/first has them all"] * lacks
    )
