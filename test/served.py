"""A dashboard on loopback, with a fleet that flies in the test's own process."""

import contextlib
import time
import uuid
from concurrent.futures import Future
from dataclasses import replace

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.records import Event, Order, OrderKind
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.dashboard.archive import Archive
from reflex_supervisor.dashboard.board import Board, Phase
from reflex_supervisor.dashboard.intake import Intake
from reflex_supervisor.dashboard.server import serving
from reflex_supervisor.models.links import open_model
from reflex_supervisor.runtime.live.address import LOOPBACK, claim_port
from reflex_supervisor.runtime.loop import Flight
from reflex_supervisor.vehicles.kinematic import KinematicFleet

TOKEN = "the/operators=token"


class SteppedFleet:
    """An operator whose fleet moves only when told to. `link` changes what the page is told, not what flies."""

    def __init__(self, link="kinematic", drones=3, scenario="stress", **settings):
        settings = Settings(drones=drones, **settings)
        info = describe_run(load_scenario(scenario, settings), settings)
        archive = Archive(info.model_copy(update={"settings": settings.model_copy(update={"link": link})}))
        self.scenario, self.calls, self._events = "stress", [], []
        self.board = Board(Phase.LIVE, archive, self)
        listeners = [Intake(archive, forgets=True).observe, self._hear]
        self.flight = Flight(info, KinematicFleet(info), open_model(info), listeners)
        self.fly(0.5)

    def fly(self, seconds):
        for _ in range(round(10 * seconds)):
            self.flight.with_outlines = True
            self.flight.tick()
        self.board.heard_s = time.monotonic() + 3600  # never silent, however slow the test

    def order(self, kind, drone=None, revision=None):
        self.calls.append((kind, drone))
        order, answer = Order(uuid.uuid4().hex, OrderKind(kind), drone), Future()
        self.flight.orders.append(order)
        self.fly(0.1)
        answer.set_result(next(event for event in self._events if event.detail.get("order") == order.id))
        return answer

    def submit(self, submission):
        answer = Future()
        self.flight.submissions.append(replace(submission, trusted=True))
        self.fly(0.1)
        answer.set_result(next(event for event in self._events if event.detail.get("submission") == submission.id))
        return answer

    def pace(self, speed, paused):
        self.calls.append(("pace", speed, paused))

    def reset(self, scenario, settings):
        self.calls.append(("reset", scenario, settings))

    def _hear(self, topic, message):
        if isinstance(message, Event):
            self._events.append(message)


@contextlib.contextmanager
def served(board, port=0, host=LOOPBACK):
    """Yields the page's address, without the token."""
    with claim_port(host, port) as port, serving(board, host, port, TOKEN):
        yield f"http://{LOOPBACK}:{port}"
