"""Reads the plain-text `QGC WPL 110` files in which Mission Planner saves missions, fences and rally points."""

import re
from collections.abc import Iterator
from itertools import groupby

from pydantic import NonNegativeInt

from reflex_supervisor.core.input_files import validate
from reflex_supervisor.plans.commands import Boundary, FlightCommand
from reflex_supervisor.plans.plan import Area, Foreign, GeoPoint, Item, Parameter, Plan

_BOUNDARIES = frozenset(Boundary)


class _Row(Foreign):
    index: NonNegativeInt
    current: int
    frame: int
    command: int
    param1: Parameter
    param2: Parameter
    param3: Parameter
    param4: Parameter
    latitude: Parameter
    longitude: Parameter
    altitude: Parameter
    autocontinue: int


def read_mission_planner(text: str, source: str) -> Plan:
    plan = Plan(source, ardupilot=True)
    items = list(_items(plan, text))
    if items and items[0].jump_id == 0 and items[0].command in (0, FlightCommand.NAV_WAYPOINT):
        home = items.pop(0)
        latitude, longitude, altitude = home.params[4:]
        plan.set_home(home.place, latitude, longitude, altitude if home.frame == 0 else None)
    for (command, _), rows in groupby(items, lambda item: (item.command, item.params[0])):
        if command in _BOUNDARIES:
            _add_boundaries(plan, Boundary(command), list(rows))
        else:
            plan.items += rows
    return plan


def _items(plan: Plan, text: str) -> Iterator[Item]:
    cells = (re.findall(r'[^\s,;"]+', line) for line in text.splitlines())
    lines = ((f"line {number}", words) for number, words in enumerate(cells, 1) if words and words[0][0] != "#")
    place, header = next(lines, ("line 1", []))
    if " ".join(header).upper() != "QGC WPL 110":
        plan.refuse(
            place, "a waypoint file starts with `QGC WPL 110` and a QGroundControl plan with `{`; this is neither"
        )
    previous = -1
    for place, words in lines:
        if len(words) != len(_Row.model_fields):
            plan.refuse(place, f"has {len(words)} values instead of 12; separate them by tabs, with decimal points")
        row = validate(_Row, dict(zip(_Row.model_fields, words, strict=True)), f"{plan.source}: {place}")
        if row.index <= previous:
            plan.refuse(place, f"row {row.index} follows row {previous}; number the rows in the order of flight")
        previous = row.index
        params = (row.param1, row.param2, row.param3, row.param4, row.latitude, row.longitude, row.altitude)
        yield Item(place, row.index, row.command, row.frame, params, pauses=False)  # ArduPilot never does


def _add_boundaries(plan: Plan, command: Boundary, rows: list[Item]) -> None:
    """The rows share their first parameter: a polygon's count of corners, or a circle's radius."""
    spots, size = [_spot(plan, row) for row in rows], rows[0].params[0] or 0
    inclusion = command.name.endswith("INCLUSION")
    match command:
        case Boundary.NAV_RALLY_POINT:
            plan.rally_points += spots
        case Boundary.NAV_FENCE_RETURN_POINT:
            plan.ignored.append((rows[0].place, "the fence's return point"))
        case Boundary.NAV_FENCE_CIRCLE_INCLUSION | Boundary.NAV_FENCE_CIRCLE_EXCLUSION:
            plan.areas += [Area(inclusion, (spot,), size) for spot in spots]
        case _:
            corners = int(size)
            if corners < 3 or len(rows) % corners:
                plan.refuse(rows[0].place, f"a fence polygon of {corners} corners has {len(rows)} rows; save it again")
            plan.areas += [Area(inclusion, tuple(spots[at : at + corners])) for at in range(0, len(rows), corners)]


def _spot(plan: Plan, row: Item) -> GeoPoint:
    return plan.position(row.place, *row.params[4:6]) or plan.refuse(row.place, "has no position; give it one")
