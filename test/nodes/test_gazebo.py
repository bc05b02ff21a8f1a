"""PX4 in Gazebo, over terrain."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("mavsdk")

from vehicles.px4.conftest import port  # noqa: F401

RIDGE = Path(__file__).parents[1] / "sites" / "ridge.yaml"


@pytest.mark.timeout(900)
@pytest.mark.skipif(
    not (shutil.which("gz") and (os.environ.get("REFLEX_PX4") or shutil.which("px4-gazebo"))),
    reason="it needs Gazebo's `gz` on PATH, and px4-gazebo or REFLEX_PX4",
)
def test_three_vehicles_cross_a_ridge_and_pass_a_tower(tmp_path, port):  # noqa: F811
    command = [sys.executable, "-m", "reflex_supervisor", "up", RIDGE, "--link", "gazebo", "--minutes", "4", "--start"]
    options = [
        "--no-dashboard",
        "--out",
        tmp_path / "run",
        "--set",
        f"px4.port={port}",
        "--set",
        "px4.first_instance=50",
    ]
    subprocess.run([*command, *options], check=True)
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    assert (summary["missions"], summary["ground_strikes"], summary["separation_losses"]) == (3, 0, 0)
    assert summary["least_clearance_m"] > 13  # the floor is 15 m, less the errors of SITL
