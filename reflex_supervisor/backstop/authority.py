"""The movement-authority backstop: keeps the ledger, and reports what each tick finds."""

import numpy as np

from reflex_supervisor.backstop import monitor
from reflex_supervisor.backstop.ledger import (
    WALL_PIECE_M,
    Ledger,
    open_ledger,
    set_parked,
)
from reflex_supervisor.backstop.monitor import Finding
from reflex_supervisor.backstop.tick import serve_fleet
from reflex_supervisor.backstop.volumes import COMPASS, DOWN, EMPTY, UP, cover, outline
from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.frames import Commands, FleetState, Outlines
from reflex_supervisor.core.geometry import braking_point
from reflex_supervisor.core.records import Event, EventKind, alarm
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Fence
from reflex_supervisor.core.table import Floats, Row, Rows
from reflex_supervisor.core.vocabulary import Cause, Verb

_ALARMS = {
    Finding.NONCONFORMING: "is outside the air reserved for it; others give it room",
    Finding.LATE_COMMAND: "obeyed a command older than the declared delay allows",
    Finding.SILENT: "is silent; the air beneath it is kept clear",
    Finding.LAST_RESORT: "must land without a clear column",
}


class Authority:
    def __init__(self, info: RunInfo, airspace: Airspace) -> None:
        self._names, self._airspace = info.scenario.names, airspace
        self._walls = _walls_of(info.scenario.map.fence)
        self.ledger = open_ledger(airspace, self._walls)

    def set_fence(self, fence: Fence | None) -> None:
        """Only the walls, which come last in the ledger, are replaced."""
        kept, self._walls = len(self.ledger.reach) - len(self._walls), _walls_of(fence)
        walled = open_ledger(self._airspace, self._walls)
        walled.reach[:kept], walled.paddings[:kept] = self.ledger.reach[:kept], self.ledger.paddings[:kept]
        self.ledger = self.ledger._replace(reach=walled.reach, paddings=walled.paddings)

    def rebuild(self, now_s: float, state: FleetState, targets: Commands) -> None:
        self.ledger = open_ledger(self._airspace, self._walls)
        _rebuild(now_s, state.rows, targets.rows, self.ledger, self._airspace.performance.rows, self._airspace.site)

    def filter(self, now_s: float, state: FleetState, wishes: Commands, targets: Commands) -> list[Event]:
        """Cut the wishes down to commands, which also become the targets."""
        airspace = self._airspace
        findings = serve_fleet(
            now_s,
            state.rows,
            wishes.rows,
            targets.rows,
            state.contacts.rows,
            *self.ledger,
            airspace.zones,
            airspace.performance.rows,
            airspace.site,
            airspace.winds.rows,
        )
        return [self._report(now_s, Finding(number), index) for number, index in findings]

    def _report(self, now_s: float, finding: Finding, index: int) -> Event:
        name = self._names[index]
        if finding is Finding.RECOVERY:
            cause = Cause(int(self.ledger.accounts["recovering"][index]))
            return Event(EventKind.RECOVERY, now_s, (name,), {"cause": cause.name})
        return alarm(now_s, finding.name, f"{name} {_ALARMS[finding]}", name)

    def outlines(self) -> Outlines:
        drones, site = len(self._names), self._airspace.site
        reach, paddings = self.ledger.reach[:drones], self.ledger.paddings[:drones]
        padding = (paddings["margin"] + paddings["minimum"] / 2)[:, None]
        vertical = paddings["vertical_margin"] + paddings["vertical_minimum"] / 2
        bottom, top = np.maximum(-reach[:, DOWN] - vertical, site.ground), reach[:, UP] + vertical
        matrix = np.column_stack((bottom, top, reach[:, : COMPASS : COMPASS // 8] + padding))
        matrix[reach[:, UP] == EMPTY] = 0
        return Outlines(matrix.round(2))


def _walls_of(fence: Fence | None) -> Floats:
    return Geofence(fence).walls(WALL_PIECE_M) if fence else np.empty((0, 4))


@kernel
def _rebuild(now_s: float, fleet: Rows, targets: Rows, ledger: Ledger, performance: Rows, site: Row) -> None:
    for index in range(len(fleet)):
        drone, reach = fleet[index], ledger.reach[index]
        x, y, z = braking_point(drone, performance[index], 0.0)
        outline(reach, drone.x, drone.y, drone.z, drone.z)
        cover(reach, x, y, z, z)
        monitor.cover_targets(index, ledger, targets[index])
        set_parked(ledger.paddings[index], targets[index].verb == Verb.STAY, site)
        if drone.airborne and now_s - drone.time_s > site.stale_s:  # it may have heard targets that we never saw
            reach[:COMPASS] += performance[index].speed * (site.stale_s + site.round_trip_s)
            reach[COMPASS:] += site.level_step
