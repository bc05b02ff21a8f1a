"""Reads an MCAP file from front to back, so that it needs neither index nor footer."""

import os
import struct
from collections.abc import Iterator
from pathlib import Path

from mcap import records
from mcap.exceptions import McapError
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import MCAP0_MAGIC
from zstandard import ZstdError

from reflex_supervisor.recording.storage import MAX_RECORD_BYTES, Channel, RawMessage

_BAD_BYTES = (McapError, ZstdError, ValueError, RuntimeError, OverflowError, MemoryError, struct.error)


class McapFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.channels: dict[int, Channel] = {}
        self._schemas: dict[int, records.Schema] = {}
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - len(MCAP0_MAGIC), len(MCAP0_MAGIC)))
            self.damage = None if file.read() == MCAP0_MAGIC else "is cut short"

    def messages(self) -> Iterator[RawMessage]:
        for record in self._records():
            if isinstance(record, records.Message):
                if record.channel_id in self.channels:
                    yield RawMessage(self.channels[record.channel_id], record.log_time, record.data)
                else:
                    self.damage = self.damage or "has messages of a topic that it never declares"
            elif isinstance(record, records.Schema):
                self._schemas[record.id] = record
            elif isinstance(record, records.Channel):
                self._declare(record)

    def _declare(self, channel: records.Channel) -> None:
        schema = self._schemas.get(channel.schema_id, records.Schema(id=0, name="", encoding="", data=b""))
        self.channels[channel.id] = Channel(
            channel.topic,
            schema.name,
            schema.data.decode(errors="replace"),
            schema.encoding,
            channel.message_encoding,
            channel.metadata.get("offered_qos_profiles", ""),
        )

    def _records(self) -> Iterator[records.McapRecord]:
        with self.path.open("rb") as file:
            try:
                for record in StreamReader(file, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES).records:
                    yield from self._unpack(record) if isinstance(record, records.Chunk) else (record,)
            except _BAD_BYTES:
                self.damage = self.damage or f"is damaged, and unreadable from byte {file.tell():,} or before"

    def _unpack(self, chunk: records.Chunk) -> list[records.McapRecord]:
        """A bad chunk costs only its own messages."""
        if chunk.uncompressed_size > MAX_RECORD_BYTES:
            self.damage = f"has a chunk over the limit of {MAX_RECORD_BYTES // 2**20} MiB, which was skipped"
            return []
        try:
            return breakup_chunk(chunk, validate_crc=True)
        except _BAD_BYTES:
            self.damage = "has a damaged chunk, which was skipped"
            return []
