"""A pose or a path. The rules fly its route; this adds the exact hover at its end, and the queue for a shared one."""

import math
from typing import NamedTuple

import numpy as np

from reflex_supervisor.core.goals import Goal, GoalState
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Floats, Row
from reflex_supervisor.core.vocabulary import NOBODY
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.goals.pursuit import WAITING_AFTER_S, Occupant, Progress, Pursuit
from reflex_supervisor.supervisor.goals.tasks import stop_at
from reflex_supervisor.supervisor.plans import Role, Stop
from reflex_supervisor.supervisor.progress import STILL_MPS

ARRIVED_M, LEFT_M = 1.0, 3.0  # beyond the declared errors
FLIES_STRAIGHT_M = 5.0  # beyond the arrival radius; from farther off, a drone needs a route back to its goal
QUEUES_WITHIN_M = 60.0  # of a goal that another drone occupies
QUEUE_GAP_M = 3.0
SAME_GOAL_M = 10.0  # a way around traffic is kept while the goal moves less than this
LEADING_EVERY_S, LEADING_MOVES = 1.5, 3
SAME_WAY = math.cos(math.radians(60))


class _Overtaking(NamedTuple):
    other: int
    course: Floats
    moves: int  # of the goal, when it began


class Journey(Pursuit):
    def __init__(self, fleet: Fleet, index: int, goal: Goal, source: str, height: float, stops: list[Stop]) -> None:
        asked = next((z for *_, z in reversed(goal.points) if z is not None), None)
        super().__init__(fleet, index, goal, source, height if asked is None else asked)
        self._stops, self._has_height, self._has_begun = stops, asked is not None, False
        self._end, self._queues_for = stops[-1], NOBODY
        self._given_s, self._moves = fleet.now_s, 0  # how many goals in a row have only moved the one before
        self._overtaking: _Overtaking | None = None

    def succeed(self, before: "Journey") -> None:
        """A planner may lead a drone by a goal that it keeps moving. The drone's troubles then carry over."""
        if math.dist(before._end[:2], self._end[:2]) < SAME_GOAL_M and len(self._stops) == 1:
            if self._given_s - before._given_s < LEADING_EVERY_S or before._moves >= LEADING_MOVES:
                self._moves, self._overtaking = before._moves + 1, before._overtaking
                self._held_up_s, self._is_held_by_a_drone = before._held_up_s, before._is_held_by_a_drone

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
        if self._is_led and self._overtakes():
            return
        if not self._has_begun:
            before = fleet.last_stop(index)
            if self._goes_around and before and math.dist(before[:2], end[:2]) < SAME_GOAL_M:
                return
            self.begin()
        distance = math.dist(fleet.position(index), end[:2])
        ahead = fleet.stops_ahead(index)
        is_straight = len(fleet.work_left(index)) <= 1 and all(stop.role != Role.VIA for stop in ahead)
        is_near = distance < QUEUES_WITHIN_M * (1 if plan.has_work else 2) and not (self.has_arrived or self._is_led)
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
    def _is_led(self) -> bool:
        return self._moves >= LEADING_MOVES

    def _overtakes(self) -> bool:
        """A leading goal is never far enough ahead to lie beyond the drone in the way. So make for a place that is."""
        state, here = self._fleet.state, np.array(self._fleet.position(self._index))
        course = np.array(self._end[:2]) - here
        course /= max(math.hypot(*course), 1e-9)
        if began := self._overtaking:
            is_ahead = (self._fleet.position(began.other) - here) @ began.course > 0
            if self._plan.has_work and is_ahead and course @ began.course > SAME_WAY:
                return True
            self._overtaking, self._has_begun = None, False
            self._moves *= self._moves > began.moves  # a goal that stayed where it was leads nowhere
            self._fleet.set_route(self._index, [])
        elif self._held_up_s > WAITING_AFTER_S and self._is_held_by_a_drone:
            if end := self._place_ahead(course[0], course[1], 2.5 * self._fleet.airspace.flying_gap_m):
                distances = np.hypot(state.x - here[0], state.y - here[1])
                distances[self._index] = math.inf
                self._overtaking, self.has_arrived = _Overtaking(int(distances.argmin()), course, self._moves), False
                self._fly([stop_at(self._fleet, end, self.height, self.goal.speed)])
                return True
        return False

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
            return self._waiting_for(self._queues_for)
        if not self.has_arrived:
            return GoalState.UNDER_WAY, "", NOBODY
        allowed = self.allowed_height()
        if self._has_height and abs(allowed - self.height) > ARRIVED_M / 2:
            limit = "the ceiling" if allowed < self.height else "the floor"
            return GoalState.CUT_SHORT, f"by {limit}, at {allowed:.0f} m", NOBODY
        return GoalState.ARRIVED, "", NOBODY
