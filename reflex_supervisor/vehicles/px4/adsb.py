"""The aircraft that any of the fleet's ADS-B receivers hears, as contacts."""

import math
from collections.abc import Iterable

import numpy as np

from reflex_supervisor.core.contacts import UNLIMITED_M, ContactKind, Contacts
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.geodesy import to_site
from reflex_supervisor.core.link_settings import Px4Settings
from reflex_supervisor.core.scenario import Origin
from reflex_supervisor.vehicles.px4.protocol import Fields

FORGOTTEN_AFTER_S = 10.0
MOST_AIRCRAFT = 32  # the nearest
PRESSURE_ERROR_M = 200.0  # a transponder's altimeter assumes 1013 hPa, and the weather differs by up to about 25
_GEOID_M = 110.0  # sea level is nowhere farther from the WGS 84 ellipsoid
_CLIMB_LOOK_S = 30.0  # a contact has no vertical speed, so its cylinder covers this much of its climb or descent
_RANGE_DEGREES = 1.0  # of latitude; farther places fold back onto the site's plane
_HAS_PLACE, _HAS_ALTITUDE, _HAS_COURSE = 1, 2, 4 | 8  # ADSB_FLAGS
_PRESSURE_ALTITUDE = 0  # ADSB_ALTITUDE_TYPE
_SURFACE_VEHICLES = (17, 18)  # ADSB_EMITTER_TYPE


class AirTraffic:
    def __init__(self, origin: Origin, settings: Px4Settings) -> None:
        self._origin, self._settings = origin, settings
        self.geoid_m: float | None = None  # sea level's height above the ellipsoid here, if a receiver has told it
        self._aircraft: dict[int, dict[str, float]] = {}  # by ICAO address: a contact's columns, when last reported

    def update(self, now_s: float, reports: Iterable[tuple[float, Fields]], state: FleetState) -> list[str]:
        """Add the aircraft to the state's contacts. Takes ADSB_VEHICLE with when it was sent, and returns news."""
        known = set(self._aircraft)
        for sent_s, report in reports:
            address, time_s = report["ICAO_address"], min(now_s, sent_s - report["tslc"])
            is_newer = address not in self._aircraft or time_s > self._aircraft[address]["time_s"]
            if is_newer and self._counts(report):
                self._aircraft[address] = self._contact(time_s, report)
        fresh = [contact for contact in self._aircraft.values() if now_s - contact["time_s"] <= FORGOTTEN_AFTER_S]
        if not fresh:
            self._aircraft.clear()
            return []
        contacts = Contacts.of(*fresh)
        contacts.x[:] += contacts.vx * (now_s - contacts.time_s)
        contacts.y[:] += contacts.vy * (now_s - contacts.time_s)
        contacts.time_s[:] = now_s
        across_m = np.hypot(contacts.x - state.x[:, None], contacts.y - state.y[:, None]).min(axis=0)
        above_m = np.maximum(0, contacts.z - contacts.half_height - state.z.max())
        nearest = np.argsort(np.hypot(across_m, above_m), kind="stable")[:MOST_AIRCRAFT].tolist()
        self._aircraft = {int(fresh[index]["number"]): fresh[index] for index in nearest}
        state.contacts = Contacts(np.concatenate((state.contacts.matrix, contacts.matrix[nearest])))
        return [
            f"aircraft 0x{address:06X} is heard {across_m[index]:,.0f} m from the nearest drone"
            for address, index in zip(self._aircraft, nearest, strict=True)
            if address not in known and not above_m[index]
        ]

    def _counts(self, report: Fields) -> bool:
        is_near = (
            abs(report["lat"] / 1e7 - self._origin.latitude) < _RANGE_DEGREES
            and math.cos(math.radians(report["lon"] / 1e7 - self._origin.longitude)) > 0
        )
        is_wanted = self._settings.adsb and report["ICAO_address"] not in self._settings.adsb_ignore
        flies = report["emitter_type"] not in _SURFACE_VEHICLES
        return bool(report["flags"] & _HAS_PLACE and is_near and is_wanted and flies)

    def _doubt_about(self, altitude_type: int) -> tuple[float, float]:
        """A shift and a half height. Geometric altitude is above the ellipsoid, and only some receivers convert it."""
        if altitude_type == _PRESSURE_ALTITUDE:
            return 0.0, PRESSURE_ERROR_M
        return (0.0, _GEOID_M) if self.geoid_m is None else (-self.geoid_m / 2, abs(self.geoid_m) / 2)

    def _contact(self, time_s: float, report: Fields) -> dict[str, float]:
        x, y, z = to_site(self._origin, report["lat"] / 1e7, report["lon"] / 1e7, report["altitude"] / 1e3)
        speed = report["hor_velocity"] / 100 if report["flags"] & _HAS_COURSE == _HAS_COURSE else 0.0
        heading, climb_m = math.radians(report["heading"] / 100), report["ver_velocity"] / 100 * _CLIMB_LOOK_S
        shift_m, doubt_m = self._doubt_about(report["altitude_type"])
        z, half_height_m = z + shift_m + climb_m / 2, self._settings.adsb_half_height_m + doubt_m + abs(climb_m) / 2
        if not report["flags"] & _HAS_ALTITUDE:
            z, half_height_m = 0.0, UNLIMITED_M
        return {
            "number": report["ICAO_address"],
            "kind": ContactKind.AIRCRAFT,
            "time_s": time_s,
            "x": x,
            "y": y,
            "z": z,
            "vx": speed * math.sin(heading),
            "vy": speed * math.cos(heading),
            "radius": self._settings.adsb_radius_m,
            "half_height": half_height_m,
        }
