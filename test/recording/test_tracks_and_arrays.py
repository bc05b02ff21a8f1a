import csv
import io

import numpy as np
import pytest
from recorded import foreign_bag, record, short_flight
from staged import frames, in_order, staged_info, straight

from reflex_supervisor.core.frames import NEVER_S, UNKNOWN
from reflex_supervisor.core.records import EventKind
from reflex_supervisor.core.topics import RUN_INFO, TRUTH
from reflex_supervisor.core.vocabulary import Mode
from reflex_supervisor.recording.arrays import load_run
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.recording.tracks import write_tracks


def tracks(folder):
    text = io.StringIO()
    write_tracks(open_run(folder), text)
    return text.getvalue()


def test_tracks_have_a_row_per_drone_per_tick(tmp_path):
    lines = tracks(record(tmp_path, *short_flight())).splitlines()
    assert lines[0] == "t,drone,x,y,z,battery,mode"
    assert lines[3:5] == ["0.100,A,0.000,1.000,45.000,80.000,MISSION", "0.100,B,40.000,1.000,45.000,80.000,MISSION"]
    assert len(lines) == 1 + 2 * 31


def test_the_truth_wins_wherever_it_was_recorded_in_whatever_order(tmp_path):
    info = staged_info(["A"])
    reported, truth = frames(info, [straight(1, 0)], 0.3), frames(info, [straight(2, 0)], 0.2, TRUTH)
    folder = foreign_bag(tmp_path / "b", [(RUN_INFO, info), *in_order(reported), *in_order(truth)])
    assert [row["x"] for row in csv.DictReader(io.StringIO(tracks(folder)))] == ["2.000", "2.000", "2.000", "1.000"]


def test_names_stay_text(tmp_path):
    names = ['a,"b"', "=cmd()", "@x", "Ünï 機"]
    rows = list(csv.DictReader(io.StringIO(tracks(record(tmp_path, *short_flight(staged_info(names)))))))
    assert [row["drone"] for row in rows[:4]] == ['a,"b"', "'=cmd()", "'@x", "Ünï 機"]


def test_what_is_unknown_is_not_written_as_a_number(tmp_path):
    info = staged_info()
    paths = [straight(0, 0, time_s=NEVER_S), straight(-1e-6, 0, battery=UNKNOWN)]
    lines = tracks(record(tmp_path, info, in_order(frames(info, paths, 0)))).splitlines()
    assert lines[1:] == ["0.000,A,nan,nan,nan,80.000,MISSION", "0.000,B,0.000,0.000,45.000,nan,MISSION"]


def test_a_run_loads_into_arrays(tmp_path):
    run = load_run(str(record(tmp_path, *short_flight())))
    assert (run.names, run.complete, run.position.shape) == (["A", "B"], True, (31, 2, 3))
    assert (run.time_s[20], *run.position[20, 1], *run.velocity[20, 1], run.battery[20, 1]) == (
        2,
        40,
        20,
        45,
        0,
        10,
        0,
        80,
    )
    assert (run.mode == Mode.MISSION).all()
    assert run.airborne.all()
    assert run.decisions["id"][run.decisions["verdict"] == "ACCEPTED"].tolist() == [10, 20]
    np.testing.assert_array_equal(run.decisions["confidence"], [0.9, np.nan])
    assert {column.shape for column in run.decisions.values()} == {(2,)}
    assert [event.kind for event in run.events] == [EventKind.MISSION]
    assert load_run(tmp_path, every=10).time_s.tolist() == [0, 1, 2, 3]


def test_any_topic_of_frames_loads_whole(tmp_path):
    run = load_run(record(tmp_path, *short_flight()))
    states = run.frames("fleet/state", every=10)
    assert (states.header.seq.tolist(), states.rows.y[:, 0].tolist()) == ([0, 10, 20, 30], [0, 10, 20, 30])
    assert run.frames("fleet/command").rows.cause.shape == (0, 2)
    with pytest.raises(ValueError, match="choose from fleet/state"):
        run.frames("events")


def test_a_run_without_a_single_tick_loads(tmp_path):
    run = load_run(record(tmp_path, staged_info(), []))
    assert (run.position.shape, len(run.decisions["id"])) == ((0, 2, 3), 0)
