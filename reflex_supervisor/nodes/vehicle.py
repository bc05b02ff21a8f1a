"""The vehicle node: the kinematic simulator or the PX4 bridge. It describes the run, keeps its time and ends it."""

import math
import shutil
import time
from concurrent.futures import Future

from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.frames import Commands, Header, Intents
from reflex_supervisor.core.ports import VehicleOutput
from reflex_supervisor.core.records import Event, OrderKind
from reflex_supervisor.core.settings import load_settings
from reflex_supervisor.core.topics import COMMAND, EVENTS, INTENT, RUN_INFO, STATE, TRUTH
from reflex_supervisor.core.vehicle_reports import FleetReport
from reflex_supervisor.core.vocabulary import TICK_S
from reflex_supervisor.nodes.amendments import SharedRevisions
from reflex_supervisor.nodes.handover import SharedHandover
from reflex_supervisor.nodes.job_topics import SharedJobs
from reflex_supervisor.nodes.operator import OrderSender, new_order
from reflex_supervisor.nodes.shell import Shell
from reflex_supervisor.runtime.live.clock import Pace
from reflex_supervisor.runtime.live.graph import RECORDER
from reflex_supervisor.runtime.live.inputs import Newest, is_down, is_landing
from reflex_supervisor.runtime.live.options import check_live
from reflex_supervisor.runtime.live.vehicle_loop import VehicleLoop, keeping_links_alive
from reflex_supervisor.runtime.loop import is_finished
from reflex_supervisor.runtime.warm_up import warm_up

_RECORDER_LAG_S = 30.0  # in run time; half of what the publishers keep
_HANDING_OVER_S = 4.0  # how long the last messages stay available to the recorder
_CLOCK_PERIOD_S = 0.01  # every node on simulated time pays for each message
_REORDER_S = 1.0
_SHOWING_REFUSAL_S = 2.0  # for open pages to fetch it, before the graph ends


class VehicleNode(Shell):
    expects = (COMMAND,)

    def join(self) -> bool:
        self._stage = ""
        settings = load_settings(overrides=self.overrides)
        check_live(settings, self.options.start)
        with keeping_links_alive(self.options, settings):
            warm_up(settings)
        self.interrupts.aborting = True
        if self.interrupts.count:
            return False
        self._loop = VehicleLoop(self.options, settings, self.interrupts.launcher_pid, self._show)
        self.interrupts.aborting = False
        self.overrides = {}  # the link may have completed them
        self.bus.adopt(self._loop.info)
        self.bus.set_pace(self._loop.progress.pace)
        return True

    def setup(self) -> None:
        bus = self.bus
        self._answered = Header(time_s=-math.inf)
        self._order: Future[Event] | None = None
        self._ordered_s = self._published_s = self._clock_s = -math.inf
        self._dropped = self._rivals = 0
        self._orders = OrderSender(bus)
        simulated = not bus.info.settings.link_kind.is_real
        self._clock = bus.node.create_publisher(Clock, "clock", 1) if simulated else None
        bus.advertise(STATE, TRUTH, EVENTS)
        bus.subscribe(COMMAND, self._on_commands)
        self._intents = Newest[Intents]()
        if simulated and not bus.info.scenario.loop:
            bus.subscribe(INTENT, self._intents.offer)
        if bus.info.settings.link_kind.is_kinematic:
            bus.subscribe_pace_requests(self._on_pace_request)
        revisions = SharedRevisions(bus, lambda revisions: self.emit(self._loop.amend(revisions)))
        if self._loop.progress.amendment:
            revisions.offer(self._loop.progress.amendment)
        SharedJobs(bus, lambda posted: self.emit(self._loop.post(posted))).offer(self._loop.progress.posted)
        SharedHandover(bus, self._loop.keep).offer(*self._loop.progress.handover)
        bus.publish(RUN_INFO, bus.info)

    def advance(self, wall_s: float) -> float:
        if self._loop.state is None and not self._loop.resumed:
            if self.bus.rivals:
                self._loop.close()
                raise InputError(f"another run has the namespace {self.bus.node.get_namespace()}; choose another")
            if self.is_gathering(wall_s):
                return math.inf
        for output in self._loop.advance(wall_s, self._kept_up()):
            self.allow(self.spec.watchdog_s)
            self._publish(output, wall_s)
            self.health.note_step(wall_s, time.monotonic())
        if self._loop.paused and self._loop.state and wall_s - self._published_s >= TICK_S:
            self._publish(VehicleOutput(self._loop.state, None, []), wall_s)  # for latecomers, and as a sign of life
        self._give_orders(wall_s)
        return self._loop.due_s(time.monotonic(), self._kept_up())

    def status(self) -> tuple[dict[str, object], str | None]:
        foreign = self.bus.dropped - self.bus.malformed
        if (foreign and not self._dropped) or len(self.bus.rivals) > self._rivals:
            message = "ignoring messages of another run or a played bag; give each run its own namespace"
            self.alarm(self._loop.now_s, "FOREIGN_MESSAGES", message)
        self._dropped, self._rivals = foreign, len(self.bus.rivals)
        if report := self._loop.report():
            self._show(report)
        state = self._loop.state
        return {"run time (s)": self._loop.now_s, "airborne": int(state.airborne.sum()) if state else 0}, None

    def may_leave(self, wall_s: float) -> bool:
        loop = self._loop
        if self.must_quit(wall_s):
            return True
        finished = loop.state and is_finished(loop.info, loop.state, self._intents.frame)
        if not (finished or loop.time_is_up or self.interrupts.count or loop.progress.landing):
            return False
        if not self.flies_real_vehicles or (is_down(loop.state) if loop.state else not loop.resumed):
            return True
        if not loop.progress.landing:
            self.bus.log.warning("landing the fleet under the backstop; a further Ctrl-C quits at once")
            loop.progress.landing = True
        return False

    def close(self) -> None:
        loop, bus = self._loop, self.bus
        bus.announce(self.spec.name, loop.now_s, ended=True)
        if self.flies_real_vehicles and loop.state and loop.state.airborne.any():
            names = ", ".join(name for name, up in zip(bus.info.scenario.names, loop.state.airborne, strict=True) if up)
            bus.log.warning(
                f"quitting with {names} in the air. Each stops at its last target, or finishes a landing it has begun, "
                "until its autopilot's link-loss failsafe acts. Nothing keeps them apart now: take over by hand"
            )
        loop.close()
        if self.options.scratch:
            shutil.rmtree(self.options.scratch, ignore_errors=True)
        deadline_s = time.monotonic() + _HANDING_OVER_S
        while time.monotonic() < deadline_s and (notice := bus.notices.get(RECORDER.name)) and not notice.ended:
            bus.wait(0.05)

    def _show(self, report: FleetReport) -> None:
        self.bus.publish_vehicle_report(self.options.run_id, report)
        if (stage := report.vehicles[0].stage) != self._stage and not (self.bus.run_id or report.is_refusal):
            self._stage = stage
            self.bus.log.info(f"preflight: {stage}")
        if report.is_refusal:
            time.sleep(_SHOWING_REFUSAL_S)

    def _on_commands(self, commands: Commands) -> None:
        # Ahead of our time: the backstop counted on while we were silent, and its commands would live too long.
        received = self._loop.received
        if commands.header.time_s <= self._loop.now_s and not (received and received[-1].header == commands.header):
            received.append(commands)
            self._answered = max(self._answered, commands.header, key=lambda header: header.time_s)

    def _on_pace_request(self, pace: Pace) -> None:
        try:
            check_live(self.bus.info.settings.model_copy(update={"speed": pace.speed or "max"}), start=False)
        except InputError as error:
            self.bus.log.warning(str(error))
            return
        if pace != self.bus.pace:
            self.bus.set_pace(pace)
            self.emit(self._loop.change_pace(pace, time.monotonic()))
            self.bus.announce(self.spec.name, self._loop.now_s)

    def _kept_up(self) -> bool:
        now_s, recorder = self._loop.now_s, self.bus.notices.get(RECORDER.name)
        answered = self._answered.time_s == now_s and 0 <= self._answered.peer_age_s < 1.5 * TICK_S
        return answered and (recorder is None or now_s - recorder.time_s < _RECORDER_LAG_S)

    def _publish(self, output: VehicleOutput, wall_s: float) -> None:
        self._published_s = wall_s
        self.bus.publish(STATE, output.state)
        if output.truth:
            self.bus.publish(TRUTH, output.truth)
        self.emit(output.events)
        if self._clock and wall_s - self._clock_s >= _CLOCK_PERIOD_S:
            self._clock_s = wall_s
            self._clock.publish(Clock(clock=Time(seconds=self._loop.now_s).to_msg()))

    def _give_orders(self, wall_s: float) -> None:
        """Repeated until the fleet's state shows them, since a backstop that is still starting may refuse."""
        state, progress = self._loop.state, self._loop.progress
        if state and (self._order is None or self._order.done()) and wall_s - self._ordered_s > _REORDER_S:
            kind = None
            if progress.landing and not (is_down(state) or is_landing(state)):
                kind = OrderKind.LAND
            elif self.options.start and progress.launched_s is None and self._answered.peer_seq >= 0:
                kind = OrderKind.START
            if kind:
                self._order, self._ordered_s = self._orders.send(new_order(kind)), wall_s
        self._orders.advance(wall_s)
