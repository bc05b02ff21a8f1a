"""Whole runs of `up`, from the command line to the run folder."""

import json
import resource
import signal
import subprocess
import uuid
from collections import defaultdict
from contextlib import closing

import psutil
import pytest
from live_graph import COMMAND_LINE, LiveGraph, is_alive, until

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.topics import COMMAND, DECISIONS, INTENT, STATE
from reflex_supervisor.core.vocabulary import Cause
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.runtime.live.options import NodeOptions
from reflex_supervisor.runtime.live.plan import LaunchPlan, LaunchRequest


def seqs_by_sender(folder):
    seqs = defaultdict(list)
    for topic, frame in open_run(folder).messages(STATE, INTENT, COMMAND):
        seqs[topic.name, frame.header.generation].append(frame.header.seq)
    return seqs


def test_a_run_at_full_speed_is_recorded_whole(tmp_path):
    with LiveGraph(tmp_path, "stress", "--start", "--minutes", "2", "--speed", "max") as graph:
        summary = graph.finish(None)
        assert not any(map(is_alive, graph.pids()))
    assert 120 <= summary["sim_seconds"] < 135
    assert summary["missions"] > 0
    assert (summary["collisions"], summary["separation_losses"], summary["frames_missed"]) == (0, 0, 0)
    assert json.loads((graph.run / "summary.json").read_text()) == summary
    run = open_run(graph.run)
    assert run.complete
    assert run.info.live
    assert all(seqs == list(range(len(seqs))) for seqs in seqs_by_sender(graph.run).values())
    decisions = sum(summary["decisions"].values()) + summary["discarded_answers"]
    assert sum(1 for _ in run.messages(DECISIONS)) == decisions > 100


def test_the_flight_survives_each_node_being_killed_and_a_full_disk(tmp_path):
    with LiveGraph(tmp_path, "stress", "--start", "--speed", "20") as graph:

        def in_conflict():
            return (graph.commands.cause == Cause.TRAFFIC).any() and graph.state.airborne.sum() > 1

        for node, number in [
            ("backstop", signal.SIGSTOP),
            ("supervisor", signal.SIGKILL),
            ("vehicle", signal.SIGKILL),
            ("recorder", signal.SIGKILL),
        ]:
            until(in_conflict)
            graph.restart(node, number)
            graph.fly_on(10)
            until(lambda: abs(graph.state.vx).max() > 5)
        graph.fly_on(20)
        resource.prlimit(graph.pid("recorder"), resource.RLIMIT_FSIZE, (0, 0))
        until(lambda: "RECORDING_STOPPED" in graph.alarms)
        graph.fly_on(10)
        summary = graph.finish(signal.SIGTERM, status=1)  # its recording was cut short
    assert (summary["collisions"], summary["separation_losses"]) == (0, 0)
    assert "recording stopped" in summary["recording_error"]
    assert "backstop: overrun: " in graph.log
    seqs = seqs_by_sender(graph.run)
    assert sorted(name for name, _ in seqs) == sorted([STATE.name, INTENT.name, COMMAND.name] * 2)
    assert all(taken == sorted(set(taken)) for taken in seqs.values())
    times_s = [state.header.time_s for _, state in open_run(graph.run).messages(STATE)]
    assert times_s == sorted(times_s)
    assert len(times_s) >= round(times_s[-1] * 10) - 1, "the restarted recorder fetched what it had missed"
    assert len(list((graph.run / "bag").glob("*.mcap"))) == 2


def test_simulators_outlive_the_bridge_but_not_a_killed_launcher(tmp_path, test_autopilot_build, port):
    pytest.importorskip("mavsdk")
    arguments = ("stress", "--start", "--drones", "1", "--link", "sih", "--px4", test_autopilot_build)
    with LiveGraph(tmp_path, *arguments, "--set", f"px4.port={port}") as graph:
        until(lambda: graph.state.airborne.all())
        started = psutil.Process(graph.process.pid).children(recursive=True)
        assert any("udp_autopilot" in " ".join(process.cmdline()) for process in started)
        graph.restart("vehicle", signal.SIGKILL)
        until(lambda: graph.state.z[0] > 20 and graph.now_s - graph.state.time_s[0] < 1)
        graph.process.kill()
        until(lambda: not any(map(is_alive, [*graph.pids(), *(process.pid for process in started)])))
    assert open_run(graph.run).complete
    assert (graph.run / "summary.json").exists()


def test_two_runs_never_share_a_namespace(monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", uuid.uuid4().hex)  # no node starts; it only keeps the lock to this test
    options, said = NodeOptions(record=False, dashboard=False), []
    with closing(LaunchPlan(LaunchRequest(options, Settings()), said.append)) as first:
        with closing(LaunchPlan(LaunchRequest(options, Settings()), said.append)) as second:
            assert (first.namespace, second.namespace) == ("/", "/run2")
            assert said[-1].endswith("order start --namespace /run2")
        for request in (
            LaunchRequest(options, Settings(), namespace="/"),
            LaunchRequest(options, Settings(link="mavlink")),
        ):
            with pytest.raises(InputError, match="another run on this machine has the namespace /"):
                LaunchPlan(request, said.append)
    with closing(LaunchPlan(LaunchRequest(options, Settings()), said.append)) as rerun:
        assert rerun.namespace == "/"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["stres"], "did you mean 'stress'"),
        (["stress", "--link", "mavlink", "--start"], "--start is refused"),
        (["stress", "--nodes", "backstp"], "did you mean 'backstop'"),
    ],
)
def test_bad_input_starts_nothing(tmp_path, arguments, message):
    result = subprocess.run([*COMMAND_LINE, "up", *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert message in result.stderr
    assert not list(tmp_path.iterdir())
