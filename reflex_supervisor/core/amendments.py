"""Missions and a fence that are given during a run. An amendment turns the run's description into a revised one."""

from collections.abc import Container
from typing import Any

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import suggest, validate
from reflex_supervisor.core.records import Amendment, Mission
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Point, Scenario


def fence_centre(scenario: Scenario) -> Point:
    """Fixed, so that the radius alone says how far the fence reaches: the middle of the pads."""
    x, y = (round(sum(drone.pad[axis] for drone in scenario.drones) / len(scenario.drones), 1) for axis in (0, 1))
    return x, y


def revise(original: RunInfo, amendment: Amendment) -> RunInfo:
    """Raises InputError for whatever a scenario file could not say. Pads and landing zones stay as they were."""
    scenario = original.scenario
    content = scenario.model_dump()
    site, drones = content["map"], {drone["name"]: drone for drone in content["drones"]}
    for name, mission in amendment.missions.items():
        if name not in drones:
            raise InputError(f"there is no drone '{name}'; {suggest(name, scenario.names)}")
        _give_mission(site, drones[name], mission)
    if amendment.fence_radius_m is not None:  # one more inclusion, so it can never open up the scenario's own fence
        fence = site["fence"] or {"inclusions": ()}
        circle = {"centre": fence_centre(scenario), "radius": amendment.fence_radius_m}
        site["fence"] = fence | {"inclusions": (*fence["inclusions"], circle)}
    revised = validate(Scenario, content, "the amended scenario", recorded=True)
    return original.model_copy(update={"scenario": revised, "revision": amendment.revision})


def _give_mission(site: dict[str, Any], drone: dict[str, Any], mission: Mission) -> None:
    if not mission.waypoints:
        raise InputError(f"{drone['name']}'s mission needs at least 1 waypoint")
    names = []
    for number, point in enumerate(mission.waypoints, 1):
        names.append(_unused(f"{drone['name'][:40]}-{number}", site["waypoints"]))
        site["waypoints"][names[-1]] = point
    site["no_landing"] += tuple(names)
    drone.update(mission=names, heights=mission.heights, end=mission.end, corridor=None, lands_at=None, once=True)
    drone.update(speed=None, keep_lines=False, resume=None, repeat_from=None, do_first=())  # of the old mission
    if mission.steps:
        if len(mission.steps) != len(names):
            raise InputError(f"{drone['name']}'s mission needs one step for each of its {len(names)} waypoints")
        drone["mission"] = [step | {"to": name} for step, name in zip(mission.steps, names, strict=True)]


def _unused(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "'"
    return name


class Revisions:
    """The newest amendment heard of, and the run as it describes it."""

    def __init__(self, original: RunInfo) -> None:
        self.original = self.info = original
        self.newest = Amendment()

    def offer(self, amendment: Amendment) -> bool:
        if amendment.revision <= self.newest.revision:
            return False
        try:
            self.info, self.newest = revise(self.original, amendment), amendment
        except InputError:
            return False
        return True
