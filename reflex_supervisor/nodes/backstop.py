"""The backstop node: the only source of commands, and the desk that takes the operator's orders."""

import time

from reflex_supervisor.backstop.amendments import Clerk, Scene
from reflex_supervisor.backstop.backstop import Backstop
from reflex_supervisor.core.frames import Commands, FleetState, Header
from reflex_supervisor.core.records import OrderKind
from reflex_supervisor.core.topics import COMMAND, INTENT, STATE, VOLUMES
from reflex_supervisor.nodes.follower import Follower
from reflex_supervisor.nodes.goal_topics import drones_with_topics
from reflex_supervisor.nodes.intent_watch import IntentWatch
from reflex_supervisor.nodes.order_desk import OrderService
from reflex_supervisor.runtime.live.inputs import HANDOVER_S

_INTENT_WAIT_S = 0.015  # then the previous tick's intents will do
_INTENT_WAIT_IN_LOCKSTEP_S = 0.08  # a hurried simulator waits for us, so waiting costs the drones nothing
_VOLUMES_EVERY_S = 0.5


class BackstopNode(Follower):
    expects = (STATE, INTENT)

    def setup(self) -> None:
        super().setup()
        self._intents = IntentWatch(self.bus)
        self._desk = OrderService(self.bus, drones_with_topics(self.bus.info.scenario, self.options.drone_topics))
        self._volumes_s = 0.0
        self._landing = False
        self.bus.advertise(COMMAND, VOLUMES)

    def begin(self, generation: int) -> None:
        self._backstop = Backstop(self.bus.info, generation)
        self._clerk = Clerk(self.revisions)
        self._commands: Commands | None = None
        self._desk.open()

    def stand_by(self) -> None:
        self._desk.close()

    def downstream(self, state: FleetState) -> Header:
        return state.header

    def patience_s(self, state: FleetState) -> float:
        intents = self._intents.frame
        behind_s = state.header.time_s - intents.header.time_s if intents else 0
        if not 0 < behind_s < HANDOVER_S:
            return 0.0
        speed = self.bus.pace.multiple
        in_lockstep = self.bus.info.settings.link_kind.is_kinematic and speed > 1
        return _INTENT_WAIT_IN_LOCKSTEP_S if in_lockstep else _INTENT_WAIT_S / max(speed, 1)

    def repeat(self) -> bool:
        self._desk.take_calls()
        if self._commands:
            self.bus.publish(COMMAND, self._commands)
        return bool(self._commands) and not self._desk.has_orders

    def step(self, now_s: float, state: FleetState) -> None:
        scene = Scene(now_s, state, self._intents.frame, self._commands, self._backstop.ledger)
        orders, answers = self._clerk.vet(self._desk.take_orders(), scene)
        self._backstop.amend(self.revisions.info)
        self._commands, events = self._backstop.step(now_s, state, self._intents.frame, orders)
        events += answers
        self.bus.publish(COMMAND, self._commands)
        self.emit(events + self._intents.alarms(now_s))
        self._desk.note_step(now_s, time.monotonic(), events)
        self._desk.take_calls()
        if self.interrupts.count and not self._landing:  # it may be on a machine of its own
            self._landing = True
            self._desk.give(OrderKind.LAND)
        if now_s >= self._volumes_s and self.bus.has_listeners(VOLUMES):
            self._volumes_s = (now_s // _VOLUMES_EVERY_S + 1) * _VOLUMES_EVERY_S
            self.bus.publish(VOLUMES, self._backstop.outlines())
