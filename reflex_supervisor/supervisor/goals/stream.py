"""Velocities, for as long as they keep coming."""

import math

from reflex_supervisor.core.goals import Goal, GoalState, compass_heading
from reflex_supervisor.core.table import Row
from reflex_supervisor.core.vocabulary import NOBODY, Mode
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.goals.pursuit import Occupant, Progress, Pursuit
from reflex_supervisor.supervisor.goals.tasks import intent_heading, stop_at

STREAM_LASTS_S = 0.5  # after its last velocity
SLOWEST_MPS = 0.05
AHEAD_S, AHEAD_M = 6.0, 40.0  # a stream has a route this long, so that the rules can see where it is going
PLANNED_MPS = 3.0  # that route is priced at no less, or a crawl would seem to empty the battery
SAME_COURSE = math.cos(math.radians(20))


class VelocityStream(Pursuit):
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
        end = course and self._drone.airborne and self._place_ahead(*course[:2], max(AHEAD_M, AHEAD_S * course[2]))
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
