"""What stands between a fleet on the ground and its flight, each problem with its fix."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reflex_supervisor.core.airspace import Airspace, declared_bounds
from reflex_supervisor.core.energy import contingency_cost, leg_cost, takeoff_cost
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.frames import UNKNOWN
from reflex_supervisor.core.geodesy import origin_of
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.vocabulary import ZONE_RADIUS_M
from reflex_supervisor.vehicles.px4.parameters import Parameters
from reflex_supervisor.vehicles.px4.protocol import Place
from reflex_supervisor.vehicles.px4.telemetry import Gnss, Heartbeat

GROUND_TOLERANCE_M = 5.0  # between the lowest pad and the origin, on top of the declared error
CLEARANCE_M = 5.0  # between a pad and the floor
_FIX_3D = 3
_AUTO_MODES = 2  # the bit in PX4's lists of modes that a failsafe spares
_NO_MANUAL_CONTROL = 4


class _Failsafe(NamedTuple):
    cause: str
    allowed: tuple[int, ...]  # the first is what we recommend
    meaning: str


# A return, unlike a stop and a landing, crosses air that nobody has reserved.
_FAILSAFES = {
    "NAV_DLL_ACT": _Failsafe("a lost data link", (3,), "Land"),
    "NAV_RCL_ACT": _Failsafe("a lost RC link", (1, 3, 7), "Hold"),
    "COM_LOW_BAT_ACT": _Failsafe("a low battery", (2,), "Land"),
    "GF_ACTION": _Failsafe("a breach of PX4's geofence", (2, 0, 1, 5), "Hold"),
    "COM_FLTT_LOW_ACT": _Failsafe("a low remaining flight time", (1, 0), "Warning"),
    "NAV_TRAFF_AVOID": _Failsafe("a conflict with ADS-B traffic", (1, 0, 3, 4), "Warning"),
}
_NOT_IN_EVERY_BUILD = ("COM_FLTT_LOW_ACT", "NAV_TRAFF_AVOID")
WHOLE_PARAMETERS = (*_FAILSAFES, "COM_DLL_EXCEPT", "COM_RCL_EXCEPT", "COM_RC_IN_MODE", "RTL_TYPE")
FENCE_PARAMETERS = ("GF_MAX_HOR_DIST", "GF_MAX_VER_DIST")


class Sighting(NamedTuple):
    """One vehicle, as found."""

    place: Place
    heartbeat: Heartbeat
    airborne: bool
    battery: float
    gnss: Gnss | None
    arming_trouble: str | None
    parameters: Parameters


def unsafe_parameters(values: Parameters) -> dict[str, tuple[int, str]]:
    """By name: the value to set, and what is wrong with the present one."""
    rc_is_optional = (
        values.get("COM_RC_IN_MODE") == _NO_MANUAL_CONTROL or int(values.get("COM_RCL_EXCEPT", 0)) & _AUTO_MODES
    )
    unsafe = {}
    for name, (cause, allowed, meaning) in _FAILSAFES.items():
        spared = (name == "NAV_RCL_ACT" and rc_is_optional) or (name in _NOT_IN_EVERY_BUILD and name not in values)
        if not spared and values.get(name) not in allowed:
            present = f"is {values[name]:g}" if name in values else "could not be read"
            unsafe[name] = allowed[0], f"{name} {present}, but {cause} must end in {meaning}"
    if (spared_modes := int(values.get("COM_DLL_EXCEPT", 0))) & _AUTO_MODES:
        unsafe["COM_DLL_EXCEPT"] = spared_modes - _AUTO_MODES, "COM_DLL_EXCEPT turns the data-link failsafe off in Hold"
    return unsafe


class Preflight:
    def __init__(self, info: RunInfo, sightings: Sequence[Sighting]) -> None:
        self._info, self._scenario, self._sightings = info, info.scenario, sightings
        self._airspace, self._bounds = Airspace(info), declared_bounds(info)
        self._fence = Geofence(info.scenario.map.fence)

    def problems(self) -> list[str]:
        checks = [self._state, self._placement]
        if self._info.settings.link == "mavlink":  # in SITL the scenario supplies the battery, and nothing can break
            checks += [self._position_quality, self._charge, self._failsafes, self._plan]
        names = self._scenario.names
        own = [f"{name}: {text}" for index, name in enumerate(names) for check in checks for text in check(index)]
        return [*self._ground(), *self._spacing(), *own]

    def remarks(self) -> list[str]:
        """Worth knowing, but no reason to stay on the ground."""
        levels, step_m = self._airspace.levels, self._airspace.site.level_step
        text = f"the error bounds leave {len(levels)} level(s), {step_m:g} m apart from {levels[0]:g} m up"
        if len(levels) < 2 <= len(self._sightings):
            text += "; drones cannot pass over each other, so raise map.ceiling or tighten bounds.vertical_error_m"
        return [text] + [
            f"{name}: PX4's own return may not fly straight home; set RTL_TYPE to 0 before you order it"
            for name, seen in zip(self._scenario.names, self._sightings, strict=True)
            if seen.parameters.get("RTL_TYPE", 0)
        ]

    def _ground(self) -> Iterator[str]:
        lowest_m = min(seen.place[2] for seen in self._sightings)
        if abs(lowest_m) > GROUND_TOLERANCE_M + self._bounds["vertical_error_m"]:
            altitude_m = origin_of(self._scenario).altitude
            yield (
                f"the lowest vehicle stands at {altitude_m + lowest_m:.1f} m above sea level, but heights count from "
                f"{altitude_m:g} m; set origin.altitude to {altitude_m + lowest_m:.1f}"
            )
            return
        for name, seen in zip(self._scenario.names, self._sightings, strict=True):
            least_m = seen.place[2] + CLEARANCE_M + self._bounds["vertical_error_m"]
            if self._scenario.map.floor < least_m and not seen.airborne:
                yield f"{name}: its pad is {seen.place[2]:.1f} m up; raise map.floor to at least {math.ceil(least_m)} m"

    def _spacing(self) -> Iterator[str]:
        needed_m = self._airspace.pad_gap_m
        for (name, a), (other, b) in itertools.combinations(zip(self._scenario.names, self._sightings, strict=True), 2):
            if (gap_m := math.dist(a.place[:2], b.place[:2])) < needed_m:
                yield f"{name} and {other} stand {gap_m:.1f} m apart; put them at least {math.ceil(needed_m)} m apart"

    def _state(self, index: int) -> Iterator[str]:
        seen = self._sightings[index]
        if not seen.heartbeat.is_px4_multicopter:
            yield "it is not a PX4 multicopter; take it out of the fleet"
        if seen.airborne or seen.heartbeat.armed:
            yield "it is armed or flying; land and disarm it"
        if seen.arming_trouble:
            yield f"{seen.arming_trouble}; a ground station lists what to put right"

    def _placement(self, index: int) -> Iterator[str]:
        (x, y, _), pad = self._sightings[index].place, self._scenario.drones[index].pad
        if (off_m := math.dist((x, y), pad)) > ZONE_RADIUS_M + self._bounds["horizontal_error_m"]:
            yield f"it stands {off_m:.0f} m from its pad; move it there, or set its `pad` to [{x:.1f}, {y:.1f}]"

    def _position_quality(self, index: int) -> Iterator[str]:
        gnss = self._sightings[index].gnss
        if gnss is None or gnss.fix_type < _FIX_3D:
            yield "it has no 3D satellite fix; give it open sky and wait"
            return
        for axis, accuracy_m in (("horizontal", gnss.horizontal_m), ("vertical", gnss.vertical_m)):
            if accuracy_m > (bound_m := self._bounds[f"{axis}_error_m"]):
                yield (
                    f"its {axis} accuracy is {accuracy_m:.1f} m, outside the declared {bound_m:g} m; "
                    f"wait for a better fix, or raise bounds.{axis}_error_m"
                )

    def _charge(self, index: int) -> Iterator[str]:
        battery, drone = self._sightings[index].battery, self._scenario.drones[index]
        site, winds, performance = (
            self._airspace.site,
            self._airspace.winds.rows,
            self._airspace.performance.rows[index],
        )
        stops = [drone.pad, *self._scenario.route_of(drone), *([drone.pad] if drone.end == "return_home" else [])]
        cost = sum(leg_cost(*a, *b, performance.speed, site, winds)[1] for a, b in itertools.pairwise(stops))
        cost += takeoff_cost(*drone.pad, performance, site, winds)
        cost += contingency_cost(*stops[-1], site.cruise, performance, site, winds)
        if battery == UNKNOWN:
            yield "its battery level is unknown; set up its power module"
        elif battery < cost:
            yield f"it has {battery:g} % and its mission takes {cost:.0f} %; charge it, or shorten the mission"
        elif battery < (least := self._info.settings.px4.launch_battery):
            yield f"its battery is at {battery:g} %; charge it to {least:g} %, or lower px4.launch_battery"

    def _failsafes(self, index: int) -> Iterator[str]:
        for name, (value, trouble) in unsafe_parameters(self._sightings[index].parameters).items():
            yield f"{trouble}; set {name} to {value}, or pass --set px4.fix_parameters=true"

    def _plan(self, index: int) -> Iterator[str]:
        seen, drone, margin_m = self._sightings[index], self._scenario.drones[index], self._airspace.fence_margin_m
        route = self._scenario.route_of(drone)
        stops = [
            ("its position", seen.place[:2]),
            *zip((f"waypoint {name}" for name in drone.mission), route, strict=True),
        ]
        for label, point in stops:
            if not self._fence.allows(point, margin_m):
                yield f"{label} is outside the fence or within {margin_m:.1f} m of it; move one of them"
        reach_m = max(math.dist(seen.place[:2], point) for point in route), self._scenario.map.ceiling - seen.place[2]
        for name, needed_m in zip(FENCE_PARAMETERS, reach_m, strict=True):
            if 0 < seen.parameters.get(name, 0) < needed_m:
                yield f"the plan goes beyond PX4's own fence; raise {name} above {needed_m:.0f} m, or shrink the plan"
