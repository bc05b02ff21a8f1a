"""Reads an MCAP file from front to back, so that it needs neither index nor footer."""

import io
import os
import struct
from collections.abc import Container, Iterator
from pathlib import Path

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.stream_reader import StreamReader, get_chunk_data_stream
from mcap.writer import MCAP0_MAGIC
from zstandard import ZstdError

from reflex_supervisor.recording.storage import MAX_RECORD_BYTES, RawMessage, StoredTopic

_BAD_BYTES = (McapError, ZstdError, ValueError, RuntimeError, OverflowError, MemoryError, struct.error)
_RECORD_HEAD = struct.Struct("<BQ")  # opcode, length
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")  # channel, log time
_MESSAGE = Opcode.MESSAGE.value


class McapFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.channels: dict[int, StoredTopic] = {}
        self._schemas: dict[int, records.Schema] = {}
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - len(MCAP0_MAGIC), len(MCAP0_MAGIC)))
            self.damage = None if file.read() == MCAP0_MAGIC else "is cut short"

    def messages(self, topics: Container[str] | None = None) -> Iterator[RawMessage]:
        with self.path.open("rb") as file:
            try:
                for record in StreamReader(file, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES).records:
                    if isinstance(record, records.Chunk):
                        yield from self._messages_in(record, topics)
                    elif isinstance(record, records.Message):
                        if channel := self._wanted(record.channel_id, topics):
                            yield RawMessage(channel, record.log_time, record.data)
                    else:
                        self._declare(record)
            except _BAD_BYTES:
                self.damage = self.damage or f"is damaged, and unreadable from byte {file.tell():,} or before"

    def _messages_in(self, chunk: records.Chunk, topics: Container[str] | None) -> Iterator[RawMessage]:
        """A bad chunk costs only its own messages. The library's walk builds every message, wanted or not."""
        if chunk.uncompressed_size > MAX_RECORD_BYTES:
            self.damage = f"has a chunk over the limit of {MAX_RECORD_BYTES // 2**20} MiB, which was skipped"
            return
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
                    if channel := self._wanted(channel_id, topics):
                        yield RawMessage(channel, time_ns, content[start + _MESSAGE_HEAD.size : end])
                elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
                    kind = records.Schema if opcode == Opcode.SCHEMA else records.Channel
                    self._declare(kind.read(ReadDataStream(io.BytesIO(content[start:end]))))
        except _BAD_BYTES:
            self.damage = "has a damaged chunk, which was skipped"

    def _wanted(self, channel_id: int, topics: Container[str] | None) -> StoredTopic | None:
        channel = self.channels.get(channel_id)
        if channel is None:
            self.damage = self.damage or "has messages of a topic that it never declares"
        return channel if channel and (topics is None or channel.topic in topics) else None

    def _declare(self, record: records.McapRecord) -> None:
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
