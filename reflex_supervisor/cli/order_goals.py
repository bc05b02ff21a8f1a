"""The words of `order` that go to the supervisor: `goto`, and those that end, allow or forbid a drone's goals."""

from typing import TYPE_CHECKING

from reflex_supervisor.core.errors import InputError

if TYPE_CHECKING:
    from reflex_supervisor.core.goals import Goal

GOTO = "goto"
GOAL_ORDERS = (GOTO, "cancel_goal", "allow_goals", "forbid_goals")


def goal_for(word: str, drone: str | None, place: list[str], speed: float | None, heading: float | None) -> "Goal":
    from reflex_supervisor.core.goals import Goal, GoalKind, checked

    usage = "goto DRONE X Y Z, in metres east, north and up; without Z it keeps its height"
    if drone is None:
        raise InputError(f"{word}: name the drone: order {usage if word == GOTO else f'{word} DRONE'}")
    if word != GOTO:
        return Goal(drone, GoalKind(word))
    try:
        x, y, z = map(float, place if len(place) == 3 else [*place, "0"])
    except ValueError:
        raise InputError(f"goto: '{' '.join(place)}' is no place; write order {usage}") from None
    return checked(Goal(drone, GoalKind.POSE, ((x, y, z or None),), speed, heading))
