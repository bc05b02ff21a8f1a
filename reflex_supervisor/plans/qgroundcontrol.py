"""Reads QGroundControl's .plan files."""

import difflib
import json
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, model_validator
from pydantic.alias_generators import to_camel

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import validate
from reflex_supervisor.plans.commands import Marker
from reflex_supervisor.plans.plan import Area, Foreign, GeoPoint, Item, Parameter, Pattern, Plan

_ARDUPILOT = 3  # MAV_AUTOPILOT
_ROTORCRAFT = {0, 2, 3, 4, 13, 14, 15, 29, 35, 43}  # MAV_TYPE; 0 is generic
_PATTERNS_WITH_WAYPOINTS = {"survey", "CorridorScan"}
_OPTIONAL_SECTIONS = ("geoFence", "rallyPoints")
_WHOLE = BeforeValidator(TypeAdapter(int).validate_python)


class _Part(Foreign):
    model_config = ConfigDict(alias_generator=to_camel)


class _SimpleItem(_Part):
    command: int
    frame: int
    params: list[Parameter]
    coordinate: list[Parameter] = []  # before 2018, the last three parameters
    do_jump_id: int | None = None
    auto_continue: bool = True


class _Transects(_Part):
    items: list[_SimpleItem] = Field(default=[], alias="Items")


class _ComplexItem(_Part):
    complex_item_type: str
    transects: _Transects = Field(default=_Transects(), alias="TransectStyleComplexItem")


class _Mission(_Part):
    version: Annotated[Literal[2], _WHOLE] = 2
    items: list[dict[str, Any]]
    planned_home_position: tuple[Parameter, Parameter, Parameter] = (None, None, None)
    firmware_type: int = 0
    vehicle_type: int = 0
    hover_speed: Annotated[float, Field(ge=0, le=100)] | None = None


class _Polygon(_Part):
    inclusion: bool
    polygon: list[GeoPoint]


class _Disc(_Part):
    center: GeoPoint
    radius: float


class _Circle(_Part):
    inclusion: bool
    circle: _Disc


class _Fence(_Part):
    model_config = ConfigDict(extra="forbid")  # an unknown key might be a boundary

    version: Annotated[Literal[1, 2], _WHOLE] = 2
    polygon: list[GeoPoint] = []  # version 1: a single inclusion
    polygons: list[_Polygon] = []
    circles: list[_Circle] = []
    breach_return: object = None


class _RallyPoints(_Part):
    version: Annotated[Literal[1, 2], _WHOLE] = 2
    points: list[GeoPoint] = []


class _File(_Part):
    file_type: Literal["Plan"]
    version: Annotated[Literal[1], _WHOLE]
    mission: _Mission
    geo_fence: _Fence = _Fence()
    rally_points: _RallyPoints = _RallyPoints()

    @model_validator(mode="before")
    @classmethod
    def _no_section_is_misspelt(cls, content: dict[str, Any]) -> dict[str, Any]:
        """Other unknown keys pass, but this would drop a fence unseen."""
        for key in content.keys() - _OPTIONAL_SECTIONS:
            for section in difflib.get_close_matches(key, _OPTIONAL_SECTIONS, n=1):
                raise ValueError(f"unknown key {key!r}; did you mean {section!r}?")
        return content


def read_qgroundcontrol(text: str, source: str) -> Plan:
    file = validate(_File, _parse(text, source), source)
    mission, fence = file.mission, file.geo_fence
    plan = Plan(source, ardupilot=mission.firmware_type == _ARDUPILOT, rally_points=file.rally_points.points)
    if mission.vehicle_type not in _ROTORCRAFT:
        plan.vehicle = f"MAV_TYPE {mission.vehicle_type}"
    plan.speed = mission.hover_speed
    plan.set_home("mission.plannedHomePosition", *mission.planned_home_position)
    for number, entry in enumerate(mission.items, 1):
        plan.items += _items(plan, f"item {number}", entry)
    plan.areas = [
        *([Area(True, tuple(fence.polygon))] if fence.polygon else []),
        *(Area(shape.inclusion, tuple(shape.polygon)) for shape in fence.polygons),
        *(Area(shape.inclusion, (shape.circle.center,), shape.circle.radius) for shape in fence.circles),
    ]
    if fence.breach_return:
        plan.ignored.append(("geoFence.breachReturn", "the fence's return point"))
    return plan


def _parse(text: str, source: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=partial(_unique_keys, source))
    except RecursionError:
        raise InputError(f"{source}: nested deeper than any plan") from None
    except ValueError as error:
        raise InputError(f"{source}: not valid JSON: {error}; save it again from QGroundControl") from None


def _unique_keys(source: str, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise InputError(f"{source}: {key[:60]!r} is given twice; remove one")
        mapping[key] = value
    return mapping


def _items(plan: Plan, place: str, entry: dict[str, Any]) -> Iterator[Item]:
    if entry.get("type") != "ComplexItem":
        yield _item(plan, place, validate(_SimpleItem, entry, f"{plan.source}: {place}"))
        return
    pattern = validate(_ComplexItem, entry, f"{plan.source}: {place}")
    kind = pattern.complex_item_type[:60]
    if kind not in _PATTERNS_WITH_WAYPOINTS or not pattern.transects.items:
        problem = f"a {kind} stores no waypoints, as a survey or a corridor scan does"
        if kind in _PATTERNS_WITH_WAYPOINTS:
            problem = f"this {kind} lacks its list of waypoints, which a current QGroundControl saves"
        yield Item(place, None, Marker.NOTHING, 0, (None,) * 7, pauses=False, pattern=Pattern(kind, problem))
        return
    for number, inner in enumerate(pattern.transects.items, 1):
        yield _item(plan, f"{place}.{number}", inner)


def _item(plan: Plan, place: str, item: _SimpleItem) -> Item:
    params = (*item.params, *(item.coordinate if len(item.params) == 4 else ()))
    if len(params) != 7:
        plan.refuse(place, f"has {len(params)} params instead of 7; save it again from QGroundControl")
    return Item(
        place, item.do_jump_id, item.command, item.frame, params, pauses=not (item.auto_continue or plan.ardupilot)
    )
