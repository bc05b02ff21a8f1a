"""Waits for the vehicles before a run, and finds out what they are. Nothing here arms or moves one."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from reflex_supervisor.core.errors import RunError
from reflex_supervisor.core.frames import UNKNOWN
from reflex_supervisor.core.scenario import Fence, Origin
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.vehicle_reports import FleetReport, Stage
from reflex_supervisor.vehicles.px4 import failsafes, flow, parameters, pilot, preflight, protocol, touchdown
from reflex_supervisor.vehicles.px4.health import GAP_S, link_trouble
from reflex_supervisor.vehicles.px4.network import Network
from reflex_supervisor.vehicles.px4.preflight import Sighting
from reflex_supervisor.vehicles.px4.protocol import place_of
from reflex_supervisor.vehicles.px4.rally_points import RallyPoints, clear_rally_points, read_rally_points
from reflex_supervisor.vehicles.px4.reports import report_on
from reflex_supervisor.vehicles.px4.sitl import Sitl
from reflex_supervisor.vehicles.px4.stored_fence import StoredFence, is_same_fence
from reflex_supervisor.vehicles.px4.telemetry import Telemetry

_POLL_S = 0.05
_SHOW_S = 0.5
_SETTLING_S = 5.0  # a vehicle that is already running has had its time to get ready
_MEASURING_S = 10.0  # at the most; a throttled port never delivers all the samples wanted
_UNANSWERED_HEARTBEATS = 15  # loss does not explain so long a wait for an answer
_TWIN_SIGNS = 3
_POSITIONS_WATCHED = 40  # long enough for a twin that streams at 1 Hz to show

Answer = TypeVar("Answer")


def _is_deaf(telemetry: Telemetry) -> bool:
    return telemetry.counts["HEARTBEAT"] > _UNANSWERED_HEARTBEATS and not telemetry.counts["TIMESYNC"]


def _lacks(telemetry: Telemetry) -> str | None:
    if telemetry.heartbeat is None:
        return "is not heard"
    if telemetry.jumps + telemetry.reboots >= _TWIN_SIGNS:
        return None  # waiting will not help
    if not telemetry.counts["TIMESYNC"]:
        return (
            "is heard but does not answer; turn off its MAVLink signing, which this link cannot do, "
            "or else check that the link carries both ways"
        )
    if telemetry.fix is None or telemetry.home is None:
        return "has no valid position; give it open sky and wait"
    if telemetry.clock_offset.offset_s is None or telemetry.firmware is None:
        return "does not tell its time and its version"
    return "does not say whether it has landed" if telemetry.airborne is None else None


def _arming_trouble(telemetry: Telemetry) -> str | None:
    heartbeat = telemetry.heartbeat
    if heartbeat is None or heartbeat.armable or heartbeat.armed:
        return None
    reasons = "; ".join(dict.fromkeys(telemetry.warnings))
    return f"PX4's arming checks fail ({reasons})" if reasons else "PX4's arming checks fail"


def _unsettled(telemetry: Telemetry) -> str | None:
    heard_all = telemetry.counts["SYS_STATUS"] and telemetry.counts["GPS_RAW_INT"]
    if trouble := _arming_trouble(telemetry):
        return f"is not ready: {trouble}"
    return None if heard_all else "sends no status"


def _seen_less_than(positions: int) -> Callable[[Telemetry], str | None]:
    return lambda telemetry: "is barely seen" if telemetry.counts["GLOBAL_POSITION_INT"] < positions else None


class Startup:
    def __init__(
        self,
        network: Network,
        sitl: Sitl | None,
        settings: Settings,
        origin: Origin,
        bounds: dict[str, float],
        show: Callable[[FleetReport], object],
    ) -> None:
        self._network, self._sitl, self._settings, self._origin = network, sitl, settings, origin
        self._bounds, self._show, self._is_real = bounds, show, settings.link_kind.is_real
        self._deadline_s = time.monotonic() + settings.px4.start_timeout_s
        self._abandoned = False
        self._stage: Stage = "waiting"
        self._troubles: Mapping[int, str] = {}
        self._shown_s = -math.inf

    def survey(self) -> list[Sighting]:
        """Raises RunError unless every vehicle is heard, alone under its id, and what the link takes it for."""
        self._refuse(self._wait(_lacks, self._deadline_s))
        if self._sitl:
            self._refuse(self._wait(_unsettled, self._deadline_s))
        else:
            barely_seen = _seen_less_than(_POSITIONS_WATCHED)
            self._wait(lambda own: _unsettled(own) or barely_seen(own), time.monotonic() + _SETTLING_S)
        self._refuse_twins()
        self._stage, self._troubles = "reading parameters", {}
        self._deadline_s = time.monotonic() + self._settings.px4.start_timeout_s  # a minute, by radio
        values = self._for_each(self._read_parameters)
        self._refuse({index: text for index, own in enumerate(values) if (text := self._impostor(index, own))})
        fences: Sequence[Fence | None] = [Fence()] * len(values)
        rally_points: Sequence[RallyPoints | None] = [()] * len(values)
        if self._is_real:
            fences = self._for_each(lambda index: self._stored_fence(index).read())
            rally_points = self._for_each(lambda index: read_rally_points(self._network.channels[index]))
        if self._is_real and not self._settings.px4.shadow:
            self._stage = "measuring the link"
            self._wait(_seen_less_than(flow.SAMPLES), time.monotonic() + _MEASURING_S)
        self._refuse_twins()
        with self._network.lock:
            return list(map(self._sighting, range(len(values)), values, fences, rally_points))

    def put_right(
        self,
        sightings: list[Sighting],
        fence: Fence | None,
        corrections_of: Callable[[int], dict[str, failsafes.Correction]],
    ) -> tuple[list[Sighting], list[str]]:
        """Set the parameters and the scenario's fence, clear the rally points, read all back, and say so."""
        changes: list[str] = []

        def fix(index: int) -> Sighting:
            seen, drone = sightings[index], self._network.vehicles[index].name
            if seen.heartbeat.armed or seen.firmware.trouble:
                return seen
            unsafe = corrections_of(index)
            for name, (value, _) in unsafe.items():
                self._network.channels[index].write_parameter(name, value)
            now = self._read(index, {name: isinstance(value, int) for name, (value, _) in unsafe.items()})
            changes.extend(
                f"{drone}: {name} was changed from {seen.parameters[name]:g} to {value:g}"
                for name, value in now.items()
                if value != seen.parameters.get(name, value)
            )
            if fence and not (seen.fence and is_same_fence(seen.fence, fence)):
                stored = self._stored_fence(index)
                stored.write(fence)
                seen = seen._replace(fence=stored.read())
                if seen.fence and is_same_fence(seen.fence, fence):
                    changes.append(f"{drone}: its stored geofence was replaced by the scenario's")
            if held := seen.rally_points:
                seen = seen._replace(rally_points=clear_rally_points(self._network.channels[index]))
                if not seen.rally_points:
                    were = "may have been" if seen.rally_points is None else "were"
                    places = "; ".join(f"{latitude:.7f}, {longitude:.7f}" for latitude, longitude in held)
                    changes.append(f"{drone}: its rally points {were} cleared; they were at {places}")
            return seen._replace(parameters={**seen.parameters, **now})

        self._deadline_s = time.monotonic() + self._settings.px4.start_timeout_s
        return self._for_each(fix), sorted(changes)

    def show(self, stage: Stage, problems: Mapping[int, Sequence[str]], shared: Sequence[str] = ()) -> None:
        """In a refusal, only the vehicles with a problem count as refused."""
        network, sigmas, reports = self._network, self._settings.px4.sigmas, []
        with network.lock:
            for index, (vehicle, telemetry) in enumerate(zip(network.vehicles, network.telemetry, strict=True)):
                own = problems.get(index, ())
                own_stage = "waiting" if stage == "refused" and not own else stage
                reports.append(report_on(vehicle.name, own_stage, own, telemetry, network.now_s(), sigmas))
        self._shown_s = time.monotonic()
        self._show(FleetReport(vehicles=tuple(reports), problems=tuple(shared)))

    def _stored_fence(self, index: int) -> StoredFence:
        return StoredFence(self._network.channels[index].system, self._origin)

    def _read_parameters(self, index: int) -> dict[str, float]:
        whole_by_name = {name: name == "COM_DL_LOSS_T" for name in parameters.LIMITS}
        whole_by_name |= dict.fromkeys((*pilot.SWITCH_PARAMETERS, parameters.RANGE_AID), True)
        if self._sitl:
            whole_by_name |= {name: isinstance(value, int) for name, value in self._sitl.parameters_of(index).items()}
            whole_by_name[parameters.TOKEN] = True
        elif self._is_real and (firmware := self._network.telemetry[index].firmware):
            whole_by_name |= preflight.PARAMETERS | touchdown.PARAMETERS | failsafes.failsafe_parameters(firmware)
        else:
            whole_by_name[parameters.ACCELEROMETER] = True
        return self._read(index, whole_by_name)

    def _read(self, index: int, whole_by_name: Mapping[str, bool]) -> dict[str, float]:
        values = {}
        for name, whole in whole_by_name.items():
            if self._abandoned or time.monotonic() > self._deadline_s + _SETTLING_S:
                raise self._failure({index: "answers too slowly; check the link, or raise px4.start_timeout_s"})
            if (value := self._network.channels[index].read_parameter(name, whole=whole)) is not None:
                values[name] = value
        return values

    def _impostor(self, index: int, values: Mapping[str, float]) -> str | None:
        if self._sitl:
            if not self._sitl.owns(values.get(parameters.TOKEN, -1)):
                return "is not the vehicle that answers on its port; stop the other one, or set px4.port"
            for name, wanted in self._sitl.parameters_of(index).items():
                if not math.isclose(values.get(name, math.nan), wanted, rel_tol=1e-5):
                    found = f"reads {values[name]:g}" if name in values else "does not exist"
                    return f"did not take {name} = {wanted:g}: it {found}"
        elif not self._is_real and not parameters.is_simulated(values.get(parameters.ACCELEROMETER, 0)):
            return "is not a simulator; real vehicles fly with --link mavlink"
        missing = [name for name in parameters.LIMITS if name not in values]
        return (
            f"does not give {', '.join(missing)}; is it a PX4 multicopter, version 1.15 or later?" if missing else None
        )

    def _refuse_twins(self) -> None:
        text = "shares its system id with another vehicle on that link; give each its own MAV_SYS_ID"
        telemetry = self._network.telemetry
        self._refuse({index: text for index, own in enumerate(telemetry) if own.jumps + own.reboots >= _TWIN_SIGNS})

    def _wait(self, trouble: Callable[[Telemetry], str | None], deadline_s: float) -> dict[int, str]:
        """Until no vehicle has any trouble or the time is up, and return what is left."""
        while True:
            self._keep_up()
            with self._network.lock:
                troubles = {index: text for index, own in enumerate(self._network.telemetry) if (text := trouble(own))}
                is_hopeless = self._is_real and any(map(_is_deaf, self._network.telemetry))
            self._troubles = troubles if self._stage == "waiting" else {}
            if not troubles or is_hopeless or time.monotonic() > deadline_s:
                return troubles

    def _for_each(self, job: Callable[[int], Answer]) -> list[Answer]:
        """For jobs that block: all vehicles at once, with the telemetry kept coming."""
        with ThreadPoolExecutor(len(self._network.vehicles)) as pool:
            jobs = [pool.submit(job, index) for index in range(len(self._network.vehicles))]
            try:
                while not all(running.done() for running in jobs):
                    self._keep_up()
            except BaseException:
                self._abandoned = True
                raise
        return [done.result() for done in jobs]

    def _keep_up(self) -> None:
        if self._sitl:
            self._sitl.processes.check()
            self._sitl.processes.share_the_processor()
        self._network.maintain()
        if time.monotonic() - self._shown_s > _SHOW_S:
            self.show(self._stage, {index: [f"it {text}"] for index, text in self._troubles.items()})
            for index in self._network.channels:
                if self._network.telemetry[index].firmware is None:
                    self._network.send(index, protocol.request_version())
        time.sleep(_POLL_S)

    def _refuse(self, troubles: Mapping[int, str]) -> None:
        if troubles:
            self.show("refused", {index: [f"it {text}{self._hint(index)}"] for index, text in troubles.items()})
            raise self._failure(troubles)

    def _failure(self, troubles: Mapping[int, str]) -> RunError:
        lines = [f"{self._describe(index)} {text}{self._hint(index)}" for index, text in troubles.items()]
        tail = [self._sitl.log_tail(min(troubles))] if self._sitl else []
        return RunError("\n  ".join(["the start failed, and nothing was armed:", *lines, *tail]))

    def _describe(self, index: int) -> str:
        vehicle = self._network.vehicles[index]
        return (
            self._sitl.describe(index)
            if self._sitl
            else f"{vehicle.name} (system {vehicle.system_id} at {vehicle.url})"
        )

    def _hint(self, index: int) -> str:
        if index in self._network.channels or self._sitl:
            return ""
        others = ", ".join(map(str, self._network.heard_at(self._network.vehicles[index].url)))
        return (
            f"; that address carries system {others}, so check its MAV_SYS_ID"
            if others
            else "; check its power and address"
        )

    def _sighting(
        self, index: int, values: Mapping[str, float], fence: Fence | None, rally_points: RallyPoints | None
    ) -> Sighting:
        telemetry, now_s = self._network.telemetry[index], self._network.now_s()
        if telemetry.fix is None or telemetry.heartbeat is None or telemetry.firmware is None:
            raise RunError("a vehicle restarted during preflight; try again")

        def is_fresh(heard_s: float | None) -> bool:
            return heard_s is not None and now_s - heard_s <= GAP_S

        trouble = self._link_trouble(telemetry) if self._is_real and not self._settings.px4.shadow else None
        return Sighting(
            place=place_of(self._origin, telemetry.fix.spot),
            heartbeat=telemetry.heartbeat,
            airborne=bool(telemetry.airborne),
            # On a bad link an old reading is the link's fault.
            battery=telemetry.battery if trouble or is_fresh(telemetry.battery_heard_s) else UNKNOWN,
            gnss=telemetry.gnss if trouble or is_fresh(telemetry.gnss_heard_s) else None,
            arming_trouble=_arming_trouble(telemetry),
            parameters=values,
            firmware=telemetry.firmware,
            estimate=telemetry.estimate,
            link_trouble=trouble,
            pad_height_m=self._network.vehicles[index].pad_height,
            fence=fence,
            rally_points=rally_points,
        )

    def _link_trouble(self, telemetry: Telemetry) -> str | None:
        positions, declared = telemetry.positions.flow(), self._bounds["loss"]
        if trouble := link_trouble(telemetry, self._bounds, asked_for_rates=True):
            return trouble
        if positions is None:
            return "its position hardly comes; raise MAV_0_RATE (MAV_1_ or MAV_2_ if the link is on that port)"
        if positions.loses_more_than(declared):
            return (
                f"the link loses {positions.loss:.0%} of its messages, over the declared {declared:.0%}; put fewer "
                "vehicles on the channel, set MAV_0_MODE to 1 (Custom), mend the antennas, or raise bounds.loss"
            )
        return None
