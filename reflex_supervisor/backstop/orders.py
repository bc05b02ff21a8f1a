"""The operator's orders. The backstop serves them, so that they work with the supervisor gone."""

from collections import OrderedDict

import numpy as np

from reflex_supervisor.backstop.wishes import Memory
from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.frames import NEVER_S, Commands, FleetState, Header
from reflex_supervisor.core.input_files import suggest
from reflex_supervisor.core.records import Event, EventKind, Order, OrderKind, alarm
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.vocabulary import CLEARED, Standing, Verb

REMEMBERED_ORDERS = 1000
READMIT_FOR_S = 1.5
LAUNCH_WINDOW_S = 30.0  # after which nobody near a real vehicle still expects it to start

_LAUNCHES = (OrderKind.START, OrderKind.TAKEOFF)
_EFFECTS = {
    OrderKind.START: Standing.FLY,
    OrderKind.TAKEOFF: Standing.TAKEOFF,
    OrderKind.DISARM: Standing.STANDBY,
    OrderKind.HOLD: Standing.HOLD,
    OrderKind.RESUME: Standing.FLY,
    OrderKind.RETURN_HOME: Standing.RETURN_HOME,
    OrderKind.LAND: Standing.LAND,
    OrderKind.AUTOPILOT_RETURN: Standing.AUTOPILOT_RETURN,
}


class OrderDesk:
    def __init__(self, info: RunInfo, airspace: Airspace, memory: Memory, targets: Commands) -> None:
        self._names, self._airspace, self._memory, self._targets = info.scenario.names, airspace, memory, targets
        self._real = info.settings.link == "mavlink"
        self._launch_by_s = np.full(len(self._names), NEVER_S)
        self._answered: OrderedDict[str, tuple[bool, str]] = OrderedDict()

    def serve(self, order: Order, header: Header, state: FleetState, inputs_fresh: bool) -> Event:
        """Carry an order out, once, and acknowledge it, each time."""
        if order.id not in self._answered:
            self._answered[order.id] = self._carry_out(order, header.time_s, state, inputs_fresh)
            if len(self._answered) > REMEMBERED_ORDERS:
                self._answered.popitem(last=False)
        accepted, message = self._answered[order.id]
        detail = {"order": order.id, "kind": order.kind, "drone": order.drone, "accepted": accepted, "message": message}
        drones = (order.drone,) if order.drone in self._names else ()
        return Event(
            EventKind.ORDER, header.time_s, drones, detail | {"generation": header.generation, "tick": header.seq}
        )

    def expire_launches(self, now_s: float, state: FleetState) -> list[Event]:
        """A real vehicle arms soon after its START or not at all: never after a landing, a hold or a restart."""
        if not self._real:
            return []
        standing, aloft = self._memory.standing, state.airborne == 1
        self._launch_by_s[aloft] = NEVER_S
        silent = now_s - state.time_s > self._airspace.site.stale_s
        cleared = np.isin(standing, CLEARED)
        lapsed = ~aloft & (~cleared | silent | (now_s > self._launch_by_s))
        let_down = np.flatnonzero(lapsed & cleared & (self._launch_by_s > NEVER_S))
        standing[lapsed], self._launch_by_s[lapsed] = Standing.STANDBY, NEVER_S
        names = [self._names[index] for index in let_down]
        return [alarm(now_s, "LAUNCH_LAPSED", f"{name} did not lift off; start it again", name) for name in names]

    def _carry_out(self, order: Order, now_s: float, state: FleetState, inputs_fresh: bool) -> tuple[bool, str]:
        if order.drone is not None and order.drone not in self._names:
            return False, f"there is no drone '{order.drone}'; {suggest(order.drone, self._names)}"
        if not inputs_fresh and (order.kind is OrderKind.RESUME or (order.kind in _LAUNCHES and self._real)):
            return False, f"the supervisor or the telemetry is silent; {order.kind} when it is back"
        addressed = range(len(self._names)) if order.drone is None else [self._names.index(order.drone)]
        if order.kind is OrderKind.READMIT:
            piloted = [index for index in addressed if state.piloted[index]]
            self._memory.readmit_until_s[piloted] = now_s + READMIT_FOR_S
            return True, f"asking {len(piloted)} drones back; each then holds until resumed or started"
        refusals = [self._refusal(order.kind, index, now_s, state) for index in addressed]
        if all(refusals):
            return False, refusals[0]
        ours = [index for index, refusal in zip(addressed, refusals, strict=True) if not refusal]
        # Only a launch may put a drone in the air, and it leaves other orders as they are.
        on_standby = self._memory.standing == Standing.STANDBY
        affected = [index for index in ours if on_standby[index] == (order.kind in _LAUNCHES)]
        if order.kind in _LAUNCHES:
            self._launch_by_s[affected] = now_s + LAUNCH_WINDOW_S
        else:
            affected += [index for index in ours if on_standby[index] and state.airborne[index]]
        self._memory.standing[affected] = _EFFECTS[order.kind]
        self._memory.ordered_s[affected] = now_s
        return True, f"{order.kind}: {len(affected)} of {len(addressed)} drones affected"

    def _refusal(self, kind: OrderKind, index: int, now_s: float, state: FleetState) -> str:
        """Why a drone cannot take an order, or nothing."""
        if state.piloted[index]:
            return "a pilot or a failsafe has control; readmit it first"
        if kind is OrderKind.DISARM and (
            state.airborne[index] or now_s - state.time_s[index] > self._airspace.site.stale_s
        ):
            return "it is in the air, or silent, and is never disarmed there; land it"
        if not state.airborne[index]:
            return ""
        if self._targets.verb[index] == Verb.AUTOPILOT_RETURN and kind is not OrderKind.AUTOPILOT_RETURN:
            return "the autopilot is flying it home; only a pilot can interrupt that"
        if self._memory.standing[index] == Standing.LAND and kind is not OrderKind.LAND:
            return "it is landing as ordered; start it again once it is down"
        too_high = self._airspace.performance.return_height_m[index] > self._airspace.site.ceiling
        if kind is OrderKind.AUTOPILOT_RETURN and too_high:
            return "the autopilot's return would climb above the ceiling; order return_home"
        return ""
