"""What every node shares: joining the run, the loop on the steady clock, the watchdog, diagnostics and leaving."""

import contextlib
import gc
import math
import time
from collections.abc import Iterable, Sequence
from typing import ClassVar

from reflex_supervisor.core.errors import RunError
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.records import Event, alarm
from reflex_supervisor.core.topics import EVENTS, RUN_INFO, STATE, Topic
from reflex_supervisor.core.vocabulary import CONTINGENCY_S
from reflex_supervisor.nodes.bus import Bus
from reflex_supervisor.nodes.health import SILENCE_S, NodeHealth, silence_message
from reflex_supervisor.nodes.parameters import read_parameters, show_parameters
from reflex_supervisor.runtime.live.graph import GRAPH, LONGEST_LANDING_S, NodeSpec
from reflex_supervisor.runtime.live.inputs import is_down
from reflex_supervisor.runtime.live.process import Interrupts, Watchdog

_LONGEST_WAIT_S = 0.1  # a signal is noticed only between waits
_SETUP_S = 600.0  # for the watchdog: kernels may need compiling, and simulators starting
_CLOSING_S = 60.0
_GATHERING_S = 20.0  # how long the first tick waits for the essential nodes
_QUIET_JOIN_S = 180.0  # a launcher's own vehicle node may be starting simulators, or in preflight by radio


class Shell:
    """A node overrides `setup`, in which it subscribes, and any of `advance`, `status`, `may_leave` and `close`."""

    expects: ClassVar[tuple[Topic, ...]] = ()  # inputs whose silence is reported

    def __init__(self, spec: NodeSpec, bus: Bus, interrupts: Interrupts) -> None:
        self.spec, self.bus, self.interrupts = spec, bus, interrupts
        self.options, self.overrides = read_parameters(bus.node)
        self._watchdog = Watchdog()

    @classmethod
    def serve(cls, spec: NodeSpec, interrupts: Interrupts, ros_arguments: Sequence[str]) -> None:
        interrupts.aborting = False  # an exception inside ROS's start-up would leave it half made
        with contextlib.closing(Bus(spec.name, ros_arguments=ros_arguments)) as bus:
            shell = cls(spec, bus, interrupts)
            shell.allow(_SETUP_S)
            if shell.join():
                shell._run()

    def join(self) -> bool:
        began_s = time.monotonic()
        patience_s = _QUIET_JOIN_S if self.options.run_id else SILENCE_S

        def keep_waiting() -> bool:
            nonlocal patience_s
            self.allow(_SETUP_S)
            if (waited_s := time.monotonic() - began_s) > patience_s:
                self.bus.log.warning(silence_message(self.bus, RUN_INFO, waited_s))
                patience_s *= 4
            return not self.interrupts.count

        return self.bus.join(self.options.run_id, keep_waiting)

    def setup(self) -> None:
        """The run is known, as `bus.info`."""

    def advance(self, wall_s: float) -> float:
        """Called after messages have arrived, and at least every 0.1 s. Returns when to be called at the latest."""
        return math.inf

    def status(self) -> tuple[dict[str, object], str | None]:
        """Values for the diagnostics, and what is wrong, if anything. Called once a second."""
        return {}, None

    def may_leave(self, wall_s: float) -> bool:
        return bool(self.interrupts.count or self.bus.end)

    def close(self) -> None:
        """The node is leaving in good order."""

    @property
    def flies_real_vehicles(self) -> bool:
        settings = self.bus.info.settings
        return settings.link_kind.is_real and not settings.px4.shadow

    def is_gathering(self, wall_s: float) -> bool:
        """The run's first tick is still waiting for the essential nodes to start."""
        absent = (spec.essential and spec.name not in self.bus.notices for spec in GRAPH)
        return wall_s - self._began_s < _GATHERING_S and any(absent)

    def must_quit(self, wall_s: float) -> bool:
        """Asked to stop, and not to wait for the fleet to land."""
        asked = self.interrupts.count
        return asked > self.flies_real_vehicles or wall_s - self.interrupts.first_s > LONGEST_LANDING_S

    def is_dismissed(self, state: FleetState | None, wall_s: float) -> bool:
        """For the nodes that a landing needs: asked to stop, they stay until real vehicles are down."""
        flying = state and not is_down(state) and wall_s - self.bus.heard_s[STATE] < CONTINGENCY_S
        return bool(self.bus.end or self.must_quit(wall_s) or (self.interrupts.count and not flying))

    def allow(self, seconds: float) -> None:
        self._watchdog.allow(seconds if self.options.watchdog else 0)

    def emit(self, events: Iterable[Event]) -> None:
        for event in events:
            self.bus.publish(EVENTS, event)

    def alarm(self, now_s: float, name: str, message: str) -> None:
        self.emit([alarm(now_s, name, f"{self.spec.name}: {message}")])

    def _run(self) -> None:
        bus = self.bus
        show_parameters(bus.node, self.options, self.overrides, bus.info.settings)
        self.setup()
        gc.freeze()  # a full collection over the imported libraries would take most of a tick
        self._began_s = report_s = wall_s = time.monotonic()
        self.health = NodeHealth(bus, self.expects, wall_s)
        bus.announce(self.spec.name)
        try:
            while not self.may_leave(wall_s):
                self.allow(self.spec.watchdog_s)
                due_s = self.advance(time.monotonic())
                if not bus.heard_s and self.is_gathering(wall_s):  # no silence yet: nothing has begun
                    self.health.expects_since_s = wall_s
                if wall_s >= report_s:
                    self.health.report(wall_s, *self.status())
                    report_s = wall_s + 1
                bus.wait(min(due_s - time.monotonic(), _LONGEST_WAIT_S))
                wall_s = time.monotonic()
        except RunError:
            self._close()
            raise
        self._close()

    def _close(self) -> None:
        self.allow(_CLOSING_S)
        self.close()
