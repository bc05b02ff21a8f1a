"""Reads any rosbag2: MCAP or SQLite, split, compressed, cut short, with or without its metadata.yaml.

The files' own contents decide what they are. The metadata only says what else should have been there.
"""

import re
import shutil
import tempfile
import weakref
from collections.abc import Container, Iterator
from functools import cached_property
from pathlib import Path

import zstandard
from mcap.writer import MCAP0_MAGIC
from pydantic import BaseModel

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import Document
from reflex_supervisor.recording.mcap_file import McapFile
from reflex_supervisor.recording.sqlite_file import SqliteFile
from reflex_supervisor.recording.storage import MAX_RECORD_BYTES, RawMessage, StorageFile, StoredTopic

BAG_FOLDER = "bag"  # inside a run folder
METADATA_FILE = "metadata.yaml"
FORMAT_KEY = "reflex_supervisor_format"  # in custom_data
REPAIRED_KEY = "repaired"  # in custom_data: what was wrong with the bag that this one was copied from

_STORAGE_NAME = re.compile(r"(?P<stem>[^.].*?)(?:_(?P<part>\d+))?\.(?:mcap|db3)(?:\.zstd?)?", re.IGNORECASE)
_SQLITE_MAGIC = b"SQLite format 3\0"


class _Listing(BaseModel):
    relative_file_paths: list[str]
    custom_data: dict[str, str] | None = None


class _Metadata(BaseModel):
    rosbag2_bagfile_information: _Listing


def is_storage_name(name: str) -> bool:
    return bool(_STORAGE_NAME.fullmatch(name))


def storage_paths(folder: Path) -> list[Path]:
    """In the order of their parts, where `_10` follows `_9`. A file still there beside its packed copy wins."""
    parts: dict[tuple[str, int], Path] = {}
    for path in sorted(folder.iterdir()):
        if is_storage_name(path.name) and path.is_file():
            parts.setdefault(part_of(path), path)
    return [parts[key] for key in sorted(parts)]


def part_of(path: Path) -> tuple[str, int]:
    """The bag's name and the part's number, which is -1 for a bag in one piece."""
    match = _STORAGE_NAME.fullmatch(path.name)
    return (match["stem"], int(match["part"] or -1)) if match else (path.name, -1)


class Bag:
    """`path` is a bag's folder, one of its files, or a run folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []  # oddities that cost no message
        self.repaired: str | None = None
        self.is_of_one_run = False  # as only our own recorder vouches
        self._losses: dict[str, None] = {}
        try:
            self.paths = self._find_files(path.parent if path.name == METADATA_FILE else path)
            self._files = [self._open(file) for file in self.paths]
        except OSError as error:
            raise InputError(f"{error.filename or path}: {error.strerror}") from None

    @property
    def problems(self) -> list[str]:
        """Why messages may be missing. Damage inside a file shows only once it has been read."""
        damaged = zip(self.paths, self._files, strict=True)
        return [*self._losses, *(f"{path.name} {file.damage}" for path, file in damaged if file.damage)]

    @property
    def repairs(self) -> list[str]:
        """What was wrong with the bag that this one was copied from."""
        return [f"repaired from a bag in which {self.repaired}"] if self.repaired else []

    @property
    def channels(self) -> list[StoredTopic]:
        """Those met so far, empty ones included."""
        return list(dict.fromkeys(channel for file in self._files for channel in file.channels.values()))

    def messages(self, topics: Container[str] | None = None) -> Iterator[RawMessage]:
        """In recorded order, unpacked. Several of these iterators may run side by side."""
        for file in self._files:
            for message in file.messages(topics):
                if not message.data.startswith(zstandard.FRAME_HEADER):
                    yield message
                    continue
                try:
                    yield message._replace(data=_unpack_message(message.data))
                except zstandard.ZstdError:
                    self._losses[f"{file.path.name} has zstd-compressed messages that do not unpack"] = None

    def _find_files(self, path: Path) -> list[Path]:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder; name a run folder, a bag, or an .mcap or .db3 file")
        if not path.is_dir():
            return [path]
        folder = path / BAG_FOLDER if (path / BAG_FOLDER).is_dir() else path
        paths = storage_paths(folder)
        if not paths:
            raise InputError(f"{folder}: holds no .mcap or .db3 file; name a run folder or a rosbag2 folder")
        found = [part_of(path) for path in paths]
        listed = self._read_listing(folder)
        if listed is None and any(path.suffix == ".db3" for path in paths):
            self._losses[f"without {METADATA_FILE}, nothing shows that the recorder stopped cleanly"] = None
        if listed and set(listed) & set(found):
            # Parts that came after the metadata was written belong to the bag; another bag's files do not.
            names = {name for name, _ in listed}
            paths = [path for path in paths if part_of(path)[0] in names]
        elif len(names := {name for name, _ in found}) > 1:
            raise InputError(f"{folder}: holds several bags ({', '.join(sorted(names)[:5])}); name one file")
        else:
            name, last = found[-1]  # the number on a lone file may as well be a date
            listed = [(name, part) for part in range(min(last, 10_000))] if len(found) > 1 else []
        for name, part in sorted(set(listed) - set(found))[:10]:
            self._losses[f"part {part} of {name} is missing"] = None
        return paths

    def _read_listing(self, folder: Path) -> list[tuple[str, int]] | None:
        try:
            listing = Document.read(folder / METADATA_FILE).validate(_Metadata).rosbag2_bagfile_information
        except InputError:
            self.notes.append(f"{METADATA_FILE} is missing or unreadable, so the files were read without it")
            return None
        self.repaired = (listing.custom_data or {}).get(REPAIRED_KEY)
        self.is_of_one_run = FORMAT_KEY in (listing.custom_data or {})
        return [part_of(Path(name)) for name in listing.relative_file_paths]

    def _open(self, path: Path) -> StorageFile:
        plain = self._unpack_file(path) if _first_bytes(path).startswith(zstandard.FRAME_HEADER) else path
        magic = _first_bytes(plain)
        if magic == _SQLITE_MAGIC:
            return SqliteFile(plain, self._scratch)
        if magic.startswith(MCAP0_MAGIC) or MCAP0_MAGIC.startswith(magic) or len(self.paths) > 1:
            return McapFile(plain)  # which also reports a part that is empty or beyond recognition
        hint = "convert it with rosbags-convert" if magic.startswith(b"#ROSBAG") else "name a run folder or a bag"
        raise InputError(f"{path}: neither MCAP nor SQLite, so not a rosbag2 file; {hint}")

    def _unpack_file(self, path: Path) -> Path:
        plain, decompressor = self._scratch / path.stem, zstandard.ZstdDecompressor().decompressobj()
        with path.open("rb") as packed, plain.open("wb") as file:
            try:
                while not decompressor.eof and (block := packed.read(4096)):
                    file.write(decompressor.decompress(block))
            except zstandard.ZstdError:
                pass  # keep what came before the damage
        if not decompressor.eof:
            self._losses[f"{path.name} does not unpack to its end"] = None
        return plain

    @cached_property
    def _scratch(self) -> Path:
        folder = tempfile.mkdtemp(prefix="reflex-bag-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(_SQLITE_MAGIC))


def _unpack_message(data: bytes) -> bytes:
    if zstandard.frame_content_size(data) > MAX_RECORD_BYTES:
        raise zstandard.ZstdError("too large")
    return zstandard.decompress(data, MAX_RECORD_BYTES)
