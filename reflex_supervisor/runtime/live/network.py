"""Where a fleet's graph is found: its namespace, and how far discovery reaches."""

import re
from collections.abc import Mapping
from importlib.util import find_spec

from reflex_supervisor.core.errors import InputError, RunError

RANGE_VARIABLE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
OWN_RANGE_VARIABLE = "REFLEX_DISCOVERY_RANGE"
_RANGES = ("LOCALHOST", "SUBNET", "OFF", "SYSTEM_DEFAULT")


def require_ros() -> None:
    if find_spec("rclpy") is None:
        raise RunError("this needs ROS 2: source an installation, or pip install 'reflex_supervisor[ros]'")


def discovery_range(environment: Mapping[str, str]) -> str:
    """ROS's setup script exports SUBNET unasked, so in a sourced shell that value is nobody's choice."""
    inherited = environment.get(RANGE_VARIABLE)
    if inherited == "SUBNET" and "ROS_DISTRO" in environment:
        inherited = None
    chosen = environment.get(OWN_RANGE_VARIABLE) or inherited or "LOCALHOST"
    if chosen not in _RANGES:
        raise InputError(f"the discovery range '{chosen}' does not exist; choose from {', '.join(_RANGES)}")
    return chosen


def absolute_namespace(namespace: str | None) -> str:
    absolute = "/" + (namespace or "").strip("/")
    if absolute != "/" and not (re.fullmatch(r"(/[A-Za-z]\w*)+", absolute, re.ASCII) and len(absolute) <= 100):
        raise InputError(f"namespace '{namespace}': use up to 100 letters, digits and underscores, a letter first")
    return absolute
