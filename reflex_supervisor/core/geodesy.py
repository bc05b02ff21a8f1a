"""Between the site frame (metres east, north and up) and latitude, longitude and sea-level altitude.

East and north lie on the WGS 84 tangent plane at the origin. Up is the altitude minus the origin's, not the distance
from that plane: a flight level keeps its altitude across the site, and a climb changes neither east nor north.
"""

import pymap3d

from reflex_supervisor.core.scenario import Origin, Scenario

DEFAULT_ORIGIN = Origin(latitude=47.397742, longitude=8.545594, altitude=488)  # where PX4's simulators start
_EARTH_RADIUS_M = 6_371_000.0


def origin_of(scenario: Scenario) -> Origin:
    """The default is for simulators only: real vehicles need the site's own."""
    return scenario.map.origin or DEFAULT_ORIGIN


def to_site(origin: Origin, latitude: float, longitude: float, altitude_m: float) -> tuple[float, float, float]:
    """East, north and up."""
    east, north, _ = pymap3d.geodetic2enu(
        latitude, longitude, origin.altitude, origin.latitude, origin.longitude, origin.altitude
    )
    return float(east), float(north), altitude_m - origin.altitude


def to_global(origin: Origin, east_m: float, north_m: float, up_m: float) -> tuple[float, float, float]:
    """Latitude, longitude and altitude above sea level."""
    drop_m = (east_m**2 + north_m**2) / (2 * _EARTH_RADIUS_M)  # of the Earth's surface below the plane
    latitude, longitude, _ = pymap3d.enu2geodetic(
        east_m, north_m, -drop_m, origin.latitude, origin.longitude, origin.altitude
    )
    return float(latitude), float(longitude), origin.altitude + up_m
