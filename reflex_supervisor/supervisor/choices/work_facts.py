"""Works out the facts of `core.work_facts`, for the supervisor's requests and for training's quick days alike."""

import math

import numpy as np

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.geometry import length
from reflex_supervisor.core.table import Floats, Ints, Row, Rows, Table
from reflex_supervisor.core.vocabulary import Action
from reflex_supervisor.core.work_facts import CHARGE, JOB, STAY, WORK_COLUMNS, WORK_STATE

MOST_CHARGERS = sum(action.startswith("CHARGE_AT_") for action in Action)
MOST_JOBS = sum(action.startswith("TAKE_JOB_") for action in Action)
MOST_OFFERS = 1 + MOST_CHARGERS + MOST_JOBS
NEARLY_EMPTY, NEARLY_FULL = 35.0, 97.0  # a drone is asked just before it would have to clear its charger
WORK_REMINDER_S = 15.0  # how often a parked drone is asked otherwise
SHORTEST_DAY_S = 120.0  # a rate of jobs counts over at least this long
NEVER_S = 9999.0  # no time is told as longer
_OWN, _DRAIN, _CHARGE_RATE = map(WORK_STATE.index, ("open_jobs", "drain_per_minute", "charge_per_minute"))
_KIND, _SECONDS, _BATTERY, _WAIT, _NEAREST, _NEXT_VALUE, _NEXT_BATTERY, *_MORE = range(
    len(WORK_STATE), len(WORK_COLUMNS)
)
_RIVALS, _RIVAL_LATER, _VALUE, _SLACK, _SPARE, _HOMING, _SOONEST, _RIVAL_SAVES = _MORE


class Workers(Table):
    """Each as it will be when it is next free."""

    x: Floats
    y: Floats
    free_s: Floats
    battery: Floats
    on_ground: Floats


class OpenJobs(Table):
    """As the drone that chooses would fly them."""

    value: Floats
    due_s: Floats
    start_x: Floats
    start_y: Floats
    end_x: Floats
    end_y: Floats
    work_s: Floats  # from its first step to its last; infinite if it may not
    work_battery: Floats
    homing: Floats  # the battery from its end to a charger
    slack_s: Floats
    spare: Floats


class ChargerViews(Table):
    """As the drone that chooses sees them."""

    x: Floats
    y: Floats
    free_s: Floats  # when it will have served its line
    seconds: Floats
    battery: Floats
    is_offered: Floats


@kernel
def _what_follows(
    x: float, y: float, at_s: float, battery: float, done: int, jobs: Rows, speed: float, drain: float
) -> tuple[float, float, float]:
    """The way to the nearest other job; and the value and battery of the one that pays best for `battery`."""
    nearest_s, value, cost = NEVER_S, 0.0, 0.0
    for number in range(len(jobs)):
        job = jobs[number]
        if number != done and math.isfinite(job.work_s):
            way_s = length(job.start_x - x, job.start_y - y) / speed
            nearest_s, spent = min(nearest_s, way_s), way_s * drain + job.work_battery + 0.1
            fits = at_s + way_s + job.work_s <= job.due_s and spent + job.homing <= battery
            if fits and (cost == 0 or job.value * cost > value * spent):
                value, cost = job.value, spent
    return nearest_s, value, cost


@kernel
def _nearest(x: float, y: float, chargers: Rows) -> tuple[int, float]:
    nearest, least_m = 0, math.inf
    for number in range(len(chargers)):
        away_m = length(chargers[number].x - x, chargers[number].y - y)
        if away_m < least_m:
            nearest, least_m = number, away_m
    return nearest, least_m


@kernel
def _least(keys: Floats, most: int) -> Ints:
    """The places of the least that are finite, in their own order."""
    keys, places = keys.copy(), np.flatnonzero(np.isfinite(keys))
    for _ in range(len(places) - most):
        keys[places[keys[places].argmax()]] = -math.inf
    return places[np.isfinite(keys[places])]


@kernel
def _fill_state(own: Floats, workers: Rows, jobs: int, chargers: Rows, facts: Floats) -> None:
    for column in range(_OWN):
        facts[column] = own[column]
    facts[_OWN] = jobs
    for worker in workers:
        facts[_OWN + 1] += worker.battery / len(workers)
        facts[_OWN + 2] += (worker.battery < NEARLY_EMPTY) / len(workers)
    for charger in chargers:
        facts[_OWN + 3] += charger.free_s / len(chargers)
        facts[_OWN + 4] += (charger.free_s == 0) / len(chargers)


@kernel
def _fill_charger(number: int, row: int, workers: Rows, chargers: Rows, speed: float, offer: Floats) -> None:
    charger = chargers[number]
    offer[_SECONDS], offer[_BATTERY] = charger.seconds, charger.battery
    offer[_WAIT] = max(0.0, charger.free_s - charger.seconds)
    for other in range(len(workers)):
        worker = workers[other]
        if other != row and not worker.on_ground and worker.battery < NEARLY_EMPTY + 10:
            nearest, away_m = _nearest(worker.x, worker.y, chargers)
            later_s = worker.free_s + away_m / speed - charger.seconds
            if nearest == number:
                offer[_RIVAL_LATER] = min(offer[_RIVAL_LATER], later_s) if offer[_RIVALS] else later_s
                offer[_RIVALS] += 1


@kernel
def _fill_job(job: Row, row: int, done_s: Floats, spent: Floats, chargers: Rows, speed: float, offer: Floats) -> None:
    own_s, (nearest, away_m) = done_s[row], _nearest(job.end_x, job.end_y, chargers)
    offer[_SECONDS], offer[_BATTERY] = own_s, spent[row]
    offer[_WAIT], offer[_SOONEST] = max(0.0, chargers[nearest].free_s - own_s - away_m / speed), NEVER_S
    offer[_VALUE], offer[_SLACK] = job.value, min(job.slack_s, NEVER_S)
    offer[_SPARE], offer[_HOMING] = job.spare, job.homing
    for charger in chargers:
        way_s = length(charger.x - job.end_x, charger.y - job.end_y) / speed
        offer[_SOONEST] = min(offer[_SOONEST], max(way_s, charger.free_s - own_s))
    for other in range(len(done_s)):
        if other != row and math.isfinite(done_s[other]):
            if offer[_RIVALS] == 0 or spent[row] - spent[other] > offer[_RIVAL_SAVES]:
                offer[_RIVAL_SAVES], offer[_RIVAL_LATER] = spent[row] - spent[other], done_s[other] - own_s
            offer[_RIVALS] += 1


@kernel
def fill_facts(
    own: Floats,
    row: int,
    workers: Rows,
    done_s: Floats,
    spent: Floats,
    jobs: Rows,
    chargers: Rows,
    speed: float,
    facts: Floats,
    numbers: Ints,
) -> int:
    """Fills a row of `facts` for each offer, and `numbers` with its charger's or job's place; returns how many.

    `own` is WORK_STATE up to `open_jobs`, of the worker in `row`. `done_s` and `spent` are by worker and job; the first
    is infinite for a job that a worker cannot do in time, or afford. Of too many jobs, those that pay least for their
    battery are left out, and of too many chargers the farthest.
    """
    drain, count, keys = own[_DRAIN] / 60, 1, np.empty(max(len(chargers), len(jobs)))
    facts[:] = 0
    facts[0, _KIND] = STAY
    for number in range(len(chargers)):
        keys[number] = chargers[number].seconds if chargers[number].is_offered else math.inf
    for number in _least(keys[: len(chargers)], MOST_CHARGERS):
        charger, offer = chargers[number], facts[count]
        _fill_charger(number, row, workers, chargers, speed, offer)
        full_s = max(charger.free_s, charger.seconds) + 60 * (100 - workers[row].battery) / own[_CHARGE_RATE]
        follows = _what_follows(charger.x, charger.y, full_s, 100.0, -1, jobs, speed, drain)
        offer[_NEAREST], offer[_NEXT_VALUE], offer[_NEXT_BATTERY] = follows
        offer[_KIND], numbers[count], count = CHARGE, number, count + 1
    for number in range(len(jobs)):
        pays = jobs[number].value / (spent[row, number] + 0.1)
        keys[number] = -pays if math.isfinite(done_s[row, number]) else math.inf
    for number in _least(keys[: len(jobs)], MOST_JOBS):
        job, offer = jobs[number], facts[count]
        _fill_job(job, row, done_s[:, number], spent[:, number], chargers, speed, offer)
        left = job.spare + job.homing
        follows = _what_follows(job.end_x, job.end_y, offer[_SECONDS], left, number, jobs, speed, drain)
        offer[_NEAREST], offer[_NEXT_VALUE], offer[_NEXT_BATTERY] = follows
        offer[_KIND], numbers[count], count = JOB, number, count + 1
    for offered in range(count):
        _fill_state(own, workers, len(jobs), chargers, facts[offered])
    return count
