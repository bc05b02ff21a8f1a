import pkgutil
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from reflex_supervisor import __version__
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.settings import Settings, load_settings
from reflex_supervisor.runtime.live.graph import GRAPH, NODES, VEHICLE, RestartPolicy, Sequel
from reflex_supervisor.runtime.live.network import absolute_namespace, discovery_range, middleware_environment
from reflex_supervisor.runtime.live.options import check_live, flatten, split_parameters

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    ("name", "status", "sequel"),
    [
        ("backstop", -9, Sequel.RESTART),
        ("vehicle", 1, Sequel.RESTART),
        ("backstop", 0, Sequel.NOTHING),
        ("vehicle", 0, Sequel.STOP_ALL),
        ("supervisor", 2, Sequel.STOP_ALL),
        ("viewer", 3, Sequel.NOTHING),
    ],
)
def test_only_a_crash_is_restarted(name, status, sequel):
    assert RestartPolicy().after_exit(NODES[name], status, 0) is sequel


@pytest.mark.parametrize(("every_s", "last"), [(5, Sequel.STOP_ALL), (15, Sequel.RESTART)])
def test_a_node_that_keeps_crashing_ends_the_run(every_s, last):
    policy = RestartPolicy()
    assert [policy.after_exit(VEHICLE, 1, crash * every_s) for crash in range(6)] == [Sequel.RESTART] * 5 + [last]


def test_every_entry_names_a_shell():
    pytest.importorskip("rclpy")
    assert all(callable(pkgutil.resolve_name(spec.shell).serve) for spec in GRAPH)


def test_the_watchdog_ends_a_stopped_process():
    code = (
        "import signal; from reflex_supervisor.runtime.live.process import Watchdog\n"
        "Watchdog().allow(0.3); signal.raise_signal(signal.SIGSTOP)"
    )
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == -signal.SIGKILL


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({}, "LOCALHOST"),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}, "SUBNET"),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "ROS_DISTRO": "jazzy"}, "LOCALHOST"),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF", "ROS_DISTRO": "jazzy"}, "OFF"),
        ({"REFLEX_DISCOVERY_RANGE": "SUBNET", "ROS_DISTRO": "jazzy"}, "SUBNET"),
    ],
)
def test_discovery_stays_on_localhost_unless_the_user_chose(environment, expected):
    assert discovery_range(environment) == expected


@pytest.mark.parametrize(
    ("environment", "middleware", "major", "variable"),
    [
        ({}, "rmw_fastrtps_cpp", 7, "FASTRTPS_DEFAULT_PROFILES_FILE"),
        ({}, "rmw_fastrtps_cpp", 9, "FASTDDS_DEFAULT_PROFILES_FILE"),
        ({}, "rmw_cyclonedds_cpp", 9, None),
        ({"ROS_STATIC_PEERS": "laptop"}, "rmw_fastrtps_cpp", 9, None),
        ({"FASTDDS_DEFAULT_PROFILES_FILE": "mine.xml"}, "rmw_fastrtps_cpp", 9, None),
    ],
)
def test_discovery_is_left_to_our_profile_only_where_that_applies(environment, middleware, major, variable):
    added = middleware_environment(environment, middleware, major)
    assert added["ROS_AUTOMATIC_DISCOVERY_RANGE"] == ("SYSTEM_DEFAULT" if variable else "LOCALHOST")
    assert variable is None or Path(added[variable]).is_file()


@pytest.mark.parametrize("environment", [{}, {"ROS_STATIC_PEERS": "laptop"}, {"REFLEX_DISCOVERY_RANGE": "SUBNET"}])
def test_discovery_never_waits_for_a_type_lookup(environment):
    added = middleware_environment(environment, "rmw_fastrtps_cpp", 9)
    profile = ElementTree.parse(added["FASTDDS_DEFAULT_PROFILES_FILE"])
    assert [part.text for part in profile.find(".//{*}property")] == ["fastdds.type_propagation", "disabled"]


@pytest.mark.parametrize("namespace", ["my fleet", "1st", "a//b", "flotte_é", "a" * 101])
def test_an_illegal_namespace_is_named(namespace):
    with pytest.raises(InputError, match="namespace"):
        absolute_namespace(namespace)


def test_settings_survive_the_trip_through_ros_parameters():
    incident = {"kind": "blackout", "drone": "D1", "at_s": 5}
    settings = load_settings(overrides={"faults.incidents": [incident], "speed": "max", "px4.path": "a: #b"})
    options, overrides = split_parameters(flatten(settings.model_dump(mode="json")) | {"start": True})
    assert options.start
    assert load_settings(overrides=overrides) == settings


def test_an_unquoted_off_still_means_off():
    assert split_parameters({"backstop": False, "px4.gui": False})[1] == {"backstop": "off", "px4.gui": False}


@pytest.mark.parametrize(
    ("settings", "start", "message"),
    [
        ({"link": "mavlink"}, True, "--start is refused"),
        ({"model": "jev", "speed": 2}, False, "real time"),
    ],
)
def test_what_a_live_graph_refuses(settings, start, message):
    with pytest.raises(InputError, match=message):
        check_live(Settings(**settings), start)


def test_the_ros_package_matches_the_python_one():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == __version__
    assert not (ROOT / "launch" / "__init__.py").exists(), "it would hide ROS's own launch module"
