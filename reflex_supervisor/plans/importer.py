"""From mission files to a scenario, with an account of what was left out or assumed."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.input_files import MisplacedError, read_text, validate
from reflex_supervisor.core.scenario import Fence, Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.geodata.site_files import scenario_from
from reflex_supervisor.plans.choices import Choices
from reflex_supervisor.plans.drafting import as_name, draft_scenario
from reflex_supervisor.plans.effort import VEHICLE, count_flights, leg_seconds
from reflex_supervisor.plans.layout import MAX_DISTANCE_M, Layout
from reflex_supervisor.plans.mission_planner import read_mission_planner
from reflex_supervisor.plans.plan import GeoPoint, Plan, distance_m
from reflex_supervisor.plans.qgroundcontrol import read_qgroundcontrol
from reflex_supervisor.plans.route import Route, route_of
from reflex_supervisor.plans.screening import drop_items, screened_order
from reflex_supervisor.plans.split import pads_beside, split
from reflex_supervisor.scenarios.feasibility import check_feasible

__all__ = ["Choices", "Imported", "import_plans"]

_USUAL_SPEED = 5.0  # PX4's MPC_XY_CRUISE
_PAD_SLACK_M = 15.0  # beyond the separation, for real vehicles' margins
_HOME_MISMATCH_M = 3.0  # beyond the terrain's error
_SHAPE_FILES = (".kml", ".kmz", ".geojson", ".poly")
_NOT_IN_PX4 = ("DO_SET_SERVO", "DO_REPEAT_SERVO", "DO_SET_RELAY", "DO_REPEAT_RELAY", "DO_SPRAYER")


@dataclass(frozen=True)
class Imported:
    scenario: Scenario
    minutes: list[float]  # of each drone's steps
    flights: list[int]
    dropped: list[dict[str, str]]  # file, place, what
    ignored: list[dict[str, str]]  # the same, for what no autopilot would fly either
    warnings: list[str]


def read_plan(path: Path) -> Plan:
    text = read_text(path)
    read = read_qgroundcontrol if text.lstrip().startswith("{") else read_mission_planner
    return read(text, str(path))


def import_plans(paths: Sequence[Path], name: str, choices: Choices) -> Imported:
    """A drone for each file that holds a mission; a file of only fences or rally points adds those."""
    fences = [path for path in paths if _holds_shapes(path)]
    plans = [read_plan(path) for path in paths if path not in fences]
    missions = [plan for plan in plans if plan.items or not (plan.areas or plan.rally_points)]
    if not missions:
        raise InputError(f"{paths[0]}: holds no mission; add a file that does")
    if choices.terrain_error is not None and not isinstance(choices.terrain, Path):
        raise InputError("--terrain-error is that of an elevation file; give --terrain FILE too")
    drop_items(missions, choices.drop)
    layout, routes = _routes(plans, missions, choices)
    sources = ", ".join(map(str, paths))
    scenario = _fenced(draft_scenario(as_name(name), layout, routes, choices), fences, choices.keep_out, sources)
    warnings = [warning for plan in missions for warning in _doubts(plan, layout, routes, choices)]
    warnings += (f"{plan.source} holds no mission, so it adds no drone" for plan in plans if not plan.items)
    if layout.terrain and scenario.map.terrain and scenario.map.terrain.error < layout.terrain.error:
        warnings.append(
            f"the plans pass {scenario.map.floor:g} m above the terrain, so it is trusted to "
            f"{scenario.map.terrain.error:g} m, and a file like this can be {layout.terrain.error:g} m wrong; it "
            "flies in simulation only, until you have checked it and removed `usual_error`"
        )
    warnings += _check(scenario, [route.plan.source for route in routes], fences)
    warnings += _barred_legs(scenario)
    grounds_m = [layout.ground_at(route.pad, route.plan) for route in routes]
    each = list(zip(routes, grounds_m, scenario.drones, strict=True))
    return Imported(
        scenario,
        [round(float(leg_seconds(route.stops, ground_m).sum()) / 60, 1) for route, ground_m, _ in each],
        [count_flights(route, scenario.energy, ground_m, drone.return_height or 0) for route, ground_m, drone in each],
        [{"file": plan.source, "place": place, "what": what} for plan in plans for place, what in plan.dropped],
        [{"file": plan.source, "place": place, "what": what} for plan in plans for place, what in plan.ignored],
        warnings,
    )


def _holds_shapes(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in _SHAPE_FILES or (suffix == ".json" and '"coordinates"' in read_text(path))


def _routes(plans: list[Plan], missions: list[Plan], choices: Choices) -> tuple[Layout, list[Route]]:
    if choices.split > 1 and len(missions) > 1:
        raise InputError(f"--split shares one mission, and these files hold {len(missions)}; give only one")
    drones = len(missions) * choices.split
    if choices.home and len(choices.home) != drones and (len(choices.home), len(missions)) != (1, 1):
        raise InputError(f"give --home once for each of the {drones} drones, in the order of their files")
    orders = [screened_order(plan, choices.as_multicopter) for plan in missions]
    for plan, home in zip(missions, choices.home or [None] * drones, strict=False):
        _place_pad(plan, home)
    other_pads = choices.home[len(missions) :]
    layout = Layout(plans, other_pads)
    if choices.terrain:
        layout.stand_on(choices.terrain if isinstance(choices.terrain, Path) else None, choices.terrain_error)
    routes = [
        route_of(plan, order, layout, choices.speed or plan.speed or _USUAL_SPEED)
        for plan, order in zip(missions, orders, strict=True)
    ]
    if choices.split == 1:
        return layout, routes
    whole = routes[0]
    pads = [whole.pad, *map(layout.point, other_pads)]
    if not other_pads:
        pads = pads_beside(whole, choices.split, choices.separation.horizontal + _PAD_SLACK_M)
    return layout, split(whole, pads, layout.ground_at(whole.pad, whole.plan))


def _place_pad(plan: Plan, given: GeoPoint | None) -> None:
    plan.home = plan.home or plan.takeoff() or given
    if plan.home is None:
        plan.refuse("home", "the file does not say where the drone stands; give --home LATITUDE,LONGITUDE")
    plan.pad = given or plan.home
    if plan.pad.altitude is None and distance_m(plan.pad, plan.home) <= MAX_DISTANCE_M:
        plan.pad = plan.pad._replace(altitude=plan.home.altitude)


def _fenced(draft: dict[str, Any], inside: Sequence[Path], outside: Sequence[Path], sources: str) -> Scenario:
    if not (inside or outside):
        return validate(Scenario, draft, sources)
    fence = draft["map"]["fence"] = draft["map"]["fence"] or {"inclusions": [], "exclusions": []}
    fence["inclusions"] += [{"file": str(path)} for path in inside]
    fence["exclusions"] += [{"file": str(path)} for path in outside]
    return scenario_from(draft, sources)


def _doubts(plan: Plan, layout: Layout, routes: list[Route], choices: Choices) -> Iterator[str]:
    own = [route for route in routes if route.plan is plan]
    stops = [stop for route in own for stop in route.stops]
    if not layout.knows_altitude_of(plan):
        yield (
            f"{plan.source} does not give its home's altitude, so it is taken as {layout.origin.altitude:g} m above "
            "sea level; for real vehicles, import it with --home LATITUDE,LONGITUDE,ALTITUDE"
        )
    if layout.terrain and plan.pad and plan.pad.altitude is not None:
        altitude = layout.origin.altitude + layout.ground_at(layout.pad(plan))
        if abs(altitude - plan.pad.altitude) > layout.terrain.error + _HOME_MISMATCH_M:
            yield f"{plan.source} has its home at {plan.pad.altitude:g} m; the terrain's {altitude:.0f} m is taken"
    if own[-1].end is None and not own[-1].repeat_from:
        yield f"{plan.source} has no last action, so the drone returns home; an autopilot would hover there"
    if (fastest := max(stop.speed for stop in stops)) > VEHICLE.speed:
        yield f"{plan.source} asks for {fastest:g} m/s; as under PX4, a vehicle flies no faster than its own limit"
    commands = {action.command for stop in stops for action in (*stop.do, *own[0].do_first)}
    if foreign := sorted(commands.intersection(_NOT_IN_PX4)):
        yield f"{plan.source}: PX4 itself does not carry out {', '.join(foreign)}; a MAVLink component aboard must"
    if len(own) > max(1, len(choices.home)):
        yield "the pads are laid in a row from the plan's home; for real vehicles, give --home once for each drone"


def _check(scenario: Scenario, sources: list[str], fence_files: list[Path]) -> list[str]:
    """Refuses what `run` would refuse, except a conflict between inclusions, which is the operator's to settle."""
    problem = _infeasibility(scenario, scenario.map.fence)
    if problem is None:
        return []
    fence = scenario.map.fence or Fence()
    for index, inclusion in enumerate(fence.inclusions if len(fence.inclusions) > 1 else ()):
        if not _infeasibility(scenario, Fence(inclusions=(inclusion,), exclusions=fence.exclusions)):
            return [
                f"this scenario cannot be flown yet: {problem}. Drones stay inside every inclusion, and the plans fit "
                f"map.fence.inclusions[{index}] alone; delete the others only if they are not meant to hold"
            ]
    hint = {"pad": " (--home, --separation)", "mission": " (--endurance)"}.get(str(problem.place[-1]), "")
    if fence_files and "fence" in str(problem):
        hint = f" (drones stay inside {fence_files[0]}; for ground to keep out of, give it as --keep-out)"
    source = sources[int(problem.place[1])] if problem.place[0] == "drones" else ", ".join(dict.fromkeys(sources))
    raise InputError(f"{source}: {problem}{hint}")


def _barred_legs(scenario: Scenario) -> Iterator[str]:
    fence = Geofence(scenario.map.fence)
    for drone in scenario.drones if scenario.map.fence else ():
        legs = enumerate(itertools.pairwise(scenario.route_of(drone)), 2)
        if steps := [number for number, leg in legs if fence.route(*leg, 0.0)]:
            named = ", ".join(map(str, steps[:8])) + " and more" * (len(steps) > 8)
            yield f"{drone.name}: the fence bars part of the leg to step {named}; the drone goes around, off its plan"


def _infeasibility(scenario: Scenario, fence: Fence | None) -> MisplacedError | None:
    try:
        check_feasible(
            scenario.model_copy(update={"map": scenario.map.model_copy(update={"fence": fence})}), Settings()
        )
    except MisplacedError as error:
        return error
    return None
