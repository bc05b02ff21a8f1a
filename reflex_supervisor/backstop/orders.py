"""The operator's and the agents' orders. The backstop serves them, so that they work with the supervisor gone."""

import math
from collections import OrderedDict, defaultdict
from dataclasses import dataclass, field

import numpy as np

from reflex_supervisor.backstop.compliance import PILOTED, Compliance
from reflex_supervisor.backstop.relief import CEILING_TOLERANCE_M, bars_straight_way
from reflex_supervisor.backstop.wishes import Memory
from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.frames import NEVER_S, Commands, FleetState
from reflex_supervisor.core.ground import terrain_along
from reflex_supervisor.core.input_files import suggest
from reflex_supervisor.core.precedence import Party, outranks
from reflex_supervisor.core.records import Event, EventKind, Order, OrderKind, alarm, order_detail
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.table import Row
from reflex_supervisor.core.vocabulary import CLEARED, ZONE_RADIUS_M, Standing, Verb

REMEMBERED_ORDERS = 1000
READMIT_FOR_S = 1.5
LAUNCH_WINDOW_S = 30.0  # after which nobody near a real vehicle still expects it to start
NAMES_LISTED = 10  # in a message, for one reason

_LAUNCHES = (OrderKind.START, OrderKind.TAKEOFF)
_RETURNS = (Standing.RETURN_HOME, Standing.AUTOPILOT_RETURN)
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


@dataclass
class _Answer:
    accepted: bool
    message: str
    exceptions: dict[str, str] = field(default_factory=dict)  # why each of these drones does not obey, or not yet


@dataclass
class _History:
    """What a drone's standing does not tell of the orders that led to it."""

    party: Party = Party.OPERATOR  # whose order stands
    operator_s: float = NEVER_S  # when the operator last addressed it
    own_return: Standing | None = None  # ordered by name, so that an order to the fleet only pauses it


class OrderDesk:
    def __init__(self, info: RunInfo, airspace: Airspace, memory: Memory, targets: Commands) -> None:
        self._names, self._airspace, self._memory, self._targets = info.scenario.names, airspace, memory, targets
        self._original = self._scenario = info.scenario
        self._real = info.settings.link_kind.is_real
        self._launch_by_s = np.full(len(self._names), NEVER_S)
        self._one_takeoff = np.zeros(len(self._names), bool)
        self._histories = [_History() for _ in self._names]
        self._compliance = Compliance(self._names, airspace)
        self._answered: OrderedDict[str, _Answer] = OrderedDict()
        self._served: list[tuple[Order, _Answer]] = []

    def adopt(self, now_s: float, state: FleetState) -> None:
        """The vehicles echo only each standing. What else an earlier backstop knew is taken at its most cautious."""
        self._memory.standing[:] = state.standing
        self._one_takeoff[:] = ~np.isin(state.standing, (Standing.STANDBY, Standing.FLY))
        for index, standing in enumerate(map(Standing, state.standing.astype(int).tolist())):
            self._histories[index].own_return = standing if standing in _RETURNS else None
            if standing not in (Standing.STANDBY, *CLEARED):
                self._compliance.watch(index, None, standing, now_s, state.rows[index])

    def amend(self, info: RunInfo) -> None:
        self._scenario = info.scenario

    def serve(self, orders: list[Order], now_s: float, state: FleetState, inputs_fresh: bool) -> list[Event]:
        """Before the tick's commands are made. An order is carried out once, however often it comes."""
        events = self._expire_launches(now_s, state)
        for order in orders:
            if order.id not in self._answered:
                self._answered[order.id] = self._carry_out(order, now_s, state, inputs_fresh)
            self._served.append((order, self._answered[order.id]))
        while len(self._answered) > REMEMBERED_ORDERS:
            self._answered.popitem(last=False)
        return events

    def acknowledge(self, state: FleetState, commands: Commands, findings: list[Event]) -> list[Event]:
        """After the commands are made, since only they tell who obeys."""
        header, served, self._served = commands.header, self._served, []
        news, events = self._compliance.review(header.time_s, state, commands, findings), []
        for order, answer in served:
            answer.exceptions |= {
                event.drones[0]: event.detail["reason"] for event in news if event.detail["order"] == order.id
            }
            detail = order_detail(order, answer.accepted, answer.message + _in_words(answer.exceptions))
            detail |= {"exceptions": dict(answer.exceptions), "generation": header.generation, "tick": header.seq}
            drones = (order.drone,) if order.drone in self._names else ()
            events.append(Event(EventKind.ORDER, header.time_s, drones, detail))
        return events + news

    def _expire_launches(self, now_s: float, state: FleetState) -> list[Event]:
        """A launch of a real vehicle, or by an agent, is one takeoff: none follows a landing or a restart."""
        if not (self._real or np.count_nonzero(self._one_takeoff)):
            return []
        standing, aloft = self._memory.standing, state.airborne == 1
        self._launch_by_s[aloft] = NEVER_S
        silent = now_s - state.time_s > self._airspace.site.stale_s
        cleared = np.isin(standing, CLEARED)
        lapsed = ~aloft & (self._one_takeoff | self._real) & (~cleared | silent | (now_s > self._launch_by_s))
        let_down = np.flatnonzero(lapsed & cleared & (self._launch_by_s > NEVER_S))
        standing[lapsed], self._launch_by_s[lapsed], self._one_takeoff[lapsed] = Standing.STANDBY, NEVER_S, False
        names = [self._names[index] for index in let_down]
        return [alarm(now_s, "LAUNCH_LAPSED", f"{name} did not lift off; start it again", name) for name in names]

    def _carry_out(self, order: Order, now_s: float, state: FleetState, inputs_fresh: bool) -> _Answer:
        if order.drone is not None and order.drone not in self._names:
            return _Answer(False, f"there is no drone '{order.drone}'; {suggest(order.drone, self._names)}")
        if not inputs_fresh and (order.kind is OrderKind.RESUME or (order.kind in _LAUNCHES and self._real)):
            return _Answer(False, f"the supervisor or the telemetry is silent; {order.kind} when it is back")
        addressed = range(len(self._names)) if order.drone is None else [self._names.index(order.drone)]
        if order.kind is OrderKind.READMIT:
            piloted = [index for index in addressed if state.piloted[index]]
            self._memory.readmit_until_s[piloted] = now_s + READMIT_FOR_S
            for index in piloted:
                self._histories[index] = _History(operator_s=now_s)
            return _Answer(True, f"asking {len(piloted)} drones back; each then holds until resumed or started")
        refusals = {index: why for index in addressed if (why := self._refusal(order, index, now_s, state))}
        exceptions = {self._names[index]: why for index, why in refusals.items()}
        if len(refusals) == len(addressed):
            return _Answer(False, f"{order.kind}: refused", exceptions)
        affected = []
        for index in addressed:
            if not order.agent:
                self._histories[index].operator_s = now_s
            if index in refusals:
                continue
            if why := self._remark(order, index, state):
                exceptions[self._names[index]] = why
            # Only a launch may put a drone in the air, and it leaves other orders as they are.
            on_standby = self._memory.standing[index] == Standing.STANDBY
            if on_standby if order.kind in _LAUNCHES else not on_standby or state.airborne[index]:
                self._apply(order, index, now_s, state)
                affected.append(index)
        message = f"{order.kind}: {len(affected)} of {len(addressed)} drones affected"
        if order.kind is OrderKind.START and not order.agent:
            changed = [index for index in affected if self._scenario.drones[index] != self._original.drones[index]]
            message += _in_words({self._names[index]: "flies a mission that an agent has changed" for index in changed})
        return _Answer(True, message, exceptions)

    def _apply(self, order: Order, index: int, now_s: float, state: FleetState) -> None:
        history, standing = self._histories[index], _EFFECTS[order.kind]
        if order.kind in _LAUNCHES:
            self._launch_by_s[index] = now_s + LAUNCH_WINDOW_S if self._real else math.inf
            self._one_takeoff[index] = False
        if order.agent and standing in CLEARED:
            self._one_takeoff[index] = not order.agent.may_relaunch
            if not (self._real or state.airborne[index]):
                self._launch_by_s[index] = math.inf
        if order.kind is OrderKind.RESUME and order.drone is None and history.own_return:
            standing = history.own_return
        elif order.kind is not OrderKind.HOLD and not (standing in _RETURNS and order.drone is None):
            history.own_return = standing if standing in _RETURNS else None
        if standing == Standing.FLY and self._one_takeoff[index]:
            standing = Standing.FLY_ONCE
        history.party = Party.AGENT if order.agent else Party.OPERATOR
        self._memory.standing[index], self._memory.ordered_s[index] = standing, now_s
        self._compliance.watch(index, order.id, standing, now_s, state.rows[index])

    def _remark(self, order: Order, index: int, state: FleetState) -> str:
        """Why an order that a drone can take will not do all that its name says, or nothing."""
        standing, drone = self._memory.standing[index], state.rows[index]
        parked = standing == Standing.STANDBY and not drone.airborne
        if order.kind in _LAUNCHES and standing not in (Standing.STANDBY, *CLEARED):
            return "keeps its order; resume it instead"
        if order.kind is OrderKind.RESUME and parked:
            return "is parked, and only a start launches it"
        if order.kind is OrderKind.RESUME and order.drone is None and self._histories[index].own_return:
            return "keeps to its own return; resume it by name to cancel that"
        away = math.dist((drone.x, drone.y), self._airspace.zones[index]) > ZONE_RADIUS_M
        if _EFFECTS[order.kind] in _RETURNS and away and not drone.airborne:
            return "is on the ground away from its pad, and stays there"
        return ""

    def _refusal(self, order: Order, index: int, now_s: float, state: FleetState) -> str:
        """Why a drone cannot take an order, or nothing."""
        kind, history, standing = order.kind, self._histories[index], self._memory.standing[index]
        if state.piloted[index]:
            return PILOTED
        if order.agent and history.operator_s > order.agent.heard_s:
            return "has had an order from the operator meanwhile"
        if standing not in (Standing.STANDBY, *CLEARED) and outranks(history.party, order.party):
            return "is under the operator's order, which only the operator's approval can change"
        if kind is OrderKind.DISARM and (
            state.airborne[index] or now_s - state.time_s[index] > self._airspace.site.stale_s
        ):
            return "is in the air, or silent, and is never disarmed there; land it"
        if not state.airborne[index]:
            return ""
        if self._targets.verb[index] == Verb.AUTOPILOT_RETURN and kind is not OrderKind.AUTOPILOT_RETURN:
            return "is flown home by its autopilot, which only a pilot can interrupt"
        if standing == Standing.LAND and kind is not OrderKind.LAND:
            return "is landing as ordered; start it again once it is down"
        return self._bars_own_return(index, state.rows[index]) if kind is OrderKind.AUTOPILOT_RETURN else ""

    def _bars_own_return(self, index: int, drone: Row) -> str:
        airspace, (x, y) = self._airspace, self._airspace.zones[index]
        performance, site, _ = airspace.physics(index)
        if performance.return_height_m > site.ceiling + airspace.height_at(x, y):
            return "would climb above the ceiling on the autopilot's return; order return_home"
        if not (site.has_relief or site.has_cover):
            return ""
        target = self._targets.rows[index]
        z = max(target.z, drone.z, performance.return_height_m)
        places = [(drone.x, drone.y), (target.x, target.y), (x, y)]  # it may set off from either of the first two
        if bars_straight_way(places, z, performance.margin, airspace.ground, site):
            return "would meet terrain, an obstacle or a no-landing area on the autopilot's return; order return_home"
        lowest = terrain_along(float(drone.x), float(drone.y), float(x), float(y), airspace.ground, site)[0]
        if z > lowest + site.ceiling + CEILING_TOLERANCE_M + site.vertical_error:
            return "would be above the ceiling over lower ground on the autopilot's return; order return_home"
        return ""


def _in_words(exceptions: dict[str, str]) -> str:
    names_by_reason = defaultdict(list)
    for name, reason in exceptions.items():
        names_by_reason[reason].append(name)
    sentences = []
    for reason, names in names_by_reason.items():
        more = f" and {len(names) - NAMES_LISTED} more" if len(names) > NAMES_LISTED else ""
        subject = names[0] if len(names) == 1 else f"Each of {', '.join(names[:NAMES_LISTED])}{more}"
        sentences.append(f". {subject} {reason}")
    return "".join(sentences)
