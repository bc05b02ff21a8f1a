"""The typed topics, as a library that shares no code with our recorder reads them."""

import json
import re
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from recorded import foreign_bag, short_flight
from rosbags.highlevel import AnyReader
from scipy.spatial.transform import Rotation
from staged import command, decision, frames, in_order, staged_info, straight

from reflex_supervisor import Simulation, load_run
from reflex_supervisor.core.goals import Goal, GoalKind, GoalState, GoalStatus
from reflex_supervisor.core.resources import shared_folder
from reflex_supervisor.core.submissions import Receipt, Submission
from reflex_supervisor.core.topics import RECEIPTS, RUN_INFO
from reflex_supervisor.core.vocabulary import Cause
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.recording.repair import repair_bag
from reflex_supervisor.recording.typed.copying import TypedAddition
from reflex_supervisor.recording.typed.layouts import FOXGLOVE_FILE, PLOTJUGGLER_FILE, write_layouts
from reflex_supervisor.recording.writer import RunWriter

STORED = Path(__file__).parents[1] / "stored" / "0.1.0" / "run"


def read(folder):
    """By topic, each message with the time of its recording as `at_ns`."""
    found = defaultdict(list)
    with AnyReader([folder]) as reader:
        for connection, time_ns, data in reader.messages():
            found[connection.topic].append(message := reader.deserialize(data, connection.msgtype))
            message.at_ns = time_ns
    return found


def typed_copy(source, folder):
    run = open_run(source)
    repair_bag(run.bag, folder, TypedAddition(run))
    return read(folder)


def recorded_live(folder, info, messages, drone_topics=32):
    writer = RunWriter(folder, info, drone_topics)
    for topic, message in in_order(messages):
        writer.write(topic, message)
    writer.close({})
    return read(folder / "bag")


def xyz(vector):
    return vector.x, vector.y, vector.z


def stamp_ns(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def values(message):
    return {pair.key: pair.value for pair in message.status[0].values}


def test_an_old_runs_odometry_is_its_true_track_and_the_copy_is_still_the_run(tmp_path):
    topics, run = typed_copy(STORED, tmp_path / "copy"), load_run(STORED)
    odometry = topics["/D2/odom"]
    assert [xyz(message.pose.pose.position) for message in odometry] == list(map(tuple, run.position[:, 1]))
    assert [stamp_ns(message) / 1e9 - run.info.started.timestamp() for message in odometry] == pytest.approx(
        run.time_s, abs=1e-5
    )
    assert all(message.at_ns == stamp_ns(message) for message in odometry)
    assert xyz(topics["/tf"][-1].transforms[1].transform.translation) == tuple(run.position[-1, 1])
    assert topics["/D2/battery_state"][-1].percentage == pytest.approx(run.battery[-1, 1] / 100)
    assert np.array_equal(load_run(tmp_path / "copy").position, run.position)


def test_contacts_move_no_field_and_every_path_in_the_layouts_exists(tmp_path):
    Simulation("contacts", drones=2, minutes=0.5, out=tmp_path / "run").run()
    topics, run = typed_copy(tmp_path / "run", tmp_path / "copy"), load_run(tmp_path / "run")
    name = run.names[0]
    assert [message.pose.pose.position.z for message in topics[f"/{name}/odom"]] == run.position[:, 0, 2].tolist()
    assert "contacts" in {marker.ns for message in topics["/markers/fleet"] for marker in message.markers}
    assert len({tuple(values(message)) for message in topics[f"/{name}/decision"]}) == 1
    panels = json.loads((tmp_path / "copy" / FOXGLOVE_FILE).read_text())["configById"]
    assert {*panels["3D!fleet"]["topics"], *panels["map!fleet"]["topicColors"]} <= topics.keys()
    paths = [line["value"] for panel in panels.values() for line in panel.get("paths", ())]
    for topic, field in (path.split(".", 1) for path in paths):
        key = re.search('key=="(.*)"', field)
        assert (
            float(values(topics[topic][-1])[key[1]]) if key else eval(f"m.{field}", {"m": topics[topic][-1]})
        ) is not None
    curves = ElementTree.parse(tmp_path / "copy" / PLOTJUGGLER_FILE).iter("curve")
    assert {"/".join(curve.get("name").split("/")[:3]) for curve in curves} <= topics.keys()
    assert len(paths) == 8


def test_the_shipped_layouts_are_those_of_ten_drones(tmp_path):
    write_layouts(tmp_path, [f"D{number}" for number in range(1, 11)])
    for name in (FOXGLOVE_FILE, PLOTJUGGLER_FILE):
        assert (shared_folder("config") / name).read_text() == (tmp_path / name).read_text()


def test_attitude_turns_the_pose_and_the_velocity_and_accuracy_is_the_covariance(tmp_path):
    info, angles = staged_info(), {"roll": 0.3, "pitch": -0.4, "yaw": 2.5}
    paths = [
        straight(0, 0, vx=3, vy=4, vz=1, has_attitude=1, sigma_m=2, vertical_sigma_m=3, **angles),
        straight(50, 0, vy=4),
    ]
    topics = recorded_live(tmp_path, info, frames(info, paths, 1))
    known, level = topics["/A/odom"][-1], topics["/B/odom"][-1]
    turn = Rotation.from_quat([*xyz(known.pose.pose.orientation), known.pose.pose.orientation.w])
    assert turn.as_euler("xyz") == pytest.approx(list(angles.values()))
    assert turn.apply(xyz(known.twist.twist.linear)) == pytest.approx((3, 4, 1))
    assert known.pose.covariance[::7].tolist() == [4, 4, 9, 0, 0, 0]
    assert topics["/A/global_position"][-1].position_covariance[::4].tolist() == [4, 4, 9]
    assert (xyz(level.twist.twist.linear), level.pose.covariance[35]) == ((0, 4, 0), 1e6)


def test_a_cause_of_one_tick_a_decision_and_a_goal_are_all_there(tmp_path):
    info, goal = staged_info(), Goal("A", GoalKind.POSE, ((7, 8, None),))
    receipt = Receipt(1, 5, 0.5, 0, [Submission("planner", goal)], [GoalStatus("A", GoalState.UNDER_WAY)])
    messages = [command(info, tick / 10, [Cause.FENCE * (tick == 3), 0]) for tick in range(8)]
    messages += [decision(0.6, "A", confidence=0.9, probabilities={"HOLD": 0.25}), (0.5, RECEIPTS, receipt)]
    topics = recorded_live(tmp_path, info, frames(info, [straight(0, 0), straight(50, 0)], 1) + messages)
    assert [message.status[0].message for message in topics["/A/backstop"]] == ["NONE", "FENCE", "NONE"]
    numbers = values(topics["/A/decision"][0])
    assert (numbers["confidence"], numbers["p_HOLD"], numbers["p_SCAN"]) == ("0.9", "0.25", "nan")
    assert xyz(topics["/A/goal_pose"][0].pose.position) == (7, 8, 45)
    assert topics["/A/goal_status"][0].message == "under way"


def test_export_adds_only_the_drones_that_the_recorder_left_out(tmp_path):
    info = staged_info()
    live = recorded_live(tmp_path / "run", info, frames(info, [straight(0, 0), straight(50, 0)], 1), drone_topics=1)
    assert "/B/odom" not in live
    copied = typed_copy(tmp_path / "run", tmp_path / "copy")
    assert [len(copied[topic]) for topic in ("/A/odom", "/B/odom", "/tf", "/markers/map")] == [11, 11, 11, 1]


def test_another_recorders_bag_keeps_its_namespace_and_its_clock(tmp_path):
    info, messages = short_flight()
    source = foreign_bag(tmp_path / "theirs", [(RUN_INFO, info), *messages], namespace="/north")
    first = typed_copy(source, tmp_path / "copy")["/north/A/odom"][0]
    assert stamp_ns(first) == first.at_ns == 10**18 + 10**7
