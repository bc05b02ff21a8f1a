"""An upper bound on a day's value, for a dispatcher that knew every job in advance.

It is the optimum of a linear programme in which drones pass from job to job, within the fleet's time and the
chargers'. Every cost in it is the least possible: straight ways, no wind, blockage, traffic, reserve or trip to a
charger, and a job may be shared out. So no dispatcher can earn more, and none will earn as much.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Job
from reflex_supervisor.core.table import Floats, Row

MOST_JOBS = 600
WAYS_KEPT = 25  # into each job; one more, as cheap as the cheapest of the rest, stands for those
PERIODS = 8
FROM_A_PAD, FROM_ANYWHERE = -1, -2


class _Ways(NamedTuple):
    """The programme's variables: a kind of drone comes to a job from the one before, and does it."""

    kind: Floats
    job: Floats
    before: Floats
    approach_s: Floats
    flying_s: Floats  # with the approach
    charging_s: Floats
    taken_s: Floats  # the flight, and any wait for the job to come out


def hindsight_bound(info: RunInfo, jobs: Sequence[Job], day_s: float) -> float | None:
    """None for more than MOST_JOBS."""
    scenario, airspace = info.scenario, Airspace(info)
    jobs = [job for job in jobs if job.at_s < day_s]
    crews: dict[str | None, list[int]] = {}
    for index, drone in enumerate(scenario.drones):
        if drone.takes_jobs:
            crews.setdefault(drone.airframe, []).append(index)
    if len(jobs) > MOST_JOBS:
        return None
    windows = np.array([(job.at_s, min(job.due_s or day_s, day_s)) for job in jobs]).reshape(-1, 2)
    found = [
        way for kind, crew in enumerate(crews.values()) for way in _ways(info, airspace, jobs, windows, kind, crew)
    ]
    if not found:
        return 0.0
    ways = _Ways(*np.array(found).T)
    job, columns = ways.job.astype(int), np.arange(len(found))
    states, follows = len(crews) * len(jobs), ways.before >= 0
    once = sparse.coo_array((np.ones(len(job)), (job, columns)), (len(jobs), len(job)))
    arrives = sparse.coo_array((np.ones(len(job)), (ways.kind * len(jobs) + job, columns)), (states, len(job)))
    left = (ways.kind * len(jobs) + ways.before)[follows].astype(int)
    leaves = sparse.coo_array((np.ones(len(left)), (left, columns[follows])), (states, len(job)))
    rows, limits = zip(*_capacities(info, airspace, list(crews.values()), ways, windows[job], day_s), strict=True)
    matrix = sparse.vstack((once, leaves - arrives, sparse.coo_array(np.array(rows))))
    values = np.array([one.value for one in jobs])[job]
    return float(-linprog(-values, matrix, [*np.ones(len(jobs)), *np.zeros(states), *limits]).fun)


def _capacities(
    info: RunInfo, airspace: Airspace, crews: list[list[int]], ways: _Ways, windows: Floats, day_s: float
) -> list[tuple[Floats, float]]:
    """For each stretch of the day, over the jobs that must be done within it."""
    scenario, rates, limits = info.scenario, airspace.performance.charge_rate, []
    chargers = None if scenario.map.chargers is None else len(set(scenario.map.chargers))
    for from_s, until_s in itertools.combinations(np.linspace(0, day_s, PERIODS + 1).tolist(), 2):
        within, stored_s = (windows[:, 0] >= from_s) & (windows[:, 1] <= until_s + 1e-6), 0.0
        early_s = ways.approach_s.max() * (from_s > 0)  # the way to a first job may lie before the stretch
        for kind, crew in enumerate(crews):
            own, time_s = within & (ways.kind == kind), len(crew) * (until_s - from_s + early_s)
            full_s = sum((100 if from_s else scenario.drones[index].battery) / rates[index] for index in crew)
            full_s += len(crew) * early_s * (ways.charging_s / np.maximum(ways.flying_s, 1)).max()
            limits += [(own * ways.flying_s, time_s), (own * (ways.flying_s + ways.charging_s), time_s + full_s)]
            if from_s == 0:
                limits += [(own * ways.taken_s, time_s), (own * (ways.before == FROM_A_PAD), len(crew))]
            stored_s += full_s
        if chargers is not None:
            limits.append((within * ways.charging_s, chargers * (until_s - from_s) + stored_s))
    return limits


def _ways(
    info: RunInfo, airspace: Airspace, jobs: list[Job], windows: Floats, kind: int, crew: list[int]
) -> list[tuple[float, ...]]:
    scenario, own = info.scenario, airspace.performance.rows[crew[0]]
    able = [at for at, job in enumerate(jobs) if job.airframe in (None, scenario.drones[crew[0]].airframe)]
    routes, slack_m = (
        [scenario.route_of(jobs[at]) for at in able],
        2 * (airspace.site.arrival_radius + airspace.site.error),
    )
    works = np.array([_work(info, jobs[at], own, slack_m) for at in able]).reshape(-1, 2)
    ends, (at_s, due_s) = np.array([route[-1] for route in routes]), windows[able].T
    pads, found = np.array([scenario.drones[index].pad for index in crew]), []

    def way(number: int, before: int, away_m: float, span_s: float) -> tuple[float, ...]:
        (work_s, battery), approach_s = works[number], away_m / own.speed
        battery += approach_s * own.hover_drain + away_m * own.distance_drain
        costs = approach_s, approach_s + work_s, battery / own.charge_rate, max(approach_s, span_s) + work_s
        return kind, able[number], before, *costs

    for number, route in enumerate(routes):
        latest_s = due_s[number] - works[number, 0]
        if latest_s < at_s[number]:
            continue
        from_pad_m = max(0.0, np.hypot(*(pads - route[0]).T).min() - slack_m)
        if from_pad_m / own.speed <= latest_s:
            found.append(way(number, FROM_A_PAD, from_pad_m, at_s[number]))
        away_m = np.maximum(0, np.hypot(*(ends - route[0]).T) - slack_m)
        span_s = np.maximum(away_m / own.speed, at_s[number] - due_s)
        possible = (at_s + works[:, 0] + away_m / own.speed <= latest_s) & (np.arange(len(able)) != number)
        ranked = np.flatnonzero(possible)[np.argsort(span_s[possible])]
        recent, older = (
            ranked[(at_s[number] - due_s[ranked] > away_m[ranked] / own.speed) == waits] for waits in (0, 1)
        )
        found += [way(number, able[before], away_m[before], span_s[before]) for before in recent[:WAYS_KEPT]]
        found += [way(number, able[before], away_m[before], span_s[before]) for before in older[:WAYS_KEPT]]
        for rest in filter(len, (recent[WAYS_KEPT:], older[WAYS_KEPT:])):
            found.append(way(number, FROM_ANYWHERE, away_m[rest].min(), span_s[rest].min()))
    return found


def _work(info: RunInfo, job: Job, own: Row, slack_m: float) -> tuple[float, float]:
    """The least seconds and battery from a job's first step to its last."""
    steps, route = info.scenario.steps_of(job), info.scenario.route_of(job)
    hovering_s, metres = sum(step.wait_s for step in steps if not step.land), 0.0
    for (start, goal), (before, step) in zip(itertools.pairwise(route), itertools.pairwise(steps), strict=True):
        speed, way_m = min(step.speed or own.speed, own.speed), max(0.0, math.dist(start, goal) - slack_m)
        stops = (before.wait_s > 0 and step.wait_s > 0) and way_m >= speed * speed / own.acceleration
        hovering_s, metres = hovering_s + way_m / speed + stops * speed / own.acceleration, metres + way_m
    landed_s = sum(step.wait_s for step in steps if step.land)
    return hovering_s + landed_s, hovering_s * own.hover_drain + metres * own.distance_drain
