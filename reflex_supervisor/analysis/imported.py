"""What a summary says of a run that was made from others' logs."""

from collections.abc import Mapping
from typing import Any

from reflex_supervisor.core.run_info import LogImport

_DEPENDS_ON = {
    "missions": ("missions", "arrivals", "off_site_landings", "score"),
    "battery": ("flat_batteries",),
    "separation": ("collisions", "separation_losses"),
}
_ALWAYS_UNKNOWN = ("model", "rules", "backstop", "vehicle", "seed", "contact_collisions")


def with_unknowns(summary: dict[str, Any], imported: LogImport | None) -> dict[str, Any]:
    """A count that the logs could not have shown is None, not 0. What they did show stands."""
    if imported is None:
        return summary
    blind = [name for what in imported.unknown for name in _DEPENDS_ON.get(what, ()) if not summary.get(name, True)]
    unknown = dict.fromkeys((*blind, *_ALWAYS_UNKNOWN))
    if "missions" in blind:
        unknown["missions_by_drone"] = dict.fromkeys(summary["missions_by_drone"])
    return summary | unknown | {"imported": imported.model_dump(mode="json")}


def import_lines(summary: Mapping[str, Any]) -> list[str]:
    """Where each vehicle came from, and all that was assumed."""
    imported = summary.get("imported")
    if not imported:
        return []
    lines = []
    for vehicle in imported["vehicles"]:
        first, *more = vehicle["sources"]
        lacks = f"; no {', '.join(vehicle['lacks'])}" if vehicle["lacks"] else ""
        lines.append(
            f"{vehicle['name']}: {first}{f' and {len(more)} more' if more else ''}, "
            f"from {vehicle['start_s']:,.1f} to {vehicle['end_s']:,.1f} s; clock: {vehicle['clock']}{lacks}"
        )
    return [*lines, *imported["notes"]]
