"""Reads PX4's ULog files, and finds the best clock in each."""

import contextlib
import io
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pyulog import ULog
from pyulog.exceptions import ULogException
from scipy.ndimage import median_filter

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.logs.px4_topics import FIELDS, GNSS, Columns, read_vehicle
from reflex_supervisor.logs.series import FINEST_S, Series
from reflex_supervisor.logs.vehicle_log import LEAST_UTC_S, MOST_UTC_S, VehicleLog

MAGIC = b"ULog"

_MESSAGE_HEAD = 3  # bytes
_TIMESYNC = "timesync_status"
_WANTED = {
    **FIELDS,
    GNSS: f"{FIELDS[GNSS]} time_utc_usec timestamp_time_relative",
    _TIMESYNC: "remote_timestamp round_trip_time",
}
_BAD_BYTES = (ULogException, struct.error, ValueError, KeyError, IndexError, TypeError, OverflowError, RecursionError)
_LONGEST_S = 7 * 86_400.0  # a later timestamp is damage
_COMPANION = "its companion computer"
_STEP_BACK_S = 1.0
_SLOWEST_REPLY_S = 0.02  # more of a round trip than this was waiting at the vehicle's end


class _WatchedFile(io.BufferedReader):
    """pyulog stops without a word at a message that runs past the end of the file."""

    is_cut = False

    def read(self, size: int | None = -1, /) -> bytes:
        data = io.BufferedReader.read(self, size)
        if len(data) != size and (data or size != _MESSAGE_HEAD):
            self.is_cut = True
        return data


def read_ulog(path: Path) -> VehicleLog:
    try:
        with _WatchedFile(io.FileIO(path)) as file, contextlib.redirect_stdout(io.StringIO()):  # it prints warnings
            ulog = ULog(file, list(_WANTED))
    except _BAD_BYTES as error:
        raise InputError(f"{path}: cannot be read as a ULog ({error}); copy it from the vehicle again") from None
    topics = _columns(ulog)
    log = read_vehicle(path.stem, str(path), topics)
    is_damaged = ulog.file_corruption or (file.is_cut and not ulog.has_data_appended)
    if log is None:
        fix = "it is cut short or damaged, so copy it again" if is_damaged else "log vehicle_local_position"
        raise InputError(f"{path}: holds no valid position; {fix}")
    if is_damaged:
        log.problems.append(
            f"{path.name} {'has damaged parts, which were skipped' if ulog.file_corruption else 'is cut short'}"
        )
    if (system := ulog.initial_parameters.get("MAV_SYS_ID")) is not None:
        log.identity = f"system {system} {ulog.msg_info_dict.get('sys_uuid', '')}"
    if found := _by_gnss(topics) or _by_companion(topics) or _by_system_clock(ulog.msg_info_dict):
        offsets, log.clock_source = found
        log.retime(lambda time_s: time_s + offsets.at(time_s)[:, 0])
    else:
        log.clock, log.clock_source = str(path), "its own, since boot"
    return log


def _columns(ulog: Any) -> dict[str, Columns]:
    """Of each topic's first instance. They are thinned first, so that no copy of a large log is made."""
    topics: dict[str, Columns] = {}
    while ulog.data_list:
        topic = ulog.data_list.pop()  # from the last instance to the first
        if "timestamp" not in topic.data:
            continue
        time_s = topic.data["timestamp"] / 1e6
        keep = np.diff(time_s // (FINEST_S / 2), prepend=-1) != 0
        keep &= (time_s > 0) & (time_s < ulog.start_timestamp / 1e6 + _LONGEST_S)
        if keep.any():
            wanted = (name for name in _WANTED[topic.name].split() if name in topic.data)
            topics[topic.name] = {"time_s": time_s[keep]} | {name: topic.data[name][keep] for name in wanted}
    return topics


def _offsets(time_s: Any, utc_s: Any) -> Series | None:
    return Series.of(time_s, [utc_s - time_s], (utc_s > LEAST_UTC_S) & (utc_s < MOST_UTC_S))


def _steady(offset_s: float) -> Series:
    return Series(np.zeros(1), np.array([[offset_s]]))


def _by_gnss(topics: Mapping[str, Columns]) -> tuple[Series, str] | None:
    fixes = topics.get(GNSS, {})
    if "time_utc_usec" not in fixes:
        return None
    offsets = _offsets(fixes["time_s"] + fixes.get("timestamp_time_relative", 0) / 1e6, fixes["time_utc_usec"] / 1e6)
    return offsets and (_steady(float(np.median(offsets.values))), "GNSS")


def _by_companion(topics: Mapping[str, Columns]) -> tuple[Series, str] | None:
    """The offset is followed, since a simulator's clock drifts. One that jumps was set in mid-log: the last counts."""
    exchanges = topics.get(_TIMESYNC, {})
    if not {"remote_timestamp", "round_trip_time"} <= exchanges.keys():
        return None
    delay_s = np.minimum(exchanges["round_trip_time"] / 1e6, _SLOWEST_REPLY_S) / 2
    offsets = _offsets(exchanges["time_s"], exchanges["remote_timestamp"] / 1e6 + delay_s)
    if not offsets:
        return None
    time_s, smooth_s = offsets.time_s, median_filter(offsets.values[:, 0], 3, mode="nearest")
    if (np.diff(time_s + smooth_s) < -_STEP_BACK_S).any() or np.ptp(smooth_s) > np.ptp(time_s):
        return _steady(smooth_s[-1]), _COMPANION
    # So that the new times rise too, even where the companion's clock stood still.
    rising_s = np.maximum.accumulate(smooth_s + 0.99 * time_s) - 0.99 * time_s
    return Series(time_s, rising_s[:, None]), _COMPANION


def _by_system_clock(about: Mapping[str, Any]) -> tuple[Series, str] | None:
    boot_us, zone_s = about.get("boot_time_utc_us"), about.get("time_ref_utc", 0)
    if isinstance(boot_us, int) and isinstance(zone_s, int) and LEAST_UTC_S < boot_us / 1e6 < MOST_UTC_S:
        return _steady(boot_us / 1e6 - zone_s), "its system clock"
    return None
