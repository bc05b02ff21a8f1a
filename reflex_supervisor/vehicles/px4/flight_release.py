"""Turns what was found of the vehicles into the description of a run, or refuses it."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from reflex_supervisor.core.airspace import Airspace, declared_bounds
from reflex_supervisor.core.errors import RunError
from reflex_supervisor.core.input_files import MisplacedError
from reflex_supervisor.core.run_info import RunInfo, describe_run
from reflex_supervisor.core.scenario import Circle, Fence, Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.scenarios.feasibility import check_feasible
from reflex_supervisor.vehicles.px4.camera_trigger import TRIGGER_MODE
from reflex_supervisor.vehicles.px4.health import LOST_M, error_bounds
from reflex_supervisor.vehicles.px4.on_terrain import OnTerrain
from reflex_supervisor.vehicles.px4.parameters import limits_of
from reflex_supervisor.vehicles.px4.pilot import mode_channels
from reflex_supervisor.vehicles.px4.preflight import Preflight, Sighting
from reflex_supervisor.vehicles.px4.startup import Startup
from reflex_supervisor.vehicles.px4.stored_fence import joined

_HEADROOM = 1.1  # over the accuracy on the pad, so that its ordinary wandering raises no alarm
_MOST_WIDENING = 3  # times the default bound; a fix worse than that is for the user to accept
# In PX4 1.15, SIH's sensors are noisier, and the land detector takes longer to be sure. Both were measured in SIH.
_NOISY_LINE, _NOISY_SIMULATOR_M, _SLOW_TOUCHDOWN_S = 15, {"horizontal_error_m": 1.5, "vertical_error_m": 2.0}, 3.0


class FlightRelease(NamedTuple):
    info: RunInfo
    remarks: list[str]
    pad_heights_m: list[float]
    mode_channels: list[tuple[int, ...]]
    trigger_modes: dict[int, float | None]  # of each real vehicle


def release_for_flight(startup: Startup, scenario: Scenario, settings: Settings, live: bool) -> FlightRelease:
    is_real = settings.link_kind.is_real
    sightings, changes, notes, site_problems = startup.survey(), list[str](), list[str](), list[str]()
    if is_real:
        if settings.px4.fix_parameters:
            as_found = Preflight(describe_run(scenario, settings), sightings)
            sightings, changes = startup.put_right(sightings, scenario.map.fence, as_found.corrections_of)
        settings, notes = with_measured_bounds(scenario, settings, sightings)
        notes += _fence_remarks(scenario, sightings)
        scenario, site_problems = within_stored_fences(scenario, settings, sightings)
    elif any(seen.firmware.line <= _NOISY_LINE for seen in sightings):
        settings = _with_bounds(settings, _NOISY_SIMULATOR_M)
    if scenario.map.terrain:  # it stands in for a survey of the pads, as far as its error allows
        ground_under = OnTerrain(describe_run(scenario, settings)).ground_under
        sightings = [
            seen._replace(pad_height_m=ground_under(seen.place)) if seen.pad_height_m is None else seen
            for seen in sightings
        ]
    info = _describe(scenario, settings, sightings, live)
    preflight = Preflight(info, sightings)
    problems = [*site_problems, *preflight.problems()]
    if problems and not settings.px4.shadow:
        own = {index: preflight.problems_of(index) for index in range(len(sightings))}
        startup.show("refused", own, [*site_problems, *preflight.shared_problems()])
        heading = f"preflight found {len(problems)} problem(s); nothing was armed:"
        raise RunError("\n  ".join([heading, *problems, *changes, *notes]))
    if is_real and not problems:
        # A return ends where the vehicle really stood, which is known to be clear, and where PX4 has its home.
        pads = [(round(seen.place[0], 2), round(seen.place[1], 2)) for seen in sightings]
        drones = tuple(drone.model_copy(update={"pad": pad}) for drone, pad in zip(scenario.drones, pads, strict=True))
        info = info.model_copy(update={"scenario": scenario.model_copy(update={"drones": drones})})
    # What all vehicles are off by alike is an error of the origin's altitude, and brings none nearer to another.
    errors_m = [seen.height_error_m for seen in sightings]
    shared_m = (min(errors_m) + max(errors_m)) / 2
    return FlightRelease(
        info,
        [*problems, *changes, *notes, *preflight.remarks()],
        [(seen.pad_height_m or 0) + shared_m for seen in sightings],
        [mode_channels(seen.parameters) for seen in sightings],
        {index: seen.parameters.get(TRIGGER_MODE) for index, seen in enumerate(sightings) if is_real},
    )


def with_measured_bounds(
    scenario: Scenario, settings: Settings, sightings: Sequence[Sighting]
) -> tuple[Settings, list[str]]:
    """Widens the error bounds that the user has left open to what the receivers report, and says so."""
    assumed, sigmas = declared_bounds(describe_run(scenario, settings)), settings.px4.sigmas
    reported = [error_bounds(seen.gnss, seen.estimate, sigmas) for seen in sightings]
    widened = {}
    for name, errors_m in zip(("horizontal_error_m", "vertical_error_m"), zip(*reported, strict=True), strict=True):
        worst_m = max((error_m for error_m in errors_m if error_m < LOST_M), default=0)
        wanted_m = min(math.ceil(2 * _HEADROOM * worst_m) / 2, _MOST_WIDENING * assumed[name])
        if getattr(settings.bounds, name) is None and wanted_m > assumed[name]:
            widened[name] = float(wanted_m)
    notes = [
        f"bounds.{name} is {bound_m:g} m, to cover {sigmas:g} sigma as reported" for name, bound_m in widened.items()
    ]
    return _with_bounds(settings, widened), notes


def _with_bounds(settings: Settings, bounds: Mapping[str, float]) -> Settings:
    """Those that the user has declared stand."""
    left_open = {name: value for name, value in bounds.items() if getattr(settings.bounds, name) is None}
    return settings.model_copy(update={"bounds": settings.bounds.model_copy(update=left_open)})


def within_stored_fences(
    scenario: Scenario, settings: Settings, sightings: Sequence[Sighting]
) -> tuple[Scenario, list[str]]:
    """The scenario with every fence that a vehicle holds; or as it was, with why they do not fit."""
    planned = fence = scenario.map.fence or Fence()
    holders = []
    for name, seen in zip(scenario.names, sightings, strict=True):
        stored = seen.fence or Fence()
        if (radius_m := seen.parameters.get("GF_MAX_HOR_DIST", 0)) > 0:  # goals and jobs must keep to it too
            stored = joined(stored, Fence(inclusions=(Circle(centre=seen.place[:2], radius=min(radius_m, 100_000)),)))
        if joined(planned, stored) != planned:
            fence = joined(fence, stored)
            holders.append(name)
    if not holders:
        return scenario, []
    fenced = scenario.model_copy(update={"map": scenario.map.model_copy(update={"fence": fence})})
    try:
        check_feasible(fenced, settings)
    except MisplacedError as error:
        return scenario, [f"the geofence stored on {', '.join(holders)} cuts into the plan, so clear it or: {error}"]
    return fenced, []


def _fence_remarks(scenario: Scenario, sightings: Sequence[Sighting]) -> list[str]:
    planned, remarks = scenario.map.fence or Fence(), []
    for name, seen in zip(scenario.names, sightings, strict=True):
        if seen.fence and joined(planned, seen.fence) != planned:
            remarks.append(f"{name}: it holds a geofence of its own, and the whole fleet keeps to that too")
        if seen.fence and joined(seen.fence, planned) != seen.fence:
            remarks.append(f"{name}: PX4 does not hold the scenario's fence; --set px4.fix_parameters=true stores it")
    return remarks


def _describe(scenario: Scenario, settings: Settings, sightings: Sequence[Sighting], live: bool) -> RunInfo:
    planned = describe_run(scenario, settings)
    airspace, on_terrain, bounds = Airspace(planned), OnTerrain(planned), declared_bounds(planned)
    # Our simulators stand on the scenario's ground, whatever their estimators make of it.
    are_ours = not settings.link_kind.is_real and not settings.px4.attach
    grounds_m = [
        airspace.height_at(*drone.pad) if are_ours or seen.airborne else round(seen.place[2], 1)
        for drone, seen in zip(scenario.drones, sightings, strict=True)
    ]
    delay_s = bounds["telemetry_delay_s"] + bounds["command_delay_s"] if settings.link_kind.is_real else 0
    limits = [
        limits_of(seen.parameters, ground_m, delay_s, bounds["loss"], bounds["vertical_error_m"])
        for seen, ground_m in zip(sightings, grounds_m, strict=True)
    ]
    for index, seen in enumerate(sightings):
        extra_s = on_terrain.extra_landing_s(seen.parameters, grounds_m[index])
        extra_s += _SLOW_TOUCHDOWN_S * (seen.firmware.line <= _NOISY_LINE)
        limits[index] = limits[index].model_copy(update={"landing_s": limits[index].landing_s + extra_s})
    return describe_run(scenario, settings, limits, live=live, ground_m=min(grounds_m))
