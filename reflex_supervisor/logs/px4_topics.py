"""Reads a vehicle from PX4's own topics, which a ULog and a bag of `px4_msgs` both hold."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from reflex_supervisor.core.table import Floats, Mask
from reflex_supervisor.core.vocabulary import Mode
from reflex_supervisor.logs.series import Series
from reflex_supervisor.logs.vehicle_log import (
    EARTH,
    Datum,
    VehicleLog,
    anchored,
    attitude_series,
    earth_series,
    local_series,
)

Columns: TypeAlias = Mapping[str, NDArray[Any]]  # one topic, with `time_s`; an array's items are `q[0]` and so on

LOCAL, GLOBAL, ODOMETRY, GNSS = (
    f"vehicle_{name}" for name in ("local_position", "global_position", "odometry", "gps_position")
)
_QUATERNION = "q[0] q[1] q[2] q[3]"
FIELDS = {  # what is read of each topic, in any release
    LOCAL: "x y z vx vy vz xy_valid z_valid xy_global z_global ref_lat ref_lon ref_alt eph epv",
    GLOBAL: "lat lon alt lat_lon_valid eph epv",
    ODOMETRY: f"position[0] position[1] position[2] x y z {_QUATERNION}",
    GNSS: "latitude_deg longitude_deg altitude_msl_m lat lon alt fix_type eph epv",
    "vehicle_attitude": _QUATERNION,
    "vehicle_land_detected": "landed",
    "vehicle_status": "nav_state",
    "battery_status": "remaining connected",
}
_PX4_EARTH_M = 6_371_000.0  # the sphere on which PX4 lays out its local frame
_THREE_D_FIX = 3
_MODES = {3: Mode.MISSION, 4: Mode.HOLD, 5: Mode.RETURN_HOME, 17: Mode.TAKEOFF, 18: Mode.LANDING, 20: Mode.LANDING}


def read_vehicle(name: str, source: str, topics: Mapping[str, Columns]) -> VehicleLog | None:
    """None without any position. Its times are the topics' own."""
    log = _from_estimate(name, source, topics)
    fixes = _global_positions(topics) or _receiver_fixes(topics)
    if fixes and (log is None or log.frame != EARTH):
        position = anchored(log.position, fixes) if log and log.has_track else fixes
        log = VehicleLog(name, [source], position, EARTH, Datum.SEA_LEVEL)
    if log is None:
        return None
    if local := _having(topics, LOCAL, "vx vy vz"):
        velocity = local["vy"], local["vx"], -local["vz"]
        log.velocity = Series.of(
            local["time_s"], velocity, _flag(local, "xy_valid") & (abs(np.array(velocity)) < 500).all(0)
        )
    if accuracy := next(filter(None, (_having(topics, topic, "eph epv") for topic in (LOCAL, GLOBAL, GNSS))), None):
        log.sigma = Series.of(accuracy["time_s"], (accuracy["eph"], accuracy["epv"]), accuracy["eph"] > 0)
    if turns := _having(topics, "vehicle_attitude", _QUATERNION) or _having(topics, ODOMETRY, _QUATERNION):
        log.attitude = _attitude(turns)
    if battery := _having(topics, "battery_status", "remaining"):
        known = _flag(battery, "connected") & (battery["remaining"] >= 0) & (battery["remaining"] <= 1)
        log.battery = Series.of(battery["time_s"], [100 * battery["remaining"].astype(float)], known)
    if landed := _having(topics, "vehicle_land_detected", "landed"):
        log.airborne = Series.of(landed["time_s"], [landed["landed"] == 0])
    if status := _having(topics, "vehicle_status", "nav_state"):
        modes = np.array([_MODES.get(state, Mode.FLYING) for state in status["nav_state"].tolist()])
        log.mode = Series.of(status["time_s"], [modes])
    return log


def _having(topics: Mapping[str, Columns], topic: str, fields: str) -> Columns | None:
    columns = topics.get(topic)
    return columns if columns and all(name in columns for name in fields.split()) else None


def _flag(columns: Columns, name: str) -> Mask:
    """True throughout in a release that has no such flag."""
    flags: Mask = columns[name] != 0 if name in columns else np.ones(len(columns["time_s"]), bool)
    return flags


def _from_estimate(name: str, source: str, topics: Mapping[str, Columns]) -> VehicleLog | None:
    """PX4's local axes are north, east and down."""
    local = _having(topics, LOCAL, "x y z")
    if local:
        time_s, north, east, up = local["time_s"], local["x"], local["y"], -local["z"]
        valid = _flag(local, "xy_valid") & _flag(local, "z_valid")
        if _having(topics, LOCAL, "xy_global ref_lat ref_lon ref_alt") and (
            log := _on_earth(name, source, local, valid)
        ):
            return log
        if position := local_series(time_s, east, north, up, valid):
            return VehicleLog(name, [source], position, source)
    for axes in ("position[0] position[1] position[2]", "x y z"):
        if odometry := _having(topics, ODOMETRY, axes):
            x, y, z = (odometry[axis] for axis in axes.split())
            if position := local_series(odometry["time_s"], y, x, -z):
                return VehicleLog(name, [source], position, source)
    if local and (heights := local_series(time_s, np.zeros_like(up), np.zeros_like(up), up, _flag(local, "z_valid"))):
        return VehicleLog(name, [source], heights, source, has_track=False)
    return None


def _on_earth(name: str, source: str, local: Columns, valid: Mask) -> VehicleLog | None:
    """Each sample has its own reference, so the track holds through the estimator's resets."""
    valid = valid & _flag(local, "xy_global")
    has_altitude = _flag(local, "z_global") & np.isfinite(local["ref_alt"])
    datum = Datum.SEA_LEVEL if (valid & has_altitude).any() else Datum.OWN
    if datum is Datum.SEA_LEVEL:
        valid &= has_altitude
    north, east, down = (local[axis].astype(float) for axis in "xyz")
    lat, lon = _reproject(local["ref_lat"], local["ref_lon"], north, east)
    position = earth_series(
        local["time_s"], lat, lon, (local["ref_alt"] if datum is Datum.SEA_LEVEL else 0) - down, valid
    )
    return position and VehicleLog(name, [source], position, EARTH, datum)


def _reproject(ref_lat: Floats, ref_lon: Floats, north: Floats, east: Floats) -> tuple[Floats, Floats]:
    """Along a great circle from the reference. An ellipsoid here would be 0.3 % off what PX4 itself reports."""
    arc, bearing, start = np.hypot(north, east) / _PX4_EARTH_M, np.arctan2(east, north), np.radians(ref_lat)
    lat = np.arcsin(np.sin(start) * np.cos(arc) + np.cos(start) * np.sin(arc) * np.cos(bearing))
    turn = np.arctan2(np.sin(bearing) * np.sin(arc) * np.cos(start), np.cos(arc) - np.sin(start) * np.sin(lat))
    return np.degrees(lat), (ref_lon + np.degrees(turn) + 180) % 360 - 180


def _global_positions(topics: Mapping[str, Columns]) -> Series | None:
    found = _having(topics, GLOBAL, "lat lon alt")
    return (
        earth_series(found["time_s"], found["lat"], found["lon"], found["alt"], _flag(found, "lat_lon_valid"))
        if found
        else None
    )


def _receiver_fixes(topics: Mapping[str, Columns]) -> Series | None:
    """Before 1.15 they are integers."""
    for fields, scales in (("latitude_deg longitude_deg altitude_msl_m", (1, 1, 1)), ("lat lon alt", (1e7, 1e7, 1e3))):
        if found := _having(topics, GNSS, f"{fields} fix_type"):
            lat, lon, height = (found[name] / scale for name, scale in zip(fields.split(), scales, strict=True))
            return earth_series(found["time_s"], lat, lon, height, found["fix_type"] >= _THREE_D_FIX)
    return None


def _attitude(turns: Columns) -> Series | None:
    """From forward, right, down over north, east, down."""
    w, x, y, z = (turns[name] for name in _QUATERNION.split())
    angles = attitude_series(turns["time_s"], x, y, z, w)
    return angles and Series(angles.time_s, angles.values * (1, -1, -1) + (0, 0, math.pi / 2))
