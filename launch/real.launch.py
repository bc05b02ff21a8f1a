"""Real vehicles over MAVLink, from a fleet file. Nothing arms without the operator's token."""

from launch import LaunchDescription
from reflex_supervisor.nodes.launching import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch("mavlink")
