"""The graph as a `ros2 launch` description. The files in launch/ only choose the link."""

import atexit
import difflib
import functools
import shlex
import sys
import time
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.utilities import prefix_namespace
from pydantic import Field

from launch import LaunchContext, LaunchDescription
from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.input_files import Strict, user_path, validate
from reflex_supervisor.core.resources import shared_folder
from reflex_supervisor.core.settings import load_settings, parse_assignments
from reflex_supervisor.runtime.live.address import LOOPBACK
from reflex_supervisor.runtime.live.graph import (
    GRACE_S,
    LONGEST_LANDING_S,
    NodeSpec,
    RestartPolicy,
    Sequel,
    describe_exit,
)
from reflex_supervisor.runtime.live.options import NodeOptions
from reflex_supervisor.runtime.live.plan import LaunchPlan, LaunchRequest

# Launch argument: the setting that it names, and its description. Left empty, the settings file or default holds.
_SETTINGS = {
    "model": ("model", "scripted, jev, random, hostile, nli or none"),
    "adviser": ("adviser", "off, scripted or openrouter"),
    "backstop": ("backstop", "authority, reactive or off"),
    "rules": ("rules", "standard or report"),
    "vehicle": ("vehicle", "kinematic profile: ideal or px4"),
    "minutes": ("minutes", "from the launch of the fleet"),
    "seed": ("seed", "of the stand-in models, the faults and a generated scenario"),
    "drones": ("drones", "keep the first N drones, or size a generated scenario"),
    "speed": ("speed", "a multiple of real time, or max"),
    "px4": ("px4.path", "a PX4 executable or build folder"),
    "fleet": ("px4.fleet", "the fleet file of real vehicles"),
    "shadow": ("px4.shadow", "true: watch, decide and log, and send no command"),
    "gui": ("px4.gui", "true: show Gazebo's window"),
}
_OTHERS = {
    "scenario": "a built-in scenario's name, or a YAML file; default: stress",
    "config": "a YAML file of settings",
    "set": "any other settings, as KEY=VALUE with spaces between",
    "out": "the run folder; default: a new one under runs/",
    "no_record": "true: write nothing",
    "start": "true: launch without waiting for the operator; refused with real vehicles",
    "namespace": "of the fleet's nodes, topics and services",
    "nodes": "those to start on this machine, with commas between; default: all",
    "port": "of the dashboard; default: 8780, or the next free one",
    "host": "the address that the dashboard listens on; default: 127.0.0.1",
    "no_dashboard": "true: serve no web page",
    "rviz": "true: open RViz with the fleet's layout",
}


class _Switches(Strict):
    start: bool = False
    no_record: bool = False
    no_dashboard: bool = False
    rviz: bool = False
    host: str = Field(default=LOOPBACK, min_length=1)
    port: int | None = Field(default=None, ge=0, le=65535)


def describe_launch(link: str) -> LaunchDescription:
    descriptions = _OTHERS | {name: description for name, (_, description) in _SETTINGS.items()}
    arguments = [DeclareLaunchArgument(name, default_value="", description=text) for name, text in descriptions.items()]
    return LaunchDescription([*arguments, OpaqueFunction(function=_start, args=[link])])


def _start(context: LaunchContext, link: str) -> list[Any]:
    given = {name: value for name in (*_OTHERS, *_SETTINGS) if (value := context.launch_configurations[name])}
    try:
        _refuse_misspelt(context.argv)
        switches = validate(
            _Switches, {name: given[name] for name in _Switches.model_fields if name in given}, "launch"
        )
        namespace = prefix_namespace(context.launch_configurations.get("ros_namespace"), given.get("namespace"))
        plan = LaunchPlan(_request(link, given, switches, namespace), functools.partial(print, flush=True))
    except (InputError, RunError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    atexit.register(plan.close)
    policy = RestartPolicy()
    return [*(_node(plan, spec, policy) for spec in plan.specs), *([_rviz(plan)] if switches.rviz else [])]


def _request(link: str, given: dict[str, str], switches: _Switches, namespace: str | None) -> LaunchRequest:
    named = {setting: given[name] for name, (setting, _) in _SETTINGS.items() if name in given}
    try:
        assignments = parse_assignments(shlex.split(given.get("set", "")))
    except ValueError as error:
        raise InputError(f"set: {error}") from None
    config = user_path(given["config"]) if "config" in given else None
    options = NodeOptions(
        scenario=given.get("scenario", "stress"),
        out=user_path(given["out"]) if "out" in given else None,
        start=switches.start,
        record=not switches.no_record,
        dashboard=not switches.no_dashboard,
        host=switches.host,
        port=switches.port,
    )
    return LaunchRequest(
        options, load_settings(config, assignments | named | {"link": link}), namespace, given.get("nodes")
    )


def _refuse_misspelt(argv: list[str]) -> None:
    """`ros2 launch` ignores unknown arguments, and `shadw:=true` must not fly a fleet."""
    known = [*_OTHERS, *_SETTINGS]
    for name in (argument.partition(":=")[0] for argument in argv):
        close = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.8)
        if close and name not in known:
            raise InputError(f"there is no launch argument '{name}'; did you mean '{close[0]}'?")


def _node(plan: LaunchPlan, spec: NodeSpec, policy: RestartPolicy) -> Node:
    def after_exit(event: Any, context: LaunchContext) -> list[Any]:
        # launch's own `respawn` would also restart a node that has finished, or has refused its input.
        sequel = policy.after_exit(spec, event.returncode, time.monotonic())
        if context.is_shutdown or sequel is Sequel.NOTHING:
            return []
        if sequel is Sequel.RESTART:
            return [_node(plan, spec, policy)]
        return [Shutdown(reason=describe_exit(spec, event.returncode))]

    return Node(
        executable=sys.executable,  # pip and colcon put scripts in different places; the module is always found
        arguments=plan.arguments(spec),
        exec_name=spec.name,
        namespace=plan.namespace,
        additional_env=plan.environment,
        output="screen",
        on_exit=after_exit,
        sigterm_timeout=str(GRACE_S + (LONGEST_LANDING_S if plan.real else 0)),
    )


def _rviz(plan: LaunchPlan) -> Node:
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=plan.namespace,
        arguments=["-d", str(shared_folder("config") / "fleet.rviz")],
        parameters=[{"use_sim_time": not plan.real}],
        remappings=[("/tf", "tf"), ("/clock", "clock")],
    )
