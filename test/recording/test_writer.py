import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from recorded import comparable, disk_full_at, record, short_flight
from rosbags.highlevel import AnyReader
from staged import staged_info

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.records import FORMAT_VERSION, Decision, decode
from reflex_supervisor.core.topics import DECISIONS, RUN_INFO, STATE
from reflex_supervisor.recording import writer as writer_module
from reflex_supervisor.recording.bag import Bag
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.recording.repair import repair_bag
from reflex_supervisor.recording.writer import RecordingError, RunWriter, claim_folder

# Ticks at 10 Hz on a clock of its own, so that a loaded machine changes nothing, and then dies as by kill -9.
DOOMED_RECORDER = """
import os, signal, sys, time
from pathlib import Path
from recorded import disk_full_at, RunWriter, short_flight
info, messages = short_flight(seconds=6.4)
writer = RunWriter(Path(sys.argv[1]), info)
for topic, message in messages:
    now_s = getattr(message, "header", message).time_s
    time.monotonic = lambda: now_s
    writer.write(topic, message)
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def killed(tmp_path):
    died = subprocess.run([sys.executable, "-c", DOOMED_RECORDER, tmp_path / "run"], cwd=Path(__file__).parents[1])
    assert died.returncode == -signal.SIGKILL
    return tmp_path / "run"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def logged(folder):
    return [decode(Decision, line) for line in (folder / "decisions.jsonl").read_bytes().splitlines()]


def decode_with_rosbags(folder):
    with AnyReader([folder]) as reader:
        return [reader.deserialize(data, connection.msgtype) for connection, _, data in reader.messages()]


def test_a_run_folder_reads_back_as_written(tmp_path):
    info, messages = short_flight()
    run = open_run(record(tmp_path, info, [(RUN_INFO, info), *messages]))
    assert comparable(run.messages()) == comparable([(RUN_INFO, info), *messages])
    assert run.complete
    assert logged(tmp_path) == [message for topic, message in messages if topic is DECISIONS]
    assert json.loads((tmp_path / "summary.json").read_text()) == {"version": FORMAT_VERSION, "drones": 2}


def test_another_reader_decodes_the_bag_from_its_embedded_definitions(tmp_path):
    info, messages = short_flight()
    decoded = decode_with_rosbags(record(tmp_path, info, messages) / "bag")
    assert len(decoded) == len(messages) + 1
    assert json.loads(decoded[0].data)["run_id"] == info.run_id


def test_twelve_parts_are_read_in_order_and_each_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(writer_module, "PART_MESSAGES", 4)
    info, messages = short_flight()
    record(tmp_path, info, messages)
    assert len(decode_with_rosbags(tmp_path / "bag")) == len(messages) + 12
    (tmp_path / "bag" / "metadata.yaml").unlink()
    run = open_run(tmp_path)
    assert [path.name for path in run.bag.paths][9:] == ["bag_9.mcap", "bag_10.mcap", "bag_11.mcap"]
    assert comparable(run.messages())[1:] == comparable(messages)
    assert open_run(tmp_path / "bag" / "bag_10.mcap").info == info


def test_a_killed_recorder_loses_under_a_second_and_can_be_repaired_or_continued(killed, tmp_path):
    run = open_run(killed)
    kept = list(run.messages())
    assert 6.4 - 0.4 < kept[-1][1].header.time_s <= 6.4
    assert (run.complete, len(logged(killed))) == (False, 2)

    assert (
        repair_bag(Bag(killed), tmp_path / "repaired") == len(kept) == len(decode_with_rosbags(tmp_path / "repaired"))
    )
    assert not Bag(tmp_path / "repaired").problems
    assert "bag_0.mcap is cut short" in open_run(tmp_path / "repaired").problems[0]

    with (killed / "decisions.jsonl").open("ab") as log:
        log.write(b'{"id":' + b"1" * 100_000)
    _, more = short_flight(run.info)
    continued = open_run(record(killed, run.info, more))
    assert comparable(continued.messages()) == comparable(kept + more)
    assert (continued.complete, len(logged(killed))) == (False, 4)


def test_a_run_is_never_overwritten(tmp_path):
    before = contents(record(tmp_path, *short_flight()))
    for attempt in (lambda: claim_folder(tmp_path, "x"), lambda: RunWriter(tmp_path, staged_info())):
        with pytest.raises(InputError, match="already holds a run"):
            attempt()
    assert contents(tmp_path) == before


def test_two_recorders_cannot_share_a_folder(tmp_path):
    info = staged_info()
    first = RunWriter(claim_folder(tmp_path, "x"), info)
    with pytest.raises(InputError, match="another recorder"):
        RunWriter(tmp_path, info)
    first.close({})
    assert open_run(tmp_path).complete


def test_a_folder_claimed_by_a_run_that_never_began_can_be_claimed_again(tmp_path):
    (claim_folder(tmp_path, "x") / "px4.log").write_text("no such model")
    assert claim_folder(tmp_path, "x") == tmp_path
    with pytest.raises(InputError, match="cannot record there"):
        claim_folder(tmp_path / "px4.log", "x")


def test_default_folders_are_new_and_stay_under_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = {claim_folder(None, "../a b") for _ in range(3)}
    assert len(folders) == 3
    assert all(folder.parent == Path("runs") and folder.name.startswith("a-b-") for folder in folders)


def test_a_full_disk_raises_once_and_leaves_the_beginning_readable(tmp_path):
    info, messages = short_flight(seconds=30)
    writer, errors = RunWriter(tmp_path, info), []
    with disk_full_at(20_000):
        for topic, message in messages:
            try:
                writer.write(topic, message)
                writer.flush()
            except RecordingError as error:
                errors.append(str(error))
        writer.close({"missions": 1})
    assert len(errors) == 1
    assert "recording stopped: File too large" in errors[0]
    run = open_run(tmp_path)
    assert 10 < len(list(run.messages(STATE))) < 300
    assert not run.complete
    assert json.loads((tmp_path / "summary.json").read_text())["missions"] == 1
