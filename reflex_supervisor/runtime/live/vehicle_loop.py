"""The vehicle node's work: tick the simulator or the PX4 link on time, and be able to go on after a crash."""

import contextlib
import math
import pickle
import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from reflex_supervisor.backstop.vehicle_side import VehicleSide
from reflex_supervisor.core.amendments import Revisions
from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import RunError
from reflex_supervisor.core.frames import Commands, FleetState
from reflex_supervisor.core.ports import LinkOpener, TimedVehicles, VehicleOutput, Vehicles
from reflex_supervisor.core.posted_jobs import Posted
from reflex_supervisor.core.records import Amendment, Event, alarm
from reflex_supervisor.core.run_info import RunInfo, describe_run, new_id
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.submissions import Handover
from reflex_supervisor.core.vehicle_reports import FleetReport
from reflex_supervisor.core.vocabulary import CLEARED, TICK_S
from reflex_supervisor.runtime.live.clock import Pace, Pacer, unhurried_tick_s
from reflex_supervisor.runtime.live.lasting_parts import LastingParts
from reflex_supervisor.runtime.live.options import NodeOptions
from reflex_supervisor.vehicles.kinematic import KinematicFleet

_SHORTEST_POLL_S = 0.003


@dataclass
class Progress:
    """What a restarted node needs to know, beside the vehicles' own state."""

    pace: Pace
    tick: int = -1
    wall_s: float | None = None  # the steady clock at that tick
    launched_s: float | None = None
    landing: bool = False  # the run ends once the fleet is down
    amendment: Amendment | None = None
    posted: list[Posted] = field(default_factory=list)
    handover: tuple[int, Handover] = (0, Handover())  # with its number


class CheckpointFolder:
    """Pickles, so the folder must be private. Saved before a tick is published, so that time never goes back."""

    def __init__(self, folder: Path | None) -> None:
        self._folder, self._parts = folder, LastingParts(folder or Path())

    def load(self) -> tuple[RunInfo, Progress, Any] | None:
        if self._folder is None or not (self._folder / "info").exists():
            return None
        try:
            progress, vehicles = pickle.loads((self._folder / "tick").read_bytes())
        except FileNotFoundError:
            raise RunError("the vehicle node cannot resume the run: it has no checkpoint") from None
        return pickle.loads((self._folder / "info").read_bytes()), progress, vehicles

    def save(self, info: RunInfo, progress: Progress, vehicles: object) -> list[Event]:
        if self._folder is None:
            return []
        try:
            if not (self._folder / "info").exists():
                self._replace(self._folder / "info", info)
            self._replace(self._folder / "tick", (progress, vehicles))
        except OSError as error:
            (self._folder / "tick").unlink(missing_ok=True)  # to resume from an old one would move the drones
            message = f"{self._folder}: {error.strerror}; the run ends if the vehicle node dies"
            self._folder = None
            return [alarm(progress.tick * TICK_S, "NO_CHECKPOINT", message)]
        return []

    def _replace(self, path: Path, content: object) -> None:
        draft = path.with_suffix(".new")
        draft.write_bytes(self._parts.pickle(content))
        draft.replace(path)


def keeping_links_alive(options: NodeOptions, settings: Settings) -> contextlib.AbstractContextManager[None]:
    """For the slow part of a node's start: after a restart, PX4 must hear from us before its failsafe acts."""
    keep_alive = settings.link_kind.keep_alive
    if keep_alive and (saved := CheckpointFolder(options.scratch).load()):
        kept: contextlib.AbstractContextManager[None] = pkgutil.resolve_name(keep_alive)(saved[2])
        return kept
    return contextlib.nullcontext()


class VehicleLoop:
    def __init__(
        self,
        options: NodeOptions,
        settings: Settings,
        launcher_pid: int | None,
        show: Callable[[FleetReport], object] = lambda _: None,
    ) -> None:
        """`show` follows the preflight of a PX4 link."""
        self._checkpoint = CheckpointFolder(options.scratch)
        saved = self._checkpoint.load()
        self.resumed = saved is not None
        info, self.progress, snapshot = saved or (None, Progress(Pace.of(settings)), None)
        scenario = info.scenario if info else load_scenario(options.scenario, settings)
        self._timed: TimedVehicles | None = None
        if settings.link_kind.is_kinematic:
            info = info or describe_run(scenario, settings, live=True)
            self._vehicles: Vehicles = snapshot or KinematicFleet(info)
        else:
            open_link: LinkOpener = pkgutil.resolve_name(settings.link_kind.opener)
            self._timed = open_link(
                scenario, settings, options.folder, live=True, owner_pid=launcher_pid, resume=snapshot, show=show
            )
            self._vehicles, info = self._timed, info or self._timed.info
        self.info = info.model_copy(update={"run_id": options.run_id or info.run_id})
        self.state: FleetState | None = None
        self.received: list[Commands] = []
        self._side = VehicleSide(self.info, self._vehicles, new_id())
        self._pacer: Pacer | None = None

    @property
    def now_s(self) -> float:
        return self.state.header.time_s if self.state else 0.0

    @property
    def time_is_up(self) -> bool:
        launched_s = self.progress.launched_s
        return launched_s is not None and self.now_s - launched_s >= self.info.settings.minutes * 60 - TICK_S / 2

    @property
    def paused(self) -> bool:
        """Not before the first tick, so that there is a state to show."""
        return self.progress.pace.paused and self.state is not None

    def change_pace(self, pace: Pace, wall_s: float) -> list[Event]:
        self.progress.pace, self.progress.wall_s, self._pacer = pace, wall_s, None
        return self._save()

    def amend(self, revisions: Revisions) -> list[Event]:
        self.progress.amendment = revisions.newest
        self._side.amend(revisions.info)
        return self._save()

    def post(self, posted: list[Posted]) -> list[Event]:
        self.progress.posted = posted
        self._side.post(posted)
        return self._save()

    def keep(self, number: int, handover: Handover) -> None:
        """It is saved with the next tick."""
        self.progress.handover = number, handover

    def advance(self, wall_s: float, kept_up: bool) -> Iterator[VehicleOutput]:
        """The ticks that are due. `kept_up`: the other nodes have dealt with the last one."""
        if self._timed:
            clock_s = self._timed.clock_s()
            tick = math.floor(clock_s / TICK_S)
            # A paused simulator is no silence: repeat its time, or the other nodes would count on without it.
            stands = wall_s - (self.progress.wall_s or wall_s) > 2 * unhurried_tick_s(self.progress.pace.multiple)
            if tick > self.progress.tick or stands:
                yield self._step(tick, clock_s, wall_s)
            return
        if self.paused:
            return
        since_s = wall_s if self.progress.pace.paused else self.progress.wall_s or wall_s
        self._pacer = self._pacer or Pacer(self.progress.pace.multiple, since_s)
        for _ in range(self._pacer.take(self._may_hurry(kept_up), wall_s)):
            if not self.time_is_up:
                yield self._step(self.progress.tick + 1, round((self.progress.tick + 1) * TICK_S, 1), wall_s)

    def due_s(self, wall_s: float, kept_up: bool) -> float:
        if self._timed:
            remaining_s = (self.progress.tick + 1) * TICK_S - self._timed.clock_s()
            return wall_s + max(remaining_s / self.progress.pace.multiple, _SHORTEST_POLL_S)
        if self.paused:
            return math.inf
        return self._pacer.due_s(self._may_hurry(kept_up)) if self._pacer else wall_s

    def report(self) -> FleetReport | None:
        return self._timed.report() if self._timed else None

    def close(self) -> None:
        self._vehicles.close()

    def _may_hurry(self, kept_up: bool) -> bool:
        return kept_up and self.progress.launched_s is not None

    def _step(self, tick: int, now_s: float, wall_s: float) -> VehicleOutput:
        output = self._side.step(now_s, self.received)
        self.state, self.received = output.state, []
        progress = self.progress
        progress.tick, progress.wall_s = tick, wall_s
        if progress.launched_s is None and np.isin(output.state.standing, CLEARED).any():
            progress.launched_s = now_s
        output.events.extend(self._save())
        return output

    def _save(self) -> list[Event]:
        return self._checkpoint.save(
            self.info, self.progress, self._timed.checkpoint() if self._timed else self._vehicles
        )
