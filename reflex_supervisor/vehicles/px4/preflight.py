"""What stands between a fleet on the ground and its flight, each problem with its fix."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reflex_supervisor.core.airspace import Airspace, declared_bounds
from reflex_supervisor.core.energy import contingency_cost, leg_cost, takeoff_cost
from reflex_supervisor.core.fence import fence_of
from reflex_supervisor.core.frames import UNKNOWN
from reflex_supervisor.core.geodesy import origin_of
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Fence
from reflex_supervisor.core.vocabulary import ZONE_RADIUS_M
from reflex_supervisor.vehicles.px4.camera_trigger import TRIGGER_MODE, actions_of, trigger_trouble
from reflex_supervisor.vehicles.px4.failsafes import Correction, corrections
from reflex_supervisor.vehicles.px4.firmware import Firmware
from reflex_supervisor.vehicles.px4.health import error_bounds, gnss_trouble
from reflex_supervisor.vehicles.px4.on_terrain import OnTerrain
from reflex_supervisor.vehicles.px4.parameters import BATTERY_THRESHOLDS, RANGE_AID, Parameters
from reflex_supervisor.vehicles.px4.protocol import Place
from reflex_supervisor.vehicles.px4.rally_points import RallyPoints
from reflex_supervisor.vehicles.px4.telemetry import Accuracy, Gnss, Heartbeat
from reflex_supervisor.vehicles.px4.touchdown import greatest_rise_m, touchdown_corrections

GROUND_TOLERANCE_M = 5.0  # between the lowest pad and the origin, on top of the declared error
CLEARANCE_M = 5.0  # between a pad and the floor
_GNSS_HEIGHT = 1  # EKF2_HGT_REF
_RANGE_AID_TROUBLE = "a rangefinder would shift its height at every landing, unreported"
_FENCE_PARAMETERS = ("GF_MAX_HOR_DIST", "GF_MAX_VER_DIST")
# Beside the failsafes, each with whether it is a whole number.
PARAMETERS = {TRIGGER_MODE: True, "EKF2_HGT_REF": True} | dict.fromkeys(
    (*_FENCE_PARAMETERS, *BATTERY_THRESHOLDS), False
)


class Sighting(NamedTuple):
    """One vehicle, as found."""

    place: Place
    heartbeat: Heartbeat
    airborne: bool
    battery: float
    gnss: Gnss | None
    arming_trouble: str | None
    parameters: Parameters
    firmware: Firmware
    estimate: Accuracy | None = None
    link_trouble: str | None = None
    pad_height_m: float | None = None  # as surveyed
    fence: Fence | None = Fence()  # the one stored on it; None if that could not be read
    rally_points: RallyPoints | None = ()  # likewise

    @property
    def height_error_m(self) -> float:
        return self.place[2] - (self.pad_height_m or 0)


class Preflight:
    def __init__(self, info: RunInfo, sightings: Sequence[Sighting]) -> None:
        self._info, self._scenario, self._sightings = info, info.scenario, sightings
        self._airspace, self._bounds = Airspace(info), declared_bounds(info)
        self._fence, self._on_terrain = fence_of(info.scenario.map), OnTerrain(info)
        standing_m = [seen.place[2] if info.scenario.map.terrain else seen.pad_height_m or 0 for seen in sightings]
        self._rise_m = greatest_rise_m(self._airspace, standing_m)

    def problems(self) -> list[str]:
        names = self._scenario.names
        own = [f"{name}: {text}" for index, name in enumerate(names) for text in self.problems_of(index)]
        return [*self.shared_problems(), *own]

    def shared_problems(self) -> list[str]:
        return [*self._ground(), *self._spacing()]

    def problems_of(self, index: int) -> list[str]:
        checks = [self._state, self._placement, self._on_terrain.sih_problems]
        if self._info.settings.link_kind.is_real:  # in SITL the scenario supplies the battery, and nothing can break
            checks += [self._position_quality, self._height, self._charge, self._failsafes, self._plan, self._camera]
        else:
            checks.append(self._range_aid)
        return [text for check in checks for text in check(index)]

    def corrections_of(self, index: int) -> dict[str, Correction]:
        """By name, for each parameter that is unsafe and takes effect without a restart."""
        seen = self._sightings[index]
        unsafe = corrections(seen.parameters, seen.firmware, self._bounds)
        if seen.parameters.get(RANGE_AID):
            unsafe[RANGE_AID] = Correction(0, _RANGE_AID_TROUBLE)
        return unsafe | touchdown_corrections(seen.parameters, self._rise_m)

    def remarks(self) -> list[str]:
        """Worth knowing, but no reason to stay on the ground."""
        levels, step_m = self._airspace.levels, self._airspace.site.level_step
        text = f"the error bounds leave {len(levels)} level(s), {step_m:g} m apart from {levels[0]:g} m up"
        if len(levels) < 2 <= len(self._sightings):
            text += "; drones cannot pass over each other, so raise map.ceiling or tighten bounds.vertical_error_m"
        remarks = [text]
        for name, seen in zip(self._scenario.names, self._sightings, strict=True):
            if seen.firmware.remark and self._info.settings.link_kind.is_real:
                remarks.append(f"{name}: {seen.firmware.remark}")
        return [*remarks, *self._on_terrain.remarks([seen.parameters for seen in self._sightings])]

    def _ground(self) -> Iterator[str]:
        if self._scenario.map.terrain:
            named = zip(self._scenario.names, self._sightings, strict=True)
            yield from self._on_terrain.pad_problems({name: seen.place for name, seen in named if not seen.airborne})
            return
        lowest = min(self._sightings, key=lambda seen: seen.place[2])
        lowest_m, off_m = lowest.place[2], lowest.height_error_m
        if abs(off_m) > GROUND_TOLERANCE_M + self._bounds["vertical_error_m"]:
            altitude_m = origin_of(self._scenario).altitude
            yield (
                f"the lowest vehicle stands at {altitude_m + lowest_m:.1f} m above sea level, but heights count from "
                f"{altitude_m:g} m; set origin.altitude to {altitude_m + off_m:.1f}"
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
        if seen.link_trouble:
            yield seen.link_trouble
        if seen.arming_trouble:
            yield f"{seen.arming_trouble}; a ground station lists what to put right"

    def _placement(self, index: int) -> Iterator[str]:
        (x, y, _), pad = self._sightings[index].place, self._scenario.drones[index].pad
        if (off_m := math.dist((x, y), pad)) > ZONE_RADIUS_M + self._bounds["horizontal_error_m"]:
            yield f"it stands {off_m:.0f} m from its pad; move it there, or set its `pad` to [{x:.1f}, {y:.1f}]"

    def _range_aid(self, index: int) -> Iterator[str]:
        if self._sightings[index].parameters.get(RANGE_AID):
            yield f"{_RANGE_AID_TROUBLE}; set {RANGE_AID} to 0"

    def _position_quality(self, index: int) -> Iterator[str]:
        seen, sigmas = self._sightings[index], self._info.settings.px4.sigmas
        if trouble := gnss_trouble(seen.gnss):
            yield f"{trouble}; give it open sky and wait, and see that its port speaks MAVLink 2 (MAV_PROTO_VER)"
            return
        for axis, error_m in zip(
            ("horizontal", "vertical"), error_bounds(seen.gnss, seen.estimate, sigmas), strict=True
        ):
            if error_m > (bound_m := self._bounds[f"{axis}_error_m"]):
                yield (
                    f"its {axis} error may be {error_m:.1f} m ({sigmas:g} sigma), over the declared {bound_m:g} m; "
                    f"wait for a better fix, or raise bounds.{axis}_error_m"
                )

    def _height(self, index: int) -> Iterator[str]:
        seen = self._sightings[index]
        if seen.parameters.get("EKF2_HGT_REF") != _GNSS_HEIGHT:
            yield "its height does not follow GNSS, so it drifts unreported; set EKF2_HGT_REF to 1 and restart it"
        # Two independent errors, each within the bound at the same confidence.
        allowed_m = math.sqrt(2) * self._bounds["vertical_error_m"]
        others = zip(self._scenario.names, self._sightings, strict=True)
        name, best = min(others, key=lambda other: abs(other[1].height_error_m))
        errors_m = [other.height_error_m for other in self._sightings]
        is_extreme = seen is not best and seen.height_error_m in (min(errors_m), max(errors_m))
        if is_extreme and max(errors_m) - min(errors_m) > allowed_m and not seen.airborne:
            off_m = seen.height_error_m - best.height_error_m
            yield (
                f"its height is {off_m:+.1f} m off, against {name} and their pads; wait for a better fix, or if the "
                f"ground there really is at {(seen.pad_height_m or 0) + off_m:.1f} m, give that as its `pad_height`"
            )

    def _charge(self, index: int) -> Iterator[str]:
        battery, drone = self._sightings[index].battery, self._scenario.drones[index]
        site, winds, performance = (
            self._airspace.site,
            self._airspace.winds.rows,
            self._airspace.performance.rows[index],
        )
        route, speed = self._scenario.route_of(drone), min(performance.speed, drone.speed or math.inf)
        stops = [drone.pad, *route, *([drone.pad] if drone.end == "return_home" else [])]
        if drone.resumes:  # it is flown in as many parts as it takes
            stops = [drone.pad, *route[:1], drone.pad]
        cost = sum(leg_cost(*a, *b, speed, performance, winds)[1] for a, b in itertools.pairwise(stops))
        cost += takeoff_cost(*drone.pad, performance, site, winds)
        cost += contingency_cost(*stops[-1], site.cruise, performance, site, winds)
        cost += self._info.limits[index].empty_battery
        if battery == UNKNOWN:
            yield "its battery level is unknown; set up its power module"
        elif battery < cost:
            yield (
                f"it has {battery:g} % and its mission takes {cost:.0f} %, with what must be left over BAT_CRIT_THR; "
                "charge it, or shorten the mission"
            )
        elif battery < (least := self._info.settings.px4.launch_battery):
            yield f"its battery is at {battery:g} %; charge it to {least:g} %, or lower px4.launch_battery"

    def _failsafes(self, index: int) -> Iterator[str]:
        seen = self._sightings[index]
        if seen.firmware.trouble:
            yield seen.firmware.trouble
        for name, (value, trouble) in self.corrections_of(index).items():
            yield f"{trouble}; set {name} to {value:g}, or pass --set px4.fix_parameters=true"
        if seen.rally_points is None:
            yield "its stored rally points cannot be read, so it is not known where it would return to; check the link"
        elif seen.rally_points:
            yield (
                f"it holds {len(seen.rally_points)} rally point(s), to which its own return would leave the reserved "
                "way home; clear them from a ground station, or pass --set px4.fix_parameters=true"
            )
        for name in BATTERY_THRESHOLDS:
            if name not in seen.parameters:
                yield f"{name} could not be read, so it is not known when PX4 lands; check the link"

    def _camera(self, index: int) -> Iterator[str]:
        actions = actions_of(self._scenario, self._scenario.drones[index])
        if trouble := trigger_trouble(actions, self._sightings[index].parameters.get(TRIGGER_MODE)):
            yield trouble

    def _plan(self, index: int) -> Iterator[str]:
        seen, drone, margin_m = self._sightings[index], self._scenario.drones[index], self._airspace.fence_margin_m
        if seen.fence is None:
            yield "its stored geofence cannot be read, or lies far from the site; clear it from a ground station"
        route = self._scenario.route_of(drone)
        stops = [
            ("its position", seen.place[:2]),
            *(
                (f"waypoint {step}" if isinstance(step, str) else f"step {number}", point)
                for number, (step, point) in enumerate(zip(drone.mission, route, strict=True), 1)
            ),
        ]
        for label, point in stops:
            if not self._fence.allows(point, margin_m):
                yield f"{label} is outside the fence or within {margin_m:.1f} m of it; move one of them"
        highest_m = self._scenario.map.ceiling + self._airspace.relief[1]
        reach_m = max(math.dist(seen.place[:2], point) for _, point in stops), highest_m - seen.place[2]
        for name, needed_m in zip(_FENCE_PARAMETERS, reach_m, strict=True):
            if 0 < seen.parameters.get(name, 0) < needed_m:
                yield f"the plan goes beyond PX4's own fence; raise {name} above {needed_m:.0f} m, or shrink the plan"
