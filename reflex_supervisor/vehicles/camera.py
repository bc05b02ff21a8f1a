"""Where a camera takes its photos, by the rules of PX4's camera trigger and of MAVLink's camera protocol."""

import math

from reflex_supervisor.core.payload import BY_DISTANCE, PayloadAction

Place = tuple[float, float, float]

_DEFAULT_INTERVAL_S = 0.04  # PX4's TRIG_INTERVAL


class Camera:
    def __init__(self) -> None:
        self.series_left = 0.0  # photos still to come from the last IMAGE_START_CAPTURE
        self._spacing_m = 0.0
        self._last_photo: Place | None = None  # of those by distance
        self._last_place: Place = (0, 0, 0)
        self._series_s, self._series_due_s = 0.0, math.inf
        self._interval_s, self._interval_due_s = 0.0, math.inf
        self._owed = 0

    def obey(self, now_s: float, action: PayloadAction) -> None:
        self._owed += action.takes_a_photo
        if action.command in BY_DISTANCE:
            self._spacing_m, self._last_photo = action.param(1), None
        elif action.setting == "series":
            self._series_due_s = now_s if action.pause else math.inf
            if action.pause:
                self._series_s, self.series_left = action.param(2), action.param(3) or math.inf
        elif action.setting == "interval" and action.param(1) > 0:
            self._interval_s = max(_DEFAULT_INTERVAL_S, action.param(1) / 1e3)
        elif action.setting == "trigger":
            self._interval_due_s = now_s if action.pause else math.inf
            if not action.pause:
                self._last_photo, self._spacing_m = None, -abs(self._spacing_m)
            elif self._spacing_m < 0:
                self._spacing_m *= -1

    def photos(self, now_s: float, place: Place) -> list[Place]:
        """Those taken since the last call."""
        if self.series_left > 0 and now_s >= self._series_due_s - 1e-6:
            self._owed, self.series_left = self._owed + 1, self.series_left - 1
            self._series_due_s = max(now_s, self._series_due_s + self._series_s)
        if self._interval_s and now_s >= self._interval_due_s - 1e-6:
            self._owed, self._interval_due_s = self._owed + 1, max(now_s, self._interval_due_s + self._interval_s)
        taken = [place] * self._owed + (self._by_distance(place) if self._spacing_m > 0 else [])
        self._owed, self._last_place = 0, place
        return taken

    def _by_distance(self, place: Place) -> list[Place]:
        """One at the start, and one whenever it is that far from the last. That moment lies between two samples."""
        if self._last_photo is None:
            self._last_photo = place
            return [place]
        before_m, now_m = (math.dist(self._last_photo[:2], sample[:2]) for sample in (self._last_place, place))
        if now_m < self._spacing_m:
            return []
        share = (self._spacing_m - before_m) / (now_m - before_m) if before_m < self._spacing_m else 1.0
        x, y, z = (start + share * (end - start) for start, end in zip(self._last_place, place, strict=True))
        self._last_photo = x, y, z
        return [self._last_photo]
