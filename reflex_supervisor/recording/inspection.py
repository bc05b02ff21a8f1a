"""What any bag holds: its topics, their types and counts, and what is wrong with it."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from rosbags.typesys import Stores, get_typestore

from reflex_supervisor.recording.bag import Bag
from reflex_supervisor.recording.census import Census
from reflex_supervisor.recording.storage import RawMessage, StoredTopic
from reflex_supervisor.recording.wire import deserialize

_standard_types = functools.cache(lambda: get_typestore(Stores.LATEST))


@dataclass
class TopicCount:
    channel: StoredTopic  # with the standard definition filled in, where the bag has none and that one fits
    messages: int


@dataclass
class Inspection:
    bag: Bag
    topics: list[TopicCount]
    start_ns: int
    duration_s: float

    def as_json(self) -> dict[str, Any]:
        return {
            "path": str(self.bag.path),
            "complete": not self.bag.problems,
            "messages": sum(topic.messages for topic in self.topics),
            "start_ns": self.start_ns,
            "duration_s": self.duration_s,
            "files": [path.name for path in self.bag.paths],
            "topics": [
                {"name": topic.channel.topic, "type": topic.channel.type, "messages": topic.messages}
                for topic in self.topics
            ],
            "undefined_types": sorted({topic.channel.type for topic in self.topics if not topic.channel.definition}),
            "problems": self.bag.problems,
            "notes": self.bag.notes + self.bag.repairs,
        }


def inspect_bag(bag: Bag) -> Inspection:
    """Counts by reading every message, since metadata and indexes are what a killed recorder leaves wrong."""
    samples: dict[StoredTopic, bytes] = {}

    def sampled() -> Iterator[RawMessage]:
        for message in bag.messages():
            if not message.channel.definition:
                samples.setdefault(message.channel, message.data)
            yield message

    census = Census.of(sampled())
    topics: dict[tuple[str, str, str], TopicCount] = {}
    for channel in sorted(bag.channels, key=lambda channel: channel.identity):
        topic = topics.setdefault(channel.identity, TopicCount(channel, 0))
        topic.messages += census.counts[channel]
        if not topic.channel.definition:
            topic.channel = channel if channel.definition else _with_standard_definition(channel, samples.get(channel))
    return Inspection(bag, list(topics.values()), census.first_ns, (census.last_ns - census.first_ns) / 1e9)


def _with_standard_definition(channel: StoredTopic, sample: bytes | None) -> StoredTopic:
    """Some standard types have changed between distributions, so the definition must fit a recorded message."""
    store = _standard_types()
    if channel.type not in store.types:
        return channel
    try:
        if sample is not None:
            deserialize(sample, channel.type, store)
    except ValueError:
        return channel
    return replace(
        channel, definition=store.generate_msgdef(channel.type, ros_version=2)[0], definition_format="ros2msg"
    )
