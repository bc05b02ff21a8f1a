"""What a second of a drone's day is worth, judging by the jobs that have come so far."""

from typing import NamedTuple

import numpy as np

from reflex_supervisor.core.table import Floats, Ints
from reflex_supervisor.supervisor.dispatch.desk import JobDesk
from reflex_supervisor.supervisor.fleet import Fleet

REMEMBERED_S, REMEMBERED_JOBS = 1800.0, 200
CHARGING_WEIGHT = 1.35  # a second on a charger is dearer than one in the air
TYPICAL_APPROACH_S = 20.0
SHARE_OF_MEAN = 0.62  # of the value per second that the jobs offer
LOAD_EXPONENT = 0.31
WINDING_DOWN_S = 360.0  # before the run's end, time and charge begin to lose their worth
BUSY_LOAD = 0.7  # of what drones and chargers could do if they never waited


class Prices(NamedTuple):
    second: float
    is_busy: bool  # there is more work than can be done, so a poor job is better left
    usual_starts: Floats  # where jobs have lately begun


def prices(fleet: Fleet, desk: JobDesk) -> Prices:
    board, tariff, now_s = desk.board, desk.tariff, fleet.now_s
    recent = [job for job in board.released[-REMEMBERED_JOBS:] if board.jobs[job].at_s > now_s - REMEMBERED_S]
    jobs: Ints = np.array(recent, np.int64)
    work, _ = tariff.work(jobs)
    drains = np.array([kind.performance.hover_drain for kind in tariff.kinds])[:, None]
    flying_s = (work.seconds + TYPICAL_APPROACH_S).min(axis=0)
    charging_s = ((work.battery + 1.4 * TYPICAL_APPROACH_S * drains) / tariff.charge_rates[:, None]).min(axis=0)
    if not (possible := np.isfinite(flying_s)).any():
        return Prices(0.0, False, tariff.starts[jobs])
    flying, charging = flying_s[possible].sum(), charging_s[possible].sum()
    work_s = max(
        (flying + charging) / len(desk.workers), charging / len(fleet.chargers.places) if fleet.chargers else 0
    )
    value, due_s = board.terms[jobs[possible]].T
    began_s = board.jobs[recent[0]].at_s if len(recent) == REMEMBERED_JOBS else max(0.0, now_s - REMEMBERED_S)
    load = work_s / max(now_s - began_s, 60.0)
    second = (
        SHARE_OF_MEAN * value.sum() / (flying + CHARGING_WEIGHT * charging) * np.clip(load, 0.05, 2) ** LOAD_EXPONENT
    )
    allowed_s = np.median(np.minimum(due_s, desk.end_s) - [board.jobs[job].at_s for job in jobs[possible].tolist()])
    is_busy = work_s > BUSY_LOAD * (now_s - began_s + allowed_s)
    return Prices(second * np.clip((desk.end_s - now_s) / WINDING_DOWN_S, 0.01, 1), bool(is_busy), tariff.starts[jobs])
