"""Which stretches of the kept lines were not flown as drawn. Judged from the tracks, whatever the supervisor meant."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from reflex_supervisor.core.bounds import bounds_for
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Drone, Scenario, Work
from reflex_supervisor.core.vocabulary import NOBODY, WAYPOINT_RADIUS_M

SAMPLE_S = 0.25
HEIGHT_M = 1.5  # what a drone may be above or below its line, beyond the declared error
OVER_TERRAIN_M = 3.0  # and this much more where the line follows the ground
TOO_FAST = 1.2  # of the leg's speed, plus half a metre a second
STRETCHES_KEPT = 200
NOT_REACHED = "not reached"
_WAIT_SLACK_S = 1.5
_LONGEST_GAP_S = 3.0  # between two samples, for the way between them to count

Place = tuple[float, float, float]


class _Leg(NamedTuple):
    start: Place
    end: Place
    grounds: tuple[float, float] | None  # beneath its ends, if it follows the terrain
    speed: float
    wait_s: float
    lands: bool
    is_kept: bool

    @property
    def length_m(self) -> float:
        return math.dist(self.start[:2], self.end[:2])

    def at(self, along_m: float) -> list[float]:
        share = along_m / (self.length_m or 1)
        return [round(start + share * (end - start), 1) for start, end in zip(self.start, self.end, strict=True)]


class _Lines(NamedTuple):
    """One mission's legs, by the step at which each ends."""

    legs: tuple[_Leg, ...]
    closing: tuple[int, _Leg] | None  # the leg by which later laps begin

    def __deepcopy__(self, memo: Any) -> Self:
        return self


def _lines_of(scenario: Scenario, work: Work, loops: bool) -> _Lines | None:
    steps = scenario.steps_of(work) if work.has_steps else []
    if not any(step.keep_line for step in steps):
        return None
    points = scenario.route_of(work)
    grounds = (
        terrain.heights_at(np.array(points)).tolist() if (terrain := scenario.map.terrain) else [0.0] * len(points)
    )
    places = [
        (*point, ground + step.above_ground if step.above_ground else step.height or 0.0)
        for step, point, ground in zip(steps, points, grounds, strict=True)
    ]

    def leg(before: int, number: int) -> _Leg:
        step, is_transit = steps[number], before < 0 or steps[before].land
        start = number if is_transit else before
        follows = (grounds[start], grounds[number]) if step.above_ground and terrain else None
        speed = step.speed or math.inf
        return _Leg(places[start], places[number], follows, speed, step.wait_s, step.land, bool(step.keep_line))

    repeat_from = (work.repeat_from if isinstance(work, Drone) else None) or loops
    closing = (repeat_from - 1, leg(len(steps) - 1, repeat_from - 1)) if repeat_from else None
    return _Lines(tuple(leg(number - 1, number) for number in range(len(steps))), closing)


@dataclass
class _Cover:
    """What has been flown of one leg."""

    spans: list[list[float]] = field(default_factory=list)  # metres along it
    last_m: float | None = None  # of the sample before, if that was on the line
    faults: list[tuple[float, str]] = field(default_factory=list)  # where it flew along it, but not as drawn
    waited_s: float = 0.0

    @property
    def flown_m(self) -> float:
        """Where the drone last flew along it."""
        return self.spans[-1][1] if self.spans else 0.0

    def note_fault(self, along_m: float, fault: str) -> None:
        if not self.faults or abs(along_m - self.faults[-1][0]) > 1:
            self.faults.append((along_m, fault))

    def why(self, start_m: float, end_m: float) -> str:
        """Of a gap, by what happened in its middle half."""
        quarter_m = (end_m - start_m) / 4
        within = (fault for along_m, fault in self.faults if start_m + quarter_m <= along_m <= end_m - quarter_m)
        return next(within, "aside")


@dataclass
class _Progress:
    lines: _Lines
    step: int = 0
    judged: int = 0  # the legs before this one are settled
    is_later_lap: bool = False
    covers: dict[int, _Cover] = field(default_factory=dict)

    def leg(self, number: int) -> _Leg:
        closing = self.lines.closing
        return closing[1] if closing and self.is_later_lap and number == closing[0] else self.lines.legs[number]


class OffPlan:
    def __init__(self, info: RunInfo) -> None:
        bounds = bounds_for(info.settings)
        self._across_m = WAYPOINT_RADIUS_M + bounds["horizontal_error_m"] + bounds["gust_m"]
        self._height_m = HEIGHT_M + bounds["vertical_error_m"]
        self._names = info.scenario.names
        self._own: list[_Lines | None] = [None] * len(self._names)
        self._progress: dict[tuple[int, int], _Progress] = {}  # by drone and task
        self._stretches: list[dict[str, Any]] = []
        self._metres, self._sampled_s = 0.0, -math.inf
        self.take_missions(info.scenario)

    def take_missions(self, scenario: Scenario) -> None:
        self._jobs = [_lines_of(scenario, job, loops=False) for job in scenario.jobs or ()]
        self._job_names = [job.name for job in scenario.jobs or ()]
        for index, drone in enumerate(scenario.drones):
            if (lines := _lines_of(scenario, drone, scenario.loops(index))) == self._own[index]:
                continue
            if (old := self._progress.pop((index, 0), None)) and old.step:
                self._keep(self._unsettled(index, 0, old))
            self._own[index] = lines
            if lines:
                self._progress[index, 0] = _Progress(lines)
        has_jobs = any(self._jobs)
        self._watched = [index for index, lines in enumerate(self._own) if lines or has_jobs]

    def follow(self, now_s: float, frame: FleetState) -> None:
        if not self._watched or (elapsed_s := now_s - self._sampled_s) < SAMPLE_S:
            return
        self._sampled_s = now_s
        names = ("x", "y", "z", "vx", "vy", "ground", "airborne", "task", "step")
        rows = frame.matrix[self._watched][:, [frame.columns.index(name) for name in names]].tolist()
        for index, (*sample, task, step) in zip(self._watched, rows, strict=True):
            key = index, int(task)
            if key not in self._progress and 0 < task <= len(self._jobs) and (lines := self._jobs[key[1] - 1]):
                self._progress[key] = _Progress(lines)
            if task != NOBODY and (progress := self._progress.get(key)):
                self._advance(key, progress, int(step))
                for number in range(progress.judged, min(progress.step + 2, len(progress.lines.legs))):
                    if (leg := progress.leg(number)).is_kept:
                        cover = progress.covers.get(number) or progress.covers.setdefault(number, _Cover())
                        self._sample(leg, cover, elapsed_s if elapsed_s < _LONGEST_GAP_S else 0, *sample)

    def summary(self) -> dict[str, Any]:
        unsettled = [one for key, progress in self._progress.items() for one in self._unsettled(*key, progress)]
        metres = self._metres + sum(stretch["length_m"] for stretch in unsettled)
        return {"off_plan": [*self._stretches, *unsettled][:STRETCHES_KEPT], "off_plan_m": round(metres, 1)}

    def _advance(self, key: tuple[int, int], progress: _Progress, step: int) -> None:
        """A leg is settled two steps later, since the count of steps runs a little before or behind the track."""
        legs, closing = progress.lines.legs, progress.lines.closing
        if closing and step == len(legs):  # the count stands there until the next lap's first step is reached
            has_waited = progress.covers.get(step - 1, _Cover()).waited_s >= legs[-1].wait_s - _WAIT_SLACK_S
            step = closing[0] if has_waited or progress.step == closing[0] else step
        if step < progress.step:
            is_next_lap = bool(closing and step >= closing[0] and progress.step >= len(legs) - 1)
            self._settle(key, progress, len(legs) if is_next_lap else progress.step)
            progress.judged = closing[0] if closing and is_next_lap else step
            progress.is_later_lap, progress.covers = is_next_lap, {}
        progress.step = step
        self._settle(key, progress, min(step, len(legs)) - 2)

    def _settle(self, key: tuple[int, int], progress: _Progress, before: int) -> None:
        for number in range(progress.judged, before):
            self._keep(self._gaps(*key, progress, number, has_ended=True))
            progress.covers.pop(number, None)
            progress.judged = number + 1

    def _keep(self, stretches: Iterator[dict[str, Any]]) -> None:
        for stretch in stretches:
            self._metres += stretch["length_m"]
            self._stretches += [stretch][: STRETCHES_KEPT - len(self._stretches)]

    def _sample(self, leg: _Leg, cover: _Cover, elapsed_s: float, *sample: float) -> None:
        x, y, z, vx, vy, ground, airborne = sample
        (start_x, start_y, start_z), (end_x, end_y, end_z), length_m = leg.start, leg.end, leg.length_m
        if leg.wait_s and math.hypot(x - end_x, y - end_y) <= self._across_m:
            cover.waited_s += elapsed_s * (not airborne if leg.lands else abs(z - end_z) <= self._height_m)
        if not length_m:
            return
        east, north = (end_x - start_x) / length_m, (end_y - start_y) / length_m
        along_m = min(max(0.0, (x - start_x) * east + (y - start_y) * north), length_m)
        last_m, cover.last_m = cover.last_m, None
        if not airborne or math.hypot(start_x + along_m * east - x, start_y + along_m * north - y) > self._across_m:
            return
        gradient, allowed_m = (end_z - start_z) / length_m, self._height_m
        above_m = z - start_z - gradient * along_m
        if leg.grounds:
            above_m -= ground - leg.grounds[0] - (leg.grounds[1] - leg.grounds[0]) * along_m / length_m
            allowed_m += OVER_TERRAIN_M
        forward = vx * east + vy * north
        if abs(above_m) > allowed_m + abs(gradient) * self._across_m / 2:
            cover.note_fault(along_m, "off its height")
        elif forward > TOO_FAST * leg.speed + 0.5:
            cover.note_fault(along_m, "too fast")
        else:
            cover.last_m = along_m
            if last_m is not None and along_m > last_m and elapsed_s:
                if cover.spans and cover.spans[-1][0] <= last_m <= cover.spans[-1][1]:
                    cover.spans[-1][1] = max(cover.spans[-1][1], along_m)
                else:
                    cover.spans.append([last_m, along_m])

    def _gaps(
        self, index: int, task: int, progress: _Progress, number: int, *, has_ended: bool
    ) -> Iterator[dict[str, Any]]:
        """Those longer than a drone's leeway at both ends."""
        leg, cover, done_m = progress.leg(number), progress.covers.get(number, _Cover()), 0.0
        if not leg.is_kept:
            return
        behind = [span for span in cover.spans if has_ended or span[0] <= cover.flown_m]
        for start_m, end_m in sorted(behind) + [[leg.length_m] * 2] * has_ended:
            if start_m - done_m > 2 * self._across_m:
                yield self._stretch(index, task, number, cover.why(done_m, start_m), [leg.at(done_m), leg.at(start_m)])
            done_m = max(done_m, end_m)
        if has_ended and cover.waited_s < leg.wait_s - _WAIT_SLACK_S and progress.step > number + 1:
            yield self._stretch(index, task, number, "wait cut short", [leg.at(leg.length_m)])

    def _unsettled(self, index: int, task: int, progress: _Progress) -> Iterator[dict[str, Any]]:
        legs, step = progress.lines.legs, max(progress.step, progress.judged)
        for number in range(progress.judged, min(step + 1, len(legs))):
            yield from self._gaps(index, task, progress, number, has_ended=number < step)
        if step < len(legs) and not progress.is_later_lap:
            done_m = progress.covers.get(step, _Cover()).flown_m
            for is_kept, run in itertools.groupby(range(step, len(legs)), lambda number: legs[number].is_kept):
                first, *others = run
                ends = [legs[number].at(legs[number].length_m) for number in (first, *others)]
                if is_kept:
                    start = legs[first].at(done_m if first == step else 0)
                    yield self._stretch(index, task, first, NOT_REACHED, [start, *ends])

    def _stretch(self, index: int, task: int, number: int, why: str, path: list[list[float]]) -> dict[str, Any]:
        length_m = sum(math.dist(start[:2], end[:2]) for start, end in itertools.pairwise(path))
        job = {"job": self._job_names[task - 1]} if task else {}
        about = {"drone": self._names[index], **job, "step": number + 1, "why": why}
        return about | {"length_m": round(length_m, 1), "path": path}


def off_plan_line(summary: Mapping[str, Any]) -> str:
    if not (stretches := summary.get("off_plan")):
        return ""
    told = ["{drone} step {step}, {length_m:,.0f} m {why}".format(**stretch) for stretch in stretches[:4]]
    more = f"; and {len(stretches) - len(told)} more" if len(stretches) > len(told) else ""
    return f"{summary['off_plan_m']:,.0f} m  ({'; '.join(told)}{more})"
