"""The operator's orders. The backstop serves them, so that they work with the supervisor gone."""

from collections import OrderedDict

from reflex_supervisor.backstop.wishes import Memory
from reflex_supervisor.core.frames import FleetState, Header
from reflex_supervisor.core.input_files import suggest
from reflex_supervisor.core.records import Event, EventKind, Order, OrderKind
from reflex_supervisor.core.vocabulary import Standing

REMEMBERED_ORDERS = 1000
READMIT_FOR_S = 1.5

_EFFECTS = {
    OrderKind.START: Standing.FLY,
    OrderKind.HOLD: Standing.HOLD,
    OrderKind.RESUME: Standing.FLY,
    OrderKind.RETURN_HOME: Standing.RETURN_HOME,
    OrderKind.LAND: Standing.LAND,
    OrderKind.AUTOPILOT_RETURN: Standing.AUTOPILOT_RETURN,
}


class OrderDesk:
    def __init__(self, names: list[str], memory: Memory) -> None:
        self._names, self._memory = names, memory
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

    def _carry_out(self, order: Order, now_s: float, state: FleetState, inputs_fresh: bool) -> tuple[bool, str]:
        if order.drone is not None and order.drone not in self._names:
            return False, f"there is no drone '{order.drone}'; {suggest(order.drone, self._names)}"
        if order.kind is OrderKind.RESUME and not inputs_fresh:
            return False, "the supervisor or the telemetry is silent; resume when it is back"
        addressed = range(len(self._names)) if order.drone is None else [self._names.index(order.drone)]
        if order.kind is OrderKind.READMIT:
            piloted = [index for index in addressed if state.piloted[index]]
            self._memory.readmit_until_s[piloted] = now_s + READMIT_FOR_S
            return True, f"asking {len(piloted)} drones back; each then holds until resumed or started"
        ours = [index for index in addressed if not state.piloted[index]]
        if not ours:
            return False, "a pilot or a failsafe has control; readmit it first"
        # Only START may put a drone in the air, and it leaves other orders as they are.
        on_standby = self._memory.standing == Standing.STANDBY
        affected = [index for index in ours if on_standby[index] == (order.kind is OrderKind.START)]
        if order.kind is not OrderKind.START:
            affected += [index for index in ours if on_standby[index] and state.airborne[index]]
        self._memory.standing[affected] = _EFFECTS[order.kind]
        self._memory.ordered_s[affected] = now_s
        return True, f"{order.kind}: {len(affected)} of {len(addressed)} drones affected"
