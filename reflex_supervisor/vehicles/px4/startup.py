"""Waits for the vehicles before a run, and finds out what they are. Nothing here arms or moves one."""

import math
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from reflex_supervisor.core.errors import RunError
from reflex_supervisor.core.scenario import Origin
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.vehicles.px4 import parameters, preflight
from reflex_supervisor.vehicles.px4.network import Network
from reflex_supervisor.vehicles.px4.preflight import Sighting
from reflex_supervisor.vehicles.px4.protocol import place_of
from reflex_supervisor.vehicles.px4.sitl import Sitl
from reflex_supervisor.vehicles.px4.telemetry import Telemetry

_POLL_S = 0.05
_SETTLING_S = 5.0  # a vehicle that is already running has had its time to get ready
_TWIN_SIGNS = 3
_POSITIONS_WATCHED = 40  # long enough for a twin that streams at 1 Hz to show

Answer = TypeVar("Answer")


def _lacks(telemetry: Telemetry) -> str | None:
    if telemetry.heartbeat is None:
        return "is not heard"
    if telemetry.jumps + telemetry.reboots >= _TWIN_SIGNS:
        return None  # waiting will not help
    if telemetry.fix is None or telemetry.home is None:
        return "has no valid position; give it open sky and wait"
    if telemetry.clock_offset.offset_s is None:
        return "does not answer TIMESYNC; check that the link carries both ways"
    return "does not say whether it has landed" if telemetry.airborne is None else None


def _arming_trouble(telemetry: Telemetry) -> str | None:
    heartbeat = telemetry.heartbeat
    if heartbeat is None or heartbeat.armable or heartbeat.armed:
        return None
    reasons = "; ".join(dict.fromkeys(telemetry.warnings))
    return f"PX4's arming checks fail ({reasons})" if reasons else "PX4's arming checks fail"


def _unsettled(telemetry: Telemetry) -> str | None:
    heard_all = telemetry.counts["SYS_STATUS"] and telemetry.counts["GPS_RAW_INT"]
    return _arming_trouble(telemetry) or (None if heard_all else "sends no status")


def _barely_seen(telemetry: Telemetry) -> str | None:
    return "is barely seen" if telemetry.counts["GLOBAL_POSITION_INT"] < _POSITIONS_WATCHED else None


class Startup:
    def __init__(self, network: Network, sitl: Sitl | None, settings: Settings) -> None:
        self._network, self._sitl, self._settings = network, sitl, settings
        self._deadline_s = time.monotonic() + settings.px4.start_timeout_s
        self._abandoned = False

    def survey(self, origin: Origin) -> list[Sighting]:
        """Raises RunError unless every vehicle is heard, alone under its id, and what the link takes it for."""
        self._refuse(self._wait(_lacks, self._deadline_s))
        if self._sitl:
            troubles = self._wait(_unsettled, self._deadline_s)
            self._refuse({index: f"is not ready: {text}" for index, text in troubles.items()})
        else:
            self._wait(lambda own: _unsettled(own) or _barely_seen(own), time.monotonic() + _SETTLING_S)
        self._refuse_twins()
        values = self._for_each(self._read_parameters)
        self._refuse({index: text for index, own in enumerate(values) if (text := self._impostor(own))})
        self._refuse_twins()
        with self._network.lock:
            return [_sighting(origin, *own) for own in zip(self._network.telemetry, values, strict=True)]

    def fix_parameters(self, sightings: list[Sighting]) -> tuple[list[Sighting], list[str]]:
        """Set the failsafes that preflight objects to, read them back, and say what was changed."""
        changes: list[str] = []

        def fix(index: int) -> Sighting:
            channel, seen = self._network.channels[index], sightings[index]
            unsafe = {} if seen.heartbeat.armed else preflight.unsafe_parameters(seen.parameters)
            for name, (value, _) in unsafe.items():
                channel.write_parameter(name, value)
            now = self._read(index, dict.fromkeys(unsafe, True))
            drone = self._network.vehicles[index].name
            changes.extend(
                f"{drone}: {name} was changed from {seen.parameters[name]:g} to {value:g}"
                for name, value in now.items()
                if value != seen.parameters.get(name, value)
            )
            return seen._replace(parameters={**seen.parameters, **now})

        return self._for_each(fix), sorted(changes)

    def _read_parameters(self, index: int) -> dict[str, float]:
        whole_by_name = dict.fromkeys(parameters.MOTION, False)
        if self._sitl:
            whole_by_name |= {name: isinstance(value, int) for name, value in self._sitl.parameters.items()}
            whole_by_name[parameters.TOKEN] = True
        elif self._settings.link == "mavlink":
            whole_by_name |= dict.fromkeys(preflight.WHOLE_PARAMETERS, True)
            whole_by_name |= dict.fromkeys(preflight.FENCE_PARAMETERS, False)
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

    def _impostor(self, values: Mapping[str, float]) -> str | None:
        if self._sitl:
            if not self._sitl.owns(values.get(parameters.TOKEN, -1)):
                return "is not the vehicle that answers on its port; stop the other one, or set px4.port"
            for name, wanted in self._sitl.parameters.items():
                if not math.isclose(values.get(name, math.nan), wanted, rel_tol=1e-5):
                    found = f"reads {values[name]:g}" if name in values else "does not exist"
                    return f"did not take {name} = {wanted:g}: it {found}"
        elif self._settings.link != "mavlink" and not parameters.is_simulated(values.get(parameters.ACCELEROMETER, 0)):
            return "is not a simulator; real vehicles fly with --link mavlink"
        missing = [name for name in parameters.MOTION if name not in values]
        return (
            f"does not give {', '.join(missing)}; is it a PX4 multicopter, version 1.14 or later?" if missing else None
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
            if not troubles or time.monotonic() > deadline_s:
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
        time.sleep(_POLL_S)

    def _refuse(self, troubles: Mapping[int, str]) -> None:
        if troubles:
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


def _sighting(origin: Origin, telemetry: Telemetry, values: Mapping[str, float]) -> Sighting:
    if telemetry.fix is None or telemetry.heartbeat is None:
        raise RunError("a vehicle restarted during preflight; try again")
    return Sighting(
        place=place_of(origin, telemetry.fix.spot),
        heartbeat=telemetry.heartbeat,
        airborne=bool(telemetry.airborne),
        battery=telemetry.battery,
        gnss=telemetry.gnss,
        arming_trouble=_arming_trouble(telemetry),
        parameters=values,
    )
