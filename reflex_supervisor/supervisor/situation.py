"""One drone at one moment: its traffic, and the actions that are open to it."""

import math
from typing import NamedTuple

from reflex_supervisor.core.airspace import Winds
from reflex_supervisor.core.energy import leg_cost, wind_at
from reflex_supervisor.core.lazy import Lazy
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.vocabulary import Action
from reflex_supervisor.supervisor import traffic
from reflex_supervisor.supervisor.dodges import Outlook, look_ahead
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.progress import corridor_is_ahead, distance_along
from reflex_supervisor.supervisor.routing import Detour

ALTERNATES = (Action.USE_ALT_1, Action.USE_ALT_2)
LEFT_AFTER_DETOUR = 15.0
LAND_OFFERED_AT = 45.0
LAND_OFFERED_ABOVE_RETURN = 35.0
_CALM = Winds.zeros(0).rows


class Neighbour(NamedTuple):
    number: float
    distance_m: float
    closing_speed_mps: float
    seconds_to_contact: float
    same_level: float
    altitude_m: float
    vertical_speed_mps: float
    target_altitude_m: float
    battery: float
    mode: float
    we_have_priority: float
    uncertain: float
    degrees_right_of_course: float
    closest_approach_m: float
    seconds_to_closest_approach: float


class Situation:
    """Everything is worked out on first use: most answers are CONTINUE, and need little of it."""

    def __init__(self, fleet: Fleet, index: int) -> None:
        self.fleet, self.index = fleet, index
        self.battery: float = fleet.plans.battery.item(index)

    @Lazy
    def speed(self) -> float:
        return math.hypot(self.fleet.state.vx.item(self.index), self.fleet.state.vy.item(self.index))

    @property
    def in_wind(self) -> bool:
        return wind_at(*self.fleet.position(self.index), self.fleet.airspace.winds.rows, 0.0)[0] < math.inf

    @Lazy
    def neighbours(self) -> list[Neighbour]:
        fleet = self.fleet
        rows = traffic.neighbours(self.index, fleet.state.rows, fleet.plans.rows, fleet.airspace.site).tolist()
        return list(map(Neighbour._make, rows))

    @Lazy
    def outlook(self) -> Outlook | None:
        return look_ahead(self.fleet, self.index)

    @Lazy
    def threat(self) -> Neighbour | None:
        """The soonest of those we must yield to: near, closing, and on our level or changing height."""
        threats = (
            other
            for other in self.neighbours
            if other.distance_m <= traffic.THREAT_RANGE_M
            and other.closing_speed_mps > traffic.THREAT_CLOSING_MPS
            and (other.same_level or abs(other.vertical_speed_mps) > 0.5)
            and not other.we_have_priority
        )
        return min(threats, key=lambda other: other.seconds_to_contact, default=None)

    @property
    def is_changing_level(self) -> bool:
        return bool(abs(self.fleet.plans.level[self.index] - self.fleet.state.z[self.index]) > 1.5)

    @Lazy
    def free_level(self) -> float | None:
        fleet, airspace = self.fleet, self.fleet.airspace
        if any(stop.kept or stop.slopes for stop in fleet.stops_ahead(self.index)[:1]):
            return None
        lowest = fleet.router.transit(self.index).z if fleet.plans.keeps_height[self.index] else -math.inf
        level = traffic.free_level(
            self.index, lowest, fleet.state.rows, fleet.plans.rows, airspace.levels, airspace.site
        )
        return None if level == traffic.NO_LEVEL else level

    @Lazy
    def to_corridor_m(self) -> float | None:
        """None unless it is still ahead."""
        fleet = self.fleet
        if fleet.plans.exit.item(self.index) < fleet.plans.step.item(self.index):
            return None
        drone, plan = fleet.drone(self.index), fleet.plans.rows[self.index]
        return (
            distance_along(drone, plan, fleet.routes[self.index], fleet.plans.entry.item(self.index))
            if corridor_is_ahead(drone, plan)
            else None
        )

    @Lazy
    def detours(self) -> dict[Action, Detour]:
        """Those that leave enough after the detour and a return home."""
        fleet, index = self.fleet, self.index
        if self.to_corridor_m is None:
            return {}
        offered = {}
        for action, detour in zip(ALTERNATES, fleet.router.detours(index), strict=False):
            cost = self.straight_cost(self.to_corridor_m + detour.length_home_m) + self.landing_allowance
            if self.battery - cost >= LEFT_AFTER_DETOUR:
                offered[action] = detour
        return offered

    @property
    def return_cost(self) -> float:
        cost: float = self.fleet.plans.return_cost.item(self.index)
        return cost

    @property
    def landing_allowance(self) -> float:
        allowance: float = self.fleet.plans.landing_allowance.item(self.index)
        return allowance

    @Lazy
    def home_is_reachable(self) -> bool:
        return self.battery > self.return_cost and self.fleet.is_free(self.index, self.fleet.pad(self.index))

    @Lazy
    def site(self) -> Point | None:
        """The nearest free zone, if the battery reaches it."""
        zone = self.fleet.nearest_zone(self.index)
        if zone is None:
            return None
        cost = self.straight_cost(math.dist(zone, self.fleet.position(self.index))) + self.landing_allowance - 2
        return zone if self.battery > cost else None

    @property
    def should_offer_landing(self) -> bool:
        low = self.battery <= LAND_OFFERED_AT or self.battery < self.return_cost + LAND_OFFERED_ABOVE_RETURN
        return low and self.site is not None

    def straight_cost(self, distance_m: float) -> float:
        """At cruise speed in calm air."""
        performance = self.fleet.airspace.performance
        speed = performance.speed.item(self.index)
        return leg_cost(0.0, 0.0, distance_m, 0.0, speed, performance.rows[self.index], _CALM)[1]
