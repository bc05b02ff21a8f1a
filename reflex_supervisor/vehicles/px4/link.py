"""Opens the sih, gazebo and mavlink links."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from reflex_supervisor.core.airspace import declared_bounds
from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.geodesy import origin_of
from reflex_supervisor.core.run_info import RunInfo, describe_run
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.vehicles.px4.clocks import SimulatedClock, SteadyClock
from reflex_supervisor.vehicles.px4.fleet import Checkpoint, Px4Fleet
from reflex_supervisor.vehicles.px4.fleet_file import load_fleet
from reflex_supervisor.vehicles.px4.network import Network
from reflex_supervisor.vehicles.px4.parameters import limits_of
from reflex_supervisor.vehicles.px4.preflight import Preflight, Sighting
from reflex_supervisor.vehicles.px4.sitl import Sitl, instance_addresses
from reflex_supervisor.vehicles.px4.startup import Startup

__all__ = ["Checkpoint", "Px4Fleet", "open_px4"]


def open_px4(
    scenario: Scenario,
    settings: Settings,
    folder: Path | None,
    *,
    live: bool = False,
    owner_pid: int | None = None,
    resume: Checkpoint | None = None,
) -> Px4Fleet:
    """Blocks until every vehicle has passed preflight, and arms none.

    Simulators that it starts end with `close()`, or else with the process `owner_pid`, by default this one.
    With `resume` it only reconnects, without waiting, to vehicles that may be in the air.
    """
    px4, is_real = settings.px4, settings.link == "mavlink"
    if resume:
        return Px4Fleet(
            resume, Network(resume.addresses, resume.clock, declared_bounds(resume.info), shadow=px4.shadow)
        )
    _check_settings(settings)
    if is_real:
        scenario, addresses = load_fleet(scenario, px4)
    else:
        scenario = scenario.model_copy(update={"map": scenario.map.model_copy(update={"origin": origin_of(scenario)})})
        addresses = instance_addresses(scenario, px4)
    speed = settings.speed if isinstance(settings.speed, float) else 1.0
    clock = SteadyClock() if is_real else SimulatedClock(speed)
    with contextlib.ExitStack() as undo:
        network = Network(addresses, clock, declared_bounds(describe_run(scenario, settings)), shadow=px4.shadow)
        undo.callback(network.close)
        sitl = scratch = None
        if not is_real and not px4.attach:
            if folder is None:
                folder = scratch = Path(tempfile.mkdtemp(prefix="reflex-"))
                undo.callback(shutil.rmtree, scratch, ignore_errors=True)
            sitl = Sitl(scenario, settings, speed, folder / "px4", owner_pid or os.getpid())
            undo.callback(sitl.processes.close)
            sitl.start()
        info, remarks = _preflight(Startup(network, sitl, settings), scenario, settings, live)
        fleet = Px4Fleet(
            Checkpoint(info, addresses, clock, sitl.processes if sitl else None, scratch), network, remarks
        )
        undo.pop_all()
        return fleet


def _check_settings(settings: Settings) -> None:
    px4, is_real = settings.px4, settings.link == "mavlink"
    starts_instances = not is_real and not px4.attach
    for wrong, message in (
        (is_real and settings.speed not in (None, 1), "real vehicles fly in real time; leave out --speed"),
        (settings.speed == "max", "--speed max is for the kinematic link; give PX4 a number, such as --speed 2"),
        (px4.fleet and not is_real, "a fleet file is for real vehicles; pass --link mavlink, or leave out --fleet"),
        (
            px4.shadow and starts_instances,
            "shadow mode watches vehicles that others fly; use --link mavlink or px4.attach",
        ),
        (px4.shadow and px4.fix_parameters, "shadow mode changes nothing; leave out px4.fix_parameters"),
        (px4.parameters and not starts_instances, "px4.parameters is only for instances that this command starts"),
    ):
        if wrong:
            raise InputError(message)


def _preflight(startup: Startup, scenario: Scenario, settings: Settings, live: bool) -> tuple[RunInfo, list[str]]:
    sightings, changes = startup.survey(origin_of(scenario)), list[str]()
    if settings.link == "mavlink" and settings.px4.fix_parameters:
        sightings, changes = startup.fix_parameters(sightings)
    info = _describe(scenario, settings, sightings, live)
    preflight = Preflight(info, sightings)
    problems = preflight.problems()
    if problems and not settings.px4.shadow:
        raise RunError(
            "\n  ".join([f"preflight found {len(problems)} problem(s); nothing was armed:", *problems, *changes])
        )
    if settings.link == "mavlink" and not problems:
        # A return ends where the vehicle really stood, which is known to be clear, and where PX4 has its home.
        pads = [(round(seen.place[0], 2), round(seen.place[1], 2)) for seen in sightings]
        drones = tuple(drone.model_copy(update={"pad": pad}) for drone, pad in zip(scenario.drones, pads, strict=True))
        info = info.model_copy(update={"scenario": scenario.model_copy(update={"drones": drones})})
    return info, [*problems, *changes, *preflight.remarks()]


def _describe(scenario: Scenario, settings: Settings, sightings: Sequence[Sighting], live: bool) -> RunInfo:
    # Our simulators stand on flat ground at z = 0, whatever their estimators make of it.
    flat = settings.link != "mavlink" and not settings.px4.attach
    grounds_m = [0.0 if flat or seen.airborne else round(seen.place[2], 1) for seen in sightings]
    bounds = declared_bounds(describe_run(scenario, settings))
    delay_s = bounds["telemetry_delay_s"] + bounds["command_delay_s"] if settings.link == "mavlink" else 0
    limits = [
        limits_of(seen.parameters, ground_m, delay_s) for seen, ground_m in zip(sightings, grounds_m, strict=True)
    ]
    return describe_run(scenario, settings, limits, live=live, ground_m=min(grounds_m))
