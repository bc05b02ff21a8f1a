"""What a drone is to fly: its own mission, a job or a goal, as a list of stops."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.energy import landing_seconds
from reflex_supervisor.core.scenario import Drone, Point, Scenario, Step, Work
from reflex_supervisor.supervisor.lines import SHORTEST_LINE_M, slope_speed
from reflex_supervisor.supervisor.plans import EITHER_WAY, Role, Stop

Ending = Literal["return_home", "land", "hold", "hover"]


@dataclass(frozen=True, eq=False)
class Task:
    stops: list[Stop]
    transit: Stop  # how high it flies to and from them; its place means nothing
    number: int = 0  # as `Intents.task` has it
    end: Ending = "hover"  # which leaves the drone where it is, unfinished, for another task
    site: Point | None = None  # for `land`
    loops: bool = False
    resumes: bool = False  # after a landing it goes on where it stopped, so it may take several batteries
    keeps_height: bool = False  # it never flies below its stops' heights
    later_laps: list[Stop] = field(default_factory=list)  # if they differ from the first
    home_speed: float = math.inf  # after its last stop

    @property
    def lap(self) -> list[Stop]:
        return self.later_laps or self.stops


class Bookmark(NamedTuple):
    """How far a drone has come with a task: these columns of its plan."""

    laps: float = 0
    stops_done: float = 0
    steps_done: float = 0
    waited_s: float = 0
    has_line: float = 0
    line_x: float = 0
    line_y: float = 0
    line_z: float = 0


def stops_left(task: Task, mark: Bookmark) -> list[Stop]:
    stops = (task.lap if mark.laps else task.stops)[int(mark.stops_done) :]
    if stops and mark.waited_s:
        stops[0] = stops[0]._replace(wait_s=max(0.0, stops[0].wait_s - mark.waited_s))
    if stops and mark.has_line:
        stops[0] = stops[0]._replace(from_x=mark.line_x, from_y=mark.line_y, from_z=mark.line_z)
    return stops


def as_lap(stops: Sequence[Stop]) -> list[Stop]:
    """Numbered, with the last ending the lap."""
    return [stop._replace(done=number, ends_lap=number == len(stops)) for number, stop in enumerate(stops, 1)]


def own_task(scenario: Scenario, airspace: Airspace, index: int) -> Task | None:
    drone = scenario.drones[index]
    if not drone.mission:
        return None
    task, steps = task_of(drone, 0, scenario, airspace, index), scenario.steps_of(drone) if drone.repeat_from else []
    later = as_lap(_drawn(steps, task.transit, airspace, index, drone.repeat_from - 1)) if drone.repeat_from else []
    ending = drone.end, scenario.end_of(drone), scenario.loops(index)
    return Task(task.stops, task.transit, 0, *ending, task.resumes, task.keeps_height, later, drone.speed or math.inf)


def task_of(work: Work, number: int, scenario: Scenario, airspace: Airspace, index: int) -> Task:
    """As this drone would fly it."""
    heights = work.heights if isinstance(work, Drone) else None
    steps = scenario.steps_of(work) if work.has_steps else []
    highest = max([*(heights or ()), *(step.height for step in steps if step.height is not None)], default=None)
    level = highest if work.return_height is None else work.return_height
    climbs = level is not None and (work.has_steps or work.return_height is not None)
    transit = Stop(0, 0, scenario.cruise_altitude) if level is None else Stop(0, 0, level, follows=False, climbs=climbs)
    if steps:
        pad = work.pad if isinstance(work, Drone) else None
        stops = _drawn(steps, transit if work.return_height is not None else None, airspace, index, stands_at=pad)
    else:
        stops = _through_waypoints(work, scenario, heights)
    stops = (
        [stop._replace(ground=airspace.height_at(stop.x, stop.y)) for stop in stops]
        if airspace.site.has_relief
        else stops
    )
    keeps_height = level is not None or any(step.above_ground != scenario.cruise_altitude for step in steps)
    return Task(as_lap(stops), transit, number, resumes=work.resumes, keeps_height=keeps_height)


def _through_waypoints(work: Work, scenario: Scenario, heights: Sequence[float] | None) -> list[Stop]:
    corridor, pad = (work.corridor, work.pad) if isinstance(work, Drone) else (None, (0, 0))
    roles = {corridor.leg - 1: Role.ENTRY, corridor.leg: Role.EXIT} if corridor else {}
    stops: list[Stop] = []
    for number, point in enumerate(scenario.route_of(work)):
        height = heights[number] if heights else scenario.cruise_altitude
        stop = Stop(*point, height, roles.get(number, Role.WAYPOINT), follows=not heights, speed=work.speed or math.inf)
        # Such heights clear hills: climb before a leg, and descend only after it.
        if heights and (not stops or height > stops[-1].z):
            stops.append(stop.moved(stops[-1][:2] if stops else pad, Role.WAYPOINT)._replace(settles=1))
        stops.append(stop._replace(z=max(height, stops[-1].z) if stops else height, step=number + 1))
        if height < stops[-1].z:
            stops.append(stop.moved(point, Role.WAYPOINT)._replace(settles=-1))
    return stops


def _drawn(
    steps: list[Step],
    approach: Stop | None,
    airspace: Airspace,
    index: int,
    first: int | None = None,
    stands_at: object = None,
) -> list[Stop]:
    """From the step `first`, that is after the last one. `approach` is the least height of the way to a first step."""
    performance, site, _ = airspace.physics(index)
    stops: list[Stop] = []
    before = None if first is None or steps[-1].land else _end_of(steps[-1], airspace)
    stands_at = steps[-1].to if first is not None and steps[-1].land else stands_at
    for number, step in list(enumerate(steps, 1))[first or 0 :]:
        end, is_here = _end_of(step, airspace), step.to == stands_at
        stands_at = step.to if step.land else None
        if is_here and step.land:  # it stays on the ground
            stops.append(end._replace(step=number, lands=True, wait_s=step.wait_s))
            continue
        if before:
            stop = leg_between(before, end, bool(step.keep_line), airspace, index)
        elif approach and approach.z > end.height and not is_here:
            stops.append(approach.moved(end[:2], Role.WAYPOINT)._replace(ground=end.ground, climbs=True))
            stop = end._replace(settles=EITHER_WAY)
        elif end.follows and end.z == site.cruise and not step.keep_line:
            stop = end
        else:
            stop = end._replace(settles=EITHER_WAY, climbs=True)
        stops.append(stop._replace(step=0 if step.land else number))
        if step.land:
            down_and_up_s = landing_seconds(end.above_ground, performance, site) + end.above_ground / performance.climb
            delay_s = down_and_up_s + performance.takeoff_s
            stops.append(end._replace(step=number, lands=True, wait_s=step.wait_s, delay_s=delay_s))
        elif step.wait_s:
            stops.append(leg_between(end, end, bool(step.keep_line), airspace, index)._replace(wait_s=step.wait_s))
        before = None if step.land else end
    return stops


def _end_of(step: Step, airspace: Airspace) -> Stop:
    assert isinstance(step.to, tuple), "`steps_of` gives points"
    heading = 0.0 if step.heading is None else step.heading % 360 or 360.0
    z, follows = (step.above_ground or 0.0, True) if step.height is None else (step.height, False)
    ground = airspace.height_at(*step.to)
    return Stop(*step.to, z, follows=follows, ground=ground, speed=step.speed or math.inf, heading=heading)


def leg_between(before: Stop, end: Stop, kept: bool, airspace: Airspace, index: int) -> Stop:
    from_z, distance = before.above_ground if end.follows else before.height, math.dist(before[:2], end[:2])
    stop = end._replace(kept=kept, from_x=before.x, from_y=before.y, from_z=from_z)
    if abs(end.z - from_z) < 0.01:
        return stop
    if distance < SHORTEST_LINE_M:
        return stop._replace(settles=EITHER_WAY, from_z=end.z)
    fastest = slope_speed(distance, end.z - from_z, airspace.performance.rows[index])
    return stop._replace(slopes=True, speed=min(stop.speed, fastest))
