"""An agent, the gate and a fleet that flies in the test's own process, wired as the nodes wire it."""

import os
import uuid
from dataclasses import replace

from support import Sortie, scenario_of

from reflex_supervisor.backstop.amendments import Clerk, Scene
from reflex_supervisor.core.amendments import Revisions
from reflex_supervisor.core.records import Amendment, Order, OrderKind
from reflex_supervisor.core.resources import shared_folder
from reflex_supervisor.core.submissions import Submission
from reflex_supervisor.core.topics import AMENDMENTS, EVENTS
from reflex_supervisor.gate.approvals import Approvals
from reflex_supervisor.gate.gate import Gate
from reflex_supervisor.mcp.dispatcher import Dispatcher
from reflex_supervisor.mcp.external_core import ask_core
from reflex_supervisor.mcp.fleet_view import FleetView

TWO_DRONES = ((0, 0), [(0, 60)]), ((40, 0), [(40, 60)])  # the fence's centre is at 20, 0
TRIP = [{"x": -80, "y": 0}, {"x": -80, "y": 70}]


class AmendableSortie(Sortie):
    def __init__(self, scenario=None, **options):
        super().__init__(scenario or scenario_of(*TWO_DRONES), start=False, **options)
        self.revisions = Revisions(self.info)
        self.clerk = Clerk(self.revisions)

    def listen(self, listener):
        self.listeners.append(listener)

    def submit(self, *orders):
        """Returns the last order's acknowledgement."""
        before = self.revisions.newest
        scene = Scene(self.now_s, self.state, self.intents, self.commands, self.backstop.ledger)
        self.orders, answers = self.clerk.vet(list(orders), scene)
        for answer in answers:
            self._tell(EVENTS, answer)
        if self.revisions.newest is not before:
            self._tell(AMENDMENTS, self.revisions.newest)
            for part in (self.backstop, self.supervisor, self.vehicle_side):
                part.amend(self.revisions.info)
        self.tick()
        return next(event for event in reversed(self.events) if event.detail.get("order") == orders[-1].id)

    def amending(self, **changes):
        present = self.revisions.newest
        kept = {"missions": present.missions, "fence_radius_m": present.fence_radius_m}
        return Order(uuid.uuid4().hex, OrderKind.AMEND, amendment=Amendment(present.revision + 1, **kept | changes))

    def amend(self, **changes):
        return self.submit(self.amending(**changes)).detail


class Office:
    """`sent` holds every order that the gate let through. `link` changes what the gate is told, not what flies."""

    def __init__(self, folder, scenario=None, link="kinematic", token="", sortie=None):
        self.config, self.log, self.token = folder / "gate.yaml", folder / "gate" / "audit.jsonl", token
        self.config.write_text((shared_folder("config") / "gate.yaml").read_text())
        self.now_s, self.sent = os.path.getmtime(self.config), []
        self.sortie = sortie or AmendableSortie(scenario)
        info = self.sortie.info
        told = info.model_copy(update={"settings": info.settings.model_copy(update={"link": link})})
        self.view = FleetView("/", told, self._send)
        self.sortie.listen(self.view.observe)
        self.sortie.fly(0.5)
        self.restart()

    def restart(self):
        self.pilot, self.agent = Approvals(self.log, lambda: self.now_s), self.new_agent()

    def new_agent(self, name="agent:dispatch"):
        """As another process would be."""
        gate = Gate(self.config, self.log, ask_core, self.token, lambda: self.now_s)
        return Dispatcher(name, gate, lambda: self.view, bool(self.token))

    def edit(self, old, new):
        assert old in self.config.read_text()
        self.config.write_text(self.config.read_text().replace(old, new))

    def call(self, tool, **arguments):
        return self.agent.call(tool, arguments)

    def approved(self, tool, **arguments):
        """The id of an approval for this call, not yet used."""
        answer = self.call(tool, **arguments)
        assert answer["status"] == "held", answer
        return self.pilot.approve(answer["hold_id"], "pilot", self.token).id

    def do(self, tool, **arguments):
        return self.call(tool, **arguments, hold_id=self.approved(tool, **arguments))

    def _send(self, order):
        self.sent.append(order)
        if isinstance(order, Submission):
            self.sortie.submissions.append(replace(order, trusted=True))
            return self.sortie.fly(0.1).of_kind("submission")[-1]
        return self.sortie.submit(order)
