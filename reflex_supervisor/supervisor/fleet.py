"""The supervisor's picture of the fleet: the latest state, each drone's plan and route, and the edits made to them."""

import math
from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Mask, Row
from reflex_supervisor.core.timetable import DayClock
from reflex_supervisor.core.vocabulary import NOBODY, Mode, Standing
from reflex_supervisor.supervisor import budget, relief
from reflex_supervisor.supervisor.level_outlook import LevelOutlooks
from reflex_supervisor.supervisor.plans import Plans, Role, Stop, Stops, as_rows
from reflex_supervisor.supervisor.progress import CHARGED
from reflex_supervisor.supervisor.routing import Router
from reflex_supervisor.supervisor.tasks import Bookmark, Task, stops_left
from reflex_supervisor.supervisor.turns import Turns

if TYPE_CHECKING:
    from reflex_supervisor.supervisor.chargers import Chargers
    from reflex_supervisor.supervisor.dispatch.desk import JobDesk

TOLL_PER_MISSION_S = 0.5  # landing on a waypoint holds up the others that fly through it
FOREIGN_PAD_TOLL_S = 3.0
TIGHT_START_TOLL_S = 15.0  # for the zone that another drone's tight lap must begin from
UNHEARD_S = 2.0
_BOOKMARK = np.array([Plans.columns.index(name) for name in Bookmark._fields])


class Fleet:
    def __init__(self, info: RunInfo, avoids_wind: bool = True) -> None:
        self._avoids_wind = avoids_wind
        self.thresholds = info.settings.thresholds
        self.airspace = airspace = Airspace(info)
        self.now_s, self.clock = 0.0, DayClock()
        self.is_reviewing = True  # in every fifth tick
        drones = len(info.scenario.drones)
        self.state, self.plans = FleetState.zeros(drones), Plans.zeros(drones)
        self.routes = Stops.zeros(drones * 16).rows.reshape(drones, 16)
        self.level_outlooks = LevelOutlooks.zeros(drones)  # these two only where the model is in charge
        self.turns_on_offer: dict[int, tuple[Stop, float]] = {}  # where to wait for a shared stop, and until when
        self._stops: list[list[Stop]] = [[] for _ in range(drones)]
        # What the energy kernels end their arguments with.
        self.physics = (self.plans.rows, airspace.performance.rows, airspace.site, airspace.winds.rows)
        plans = self.plans
        plans.pad_x[:], plans.pad_y[:] = airspace.zones[:drones].T
        plans.ground_ahead[:] = [airspace.height_at(*drone.pad) for drone in info.scenario.drones]
        self.steady_spots = airspace.zones[:drones].astype(float)  # for `passages`
        plans.level[:], plans.ready_battery[:] = plans.ground_ahead + airspace.site.cruise, CHARGED
        plans.lowest[:], plans.highest[:] = (
            plans.ground_ahead + z for z in (airspace.site.floor, airspace.site.ceiling)
        )
        plans.followed_s[:], plans.work_end[:] = -math.inf, NOBODY
        plans.hold_until_s[:] = plans.spare[:] = plans.siding_rank[:] = math.inf
        plans.entry[:] = plans.exit[:] = plans.lap_end[:] = plans.decision[:] = plans.waits_for[:] = NOBODY
        plans.spot_x[:], plans.spot_y[:] = plans.pad_x, plans.pad_y
        plans.target_x[:], plans.target_y[:], plans.parked[:] = plans.pad_x, plans.pad_y, 1
        self.info, self.scenario = info, info.scenario
        self._assigned: dict[int, Task | None] = {}  # in place of a drone's own mission
        self.chargers: Chargers | None = None  # the supervisor sets both, where the scenario calls for them
        self.dispatch: JobDesk | None = None
        self.take_scenario(info)

    @property
    def day_s(self) -> float:
        """The time by which jobs, blockages and spells of wind go."""
        return self.clock.day_s(self.now_s)

    def take_scenario(self, info: RunInfo) -> None:
        """Everything that an amendment can change."""
        before, self.info, self.scenario = self.scenario, info, info.scenario
        airspace, plans, drones = self.airspace, self.plans, len(self.plans)
        airspace.constants.fenced[:] = info.scenario.map.is_fenced
        self.router = Router(info.scenario, airspace, avoids_wind=self._avoids_wind)
        self.turns = Turns(info.scenario, airspace, self.router, plans)
        self.zones = np.array([zone for zone in airspace.zones.tolist() if self.router.ways.allows(zone)])
        self.zone_rows = budget.Zones.at(self.zones).rows
        self.missions_through = users = Counter(
            point for drone in info.scenario.drones for point in info.scenario.route_of(drone)
        )
        self._tolls_s = np.array([TOLL_PER_MISSION_S * users[tuple(zone)] for zone in self.zones.tolist()])
        self._tolls_s[:drones] += FOREIGN_PAD_TOLL_S
        self.tight_starts = self.router.tight_starts(self.zones)
        self._tolls_s[list(self.tight_starts.values())] += TIGHT_START_TOLL_S
        plans.entry_x[:] = plans.entry_y[:] = plans.detour_battery[:] = 0
        for index, drone in enumerate(info.scenario.drones):
            if drone != before.drones[index] and index not in self._assigned:
                self.mark(index, Bookmark())
            self._take_task(index, self._assigned.get(index, self.router.tasks[index]))
            if drone.corridor:
                plans.entry_x[index], plans.entry_y[index] = info.scenario.route_of(drone)[drone.corridor.leg - 1]
                plans.detour_battery[index] = self.router.detour_battery(index)

    def task(self, index: int) -> Task | None:
        return self.router.tasks[index]

    def assign(self, index: int, task: Task | None, mark: Bookmark | None = None) -> tuple[Task | None, Bookmark]:
        """Returns what the drone had, to hand it back. In the air under no order, it turns to the new task at once."""
        plans, had = self.plans, (self.task(index), self.bookmark(index))
        self._assigned[index] = task
        if task and not task.number:
            del self._assigned[index]
        self._take_task(index, task)
        self.mark(index, mark or Bookmark())
        plans.finished[index] = plans.lap_end_planned[index] = plans.launch_at_s[index] = 0
        plans.epoch[index] += 1
        mode, work = plans.mode.item(index), self.work_left(index)
        if mode == Mode.TAKEOFF:
            self.set_route(index, work)
        elif plans.airborne[index] and mode != Mode.LANDING and plans.standing.item(index) == Standing.FLY:
            self.set_mode(index, Mode.MISSION if work else Mode.HOLD)
            self.set_route(index, work)
        elif mode == Mode.HOLD:
            self.set_route(index, work)
        elif mode == Mode.LANDED:
            self.set_mode(index, Mode.IDLE)
        return had

    def _take_task(self, index: int, task: Task | None) -> None:
        plans, self.router.tasks[index] = self.plans, task
        plans.task[index], plans.keeps_height[index] = (task.number, task.keeps_height) if task else (NOBODY, 0)
        plans.has_work[index] = bool(self.work_left(index))

    def bookmark(self, index: int) -> Bookmark:
        return Bookmark._make(self.plans.matrix[index].take(_BOOKMARK).tolist())

    def mark(self, index: int, mark: Bookmark) -> None:
        self.plans.matrix[index].put(_BOOKMARK, mark)
        self.plans.has_work[index] = bool(self.work_left(index))

    def work_left(self, index: int) -> list[Stop]:
        """Of this lap of its task."""
        return stops_left(task, self.bookmark(index)) if (task := self.task(index)) else []

    def drone(self, index: int) -> Row:
        return self.state.rows[index]

    def at_our_disposal(self) -> Mask:
        """The drones that are cleared to fly, whole, heard from, and in no pilot's hands."""
        plans, state = self.plans, self.state
        ours: Mask = (plans.standing == Standing.FLY.value) & (plans.followed_s > self.now_s - UNHEARD_S)
        ours &= (state.mode != Mode.CRASHED.value) & (state.piloted == 0)
        return ours

    def position(self, index: int) -> Point:
        return self.state.x.item(index), self.state.y.item(index)

    def height(self, index: int) -> float:
        """Above the terrain, and never below the floor."""
        return float(max(self.state.z.item(index) - self.state.ground.item(index), self.airspace.site.floor))

    def place(self, index: int) -> tuple[float, float, float]:
        """As the energy budgets take it."""
        return (*self.position(index), self.height(index))

    def target(self, index: int) -> Point:
        return self.plans.target_x.item(index), self.plans.target_y.item(index)

    def pad(self, index: int) -> Point:
        return self.scenario.drones[index].pad

    def zone(self, number: int) -> Point:
        return self.zones.item(number, 0), self.zones.item(number, 1)

    def stops_ahead(self, index: int) -> list[Stop]:
        step = int(self.plans.step[index])
        ahead = self._stops[index][step:]
        if ahead and (ahead[0].kept or ahead[0].wait_s):  # the kernels count off what is flown of it
            ahead[0] = Stop._make(self.routes[index, step].tolist())
        return ahead

    def last_stop(self, index: int) -> Stop | None:
        """Of its route, even once that is flown."""
        return next(reversed(self._stops[index]), None)

    def remaining(self, index: int) -> list[Stop]:
        """The stops ahead, without those that only lead around something."""
        return [stop for stop in self.stops_ahead(index) if stop.role >= Role.WAYPOINT]

    def set_route(self, index: int, stops: list[Stop], leads_there: bool = False) -> None:
        """A landing zone at its end is claimed; any earlier claim is given up. It ends at a task's first landing.

        With `leads_there`, the way as far as the first waypoint, zone or siding has been found already.
        """
        plans = self.plans
        if (last := next((number for number, stop in enumerate(stops) if stop.lands), None)) is not None:
            stops = [*stops[:last], stops[last]._replace(role=Role.ZONE)]
        found = leads_there and 1 + next(number for number, stop in enumerate(stops) if stop.role >= Role.SIDING)
        start = stops[found - 1][:2] if found else self.position(index)
        self._stops[index] = stops = [
            *self.router.on_the_terrain(stops[:found]),
            *self.router.connect(start, stops[found:], index),
        ]
        self.stop_making_way(index)
        plans.has_beyond[index] = 0
        plans.zone_in_doubt[index] = not leads_there and bool(stops) and stops[-1].role == Role.ZONE
        if len(stops) > self.routes.shape[1]:
            self.routes = np.concatenate([self.routes] * math.ceil(len(stops) / self.routes.shape[1]), axis=1)
        self.routes[index, : len(stops)] = as_rows(stops)
        roles = [stop.role for stop in stops]
        plans.step[index], plans.steps[index], plans.aimed[index], plans.assess_at_s[index] = 0, len(stops), 0, 0
        plans.entry[index] = roles.index(Role.ENTRY) if Role.ENTRY in roles else NOBODY
        plans.exit[index] = roles.index(Role.EXIT) if Role.EXIT in roles else NOBODY
        plans.lap_end[index] = next((number for number, stop in enumerate(stops) if stop.ends_lap), NOBODY)
        work = (
            number
            for number in reversed(range(len(stops)))
            if stops[number].lands or Role.WAYPOINT <= roles[number] < Role.ZONE
        )
        plans.work_end[index] = next(work, NOBODY)
        plans.blocked_within_m[index], plans.stuck_s[index] = math.inf, 0
        plans.hops[index] = lands = Role.ZONE in roles
        if lands:
            plans.hop_x[index], plans.hop_y[index] = stops[-1].x, stops[-1].y
        if plans.mode.item(index) != Mode.TAKEOFF:
            plans.has_spot[index] = lands
            if lands:
                plans.spot_x[index], plans.spot_y[index] = stops[-1].x, stops[-1].y

    def is_done_flying(self, index: int) -> bool:
        """Of a parked drone. Saying so ends its clearance, so one that may yet have to make room does not."""
        plans = self.plans
        if not plans.finished[index]:
            return False
        others_work = ((plans.finished == 0) & (plans.standing == Standing.FLY.value)).any()
        if others_work and not self.info.settings.link_kind.is_real and self._may_be_in_the_way(index):
            return False
        return not (self.chargers and self.chargers.obstructed_by(index) is not None and others_work)

    def _may_be_in_the_way(self, index: int) -> bool:
        passers = (
            self.turns.passing(self.position(index), self.airspace.parked_gap_m) if self.airspace.site.fenced else []
        )
        return self.turns.is_awaited(index) or not self.plans.finished[passers].all()

    def lift_off(self, index: int, route: list[Stop]) -> None:
        plans, first = self.plans, route[0]
        self.set_mode(index, Mode.TAKEOFF)
        self.set_route(index, route)
        height = self.stops_ahead(index)[0].height if first.kept else first.z + first.follows * self.state.ground[index]
        plans.level[index], plans.lap_end_planned[index], plans.grounded[index] = height, 0, 0
        plans.awaits_turn[index] = plans.walled_in[index] = 0
        # The height at which the takeoff ends.
        plans.chosen_level[index] = -math.inf if self._avoids_wind else min(height, plans.highest[index])

    def stop_making_way(self, index: int) -> None:
        self.plans.waits_for[index], self.plans.at_siding[index], self.plans.siding_rank[index] = NOBODY, 0, math.inf

    def set_mode(self, index: int, mode: Mode) -> None:
        plans = self.plans
        if mode not in (Mode.MISSION, Mode.HOLD):
            plans.epoch[index] += 1
            plans.consulted[index] = plans.slow_until_s[index] = plans.dodge_until_s[index] = 0
        if mode != Mode.HOLD:
            plans.hold_until_s[index] = math.inf
        plans.mode[index] = mode

    def landing_at(self, index: int, point: Point) -> Stop:
        transit, ground = self.router.transit(index), self.airspace.height_at(*point)
        z = max(transit.z, self.plans.level.item(index)) if transit.climbs and self.plans.airborne[index] else transit.z
        return Stop(*point, z, Role.ZONE, follows=transit.follows, ground=ground, climbs=transit.climbs)

    def look_over_the_ground(self) -> None:
        airspace = self.airspace
        if airspace.site.has_relief:
            relief.look_over(self.state.rows, self.plans.rows, self.routes, airspace.ground, *self.physics[1:3])

    def assess(self) -> None:
        """Refresh what each drone has to spare, where that is due."""
        reserve = float(self.thresholds.reserve)
        budget.assess(self.now_s, reserve, self.state.rows, self.routes, self.zone_rows, *self.physics)

    def spare_after(self, index: int, stops: list[Stop]) -> float:
        """The battery left beyond the backstop's reserve, at the tightest point of a route and its landing."""
        rows = as_rows(self.router.connect(self.position(index), stops, index))
        return self.plans.battery.item(index) - budget.plan_needs(
            index, self.drone(index), rows, self.zone_rows, *self.physics
        )

    def spent_on(self, index: int, stops: list[Stop]) -> float:
        drone, (_, performance, site, winds) = self.drone(index), self.physics
        rows = as_rows(self.router.connect(self.position(index), stops, index))
        speed = math.hypot(drone.vx, drone.vy)
        return budget.route_budget(
            drone.x, drone.y, drone.z - drone.ground, speed, rows, performance[index], site, winds
        )[0]

    def is_free(self, index: int, point: Point) -> bool:
        return budget.is_free(*point, index, *self.physics[:3])

    def free_zones(self, index: int, most: int, near: Point | None = None) -> list[Point]:
        """Nearest first."""
        found = budget.free_zones_near(*(near or self.position(index)), most, index, self.zone_rows, *self.physics[:3])
        return [self.zone(number) for number in found]

    def nearest_zone(self, index: int) -> Point | None:
        return next(iter(self.free_zones(index, 1)), None)

    def cheapest_zone(self, index: int, place: tuple[float, float, float]) -> Point | None:
        number = budget.cheapest_zone(*place, index, self.zone_rows, *self.physics)[0]
        return None if number == NOBODY else self.zone(number)

    def best_zone(
        self, index: int, place: tuple[float, float, float], battery: float, lap_needs: float
    ) -> Point | None:
        """To recharge between `place`, where `battery` may be spent, and the next lap."""
        restart, tolls_s = np.array(lap[0][:2] if (lap := self.router.lap(index)) else place[:2]), self._tolls_s.copy()
        tolls_s[index] -= FOREIGN_PAD_TOLL_S
        if index in self.tight_starts:
            tolls_s[self.tight_starts[index]] -= TIGHT_START_TOLL_S
        number = budget.best_zone(
            np.array(place), battery, restart, lap_needs, index, self.zone_rows, tolls_s, *self.physics
        )
        return None if number == NOBODY else self.zone(number)
