"""The offers to a drone that is free for a job: which to take, or where to charge."""

import math
from typing import Any

import numpy as np

from reflex_supervisor.core.energy import calm_drain
from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.vocabulary import Action, Mode
from reflex_supervisor.core.work_facts import CHARGE, CHARGER_FACTS, NO_USUAL_JOB, WORK_COLUMNS, WORK_OFFER, WORK_STATE
from reflex_supervisor.supervisor.choices.offer import CHARGE_ACTIONS, JOB_ACTIONS, Offer, Offers
from reflex_supervisor.supervisor.choices.work_facts import (
    MOST_OFFERS,
    NEVER_S,
    SHORTEST_DAY_S,
    ChargerViews,
    OpenJobs,
    Workers,
    fill_facts,
)
from reflex_supervisor.supervisor.dispatch.desk import JobDesk
from reflex_supervisor.supervisor.dispatch.market import Market
from reflex_supervisor.supervisor.fleet import Fleet

USUAL_JOBS = 200  # the latest


def is_free_for_work(fleet: Fleet, index: int) -> bool:
    """One that is on its way to park chooses once it is down."""
    is_settled = fleet.plans.mode.item(index) != Mode.DIVERT and not fleet.plans.finished.item(index)
    return bool(fleet.dispatch and is_settled and not fleet.task(index) and index in fleet.dispatch.idle())


def work_offers(fleet: Fleet, desk: JobDesk, index: int) -> tuple[dict[str, Any], Offers]:
    """With what the model is told of the day. No offers if it is parked with nothing that it could do."""
    market = desk.market()
    hands = market.hands
    row = hands.drones.tolist().index(index)
    facts, numbers = np.empty((MOST_OFFERS, len(WORK_COLUMNS))), np.zeros(MOST_OFFERS, np.int64)
    count = fill_facts(
        _own_facts(fleet, desk, index),
        row,
        Workers(np.column_stack((hands.places, hands.free_s, hands.battery, hands.on_ground))).rows,
        np.where(market.possible, market.done_s, math.inf),
        market.flight.battery,
        _open_jobs(desk, market, row).rows,
        _chargers(fleet, desk, index).rows,
        fleet.airspace.performance.speed.item(index),
        facts,
        numbers,
    )
    told = facts[:count].round(2).tolist()
    stay = "Land at the nearest free zone, and wait" if fleet.plans.airborne[index] else "Stay, or keep its turn"
    offers, chargers, jobs = {Action.CONTINUE: Offer(stay, None, _stay)}, iter(CHARGE_ACTIONS), iter(JOB_ACTIONS)
    for number, (kind, *values) in zip(
        numbers[1:].tolist(), (each[len(WORK_STATE) :] for each in told[1:]), strict=False
    ):
        if kind == CHARGE:
            offers[next(chargers)] = Offer("Go and charge", _named(WORK_OFFER[:CHARGER_FACTS], values), _charge, number)
        else:
            job = int(market.demand.jobs[number]) + 1
            worth = {"value": market.demand.value.item(number)}
            offers[next(jobs)] = Offer(f"Fly job {job}", _named(WORK_OFFER, values) | worth, _take_job, job)
    state = _named(WORK_STATE, told[0]) | {"usual_value": float(f"{facts[0, WORK_STATE.index('usual_value')]:.4g}")}
    return state, offers if count > 1 or fleet.plans.airborne[index] else {}


def _named(names: tuple[str, ...], values: list[float]) -> dict[str, float]:
    """Seconds and counts are whole, which saves tokens."""
    pairs = zip(names, values, strict=False)
    return {
        name: round(value) if name.endswith(("_s", "seconds")) or value % 1 == 0 else value for name, value in pairs
    }


def _own_facts(fleet: Fleet, desk: JobDesk, index: int) -> Floats:
    board, chargers, own = desk.board, fleet.chargers, fleet.airspace.performance.rows[index]
    recent, kind = np.array(board.released[-USUAL_JOBS:], np.int64), desk.tariff.kind_of[index]
    work, on_ground = desk.tariff.work(recent)[0], not fleet.plans.airborne[index]
    terms = np.column_stack((board.terms.value[recent], work.seconds[kind], work.battery[kind]))
    terms = terms[np.isfinite(work.seconds[kind])]
    since_s = board.jobs[recent[0]].at_s if len(recent) == USUAL_JOBS else 0.0
    turn_s, behind = -1.0, 0
    if chargers and index in chargers.booked:
        line, full_s = chargers.lines[chargers.booked[index]], chargers.schedule()[1]
        turn_s, behind = full_s[line[at - 1]] if (at := line.index(index)) else 0.0, len(line) - at - 1
    return np.array(
        [
            fleet.plans.battery[index],
            on_ground,
            _is_on_a_charger(fleet, index),
            turn_s,
            behind,
            60 * own.charge_rate,
            60 * calm_drain(own.speed, own),
            min(desk.end_s - fleet.day_s, NEVER_S),
            *(terms.mean(axis=0) if len(terms) else NO_USUAL_JOB),
            3600 * len(recent) / len(desk.workers) / max(fleet.day_s - since_s, SHORTEST_DAY_S),
            len(desk.workers) / len(chargers.places) if chargers else 1,
        ]
    )


def _is_on_a_charger(fleet: Fleet, index: int) -> bool:
    """Charging begins with a landing, so a drone that has not flown yet is on none."""
    has_landed = not fleet.plans.airborne[index] and fleet.state.mode[index] != Mode.IDLE
    return bool(has_landed and (fleet.chargers is None or fleet.chargers.at(fleet.position(index)) is not None))


def _open_jobs(desk: JobDesk, market: Market, row: int) -> OpenJobs:
    tariff, (jobs, value, _, due_s), kind = desk.tariff, market.demand, market.kinds[row]
    work = tariff.work(jobs)[0]
    costs = work.seconds[kind], work.battery[kind], market.homing[row], market.slack_s[row], market.spare[row]
    return OpenJobs(np.column_stack((value, due_s, tariff.starts[jobs], tariff.ends[jobs], *costs)))


def _chargers(fleet: Fleet, desk: JobDesk, index: int) -> ChargerViews:
    """Where every zone charges, the nearest stands for them all."""
    chargers, tariff, kind, here = fleet.chargers, desk.tariff, desk.tariff.kind_of[index], fleet.position(index)
    places = tariff.refuges if chargers else np.array([tariff.refuge_near(here)])
    seconds, battery = (cost[0] for cost in tariff.legs(kind, np.array([here]), places))
    usable = fleet.plans.battery[index] - tariff.kinds[kind].keeps + desk.margin
    is_offered = (battery <= max(usable, battery.min())) & (not _is_on_a_charger(fleet, index))
    if chargers and index in chargers.booked:
        is_offered[chargers.booked[index]] = False
    free_s = chargers.schedule()[0] if chargers else np.zeros(1)
    return ChargerViews(np.column_stack((places, free_s, seconds, battery, is_offered)))


def _stay(fleet: Fleet, index: int, _: None) -> bool:
    if fleet.dispatch and fleet.plans.airborne[index]:
        fleet.dispatch.park(index)
    return True


def _charge(fleet: Fleet, index: int, charger: int) -> bool:
    if is_free := is_free_for_work(fleet, index):
        assert fleet.dispatch
        fleet.dispatch.book_charger(index, charger if fleet.chargers else None)
    return is_free


def _take_job(fleet: Fleet, index: int, number: int) -> bool:
    return bool(fleet.dispatch and fleet.dispatch.take_job(index, number))
