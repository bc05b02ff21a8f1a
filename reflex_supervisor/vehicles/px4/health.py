"""The age and validity of all that the promise rests on, for one vehicle: position, accuracy, battery and link."""

import math
from typing import NamedTuple

from reflex_supervisor.core.airspace import declared_bounds
from reflex_supervisor.core.energy import calm_drain
from reflex_supervisor.core.frames import NEVER_S, UNKNOWN
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.table import Row
from reflex_supervisor.core.vocabulary import ZONE_RADIUS_M
from reflex_supervisor.vehicles.px4.battery import BatteryGauge
from reflex_supervisor.vehicles.px4.streams import LEAST_SHARE, POSITION, STREAMS
from reflex_supervisor.vehicles.px4.telemetry import Accuracy, Gnss, Telemetry

LOST_M = 1000.0  # the error bound of a position that nothing vouches for
GAP_S = 6.0  # a reading that comes once a second is stale after this; loss alone does that once in a million
BATTERY_CARRIED_S = 20.0
_FIX_3D = 3
_CALM_S = 5.0  # a trouble that flickers is over once it has stayed away this long
_WITHOUT_DELAY = ("LINK_LOST",)  # the backstop acts on each of these, so each is told


class News(NamedTuple):
    message: str
    alarm: str | None = None


_RECOVERIES = {
    "LINK_LOST": "its position is fresh again",
    "LINK_SLOW": "its link is within the bounds again",
    "POSITION_POOR": "its accuracy is within the bounds again",
    "BATTERY_STALE": "its battery is read again",
}


def gnss_trouble(gnss: Gnss | None) -> str | None:
    if gnss is None or gnss.fix_type < _FIX_3D:
        return "it has no 3D satellite fix"
    return None if gnss.accuracy else "its receiver reports no accuracy"


def error_bounds(gnss: Gnss | None, estimate: Accuracy | None, sigmas: float) -> Accuracy:
    """The estimator averages the receiver's slow errors as if they were noise, so the worse of the two counts."""
    if gnss is None or gnss.accuracy is None or gnss_trouble(gnss):
        return Accuracy(LOST_M, LOST_M)
    pairs = zip(gnss.accuracy, estimate or gnss.accuracy, strict=True)
    return Accuracy(*(min(LOST_M, sigmas * max(pair)) for pair in pairs))


def link_trouble(telemetry: Telemetry, bounds: dict[str, float], *, asked_for_rates: bool) -> str | None:
    """With its fix."""
    longest_s = bounds["telemetry_delay_s"] + bounds["command_delay_s"]
    if (trip_s := telemetry.clock_offset.usual_round_trip_s) > longest_s:
        return (
            f"the link's round trip is {trip_s:.1f} s, over the declared {longest_s:g} s; put fewer vehicles on the "
            "channel, set MAV_0_MODE to 1 (Custom), or raise bounds.telemetry_delay_s and bounds.command_delay_s"
        )
    flow, asked_hz = telemetry.positions.flow(), STREAMS[POSITION].radio_hz
    if asked_for_rates and flow and flow.sent_hz < LEAST_SHARE * asked_hz:
        return (
            f"PX4 throttles its position to {flow.sent_hz:.1f} Hz, of the {asked_hz:g} asked for; set MAV_0_MODE to 1 "
            f"(Custom) and MAV_0_RATE to at least 1200, or multiply MAV_0_RATE by {math.ceil(asked_hz / flow.sent_hz)} "
            "(MAV_1_ or MAV_2_ if the link is on that port), and restart it"
        )
    return None


class _Reading:
    """How long the newest of a kind has gone unrenewed. Only time counts in which the vehicle was otherwise heard."""

    def __init__(self) -> None:
        self.missed_s = 0.0
        self._heard_s: float | None = None

    def renew(self, heard_s: float | None, listened_s: float) -> bool:
        is_new = heard_s is not None and heard_s != self._heard_s
        self._heard_s, self.missed_s = heard_s, 0.0 if is_new else self.missed_s + listened_s
        return is_new


class Health:
    """Outlives a restart of the link."""

    def __init__(self, info: RunInfo, index: int, pad_height_m: float) -> None:
        self._bounds, self._sigmas = declared_bounds(info), info.settings.px4.sigmas
        self._is_real = info.settings.link_kind.is_real  # a simulator's battery and errors are the scenario's
        self._asked_for_rates = self._is_real and not info.settings.px4.shadow
        self._pad, self._pad_height_m = info.scenario.drones[index].pad, pad_height_m
        self.is_silent = False
        self.troubles: dict[str, str] = {}  # by alarm
        self._troubled_s: dict[str, float] = {}
        self._gauge, self._battery, self._accuracy = BatteryGauge(), _Reading(), _Reading()
        self._error = Accuracy(0.0, 0.0)
        self._height_bias_m = 0.0
        self._updated_s: float | None = None

    def update(self, now_s: float, row: Row, telemetry: Telemetry, performance: Row, site: Row) -> list[News]:
        """Completes a row whose motion is up to date."""
        elapsed_s, self._updated_s = 0.0 if self._updated_s is None else now_s - self._updated_s, now_s
        is_heard = now_s - row.time_s <= site.stale_s
        self.is_silent = row.time_s != NEVER_S and not is_heard
        found = {
            "LINK_LOST": f"no fresh position for over {site.stale_s:.1f} s" if self.is_silent else None,
            "LINK_SLOW": link_trouble(telemetry, self._bounds, asked_for_rates=self._asked_for_rates),
        }
        if self._is_real:
            listened_s = min(elapsed_s, site.stale_s) if is_heard else 0.0
            modelled = calm_drain(math.hypot(row.vx, row.vy), performance) * elapsed_s if row.airborne else 0.0
            found["BATTERY_STALE"] = self._watch_battery(row, telemetry, modelled, listened_s)
            found["POSITION_POOR"] = self._watch_accuracy(row, telemetry, listened_s)
        return self._tell(now_s, found)

    def _watch_battery(self, row: Row, telemetry: Telemetry, modelled: float, listened_s: float) -> str | None:
        is_new = self._battery.renew(telemetry.battery_heard_s, listened_s)
        self._gauge.update(modelled, telemetry.battery if is_new else None, airborne=bool(row.airborne))
        missed_s = self._battery.missed_s
        # On the ground nothing is lost by doubt, and the pack may have been changed.
        is_carried = missed_s <= (BATTERY_CARRIED_S if row.airborne else GAP_S)
        row.battery, row.extra_drain = self._gauge.level if is_carried else UNKNOWN, self._gauge.extra_drain
        if missed_s > GAP_S:
            return f"no battery reading; in flight the energy model stands in for {BATTERY_CARRIED_S:g} s"
        return "its battery reading does not fall; the energy model stands in" if self._gauge.is_stuck else None

    def _watch_accuracy(self, row: Row, telemetry: Telemetry, listened_s: float) -> str | None:
        self._accuracy.renew(telemetry.gnss_heard_s, listened_s)
        trouble = None
        if self._accuracy.missed_s > GAP_S:
            self._error, trouble = Accuracy(LOST_M, LOST_M), "its accuracy is no longer reported"
        elif telemetry.gnss:
            self._error = error_bounds(telemetry.gnss, telemetry.estimate, self._sigmas)
            trouble = gnss_trouble(telemetry.gnss)
        is_parked = row.time_s != NEVER_S and not row.airborne and telemetry.heartbeat and not telemetry.heartbeat.armed
        if is_parked and math.dist((row.x, row.y), self._pad) < ZONE_RADIUS_M:
            self._height_bias_m = abs(row.z - self._pad_height_m)  # the one place where the error can be seen
        row.error_m, row.vertical_error_m = self._error.horizontal_m, max(self._error.vertical_m, self._height_bias_m)
        for axis, error_m in (("horizontal", row.error_m), ("vertical", row.vertical_error_m)):
            if error_m > (bound_m := self._bounds[f"{axis}_error_m"]):
                return trouble or f"its {axis} error may be {error_m:.1f} m, over the declared {bound_m:g} m"
        return None

    def _tell(self, now_s: float, found: dict[str, str | None]) -> list[News]:
        news = []
        for alarm, trouble in found.items():
            if trouble:
                if alarm not in self.troubles:
                    news.append(News(trouble, alarm))
                self.troubles[alarm], self._troubled_s[alarm] = trouble, now_s
            elif alarm in self.troubles and (alarm in _WITHOUT_DELAY or now_s - self._troubled_s[alarm] > _CALM_S):
                del self.troubles[alarm]
                news.append(News(_RECOVERIES[alarm]))
        return news
