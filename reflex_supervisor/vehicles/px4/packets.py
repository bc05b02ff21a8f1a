"""The MAVLink 2 packets that MAVSDK will not make or hand over, because they carry another station's id."""

import struct
from typing import NamedTuple

from reflex_supervisor.vehicles.px4.protocol import AUTOPILOT_COMPONENT, GROUND_STATION_COMPONENT, OUR_SYSTEM, Fields

_START = b"\xfd"
_HEADER = struct.Struct("<BBBBBBHB")  # length, two sets of flags, sequence, system, component, and the message's id
_COMMAND_ACK, _TIMESYNC = 77, 111
_TIMESYNC_CRC_EXTRA = 34
_LAYOUTS = {
    _COMMAND_ACK: ("COMMAND_ACK", struct.Struct("<HB5xB"), ("command", "result", "target_system")),
    # PX4 1.15 leaves the address of its reply uninitialised.
    _TIMESYNC: ("TIMESYNC", struct.Struct("<qqB"), ("tc1", "ts1", "target_system")),
}


class Overheard(NamedTuple):
    system_id: int
    name: str
    fields: Fields


def token_of(station: int) -> bytes:
    """A packet under that ground station's id, and nothing more: a TIMESYNC of a kind that PX4 ignores."""
    body = _HEADER.pack(8, 0, 0, 0, station, GROUND_STATION_COMPONENT, _TIMESYNC, 0) + struct.pack("<q", -1)
    crc = 0xFFFF
    for byte in (*body, _TIMESYNC_CRC_EXTRA):  # CRC-16/MCRF4XX
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x8408 * (crc & 1)
    return _START + body + struct.pack("<H", crc)


def overhear(packet: bytes) -> Overheard | None:
    """An autopilot's answer that is addressed to someone else. MAVSDK has checked the packet."""
    if not packet.startswith(_START):
        return None
    length, _, _, _, system_id, component, message_id, high_id = _HEADER.unpack_from(packet, 1)
    if message_id not in _LAYOUTS or high_id or component != AUTOPILOT_COMPONENT:
        return None
    name, layout, keys = _LAYOUTS[message_id]
    payload = packet[1 + _HEADER.size :][:length].ljust(layout.size, b"\0")  # trailing zeros are not sent
    fields = dict(zip(keys, layout.unpack_from(payload), strict=True))
    return None if fields["target_system"] in (0, OUR_SYSTEM) else Overheard(system_id, name, fields)
