"""Seeded sites that are legal but awkward, on which to look for harm.

Each is legal by construction for the run's vehicle and declared bounds. None is tried on the feasibility check first,
so the share that the check refuses says something about the check.
"""

import itertools
import math
from typing import Any

import numpy as np
import shapely

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.energy import landing_seconds, leg_cost, stop_seconds
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.ground_survey import patches_of
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.scenario import Drone, Point, Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.table import Floats
from reflex_supervisor.scenarios.awkward_layouts import LAYOUTS, GroundPlan, corners_of

MOST_DRONES = 50
FLEET_SIZES, FLEET_SHARES = ((2, 4), (5, 8), (9, 20), (21, MOST_DRONES)), (0.55, 0.32, 0.1, 0.03)
PATTERNS = ("shared", "head-on", "crossing", "tours", "over-pads")
LONGEST_ROW_M = 450  # of pads
RESERVE_S = 30  # of hovering in the worst wind, on top of the flight there and back
USABLE_SHARE = 0.9  # of a battery, for that flight and reserve
LONG_BATTERY_SHARE = 0.2  # of the sites


def generate_awkward(settings: Settings) -> Scenario:
    content, rng = draft_awkward(settings)
    return _with_batteries(content, settings, rng)


def draft_awkward(settings: Settings) -> tuple[dict[str, Any], np.random.Generator]:
    """A scenario that lacks only its batteries, and the generator that has drawn it."""
    rng = np.random.default_rng([settings.seed, 2])
    drawn = int(rng.integers(*FLEET_SIZES[rng.choice(len(FLEET_SIZES), p=FLEET_SHARES)], endpoint=True))
    count = settings.drones or drawn
    if count > MOST_DRONES:
        raise InputError(f"an awkward site has room for {MOST_DRONES} drones, not {count}")
    kind, pattern = str(rng.choice(list(LAYOUTS))), str(rng.choice(PATTERNS))
    site, cruise_m = _air(rng)
    rules = _rules_of(site, cruise_m, settings)
    pads = _pads(count, rules.pad_gap_m, kind in ("strip", "pockets"), rng)
    layout = LAYOUTS[kind](pads, 1.05 * rules.fence_margin_m + rng.choice([0.5, 3, 8, 20]), rng)
    routes = _routes(pattern, pads, layout, rng)
    bearing = rng.uniform(0, math.tau) * rng.integers(2)
    turn = np.array([[math.cos(bearing), math.sin(bearing)], [-math.sin(bearing), math.cos(bearing)]])

    def place(points: Floats) -> Any:
        return (points @ turn).round(2).tolist()

    visited = dict.fromkeys(tuple(place(point)) for route in routes for point in route)
    names = {point: f"W{number}" for number, point in enumerate(visited, 1)}
    spare = rng.permutation(layout.spots)[: rng.choice([0, 0, 1, 2])]
    site |= {
        "size": np.ptp([*place(pads), *names], axis=0) + 100,
        "waypoints": {name: point for point, name in names.items()},
        "landing_sites": {f"LS{number}": point for number, point in enumerate(place(spare), 1)},
        "land_at_waypoints": bool(rng.random() < 0.7),
        "wind_zones": _winds(place(pads), list(names), rng),
    }
    if layout.inclusion or layout.exclusions:
        site["fence"] = {
            "inclusions": [{"polygon": place(corners_of(layout.inclusion))}] if layout.inclusion else [],
            "exclusions": [
                {key: round(value, 2) if key == "radius" else place(value) for key, value in shape.items()}
                for shape in layout.exclusions
            ],
        }
    site["size"] = site["size"].round().tolist()
    drones = [
        {"name": f"D{number}", "pad": pad, "mission": [names[tuple(point)] for point in place(route)]}
        for number, (pad, route) in enumerate(zip(place(pads), routes, strict=True), 1)
    ]
    _add_ends_and_heights(drones, site, rng)
    content = {"name": f"awkward-{settings.seed}-{kind}-{pattern}", "cruise_altitude": cruise_m, "map": site}
    return content | {"loop": bool(rng.random() < 0.55), "drones": drones}, rng


def _air(rng: np.random.Generator) -> tuple[dict[str, Any], float]:
    """The separations, the floor and the ceiling; and the cruise altitude."""
    horizontal = int(rng.choice([15, 5, 60, int(rng.integers(5, 61))], p=[0.3, 0.1, 0.1, 0.5]))
    floor, cruise, ceiling, vertical = 25, 45, 75, int(rng.choice([8, 8, 4, 12]))
    match rng.choice(["usual", "one level", "low", "tall"], p=[0.4, 0.3, 0.1, 0.2]):
        case "one level":
            floor = cruise = int(rng.integers(10, 50))
            ceiling = floor + int(rng.choice([0, 5]))
        case "low":
            floor, cruise, ceiling = 5, int(rng.integers(5, 20)), 35
        case "tall":
            ceiling, vertical = int(rng.integers(100, 181)), int(rng.integers(15, 41))
            cruise = int(rng.integers(floor, ceiling))
    return {"floor": floor, "ceiling": ceiling, "separation": {"horizontal": horizontal, "vertical": vertical}}, cruise


def _rules_of(site: dict[str, Any], cruise_m: float, settings: Settings) -> Airspace:
    """The margins that any site with this air must keep."""
    bare = site | {"size": (1, 1), "waypoints": {"W": (0, 0)}}
    drone = {"name": "D", "pad": (0, 0), "mission": ["W"]}
    scenario = Scenario.model_validate({"name": "bare", "cruise_altitude": cruise_m, "map": bare, "drones": [drone]})
    return Airspace(describe_run(scenario, settings))


def _pads(count: int, least_gap_m: float, prefers_a_row: bool, rng: np.random.Generator) -> Floats:
    """A grid about the origin, half the time as tight as is allowed."""
    gap_m = least_gap_m + 0.05 + rng.integers(2) * rng.uniform(2, 25)
    in_a_row = rng.random() < (0.8 if prefers_a_row else 0.3) and count * gap_m <= LONGEST_ROW_M
    columns = count if in_a_row else math.ceil(math.sqrt(count))
    grid = gap_m * np.column_stack(np.divmod(np.arange(count), columns)[::-1])
    pads: Floats = grid - grid.max(axis=0) / 2
    return pads


def _routes(pattern: str, pads: Floats, layout: GroundPlan, rng: np.random.Generator) -> list[Floats]:
    """A site's routes are of like length, so that a drone with few missions has been kept from flying."""
    spots, fleet = layout.spots, range(len(pads))
    opposite = np.roll(spots, len(spots) // 2, axis=0)
    chosen = rng.permutation(len(spots))
    match pattern:
        case "shared":
            return [spots[chosen[: rng.integers(1, 4)]]] * len(pads)
        case "head-on":
            return [np.array([spots[chosen[0]], opposite[chosen[0]]])[:: (-1) ** index] for index in fleet]
        case "crossing":
            starts = np.resize(chosen, len(pads))
            return [np.array([spots[start], layout.hub, opposite[start]]) for start in starts]
        case "tours":
            return [spots[rng.permutation(chosen[:3])] for _ in fleet]
    return [np.array([pads[index - 1], spots[chosen[0]]])[:: rng.choice([1, -1])] for index in fleet]


def _winds(pads: list[Any], waypoints: list[Any], rng: np.random.Generator) -> list[dict[str, Any]]:
    """Over pads and waypoints: slow, dear, or both."""
    zones = []
    for _ in range(rng.choice([0, 1, 2, 3], p=[0.4, 0.35, 0.15, 0.1])):
        centre = rng.choice(pads if rng.random() < 0.4 else waypoints)
        speed_limit = float(rng.choice([1, 2, 4, 9, 15]))
        reach_m = rng.uniform(4, min(60, 15 * speed_limit), (2, 2)) * [[-1], [1]]
        drain_factor = float(rng.choice([1, 1.5, 2, 3]))
        corners = (centre + reach_m).round(1).tolist()
        zones.append({"corners": corners, "speed_limit": speed_limit, "drain_factor": drain_factor})
    return zones


def _add_ends_and_heights(drones: list[dict[str, Any]], site: dict[str, Any], rng: np.random.Generator) -> None:
    ends = ["return_home", "land", "hold"]
    ends = ends if rng.random() < 0.4 else [str(rng.choice(ends))]
    has_heights = rng.random() < 0.2
    for drone in drones:
        drone["end"] = str(rng.choice(ends))
        if drone["end"] == "land" and site["landing_sites"] and rng.random() < 0.5:
            drone["lands_at"] = str(rng.choice(list(site["landing_sites"])))
        if has_heights:
            drone["heights"] = rng.integers(site["floor"], site["ceiling"] + 1, len(drone["mission"])).tolist()


def _with_batteries(content: dict[str, Any], settings: Settings, rng: np.random.Generator) -> Scenario:
    """A short battery just covers the dearest mission. A long one starts part used, so that it too soon runs low."""
    metre_s = float(rng.choice([0.04, 0.04, 0.01, 0]))  # what a metre costs, in seconds of hovering
    in_seconds = Scenario.model_validate(content | {"energy": {"hover_drain": 1, "distance_drain": metre_s}})
    needed_s = max(round_trips_s(in_seconds, settings, Geofence(in_seconds.map.fence))) / USABLE_SHARE
    is_long = rng.random() < LONG_BATTERY_SHARE
    endurance_s = max(needed_s * rng.uniform(1, 1.3), rng.uniform(600, 1800) if is_long else 0)
    fullest = min(100, 100 * needed_s * 1.3 / endurance_s + 5)
    starts_low = rng.random() < 0.5
    for drone in content["drones"]:
        drone["battery"] = math.ceil(fullest * (rng.uniform(0.05, 1) if starts_low else 1))
    hover_drain = float(f"{100 / endurance_s:.3g}")
    energy = {"hover_drain": hover_drain, "distance_drain": round(hover_drain * metre_s, 6)}
    return Scenario.model_validate(content | {"energy": energy | {"charge_rate": float(rng.choice([2, 2, 5]))}})


def round_trip_of(scenario: Scenario, drone: Drone, fence: Geofence, margin_m: float) -> list[Point]:
    path = [drone.pad]
    for goal in (*scenario.route_of(drone), scenario.end_of(drone), drone.pad):
        path += [*(fence.route(path[-1], goal, margin_m) or ()), goal] if goal != path[-1] else []
    return path


def round_trips_s(scenario: Scenario, settings: Settings, fence: Geofence) -> list[float]:
    """What each drone drains from its pad, round its mission and back, straight through any wind, with the reserve."""
    airspace = Airspace(describe_run(scenario, settings))
    site, winds = airspace.site, airspace.winds.rows
    worst_wind = max((zone.drain_factor for zone in scenario.map.wind_zones), default=1)
    outlines = [patch.outline for patch in patches_of(scenario.map, site.cover_margin)][: len(scenario.map.obstacles)]
    costs = []
    for drone, vehicle in zip(scenario.drones, airspace.performance.rows, strict=True):
        path = round_trip_of(scenario, drone, fence, airspace.fence_margin_m)
        stops = zip(drone.heights or (), scenario.route_of(drone), strict=False)
        heights = [0, *([height - airspace.height_at(*point) for height, point in stops] or [site.cruise])]
        climbs_s = np.abs(np.diff(heights)).sum() / vehicle.climb + vehicle.takeoff_s
        if scenario.map.terrain:
            ground = [airspace.height_at(*at) for leg in itertools.pairwise(path) for at in np.linspace(*leg, 30)]
            climbs_s += np.abs(np.diff(ground)).sum() / 2 * (1 / vehicle.climb + 1 / vehicle.descent)
        for obstacle, outline in zip(scenario.map.obstacles, outlines, strict=True):
            x, y = shapely.get_coordinates(shapely.centroid(outline))[0]
            rise_m = max(0.0, obstacle.top + site.over_obstacles - airspace.height_at(x, y) - site.cruise)
            crossings = sum(shapely.intersects(outline, shapely.LineString(leg)) for leg in itertools.pairwise(path))
            climbs_s += crossings * min(rise_m, site.ceiling - site.cruise) * (1 / vehicle.climb + 1 / vehicle.descent)
        stops_s = (len(scenario.route_of(drone)) + 1) * stop_seconds(vehicle.speed, vehicle)
        on_the_spot_s = climbs_s + stops_s + landing_seconds(max(heights), vehicle, site) + RESERVE_S
        legs = sum(leg_cost(*a, *b, vehicle.speed, vehicle, winds)[1] for a, b in itertools.pairwise(path))
        costs.append(legs + worst_wind * on_the_spot_s)
    return costs
