"""Joins a fleet file to a scenario."""

import math

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.geodesy import to_site
from reflex_supervisor.core.input_files import Document, suggest, user_path
from reflex_supervisor.core.link_settings import FleetFile, FleetVehicle, Px4Settings
from reflex_supervisor.core.scenario import Airframe, Energy, Scenario

_SAME_PLACE_M = 1.0
_DRAINS = ("hover_drain", "distance_drain")


def load_fleet(scenario: Scenario, px4: Px4Settings) -> tuple[Scenario, list[FleetVehicle]]:
    """The scenario with the fleet's origin and energy, and a vehicle for each of its drones."""
    if px4.fleet is None:
        raise InputError("--link mavlink needs a fleet file; pass --fleet FILE (docs/real-vehicles.md has an example)")
    document = Document.read(user_path(px4.fleet))
    fleet = document.validate(FleetFile)
    by_name = {vehicle.name: vehicle for vehicle in fleet.vehicles}
    for name in scenario.names:
        if name not in by_name:
            hint = suggest(name, list(by_name))
            raise InputError(f"{px4.fleet}: vehicles: the scenario's drone '{name}' is missing; add it, or {hint}")
    origin, planned = fleet.origin or scenario.map.origin, scenario.map.origin
    if origin is None:
        raise InputError(
            f"{px4.fleet}: origin: the scenario has none; give the site's latitude, longitude and altitude"
        )
    if planned and (off_m := math.hypot(*to_site(planned, origin.latitude, origin.longitude, 0)[:2])) > _SAME_PLACE_M:
        raise InputError(
            f"{px4.fleet}, line {document.line_of(('origin',))}: origin: it lies {off_m:.0f} m from the scenario's, "
            "which would move every waypoint; remove one of them"
        )
    changes: dict[str, object] = {
        "map": scenario.map.model_copy(update={"origin": origin}),
        "energy": Energy(**fleet.energy.model_dump()),
    }
    changes["airframes"] = {name: _draining(airframe, fleet) for name, airframe in scenario.airframes.items()}
    return scenario.model_copy(update=changes), [by_name[name] for name in scenario.names]


def _draining(airframe: Airframe, fleet: FleetFile) -> Airframe:
    """An airframe's drains may have been written for a simulation, so they never undercut the real fleet's."""
    drains = {name: max(getattr(airframe, name) or 0, getattr(fleet.energy, name)) for name in _DRAINS}
    return airframe.model_copy(update=drains)
