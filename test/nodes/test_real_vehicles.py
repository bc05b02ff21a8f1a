"""The rules for real vehicles, on the whole graph, with the test autopilot speaking MAVLink."""

import contextlib
import re
import signal
import time
from dataclasses import replace

import pytest
import yaml
from live_graph import PATIENCE_S, LiveGraph, call, is_alive, until
from std_srvs.srv import Trigger

pytest.importorskip("mavsdk")

from vehicles.px4.rig import field, on_pad
from vehicles.px4.udp_autopilot import UdpAutopilot

from reflex_supervisor.core.goals import Goal, GoalKind
from reflex_supervisor.core.submissions import new_submission
from reflex_supervisor.core.topics import STATE
from reflex_supervisor.nodes.bus import Bus
from reflex_supervisor.recording.reader import open_run


@pytest.fixture
def autopilot_and_graph(tmp_path, port):
    vehicles = [{"name": "D1", "system_id": 1, "url": f"udpin://127.0.0.1:{port}"}]
    (tmp_path / "fleet.yaml").write_text(yaml.dump({"energy": {"hover_drain": 0.05}, "vehicles": vehicles}))
    (tmp_path / "site.yaml").write_text(field().to_yaml())
    arguments = (tmp_path / "site.yaml", "--link", "mavlink", "--fleet", tmp_path / "fleet.yaml")
    radio = UdpAutopilot(on_pad((0, 0)), 1, port)
    radio.start()
    try:
        with LiveGraph(tmp_path, *arguments, environment={"REFLEX_OPERATOR_TOKEN": ""}) as graph:
            yield radio.autopilot, graph
    finally:
        radio.stop()


def printed_token(graph):
    return re.search(r"token, needed to launch: (\S+)", graph.log)[1]


def test_only_the_token_arms_and_the_first_ctrl_c_lands(autopilot_and_graph):
    autopilot, graph = autopilot_and_graph
    with contextlib.closing(Bus("tool", graph.namespace)) as tool:
        bare = call(tool, Trigger, "fleet/start")
    assert not bare.success
    assert "token" in bare.message
    assert not graph.order("start", token="not the operator's token")["accepted"]
    graph.fly_on(1)
    assert not autopilot.armed

    assert graph.order("start", token=printed_token(graph))["accepted"]
    until(lambda: autopilot.position[2] > 1)
    graph.finish(signal.SIGINT)
    assert autopilot.position[2] == pytest.approx(0, abs=0.1)
    assert "landing the fleet under the backstop" in graph.log
    *_, (_, last_state) = open_run(graph.run).messages(STATE)
    assert not last_state.airborne.any(), "the landing is recorded to its end"
    token = printed_token(graph).encode()
    assert not [path for path in graph.run.rglob("*") if path.is_file() and token in path.read_bytes()]


def test_only_the_token_allows_goals_and_a_second_ctrl_c_quits_in_the_air(autopilot_and_graph):
    _, graph = autopilot_and_graph
    assert graph.order("start", token=printed_token(graph))["accepted"]
    until(lambda: graph.state.z[0] > 5)

    def submit(kind, *points, token=""):
        claiming_trust = replace(new_submission("a node", Goal("D1", kind, points)), trusted=True)
        return graph.client.send(claiming_trust, token, PATIENCE_S).result().detail

    assert "token" in submit(GoalKind.ALLOW, token="not the operator's token")["message"]
    assert "not allowed" in submit(GoalKind.POSE, (30, 0, None), token=printed_token(graph))["message"]
    assert submit(GoalKind.ALLOW, token=printed_token(graph))["accepted"]
    assert submit(GoalKind.POSE, (30, 0, None))["accepted"]
    graph.process.send_signal(signal.SIGINT)
    until(lambda: "a further Ctrl-C quits at once" in graph.log)
    time.sleep(0.6)  # a quicker one would count as the same
    graph.finish(signal.SIGINT)
    assert "quitting with D1 in the air. Each stops at its last target" in graph.log
    assert not any(map(is_alive, graph.pids()))
