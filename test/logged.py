"""Flights as other software logs them: PX4's topics, ULog files, and bags of standard messages."""

import math
import struct

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from reflex_supervisor.core.geodesy import DEFAULT_ORIGIN, to_global

NOON_S = 1_750_000_000.0
_C_TYPES = {"u8": "uint64_t", "u4": "uint32_t", "u1": "uint8_t", "i4": "int32_t", "f4": "float", "f8": "double"}


def table(**columns):
    """A topic's samples. Numbers are floats unless they come as arrays of another type."""
    arrays = {name: np.asarray(values, getattr(values, "dtype", "f4")) for name, values in columns.items()}
    rows = np.zeros(len(arrays["timestamp"]), [(name, a.dtype, a.shape[1:]) for name, a in arrays.items()])
    for name, values in arrays.items():
        rows[name] = values
    return rows


def px4_topics(time_s, places, boot_s, origin=DEFAULT_ORIGIN, airborne=None, battery=None, gnss=True):
    """`places` are east, north and up on the site. PX4's own frame begins where the vehicle stands."""
    stamps, flag = np.round((time_s - boot_s) * 1e6).astype("u8"), np.uint8(1)
    reference = to_global(origin, *places[0])
    # On PX4's sphere a degree is another length than on the ellipsoid.
    north_m, east_m = (np.subtract(to_global(origin, *places[0] + step), reference) for step in np.eye(3)[1::-1])
    scale = np.radians([east_m[1] * math.cos(math.radians(reference[0])), north_m[0]]) * 6_371_000
    local, velocity = (places - places[0]) * (*scale, 1), np.gradient(places, time_s, axis=0)
    x, y, z, vx, vy, vz = np.column_stack((local, velocity))[:, [1, 0, 2, 4, 3, 5]].T.astype("f4")
    on_earth = {"ref_lat": np.float64(reference[0]), "ref_lon": np.float64(reference[1]), "ref_alt": reference[2]}
    flags = {"xy_valid": flag, "z_valid": flag, "xy_global": np.uint8(gnss), "z_global": np.uint8(gnss)}
    landed = places[:, 2] < places[0, 2] + 0.1 if airborne is None else ~airborne
    topics = {
        "vehicle_local_position": table(
            timestamp=stamps, x=x, y=y, z=-z, vx=vx, vy=vy, vz=-vz, eph=0.4, epv=0.6, **on_earth, **flags
        ),
        "vehicle_land_detected": table(timestamp=stamps, landed=landed.astype("u1")),
        # Nose north, and 0.2 rad down.
        "vehicle_attitude": table(timestamp=stamps, q=[[math.cos(0.1), 0, -math.sin(0.1), 0]] * len(stamps)),
    }
    if gnss:
        utc = np.round((NOON_S + time_s[::10]) * 1e6).astype("u8")
        topics["vehicle_gps_position"] = table(timestamp=stamps[::10], time_utc_usec=utc, fix_type=np.uint8(3))
    if battery is not None:
        topics["battery_status"] = table(timestamp=stamps, remaining=(battery / 100).astype("f4"), connected=flag)
    return topics


def write_ulog(path, topics, system_id=1):
    def message(kind, payload):
        return struct.pack("<HB", len(payload), ord(kind)) + payload

    def declared(name, kind):
        return f"{_C_TYPES[kind.base.str[1:]]}{f'[{kind.shape[0]}]' if kind.shape else ''} {name};"

    key = b"int32_t MAV_SYS_ID"
    head = [b"ULog\x01\x12\x35\x01" + bytes(8), message("P", bytes([len(key)]) + key + struct.pack("<i", system_id))]
    for name, rows in topics.items():
        head.append(message("F", f"{name}:{''.join(declared(f, rows.dtype[f]) for f in rows.dtype.names)}".encode()))
    framed = []
    for number, (name, rows) in enumerate(topics.items()):
        head.append(message("A", struct.pack("<BH", 0, number) + name.encode()))
        prefix = np.frombuffer(struct.pack("<HBH", rows.itemsize + 2, ord("D"), number), "u1")
        framed.append(np.hstack((np.tile(prefix, (len(rows), 1)), rows.view("u1").reshape(len(rows), -1))))
    with path.open("wb") as file:
        file.writelines(head)
        ends_us = np.arange(1, max(rows["timestamp"].max() for rows in topics.values()) / 1e6 + 2) * 1e6
        seconds = [
            np.split(data, np.searchsorted(rows["timestamp"], ends_us))
            for data, rows in zip(framed, topics.values(), strict=True)
        ]
        for blocks in zip(*seconds, strict=True):
            file.writelines([*(block.tobytes() for block in blocks), message("S", b"\x2f\x73\x13\x20\x25\x0c\xbb\x12")])
    return path


class BagBuilder:
    """Collects messages, and has the rosbags library write them."""

    def __init__(self, is_ros1=False):
        self.store, self._is_ros1 = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_JAZZY), is_ros1
        self._messages = []

    def make(self, kind, **given):
        """With zeros for whatever is not given."""
        return self.store.types[kind](
            **{
                name: given[name] if name in given else self._blank(field)
                for name, field in self.store.fielddefs[kind][1]
            }
        )

    def _blank(self, field):
        node, detail = field
        if node.name == "NAME":
            return self.make(detail)
        if node.name == "BASE":
            return "" if detail[0] == "string" else 0
        return np.zeros(detail[1], detail[0][1][0])

    def add(self, topic, message, time_s, stamp_s=None, frame="map"):
        if hasattr(message, "header"):
            stamp = message.header.stamp
            stamp.sec, stamp.nanosec = divmod(round((NOON_S + time_s if stamp_s is None else stamp_s) * 1e9), 10**9)
            message.header.frame_id = frame
        self._messages.append((round((NOON_S + time_s) * 1e9), topic, message))

    def pose(self, topic, place, time_s, kind="geometry_msgs/msg/PoseStamped", **header):
        message = self.make(kind)
        pose = getattr(message.pose, "pose", message.pose)
        pose.position.x, pose.position.y, pose.position.z = place
        pose.orientation.w = 1
        self.add(topic, message, time_s, **header)

    def fix(self, topic, place, time_s):
        latitude, longitude, altitude = to_global(DEFAULT_ORIGIN, *place)
        fix = self.make("sensor_msgs/msg/NavSatFix", latitude=latitude, longitude=longitude, altitude=altitude + 47)
        self.add(topic, fix, time_s)

    def write(self, path):
        serialize = self.store.serialize_ros1 if self._is_ros1 else self.store.serialize_cdr
        with rosbag1.Writer(path) if self._is_ros1 else rosbag2.Writer(path, version=9) as writer:
            kinds = {topic: message.__msgtype__ for _, topic, message in self._messages}
            connections = {
                topic: writer.add_connection(topic, kind, typestore=self.store) for topic, kind in kinds.items()
            }
            for time_ns, topic, message in sorted(self._messages, key=lambda item: item[0]):
                writer.write(connections[topic], time_ns, serialize(message, kinds[topic]))
        return path


def through(time_s, *corners):
    """Places at these times, along corners of time, east, north and up."""
    times_s, *axes = np.transpose(corners)
    return np.column_stack([np.interp(time_s, times_s, axis) for axis in axes])


TIME_S = np.arange(401) / 10
# They cross at 20 s, 6 m apart in height.
EASTWARD = through(TIME_S, (2, 0, 50, 0), (10, 0, 50, 30), (30, 100, 50, 30), (38, 100, 50, 0))
NORTHWARD = through(TIME_S, (2, 50, 0, 0), (10, 50, 0, 36), (30, 50, 100, 36), (38, 50, 100, 0))
