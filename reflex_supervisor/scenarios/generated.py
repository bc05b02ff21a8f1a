"""Seeded scenarios for any number of drones, at the density of the benchmark's map."""

import math
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.table import Floats

AREA_PER_DRONE_M2 = 12_000
SMALLEST_MAP_DRONES = 5  # a mission needs this much room
WAYPOINTS_PER_DRONE = 1.1
SITES_PER_DRONE = 0.2
DRONES_PER_WIND_ZONE = 10
WIND_SIZE_M = np.array([110, 90])
ZONE_SPACING_M = 40
MISSION_LENGTH = 5


def generate_scenario(drones: int, seed: int) -> Scenario:
    rng = np.random.default_rng([seed, drones])
    room_for = max(drones, SMALLEST_MAP_DRONES)
    size = np.round(np.array([4, 3]) * math.sqrt(room_for * AREA_PER_DRONE_M2 / 12))
    waypoint_count, site_count = math.ceil(WAYPOINTS_PER_DRONE * room_for), math.ceil(SITES_PER_DRONE * room_for)
    spots = rng.permutation(_scatter(size, room_for + waypoint_count + site_count, rng))
    winds = _scatter(size, math.ceil(room_for / DRONES_PER_WIND_ZONE), rng, WIND_SIZE_M)
    winds = rng.permutation(winds)[: math.ceil(room_for / DRONES_PER_WIND_ZONE)]
    nearest_wind = winds[KDTree(winds / WIND_SIZE_M).query(spots / WIND_SIZE_M, p=np.inf)[1]]
    windy = (np.abs(spots - nearest_wind) <= WIND_SIZE_M / 2).all(axis=1)
    pads = np.flatnonzero(~windy)[:drones]
    rest = np.delete(spots, pads, axis=0)
    waypoints, sites = rest[:waypoint_count], rest[waypoint_count : waypoint_count + site_count]
    places = _Waypoints(waypoints)
    return Scenario.model_validate(
        {
            "name": f"generated-{drones}-{seed}",
            "loop": True,
            "map": {
                "size": size.tolist(),
                "waypoints": {f"W{index + 1}": point for index, point in enumerate(waypoints.tolist())},
                "landing_sites": {f"LS{index + 1}": point for index, point in enumerate(sites.tolist())},
                "wind_zones": [
                    {
                        "corners": (centre + np.outer([-0.5, 0.5], WIND_SIZE_M)).tolist(),
                        "speed_limit": 9,
                        "drain_factor": 2,
                    }
                    for centre in winds
                ],
            },
            "drones": [_drone(f"D{index + 1}", pad, places, rng) for index, pad in enumerate(spots[pads])],
        }
    )


def _scatter(size: Floats, count: int, rng: np.random.Generator, spacing_m: Any = ZONE_SPACING_M) -> Floats:
    """At least `count` points, one in each cell of a grid, that keep their spacing."""
    columns = max(1, round(math.sqrt(count * size[0] / size[1])))
    shape = np.array([columns, math.ceil(count / columns)])
    cell = size / shape
    centres = (np.indices(tuple(shape)).reshape(2, -1).T + 0.5) * cell
    points: Floats = np.round(centres + rng.uniform(-0.5, 0.5, centres.shape) * (cell - spacing_m))
    return points


class _Waypoints:
    def __init__(self, points: Floats) -> None:
        self.points, self._tree = points, KDTree(points)
        self.next_to = self.nearest(points)

    def nearest(self, places: Floats) -> list[list[int]]:
        """For each place, enough to choose from; nearest first."""
        distances, near = self._tree.query(places, min(len(self.points), 2 * MISSION_LENGTH))
        ordered: list[list[int]] = np.take_along_axis(near, np.lexsort((near, distances)), axis=1).tolist()
        return ordered


def _drone(name: str, pad: Floats, places: _Waypoints, rng: np.random.Generator) -> dict[str, Any]:
    mission: list[int] = []
    waypoints, near = places.points, places.nearest(pad[None])[0]
    for _ in range(MISSION_LENGTH):
        choices = [index for index in near if index not in mission][:3]
        mission.append(choices[rng.integers(len(choices))])
        near = places.next_to[mission[-1]]
    entry, leg = waypoints[mission[1]], waypoints[mission[2]] - waypoints[mission[1]]
    aside = rng.choice([-1, 1]) * np.array([-leg[1], leg[0]]) / np.linalg.norm(leg)
    alternates = [[entry + leg / 2 + 40 * aside], [entry + leg / 4 - 70 * aside, entry + 3 * leg / 4 - 70 * aside]]
    obstructions: list[dict[str, Any] | None] = [
        None,
        {"kind": "temporary", "seconds": int(rng.integers(12, 23))},
        {"kind": "persistent"},
        {"kind": "flickering", "seconds": int(rng.integers(30, 41)), "phase": int(rng.integers(10))},
    ]
    return {
        "name": name,
        "pad": pad.tolist(),
        "battery": int(rng.integers(38, 101)),
        "mission": [f"W{index + 1}" for index in mission],
        "corridor": {
            "leg": 2,
            "alternates": [np.round(points).tolist() for points in alternates],
            "obstruction": obstructions[rng.choice(4, p=[0.3, 0.3, 0.2, 0.2])],
        },
    }
