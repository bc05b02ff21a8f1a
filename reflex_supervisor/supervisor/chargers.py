"""Chargers that are few and shared. A drone books one, waits for it on the ground, and clears it for the next."""

import functools
import math
from typing import NamedTuple

import numpy as np

from reflex_supervisor.core.energy import contingency_cost, landing_cost, takeoff_cost
from reflex_supervisor.core.records import Event, alarm
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.vocabulary import ZONE_RADIUS_M, Mode, Standing
from reflex_supervisor.supervisor import budget
from reflex_supervisor.supervisor.actions import go_and_land
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.plans import Role, Stop
from reflex_supervisor.supervisor.progress import CHARGED
from reflex_supervisor.supervisor.routing import Router

CHARGERS_WEIGHED, ZONES_WEIGHED = 4, 4
CHANGEOVER_S = 15.0  # from one drone's leaving a charger until the next has landed on it
FLIGHT_WEIGHT = 2.0  # a second in the air is also a second's charge to make up
LEAST_SPARE = 0.5
FLIES_ON_WITH = 75.0  # after a landing that was not for its battery
RETRY_S = 60.0  # after a hop that did not get there, and twice as long each time, since each costs battery


class Berth(NamedTuple):
    charger: int
    site: Point  # the charger itself, or where to wait for it
    spare: float  # the battery beyond the backstop's reserve, at the tightest point on the way to the charger


class Chargers:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet, site = fleet, fleet.scenario.map
        self.names = list(dict.fromkeys(site.chargers or ()))
        self.places = [site.landing_sites[name] for name in self.names]
        self._points = np.array(self.places)
        self.lines: list[list[int]] = [[] for _ in self.places]  # the first in each has the charger
        self.booked: dict[int, int] = {}  # by drone
        self._charged: set[int] = set()  # drones that have cleared a charger, and have not worked since
        self._stranded: set[int] = set()
        self._hops: dict[int, tuple[float, float]] = {}  # by drone: when it may try again, and the wait after that
        self._alarms: list[Event] = []
        self._hop_needs = functools.lru_cache(maxsize=10_000)(self._needs_to_hop)
        self.check_at_s = np.zeros(len(fleet.plans))  # for the rule that keeps a charger within reach

    def book(self, index: int, charger: int | None, first: bool = False) -> None:
        """In place of any other booking."""
        if self.booked.get(index) == charger and not first:
            return
        if (before := self.booked.pop(index, None)) is not None:
            self.lines[before].remove(index)
        if charger is not None:
            self.booked[index] = charger
            self.lines[charger].insert(0 if first else len(self.lines[charger]), index)
            self._charged.discard(index)

    def is_first(self, index: int) -> bool:
        return index in self.booked and self.lines[self.booked[index]][0] == index

    def at(self, place: Point) -> int | None:
        """The charger that a drone parked here is on."""
        within_m = ZONE_RADIUS_M + self._fleet.airspace.site.error
        return next((number for number, at in enumerate(self.places) if math.dist(at, place) <= within_m), None)

    def schedule(self) -> tuple[Floats, dict[int, float]]:
        """In how many seconds each charger will have served its line, and each drone in a line will be full."""
        fleet, free_s, full_s = self._fleet, np.zeros(len(self.lines)), {}
        performance = fleet.airspace.performance
        for charger, line in enumerate(self.lines):
            for index in line:
                way_s = math.dist(fleet.position(index), self.places[charger]) / performance.speed.item(index)
                charging_s = (100 - fleet.state.battery.item(index)) / performance.charge_rate.item(index)
                full_s[index] = max(free_s[charger], way_s + CHANGEOVER_S * (way_s > 1)) + charging_s
                free_s[charger] = full_s[index] + CHANGEOVER_S
        return free_s, full_s

    def berth(self, index: int, first: list[Stop], charger: int | None = None, taken: bool = False) -> Berth:
        """Where to land after these stops, so as to be charging soonest. If none is affordable, the nearest to it.

        With `taken`, it is where to wait should another drone get to the charger first.
        """
        fleet, place = self._fleet, first[-1][:2] if first else self._fleet.position(index)
        away_m = np.hypot(*(self._points - place).T)
        wished = [self.booked.get(index) if charger is None else charger]
        near = np.argsort(away_m, kind="stable")[:CHARGERS_WEIGHED].tolist()
        if not taken:
            way_s, free_s = away_m / fleet.airspace.performance.speed[index], self.schedule()[0]
            near.sort(key=lambda number: FLIGHT_WEIGHT * way_s[number] + max(0.0, free_s[number] - way_s[number]))
        tried = []
        for number in dict.fromkeys(number for number in (*([] if taken else wished), *near) if number is not None):
            direct = len(fleet.plans) == 1 or (not taken and self._is_open_to(index, number))
            for site in [self.places[number]] if direct else self._waiting_places(index, place, number)[:2]:
                tried.append(Berth(number, site, self._spare_by_way_of(index, first, site, number)))
                if tried[-1].spare >= fleet.thresholds.reserve * (1 if taken else 0.6):
                    return tried[-1]
        best = max(tried, key=lambda berth: berth.spare, default=None)
        if best is None or (best.spare < LEAST_SPARE and not taken):
            number = int(away_m.argmin())
            site = self._ground_beside(index, number, place)
            beside = Berth(number, site, self._spare_by_way_of(index, first, site, number))
            return beside if best is None or beside.spare >= LEAST_SPARE else best
        return best

    def spare_in_reach(self, index: int, first: list[Stop]) -> float:
        """What a drone would have to spare at a charger after these stops, even if it had to wait on the way."""
        return self.berth(index, first, taken=True).spare

    def call_for_charge(self, index: int, charger: int | None = None) -> None:
        """Book a charger and set off for it. A drone that can wait where it is parked does so."""
        fleet = self._fleet
        if index in self._stranded or (charger is None and index in self.booked and not fleet.plans.airborne[index]):
            return
        berth, here = self.berth(index, [], charger), self.at(fleet.position(index))
        if fleet.plans.airborne[index]:
            self.book(index, berth.charger)
            go_and_land(fleet, index, berth.site, Mode.DIVERT)
        elif here is not None:
            self.book(index, here, first=True)
        elif self._spare_by_way_of(index, [], self.places[berth.charger], berth.charger) < 0:
            self._strand(index)
        else:
            self.book(index, berth.charger)
            if self._moves_up(index, berth):
                fleet.lift_off(index, [fleet.landing_at(index, berth.site)])

    def move(self, index: int, charger: int) -> bool:
        """From the ground to a charger that is nearer to its work, or to one on the way if that is too far."""
        fleet, goal = self._fleet, self.places[charger]
        away_m = math.dist(fleet.position(index), goal) - 2 * ZONE_RADIUS_M
        nearer = [number for number, place in enumerate(self.places) if math.dist(place, goal) < away_m]
        for number in sorted(nearer, key=lambda number: math.dist(self.places[number], goal)):
            berth = self.berth(index, [], number)
            if berth.charger == number and berth.spare >= fleet.thresholds.reserve / 2:
                self.book(index, number)
                fleet.lift_off(index, [fleet.landing_at(index, berth.site)])
                return True
        return False

    def parking(self, index: int) -> Point | None:
        """The nearest free zone that is in no charger's way."""
        place = self._fleet.position(index)
        return next(iter(self._zones_apart(index, place)), None)

    def step(self) -> list[Event]:
        """Twice a second."""
        fleet, plans = self._fleet, self._fleet.plans
        for index, (is_ours, mode) in enumerate(
            zip(fleet.at_our_disposal().tolist(), plans.mode.tolist(), strict=True)
        ):
            if not is_ours:
                self.book(index, None)
            elif plans.airborne[index] or mode == Mode.TAKEOFF:
                self._follow_flight(index, mode)
            elif not plans.one_takeoff[index]:
                self._follow_parked(index)
        for charger, line in enumerate(self.lines):
            if line:
                self._serve(charger, line)
        alarms, self._alarms = self._alarms, []
        return alarms

    def _follow_flight(self, index: int, mode: float) -> None:
        """A drone with work left that is on its way down is going to charge."""
        fleet, last = self._fleet, self._fleet.last_stop(index)
        self._stranded.discard(index)
        if mode == Mode.LANDING:
            return
        if last is None or last.role != Role.ZONE or last.lands or fleet.plans.finished[index]:
            self.book(index, None)
            self._charged.discard(index)
        elif (charger := self.at(last[:2])) is not None:
            self.book(index, charger)
        elif fleet.plans.has_work[index] and index not in self.booked and not self._may_fly_on(index):
            self.book(index, self.berth(index, [last._replace(role=Role.WAYPOINT)]).charger)

    def _follow_parked(self, index: int) -> None:
        fleet, plans = self._fleet, self._fleet.plans
        if fleet.is_done_flying(index):
            fleet.set_mode(index, Mode.LANDED)
        if (charger := self.at(fleet.position(index))) is not None:
            if self.lines[charger][:1] != [index]:
                self.book(index, charger, first=True)
        elif index in self.booked:
            plans.idle_s[index] = 0  # a queue is no stall
        elif self._may_fly_on(index):
            plans.ready_battery[index] = 0
        elif plans.has_work[index] and not plans.finished[index] and index not in self._stranded:
            is_low = (
                fleet.state.battery[index] < plans.ready_battery[index] and fleet.state.mode.item(index) != Mode.IDLE
            )
            if is_low:
                self.call_for_charge(index)

    def _may_fly_on(self, index: int) -> bool:
        """If its work takes more after all, the rules call for a charge as it is about to lift off."""
        return index in self._charged or self._fleet.state.battery.item(index) >= FLIES_ON_WITH

    def _strand(self, index: int) -> None:
        self._stranded.add(index)
        name = self._fleet.scenario.drones[index].name
        message = f"{name} has too little battery to reach a charger"
        self._alarms.append(alarm(self._fleet.now_s, "STRANDED", message, name))

    def _serve(self, charger: int, line: list[int]) -> None:
        fleet, plans, index, place = self._fleet, self._fleet.plans, line[0], self.places[charger]
        mode, last = plans.mode.item(index), fleet.last_stop(index)
        if mode in (Mode.TAKEOFF, Mode.LANDING):
            return
        if not plans.airborne[index] and self.at(fleet.position(index)) == charger:
            self._tend(index, charger, is_awaited=len(line) > 1)
        elif last and last[:2] == place and plans.airborne[index]:
            return
        elif not self._is_open_to(index, charger):
            self._make_room(index, charger)
        elif fleet.spare_after(index, route := self._route_to(index, place)) < 0:
            if not plans.airborne[index]:  # it chooses again
                self.book(index, None)
        elif plans.airborne[index]:
            fleet.set_route(index, route)
        elif fleet.now_s >= (hop := self._hops.get(index, (0.0, RETRY_S)))[0]:
            self._hops[index] = fleet.now_s + hop[1], 2 * hop[1]
            fleet.lift_off(index, route)

    def _route_to(self, index: int, place: Point) -> list[Stop]:
        work = [stop for stop in self._fleet.remaining(index) if stop.role != Role.ZONE]
        return [*work, self._fleet.landing_at(index, place)]

    def _tend(self, index: int, charger: int, is_awaited: bool) -> None:
        """The drone that stands on a charger."""
        fleet, plans = self._fleet, self._fleet.plans
        self._hops.pop(index, None)
        is_full = fleet.state.battery[index] >= CHARGED
        about_to_leave = plans.has_work[index] and not (plans.grounded[index] or plans.finished[index])
        if is_awaited and (is_full or plans.finished[index]) and not about_to_leave:
            self._clear(index)
        elif fleet.state.mode.item(index) == Mode.IDLE and plans.grounded[index] and not is_full:
            fleet.lift_off(index, [fleet.landing_at(index, self.places[charger])])  # charging begins with a landing

    def _make_room(self, index: int, charger: int) -> None:
        """A drone that is parked too near a charger moves away. One that cannot be moved closes the charger."""
        plans = self._fleet.plans
        for other in np.flatnonzero(plans.parked).tolist():
            if other != index and self.obstructed_by(other) == charger:
                if plans.standing.item(other) == Standing.FLY and not plans.one_takeoff[other] and self._clear(other):
                    continue
                if self.booked.get(other) == charger:
                    self.book(other, charger, first=True)
                elif others := [number for number in range(len(self.places)) if number != charger]:
                    self.call_for_charge(index, min(others, key=lambda number: len(self.lines[number])))

    def _clear(self, index: int) -> bool:
        fleet, site = self._fleet, self.parking(index)
        site = site or self._ground_beside(index, self.booked.get(index, 0), fleet.pad(index))
        if fleet.spare_after(index, route := [fleet.landing_at(index, site)]) < fleet.thresholds.reserve:
            return False
        if self.at(fleet.position(index)) is not None:
            self.book(index, None)
            self._charged.add(index)
        fleet.lift_off(index, route)
        return True

    def _is_open_to(self, index: int, charger: int) -> bool:
        """Nobody is before it."""
        fleet, plans = self._fleet, self._fleet.plans
        if self.lines[charger][:1] not in ([], [index]):
            return False
        x, y = self.places[charger]
        claims = (np.hypot(plans.spot_x - x, plans.spot_y - y) < fleet.airspace.parked_gap_m) & (plans.has_spot == 1)
        claims[index] = False
        # One that is lifting off is gone by the time that another has lifted off too.
        return not (claims & ((plans.mode != Mode.TAKEOFF.value) | (plans.airborne[index] == 1))).any()

    def obstructed_by(self, index: int) -> int | None:
        """The charger that a drone is parked on, or too near to."""
        gaps_m = [math.dist(place, self._fleet.position(index)) for place in self.places]
        within_m = max(self._fleet.airspace.parked_gap_m, ZONE_RADIUS_M + self._fleet.airspace.site.error)
        return gaps_m.index(min(gaps_m)) if min(gaps_m) <= within_m else None

    def _moves_up(self, index: int, berth: Berth) -> bool:
        """From far away a drone flies to wait nearby, since the charger would stand idle during its way there."""
        place = self.places[berth.charger]
        gained_m = math.dist(self._fleet.position(index), place) - math.dist(berth.site, place)
        far_m = 2 * CHANGEOVER_S * self._fleet.airspace.performance.speed.item(index)
        return gained_m > far_m and berth.spare >= self._fleet.thresholds.reserve

    def _waiting_places(self, index: int, start: Point, charger: int) -> list[Point]:
        """Those that add least to the way first, and of equals the nearest to the charger."""
        place = self.places[charger]
        zones = {*self._zones_apart(index, place), *self._zones_apart(index, start)}
        return sorted(zones, key=lambda zone: (math.dist(start, zone) + 1.5 * math.dist(zone, place), zone))

    def _zones_apart(self, index: int, place: Point) -> list[Point]:
        """The nearest that are free, and leave every charger free."""
        fleet = self._fleet
        found = budget.free_zones_near(
            *place, ZONES_WEIGHED + len(self.places), index, fleet.zone_rows, *fleet.physics[:3]
        )
        zones = fleet.zones[found]
        # A drone claims its zone only once it has lifted off.
        rising = (
            fleet.last_stop(other)
            for other in np.flatnonzero(fleet.plans.mode == Mode.TAKEOFF.value).tolist()
            if other != index
        )
        taken = np.array([*self.places, *(stop[:2] for stop in rising if stop and stop.role == Role.ZONE)])
        apart = np.linalg.norm(zones[:, None] - taken, axis=2).min(axis=1) > fleet.airspace.parked_gap_m
        return [(x, y) for x, y in zones[apart][:ZONES_WEIGHED].tolist()]

    def _ground_beside(self, index: int, charger: int, towards: Point) -> Point:
        """Off site, which is better than to be stranded."""
        fleet, (x, y) = self._fleet, self.places[charger]
        radius_m = fleet.airspace.pad_gap_m + fleet.airspace.parked_gap_m
        angles = np.linspace(0, math.tau, 12, endpoint=False).tolist()
        ring = [(x + radius_m * math.cos(angle), y + radius_m * math.sin(angle)) for angle in angles]
        usable = (at for at in ring if fleet.router.ways.allows(at) and not fleet.airspace.cover_at(*at))
        free = (at for at in usable if fleet.is_free(index, at))
        return min(free, key=lambda at: math.dist(at, towards), default=fleet.position(index))

    def _spare_by_way_of(self, index: int, first: list[Stop], site: Point, charger: int) -> float:
        fleet, place = self._fleet, self.places[charger]
        if not first and fleet.plans.parked[index] and math.dist(site, fleet.position(index)) < ZONE_RADIUS_M:
            if site == place:
                return math.inf
            site = place  # it waits where it is
        spare = fleet.spare_after(index, [*first, fleet.landing_at(index, site)])
        return spare if site == place else spare - self._hop_needs(index, site, charger, fleet.router)

    def _needs_to_hop(self, index: int, site: Point, charger: int, router: Router) -> float:
        """Beyond the reserve for the landing at the site, most of which is not spent."""
        airspace, goal = self._fleet.airspace, self._fleet.landing_at(index, self.places[charger])
        physics, floor = airspace.physics(index), float(airspace.site.floor)
        unspent = contingency_cost(*site, floor, *physics) - landing_cost(*site, floor + 5, *physics)
        way = [goal.moved(site, Role.VIA), *router.connect(site, [goal], index)]
        return max(0.0, takeoff_cost(*site, *physics) + router.needs(index, way) - unspent)
