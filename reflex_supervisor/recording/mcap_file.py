"""Reads an MCAP file from front to back, so that it needs neither index nor footer."""

import io
import os
import struct
from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.stream_reader import get_chunk_data_stream
from mcap.writer import MCAP0_MAGIC
from zstandard import ZstdError

from reflex_supervisor.recording.storage import MAX_RECORD_BYTES, RawMessage, StoredTopic

_BAD_BYTES = (McapError, ZstdError, ValueError, RuntimeError, OverflowError, MemoryError, struct.error)
_RECORD_HEAD = struct.Struct("<BQ")  # opcode, length
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")  # channel, log time
_MESSAGE = Opcode.MESSAGE.value
_DECLARATIONS = (Opcode.SCHEMA.value, Opcode.CHANNEL.value)
_RECENT_BYTES, _RECENT_CHUNKS = 16 * 2**20, 128


class _Unpacked(NamedTuple):
    content: bytes
    places: dict[int, list[tuple[int, int, int, int]]]  # by channel: each message's start, end, channel and time


def _records(file: BinaryIO) -> Iterator[tuple[int, int, int]]:
    """The opcode, start and length of each, with the file at that start. The library would also parse every index."""
    size, end = os.fstat(file.fileno()).st_size, len(MCAP0_MAGIC)
    if file.read(end) != MCAP0_MAGIC:
        raise ValueError("not an MCAP file")
    while True:
        file.seek(end)
        opcode, length = _RECORD_HEAD.unpack(file.read(_RECORD_HEAD.size))
        start = end + _RECORD_HEAD.size
        end = start + length
        if length > MAX_RECORD_BYTES or end > size:
            raise ValueError("a record runs past the file")
        if opcode == Opcode.FOOTER:
            return
        yield opcode, start, length


class McapFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.channels: dict[int, StoredTopic] = {}
        self._schemas: dict[int, records.Schema] = {}
        self._channels_in: dict[int, tuple[int, ...]] = {}  # both by the chunk's place in the file
        self._recent: dict[int, _Unpacked] = {}
        self._recent_bytes = 0
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - len(MCAP0_MAGIC), len(MCAP0_MAGIC)))
            self.damage = None if file.read() == MCAP0_MAGIC else "is cut short"

    def messages(self, topics: Container[str] | None = None) -> Iterator[RawMessage]:
        with self.path.open("rb") as file:
            try:
                for opcode, start, length in _records(file):
                    if opcode == Opcode.CHUNK:
                        yield from self._messages_in(file, start, length, topics)
                    elif opcode == _MESSAGE:
                        channel_id, time_ns = _MESSAGE_HEAD.unpack_from(content := file.read(length))
                        if channel := self._wanted(channel_id, topics):
                            yield RawMessage(channel, time_ns, content[_MESSAGE_HEAD.size :])
                    elif opcode in _DECLARATIONS:
                        self._declare(opcode, file.read(length))
            except _BAD_BYTES:
                self.damage = self.damage or f"is damaged, and unreadable from byte {file.tell():,} or before"
        self._recent.clear()  # or each part of a long run would keep its last chunks
        self._recent_bytes = 0

    def _messages_in(
        self, file: BinaryIO, start: int, length: int, topics: Container[str] | None
    ) -> Iterator[RawMessage]:
        """Readers that run side by side share the work of unpacking, and skip a chunk that has nothing for them."""
        if start in self._channels_in and not any(self._wanted(key, topics) for key in self._channels_in[start]):
            return
        chunk = self._recent.get(start)
        if chunk is None:
            chunk = self._recent[start] = self._unpack(
                records.Chunk.read(ReadDataStream(io.BytesIO(file.read(length))))
            )
            self._channels_in[start] = tuple(chunk.places)
            self._recent_bytes += len(chunk.content)
            while self._recent_bytes > _RECENT_BYTES or len(self._recent) > _RECENT_CHUNKS:
                self._recent_bytes -= len(self._recent.pop(next(iter(self._recent))).content)
        channels = {key: channel for key in chunk.places if (channel := self._wanted(key, topics))}
        for begin, end, channel_id, time_ns in sorted(place for key in channels for place in chunk.places[key]):
            yield RawMessage(channels[channel_id], time_ns, chunk.content[begin:end])

    def _unpack(self, chunk: records.Chunk) -> _Unpacked:
        """A bad chunk costs only its own messages. The library's walk builds every message, wanted or not."""
        content, places = b"", defaultdict(list)
        if chunk.uncompressed_size > MAX_RECORD_BYTES:
            self.damage = f"has a chunk over the limit of {MAX_RECORD_BYTES // 2**20} MiB, which was skipped"
            return _Unpacked(content, {})
        try:
            stream, size = get_chunk_data_stream(chunk, validate_crc=True)
            content, end = stream.read(size), 0
            while end < size:
                opcode, length = _RECORD_HEAD.unpack_from(content, end)
                start = end + _RECORD_HEAD.size
                end = start + length
                if end > size:
                    raise ValueError("a record runs past its chunk")
                if opcode == _MESSAGE:
                    channel_id, time_ns = _MESSAGE_HEAD.unpack_from(content, start)
                    places[channel_id].append((start + _MESSAGE_HEAD.size, end, channel_id, time_ns))
                elif opcode in _DECLARATIONS:
                    self._declare(opcode, content[start:end])
        except _BAD_BYTES:
            self.damage = "has a damaged chunk, which was skipped"
        return _Unpacked(content, places)

    def _wanted(self, channel_id: int, topics: Container[str] | None) -> StoredTopic | None:
        channel = self.channels.get(channel_id)
        if channel is None:
            self.damage = self.damage or "has messages of a topic that it never declares"
        return channel if channel and (topics is None or channel.topic in topics) else None

    def _declare(self, opcode: int, content: bytes) -> None:
        record = (records.Schema if opcode == Opcode.SCHEMA else records.Channel).read(
            ReadDataStream(io.BytesIO(content))
        )
        if isinstance(record, records.Schema):
            self._schemas.setdefault(record.id, record)
        elif isinstance(record, records.Channel) and record.id not in self.channels:
            schema = self._schemas.get(record.schema_id, records.Schema(id=0, name="", encoding="", data=b""))
            self.channels[record.id] = StoredTopic(
                record.topic,
                schema.name,
                schema.data.decode(errors="replace"),
                schema.encoding,
                record.message_encoding,
                record.metadata.get("offered_qos_profiles", ""),
            )
