"""Opens the sih, gazebo and mavlink links."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from reflex_supervisor.core.airspace import declared_bounds
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.geodesy import origin_of
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.vehicle_reports import FleetReport
from reflex_supervisor.vehicles.px4.clocks import SimulatedClock, SteadyClock
from reflex_supervisor.vehicles.px4.fleet import Checkpoint, Px4Fleet
from reflex_supervisor.vehicles.px4.fleet_file import load_fleet
from reflex_supervisor.vehicles.px4.flight_release import release_for_flight
from reflex_supervisor.vehicles.px4.network import Network
from reflex_supervisor.vehicles.px4.sitl import Sitl, instance_addresses
from reflex_supervisor.vehicles.px4.standing_by import standing_by
from reflex_supervisor.vehicles.px4.startup import Startup

__all__ = ["Checkpoint", "Px4Fleet", "open_px4", "standing_by"]


def open_px4(
    scenario: Scenario,
    settings: Settings,
    folder: Path | None,
    *,
    live: bool = False,
    owner_pid: int | None = None,
    resume: Checkpoint | None = None,
    show: Callable[[FleetReport], object] = lambda _: None,
) -> Px4Fleet:
    """Blocks until every vehicle has passed preflight, and arms none. `show` is told how that goes.

    Simulators that it starts end with `close()`, or else with the process `owner_pid`, by default this one.
    With `resume` it only reconnects, without waiting, to vehicles that may be in the air.
    """
    px4, is_real = settings.px4, settings.link_kind.is_real
    if resume:
        return Px4Fleet(resume, Network(resume.addresses, resume.clock, declared_bounds(resume.info), px4))
    _check_settings(settings)
    if is_real:
        scenario, addresses = load_fleet(scenario, px4)
    else:
        scenario = scenario.model_copy(update={"map": scenario.map.model_copy(update={"origin": origin_of(scenario)})})
        addresses = instance_addresses(scenario, px4)
    speed = settings.speed if isinstance(settings.speed, float) else 1.0
    clock = SteadyClock() if is_real else SimulatedClock(speed)
    bounds = declared_bounds(describe_run(scenario, settings))
    with contextlib.ExitStack() as undo:
        network = Network(addresses, clock, bounds, px4)
        undo.callback(network.close)
        sitl = scratch = None
        if not is_real and not px4.attach:
            if folder is None:
                folder = scratch = Path(tempfile.mkdtemp(prefix="reflex-"))
                undo.callback(shutil.rmtree, scratch, ignore_errors=True)
            sitl = Sitl(scenario, settings, speed, folder / "px4", owner_pid or os.getpid())
            undo.callback(sitl.processes.close)
            sitl.start()
        startup = Startup(network, sitl, settings, origin_of(scenario), bounds, show)
        info, remarks, pad_heights_m, mode_channels, trigger_modes = release_for_flight(
            startup, scenario, settings, live
        )
        processes = sitl.processes if sitl else None
        run = Checkpoint(info, addresses, clock, processes, scratch, pad_heights_m, mode_channels, trigger_modes)
        fleet = Px4Fleet(run, network, remarks)
        undo.pop_all()
        return fleet


def _check_settings(settings: Settings) -> None:
    px4, is_real = settings.px4, settings.link_kind.is_real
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
