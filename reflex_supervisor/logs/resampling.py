"""Turns aligned logs into the fleet's states, ten a second."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.ndimage import median_filter

from reflex_supervisor.core.frames import NEVER_S, UNKNOWN, FleetState
from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.vocabulary import TICK_S, Mode
from reflex_supervisor.logs.series import Series, within
from reflex_supervisor.logs.vehicle_log import VehicleLog
from reflex_supervisor.recording.tracks import NO_TRACK_M

_ROWS_AT_ONCE = 50_000
_SLOPE_S = 0.15  # either way, for a velocity from positions
_LIFTED_M, _MOVING_MPS, _HOLDING_MPS = 0.3, 0.15, 1.0
_PARKED_WITHIN_M = 2.0
_BATTERY_LASTS_S = 10.0


def ticks_of(logs: Sequence[VehicleLog]) -> Floats:
    """Rows of first and last tick. Hours between two flights are left out."""
    spans = np.concatenate([log.position.spans() for log in logs])
    spans = spans[spans[:, 0].argsort()]
    first, last = np.floor(spans[:, 0] / TICK_S + 0.01), np.maximum.accumulate(np.floor(spans[:, 1] / TICK_S + 0.01))
    breaks = np.flatnonzero(first[1:] > last[:-1] + 600)
    return np.column_stack((first[[0, *breaks + 1]], last[[*breaks, -1]]))


def states_of(logs: Sequence[VehicleLog]) -> Iterator[tuple[float, FleetState]]:
    """Where a log has no position, its row has the time NEVER_S, and the rest as it last was."""
    samplers, block = [_Sampler(log) for log in logs], max(1, _ROWS_AT_ONCE // len(logs))
    for first, last in ticks_of(logs).astype(int):
        for start in range(first, last + 1, block):
            times_s = np.round(np.arange(start, min(start + block, last + 1)) * TICK_S, 1)
            matrices = np.stack([sampler.at(times_s).matrix for sampler in samplers], axis=1)
            yield from zip(times_s.tolist(), map(FleetState, matrices), strict=True)


def guess_airborne(log: VehicleLog) -> Series:
    """For a log that does not say: it is parked while it is still, no higher than where it began or ended still."""
    time_s, places = log.position
    noise_m = _LIFTED_M + 2 * (float(np.median(log.sigma.values[:, 1])) if log.sigma else 0)
    speeds = np.linalg.norm(log.position.at(time_s + 1) - log.position.at(time_s - 1), axis=1) / 2
    is_still, is_low = speeds < _MOVING_MPS + noise_m / 10, places[:, 2] < places[:, 2].min() + noise_m
    for end in (0, -1):
        if is_still[end] and places[end, 2] < places[:, 2].min() + 5 * noise_m:
            is_low |= places[:, 2] < places[end, 2] + noise_m
    steady = 1 + 2 * round(1 / np.median(np.diff(time_s))) if len(time_s) > 1 else 1  # samples in about two seconds
    airborne = median_filter((~(is_still & is_low)).astype(float), steady, mode="nearest")
    return Series(time_s, airborne[:, None])


class _Sampler:
    def __init__(self, log: VehicleLog) -> None:
        assert log.airborne
        self._log, self._airborne = log, log.airborne
        flying_s = log.airborne.time_s[log.airborne.values[:, 0] != 0]
        self._first_flight_s = flying_s[0] if len(flying_s) else np.inf
        self._known = self._with_parked_gaps(log.position.spans())
        self._spans = {
            name: series.spans() for name in ("velocity", "battery", "attitude") if (series := getattr(log, name))
        }
        self._attitude = log.attitude and Series(log.attitude.time_s, np.unwrap(log.attitude.values, axis=0))

    def _with_parked_gaps(self, spans: Floats) -> Floats:
        """PX4 logs only while armed. A vehicle that is next seen where it landed has stood there."""
        if len(spans) == 1:
            return spans
        ends_s, starts_s, position = spans[:-1, 1], spans[1:, 0], self._log.position
        moved_m = np.hypot(*(position.at(starts_s) - position.at(ends_s))[:, :2].T)
        flew = self._airborne.held_at(ends_s)[:, 0] + self._airborne.held_at(starts_s)[:, 0]
        gaps = np.flatnonzero((moved_m > _PARKED_WITHIN_M) | (flew > 0))
        return np.column_stack((spans[[0, *gaps + 1], 0], spans[[*gaps, -1], 1]))

    def at(self, time_s: Floats) -> FleetState:
        """A row for each time."""
        log, rows, is_known = self._log, FleetState.zeros(len(time_s)), within(self._known, time_s)
        rows.time_s[:], rows.confirmed_s[:] = np.where(is_known, time_s, NEVER_S), NEVER_S
        places = np.where(is_known[:, None], log.position.at(time_s), log.position.held_at(time_s))
        rows.x[:], rows.y[:], rows.z[:] = rows.target_x[:], rows.target_y[:], rows.target_z[:] = places.T
        velocities = (log.position.at(time_s + _SLOPE_S) - log.position.at(time_s - _SLOPE_S)) / (2 * _SLOPE_S)
        if log.velocity:
            velocities = np.where(within(self._spans["velocity"], time_s)[:, None], log.velocity.at(time_s), velocities)
        rows.vx[:], rows.vy[:], rows.vz[:] = velocities.T * is_known
        rows.airborne[:] = self._airborne.held_at(time_s)[:, 0] * (time_s >= log.start_s)
        rows.battery[:] = UNKNOWN
        if log.battery:
            is_fresh = within(self._spans["battery"], time_s, _BATTERY_LASTS_S) & is_known
            rows.battery[is_fresh] = log.battery.held_at(time_s)[is_fresh, 0]
        if log.sigma:
            rows.sigma_m[:], rows.vertical_sigma_m[:] = np.clip(log.sigma.held_at(time_s).T, 0, NO_TRACK_M / 2)
        if not log.has_track:
            rows.sigma_m[:] = NO_TRACK_M
        if self._attitude:
            rows.has_attitude[:] = within(self._spans["attitude"], time_s, TICK_S)
            angles = (self._attitude.at(time_s).T + np.pi) % (2 * np.pi) - np.pi
            rows.roll[:], rows.pitch[:], rows.yaw[:] = angles * rows.has_attitude
        rows.mode[:] = self._modes(time_s, rows)
        return rows

    def _modes(self, time_s: Floats, rows: FleetState) -> Floats:
        """PX4 also flies to targets in its Hold mode."""
        told = self._log.mode.held_at(time_s)[:, 0] if self._log.mode else np.full(len(time_s), Mode.FLYING.value)
        is_moving = np.linalg.norm((rows.vx, rows.vy, rows.vz), axis=0) > _HOLDING_MPS
        flying = np.where((told == Mode.HOLD) & is_moving, Mode.FLYING, told)
        parked = np.where(time_s > self._first_flight_s, Mode.LANDED, Mode.IDLE)
        is_up = (rows.airborne != 0) | (told == Mode.TAKEOFF)
        return np.where(is_up & (rows.time_s != NEVER_S), flying, parked).astype(float)
