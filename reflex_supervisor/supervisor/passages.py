"""Whether parked drones leave a way to fly a mission. In a narrow place or a slow wind, they may not."""

import itertools

import numpy as np

from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Floats, Mask
from reflex_supervisor.routes.wayfinding import Kind, gaps_to
from reflex_supervisor.routes.ways import REMEMBERED
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.plans import Stop
from reflex_supervisor.supervisor.surroundings import LOOK_M, Surroundings

LEGS_TRIED = 10
STEADY_M = 0.2
ROOMY_M = 1.0  # a drone never lands exactly on its spot

Leg = tuple[Point, Point]


def parked_in_the_way(fleet: Fleet, index: int) -> list[int]:
    """Those that stand on the first leg of a drone's lap that has no way; none if the whole lap can be flown."""
    spots, parked = steady_spots(fleet), fleet.plans.parked == 1
    parked[index] = False
    for leg in _legs(fleet, index):
        near = parked & (gaps_to(spots, _line(fleet, index, leg)) < reach_m(fleet))
        if near.any() and not _has_a_way(fleet, index, leg, spots, parked):
            return [int(other) for other in np.flatnonzero(near)]
    return []


def lap_has_a_way(fleet: Fleet, index: int, spots: Floats, parked: Mask, roomy: bool = False) -> bool:
    """Were these drones parked on these spots."""
    return all(_has_a_way(fleet, index, leg, spots, parked, ROOMY_M * roomy) for leg in _legs(fleet, index))


def lap_line(fleet: Fleet, index: int) -> Floats:
    return np.vstack([fleet.position(index), *(_line(fleet, index, leg) for leg in _legs(fleet, index))])


def lines_barred_by(fleet: Fleet, index: int, place: Point) -> list[Floats]:
    """The legs of others that would have no way, were this drone to stay parked at a place of its own choosing."""
    plans, spots = fleet.plans, steady_spots(fleet)
    if plans.clears_the_way[index] or not (plans.finished[index] or fleet.turns.are_taken(index)):
        return []
    without = ((plans.finished == 1) | (plans.awaits_turn == 1) | (plans.walled_in == 1)) & (plans.has_spot == 1)
    without[index], spots[index] = False, place
    tried: set[Leg] = set()
    for other in fleet.turns.passing(place, reach_m(fleet)):
        for leg in _legs(fleet, other) if other != index and not plans.finished[other] else ():
            line = _line(fleet, other, leg)
            if leg in tried or len(tried) == LEGS_TRIED or gaps_to(spots[index : index + 1], line)[0] > reach_m(fleet):
                continue
            tried.add(leg)
            before = without & (np.arange(len(plans)) != other)
            after = before | (np.arange(len(plans)) == index)
            if not _has_a_way(fleet, other, leg, spots, after, ROOMY_M) and _has_a_way(
                fleet, other, leg, spots, before
            ):
                return [line]
    return []


def reach_m(fleet: Fleet) -> float:
    return float(fleet.airspace.parked_gap_m + fleet.airspace.site.error)


def steady_spots(fleet: Fleet) -> Floats:
    """As first seen, since a parked drone's reports wander, and answers are remembered by their places."""
    seen, known = np.column_stack((fleet.plans.spot_x, fleet.plans.spot_y)), fleet.steady_spots
    moved = np.hypot(*(seen - known).T) > STEADY_M + fleet.airspace.site.error
    known[moved] = seen[moved]
    return known.copy()


def _legs(fleet: Fleet, index: int) -> list[Leg]:
    x, y = fleet.steady_spots[index].tolist()
    start = (x, y) if fleet.plans.parked[index] else fleet.pad(index)
    points = [start, *(stop[:2] for stop in fleet.router.lap(index))]
    return [(a, b) for a, b in itertools.pairwise(points) if a != b]


def _line(fleet: Fleet, index: int, leg: Leg) -> Floats:
    return np.array([leg[0], *(stop[:2] for stop in fleet.router.connect(leg[0], [Stop(*leg[1], 0)], index))])


def _has_a_way(fleet: Fleet, index: int, leg: Leg, spots: Floats, parked: Mask, spare_m: float = 0) -> bool:
    near = parked & (gaps_to(spots, _line(fleet, index, leg)) < LOOK_M)
    question, answers = (index, leg, np.rint(spots[near]).tobytes(), spare_m), fleet.router.passable
    if question not in answers:
        if len(answers) >= REMEMBERED:
            answers.clear()
        around = Surroundings.among_parked(fleet, index, leg[0], spots, near)
        around.discs.radius[around.discs.kind == Kind.PARKED] += spare_m
        answers[question] = around.way_through(leg[1]) is not None
    return answers[question]
