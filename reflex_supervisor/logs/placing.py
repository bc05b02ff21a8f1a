"""Puts all the logs in one frame, matches them to a scenario's drones, and says where that could not be done."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.geodesy import DEFAULT_ORIGIN, to_global
from reflex_supervisor.core.scenario import Origin, Point, Scenario
from reflex_supervisor.logs.series import Series
from reflex_supervisor.logs.vehicle_log import EARTH, Datum, VehicleLog, all_to_site

Spot = tuple[float, float, float]

_SITE = "the site"  # the frame of a log that has been placed
_FARTHEST_M = 100_000.0  # as in a scenario
_ON_ITS_PAD_M, _AT_THE_SITE_M = 15.0, 10_000.0
_ASIDE_M = 300.0  # beyond the range of an encounter


def place_logs(
    logs: Sequence[VehicleLog], scenario: Scenario | None, spots: Mapping[str, Spot]
) -> tuple[Origin | None, bool]:
    """Returns the origin, if any log is on the Earth, and whether all are in one frame.

    `spots` says, by name, where a log begins. Those that are matched to the scenario's drones take their names.
    """
    origin = _leave_the_earth([log for log in logs if log.frame == EARTH], scenario)
    shared = next((log.frame for log in logs if log.frame not in (_SITE, *log.sources)), None)
    for log in logs:
        if log.name in spots:
            log.move(spots[log.name] - log.start_on_ground())
            log.frame = _SITE
        elif log.frame == shared and (scenario or origin is None):
            log.frame = _SITE
    if scenario:
        _match(logs, scenario)
    is_one_frame = _set_aside(logs)
    for log in logs:
        if abs(log.position.values).max() > _FARTHEST_M:
            raise InputError(f"{log.sources[0]}: goes over {_FARTHEST_M / 1000:g} km from the origin; import it alone")
    return origin or (scenario.map.origin if scenario else None), is_one_frame and all(log.has_track for log in logs)


def _leave_the_earth(logs: Sequence[VehicleLog], scenario: Scenario | None) -> Origin | None:
    if not logs:
        return None
    origin, datum = _choose_origin(logs, scenario)
    for log in logs:
        lat, lon, _ = log.position.values[0]
        if max(abs(lat - origin.latitude), abs((lon - origin.longitude + 180) % 360 - 180) / 10) > 1:
            where = "the scenario's origin" if scenario else logs[0].sources[0]
            raise InputError(f"{log.sources[0]}: was flown at {lat:.3f}, {lon:.3f}, far from {where}; import it alone")
        log.position, log.frame = Series(log.position.time_s, all_to_site(origin, log.position.values)), _SITE
        if log.datum is not datum:
            log.move(np.array([0, 0, -log.start_on_ground()[2]]))
            log.notes.append(f"its heights count from {log.datum}, not from {datum}, so its ground is taken as z = 0")
    return origin


def _choose_origin(logs: Sequence[VehicleLog], scenario: Scenario | None) -> tuple[Origin, Datum]:
    """The scenario's, or else where the first log begins, at the height of the lowest ground."""
    if scenario and scenario.map.origin:
        return scenario.map.origin, Datum.SEA_LEVEL
    first = logs[0]
    if scenario:  # as our simulators would have placed it
        start = all_to_site(DEFAULT_ORIGIN, first.position.values[:1])
        if cdist(start[:, :2], [drone.pad for drone in scenario.drones]).min() < _ON_ITS_PAD_M:
            return DEFAULT_ORIGIN, Datum.SEA_LEVEL
    datum = min((log.datum for log in logs), key=list(Datum).index)
    lat, lon, _ = first.position.values[0]
    origin = Origin(
        latitude=lat, longitude=lon, altitude=min(log.start_on_ground()[2] for log in logs if log.datum is datum)
    )
    if datum is not Datum.SEA_LEVEL:
        first.notes.append(f"its heights count from {datum}, and so does the origin's altitude")
    if scenario:
        drone = next((drone for drone in scenario.drones if drone.name == first.name), scenario.drones[0])
        lat, lon, _ = to_global(origin, -drone.pad[0], -drone.pad[1], 0)
        origin = Origin(latitude=lat, longitude=lon, altitude=origin.altitude)
        first.notes.append(f"the scenario has no origin, so this log is taken to begin on {drone.name}'s pad")
    return origin, datum


def _match(logs: Sequence[VehicleLog], scenario: Scenario) -> None:
    """By name; then those in the site's frame by the nearest pads; then the rest in order, moved onto their pads."""
    pads: dict[str, Point] = {drone.name: drone.pad for drone in scenario.drones}
    free = [name for name in pads if all(log.name != name for log in logs)]
    placed = [log for log in logs if log.name not in pads and log.frame == _SITE]
    if placed and free:
        distances = cdist([log.position.values[0, :2] for log in placed], [pads[name] for name in free])
        for row, column in zip(*linear_sum_assignment(distances), strict=True):
            placed[row].name = free[column]
        free = [name for name in free if all(log.name != name for log in placed)]
    for log in logs:
        if log.name not in pads and free:
            log.name = free.pop(0)
        if log.name not in pads:
            log.notes.append("the scenario has no drone left for it, so it has no mission")
        elif log.frame != _SITE:
            log.move((*pads[log.name], 0) - log.start_on_ground())
            log.frame = _SITE
            log.notes.append("it has only a frame of its own, so it is taken to begin on its pad, with x east")
        elif (off_m := float(np.hypot(*(log.position.values[0, :2] - pads[log.name])))) > _AT_THE_SITE_M:
            raise InputError(
                f"{log.sources[0]}: begins {off_m / 1000:.0f} km from its pad; check the scenario's origin"
            )
        elif off_m > _ON_ITS_PAD_M:
            log.notes.append(f"it begins {off_m:.0f} m from its pad")


def _set_aside(logs: Sequence[VehicleLog]) -> bool:
    """Logs in frames of their own would all begin at 0, 0 and seem to collide. Returns whether there were none."""
    frames = sorted(dict.fromkeys(log.frame for log in logs), key=lambda frame: frame != _SITE)
    placed = [log for log in logs if log.frame == frames[0]]
    for frame in frames[1:]:
        group = [log for log in logs if log.frame == frame]
        east_m = max(log.position.values[:, 0].max() for log in placed)
        by_m = round(east_m + _ASIDE_M - min(log.position.values[:, 0].min() for log in group))
        for log in group:
            log.move(np.array([by_m, 0, 0]))
            log.notes.append(
                f"it shares no frame with the others, so it is shown {by_m} m east; --place says where it was"
            )
        placed += group
    return len(frames) == 1
