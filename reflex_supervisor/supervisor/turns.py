"""Where more drones want to fly than there is room for, they take turns, and wait for them on the ground.

A drone lifts off only while fewer than its limit of those whose routes meet its own are flying. There is no limit
until a jam cuts it, by up to half, and laps flown without delay raise it again. Routes that share a passage in which
two drones cannot pass are flown one at a time from the start.
"""

import functools
import math

import numpy as np
import shapely

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.journeys import hop_seconds
from reflex_supervisor.core.scenario import Point, Scenario
from reflex_supervisor.core.table import Ints
from reflex_supervisor.core.vocabulary import Mode
from reflex_supervisor.supervisor.plans import Plans, Stop
from reflex_supervisor.supervisor.routing import Router

JAM_S = 30.0  # without progress; also the least time between two cuts
FAILED_LAPS = 2  # that traffic has delayed and the battery has cut short; in a row, they count as a jam
FAILING_SHARE = 1 / 3  # of the drones whose routes meet
JAMS_KEPT = 0.85  # in mind after each easy lap, so that one bad spell does not ground a fleet for good


class Turns:
    def __init__(self, scenario: Scenario, airspace: Airspace, router: Router, plans: Plans) -> None:
        self._scenario, self._airspace, self._router, self._plans = scenario, airspace, router, plans
        self._meetings: dict[int, Ints] = {}
        self._limited_s, self._jams = np.full(len(plans), -math.inf), np.zeros(len(plans))
        self._single_file = self._meet_in_single_file() if scenario.map.fence and len(plans) > 1 else []
        self._limits = np.full(len(plans), math.inf)
        self._limits[self._single_file] = 1

    def are_taken(self, index: int) -> bool:
        return math.isfinite(self._limits[index])

    def is_up(self, index: int) -> bool:
        """Whether it is a drone's turn to begin a lap."""
        if not self.are_taken(index):
            return True
        plans, others = self._plans, self._meeting(index)
        mine = math.inf if plans.airborne[index] else plans.turn_s[index] + index / 1e4
        earlier = (plans.awaits_turn[others] == 1) & (plans.turn_s[others] + others / 1e4 < mine)
        return not earlier.any() and self._flying(others) + 1 <= self._limits[index]

    def is_awaited(self, index: int) -> bool:
        return self.are_taken(index) and not self._plans.finished[self._meeting(index)].all()

    def is_alone(self, index: int) -> bool:
        return not self._flying(self._meeting(index))

    def is_quiet(self, index: int) -> bool:
        others = self._meeting(index)
        return not (self._flying(others) or self._plans.awaits_turn[others].any())

    def passing(self, place: Point, within_m: float) -> list[int]:
        """The drones whose routes come this near."""
        return sorted(self._routes.query(shapely.Point(place), "dwithin", within_m).tolist())

    def note_jam(self, index: int, now_s: float) -> None:
        if now_s - self._limited_s[index] >= JAM_S:
            group = self._group(index)
            flying, stuck = self._flying(group), self._flying(group[self._plans.idle_s[group] > JAM_S / 3])
            self._limit(index, max(flying // 2, flying - max(1, stuck)), now_s)

    def note_failed_lap(self, index: int, now_s: float) -> None:
        """One drone's failures may only show that its own lap is tight, which is no reason to ground the others."""
        failed, group = self._plans.failed_laps, self._group(index)
        if failed[index] >= FAILED_LAPS and (failed[group] > 0).mean() >= FAILING_SHARE:
            self._limit(index, min(len(group), self._limits[index]) // 2, now_s)
            failed[group] = 0  # they say nothing of the new limit

    def note_easy_lap(self, index: int) -> None:
        if self.are_taken(index):
            group = self._group(index)
            self._limits[group] += 1 / np.maximum(1, self._jams[group]) ** 2  # more warily after many jams
            self._jams[group] *= JAMS_KEPT
            self._limits[group[self._limits[group] > len(group)]] = math.inf
            self._limits[self._single_file] = 1

    def _limit(self, index: int, most: float, now_s: float) -> None:
        group = self._group(index)
        self._limits[group] = np.minimum(self._limits[group], max(1, most))
        self._limited_s[group] = now_s
        self._jams[group] += 1

    def _group(self, index: int) -> Ints:
        return np.append(self._meeting(index), index)

    def _flying(self, drones: Ints) -> int:
        return int(np.count_nonzero((self._plans.airborne[drones] == 1) | (self._plans.mode[drones] == Mode.TAKEOFF)))

    def _meeting(self, index: int) -> Ints:
        if index not in self._meetings:
            near = self._routes.query(self._routes.geometries[index], "dwithin", self._airspace.flying_gap_m)
            self._meetings[index] = np.sort(near[near != index])
        return self._meetings[index]

    @functools.cached_property
    def _routes(self) -> shapely.STRtree:
        """Each drone's, from its pad and back."""
        lines = []
        for index, drone in enumerate(self._scenario.drones):
            stops = self._router.connect(drone.pad, [*self._router.lap(index), Stop(*drone.pad, 0)], index)
            lines.append(shapely.LineString([drone.pad, *(stop[:2] for stop in stops)]))
        return shapely.STRtree(lines)

    def _meet_in_single_file(self) -> list[int]:
        airspace = self._airspace
        site, performance, gap_m = airspace.site, airspace.performance.rows[0], airspace.flying_gap_m
        jump_s = hop_seconds(0.0, 0.0, 2 * gap_m, 0.0, performance, airspace.winds.rows[:0])
        if len(airspace.levels) > 1 and jump_s + site.lifetime_s < site.link_loss_s:
            return []
        roomy = self._router.ways.room_to_pass()
        narrow = [shapely.difference(route, roomy) for route in self._routes.geometries]
        drones, others = self._routes.query(narrow, "dwithin", gap_m)
        return sorted({*drones[drones != others].tolist(), *others[drones != others].tolist()})
