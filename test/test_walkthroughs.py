"""Runs each block of docs/walkthroughs.md as it is written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
_, *PARTS = re.split(r"^## ", (ROOT / "docs/walkthroughs.md").read_text(), flags=re.M)
OUTCOMES = {
    "A researcher with a model": ['"questions"', "decisions.parquet", "learned"],
    "An integrator with a planner": ["[[140.  50.  35.]", "Both have arrived."],
    "An operator with a site": ["port: ", "runs/port"],
}


@pytest.mark.parametrize("part", PARTS, ids=lambda part: part.split()[1])
def test_a_walkthrough_runs_as_written(part, tmp_path):
    for folder in "examples", "config":
        (tmp_path / folder).symlink_to(ROOT / folder)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    printed = ""
    for language, block in re.findall(r"```(python|sh)\n(.*?)```", part, re.S):
        command = [sys.executable, "-c", block] if language == "python" else ["bash", "-ec", block]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=400)
        assert done.returncode == 0, done.stdout + done.stderr
        printed += done.stdout + done.stderr
    assert [outcome for outcome in OUTCOMES[part.splitlines()[0]] if outcome not in printed] == []
