"""PX4 vehicles behind the one vehicle interface, with the scenario's world laid over their motion."""

import shutil
import time
from collections.abc import Sequence
from dataclasses import InitVar, dataclass, field
from pathlib import Path

import numpy as np

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.errors import RunError
from reflex_supervisor.core.frames import NEVER_S, Commands, FleetState
from reflex_supervisor.core.geodesy import origin_of
from reflex_supervisor.core.link_settings import FleetVehicle
from reflex_supervisor.core.ports import VehicleOutput
from reflex_supervisor.core.records import Event, EventKind, alarm
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.vehicle_reports import FleetReport, Stage
from reflex_supervisor.core.vocabulary import Mode, Verb
from reflex_supervisor.vehicles.acceptance import makes_sense
from reflex_supervisor.vehicles.px4 import protocol
from reflex_supervisor.vehicles.px4.adsb import AirTraffic
from reflex_supervisor.vehicles.px4.camera_trigger import trigger_trouble
from reflex_supervisor.vehicles.px4.clocks import SimulatedClock, SteadyClock
from reflex_supervisor.vehicles.px4.commander import Wish
from reflex_supervisor.vehicles.px4.network import Network
from reflex_supervisor.vehicles.px4.processes import ProcessGroup
from reflex_supervisor.vehicles.px4.reports import report_on
from reflex_supervisor.vehicles.px4.vehicle import Vehicle, new_memory
from reflex_supervisor.vehicles.world import World

FROZEN_LIMIT_S = 300.0  # of wall time: longer than a pause to look around, and an unattended run still ends
_TELL_TIME_S = 0.5


@dataclass
class Checkpoint:
    """All that a restarted link needs to go on with the same run."""

    info: RunInfo
    addresses: list[FleetVehicle]
    clock: SteadyClock | SimulatedClock
    processes: ProcessGroup | None
    scratch: Path | None  # where the simulators write when there is no run folder
    pad_heights_m: InitVar[Sequence[float]]  # what each vehicle should read on its pad
    mode_channels: InitVar[Sequence[Sequence[int]]]  # of each vehicle's transmitter
    trigger_modes: dict[int, float | None] = field(default_factory=dict)  # of the real vehicles, by index
    zero_s: float | None = None  # the clock's reading when the run began
    stepped_wall_s: float = 0.0

    def __post_init__(self, pad_heights_m: Sequence[float], mode_channels: Sequence[Sequence[int]]) -> None:
        self.world = World(self.info)
        pads = [drone.pad for drone in self.info.scenario.drones]
        self.motion = FleetState.of(*({"x": x, "y": y, "target_x": x, "target_y": y} for x, y in pads))
        self.motion.time_s[:] = self.motion.confirmed_s[:] = NEVER_S
        self.standing = Commands.zeros(len(pads))
        site = Airspace(self.info).site
        self.memories = [
            new_memory(self.info, index, site, *own)
            for index, own in enumerate(zip(pad_heights_m, mode_channels, strict=True))
        ]
        self.traffic = AirTraffic(origin_of(self.info.scenario), self.info.settings.px4)


class Px4Fleet:
    def __init__(self, run: Checkpoint, network: Network, remarks: Sequence[str] = ()) -> None:
        """`remarks` become the first step's events."""
        self._remarks = list(remarks)
        self.info, self._run, self._network = run.info, run, network
        airspace = Airspace(run.info)
        with network.lock:
            self._vehicles = [
                Vehicle(run.info, index, airspace, telemetry, run.memories[index])
                for index, telemetry in enumerate(network.telemetry)
            ]
        # So that no command from before a restart is sent again.
        self._issued_s: Floats = np.full(len(run.addresses), NEVER_S)
        self._frozen = False
        self._told_time_s = NEVER_S

    def clock_s(self) -> float:
        """Seconds since the first call, by the simulators' time if there are any. `step` takes its time from here."""
        now_s = self._network.now_s()
        if self._run.zero_s is None:
            self._run.zero_s = now_s
        if frozen_s := self._run.clock.frozen_s(time.monotonic()):
            self._network.maintain()  # steps stand still with the clock, and only this can get it going again
            if self._run.processes:
                self._run.processes.check()
            if frozen_s > FROZEN_LIMIT_S:
                raise RunError(f"the simulator has been silent or paused for {FROZEN_LIMIT_S:g} s")
        return now_s - self._run.zero_s

    def step(self, now_s: float, commands: Commands | None) -> VehicleOutput:
        run, network = self._run, self._network
        network.maintain()
        sending_s, zero_s = max(now_s, self.clock_s()), run.zero_s or 0.0
        with network.lock:
            for vehicle, row in zip(self._vehicles, run.motion.rows, strict=True):
                vehicle.observe(now_s, zero_s, row)
            reports = [report for telemetry in network.telemetry for report in telemetry.aircraft]
            for telemetry in network.telemetry:
                telemetry.aircraft.clear()
                if telemetry.gnss and telemetry.gnss.geoid_m is not None:
                    run.traffic.geoid_m = telemetry.gnss.geoid_m
            if commands:
                self._accept(now_s, commands)
            flown = run.world.restrict(run.motion, run.standing)
            outbox = [
                vehicle.command(sending_s, zero_s, run.motion.rows[index], self._wish(index, flown, sending_s))
                for index, vehicle in enumerate(self._vehicles)
            ]
        for index, messages in enumerate(outbox):
            for message in messages:
                network.send(index, message)
        if run.processes and now_s - self._told_time_s >= _TELL_TIME_S:
            self._tell_time()
        state = run.motion.copy()
        events = run.world.advance(now_s, state, flown)
        for index, action in run.world.payloads.given:
            self._vehicles[index].payload.add(action)
            # Preflight has not seen the work that is posted or uploaded later.
            if index in run.trigger_modes and (trouble := trigger_trouble([action], run.trigger_modes[index])):
                self._vehicles[index].tell(now_s, trouble, "PAYLOAD")
        run.motion.mode[:], run.motion.battery[:], run.stepped_wall_s = state.mode, state.battery, time.monotonic()
        self._remarks += run.traffic.update(now_s, ((sent_s - zero_s, report) for sent_s, report in reports), state)
        return VehicleOutput(state, None, [*self._news(now_s), *events])

    def amend(self, scenario: Scenario) -> None:
        self._run.world.take_missions(scenario)

    def report(self) -> FleetReport:
        network, sigmas, reports = self._network, self.info.settings.px4.sigmas, []
        with network.lock:
            for index, (name, row) in enumerate(zip(self.info.scenario.names, self._run.motion.rows, strict=True)):
                vehicle = self._vehicles[index]
                stage: Stage = "piloted" if row.piloted else "flying" if row.airborne else "ready"
                problems = filter(None, [*vehicle.health.troubles.values(), row.piloted and vehicle.takeover.reason])
                reports.append(report_on(name, stage, problems, network.telemetry[index], network.now_s(), sigmas))
        return FleetReport(vehicles=tuple(reports))

    def checkpoint(self) -> Checkpoint:
        """Pickle it before the next step, and give it to `open_px4` to resume."""
        return self._run

    def close(self) -> None:
        """Sends nothing: real vehicles stop at their last targets, and then their failsafes govern."""
        try:
            self._network.close()
        finally:
            if self._run.processes:
                self._run.processes.close()
            if self._run.scratch:
                shutil.rmtree(self._run.scratch, ignore_errors=True)

    def _tell_time(self) -> None:
        """Our simulators have no GNSS time, and their clocks drift apart. This puts the run's own in their logs."""
        self._told_time_s = self.clock_s()
        for index, telemetry in enumerate(self._network.telemetry):
            if fix := telemetry.fix:
                self._network.send(
                    index, protocol.tell_time(self.info.started.timestamp() + self._told_time_s, fix.boot_s)
                )

    def _accept(self, now_s: float, commands: Commands) -> None:
        """Let each command replace the standing one, unless it makes no sense to the drone."""
        motion, standing, verbs = self._run.motion, self._run.standing, commands.verb
        for index in np.flatnonzero(verbs == Verb.READMIT):
            self._vehicles[index].readmit(now_s, motion.rows[index])
        fits = makes_sense(motion.rows, commands.rows)
        standing.matrix[fits], self._issued_s[fits] = commands.matrix[fits], commands.header.time_s
        standing.verb[motion.piloted == 1] = Verb.NONE
        standing.standing[:] = commands.standing

    def _wish(self, index: int, flown: Commands, now_s: float) -> Wish:
        drone, command = self._run.motion.rows[index], flown.rows[index]
        if drone.mode == Mode.CRASHED:  # by the scenario's count only; the simulated vehicle still has to come down
            return Wish(Verb.LAND, (drone.x, drone.y, drone.z), 0, now_s)
        target = (float(command.x), float(command.y), float(command.z))
        verb, issued_s = Verb(int(command.verb)), self._issued_s.item(index)
        return Wish(verb, target, float(command.speed), issued_s, float(command.heading), float(command.vertical_speed))

    def _news(self, now_s: float) -> list[Event]:
        events = [
            alarm(now_s, news.alarm, f"{name}: {news.message}", name)
            if news.alarm
            else Event(EventKind.VEHICLE, now_s, (name,), {"message": f"{name}: {news.message}"})
            for name, vehicle in zip(self.info.scenario.names, self._vehicles, strict=True)
            for news in vehicle.take_news()
        ]
        events += [Event(EventKind.VEHICLE, now_s, (), {"message": remark}) for remark in self._remarks]
        self._remarks.clear()
        was_frozen, self._frozen = self._frozen, self._run.clock.frozen_s(time.monotonic()) > 0
        if self._frozen and not was_frozen:
            events.append(alarm(now_s, "CLOCK_FROZEN", "the simulator's clock stands still; the run waits for it"))
        return events
