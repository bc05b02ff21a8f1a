"""Reads a run from its folder, or from any bag of our topics."""

import functools
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import orjson

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.frames import FleetState, Frame, Header
from reflex_supervisor.core.input_files import validate
from reflex_supervisor.core.records import FORMAT_VERSION
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.topics import DECISIONS, RUN_INFO, STATE, TOPICS, Message, Topic
from reflex_supervisor.recording.bag import Bag
from reflex_supervisor.recording.holes import Holes
from reflex_supervisor.recording.storage import RawMessage
from reflex_supervisor.recording.wire import STRING_TYPE, from_cdr, read_string

Kind = TypeVar("Kind")

# Records name no run. After this many frames of another run and none of ours, they are the other run's.
_LONGEST_SILENCE = 30
_MOST_SHARED, _SHARED_ROWS = 600, 50_000


class Run:
    def __init__(self, bag: Bag, namespace: str | None = None) -> None:
        self.path, self.bag = bag.path, bag
        self._unreadable: dict[str, None] = {}
        self._holes = Holes()
        self._from_cdr: Callable[[Topic, bytes], Message] = from_cdr
        description = _find_description(bag, namespace)
        self._description = description.data
        self.info = _read_info(description.data, bag.path)
        self.namespace = _namespace(description)
        names = {"/".join(filter(None, (self.namespace, topic.name))): topic for topic in TOPICS}
        self._topics = names | {f"/{name}": topic for name, topic in names.items()}

    @property
    def problems(self) -> list[str]:
        """Why messages may be missing. Damage inside a file shows only once it has been read."""
        in_logs = self.info.imported.problems if self.info.imported else ()
        return [*in_logs, *self.bag.problems, *self.bag.repairs, *self._unreadable]

    @property
    def complete(self) -> bool:
        return not self.problems

    def lacks(self, *topics: Topic) -> list[str]:
        """What an account that was just read from these topics leaves out. An undamaged bag, too, can lack much."""
        recorded = {self._topics.get(channel.topic) for channel in self.bag.channels}
        if self.info.settings.model == "none":
            recorded.add(DECISIONS)
        absent = [f"{topic.name} was not recorded" for topic in topics if topic not in recorded]
        return [*self.problems, *absent, *(self._holes.described() if STATE in topics else ())]

    def messages(self, *topics: Topic) -> Iterator[tuple[Topic, Message]]:
        """Of these topics, or of all: streamed in recorded order, with the run's description first and once."""
        wanted = {topic.name for topic in topics or TOPICS}
        if RUN_INFO.name in wanted:
            yield RUN_INFO, self.info
        read = {name for name, topic in self._topics.items() if topic.name in wanted or topic is RUN_INFO}
        if not self.bag.is_of_one_run:  # the state is read too, though not decoded: it shows whose turn it is
            read |= {name for name, topic in self._topics.items() if topic is STATE}
        shared, foreign_frames, holes = False, 0, Holes()
        for channel, _, data in self.bag.messages(read):
            topic = self._topics[channel.topic]
            if topic is RUN_INFO:
                if not shared and self._is_of_another_run(data):
                    shared, foreign_frames = True, _LONGEST_SILENCE
            elif shared or topic.name in wanted:
                message = self._decode(topic, data)
                if shared:
                    foreign_frames = 0 if isinstance(message, Frame) else foreign_frames + (message is None)
                if message is not None and topic.name in wanted and foreign_frames < _LONGEST_SILENCE:
                    if topic is STATE and isinstance(message, FleetState):
                        holes.follow(message)
                    yield topic, message
        if STATE.name in wanted:
            self._holes = holes

    def stream(self, topic: Topic, kind: type[Kind]) -> Iterator[Kind]:
        """One topic's messages. Streams are independent, so no recorder's way of interleaving topics matters."""
        return (message for _, message in self.messages(topic) if isinstance(message, kind))

    def share_messages(self) -> None:
        """Streams that run side by side then decode each message once. Their readers must not change any."""
        self._from_cdr = functools.lru_cache(min(_MOST_SHARED, _SHARED_ROWS // len(self.info.limits)))(from_cdr)

    def decoded(self, raw: RawMessage) -> tuple[Topic, Message] | None:
        """One of the bag's messages, unless it is another's or unreadable."""
        topic = self._topics.get(raw.channel.topic)
        if topic is None:
            return None
        message = self.info if topic is RUN_INFO else self._decode(topic, raw.data)
        return None if message is None else (topic, message)

    def _decode(self, topic: Topic, data: bytes) -> Message | None:
        try:
            message = self._from_cdr(topic, data)
            if isinstance(message, Frame):
                if message.header.run_id not in (self.info.run_id, Header().run_id):
                    return None
                if len(message) != len(self.info.limits):
                    raise ValueError("not a row per drone")
        except ValueError:
            self._unreadable[f"unreadable messages on {topic.name} were skipped"] = None
            return None
        return message

    def _is_of_another_run(self, description: bytes) -> bool:
        if description == self._description or _fields(description).get("run_id") in (None, self.info.run_id):
            return False
        note = "it holds several runs, of which the first was read"
        self.bag.notes[:] = dict.fromkeys([*self.bag.notes, note])
        return True


def open_run(path: str | PathLike[str], namespace: str | None = None) -> Run:
    """`namespace` picks one fleet from a bag of several; the default is the first that describes its run."""
    return Run(Bag(Path(path)), namespace)


def _namespace(description: RawMessage) -> str:
    return description.channel.topic.removesuffix(RUN_INFO.name).strip("/")


def _fields(description: bytes) -> dict[str, Any]:
    try:
        fields = orjson.loads(read_string(description))
    except ValueError:
        return {}
    return fields if isinstance(fields, dict) else {}


def _find_description(bag: Bag, namespace: str | None) -> RawMessage:
    for message in bag.messages():
        if (
            message.channel.type == STRING_TYPE
            and message.channel.topic.rpartition("/")[2] == RUN_INFO.name
            and (namespace is None or namespace.strip("/") == _namespace(message))
            and "run_id" in _fields(message.data)
        ):
            return message
    names = sorted({channel.topic for channel in bag.channels})
    found = f"its topics are {', '.join(names[:8])}{', ...' * (len(names) > 8)}" if names else "it has no topics"
    missing = "/".join(filter(None, ((namespace or "").strip("/"), RUN_INFO.name)))
    raise InputError(
        f"{bag.path}: holds no reflex-supervisor run, since nothing on {missing} describes one "
        f"({'; '.join([found, *bag.problems])}); record that topic too, or use `inspect` to see what is there"
    )


def _read_info(description: bytes, path: Path) -> RunInfo:
    fields = _fields(description)
    if fields.get("version") not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path}: recorded in format {fields.get('version')}, but this release reads up to {FORMAT_VERSION}; "
            "upgrade reflex-supervisor"
        )
    return validate(RunInfo, fields, f"{path}: {RUN_INFO.name}", recorded=True)
