"""The standard dispatcher: one assignment of drones to jobs and chargers, for the greatest gain.

A job's gain is its value, less the time and the charge that it takes at their prices. Drones that are busy bid too,
from where and when they will be free, so an idle one leaves them the jobs that they are better placed for. Only the
idle ones act, and the next assignment begins afresh. The figures were tuned on seeds of `jobs` below 1000.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from reflex_supervisor.core.table import Floats
from reflex_supervisor.supervisor.dispatch.desk import CHOOSE_EVERY_S, Errand, JobDesk
from reflex_supervisor.supervisor.dispatch.market import Market
from reflex_supervisor.supervisor.dispatch.prices import CHARGING_WEIGHT, Prices, prices
from reflex_supervisor.supervisor.dispatch.resting import TOPPED_UP, with_rests
from reflex_supervisor.supervisor.fleet import Fleet

CAN_WAIT_SHARE, CAN_WAIT_S = 0.44, 390.0  # a job with this much slack may well be done later, and counts so much less
DOUBT_PER_S = 0.0036  # of a bid by a drone that is not free yet
LOW_SPARE = 30.0  # with less after a job, the way to a charger begins to count; with more, the way to the next job
HOMING_WEIGHT, POSITION_WEIGHT = 0.8, 0.65
IDLING_S = 16.0  # what it costs to stay as it is
CHARGER_S, LOW_BATTERY, PER_POINT_S = 60.0, 25.0, 0.6  # a charger's worth, and how it falls with a fuller battery
UNPLUGGING_S = 5.0  # for each point that a drone lacks when it leaves a charger
LAST_CHARGE_S = 120.0  # before the run's end
NEVER = -1e30


def planner(fleet: Fleet) -> dict[int, Errand]:
    desk = fleet.dispatch
    assert desk, "only a fleet with jobs is dispatched"
    market = desk.market()
    price = prices(fleet, desk, market.demand)
    if not price.is_busy and len(desk.board.open) and not (market.slack_s >= 0).any():
        market = desk.market(overdue=True)
    hands, jobs = market.hands, len(market.demand.jobs)
    chargers = _charger_gains(fleet, desk, market) * price.second if price.is_busy else np.empty((len(hands.drones), 0))
    idling = np.repeat(-IDLING_S * price.second * ~hands.charging[:, None], len(hands.drones), axis=1)
    rows, columns = linear_sum_assignment(np.hstack((_job_gains(desk, market, price), chargers, idling)), maximize=True)
    choices = {}
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        if hands.free_s[row] == 0 and column < jobs:
            choices[int(hands.drones[row])] = Errand("job", int(market.demand.jobs[column]) + 1)
        elif hands.free_s[row] == 0 and column < jobs + chargers.shape[1]:
            choices[int(hands.drones[row])] = Errand("charge", column - jobs)
    return with_rests(fleet, market, choices)


def _job_gains(desk: JobDesk, market: Market, price: Prices) -> Floats:
    gains, (rows, columns) = np.full(market.spare.shape, NEVER), np.nonzero(market.possible)
    if not len(rows):
        return gains
    hands, at, kinds = market.hands, (rows, columns), market.kinds[rows]
    rates, value = desk.tariff.charge_rates[kinds], market.demand.value[columns]
    cost_s = market.flight.seconds[at] + CHARGING_WEIGHT * market.flight.battery[at] / rates
    fullness = np.minimum(market.spare[at] / LOW_SPARE, 1)
    afterwards_s = (1 - fullness) * HOMING_WEIGHT * (1 + CHARGING_WEIGHT) * market.homing[at] / rates
    afterwards_s += fullness * POSITION_WEIGHT * _remoteness_s(desk, market, price)[kinds, columns]
    unplugging_s = UNPLUGGING_S * (100 - hands.battery[rows]) * hands.charging[rows]
    if price.is_busy:
        gain = value - price.second * cost_s
        gain *= np.where(gain > 0, 1 - CAN_WAIT_SHARE * np.minimum(1, market.slack_s[at] / CAN_WAIT_S), 1)
        gain -= price.second * (afterwards_s + unplugging_s)
    else:  # every job is worth doing, so those that cannot wait go first, each by the cheapest way
        pressing = 1 - 0.9 * np.minimum(1, market.slack_s[at] / (4 * market.flight.seconds[at].mean() + 1))
        cost_s += afterwards_s
        gain = (value + (value.mean() or 1)) * pressing / (1 + np.maximum(cost_s, 0) / (np.abs(cost_s).mean() + 1))
        full_s = (100 - hands.battery[rows]) / rates
        gain[hands.charging[rows] & (market.slack_s[at] > full_s + CHOOSE_EVERY_S)] = NEVER  # it can fill up first
    gains[at] = gain * np.where(gain > 0, np.maximum(0.05, 1 - DOUBT_PER_S * hands.free_s[rows]), 1)
    return gains


def _remoteness_s(desk: JobDesk, market: Market, price: Prices) -> Floats:
    """By kind and job: how much longer than usual the way from its end to the next job is likely to be."""
    way = desk.tariff.ends[market.demand.jobs][:, None] - price.usual_starts[-40:]
    away_m = np.hypot(way[..., 0], way[..., 1]).sum(axis=1) / max(1, way.shape[1])
    speeds = np.array([kind.performance.speed for kind in desk.tariff.kinds])
    seconds: Floats = (away_m - away_m.mean()) / speeds[:, None]
    return seconds


def _charger_gains(fleet: Fleet, desk: JobDesk, market: Market) -> Floats:
    """In seconds."""
    hands, chargers = market.hands, fleet.chargers
    if chargers is None or desk.end_s - fleet.now_s < LAST_CHARGE_S:
        return np.empty((len(hands.drones), 0))
    way = hands.places[:, None] - desk.tariff.refuges
    way_s = np.hypot(way[..., 0], way[..., 1]) / fleet.airspace.performance.speed[hands.drones, None] + 3
    wait_s = np.maximum(0, chargers.schedule()[0] - way_s - hands.free_s[:, None])
    gains: Floats = CHARGER_S - way_s - wait_s - PER_POINT_S * (hands.battery[:, None] - LOW_BATTERY)
    is_booked = [index in chargers.booked for index in hands.drones.tolist()]
    gains[(hands.battery >= TOPPED_UP) | is_booked] = NEVER
    return gains
