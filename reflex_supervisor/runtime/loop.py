"""The single-process shell: vehicles, supervisor and backstop take turns, tick by tick."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial

from reflex_supervisor.backstop.backstop import Backstop
from reflex_supervisor.backstop.vehicle_side import VehicleSide
from reflex_supervisor.core import topics
from reflex_supervisor.core.frames import Commands, FleetState, Intents
from reflex_supervisor.core.ports import ModelLink, Vehicles
from reflex_supervisor.core.posted_jobs import reposts
from reflex_supervisor.core.records import Order, OrderKind
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.submissions import HANDOVER, Submission
from reflex_supervisor.core.topics import Message, Topic
from reflex_supervisor.core.vocabulary import TICK_S, Mode
from reflex_supervisor.supervisor.rules.rulebook import Rulebook
from reflex_supervisor.supervisor.supervisor import Supervisor

Listener = Callable[[Topic, Message], None]

TICKS_PER_SECOND = round(1 / TICK_S)
TICKS_PER_OUTLINE = 5
POLL_S = 0.003


class Flight:
    """One run, a tick at a time. Set `supervisor` or `backstop` to None to silence it, or replace it to restart it."""

    def __init__(
        self,
        info: RunInfo,
        vehicles: Vehicles,
        model: ModelLink | None,
        listeners: Sequence[Listener] = (),
        rulebook: Rulebook | None = None,
    ) -> None:
        self.vehicle_side = VehicleSide(info, vehicles, generation=1)
        self.supervisor: Supervisor | None = Supervisor(info, 1, rulebook)
        self.backstop: Backstop | None = Backstop(info, generation=1)
        self.orders: list[Order] = []  # served in the next tick
        self.submissions: list[Submission] = []  # likewise
        self.ticks = 0
        self.state: FleetState | None = None
        self.truth: FleetState | None = None
        self.intents: Intents | None = None
        self.commands: Commands | None = None
        self.model, self.listeners = model, list(listeners)
        self.with_outlines = False  # the reserved air, which only viewers need
        self.undelivered: list[Commands] = []
        self.info, self._rulebook, self._generation = info, rulebook, 1

    @property
    def is_over(self) -> bool:
        """The time is up, or the missions are."""
        if self.ticks >= self.info.settings.minutes * 60 * TICKS_PER_SECOND + 0.5:
            return True
        return self.state is not None and is_finished(self.info, self.state, self.intents)

    def fly_on(
        self, stop: Callable[[], bool], ticks: float = math.inf, clock: Callable[[], float] | None = None
    ) -> None:
        """At the settings' speed, or by the vehicles' `clock`."""
        speed, first, began_s = self.info.settings.speed, self.ticks, time.monotonic()
        while self.ticks - first + 0.5 <= ticks and not self.is_over and not stop():
            if clock:
                while clock() < self.ticks * TICK_S and not stop():
                    time.sleep(POLL_S)
                self.ticks = max(self.ticks, int(clock() * TICKS_PER_SECOND))
            elif isinstance(speed, float):
                due_s = (self.ticks - first + 1) * TICK_S
                # After a stall, such as compiling, go on from now rather than racing to catch up.
                began_s = max(began_s, time.monotonic() - (due_s + 1) / speed)
                time.sleep(max(0.0, began_s + due_s / speed - time.monotonic()))
            self.tick()

    def tick(self) -> None:
        now_s, with_outlines = self.ticks / TICKS_PER_SECOND, self.with_outlines and self.ticks % TICKS_PER_OUTLINE == 0
        self.ticks += 1
        if self.info.settings.faults.outages:
            self._kill_and_restart(now_s)
        state, truth, events = self.vehicle_side.step(now_s, self.undelivered)
        self.state, self.truth, self.undelivered = state, state if truth is None else truth, []
        self._tell(topics.STATE, state)
        if truth is not None:
            self._tell(topics.TRUTH, truth)
        for event in events:
            self._tell(topics.EVENTS, event)
        replies = self.model.collect(now_s) if self.model else []
        if self.supervisor:
            if self.submissions:
                self.supervisor.submit(self.submissions)
                self.submissions = []
            output = self.supervisor.step(now_s, state, self.commands, replies)
            self.intents, requests, decisions, events, receipt = output
            if receipt:
                self.vehicle_side.post(self.supervisor.jobs.posted)
            if self.model:
                for request in requests:
                    self.model.send(request)
            self._tell(topics.INTENT, self.intents)
            if receipt:
                self._tell(topics.RECEIPTS, receipt)
            for decision in decisions:
                self._tell(topics.DECISIONS, decision)
            for event in events:
                self._tell(topics.EVENTS, event)
        if self.backstop:
            orders, self.orders = self.orders, []
            self.commands, events = self.backstop.step(now_s, state, self.intents, orders)
            self.undelivered = [self.commands]
            for order in orders:
                self._tell(topics.ORDER, order)
            self._tell(topics.COMMAND, self.commands)
            for event in events:
                self._tell(topics.EVENTS, event)
            if with_outlines:
                self._tell(topics.VOLUMES, self.backstop.outlines())

    def _kill_and_restart(self, now_s: float) -> None:
        outages = self.info.settings.faults.outages
        dead = {outage.node for outage in outages if 0 <= now_s - outage.at_s < max(outage.seconds, TICK_S)}
        for node, start in ("supervisor", partial(Supervisor, rulebook=self._rulebook)), ("backstop", Backstop):
            if node in dead:
                if node == "supervisor" and self.supervisor:
                    self.submissions.insert(0, Submission(HANDOVER, handover=self.supervisor.handover()))
                setattr(self, node, None)
            elif getattr(self, node) is None:
                self._generation += 1
                setattr(self, node, start(self.info, self._generation))
                self.submissions[:0] = reposts(self.vehicle_side.posted) if node == "supervisor" else []

    def _tell(self, topic: Topic, message: Message) -> None:
        for listener in self.listeners:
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
    flight = Flight(info, vehicles, model, listeners)
    flight.with_outlines = with_outlines
    flight.orders.append(Order("launch", OrderKind.START))
    flight.fly_on(stop, clock=clock)
