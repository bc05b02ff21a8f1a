"""Follows a plan's jumps as an autopilot would, and lists its items in the order of flight."""

from collections import defaultdict
from typing import NamedTuple

from reflex_supervisor.plans.commands import MOVES, FlightCommand, Marker
from reflex_supervisor.plans.plan import Item, Plan

_MOST_ITEMS = 100_000
_JUMPS = (FlightCommand.DO_JUMP, FlightCommand.DO_JUMP_TAG)
_LAST = (FlightCommand.NAV_RETURN_TO_LAUNCH, FlightCommand.NAV_LOITER_UNLIM)


class FlightOrder(NamedTuple):
    once: list[Item]
    lap: list[Item]  # flown for ever after those; it begins with a move
    unreached: list[Item]


def flight_order(plan: Plan) -> FlightOrder:
    targets: dict[tuple[int, float | None], list[int]] = defaultdict(list)
    for index, item in enumerate(plan.items):
        targets[FlightCommand.DO_JUMP, item.jump_id].append(index)
        if item.command == Marker.JUMP_TAG:
            targets[FlightCommand.DO_JUMP_TAG, item.params[0]].append(index)
    flown: list[Item] = []
    reached: set[int] = set()
    since_counted: dict[int, int] = {}  # where each item stands in `flown`, since a counted jump was last taken
    taken: dict[int, int] = defaultdict(int)  # by each jump. As under PX4, a count never starts again
    at = 0
    while at < len(plan.items) and at not in since_counted:
        item, since_counted[at] = plan.items[at], len(flown)
        reached.add(at)
        flown.append(item)
        if len(flown) > _MOST_ITEMS:
            plan.refuse("mission", f"runs through more items than the limit of {_MOST_ITEMS:,}; repeat it less")
        if item.command in _JUMPS and (item.param(2) < 0 or taken[at] < item.param(2)):
            if len(found := targets[item.command, item.params[0]]) != 1:
                plan.refuse(item.place, "DO_JUMP's target is not one of the items; correct it")
            if item.param(2) > 0:
                taken[at], since_counted = taken[at] + 1, {}
            at = found[0]
        else:
            at = len(plan.items) if item.command in _LAST else at + 1
    unreached = [item for index, item in enumerate(plan.items) if index not in reached]
    if at == len(plan.items):
        return FlightOrder(flown, [], unreached)
    start = since_counted[at]
    first_move = next((index for index in range(start, len(flown)) if flown[index].command in MOVES), None)
    if first_move is None:
        plan.refuse(flown[-1].place, "an endless DO_JUMP repeats no waypoint; give it a count")
    return FlightOrder(flown[:first_move], flown[first_move:] + flown[start:first_move], unreached)
