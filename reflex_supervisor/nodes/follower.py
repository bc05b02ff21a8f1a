"""The supervisor's and the backstop's common shell: step on each state, and by the steady clock without one."""

import math
import time
from abc import ABC, abstractmethod

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.frames import FleetState, Header
from reflex_supervisor.core.run_info import new_id
from reflex_supervisor.core.topics import EVENTS, STATE
from reflex_supervisor.nodes.amendments import SharedRevisions
from reflex_supervisor.nodes.shell import Shell
from reflex_supervisor.runtime.live.clock import FollowerClock
from reflex_supervisor.runtime.live.inputs import Newest, obeys_another
from reflex_supervisor.runtime.warm_up import warm_up


class Follower(Shell, ABC):
    """Stands by while the node downstream obeys another of its kind, and takes over when that one falls silent."""

    def setup(self) -> None:
        warm_up(self.bus.info.settings)
        Airspace(self.bus.info)  # surveys the ground and keeps it; at the first state, that would be a silence
        self.clock = FollowerClock(self.bus.pace.multiple)
        self.bus.subscribe_pace(lambda pace: self.clock.change_pace(pace, time.monotonic()))
        self.generation: int | None = None  # None while standing by
        self._state = Newest[FleetState]()
        self._arrived_s: float | None = None  # of a state that no step has used yet
        self._standing_by = self._repeated = False
        self.revisions = SharedRevisions(self.bus)
        self.bus.advertise(EVENTS)
        self.bus.subscribe(STATE, self._on_state)

    @abstractmethod
    def begin(self, generation: int) -> None:
        """Build the logic anew."""

    @abstractmethod
    def step(self, now_s: float, state: FleetState) -> None: ...

    @abstractmethod
    def downstream(self, state: FleetState) -> Header | None:
        """The newest header of the node that consumes our output."""

    def stand_by(self) -> None:
        """Let go of what `begin` took."""

    @abstractmethod
    def repeat(self) -> bool:
        """The run is paused: send the last frame again, for latecomers. False if a step is needed instead."""

    def patience_s(self, state: FleetState) -> float:
        """How long after its arrival a state may still wait for the other input."""
        return 0.0

    def advance(self, wall_s: float) -> float:
        state = self._state.frame
        if state is None:
            return math.inf
        repeated, self._repeated = self._repeated, False
        if self._arrived_s is not None:
            if wall_s < (due_s := self._arrived_s + self.patience_s(state)):
                return due_s
            self._arrived_s = None
        elif wall_s >= self.clock.due_s:
            self.clock.count_on(wall_s)
        elif not repeated or (self.generation and self.repeat()):
            return self.clock.due_s
        if self._takes_part(state):
            self.step(self.clock.now_s, state)
            self.health.note_step(wall_s, time.monotonic())
        return self.clock.due_s

    def status(self) -> tuple[dict[str, object], str | None]:
        return {"generation": self.generation}, "standing by" if self._standing_by else None

    def may_leave(self, wall_s: float) -> bool:
        return self.is_dismissed(None if self._standing_by else self._state.frame, wall_s)

    def _on_state(self, state: FleetState) -> None:
        if self._state.offer(state):
            wall_s = time.monotonic()
            self.clock.hear(state.header.time_s, wall_s)
            self._arrived_s = self._arrived_s or wall_s
        elif self._state.frame and state.header == self._state.frame.header:
            self._repeated = self.bus.pace.paused

    def _takes_part(self, state: FleetState) -> bool:
        downstream = self.downstream(state)
        if max(state.header.revision, downstream.revision if downstream else 0) > self.revisions.info.revision:
            return False  # the amendment is on its way, and silence is safer than an old mission or fence
        if downstream and obeys_another(downstream, self.generation, self.clock.now_s):
            if not self._standing_by:
                self.bus.log.warning(f"another {self.spec.name} is in charge; standing by")
                self.generation, self._standing_by = None, True
                self.stand_by()
        elif self.generation is None:
            self.generation, self._standing_by = new_id(), False
            self.begin(self.generation)
        return not self._standing_by
