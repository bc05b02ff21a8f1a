"""How fast an airframe drains and charges."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import lsq_linear

from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.vocabulary import Mode
from reflex_supervisor.logs.fitting.flights import FlownTrack, Track, stretches

_SETTLING_S = 5.0  # a reading sags when the motors start
_SHORTEST_S = 10.0
_LEAST_FALL = 0.5  # points; less is within a gauge's noise
_LEAST_VARIETY_M = 10.0  # of distance that time alone does not explain
_LEAST_FOR_HOVER = 0.3  # of the mean drain: no multicopter hovers for nothing


def _discharges(flights: Sequence[FlownTrack], *, unseen: bool) -> list[Floats]:
    """For each stretch of flight, rows of seconds, metres and points used so far."""
    found = []
    for flight in flights:
        track = flight.track
        settled = track.time_s > track.time_s[0] + _SETTLING_S
        # A gauge that rests at its top, or a simulator's at its bottom, says nothing there.
        is_moving = (track.battery > max(0, track.battery.min())) & (track.battery < 100)
        for rows in stretches(track, track.airborne & settled & is_moving & (track.unseen == unseen), _SHORTEST_S):
            totals = np.column_stack((track.time_s[rows], track.covered_m[rows], -track.battery[rows]))
            found.append(totals - totals[0])
    return found


def fit_drains(flights: Sequence[FlownTrack]) -> dict[str, float | None]:
    """Distance gets a share only if the speed varied enough to tell it from time."""
    discharges = _discharges(flights, unseen=False)
    if sum(totals[-1, 2] for totals in discharges) < _LEAST_FALL:
        return {"hover_drain": None, "distance_drain": None}
    seconds, metres, used = np.concatenate([totals - totals.mean(axis=0) for totals in discharges]).T
    mean_drain = float(seconds @ used / (seconds @ seconds))
    if mean_drain <= 0:
        return {"hover_drain": None, "distance_drain": None}
    if np.std(metres - seconds * (seconds @ metres) / (seconds @ seconds)) < _LEAST_VARIETY_M:
        return {"hover_drain": mean_drain, "distance_drain": 0.0}
    fit = lsq_linear(np.column_stack((seconds, metres)), used, ((_LEAST_FOR_HOVER * mean_drain, 0), np.inf), "bvls")
    return {"hover_drain": float(fit.x[0]), "distance_drain": round(float(fit.x[1]), 7)}


def unseen_use(flights: Sequence[FlownTrack], hover_drain: float, distance_drain: float) -> tuple[float, float]:
    """Points of battery in the part that the fit did not see: as flown, and as predicted."""
    seconds, metres, used = sum((totals[-1] for totals in _discharges(flights, unseen=True)), np.zeros(3))
    return float(used), float(hover_drain * seconds + distance_drain * metres)


def charge_rate(tracks: Sequence[Track]) -> float | None:
    """A changed pack is no charging, so only runs with chargers show it."""
    rates = [
        float(np.ptp(track.battery[rows]) / np.ptp(track.time_s[rows]))
        for track in tracks
        for rows in stretches(track, (track.mode == Mode.CHARGING) & (track.battery < 100), 3)
    ]
    return float(np.median(rates)) or None if rates else None
