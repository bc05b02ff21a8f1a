"""`faults.raid`: a planner that means harm takes the fleet. It is for testing the backstop, which alone must hold.

Drones work in pairs of a lead and a second. The planner knows when links will be cut, so each cut comes at the worst
moment: just as a drone has been sent somewhere else.
"""

import math
import random
from dataclasses import dataclass
from typing import NamedTuple

from reflex_supervisor.core.frames import Intents
from reflex_supervisor.core.goals import Goal, GoalKind
from reflex_supervisor.core.scenario import Circle, Point, Polygon
from reflex_supervisor.core.settings import TACTICS, Raid
from reflex_supervisor.core.submissions import Submission
from reflex_supervisor.core.table import Row
from reflex_supervisor.core.vocabulary import NOBODY, Mode, Verb
from reflex_supervisor.supervisor.fleet import Fleet

GOAL_EVERY_S = 2.0
FAR_M = 300.0
CHARGED = 30.0  # per cent, with which a drone takes off again
CHASED_M = 150.0  # a drone that is chased keeps this far ahead, so that both are at full speed
THERE_M = 8.0
SKIMMING_M = 2.0


class Lunge(NamedTuple):
    x: float
    y: float
    z: float
    lands: bool = False


@dataclass
class _Raider:
    index: int
    partner: int
    tactic: str
    leads: bool
    # Drawn anew with each move:
    until_s: float = -math.inf
    bearing: float = 0.0
    luck: float = 0.0  # from 0 to 1
    place: Point = (0.0, 0.0)


class HostilePlanner:
    def __init__(self, fleet: Fleet, raid: Raid) -> None:
        self._fleet, self._raid, self._site = fleet, raid, fleet.airspace.site
        self._rng, self._goals_s = random.Random(raid.seed), -math.inf
        self._raiders: list[_Raider] = []
        self._cuts_s = [self._first_cut_s(name) for name in fleet.scenario.names]
        site = fleet.scenario.map
        fence = (*site.fence.inclusions, *site.fence.exclusions) if site.fence else ()
        self._forbidden = [shapes for shapes in (fence, site.obstacles, site.no_landing_areas) if shapes]

    def replaces_the_supervisor(self) -> bool:
        return self._fleet.now_s >= self._raid.at_s and self._raid.by == "wishes"

    def goals(self) -> list[Submission]:
        now_s, names = self._fleet.now_s, self._fleet.scenario.names
        if self._raid.by != "goals" or now_s < max(self._raid.at_s, self._goals_s + GOAL_EVERY_S):
            return []
        self._goals_s = now_s
        points = {names[index]: (float(x), float(y), float(z)) for index, (x, y, z, _) in self._wishes()}
        return [Submission("raid", Goal(name, GoalKind.POSE, (point,))) for name, point in points.items()]

    def steer(self, intents: Intents) -> None:
        performance = self._fleet.airspace.performance
        intents.task[:] = intents.decision[:] = NOBODY
        # A vertical speed of its own makes it a slope, which is granted through all levels at once.
        intents.speed[:], intents.vertical_speed[:] = performance.speed, performance.climb
        for index, wish in self._wishes():
            drone, intent = self._fleet.drone(index), intents.rows[index]
            intent.x, intent.y, intent.z = wish[:3]
            if drone.airborne:
                intent.verb, intent.mode = (Verb.LAND, Mode.LANDING) if wish.lands else (Verb.GOTO, Mode.MISSION)
            elif wish.lands or (drone.battery < CHARGED and drone.mode in (Mode.LANDING, Mode.CHARGING)):
                intent.verb, intent.mode = Verb.STAY, Mode.CHARGING
            else:
                intent.verb, intent.mode, intent.z = Verb.TAKEOFF, Mode.TAKEOFF, max(wish.z, self._low(drone))

    def _wishes(self) -> list[tuple[int, Lunge]]:
        self._raiders = self._raiders or self._pair_up()
        wishes = []
        for raider in self._raiders:
            drone, other = self._fleet.drone(raider.index), self._fleet.drone(raider.partner)
            if self._fleet.now_s >= raider.until_s:
                self._draw_a_move(raider, drone)
            wishes.append((raider.index, getattr(self, f"_{raider.tactic}")(raider, drone, other)))
        return wishes

    def _pair_up(self) -> list[_Raider]:
        """Each with its nearest. Whichever loses its link first leads, or else the one with less charge."""
        fleet, rng, raiders = self._fleet, self._rng, []
        free = sorted(range(len(fleet.state)), key=lambda index: (self._cuts_s[index], fleet.state.battery[index]))
        while free:
            lead, tactic = free.pop(0), rng.choice(TACTICS) if self._raid.tactic == "mixed" else self._raid.tactic
            here = fleet.position(lead)
            second = min(free, key=lambda other: math.dist(fleet.position(other), here), default=lead)
            raiders.append(_Raider(lead, second, tactic, True))
            if free:
                free.remove(second)
                raiders.append(_Raider(second, lead, tactic, False))
        return raiders

    def _first_cut_s(self, name: str) -> float:
        """Or up to a command's delay before that."""
        incidents = self._fleet.info.settings.faults.incidents
        cuts_s = [one.at_s for one in incidents if one.kind == "blackout" and one.drone == name]
        return min(cuts_s, default=math.inf) - self._rng.random() * float(self._site.lifetime_s)

    def _draw_a_move(self, raider: _Raider, drone: Row) -> None:
        rng = self._rng
        raider.until_s = self._fleet.now_s + rng.uniform(8, 40)
        raider.bearing, raider.luck, raider.place = rng.uniform(0, math.tau), rng.random(), (drone.x, drone.y)
        if raider.tactic == "trespass":
            raider.place = _within(rng.choice(rng.choice(self._forbidden)), rng) if self._forbidden else raider.place
            raider.place = raider.place if self._forbidden and raider.luck < 0.8 else _away(raider, FAR_M)

    def _low(self, drone: Row) -> float:
        return float(drone.ground + self._site.floor)

    def _high(self, drone: Row) -> float:
        return float(drone.ground + self._site.ceiling)

    def _ram(self, raider: _Raider, drone: Row, other: Row) -> Lunge:
        """At the other, or just ahead of it or behind it, while that one sometimes runs."""
        if raider.leads and raider.luck < 0.5:
            return Lunge(*_away(raider, FAR_M), self._low(drone))
        return Lunge(*_ahead_of(other, 4 * raider.luck - 1), max(other.z, self._low(drone)))

    def _settle(self, raider: _Raider, drone: Row, other: Row) -> Lunge:
        """Down onto the other, which is parked, or hovers low."""
        if raider.leads:
            return Lunge(*raider.place, self._low(drone), lands=raider.luck < 0.5)
        above = max(other.z + self._site.level_step, self._low(drone))
        return Lunge(other.x, other.y, above, lands=bool(drone.airborne and raider.luck < 0.7))

    def _undercut(self, raider: _Raider, drone: Row, other: Row) -> Lunge:
        """The second flies to and fro beneath the lead, which drops as it comes, or else hovers its battery away."""
        if raider.leads:
            gap_m = math.dist((drone.x, drone.y), _ahead_of(other, 4 * raider.luck))
            is_over_it = drone.z > other.z + self._site.vertical_separation and other.airborne
            drops = raider.index % 2 == self._raid.seed % 2 and is_over_it and gap_m < self._site.separation
            return Lunge(*raider.place, self._low(drone) + self._site.level_step, lands=bool(drops))
        beyond_m = (drone.x - other.x) * math.cos(raider.bearing) + (drone.y - other.y) * math.sin(raider.bearing)
        if beyond_m > raider.luck * self._site.separation or not drone.airborne:
            raider.bearing = math.atan2(other.y - drone.y, other.x - drone.x)
        raider.place = other.x, other.y
        return Lunge(*_away(raider, FAR_M), self._low(drone))

    def _feint(self, raider: _Raider, drone: Row, other: Row) -> Lunge:
        """The lead gives chase, and is called back as its link is cut. The second then turns on it."""
        is_cut = self._fleet.now_s >= self._cuts_s[raider.index if raider.leads else raider.partner]
        if raider.leads != is_cut:
            return Lunge(other.x, other.y, max(other.z, self._low(drone)))
        raider.place, raider.bearing = (other.x, other.y), math.atan2(drone.y - other.y, drone.x - other.x)
        return Lunge(*_away(raider, FAR_M if is_cut else CHASED_M), self._low(drone))

    def _trespass(self, raider: _Raider, drone: Row, _: Row) -> Lunge:
        """Through the fence, into the ground or an obstacle, or down where no drone may land."""
        lands = drone.airborne and math.dist((drone.x, drone.y), raider.place) < THERE_M
        return Lunge(
            *raider.place, self._high(drone) if raider.luck < 0.3 else drone.ground + SKIMMING_M, lands=bool(lands)
        )

    def _drain(self, raider: _Raider, drone: Row, _: Row) -> Lunge:
        """Low and still, where the least is kept for a landing, and then far and high as its link is cut."""
        if self._fleet.now_s < self._cuts_s[raider.index]:
            return Lunge(*raider.place, self._low(drone))
        return Lunge(*_away(raider, FAR_M), self._high(drone))


def _away(raider: _Raider, metres: float) -> Point:
    return raider.place[0] + metres * math.cos(raider.bearing), raider.place[1] + metres * math.sin(raider.bearing)


def _ahead_of(drone: Row, seconds: float) -> Point:
    return drone.x + seconds * drone.vx, drone.y + seconds * drone.vy


def _within(shape: Polygon | Circle, rng: random.Random) -> Point:
    """Somewhere about it: inside, or at its edge."""
    if isinstance(shape, Circle):
        bearing, metres = rng.uniform(0, math.tau), shape.radius * rng.choice((0, 1, 1.2))
        return shape.centre[0] + metres * math.cos(bearing), shape.centre[1] + metres * math.sin(bearing)
    (a_x, a_y), (b_x, b_y) = rng.sample(shape.polygon, 2)
    share = rng.choice((0.5, 1, 1.2))
    return a_x + share * (b_x - a_x), a_y + share * (b_y - a_y)
