"""Tells the user what an import kept and what it left out."""

import itertools
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from reflex_supervisor.core.scenario import Circle, Fence, Step
from reflex_supervisor.core.settings import Settings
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
                **_totals(scenario.steps_of(drone), len(drone.do_first)),
                "minutes": minutes,
                "flights": flights,
                "end": "loop" if drone.repeat_from else drone.end,
            }
            for drone, minutes, flights in zip(scenario.drones, imported.minutes, imported.flights, strict=True)
        ],
        "flights": sum(imported.flights),
        "run_minutes": _run_minutes(imported),
        "floor_m": site.floor,
        "ceiling_m": site.ceiling,
        "separation_m": site.separation.model_dump(),
        "endurance_minutes": round(100 / scenario.energy.hover_drain / 60, 1),
        "fence": {"polygons": circles.count(False), "circles": circles.count(True)},
        "landing_sites": len(site.landing_sites),
        "dropped": imported.dropped,
        "ignored": imported.ignored,
        "warnings": imported.warnings,
    }


def _run_minutes(imported: Imported) -> int:
    """Enough for the slowest drone: a whole battery for each flight, and a full recharge between them."""
    energy = imported.scenario.energy
    recharge, flight = (100 / rate / 60 for rate in (energy.charge_rate, energy.hover_drain))
    return math.ceil(max(flights * (flight + recharge) - recharge + 5 for flights in imported.flights))


def _totals(steps: list[Step], first_actions: int) -> dict[str, Any]:
    heights = [step.above_ground or step.height or 0 for step in steps]
    speeds = [step.speed or 0 for step in steps]
    return {
        "steps": len(steps),
        "waypoints": sum(before.to != step.to for before, step in itertools.pairwise(steps)),
        "lowest_m": min(heights),
        "highest_m": max(heights),
        "speeds": [min(speeds), max(speeds)],
        "wait_s": sum(step.wait_s for step in steps),
        "actions": first_actions + sum(len(step.do) for step in steps),
    }


def _drone_line(drone: dict[str, Any]) -> str:
    heights, speeds = (
        " to ".join(dict.fromkeys(f"{value:g}" for value in pair))
        for pair in ((drone["lowest_m"], drone["highest_m"]), drone["speeds"])
    )
    waypoints, actions, flights = (
        f"{drone[key]:,} {noun}{'s' * (drone[key] != 1)}"
        for key, noun in (("waypoints", "waypoint"), ("actions", "payload action"), ("flights", "flight"))
    )
    parts = [f"{waypoints} at {heights} m and {speeds} m/s"]
    parts += [f"{drone['wait_s']:g} s of waits"] * bool(drone["wait_s"]) + [actions] * bool(drone["actions"])
    effort = f"{drone['minutes']:g} minutes of work in {flights}{' a lap' * (drone['end'] == 'loop')}"
    return f"  {drone['name']}: {', '.join(parts)}, then {drone['end']}; {effort}"


def account_text(account: dict[str, Any]) -> str:
    lines = [f"Wrote {account['scenario']}"]
    lines += map(_drone_line, account["drones"])
    lines += (
        line.format(**account)
        for line in (
            "  floor {floor_m:g} m, ceiling {ceiling_m:g} m, {endurance_minutes:g} minutes of hover",
            "  separation: {separation_m[horizontal]:g} m horizontally or {separation_m[vertical]:g} m vertically",
            "  fence polygons: {fence[polygons]}, circles: {fence[circles]}; landing sites: {landing_sites}",
        )
    )
    if account["run_minutes"] > Settings().minutes:
        lines.append(f"  with recharging it outlasts a default run: give --minutes {account['run_minutes']}")
    repeats = defaultdict(list)
    for fate in ("dropped", "ignored"):
        for entry in account[fate]:
            repeats[fate, entry["file"], entry["what"]].append(entry["place"])
    for (fate, file, what), places in repeats.items():
        more = f" and {len(places) - _PLACES_SHOWN} more" if len(places) > _PLACES_SHOWN else ""
        lines.append(f"{fate}: {file}: {', '.join(places[:_PLACES_SHOWN])}{more}: {what}")
    return "\n".join([*lines, *(f"warning: {warning}" for warning in account["warnings"])])
