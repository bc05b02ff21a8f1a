"""The rally points that PX4 keeps. Its straight return goes to any that is nearer than home."""

import contextlib

from mavsdk.plugins import mission_raw

from reflex_supervisor.vehicles.px4 import protocol
from reflex_supervisor.vehicles.px4.connection import Channel

_ATTEMPTS = 3  # MAVSDK also retries within each download

RallyPoints = tuple[tuple[float, float], ...]  # latitudes and longitudes


def read_rally_points(channel: Channel) -> RallyPoints | None:
    """Blocks. None if the vehicle does not give them."""
    plugin = mission_raw.MissionRaw(channel.system)
    try:
        for _ in range(_ATTEMPTS):
            with contextlib.suppress(mission_raw.MissionRawError):
                return tuple((item.x / 1e7, item.y / 1e7) for item in plugin.download_rallypoints())
        return None
    finally:
        plugin.destroy()


def clear_rally_points(channel: Channel) -> RallyPoints | None:
    """Blocks, and returns those that are left. The mission and the fence stay."""
    for _ in range(_ATTEMPTS):
        channel.send(protocol.clear_rally_points())
        if (left := read_rally_points(channel)) == ():
            break
    return left
