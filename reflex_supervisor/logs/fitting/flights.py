"""Cuts runs into unbroken flights, and keeps the middle third of each drone's time in the air for checking a fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reflex_supervisor.core.frames import NEVER_S, FleetState
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Floats, Mask
from reflex_supervisor.core.vocabulary import TICK_S, Mode
from reflex_supervisor.recording.reader import Run
from reflex_supervisor.recording.tracks import best_states

_COLUMNS = ("time_s", "x", "y", "z", "vx", "vy", "vz", "battery", "airborne", "mode", "sigma_m", "vertical_sigma_m")
_SHORTEST_S = 3.0
_LONGEST_GAP_S = 2.0
_SLOPE_S = 0.3


@dataclass
class Track:
    """A row for each new measurement of one drone."""

    time_s: Floats
    position: Floats
    velocity: Floats
    battery: Floats  # negative where unknown
    airborne: Mask
    mode: Floats
    sigma: Floats  # horizontal and vertical; 0 where unknown
    age_s: Floats  # of each measurement, when it was last in use
    unseen: Mask  # kept from the fit

    def __getitem__(self, rows: slice) -> "Track":
        return Track(*(getattr(self, name)[rows] for name in self.__dataclass_fields__))

    @cached_property
    def speed(self) -> Floats:
        speed: Floats = np.hypot(*self.velocity[:, :2].T)
        return speed

    @cached_property
    def covered_m(self) -> Floats:
        """From the speed, since noise in positions would add up."""
        covered: Floats = np.cumsum(self.speed * np.diff(self.time_s, prepend=self.time_s[0]))
        return covered

    def slope(self, values: Floats) -> Floats:
        later, earlier = (np.interp(self.time_s + shift_s, self.time_s, values) for shift_s in (_SLOPE_S, -_SLOPE_S))
        return (later - earlier) / (2 * _SLOPE_S)


@dataclass
class FlownTrack:
    track: Track  # from the order to take off, where that is known
    from_ground: bool
    to_ground: bool
    route: list[Point]  # its drone's mission, if it had one


def read_tracks(run: Run, drones: Sequence[int]) -> list[Track]:
    picked = np.ix_(drones, [FleetState.columns.index(name) for name in _COLUMNS])
    ticks_s, numbers = [], bytearray()
    for frame in best_states(run):
        ticks_s.append(frame.header.time_s)
        numbers += frame.matrix[picked].data
    tracks = []
    for rows in np.frombuffer(numbers).reshape(-1, len(drones), len(_COLUMNS)).swapaxes(0, 1):
        is_last_use = (np.diff(rows[:, 0], append=np.inf) > 0) & (rows[:, 0] != NEVER_S)
        rows, used_s = rows[is_last_use], np.array(ticks_s)[is_last_use]
        airborne = rows[:, 8] != 0
        share = np.cumsum(airborne) / max(1, airborne.sum())
        unseen = (share > 1 / 3) & (share <= 2 / 3)
        motion = rows[:, 0], rows[:, 1:4], rows[:, 4:7]
        tracks.append(Track(*motion, rows[:, 7], airborne, rows[:, 9], rows[:, 10:], used_s - rows[:, 0], unseen))
    return tracks


def flights_in(track: Track, route: list[Point]) -> Iterator[FlownTrack]:
    is_up = track.airborne | (track.mode == Mode.TAKEOFF)
    for rows in stretches(track, is_up, _SHORTEST_S):
        before, after = rows.start - 1, rows.stop
        from_ground = not track.airborne[rows.start] or (before >= 0 and not is_up[before])
        to_ground = after < len(is_up) and not is_up[after] and track.mode[after] != Mode.CRASHED
        yield FlownTrack(track[rows], from_ground, to_ground, route)


def stretches(track: Track, mask: Mask, least_s: float = TICK_S) -> list[slice]:
    """In which the mask holds without a break, and no measurements are missing."""
    follows = np.concatenate(([False], mask[:-1] & mask[1:] & (np.diff(track.time_s) <= _LONGEST_GAP_S), [False]))
    firsts, lasts = np.flatnonzero(np.diff(follows)).reshape(-1, 2).T
    times_s = track.time_s
    return [slice(a, b + 1) for a, b in zip(firsts, lasts, strict=True) if times_s[b] - times_s[a] >= least_s]
