"""How a drone pursues a goal. The rules fly its route; these add the exact hover, and the velocities."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

from reflex_supervisor.core.goals import Goal, GoalState, compass_heading
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Row
from reflex_supervisor.core.vocabulary import NOBODY, TICK_S, Cause, Mode
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.goals.tasks import goal_task, intent_heading, stop_at
from reflex_supervisor.supervisor.plans import Role, Stop
from reflex_supervisor.supervisor.progress import STILL_MPS
from reflex_supervisor.supervisor.tasks import Bookmark

ARRIVED_M, LEFT_M = 1.0, 3.0  # beyond the declared errors
FLIES_STRAIGHT_M = 5.0  # beyond the arrival radius; from farther off, a drone needs a route back to its goal
QUEUES_WITHIN_M = 60.0  # of a goal that another drone occupies
QUEUE_GAP_M = 3.0
SAME_GOAL_M = 10.0  # a way around traffic is kept while the goal moves less than this
WAITING_AFTER_S = 0.5
STREAM_LASTS_S = 0.5  # after its last velocity
SLOWEST_MPS = 0.05
AHEAD_S, AHEAD_M = 6.0, 40.0  # a stream has a route this long, so that the rules can see where it is going
PLANNED_MPS = 3.0  # that route is priced at no less, or a crawl would seem to empty the battery
SAME_COURSE = math.cos(math.radians(20))
_WALLS = {
    Cause.FENCE: "the fence",
    Cause.TERRAIN: "the terrain or an obstacle",
    Cause.NO_LANDING: "an obstacle or a no-landing area",
}

Progress = tuple[GoalState, str, int]  # with the reason, and the drone that it waits for
Occupant = Callable[[int, Point], int]  # who comes before this drone at a place


class Pursuit(ABC):
    def __init__(self, fleet: Fleet, index: int, goal: Goal, source: str, height: float) -> None:
        self._fleet, self._index, self._plan, self._drone = fleet, index, fleet.plans.rows[index], fleet.drone(index)
        self.goal, self.source, self.height = goal, source, height
        self.has_flown = bool(self._drone.airborne)
        self.has_arrived = False
        self._held_up_s = 0.0
        self._band: tuple[float, float] | None = None  # the heights that it may take, while its own is pinned

    @abstractmethod
    def begin(self) -> None:
        """Give the drone its task."""

    @abstractmethod
    def plan(self, occupant: Occupant) -> None:
        """Before the rules, in the air and under no order."""

    @abstractmethod
    def steer(self, intent: Row) -> None:
        """After the guidance, likewise."""

    @abstractmethod
    def _unhindered(self) -> Progress: ...

    def progress(self, command: Row) -> Progress:
        plan, drone, names = self._plan, self._drone, self._fleet.scenario.names
        still = math.hypot(drone.vx, drone.vy, drone.vz) < STILL_MPS
        held_up = still and (command.cause not in (Cause.NONE, Cause.HEIGHT_LIMIT) or plan.standing_off)
        self._held_up_s = self._held_up_s + TICK_S if held_up and not self.has_arrived else 0.0
        if plan.waits_for != NOBODY:
            return GoalState.WAITING, f"for {names[int(plan.waits_for)]} to pass", int(plan.waits_for)
        unhindered = self._unhindered()
        if self._held_up_s > WAITING_AFTER_S and unhindered[0] is not GoalState.WAITING:
            if command.blocker != NOBODY:
                return GoalState.WAITING, f"for {names[int(command.blocker)]}", int(command.blocker)
            if command.cause in _WALLS:
                return GoalState.CUT_SHORT, f"by {_WALLS[command.cause]}", NOBODY
            cause = Cause(int(command.cause)).name
            return GoalState.WAITING, f"for the backstop: {cause}" if command.cause else "for a clear way", NOBODY
        if not drone.airborne and plan.mode != Mode.TAKEOFF and (plan.grounded or drone.mode == Mode.CHARGING):
            return GoalState.WAITING, "for its turn" if plan.awaits_turn else "for its battery to charge", NOBODY
        if math.isfinite(plan.hold_until_s):
            return GoalState.WAITING, "for a hold that the model or a rule chose", NOBODY
        return unhindered

    @property
    def keeps_its_height(self) -> bool:
        """It was not asked to change it."""
        return not self.goal.velocity[2] and all(z is None for *_, z in self.goal.points)

    def release_height(self) -> None:
        if self._band:
            (self._plan.lowest, self._plan.highest), self._band = self._band, None

    def _pin_height(self) -> None:
        """Until `release_height`, so that the level choice moves the others and leaves this drone."""
        plan = self._plan
        self._band = plan.lowest, plan.highest
        plan.level = plan.lowest = plan.highest = self.allowed_height()

    def allowed_height(self) -> float:
        return float(min(max(self.height, self._plan.lowest), self._plan.highest))

    def _fly(self, stops: list[Stop], is_done: bool = False) -> None:
        """A drone that is stuck stays so, however often its goal changes: the rules free it only after a while."""
        stuck_s = self._plan.stuck_s
        self._fleet.assign(self._index, goal_task(self._fleet, stops), Bookmark(stops_done=len(stops) * is_done))
        self._plan.stuck_s = stuck_s

    @property
    def _makes_way(self) -> bool:
        return bool(self._plan.waits_for != NOBODY)

    @property
    def _goes_around(self) -> bool:
        ahead = self._fleet.stops_ahead(self._index)
        return bool(self._plan.has_beyond or (ahead and Role.SIDESTEP <= ahead[0].role <= Role.SIDING))


class Journey(Pursuit):
    """To a pose or along a path, and then the hover at its end."""

    def __init__(self, fleet: Fleet, index: int, goal: Goal, source: str, height: float, stops: list[Stop]) -> None:
        asked = next((z for *_, z in reversed(goal.points) if z is not None), None)
        super().__init__(fleet, index, goal, source, height if asked is None else asked)
        self._stops, self._has_height, self._has_begun = stops, asked is not None, False
        self._end, self._queues_for = stops[-1], NOBODY

    def begin(self) -> None:
        before, plan = self._fleet.last_stop(self._index), self._plan
        self._fly(self._stops)
        self._has_begun = True
        # A drone that has left its level for traffic keeps clear of it, if it was going to this height already.
        if self._drone.airborne and not (before and abs(before.height - self._stops[0].z) < ARRIVED_M):
            plan.level, plan.chosen_until_s = self._stops[0].z, 0

    def plan(self, occupant: Occupant) -> None:
        fleet, index, plan, end = self._fleet, self._index, self._plan, self._end
        if self._makes_way:
            self.has_arrived = False
            return
        if not self._has_begun:
            before = fleet.last_stop(index)
            if self._goes_around and before and math.dist(before[:2], end[:2]) < SAME_GOAL_M:
                return
            self.begin()
        distance = math.dist(fleet.position(index), end[:2])
        ahead = fleet.stops_ahead(index)
        is_straight = len(fleet.work_left(index)) <= 1 and all(stop.role != Role.VIA for stop in ahead)
        is_near = distance < QUEUES_WITHIN_M * (1 if plan.has_work else 2) and not self.has_arrived
        self._queues_for = occupant(index, end[:2]) if is_near and is_straight else NOBODY
        queues = self._queues_for != NOBODY
        if queues and plan.has_work:
            self._fly([end], is_done=True)
        elif not (queues or plan.has_work) and distance > self._straight_m:
            self._fly([end.moved(end[:2], Role.WAYPOINT)._replace(heading=end.heading)])
        if not plan.has_work:
            self._note_arrival(distance)
            self._pin_height()
        else:
            self.has_arrived = False

    def steer(self, intent: Row) -> None:
        if self._band and not self._makes_way:
            end, fastest = self._end, self._fleet.airspace.performance.speed.item(self._index)
            intent.x, intent.y, intent.speed = end.x, end.y, min(self.goal.speed or fastest, fastest)
            intent.heading = end.heading
            if self._queues_for != NOBODY:
                intent.x, intent.y = self._place_in_queue()

    def last_leg_m(self, place: Point) -> float:
        """How far it still is from its goal, if that is too near this place for both. Having arrived comes first."""
        fleet, end = self._fleet, self._end[:2]
        is_rival = math.dist(end, place) < fleet.airspace.flying_gap_m and len(fleet.work_left(self._index)) <= 1
        if not is_rival:
            return math.inf
        return -1.0 if self.has_arrived else math.dist(fleet.position(self._index), end)

    def _place_in_queue(self) -> Point:
        """On its own side of the goal, outside the ground that the other drone needs."""
        fleet, (x, y), end = self._fleet, self._fleet.position(self._index), self._end
        gap_m = fleet.airspace.parked_gap_m if fleet.plans.parked[self._queues_for] else fleet.airspace.flying_gap_m
        bearing = math.atan2(y - end.y, x - end.x)
        return end.x + (gap_m + QUEUE_GAP_M) * math.cos(bearing), end.y + (gap_m + QUEUE_GAP_M) * math.sin(bearing)

    @property
    def _straight_m(self) -> float:
        site = self._fleet.airspace.site
        return float(site.arrival_radius + FLIES_STRAIGHT_M + site.error)

    def _note_arrival(self, distance: float) -> None:
        drone, site, near_m = self._drone, self._fleet.airspace.site, LEFT_M if self.has_arrived else ARRIVED_M
        there = distance < near_m + site.error and abs(drone.z - self.allowed_height()) < near_m + site.vertical_error
        self.has_arrived = bool(there and (self.has_arrived or math.hypot(drone.vx, drone.vy) < STILL_MPS))

    def _unhindered(self) -> Progress:
        if self._queues_for != NOBODY:
            return GoalState.WAITING, f"for {self._fleet.scenario.names[self._queues_for]}", self._queues_for
        if not self.has_arrived:
            return GoalState.UNDER_WAY, "", NOBODY
        allowed = self.allowed_height()
        if self._has_height and abs(allowed - self.height) > ARRIVED_M / 2:
            limit = "the ceiling" if allowed < self.height else "the floor"
            return GoalState.CUT_SHORT, f"by {limit}, at {allowed:.0f} m", NOBODY
        return GoalState.ARRIVED, "", NOBODY


class VelocityStream(Pursuit):
    """Velocities, for as long as they keep coming."""

    def __init__(self, fleet: Fleet, index: int, goal: Goal, source: str, height: float) -> None:
        super().__init__(fleet, index, goal, source, height)
        self.heard_s = self._planned_s = fleet.now_s
        self._course: tuple[float, float, float] | None = None  # east, north and the speed, of its route
        self._heading: float | None = None

    @property
    def is_stale(self) -> bool:
        return self._fleet.now_s - self.heard_s > STREAM_LASTS_S + 1e-6

    def begin(self) -> None:
        fleet, here = self._fleet, self._fleet.position(self._index)
        self._course = course = self._wanted_course()
        end = course and self._drone.airborne and self._end_of(*course)
        speed = max(course[2], PLANNED_MPS) if course else None
        self._fly([stop_at(fleet, end or here, self.height, speed)], is_done=not end and bool(self._drone.airborne))

    def plan(self, occupant: Occupant) -> None:
        plan, elapsed_s = self._plan, min(self._fleet.now_s - self._planned_s, STREAM_LASTS_S)
        self._planned_s, plan.consulted = self._fleet.now_s, 0
        if self._makes_way or plan.mode == Mode.TAKEOFF:
            return
        if not self.is_stale:
            self._climb_and_turn(elapsed_s)
        if self._needs_a_route():
            self.begin()
        if not self._goes_around:
            self._pin_height()

    def steer(self, intent: Row) -> None:
        course, drone = self._wanted_course(), self._drone
        intent.heading = intent_heading(self._heading)
        if self._makes_way or self._plan.standing_off or self._plan.mode == Mode.TAKEOFF:
            return
        if self._goes_around:
            intent.speed = min(intent.speed, course[2] if course else 0)
        elif course:
            east, north, intent.speed = course
            ahead_m = max(AHEAD_M, AHEAD_S * intent.speed)
            intent.x, intent.y = drone.x + ahead_m * east, drone.y + ahead_m * north
        else:
            intent.x, intent.y, intent.speed = drone.x, drone.y, 0

    def _wanted_course(self) -> tuple[float, float, float] | None:
        (vx, vy, _), fastest = self.goal.velocity, self._fleet.airspace.performance.speed.item(self._index)
        speed = math.hypot(vx, vy)
        return None if speed < SLOWEST_MPS or self.is_stale else (vx / speed, vy / speed, min(speed, fastest))

    def _needs_a_route(self) -> bool:
        had, wanted, ahead = self._course, self._wanted_course(), self._fleet.remaining(self._index)
        if not (had and wanted):
            return had != wanted or bool(ahead)
        if had[0] * wanted[0] + had[1] * wanted[1] < SAME_COURSE or not ahead:
            return True
        near = math.dist(self._fleet.position(self._index), ahead[0][:2]) < max(AHEAD_M, AHEAD_S * wanted[2]) * 0.75
        return not self._goes_around and (near or abs(wanted[2] - had[2]) > PLANNED_MPS)

    def _end_of(self, east: float, north: float, speed: float) -> Point | None:
        """Of the longest route on this course that the site allows."""
        ways, (x, y) = self._fleet.router.ways, self._fleet.position(self._index)
        for share in (1, 0.5, 0.25):
            ahead_m = share * max(AHEAD_M, AHEAD_S * speed)
            end = x + ahead_m * east, y + ahead_m * north
            if ways.allows(end) and ways.delay_s((x, y), end, self._index, self._fleet.height(self._index)) < math.inf:
                return end
        return None

    def _climb_and_turn(self, elapsed_s: float) -> None:
        performance, drone = self._fleet.airspace.performance.rows[self._index], self._drone
        if rate := min(max(self.goal.velocity[2], -performance.descent), performance.climb):
            # The wanted height must not run away from a drone that is held back.
            lead_m = 1 + 2 * abs(rate) * (performance.vertical_lag_s + self._fleet.airspace.site.round_trip_s)
            self.height = min(max(self.allowed_height() + rate * elapsed_s, drone.z - lead_m), drone.z + lead_m)
        if self.goal.turn_rate:
            heading = compass_heading(drone.yaw) if self._heading is None else self._heading
            self._heading = heading + self.goal.turn_rate * elapsed_s

    def _unhindered(self) -> Progress:
        climb = self.goal.velocity[2]
        if climb > 0 and self.height > self._plan.highest:
            return GoalState.CUT_SHORT, "by the ceiling", NOBODY
        if climb < 0 and self.height < self._plan.lowest and self._plan.mode != Mode.TAKEOFF:
            return GoalState.CUT_SHORT, "by the floor", NOBODY
        return GoalState.UNDER_WAY, "", NOBODY
