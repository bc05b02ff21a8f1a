"""What stands in one drone's way, and the ways that are left to it."""

import math
from typing import NamedTuple, Self

import numpy as np

from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Floats, Mask
from reflex_supervisor.core.vocabulary import Mode, Standing
from reflex_supervisor.routes.wayfinding import Discs, Kind, first_free, gaps_to, leg_seconds, nearest_to, quickest_way
from reflex_supervisor.supervisor.fleet import Fleet

STANDING_MPS, STANDING_M = 1.5, 2.0  # so slow, and so near its target
LOOK_M, LOOK_GAPS = 150.0, 5.0  # drones farther off than this and so many gaps are left for later
CLEAR_M = 0.5  # legs keep this much beyond what the backstop insists on
SIDING_CLEAR_M = 4.0
MOST_PLACES, MOST_OVER_GROUND = 250, 120  # at which a way may turn; legs over the ground are dearer to price
_RING = np.array([(math.cos(turn), math.sin(turn)) for turn in np.arange(8) * math.tau / 8])
_RING_WIDENING, _RING_CLEAR_M = 1 / math.cos(math.pi / 8), 1.5  # so that the legs between its points clear the disc
_BEARINGS = np.arange(12) * math.pi / 12


class Way(NamedTuple):
    points: list[Point]  # after the start
    beyond: Point | None = None  # for a waypoint over taken ground: the jump from the last point to here touches it


class Surroundings:
    def __init__(self, fleet: Fleet, index: int, start: Point, places: Floats, kinds: Floats, present: Mask) -> None:
        self._fleet, airspace, self.start = fleet, fleet.airspace, start
        self._physics = airspace.physics(index)
        self._over = max(fleet.height(index), float(airspace.site.cruise)), airspace.ground
        self.gap_m = airspace.flying_gap_m + CLEAR_M
        self._look_m = _look_m(fleet)
        # A parked drone's reported position wanders, and the ground that it bars with it.
        radii = np.where(kinds == Kind.PARKED.value, airspace.parked_gap_m + airspace.site.error / 3 + 0.1, self.gap_m)
        if airspace.site.ceiling < airspace.site.over_parked:
            kinds = np.where(kinds == Kind.PARKED.value, Kind.SOLID.value, kinds)
        self.discs = Discs(np.column_stack((places, radii, kinds, np.arange(len(places))))[present].astype(float))

    @classmethod
    def now(cls, fleet: Fleet, index: int) -> Self:
        plans, state = fleet.plans, fleet.state
        off_target_m = np.hypot(state.x - plans.target_x, state.y - plans.target_y)
        standing = (np.hypot(state.vx, state.vy) < STANDING_MPS) & (state.mode != Mode.CRASHED.value)
        standing &= off_target_m < STANDING_M + fleet.airspace.site.error
        places, start = np.column_stack((plans.target_x, plans.target_y)), fleet.target(index)
        standing &= np.hypot(*(places - start).T) < _look_m(fleet)
        standing[index] = False
        kinds = np.where(
            plans.parked, Kind.PARKED.value, np.where(is_movable(fleet), Kind.MOVABLE.value, Kind.SOLID.value)
        )
        return cls(fleet, index, start, places, kinds, standing)

    @classmethod
    def among_parked(cls, fleet: Fleet, index: int, start: Point, spots: Floats, parked: Mask) -> Self:
        """As if these drones stood on these spots, and no others existed."""
        return cls(fleet, index, start, spots, np.full(len(spots), Kind.PARKED.value), parked)

    def fix(self, drones: Mask) -> None:
        """These will not make way."""
        fixed = drones[self.discs.drone.astype(int)] & (self.discs.kind == Kind.MOVABLE.value)
        self.discs.kind[fixed] = Kind.SOLID.value

    def way_to(self, goal: Point) -> Way | None:
        """To stop there. A pad is often only just far enough from its parked neighbours."""
        discs, error_m = self.discs.copy(), self._physics[1].error
        apart = np.hypot(discs.x - goal[0], discs.y - goal[1])
        tight = (discs.kind == Kind.PARKED.value) & (apart > self._fleet.airspace.parked_gap_m - error_m / 3 - 0.01)
        discs.radius[tight] = np.minimum(discs.radius, apart - 0.01)[tight]
        way = self._search(np.array([goal]), np.zeros(1), discs)
        return Way(way[0]) if way else None

    def way_through(self, waypoint: Point) -> Way | None:
        crossings = self._crossings(waypoint)
        if crossings is None:
            return self.way_to(waypoint)
        way = self._search(crossings[:, :2], crossings[:, 4], self.discs) if len(crossings) else None
        return Way(way[0], tuple(crossings[way[1], 2:4].tolist())) if way else None

    def _crossings(self, waypoint: Point) -> Floats | None:
        """Rows of start, end and seconds for the jumps that touch a waypoint; None if a drone can stop on it."""
        discs, (x, y), ground = self.discs.rows, waypoint, (self._fleet.airspace.ground, self._fleet.airspace.site)
        if first_free(x, y, 1.0, 0.0, 0.0, discs, *ground) == 0:
            return None
        walls, found = self._fleet.router.ways.walls_near(np.array([waypoint]), self._look_m), []
        for bearing in (*_BEARINGS, math.atan2(y - self.start[1], x - self.start[0])):
            east, north = math.cos(bearing), math.sin(bearing)
            ahead, behind = (
                first_free(x, y, east, north, 0.0, discs, *ground),
                first_free(x, y, -east, -north, 0.0, discs, *ground),
            )
            ends = (x - behind * east, y - behind * north), (x + ahead * east, y + ahead * north)
            for start, end in ends, ends[::-1]:
                seconds = leg_seconds(np.array((*start, *end)), discs, walls, *self._over, self._physics)
                found += [(*start, *end, seconds)] if math.isfinite(seconds) and self._is_inside(start) else []
        return np.array(found).reshape(-1, 5)

    def way_off(self, paths: list[Floats], taken: list[Point], clear_m: float | None = None) -> Way | None:
        """To the nearest place that keeps a gap, or `clear_m`, from these paths, and a gap from those places."""
        clear_m = clear_m or self.gap_m
        start, wide_m = np.array([self.start]), clear_m + SIDING_CLEAR_M + 0.5
        spokes = [start + _RING * share * wide_m for share in (0.5, 1.0, 1.5, 2.2, 3.2)]
        places = np.vstack(
            [*spokes, self._places(start, self.discs), self._fleet.router.ways.edge_near(start, self._look_m)]
        )
        free = self._are_free(places, self.discs)
        for point in taken:
            free &= np.hypot(*(places - point).T) > self.gap_m
        spare_m = np.min([gaps_to(places, path) for path in paths], axis=0) - clear_m
        roomy = free & (spare_m > SIDING_CLEAR_M)
        sidings = nearest_to(places[roomy if roomy.any() else free & (spare_m > 0)], start, MOST_PLACES // 4)
        way = self._search(sidings, np.zeros(len(sidings)), self.discs) if len(sidings) else None
        return Way(way[0]) if way else None

    def in_the_way(self, path: Floats) -> list[int]:
        discs = self.discs
        near = gaps_to(np.ascontiguousarray(discs.matrix[:, :2]), path) < discs.radius - CLEAR_M / 2
        return [int(drone) for drone in discs.drone[near & (discs.kind == Kind.MOVABLE.value)]]

    def _search(self, goals: Floats, onward_s: Floats, discs: Discs) -> tuple[list[Point], int] | None:
        """The way, and which goal ends it."""
        ends = np.vstack([self.start, goals])
        between, most = (
            self._places(ends, discs),
            MOST_OVER_GROUND if self._fleet.router.ways.has_ground else MOST_PLACES,
        )
        places = np.vstack([ends, nearest_to(between[self._are_free(between, discs)], ends[:2], most)])
        onward_s = np.concatenate([[math.inf], onward_s, np.full(len(places) - len(ends), math.inf)])
        walls = self._fleet.router.ways.walls_near(places, self._fleet.airspace.fence_margin_m)
        way = quickest_way(places, onward_s, discs.rows, walls, *self._over, self._physics)
        return ([(x, y) for x, y in places[way[1:]].tolist()], int(way[-1]) - 1) if len(way) else None

    def _places(self, ends: Floats, discs: Discs) -> Floats:
        """Where a way may turn: around each disc, and at the fence's corners."""
        radii = discs.radius * _RING_WIDENING + _RING_CLEAR_M
        rings = discs.matrix[:, None, :2] + radii[:, None, None] * _RING
        return np.vstack([rings.reshape(-1, 2), self._fleet.router.ways.corners_near(ends, self._look_m)])

    def _are_free(self, places: Floats, discs: Discs) -> Mask:
        """Of all but the drones that can make way."""
        apart = np.hypot(places[:, :1] - discs.x, places[:, 1:] - discs.y)
        free: Mask = ((apart >= discs.radius) | (discs.kind == Kind.MOVABLE.value)).all(axis=1)
        return free & self._fleet.router.ways.are_inside(places)

    def _is_inside(self, point: Point) -> bool:
        return bool(self._fleet.router.ways.are_inside(np.array([point]))[0])


def is_movable(fleet: Fleet) -> Mask:
    plans = fleet.plans
    ours = (plans.fresh == 1) & (
        (plans.standing == Standing.FLY.value) | (plans.standing == Standing.RETURN_HOME.value)
    )
    movable: Mask = ours & (plans.mode != Mode.LANDING.value) & (plans.mode != Mode.TAKEOFF.value)
    return movable


def _look_m(fleet: Fleet) -> float:
    return float(LOOK_M + LOOK_GAPS * fleet.airspace.flying_gap_m)
