"""Writes logs as a run, which is then counted by the same code as a flight of ours."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from reflex_supervisor.analysis.scorekeeper import Scorekeeper
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.frames import NEVER_S, Commands, FleetState, Header
from reflex_supervisor.core.input_files import Strict, Within, suggest, validate
from reflex_supervisor.core.links import LOG_LINK
from reflex_supervisor.core.records import Event, EventKind
from reflex_supervisor.core.run_info import ImportedVehicle, LogImport, RunInfo, Unknown, describe_run
from reflex_supervisor.core.scenario import MAX_DRONES, Metres, Name, Origin, Point, Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.topics import EVENTS, STATE, Message, Topic
from reflex_supervisor.core.vocabulary import TICK_S
from reflex_supervisor.logs.clocks import align_clocks
from reflex_supervisor.logs.placing import place_logs
from reflex_supervisor.logs.resampling import guess_airborne, states_of, ticks_of
from reflex_supervisor.logs.sources import read_logs
from reflex_supervisor.logs.vehicle_log import VehicleLog
from reflex_supervisor.recording.writer import RunWriter, claim_folder
from reflex_supervisor.vehicles.world import World

MOST_ROWS = 20_000_000  # ticks times vehicles: 23 days of one, or 5 hours of a hundred


class LogChoices(Strict):
    """What logs cannot say. Vehicles go by the names that an import without these shows."""

    topic: dict[str, Name] = Field(default={}, description="a vehicle's name, for each position topic to use")
    start_at: dict[Name, Annotated[float, Within(-1e6, 1e6)]] = {}
    place: dict[Name, tuple[Metres, Metres, Metres]] = {}


def import_logs(paths: Sequence[Path], out: Path, scenario: Scenario | None, choices: LogChoices) -> dict[str, Any]:
    """Returns the run's summary. A failure leaves no run behind."""
    logs, notes = read_logs(paths, choices.topic)
    names = [log.name for log in logs]
    for option, given in (("--start-at", choices.start_at), ("--place", choices.place)):
        for name in given.keys() - set(names):
            raise InputError(f"{option} {name}: there is no such vehicle; {suggest(name, names)}")
    started, is_one_clock = align_clocks(logs, choices.start_at)
    origin, is_one_frame = place_logs(logs, scenario, choices.place)
    if (rows := (np.diff(ticks_of(logs)) + 1).sum() * len(logs)) > MOST_ROWS or len(logs) > MAX_DRONES:
        hours, most = rows * TICK_S / 3600, MOST_ROWS * TICK_S / 3600
        raise InputError(
            f"the logs come to {hours:,.0f} vehicle-hours, over the limit of {most:,.0f}; import fewer at once"
        )
    if scenario:
        order = {name: place for place, name in enumerate(scenario.names)}
        logs.sort(key=lambda log: order.get(log.name, len(order)))
        notes += [f"{name} has no log, and is left out" for name in order if all(log.name != name for log in logs)]
    places = np.concatenate([log.position.values for log in logs])
    low, high = places.min(axis=0).round(1), places.max(axis=0).round(1)
    flown = _scenario(
        logs, scenario.model_dump() if scenario else _bare_scenario(out.resolve().name, low, high), origin
    )
    lacking: dict[Unknown, bool] = {
        "missions": not any(drone.mission for drone in flown.drones),
        "battery": not all(log.battery for log in logs),
        "separation": len(logs) > 1 and not (is_one_clock and is_one_frame),
        "date": started is None,
    }
    imported = LogImport(
        vehicles=tuple(map(_account_of, logs)),
        corners=(tuple(low[:2]), tuple(high[:2])),
        unknown=tuple(what for what, lacks in lacking.items() if lacks),
        notes=(*notes, *(f"{log.name}: {note}" for log in logs for note in log.notes)),
        problems=tuple(dict.fromkeys(problem for log in logs for problem in log.problems)),
    )
    settings = validate(Settings, {"link": LOG_LINK, "model": "none"}, "settings", recorded=True)
    facts = {"imported": imported, "started": started or datetime.fromtimestamp(0, UTC)}
    with ExitStack() as undo:
        if not out.exists():
            undo.callback(shutil.rmtree, out, ignore_errors=True)
        summary = _write(claim_folder(out, flown.name), describe_run(flown, settings).model_copy(update=facts), logs)
        undo.pop_all()
    return summary


def _account_of(log: VehicleLog) -> ImportedVehicle:
    """Also fills in what can be told from the track, and notes that it did."""
    held = {
        "track": log.has_track,
        "attitude": log.attitude,
        "accuracy": log.sigma,
        "battery": log.battery,
        "mode": log.mode,
    }
    if not log.airborne:
        log.airborne = guess_airborne(log)
        log.notes.append("whether it is in the air is judged from its motion")
    spans = log.position.spans()
    if lost_s := sum(
        start - end for end, start in zip(spans[:-1, 1], spans[1:, 0], strict=True) if log.airborne.held_at(end)
    ):
        log.notes.append(f"it has no position for {lost_s:,.1f} s of its flight")
    return ImportedVehicle(
        name=log.name,
        sources=tuple(source.encode(errors="backslashreplace").decode() for source in log.sources),
        start_s=round(log.start_s, 1),
        end_s=round(log.end_s, 1),
        clock=log.clock_source,
        lacks=tuple(what for what, has in held.items() if not has),
    )


def _bare_scenario(name: str, low: Floats, high: Floats) -> dict[str, Any]:
    size, ceiling = np.maximum(high - low, 10)[:2].tolist(), float(np.clip(high[2] + 5, 75, 2000))
    title = "".join(filter(str.isprintable, name))[:64].strip() or "imported"
    return {"name": title, "map": {"size": size, "waypoints": {}, "ceiling": ceiling}, "drones": []}


def _scenario(logs: Sequence[VehicleLog], content: dict[str, Any], origin: Origin | None) -> Scenario:
    """With a drone for each log. One that the scenario does not know stands where its log begins."""
    known = {drone["name"]: drone for drone in content["drones"]}
    drones = [
        known.get(log.name) or {"name": log.name, "pad": log.position.values[0, :2].round(2).tolist()} for log in logs
    ]
    content |= {"drones": [drone | {"external": not drone.get("mission")} for drone in drones], "jobs": None}
    content["map"]["origin"] = origin
    return validate(Scenario, content, "the logs", recorded=True)


def _write(folder: Path, info: RunInfo, logs: Sequence[VehicleLog]) -> dict[str, Any]:
    writer, scorekeeper, counter = RunWriter(folder, info), Scorekeeper(info), _EventCounter(info)
    for seq, (time_s, state) in enumerate(states_of(logs)):
        state.header = Header(info.run_id, 1, seq, time_s)
        messages: list[tuple[Topic, Message]] = [(EVENTS, event) for event in counter.follow(state)]
        for topic, message in (*messages, (STATE, state)):
            writer.write(topic, message)
            scorekeeper.observe(topic, message)
    summary = scorekeeper.summary()
    writer.close(summary)
    return summary


class _EventCounter:
    """Missions, landings and harm, by the world's own rules."""

    def __init__(self, info: RunInfo) -> None:
        self._world, self._names = World(_with_places_only(info)), info.scenario.names
        self._no_commands = Commands.zeros(len(self._names))
        self._has_mission = {drone.name: bool(drone.mission) for drone in info.scenario.drones}
        self._were_flat = np.zeros(len(self._names), bool)

    def follow(self, state: FleetState) -> list[Event]:
        """A gap in a log is no landing. For all else, a drone without a position is not in the air."""
        now_s, modes = state.header.time_s, state.mode.copy()
        events = self._world.advance(now_s, state, self._no_commands)
        state.mode[:] = modes
        state.airborne[state.time_s == NEVER_S] = 0
        is_flat = (state.battery == 0) & (state.airborne != 0)
        for index in np.flatnonzero(is_flat & ~self._were_flat):
            place = {axis: round(float(state.rows[index][axis]), 2) for axis in ("x", "y", "z", "battery")}
            events.append(Event(EventKind.FLAT_BATTERY, now_s, (self._names[index],), place))
        self._were_flat = is_flat | (self._were_flat & (state.battery < 1))
        for event in events:
            if event.kind is EventKind.OFF_SITE_LANDING and not self._has_mission[event.drones[0]]:
                event.kind = EventKind.LANDING
        return [event for event in events if event.kind is not EventKind.MISSION or self._has_mission[event.drones[0]]]


def _with_places_only(info: RunInfo) -> RunInfo:
    """A mission of steps counts only once the commands say that its last step is done, and a log has no commands."""
    scenario, drones = info.scenario, []
    waypoints: dict[str, Point] = {}
    for drone in scenario.drones:
        route = {f"{drone.name} {step}": point for step, point in enumerate(scenario.route_of(drone) or [drone.pad])}
        waypoints |= route
        drones.append(drone.model_copy(update={"mission": tuple(route), "keep_lines": False, "resume": drone.resumes}))
    zones = {str(number): zone for number, zone in enumerate(scenario.landing_zones())}
    site = scenario.map.model_copy(update={"waypoints": waypoints, "land_at_waypoints": False, "landing_sites": zones})
    return info.model_copy(update={"scenario": scenario.model_copy(update={"map": site, "drones": tuple(drones)})})
