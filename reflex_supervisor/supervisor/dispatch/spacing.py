"""Lets drones come to a shared stop, such as a depot, one after another. Those that crowd around it jam."""

import math
from typing import NamedTuple

from reflex_supervisor.core.energy import stop_seconds
from reflex_supervisor.core.geometry import stopping_distance
from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.vocabulary import Mode
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.plans import Role, Stop

STAND_OFF_GAPS = 2.2  # how far from the stop a drone waits for its turn, in gaps between flying drones
LEAVING_S = 4.5
LOOKING_AHEAD_S = 1.5


class _Slot(NamedTuple):
    visit: tuple[float, int]  # the job, and the stop's number in it
    place: Point
    until_s: float


class Spacing:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._slots: dict[int, _Slot] = {}

    def book_turns(self, drones: list[int]) -> dict[int, Stop]:
        """Each that nears a stop at which it will stay books the next turn there. Returns where to wait for it."""
        fleet, plans, waits = self._fleet, self._fleet.plans, {}
        for index in drones:
            if plans.mode.item(index) != Mode.MISSION or not (ahead := fleet.stops_ahead(index)[:2]):
                continue
            stop, slot, visit = ahead[0], self._slots.get(index), (plans.task.item(index), ahead[0].done)
            if slot and stop.wait_s and stop[:2] == slot.place:
                self._slots[index] = slot._replace(until_s=fleet.now_s + stop.wait_s + LEAVING_S)
            elif stop.step and not stop.kept and ahead[-1][:2] == stop[:2] and not (slot and slot.visit == visit):
                if wait := self._book(index, visit, stop, ahead[-1].wait_s):
                    waits[index] = wait
        return waits

    def _book(self, index: int, visit: tuple[float, int], stop: Stop, stay_s: float) -> Stop | None:
        fleet, place, here = self._fleet, stop[:2], self._fleet.position(index)
        own, gap_m, away_m = fleet.airspace.performance.rows[index], fleet.airspace.flying_gap_m, math.dist(here, place)
        speed = min(float(own.speed), stop.speed)
        if not stay_s or away_m > STAND_OFF_GAPS * gap_m + stopping_distance(speed, own) + LOOKING_AHEAD_S * speed:
            return None
        stop_s = stop_seconds(speed, own)
        there_s = fleet.now_s + away_m / speed + stop_s / 2
        others = (slot for other, slot in self._slots.items() if other != index)
        turn_s = max([there_s, *(slot.until_s for slot in others if math.dist(slot.place, place) < gap_m)])
        self._slots[index] = _Slot(visit, place, turn_s + stay_s + LEAVING_S)
        share = min(1.0, STAND_OFF_GAPS * gap_m / max(away_m, 1.0))
        short = place[0] + share * (here[0] - place[0]), place[1] + share * (here[1] - place[1])
        if turn_s < there_s + 1 or away_m < gap_m or fleet.airspace.cover_at(*short):
            return None
        return stop.moved(short, Role.WAYPOINT)._replace(wait_s=max(0.1, turn_s - there_s - stop_s))


def wait_its_turn(fleet: Fleet, index: int, wait: Stop) -> None:
    fleet.set_route(index, [wait, *fleet.remaining(index)])
