"""Sets two runs side by side. Every pair of figures is [first, second], and every change is from first to second."""

import statistics
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import shapely

from reflex_supervisor.analysis.compare.manoeuvres import SAMPLED, STOP_SPEEDS_M_S, Manoeuvres, Stretch, Traversal
from reflex_supervisor.analysis.counting.flight_log import CollisionCause
from reflex_supervisor.analysis.report.story import Story, study_run
from reflex_supervisor.analysis.text import COUNTS, encounter_ends, setup_line
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.records import FORMAT_VERSION, Event, EventKind
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.table import Floats
from reflex_supervisor.recording.reader import Run

_BRIEF_VALUE = 60
_SAMPLED = np.array([FleetState.columns.index(column) for column in SAMPLED])


class _WholeStory(Story):
    """Also keeps every tick and every mission."""

    def __init__(self, info: RunInfo) -> None:
        super().__init__(info)
        self.times_s: list[float] = []
        self.samples = bytearray()
        self.missions_s: list[float] = []

    def frame(self, frame: FleetState, nearest_m: float, margin: float) -> None:
        super().frame(frame, nearest_m, margin)
        self.times_s.append(frame.header.time_s)
        self.samples += frame.matrix[:, _SAMPLED].astype(np.float32).tobytes()

    def event(self, event: Event, cause: CollisionCause | None) -> None:
        super().event(event, cause)
        if event.kind == EventKind.MISSION:
            self.missions_s.append(event.time_s)


class Side:
    """One of the two runs."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.story = story = _WholeStory(run.info)
        self.summary = study_run(run, story)
        samples = np.frombuffer(story.samples, np.float32).reshape(-1, len(run.info.limits), len(SAMPLED))
        self.flown = Manoeuvres(story.info.scenario, np.array(story.times_s), samples)
        began_s = self.flown.first_takeoff_s  # a live run may wait long for its operator
        self.flown_s = max(story.times_s, default=0) - began_s
        self.missions_s = [time_s - began_s for time_s in story.missions_s]

    def missions_by(self, flown_s: float) -> int | None:
        return None if self.summary["missions"] is None else bisect(self.missions_s, flown_s)


def compare_runs(first: Side, second: Side) -> dict[str, Any]:
    sides = first, second
    common_s = min(first.flown_s, second.flown_s)
    legs = _match(first.flown.legs, second.flown.legs)
    for stretch, leg in legs.items():
        leg |= _deviation(*(typical(side.flown.legs[stretch]).track for side in sides))
    laps = _match(first.flown.laps, second.flown.laps)
    return {
        "version": FORMAT_VERSION,
        "runs": [
            {"path": str(side.run.path), "setup": setup_line(side.summary), "summary": side.summary} for side in sides
        ],
        "scenario_differences": _scenario_differences(first.story.info.scenario, second.story.info.scenario),
        "setting_differences": _setting_differences(first, second),
        "counts": {name: _pair(*(side.summary[name] for side in sides)) for name in COUNTS},
        "common_seconds": round(common_s, 1),
        "missions_in_common_time": _pair(*(side.missions_by(common_s) for side in sides)),
        "lap_s": _mean_of_matched(laps),
        "leg_s": _mean_of_matched(legs),
        "takeoff_s": _medians(first.flown.takeoffs_s, second.flown.takeoffs_s),
        "landing_s": _medians(first.flown.landings_s, second.flown.landings_s),
        "stopping_m": {
            str(speed): _medians(first.flown.stops_m[speed], second.flown.stops_m[speed]) for speed in STOP_SPEEDS_M_S
        },
        "track_deviation_m": {
            "median_leg": _median([leg["mean_deviation_m"] for leg in legs.values()]),
            "largest": max((leg["max_deviation_m"] for leg in legs.values()), default=None),
            "median_leg_height": _median([leg["mean_height_difference_m"] for leg in legs.values()]),
        },
        "separation": {
            "nearest_m": _pair(*(side.summary["nearest_m"] for side in sides)),
            "least_margin": _pair(*(side.summary["separation_margin"] for side in sides)),
            "margin_p5": _pair(*(_percentile(side.story.margins, 0.05) for side in sides)),
            "margin_p50": _pair(*(_percentile(side.story.margins, 0.5) for side in sides)),
        },
        "shares": {
            **{mix: _shares(first.summary[mix], second.summary[mix]) for mix in ("decisions", "actions")},
            "encounters": _shares(*(encounter_ends(side.summary) for side in sides)),
        },
        "laps": list(laps.values()),
        "legs": list(legs.values()),
        "unmatched_legs": [sum(stretch not in legs for stretch in side.flown.legs) for side in sides],
    }


def typical(passages: Sequence[Traversal]) -> Traversal:
    """The one that took the median time."""
    return sorted(passages, key=lambda passage: passage.seconds)[(len(passages) - 1) // 2]


def _pair(first: float | None, second: float | None) -> dict[str, Any]:
    change = round(second / first - 1, 4) if first and second is not None else None
    return {"values": [first, second], "change": change}


def _median(values: Sequence[float]) -> float | None:
    return round(statistics.median(values), 2) if values else None


def _medians(first: Sequence[float], second: Sequence[float]) -> dict[str, Any]:
    return _pair(_median(first), _median(second)) | {"samples": [len(first), len(second)]}


def _match(*sides: Mapping[Stretch, Sequence[Traversal]]) -> dict[Stretch, dict[str, Any]]:
    return {
        stretch: {"name": str(stretch), **_medians(*([passage.seconds for passage in side[stretch]] for side in sides))}
        for stretch in sides[0]
        if stretch in sides[1]
    }


def _mean_of_matched(matched: Mapping[Stretch, Mapping[str, Any]]) -> dict[str, Any]:
    seconds = [stretch["values"] for stretch in matched.values()]
    means = np.mean(seconds, axis=0).round(2).tolist() if seconds else [None, None]
    return _pair(*means) | {"samples": [len(seconds)] * 2}


def _deviation(first: Floats, second: Floats) -> dict[str, float]:
    """From each point of either track to the other track, whenever that was flown."""
    across, above = [], []
    for track, other in ((first, second), (second, first)):
        line, points = shapely.linestrings(other[:, :2]), shapely.points(track[:, :2])
        along = np.concatenate(([0], np.cumsum(np.hypot(*np.diff(other[:, :2], axis=0).T))))
        place = shapely.line_locate_point(line, points)
        # Where the other moved only vertically, any height between its lowest and highest there is a match.
        ends = np.interp(place - 1, along, other[:, 2], left=other[0, 2]), np.interp(place + 1, along, other[:, 2])
        across.append(shapely.distance(points, line))
        above.append(abs(track[:, 2] - np.clip(track[:, 2], np.minimum(*ends), np.maximum(*ends))))
    return {
        "mean_deviation_m": round(float(np.concatenate(across).mean()), 2),
        "max_deviation_m": round(float(np.concatenate(across).max()), 2),
        "mean_height_difference_m": round(float(np.concatenate(above).mean()), 2),
    }


def _percentile(counts: Counter[float], share: float) -> float | None:
    values = sorted(counts)
    reached = np.cumsum([counts[value] for value in values])
    return values[np.searchsorted(reached, share * counts.total())] if values else None


def _shares(*tallies: Mapping[str, int]) -> dict[str, list[float | None]]:
    names = dict.fromkeys(name for tally in tallies for name, count in tally.items() if count)
    totals = [sum(tally.values()) for tally in tallies]
    return {
        name: [
            round(tally.get(name, 0) / total, 4) if total else None
            for tally, total in zip(tallies, totals, strict=True)
        ]
        for name in names
    }


def _setting_differences(first: Side, second: Side) -> list[str]:
    """An imported run was flown under none of our settings."""
    if first.run.info.imported or second.run.info.imported:
        return []
    return list(_differences(first.story.settings(), second.story.settings()))


def _scenario_differences(first: Scenario, second: Scenario) -> list[str]:
    """A PX4 run gives an origin to a map that has none, which changes nothing about the flight."""
    ignored = None if first.map.origin and second.map.origin else {"map": {"origin"}}
    a, b = (scenario.model_dump(mode="json", exclude=ignored) for scenario in (first, second))
    for content in (a, b):
        content["drones"] = {drone["name"]: drone for drone in content["drones"]}
    return list(_differences(a, b))


def _differences(first: object, second: object, path: str = "") -> Iterator[str]:
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            if key in first and key in second:
                yield from _differences(first[key], second[key], f"{path}.{key}")
            else:
                yield f"{path}.{key}: only in {'A' if key in first else 'B'}"[1:]
    elif first != second:
        yield f"{path[1:]}: {_brief(first)} in A, {_brief(second)} in B"


def _brief(value: object) -> str:
    text = "unset" if value is None else str(value)
    return text if len(text) <= _BRIEF_VALUE else f"{text[:_BRIEF_VALUE]}..."
