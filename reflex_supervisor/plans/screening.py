"""Takes out the items that the user has named, and refuses a plan that still asks for what cannot be flown."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.plans.commands import AS_MULTICOPTER, MOVES, PAYLOAD_NAMES, FlightCommand, Marker, name_of
from reflex_supervisor.plans.order import FlightOrder, flight_order
from reflex_supervisor.plans.plan import Item, Plan

PAUSE = "pause"  # its name for --drop
_KNOWN = frozenset((*FlightCommand, *Marker, *PAYLOAD_NAMES))
_ROI_TO_NEXT_WAYPOINT, _ROI_TO_LOCATION = 1, 3  # MAV_ROI
_SLOWEST, _FASTEST = 0.1, 100
_PROBLEMS_SHOWN = 8


def drop_items(plans: Sequence[Plan], names: Sequence[str]) -> None:
    """A name is a command's, a pattern's, a place such as `item 5` or `north.plan:item 5`, or `pause`."""
    unused = wanted = {_plain(name) for name in names}
    for plan in plans:
        for index, item in enumerate(plan.items):
            places = {item.place, item.place.partition(".")[0]}  # a pattern's place stands for all of its items
            aliases = {item.name, *places, *(f"{Path(plan.source).name}:{place}" for place in places)}
            if matches := wanted & set(map(_plain, aliases)):
                plan.dropped.append((item.place, item.name))
                plan.items[index] = replace(item, command=Marker.NOTHING, pauses=False, pattern=None)
            elif item.pauses and (matches := wanted & {PAUSE}):
                plan.dropped.append((item.place, "the pause for the operator"))
                plan.items[index] = replace(item, pauses=False)
            unused = unused - matches
    for name in names:
        if _plain(name) in unused:
            raise InputError(f"--drop {name}: no item has this name or place; give one as the refusal prints it")


def _plain(name: str) -> str:
    return "".join(name.lower().split()).removeprefix("mav_cmd_")


def screened_order(plan: Plan, as_multicopter: bool) -> FlightOrder:
    if plan.vehicle and not as_multicopter:
        plan.refuse(
            "mission.vehicleType",
            f"{plan.vehicle} is no multicopter; if a multicopter is to fly these waypoints, give --as-multicopter",
        )
    for index, item in enumerate(plan.items if as_multicopter else ()):
        if item.command in AS_MULTICOPTER:
            plan.items[index] = replace(item, command=AS_MULTICOPTER[item.command])
            if AS_MULTICOPTER[item.command] == Marker.NOTHING:
                plan.dropped.append((item.place, item.name))
    order = flight_order(plan)
    if problems := dict(_problems(plan, order)):
        shown = [f"{place}: {problem}" for place, (problem, _) in problems.items()][:_PROBLEMS_SHOWN]
        more = f"; and {len(problems) - len(shown)} more" if len(problems) > len(shown) else ""
        options = " ".join(
            f"--drop {shlex.quote(name)}" for name in dict.fromkeys(name for _, name in problems.values())
        )
        raise InputError(f"{plan.source}: {'; '.join(shown)}{more}. Change the plan, or fly without: {options}")
    unreached = (item for item in order.unreached if item.command != Marker.NOTHING)
    plan.ignored += ((item.place, f"{item.name}, which the mission never reaches") for item in unreached)
    return order


def _problems(plan: Plan, order: FlightOrder) -> Iterator[tuple[str, tuple[str, str]]]:
    """Each with its place, and the name by which to drop it."""
    has_flown, is_up = False, False
    for item in order.once + order.lap:
        if item.pattern:
            yield item.place, (item.pattern.problem, item.name)
        elif item.command not in _KNOWN:
            hint = " (or give --as-multicopter)" if item.command in AS_MULTICOPTER else ""
            yield item.place, (f"{name_of(item.command)} cannot be flown{hint}", item.name)
        elif problem := _bad_form(plan, item, has_flown, is_up):
            yield item.place, (f"{item.name} {problem}", item.place)
        elif item.pauses:
            yield item.place, ("it waits for the operator before going on, and a step cannot", PAUSE)
        if item.command in MOVES:
            has_flown, is_up = True, item.command != FlightCommand.NAV_LAND
    ends_by_returning = order.once and order.once[-1].command == FlightCommand.NAV_RETURN_TO_LAUNCH
    for item in order.unreached if plan.ardupilot and ends_by_returning else ():
        if item.command == FlightCommand.NAV_TAKEOFF:  # ArduPilot can go on after a return, and PX4 cannot
            yield item.place, ("a takeoff follows the return; land at home instead of returning", item.place)


def _bad_form(plan: Plan, item: Item, has_flown: bool, is_up: bool) -> str | None:
    first = item.param(1)
    match item.command:
        case FlightCommand.NAV_DELAY if first < 0:
            return "waits for a time of day"
        case FlightCommand.DO_CHANGE_SPEED if 0 < item.param(2) < _SLOWEST or item.param(2) > _FASTEST:
            return f"asks for {item.param(2):g} m/s; speeds lie between {_SLOWEST:g} and {_FASTEST:g}"
        case FlightCommand.DO_CHANGE_SPEED if plan.ardupilot and first >= 2 and item.param(2) > 0:
            return "sets the speed of climb or descent"
        case FlightCommand.NAV_LAND if item.param(2) == 2:
            return "requires a precision landing"
        case FlightCommand.NAV_ROI | FlightCommand.DO_SET_ROI if not plan.ardupilot:
            return None if first in (0, _ROI_TO_NEXT_WAYPOINT, _ROI_TO_LOCATION) else "follows an item or a target"
        case Marker.DO_SET_HOME if has_flown or (first != 1 and not plan.is_at_home(item)):
            return "moves the home away from the pad"
        case Marker.DO_FENCE_ENABLE if first != 1:
            return "switches the fence off"
        case Marker.COMPONENT_ARM_DISARM if is_up and first != 1:
            return "stops the motors in the air"
    return None
