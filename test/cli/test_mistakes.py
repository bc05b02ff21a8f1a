"""An ordinary mistake, or an awkward machine, gets one line that says what to do."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from reflex_supervisor.cli.app import app

SITE = """name: Zürich 二
map: {size: [99, 99], waypoints: {é: [9, 60]}}
drones: [{name: Zoë, pad: [9, 9], mission: [é]}]"""


def program(*words, stdout=subprocess.PIPE, **environment):
    line = [sys.executable, "-m", "reflex_supervisor", *map(str, words)]
    return subprocess.run(line, env=os.environ | environment, stdout=stdout, stderr=subprocess.PIPE, check=False)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run stress --set faults.loss=1", "faults.loss: no bound on silence"),
        ("order goto D1 5", "write order goto DRONE X Y Z"),
        ("order goto D1 -5 nan 40", "y is nan"),
        ("order hold D1 --jsno", "there is no option --jsno"),
        ("run stress --speed 2x", "speed: should be a multiple of real time such as 2, or max"),
        ("run stress --speed 1e-12", "speed: should be from 0.01 to 1,000,000, not 1e-12"),
        ("run stress --set bounds.vertical_error_m=1e308", "bounds.vertical_error_m: should be from 0 to 1,000"),
        ("run stress --set bounds.horizontal_error_m=1e308", "bounds.horizontal_error_m: should be from 0 to 1,000"),
        ("run stress --set thresholds.yield_noul=55", "thresholds.yield_noul: should be from 0 to 1, not 55"),
        ("replay {run} --set thresholds.yield_noul=55", "thresholds.yield_noul: should be from 0 to 1, not 55"),
        ("run ~nobodyx/a.yaml", "~nobodyx/a.yaml: No such file"),
        ("bench ~nobodyx/a.yaml", "~nobodyx/a.yaml: No such file"),
        ("bench twice.yaml", "twice.yaml, line 2: arms.a: faults.loss is given twice"),
        ("run " + "long" * 99, "File name too long"),
        ("compare {run} {run} --out a.pdf", "name a file that ends in .html"),
        ("export {run} --tracks {run}/bag/bag_1.mcap", "is part of the recording"),
        ("import-plan twice.yaml --out a.yaml --home 47", "--home 47: write LAT,LON"),
        ("world stress --out twice.yaml/a.sdf", "twice.yaml is not a folder"),
    ],
)
def test_a_mistake_is_refused_in_one_line(line, message, command, flight):
    Path("twice.yaml").write_text("arms:\n  a: {faults.loss: 0.1, faults: {loss: 0.2}}\n")
    status, out, error = command(*line.format(run=flight).split())
    assert (status, out, error.count("\n"), os.listdir()) == (2, "", 1, ["twice.yaml"])
    assert message in error


def test_a_tilde_that_the_shell_left_means_home(command, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert (command("world", "stress", "--out=~/a.sdf")[0], os.listdir("home")) == (0, ["a.sdf"])


def test_every_command_that_reports_takes_json():
    def without_json(group):
        for name, member in group.commands.items():
            if hasattr(member, "commands"):
                yield from without_json(member)
            elif not any("--json" in parameter.opts for parameter in member.params):
                yield name

    assert set(without_json(typer.main.get_command(app))) <= {"mcp", "serve-model", "view"}  # servers


def test_accents_survive_an_ascii_locale(tmp_path, flight):
    (tmp_path / "été.yaml").write_text(SITE, encoding="utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    done = program("run", tmp_path / "été.yaml", "--minutes", 0.01, "--out", tmp_path / "é", **ascii_only)
    assert (done.returncode, done.stdout.decode().partition(":")[0]) == (0, "Zürich 二")


def test_a_terminal_that_lacks_a_letter_or_room_is_no_crash(tmp_path, flight):
    (tmp_path / "二").symlink_to(flight)
    assert rb"\u4e8c: " in program("inspect", tmp_path / "二", PYTHONIOENCODING="latin-1").stdout
    with open("/dev/full", "w") as full:
        done = program("inspect", flight, stdout=full)
    assert (done.returncode, done.stderr.count(b"\n"), b"No space left" in done.stderr) == (1, 1, True)


def test_a_whole_flight_runs_with_the_compiler_off():
    done = program("run", "stress", "--drones", 4, "--minutes", 1, "--no-record", "--json", NUMBA_DISABLE_JIT="1")
    assert (done.stderr, json.loads(done.stdout)["sim_seconds"]) == (b"", 60)
