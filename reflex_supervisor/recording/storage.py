"""What the readers of rosbag2's two storage formats have in common."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

MAX_RECORD_BYTES = 512 * 2**20  # of one message or chunk, unpacked


@dataclass(frozen=True)
class StoredTopic:
    """A topic as one storage file declares it."""

    topic: str
    type: str
    definition: str = ""  # empty where the recorder stored none
    definition_format: str = "ros2msg"
    serialization: str = "cdr"
    qos: str = ""  # rosbag2's offered_qos_profiles, as YAML

    @property
    def identity(self) -> tuple[str, str, str]:
        """What stays the same from one file of a bag to the next."""
        return self.topic, self.type, self.serialization


class RawMessage(NamedTuple):
    channel: StoredTopic
    time_ns: int
    data: bytes


class StorageFile(Protocol):
    path: Path
    channels: dict[int, StoredTopic]  # those met so far
    damage: str | None  # what is known so far to be wrong with the file

    def messages(self, topics: Container[str] | None = None) -> Iterator[RawMessage]:
        """All that can be read of these topics, or of all, in the order of writing."""
