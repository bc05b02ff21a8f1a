"""Lays `jobs` days out as the arrays of `quick_days`, and plays many of them side by side."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.energy import calm_drain, stop_seconds
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.scenario import CircleBlockage, Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.table import Floats, Ints, Mask, Rows, Table
from reflex_supervisor.core.vocabulary import NOBODY
from reflex_supervisor.core.work_facts import WORK_COLUMNS
from reflex_supervisor.models.learned.features import Numbers
from reflex_supervisor.models.learned.work_features import work_rows
from reflex_supervisor.scenarios.jobs_day import DAY_S, generate_jobs_day
from reflex_supervisor.supervisor.choices.work_facts import MOST_OFFERS
from reflex_supervisor.supervisor.dispatch.desk import DELAY_ALLOWANCE
from reflex_supervisor.supervisor.dispatch.tariff import Tariff
from reflex_supervisor.training import quick_days
from reflex_supervisor.training.fitting import Groups
from reflex_supervisor.training.quick_days import CRITIC_FEATURES, SPELL_S, Days, QuickDrones, QuickJobs

MEAN_DELAY_S = 1.2  # what traffic and wind add to a job


class QuickDay(NamedTuple):
    drones: QuickDrones
    jobs: QuickJobs  # a job's value is in mean jobs
    work: Floats
    places: Floats
    blocked: Ints
    margin: float


class Played(NamedTuple):
    """Every choice of a batch of days, step after step."""

    rows: Numbers
    counts: Ints
    choices: Ints
    shares: Numbers  # that the choice had
    prospects: Numbers
    is_live: Mask  # by step and day, as are:
    times_s: Floats
    rewards: Floats


def lay_out(size_and_seed: tuple[int, int]) -> QuickDay:
    scenario, settings = generate_jobs_day(*size_and_seed), Settings()
    calm = scenario.model_copy(update={"map": scenario.map.model_copy(update={"wind_zones": ()})})
    airspace, margin = Airspace(describe_run(calm, settings)), settings.thresholds.reserve + DELAY_ALLOWANCE
    tariff, drones = Tariff(calm, airspace, margin), []
    for drone, number in zip(scenario.drones, tariff.kind_of.tolist(), strict=True):
        kind, own = tariff.kinds[number], tariff.kinds[number].performance
        drones.append(
            {name: own[name] for name in ("speed", "hover_drain", "charge_rate")}
            | {"kind": number, "keeps": kind.keeps, "takeoff_s": kind.takeoff_s, "landing_s": kind.landing_s}
            | {"drain": calm_drain(own.speed, own), "stop_s": stop_seconds(own.speed, own), "charger": NOBODY}
            | {"x": drone.pad[0], "y": drone.pad[1], "battery": drone.battery, "on_ground": 1}
        )
    terms = np.array([(job.at_s, job.due_s, job.value) for job in tariff.jobs])
    terms[:, 2] /= terms[:, 2].mean()
    parking = airspace.zones[np.linalg.norm(airspace.zones[:, None] - tariff.refuges, axis=2).min(axis=1) > 1]
    zones = parking[np.linalg.norm(tariff.ends[:, None] - parking, axis=2).argmin(axis=1)]
    touches, blocked = _blockages(scenario)
    jobs = QuickJobs(np.column_stack((terms, tariff.starts, tariff.ends, zones, touches, np.zeros((len(terms), 2)))))
    (seconds, battery), homing = tariff.work(np.arange(len(terms)))
    return QuickDay(
        QuickDrones.of(*drones), jobs, np.array((seconds, battery, homing)).T, tariff.refuges, blocked, margin
    )


def _blockages(scenario: Scenario) -> tuple[Ints, Ints]:
    """As bits: those that touch each job, and those in force in each SPELL_S."""
    routes = [np.array(scenario.route_of(job)) for job in scenario.jobs or ()]
    touches, blocked = np.zeros(len(routes), np.int64), np.zeros(round(DAY_S / SPELL_S) + 1, np.int64)
    for bit, area in enumerate(scenario.map.blockages):
        assert isinstance(area, CircleBlockage), "`jobs` draws no other"
        touches |= np.array([np.hypot(*(route - area.centre).T).min() <= area.radius for route in routes]) << bit
        for from_s, until_s in area.during:
            blocked[round(from_s / SPELL_S) : round(until_s / SPELL_S)] |= 1 << bit
    return touches, blocked


def varied(day: QuickDay, rng: np.random.Generator, is_unusual: bool) -> QuickDay:
    """Another day on the same site. An unusual one has less work, or batteries that last longer."""
    kept = np.flatnonzero(rng.random(len(day.jobs)) < (rng.uniform(0.05, 1) if is_unusual else 1))
    at_s = (day.jobs.at_s[kept] + rng.uniform(0, DAY_S)) % DAY_S
    jobs, work, drones = QuickJobs(day.jobs.matrix[kept := kept[at_s.argsort()]]), day.work[kept], day.drones.copy()
    jobs.at_s[:], jobs.due_s[:] = np.sort(at_s), np.minimum(np.sort(at_s) + jobs.due_s - jobs.at_s, DAY_S)
    jobs.delay_s[:] = rng.exponential(MEAN_DELAY_S, len(jobs))
    drones.battery[:] = rng.permutation(drones.battery)
    if is_unusual:
        thrift = min(1.0, rng.uniform(0.1, 1.6))
        for costs in drones.drain, drones.hover_drain, work[..., 1:]:
            costs *= thrift
        drones.keeps[:] = day.margin + thrift * (drones.keeps - day.margin)
        drones.charge_rate[:] *= thrift * rng.uniform(0.7, 3)
        jobs.due_s[:] = np.minimum(jobs.due_s + rng.choice([0, 0, DAY_S]), DAY_S)
    return day._replace(drones=drones, jobs=jobs, work=work)


def play(batch: Sequence[QuickDay], policy: Callable[[Numbers, Groups], tuple[Ints, Numbers]]) -> Played:
    """`policy` gives each choice, and the share that it had."""
    sizes = (
        {"drones": len(day.drones), "jobs": len(day.jobs), "chargers": len(day.places), "margin": day.margin}
        for day in batch
    )
    days = Days.of(*({"end_s": DAY_S, **size} for size in sizes))
    fleets, jobs = _stacked_rows([day.drones for day in batch]), _stacked_rows([day.jobs for day in batch])
    work, places, blocked = (_stacked([getattr(day, part) for day in batch]) for part in ("work", "places", "blocked"))
    facts, numbers = (
        np.zeros((len(batch), MOST_OFFERS, len(WORK_COLUMNS))),
        np.zeros((len(batch), MOST_OFFERS), np.int64),
    )
    counts, prospects, steps = (
        np.zeros(len(batch), np.int64),
        np.zeros((len(batch), CRITIC_FEATURES)),
        list[tuple[Any, ...]](),
    )
    while True:
        quick_days.advance(days.rows, fleets, jobs, work, places, blocked, facts, numbers, counts, prospects)
        if not (is_live := counts > 0).any():
            return Played._make(np.concatenate(part) for part in zip(*steps, strict=True))
        rows = work_rows(facts[np.arange(MOST_OFFERS) < counts[:, None]])
        choices, rewards = np.full(len(batch), NOBODY), np.zeros(len(batch))
        choices[is_live], shares = policy(rows, Groups(counts[is_live]))
        quick_days.choose(days.rows, fleets, jobs, places, facts, numbers, choices, rewards)
        seen = prospects[is_live].astype(np.float32)
        steps.append((rows, counts[is_live], choices[is_live], shares, seen, [is_live], [days.now_s.copy()], [rewards]))


def _stacked(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """With zeros after the shorter ones."""
    stack = np.zeros((len(arrays), *np.max([array.shape for array in arrays], axis=0)), arrays[0].dtype)
    for layer, array in zip(stack, arrays, strict=True):
        layer[tuple(map(slice, array.shape))] = array
    return stack


def _stacked_rows(tables: Sequence[Table]) -> Rows:
    stack = _stacked([table.matrix for table in tables])
    return type(tables[0])(stack.reshape(-1, stack.shape[2])).rows.reshape(stack.shape[:2])
