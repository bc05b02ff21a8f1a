"""Subscriptions and services that their node reads once a tick, instead of waking for each message.

rclpy's executor pays for every entity at every wake, so a topic for each drone, or a flood on one, would slow the tick.
"""

import time
from collections.abc import Iterator
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import QoSProfile


class _NeverExecuted(ReentrantCallbackGroup):  # type: ignore[misc]
    def can_execute(self, entity: Any) -> bool:
        return False


class PolledTopic:
    def __init__(self, node: Any, kind: type, name: str, qos: QoSProfile) -> None:
        self.name, self._depth = name, qos.depth
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        self._subscription = node.create_subscription(
            kind, name, lambda _: None, qos, callback_group=_NeverExecuted(), event_callbacks=quiet, raw=True
        )

    def take(self) -> Iterator[tuple[bytes, float]]:
        """Each waiting message's bytes, and when it arrived by the system's clock."""
        subscription = self._subscription
        for _ in range(self._depth):
            with subscription.handle:
                taken = subscription.handle.take_message(subscription.msg_type, True)
            if taken is None:
                return
            yield taken[0], (taken[1]["received_timestamp"] or time.time_ns()) / 1e9  # not every middleware notes it


def polled_service(node: Any, kind: type, name: str) -> Any:
    return node.create_service(kind, name, lambda _, response: response, callback_group=_NeverExecuted())


def take_call(service: Any) -> Any:
    """The header to answer with `service.send_response`, or None."""
    with service.handle:
        return service.handle.service_take_request(service.srv_type.Request)[1]
