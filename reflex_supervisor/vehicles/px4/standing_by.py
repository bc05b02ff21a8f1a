"""Keeps the data links alive while a restarted link gets ready, which takes a minute if it must compile."""

import contextlib
import math
import threading
import time
from collections.abc import Iterator

from reflex_supervisor.vehicles.px4.connection import Connection
from reflex_supervisor.vehicles.px4.fleet import Checkpoint

_DRAIN_DOUBT = 1.25


def affordable_wait_s(run: Checkpoint) -> float:
    """From the checkpoint on, until the first drone has only the battery for its failsafe's wait and landing."""
    scenario, waits_s = run.info.scenario, [math.inf]
    wind_factor = max((zone.drain_factor for zone in scenario.map.wind_zones), default=1)
    terrain = scenario.map.terrain
    depth_m = terrain.error + terrain.filled if terrain else -run.info.ground_m
    for drone, limits, described in zip(run.motion.rows, run.info.limits, scenario.drones, strict=True):
        if drone.airborne:
            drain = _DRAIN_DOUBT * wind_factor * (1 + drone.extra_drain) * scenario.energy_of(described).hover_drain
            descent_s = (scenario.map.ceiling + depth_m) / limits.descent + limits.landing_s
            failsafe_s = limits.link_loss_s + limits.failsafe_hold_s + descent_s
            waits_s.append((drone.battery - limits.empty_battery) / drain - failsafe_s)
    return float(min(waits_s))


@contextlib.contextmanager
def standing_by(run: Checkpoint) -> Iterator[None]:
    """The drones wait at their targets. Nobody watches their batteries, so when those run low we fall silent."""
    settings = run.info.settings
    speed = settings.speed if isinstance(settings.speed, float) else 1.0
    remaining_s = affordable_wait_s(run) / speed - (time.monotonic() - run.stepped_wall_s)
    with contextlib.ExitStack() as connections:
        if remaining_s > 0 and not settings.px4.shadow:
            for url in dict.fromkeys(vehicle.url for vehicle in run.addresses):  # each sends heartbeats by itself
                connections.callback(Connection(url, as_ground_station=True).close)
        timer = threading.Timer(min(remaining_s, threading.TIMEOUT_MAX), connections.close)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
