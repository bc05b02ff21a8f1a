"""The fleet as PX4 instances, each with PX4's built-in simulator (SIH)."""

from launch import LaunchDescription
from reflex_supervisor.nodes.launching import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch("sih")
