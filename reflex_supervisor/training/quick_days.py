"""Days of jobs without the flying, several hundred times quicker than the simulator.

A drone jumps from choice to choice, at the cost that the dispatcher's tariff gives. Chargers have their lines, and
blockages their spells. There is no traffic or wind, only a random delay in their place. Nothing is scored here.
"""

import math

import numpy as np

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.geometry import length
from reflex_supervisor.core.table import Floats, Ints, Row, Rows, Table
from reflex_supervisor.core.vocabulary import NOBODY
from reflex_supervisor.core.work_facts import CHARGE, JOB, NO_USUAL_JOB, WORK_STATE
from reflex_supervisor.supervisor.chargers import CHANGEOVER_S
from reflex_supervisor.supervisor.choices.work_facts import (
    NEARLY_EMPTY,
    NEARLY_FULL,
    SHORTEST_DAY_S,
    WORK_REMINDER_S,
    ChargerViews,
    OpenJobs,
    Workers,
    fill_facts,
)
from reflex_supervisor.supervisor.dispatch.desk import TURNOVER_S
from reflex_supervisor.supervisor.dispatch.market import DELAY_S, DELAY_SHARE

STEP_S = 2.0
SPELL_S = 5.0  # blockages are kept to this
HOP_M = 32.0  # between a charger and where a drone waits for it
GLIDE_S = 6.0  # from cruise down to the floor, which a longer way does for nothing
CLEARING_S = 3.0  # until a drone that leaves a charger is out of the next one's way
STAY_S = TURNOVER_S + 4  # for which a drone keeps others from a depot
CRITIC_FEATURES = 22
_KIND = len(WORK_STATE)
_JOB_ROW, _CHARGER_ROW, _WORKER_ROW = OpenJobs.row_type, ChargerViews.row_type, Workers.row_type


class Days(Table):
    now_s: Floats
    end_s: Floats
    drones: Floats  # how many of the rows that it has room for
    jobs: Floats
    chargers: Floats
    asked: Floats  # the drone that is choosing
    margin: Floats


class QuickDrones(Table):
    """Each as it will be at `free_s`."""

    kind: Floats
    speed: Floats
    drain: Floats  # per second, at that speed
    hover_drain: Floats
    charge_rate: Floats
    keeps: Floats
    takeoff_s: Floats
    landing_s: Floats
    stop_s: Floats
    x: Floats
    y: Floats
    battery: Floats
    on_ground: Floats
    free_s: Floats
    ask_at_s: Floats
    charger: Floats  # that it has booked, or NOBODY
    booked_s: Floats
    has_charger: Floats
    bound_x: Floats  # the first stop of its latest job, and when it gets there
    bound_y: Floats
    there_s: Floats


class QuickJobs(Table):
    """In the order of their release."""

    at_s: Floats
    due_s: Floats
    value: Floats
    start_x: Floats
    start_y: Floats
    end_x: Floats
    end_y: Floats
    zone_x: Floats  # the nearest to its end
    zone_y: Floats
    blockages: Floats  # a bit for each that touches it
    delay_s: Floats
    is_taken: Floats


@kernel
def _leg(drone: Row, distance: float) -> tuple[float, float]:
    seconds = distance / drone.speed
    stop_s = min(seconds, drone.stop_s)
    return seconds + stop_s, seconds * drone.drain + stop_s * drone.hover_drain


@kernel
def _land_at(drone: Row, x: float, y: float, now_s: float) -> None:
    seconds, battery = _leg(drone, length(x - drone.x, y - drone.y))
    vertical_s = drone.landing_s + (drone.takeoff_s + 1 if drone.on_ground else max(0.0, GLIDE_S - seconds))
    drone.free_s = drone.ask_at_s = max(now_s, drone.free_s) + seconds + vertical_s
    drone.x, drone.y, drone.on_ground = x, y, 1
    drone.battery -= battery + vertical_s * drone.hover_drain


@kernel
def _next_in_line(drones: Rows, charger: int, after_s: float) -> int:
    first = NOBODY
    for index in range(len(drones)):
        if drones[index].charger == charger and drones[index].booked_s > after_s:
            if first == NOBODY or drones[index].booked_s < drones[first].booked_s:
                first = index
    return first


@kernel
def _serve(now_s: float, drones: Rows, places: Floats) -> None:
    for charger in range(len(places)):
        first = _next_in_line(drones, charger, -1.0)
        if first == NOBODY:
            continue
        drone, x, y = drones[first], places[charger, 0], places[charger, 1]
        if not drone.has_charger and now_s < drone.free_s - drone.landing_s:  # it has yet to land beside it
            drone.x, drone.y, drone.has_charger = x, y, 1
        elif not drone.has_charger and now_s >= drone.free_s:
            _land_at(drone, x, y, now_s + CLEARING_S)
            drone.has_charger = 1
        elif now_s >= drone.free_s and drone.battery < 100:
            was, drone.battery = drone.battery, min(100.0, drone.battery + STEP_S * drone.charge_rate)
            drone.ask_at_s = now_s if was < NEARLY_FULL <= drone.battery else drone.ask_at_s
        elif now_s >= drone.free_s and _next_in_line(drones, charger, drone.booked_s) != NOBODY:
            drone.charger, drone.has_charger = NOBODY, 0
            _land_at(drone, x + HOP_M, y, now_s)


@kernel
def _schedule(now_s: float, drones: Rows, places: Floats, chargers: Rows, turn_s: Floats, full_s: Floats) -> None:
    """As `Chargers.schedule` foresees it."""
    for number in range(len(places)):
        charger, index, before_s = chargers[number], _next_in_line(drones, number, -1.0), 0.0
        charger.x, charger.y, charger.free_s = places[number, 0], places[number, 1], 0.0
        while index != NOBODY:
            drone = drones[index]
            way_s = (
                max(0.0, drone.free_s - now_s - drone.landing_s)
                + length(drone.x - charger.x, drone.y - charger.y) / drone.speed
            )
            starts_s = max(charger.free_s, way_s + CHANGEOVER_S * (way_s > 1))
            turn_s[index], full_s[index] = before_s, starts_s + (100 - drone.battery) / drone.charge_rate
            before_s, charger.free_s = full_s[index], full_s[index] + CHANGEOVER_S
            index = _next_in_line(drones, number, drone.booked_s)


@kernel
def _crowding_s(job: Row, arrival_s: float, drones: Rows) -> float:
    """As the dispatcher's market prices the others that are bound for the same first stop."""
    crowd = 0.0
    for drone in drones:
        if drone.bound_x == job.start_x and drone.bound_y == job.start_y:
            crowd += max(0.0, 1 - abs(arrival_s - drone.there_s) / (2 * STAY_S))
    return STAY_S * crowd * max(1.0, crowd)


@kernel
def _view_chargers(asked: Row, margin: float, chargers: Rows) -> None:
    nearest = math.inf
    for charger in chargers:
        charger.seconds, charger.battery = _leg(asked, length(charger.x - asked.x, charger.y - asked.y))
        nearest = min(nearest, charger.battery)
    for number in range(len(chargers)):
        in_reach = chargers[number].battery <= max(asked.battery - asked.keeps + margin, nearest)
        chargers[number].is_offered = in_reach and not asked.has_charger and asked.charger != number


@kernel
def _own_facts(day: Row, drones: Rows, released: Rows, work: Floats, turn_s: float) -> Floats:
    """WORK_STATE, as far as `fill_facts` takes it."""
    asked, doable, behind, value, seconds, battery = drones[int(day.asked)], 0, 0.0, 0.0, 0.0, 0.0
    for number in range(len(released)):
        cost = work[number, int(asked.kind)]
        if math.isfinite(cost[0]):
            doable, value = doable + 1, value + released[number].value
            seconds, battery = seconds + cost[0], battery + cost[1]
    for drone in drones:
        behind += asked.charger != NOBODY and drone.charger == asked.charger and drone.booked_s > asked.booked_s
    own = asked.battery, asked.on_ground, asked.has_charger, turn_s, behind, 60 * asked.charge_rate, 60 * asked.drain
    usual = (value / doable, seconds / doable, battery / doable) if doable else NO_USUAL_JOB
    rate = 3600 * len(released) / len(drones) / max(day.now_s, SHORTEST_DAY_S)
    return np.array((*own, day.end_s - day.now_s, *usual, rate, len(drones) / day.chargers))


@kernel
def _view_worker(drone: Row, now_s: float, full_s: float, worker: Row) -> None:
    is_bound_to_charge = drone.charger != NOBODY and drone.free_s > now_s
    worker.x, worker.y, worker.on_ground = drone.x, drone.y, drone.on_ground
    worker.free_s = full_s + 1 if is_bound_to_charge else max(0.0, drone.free_s - now_s)
    worker.battery = 100.0 if is_bound_to_charge else drone.battery


@kernel
def _offers(
    day: Row, drones: Rows, jobs: Rows, work: Floats, places: Floats, blocked: int, facts: Floats, numbers: Ints
) -> int:
    """What the supervisor would put to the drone that is asked. `work` is by job and kind, as the tariff has it."""
    now_s, row, released, count = day.now_s, int(day.asked), 0, 0
    chargers, turn_s, full_s = np.empty(len(places), _CHARGER_ROW), np.full(len(drones), -1.0), np.zeros(len(drones))
    _schedule(now_s, drones, places, chargers, turn_s, full_s)
    _view_chargers(drones[row], day.margin, chargers)
    open_jobs = np.empty(len(jobs), np.int64)
    while released < len(jobs) and jobs[released].at_s <= now_s:
        if not jobs[released].is_taken and jobs[released].due_s > now_s:
            open_jobs[count], count = released, count + 1
        released += 1
    views, workers = np.empty(count, _JOB_ROW), np.empty(len(drones), _WORKER_ROW)
    done_s, spent = np.empty((len(drones), count)), np.empty((len(drones), count))
    for index in range(len(drones)):
        drone, worker, takeoff_s = drones[index], workers[index], drones[index].takeoff_s * drones[index].on_ground
        _view_worker(drone, now_s, full_s[index], worker)
        for column in range(count):
            job, cost = jobs[open_jobs[column]], work[open_jobs[column], int(drone.kind)]
            seconds, battery = _leg(drone, length(job.start_x - drone.x, job.start_y - drone.y))
            crowd_s = _crowding_s(job, now_s + takeoff_s + seconds, drones) if index == row else 0.0
            seconds, battery = seconds + crowd_s, battery + crowd_s * drone.hover_drain
            at_s = worker.free_s + takeoff_s + seconds + cost[0]
            spent[index, column] = takeoff_s * drone.hover_drain + battery + cost[1]
            slack_s = job.due_s - now_s - (1 + DELAY_SHARE) * at_s - DELAY_S
            spare = worker.battery - drone.keeps - spent[index, column] - cost[2]
            is_possible = slack_s >= 0 and spare >= 0 and not int(job.blockages) & blocked
            done_s[index, column] = at_s if is_possible else math.inf
            if index == row:
                view = views[column]
                view.value, view.due_s, view.slack_s, view.spare = job.value, job.due_s - now_s, slack_s, spare
                view.start_x, view.start_y, view.end_x, view.end_y = job.start_x, job.start_y, job.end_x, job.end_y
                view.work_s, view.work_battery, view.homing = cost[0], cost[1], cost[2]
    own = _own_facts(day, drones, jobs[:released], work, turn_s[row])
    offers = fill_facts(own, row, workers, done_s, spent, views, chargers, drones[row].speed, facts, numbers)
    for offer in range(offers):
        numbers[offer] = open_jobs[numbers[offer]] if facts[offer, _KIND] == JOB else numbers[offer]
    return offers


@kernel
def _note_prospects(
    day: Row, drones: Rows, jobs: Rows, work: Floats, places: Floats, facts: Floats, seen: Floats
) -> None:
    """For the critic, which unlike the model may see the whole fleet, and the jobs to come."""
    left_s, asked = day.end_s - day.now_s, drones[int(day.asked)]
    seen[:] = 0
    seen[0], seen[1], seen[2] = left_s / 900 - 1, min(left_s, 500) / 250 - 1, min(left_s, 150) / 75 - 1
    seen[3], seen[4], seen[5] = len(drones) / 4 - 2, len(places) - 3, asked.drain / asked.charge_rate * 4 - 2
    seen[6], seen[7] = facts[0, _KIND - 2] / 100 - 1, facts[0, _KIND - 1] * 2
    for drone in drones:
        nearest_m = math.inf
        for x, y in places:
            nearest_m = min(nearest_m, length(x - drone.x, y - drone.y))
        seen[8] += (drone.battery - 55) / 100
        seen[9] += min(max(0.0, drone.free_s - day.now_s), left_s) / 100
        seen[10] += drone.on_ground / 2 - 0.25
        seen[11] += drone.has_charger - 0.3
        seen[12] += nearest_m / 300 * (drone.battery < NEARLY_EMPTY + 10)
        seen[13] += max(0.0, drone.battery - left_s * drone.drain - drone.keeps) / 50
        seen[14] += (drone.battery < NEARLY_EMPTY and drone.charger == NOBODY) / 2
    for number in range(len(jobs)):
        job = jobs[number]
        if not job.is_taken and job.due_s > day.now_s + 60:
            cost = min(work[number, 0, 1], work[number, -1, 1]) / 15
            gain, rich = max(0.0, job.value - 0.4 * cost), max(0.0, job.value - cost)
            if job.at_s <= day.now_s:
                fresh = min(1.0, (job.due_s - day.now_s - 60) / 200)
                seen[15], seen[16], seen[17] = seen[15] + gain / 5, seen[16] + rich / 3, seen[17] + gain * fresh / 5
            else:
                soon = math.exp((day.now_s - job.at_s) / 300)
                seen[18], seen[19] = seen[18] + gain * soon / 10, seen[19] + rich * soon / 5
                seen[20], seen[21] = seen[20] + gain / 40, seen[21] + rich / 20


@kernel
def advance(
    days: Rows,
    fleets: Rows,
    jobs: Rows,
    work: Floats,
    places: Floats,
    blocked: Ints,
    facts: Floats,
    numbers: Ints,
    counts: Ints,
    prospects: Floats,
) -> None:
    """Each day goes on to its next choice, and has `counts` offers there; 0 once it is over."""
    for at in range(len(days)):
        day, counts[at] = days[at], 0
        drones, own_jobs, own_places = (
            fleets[at, : int(day.drones)],
            jobs[at, : int(day.jobs)],
            places[at, : int(day.chargers)],
        )
        while day.now_s < day.end_s and not counts[at]:
            for index in range(len(drones)):
                drone = drones[index]
                if drone.ask_at_s <= day.now_s and drone.battery > 0:
                    day.asked, drone.ask_at_s = index, day.now_s + WORK_REMINDER_S
                    now_blocked = blocked[at, int(day.now_s / SPELL_S)]
                    count = _offers(day, drones, own_jobs, work[at], own_places, now_blocked, facts[at], numbers[at])
                    if count > 1 or not drone.on_ground:
                        counts[at] = count
                        _note_prospects(day, drones, own_jobs, work[at], own_places, facts[at], prospects[at])
                        break
            else:
                day.now_s += STEP_S
                _serve(day.now_s, drones, own_places)


@kernel
def choose(
    days: Rows, fleets: Rows, jobs: Rows, places: Floats, facts: Floats, numbers: Ints, choices: Ints, rewards: Floats
) -> None:
    """Carries out each day's choice, which is NOBODY for a day that is over. A job is rewarded as it is taken."""
    for at in np.flatnonzero(choices != NOBODY):
        day, offer, number = days[at], facts[at, choices[at], _KIND:], numbers[at, choices[at]]
        drones, now_s, rewards[at] = fleets[at, : int(days[at].drones)], days[at].now_s, 0
        drone = drones[int(day.asked)]
        if offer[0] == JOB:
            job = jobs[at, number]
            way_s = _leg(drone, length(job.start_x - drone.x, job.start_y - drone.y))[0]
            drone.bound_x, drone.bound_y = job.start_x, job.start_y
            drone.there_s = now_s + way_s + drone.takeoff_s * drone.on_ground
            drone.free_s = drone.ask_at_s = now_s + offer[1] + job.delay_s - STEP_S / 2
            drone.battery -= offer[2] + job.delay_s * drone.hover_drain
            drone.x, drone.y, drone.on_ground, drone.charger, drone.has_charger = job.end_x, job.end_y, 0, NOBODY, 0
            job.is_taken, rewards[at] = 1 + day.asked, job.value * (drone.free_s <= job.due_s)
        elif offer[0] == CHARGE:
            x, y, is_free = places[at, number, 0], places[at, number, 1], _next_in_line(drones, number, -1.0) == NOBODY
            away_m = max(length(x - drone.x, y - drone.y), 1.0)
            drone.charger, drone.booked_s, drone.has_charger = number, now_s + day.asked / 100, is_free
            if is_free:
                _land_at(drone, x, y, now_s)
            elif not drone.on_ground or away_m > 2 * CHANGEOVER_S * drone.speed:
                _land_at(
                    drone, x + (drone.x - x) * HOP_M / away_m, y + HOP_M / 2 + (drone.y - y) * HOP_M / away_m, now_s
                )
        elif not drone.on_ground:
            for job in jobs[at, : int(day.jobs)]:
                if job.is_taken == 1 + day.asked and job.end_x == drone.x and job.end_y == drone.y:
                    _land_at(drone, job.zone_x, job.zone_y, now_s)
                    break
