"""What a drone does about any goal: it takes it as a task, keeps a height, and says how far it has come."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

from reflex_supervisor.core.goals import Goal, GoalState
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Row
from reflex_supervisor.core.vocabulary import NOBODY, TICK_S, Cause, Mode
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.goals.tasks import goal_task
from reflex_supervisor.supervisor.plans import Role, Stop
from reflex_supervisor.supervisor.progress import STILL_MPS
from reflex_supervisor.supervisor.tasks import Bookmark

WAITING_AFTER_S = 0.5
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
        self._held_up_s, self._is_held_by_a_drone = 0.0, False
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
        plan, drone = self._plan, self._drone
        still = math.hypot(drone.vx, drone.vy, drone.vz) < STILL_MPS
        held_up = still and (command.cause not in (Cause.NONE, Cause.HEIGHT_LIMIT) or plan.standing_off)
        self._held_up_s = self._held_up_s + TICK_S if held_up and not self.has_arrived else 0.0
        self._is_held_by_a_drone = bool(command.blocker != NOBODY or plan.standing_off)
        if plan.waits_for != NOBODY:
            return self._waiting_for(plan.waits_for, " to pass")
        unhindered = self._unhindered()
        if self._held_up_s > WAITING_AFTER_S and unhindered[0] is not GoalState.WAITING:
            if command.blocker != NOBODY:
                return self._waiting_for(command.blocker)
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

    def _place_ahead(self, east: float, north: float, ahead_m: float) -> Point | None:
        """On this course, or nearer if the site does not allow a straight way that far."""
        ways, (x, y) = self._fleet.router.ways, self._fleet.position(self._index)
        for share in (1, 0.5, 0.25):
            end = x + share * ahead_m * east, y + share * ahead_m * north
            if ways.allows(end) and ways.delay_s((x, y), end, self._index, self._fleet.height(self._index)) < math.inf:
                return end
        return None

    def _waiting_for(self, other: float, until: str = "") -> Progress:
        return GoalState.WAITING, f"for {self._fleet.scenario.drones[int(other)].name}{until}", int(other)

    @property
    def _makes_way(self) -> bool:
        return bool(self._plan.waits_for != NOBODY)

    @property
    def _goes_around(self) -> bool:
        ahead = self._fleet.stops_ahead(self._index)
        return bool(self._plan.has_beyond or (ahead and Role.SIDESTEP <= ahead[0].role <= Role.SIDING))
