"""Writes a rosbag2 folder of MCAP parts, of which a killed writer loses only what it had not flushed."""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import Writer
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2.metadata import dump_qos_v8

from reflex_supervisor import __version__
from reflex_supervisor.core.output_files import replacing
from reflex_supervisor.recording.bag import METADATA_FILE
from reflex_supervisor.recording.census import Census
from reflex_supervisor.recording.storage import StoredTopic

ROSBAG2_VERSION = 8  # the newest that Iron, Jazzy and Kilted all read


class PartWriter:
    """One MCAP file, which must be new. Messages name their channel by its place in `channels`."""

    def __init__(self, path: Path, channels: Sequence[StoredTopic]) -> None:
        self.path = path
        self.messages = 0
        self._channels, self._counts = channels, [0] * len(channels)
        self._first_ns, self._last_ns = 2**64, 0
        self._file = path.open("xb")
        self._mcap = Writer(self._file)
        self._mcap.start("ros2", f"reflex_supervisor {__version__}")
        types = dict.fromkeys((channel.type, channel.definition_format, channel.definition) for channel in channels)
        schemas = {kind: self._mcap.register_schema(kind[0], kind[1], kind[2].encode()) for kind in types}
        self._ids = [
            self._mcap.register_channel(
                channel.topic,
                channel.serialization,
                schemas[channel.type, channel.definition_format, channel.definition],
                {"offered_qos_profiles": channel.qos},
            )
            for channel in channels
        ]

    def write(self, channel: int, time_ns: int, data: bytes) -> None:
        self._mcap.add_message(self._ids[channel], time_ns, data, time_ns)
        self._counts[channel] += 1
        self.messages += 1
        if time_ns < self._first_ns:
            self._first_ns = time_ns
        if time_ns > self._last_ns:
            self._last_ns = time_ns

    def flush(self) -> None:
        self._mcap.flush()  # type: ignore[no-untyped-call]

    def finish(self) -> Census:
        with self._file:
            self._mcap.finish()  # type: ignore[no-untyped-call]
        counts = Counter(dict(zip(self._channels, self._counts, strict=True)))
        return Census(counts, min(self._first_ns, self._last_ns), self._last_ns)

    def abandon(self) -> None:
        self._file.close()


@functools.cache
def offered_qos(latched: bool) -> str:
    """For a topic of ours: reliable, which suits every subscriber of a player."""
    durability, never = QosDurability.TRANSIENT_LOCAL if latched else QosDurability.VOLATILE, QosTime(0, 0)
    reliable, automatic = QosReliability.RELIABLE, QosLiveliness.AUTOMATIC
    return dump_qos_v8([Qos(QosHistory.KEEP_LAST, 10, reliable, durability, never, never, automatic, never, False)])


def write_metadata(folder: Path, parts: Mapping[Path, Census], custom: Mapping[str, str]) -> None:
    filled = [census for census in parts.values() if census.counts.total()] or [Census()]
    whole = Census(Counter(), min(part.first_ns for part in filled), max(part.last_ns for part in filled))
    for census in parts.values():
        whole.counts.update(census.counts)
    information = {
        "version": ROSBAG2_VERSION,
        "storage_identifier": "mcap",
        **_extent(whole),
        "topics_with_message_count": [
            {"topic_metadata": _topic_metadata(channel), "message_count": count}
            for channel, count in whole.counts.items()
        ],
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": [path.name for path in parts],
        "files": [{"path": path.name, **_extent(census)} for path, census in parts.items()],
        "custom_data": dict(custom),
        "ros_distro": "",
    }
    with replacing(folder / METADATA_FILE) as file:
        yaml.dump({"rosbag2_bagfile_information": information}, file, yaml.CSafeDumper, sort_keys=False)


def _extent(census: Census) -> dict[str, Any]:
    return {
        "starting_time": {"nanoseconds_since_epoch": census.first_ns},
        "duration": {"nanoseconds": census.last_ns - census.first_ns},
        "message_count": census.counts.total(),
    }


def _topic_metadata(channel: StoredTopic) -> dict[str, str]:
    return {
        "name": channel.topic,
        "type": channel.type,
        "serialization_format": channel.serialization,
        "offered_qos_profiles": channel.qos,
        "type_description_hash": "",
    }
