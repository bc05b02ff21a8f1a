"""The dashboard node: serves the page, and carries the operator's orders. Its server outlives a Reset."""

import contextlib
import functools
import math
import os
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

import orjson

from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.records import Event, OrderKind
from reflex_supervisor.core.submissions import Submission
from reflex_supervisor.core.topics import STATE
from reflex_supervisor.core.vehicle_reports import FleetReport
from reflex_supervisor.dashboard.archive import Archive
from reflex_supervisor.dashboard.board import Board, Phase
from reflex_supervisor.dashboard.intake import SHOWN, Intake
from reflex_supervisor.dashboard.server import serving
from reflex_supervisor.nodes.bus import Bus
from reflex_supervisor.nodes.operator import OrderSender, new_order
from reflex_supervisor.nodes.shell import Shell
from reflex_supervisor.runtime.live.address import DEFAULT_PORTS
from reflex_supervisor.runtime.live.clock import Pace
from reflex_supervisor.runtime.live.graph import RECORDER, NodeSpec
from reflex_supervisor.runtime.live.orders import operator_token
from reflex_supervisor.runtime.live.process import Interrupts

_NICENESS = 5  # on a busy machine the control path goes first
_ORDER_TIMEOUT_S = 5.0
_LAST_WORDS_S = 1.5  # for the final score to arrive, and for open pages to see the end


class DashboardNode(Shell):
    """One instance per run. It is the board's operator."""

    expects = (STATE,)

    def __init__(self, spec: NodeSpec, bus: Bus, interrupts: Interrupts, board: Board) -> None:
        super().__init__(spec, bus, interrupts)
        self._board = board
        self._was_reset = False
        self.scenario = self.options.scenario if self.options.resettable else None
        bus.subscribe_vehicle_reports(self.options.run_id, self._on_vehicles)

    @classmethod
    def serve(cls, spec: NodeSpec, interrupts: Interrupts, ros_arguments: Sequence[str]) -> None:
        interrupts.aborting = False
        os.nice(_NICENESS)
        board = Board()
        with contextlib.ExitStack() as server:
            while not interrupts.count:
                with contextlib.closing(Bus(spec.name, ros_arguments=ros_arguments)) as bus:
                    node = cls(spec, bus, interrupts, board)
                    if board.operator is None:
                        host, port = node.options.host, node.options.port or DEFAULT_PORTS[0]
                        server.enter_context(serving(board, host, port, operator_token()))
                    if node.join():
                        node._run()
                    node.allow(0)
                if not node.options.resettable:
                    return

    def join(self) -> bool:
        if self._board.operator is None:
            return super().join()
        # Our options name the first run. The next may be long in coming, and that is no fault.
        joined = self.bus.join(None, lambda: not self.interrupts.count)
        self.scenario = self._board.operator.scenario
        return joined

    def setup(self) -> None:
        bus, board = self.bus, self._board
        archive = Archive(bus.info)
        intake = Intake(archive, forgets=True)
        self._state: FleetState | None = None
        self._wanted_pace: Pace | None = None
        self._leaving_s = math.inf
        for topic in SHOWN:
            bus.subscribe(topic, functools.partial(intake.observe, topic), lossless=topic.delivery == "log")
        bus.subscribe(STATE, self._on_state)
        bus.subscribe_summary(archive.add_score)
        bus.subscribe_pace(self._on_pace)
        self._orders = OrderSender(bus)
        board.archive, board.operator, board.phase, board.folder = archive, self, Phase.STARTING, None
        board.stays |= self.options.stays

    def advance(self, wall_s: float) -> float:
        self._orders.advance(wall_s)
        if self._wanted_pace:
            pace, self._wanted_pace = self._wanted_pace, None
            self.bus.request_pace(pace)
        if recorder := self.bus.notices.get(RECORDER.name):
            self._board.folder = recorder.folder
        if not self._was_reset and (self._state or self.bus.end):
            self._board.phase = Phase.ENDED if self.bus.end else Phase.LIVE
        return math.inf

    def may_leave(self, wall_s: float) -> bool:
        # A vehicle node that had to be killed for a Reset announces no end; its successor shows up as a rival.
        if (self._was_reset and self.bus.rivals) or self.is_dismissed(self._state, wall_s):
            self._leaving_s = min(self._leaving_s, wall_s)
        return wall_s - self._leaving_s > _LAST_WORDS_S

    def close(self) -> None:
        self._orders.advance(math.inf)  # nobody is left waiting for an answer

    def order(self, kind: OrderKind, drone: str | None, revision: int | None) -> Future[Event]:
        return self._orders.send(new_order(kind, drone, revision), operator_token(), _ORDER_TIMEOUT_S)

    def submit(self, submission: Submission) -> Future[Event]:
        return self._orders.send(submission, operator_token(), _ORDER_TIMEOUT_S)

    def pace(self, speed: float, paused: bool) -> None:
        self._wanted_pace = Pace(speed if math.isfinite(speed) else None, paused)

    def reset(self, scenario: str, settings: dict[str, Any]) -> None:
        """The launcher reads our output."""
        self._was_reset, self.scenario, self._board.phase = True, scenario, Phase.STARTING
        self._board.stays = True
        print(orjson.dumps({"scenario": scenario, "settings": settings}).decode(), flush=True)

    def _on_state(self, state: FleetState) -> None:
        self._state, self._board.heard_s = state, time.monotonic()

    def _on_vehicles(self, report: FleetReport) -> None:
        self._board.vehicles, self._board.vehicles_heard_s = report, time.monotonic()

    def _on_pace(self, pace: Pace) -> None:
        self._board.speed, self._board.paused = pace.multiple, pace.paused
