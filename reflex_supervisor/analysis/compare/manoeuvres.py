"""Cuts recorded tracks into the pieces that two runs can be matched on: legs, laps, takeoffs, landings and stops."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reflex_supervisor.core.frames import NEVER_S
from reflex_supervisor.core.scenario import Drone, Point, Scenario
from reflex_supervisor.core.table import Floats, Mask
from reflex_supervisor.core.vocabulary import WAYPOINT_RADIUS_M, ZONE_RADIUS_M, Mode

SAMPLED = ("x", "y", "z", "vx", "vy", "mode", "airborne", "time_s")
STOP_SPEEDS_M_S = (5, 8, 11, 14)
AT_REST_M_S = 1.0
GENTLEST_BRAKING_M_S2 = 0.5  # over a second; anything gentler is a pause in the stop


class Place(NamedTuple):
    """Equal in two runs only if it lies at the same point in both."""

    name: str
    point: Point


class Stretch(NamedTuple):
    """What a leg or a lap is matched on."""

    drone: str
    start: Place
    end: Place
    from_ground: bool

    def __str__(self) -> str:
        return f"{self.drone}: {'takeoff at ' * self.from_ground}{self.start.name} to {self.end.name}"


class Traversal(NamedTuple):
    """One flight along a stretch."""

    seconds: float
    track: Floats  # x, y, z


class Manoeuvres:
    def __init__(self, scenario: Scenario, ticks_s: Floats, samples: NDArray[np.float32]) -> None:
        """`samples` has the SAMPLED columns of the state for each tick and drone."""
        self.legs: dict[Stretch, list[Traversal]] = defaultdict(list)
        self.laps: dict[Stretch, list[Traversal]] = defaultdict(list)
        self.takeoffs_s: list[float] = []  # from the command up to the floor
        self.landings_s: list[float] = []  # from the floor down to the ground
        self.stops_m: dict[int, list[float]] = {speed: [] for speed in STOP_SPEEDS_M_S}
        self._scenario = scenario
        pads = {f"{drone.name}'s pad": drone.pad for drone in scenario.drones}
        self._places = [Place(*item) for item in (pads | scenario.map.landing_sites | scenario.map.waypoints).items()]
        self._points = np.array([place.point for place in self._places])
        starts_s = []
        for index, drone in enumerate(scenario.drones):
            vx, vy, mode, airborne, measured_s = samples[:, index, 3:].T
            for start, end in _spans(((airborne != 0) | (mode == Mode.TAKEOFF)) & (measured_s != NEVER_S)):
                times_s, track = ticks_s[start:end], samples[start:end, index, :3].astype(float)
                landed = end < len(mode) and mode[end] != Mode.CRASHED
                starts_s.append(float(times_s[0]))
                self._cut_legs(drone, times_s, track)
                self._time_vertical_ends(times_s, track[:, 2], landed)
                self._measure_stops(times_s, track, np.hypot(vx[start:end], vy[start:end], dtype=float))
        self.first_takeoff_s = min(starts_s, default=0.0)

    def _cut_legs(self, drone: Drone, times_s: Floats, track: Floats) -> None:
        """A leg ends where its waypoint is reached; a lap is all the legs up to the mission's last waypoint."""

        def passage(start: int, end: int) -> Traversal:
            return Traversal(float(times_s[end] - times_s[start]), track[start : end + 1])

        route = [
            Place(step if isinstance(step, str) else f"step {number}", point)
            for number, (step, point) in enumerate(zip(drone.mission, self._scenario.route_of(drone), strict=True), 1)
        ]
        here, now = self._place_at(track[0]), 0
        while route:
            lap_start, lap_began = here, now
            for goal in route:
                reached = np.flatnonzero(np.hypot(*(track[now + 1 :, :2] - goal.point).T) <= WAYPOINT_RADIUS_M)
                if not len(reached):
                    return
                arrival = now + 1 + int(reached[0])
                if goal.point != here.point:
                    self.legs[Stretch(drone.name, here, goal, now == 0)].append(passage(now, arrival))
                here, now = goal, arrival
            self.laps[Stretch(drone.name, lap_start, here, lap_began == 0)].append(passage(lap_began, now))
            if len({goal.point for goal in route}) == 1:  # hovering at its one place is no further lap
                return

    def _place_at(self, position: Floats) -> Place:
        distances = np.hypot(*(self._points - position[:2]).T)
        if distances.min() <= ZONE_RADIUS_M:
            return self._places[int(distances.argmin())]
        x, y = round(position[0]), round(position[1])
        return Place(f"({x}, {y})", (x, y))

    def _time_vertical_ends(self, times_s: Floats, heights: Floats, landed: bool) -> None:
        above = np.flatnonzero(heights >= self._scenario.map.floor - 1)  # a drone may cruise on the floor itself
        if len(above) and above[0] > 0:
            self.takeoffs_s.append(float(times_s[above[0]] - times_s[0]))
        if len(above) and landed:
            self.landings_s.append(float(times_s[-1] - times_s[above[-1]]))

    def _measure_stops(self, times_s: Floats, track: Floats, speeds: Floats) -> None:
        """The ground covered from each reference speed down to rest, in unbroken braking."""
        covered = np.concatenate(([0], np.cumsum(np.hypot(*np.diff(track[:, :2], axis=0).T))))
        braking = speeds - np.interp(times_s + 1, times_s, speeds) >= GENTLEST_BRAKING_M_S2

        def covered_at(speed: float, before: int) -> float:
            return float(np.interp(-speed, -speeds[before : before + 2], covered[before : before + 2]))

        for start, rest in _spans(speeds > AT_REST_M_S):
            for speed, distances in self.stops_m.items() if rest < len(speeds) else ():
                faster = start + np.flatnonzero(speeds[start:rest] >= speed)
                brisk = np.flatnonzero(speeds[:rest] > 2 * AT_REST_M_S)
                if len(faster) and braking[faster[-1] : brisk[-1]].all():
                    distances.append(covered_at(AT_REST_M_S, rest - 1) - covered_at(speed, faster[-1]))


def _spans(mask: Mask) -> Iterator[list[int]]:
    """The start of each run of True, and the index just past it."""
    return iter(np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist())
