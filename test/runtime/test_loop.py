import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import info_for, run_kinematic

from reflex_supervisor.core.catalog import scenario_names
from reflex_supervisor.core.errors import InputError

AUDIT = Path(__file__).parents[3] / "shared" / "tools" / "audit_tracks.py"
COMMAND = [sys.executable, "-m", "reflex_supervisor"]
ZEROS = ("collisions", "separation_losses", "flat_batteries")


def cli(*arguments):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False)


def test_max_stress_meets_its_targets():
    summary = run_kinematic(info_for("stress"))
    assert [summary[count] for count in (*ZEROS, "off_site_landings")] == [0, 0, 0, 0]
    assert summary["missions"] >= 150
    assert min(summary["missions_by_drone"].values()) >= 8


@pytest.mark.parametrize("scenario", scenario_names())
def test_every_scenario_flies_unharmed(scenario):
    summary = run_kinematic(info_for(scenario, minutes=4))
    assert [summary[count] for count in ZEROS] == [0, 0, 0]
    assert summary["jobs"]["done"] >= 8 or min(summary["missions_by_drone"].values()) >= 1


def test_the_reports_system_collides():
    assert run_kinematic(info_for("stress", rules="report", backstop="off", minutes=10))["collisions"] > 0


def test_the_same_seed_gives_the_same_decisions(tmp_path):
    logs = []
    for number, seed in enumerate((1, 1, 2)):
        run_kinematic(info_for("stress", minutes=1, seed=seed), tmp_path / str(number))
        logs.append((tmp_path / str(number) / "decisions.jsonl").read_bytes())
    assert logs[0] == logs[1] != logs[2]


@pytest.mark.skipif(not AUDIT.exists(), reason="the independent audit tool is not beside this checkout")
def test_the_independent_audit_agrees(tmp_path):
    summary = json.loads(cli("run", "stress", "--minutes", 4, "--out", tmp_path / "run", "--json").stdout)
    cli("export", tmp_path / "run", "--tracks", tmp_path / "t.csv", "--scenario", tmp_path / "s.yaml")
    audit = json.loads(subprocess.check_output([sys.executable, AUDIT, tmp_path / "s.yaml", tmp_path / "t.csv"]))
    assert (audit["violations"], audit["separation_losses"], audit["flat_batteries"]) == ([], 0, 0)
    assert audit["missions"] >= summary["missions"] > 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["stres"], "did you mean 'stress'"),
        (["stress", "--drones", 11], "has 10 drones"),
        (["stress", "--set", "decisions.dedline_s=2"], "did you mean 'deadline_s'"),
        (["stress", "--speed", "fast"], "speed"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(arguments, message):
    result = cli("run", *arguments, "--no-record")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_ctrl_c_leaves_a_complete_run_folder(tmp_path):
    log = tmp_path / "decisions.jsonl"
    with subprocess.Popen(
        [*COMMAND, "run", "stress", "--minutes", "9999", "--out", tmp_path, "--json"], stdout=subprocess.PIPE
    ) as process:
        while process.poll() is None and not (log.exists() and log.stat().st_size):
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        printed = json.loads(process.stdout.read())
    assert process.returncode == 130
    assert json.loads((tmp_path / "summary.json").read_text())["sim_seconds"] == printed["sim_seconds"] > 0


@pytest.mark.parametrize(("node", "alarm"), [("supervisor", "NO_INTENTS"), ("backstop", "BACKSTOP_SILENT")])
def test_a_killed_node_is_missed_and_flies_on_once_it_has_restarted(node, alarm):
    info = info_for("clear", drones=2, minutes=2, faults={"outages": [{"node": node, "at_s": 20, "seconds": 5}]})
    summary = run_kinematic(info)
    assert summary["alarms"][alarm] == 1
    assert summary["missions"] >= 1


def test_a_setting_outranks_a_scenarios_starting_charge():
    assert [drone.battery for drone in info_for("clear", drones=2, batteries={"D2": 20}).scenario.drones] == [100, 20]
    with pytest.raises(InputError, match="batteries: there is no drone 'D3'"):
        info_for("clear", drones=2, batteries={"D3": 20})
