"""Where a fleet's graph is found: its namespace, and how far discovery reaches."""

import re
from collections.abc import Mapping
from importlib.util import find_spec

from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.resources import shared_folder

RANGE_VARIABLE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
OWN_RANGE_VARIABLE = "REFLEX_DISCOVERY_RANGE"
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")  # renamed in Kilted
_KILTED_RCLPY = 9
_PEER_VARIABLES = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")
_TRANSPORTS_VARIABLE = "FASTDDS_BUILTIN_TRANSPORTS"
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


def middleware_environment(environment: Mapping[str, str], middleware: str, rclpy_major: int) -> dict[str, str]:
    """What to add to the environment while ROS starts. The Fast DDS profile says why shared memory is avoided."""
    chosen = discovery_range(environment)
    usual = {RANGE_VARIABLE: chosen, _TRANSPORTS_VARIABLE: environment.get(_TRANSPORTS_VARIABLE, "UDPv4")}
    if "fastrtps" not in middleware or any(map(environment.get, _PROFILE_VARIABLES)):
        return usual
    variable, config = _PROFILE_VARIABLES[rclpy_major >= _KILTED_RCLPY], shared_folder("config")
    if chosen != "LOCALHOST" or any(map(environment.get, _PEER_VARIABLES)):
        return usual | {variable: str(config / "fastdds_network.xml")}
    # Under ROS's own LOCALHOST, shared memory is added whatever the profile says.
    return {RANGE_VARIABLE: "SYSTEM_DEFAULT", variable: str(config / "fastdds_localhost.xml")}


def absolute_namespace(namespace: str | None) -> str:
    absolute = "/" + (namespace or "").strip("/")
    if absolute != "/" and not (re.fullmatch(r"(/[A-Za-z]\w*)+", absolute, re.ASCII) and len(absolute) <= 100):
        raise InputError(f"namespace '{namespace}': use up to 100 letters, digits and underscores, a letter first")
    return absolute
