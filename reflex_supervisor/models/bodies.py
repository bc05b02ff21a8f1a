"""Reads an HTTP body without ever holding more than a limit, however far it would expand."""

import gzip
import io
import zlib
from collections.abc import AsyncIterator

import zstandard

ENCODINGS = ("identity", "gzip", "zstd")


class BodyError(Exception):
    """`status` is what a server answers to such a body."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


async def read_body(chunks: AsyncIterator[bytes], encoding: str | None, limit_bytes: int) -> bytes:
    encoding = (encoding or "identity").lower()
    if encoding not in ENCODINGS:
        raise BodyError(415, f"the body's encoding is none of {', '.join(ENCODINGS)}")
    too_large = BodyError(413, f"the body is over the limit of {limit_bytes:,} bytes")
    received = io.BytesIO()
    async for chunk in chunks:
        received.write(chunk)
        if received.tell() > limit_bytes:
            raise too_large
    if encoding == "identity":
        return received.getvalue()
    received.seek(0)
    try:
        with gzip.open(received) if encoding == "gzip" else zstandard.open(received) as reader:
            body: bytes = io.BufferedReader(reader).read(limit_bytes + 1)
    except (OSError, EOFError, zlib.error, zstandard.ZstdError):
        raise BodyError(400, f"the body is not valid {encoding}") from None
    if len(body) > limit_bytes:
        raise too_large
    return body
