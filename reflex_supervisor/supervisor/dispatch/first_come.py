"""The baseline: the oldest job goes to the nearest drone that can still do it in time. A drone charges until full."""

import numpy as np

from reflex_supervisor.supervisor.dispatch.desk import Errand
from reflex_supervisor.supervisor.dispatch.resting import with_rests
from reflex_supervisor.supervisor.fleet import Fleet


def first_come(fleet: Fleet) -> dict[int, Errand]:
    desk = fleet.dispatch
    assert desk, "only a fleet with jobs is dispatched"
    market = desk.market()
    if desk.board.open and not len(market.demand.jobs):
        market = desk.market(overdue=True)
    hands, jobs, choices = market.hands, market.demand.jobs.tolist(), {}
    possible = market.possible & ((hands.free_s == 0) & ~hands.charging)[:, None]
    for column in sorted(range(len(jobs)), key=lambda column: desk.board.jobs[jobs[column]].at_s):
        if possible[:, column].any():
            away_m = np.hypot(*(hands.places - desk.tariff.starts[jobs[column]]).T)
            row = np.where(possible[:, column], away_m, np.inf).argmin()
            choices[int(hands.drones[row])], possible[row] = Errand("job", jobs[column] + 1), False
    return with_rests(fleet, market, choices)
