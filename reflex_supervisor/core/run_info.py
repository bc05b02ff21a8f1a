"""Everything that fixes a run. The vehicle side publishes it once, and every other part is built from it."""

import platform
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib import metadata
from typing import Literal

from reflex_supervisor import __version__
from reflex_supervisor.core.bounds import simulated_link_loss_s
from reflex_supervisor.core.input_files import Strict
from reflex_supervisor.core.limits import PROFILES, VehicleLimits
from reflex_supervisor.core.records import FORMAT_VERSION
from reflex_supervisor.core.resources import source_digest
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import STAND_INS, Settings

# Tells a replay whether it runs the logic that flew, which a version number alone cannot.
_SOURCE = source_digest("core", "routes", "supervisor", "backstop")


Unknown = Literal["missions", "battery", "separation", "date"]


class ImportedVehicle(Strict):
    name: str
    sources: tuple[str, ...]
    start_s: float
    end_s: float
    clock: str  # where its times come from
    lacks: tuple[str, ...]


class LogImport(Strict):
    """How a run was made from others' logs."""

    vehicles: tuple[ImportedVehicle, ...]
    corners: tuple[tuple[float, float], tuple[float, float]]  # of all the tracks
    unknown: tuple[Unknown, ...]
    notes: tuple[str, ...]  # what was assumed, or could not be aligned
    problems: tuple[str, ...]  # what damage has cost


class RunInfo(Strict):
    version: int = FORMAT_VERSION
    run_id: int
    started: datetime
    scenario: Scenario
    settings: Settings
    limits: tuple[VehicleLimits, ...]  # one per drone
    ground_m: float = 0  # the lowest ground of the site, which sets the longest landing
    live: bool = False  # the parts ran as separate processes, with a message's delay between them
    revision: int = 0  # of the amendment that the scenario includes
    software: dict[str, str]
    imported: LogImport | None = None

    @property
    def is_of_this_release(self) -> bool:
        """Whether the supervisor and the backstop that flew are the ones installed here."""
        return self.software.get("source") == _SOURCE

    @property
    def model_name(self) -> str:
        """What to call the model in any report: a stand-in is never called Jev."""
        model = self.settings.model
        return f"{model} (stand-in)" if model in STAND_INS else model


def new_id() -> int:
    """For a run or a generation; small enough to travel exactly as a float."""
    return 1 + secrets.randbits(48)


def describe_run(
    scenario: Scenario,
    settings: Settings,
    limits: Sequence[VehicleLimits] | None = None,
    *,
    live: bool = False,
    ground_m: float = 0,
) -> RunInfo:
    """`limits` defaults to the kinematic profile that the settings name."""
    libraries = {name: metadata.version(name) for name in ("numpy", "numba")}
    profile = PROFILES[settings.vehicle].model_copy(update={"link_loss_s": simulated_link_loss_s(settings)})
    return RunInfo(
        run_id=new_id(),
        started=datetime.now(UTC),
        scenario=scenario,
        settings=settings,
        limits=tuple(limits or _of_airframes(scenario, profile)),
        ground_m=ground_m,
        live=live,
        software={
            "reflex_supervisor": __version__,
            "source": _SOURCE,
            "python": platform.python_version(),
            **libraries,
        },
    )


def _of_airframes(scenario: Scenario, profile: VehicleLimits) -> list[VehicleLimits]:
    by_name = {name: airframe.applied_to(profile) for name, airframe in scenario.airframes.items()}
    return [by_name.get(drone.airframe or "", profile) for drone in scenario.drones]
