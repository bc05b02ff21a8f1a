"""Opens and closes encounters between pairs of drones, and gives each its one outcome."""

import math
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from reflex_supervisor.analysis.counting.flight_log import Recent
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.geometry import length
from reflex_supervisor.core.scenario import Separation
from reflex_supervisor.core.sweep import drones_nearby
from reflex_supervisor.core.table import Floats, Row, Rows, Table
from reflex_supervisor.core.vocabulary import Mode

OPENS_M = 150.0
CLOSES_M = 180.0
LOOKAHEAD_S = 10.0


class EncounterOutcome(IntEnum):
    """In rising precedence: an encounter gets the highest that applies."""

    UNAIDED = 0
    MODEL = 1
    RULE = 2
    BACKSTOP = 3
    SEPARATION_LOSS = 4
    COLLISION = 5


class EncounterHarm(NamedTuple):
    time_s: float
    outcome: EncounterOutcome


class Encounter(NamedTuple):
    first: int
    second: int
    opened_s: float  # up to the lookahead before any harm, and longer if the pair lingered
    outcome: EncounterOutcome
    harms: tuple[EncounterHarm, ...]  # each loss of separation and collision, in order
    is_open: bool  # the run ended first, so no layer can be said to have resolved it

    @property
    def time_s(self) -> float:
        """When its outcome happened, if that is harm; else when it opened."""
        return next((harm.time_s for harm in self.harms if harm.outcome == self.outcome), self.opened_s)


EncounterListener = Callable[[Encounter], None]


class Pairs(Table):
    """A row per encounter."""

    first: Floats  # the lower index
    second: Floats
    opened_s: Floats
    outcome: Floats  # while it is open, only the harm done so far


@kernel
def _is_up(drone: Row) -> bool:
    return bool(drone.airborne != 0 and int(drone.mode) != Mode.CRASHED)


@kernel
def seconds_to_loss(a: Row, b: Row, horizontal: float, vertical: float) -> float:
    """When two drones that keep their velocities are first inside both minima; infinite beyond the lookahead."""
    first, last = 0.0, LOOKAHEAD_S
    dz, dvz = b.z - a.z, b.vz - a.vz
    if abs(dvz) > 1e-9:
        enters, leaves = (-vertical - dz) / dvz, (vertical - dz) / dvz
        first, last = max(first, min(enters, leaves)), min(last, max(enters, leaves))
    elif abs(dz) >= vertical:
        return math.inf
    dx, dy, dvx, dvy = b.x - a.x, b.y - a.y, b.vx - a.vx, b.vy - a.vy
    speed_squared, along, outside = dvx * dvx + dvy * dvy, dx * dvx + dy * dvy, dx * dx + dy * dy - horizontal**2
    if speed_squared > 1e-12:
        discriminant = along * along - speed_squared * outside
        if discriminant <= 0:
            return math.inf
        root = math.sqrt(discriminant)
        first, last = max(first, (-along - root) / speed_squared), min(last, (-along + root) / speed_squared)
    elif outside >= 0:
        return math.inf
    return first if first < last else math.inf


@kernel
def _outcome(encounter: Row, recent: Rows) -> int:
    a, b = recent[int(encounter.first)], recent[int(encounter.second)]
    if encounter.outcome:
        return int(encounter.outcome)
    if max(a.backstop_s, b.backstop_s) >= encounter.opened_s:
        return EncounterOutcome.BACKSTOP.value
    if max(a.rule_s, b.rule_s) >= encounter.opened_s:
        return EncounterOutcome.RULE.value
    if max(a.model_s, b.model_s) >= encounter.opened_s:
        return EncounterOutcome.MODEL.value
    return EncounterOutcome.UNAIDED.value


@kernel
def _close(fleet: Rows, recent: Rows, table: Rows, count: int, closed: Rows) -> int:
    """Moves those that are over to `closed`, each with its outcome. Returns how many stay open."""
    kept = 0
    for row in range(count):
        a, b = fleet[int(table[row].first)], fleet[int(table[row].second)]
        if _is_up(a) and _is_up(b) and length(b.x - a.x, b.y - a.y) < CLOSES_M:
            table[kept] = table[row]
            kept += 1
        else:
            closed[row - kept] = table[row]
            closed[row - kept].outcome = _outcome(table[row], recent)
    return kept


@kernel
def _open_new(
    fleet: Rows,
    table: Rows,
    count: int,
    now_s: float,
    minima: tuple[float, float],
    loss_in_s: Floats,
) -> tuple[int, float, float]:
    """Returns the open count, the nearest distance and the least margin. A full table may have missed some."""
    newest, older = np.full(len(fleet), -1), np.empty(count, np.int64)  # each drone's rows, as a linked list
    for row in range(count):
        older[row], newest[int(table[row].first)] = newest[int(table[row].first)], row
    nearest = margin = math.inf
    loss_in_s[:] = math.inf
    pairs = drones_nearby(fleet, OPENS_M, True)
    for pair in range(len(pairs)):
        first, second = min(pairs[pair, 0], pairs[pair, 1]), max(pairs[pair, 0], pairs[pair, 1])
        a, b = fleet[first], fleet[second]
        apart = length(b.x - a.x, b.y - a.y)
        if apart > OPENS_M or not (_is_up(a) and _is_up(b)):
            continue
        nearest = min(nearest, length(apart, b.z - a.z))
        margin = min(margin, max(apart / minima[0], abs(b.z - a.z) / minima[1]))
        seconds = seconds_to_loss(a, b, minima[0], minima[1])
        if seconds == math.inf:
            continue
        loss_in_s[first], loss_in_s[second] = min(loss_in_s[first], seconds), min(loss_in_s[second], seconds)
        row = newest[first]
        while row >= 0 and table[row].second != second:
            row = older[row]
        if row < 0 and count < len(table):
            opened = table[count]
            opened.first, opened.second, opened.opened_s, opened.outcome = first, second, now_s, 0.0
            count += 1
    return count, nearest, margin


class Encounters:
    """Give it frames and harm in time order, with `recent` kept up to date."""

    def __init__(self, recent: Recent, separation: Separation, on_close: EncounterListener | None) -> None:
        self._recent, self._on_close = recent, on_close
        self._minima = float(separation.horizontal), float(separation.vertical)
        self._open, self._closed, self._count = Pairs.zeros(4 * len(recent)), Pairs.zeros(4 * len(recent)), 0
        self.outcomes = dict.fromkeys(EncounterOutcome, 0)  # of those that have closed, or that `close_all` cut short
        self.resolved = {
            outcome: 0 for outcome in EncounterOutcome if outcome < EncounterOutcome.SEPARATION_LOSS
        }  # closed unharmed
        self._harms: dict[tuple[int, int], list[EncounterHarm]] = {}  # of the open ones

    def advance(self, now_s: float, state: FleetState, loss_in_s: Floats) -> tuple[float, float]:
        """Fills in each drone's time to a loss of separation; returns the nearest distance and the least margin."""
        if self._count:
            self._close_those_over(state)
        while True:
            self._count, nearest, margin = _open_new(
                state.rows, self._open.rows, self._count, now_s, self._minima, loss_in_s
            )
            if not self._grow_if_full():
                return nearest, margin

    def harm(self, now_s: float, drones: list[int], outcome: EncounterOutcome) -> None:
        """Harm that no prediction announced, such as a landing on a parked drone, opens its own encounter."""
        first, second = sorted(drones)
        self._harms.setdefault((first, second), []).append(EncounterHarm(now_s, outcome))
        rows = np.flatnonzero((self._open.first[: self._count] == first) & (self._open.second[: self._count] == second))
        if len(rows):
            self._open.outcome[rows] = np.maximum(self._open.outcome[rows], outcome)
        else:
            self._open.matrix[self._count] = first, second, now_s, outcome
            self._count += 1
            self._grow_if_full()

    def close_all(self) -> None:
        self._close_those_over(FleetState.zeros(len(self._recent)), cut_short=True)  # as if every drone were down

    def _close_those_over(self, state: FleetState, cut_short: bool = False) -> None:
        were_open = self._count
        self._count = _close(state.rows, self._recent.rows, self._open.rows, were_open, self._closed.rows)
        for row in range(were_open - self._count):
            first, second, opened_s, number = self._closed.matrix[row].tolist()
            pair, outcome = (int(first), int(second)), EncounterOutcome(number)
            harms = tuple(self._harms.pop(pair, ()))
            self.outcomes[outcome] += 1
            if not (harms or cut_short):
                self.resolved[outcome] += 1
            if self._on_close:
                self._on_close(Encounter(*pair, opened_s, outcome, harms, is_open=cut_short and not harms))

    def _grow_if_full(self) -> bool:
        full = self._count == len(self._open.matrix)
        if full:
            self._open = Pairs(np.concatenate((self._open.matrix, self._open.matrix)))
            self._closed = Pairs.zeros(len(self._open))
        return full
