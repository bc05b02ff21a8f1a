"""The fleet in the kinematic simulator."""

from launch import LaunchDescription
from reflex_supervisor.nodes.launching import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch("kinematic")
