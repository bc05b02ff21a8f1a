"""Gives each step's payload actions when the admitted commands say that the step is reached. The same on every link."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from reflex_supervisor.core.frames import Commands, FleetState
from reflex_supervisor.core.payload import Actions, PayloadAction, note_setting
from reflex_supervisor.core.records import Event, EventKind
from reflex_supervisor.core.scenario import Drone, Point, Scenario, Step, Work
from reflex_supervisor.core.table import Row
from reflex_supervisor.core.vocabulary import Cause, Verb
from reflex_supervisor.vehicles.camera import Camera

_NO_PLAN = (Cause.STALE_INTENT, Cause.REBUILDING)  # such commands say nothing of the mission's progress
_AT_THE_END_M = 30.0  # the commands that tell of it may be a second or two late


class _Script(NamedTuple):
    """The payload's part in one mission."""

    first: Actions
    by_step: tuple[Actions, ...]
    end: Point
    repeats_from: int | None  # counted from 0


def _script_of(scenario: Scenario, work: Work, loops: bool) -> _Script | None:
    by_step = tuple(step.do if isinstance(step, Step) else () for step in work.mission)
    if not by_step or not (work.do_first or any(by_step)):
        return None
    repeat_from = work.repeat_from if isinstance(work, Drone) else None
    repeats_from = repeat_from - 1 if repeat_from else 0 if loops else None
    return _Script(work.do_first, by_step, scenario.route_of(work)[-1], repeats_from)


class Payloads:
    def __init__(self, scenario: Scenario) -> None:
        self.given: list[tuple[int, PayloadAction]] = []  # in the last tick, with each drone's index
        self._names = scenario.names
        self._payloads: dict[int, _Payload] = {}
        self.take_missions(scenario)

    def take_missions(self, scenario: Scenario) -> None:
        self._own = [_script_of(scenario, drone, scenario.loops(index)) for index, drone in enumerate(scenario.drones)]
        self._jobs = [_script_of(scenario, job, loops=False) for job in scenario.jobs or ()]
        for index, script in enumerate(self._own):
            if script or any(self._jobs):
                self._payloads.setdefault(index, _Payload())

    def advance(self, now_s: float, state: FleetState, commands: Commands) -> list[Event]:
        self.given, events = [], []
        for index, payload in self._payloads.items():
            drone, command, name = state.rows[index], commands.rows[index], self._names[index]
            place = float(drone.x), float(drone.y), float(drone.z)
            task = int(command.task)
            script = self._own[index] if task == 0 else self._jobs[task - 1] if 0 < task <= len(self._jobs) else None
            for action, why in payload.follow(script, drone, command):
                payload.camera.obey(now_s, action)
                self.given.append((index, action))
                detail = action.model_dump(mode="json", exclude_none=True) | _position(place)
                detail |= {"step": payload.reached, "why": why, "message": f"{name}: {action} ({why})"}
                events.append(Event(EventKind.PAYLOAD, now_s, (name,), detail))
            photos = payload.camera.photos(now_s, place)
            events += (Event(EventKind.PHOTO, now_s, (name,), _position(photo)) for photo in photos)
        return events


def _position(place: tuple[float, float, float]) -> dict[str, float]:
    return {axis: round(value, 2) for axis, value in zip("xyz", place, strict=True)}


class _Payload:
    """One drone's."""

    def __init__(self) -> None:
        self.camera = Camera()
        self.reached = 0  # steps whose actions have been given
        self._script: _Script | None = None
        self._has_begun = self._is_working = self._has_landed = False
        self._settings: dict[str, PayloadAction] = {}
        self._running: set[str] = set()  # the settings that pause off the line, and have been started

    def follow(self, script: _Script | None, drone: Row, command: Row) -> Iterator[tuple[PayloadAction, str]]:
        """The actions to give now, each with its reason."""
        if command.verb != Verb.NONE and command.cause not in _NO_PLAN and command.task >= 0:  # a goal only pauses it
            yield from self._progress(script, drone, command)
        # Hovering where it was on the line, it triggers nothing. Starting again would take one photo twice.
        waits = self._is_working and command.speed == 0 and self._running == {"distance"}
        is_free = drone.airborne and not drone.piloted and command.verb == Verb.GOTO and command.task >= 0
        self._is_working = bool(is_free and (command.on_line or waits))
        self._has_landed |= self.reached > 0 and not drone.airborne
        if self._is_working:
            yield from self._start()
        elif self._running:
            yield from self._pause("off its line")

    def _progress(self, script: _Script | None, drone: Row, command: Row) -> Iterator[tuple[PayloadAction, str]]:
        step = int(command.step)
        if script is not self._script and script != self._script:
            yield from self._reset(script)
        elif script and step < self.reached:
            at_the_end = math.dist((drone.x, drone.y), script.end) < _AT_THE_END_M
            is_through = at_the_end or self.reached == len(script.by_step)
            if script.repeats_from is not None and step > script.repeats_from and is_through:
                yield from self._reach(script, len(script.by_step))
                self.reached = script.repeats_from
            else:
                yield from self._reset(script)
        self._script = script
        if script is None:
            return
        if not self._has_begun and (command.verb == Verb.TAKEOFF or command.on_line or step):
            self._has_begun = True
            yield from self._give(script.first, "at the start")
        yield from self._reach(script, min(step, len(script.by_step)))

    def _reset(self, script: _Script | None) -> Iterator[tuple[PayloadAction, str]]:
        yield from self._pause("the mission is over")
        self._script, self.reached, self._settings = script, 0, {}
        self._has_begun = self._has_landed = False

    def _reach(self, script: _Script, step: int) -> Iterator[tuple[PayloadAction, str]]:
        while self.reached < step:
            self.reached += 1
            yield from self._give(script.by_step[self.reached - 1], f"step {self.reached}")

    def _give(self, actions: Actions, why: str) -> Iterator[tuple[PayloadAction, str]]:
        for action in actions:
            note_setting(self._settings, action)
            self._running.discard(action.setting or "")
            if action.pause and action.setting:
                if not self._is_working:
                    continue  # until it is on its line
                self._running.add(action.setting)
            yield action, why

    def _start(self) -> Iterator[tuple[PayloadAction, str]]:
        """A change of battery has switched the payload off, so after a landing every setting is given again."""
        for setting, action in self._settings.items():
            if action.pause and setting not in self._running:
                self._running.add(setting)
                yield action, "on its line"
            elif self._has_landed and not action.pause:
                yield action, "after a landing"
        self._has_landed = False

    def _pause(self, why: str) -> Iterator[tuple[PayloadAction, str]]:
        for setting in sorted(self._running):
            action, left = self._settings[setting], self.camera.series_left
            if setting == "series" and left <= 0:
                del self._settings[setting]
                continue
            if setting == "series" and left < math.inf:
                rest = (action.param(1), action.param(2), max(2, left))  # a count of 1 would be no series
                self._settings[setting] = action.model_copy(update={"params": rest})
            if action.pause:
                yield action.pause, why
        self._running.clear()
