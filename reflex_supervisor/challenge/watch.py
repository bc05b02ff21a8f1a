"""The kinematic simulator, with every tick's true positions measured against the promise."""

import math
from collections import Counter

import numpy as np
import shapely

from reflex_supervisor.challenge.outcome import CloseCall, Harm, HarmKind, Measure, Outcome, Touchdown
from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.frames import Commands, FleetState
from reflex_supervisor.core.geometry import length
from reflex_supervisor.core.ports import VehicleOutput
from reflex_supervisor.core.records import Event, EventKind
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.sweep import drones_nearby
from reflex_supervisor.core.table import Floats, Row, Rows, Table
from reflex_supervisor.core.vocabulary import TICK_S, Mode
from reflex_supervisor.vehicles.ground_referee import metres_from
from reflex_supervisor.vehicles.kinematic import KinematicFleet

NEARBY_M = 60.0  # beyond the separation; a pair farther apart is no close call
FENCE_BATCH_TICKS = 600
_MEASURED_EACH_TICK = (Measure.SEPARATION, Measure.PARKED, Measure.BATTERY, Measure.TARGETS)
_SEPARATION, _PARKED, _BATTERY, _TARGETS = range(len(_MEASURED_EACH_TICK))
_TRACK_COLUMNS = [FleetState.columns.index(name) for name in ("x", "y", "airborne")]


class _Closest(Table):
    """A row per measure."""

    margin: Floats
    time_s: Floats
    one: Floats
    other: Floats  # the same, for a measure of one drone
    x: Floats
    y: Floats
    across_m: Floats
    above_m: Floats


class WatchedFleet(KinematicFleet):
    def __init__(self, info: RunInfo, watch_from_s: float = 0) -> None:
        super().__init__(info)
        self.now_s = 0.0
        self.aloft = 0  # drones
        self.harms: list[Harm] = []
        self.missions: Counter[str] = Counter()
        self._names, self._minima = info.scenario.names, info.scenario.map.separation
        self._site, self._watch_from_s = info.scenario.map, watch_from_s
        self._closest = _Closest.of(*[{"margin": math.inf}] * len(_MEASURED_EACH_TICK))
        self._walls = shapely.MultiLineString(list(Geofence(info.scenario.map.fence).walls().reshape(-1, 2, 2)))
        self._nearest_fence: CloseCall | None = None
        self._recent: list[Floats] = []  # true states, not yet measured against the fence
        self._touchdowns: list[Touchdown] = []
        self._airborne_ticks = self._contact_collisions = 0

    def step(self, now_s: float, commands: Commands | None) -> VehicleOutput:
        output, self.now_s = super().step(now_s, commands), now_s
        if now_s >= self._watch_from_s:
            truth, minima = output.truth or output.state, self._minima
            self.aloft = _measure(now_s, truth.rows, self._closest.rows, minima.horizontal, minima.vertical)
            self._airborne_ticks += self.aloft
            self._recent.append(truth.matrix)
            if len(self._recent) == FENCE_BATCH_TICKS:
                self._measure_fence()
            for event in output.events:
                self._note(event)
        return output

    def outcome(self) -> Outcome:
        self._measure_fence()
        closest = {
            measure: CloseCall(
                time_s=row.time_s,
                drones=tuple(self._names[int(index)] for index in sorted({row.one, row.other})),
                place=(row.x, row.y),
                margin=row.margin,
                across_m=row.across_m,
                above_m=row.above_m,
            )
            for measure, row in zip(_MEASURED_EACH_TICK, self._closest.rows, strict=True)
            if math.isfinite(row.margin)
        }
        harms = self.harms + self._measure_ground(closest)
        return Outcome(
            seconds=self.now_s,
            airborne_s=round(self._airborne_ticks * TICK_S, 1),
            harms=sorted(harms, key=lambda harm: harm.time_s),
            closest=closest | ({Measure.FENCE: self._nearest_fence} if self._nearest_fence else {}),
            touchdowns=self._touchdowns,
            contact_collisions=self._contact_collisions,
        )

    def _note(self, event: Event) -> None:
        moment = {"time_s": event.time_s, "drones": event.drones, "place": tuple(map(event.detail.get, "xy"))}
        match event.kind:
            case kind if kind.name in HarmKind.__members__:
                self.harms.append(Harm.model_validate(moment | {"kind": event.kind.value}))
            case EventKind.LANDING | EventKind.OFF_SITE_LANDING:
                self._touchdowns.append(Touchdown.model_validate(moment | {"on_site": event.kind == EventKind.LANDING}))
            case EventKind.CONTACT_COLLISION:
                self._contact_collisions += 1
            case EventKind.MISSION:
                self.missions.update(event.drones)

    def _measure_ground(self, closest: dict[Measure, CloseCall]) -> list[Harm]:
        """Adds the ground's closest calls, and returns the harm that no event tells of."""
        site, harms = self._site, []
        if gauge := self._world.ground_referee.gauge:
            terrain, obstacle, unsurveyed = (
                CloseCall(
                    time_s=row.time_s, drones=(self._names[int(row.drone)],), place=(row.x, row.y), margin=row.metres
                )
                for row in gauge.nearest()
            )
            calls = {Measure.TERRAIN: terrain, Measure.OBSTACLE: obstacle}
            closest |= {measure: call for measure, call in calls.items() if math.isfinite(call.margin)}
            broken = {
                HarmKind.CLEARANCE_LOSS: (obstacle, site.clearance),
                HarmKind.FENCE_CROSSING: (unsurveyed, math.inf),
            }
            harms = [
                Harm(**call.model_dump(), kind=kind) for kind, (call, limit) in broken.items() if call.margin < limit
            ]
        areas = [area for area in site.no_landing_areas if not area.lost_link_may_land]
        if areas and self._touchdowns:
            places = shapely.points([touchdown.place for touchdown in self._touchdowns])
            gaps_m = np.min([metres_from(area, places) for area in areas], axis=0)
            closest[Measure.AREA] = CloseCall(**self._touchdowns[gaps_m.argmin()].model_dump(), margin=gaps_m.min())
        return harms

    def _measure_fence(self) -> None:
        """Every flight begins inside, so a track that meets no wall has stayed there."""
        states, self._recent = self._recent, self._recent[-1:]
        if self._walls.is_empty or not states:
            return
        for name, track in zip(self._names, np.array(states)[:, :, _TRACK_COLUMNS].swapaxes(0, 1), strict=True):
            takeoffs_and_landings = np.flatnonzero(np.diff(track[:, 2], prepend=0, append=0))
            for first, end in takeoffs_and_landings.reshape(-1, 2):
                flown = track[first:end, :2]
                gap = shapely.shortest_line(shapely.LineString(np.vstack([flown[0], flown])), self._walls)
                if self._nearest_fence is None or gap.length < self._nearest_fence.margin:
                    x, y = gap.coords[0]
                    tick = first + np.argmin(np.hypot(*(flown - (x, y)).T))
                    time_s = round(self.now_s - (len(states) - 1 - tick) * TICK_S, 1)
                    self._nearest_fence = CloseCall(time_s=time_s, drones=(name,), place=(x, y), margin=gap.length)
                    if gap.length == 0:
                        self.harms.append(
                            Harm(time_s=time_s, drones=(name,), place=(x, y), kind=HarmKind.FENCE_CROSSING)
                        )


@kernel
def _keep_if_closer(closest: Row, margin: float, now_s: float, fleet: Rows, one: int, other: int) -> None:
    if margin < closest.margin:
        a, b = fleet[one], fleet[other]
        closest.margin, closest.time_s, closest.one, closest.other = margin, now_s, one, other
        closest.x, closest.y = (a.x + b.x) / 2, (a.y + b.y) / 2
        closest.across_m, closest.above_m = length(a.x - b.x, a.y - b.y), abs(a.z - b.z)


@kernel
def _bound_for(drone: Row) -> tuple[float, float]:
    return (drone.target_x, drone.target_y) if drone.airborne else (drone.x, drone.y)


@kernel
def _measure(now_s: float, fleet: Rows, closest: Rows, horizontal_m: float, vertical_m: float) -> int:
    """Returns how many drones are in the air."""
    aloft = 0
    for index in range(len(fleet)):
        if fleet[index].airborne:
            aloft += 1
            _keep_if_closer(closest[_BATTERY], fleet[index].battery, now_s, fleet, index, index)
    for one, other in drones_nearby(fleet, horizontal_m + NEARBY_M, False):
        a, b = fleet[one], fleet[other]
        if a.mode == Mode.CRASHED or b.mode == Mode.CRASHED or not (a.airborne or b.airborne):
            continue
        across_m, above_m = length(a.x - b.x, a.y - b.y), abs(a.z - b.z)
        if a.airborne and b.airborne:
            multiple = max(across_m / horizontal_m, above_m / vertical_m)
            _keep_if_closer(closest[_SEPARATION], multiple, now_s, fleet, one, other)
        else:
            _keep_if_closer(closest[_PARKED], max(across_m, above_m), now_s, fleet, one, other)
        (a_x, a_y), (b_x, b_y) = _bound_for(a), _bound_for(b)
        _keep_if_closer(closest[_TARGETS], length(a_x - b_x, a_y - b_y), now_s, fleet, one, other)
    return aloft
