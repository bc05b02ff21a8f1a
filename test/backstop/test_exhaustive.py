import dataclasses
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "check_grants.py"
# As plain Python, a function of the reservations can be swapped without compiling anything.
PLANTED = f"""
import dataclasses, runpy
from reflex_supervisor.backstop import reservations
reservations.holds_ground = lambda *_: False
script = runpy.run_path({str(SCRIPT)!r})
print(script["Checker"](dataclasses.replace(script["MODELS"]["one-place"], steps=2)).run().harm)
"""


@pytest.mark.parametrize(
    ("name", "steps", "only_cut", "arrivals"),
    [("called-back", 4, (), {0}), ("beneath", 8, (0,), {1}), ("landing", 7, (0,), {0, 1}), ("takeoff", 2, (), {0, 2})],
)
def test_no_link_can_bring_two_drones_together(name, steps, only_cut, arrivals):
    script = runpy.run_path(str(SCRIPT))
    result = script["Checker"](dataclasses.replace(script["MODELS"][name], steps=steps, only_cut=only_cut)).run()
    assert result.harm is None, result.harm
    assert result.least_gap_m >= 15
    assert result.arrivals >= arrivals


def test_the_check_catches_a_backstop_that_reserves_no_ground():
    plain = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    checked = subprocess.run([sys.executable, "-c", PLANTED], env=plain, capture_output=True, text=True)
    assert "of D0 and D1" in checked.stdout, checked.stderr
