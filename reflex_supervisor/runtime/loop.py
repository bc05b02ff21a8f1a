"""The single-process shell: vehicles, supervisor and backstop take turns, tick by tick."""

import contextlib
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from reflex_supervisor.analysis.scorekeeper import Scorekeeper
from reflex_supervisor.backstop.backstop import Backstop
from reflex_supervisor.core import topics
from reflex_supervisor.core.catalog import GENERATED, load_scenario
from reflex_supervisor.core.frames import Commands, FleetState, Intents
from reflex_supervisor.core.ports import ModelLink, Vehicles
from reflex_supervisor.core.records import Order, OrderKind, alarm
from reflex_supervisor.core.run_info import RunInfo, describe_run
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.topics import Message, Topic
from reflex_supervisor.core.vocabulary import TICK_S, Mode
from reflex_supervisor.models.links import open_model
from reflex_supervisor.recording.writer import RecordingError, RunWriter
from reflex_supervisor.runtime.vehicle_side import VehicleSide
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.supervisor import Supervisor
from reflex_supervisor.supervisor.surroundings import Surroundings
from reflex_supervisor.supervisor.wayfinding import gap_between
from reflex_supervisor.vehicles.kinematic import KinematicFleet

Listener = Callable[[Topic, Message], None]

TICKS_PER_SECOND = round(1 / TICK_S)
TICKS_PER_OUTLINE = 5
POLL_S = 0.003


class Flight:
    """One run, a tick at a time. Set `supervisor` or `backstop` to None to silence it, or replace it to restart it."""

    def __init__(
        self, info: RunInfo, vehicles: Vehicles, model: ModelLink | None, listeners: Sequence[Listener] = ()
    ) -> None:
        self.vehicle_side = VehicleSide(info, vehicles, generation=1)
        self.supervisor: Supervisor | None = Supervisor(info, generation=1)
        self.backstop: Backstop | None = Backstop(info, generation=1)
        self.orders: list[Order] = []  # served in the next tick
        self.ticks = 0
        self.state: FleetState | None = None
        self.truth: FleetState | None = None
        self.intents: Intents | None = None
        self.commands: Commands | None = None
        self._model, self._listeners = model, listeners
        self.undelivered: list[Commands] = []
        self._info, self._generation = info, 1

    def tick(self, with_outlines: bool = False) -> None:
        now_s = self.ticks / TICKS_PER_SECOND
        self.ticks += 1
        if self._info.settings.faults.outages:
            self._kill_and_restart(now_s)
        state, truth, events = self.vehicle_side.step(now_s, self.undelivered)
        self.state, self.truth, self.undelivered = state, truth or state, []
        self._tell(topics.STATE, (state,))
        self._tell(topics.TRUTH, (truth,) if truth else ())
        self._tell(topics.EVENTS, events)
        replies = self._model.collect(now_s) if self._model else []
        if self.supervisor:
            self.intents, requests, decisions, events = self.supervisor.step(now_s, state, self.commands, replies)
            if self._model:
                for request in requests:
                    self._model.send(request)
            self._tell(topics.INTENT, (self.intents,))
            self._tell(topics.DECISIONS, decisions)
            self._tell(topics.EVENTS, events)
        if self.backstop:
            orders, self.orders = self.orders, []
            self.commands, events = self.backstop.step(now_s, state, self.intents, orders)
            self.undelivered = [self.commands]
            self._tell(topics.ORDER, orders)
            self._tell(topics.COMMAND, (self.commands,))
            self._tell(topics.EVENTS, events)
            self._tell(topics.VOLUMES, (self.backstop.outlines(),) if with_outlines else ())

    def _kill_and_restart(self, now_s: float) -> None:
        outages = self._info.settings.faults.outages
        dead = {outage.node for outage in outages if 0 <= now_s - outage.at_s < max(outage.seconds, TICK_S)}
        for node, start in ("supervisor", Supervisor), ("backstop", Backstop):
            if node in dead:
                setattr(self, node, None)
            elif getattr(self, node) is None:
                self._generation += 1
                setattr(self, node, start(self._info, self._generation))

    def _tell(self, topic: Topic, messages: Iterable[Message]) -> None:
        for message in messages:
            for listener in self._listeners:
                listener(topic, message)


def is_finished(info: RunInfo, state: FleetState, intents: Intents | None) -> bool:
    """Without `loop`, a run ends once every drone has flown and is down for good."""
    if info.scenario.loop or intents is None or state.airborne.any():
        return False
    return bool(((intents.mode == Mode.LANDED) | (intents.mode == Mode.CRASHED)).all())


def fly(
    info: RunInfo,
    vehicles: Vehicles,
    model: ModelLink | None,
    listeners: Sequence[Listener],
    stop: Callable[[], bool] = lambda: False,
    with_outlines: bool = False,
    clock: Callable[[], float] | None = None,
) -> None:
    """Launch at once, and fly until the time is up, the missions are over, or `stop` says so.

    Vehicles that keep their own time pass it as `clock`; ticks that it has left behind are skipped.
    """
    flight, speed = Flight(info, vehicles, model, listeners), info.settings.speed
    flight.orders.append(Order("launch", OrderKind.START))
    began_s = time.monotonic()
    while flight.ticks < info.settings.minutes * 60 * TICKS_PER_SECOND + 0.5 and not stop():
        due_s = flight.ticks * TICK_S
        if clock:
            while clock() < due_s and not stop():
                time.sleep(POLL_S)
            flight.ticks = max(flight.ticks, int(clock() * TICKS_PER_SECOND))
        elif isinstance(speed, float):
            # After a stall, such as compiling, go on from now rather than racing to catch up.
            began_s = max(began_s, time.monotonic() - (due_s + 1) / speed)
            time.sleep(max(0.0, began_s + due_s / speed - time.monotonic()))
        flight.tick(with_outlines and flight.ticks % TICKS_PER_OUTLINE == 0)
        if flight.state and is_finished(info, flight.state, flight.intents):
            return


def run_kinematic(
    info: RunInfo,
    out: Path | None = None,
    listeners: Sequence[Listener] = (),
    stop: Callable[[], bool] = lambda: False,
    scorekeeper: Scorekeeper | None = None,
) -> dict[str, Any]:
    """Fly the kinematic simulator, record into `out` if given, and return the summary."""
    scorekeeper = scorekeeper or Scorekeeper(info)
    listeners = [scorekeeper.observe, *listeners]
    with contextlib.ExitStack() as stack:
        if model := open_model(info, stop):
            stack.callback(model.close)
        writer = RunWriter(out, info) if out else None
        recorders = [_recorder(writer, listeners)] if writer else []
        fly(info, KinematicFleet(info), model, [*listeners, *recorders], stop, with_outlines=bool(writer))
    summary = scorekeeper.summary()
    if writer:
        with contextlib.suppress(RecordingError):  # the flight's result must not be lost with its recording
            writer.close(summary)
        if writer.error:
            summary["recording_error"] = writer.error
    return summary


def _recorder(writer: RunWriter, listeners: Sequence[Listener]) -> Listener:
    """A full disk ends the recording with an alarm, not the flight."""
    now_s = 0.0

    def record(topic: Topic, message: Message) -> None:
        nonlocal now_s
        now_s = message.header.time_s if isinstance(message, FleetState) else now_s
        try:
            writer.write(topic, message)
        except RecordingError as error:
            for listener in listeners:
                listener(topics.EVENTS, alarm(now_s, "RECORDING_STOPPED", str(error)))

    return record


def warm_up(settings: Settings | None = None) -> None:
    """Compile every kernel that a run with these settings calls, or load it from the cache, before anything arms."""
    chosen = (settings or Settings()).model_dump(include={"backstop", "rules"})
    faults = (settings or Settings()).faults.model_copy(update={"incidents": (), "outages": ()})
    for name, drones, minutes in ("contacts", 1, 0.3), (GENERATED, 3, 1.5):
        brief = Settings(drones=drones, minutes=minutes, faults=faults, **chosen)
        run_kinematic(info := describe_run(load_scenario(name, brief), brief))
    # What a calm flight may never need: a backstop's restart, and a hurried landing.
    flight = Flight(info, KinematicFleet(info), None)
    flight.orders.append(Order("launch", OrderKind.START))
    for generation in 1, 2:
        flight.backstop = Backstop(info, generation)
        for _ in range(10 * TICKS_PER_SECOND):
            flight.tick()
    fleet = Fleet(info)
    fleet.nearest_zone(0)
    fleet.cheapest_zone(0, (0.0, 0.0, 0.0))
    around = Surroundings(fleet, 0)
    around.way_through(fleet.pad(1))
    around.way_off([np.zeros((1, 2))], [])
    gap_between(np.zeros((1, 2)), np.zeros((1, 2)))
