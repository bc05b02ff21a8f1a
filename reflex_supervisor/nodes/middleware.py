"""Starts ROS, and turns the topic table's kinds of delivery into QoS."""

import os
from collections.abc import Sequence
from importlib import metadata
from typing import Any

import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from reflex_supervisor.core.topics import ORDER, RECORDS_KEPT, Topic
from reflex_supervisor.runtime.live.network import middleware_environment

# Publishers keep this many messages, so that a recorder that starts late or restarts misses none.
KEPT = {"live": 600, "log": RECORDS_KEPT, "latched": 1}


def start_node(name: str, namespace: str | None, ros_arguments: Sequence[str]) -> Any:
    """In a context of its own, and leaving signals and the environment as they were."""
    major = int(metadata.version("rclpy").partition(".")[0])
    added = middleware_environment(os.environ, rclpy.get_rmw_implementation_identifier(), major)
    before = {variable: os.environ[variable] for variable in added if variable in os.environ}
    os.environ.update(added)
    try:
        context = rclpy.Context()
        # No log file: writing one could stall a tick, and fails on a full disk.
        arguments = ["--ros-args", "--disable-external-lib-logs", "--", *ros_arguments]
        rclpy.init(args=arguments, context=context, signal_handler_options=SignalHandlerOptions.NO)
        return rclpy.create_node(
            name, context=context, namespace=namespace, automatically_declare_parameters_from_overrides=True
        )
    finally:
        for variable in added:
            del os.environ[variable]
        os.environ.update(before)


def kept(depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def subscriber_qos(topic: Topic, lossless: bool) -> QoSProfile:
    if topic.delivery == "live" and not lossless:
        # A reliable reader would hold new frames back until a lost one is resent, which can take seconds.
        return QoSProfile(depth=8, reliability=ReliabilityPolicy.BEST_EFFORT)
    return kept(KEPT[topic.delivery]) if lossless and topic is not ORDER else QoSProfile(depth=KEPT["log"])
