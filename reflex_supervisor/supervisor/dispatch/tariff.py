"""Quick estimates of what jobs and the ways between them cost each kind of drone, in the wind that blows now.

They take every way for straight. What is chosen by them is priced again along its real route before it is flown.
"""

import itertools
from typing import NamedTuple

import numpy as np

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.energy import calm_drain, contingency_cost, landing_seconds, leg_cost, stop_seconds
from reflex_supervisor.core.scenario import Point, Scenario
from reflex_supervisor.core.table import Floats, Ints, Row
from reflex_supervisor.core.timetable import Weather

QUEUEING_S = 28.0  # of hovering, beside the takeoff: what a wait for a charger usually adds


class Cost(NamedTuple):
    seconds: Floats
    battery: Floats


class DroneKind(NamedTuple):
    """Drones of one airframe."""

    airframe: str | None
    example: int  # one of them
    performance: Row
    takeoff_s: float
    landing_s: float
    queueing: float  # the battery that a wait for a charger costs
    keeps: float  # battery with which it must arrive over a charger


class Tariff:
    def __init__(self, scenario: Scenario, airspace: Airspace, margin: float) -> None:
        self._airspace, self._weather, self._scenario = airspace, Weather(scenario.map, airspace), scenario
        self._winds = airspace.winds.rows
        examples = {drone.airframe: index for index, drone in enumerate(scenario.drones) if drone.takes_jobs}
        self.kinds = [self._kind(airframe, index, margin) for airframe, index in examples.items()]
        numbers = {airframe: number for number, airframe in enumerate(examples)}
        self.kind_of = np.array([numbers.get(drone.airframe, 0) for drone in scenario.drones])
        self.charge_rates = np.array([kind.performance.charge_rate for kind in self.kinds])
        chargers = [scenario.map.landing_sites[name] for name in dict.fromkeys(scenario.map.chargers or ())]
        self.refuges: Floats = np.array(chargers) if chargers else airspace.zones  # where a battery is filled
        self.starts, self.ends = np.empty((0, 2)), np.empty((0, 2))
        self._work = np.empty((0, len(self.kinds), 3))
        self.in_parts = np.empty((0, len(self.kinds)), np.bool_)  # by job and kind: it takes several batteries
        self.take_jobs(scenario)

    def take_jobs(self, scenario: Scenario) -> None:
        self._scenario, self.jobs = scenario, scenario.jobs or ()
        routes = [scenario.route_of(job) for job in self.jobs[len(self.starts) :]]
        self.starts = np.vstack((self.starts, *(route[0] for route in routes)))
        self.ends = np.vstack((self.ends, *(route[-1] for route in routes)))
        self._work = np.concatenate((self._work, np.full((len(routes), len(self.kinds), 3), np.nan)))
        self.in_parts = np.concatenate((self.in_parts, np.zeros((len(routes), len(self.kinds)), np.bool_)))

    def follow_wind(self, now_s: float, open_jobs: set[int]) -> None:
        if (winds := self._weather.winds_at(now_s)) is not self._winds:
            jobs = list(open_jobs)
            self._winds, self._work[jobs] = winds, np.where(np.isinf(self._work[jobs]), np.inf, np.nan)

    def refuge_near(self, place: Point | Floats) -> Point:
        x, y = self.refuges[np.hypot(*(self.refuges - place).T).argmin()].tolist()
        return x, y

    def rule_out(self, job: int, kind: int) -> None:
        self._work[job, kind, :2] = np.inf

    def legs(self, kind: int, starts: Floats, goals: Floats) -> Cost:
        """From rest at each start to rest at each goal: `leg_cost` for all pairs at once."""
        own, way = self.kinds[kind].performance, goals - starts[:, None]
        speed, distance = float(own.speed), np.hypot(way[..., 0], way[..., 1])
        seconds, drain = distance / speed, calm_drain(speed, own)
        stop_s = np.minimum(seconds, stop_seconds(speed, own))
        seconds, battery = seconds + stop_s, seconds * drain + stop_s * own.hover_drain
        way[way == 0] = 1e-9
        for west, south, east, north, speed_limit, drain_factor, *_ in self._winds.tolist():
            first, second = ((np.array(corner) - starts)[:, None] / way for corner in ((west, south), (east, north)))
            enters, leaves = np.minimum(first, second).max(axis=2), np.maximum(first, second).min(axis=2)
            inside = distance * np.maximum(0.0, np.minimum(leaves, 1.0) - np.maximum(enters, 0.0))
            slowed = min(speed, speed_limit)
            seconds += inside * (1 / slowed - 1 / speed)
            battery += inside * (drain_factor * calm_drain(slowed, own) / slowed - drain / speed)
        return Cost(seconds, battery)

    def work(self, jobs: Ints) -> tuple[Cost, Floats]:
        """By kind and job: from its first step to its last, and the battery for the way on to a charger.

        Infinite for a kind that cannot do the job.
        """
        for row, kind in np.argwhere(np.isnan(self._work[jobs, :, 2])).tolist():
            job, own = jobs[row], self.kinds[kind].performance
            (x, y), refuge = self.ends[job], self.refuge_near(self.ends[job])
            self._work[job, kind, 2] = leg_cost(x, y, *refuge, own.speed, own, self._winds)[1]
            if np.isnan(self._work[job, kind, 0]):
                self._work[job, kind, :2] = self._flying(job, self.kinds[kind])
        seconds, battery, homing = self._work[jobs].T
        return Cost(seconds, battery), homing

    def _flying(self, number: int, kind: DroneKind) -> tuple[float, float]:
        job, own = self.jobs[number], kind.performance
        if job.airframe not in (None, kind.airframe):
            return np.inf, np.inf
        steps = self._scenario.steps_of(job)
        hovering_s = sum(kind.landing_s + kind.takeoff_s if step.land else step.wait_s for step in steps)
        seconds, battery = sum(step.wait_s for step in steps if step.land), 0.0
        for (start, goal), step in zip(itertools.pairwise(self._scenario.route_of(job)), steps[1:], strict=True):
            speed = min(step.speed or own.speed, own.speed)
            leg_s, spent = leg_cost(*start, *goal, speed, own, self._winds)
            seconds, battery = seconds + leg_s, battery + spent
            hovering_s += min(leg_s, stop_seconds(speed, own))
        return seconds + hovering_s, battery + hovering_s * own.hover_drain

    def _kind(self, airframe: str | None, index: int, margin: float) -> DroneKind:
        own, site, winds = self._airspace.physics(index)
        takeoff_s = float((site.floor - site.ground) / own.climb + own.takeoff_s)
        landing_s, may_queue = landing_seconds(site.floor, own, site), bool(self._scenario.map.chargers)
        keeps = margin + contingency_cost(0.0, 0.0, site.floor, own, site, winds[:0])
        queueing = (takeoff_s + QUEUEING_S) * own.hover_drain if may_queue and len(self._scenario.drones) > 1 else 0.0
        return DroneKind(airframe, index, own, takeoff_s, landing_s, queueing, keeps + queueing)
