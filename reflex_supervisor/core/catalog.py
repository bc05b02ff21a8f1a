"""Turns a scenario's name or file into a scenario that can be flown."""

from collections.abc import Callable
from pathlib import Path

from pydantic import RootModel

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import Document, MisplacedError, Strict, suggest, user_path
from reflex_supervisor.core.job_files import include_jobs_file
from reflex_supervisor.core.resources import shared_folder
from reflex_supervisor.core.scenario import Obstruction, Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.geodata.site_files import scenario_from
from reflex_supervisor.scenarios.awkward import generate_awkward
from reflex_supervisor.scenarios.crossing import generate_crossing
from reflex_supervisor.scenarios.feasibility import check_feasible
from reflex_supervisor.scenarios.generated import generate_scenario
from reflex_supervisor.scenarios.jobs_day import generate_jobs_day
from reflex_supervisor.scenarios.rugged import generate_rugged

GENERATED = "generated"
DEFAULT_FLEET = 10
GENERATORS: dict[str, Callable[[Settings], Scenario]] = {
    GENERATED: lambda settings: generate_scenario(settings.drones or DEFAULT_FLEET, settings.seed),
    "contacts": lambda settings: generate_crossing(settings.drones or DEFAULT_FLEET, settings.seed),
    "awkward": generate_awkward,
    "jobs": lambda settings: generate_jobs_day(settings.drones, settings.seed),
    "rugged": generate_rugged,
}


class _Variant(Strict):
    base: str
    wind: bool = True
    model_outage: bool = False
    batteries: dict[str, float] = {}
    obstructions: dict[str, Obstruction] = {}


def _files() -> dict[str, Path]:
    return {path.stem: path for path in sorted((shared_folder("config") / "scenarios").glob("*.yaml"))}


def _variants() -> dict[str, _Variant]:
    return Document.read(shared_folder("config") / "variants.yaml").validate(RootModel[dict[str, _Variant]]).root


def scenario_names() -> list[str]:
    return [*_files(), *_variants(), *GENERATORS]


def load_scenario(name_or_path: str | Scenario, settings: Settings) -> Scenario:
    """A built-in name wins over a file of the same name; write ./name for the file."""
    document = None
    if isinstance(name_or_path, Scenario):
        scenario, name_or_path = name_or_path, name_or_path.name
    elif name_or_path in GENERATORS:
        scenario = GENERATORS[name_or_path](settings)
    elif variant := _variants().get(name_or_path):
        scenario = _vary(name_or_path, variant)
    else:
        path = _files().get(name_or_path, user_path(name_or_path))
        if not path.suffix and not path.exists():
            raise InputError(f"there is no scenario '{name_or_path}'; {suggest(name_or_path, scenario_names())}")
        document = Document.read(path)
        include_jobs_file(document, path.parent)
        scenario = scenario_from(document.data or {}, document.source, document, path.parent)
    if (settings.drones or 0) > len(scenario.drones):
        raise InputError(f"{name_or_path} has {len(scenario.drones)} drones; for {settings.drones}, fly `{GENERATED}`")
    scenario = fit_to_settings(scenario, settings)
    named = {incident.drone: "faults.incidents" for incident in settings.faults.incidents}
    for name, key in (named | dict.fromkeys(settings.batteries, "batteries")).items():
        if name not in scenario.names:
            raise InputError(f"settings: {key}: there is no drone '{name}'; {suggest(name, scenario.names)}")
    try:
        check_feasible(scenario, settings)
    except MisplacedError as error:
        where = f"{name_or_path}, line {document.line_of(error.place)}" if document else name_or_path
        raise InputError(f"{where}: {error}") from None
    return scenario


def fit_to_settings(scenario: Scenario, settings: Settings) -> Scenario:
    """With the settings' `loop`, `drones`, `batteries` and landing zones."""
    loop = scenario.loop if settings.loop is None else settings.loop
    drones = tuple(
        drone.model_copy(update={"battery": settings.batteries.get(drone.name, drone.battery)})
        for drone in scenario.drones[: settings.drones]
    )
    if scenario.map.land_at_waypoints is None and not settings.waypoints_are_zones:
        # A mission that ends with a landing has chosen that ground.
        chosen = {scenario.end_of(drone) for drone in drones if drone.end == "land"}
        barred = [name for name, point in scenario.map.waypoints.items() if point not in chosen]
        site = scenario.map.model_copy(update={"no_landing": tuple(dict.fromkeys((*scenario.map.no_landing, *barred)))})
        scenario = scenario.model_copy(update={"map": site})
    return scenario.model_copy(update={"drones": drones, "loop": loop})


def _vary(name: str, variant: _Variant) -> Scenario:
    content = Document.read(_files()[variant.base]).validate(Scenario).model_dump()
    content |= {"name": name, "model_outage": variant.model_outage}
    if not variant.wind:
        content["map"]["wind_zones"] = []
    for drone in content["drones"]:
        drone["battery"] = variant.batteries.get(drone["name"], 100)
        drone["corridor"]["obstruction"] = variant.obstructions.get(drone["name"])
    return Scenario.model_validate(content)
