"""What operators, ROS tools and strangers meet in a running graph. The tests share one, and run in order."""

import contextlib
import json
import math
import os
import signal
import subprocess
import sys

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from live_graph import COMMAND_LINE, LiveGraph, call, is_alive, spin_until, until
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import BatteryState, NavSatFix
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from reflex_supervisor.core.records import Event, EventKind, Order, OrderKind
from reflex_supervisor.core.topics import COMMAND, EVENTS, ORDER, STATE, TOPICS
from reflex_supervisor.core.vocabulary import Standing
from reflex_supervisor.nodes.bus import Bus
from reflex_supervisor.nodes.middleware import kept
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.recording.wire import ARRAY_TYPE, ros_type, to_cdr
from reflex_supervisor.runtime.live.clock import Pace

pytestmark = pytest.mark.xdist_group("running graph")


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    arguments = ("clear", "--drones", "3", "--speed", "3", "--set", "decisions.deadline_s=2")
    with LiveGraph(tmp_path_factory.mktemp("graph"), *arguments) as graph:
        yield graph


@pytest.fixture(scope="module")
def tool(graph):
    """A plain ROS node, as a user's own would be."""
    with contextlib.closing(Bus("tool", graph.namespace)) as bus:
        yield bus


def receive(tool, kind, name, qos=10, wanted=lambda message: True):
    received = []
    subscription = tool.node.create_subscription(kind, name, received.append, qos)
    message = spin_until(tool, lambda: next(filter(wanted, received), None))
    tool.node.destroy_subscription(subscription)
    return message


def test_nothing_launches_before_the_operator_says_so(graph, tool):
    assert call(tool, Trigger, "fleet/resume").message.startswith("resume: 0 of 3")
    graph.fly_on(1.5)
    assert not graph.state.airborne.any()
    assert call(tool, Trigger, "fleet/start").success
    until(lambda: graph.state.airborne.all())


def test_one_drone_is_held_and_resumed(graph):
    command = [*COMMAND_LINE, "order", "hold", "D2", "--namespace", graph.namespace, "--json"]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["accepted"]
    until(lambda: graph.state.standing.tolist() == [Standing.FLY, Standing.HOLD, Standing.FLY])
    assert graph.order("resume", "D2")["accepted"]
    until(lambda: (graph.state.standing == Standing.FLY).all())
    assert not graph.order("land", "D22")["accepted"]


def test_a_pause_stops_time_but_not_orders(graph):
    bus = graph.client.bus
    bus.request_pace(Pace(3, paused=True))
    until(lambda: bus.pace.paused)
    assert graph.order("hold", "D1")["accepted"]
    paused_s, heard_s = graph.now_s, bus.heard_s[COMMAND]
    until(lambda: bus.heard_s[COMMAND] > heard_s + 1)
    assert graph.order("resume", "D1")["accepted"]
    assert graph.now_s == graph.commands.header.time_s == paused_s
    bus.request_pace(Pace(4))
    graph.fly_on(1)
    assert bus.pace == Pace(4)


@pytest.mark.parametrize("qos", [10, qos_profile_sensor_data], ids=["reliable", "best effort"])
def test_viewer_topics_reach_either_kind_of_subscriber(graph, tool, qos):
    odometry = receive(tool, Odometry, "D3/odom", qos)
    assert (odometry.header.frame_id, odometry.child_frame_id) == ("map", "D3/base_link")
    assert odometry.pose.pose.position.z > 0
    labels = [marker.text for marker in receive(tool, MarkerArray, "markers/fleet", qos).markers if marker.text]
    assert [label.split()[0] for label in labels] == ["D1", "D2", "D3"]


def test_typed_topics_keep_to_their_types_units(graph, tool):
    battery = receive(tool, BatteryState, "D1/battery_state")
    assert 0.5 < battery.percentage < 1
    assert math.isnan(battery.voltage)
    assert receive(tool, NavSatFix, "D1/global_position").latitude == pytest.approx(47.399, abs=0.003)
    assert "pads" in [marker.ns for marker in receive(tool, MarkerArray, "markers/map", kept(1)).markers]
    assert receive(tool, Clock, "clock", qos_profile_sensor_data).clock.sec == pytest.approx(graph.now_s, abs=30)


def test_every_node_shows_the_settings_and_refuses_a_change(tool):
    asked = GetParameters.Request(names=["decisions.deadline_s", "model"])
    for node in ("vehicle", "backstop"):
        deadline, model = call(tool, GetParameters, f"{node}/get_parameters", asked).values
        assert (deadline.double_value, model.string_value) == (2, "scripted")
    change = SetParameters.Request(parameters=[Parameter("backstop", value="off").to_parameter_msg()])
    assert not call(tool, SetParameters, "backstop/set_parameters", change).results[0].successful


def test_a_played_bag_and_garbage_move_nothing(graph, tool):
    played = list(open_run(graph.run).messages())
    played += [(ORDER, Order("new", OrderKind.LAND)), (EVENTS, Event(EventKind.COLLISION, graph.now_s, ("D1", "D2")))]
    assert graph.order("hold")["accepted"]
    graph.fly_on(8)
    held = graph.state
    kinds = {topic: Float64MultiArray if ros_type(topic) == ARRAY_TYPE else String for topic in TOPICS}
    players = {topic: tool.node.create_publisher(kind, topic.name, kept(100)) for topic, kind in kinds.items()}
    spin_until(tool, lambda: players[COMMAND].get_subscription_count() > 2 and players[ORDER].get_subscription_count())
    for topic, message in played:
        players[topic].publish(to_cdr(message))
    players[STATE].publish(Float64MultiArray(data=[math.nan] * 40))
    for text in ("", "[]", "{", json.dumps({"run_id": graph.client.info.run_id, "kind": "explode"})):
        players[ORDER].publish(String(data=text))
    until(lambda: "FOREIGN_MESSAGES" in graph.alarms)
    graph.fly_on(3)
    for player in players.values():
        tool.node.destroy_publisher(player)
    now = until(lambda: (state := graph.state).header.time_s > held.header.time_s and state)
    assert (now.standing == Standing.HOLD).all()
    assert abs(now.x - held.x).max() + abs(now.y - held.y).max() < 0.5
    assert graph.order("resume")["accepted"]


def test_a_second_backstop_stands_by_and_takes_over(graph, tool):
    def diagnosed(name, text):
        def wanted(array):
            return array.status[0].name == f"{graph.namespace}/{name}" and text in array.status[0].message

        return receive(tool, DiagnosticArray, "/diagnostics", wanted=wanted).status[0]

    first, pid = graph.state.header.peer_generation, graph.pid("backstop")
    command = [sys.executable, "-m", "reflex_supervisor.nodes", "backstop", "--ros-args", "-r"]
    with subprocess.Popen([*command, f"__ns:={graph.namespace}", "-r", "__node:=spare"]) as spare:
        try:
            diagnosed("spare", "standing by")
            assert graph.state.header.peer_generation == graph.commands.header.generation == first
            os.kill(pid, signal.SIGTERM)  # asked to leave, it is not restarted
            until(lambda: graph.state.header.peer_generation not in (first, 0))
            assert graph.order("hold")["accepted"]
        finally:
            spare.terminate()
    assert diagnosed("vehicle", COMMAND.name).level == DiagnosticStatus.STALE
    until(lambda: f"nothing on {graph.namespace}/{COMMAND.name} for" in graph.log)


def test_ctrl_c_leaves_a_whole_run_and_no_process(graph):
    summary = graph.finish(signal.SIGINT)
    assert not any(map(is_alive, graph.pids()))
    assert summary["collisions"] == 0
    assert open_run(graph.run).complete
    assert "Traceback" not in graph.log
