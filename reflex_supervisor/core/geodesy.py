"""Between the site frame (metres east, north and up) and latitude, longitude and sea-level altitude.

East and north lie on the WGS 84 tangent plane at the origin. Up is the altitude minus the origin's, not the distance
from that plane: a flight level keeps its altitude across the site, and a climb changes neither east nor north.
"""

from typing import Any

import numpy as np
import pymap3d
from numpy.typing import NDArray

from reflex_supervisor.core.scenario import Origin, Scenario

Box = tuple[float, float, float, float]  # of the site: west, south, east and north

DEFAULT_ORIGIN = Origin(latitude=47.397742, longitude=8.545594, altitude=488)  # where PX4's simulators start
_EARTH_RADIUS_M = 6_371_000.0


def origin_of(scenario: Scenario) -> Origin:
    """The default is for simulators only: real vehicles need the site's own."""
    return scenario.map.origin or DEFAULT_ORIGIN


def to_site(origin: Origin, latitude: float, longitude: float, altitude_m: float) -> tuple[float, float, float]:
    """East, north and up."""
    east, north = _across(origin, latitude, longitude)
    return float(east), float(north), altitude_m - origin.altitude


def to_global(origin: Origin, east_m: float, north_m: float, up_m: float) -> tuple[float, float, float]:
    """Latitude, longitude and altitude above sea level."""
    latitude, longitude = _in_degrees(origin, east_m, north_m)
    return float(latitude), float(longitude), origin.altitude + up_m


def points_to_site(origin: Origin, degrees: NDArray[np.float64]) -> NDArray[np.float64]:
    """From rows of longitude and latitude, the order of GIS files, to rows of east and north."""
    return np.column_stack(_across(origin, degrees[:, 1], degrees[:, 0]))


def points_to_global(origin: Origin, points: NDArray[np.float64]) -> NDArray[np.float64]:
    """The reverse of `points_to_site`."""
    return np.column_stack(_in_degrees(origin, points[:, 0], points[:, 1])[::-1])


def _across(origin: Origin, latitude: Any, longitude: Any) -> tuple[Any, Any]:
    east, north, _ = pymap3d.geodetic2enu(
        latitude, longitude, origin.altitude, origin.latitude, origin.longitude, origin.altitude
    )
    return east, north


def _in_degrees(origin: Origin, east_m: Any, north_m: Any) -> tuple[Any, Any]:
    drop_m = (east_m**2 + north_m**2) / (2 * _EARTH_RADIUS_M)  # of the Earth's surface below the plane
    latitude, longitude, _ = pymap3d.enu2geodetic(
        east_m, north_m, -drop_m, origin.latitude, origin.longitude, origin.altitude
    )
    return latitude, longitude
