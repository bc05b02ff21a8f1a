"""What every link passes its commands and its state through: the counting, and for a simulated link the hazards."""

from operator import itemgetter
from typing import TYPE_CHECKING

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.frames import Commands, FleetState
from reflex_supervisor.core.records import Event, EventKind
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.timetable import DayClock
from reflex_supervisor.vehicles.ground_referee import LANDINGS, GroundReferee
from reflex_supervisor.vehicles.job_log import JobLog
from reflex_supervisor.vehicles.logbook import Logbook
from reflex_supervisor.vehicles.payloads import Payloads
from reflex_supervisor.vehicles.referee import Referee

if TYPE_CHECKING:
    from reflex_supervisor.vehicles.sim.hazards import Hazards

_PLACE_COLUMNS = {name: FleetState.columns.index(name) for name in ("x", "y", "z", "battery")}


class World:
    def __init__(self, info: RunInfo) -> None:
        airspace, is_real = Airspace(info), info.settings.link_kind.is_real
        self._names, self._referee = info.scenario.names, Referee(info.scenario)
        self._logbook = Logbook(info.scenario, airspace, has_gaps=is_real)
        self.payloads = Payloads(info.scenario)
        self.ground_referee = GroundReferee(info)
        self._clock = DayClock()
        self._jobs = JobLog(info.scenario, airspace, self._clock)
        self.hazards: Hazards | None = None
        if not is_real:
            from reflex_supervisor.vehicles.sim import hazards

            self.hazards = hazards.Hazards(info, airspace, self._logbook.laps, self._clock)

    def take_missions(self, scenario: Scenario) -> None:
        """From a revised scenario."""
        self._logbook.take_missions(scenario)
        self.payloads.take_missions(scenario)
        self._jobs.take_jobs(scenario)
        if self.hazards:
            self.hazards.take_missions(scenario)

    def restrict(self, state: FleetState, commands: Commands) -> Commands:
        """The commands as a simulated wind and obstructions let them be flown."""
        allowed = commands.copy()
        allowed.header = commands.header
        if self.hazards:
            self.hazards.restrict(state, allowed)
        return allowed

    def advance(self, now_s: float, state: FleetState, commands: Commands) -> list[Event]:
        """Complete a state that holds only the motion, and report what happened since the last one."""
        hazards = self.hazards
        if hazards:
            hazards.replace_wrecks(now_s)
        news = self._logbook.follow(state, commands)
        self._clock.keep(now_s, state)
        if hazards and (flat := hazards.advance(now_s, state)):
            news = sorted([*news, *((index, EventKind.FLAT_BATTERY) for index in flat)], key=itemgetter(0))
            hazards.crash(flat, now_s, state)
        events = []
        for index, kind in news:
            events.append(Event(kind, now_s, (self._names[index],), _place(state, index)))
        for kind, index, detail in self.ground_referee.watch(now_s, state, news):
            events.append(Event(kind, now_s, (self._names[index],), _place(state, index) | detail))
            if hazards and kind is EventKind.GROUND_STRIKE:
                events = [one for one in events if one.kind not in LANDINGS or one.drones != events[-1].drones]
                hazards.crash([index], now_s, state)
        events += self._jobs.follow(now_s, state, commands)
        for kind, pair in self._referee.watch(state):
            events.append(Event(kind, now_s, tuple(self._names[index] for index in pair), _place(state, pair[0])))
            if hazards and kind is EventKind.COLLISION:
                hazards.crash(list(pair), now_s, state)
        if hazards:
            for index, number in hazards.move_contacts(now_s, state, commands):
                detail = _place(state, index) | {"contact": number + 1}
                events.append(Event(EventKind.CONTACT_COLLISION, now_s, (self._names[index],), detail))
                hazards.crash([index], now_s, state)
        return events + self.payloads.advance(now_s, state, commands)


def _place(state: FleetState, index: int) -> dict[str, float]:
    return {name: round(state.matrix.item(index, column), 2) for name, column in _PLACE_COLUMNS.items()}
