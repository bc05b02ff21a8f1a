"""Bags of ordinary positions become runs."""

import sqlite3
import struct
from contextlib import closing

import numpy as np
import pytest
from logged import EASTWARD, NOON_S, NORTHWARD, TIME_S, BagBuilder
from rosbags.typesys import get_types_from_msg

from reflex_supervisor import load_run

ODOMETRY = "nav_msgs/msg/Odometry"
MOMENTS = list(zip(TIME_S, EASTWARD, NORTHWARD, strict=True))


@pytest.mark.parametrize("is_ros1", [False, True])
def test_poses_in_one_map_are_aligned_by_their_stamps_and_setpoints_are_no_vehicles(is_ros1, imported, tmp_path):
    bag = BagBuilder(is_ros1)
    for time_s, east, north in MOMENTS:
        bag.pose("/a/odometry/filtered", east, time_s, ODOMETRY, stamp_s=500 + time_s)
        bag.pose("/b/pose", north, time_s + 0.6, stamp_s=500 + time_s)  # by a slow radio
        bag.pose("/planner/goal_pose", east, time_s)
        bag.add("/a/battery", bag.make("sensor_msgs/msg/BatteryState", percentage=0.5), time_s, stamp_s=0)
    summary, run = imported(bag.write(tmp_path / "flight.bag"))
    assert (run.names, summary["nearest_m"], run.info.started.timestamp()) == (["a", "b"], 6, NOON_S)
    assert run.position == pytest.approx(np.stack((EASTWARD, NORTHWARD), axis=1), abs=1e-3)
    assert run.battery[100] == pytest.approx((50, np.nan), nan_ok=True)
    assert run.airborne[[5, 50, 350, 399], 0].tolist() == [False, True, True, False]


def test_mavros_frames_are_each_vehicles_own_until_its_fixes_place_them(imported, tmp_path):
    bag = BagBuilder()
    for time_s, *places in MOMENTS:
        for name, place, start in zip(("uav1", "uav2"), places, (EASTWARD[0], NORTHWARD[0]), strict=True):
            bag.pose(f"/{name}/mavros/local_position/pose", place - start, time_s)
            bag.pose(f"/vrpn/{name}/pose", place, time_s)
    assert imported(bag.write(tmp_path / "local"))[0]["collisions"] is None
    chosen = "--topic", "one=/vrpn/uav1/pose", "--topic", "two=vrpn/uav2/pose"
    assert imported("local", *chosen)[0]["nearest_m"] == 6
    for time_s, east, north in MOMENTS[::10]:
        bag.fix("/uav1/mavros/global_position/global", east, time_s)
        bag.fix("/uav2/mavros/global_position/global", north, time_s)
    summary, run = imported(bag.write(tmp_path / "global"))
    assert (run.names, summary["nearest_m"], summary["collisions"]) == (["uav1", "uav2"], 6, 0)


def test_fixes_win_over_odometry_that_is_turned_another_way(imported, tmp_path):
    bag = BagBuilder()
    for time_s, east, north in MOMENTS[::2]:
        bag.pose("/odom", north, time_s, ODOMETRY, frame="odom")
        bag.fix("/gps/fix", east, time_s)
    _, run = imported(bag.write(tmp_path / "rover"))
    assert (run.names, run.position[300, 0]) == (["rover"], pytest.approx((100, 0, 30), abs=0.01))


def test_px4_messages_are_read_by_the_bags_definitions(imported, tmp_path):
    bag, kind = BagBuilder(), "px4_msgs/msg/VehicleOdometry"
    bag.store.register(
        get_types_from_msg("uint64 timestamp\nuint8 pose_frame\nfloat32[3] position\nfloat32[4] q", kind)
    )
    for time_s, (east, north, up), _ in MOMENTS:
        given = {"position": np.array([north, east, -up], "f4"), "q": np.array([1, 0, 0, 0], "f4")}
        bag.add("/px4_1/fmu/out/vehicle_odometry", bag.make(kind, timestamp=round(1e6 * (9 + time_s)), **given), time_s)
    _, run = imported(bag.write(tmp_path / "bag"))
    assert (run.names, run.position[:, 0]) == (["px4_1"], pytest.approx(EASTWARD, abs=1e-3))


@pytest.mark.parametrize(
    ("length", "flags", "reference"), [(184, 110, 120), (200, 124, 136), (216, 124, 136), (99, 0, 0)]
)
def test_px4_messages_without_definitions_are_read_by_their_length(length, flags, reference, command, tmp_path):
    with closing(sqlite3.connect(tmp_path / "humble.db3")) as database, database:
        database.execute("create table topics (id, name, type, serialization_format)")
        database.execute("create table messages (id integer primary key, topic_id, timestamp, data)")
        topic = "/fmu/out/vehicle_local_position", "px4_msgs/msg/VehicleLocalPosition"
        database.execute("insert into topics values (1, ?, ?, 'cdr')", topic)
        for time_s, (east, north, up), _ in MOMENTS:
            data = bytearray(length)
            struct.pack_into("<2?", data, flags, True, True)
            struct.pack_into("<2df", data, reference, 60, 10, 100)
            struct.pack_into("<2Q4?3f", data, 0, round(1e6 * (NOON_S + time_s)), 0, *[True] * 4, north - 50, east, -up)
            database.execute(
                "insert into messages values (null, 1, ?, ?)", (1e9 * (NOON_S + time_s), b"\0\1\0\0" + data)
            )
    status, _, errors = command("import-log", "humble.db3", "--out", "run")
    if not flags:
        assert (status, "has a layout that is not known" in errors) == (2, True)
        return
    run = load_run(tmp_path / "run")
    assert run.position[200, 0] == pytest.approx((50.18, 0, 30), abs=0.01)  # PX4's metres, on the ellipsoid
    assert tuple(dict(run.info.scenario.map.origin).values()) == pytest.approx((60, 10, 100))


def test_a_bag_without_positions_says_what_it_has_and_a_cut_one_what_to_do(command, tmp_path):
    bag = BagBuilder(is_ros1=True)
    bag.add("/chatter", bag.make("std_msgs/msg/String"), 0)
    path = bag.write(tmp_path / "talk.bag")
    assert "its topics are /chatter" in command("import-log", path, "--out", "run")[2]
    path.write_bytes(path.read_bytes()[:-200])
    assert "rosbag reindex" in command("import-log", path, "--out", "run")[2]
