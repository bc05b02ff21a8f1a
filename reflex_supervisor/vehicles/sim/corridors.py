"""Obstructions: the hidden truth, what a drone's sensor reads of it, and the stop that it forces."""

import math
from typing import Self

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.geometry import braking_point, distance_to_segment, length
from reflex_supervisor.core.scenario import Drone, Scenario
from reflex_supervisor.core.table import Floats, Row, Table
from reflex_supervisor.core.vocabulary import READINGS_KEPT, WAYPOINT_RADIUS_M, Verb

SENSING_RANGE_M = 90.0
CLEARING_S = 7.0  # for this long before it ends, a temporary obstruction reads clear every other second


class Corridors(Table):
    leg: Floats  # 0 for a drone without one
    entry_x: Floats
    entry_y: Floats
    blocked_for_s: Floats
    flickers: Floats
    phase: Floats
    sensed_s: Floats  # when the obstruction's timer started; infinite before
    next_reading_s: Floats
    readings: Floats
    reading_count: Floats
    stopping: Floats
    stop_x: Floats
    stop_y: Floats

    @classmethod
    def for_scenario(cls, scenario: Scenario) -> Self:
        return cls.of(*({"sensed_s": math.inf} | _row(scenario, drone) for drone in scenario.drones))


def _row(scenario: Scenario, drone: Drone) -> dict[str, float]:
    if drone.corridor is None:
        return {}
    x, y = scenario.route_of(drone)[drone.corridor.leg - 1]
    row = {"leg": drone.corridor.leg, "entry_x": x, "entry_y": y}
    if obstruction := drone.corridor.obstruction:
        row["blocked_for_s"] = obstruction.seconds or math.inf
        row["flickers"], row["phase"] = obstruction.kind == "flickering", obstruction.phase
    return row


@kernel
def _truly_blocked(now_s: float, corridor: Row) -> bool:
    return bool(corridor.blocked_for_s > 0 and now_s - corridor.sensed_s < corridor.blocked_for_s)


@kernel
def _reads_blocked(now_s: float, corridor: Row) -> bool:
    if not _truly_blocked(now_s, corridor):
        return False
    elapsed_s = now_s - corridor.sensed_s + 1e-6
    if corridor.flickers:
        return bool((7 * int(elapsed_s) + corridor.phase) % 10 < 6)
    return bool(corridor.blocked_for_s - elapsed_s > CLEARING_S or int(elapsed_s) % 2 == 1)


@kernel
def sense(now_s: float, drone: Row, corridor: Row) -> None:
    if not corridor.leg or length(corridor.entry_x - drone.x, corridor.entry_y - drone.y) > SENSING_RANGE_M:
        return
    corridor.sensed_s = min(corridor.sensed_s, now_s)
    if now_s + 1e-6 >= corridor.next_reading_s:
        corridor.next_reading_s = now_s + 1
        corridor.readings = (2 * corridor.readings + _reads_blocked(now_s, corridor)) % 2**READINGS_KEPT
        corridor.reading_count = min(corridor.reading_count + 1, READINGS_KEPT)


@kernel
def forget(corridor: Row) -> None:
    """Each lap meets the obstruction anew."""
    corridor.sensed_s = math.inf
    corridor.readings = corridor.reading_count = corridor.next_reading_s = 0


@kernel
def stop_at_entry(now_s: float, drone: Row, command: Row, corridor: Row, reached: float, performance: Row) -> None:
    """Only ever shortens the way to the target, so the drone stays in the air reserved for it."""
    barred = command.via_corridor and command.verb == Verb.GOTO and _truly_blocked(now_s, corridor)
    entry_x, entry_y = corridor.entry_x, corridor.entry_y
    to_entry = length(entry_x - drone.x, entry_y - drone.y)
    # A lap that is begun again meets the entry a second time.
    towards = (command.x - drone.x) * (entry_x - drone.x) + (command.y - drone.y) * (entry_y - drone.y) > 0
    coming_back = towards and to_entry > WAYPOINT_RADIUS_M
    if barred and reached == corridor.leg and not coming_back:
        if not corridor.stopping:
            corridor.stop_x, corridor.stop_y, _ = braking_point(drone, performance, 0.0)
        corridor.stopping = 1
        command.x, command.y = corridor.stop_x, corridor.stop_y
        return
    corridor.stopping = 0
    if barred and corridor.leg - 1 <= reached <= corridor.leg:
        to_target = length(command.x - drone.x, command.y - drone.y)
        passes = distance_to_segment(entry_x, entry_y, drone.x, drone.y, command.x, command.y) <= WAYPOINT_RADIUS_M
        if passes and to_target > to_entry:
            command.x = drone.x + (command.x - drone.x) * to_entry / to_target
            command.y = drone.y + (command.y - drone.y) * to_entry / to_target
