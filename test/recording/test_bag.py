"""Bags as other recorders leave them."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest
import zstandard
from recorded import SAMPLES, foreign_bag, needs_samples, record, short_flight
from rosbags.highlevel import AnyReader

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.recording import writer
from reflex_supervisor.recording.bag import Bag
from reflex_supervisor.recording.inspection import inspect_bag
from reflex_supervisor.recording.repair import repair_bag
from reflex_supervisor.recording.wire import to_cdr


def inspect(path):
    return inspect_bag(Bag(path)).as_json()


def counts(found):
    return {topic["name"]: topic["messages"] for topic in found["topics"]}


def sample_copy(name, tmp_path):
    folder = tmp_path / name
    folder.mkdir()
    for path in (SAMPLES / name).iterdir():
        shutil.copyfile(path, folder / path.name)
    return folder


def cut(path, length):
    path.write_bytes(path.read_bytes()[:length])


def payloads(path):
    return [message.data for message in Bag(path).messages()]


@needs_samples
@pytest.mark.parametrize(
    ("name", "messages", "some_topics"),
    [
        ("mcap_split_wbag", 6074, {"AAA": 804, "HHH": 726}),
        ("sqlite3_talker", 20, {"/topic": 10, "/rosout": 10, "/parameter_events": 0}),
        ("zstd_split_no_metadata", 775, {"/topic": 383, "/rosout": 392}),
    ],
)
def test_rosbag2s_own_samples_are_counted_and_repaired(name, messages, some_topics, tmp_path):
    found = inspect(SAMPLES / name)
    assert (found["messages"], found["complete"], found["undefined_types"]) == (messages, True, [])
    assert some_topics.items() <= counts(found).items()
    repair_bag(Bag(SAMPLES / name), tmp_path / "out")
    with AnyReader([tmp_path / "out"]) as reader:
        assert sorted(bytes(data) for *_, data in reader.messages()) == sorted(payloads(SAMPLES / name))
        assert {connection.topic: connection.msgcount for connection in reader.connections} == counts(found)


@needs_samples
@pytest.mark.parametrize(("length", "messages"), [(-37, 6074), (-1, 6074), (3000, 6074 - 1108), (0, 6074 - 1108)])
def test_a_part_without_its_footer_gives_every_whole_chunk(length, messages, tmp_path):
    folder = sample_copy("mcap_split_wbag", tmp_path)
    cut(folder / "wbag_4.mcap", length)
    found = inspect(folder)
    assert (found["messages"], found["complete"]) == (messages, False)
    assert found["problems"] == ["wbag_4.mcap is cut short"]


@needs_samples
@pytest.mark.parametrize(
    "edit",
    [
        None,
        lambda text: text.replace("storage_identifier: mcap", "storage_identifier: ''"),
        lambda text: text.replace("- wbag_", "- wbag/wbag_"),
        lambda text: text.replace("  - wbag_4.mcap\n", ""),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text[:100],
        lambda text: "",
    ],
    ids=["deleted", "blank storage id", "old style paths", "outdated", "saved on Windows", "cut", "empty"],
)
def test_the_metadata_decides_nothing(edit, tmp_path):
    metadata = sample_copy("mcap_split_wbag", tmp_path) / "metadata.yaml"
    metadata.write_text(edit(metadata.read_text())) if edit else metadata.unlink()
    found = inspect(metadata.parent)
    assert (found["messages"], len(found["files"]), found["complete"]) == (6074, 5, True)


@needs_samples
@pytest.mark.parametrize(("part", "with_metadata"), [(2, False), (0, False), (2, True), (4, True)])
def test_a_missing_part_is_named(part, with_metadata, tmp_path):
    folder = sample_copy("mcap_split_wbag", tmp_path)
    (folder / f"wbag_{part}.mcap").unlink()
    if not with_metadata:
        (folder / "metadata.yaml").unlink()
    assert inspect(folder)["problems"] == [f"part {part} of wbag is missing"]


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("compression", ["NONE", "FILE", "MESSAGE"])
def test_compression_is_undone_without_the_metadata(storage, compression, tmp_path):
    _, messages = short_flight()
    folder = foreign_bag(tmp_path / "b", messages, storage, compression)
    assert inspect(folder)["complete"]
    (folder / "metadata.yaml").unlink()
    assert payloads(folder) == [to_cdr(message) for _, message in messages]
    assert inspect(folder)["complete"] == ((storage, compression) not in [("SQLITE3", "NONE"), ("SQLITE3", "MESSAGE")])


def test_a_type_without_a_definition_is_named_and_its_bytes_are_kept(tmp_path):
    folder = foreign_bag(tmp_path / "b", short_flight()[1], "SQLITE3")
    with closing(sqlite3.connect(folder / "b.db3")) as database, database:
        database.execute("DROP TABLE message_definitions")
        database.execute("UPDATE topics SET type = 'px4_msgs/msg/Unheard' WHERE name = '/events'")
        database.execute("UPDATE topics SET type = 'sensor_msgs/msg/Imu' WHERE name = '/decisions'")
    assert inspect(folder)["undefined_types"] == ["px4_msgs/msg/Unheard", "sensor_msgs/msg/Imu"]
    repair_bag(Bag(folder), tmp_path / "out")
    assert payloads(tmp_path / "out") == payloads(folder)
    with AnyReader([tmp_path / "out"]) as reader:
        states = [item for item in reader.messages() if item[0].topic == "/fleet/state"]
        assert len([reader.deserialize(data, connection.msgtype) for connection, _, data in states]) == 31


def test_messages_that_only_a_write_ahead_log_holds_are_read_and_the_bag_is_left_alone(tmp_path):
    folder = foreign_bag(tmp_path / "b", short_flight()[1], "SQLITE3")
    with closing(sqlite3.connect(folder / "b.db3", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages (topic_id, timestamp, data) VALUES (1, 5, x'00010000')")
        killed = shutil.copytree(folder, tmp_path / "a ?# killed")
    before = {path: path.read_bytes() for path in killed.iterdir()}
    found = inspect(killed)
    assert (found["messages"], found["problems"]) == (35, ["b.db3 was never closed"])
    assert {path: path.read_bytes() for path in killed.iterdir()} == before


@pytest.mark.parametrize("compression", ["NONE", "FILE"])
def test_a_truncated_database_gives_its_first_messages(compression, tmp_path):
    folder = foreign_bag(tmp_path / "b", short_flight(seconds=120)[1], "SQLITE3", compression)
    whole, file = payloads(folder), next(folder.glob("b.db3*"))
    cut(file, file.stat().st_size * 2 // 3)
    kept = payloads(folder)
    assert len(whole) // 4 < len(kept) < len(whole)
    assert kept == whole[: len(kept)]
    assert not inspect(folder)["complete"]


def test_a_damaged_chunk_costs_only_its_own_messages(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "FLUSH_S", 0)
    whole, file = payloads(record(tmp_path, *short_flight())), tmp_path / "bag" / "bag_0.mcap"
    chunks = file.read_bytes().split(zstandard.FRAME_HEADER)
    chunks[10] = chunks[10][:50] + bytes([chunks[10][50] ^ 1]) + chunks[10][51:]
    file.write_bytes(zstandard.FRAME_HEADER.join(chunks))
    assert payloads(tmp_path) == whole[:9] + whole[10:]
    assert inspect(tmp_path)["problems"] == ["bag_0.mcap has a damaged chunk, which was skipped"]


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_no_mangling_ends_in_a_traceback(storage, tmp_path):
    file = next(foreign_bag(tmp_path / "b", short_flight()[1], storage).glob("b.*"))
    whole, draw, incomplete = file.read_bytes(), random.Random(1), 0
    for attempt in range(60):
        data = bytearray(whole[: draw.choice([None, draw.randrange(100, len(whole))])])
        for _ in range(20):
            data[draw.randrange(16, len(data))] = draw.randrange(256)
        file.write_bytes(data)
        repair_bag(bag := Bag(file), tmp_path / f"out{attempt}")
        incomplete += bool(bag.problems)
    assert incomplete > 20


@pytest.mark.parametrize(
    ("files", "given", "message"),
    [
        ({}, "absent", "no such file or folder"),
        ({"notes.txt": b"x"}, "", "holds no .mcap or .db3 file"),
        ({"tracks.csv": b"t,drone\n"}, "tracks.csv", "neither MCAP nor SQLite"),
        ({"old.bag": b"#ROSBAG V2.0\n"}, "old.bag", "convert it with rosbags-convert"),
        ({"a_0.mcap": b"", "b_0.mcap": b""}, "", r"several bags \(a, b\)"),
    ],
)
def test_what_is_no_bag_is_named(files, given, message, tmp_path):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        Bag(tmp_path / given)
