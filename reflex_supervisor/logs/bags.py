"""Finds the vehicles in a bag: which topics belong together, and which of them says best where each one is."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.table import Floats
from reflex_supervisor.logs import px4_topics
from reflex_supervisor.logs.bag_topics import BATTERY, FIX, LANDED, MODE, POSE, BagContents, BagTopic
from reflex_supervisor.logs.px4_topics import Columns
from reflex_supervisor.logs.series import Series
from reflex_supervisor.logs.vehicle_log import (
    EARTH,
    LEAST_UTC_S,
    MOST_UTC_S,
    Datum,
    VehicleLog,
    anchored,
    attitude_series,
    earth_series,
    local_series,
)

_PLACES = (POSE, FIX, px4_topics.LOCAL, px4_topics.GLOBAL, px4_topics.ODOMETRY, px4_topics.GNSS)
_WISHES = re.compile(
    r"(^|[/_])(setpoints?|goal|target|cmd|command|desired|ref|reference|intent|initialpose|home|origin|offset|base_station)"
    r"($|[/_])|/fmu/in/|/fmu/\w+/in$"
)
_AUTOPILOT = re.compile(r"(^|/)(fmu|mavros|local_position|global_position)/")
# A vehicle's name is what comes before the first such part of a topic's.
_PART_OF_A_VEHICLE = re.compile(
    r"fmu|mavros|(local|global)_position|vision_pose|(wheel_)?odom(etry)?|pose|gps|gnss|navsat|ekf.*|vio|slam|camera|"
    r"sensors?|sensor_measurements|ground_?truth|estimation_manager|self_localization"
)
_SHARED_FRAMES = ("map", "world", "earth", "mocap", "vicon", "optitrack")
_SAME_CLOCK_S, _CLOCK_JUMP_S = 1.0, 5.0
_ON_GROUND = 1  # MAVROS's landed_state; 0 is unknown


def vehicles_in(path: Path, contents: BagContents, chosen: Mapping[str, str]) -> tuple[list[VehicleLog], list[str]]:
    """And notes on the bag. `chosen` names a vehicle for each position topic to use; without any, they are found."""
    topics = [topic for topic in contents.topics if len(topic)]
    groups = _chosen_groups(topics, chosen) if chosen else _found_groups(topics, path.stem)
    clock, logs, used = _BagClock(), [], set()
    for name, group in groups.items():
        best = {topic.kind: topic for topic in sorted(group, key=_preference)}
        if log := _read_vehicle(name, path, best, clock):
            logs.append(log)
            used |= {topic.name for topic in best.values()}
    skipped = [topic for topic in contents.topics if topic.unreadable and (not len(topic) or topic.name in used)]
    unread = [f"{topic.name} has a layout that is not known, and was left out" for topic in skipped if not len(topic)]
    if not logs and not chosen:
        listed = ", ".join(contents.all_names[:8]) + ", ..." * (len(contents.all_names) > 8)
        found = "; ".join([f"its topics are {listed}" if listed else "it has no messages", *unread, *contents.problems])
        kinds = "Odometry, PoseStamped, NavSatFix or a px4_msgs position"
        raise InputError(f"{path}: holds no position of a vehicle ({found}); record {kinds}, or name one with --topic")
    for log in logs:
        log.retime(lambda time_s: time_s + clock.lead_s)
        log.clock_source = "the bag's"
        if not LEAST_UTC_S < log.start_s < MOST_UTC_S:
            log.clock = str(path)
        log.problems += contents.problems
        log.problems += [f"unreadable messages on {topic.name} were skipped" for topic in skipped if len(topic)]
    unused = [topic.name for topic in topics if topic.kind in _PLACES and topic.name not in used]
    if unused and not chosen:
        unread.append(f"not used: {', '.join(unused[:8])}{', ...' * (len(unused) > 8)}; --topic makes one a vehicle")
    return logs, unread


def _owner(topic: str) -> str:
    parts = topic.strip("/").split("/")[:-1]
    own = next((place for place, part in enumerate(parts) if _PART_OF_A_VEHICLE.fullmatch(part)), len(parts))
    return "/".join(parts[:own])


def _found_groups(topics: Sequence[BagTopic], bag_name: str) -> dict[str, list[BagTopic]]:
    """Where an autopilot speaks, other poses are taken for second opinions on the same vehicles."""
    measured = [topic for topic in topics if not _WISHES.search(topic.name)]
    if any(topic.kind in _PLACES and _AUTOPILOT.search(topic.name) for topic in measured):
        measured = [topic for topic in measured if topic.kind not in _PLACES or _AUTOPILOT.search(topic.name)]
    groups = defaultdict(list)
    for topic in sorted(measured, key=lambda topic: topic.name):
        groups[_owner(topic.name) or bag_name].append(topic)
    return groups


def _chosen_groups(topics: Sequence[BagTopic], chosen: Mapping[str, str]) -> dict[str, list[BagTopic]]:
    """A battery and the like come along from the same namespace."""
    groups: dict[str, list[BagTopic]] = defaultdict(list)
    for topic in topics:
        if name := chosen.get(topic.name.strip("/")):
            beside = (
                other for other in topics if other.kind not in _PLACES and _owner(other.name) == _owner(topic.name)
            )
            groups[name] += [topic, *beside]
    return groups


def _preference(topic: BagTopic) -> tuple[bool, bool, int]:
    """The last wins: an autopilot's estimate, a filter's output over a raw one, and then the fuller."""
    return "/local_position/" in topic.name, not re.search("/raw/|vision_pose", topic.name), len(topic)


class _BagClock:
    """Stamps say when something was measured, so they count wherever they run and agree with the other topics'."""

    def __init__(self) -> None:
        self._leads: Series | None = None  # of the first topic's stamps over their arrival

    @property
    def lead_s(self) -> float:
        """From stamps to the recorder's time, where these are different clocks."""
        lead_s = -float(self._leads.values[0, 0]) if self._leads else 0.0
        return lead_s if abs(lead_s) > _SAME_CLOCK_S else 0.0

    def times_of(self, columns: Columns) -> Floats:
        arrived_s, stamps_s = columns["arrived_s"], columns["stamp_s"]
        steps_s = np.diff(stamps_s)
        runs = stamps_s[-1] > stamps_s[0] and steps_s.min() > -_SAME_CLOCK_S
        runs = runs and (steps_s - np.diff(arrived_s)).max() < _CLOCK_JUMP_S
        self._leads = self._leads or Series.of(arrived_s, [stamps_s - arrived_s if runs else np.zeros(len(arrived_s))])
        assert self._leads
        expected_s: Floats = arrived_s + self._leads.at(arrived_s)[:, 0]
        if not runs:
            return expected_s
        ahead_s = float(np.median(stamps_s - expected_s))
        return stamps_s - (ahead_s if abs(ahead_s) > _SAME_CLOCK_S else 0)


def _read_vehicle(name: str, path: Path, best: Mapping[str, BagTopic], clock: _BagClock) -> VehicleLog | None:
    places = [best[kind] for kind in _PLACES if kind in best]
    if not places:
        return None
    source = f"{path} ({', '.join(topic.name for topic in places)})"
    timed = {}
    for topic in (*places, *(topic for topic in best.values() if topic.kind not in _PLACES)):
        columns = topic.columns()
        timed[topic.kind] = {**columns, "time_s": clock.times_of(columns)}
    log = px4_topics.read_vehicle(name, source, timed) or _from_standard_types(name, source, timed)
    if log and log.frame != EARTH and POSE in best:
        pose = best[POSE]  # MAVROS calls every vehicle's own frame `map`
        if pose.frame_id in _SHARED_FRAMES and not _AUTOPILOT.search(pose.name):
            log.frame = pose.frame_id
    return log


def _from_standard_types(name: str, source: str, topics: Mapping[str, Columns]) -> VehicleLog | None:
    pose, fix = topics.get(POSE), topics.get(FIX)
    local = local_series(pose["time_s"], pose["x"], pose["y"], pose["z"]) if pose else None
    fixes, datum = None, Datum.ELLIPSOID
    if fix:
        heights = fix["alt"]
        if not np.isfinite(heights).any():  # the type allows that
            heights, datum = local.at(fix["time_s"])[:, 2] if local else np.zeros(len(heights)), Datum.OWN
        fixes = earth_series(fix["time_s"], fix["lat"], fix["lon"], heights, fix["status"] >= 0)
    if fixes:
        log = VehicleLog(name, [source], anchored(local, fixes) if local else fixes, EARTH, datum)
        if datum is Datum.OWN and not local:
            log.notes.append("its fixes have no altitude, so it is shown at a height of 0")
    elif local:
        log = VehicleLog(name, [source], local, source)
    else:
        return None
    if pose:
        log.attitude = attitude_series(pose["time_s"], *(pose[f"q{axis}"] for axis in "xyzw"))
    for spread in filter(None, (fix, pose)):
        if "variance" in spread and not log.sigma:
            sigmas = np.sqrt(spread["variance"]), np.sqrt(spread["vertical_variance"])
            log.sigma = Series.of(spread["time_s"], sigmas, spread["variance"] > 0)
    if battery := topics.get(BATTERY):
        shares = battery["percentage"]  # 0 to 1 by the type, and to 100 in many drivers
        levels = shares if np.nanmax(shares, initial=0) > 1.5 else 100 * shares
        log.battery = Series.of(battery["time_s"], [levels], (levels >= 0) & (levels <= 100) & (levels > 0).any())
    if landed := topics.get(LANDED):
        log.airborne = Series.of(landed["time_s"], [landed["landed_state"] != _ON_GROUND], landed["landed_state"] > 0)
    if mode := topics.get(MODE):
        log.mode = Series.of(mode["time_s"], [mode["mode"]])
    return log
