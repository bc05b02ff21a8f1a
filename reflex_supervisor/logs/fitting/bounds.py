"""Suggests the bounds to declare. A few flights show the least that they must be, so each has a margin."""

import math
from collections.abc import Sequence

import numpy as np

from reflex_supervisor.core.bounds import bounds_for
from reflex_supervisor.core.link_settings import Px4Settings
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.logs.fitting.flights import Track, stretches

MARGIN = 1.25
_STILL_MPS, _STILL_S = 0.7, 10.0


def suggest_bounds(tracks: Sequence[Track], runs: Sequence[RunInfo]) -> dict[str, float]:
    """Never less than a run of ours declared. A bound that nothing here shows is left out, and so keeps its default."""
    seen: dict[str, float] = {}
    sigmas = np.concatenate([track.sigma[track.airborne & (track.sigma[:, 0] > 0)] for track in tracks])
    if len(sigmas):
        parked = [_wander(track, rows) for track in tracks for rows in stretches(track, ~track.airborne, _STILL_S)]
        errors = np.max([tuple(Px4Settings().sigmas * np.percentile(sigmas, 99, axis=0)), *parked], axis=0)
        seen["horizontal_error_m"], seen["vertical_error_m"] = errors
    hovers = [
        _wander(track, rows)[0]
        for track in tracks
        for rows in stretches(track, track.airborne & (track.speed < _STILL_MPS), _STILL_S)
    ]
    if hovers:
        seen["gust_m"] = max(hovers)
    ages_s = np.concatenate([track.age_s[track.airborne] for track in tracks])
    if ages_s.any():
        seen["telemetry_delay_s"] = min(float(np.percentile(ages_s, 99)), 5 / MARGIN)
    suggested = {name: math.ceil(round(10 * MARGIN * value, 1)) / 10 for name, value in seen.items()}
    for info in runs:
        declared = bounds_for(info.settings)
        if info.imported:  # a calm day is no reason to expect less wind
            declared = {"gust_m": declared["gust_m"]}
        suggested |= {name: max(suggested.get(name, 0), bound) for name, bound in declared.items()}
    return {name: value for name, value in suggested.items() if value}


def _wander(track: Track, rows: slice) -> tuple[float, float]:
    """How far its position strays from the middle, across and in height, apart from arriving and leaving."""
    times_s = track.time_s[rows]
    places = track.position[rows][(times_s > times_s[0] + 2) & (times_s < times_s[-1] - 2)]
    off = places - np.median(places, axis=0)
    return float(np.hypot(*off[:, :2].T).max()), float(abs(off[:, 2]).max())
