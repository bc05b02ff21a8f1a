"""Planners, RViz and operators send goals to a running graph. The tests share one, and run in order."""

import contextlib
import json
import math
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Twist, TwistStamped, Vector3
from live_graph import COMMAND_LINE, PATIENCE_S, LiveGraph, call, spin_until, until
from nav_msgs.msg import Path as RosPath
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import serialize_message
from std_msgs.msg import Float64MultiArray, Header
from std_srvs.srv import Trigger

from reflex_supervisor.core import frames
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.goals import GoalKind
from reflex_supervisor.core.link_settings import Px4Settings
from reflex_supervisor.core.submissions import Receipt
from reflex_supervisor.core.topics import INTENT, RECEIPTS
from reflex_supervisor.core.vocabulary import Standing
from reflex_supervisor.nodes.bus import Bus
from reflex_supervisor.nodes.goal_messages import read_goal
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.recording.wire import to_cdr
from reflex_supervisor.replay.replay import replay
from reflex_supervisor.vehicles.px4.installation import find_px4

pytestmark = pytest.mark.xdist_group("goals")
EXAMPLES = Path(__file__).parents[2] / "examples"
RIVAL = 7


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    arguments = (EXAMPLES / "swap.yaml", "--start", "--speed", "5", "--model", "none")
    with LiveGraph(tmp_path_factory.mktemp("goals"), *arguments) as graph:
        yield graph


@pytest.fixture(scope="module")
def planner(graph):
    with contextlib.closing(Bus("planner", graph.namespace)) as bus:
        bus.heard = []
        bus.node.create_subscription(
            DiagnosticStatus, "D1/goal_status", lambda item: bus.heard.append(item.message), 100
        )
        spin_until(bus, lambda: bus.heard)
        yield bus


def pose(x, y, z=0.0, frame="map", **more):
    return PoseStamped(
        header=Header(frame_id=frame), pose=Pose(position=Point(x=float(x), y=float(y), z=float(z)), **more)
    )


def publisher_on(planner, topic, kind, qos=10):
    publisher = planner.node.create_publisher(kind, topic, qos)
    spin_until(planner, publisher.get_subscription_count)
    planner.heard.clear()
    return publisher


def send(planner, topic, message, *awaited):
    """Once, with ROS's default quality of service."""
    publisher_on(planner, topic, type(message)).publish(message)
    hear(planner, *awaited)


def hear(planner, *awaited):
    def heard_in_turn():
        heard = iter(planner.heard)
        return all(any(message.startswith(start) for message in heard) for start in awaited)

    spin_until(planner, heard_in_turn)


def is_at(graph, index, *place):
    return math.dist((graph.state.x[index], graph.state.y[index], graph.state.z[index]), place) < 2


def order(graph, *words):
    return subprocess.run(
        [*COMMAND_LINE, "order", *words, "--namespace", graph.namespace], capture_output=True, text=True
    )


def fly_the_example(graph):
    example = EXAMPLES / "swap_planner.py"
    assert len(example.read_text().splitlines()) < 40
    command = [sys.executable, example, "--ros-args", "-r", f"__ns:={graph.namespace}"]
    subprocess.run(command, check=True, timeout=2 * PATIENCE_S)
    until(lambda: is_at(graph, 0, 140, 50, 35) and is_at(graph, 1, 20, 50, 35))


def test_the_example_swaps_two_drones(graph):
    fly_the_example(graph)


def test_rvizs_goal_keeps_the_height(graph, planner):
    send(planner, "goal_pose", pose(120, 30), "under way", "arrived")
    assert is_at(graph, 0, 120, 30, 35)


def test_a_path_is_followed_and_an_empty_one_cancels(graph, planner):
    send(
        planner,
        "D1/path",
        RosPath(poses=[pose(120 - step / 20, 30, 35) for step in range(400)]),
        "under way",
        "arrived",
    )
    assert is_at(graph, 0, 100, 30, 35)
    send(planner, "D1/path", RosPath(), "cancelled")


def test_a_stream_of_velocities_is_flown_until_it_ends(graph, planner):
    publisher = publisher_on(planner, "D1/cmd_vel", TwistStamped, qos_profile_sensor_data)
    north = TwistStamped(twist=Twist(linear=Vector3(y=4.0)))
    spin_until(planner, lambda: publisher.publish(north) or graph.state.y[0] > 45)
    hear(planner, "under way", "stale")
    until(lambda: abs(graph.state.vy[0]) < 0.1)


def test_a_malformed_goal_is_refused_and_told_why(planner):
    send(planner, "D1/goal_pose", pose(math.nan, 0), "refused: x is nan")


def test_the_command_line_sends_a_goal(graph):
    assert json.loads(order(graph, "goto", "D2", "-5", "40.5", "30", "--json").stdout)["accepted"]
    until(lambda: is_at(graph, 1, -5, 40.5, 30))


def test_each_drone_has_its_own_services(graph, planner):
    assert call(planner, Trigger, "D1/hold").success
    until(lambda: graph.state.standing.tolist() == [Standing.HOLD, Standing.FLY])
    send(planner, "D1/goal_pose", pose(100, 0), "refused: it is under the operator's hold")
    assert call(planner, Trigger, "D1/resume").success
    assert call(planner, Trigger, "D1/return_home").success
    assert call(planner, Trigger, "D2/land").success
    until(lambda: not graph.state.airborne.any())


def test_an_outside_publisher_of_intents_is_told_what_is_wrong(graph, planner):
    publisher = publisher_on(planner, INTENT.name, Float64MultiArray)

    def publish(x):
        intents, now_s = frames.Intents.zeros(2), graph.now_s
        intents.header, intents.x[1] = frames.Header(graph.client.info.run_id, RIVAL, round(10 * now_s), now_s), x
        publisher.publish(to_cdr(intents))

    until(lambda: publish(math.nan) or "MALFORMED_INTENTS" in graph.alarms)
    assert any("x of D2 is nan" in event.detail.get("message", "") for event in graph.events)
    until(lambda: publish(0) or "SECOND_PUBLISHER" in graph.alarms)
    later_s = graph.now_s + 5
    until(lambda: publish(0) or graph.now_s > later_s)
    assert "FOREIGN_MESSAGES" not in graph.alarms


def test_it_is_all_recorded_and_replays(graph):
    summary = graph.finish(signal.SIGINT)
    assert (summary["collisions"], summary["separation_losses"]) == (0, 0)
    run = open_run(graph.run)
    sources = {item.source for receipt in run.stream(RECEIPTS, Receipt) for item in receipt.submissions}
    assert sources == {"D1/goal_pose", "D2/goal_pose", "goal_pose", "D1/path", "D1/cmd_vel", "operator"}
    assert RIVAL in {intents.header.generation for intents in run.stream(INTENT, frames.Intents)}
    found = replay(run)
    assert found.difference is None
    assert [gap.generation for gap in found.gaps] == [RIVAL]


def test_the_example_swaps_two_drones_on_px4(tmp_path):
    try:
        find_px4(Px4Settings())
    except InputError:
        pytest.skip("PX4 is not installed: put px4 on PATH, or set REFLEX_PX4")
    arguments = ("--link", "sih", "--start", "--set", "px4.first_instance=60")
    with LiveGraph(tmp_path, EXAMPLES / "swap.yaml", *arguments) as graph:
        fly_the_example(graph)
        assert graph.finish()["separation_losses"] == 0


def stamped(message, seconds):
    message.header.stamp.sec = int(seconds)
    return message


@pytest.mark.parametrize(
    ("kind", "message", "fault"),
    [
        (GoalKind.POSE, pose(1, 2, 3, "odom"), "in the frame 'odom'"),
        (GoalKind.POSE, pose(1, 2, math.inf), "z is inf"),
        (GoalKind.POSE, pose(1, 2, orientation=Quaternion(w=math.nan)), "no quaternion"),
        (GoalKind.POSE, stamped(pose(1, 2), 80), "stale"),
        (GoalKind.POSE, stamped(pose(1, 2), 1.5e9), "stale"),
        (GoalKind.POSE, stamped(pose(1, 2), 99), None),
        (GoalKind.POSE, stamped(pose(1, 2, frame="/map"), 1.7e9), None),
        (GoalKind.PATH, RosPath(poses=[pose(0, 0), pose(9, 9, frame="base_link")]), "in the frame"),
        (GoalKind.PATH, RosPath(poses=[pose(0, 0), pose(0, -1e300), pose(1, 1)]), "y is -1e+300"),
        (GoalKind.PATH, RosPath(poses=[pose(0, 0), pose(9, 9)] * 101), "200 corners"),
        (GoalKind.PATH, RosPath(poses=[pose(0, 0)] * 5001), "5,000 points"),
        (GoalKind.VELOCITY, TwistStamped(twist=Twist(angular=Vector3(z=math.nan))), "turn rate is nan"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_a_message_may_hold(kind, message, fault):
    goal = read_goal("D1", kind, serialize_message(message), system_s=1.7e9, run_s=100, speed=1)
    assert fault in goal.fault if fault else goal.points == ((1, 2, None),)


def test_an_orientation_becomes_a_compass_heading():
    def heading(**turn):
        data = serialize_message(pose(0, 0, orientation=Quaternion(**turn)))
        return read_goal("D1", GoalKind.POSE, data, time.time(), 0, 1).heading

    assert heading(w=1.0) == 90
    assert heading(z=-2.0, w=2.0) == 180
    assert heading(w=0.0) is None
