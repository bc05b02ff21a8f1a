"""Reads the topics that say where a vehicle is, from a ROS 2 or ROS 1 bag, into columns of numbers."""

import functools
import math
import operator
import re
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag1
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_idl, get_types_from_msg, get_typestore

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.vocabulary import Mode
from reflex_supervisor.logs import px4_topics
from reflex_supervisor.logs.px4_layouts import layout_of
from reflex_supervisor.logs.px4_topics import Columns
from reflex_supervisor.logs.series import FINEST_S
from reflex_supervisor.recording.bag import Bag
from reflex_supervisor.recording.storage import RawMessage, StoredTopic
from reflex_supervisor.recording.wire import deserialize

ROS1_MAGIC = b"#ROSBAG"
POSE, FIX, BATTERY, LANDED, MODE = "pose", "fix", "battery", "landed", "mode"

_ROS1 = "ros1"
_MAVROS_MODES = {"MISSION": Mode.MISSION, "LOITER": Mode.HOLD, "RTL": Mode.RETURN_HOME}
_MAVROS_MODES |= {"TAKEOFF": Mode.TAKEOFF, "LAND": Mode.LANDING}
_Getter = Callable[[Any], float]


def _fields(**paths: str) -> dict[str, _Getter]:
    return {name: operator.attrgetter(path) for name, path in paths.items()}


def _pose(path: str) -> dict[str, _Getter]:
    places = {axis: f"{path}.position.{axis}" for axis in "xyz"}
    return _fields(**places, **{f"q{axis}": f"{path}.orientation.{axis}" for axis in "xyzw"})


def _variances(path: str, vertical: int) -> dict[str, _Getter]:
    matrix = operator.attrgetter(path)
    return {
        "variance": lambda message: matrix(message)[0],
        "vertical_variance": lambda message: matrix(message)[vertical],
    }


_FIX = _fields(lat="latitude", lon="longitude", alt="altitude", status="status.status")
_STANDARD: dict[str, tuple[str, dict[str, _Getter]]] = {
    "nav_msgs/msg/Odometry": (POSE, _pose("pose.pose") | _variances("pose.covariance", 14)),
    "geometry_msgs/msg/PoseWithCovarianceStamped": (POSE, _pose("pose.pose") | _variances("pose.covariance", 14)),
    "geometry_msgs/msg/PoseStamped": (POSE, _pose("pose")),
    "sensor_msgs/msg/NavSatFix": (FIX, _FIX | _variances("position_covariance", 8)),
    "sensor_msgs/msg/BatteryState": (BATTERY, _fields(percentage="percentage")),
    "mavros_msgs/msg/ExtendedState": (LANDED, _fields(landed_state="landed_state")),
    "mavros_msgs/msg/State": (
        MODE,
        {"mode": lambda message: _MAVROS_MODES.get(message.mode.removeprefix("AUTO."), Mode.FLYING)},
    ),
}
_PX4 = {f"px4_msgs/msg/{topic.title().replace('_', '')}": topic for topic in px4_topics.FIELDS}
_PX4["px4_msgs/msg/SensorGps"] = px4_topics.GNSS
_usual_types = functools.cache(lambda: get_typestore(Stores.ROS2_JAZZY))


@dataclass
class BagTopic:
    name: str
    kind: str  # POSE and so on, or the name of a PX4 topic
    frame_id: str = ""
    names: tuple[str, ...] = ()  # of the numbers in a row, after the time of arrival and the stamp
    rows: "array[float]" = field(default_factory=lambda: array("d"))
    unreadable: int = 0

    def __len__(self) -> int:
        return len(self.rows) // (2 + len(self.names))

    def columns(self) -> Columns:
        table = np.frombuffer(self.rows).reshape(-1, 2 + len(self.names))
        return dict(zip(("arrived_s", "stamp_s", *self.names), table.T, strict=True))


@dataclass
class BagContents:
    topics: list[BagTopic]
    all_names: list[str]
    problems: list[str]


def read_topics(path: Path, is_ros1: bool) -> BagContents:
    bag = None if is_ros1 else Bag(path)
    problems: list[str] = []
    readers: dict[str, _TopicReader] = {}
    others: set[str] = set()
    lengths: dict[str, int] = {}
    for message in bag.messages() if bag else _ros1_messages(path, problems):
        channel = message.channel
        if channel.topic not in readers:
            if channel.type not in _STANDARD and channel.type not in _PX4:
                others.add(channel.topic)
                continue
            readers[channel.topic] = _TopicReader(channel, lengths)
        readers[channel.topic].take(message)
    topics = [reader.topic for reader in readers.values()]
    problems += bag.problems if bag else []
    return BagContents(topics, sorted({*readers, *others}), problems)


def _ros1_messages(path: Path, problems: list[str]) -> Iterator[RawMessage]:
    bad_bytes = (rosbag1.ReaderError, AssertionError, OSError, ValueError, KeyError, RuntimeError, EOFError)
    reader = rosbag1.Reader(path)
    try:
        reader.open()
    except bad_bytes as error:
        raise InputError(f"{path}: cannot be read ({error}); if it was cut short, run `rosbag reindex` on it") from None
    channels = {
        item.id: StoredTopic(item.topic, item.msgtype, item.msgdef.data, serialization=_ROS1)
        for item in reader.connections
    }
    try:
        for connection, time_ns, data in reader.messages():
            yield RawMessage(channels[connection.id], time_ns, data)
    except bad_bytes:
        problems.append(f"{path.name} is damaged, and was read up to there")
    finally:
        reader.close()


class _TopicReader:
    def __init__(self, channel: StoredTopic, lengths: dict[str, int]) -> None:
        """`lengths` is shared by a bag's readers: that of the newest message of each kind."""
        self._channel, self._lengths = channel, lengths
        kind, self._getters = _STANDARD.get(channel.type) or (_PX4[channel.type], {})
        self.topic = BagTopic(channel.topic, kind)
        self._store = _store_for(channel)
        self._kept_s = -math.inf

    def take(self, message: RawMessage) -> None:
        topic = self.topic
        self._lengths[topic.kind] = len(message.data)
        try:
            stamp_s, values = self._decoded(message.data) if self._store else self._by_layout(message.data)
        except (ValueError, AttributeError, IndexError, TypeError, SerdeError):
            topic.unreadable += 1
            return
        if not self._store:
            topic.unreadable = 0  # those came before their layout could be told
        if not 0 < abs(stamp_s - self._kept_s) < FINEST_S / 2:
            topic.names = topic.names or tuple(values)
            if len(values) == len(topic.names):
                topic.rows.extend((message.time_ns / 1e9, stamp_s, *values.values()))
                self._kept_s = stamp_s

    def _decoded(self, data: bytes) -> tuple[float, dict[str, float]]:
        channel, store = self._channel, self._store
        is_ros1 = channel.serialization == _ROS1
        message = store.deserialize_ros1(data, channel.type) if is_ros1 else deserialize(data, channel.type, store)
        if channel.type in _PX4:
            self._getters = self._getters or _px4_getters(self.topic.kind, message)
            stamp_s = message.timestamp / 1e6
        else:
            self.topic.frame_id = message.header.frame_id.strip("/")
            stamp_s = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
        return stamp_s, {name: float(get(message)) for name, get in self._getters.items()}

    def _by_layout(self, data: bytes) -> tuple[float, dict[str, float]]:
        layout = _cached_layout(self.topic.kind, len(data), self._lengths.get(px4_topics.LOCAL))
        if layout is None or layout.names is None:
            raise ValueError("no known layout")
        values = dict(zip(layout.names, np.frombuffer(data, layout, 1)[0].item(), strict=True))
        return values.pop("timestamp") / 1e6, values


_cached_layout = functools.lru_cache(maxsize=64)(layout_of)


def _px4_getters(topic: str, message: Any) -> dict[str, _Getter]:
    def getter(name: str, index: str) -> _Getter:
        return (lambda message: getattr(message, name)[int(index)]) if index else operator.attrgetter(name)

    parts = {wanted: wanted.rstrip("]").partition("[")[::2] for wanted in px4_topics.FIELDS[topic].split()}
    return {wanted: getter(name, index) for wanted, (name, index) in parts.items() if hasattr(message, name)}


def _store_for(channel: StoredTopic) -> Any:
    """The bag's own definition, or else the standard one. None if there is neither."""
    if channel.definition:
        store = get_typestore(Stores.EMPTY)
        try:
            if channel.definition_format == "ros2idl":
                for part in re.split(r"={80}\nIDL: .*\n", channel.definition)[1:]:
                    store.register(get_types_from_idl(part))
            else:
                store.register(get_types_from_msg(channel.definition, channel.type))
            store.get_msgdef(channel.type)
            return store
        except (TypesysError, KeyError, SyntaxError):
            pass
    return _usual_types() if channel.type in _usual_types().types else None
