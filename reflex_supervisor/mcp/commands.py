"""The tools that act. Each docstring is what the agent reads, and each `effect` is what the pilot reads."""

import math
import operator
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, StringConstraints

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.amendments import fence_centre, revise
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.input_files import MisplacedError, Strict
from reflex_supervisor.core.payload import Actions
from reflex_supervisor.core.records import Amendment, Mission, OrderKind, encode
from reflex_supervisor.core.scenario import Metres, Name, Pace
from reflex_supervisor.core.submissions import Submission
from reflex_supervisor.core.vocabulary import CLEARED, Standing
from reflex_supervisor.gate.effects import mission_lines, place
from reflex_supervisor.mcp.fleet_view import Snapshot
from reflex_supervisor.scenarios.feasibility import check_feasible

MOST_WAYPOINTS = 200
LONGEST_WAIT_S = 50.0  # many clients give up on a call after a minute
LONGEST_STOP_S = 86_400
LARGEST_FENCE_M = 10_000  # the backstop builds its walls between two ticks
LARGEST_AMENDMENT = 2**19  # bytes, for all drones' uploaded missions together: it travels as one message

Id = Annotated[str, StringConstraints(pattern=r"^[\w.:-]{1,64}$")]
Number = Field(strict=True)  # `true` is no distance

_ONE_TAKEOFF = "Once it has landed, even to recharge, it stays down."
_RELAUNCHES = "It may land to recharge and TAKE OFF AGAIN, any number of times, without asking."


@dataclass(frozen=True)
class ProposedOrder:
    """What a call would do to the fleet as it is now."""

    order: OrderKind | Submission  # a goal or a job goes to the supervisor, under the agent's name
    drone: str | None
    effect: tuple[str, ...]  # no figure that drifts, since an approval is bound to these words
    needless: str | None = None  # why there is nothing to do
    objection: str | None = None  # why the fleet would refuse
    launches: bool = False
    may_relaunch: bool = False
    quotes_plan: bool = False
    amendment: Amendment | None = None
    requested_m: float | None = None
    current_m: float | None = None


class ToolCommand(Strict, ABC):
    hold_id: Id | None = Field(default=None, description="from an earlier answer, to use the pilot's approval")
    request_id: Id | None = Field(default=None, description="your own; a call that repeats it is never carried out")
    wait_s: float = Field(default=0, ge=0, le=LONGEST_WAIT_S, description="if it is held, wait this long for the pilot")

    @abstractmethod
    def propose(self, fleet: Snapshot) -> ProposedOrder: ...


class Waypoint(Strict):
    x: Annotated[Metres, Number] = Field(description="metres east of the site's origin")
    y: Annotated[Metres, Number] = Field(description="metres north")
    z: Annotated[float, Number] | None = Field(
        default=None, description="metres above the site's origin; default: cruise altitude above the terrain"
    )
    speed: Annotated[Pace, Number] | None = Field(default=None, description="m/s on the way to it")
    keep_line: bool | None = Field(
        default=None, strict=True, description="on the way to it, wait for traffic instead of going round"
    )
    heading: Annotated[float, Number] | None = Field(default=None, ge=-360, le=360, description="degrees from north")
    land: bool = Field(default=False, strict=True, description="land there; going on needs another launch")
    do: Actions = Field(default=(), description="payload commands, given on arrival")
    wait_s: Annotated[float, Number] = Field(default=0, ge=0, le=LONGEST_STOP_S, description="after those")

    def level(self, cruise_m: float) -> dict[str, float]:
        """As a step gives it."""
        return {"above_ground": cruise_m} if self.z is None else {"height": self.z}

    def as_step(self) -> dict[str, Any]:
        """What it says beyond its place."""
        return self.model_dump(mode="json", exclude={"x", "y", "z"}, exclude_defaults=True)


class UploadMission(ToolCommand):
    """Replace a parked drone's mission. Nothing moves until it is launched, and it then flies the mission once."""

    drone: Name
    waypoints: list[Waypoint] = Field(min_length=1, max_length=MOST_WAYPOINTS)
    end: Literal["return_home", "land", "hold"] = Field(default="return_home", description="after the last waypoint")
    speed: Annotated[Pace, Number] | None = Field(default=None, description="m/s, for waypoints that give none")

    def propose(self, fleet: Snapshot) -> ProposedOrder:
        scenario, present = fleet.info.scenario, fleet.amendment
        pad = scenario.drones[fleet.index_of(self.drone)].pad
        points = tuple((float(point.x), float(point.y)) for point in self.waypoints)
        given = [point.z is not None for point in self.waypoints]
        heights = tuple(float(scenario.cruise_altitude if point.z is None else point.z) for point in self.waypoints)
        mission = Mission(points, heights if any(given) else None, self.end)
        steps = [({"speed": self.speed} if self.speed else {}) | point.as_step() for point in self.waypoints]
        if any(steps) or (scenario.map.terrain and any(given) and not all(given)):  # `heights` follow no terrain
            levels = (point.level(scenario.cruise_altitude) for point in self.waypoints)
            mission = Mission(points, None, self.end, tuple(map(operator.or_, steps, levels)))
        amendment = replace(present, revision=present.revision + 1, missions=present.missions | {self.drone: mission})
        objection = _infeasibility(fleet, amendment)
        lines = [objection] if objection else mission_lines(revise(fleet.original, amendment).scenario, self.drone)
        return ProposedOrder(
            OrderKind.AMEND,
            self.drone,
            (f"{self.drone} gets this mission, for its next launch:", *lines),
            f"{self.drone} has this mission already" if present.missions.get(self.drone) == mission else None,
            objection,
            amendment=amendment,
            requested_m=max(math.dist(pad, point) for point in points),
            current_m=0.0,
        )


class SetGeofence(ToolCommand):
    """Keep the whole fleet within a radius of the middle of its pads. The site's own fence stays in force as well."""

    radius_m: Annotated[float, Number] = Field(gt=0)

    def propose(self, fleet: Snapshot) -> ProposedOrder:
        present, radius_m = fleet.amendment, float(self.radius_m)
        amendment = replace(present, revision=present.revision + 1, fence_radius_m=radius_m)
        before = "There is no such fence now." if present.fence_radius_m is None else _fence(fleet)[0]
        return ProposedOrder(
            OrderKind.AMEND,
            None,
            (f"The fence becomes {radius_m:g} m around {place(fence_centre(fleet.info.scenario))}.", before),
            "the fence has this radius already" if present.fence_radius_m == radius_m else None,
            _infeasibility(fleet, amendment),
            quotes_plan=True,
            amendment=amendment,
            requested_m=radius_m,
            current_m=present.fence_radius_m,
        )


class _Flight(ToolCommand):
    drone: Name
    relaunch: bool | None = Field(
        default=None, strict=True, description="simulation only: let it take off again after each recharge"
    )

    def _flight(self, fleet: Snapshot, order: OrderKind, deed: str) -> ProposedOrder:
        mission, after = mission_lines(fleet.info.scenario, self.drone), _RELAUNCHES if self.relaunch else _ONE_TAKEOFF
        impossible = self.relaunch and fleet.info.settings.link_kind.is_real
        return ProposedOrder(
            order,
            self.drone,
            (f"{self.drone} {deed}:", *mission, after, *_fence(fleet)),
            objection="a real vehicle never takes off again by itself; leave out relaunch" if impossible else None,
            may_relaunch=bool(self.relaunch),
            quotes_plan=True,
        )

    def _launch(self, fleet: Snapshot, order: OrderKind, needless: str | None) -> ProposedOrder:
        flight = self._flight(fleet, order, "arms, takes off and flies this mission")
        return replace(flight, needless=needless, launches=True)


class Arm(_Flight):
    """Launch a drone, once: arm, take off, fly its mission. PX4 disarms a vehicle that waits, so these are one act."""

    def propose(self, fleet: Snapshot) -> ProposedOrder:
        return self._launch(fleet, OrderKind.START, _launched(fleet, self.drone))


class Takeoff(ToolCommand):
    """Arm a drone, climb straight up to the lowest level and hover there. `start` then sends it on its mission."""

    drone: Name

    def propose(self, fleet: Snapshot) -> ProposedOrder:
        effect = (
            f"{self.drone} arms, climbs straight up to the lowest level and hovers.",
            "It stays there until it gets another order or must land for its battery.",
        )
        return ProposedOrder(OrderKind.TAKEOFF, self.drone, effect, _launched(fleet, self.drone), launches=True)


class Start(_Flight):
    """Fly a drone's mission: launch it if it is parked, and let it go on if it is holding."""

    def propose(self, fleet: Snapshot) -> ProposedOrder:
        index = fleet.index_of(self.drone)
        standing = fleet.commands.standing[index]
        order = OrderKind.START if standing == Standing.STANDBY else OrderKind.RESUME
        needless = f"{self.drone} is on its mission already" if standing in (Standing.FLY, Standing.FLY_ONCE) else None
        if needless or not fleet.state.airborne[index]:  # to resume a drone that is held on the ground launches it too
            return self._launch(fleet, order, needless)
        return self._flight(fleet, order, "flies on, with what is left of this mission")


class Disarm(ToolCommand):
    """Keep a drone that is on the ground disarmed, calling off its launch. A drone in the air is never disarmed."""

    drone: Name

    def propose(self, fleet: Snapshot) -> ProposedOrder:
        index = fleet.index_of(self.drone)
        return ProposedOrder(
            OrderKind.DISARM,
            self.drone,
            (f"{self.drone} is disarmed on the ground, and stays there.",),
            f"{self.drone} is parked and disarmed already" if _is_parked(fleet, index) else None,
            f"{self.drone} is in the air, and is never disarmed there" if fleet.state.airborne[index] else None,
        )


class _Recall(ToolCommand):
    order: ClassVar[OrderKind]
    deed: ClassVar[str]

    drone: Name | None = Field(default=None, description="default: the whole fleet")

    def propose(self, fleet: Snapshot) -> ProposedOrder:
        addressed = [fleet.index_of(self.drone)] if self.drone else range(len(fleet.state))
        standing = Standing[self.order.name]
        idle = all(_is_parked(fleet, index) or fleet.commands.standing[index] == standing for index in addressed)
        needless = f"{self.drone or 'every drone'} is parked, or has this order already" if idle else None
        return ProposedOrder(
            self.order, self.drone, (f"{self.drone or 'Every drone in the air'} {self.deed}.",), needless
        )


class Hold(_Recall):
    """Stop a drone and keep it hovering, until `start`. It still lands if its battery demands it."""

    order, deed = OrderKind.HOLD, "stops and hovers, until it gets another order or must land for its battery"


class Land(_Recall):
    """Stop a drone and land it where it is."""

    order, deed = OrderKind.LAND, "stops and lands wherever it then is, landing zone or not"


class ReturnHome(_Recall):
    """Fly a drone back to its pad and land it there."""

    order, deed = OrderKind.RETURN_HOME, "gives up its mission, flies to its pad and lands"


def _is_parked(fleet: Snapshot, index: int) -> bool:
    """Not while a pilot has it, who may have armed it."""
    state = fleet.state
    return bool(
        fleet.commands.standing[index] == Standing.STANDBY and not (state.airborne[index] or state.piloted[index])
    )


def _launched(fleet: Snapshot, drone: str) -> str | None:
    index = fleet.index_of(drone)
    under_way = fleet.state.airborne[index] or fleet.commands.standing[index] in CLEARED
    return f"{drone} is launched already" if under_way else None


def _fence(fleet: Snapshot) -> list[str]:
    radius_m = fleet.amendment.fence_radius_m
    return [f"The fence is now {radius_m:g} m around {place(fence_centre(fleet.info.scenario))}."] if radius_m else []


def _infeasibility(fleet: Snapshot, amendment: Amendment) -> str | None:
    """The checks of a scenario file. They are too slow for the backstop's tick, which makes only its own."""
    if len(encode(amendment)) > LARGEST_AMENDMENT:
        return f"the uploaded missions together are over the limit of {LARGEST_AMENDMENT:,} bytes; shorten some"
    if (amendment.fence_radius_m or 0) > LARGEST_FENCE_M:
        return f"a fence's radius is limited to {LARGEST_FENCE_M:,} m"
    try:
        info = revise(fleet.original, amendment)
        check_feasible(info.scenario, info.settings, info.limits)
    except (InputError, MisplacedError) as error:
        return str(error)
    if amendment.fence_radius_m != fleet.amendment.fence_radius_m:
        fence, margin_m = Geofence(info.scenario.map.fence), Airspace(info).fence_margin_m
        for drone, seen in zip(info.scenario.drones, fleet.state.rows, strict=True):
            if seen.airborne and fence.route((seen.x, seen.y), drone.pad, margin_m) is None:
                return f"that fence would cut off {drone.name} from its pad"
    return None
