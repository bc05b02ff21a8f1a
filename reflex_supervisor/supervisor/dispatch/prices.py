"""What a second of a drone's day is worth, judging by the jobs that have come so far."""

from typing import NamedTuple

import numpy as np

from reflex_supervisor.core.energy import calm_drain
from reflex_supervisor.core.table import Floats, Ints
from reflex_supervisor.supervisor.dispatch.desk import JobDesk
from reflex_supervisor.supervisor.dispatch.market import Demand
from reflex_supervisor.supervisor.fleet import Fleet

REMEMBERED_S, REMEMBERED_JOBS = 1800.0, 200
CHARGING_WEIGHT = 1.35  # a second on a charger is dearer than one in the air
TYPICAL_APPROACH_S = 20.0
SHARE_OF_MEAN = 0.62  # of the value per second that the jobs offer
LOAD_EXPONENT = 0.31
WINDING_DOWN_S = 360.0  # before the run's end, time and charge begin to lose their worth
BUSY_LOAD = 0.55  # of what drones and chargers could do if they never waited, queued or changed over
LEAST_WINDOW_S = 120.0


class Prices(NamedTuple):
    second: float
    is_busy: bool  # there is more work than can be done, so a poor job is better left
    usual_starts: Floats  # where jobs have lately begun


def prices(fleet: Fleet, desk: JobDesk, demand: Demand) -> Prices:
    board, now_s = desk.board, fleet.day_s
    jobs: Ints = np.array(board.released[-REMEMBERED_JOBS:], np.int64)
    is_full, jobs = len(jobs) == REMEMBERED_JOBS, jobs[board.terms.at_s[jobs] > now_s - REMEMBERED_S]
    at_s = board.terms.at_s[jobs]
    window_s = max(now_s - at_s[0] if is_full and len(jobs) else min(now_s, REMEMBERED_S), LEAST_WINDOW_S)
    flying_s, charging_s = _least_work(desk, jobs)
    cost_s, load = (
        (flying_s + CHARGING_WEIGHT * charging_s).sum(),
        _fleet_seconds(fleet, desk, flying_s, charging_s) / window_s,
    )
    second = (
        SHARE_OF_MEAN
        * board.terms.value[jobs][flying_s > 0].sum()
        / max(cost_s, 1)
        * np.clip(load, 0.05, 2) ** LOAD_EXPONENT
    )
    # Jobs that were there from the start say nothing of how many more will come.
    is_busy = _fleet_seconds(fleet, desk, flying_s[at_s > 0], charging_s[at_s > 0]) > BUSY_LOAD * window_s
    if not is_busy and len(demand.jobs):
        backlog_s = _fleet_seconds(fleet, desk, *_least_work(desk, demand.jobs))
        is_busy = backlog_s > demand.due_s.max()
    winding_down = np.clip((desk.end_s - now_s) / WINDING_DOWN_S, 0.01, 1)
    return Prices(float(second * winding_down), bool(is_busy), desk.tariff.starts[jobs])


def _least_work(desk: JobDesk, jobs: Ints) -> tuple[Floats, Floats]:
    """Each job's seconds in the air and on a charger; none for one that cannot be flown."""
    tariff, work = desk.tariff, desk.tariff.work(jobs)[0]
    approach = (
        np.array([calm_drain(kind.performance.speed, kind.performance) for kind in tariff.kinds]) * TYPICAL_APPROACH_S
    )
    flying_s = (work.seconds + TYPICAL_APPROACH_S).min(axis=0)
    charging_s = ((work.battery + approach[:, None]) / tariff.charge_rates[:, None]).min(axis=0)
    return np.where(flying_s < np.inf, flying_s, 0.0), np.where(flying_s < np.inf, charging_s, 0.0)


def _fleet_seconds(fleet: Fleet, desk: JobDesk, flying_s: Floats, charging_s: Floats) -> float:
    """How long that work keeps the drones busy, or the chargers if they are the scarcer."""
    on_chargers_s = charging_s.sum() / len(fleet.chargers.places) if fleet.chargers else 0.0
    return float(max((flying_s + charging_s).sum() / len(desk.workers), on_chargers_s))
