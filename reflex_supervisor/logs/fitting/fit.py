"""From runs to an airframe, the settings to fly it with, and its error on the part that the fit did not see."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import suggest
from reflex_supervisor.core.scenario import Airframe
from reflex_supervisor.logs.fitting import battery
from reflex_supervisor.logs.fitting.bounds import suggest_bounds
from reflex_supervisor.logs.fitting.flights import FlownTrack, Track, flights_in, read_tracks
from reflex_supervisor.logs.fitting.legs import TimedLeg, legs_of, predicted_s
from reflex_supervisor.logs.fitting.motion import measure_motion
from reflex_supervisor.logs.importer import LogChoices, import_logs
from reflex_supervisor.recording.bag import BAG_FOLDER
from reflex_supervisor.recording.reader import Run, open_run

MOST_DRONES = 50  # of one run; more of the same airframe add nothing
_RANGES = {  # as a scenario takes them
    "speed": (1, 20),
    "climb": (0.2, 10),
    "descent": (0.2, 10),
    "acceleration": (0.2, 20),
    "lag_s": (0, 10),
    "vertical_lag_s": (0, 10),
    "takeoff_s": (0, 120),
    "landing_s": (0, 120),
}
_LEAST_LEGS = 3
_ROUNDS, _CLOSE_ENOUGH = 5, 0.002
_MOST_STRETCH = 2.0
_OUTLYING = 0.15  # of a leg's time


def fit_airframe(paths: Sequence[Path], drones: Sequence[str]) -> dict[str, Any]:
    """`paths` are runs, or anything that `import-log` takes. With `drones`, only those count."""
    with tempfile.TemporaryDirectory(prefix="reflex-fit-") as scratch:
        runs = [_as_run(path, Path(scratch, str(number))) for number, path in enumerate(paths)]
        tracks, flights = _read(runs, drones)
        problems = [problem for run in runs for problem in run.problems]
    if not flights:
        raise InputError(f"{', '.join(map(str, paths))}: no vehicle flies there; name a log of a flight")
    notes: list[str] = []
    measured = measure_motion(flights) | battery.fit_drains(flights) | {"charge_rate": battery.charge_rate(tracks)}
    airframe = _within_ranges({name: value for name, value in measured.items() if value is not None}, notes)
    if missing := [name for name in measured if name not in airframe]:
        notes.append(f"The flights do not show {', '.join(missing)}, which keep their defaults.")
    settings: dict[str, Any] = {"bounds": suggest_bounds(tracks, [run.info for run in runs])}
    if not all(run.info.settings.link_kind.is_kinematic and run.info.settings.vehicle == "ideal" for run in runs):
        settings["vehicle"] = "px4"
    if waits_s := [
        _failsafe_s(run) for run in runs if not (run.info.imported or run.info.settings.link_kind.is_kinematic)
    ]:
        settings["link_loss_s"] = max(waits_s)
    unseen = {"legs": _fit_legs(flights, airframe, settings, notes), "battery": None}
    if "hover_drain" in airframe:
        used, predicted = battery.unseen_use(flights, airframe["hover_drain"], airframe["distance_drain"])
        unseen["battery"] = _error(used, predicted) if used > 0 else None
    return {
        "airframe": Airframe(**airframe).model_dump(exclude_none=True),
        "settings": settings,
        "unseen": unseen,
        "flights": len(flights),
        "airborne_s": round(sum(float(np.ptp(flight.track.time_s)) for flight in flights), 1),
        "notes": notes,
        "problems": problems,
    }


def fit_text(fit: Mapping[str, Any], name: str) -> str:
    """It is YAML throughout, so that any of it can be pasted."""

    def block(content: Mapping[str, Any]) -> str:
        return yaml.safe_dump(content, sort_keys=False, allow_unicode=True).rstrip()

    def error_line(what: str, unit: str, found: Mapping[str, float] | None) -> str:
        figures = (
            "{flown:,.1f} {0} flown, {predicted:,.1f} predicted, {error:+.1%}".format(unit, **found)
            if found
            else "not known"
        )
        return f"#   {what}: {figures}"

    legs = fit["unseen"]["legs"]
    lines = [
        f"# From {fit['airborne_s'] / 60:,.1f} minutes in the air. On the middle third, which the fit did not see:",
        error_line(f"time for {legs['count']} legs" if legs else "time for legs", "s", legs)
        + (f"; {legs['median_error']:+.1%} on the median leg" if legs else ""),
        error_line("battery used", "%", fit["unseen"]["battery"]),
        *(f"# {' '.join(note.split())}" for note in (*fit["notes"], *fit["problems"])),
        "\n# For the scenario. Give each of these drones the key `airframe` with this name.",
        block({"airframes": {name: fit["airframe"]}}),
        "\n# For --config. The bounds are the least that these flights support; calm days understate them.",
        block(fit["settings"]),
    ]
    return "\n".join(lines)


def _failsafe_s(run: Run) -> float:
    """From a lost link until PX4 lands. The battery for that wait is kept in reserve, and so shortens every flight."""
    return round(max(limits.link_loss_s + limits.failsafe_hold_s for limits in run.info.limits), 1)


def _as_run(path: Path, scratch: Path) -> Run:
    if not (path / BAG_FOLDER).is_dir():
        import_logs([path], scratch, None, LogChoices())
        path = scratch
    return open_run(path)


def _read(runs: Sequence[Run], wanted: Sequence[str]) -> tuple[list[Track], list[FlownTrack]]:
    names = [name for run in runs for name in run.info.scenario.names]
    for name in set(wanted) - set(names):
        raise InputError(f"--drone {name}: there is no such drone; {suggest(name, names)}")
    tracks: list[Track] = []
    flights: list[FlownTrack] = []
    for run in runs:
        scenario = run.info.scenario
        chosen = [(index, drone) for index, drone in enumerate(scenario.drones) if drone.name in wanted or not wanted]
        if len({drone.airframe for _, drone in chosen}) > 1:
            raise InputError(f"{run.path}: its drones have different airframes; choose those of one with --drone")
        chosen = chosen[:MOST_DRONES]
        for (_, drone), track in zip(
            chosen, read_tracks(run, [index for index, _ in chosen]) if chosen else (), strict=True
        ):
            tracks.append(track)
            flights += flights_in(track, scenario.route_of(drone))
    return tracks, flights


def _within_ranges(airframe: Mapping[str, float], notes: list[str]) -> dict[str, float]:
    held = {name: float(np.clip(value, *_RANGES.get(name, (0, 100)))) for name, value in airframe.items()}
    notes += [
        f"{name} is {airframe[name]:.3g}, beyond what a scenario takes."
        for name in held
        if held[name] != airframe[name]
    ]
    return {name: float(f"{value:.3g}") for name, value in held.items()}


def _fit_legs(
    flights: Sequence[FlownTrack], airframe: dict[str, float], settings: Mapping[str, Any], notes: list[str]
) -> dict[str, float] | None:
    """An autopilot also loses time in ways that the model lacks, so its turns are stretched until the legs agree."""
    legs = legs_of(flights, airframe["speed"], airframe["acceleration"]) if "acceleration" in airframe else []
    seen, unseen = [leg for leg in legs if not leg.unseen], [leg for leg in legs if leg.unseen]
    try:
        if len(seen) >= _LEAST_LEGS:
            airframe |= _stretched(airframe, _best_stretch(seen, airframe, settings))
        else:
            notes.append("Too few straight legs were flown to match their times; fly a mission of several waypoints.")
        if unseen and np.isfinite(predicted := predicted_s(unseen, airframe, settings)).all():
            flown = np.array([leg.seconds for leg in unseen])
            typical = round(float(np.median(predicted / flown - 1)), 4)
            return _error(float(flown.sum()), predicted.sum()) | {"count": len(unseen), "median_error": typical}
    except InputError as error:
        notes.append(f"The kinematic mode could not fly its legs: {error}")
    return None


def _stretched(airframe: Mapping[str, float], stretch: float) -> dict[str, float]:
    turns = {"acceleration": airframe["acceleration"] / stretch, "lag_s": airframe["lag_s"] * stretch}
    return {**airframe, **_within_ranges(turns, [])}


def _best_stretch(legs: Sequence[TimedLeg], airframe: Mapping[str, float], settings: Mapping[str, Any]) -> float:
    """By the secant method. Legs that fit far worse than the rest are left out: traffic has touched them."""
    flown_s = np.array([leg.seconds for leg in legs])

    def miss(stretch: float) -> float:
        ratios = predicted_s(legs, _stretched(airframe, stretch), settings) / flown_s
        usual = abs(ratios - np.median(np.nan_to_num(ratios, nan=1))) < _OUTLYING
        return float(np.average(ratios[usual], weights=flown_s[usual]) - 1) if usual.any() else 0.0

    tried = {1.0: miss(1.0)}
    stretch = 1 - 2 * tried[1.0]
    for _ in range(_ROUNDS):
        stretch = round(float(np.clip(stretch, 1 / _MOST_STRETCH, _MOST_STRETCH)), 3)
        if stretch in tried or min(map(abs, tried.values())) < _CLOSE_ENOUGH:
            break
        tried[stretch] = miss(stretch)
        (before, missed_before), (_, missed) = list(tried.items())[-2:]
        stretch -= missed * (stretch - before) / (missed - missed_before) if missed != missed_before else 0
    return min(tried, key=lambda stretch: abs(tried[stretch]))


def _error(flown: float, predicted: float) -> dict[str, float]:
    return {
        "flown": round(flown, 2),
        "predicted": round(float(predicted), 2),
        "error": round(float(predicted) / flown - 1, 4),
    }
