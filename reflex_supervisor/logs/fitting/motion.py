"""The figures of an airframe that can be read straight off its tracks. Each is None if the flights do not show it."""

import statistics
from collections.abc import Iterable, Sequence

import numpy as np

from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.vocabulary import TICK_S
from reflex_supervisor.logs.fitting.flights import FlownTrack, stretches

_LEAST_SAMPLES = 10
_LEAST_SPEED, _LEAST_VERTICAL_SPEED = 1.0, 0.3
_CHANGING = 0.25  # m/s²
_END_HEIGHT_M, _LOWEST_END_M = 15.0, 3.0  # a takeoff is timed up to here, and a landing from here


def measure_motion(flights: Sequence[FlownTrack]) -> dict[str, float | None]:
    """Only the horizontal figures are checked on the unseen part, so the vertical ones may use it."""
    tracks = [flight.track for flight in flights]
    seen = np.concatenate([track.airborne & ~track.unseen for track in tracks])
    speeds = np.concatenate([track.speed for track in tracks])[seen]
    gains = np.concatenate([track.slope(track.speed) for track in tracks])[seen]
    rising = np.concatenate([track.velocity[track.airborne, 2] for track in tracks])
    speed = _usual_top(speeds, _LEAST_SPEED)
    climb, descent = _usual_top(rising, _LEAST_VERTICAL_SPEED), _usual_top(-rising, _LEAST_VERTICAL_SPEED)
    acceleration, lag_s = _speeding_and_braking(speeds, gains, speed) if speed else (None, None)
    return {
        "speed": speed,
        "climb": climb,
        "descent": descent,
        "acceleration": acceleration,
        "lag_s": lag_s,
        "vertical_lag_s": _median(lag_s for flight in flights for lag_s in _levelling_lags_s(flight)),
        "takeoff_s": climb and _median(_end_s(flight, climb, is_landing=False) for flight in flights),
        "landing_s": descent and _median(_end_s(flight, descent, is_landing=True) for flight in flights),
    }


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return max(0.0, float(statistics.median(known))) if known else None


def _usual_top(speeds: Floats, least: float) -> float | None:
    """The speed that it holds when nothing slows it: the middle of those near the highest."""
    moving = speeds[speeds > least]
    if len(moving) < _LEAST_SAMPLES:
        return None
    return float(np.median(moving[moving > 0.92 * np.percentile(moving, 95)]))


def _speeding_and_braking(speeds: Floats, gains: Floats, top: float) -> tuple[float | None, float | None]:
    """With a lag, a vehicle at speed v brakes at 1 / (1 / acceleration + lag / v)."""
    midway = (speeds > 0.3 * top) & (speeds < 0.8 * top)
    speeding, braking = midway & (gains > _CHANGING), midway & (gains < -_CHANGING)
    if min(speeding.sum(), braking.sum()) < _LEAST_SAMPLES / 2:
        return None, None
    acceleration = max(np.median(gains[speeding]), np.median(-gains[braking]))
    return float(acceleration), _median(speeds[braking] * (1 / -gains[braking] - 1 / acceleration))


def _levelling_lags_s(flight: FlownTrack) -> list[float]:
    """What is left of each climb or descent once it has slowed to half, over its speed then."""
    track, lags_s = flight.track, []
    vertical, heights = abs(track.velocity[:, 2]), track.position[:, 2]
    for rows in stretches(track, vertical > 0.1, 1):
        peak = vertical[rows].max()
        half = rows.start + np.flatnonzero(vertical[rows] >= peak / 2)[-1]
        levels_off = rows.stop < len(heights) and vertical[rows.stop] <= 0.1
        if peak > 1 and levels_off and heights[rows.stop] > heights.min() + _LOWEST_END_M:
            lags_s.append(abs(heights[rows.stop] - heights[half]) / (vertical[half] - vertical[rows.stop]) - TICK_S)
    return lags_s


def _end_s(flight: FlownTrack, speed: float, *, is_landing: bool) -> float | None:
    """What a takeoff or a landing takes beyond its height over the speed. One with a pause says nothing."""
    track, order = flight.track, slice(None, None, -1 if is_landing else 1)
    heights = track.position[order, 2] - track.position[order, 2][0]
    height_m = min(_END_HEIGHT_M, 0.7 * heights.max())
    if not (flight.to_ground if is_landing else flight.from_ground) or height_m < _LOWEST_END_M:
        return None
    there = int(np.argmax(heights >= height_m))
    pauses = (heights[:there] > 1) & (abs(track.velocity[order, 2][:there]) < 0.1)
    if pauses.sum() > _LEAST_SAMPLES:
        return None
    return float(abs(track.time_s[order][there] - track.time_s[order][0]) - heights[there] / speed)
