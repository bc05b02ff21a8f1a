"""The vehicles' end of the graph: admits one backstop's commands, and stands in for it when it falls silent."""

import math

from reflex_supervisor.backstop.backstop import Backstop
from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.frames import Commands, FleetState, Header, cite
from reflex_supervisor.core.ports import VehicleOutput, Vehicles
from reflex_supervisor.core.posted_jobs import Posted, with_jobs
from reflex_supervisor.core.records import Event, alarm
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.vocabulary import TICK_S

REMEMBERED_SENDERS = 100
STANDBY_GENERATION = 0  # no real backstop has it
SHORT_TENURE_S = 10.0
SHORT_TENURES = 2  # in a row: the backstop is crashing over and over, and each handover leaves the batteries unwatched
LONGEST_AGE_S = 3.5 * TICK_S  # one tick is normal; an older command was made for a fleet that has moved on
_NO_STATE = cite(None, 0)


class VehicleSide:
    def __init__(self, info: RunInfo, vehicles: Vehicles, generation: int) -> None:
        self.vehicles, self.generation = vehicles, generation
        self._info, self._seq = info, 0
        self.posted: list[Posted] = []
        self._airspace = Airspace(info)
        self._stale_s = float(self._airspace.site.stale_s)
        self._admitted: Commands | None = None
        self._refused_since_s: dict[tuple[int, int], float] = {}  # infinite once reported
        self._state: FleetState | None = None
        self._standby: Backstop | None = None
        self._first_step_s: float | None = None
        self._handed_over_s, self._short_tenures = -math.inf, 0

    def step(self, now_s: float, received: list[Commands]) -> VehicleOutput:
        events: list[Event] = []
        fresh = None
        for commands in received:
            if self._admits(now_s, commands, events):
                fresh = self._admitted = commands
                if self._standby:
                    self._standby, self._handed_over_s = None, now_s
        if fresh is None and self._state and self._backstop_is_silent(now_s, self._state):
            if self._standby is None:
                self._standby = Backstop(self._info, STANDBY_GENERATION)
                self._short_tenures = self._short_tenures + 1 if now_s - self._handed_over_s < SHORT_TENURE_S else 0
                events.append(alarm(now_s, "BACKSTOP_SILENT", "no commands: the fleet stops, and lands if none come"))
            fresh, news = self._standby.step(now_s, self._state, None, [])
            self._admitted = fresh
            events += news
        output = self.vehicles.step(now_s, fresh)
        inputs = _NO_STATE + cite(self._admitted, now_s)
        header = Header(self._info.run_id, self.generation, self._seq, now_s, *inputs, self._info.revision)
        self._seq += 1
        self._state = output.state
        self._airspace.note_ground(output.state)
        output.state.header = header
        if output.truth is not None:
            output.truth.header = header
        output.events.extend(events)
        return output

    def amend(self, info: RunInfo) -> None:
        self._info = info
        self.vehicles.amend(with_jobs(info.scenario, self.posted))
        if self._standby:
            self._standby.amend(info)

    def post(self, posted: list[Posted]) -> None:
        """All the jobs that the supervisor has accepted so far."""
        if len(posted) > len(self.posted):
            self.vehicles.amend(with_jobs(self._info.scenario, posted))
            self.posted = list(posted)

    def _backstop_is_silent(self, now_s: float, state: FleetState) -> bool:
        if self._first_step_s is None:
            self._first_step_s = now_s
        heard_s = self._admitted.header.time_s if self._admitted else self._first_step_s
        return self._standby is not None or (now_s - heard_s > self._stale_s and bool(state.airborne.any()))

    def _admits(self, now_s: float, commands: Commands, events: list[Event]) -> bool:
        header, last = commands.header, self._admitted.header if self._admitted is not None else None
        ours = header.run_id == self._info.run_id and len(commands.matrix) == len(self._info.scenario.drones)
        if ours and not -self._stale_s <= now_s - header.time_s <= LONGEST_AGE_S:
            return False
        if ours and last and header.generation == last.generation:
            return header.seq > last.seq
        # A newcomer must first ask for nothing, which it does only while rebuilding its volumes.
        newcomer = ours and not commands.verb.any()
        if ours and self._standby:  # a handover would stop a drone that is short of battery on its way to land
            unreliable = self._short_tenures >= SHORT_TENURES and self._state and self._state.airborne.any()
            return newcomer and not unreliable and not self._standby.is_leading_a_drone_to_its_column()
        if ours and (last is None or now_s - last.time_s > self._stale_s):
            return newcomer
        sender = (header.run_id, header.generation)
        if len(self._refused_since_s) < REMEMBERED_SENDERS:
            self._refused_since_s.setdefault(sender, now_s)
        # A backstop that restarts quickly is a second one only until the first is missed.
        if now_s - self._refused_since_s.get(sender, math.inf) >= newcomer * 2 * self._stale_s:
            self._refused_since_s[sender] = math.inf
            events.append(alarm(now_s, "FOREIGN_COMMANDS", "dropping the commands of another run or a second backstop"))
        return False
