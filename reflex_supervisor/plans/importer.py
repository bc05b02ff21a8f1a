"""From mission files to a scenario, with an account of what was left out or assumed."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import MisplacedError, Strict, read_text, validate
from reflex_supervisor.core.scenario import Fence, Height, Point, Scenario, Separation
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.plans.layout import Layout
from reflex_supervisor.plans.mission_planner import read_mission_planner
from reflex_supervisor.plans.plan import GeoPoint, Plan
from reflex_supervisor.plans.qgroundcontrol import read_qgroundcontrol
from reflex_supervisor.plans.route import LOWEST_M, Route, route_of
from reflex_supervisor.scenarios.feasibility import check_feasible

_PASSING_ROOM_M = 30.0  # two more levels, at the spacing that real vehicles need
_USUAL_HEIGHT_LIMIT_M = 120.0  # in most countries; no default goes above it
_EXTRA_POWER_PER_M_S = 0.02  # of hover power: 30 % more at 15 m/s
_CHARGE_S = 3600.0


class Choices(Strict):
    """What plans cannot say."""

    home: tuple[GeoPoint, ...] = Field(default=(), description="one per drone, in place of the plans' own")
    endurance: float = Field(default=20, ge=1, le=1000, description="minutes of hover on a full battery")
    floor: Height | None = None
    ceiling: Height | None = None
    separation: Separation = Separation()


@dataclass(frozen=True)
class Imported:
    scenario: Scenario
    ignored: list[dict[str, str]]  # file, place, what
    warnings: list[str]


def read_plan(path: Path) -> Plan:
    text = read_text(path)
    read = read_qgroundcontrol if text.lstrip().startswith("{") else read_mission_planner
    return read(text, str(path))


def import_plans(paths: Sequence[Path], name: str, choices: Choices) -> Imported:
    """A drone for each file that holds a mission; a file of only fences or rally points adds those."""
    plans = [read_plan(path) for path in paths]
    missions = [plan for plan in plans if plan.items or not (plan.areas or plan.rally_points)]
    if not missions:
        raise InputError(f"{plans[0].source}: holds no mission; add a file that does")
    if choices.home and len(choices.home) != len(missions):
        raise InputError(f"give --home once for each of the {len(missions)} missions, in the order of their files")
    homes = choices.home or [None] * len(missions)
    routes = [(plan, route_of(plan, home)) for plan, home in zip(missions, homes, strict=True)]
    sources = ", ".join(plan.source for plan in plans)
    scenario = validate(Scenario, _scenario(_as_name(name), Layout(plans, routes), routes, choices), sources)
    warnings = [
        f"{plan.source} does not give its home's altitude, so it is taken as {scenario.map.origin.altitude:g} m above "
        "sea level; for real vehicles, import it with --home LATITUDE,LONGITUDE,ALTITUDE"
        for plan, route in routes
        if route.home.altitude is None and scenario.map.origin
    ]
    warnings += (f"{plan.source} holds no mission, so it adds no drone" for plan in plans if not plan.items)
    warnings += _check(scenario, [plan.source for plan in missions])
    ignored = [(plan, entry) for plan, route in routes for entry in route.ignored]
    ignored += [(plan, entry) for plan in plans for entry in plan.ignored]
    entries = [{"file": plan.source, "place": place, "what": what} for plan, (place, what) in ignored]
    return Imported(scenario, entries, warnings)


def _scenario(name: str, layout: Layout, routes: list[tuple[Plan, Route]], choices: Choices) -> dict[str, Any]:
    drones: dict[str, dict[str, Any]] = {}
    waypoints: dict[str, Point] = {}
    landing_sites = layout.rally_points()
    for plan, route in routes:
        drone = _unused(_as_name(Path(plan.source).stem), drones)
        labels = {stop: f"{drone} {number}" for number, stop in enumerate(dict.fromkeys(route.stops), 1)}
        waypoints |= {label: layout.point(stop.spot) for stop, label in labels.items()}
        if route.end == "land" and route.stops[-1].spot != route.home:
            landing_sites[f"{drone} landing"] = layout.point(route.stops[-1].spot)
        drones[drone] = {
            "name": drone,
            "pad": layout.point(route.home),
            "mission": [labels[stop] for stop in route.stops],
            "heights": [round(layout.ground_m(route) + stop.height_m, 2) for stop in route.stops],
            "end": "return_home" if route.end == "loop" else route.end,
        }
    heights = [height for drone in drones.values() for height in drone["heights"]]
    floor, ceiling = _floor_and_ceiling(heights, len(drones), choices)
    for plan, route in routes:
        if (ground_m := round(layout.ground_m(route), 2)) + LOWEST_M > floor:
            problem = (
                f"stands {ground_m:g} m above the lowest home, and the floor, at {floor:g} m, must clear every home"
            )
            plan.refuse("home", f"{problem}; raise the lowest waypoints, or correct the altitude with --home")
    hover_drain = 100 / (60 * choices.endurance)
    drains = {"hover_drain": hover_drain, "distance_drain": hover_drain * _EXTRA_POWER_PER_M_S}
    return {
        "name": name,
        "loop": _loops(routes),
        "cruise_altitude": statistics.median_low(heights),
        "map": {
            "size": layout.size,
            "waypoints": waypoints,
            "landing_sites": landing_sites,
            "floor": floor,
            "ceiling": ceiling,
            "separation": choices.separation,
            "land_at_waypoints": False,
            "origin": layout.origin,
            "fence": layout.fence(),
        },
        "drones": list(drones.values()),
        "energy": {key: float(f"{rate:.3g}") for key, rate in (drains | {"charge_rate": 100 / _CHARGE_S}).items()},
    }


def _floor_and_ceiling(heights: list[float], drones: int, choices: Choices) -> tuple[float, float]:
    lowest, highest = min(heights), max(heights)
    room_to_pass = min(highest + _PASSING_ROOM_M, _USUAL_HEIGHT_LIMIT_M) if drones > 1 else 0
    floor, ceiling = choices.floor or lowest, choices.ceiling or max(highest, round(room_to_pass, 2))
    if floor > lowest or ceiling < highest:
        raise InputError(f"the plans fly between {lowest:g} and {highest:g} m; --floor and --ceiling must allow that")
    return floor, ceiling


def _loops(routes: list[tuple[Plan, Route]]) -> bool:
    endless = [plan for plan, route in routes if route.end == "loop"]
    if 0 < len(endless) < len(routes):
        endless[0].refuse("mission", "an endless DO_JUMP needs one in every other plan too; give it a count")
    return bool(endless)


def _check(scenario: Scenario, sources: list[str]) -> list[str]:
    """Refuses what `run` would refuse, except a conflict between inclusions, which is the operator's to settle."""
    problem = _infeasibility(scenario, scenario.map.fence)
    if problem is None:
        return []
    fence = scenario.map.fence or Fence()
    for index, inclusion in enumerate(fence.inclusions):
        if not _infeasibility(scenario, Fence(inclusions=(inclusion,), exclusions=fence.exclusions)):
            return [
                f"this scenario cannot be flown yet: {problem}. Drones stay inside every inclusion, and the plans fit "
                f"map.fence.inclusions[{index}] alone; delete the others only if they are not meant to hold"
            ]
    options = {"pad": " (--home, --separation)", "mission": " (--endurance)"}
    source = sources[int(problem.place[1])] if problem.place[0] == "drones" else ", ".join(sources)
    raise InputError(f"{source}: {problem}{options.get(str(problem.place[-1]), '')}")


def _infeasibility(scenario: Scenario, fence: Fence | None) -> MisplacedError | None:
    try:
        check_feasible(
            scenario.model_copy(update={"map": scenario.map.model_copy(update={"fence": fence})}), Settings()
        )
    except MisplacedError as error:
        return error
    return None


def _as_name(text: str) -> str:
    """Short enough to carry a waypoint's number, and free of what a file name may hold but a name may not."""
    return "".join(letter if letter.isprintable() else "_" for letter in text)[:48].strip() or "plan"


def _unused(name: str, taken: dict[str, Any]) -> str:
    candidates = [name, *(f"{name}-{number}" for number in range(2, len(taken) + 2))]
    return next(candidate for candidate in candidates if candidate not in taken)
