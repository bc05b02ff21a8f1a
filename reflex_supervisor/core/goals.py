"""What a planner may ask of one drone, and what it is told. Metres east, north and up from the site's origin."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from reflex_supervisor.core.errors import InputError

FARTHEST_M = 100_000.0
FASTEST_MPS = 1000.0
FASTEST_TURN = 3600.0  # degrees a second
MOST_POINTS = 5000  # in a path as it is given
MOST_CORNERS = 200  # once the points that lie on a straight line are left out

GoalPoint: TypeAlias = tuple[float, float, float | None]  # without a height, the drone keeps the one it has


class GoalKind(StrEnum):
    POSE = "pose"
    PATH = "path"
    VELOCITY = "velocity"
    CANCEL = "cancel_goal"  # hands a borrowed drone back
    ALLOW = "allow_goals"
    FORBID = "forbid_goals"


@dataclass(slots=True, frozen=True)
class Goal:
    drone: str
    kind: GoalKind
    points: tuple[GoalPoint, ...] = ()
    speed: float | None = None  # default: the drone's own
    heading: float | None = None  # compass degrees
    velocity: tuple[float, float, float] = (0.0, 0.0, 0.0)
    turn_rate: float = 0.0  # compass degrees a second
    fault: str | None = None  # why the message that brought it cannot be used


class GoalState(StrEnum):
    IDLE = "idle"
    UNDER_WAY = "under_way"
    WAITING = "waiting"
    ARRIVED = "arrived"
    CUT_SHORT = "cut_short"
    STALE = "stale"
    CANCELLED = "cancelled"
    REPLACED = "replaced"
    REFUSED = "refused"  # the goal that the drone had stays in force


@dataclass(slots=True, frozen=True)
class GoalStatus:
    drone: str
    state: GoalState
    reason: str = ""
    kind: GoalKind | None = None
    target: GoalPoint | None = None  # the goal's last point, as it was asked for
    waits_for: str | None = None
    source: str = ""
    in_force: bool = False  # the drone is still the planner's
    takes_goals: bool = True  # the operator allows them

    @property
    def message(self) -> str:
        joint = " " if self.state in (GoalState.WAITING, GoalState.CUT_SHORT) else ": "  # for whom, and by what
        return self.state.replace("_", " ") + (joint + self.reason if self.reason else "")

    @property
    def is_of_the_drone(self) -> bool:
        """As opposed to news of a goal that it never took, or has left for another."""
        return self.state not in (GoalState.REFUSED, GoalState.REPLACED)


def flaw_in(goal: Goal) -> str | None:
    """What is wrong with a goal whatever the site and the drone."""
    if goal.fault:
        return goal.fault
    if goal.kind in (GoalKind.POSE, GoalKind.PATH) and not goal.points:
        return "it has no point"
    if len(goal.points) > MOST_CORNERS:
        return f"it has more than {MOST_CORNERS} corners; send it in parts"
    numbers = [
        *((axis, value, FARTHEST_M) for point in goal.points for axis, value in zip("xyz", point, strict=True)),
        *((f"v{axis}", value, FASTEST_MPS) for axis, value in zip("xyz", goal.velocity, strict=True)),
        ("the turn rate", goal.turn_rate, FASTEST_TURN),
        ("the heading", goal.heading, 360),
    ]
    for name, value, limit in numbers:
        if value is not None and not abs(value) <= limit:
            return f"{name} is {value:g}; give a number from {-limit:,g} to {limit:,g}"
    if goal.speed is not None and not 0.1 <= goal.speed <= FASTEST_MPS:
        return f"the speed is {goal.speed:g}; give 0.1 to {FASTEST_MPS:,g} m/s"
    return None


def checked(goal: Goal) -> Goal:
    if flaw := flaw_in(goal):
        raise InputError(f"the goal of {goal.drone}: {flaw}")
    return goal


def screened(goal: Goal) -> Goal:
    """A flawed goal keeps only its flaw, since a record cannot hold a number that is not finite."""
    flaw = flaw_in(goal)
    return Goal(goal.drone, goal.kind, fault=flaw) if flaw else goal


def compass_heading(yaw: float) -> float:
    """From radians anticlockwise from east."""
    return (90 - math.degrees(yaw)) % 360
