"""The launch files under the real `ros2 launch`."""

import shutil
import signal
import subprocess
from importlib.util import find_spec

import pytest
from live_graph import LiveGraph, is_alive, until

from reflex_supervisor.core.resources import shared_folder
from reflex_supervisor.recording.reader import open_run

pytestmark = pytest.mark.skipif(
    not (find_spec("launch_ros") and shutil.which("ros2")), reason="needs a ROS installation with `ros2 launch`"
)


def launch_command(name, *arguments):
    return ["ros2", "launch", shared_folder("launch") / f"{name}.launch.py", *arguments]


class LaunchedGraph(LiveGraph):
    def command_line(self, arguments):
        fixed = (f"out:={self.run}", f"namespace:={self.namespace}", "no_dashboard:=true")
        return launch_command("kinematic", *fixed, *arguments)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_launch_restarts_a_node_and_leaves_none_behind(tmp_path, number):
    with LaunchedGraph(tmp_path, "start:=true", "drones:=2", "backstop:=off", "set:=decisions.deadline_s=2") as graph:
        settings = graph.client.info.settings
        assert (settings.drones, settings.backstop, settings.decisions.deadline_s) == (2, "off", 2)
        until(lambda: graph.state.airborne.all())
        graph.restart("supervisor", signal.SIGKILL)
        graph.process.send_signal(number)
        until(lambda: not any(map(is_alive, graph.pids())))
    assert open_run(graph.run).complete


@pytest.mark.parametrize(
    ("name", "argument", "message"),
    [("real", "start:=true", "--start is refused"), ("real", "shadw:=true", "did you mean 'shadow'")],
)
def test_bad_arguments_start_nothing(tmp_path, name, argument, message):
    result = subprocess.run(launch_command(name, argument), cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2
    assert message in result.stderr
    assert "process started" not in result.stdout
