"""Cuts a task that is longer than a battery into flights, each of which ends where the drone can recharge."""

import math

from reflex_supervisor.core.scenario import Point
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.plans import Stop
from reflex_supervisor.supervisor.tasks import Task

FINEST_CUT = 1 / 256  # of a stop's leg or wait
LEAST_PART_M, LEAST_PART_S = 10.0, 5.0  # less is not worth the flight


def base_near(fleet: Fleet, index: int, place: Point) -> Point:
    return min(fleet.scenario.bases_of(fleet.scenario.drones[index]), key=lambda base: math.dist(base, place))


def landing_after(fleet: Fleet, index: int, part: list[Stop]) -> Stop:
    """At a base, or where to wait for a charger."""
    place = part[-1][:2] if part else fleet.position(index)
    site = fleet.chargers.berth(index, part).site if fleet.chargers else base_near(fleet, index, place)
    return fleet.landing_at(index, site)


def next_part(fleet: Fleet, index: int, spare: float, work: list[Stop] | None = None) -> list[Stop]:
    """All the work that is left; or as much as leaves `spare`, and then a landing at a base; or nothing."""
    stops = fleet.work_left(index) if work is None else work

    def with_landing(part: list[Stop]) -> list[Stop]:
        return [*part, landing_after(fleet, index, part)]

    def fits(part: list[Stop]) -> bool:
        if fleet.chargers:
            return fleet.chargers.spare_in_reach(index, part) >= spare
        return fleet.spare_after(index, with_landing(part)) >= spare

    if not stops or fits(stops):
        return stops
    short, long = 0.0, 1.0
    while long < len(stops) and fits(stops[: int(long)]):  # so that the cost follows the part, and not the whole task
        short, long = long, 2 * long
    long = min(long, len(stops))
    while long - short > FINEST_CUT:
        part = _up_to(stops, middle := (short + long) / 2)
        short, long = (middle, long) if not part or fits(part) else (short, middle)
    part = _up_to(stops, short)
    return with_landing(part) if any(map(_is_worth_flying, part)) else []


def return_as_planned(fleet: Fleet, index: int, task: Task) -> None:
    """Mend the way home after a mission's last step: at the mission's speed, if the battery allows.

    As under PX4's return, a drone near its home climbs no higher than it is far.
    """
    (landing,), level = fleet.remaining(index), fleet.plans.level.item(index)
    if landing.climbs:
        cone_z = landing.ground + math.dist(fleet.position(index), landing[:2])
        landing = landing._replace(z=max(level, min(landing.z, cone_z)))
    for way in (landing._replace(speed=task.home_speed), landing):
        if way == landing or fleet.spare_after(index, [way]) >= 2 * fleet.thresholds.reserve:
            fleet.set_route(index, [way])
            return


def _up_to(stops: list[Stop], count: float) -> list[Stop]:
    """A fraction takes that share of the next stop's wait or kept line."""
    whole, share = int(count), count % 1
    stop = stops[min(whole, len(stops) - 1)]._replace(done=0, step=0, ends_lap=False)
    if share and stop.wait_s and not stop.lands:
        return [*stops[:whole], stop._replace(wait_s=share * stop.wait_s)]
    if share and stop.kept:
        x, y, z = (start + share * (end - start) for start, end in zip(stop.start, stop[:3], strict=True))
        return [*stops[:whole], stop._replace(x=x, y=y, z=z)]
    return stops[:whole]


def _is_worth_flying(stop: Stop) -> bool:
    return bool(stop.done or stop.wait_s > LEAST_PART_S or math.dist(stop.start[:2], stop[:2]) > LEAST_PART_M)
