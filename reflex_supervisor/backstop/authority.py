"""The movement-authority backstop: keeps the ledger, and reports what each tick finds."""

import math

import numpy as np

from reflex_supervisor.backstop import monitor, reservations
from reflex_supervisor.backstop.ledger import Ledger, open_ledger
from reflex_supervisor.backstop.monitor import Finding
from reflex_supervisor.backstop.neighbours import walls_of
from reflex_supervisor.backstop.tick import serve_fleet
from reflex_supervisor.backstop.volumes import COMPASS, DOWN, EMPTY, FAR_M, UP
from reflex_supervisor.backstop.wishes import Memory
from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.fence import fence_of
from reflex_supervisor.core.frames import NEVER_S, Commands, FleetState, Outlines
from reflex_supervisor.core.ground_survey import ground_of
from reflex_supervisor.core.records import Event, EventKind, alarm
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.table import Floats, Row, Rows
from reflex_supervisor.core.vocabulary import Cause, Verb

_ALARMS = {
    Finding.NONCONFORMING: "is outside the air reserved for it; others give it room",
    Finding.LATE_COMMAND: "obeyed a command older than the declared delay allows",
    Finding.SILENT: "is silent; the air beneath it is kept clear",
    Finding.LAST_RESORT: "must land without a clear column, since something is past the declared bounds",
    Finding.POSITION_UNCERTAIN: "knows its position too poorly for the room that there is; it stops",
}


class Authority:
    def __init__(self, info: RunInfo, airspace: Airspace, targets: Commands) -> None:
        self._names, self._airspace, self._targets = info.scenario.names, airspace, targets
        self.ledger = open_ledger(targets, np.empty((0, 4)), airspace.ground)
        self.amend(info)

    def amend(self, info: RunInfo) -> None:
        """The walls, which come last in the ledger, are replaced; so are the corridors and the ways out of areas."""
        scenario, drones, site = info.scenario, len(self._names), self._airspace.site
        self._airspace.ground, placing = ground_of(scenario.map, float(site.cover_margin))
        site.cover_x, site.cover_y = placing["cover_x"], placing["cover_y"]
        self._fence = fence_of(scenario.map)
        self._walls = walls_of(self._fence)
        walled = open_ledger(self._targets, self._walls.pieces, self._airspace.ground)
        walled.reach[:drones], walled.paddings[:drones] = self.ledger.reach[:drones], self.ledger.paddings[:drones]
        self.ledger = self.ledger._replace(reach=walled.reach, paddings=walled.paddings, ground=walled.ground)
        sensed = not info.settings.link_kind.is_real  # only a simulated world has obstructions
        for account, drone in zip(self.ledger.accounts, scenario.drones, strict=True):
            entry = scenario.route_of(drone)[drone.corridor.leg - 1] if drone.corridor and sensed else None
            account.entry_x, account.entry_y = entry or (math.nan, math.nan)

    def rebuild(self, now_s: float, state: FleetState) -> None:
        _rebuild(now_s, state.rows, self.ledger, self._airspace.performance.rows, self._airspace.site)

    def filter(self, now_s: float, state: FleetState, wishes: Commands, memory: Memory) -> list[Event]:
        """Cut the wishes down to commands, which also become the targets."""
        airspace = self._airspace
        frames = state.rows, wishes.rows, memory.rows, state.contacts.rows
        physics = airspace.performance.rows, airspace.constants.rows, airspace.winds.rows
        findings = serve_fleet(now_s, frames, self.ledger, (self._walls.cells, airspace.zones), physics)
        if len(self._walls.cells):
            self._find_ways_in(state)
        return [self._report(now_s, Finding(number), index) for number, index in findings] if findings else []

    def _find_ways_in(self, state: FleetState) -> None:
        accounts, airspace = self.ledger.accounts, self._airspace
        for index in accounts["strayed"].nonzero()[0]:
            here, account = (state.x.item(index), state.y.item(index)), accounts[index]
            if self._fence.allows(here, airspace.performance.margin[index]):
                account.strayed = 0
            else:
                account.way_in_x, account.way_in_y = self._fence.nearest_inside(here, airspace.fence_margin_m)

    def _report(self, now_s: float, finding: Finding, index: int) -> Event:
        name = self._names[index]
        if finding is Finding.RECOVERY:
            cause = Cause(int(self.ledger.accounts["recovering"][index]))
            return Event(EventKind.RECOVERY, now_s, (name,), {"cause": cause.name})
        return alarm(now_s, finding.name, f"{name} {_ALARMS[finding]}", name)

    def outlines(self) -> Outlines:
        outlines, (lowest, highest), site = Outlines.zeros(len(self._names)), self._airspace.relief, self._airspace.site
        _draw(outlines.matrix, self.ledger.reach, self.ledger.paddings, site.ground + lowest, site.ceiling + highest)
        return outlines


@kernel
def _draw(outlines: Floats, reaches: Floats, paddings: Rows, ground: float, ceiling: float) -> None:
    """To the centimetre. A drone that holds nothing keeps its zeros."""
    for index in range(len(outlines)):
        outline, reach, padding = outlines[index], reaches[index], paddings[index]
        if reach[UP] == EMPTY:
            continue
        vertical = padding.vertical_margin + padding.vertical_minimum / 2
        outline[0] = max(-reach[DOWN] - vertical, ground)
        outline[1] = (reach[UP] if reach[UP] < FAR_M else ceiling) + vertical
        for point in range(8):
            outline[2 + point] = reach[point * COMPASS // 8] + (padding.margin + padding.minimum / 2)
        for column in range(len(outline)):
            outline[column] = np.rint(outline[column] * 100) / 100


def _rebuild(now_s: float, fleet: Rows, ledger: Ledger, performance: Rows, site: Row) -> None:
    """From the targets that the vehicles report, which an earlier backstop granted."""
    for index in range(len(fleet)):
        drone, account, target = fleet[index], ledger.accounts[index], ledger.targets[index]
        account.strayed = site.fenced
        account.way_in_x, account.way_in_y, account.speed = target.x, target.y, performance[index].speed
        account.sampled_s, account.confirmed_s = NEVER_S, drone.confirmed_s
        account.arrives_s, account.lands_by_s = now_s + site.link_loss_s, math.inf
        account.unheeding = account.suspect = account.recovering = 0
        reservations.settle(index, bool(target.verb == Verb.STAY), ledger, site)
        monitor.set_margins(index, drone, ledger, performance[index], site)
        if not account.parked:
            reservations.presume(index, drone, 0.0, 0.0, ledger, performance[index])
        if drone.airborne and now_s - drone.time_s > site.stale_s:
            reservations.presume_anywhere(index, float(performance[index].speed * site.link_loss_s), ledger)
