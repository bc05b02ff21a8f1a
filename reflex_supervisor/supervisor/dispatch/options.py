"""The jobs and chargers that one idle drone could take, from the same figures that the planner weighs."""

import math
from typing import NamedTuple

import numpy as np

from reflex_supervisor.core.scenario import Point
from reflex_supervisor.supervisor.dispatch.market import Market
from reflex_supervisor.supervisor.fleet import Fleet


class JobOption(NamedTuple):
    number: int
    value: float
    seconds: float  # from now until it is done
    battery: float
    slack_s: float  # from then until it is due; infinite if it never is
    start: Point
    end: Point
    charger_m: float  # from its end to the nearest
    spare: float  # battery beyond the reserve, on arriving there
    rivals: int  # idle drones that would have it done sooner
    rival_s: float  # when the soonest other drone, idle or busy, could have it done; infinite if none


class ChargerOption(NamedTuple):
    number: int
    place: Point
    seconds: float
    battery: float
    wait_s: float  # after it has got there
    queue: int  # the drones before it


class Options(NamedTuple):
    jobs: list[JobOption]
    chargers: list[ChargerOption]


def options(fleet: Fleet, index: int, market: Market | None = None) -> Options:
    """Only what it could do in time and afford. Pass one `market` for all the drones that choose in a tick."""
    desk = fleet.dispatch
    assert desk, "only a fleet with jobs is dispatched"
    market, tariff = market or desk.market(), desk.tariff
    hands, possible = market.hands, market.possible
    rows = np.flatnonzero((hands.drones == index) & (hands.free_s == 0)).tolist()
    if not rows:
        return Options([], [])
    row, jobs, chargers = rows[0], [], []
    others_s = np.where(possible & (hands.drones != index)[:, None], market.done_s, np.inf)
    rivals = (others_s[hands.free_s == 0] < market.done_s[row]).sum(axis=0)
    for column in np.flatnonzero(possible[row]).tolist():
        job, at = int(market.demand.jobs[column]), (row, column)
        start, end = tuple(tariff.starts[job].tolist()), tuple(tariff.ends[job].tolist())
        costs = market.done_s.item(at), market.flight.battery.item(at), market.slack_s.item(at)
        after = math.dist(end, tariff.refuge_near(end)), market.spare.item(at)
        others = int(rivals[column]), float(others_s[:, column].min())
        jobs.append(JobOption(job + 1, market.demand.value.item(column), *costs, start, end, *after, *others))
    if fleet.chargers:
        way, (free_s, _) = (
            tariff.legs(market.kinds[row], hands.places[[row]], tariff.refuges),
            fleet.chargers.schedule(),
        )
        usable = hands.battery[row] - tariff.kinds[market.kinds[row]].keeps + desk.margin
        for number, (place, line) in enumerate(zip(fleet.chargers.places, fleet.chargers.lines, strict=True)):
            seconds, battery = way.seconds.item(0, number), way.battery.item(0, number)
            if battery <= max(usable, way.battery.min()):
                queue = line.index(index) if index in line else len(line)
                wait_s = max(0.0, free_s.item(number) - seconds) * bool(queue)
                chargers.append(ChargerOption(number, place, seconds, battery, wait_s, queue))
    return Options(jobs, chargers)
