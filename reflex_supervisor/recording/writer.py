"""Writes a run folder: summary.json, decisions.jsonl and bag/."""

import fcntl
import itertools
import os
import re
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import orjson

from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.frames import Frame
from reflex_supervisor.core.output_files import replacing
from reflex_supervisor.core.records import FORMAT_VERSION, Decision, encode
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.topics import RUN_INFO, TOPICS, Message, Topic
from reflex_supervisor.recording.bag import (
    BAG_FOLDER,
    FORMAT_KEY,
    METADATA_FILE,
    is_storage_name,
    part_of,
    storage_paths,
)
from reflex_supervisor.recording.bag_writer import PartWriter, offered_qos, write_metadata
from reflex_supervisor.recording.census import Census
from reflex_supervisor.recording.mcap_file import McapFile
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.recording.storage import StoredTopic
from reflex_supervisor.recording.wire import ros_type, string_cdr, to_cdr, typestore

if TYPE_CHECKING:
    from reflex_supervisor.recording.typed.translator import Translator

SUMMARY_FILE = "summary.json"
DECISIONS_FILE = "decisions.jsonl"
FLUSH_S = 0.25  # of wall time: with a tick and the recorder's queue on top, a killed one loses under a second
PART_MESSAGES = 100_000  # a part's index stays in memory until it is finished, so long runs are split

_PLACES = {topic.name: place for place, topic in enumerate(TOPICS)}


class RecordingError(RunError):
    """The disk is full, or failed. Raised once: the writer then drops whatever it is given."""


def holds_a_run(folder: Path) -> bool:
    files = (folder / SUMMARY_FILE, folder / DECISIONS_FILE, *(folder / BAG_FOLDER).glob("*"))
    return any(file.is_file() and file.stat().st_size for file in files)


def is_recorded(file: Path) -> bool:
    """Whether a file is, or would be read as, part of a run or of a bag."""
    if file.name in (SUMMARY_FILE, DECISIONS_FILE):
        return (file.parent / BAG_FOLDER).is_dir()
    is_in_a_bag = os.path.isdir(file.parent) and bool(storage_paths(file.parent))
    return is_in_a_bag and (file.name == METADATA_FILE or is_storage_name(file.name))


def claim_folder(out: Path | None, name: str) -> Path:
    """Creates `out`, or else a new folder under runs/ that is called after the scenario and the time."""
    try:
        if out is None:
            return _new_folder(Path("runs"), name)
        check_free(out)
        (out / BAG_FOLDER).mkdir(parents=True, exist_ok=True)
        return out
    except OSError as error:
        raise InputError(f"{out or 'runs'}: cannot record there: {error.strerror}; choose another --out") from None


def check_free(folder: Path) -> None:
    if holds_a_run(folder):
        raise _taken(folder)


def _new_folder(parent: Path, name: str) -> Path:
    stem = f"{re.sub('[^A-Za-z0-9_]+', '-', name).strip('-') or 'run'}-{time.strftime('%Y%m%d-%H%M%S')}"
    parent.mkdir(exist_ok=True)
    for attempt in itertools.count(1):
        with suppress(FileExistsError):
            folder = parent / (stem if attempt == 1 else f"{stem}-{attempt}")
            folder.mkdir()
            break
    return folder


def _taken(folder: Path) -> InputError:
    return InputError(f"{folder}: already holds a run, which is never overwritten; choose another --out")


class RunWriter:
    """Begins a run in `folder`, or continues the same run there in a new part. It records `info` by itself.

    With `drone_topics`, the bag also gets the typed topics: those of the fleet, and of that many drones.
    """

    def __init__(self, folder: Path, info: RunInfo, drone_topics: int | None = None) -> None:
        self.folder = folder
        self.error: str | None = None  # why recording stopped
        self._info, self._bag = info, folder / BAG_FOLDER
        self._channels = [_channel(topic) for topic in TOPICS]
        self._started_ns = self._now_ns = round(info.started.timestamp() * 1e6) * 1000
        self._translator: Translator | None = None
        self._in_part = 0  # messages, not counting the typed ones
        self._finished: dict[Path, Census] = {}
        self._flush_at_s = 0.0
        self._open = True
        try:
            with ExitStack() as undo:
                self._decisions = undo.enter_context(self._take_over_folder())
                if drone_topics is not None:
                    self._add_typed_topics(drone_topics)
                self._begin_part()
                undo.pop_all()
        except OSError as error:
            raise RecordingError(f"{folder}: cannot record there: {error.strerror}") from None

    def write(self, topic: Topic, message: Message) -> None:
        if not self._open or isinstance(message, RunInfo):
            return
        try:
            if isinstance(message, Decision):
                line = encode(message)
                self._decisions.write(line + b"\n")
                data = string_cdr(line)
            else:
                data = to_cdr(message)
                if isinstance(message, Frame) and message.header.run_id == self._info.run_id:
                    # The bag's clock is the run's, and never goes back, so that players keep the recorded order.
                    self._now_ns = max(self._now_ns, self._started_ns + round(message.header.time_s * 1e9))
            if self._in_part >= PART_MESSAGES:
                self._finished[self._part.path] = self._part.finish()
                self._begin_part()
            self._part.write(_PLACES[topic.name], self._now_ns, data)
            self._in_part += 1
            if self._translator:
                self._write_typed(self._translator.translate(topic, message))
        except OSError as error:
            raise self._failure(error) from None
        if time.monotonic() >= self._flush_at_s:
            self.flush()

    def flush(self) -> None:
        """`write` does this every FLUSH_S. Call it from a timer too where messages may stop coming."""
        self._flush_at_s = time.monotonic() + FLUSH_S
        try:
            if self._open:
                self._part.flush()
                self._decisions.flush()
        except OSError as error:
            raise self._failure(error) from None

    def close(self, summary: dict[str, Any]) -> None:
        try:
            if self._open and not self.error:
                self._finish(summary)
        finally:
            if self.error:
                with suppress(OSError):  # reported already, but there may be room again
                    self._write_summary(summary | {"recording_error": self.error})

    def _finish(self, summary: dict[str, Any]) -> None:
        try:
            self._finished[self._part.path] = self._part.finish()
            paths = storage_paths(self._bag)
            parts = {path: self._finished.get(path) or Census.of(McapFile(path).messages()) for path in paths}
            write_metadata(self._bag, parts, {FORMAT_KEY: str(FORMAT_VERSION)})
            self._decisions.close()
            self._write_summary(summary)
        except OSError as error:
            raise self._failure(error) from None
        self._open = False

    def _take_over_folder(self) -> BinaryIO:
        self._bag.mkdir(parents=True, exist_ok=True)
        self._check_owner()
        decisions = (self.folder / DECISIONS_FILE).open("a+b", buffering=2**18)
        try:
            fcntl.flock(decisions, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            decisions.close()
            raise InputError(f"{self.folder}: another recorder is writing there; choose another --out") from None
        _drop_torn_line(decisions)
        for outdated in (self.folder / SUMMARY_FILE, self._bag / METADATA_FILE):
            outdated.unlink(missing_ok=True)
        return decisions

    def _add_typed_topics(self, drone_topics: int) -> None:
        from reflex_supervisor.recording.typed import layouts, translator  # which load every standard type

        self._translator = translator.Translator(self._info, drone_topics, self._started_ns)
        self._channels += self._translator.channels
        layouts.write_layouts(self.folder, self._translator.drones)

    def _write_typed(self, messages: list[tuple[int, bytes]]) -> None:
        for place, data in messages:
            self._part.write(len(TOPICS) + place, self._now_ns, data)

    def _check_owner(self) -> None:
        if holds_a_run(self.folder):
            with suppress(InputError):
                if open_run(self.folder).info.run_id == self._info.run_id:
                    return
            raise _taken(self.folder)

    def _begin_part(self) -> None:
        """Each part starts with the run's description, and so can be read alone."""
        number = max((part_of(path)[1] for path in storage_paths(self._bag)), default=-1) + 1
        self._part = PartWriter(self._bag / f"{BAG_FOLDER}_{number}.mcap", self._channels)
        try:
            self._part.write(_PLACES[RUN_INFO.name], self._now_ns, to_cdr(self._info))
            self._in_part = 1
            if self._translator:
                self._write_typed(self._translator.opening())
            self._part.flush()
        except OSError:  # a part with nothing in it would pass for a run, and bar the folder to the next attempt
            self._part.path.unlink()
            self._part.abandon()
            raise

    def _write_summary(self, summary: dict[str, Any]) -> None:
        options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
        with replacing(self.folder / SUMMARY_FILE) as file:
            file.write(orjson.dumps({"version": FORMAT_VERSION} | summary, option=options).decode())

    def _failure(self, error: OSError) -> RecordingError:
        self.error = f"{self.folder}: recording stopped: {error.strerror}; what was written stays readable"
        self._open = False
        for close in (self._part.abandon, self._decisions.close):
            with suppress(OSError):
                close()
        return RecordingError(self.error)


def _channel(topic: Topic) -> StoredTopic:
    definition, _ = typestore().generate_msgdef(ros_type(topic), ros_version=2)
    return StoredTopic(f"/{topic.name}", ros_type(topic), definition, qos=offered_qos(topic.delivery == "latched"))


def _drop_torn_line(file: BinaryIO) -> None:
    """A killed writer may have left half a line, which would spoil the next one too."""
    end = file.seek(0, os.SEEK_END)
    while end:
        start = file.seek(max(0, end - 2**16))
        end = start + file.read(end - start).rfind(b"\n") + 1
        if end > start:
            break
    file.truncate(end)
    file.seek(end)
