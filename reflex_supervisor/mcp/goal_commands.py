"""The tools that send a drone somewhere in flight. Each docstring is what the agent reads."""

import math
from typing import Annotated

from pydantic import Field

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.goals import Goal, GoalKind
from reflex_supervisor.core.scenario import Name
from reflex_supervisor.core.submissions import Submission
from reflex_supervisor.core.vocabulary import Standing
from reflex_supervisor.gate.effects import place
from reflex_supervisor.mcp.commands import Number, ProposedOrder, ToolCommand, Waypoint
from reflex_supervisor.mcp.fleet_view import Snapshot


class Goto(ToolCommand, Waypoint):
    """Send a launched drone to a place, to hover there. One that is on a mission leaves it until `cancel_goal`."""

    drone: Name
    z: Annotated[float, Number] | None = Field(
        default=None, ge=-1e5, le=1e5, description="metres above the site's origin; default: as it is"
    )

    def propose(self, fleet: Snapshot) -> ProposedOrder:
        index, point = fleet.index_of(self.drone), (float(self.x), float(self.y))
        pad, is_down = fleet.info.scenario.drones[index].pad, not fleet.state.airborne[index]
        height = "at its present height" if self.z is None else f"{self.z:g} m up"
        buried = self.z is not None and self.z <= Airspace(fleet.info).height_at(*point)
        deed = "takes off" if is_down else "leaves what it is doing"
        effect = (
            f"{self.drone} {deed} and flies to {place(point)}, {height}.",
            "It hovers there, until it gets another goal or an order, or must land for its battery.",
        )
        return ProposedOrder(
            Submission("", Goal(self.drone, GoalKind.POSE, ((*point, self.z),))),
            self.drone,
            effect,
            objection="that is not above the ground; z counts up from the origin"
            if buried
            else _objection(fleet, index),
            launches=is_down,
            requested_m=math.dist(pad, point),
            current_m=0.0,
        )


class CancelGoal(ToolCommand):
    """End a drone's goal. One that was borrowed takes up its mission again, and any other hovers."""

    drone: Name

    def propose(self, fleet: Snapshot) -> ProposedOrder:
        fleet.index_of(self.drone)
        status = fleet.goals.get(self.drone)
        return ProposedOrder(
            Submission("", Goal(self.drone, GoalKind.CANCEL)),
            self.drone,
            (f"{self.drone} gives up its goal, and takes up its mission again if it has one.",),
            None if status and status.in_force else f"{self.drone} has no goal",
        )


def _objection(fleet: Snapshot, index: int) -> str | None:
    name, status = fleet.info.scenario.names[index], fleet.goals.get(fleet.info.scenario.names[index])
    is_real = fleet.info.settings.link_kind.is_real
    if fleet.commands.standing[index] not in (Standing.FLY, Standing.FLY_ONCE):
        return f"{name} is not launched, or is under an order; call `start` first"
    if not (status.takes_goals if status else not is_real):
        return f"the operator has not allowed goals for {name}"
    if is_real and not fleet.state.airborne[index]:
        return f"{name} is on the ground, and a goal never arms a real vehicle"
    return None
