"""One moment's choices, as arrays: which drone could fly which job, by when and for how much battery."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reflex_supervisor.core.table import Floats, Ints, Mask
from reflex_supervisor.supervisor.dispatch.tariff import Cost, Tariff

DELAY_SHARE, DELAY_S = 0.05, 3.0  # what traffic adds to a job's time, so a tighter one is not begun
SAME_STOP_M = 15.0
FULL_ENOUGH = 80.0  # to begin a job that takes several batteries


class Hands(NamedTuple):
    """The drones that take jobs, each as it will be when it is next free."""

    drones: Ints  # their indices in the fleet
    places: Floats
    free_s: Floats  # from now; 0 for those that can choose now
    battery: Floats
    on_ground: Mask
    charging: Mask


class Demand(NamedTuple):
    """The jobs that are out and that nobody has. Times count from now."""

    jobs: Ints  # their indices in the scenario
    value: Floats
    ready_s: Floats  # until then it is blocked
    due_s: Floats


class Visits(NamedTuple):
    """The drones that are bound for a job's first stop, such as a depot that many jobs share."""

    places: Floats
    from_s: Floats
    stay_s: Floats


@dataclass
class Market:
    """Tables have a row for each of the hands, and a column for each job."""

    hands: Hands
    demand: Demand
    kinds: Ints  # of the hands
    flight: Cost  # to the job, and through it
    done_s: Floats
    homing: Floats  # the battery from the job's end to a charger
    spare: Floats  # what is left on arriving there, beyond the reserve

    @cached_property
    def slack_s(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return self.demand.due_s - (1 + DELAY_SHARE) * self.done_s - DELAY_S

    @property
    def possible(self) -> Mask:
        """Now, in time, and with the battery for it."""
        return (self.slack_s >= 0) & self.affordable

    @property
    def affordable(self) -> Mask:
        return (self.spare >= 0) & (self.demand.ready_s <= self.hands.free_s[:, None])


def survey(tariff: Tariff, hands: Hands, demand: Demand, visits: Visits) -> Market:
    kinds, (work, homing) = tariff.kind_of[hands.drones], tariff.work(demand.jobs)
    seconds, battery, starts = work.seconds[kinds], work.battery[kinds], tariff.starts[demand.jobs]
    usable, shared = hands.battery.copy(), np.abs(starts[:, None] - visits.places).max(axis=2) < SAME_STOP_M
    for number, kind in enumerate(tariff.kinds):
        rows = kinds == number
        way = tariff.legs(number, hands.places[rows], starts)
        takeoff_s = kind.takeoff_s * hands.on_ground[rows, None]
        hovering_s = takeoff_s + _queueing_s(hands.free_s[rows, None] + takeoff_s + way.seconds, shared, visits)
        seconds[rows] += way.seconds + hovering_s
        battery[rows] += way.battery + hovering_s * kind.performance.hover_drain
        usable[rows] -= kind.keeps
    spare = usable[:, None] - battery - homing[kinds]
    if (in_parts := tariff.in_parts[demand.jobs].T[kinds] & np.isfinite(battery)).any():
        is_ready = np.where(hands.on_ground, hands.battery - FULL_ENOUGH, -1.0)
        spare = np.where(in_parts, is_ready[:, None], spare)
        seconds = np.where(in_parts, seconds + battery / tariff.charge_rates[kinds, None], seconds)
    return Market(hands, demand, kinds, Cost(seconds, battery), hands.free_s[:, None] + seconds, homing[kinds], spare)


def _queueing_s(arrival_s: Floats, shared: Mask, visits: Visits) -> Floats:
    """What the others that get to a stop at about the same time cost it, and it them. A crowd jams."""
    if not shared.any():
        return np.zeros(1)
    overlap = np.maximum(0, 1 - np.abs(arrival_s[..., None] - visits.from_s) / (2 * visits.stay_s)) * shared
    seconds: Floats = (overlap * visits.stay_s).sum(axis=2) * np.maximum(1, overlap.sum(axis=2))
    return seconds
