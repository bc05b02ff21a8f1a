"""What one vehicle's log holds, whatever its format. Axes and angles are those of the fleet's state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np
from scipy.spatial.transform import Rotation

from reflex_supervisor.core.geodesy import points_to_global, points_to_site
from reflex_supervisor.core.scenario import Origin
from reflex_supervisor.core.table import Floats, Mask
from reflex_supervisor.logs.series import Series, within

UTC = "UTC"
EARTH = "earth"
LEAST_UTC_S, MOST_UTC_S = 1e9, 4e9  # 2001 and 2096: a clock outside these was never set

_SERIES = ("position", "velocity", "sigma", "attitude", "battery", "airborne", "mode")
_SPIKE_M, _SPIKE_DEGREES = 300.0, 0.003
_FARTHEST_M = 100_000.0
_AGREES_M = 3.0


class Datum(StrEnum):
    SEA_LEVEL = "sea level"
    ELLIPSOID = "the ellipsoid"
    OWN = "its own zero"


@dataclass
class VehicleLog:
    name: str
    sources: list[str]  # files, with the topic where a file has several
    position: Series  # latitude, longitude and height in the frame EARTH; else x, y and z
    frame: str  # logs with the same frame share an origin
    datum: Datum = Datum.OWN
    clock: str = UTC  # logs with the same clock share a time
    clock_source: str = ""
    identity: str | None = None  # the same in each log of one vehicle
    has_track: bool = True  # else only its height is known
    velocity: Series | None = None
    sigma: Series | None = None  # horizontal and vertical
    attitude: Series | None = None  # roll, pitch and yaw
    battery: Series | None = None  # 0 to 100
    airborne: Series | None = None
    mode: Series | None = None  # Mode, as it would be in the air
    notes: list[str] = field(default_factory=list)  # what was assumed
    problems: list[str] = field(default_factory=list)  # what was lost

    @property
    def start_s(self) -> float:
        return float(self.position.time_s[0])

    @property
    def end_s(self) -> float:
        return float(self.position.time_s[-1])

    def retime(self, new_time: Callable[[Floats], Floats]) -> None:
        for name in _SERIES:
            if series := getattr(self, name):
                setattr(self, name, Series(new_time(series.time_s), series.values))

    def move(self, offset: Floats) -> None:
        self.position = Series(self.position.time_s, self.position.values + offset)

    def start_on_ground(self) -> Floats:
        """Its first position, at the height of the ground: where it first stood, or else the lowest that it was."""
        time_s, places = self.position
        standing = np.flatnonzero(self.airborne.held_at(time_s)[:, 0] == 0) if self.airborne else [0]
        return np.array([*places[0, :2], places[standing[0], 2] if len(standing) else places[:, 2].min()])


def joined(parts: Sequence[VehicleLog]) -> VehicleLog:
    """One vehicle's logs, as PX4 writes one for each flight."""
    lists = {
        name: list(dict.fromkeys(item for part in parts for item in getattr(part, name)))
        for name in ("sources", "notes", "problems")
    }
    series = {name: Series.joined([getattr(part, name) for part in parts]) for name in _SERIES}
    return replace(parts[0], **lists, **series)  # type: ignore[arg-type]


def local_series(time_s: Floats, x: Floats, y: Floats, z: Floats, valid: Mask | bool = True) -> Series | None:
    near = (abs(x) < _FARTHEST_M) & (abs(y) < _FARTHEST_M) & (abs(z) < _FARTHEST_M)
    series = Series.of(time_s, (x, y, z), valid & near)
    return series and series.without_spikes([_SPIKE_M] * 3)


def earth_series(time_s: Floats, lat: Floats, lon: Floats, height: Floats, valid: Mask | bool = True) -> Series | None:
    """A receiver without a fix often reports 0, 0."""
    on_earth = (abs(lat) <= 90) & (abs(lon) <= 180) & ((lat != 0) | (lon != 0)) & (height > -1000) & (height < 10_000)
    series = Series.of(time_s, (lat, lon, height), valid & on_earth)
    return series and series.without_spikes((_SPIKE_DEGREES, 10 * _SPIKE_DEGREES, _SPIKE_M))


def attitude_series(time_s: Floats, x: Floats, y: Floats, z: Floats, w: Floats) -> Series | None:
    """From quaternions. One that never leaves the identity was not measured."""
    turns = Series.of(time_s, (x, y, z, w), abs(np.hypot(np.hypot(x, y), np.hypot(z, w)) - 1) < 0.1)
    if not turns or not turns.values[:, :3].any():
        return None
    return Series(turns.time_s, Rotation.from_quat(turns.values).as_euler("xyz"))


def all_to_site(origin: Origin, fixes: Floats) -> Floats:
    return np.column_stack((points_to_site(origin, fixes[:, 1::-1]), fixes[:, 2] - origin.altitude))


def anchored(local: Series, fixes: Series) -> Series:
    """The smoother local track, moved onto the Earth, if it has the shape of the fixes. Otherwise the fixes."""
    origin = Origin(latitude=fixes.values[0, 0], longitude=fixes.values[0, 1], altitude=fixes.values[0, 2])
    both = within(local.spans(), fixes.time_s)
    if both.mean() < 0.5:
        return fixes
    offsets = all_to_site(origin, fixes.values[both]) - local.at(fixes.time_s[both])
    offset = np.median(offsets, axis=0)
    if np.percentile(np.hypot(*(offsets - offset)[:, :2].T), 90) > _AGREES_M:
        return fixes
    places = local.values + offset
    return Series(
        local.time_s, np.column_stack((points_to_global(origin, places)[:, ::-1], places[:, 2] + origin.altitude))
    )
