"""Tells the user what an import kept and what it left out."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from reflex_supervisor.core.scenario import Circle, Fence
from reflex_supervisor.plans.importer import Imported

_PLACES_SHOWN = 6  # a survey repeats one camera command hundreds of times


def account_of(imported: Imported, out: Path) -> dict[str, Any]:
    scenario, site = imported.scenario, imported.scenario.map
    fence = site.fence or Fence()
    circles = [isinstance(shape, Circle) for shape in fence.inclusions + fence.exclusions]
    return {
        "scenario": str(out),
        "drones": [
            {
                "name": drone.name,
                "waypoints": len(drone.mission),
                "lowest_m": min(drone.heights or ()),
                "highest_m": max(drone.heights or ()),
                "end": "loop" if scenario.loop else drone.end,
            }
            for drone in scenario.drones
        ],
        "floor_m": site.floor,
        "ceiling_m": site.ceiling,
        "separation_m": site.separation.model_dump(),
        "endurance_minutes": round(100 / scenario.energy.hover_drain / 60, 1),
        "fence": {"polygons": circles.count(False), "circles": circles.count(True)},
        "landing_sites": len(site.landing_sites),
        "ignored": imported.ignored,
        "warnings": imported.warnings,
    }


def account_text(account: dict[str, Any]) -> str:
    lines = [f"Wrote {account['scenario']}"]
    lines += (
        "  {name}: {waypoints} waypoints at {lowest_m:g} to {highest_m:g} m, then {end}".format(**drone)
        for drone in account["drones"]
    )
    lines += (
        line.format(**account)
        for line in (
            "  floor {floor_m:g} m, ceiling {ceiling_m:g} m, {endurance_minutes:g} minutes of hover",
            "  separation: {separation_m[horizontal]:g} m horizontally or {separation_m[vertical]:g} m vertically",
            "  fence polygons: {fence[polygons]}, circles: {fence[circles]}; landing sites: {landing_sites}",
        )
    )
    repeats = defaultdict(list)
    for entry in account["ignored"]:
        repeats[entry["file"], entry["what"]].append(entry["place"])
    for (file, what), places in repeats.items():
        more = f" and {len(places) - _PLACES_SHOWN} more" if len(places) > _PLACES_SHOWN else ""
        lines.append(f"ignored: {file}: {', '.join(places[:_PLACES_SHOWN])}{more}: {what}")
    return "\n".join([*lines, *(f"warning: {warning}" for warning in account["warnings"])])
