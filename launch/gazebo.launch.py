"""The fleet as PX4 instances flying x500 models in Gazebo."""

from launch import LaunchDescription
from reflex_supervisor.nodes.launching import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch("gazebo")
