"""The built-in `jobs`: a delivery and inspection fleet's site and day. docs/jobs.md says what is assumed."""

import math
from typing import Any

import numpy as np

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.table import Floats

DEFAULT_FLEET, LARGEST_FLEET = 8, 300
DAY_S = 1800.0
AREA_PER_DRONE_M2 = 75_000
SMALLEST_MAP_DRONES = 4
JOBS_PER_DRONE = 24
CHARGERS_PER_DRONE = 3 / 8
CLUSTERED_SHARE = 0.6
SURGE_SPREAD_M, SURGE_SPREAD_S = 60.0, 70.0
PAD_RING_M = 32.0
STOP_GAP_M = 25.0  # work keeps this far from where drones park
EDGE_M = 60.0

# About five times faster than life: a battery lasts five to seven minutes, and fills in three to four.
AIRFRAMES = {
    "courier": {"speed": 15, "hover_drain": 0.22, "distance_drain": 0.008, "charge_rate": 0.55},
    "surveyor": {"speed": 11, "hover_drain": 0.17, "distance_drain": 0.007, "charge_rate": 0.45},
}
# Each kind's share of the jobs, median value, range of seconds until it is due, and the airframe that it needs.
KINDS = {
    "parcel": (0.45, 10, (240, 480), None),
    "express": (0.2, 24, (120, 220), None),
    "freight": (0.15, 18, (300, 600), "courier"),
    "inspection": (0.2, 22, (420, 900), "surveyor"),
}


def generate_jobs_day(drones: int | None, seed: int) -> Scenario:
    drones = drones or DEFAULT_FLEET
    if drones > LARGEST_FLEET:
        raise InputError(f"`jobs` is for at most {LARGEST_FLEET} drones, not {drones:,}")
    day = _Day(drones, np.random.default_rng([seed, drones, 19]))
    return Scenario.model_validate(
        {
            "name": f"jobs-{drones}-{seed}",
            "airframes": {name: AIRFRAMES[name] for name in day.airframes},
            "map": {
                "size": day.size.tolist(),
                "waypoints": _named("Depot", day.depots),
                "land_at_waypoints": False,
                "landing_sites": _named("C", day.chargers) | _named("LS", day.sites),
                "chargers": list(_named("C", day.chargers)),
                "wind_zones": day.winds(),
                "blockages": day.blockages(),
            },
            "drones": day.drones(),
            "jobs": day.jobs(),
        }
    )


class _Day:
    def __init__(self, drones: int, rng: np.random.Generator) -> None:
        self._rng, self._room_for = rng, max(drones, SMALLEST_MAP_DRONES)
        self.airframes = ["surveyor" if index % 8 in (1, 4, 7) else "courier" for index in range(drones)]
        self.size = np.round(np.array([4, 3]) * math.sqrt(self._room_for * AREA_PER_DRONE_M2 / 12))
        chargers, depots = max(1, round(CHARGERS_PER_DRONE * drones)), math.ceil(self._room_for * 3 / 8)
        spots = self._spread(chargers + depots + self._room_for // 2)
        self.chargers, self.depots, self.sites = np.split(spots, [chargers, chargers + depots])
        angles = rng.uniform(0, math.tau) + math.tau / 4 * (np.arange(drones) // chargers)
        ring = PAD_RING_M * np.column_stack((np.cos(angles), np.sin(angles)))
        self._pads = np.round(self.chargers[np.arange(drones) % chargers] + ring)
        self._parking = np.vstack((self._pads, self.chargers, self.sites))
        self._districts = self._anywhere(math.ceil(self._room_for / 2))

    def drones(self) -> list[dict[str, Any]]:
        return [
            {"name": f"D{index + 1}", "pad": pad, "airframe": airframe, "battery": int(self._rng.integers(60, 101))}
            for index, (pad, airframe) in enumerate(zip(self._pads.tolist(), self.airframes, strict=True))
        ]

    def winds(self) -> list[dict[str, Any]]:
        halves = self._rng.uniform(60, 110, (math.ceil(self._room_for / 4), 2))
        return [
            {
                "corners": np.round([centre - half, centre + half]).tolist(),
                "speed_limit": 9,
                "drain_factor": 1.4,
                "during": self._spells(300, 300),
            }
            for centre, half in zip(self._anywhere(len(halves)), halves, strict=True)
        ]

    def blockages(self) -> list[dict[str, Any]]:
        """Over a depot and over a busy district, in turn."""
        places = [place for pair in zip(self.depots, self._districts, strict=False) for place in pair]
        return [
            {"centre": centre.tolist(), "radius": int(self._rng.integers(30, 60)), "during": self._spells(600, 100)}
            for centre in places[: math.ceil(self._room_for / 2)]
        ]

    def jobs(self) -> list[dict[str, Any]]:
        """A steady trickle all over the site, and surges, each in one district."""
        rng, count = self._rng, self._rng.poisson(JOBS_PER_DRONE * len(self.airframes))
        surges_s = rng.uniform(0, DAY_S, 2 * len(self._districts))
        surge, clustered = rng.integers(len(surges_s), size=count), rng.random(count) < CLUSTERED_SHARE
        times_s = np.where(clustered, rng.normal(surges_s[surge], SURGE_SPREAD_S) % DAY_S, rng.uniform(0, DAY_S, count))
        near = rng.normal(self._districts[surge % len(self._districts)], SURGE_SPREAD_M)
        places = np.where(clustered[:, None], near, self._anywhere(count))
        kinds = rng.choice(list(KINDS), count, p=[share for share, *_ in KINDS.values()])
        order = enumerate(np.argsort(times_s), 1)
        return [self._job(number, str(kinds[at]), round(float(times_s[at])), places[at]) for number, at in order]

    def _job(self, number: int, kind: str, at_s: float, place: Floats) -> dict[str, Any]:
        rng, (_, value, due_within_s, airframe) = self._rng, KINDS[kind]
        mission: list[dict[str, Any]]
        if kind == "inspection":
            bearing = rng.uniform(0, math.tau)
            line = place + np.outer(
                np.arange(rng.integers(2, 5)), 45 * np.array([math.cos(bearing), math.sin(bearing)])
            )
            mission = [{"to": self._workable(point), "wait_s": 4} for point in line]
            mission[1:] = [step | {"speed": 6} for step in mission[1:]]
        else:
            depot = np.argmin(np.hypot(*(self.depots - place).T) * rng.uniform(1, 2, len(self.depots)))
            mission = [{"to": f"Depot{depot + 1}", "wait_s": 4}, {"to": self._workable(place), "wait_s": 6}]
        return {
            "name": f"{kind}-{number}",
            "at_s": at_s,
            "due_s": at_s + int(rng.integers(*due_within_s)),
            "value": max(1, round(value * rng.lognormal(0, 0.3))),
            "airframe": airframe if airframe in self.airframes else None,
            "mission": mission,
        }

    def _workable(self, place: Floats) -> list[float]:
        place = np.clip(place, 0, self.size)
        while np.hypot(*(self._parking - place).T).min() < STOP_GAP_M:
            place = np.clip(self._rng.normal(place, STOP_GAP_M), 0, self.size)
        point: list[float] = np.round(place).tolist()
        return point

    def _anywhere(self, count: int) -> Floats:
        points: Floats = np.round(self._rng.uniform(EDGE_M, self.size - EDGE_M, (count, 2)))
        return points

    def _spread(self, count: int) -> Floats:
        """Each in a cell of its own, and so far from its edges that the pads around it have room."""
        columns = math.ceil(math.sqrt(count * 4 / 3))
        shape = np.array([columns, math.ceil(count / columns)])
        cell, cells = self.size / shape, self._rng.permutation(np.indices(tuple(shape)).reshape(2, -1).T)[:count]
        points: Floats = np.round(cells * cell + self._rng.uniform(EDGE_M, cell - EDGE_M, (count, 2)))
        return points

    def _spells(self, gap_s: float, length_s: float) -> list[tuple[float, float]]:
        spells, until_s = [], 0
        while (from_s := until_s + round(self._rng.exponential(gap_s))) < DAY_S:
            until_s = from_s + round(length_s * self._rng.uniform(0.5, 1.5))
            spells.append((float(from_s), float(until_s)))
        return spells


def _named(prefix: str, points: Floats) -> dict[str, list[float]]:
    return {f"{prefix}{number}": point for number, point in enumerate(points.tolist(), 1)}
