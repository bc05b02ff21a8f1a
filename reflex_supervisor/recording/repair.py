"""Copies whatever can be read of a bag into a regular, indexed rosbag2."""

import os
import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rosbags.rosbag2.errors import ReaderError
from rosbags.rosbag2.metadata import dump_qos_v8, parse_qos

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.output_files import draft_beside, naming_failures
from reflex_supervisor.recording.bag import BAG_FOLDER, REPAIRED_KEY, Bag
from reflex_supervisor.recording.bag_writer import PartWriter, write_metadata
from reflex_supervisor.recording.inspection import inspect_bag
from reflex_supervisor.recording.storage import StoredTopic

if TYPE_CHECKING:
    from reflex_supervisor.recording.typed.copying import TypedAddition


def check_destination(folder: Path) -> None:
    if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder}: exists already, and is never overwritten; name a new folder")


def repair_bag(bag: Bag, folder: Path, typed: "TypedAddition | None" = None) -> int:
    """Every message keeps its bytes, time and place. Returns their number."""
    check_destination(folder)
    topics = inspect_bag(bag).topics
    found = [replace(topic.channel, qos=_as_version_8(topic.channel.qos)) for topic in topics]
    added = typed.channels({topic.channel.topic for topic in topics if topic.messages}) if typed else []
    channels = list({channel.identity: channel for channel in (*found, *added)}.values())
    places = {channel.identity: place for place, channel in enumerate(channels)}
    place = folder.resolve()
    draft = draft_beside(place)
    with naming_failures(folder), ExitStack() as cleanup:
        draft.mkdir(parents=True)
        cleanup.callback(shutil.rmtree, draft, ignore_errors=True)
        part = PartWriter(draft / f"{BAG_FOLDER}_0.mcap", [_without_blank_definition(item) for item in channels])
        for message in bag.messages():
            for channel, time_ns, data in (message, *typed.after(message)) if typed else (message,):
                part.write(places[channel.identity], max(0, time_ns), data)
        if typed:
            typed.finish(draft)
        losses = "; ".join(filter(None, (bag.repaired, *bag.problems)))
        write_metadata(draft, {part.path: part.finish()}, {REPAIRED_KEY: losses} if losses else {})
        draft.replace(place)
    return part.messages


def _without_blank_definition(channel: StoredTopic) -> StoredTopic:
    """Readers take a blank format to mean that there is no definition, and fail on any other."""
    return channel if channel.definition else replace(channel, definition_format="")


def _as_version_8(qos: str) -> str:
    """Later versions spell the policies out, which a reader of our metadata would not expect."""
    try:
        return dump_qos_v8(parse_qos(qos))
    except (ReaderError, KeyError, TypeError, AttributeError):
        return ""
