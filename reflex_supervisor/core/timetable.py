"""What comes and goes on a site, and the clock by which it does: jobs, wind that blows in spells, and blockages."""

import bisect
import math
from collections.abc import Iterable

import numpy as np
import shapely

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.frames import UNKNOWN, FleetState
from reflex_supervisor.core.scenario import CircleBlockage, Point, Site, Spell
from reflex_supervisor.core.table import Rows
from reflex_supervisor.core.vocabulary import CLEARED

AT_ONCE_S = 1.0  # a Start by then is no wait: even that of `run` takes a few ticks to show


class DayClock:
    """A scenario's times count from the fleet's first Start, so they stand at 0 while it waits for the operator."""

    def __init__(self) -> None:
        self.waited_s = 0.0
        self.has_started = False

    @property
    def is_waiting(self) -> bool:
        return bool(self.waited_s) and not self.has_started

    def keep(self, now_s: float, state: FleetState) -> None:
        """At the vehicles' end, which writes it into the state."""
        if not self.has_started:
            was_waiting, self.has_started = self.is_waiting, _is_under_way(state)
            if was_waiting or (now_s > AT_ONCE_S and not self.has_started):
                self.waited_s = now_s
        if self.waited_s:
            state.waited_s[:] = self.waited_s if self.has_started else UNKNOWN

    def follow(self, now_s: float, state: FleetState) -> None:
        """Anywhere else, however late. Some rows may be older than others."""
        if not self.has_started:
            waited_s = float(state.waited_s.max())
            still_waits = waited_s <= 0 and bool(state.waited_s.any())
            self.has_started = not still_waits and (waited_s > 0 or _is_under_way(state))
            self.waited_s = now_s if still_waits else waited_s

    def day_s(self, now_s: float) -> float:
        return 0.0 if self.is_waiting else now_s - self.waited_s


def _is_under_way(state: FleetState) -> bool:
    return bool(np.isin(state.standing, CLEARED).any() or state.airborne.any())


def ends_s(spells: Iterable[Spell], now_s: float) -> float:
    """When the spells that are under way end; `now_s` if there is none."""
    return max((until_s for from_s, until_s in spells if from_s <= now_s < until_s), default=now_s)


def blocked_spells(site: Site, point: Point) -> list[Spell]:
    """During which no step of a job can be done there."""
    return [
        spell
        for area in site.blockages
        if (
            math.dist(area.centre, point) <= area.radius
            if isinstance(area, CircleBlockage)
            else shapely.intersects_xy(shapely.Polygon(area.polygon), *point)
        )
        for spell in area.during
    ]


class Weather:
    """The wind zones that blow at a moment. Reserves are priced by all of them, so a spell is never a surprise."""

    def __init__(self, site: Site, airspace: Airspace) -> None:
        self._all = airspace.winds.rows
        # The airspace has its zones from west to east.
        zones = sorted(
            site.wind_zones,
            key=lambda zone: (*map(min, *zone.corners), *map(max, *zone.corners), zone.speed_limit, zone.drain_factor),
        )
        self._spells = [zone.during for zone in zones]
        self._changes_s = sorted({time_s for spells in self._spells for spell in spells or () for time_s in spell})
        self._period, self._blowing = -1, self._all

    def winds_at(self, now_s: float) -> Rows:
        if self._changes_s and (period := bisect.bisect(self._changes_s, now_s)) != self._period:
            blows = [spells is None or ends_s(spells, now_s) > now_s for spells in self._spells]
            self._period, self._blowing = period, self._all[blows]
        return self._blowing
