"""Recordings for tests: small staged runs, and copies of a run as another recorder would have made them."""

import resource
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from staged import decision, event, frames, in_order, staged_info, straight
from support import run_kinematic

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.frames import Frame
from reflex_supervisor.core.records import EventKind
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.recording.wire import ros_type, to_cdr, typestore
from reflex_supervisor.recording.writer import RunWriter

SAMPLES = Path(__file__).parents[2] / "shared" / "samples" / "bag"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample bags in ../shared are absent")


def short_flight(info=None, seconds=3):
    """A run's description, and its messages in order."""
    info = info or staged_info()
    paths = [straight(40 * index, 0, vy=10) for index in range(len(info.limits))]
    name = info.scenario.names[0]
    records = [decision(1, name, confidence=0.9), decision(2, name), event(2.5, EventKind.MISSION, name)]
    return info, in_order(frames(info, paths, seconds) + records)


def record(folder, info, messages):
    writer = RunWriter(folder, info)
    for topic, message in messages:
        writer.write(topic, message)
    writer.close({"drones": len(info.limits)})
    return folder


def edited_copy(source, folder, edit):
    """`edit(topic, message)` returns the message to record, or None to lose it."""
    run = open_run(source)
    edited = ((topic, edit(topic, message)) for topic, message in run.messages())
    return record(folder, run.info, [(topic, message) for topic, message in edited if message is not None])


def foreign_bag(folder, messages, storage="MCAP", compression="NONE", namespace=""):
    """Written by the rosbags library, which shares no code with our recorder."""
    writer = Writer(folder, version=9, storage_plugin=StoragePlugin[storage])
    writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for index, (topic, message, *elsewhere) in enumerate(messages):
            name = f"{elsewhere[0] if elsewhere else namespace}/{topic.name}"
            if name not in connections:
                connections[name] = writer.add_connection(name, ros_type(topic), typestore=typestore())
            data = message if isinstance(message, bytes) else to_cdr(message)
            writer.write(connections[name], 10**18 + index * 10**7, data)
    return folder


@contextmanager
def disk_full_at(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def comparable(messages):
    """Frames have no equality of their own."""
    return [
        (topic.name, np.asarray(message.pack()).tolist() if isinstance(message, Frame) else message)
        for topic, message in messages
    ]


def flown(folder, **settings):
    """The start of Max stress, really flown."""
    settings = Settings(**{"drones": 4, "minutes": 1} | settings)
    run_kinematic(describe_run(load_scenario("stress", settings), settings), folder)
    return folder
