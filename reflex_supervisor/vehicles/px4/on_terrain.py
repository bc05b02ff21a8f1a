"""What PX4 needs on terrain. It knows nothing of the ground but the height of its home."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from reflex_supervisor.core.airspace import Airspace, declared_bounds
from reflex_supervisor.core.ground import cover_in, terrain_near
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Floats
from reflex_supervisor.vehicles.px4.parameters import Parameters
from reflex_supervisor.vehicles.px4.protocol import Place

SIMULATOR_TOLERANCE_M = 3.0  # of a height on the pad, where no error is declared
_SAMPLE_M = 5.0
_OVER_SIH_GROUND_M = 3.0


class OnTerrain:
    """On a site with neither terrain nor obstacles, it finds nothing."""

    def __init__(self, info: RunInfo) -> None:
        self._info, self._scenario, self._terrain = info, info.scenario, info.scenario.map.terrain
        self._airspace, self._bounds = Airspace(info), declared_bounds(info)
        self._in_sih = info.settings.link_kind.has_flat_ground

    def ground_under(self, place: Place) -> float:
        """Of the heights that the terrain allows where a vehicle stands, the nearest to its own reading."""
        x, y, z = map(float, place)
        airspace, within_m = self._airspace, float(self._bounds["horizontal_error_m"])
        lowest_m, highest_m = terrain_near(x, y, within_m, airspace.ground, airspace.site)
        error_m = self._terrain.error if self._terrain else 0
        return min(max(z, lowest_m - error_m), highest_m + error_m)

    def pad_problems(self, places: dict[str, Place]) -> Iterator[str]:
        """For the vehicles that are on the ground."""
        if not self._terrain:
            return
        allowed_m = self._bounds["vertical_error_m"] + SIMULATOR_TOLERANCE_M * (
            not self._info.settings.link_kind.is_real
        )
        offs_m = {name: z - self._airspace.height_at(x, y) for name, (x, y, z) in places.items()}
        wrong = [name for name, place in places.items() if abs(place[2] - self.ground_under(place)) > allowed_m]
        spread_m = float(np.ptp(list(offs_m.values()))) if wrong else 0
        if wrong and len(wrong) == len(places) and spread_m <= allowed_m + self._terrain.error:
            key = "map.terrain.offset" if self._terrain.source else "origin.altitude"
            mean_m = float(np.mean(list(offs_m.values())))
            yield (
                f"every vehicle reads about {mean_m:+.1f} m against the terrain, so its heights may count from another "
                f"datum than sea level; if so, add {mean_m:.1f} to {key}"
            )
            return
        for name in wrong:
            yield (
                f"{name}: it reads {offs_m[name]:+.1f} m against the terrain at its pad, beyond the declared errors; "
                "wait for a better fix, use better terrain data, or raise map.terrain.error"
            )

    def sih_problems(self, index: int) -> Iterator[str]:
        if not (self._in_sih and self._terrain):
            return
        drone, height_at = self._scenario.drones[index], self._airspace.height_at
        steps, stops = self._scenario.steps_of(drone), [drone.pad, *self._scenario.route_of(drone)]
        planned_m = [
            min(height_at(*point) for point in _along(*leg)) + step.above_ground if step.above_ground else step.height
            for step, leg in zip(steps, itertools.pairwise(stops), strict=True)
        ]
        lowest_m = min((height for height in planned_m if height is not None), default=math.inf)
        if lowest_m < (pad_m := height_at(*drone.pad)) + _OVER_SIH_GROUND_M:
            yield (
                f"its route goes down to {lowest_m:.0f} m, but SIH's ground is flat at its pad's {pad_m:.0f} m; "
                "fly it with --link gazebo"
            )

    def extra_landing_s(self, values: Parameters, pad_m: float) -> float:
        """The most that a landing may take beyond one on level ground."""
        if not self._terrain:
            return 0
        airspace, descent = self._airspace, values["MPC_Z_V_AUTO_DN"]
        if self._in_sih:  # it goes on down through the terrain, to its pad's level
            return max(0, airspace.relief[1] - pad_m) / descent
        # It flares over its home's height, and stays slow from there down. Home is where it arms.
        highest_home_m = max(airspace.height_at(*zone) for zone in airspace.zones)
        slow_m = min(highest_home_m - airspace.relief[0], self._scenario.map.ceiling)
        return max(0, slow_m / values["MPC_LAND_SPEED"] - slow_m / descent)

    def remarks(self, parameters: Sequence[Parameters]) -> Iterator[str]:
        airspace = self._airspace
        if self._in_sih and self._terrain:
            yield "SIH has no terrain: each vehicle lands at its own pad's height, wherever it is"
        for index, drone in enumerate(self._scenario.drones if airspace.site.has_relief else ()):
            pad_m, values = airspace.height_at(*drone.pad), parameters[index]
            ways_home = [point for stop in set(self._scenario.route_of(drone)) for point in _along(stop, drone.pad)]
            needed_m = max(map(self._least_height_at, ways_home), default=-math.inf) - pad_m
            if needed_m > values["RTL_RETURN_ALT"]:
                yield (
                    f"{drone.name}: PX4's own return flies straight home, and may be too low for what lies between; "
                    f"raise RTL_RETURN_ALT to {math.ceil(needed_m)} m before a pilot relies on it"
                )

    def _least_height_at(self, point: Floats) -> float:
        (x, y), ground, site, reach_m = point, self._airspace.ground, self._airspace.site, _SAMPLE_M / 2
        top_m = cover_in(x - reach_m, y - reach_m, x + reach_m, y + reach_m, ground, site)[0]
        highest_m = terrain_near(x, y, site.cover_margin + reach_m, ground, site)[1]
        return float(max(top_m, highest_m + (self._terrain.error if self._terrain else 0)) + site.over_obstacles)


def _along(start: Point, end: Point) -> Floats:
    return np.linspace(start, end, 2 + int(math.dist(start, end) / _SAMPLE_M))
