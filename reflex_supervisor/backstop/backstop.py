"""The backstop's step function: intents and orders in, commands out. It never waits for anything."""

import numpy as np

from reflex_supervisor.backstop.authority import Authority
from reflex_supervisor.backstop.ledger import Ledger
from reflex_supervisor.backstop.orders import OrderDesk
from reflex_supervisor.backstop.reactive import Reactive
from reflex_supervisor.backstop.wishes import INTENT_STALE_S, Memory, form_wishes
from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.energy import contingency_cost, usable_battery
from reflex_supervisor.core.frames import NEVER_S, Commands, FleetState, Header, Intents, Outlines, cite
from reflex_supervisor.core.geometry import AT_REST_MPS
from reflex_supervisor.core.ports import BackstopOutput
from reflex_supervisor.core.records import Event, Order, alarm
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.table import Mask
from reflex_supervisor.core.vocabulary import NOBODY, Cause, Mode, Standing, Verb

LONGEST_REBUILD_S = 10.0  # a drone still moving by then is left to the monitor; the others' batteries cannot wait
LOW_BATTERY_RESERVES = 2.0

_INTENT_COLUMNS = len(Intents.columns)
_Output = tuple[Commands, list[Event]]


class Backstop:
    def __init__(self, info: RunInfo, generation: int) -> None:
        self._info, self._generation, self._seq = info, generation, 0
        self._airspace = airspace = Airspace(info)
        self._drones = drones = len(info.scenario.drones)
        self._memory = Memory.zeros(drones)
        self._memory.pad_x[:], self._memory.pad_y[:] = airspace.zones[:drones].T
        self._memory.ordered_s[:] = NEVER_S
        self._reactive = Reactive(airspace) if info.settings.backstop == "reactive" else None
        self._targets = Commands.zeros(drones)
        self._authority = Authority(info, airspace, self._targets) if info.settings.backstop == "authority" else None
        self._desk = OrderDesk(info, airspace, self._memory, self._targets)
        self._vehicles: int | None = None  # the generation of the vehicle side that our volumes describe
        self._admitted_s: float | None = None
        self._guided_s = self._stepped_s = 0.0
        self._supervisor_silent = False

    def step(self, now_s: float, state: FleetState, intents: Intents | None, orders: list[Order]) -> BackstopOutput:
        commands, events = self._command(now_s, state, intents, orders)
        return BackstopOutput(commands, self._desk.acknowledge(state, commands, events) + events)

    def _command(self, now_s: float, state: FleetState, intents: Intents | None, orders: list[Order]) -> _Output:
        inputs = cite(state, now_s) + cite(intents, now_s)
        header = Header(self._info.run_id, self._generation, self._seq, now_s, *inputs, self._info.revision)
        if self._seq == 0:
            self._guided_s = now_s - INTENT_STALE_S - 1e-6
            self._desk.adopt(now_s, state)
        self._seq, self._stepped_s = self._seq + 1, now_s
        commands = Commands.zeros(self._drones)
        commands.header = header
        unguided_s, orders_seen_s = now_s - self._guided_s, NEVER_S
        if intents is not None and self._is_usable(now_s, intents):
            commands.matrix[:, :_INTENT_COLUMNS] = intents.matrix
            self._guided_s, unguided_s = intents.header.time_s, now_s - intents.header.time_s
            if intents.header.peer_generation == self._generation:
                orders_seen_s = intents.header.time_s - intents.header.peer_age_s + 1e-6
        site = self._airspace.site
        fresh = unguided_s <= INTENT_STALE_S and now_s - state.header.time_s <= site.stale_s
        events = self._desk.serve(orders, now_s, state, fresh)
        if not self._in_control(now_s, state):
            commands.matrix[:] = 0
            commands.cause[:], commands.blocker[:] = Cause.REBUILDING, NOBODY
            commands.standing[:], commands.task[:], commands.step[:] = self._memory.standing, state.task, state.step
            return commands, events
        events += self._note_silence(now_s, unguided_s, state)
        form_wishes(
            now_s,
            unguided_s,
            orders_seen_s,
            state.rows,
            commands.rows,
            self._targets.rows,
            self._memory.rows,
            self._airspace.performance.rows,
            self._airspace.constants.rows,
            self._airspace.winds.rows,
        )
        if self._authority:
            return commands, events + self._authority.filter(now_s, state, commands, self._memory)
        if self._reactive:
            self._reactive.filter(now_s, state, commands)
        np.copyto(self._targets.matrix, commands.matrix, where=commands.verb[:, None] != Verb.NONE)
        return commands, events

    def amend(self, info: RunInfo) -> None:
        """Between two steps. `backstop.amendments` has seen to it that the fence leaves every volume inside."""
        if info.revision != self._info.revision:
            self._info = info
            self._desk.amend(info)
            if self._authority:
                self._authority.amend(info)

    @property
    def ledger(self) -> Ledger | None:
        return self._authority.ledger if self._authority else None

    def is_leading_a_drone_to_its_column(self) -> bool:
        recovering = self.ledger.accounts["recovering"] if self.ledger else 0
        return bool(np.any(recovering * (self._targets.verb != Verb.LAND)))

    def outlines(self) -> Outlines:
        outlines = self._authority.outlines() if self._authority else Outlines.zeros(len(self._targets))
        outlines.header = Header(self._info.run_id, self._generation, self._seq - 1, self._stepped_s)
        return outlines

    def _is_usable(self, now_s: float, intents: Intents) -> bool:
        header = intents.header
        ours = header.run_id == self._info.run_id and len(intents.matrix) == self._drones
        return ours and abs(now_s - header.time_s) <= INTENT_STALE_S

    def _in_control(self, now_s: float, state: FleetState) -> bool:
        """After a restart of either end, wait until old commands have expired and the drones are seen stopped."""
        if state.header.peer_generation != self._generation or state.header.run_id != self._info.run_id:
            self._vehicles = self._admitted_s = None
            return False
        if self._vehicles == state.header.generation:
            return True
        self._vehicles = None
        if self._admitted_s is None:
            self._admitted_s = state.header.time_s
        site = self._airspace.site
        heard = (now_s - state.time_s <= site.stale_s) & (state.piloted == 0)
        stopped = (np.hypot(state.vx, state.vy) < AT_REST_MPS) | _is_returning(state) | self._must_hurry(state)
        settled = (state.time_s >= self._admitted_s + site.lifetime_s) & stopped
        if now_s - self._admitted_s < LONGEST_REBUILD_S and not (heard.any() and settled[heard].all()):
            return False
        self._adopt_targets(state)
        if self._authority:
            self._authority.rebuild(now_s, state)
        self._vehicles, self._admitted_s = state.header.generation, None
        return True

    def _must_hurry(self, state: FleetState) -> bool:
        """Whether some battery cannot wait for the whole fleet to stop."""
        site, winds = self._airspace.site, self._airspace.winds.rows
        return any(
            drone.airborne
            and usable_battery(drone, performance)
            < LOW_BATTERY_RESERVES
            * contingency_cost(drone.x, drone.y, drone.z - drone.ground, performance, site, winds)
            for drone, performance in zip(state.rows, self._airspace.performance.rows, strict=True)
        )

    def _adopt_targets(self, state: FleetState) -> None:
        """Take over whatever each drone was last told."""
        targets, moving = self._targets, (state.airborne == 1) | (state.mode == Mode.TAKEOFF)
        kinds = [~moving, state.mode == Mode.TAKEOFF, state.mode == Mode.LANDING, _is_returning(state)]
        targets.verb[:] = np.select(kinds, [Verb.STAY, Verb.TAKEOFF, Verb.LAND, Verb.AUTOPILOT_RETURN], Verb.GOTO)
        told = moving & (state.confirmed_s > NEVER_S)
        targets.x[:] = np.where(told, state.target_x, state.x)
        targets.y[:] = np.where(told, state.target_y, state.y)
        targets.z[:] = np.where(told, state.target_z, state.z)
        self._memory.holding[:] = 0

    def _note_silence(self, now_s: float, unguided_s: float, state: FleetState) -> list[Event]:
        was_silent = self._supervisor_silent
        self._supervisor_silent = unguided_s > INTENT_STALE_S and (was_silent or bool(state.airborne.any()))
        if self._supervisor_silent and not was_silent:
            return [
                alarm(now_s, "NO_INTENTS", "no intents reach the backstop: the fleet holds, and lands if none come")
            ]
        return []


def _is_returning(state: FleetState) -> Mask:
    returning: Mask = (state.standing == Standing.AUTOPILOT_RETURN) & (state.mode == Mode.RETURN_HOME)
    return returning
