"""The rally points that PX4 keeps. Its straight return goes to any that is nearer than home."""

import contextlib
import time

from mavsdk.plugins import mission_raw

from reflex_supervisor.vehicles.px4 import protocol
from reflex_supervisor.vehicles.px4.connection import Channel

_ATTEMPTS = 5  # MAVSDK also retries within each download
_COUNT_S = 2.0  # for the count to reach our own listener

RallyPoints = tuple[tuple[float, float], ...]  # latitudes and longitudes


def read_rally_points(channel: Channel) -> RallyPoints | None:
    """Blocks. None if the vehicle does not give them."""
    plugin = mission_raw.MissionRaw(channel.system)
    channel.stored_items.pop(protocol.RALLY_POINTS, None)
    try:
        for _ in range(_ATTEMPTS):
            with contextlib.suppress(mission_raw.MissionRawError):
                items = plugin.download_rallypoints()
                # MAVSDK takes any count for its answer, and a slow radio may still be repeating the fence's.
                if len(items) == _counted(channel):
                    return tuple((item.x / 1e7, item.y / 1e7) for item in items)
        return None
    finally:
        plugin.destroy()


def _counted(channel: Channel) -> int | None:
    deadline_s = time.monotonic() + _COUNT_S
    while protocol.RALLY_POINTS not in channel.stored_items and time.monotonic() < deadline_s:
        time.sleep(0.02)
    return channel.stored_items.get(protocol.RALLY_POINTS)


def clear_rally_points(channel: Channel) -> RallyPoints | None:
    """Blocks, and returns those that are left. The mission and the fence stay."""
    for _ in range(_ATTEMPTS):
        channel.send(protocol.clear_rally_points())
        if (left := read_rally_points(channel)) == ():
            break
    return left
