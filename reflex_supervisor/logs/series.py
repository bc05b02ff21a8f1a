"""Values over time, cleaned of what a damaged log or a confused sensor leaves in them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from reflex_supervisor.core.table import Floats, Mask

FINEST_S = 0.04  # a run has ten ticks a second, so closer samples add nothing
_WILD_TIME_S = 3600.0  # from the samples on either side
_SHORTEST_GAP_S, _LONGEST_STEP_S = 1.5, 12.0


class Series(NamedTuple):
    time_s: Floats  # rising
    values: Floats  # a row for each time

    @staticmethod
    def of(time_s: Floats, columns: Sequence[NDArray[Any]], valid: Mask | bool = True) -> "Series | None":
        """None if no sample is usable."""
        usable = valid & np.isfinite(time_s)
        for column in columns:
            usable = usable & np.isfinite(column)
        rows = np.flatnonzero(usable)
        if len(rows) > 2:
            rows = rows[abs(time_s[rows] - median_filter(time_s[rows], 3, mode="mirror")) < _WILD_TIME_S]
        rows = rows[np.unique(np.floor(time_s[rows] / FINEST_S + 0.01), return_index=True)[1]]
        values = np.column_stack([column[rows] for column in columns]).astype(np.float64)
        return Series(time_s[rows], values) if len(rows) else None

    @staticmethod
    def joined(parts: Sequence["Series | None"]) -> "Series | None":
        given = [part for part in parts if part]
        if not given:
            return None
        time_s, first = np.unique(np.concatenate([part.time_s for part in given]), return_index=True)
        return Series(time_s, np.concatenate([part.values for part in given])[first])

    def without_spikes(self, limits: Sequence[float]) -> "Series":
        """Drops samples that lie farther than this from those around them. A jump that stays is kept."""
        usual = median_filter(self.values, (5, 1), mode="mirror")
        keep = (abs(self.values - usual) <= limits).all(axis=1)
        return Series(self.time_s[keep], self.values[keep]) if keep.any() else self

    def at(self, time_s: Floats) -> Floats:
        near = slice(max(0, self.before(time_s.min())), self.before(time_s.max()) + 2)
        return np.column_stack([np.interp(time_s, self.time_s[near], column) for column in self.values[near].T])

    def held_at(self, time_s: Floats) -> Floats:
        """The latest sample at each time; the first one before there is any."""
        held: Floats = self.values.take(self.before(time_s), axis=0, mode="clip")
        return held

    def before(self, time_s: Any) -> Any:
        return np.searchsorted(self.time_s, time_s, "right") - 1

    def spans(self) -> Floats:
        """Rows of start and end, between which the samples come at their usual rate."""
        steps_s = np.diff(self.time_s)
        gap_s = np.clip(4 * np.median(steps_s), _SHORTEST_GAP_S, _LONGEST_STEP_S) if len(steps_s) else 0
        gaps = np.flatnonzero(steps_s > gap_s)
        return np.column_stack((self.time_s[[0, *gaps + 1]], self.time_s[[*gaps, -1]]))


def within(spans: Floats, time_s: Floats, slack_s: float = 1e-3) -> Mask:
    """`spans` are in order, and do not overlap."""
    latest = np.searchsorted(spans[:, 0], time_s + slack_s, "right") - 1
    inside: Mask = (latest >= 0) & (time_s <= spans[latest, 1] + slack_s)
    return inside
