"""Sites for planners, and a planner that tries to do harm."""

import math

from support import scenario_of

from reflex_supervisor.core.goals import Goal, GoalKind, screened
from reflex_supervisor.core.paths import path_goal, points_in
from reflex_supervisor.core.submissions import Receipt

LONG_BATTERY = {"hover_drain": 0.08, "distance_drain": 0.003}
EXTERNAL = {"external": True}


def open_field(*pads, others=(), energy=LONG_BATTERY, **extra):
    """An external drone on each pad, and then the others as `scenario_of` takes them."""
    return scenario_of(*((pad, [], EXTERNAL) for pad in pads), *others, energy=energy, **extra)


def status_log(sim):
    statuses = []
    sim.listeners.append(lambda _, message: isinstance(message, Receipt) and statuses.extend(message.statuses))
    return statuses


def hostile_goal(draw, drone, positions):
    """Anywhere, at another drone, at the crowd's middle, or nonsense."""

    def point():
        anywhere = draw.uniform(-60, 260), draw.uniform(-60, 260), draw.uniform(-10, 100)
        nonsense = draw.choice((math.nan, math.inf, 1e300, 99_999)), 0, 40
        return draw.choices((anywhere, draw.choice(positions), (100, 100, 45), nonsense), (3, 3, 2, 1))[0]

    kind = draw.choice((GoalKind.POSE, GoalKind.PATH, GoalKind.VELOCITY))
    if kind is GoalKind.POSE:
        return screened(Goal(drone, kind, (tuple(point()),), heading=draw.uniform(0, 360)))
    if kind is GoalKind.PATH:
        return screened(path_goal(drone, points_in([point() for _ in range(draw.randrange(5))])))
    scale = draw.choice((0, 0.01, 5, 30, 900, math.inf))
    return screened(Goal(drone, kind, velocity=tuple(scale * draw.uniform(-1, 1) for _ in "xyz"), turn_rate=scale))
