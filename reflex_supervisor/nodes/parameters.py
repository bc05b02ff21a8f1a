"""A node's ROS parameters. The vehicle node's fix the run; every node shows them, read-only."""

from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.settings import Settings, override
from reflex_supervisor.runtime.live.options import NodeOptions, flatten, split_parameters

_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")


def read_parameters(node: Node) -> tuple[NodeOptions, dict[str, Any]]:
    given = node.get_parameters_by_prefix("")
    return split_parameters({name: item.value for name, item in given.items() if not name.startswith(_ROS_OWN)})


def show_parameters(node: Node, options: NodeOptions, overrides: dict[str, Any], settings: Settings) -> None:
    for name, value in overrides.items():
        if override(settings, {name: value}) != settings:
            raise InputError(f"{name} differs from the run's, which the vehicle node fixes; give it to that node")
    values = flatten(settings.model_dump(mode="json")) | flatten(options.model_dump(mode="json"))
    node.declare_parameters("", [(name, value) for name, value in values.items() if not node.has_parameter(name)])
    refusal = SetParametersResult(successful=False, reason="fixed for the run, so that it can be replayed")
    node.add_on_set_parameters_callback(lambda parameters: refusal)
