"""Where PX4's messages keep the fields that we read, for bags that store no definitions, as Humble's do not.

The offsets are those of the `px4_msgs` releases 1.13 to 1.18. Only a message's length tells them apart.
"""

from typing import Any

import numpy as np

from reflex_supervisor.logs.px4_topics import GLOBAL, LOCAL, ODOMETRY

_CDR_HEADER = 4
_Fields = dict[str, tuple[str, int]]  # a numpy type and an offset


def _run(kind: str, offset: int, names: str) -> _Fields:
    return {name: (kind, offset + place * np.dtype(kind).itemsize) for place, name in enumerate(names.split())}


def _local(global_flags: int, reference: int, accuracy: int) -> _Fields:
    motion = _run("u1", 16, "xy_valid z_valid") | _run("<f4", 20, "x y z") | _run("<f4", 52, "vx vy vz")
    earth = _run("u1", global_flags, "xy_global z_global") | _run("<f8", reference, "ref_lat ref_lon")
    return motion | earth | _run("<f4", reference + 16, "ref_alt") | _run("<f4", accuracy, "eph epv")


_QUATERNION = "q[0] q[1] q[2] q[3]"
_NEWEST_LOCAL = 216  # bytes, from 1.16 on
_BY_LENGTH: dict[str, dict[int, _Fields]] = {
    LOCAL: {
        180: _local(110, 120, 148),
        184: _local(110, 120, 148),
        200: _local(124, 136, 164),
        _NEWEST_LOCAL: _local(124, 136, 176),
    },
    ODOMETRY: dict.fromkeys((114, 261), _run("<f4", 20, f"x y z {_QUATERNION}")),
    GLOBAL: dict.fromkeys((62, 70), _run("<f8", 16, "lat lon") | _run("<f4", 32, "alt")),
    "vehicle_attitude": {49: _run("<f4", 16, _QUATERNION)},
    "vehicle_land_detected": dict.fromkeys((19, 20), _run("u1", 11, "landed")),
}


def layout_of(topic: str, length: int, local_length: int | None) -> np.dtype[Any] | None:
    """For a CDR message of this length. The battery's layout changed and kept its length, so the position's decides."""
    known = _BY_LENGTH.get(topic, {})
    if topic == "battery_status" and local_length:
        remaining = 28 if local_length - _CDR_HEADER >= _NEWEST_LOCAL else 36
        known = dict.fromkeys((176, 180), _run("u1", 8, "connected") | _run("<f4", remaining, "remaining"))
    for size, fields in known.items():
        if 0 <= length - _CDR_HEADER - size < 4:  # a writer may pad it
            kinds, offsets = zip(*(fields := {"timestamp": ("<u8", 0)} | fields).values(), strict=True)
            return np.dtype({"names": list(fields), "formats": kinds, "offsets": [_CDR_HEADER + at for at in offsets]})
    return None
