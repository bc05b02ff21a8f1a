"""No command destroys a file, and a full disk is called one."""

import json
import os
import shutil
from pathlib import Path

import pytest
from recorded import disk_full_at

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.output_files import write_file, writing

PLAN = (
    "QGC WPL 110\n0 1 0 16 0 0 0 0 47.4 8.5 400 1\n1 0 3 22 0 0 0 0 47.4 8.5 30 1\n2 0 3 16 0 0 0 0 47.401 8.5 30 1\n"
)
WRITERS = [
    "export {run} --tracks",
    "export {run} --scenario",
    "export {run} --mission",
    "world stress --out",
    "import-plan {plan} --out",
    "report {run} --out",
    "compare {run} {run} --out",
]


@pytest.fixture
def words(flight, tmp_path_factory, monkeypatch):
    plan = tmp_path_factory.mktemp("plan") / "one.waypoints"
    plan.write_text(PLAN)
    monkeypatch.setattr("reflex_supervisor.analysis.charts.svg_address", lambda draw: "data:,")  # plots are slow
    return lambda line: line.format(run=flight, plan=plan).split()


@pytest.mark.parametrize("line", WRITERS)
def test_a_file_is_replaced_only_by_force_and_only_whole(line, words, command):
    mine = Path("mine.html")
    mine.write_text("precious")
    status, out, error = command(*words(line), mine)
    assert (status, out, "mine.html: exists" in error, "--force" in error) == (2, "", True, True)
    assert command(*words(line), "new/first.html", "--json")[0] == 0
    with disk_full_at(100):
        failures = [command(*words(line), mine, "--force"), command(*words(line), "second.html")]
    assert [(status, "File too large; make room" in error) for status, _, error in failures] == [(1, True)] * 2
    assert (sorted(os.listdir()), mine.read_text()) == (["mine.html", "new"], "precious")
    status, out, _ = command(*words(line), mine, "--force", "--json")
    assert (status, type(json.loads(out)), mine.stat().st_size > 100) == (0, dict, True)


def test_tracks_do_not_land_on_another_runs_bag(command, flight):
    part = Path(shutil.copytree(flight, "other"), "bag", "bag_0.mcap")
    for force in ([], ["--force"]):
        assert command("export", flight, "--scenario", "s.yaml", "--tracks", part, *force)[0] == 2
    assert (part.read_bytes(), os.listdir()) == ((flight / "bag" / "bag_0.mcap").read_bytes(), ["other"])


def test_a_repeated_report_has_nothing_to_replace_until_its_page_is_edited(command, flight):
    page = Path(shutil.copytree(flight, "run"), "report.html")
    assert [command("report", "run")[0] for _ in range(2)] == [0, 0]
    page.write_text("my notes")
    assert (command("report", "run")[0], page.read_text()) == (2, "my notes")


def test_a_comparisons_folder_is_refused_whole(command, flight):
    write_file(Path("out", "stops.png"), "mine", force=False)
    assert (command("compare", flight, flight, "--out", "out")[0], os.listdir("out")) == (2, ["stops.png"])


@pytest.mark.parametrize("room", [20_000, 250_000])
def test_a_run_whose_recording_was_lost_gives_its_result_and_fails(command, flight, room):
    with disk_full_at(room):
        status, out, error = command("run", "stress", "--drones", 4, "--minutes", 1, "--out", "run", "--json")
    assert (status, json.loads(out)["sim_seconds"], "Recorded in" in error) == (1, 60, False)
    assert error.endswith("error: run: recording stopped: File too large; what was written stays readable\n")
    assert "recording_error" in json.loads(Path("run", "summary.json").read_text())


def test_a_run_that_found_no_room_leaves_nothing_to_spoil_the_next(command, flight):
    line = "run", "stress", "--drones", 4, "--minutes", 0.01, "--out", "run"
    with disk_full_at(0):
        assert command(*line)[0] == 1
    assert (command(*line)[0], json.loads(command("inspect", "run", "--json")[1])["complete"]) == (0, True)


def test_an_experiment_on_a_full_disk_says_so_and_resumes(command, flight):
    Path("plan.yaml").write_text("{seeds: 1, settings: {minutes: 1, drones: 4}, arms: {only: {}}}")
    with disk_full_at(1000):
        status, _, error = command("bench", "plan.yaml", "--workers", 1, "--out", "out")
    assert (status, "File too large; make room" in error) == (1, True)
    assert "unfinished" in command("report", "out")[1]
    status, out, _ = command("bench", "plan.yaml", "--workers", 1, "--out", "out")
    assert (status, command("report", "out")[1]) == (0, out)


def test_a_name_taken_during_the_work_is_left_alone(tmp_path):
    with pytest.raises(InputError, match="exists"), writing(tmp_path / "a", force=False):
        (tmp_path / "a").write_text("theirs")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["theirs"]


def test_a_replaced_file_keeps_its_links_and_permissions(tmp_path):
    real, link = tmp_path / ("long" * 63), tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_file(link, "new", force=True)
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o600)
