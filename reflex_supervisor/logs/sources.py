"""From the files and folders that a user names to a log for each vehicle."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import suggest
from reflex_supervisor.logs import ulog
from reflex_supervisor.logs.bag_topics import ROS1_MAGIC, read_topics
from reflex_supervisor.logs.bags import vehicles_in
from reflex_supervisor.logs.vehicle_log import EARTH, UTC, VehicleLog, joined
from reflex_supervisor.recording.bag import storage_paths

_LONGEST_NAME = 56  # leaves room for a number


def read_logs(paths: Sequence[Path], topics: Mapping[str, str]) -> tuple[list[VehicleLog], list[str]]:
    """And notes on what was left out. `topics` names a vehicle for each position topic that is to be used."""
    logs: list[VehicleLog] = []
    notes: list[str] = []
    seen: list[str] = []
    files = {path.resolve(): (path, is_named) for given in paths for path, is_named in _files(given)}
    with np.errstate(all="ignore"):  # damaged numbers overflow, and are then dropped
        for path, is_named in files.values():
            magic = b"" if path.is_dir() else _magic(path)
            if magic.startswith(ulog.MAGIC) or path.suffix.lower() == ".ulg":
                try:
                    logs.append(ulog.read_ulog(path))
                except InputError as error:
                    if is_named:
                        raise
                    notes.append(f"left out: {error}")
            else:
                contents = read_topics(path, is_ros1=magic.startswith(ROS1_MAGIC))
                found, remarks = vehicles_in(path, contents, topics)
                logs, notes, seen = (
                    logs + found,
                    notes + remarks,
                    seen + [name.strip("/") for name in contents.all_names],
                )
    for topic, name in topics.items():
        if not any(log.name == name for log in logs) or topic not in seen:
            problem = (
                "it holds no position that can be read" if topic in seen else f"no bag has it; {suggest(topic, seen)}"
            )
            raise InputError(f"--topic /{topic}: {problem}")
    if not logs:
        raise InputError(notes[0].removeprefix("left out: "))
    return _named(_one_for_each_vehicle(logs)), notes


def _files(path: Path) -> Iterator[tuple[Path, bool]]:
    """Each with whether it was named itself. A folder is a bag, or else is searched for ULogs, as on a memory card."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; name a ULog, a bag, or a folder of ULogs")
    if not path.is_dir() or storage_paths(path):
        yield path, True
    elif ulogs := sorted(file for file in path.rglob("*.[uU][lL][gG]") if not file.name.startswith("._")):
        yield from ((file, False) for file in ulogs)
    else:
        raise InputError(f"{path}: holds no .ulg, .mcap or .db3 file; name a ULog, a bag, or a folder of ULogs")


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def _one_for_each_vehicle(logs: list[VehicleLog]) -> list[VehicleLog]:
    """Vehicles may share an id, as simulated ones do; then their logs overlap in time."""
    vehicles: list[list[VehicleLog]] = []
    for log in logs:
        if twin := next((other for parts in vehicles for other in parts if _is_copy(log, other)), None):
            raise InputError(f"{log.sources[0]}: is the same flight as {twin.sources[0]}; name only one of them")
        own = next((parts for parts in vehicles if all(_could_follow(log, other) for other in parts)), None)
        if own is None:
            vehicles.append([log])
        else:
            own.append(log)
    return [joined(parts) if len(parts) > 1 else parts[0] for parts in vehicles]


def _is_copy(log: VehicleLog, other: VehicleLog) -> bool:
    """A copy may have been cut short."""
    count = min(len(log.position.time_s), len(other.position.time_s), 20)
    is_same_start = abs(log.start_s - other.start_s) < 1 and log.identity == other.identity and log.identity is not None
    return is_same_start and np.array_equal(log.position.values[:count], other.position.values[:count])


def _could_follow(log: VehicleLog, other: VehicleLog) -> bool:
    is_same = log.identity is not None and (log.identity, log.datum) == (other.identity, other.datum)
    are_placed = log.clock == other.clock == UTC and log.frame == other.frame == EARTH
    return is_same and are_placed and (log.start_s > other.end_s or other.start_s > log.end_s)


def _named(logs: list[VehicleLog]) -> list[VehicleLog]:
    """After its file, or after its MAVLink id where that would not tell it apart. Names must suit a scenario."""
    uses = Counter(log.name for log in logs)
    taken: set[str] = set()
    for log in logs:
        name = log.name
        if log.identity and (uses[name] > 1 or any(len(other.sources) > 1 for other in logs)):
            name = " ".join(log.identity.split()[:2])
        log.name = name = "".join(filter(str.isprintable, name))[-_LONGEST_NAME:].strip() or "vehicle"
        number = 1
        while log.name in taken:
            number += 1
            log.name = f"{name} {number}"
        taken.add(log.name)
    return logs
