"""Shares one route among several drones, so that each takes about as long."""

import itertools
import math
from dataclasses import replace

import numpy as np

from reflex_supervisor.core.payload import PayloadAction, note_setting
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Floats
from reflex_supervisor.plans.effort import leg_seconds, round_trip_s
from reflex_supervisor.plans.route import PlannedStop, Route

_SNAP = 0.02  # of a drone's share: a cut this near a waypoint moves to it
_LEAST_SHARE = 0.25  # of an even one, however far away a part lies
_OVERLAP_M = 3.0  # at a cut within a line, since each drone may miss the very point by half that
_BALANCING_ROUNDS = 5


def pads_beside(route: Route, count: int, gap_m: float) -> list[Point]:
    """In a row that begins at the route's own pad, and runs across the direction in which its work lies."""
    east, north = np.mean([stop.point for stop in route.stops], axis=0) - route.pad
    across = np.array((0.0, 1.0) if abs(east) > abs(north) else (1.0, 0.0))
    step = across * math.copysign(gap_m, across @ (east, north))
    return [(x, y) for x, y in (route.pad + np.outer(range(count), step)).round(2).tolist()]


def split(route: Route, pads: list[Point], ground_m: float) -> list[Route]:
    """Each part begins where the one before ends, with the payload set as the plan has it there."""
    if route.repeat_from or any(stop.land for stop in route.stops):
        route.plan.refuse("mission", "--split needs a plan with no endless jump, and no landing before its end")
    stops = list(route.stops)
    if lands_at_home := route.end == "land" and stops[-1].point == route.pad and len(stops) > 1:
        stops[-2].do += stops.pop().do
    first = next((index for index, stop in enumerate(stops) if stop.point != route.pad), len(stops))
    lead_in, work = stops[:first], stops[first:]
    if len({stop.point for stop in work}) < 2:
        route.plan.refuse("mission", "--split needs a plan with at least two waypoints away from its home")
    ends_s = np.cumsum(leg_seconds(work, ground_m))
    cuts = [_cut_at(time_s, work, ends_s, len(pads)) for time_s in _balanced(work, ends_s, pads, ground_m)]
    cuts = [(0, 1.0), *cuts, (len(work) - 1, 1.0)]
    parts: list[Route] = []
    for pad, (start, end) in zip(pads, itertools.pairwise(cuts), strict=True):
        if end <= start:
            route.plan.refuse("mission", f"is too short to share among {len(pads)} drones; give --split fewer")
        part = replace(route, pad=pad, stops=_between(start, end, work), end="return_home")
        if parts:
            before = [*lead_in, *work[: start[0] + (start[1] == 1)]]
            part.stops[0].do = _in_force([*route.do_first, *(action for stop in before for action in stop.do)])
            part.do_first = [action for action in route.do_first if not action.setting and not action.takes_a_photo]
        else:
            part.stops = [*lead_in, work[0], *part.stops[1:]]
        in_force = _in_force([*part.do_first, *(action for stop in part.stops for action in stop.do)])
        if end != cuts[-1] and any(action.command == "VIDEO_START_CAPTURE" for action in in_force):
            part.stops[-1].do.append(PayloadAction(command="VIDEO_STOP_CAPTURE"))
        parts.append(part)
    parts[-1].end = "return_home" if lands_at_home else route.end
    return parts


_Cut = tuple[int, float]  # a stop, and how much of the leg to it lies before the cut


def _balanced(work: list[PlannedStop], ends_s: Floats, pads: list[Point], ground_m: float) -> list[float]:
    """The times of the cuts. A drone whose part lies farther from its pad gets less."""
    total_s, count = float(ends_s[-1]), len(pads)
    shares_s = np.full(count, total_s / count)
    for _ in range(_BALANCING_ROUNDS):
        times_s = np.concatenate(([0], np.cumsum(shares_s)))
        x, y, z = (np.interp(times_s, ends_s, axis) for axis in np.array([stop.position for stop in work]).T)
        ways_s = np.array(
            [
                sum(round_trip_s(pad, (x[at], y[at]), z[at] - ground_m) for at in (number, number + 1)) / 2
                for number, pad in enumerate(pads)
            ]
        )
        shares_s = np.maximum((total_s + ways_s.sum()) / count - ways_s, _LEAST_SHARE * total_s / count)
        shares_s *= total_s / shares_s.sum()
    times: list[float] = np.cumsum(shares_s)[:-1].tolist()
    return times


def _cut_at(time_s: float, work: list[PlannedStop], ends_s: Floats, count: int) -> _Cut:
    index = max(1, int(np.searchsorted(ends_s, time_s)))
    after_s, leg_s = time_s - ends_s[index - 1], ends_s[index] - work[index].wait_s - ends_s[index - 1]
    snap_s = _SNAP * ends_s[-1] / count
    if after_s < snap_s:
        return index - 1, 1.0
    return index, 1.0 if after_s > leg_s - snap_s else float(after_s / leg_s)


def _between(start: _Cut, end: _Cut, work: list[PlannedStop]) -> list[PlannedStop]:
    def at(cut: _Cut) -> PlannedStop:
        index, share = cut
        return work[max(0, index - 1)].towards(work[index], share)

    if end[1] < 1:
        leg_m = math.dist(work[end[0] - 1].point, work[end[0]].point)
        end = end[0], min(end[1] + _OVERLAP_M / max(leg_m, 1e-9), (end[1] + 1) / 2)
    whole = work[start[0] + (start[1] == 1) : end[0] + (end[1] == 1)]
    return [at(start), *(replace(stop, do=list(stop.do)) for stop in whole), *([at(end)] if end[1] < 1 else [])]


def _in_force(actions: list[PayloadAction]) -> list[PayloadAction]:
    settings: dict[str, PayloadAction] = {}
    for action in actions:
        note_setting(settings, action)
    return list(settings.values())
