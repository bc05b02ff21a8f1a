import json
import re
from itertools import pairwise

import numpy as np
import pytest
from staged import event, frames, record, staged_info

from reflex_supervisor.analysis.charts import ACTION_COLOURS
from reflex_supervisor.analysis.compare.comparison import Side, compare_runs
from reflex_supervisor.analysis.compare.tables import comparison_text
from reflex_supervisor.cli.compare import compare
from reflex_supervisor.core.records import EventKind
from reflex_supervisor.core.vocabulary import Action, Mode
from reflex_supervisor.recording.reader import open_run

CORNERS = np.array([[0, 0, 0], [0, 0, 45], [0, 100, 45], [300, 100, 45], [300, 250, 45], [300, 250, 0]], float)


def flight(speed, acceleration, wait_s=0, aside_m=0):
    """Takes off, stops at P, Q and R, and lands; the vertical moves run at a third of the speed."""
    rows = [np.zeros(6)] * (10 * wait_s + 1)
    for start, end in pairwise(CORNERS):
        length, top = np.linalg.norm(end - start), speed / (3 if start[2] != end[2] else 1)
        seconds = length / top + top / acceleration
        times = np.arange(0, seconds, 0.1)
        speeds = np.minimum(top, acceleration * np.minimum(times, seconds - times))
        along = np.cumsum(speeds) / 10 - speeds / 20
        direction = (end - start) / length
        rows += list(np.column_stack((start + np.outer(along, direction), np.outer(speeds, direction))))
    rows += [np.array([300, 250, 0, 0, 0, 0])]

    def path(t):
        row = dict(zip(("x", "y", "z", "vx", "vy", "vz"), rows[min(round(t * 10), len(rows) - 1)], strict=True))
        row["x"] += aside_m
        return row | {"airborne": row["z"] > 0, "mode": Mode.MISSION if row["z"] else Mode.IDLE}

    return path


def recorded(folder, path, seconds=110, info=None, missions_s=()):
    info = info or staged_info(["A"])
    missions = [event(time_s, EventKind.MISSION, "A") for time_s in missions_s]
    return record(folder, info, frames(info, [path] * len(info.limits), seconds) + missions)


def compared(first, second):
    return compare_runs(Side(open_run(first)), Side(open_run(second)))


def test_times_stops_and_deviation_match_the_physics(tmp_path):
    result = compared(recorded(tmp_path / "a", flight(15, 4)), recorded(tmp_path / "b", flight(12, 2, 5, aside_m=2)))
    legs = {leg["name"]: leg for leg in result["legs"]}
    assert list(legs) == ["A: takeoff at A's pad to P", "A: P to Q", "A: Q to R"]
    earlier_s = 5**0.5 - 5**0.25  # 2 m aside, the second comes within 3 m of Q 5 m before its stop, and of P only 2.2 m
    assert legs["A: P to Q"]["values"] == pytest.approx([300 / 15 + 15 / 4, 300 / 12 + 12 / 2 - earlier_s], abs=0.2)
    assert legs["A: Q to R"]["mean_deviation_m"] == pytest.approx(2, abs=0.25)
    assert legs["A: P to Q"]["mean_deviation_m"] < 0.2
    assert result["track_deviation_m"]["median_leg_height"] == 0
    assert result["lap_s"]["values"] == pytest.approx(np.sum([leg["values"] for leg in legs.values()], axis=0))
    assert result["stopping_m"]["11"]["values"] == pytest.approx([120 / 8, 120 / 4], abs=0.05)
    assert result["stopping_m"]["11"]["change"] == pytest.approx(1, abs=0.01)
    assert result["stopping_m"]["14"]["samples"] == [3, 0]
    assert result["landing_s"]["values"] == pytest.approx([24 / 5 + 5 / 8, 24 / 4 + 1], abs=0.3)
    assert result["scenario_differences"] == []


def test_missions_are_compared_over_the_time_that_both_flew(tmp_path):
    short = recorded(tmp_path / "a", flight(15, 4, wait_s=20), 60, missions_s=[55])
    result = compared(short, recorded(tmp_path / "b", flight(15, 4), missions_s=[35, 50, 100]))
    assert (result["counts"]["missions"]["values"], result["missions_in_common_time"]["values"]) == ([1, 3], [1, 1])


def test_mismatched_scenarios_are_named_and_only_equal_legs_matched(tmp_path):
    info = staged_info(["A", "B"], seed=7)
    site = info.scenario.map.model_copy(update={"waypoints": info.scenario.map.waypoints | {"R": (300.0, 249.0)}})
    info = info.model_copy(update={"scenario": info.scenario.model_copy(update={"map": site})})
    result = compared(recorded(tmp_path / "a", flight(15, 4)), recorded(tmp_path / "b", flight(15, 4), info=info))
    assert result["scenario_differences"] == [
        "map.waypoints.R: [300.0, 250.0] in A, [300.0, 249.0] in B",
        "drones.B: only in B",
    ]
    assert result["setting_differences"] == ["seed: 1 in A, 7 in B"]
    assert (len(result["legs"]), result["laps"]) == (2, [])
    assert "The scenarios differ" in comparison_text(result)


def test_a_run_that_never_flew_can_be_compared(tmp_path, capsys):
    empty = record(tmp_path / "b", staged_info(["A"]), [], killed=True)
    compare(recorded(tmp_path / "a", flight(15, 4), 30), empty, tmp_path / "out", as_json=True)
    assert json.loads(capsys.readouterr().out)["lap_s"]["values"] == [None, None]
    assert "(incomplete)" in (tmp_path / "out/comparison.md").read_text()
    assert len(list((tmp_path / "out").glob("*.png"))) == 6


def test_a_comparison_is_one_inert_page(tmp_path):
    run = recorded(tmp_path / "<script>", flight(15, 4), 30)
    compare(run, run, tmp_path / "out" / "page.html")
    (page,) = (file.read_text() for file in (tmp_path / "out").iterdir())
    assert (re.findall(r'(?:src|href)="(\w+)', page), "<script" in page) == (["data"] * 6, False)
    assert "takeoff at A&#39;s pad to P" in page


def test_each_action_has_a_colour_of_its_own():
    assert len({ACTION_COLOURS[action] for action in Action}) == len(Action)
