"""Measures true positions against the terrain and the obstacles, as the scenario gives them.

It is the check on the backstop, so it shares no geometry with `core.ground`: it takes exact distances to the shapes
themselves, with no margin.
"""

import functools
import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.frames import NEVER_S, FleetState
from reflex_supervisor.core.scenario import Circle, Obstacle, Site
from reflex_supervisor.core.table import Floats, Ints, Row, Rows, Table
from reflex_supervisor.core.terrain import Terrain
from reflex_supervisor.core.vocabulary import Mode

TERRAIN = -1  # what was struck, if not the obstacle of that index
BODY_M = 0.5  # from a drone's centre to the tips of its rotors
COLUMN_M = 10.0  # this near to where a flight begins or ends, being low is its takeoff or landing
SETTLING_M_S = 3.0  # a drone that meets the ground faster than this across it has not landed
_FARTHEST_M = 200.0  # no obstacle is looked for beyond it
_LONGEST_STEP_M = 10.0  # a longer one is a gap in the telemetry, and not a straight flight
_BIN_M, _MOST_BINS = 48.0, 500  # along each side
_TERRAIN, _OBSTACLE, _UNSURVEYED = range(3)


class Nearest(Table):
    """The closest call with the terrain, the one with an obstacle, and the first place with no terrain data."""

    metres: Floats
    time_s: Floats
    drone: Floats
    x: Floats
    y: Floats


class _Flights(Table):
    """A row per drone."""

    airborne: Floats
    touching: Floats
    settling: Floats  # 1 while it may meet the ground
    x: Floats  # as last seen
    y: Floats
    z: Floats
    lifting: Floats  # 1 until it has left the column in which it took off
    # Its lowest point so far, which counts once it has flown on from there.
    low_m: Floats
    low_s: Floats
    low_x: Floats
    low_y: Floats
    sinking: Floats


class _Prisms(Table):
    """A row per obstacle: a ring of corners, or one corner with a radius."""

    west: Floats
    south: Floats
    east: Floats
    north: Floats
    top: Floats
    radius: Floats
    first: Floats
    end: Floats


class Relief(NamedTuple):
    heights: NDArray[np.float32]  # empty on flat ground
    placing: Floats  # west, south and spacing: of the heights, then of the bins
    prisms: Rows
    corners: Floats
    bin_starts: Ints  # by row and column, with one more column for the last one's end
    binned: Ints

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class Gauge:
    def __init__(self, site: Site, drones: int, *, allowance_m: float = 0, sees_touchdowns: bool = False) -> None:
        """A drone is in the terrain once it is `allowance_m` beneath it.

        `sees_touchdowns`: no tick is missed, so a flight that ends without a landing has met the ground.
        """
        self._relief = _relief_of(site.terrain, site.obstacles)
        self._allowance_m, self._sees_touchdowns = float(allowance_m), sees_touchdowns
        self._flights = _Flights.zeros(drones)
        self._nearest = Nearest.of(*[{"metres": math.inf}] * 3)

    def follow(self, now_s: float, state: FleetState) -> list[tuple[int, int]]:
        """Each drone that has just struck something, with the obstacle's index or TERRAIN."""
        tables = state.rows, self._flights.rows, self._nearest.rows
        relief: Any = self._relief
        return _follow(now_s, *tables, self._allowance_m, self._sees_touchdowns, *relief)

    def nearest(self) -> tuple[Row, Row, Row]:
        """The rows of `Nearest`, with the drones that hover low at present. `metres` is infinite for none."""
        nearest, flights = self._nearest.copy(), self._flights
        for index in np.flatnonzero((flights.airborne == 1) & (flights.lifting + flights.sinking == 0)):
            flight = flights.rows[index]
            if flight.low_m < nearest.metres[_TERRAIN]:
                nearest.matrix[_TERRAIN] = flight.low_m, flight.low_s, index, flight.low_x, flight.low_y
        terrain, obstacle, unsurveyed = nearest.rows
        return terrain, obstacle, unsurveyed

    def least_clearance_m(self) -> float:
        return float(min(row.metres for row in self.nearest()[:_UNSURVEYED]))


def gauge_for(site: Site, drones: int, **options: Any) -> Gauge | None:
    """None for flat and bare ground."""
    return Gauge(site, drones, **options) if site.terrain or site.obstacles else None


@functools.lru_cache(maxsize=2)
def _relief_of(terrain: Terrain | None, obstacles: tuple[Obstacle, ...]) -> Relief:
    prisms, rings, count = _Prisms.zeros(len(obstacles)), [np.zeros((0, 2))], 0
    for row, obstacle in zip(prisms.matrix, obstacles, strict=True):
        ring, radius = ([obstacle.centre], obstacle.radius) if isinstance(obstacle, Circle) else (obstacle.polygon, 0)
        rings.append(corners := np.array(ring, float))
        box = *corners.min(axis=0) - radius, *corners.max(axis=0) + radius
        row[:], count = (*box, obstacle.top, radius, count, count + len(ring)), count + len(ring)
    boxes = prisms.matrix[:, :4] if obstacles else np.zeros((1, 4))
    low = boxes[:, :2].min(axis=0)
    bin_m = max(_BIN_M, float((boxes[:, 2:] - low).max()) / _MOST_BINS)
    spans = ((boxes - np.tile(low, 2)) // bin_m).astype(int)
    columns, rows = spans[:, 2].max() + 2, spans[:, 3].max() + 1
    bins = [(np.arange(s, n + 1)[:, None] * columns + np.arange(w, e + 1)).ravel() for w, s, e, n in spans.tolist()]
    owners = np.repeat(np.arange(len(bins)), [len(own) for own in bins])[: None if obstacles else 0]
    places = np.concatenate(bins)[: len(owners)]
    order = np.argsort(places, kind="stable")
    starts = np.searchsorted(places[order], np.arange(rows * columns)).reshape(rows, columns)
    heights = terrain.grid() if terrain else np.zeros((0, 0), np.float32)
    placing = np.array([(*terrain.corner, terrain.spacing) if terrain else (0, 0, 1), (*low, bin_m)], float)
    return Relief(heights, placing, prisms.rows, np.concatenate(rings), starts, owners[order])


@kernel
def _terrain_beneath(x: float, y: float, heights: NDArray[np.float32], placing: Floats) -> float:
    """NaN where there is no data."""
    if not heights.size:
        return 0.0
    u, v = (x - placing[0, 0]) / placing[0, 2], (y - placing[0, 1]) / placing[0, 2]
    if not (0 <= u < heights.shape[1] - 1 and 0 <= v < heights.shape[0] - 1):
        return math.nan
    height = 0.0
    for row in int(v), int(v) + 1:
        for column in int(u), int(u) + 1:
            height += heights[row, column] * (1 - abs(u - column)) * (1 - abs(v - row))
    return height


@kernel
def _from_prism(x: float, y: float, z: float, prism: Row, corners: Floats) -> float:
    squared, inside = math.inf, False
    before_x, before_y = corners[int(prism.end) - 1]
    for number in range(int(prism.first), int(prism.end)):
        side_x, side_y = corners[number, 0] - before_x, corners[number, 1] - before_y
        off_x, off_y = x - before_x, y - before_y
        share = min(1.0, max(0.0, (off_x * side_x + off_y * side_y) / max(side_x**2 + side_y**2, 1e-12)))
        squared = min(squared, (off_x - share * side_x) ** 2 + (off_y - share * side_y) ** 2)
        if (before_y > y) != (corners[number, 1] > y) and off_x < side_x * off_y / side_y:
            inside = not inside
        before_x, before_y = corners[number, 0], corners[number, 1]
    across = 0.0 if inside else max(0.0, math.sqrt(squared) - prism.radius)
    return math.hypot(across, max(0.0, z - prism.top))


@kernel
def _nearest_obstacle(
    drone: Row, flight: Row, within_m: float, placing: Floats, prisms: Rows, corners: Floats, starts: Ints, binned: Ints
) -> tuple[float, int]:
    """Along its way since it was last seen, so that it cannot slip through a thin wall."""
    back_x, back_y, back_z = flight.x - drone.x, flight.y - drone.y, flight.z - drone.z
    step_m = math.sqrt(back_x**2 + back_y**2 + back_z**2) if flight.airborne else 0.0
    step_m = step_m if step_m < _LONGEST_STEP_M else 0.0
    reach_m, samples = within_m + step_m, int(step_m / BODY_M) + 1
    u, v = (drone.x - placing[1, 0]) / placing[1, 2], (drone.y - placing[1, 1]) / placing[1, 2]
    bins, least_m, found = reach_m / placing[1, 2], math.inf, 0
    left, right = max(0, math.floor(u - bins)), min(starts.shape[1] - 1, math.floor(u + bins) + 1)
    if left >= right:
        return least_m, found
    for row in range(max(0, math.floor(v - bins)), min(starts.shape[0], math.floor(v + bins) + 1)):
        for entry in range(starts[row, left], starts[row, right]):
            prism = prisms[binned[entry]]
            beside_m = max(prism.west - drone.x, drone.x - prism.east, prism.south - drone.y, drone.y - prism.north)
            if max(beside_m, drone.z - prism.top) > reach_m:
                continue
            for sample in range(samples):
                share = sample / samples
                x, y, z = drone.x + share * back_x, drone.y + share * back_y, drone.z + share * back_z
                gap_m = _from_prism(x, y, z, prism, corners)
                if gap_m < least_m:
                    least_m, found = gap_m, binned[entry]
                if gap_m > reach_m:
                    break
    return least_m, found


@kernel
def _keep_if_nearer(nearest: Row, metres: float, time_s: float, index: int, x: float, y: float) -> None:
    if metres < nearest.metres:
        nearest.metres, nearest.time_s, nearest.drone, nearest.x, nearest.y = metres, time_s, index, x, y


@kernel
def _follow_height(now_s: float, index: int, drone: Row, flight: Row, above_m: float, nearest: Row) -> None:
    if not flight.airborne:
        flight.lifting, flight.low_m, flight.low_x, flight.low_y = 1, -math.inf, drone.x, drone.y
    if math.hypot(drone.x - flight.low_x, drone.y - flight.low_y) > COLUMN_M:
        if not flight.lifting:
            _keep_if_nearer(nearest, flight.low_m, flight.low_s, index, flight.low_x, flight.low_y)
        flight.lifting, flight.low_m = 0, math.inf
    if above_m < flight.low_m:
        flight.low_m, flight.low_s, flight.low_x, flight.low_y = max(0.0, above_m), now_s, drone.x, drone.y
    flight.sinking = drone.mode == Mode.LANDING or drone.piloted


@kernel
def _follow(
    now_s: float,
    fleet: Rows,
    flights: Rows,
    nearest: Rows,
    allowance_m: float,
    sees_touchdowns: bool,
    heights: NDArray[np.float32],
    placing: Floats,
    prisms: Rows,
    corners: Floats,
    starts: Ints,
    binned: Ints,
) -> list[tuple[int, int]]:
    strikes = []
    for index in range(len(fleet)):
        drone, flight, what, touching = fleet[index], flights[index], TERRAIN, False
        if drone.time_s == NEVER_S:
            continue
        if drone.airborne:
            above_m = drone.z - _terrain_beneath(drone.x, drone.y, heights, placing)
            if math.isnan(above_m):
                _keep_if_nearer(nearest[_UNSURVEYED], 0.0, now_s, index, drone.x, drone.y)
            _follow_height(now_s, index, drone, flight, above_m, nearest[_TERRAIN])
            is_slow = math.hypot(drone.vx, drone.vy) <= SETTLING_M_S
            flight.settling = is_slow and (flight.sinking or flight.lifting or drone.mode == Mode.TAKEOFF)
            touching = above_m < -allowance_m and not flight.settling
            within_m = min(_FARTHEST_M, max(BODY_M, nearest[_OBSTACLE].metres))
            gap_m, obstacle = _nearest_obstacle(drone, flight, within_m, placing, prisms, corners, starts, binned)
            _keep_if_nearer(nearest[_OBSTACLE], gap_m, now_s, index, drone.x, drone.y)
            if gap_m <= BODY_M:
                touching, what = True, obstacle
        elif flight.airborne and sees_touchdowns and drone.mode != Mode.CRASHED:
            touching = not flight.settling
        if touching and not flight.touching:
            strikes.append((index, what))
        flight.airborne, flight.touching = drone.airborne, touching
        flight.x, flight.y, flight.z = drone.x, drone.y, drone.z
    return strikes
