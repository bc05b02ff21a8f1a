"""The standard dispatcher: one assignment of drones to jobs and chargers, for the greatest gain.

A job's gain is its value, less the time and the charge that it takes at their prices. Drones that are busy bid too,
from where and when they will be free, so an idle one leaves them the jobs that they are better placed for. Only the
idle ones act, and the next assignment begins afresh. The figures were tuned on seeds of `jobs` below 1000.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from reflex_supervisor.core.table import Floats, Ints
from reflex_supervisor.supervisor.chargers import FLIGHT_WEIGHT
from reflex_supervisor.supervisor.dispatch.desk import CHOOSE_EVERY_S, Errand, JobDesk
from reflex_supervisor.supervisor.dispatch.market import Market
from reflex_supervisor.supervisor.dispatch.prices import CHARGING_WEIGHT, Prices, prices
from reflex_supervisor.supervisor.dispatch.resting import TOPPED_UP, with_rests
from reflex_supervisor.supervisor.fleet import Fleet

CAN_WAIT_SHARE, CAN_WAIT_S = 0.44, 390.0  # a job with this much slack may well be done later, and counts so much less
DOUBT_PER_S = 0.0036  # of a bid by a drone that is not free yet
LOW_SPARE = 30.0  # with less after a job, the way to a charger begins to count; with more, the way to the next job
HOMING_WEIGHT, POSITION_WEIGHT, FOLLOW_ON_WEIGHT = 0.8, 0.6, 0.4
QUEUE_WEIGHT = 0.5  # of a wait for a charger that lies after a job, when much may have changed
IDLING_S = 16.0  # what it costs to stay as it is
CHARGER_S, LOW_BATTERY, PER_POINT_S = 60.0, 25.0, 0.6  # a charger's worth, and how it falls with a fuller battery
UNPLUGGING_S = 5.0  # for each point that a drone lacks when it leaves a charger
LAST_CHARGE_S = 120.0  # before the run's end
MOST_FOLLOW_ONS = 500_000  # pairs of a bid and a next job
NEVER = -1e30


def planner(fleet: Fleet) -> dict[int, Errand]:
    desk = fleet.dispatch
    assert desk, "only a fleet with jobs is dispatched"
    market = desk.market()
    price = prices(fleet, desk, market.demand)
    if not price.is_busy and len(desk.board.open) and not (market.slack_s >= 0).any():
        market = desk.market(overdue=True)
    bids, hands, jobs = _Bids(fleet, desk, market, price), market.hands, len(market.demand.jobs)
    chargers = bids.for_chargers()
    idling = np.repeat(-IDLING_S * price.second * ~hands.charging[:, None], len(hands.drones), axis=1)
    rows, columns = linear_sum_assignment(np.hstack((bids.for_jobs(), chargers, idling)), maximize=True)
    errands = {}
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        if hands.free_s[row] == 0 and column < jobs:
            errands[int(hands.drones[row])] = Errand("job", int(market.demand.jobs[column]) + 1)
        elif hands.free_s[row] == 0 and column < jobs + chargers.shape[1]:
            errands[int(hands.drones[row])] = Errand("charge", column - jobs)
    return with_rests(fleet, market, errands, bids.best_charger)


class _Bids:
    def __init__(self, fleet: Fleet, desk: JobDesk, market: Market, price: Prices) -> None:
        self._fleet, self._desk, self._market, self._price, self._tariff = fleet, desk, market, price, desk.tariff
        self._speeds = np.array([kind.performance.speed for kind in desk.tariff.kinds])[market.kinds]
        self._free_s = fleet.chargers.schedule()[0] if fleet.chargers else np.zeros(0)
        self._chargers = desk.tariff.refuges[: len(self._free_s)]
        remote_m = self._from_usual_starts_m(self._chargers)
        self._remote_s = (remote_m - remote_m.min(initial=np.inf)) / self._speeds.max(initial=1)

    def for_jobs(self) -> Floats:
        market, price, hands = self._market, self._price, self._market.hands
        gains, (rows, columns) = np.full(market.spare.shape, NEVER), np.nonzero(market.possible)
        if not len(rows):
            return gains
        at, value, rates = (rows, columns), market.demand.value[columns], self._tariff.charge_rates[market.kinds[rows]]
        cost_s = market.flight.seconds[at] + CHARGING_WEIGHT * market.flight.battery[at] / rates
        afterwards_s, slack_s, lacking = (
            self._afterwards_s(rows, columns),
            market.slack_s[at],
            100 - hands.battery[rows],
        )
        if price.is_busy:
            gain = value - price.second * cost_s
            gain *= np.where(gain > 0, 1 - CAN_WAIT_SHARE * np.minimum(1, slack_s / CAN_WAIT_S), 1)
            gain -= price.second * (afterwards_s + UNPLUGGING_S * lacking * hands.charging[rows])
            gain += FOLLOW_ON_WEIGHT * self._follow_on(rows, columns)
        else:  # every job is worth doing, so those that cannot wait go first, each by the cheapest way
            pressing = 1 - 0.9 * np.minimum(1, slack_s / (4 * market.flight.seconds[at].mean() + 1))
            dearness = np.maximum(cost_s + afterwards_s, 0) / (cost_s.mean() + 1)
            gain = (value + (value.mean() or 1)) * pressing / (1 + dearness)
            gain[hands.charging[rows] & (slack_s > lacking / rates + CHOOSE_EVERY_S)] = NEVER  # it can fill up first
        gains[at] = gain * np.where(gain > 0, np.maximum(0.05, 1 - DOUBT_PER_S * hands.free_s[rows]), 1)
        return gains

    def for_chargers(self) -> Floats:
        """So that a charger does not stand idle now, and have a queue later."""
        fleet, hands = self._fleet, self._market.hands
        if not (fleet.chargers and self._price.is_busy) or self._desk.end_s - fleet.day_s < LAST_CHARGE_S:
            return np.empty((len(hands.drones), 0))
        way_s, wait_s = self._to_chargers_s(hands.places, self._speeds, hands.free_s)
        gains_s = CHARGER_S - way_s - wait_s - (self._remote_s - self._remote_s.mean())
        gains: Floats = self._price.second * (gains_s - PER_POINT_S * (hands.battery[:, None] - LOW_BATTERY))
        gains[(hands.battery >= TOPPED_UP) | [index in fleet.chargers.booked for index in hands.drones.tolist()]] = (
            NEVER
        )
        return gains

    def best_charger(self, row: int) -> int | None:
        """With the way back to where the work is."""
        if not len(self._chargers):
            return None
        way_s, wait_s = self._to_chargers_s(self._market.hands.places[[row]], self._speeds[[row]], np.zeros(1))
        return int((FLIGHT_WEIGHT * (way_s + self._remote_s) + wait_s).argmin())

    def _afterwards_s(self, rows: Ints, columns: Ints) -> Floats:
        """What a job's end costs: the way to a charger if the battery is then low, else the way to where jobs begin."""
        market, speeds, ends = self._market, self._speeds[rows], self._tariff.ends[self._market.demand.jobs]
        if len(self._chargers):
            way_s, wait_s = self._to_chargers_s(ends[columns], speeds, market.done_s[rows, columns])
            homing_s = (1.5 * way_s + self._remote_s + QUEUE_WEIGHT * wait_s).min(axis=1)
        else:
            homing_s = 2 * market.homing[rows, columns] / self._tariff.charge_rates[market.kinds[rows]]
        remote_m, fullness = self._from_usual_starts_m(ends), np.minimum(market.spare[rows, columns] / LOW_SPARE, 1)
        position_s = (remote_m - remote_m.mean())[columns] / speeds
        seconds: Floats = (1 - fullness) * HOMING_WEIGHT * homing_s + fullness * POSITION_WEIGHT * position_s
        return seconds

    def _follow_on(self, rows: Ints, columns: Ints) -> Floats:
        """How much more the two best jobs that could come next would gain, than after the drone's other choices."""
        market, tariff, demand = self._market, self._tariff, self._market.demand
        if len(rows) * len(demand.jobs) > MOST_FOLLOW_ONS:
            return np.zeros(len(rows))
        between_m = cdist(tariff.ends[demand.jobs], tariff.starts[demand.jobs])
        np.fill_diagonal(between_m, np.inf)
        seconds = (
            between_m[columns] / self._speeds[rows, None] + tariff.work(demand.jobs)[0].seconds[market.kinds[rows]]
        )
        in_time = market.done_s[rows, columns, None] + seconds + 12 < demand.due_s
        gains = demand.value - self._price.second * (1 + 0.6 * CHARGING_WEIGHT) * np.where(in_time, seconds + 4, 0)
        best = np.sort(np.maximum(gains, 0) * in_time)[:, -2:].mean(axis=1)
        best *= np.minimum(1.5 * market.spare[rows, columns] / LOW_SPARE, 1)
        advantage: Floats = best - (np.bincount(rows, best) / np.maximum(1, np.bincount(rows)))[rows]
        return advantage

    def _to_chargers_s(self, places: Floats, speeds: Floats, from_s: Floats) -> tuple[Floats, Floats]:
        """The way to each, and the wait there."""
        way_s = cdist(places, self._chargers) / speeds[:, None] + 3
        return way_s, np.maximum(0, self._free_s - way_s - from_s[:, None])

    def _from_usual_starts_m(self, places: Floats) -> Floats:
        starts = self._price.usual_starts
        away_m: Floats = cdist(places, starts).sum(axis=1) / max(1, len(starts))
        return away_m
