"""A goal as a task, and why it cannot be flown."""

import itertools
import math

from reflex_supervisor.core.goals import Goal
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Floats
from reflex_supervisor.supervisor import budget
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.plans import Stop, as_rows
from reflex_supervisor.supervisor.tasks import Task, as_lap, leg_between

GOAL_TASK = -2  # as `Intents.task` has it
CROWDED_LANDING_S = 15.0  # what traffic may add to the way down
WORTH_BEGINNING = 1.0  # battery points


def least_spare(fleet: Fleet) -> Floats:
    """For each drone: with less battery to spare, its goal ends."""
    return fleet.thresholds.reserve + CROWDED_LANDING_S * fleet.airspace.performance.hover_drain


def goal_task(fleet: Fleet, stops: list[Stop]) -> Task:
    return Task(as_lap(stops), Stop(0, 0, fleet.scenario.cruise_altitude), GOAL_TASK)


def stop_at(fleet: Fleet, point: Point, z: float, speed: float | None = None) -> Stop:
    """At the nearest height between the floor and the ceiling."""
    site, ground = fleet.airspace.site, fleet.airspace.height_at(*point)
    z = float(min(max(z, ground + site.floor), ground + site.ceiling))
    return Stop(float(point[0]), float(point[1]), z, follows=False, ground=ground, speed=speed or math.inf)


def stops_of(fleet: Fleet, index: int, goal: Goal, height: float) -> list[Stop]:
    """A point without a height takes that of the one before, and the first takes `height`."""
    ends = []
    for x, y, z in goal.points:
        height = height if z is None else z
        ends.append(stop_at(fleet, (x, y), height, goal.speed))
    ends[-1] = ends[-1]._replace(heading=intent_heading(goal.heading))
    return [ends[0], *(leg_between(*pair, False, fleet.airspace, index) for pair in itertools.pairwise(ends))]


def intent_heading(heading: float | None) -> float:
    return 0.0 if heading is None else heading % 360 or 360.0


def barred_place(fleet: Fleet, stops: list[Stop]) -> str | None:
    for x, y in (stop[:2] for stop in stops):
        if not fleet.router.ways.allows((x, y)):
            if fleet.airspace.cover_at(x, y):
                return f"no drone may stop at {x:g}, {y:g}, since it could not land there"
            return f"{x:g}, {y:g} lies outside the fence, or too near it"
    return None


def why_impossible(fleet: Fleet, index: int, stops: list[Stop]) -> str | None:
    """The quick checks come first, since a search for a way can take milliseconds."""
    if barred := barred_place(fleet, stops):
        return barred
    # In simulation a drone on the ground charges first.
    battery = fleet.plans.battery.item(index)
    to_come = 0.0 if fleet.state.airborne[index] or fleet.info.settings.link_kind.is_real else 100 - battery
    needed = least_spare(fleet)[index] + WORTH_BEGINNING - to_come
    too_far = "its battery would not cover that and a landing"
    if battery - budget.plan_needs(index, fleet.drone(index), as_rows(stops), fleet.zone_rows, *fleet.physics) < needed:
        return too_far
    if fleet.router.ways.is_open:
        return None
    for start, stop in zip([fleet.position(index), *(stop[:2] for stop in stops)], stops, strict=False):
        if fleet.router.ways.between(start, stop[:2], index, round(stop.above_ground), False) is None:
            return f"there is no way to {stop.x:g}, {stop.y:g}"
    return too_far if fleet.spare_after(index, stops) < needed else None
