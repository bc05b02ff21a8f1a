"""Calls ground strikes and forbidden landings from true positions."""

from typing import Any

import numpy as np
import shapely

from reflex_supervisor.core.bounds import bounds_for
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.records import EventKind
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Circle, NoLandingArea
from reflex_supervisor.core.vocabulary import TICK_S, Mode
from reflex_supervisor.geodata.gauge import TERRAIN, gauge_for

GroundCall = tuple[EventKind, int, dict[str, Any]]  # with the drone's index, and what the event says of it

LANDINGS = (EventKind.LANDING, EventKind.OFF_SITE_LANDING)


class GroundReferee:
    def __init__(self, info: RunInfo) -> None:
        site, link, drones = info.scenario.map, info.settings.link_kind, len(info.scenario.drones)
        # A real drone's height, and the real ground's, are known only so well.
        doubt_m = bounds_for(info.settings)["vertical_error_m"] + (site.terrain.error if site.terrain else 0)
        self.gauge = gauge_for(
            site, drones, allowance_m=doubt_m if link.is_real else 0, sees_touchdowns=link.is_kinematic
        )
        self._site = site
        self._has_permits = any(area.lost_link_may_land for area in site.no_landing_areas)
        self._link_loss_s = np.array([limits.link_loss_s for limits in info.limits]) - 2 * TICK_S
        self._link_lost = np.zeros(drones, bool)  # and it has been coming down ever since

    def watch(self, now_s: float, state: FleetState, news: list[tuple[int, EventKind]]) -> list[GroundCall]:
        """`news` is the logbook's, which says who has landed."""
        calls: list[GroundCall] = []
        for index, what in self.gauge.follow(now_s, state) if self.gauge else ():
            struck = "terrain" if what == TERRAIN else f"obstacle {what + 1}"
            calls.append((EventKind.GROUND_STRIKE, index, {"struck": struck}))
        for index, kind in news if self._site.no_landing_areas else ():
            if kind in LANDINGS and (number := self._forbidding(index, shapely.Point(state.x[index], state.y[index]))):
                calls.append((EventKind.FORBIDDEN_LANDING, index, {"area": number}))
        if self._has_permits:
            silent = now_s - state.confirmed_s >= self._link_loss_s
            if silent.any() or self._link_lost.any():
                descends = (state.mode == Mode.LANDING) | (state.piloted == 1)
                self._link_lost = (silent | (self._link_lost & descends)) & (state.airborne == 1)
        return calls

    def _forbidding(self, index: int, place: shapely.Point) -> int | None:
        """The area's number. Where areas overlap, a permission counts: a bridge lies over its river."""
        areas = enumerate(self._site.no_landing_areas, 1)
        beneath = {number: area for number, area in areas if not metres_from(area, place)}
        if self._link_lost[index] and any(area.lost_link_may_land for area in beneath.values()):
            return None
        return next(iter(beneath), None)


def metres_from(area: NoLandingArea, places: Any) -> Any:
    """To one shapely point, or to each of many; 0 within it."""
    if isinstance(area, Circle):
        return np.maximum(0, shapely.distance(shapely.Point(area.centre), places) - area.radius)
    return shapely.distance(shapely.Polygon(area.polygon), places)
