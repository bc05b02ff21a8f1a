"""The audit log: JSON lines, each chained to the one before by its hash. Several processes may share it."""

import contextlib
import fcntl
import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from reflex_supervisor.core.errors import RunError
from reflex_supervisor.core.input_files import user_path

AUDIT_VERSION = 1
FOLDER_VARIABLE = "REFLEX_GATE_DIR"
LONGEST_LINE = 2**20
LOCK_PATIENCE_S = 5.0
_HASH_KEY = b',"hash":"'

Entry = dict[str, Any]


class AuditError(RunError):
    """The log cannot be read, trusted or written, so nothing may be released."""


def default_log() -> Path:
    """Not under XDG_STATE_HOME: MCP clients do not pass it to their servers, and every part must find the same log."""
    folder = os.environ.get(FOLDER_VARIABLE) or "~/.local/state/reflex_supervisor/gate"
    return user_path(folder) / "audit.jsonl"


def iso_time(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).isoformat(timespec="milliseconds")


def _sealed(body: bytes) -> tuple[bytes, str]:
    """The line for a JSON object, and its hash: the SHA-256 of the object as it was before the hash joined it."""
    digest = hashlib.sha256(body).hexdigest()
    return b'%s%s%s"}\n' % (body[:-1], _HASH_KEY, digest.encode()), digest


class AuditLog:
    """`on_entry` hears every entry once, in order, whichever process wrote it."""

    def __init__(self, path: Path, on_entry: Callable[[Entry], None], clock: Callable[[], float] = time.time) -> None:
        self.path, self.entries, self.head = path, 0, "0" * 64
        self._on_entry, self._clock = on_entry, clock
        self._size, self._last_line = 0, b""
        self._file: BinaryIO | None = None
        self._threads = threading.Lock()

    @contextlib.contextmanager
    def locked(self, writing: bool = True) -> Iterator[None]:
        """Catch up with the file, and keep everyone else out. Readers create nothing."""
        try:
            with self._threads:
                if not (writing or self._size or self.path.exists()):
                    yield
                    return
                with self._open(writing) as self._file:
                    self._take_lock(self._file)
                    self._catch_up(self._file, writing)
                    yield
        except OSError as error:
            raise AuditError(f"{self.path}: cannot use the audit log: {error.strerror}") from None

    def append(self, event: str, durable: bool = True, **fields: object) -> None:
        """Inside `locked`. A durable entry is on the disk when this returns."""
        assert self._file
        head = {"version": AUDIT_VERSION, "seq": self.entries + 1, "time": iso_time(self._clock()), "event": event}
        given = {name: value for name, value in fields.items() if value is not None}
        line, _ = _sealed(orjson.dumps(head | given | {"previous": self.head}))
        if len(line) > LONGEST_LINE:
            raise AuditError(f"{self.path}: an entry is over the limit of {LONGEST_LINE:,} bytes")
        try:
            written = 0
            while written < len(line):
                written += os.write(self._file.fileno(), line[written:])
            if durable:
                os.fsync(self._file.fileno())
        except OSError:
            with contextlib.suppress(OSError):  # what was not acted on must not read as if it had been
                os.ftruncate(self._file.fileno(), self._size)
            raise
        self._accept(line)

    def _open(self, writing: bool) -> BinaryIO:
        if not writing:
            return self.path.open("rb")
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return open(os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "rb")

    def _take_lock(self, file: BinaryIO) -> None:
        deadline_s = time.monotonic() + LOCK_PATIENCE_S
        while time.monotonic() < deadline_s:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            time.sleep(0.005)
        raise AuditError(f"{self.path}: another process has kept the audit log locked for {LOCK_PATIENCE_S:g} s")

    def _catch_up(self, file: BinaryIO, writing: bool) -> None:
        file.seek(self._size - len(self._last_line))
        if file.read(len(self._last_line)) != self._last_line:
            raise AuditError(f"{self.path}: the audit log was cut short or replaced; restart this program to accept it")
        while line := file.readline(LONGEST_LINE + 1):
            if line.endswith(b"\n") or len(line) > LONGEST_LINE:
                self._accept(line)
            elif writing:  # its writer died before it could act on it
                os.ftruncate(file.fileno(), self._size)
                self.append("repair", dropped=line.decode(errors="replace")[:10_000])
                return

    def _accept(self, line: bytes) -> None:
        where = f"{self.path}, line {self.entries + 1}"
        try:
            entry = orjson.loads(line)
            if entry["version"] != AUDIT_VERSION:
                raise AuditError(
                    f"{where}: written in format {entry['version']}, but this release reads {AUDIT_VERSION}; "
                    "upgrade reflex-supervisor"
                )
            expected, digest = _sealed(line.rpartition(_HASH_KEY)[0] + b"}")
            if (line, entry["previous"]) != (expected, self.head):
                raise ValueError("not the next link")
            self._on_entry(entry)
        except (ValueError, KeyError, TypeError):
            raise AuditError(
                f"{where}: the hash chain breaks here, so the audit log was changed or damaged; "
                "move it aside as evidence, and a new one begins"
            ) from None
        self.entries, self.head = self.entries + 1, digest
        self._size, self._last_line = self._size + len(line), line
