"""The kinematic px4 profile against what real PX4 did."""

import csv
from pathlib import Path

import numpy as np
import pytest
from support import run_kinematic

from reflex_supervisor.analysis.compare.comparison import Side, compare_runs
from reflex_supervisor.core.airspace import Performance
from reflex_supervisor.core.frames import Commands, FleetState
from reflex_supervisor.core.geometry import braking_point
from reflex_supervisor.core.limits import PROFILES
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.vocabulary import Verb
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.vehicles.sim.motion import move

SAMPLE = Path(__file__).parents[2] / "docs" / "samples" / "px4-sih"
TRACES = Path(__file__).parents[3] / "shared" / "px4-traces.csv"


@pytest.mark.skipif(not TRACES.exists(), reason="needs ../shared/px4-traces.csv")
@pytest.mark.parametrize(
    ("manoeuvre", "target"),
    [
        ("accelerate", (0, 1000)),
        ("goto_40m_ahead", (0, 40)),
        ("reposition_nan", None),  # a hold, which is a target at the braking point
        ("turn_90_at_speed", (1000, 0)),
    ],
)
def test_the_profile_carries_on_as_far_as_px4_did(manoeuvre, target):
    with TRACES.open() as file:
        trace = [row for row in csv.DictReader(file) if row["manoeuvre"] == manoeuvre]
    drone = FleetState.of({"z": 45, "vy": float(trace[0]["ground_speed_mps"]), "airborne": 1})
    limits = Performance.of(PROFILES["px4"].model_dump(include=set(Performance.columns)))
    x, y, *_ = target or braking_point(drone.rows[0], limits.rows[0], 0.0)
    command = Commands.of({"verb": Verb.GOTO, "x": x, "y": y, "z": 45, "speed": 15})
    north_m = []
    for _ in trace[1:]:
        move(drone.rows, command.rows, limits.rows)
        north_m.append(drone.y[0])
    flown_m = np.max([float(row["north_m"]) for row in trace])
    assert max(north_m) == pytest.approx(flown_m, rel=0.1)


def test_the_sample_flight_opens_whole_and_the_profile_predicts_it(tmp_path):
    real = Side(open_run(SAMPLE))
    assert (real.summary["complete"], real.summary["link"], real.summary["missions"]) == (True, "sih", 6)
    settings = Settings(vehicle="px4", minutes=4)
    run_kinematic(describe_run(real.run.info.scenario, settings), tmp_path)
    comparison = compare_runs(real, Side(open_run(tmp_path)))
    assert comparison["scenario_differences"] == []
    assert abs(comparison["lap_s"]["change"]) < 0.05
    assert abs(comparison["stopping_m"]["11"]["change"]) < 0.1
