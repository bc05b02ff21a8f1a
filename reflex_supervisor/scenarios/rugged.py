"""The awkward site of the same seed, on rugged ground, with obstacles, no-landing areas and mixed airframes.

Like those, each is legal by construction: what cannot be crossed before a lost link lands a drone leaves a way round.
"""

import itertools
import math
from typing import Any

import numpy as np
import shapely
from scipy.ndimage import maximum_filter, minimum_filter

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.scenario import Fence, Polygon, Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.terrain import Terrain
from reflex_supervisor.routes.crossings import can_jump
from reflex_supervisor.scenarios.awkward import USABLE_SHARE, draft_awkward, round_trip_of, round_trips_s
from reflex_supervisor.scenarios.awkward_layouts import corners_of
from reflex_supervisor.scenarios.rugged_ground import LANDFORMS, Piece, any_area, any_obstacle, disc, make_terrain

TRIES = 25  # for obstacles, and again for areas
SLACK_M = 4.0  # beyond every margin
CHARGERS_SHARE = 0.15  # of the sites


def generate_rugged(settings: Settings) -> Scenario:
    content, _ = draft_awkward(settings)
    rng = np.random.default_rng([settings.seed, 4])
    landform = str(rng.choice(list(LANDFORMS)))
    content["name"] = f"{content['name'].replace('awkward', 'rugged')}-{landform}"
    _add_airframes(content, rng)
    site = _Surveyor(content, settings, landform, rng)
    site.add_stopping_area()
    site.add_obstacles()
    site.add_areas()
    if content["map"]["landing_sites"] and rng.random() < 2 * CHARGERS_SHARE:  # half the sites have none
        content["map"]["chargers"] = list(content["map"]["landing_sites"])
    return _with_batteries(content, settings, site.detours(), rng)


def _add_airframes(content: dict[str, Any], rng: np.random.Generator) -> None:
    content["airframes"] = {
        name: {"speed": int(rng.integers(*speeds)), "climb": rng.integers(3, 11) / 2, "descent": rng.integers(2, 8) / 2}
        for name, speeds in [("swift", (12, 19)), ("heavy", (5, 10)), ("middling", (8, 13))][: rng.integers(2, 4)]
    }
    names = itertools.cycle(content["airframes"])
    for drone in content["drones"]:
        drone["airframe"] = next(names)


class _Surveyor:
    """Lays the terrain beneath a drafted site, and then adds to it."""

    def __init__(self, content: dict[str, Any], settings: Settings, landform: str, rng: np.random.Generator) -> None:
        self._content, self._site, self._rng = content, content["map"], rng
        flat = Scenario.model_validate(content)
        self._airspace, fence = Airspace(describe_run(flat, settings)), Geofence(flat.map.fence)
        self._margin_m = self._airspace.fence_margin_m + SLACK_M
        self._places = shapely.points([*flat.landing_zones(), *flat.map.waypoints.values()])
        trips = (round_trip_of(flat, drone, fence, self._airspace.fence_margin_m) for drone in flat.drones)
        self._legs = shapely.linestrings(sorted({leg for trip in trips for leg in itertools.pairwise(trip)}))
        self._terrain: Terrain = make_terrain(landform, shapely.get_coordinates([*self._places, *self._legs]), rng)
        self._grid = np.where(np.isnan(grid := self._terrain.grid()), np.nanmean(grid), grid)
        within = shapely.box(*self._terrain.bounds).buffer(-100)
        self._free = shapely.intersection(fence.free_region(self._airspace.fence_margin_m), within)
        self._crossed: list[Any] = []  # what has to be crossed, with its margin
        self._avoided: list[Any] = []
        self._site |= {"terrain": self._terrain, "obstacles": [], "no_landing_areas": []}
        self._site["clearance"] = int(rng.choice([5, 5, 2, 10]))
        self._fit_the_air()

    def add_stopping_area(self) -> None:
        """Over a waypoint, as on a solar farm."""
        site, rng = self._site, self._rng
        name = str(rng.choice(list(site["waypoints"])))
        piece = disc(np.array(site["waypoints"][name]), rng.uniform(8, 45))
        on_the_ground = [*(drone["pad"] for drone in self._content["drones"]), *site["landing_sites"].values()]
        if rng.random() < 0.65 or shapely.MultiPoint(on_the_ground).distance(piece.area) < self._margin_m:
            return
        site["no_landing_areas"].append(piece.written | {"lost_link_may_land": True})
        self._crossed.append(piece.area.buffer(self._margin_m))
        covered = [name for name, at in site["waypoints"].items() if self._crossed[-1].intersects(shapely.Point(at))]
        for drone in self._content["drones"]:
            if drone["end"] == "land" and drone["mission"][-1] in covered and "lands_at" not in drone:
                drone["end"] = "return_home"

    def add_obstacles(self) -> None:
        site, rng = self._site, self._rng
        wanted = rng.choice([1, 3, 8])
        for _ in range(TRIES):
            piece = any_obstacle(*self._in_the_way(), rng)
            reach = piece.area.buffer(self._margin_m + site["clearance"], join_style="mitre", mitre_limit=2)
            lowest_m, highest_m = self._relief_in(reach.bounds)
            top = math.ceil(highest_m + rng.uniform(3, rng.choice([site["floor"], site["ceiling"], 200])))
            is_low = top + site["clearance"] + self._margin_m < lowest_m + site["ceiling"]
            if len(site["obstacles"]) < wanted and self._makes_room(reach, is_low):
                site["obstacles"].append(piece.written | {"top": top})

    def add_areas(self) -> None:
        areas, rng = self._site["no_landing_areas"], self._rng
        wanted = len(areas) + rng.choice([1, 2, 4])
        for _ in range(TRIES):
            piece: Piece = any_area(*self._in_the_way(), rng)
            reach = piece.area.buffer(self._margin_m, join_style="mitre", mitre_limit=2)
            if len(areas) < wanted and self._makes_room(reach, is_low=True):
                areas.append(piece.written)

    def detours(self) -> Geofence:
        """The fence, with what may have to be flown round."""
        fence = Scenario.model_validate(self._content).map.fence or Fence()
        cores = [area.buffer(-self._airspace.fence_margin_m - 0.5, join_style="mitre") for area in self._avoided]
        avoided = [Polygon(polygon=corners_of(core).tolist()) for core in cores]
        return Geofence(Fence(inclusions=fence.inclusions, exclusions=(*fence.exclusions, *avoided)))

    def _fit_the_air(self) -> None:
        """A drone's whole margin must fit between the floor and the ceiling, on the steepest slope."""
        site, terrain, content = self._site, self._terrain, self._content
        nodes = 1 + math.ceil(2 * self._margin_m / terrain.spacing)
        steepest_m = float((maximum_filter(self._grid, nodes) - minimum_filter(self._grid, nodes)).max())
        site["floor"] = max(site["floor"], math.ceil(terrain.error + self._airspace.performance.vertical_margin[0] + 2))
        site["ceiling"] = max(site["ceiling"], math.ceil(site["floor"] + steepest_m + 2 * SLACK_M))
        content["cruise_altitude"] = max(content["cruise_altitude"], site["floor"])
        for drone in content["drones"]:
            for number, name in enumerate(drone["mission"] if "heights" in drone else ()):
                lowest_m, highest_m = self._relief_in(
                    shapely.Point(site["waypoints"][name]).buffer(self._margin_m).bounds
                )
                ends = highest_m + site["floor"] + 1, max(highest_m + site["floor"] + 1, lowest_m + site["ceiling"] - 1)
                drone["heights"][number] = round(self._rng.uniform(*ends), 1)

    def _relief_in(self, box: Any) -> tuple[float, float]:
        nodes = self._grid[self._terrain.nodes_around(box)]
        return float(nodes.min()), float(nodes.max())

    def _in_the_way(self) -> tuple[Any, float]:
        """A place on a leg or near it, and a bearing that is roughly across that leg."""
        rng = self._rng
        start, end = shapely.get_coordinates(rng.choice(self._legs))
        place = start + rng.uniform(0.2, 0.8) * (end - start) + rng.normal(0, rng.choice([2, 40]), 2)
        return place, math.atan2(*(end - start)[::-1]) + math.pi / 2 + rng.normal(0, 0.3)

    def _makes_room(self, reach: Any, is_low: bool) -> bool:
        """Takes the ground for it, if every place can then still be reached."""
        if shapely.intersects(reach, [*self._places, *self._crossed]).any():
            return False
        free = self._free - reach
        if any(shapely.dwithin(part, self._places, 1).all() for part in shapely.get_parts(free)):
            self._free = free
            self._avoided.append(reach)
            return True
        if is_low and not shapely.intersects(reach, self._avoided).any() and self._can_cross(reach):
            self._crossed.append(reach)
            return True
        return False

    def _can_cross(self, reach: Any) -> bool:
        """On every leg in one straight jump, from a standstill, with time to spare."""
        if shapely.intersects(reach, shapely.points(shapely.get_coordinates(self._legs))).any():
            return False
        jumps = shapely.get_parts(shapely.intersection(self._legs, reach.buffer(SLACK_M)))
        ends = [shapely.get_coordinates(jump)[[0, -1]].ravel().tolist() for jump in jumps if not jump.is_empty]
        airframes = range(min(len(self._content["drones"]), len(self._content["airframes"])))  # the first drones'
        return all(
            can_jump(x, y, to_x, to_y, self._airspace.physics(one)) for x, y, to_x, to_y in ends for one in airframes
        )


def _with_batteries(content: dict[str, Any], settings: Settings, fence: Geofence, rng: np.random.Generator) -> Scenario:
    """Each airframe's battery covers its dearest mission; where only chargers charge, with the way to one as well."""
    metre_s = float(rng.choice([0.04, 0.04, 0.01, 0]))
    in_seconds = Scenario.model_validate(content | {"energy": {"hover_drain": 1, "distance_drain": metre_s}})
    has_chargers = in_seconds.map.chargers is not None
    needs_s = np.array(round_trips_s(in_seconds, settings, fence)) * (1 + has_chargers) / USABLE_SHARE
    starts_low = rng.random() < 0.4 and not has_chargers
    for name, airframe in content["airframes"].items():
        own = [drone["airframe"] == name for drone in content["drones"]]
        hover_drain = float(f"{100 / (max(needs_s[own], default=200) * rng.uniform(1, 1.3)):.3g}")
        airframe |= {"hover_drain": hover_drain, "distance_drain": round(hover_drain * metre_s, 6)}
        airframe["charge_rate"] = float(rng.choice([1, 2, 5]))
    for drone in content["drones"]:
        drone["battery"] = math.ceil(100 * (rng.uniform(0.05, 1) if starts_low else 1))
    return Scenario.model_validate(content)
