"""Watches each order that stands, and says why whenever a drone does not do as it was told."""

import math
from dataclasses import dataclass, field

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.frames import Commands, FleetState
from reflex_supervisor.core.geometry import AT_REST_MPS, is_below_floor
from reflex_supervisor.core.journeys import SETTLING_LAGS
from reflex_supervisor.core.precedence import Party
from reflex_supervisor.core.records import Event, EventKind, not_obeyed
from reflex_supervisor.core.table import Row
from reflex_supervisor.core.vocabulary import CLEARED, NOBODY, ZONE_RADIUS_M, Cause, Mode, Standing, Verb

REVIEW_EVERY_S = 0.5
SLACK_S = 1.0  # on top of the braking time, for the order to pass through the supervisor

PILOTED = "is flown by a pilot or a failsafe; readmit it first"
_SAFETY_ACTIONS = {
    Cause.ENERGY: "must land now for its battery",
    Cause.STALE_STATE: "is silent, and may not hear the order",
    Cause.REBUILDING: "waits while the backstop takes over",
    Cause.NONCONFORMING: "is outside its reserved air, and is brought to rest first",
    Cause.GIVING_ROOM: "moves away from a drone that is not under control",
    Cause.PILOTED: PILOTED,
    Cause.UNAFFORDABLE: "has too little battery for that",
    Cause.CONTACT: "keeps out of a contact's path",
    Cause.UNCERTAIN: "knows its position too poorly to fly on",
    Cause.OBSTRUCTED: "waits for its corridor to read clear",
}
_PACING = (Cause.GROUND_TAKEN, Cause.OUT_OF_REACH, Cause.TERRAIN, Cause.NO_LANDING, Cause.HEIGHT_LIMIT)
# An order is still being carried out under these, unless the drone ends up waiting.
_ROUTINE = (Cause.NONE, Cause.OPERATOR, Cause.TRAFFIC, Cause.FENCE, Cause.STALE_INTENT, *_PACING)


@dataclass
class _Watched:
    order: str | None  # None for one that an earlier backstop took
    standing: Standing
    due_s: float  # by when it should be seen to obey
    recovery: Cause = Cause.NONE
    told: set[str] = field(default_factory=set)


class Compliance:
    def __init__(self, names: list[str], airspace: Airspace) -> None:
        self._names, self._airspace = names, airspace
        self._watched: dict[int, _Watched] = {}
        self._review_s = -math.inf

    def watch(self, index: int, order: str | None, standing: Standing, now_s: float, drone: Row) -> None:
        performance = self._airspace.performance.rows[index]
        braking_s = math.hypot(drone.vx, drone.vy) / performance.acceleration + SETTLING_LAGS * performance.lag_s
        due_s = now_s + braking_s + self._airspace.site.round_trip_s + SLACK_S
        self._watched[index], self._review_s = _Watched(order, standing, due_s), now_s

    def review(self, now_s: float, state: FleetState, commands: Commands, findings: list[Event]) -> list[Event]:
        """After the tick's commands are made. Each reason is given once for an order."""
        if now_s < self._review_s and not findings:
            return []
        recoveries = {item.drones[0]: item.detail["cause"] for item in findings if item.kind is EventKind.RECOVERY}
        if now_s < self._review_s and not recoveries:
            return []
        self._review_s, events = now_s + REVIEW_EVERY_S - 1e-6, []
        for index, watched in list(self._watched.items()):
            drone, command = state.rows[index], commands.rows[index]
            if self._names[index] in recoveries:  # the commands of a landing no longer say why it began
                watched.recovery = Cause[recoveries[self._names[index]]]
            overdue = now_s > watched.due_s
            if overdue and watched.standing in CLEARED and command.task == NOBODY and command.cause == Cause.NONE:
                del self._watched[index]  # it is started, and has no goal or job yet
                continue
            reason = self._reason(index, watched, overdue, drone, command)
            if reason and reason not in watched.told:
                watched.told.add(reason)
                party = Party.PILOT if drone.piloted else Party.BACKSTOP
                events.append(not_obeyed(now_s, self._names[index], watched.standing, party, reason, watched.order))
            done = bool(drone.airborne) == (watched.standing in CLEARED)
            if drone.piloted or command.standing == Standing.STANDBY or (done and watched.standing != Standing.HOLD):
                del self._watched[index]
        return events

    def _reason(self, index: int, watched: _Watched, overdue: bool, drone: Row, command: Row) -> str | None:
        standing, cause = watched.standing, watched.recovery or Cause(int(command.cause))
        speed, low = math.hypot(drone.vx, drone.vy), is_below_floor(drone, self._airspace.site)
        if not drone.airborne and standing not in CLEARED:
            return None
        if cause == Cause.REBUILDING and not overdue:
            return None
        if cause not in _ROUTINE and not (standing == Standing.LAND and cause == Cause.ENERGY):
            return _SAFETY_ACTIONS.get(cause, f"is kept from it: {cause.name.lower().replace('_', ' ')}")
        if not drone.airborne:
            return self._why_grounded(overdue, drone, command)
        landing = command.verb == Verb.LAND or (command.mode == Mode.DIVERT and cause != Cause.NONE)
        at_home = math.dist((command.x, command.y), self._airspace.zones[index]) <= ZONE_RADIUS_M
        if standing == Standing.LAND:
            return "makes for clear ground of its own" if overdue and command.verb != Verb.LAND else None
        if standing in CLEARED and command.verb != Verb.LAND:
            return None
        if landing and not (at_home and standing in (Standing.RETURN_HOME, Standing.AUTOPILOT_RETURN)):
            if cause == Cause.STALE_INTENT:
                return "lands because the supervisor is silent"
            return "has begun to land, which is never interrupted"
        if low and not landing and standing in (Standing.HOLD, Standing.RETURN_HOME):
            return "climbs to the lowest level first"
        if standing == Standing.HOLD:
            return "stops at the first place where it could land" if overdue and speed > AT_REST_MPS else None
        if standing == Standing.AUTOPILOT_RETURN:
            waits = not landing and command.verb != Verb.AUTOPILOT_RETURN
            return "waits until its whole way home is clear" if overdue and waits else None
        return self._wait(command) if overdue and not landing and math.hypot(speed, drone.vz) < AT_REST_MPS else None

    def _why_grounded(self, overdue: bool, drone: Row, command: Row) -> str | None:
        if drone.mode == Mode.CRASHED:
            return "has crashed"
        if command.task == NOBODY and command.cause == Cause.NONE:  # it is ready, and has nothing to fly yet
            return None
        if drone.mode == Mode.CHARGING and command.verb != Verb.TAKEOFF:
            return "charges first"
        return self._wait(command) if overdue and command.verb != Verb.TAKEOFF else None

    def _wait(self, command: Row) -> str:
        if command.cause == Cause.FENCE:
            return "is stopped by the fence"
        if command.cause in (Cause.TERRAIN, Cause.NO_LANDING):
            return "is stopped by the terrain, an obstacle or a no-landing area"
        return (
            "waits for a clear way" if command.blocker == NOBODY else f"waits for {self._names[int(command.blocker)]}"
        )
