"""The geofence that PX4 keeps. It drops any target outside it, so the fleet must know it."""

import contextlib
import math

from mavsdk.plugins import geofence
from pydantic import ValidationError

from reflex_supervisor.core.geodesy import to_global, to_site
from reflex_supervisor.core.scenario import Circle, Fence, Origin, Point, Polygon

_ATTEMPTS = 3  # MAVSDK also retries within each
_SAME_M = 0.1

Shape = Polygon | Circle


def _is_same(shape: Shape, other: Shape) -> bool:
    if isinstance(shape, Circle) and isinstance(other, Circle):
        return math.dist((*shape.centre, shape.radius), (*other.centre, other.radius)) < _SAME_M
    if isinstance(shape, Polygon) and isinstance(other, Polygon) and len(shape.polygon) == len(other.polygon):
        return max(map(math.dist, shape.polygon, other.polygon)) < _SAME_M
    return False


def joined(fence: Fence, other: Fence) -> Fence:
    """Both at once. It equals the first if the other adds nothing."""

    def join(shapes: tuple[Shape, ...], more: tuple[Shape, ...]) -> tuple[Shape, ...]:
        return (*shapes, *(new for new in more if not any(_is_same(new, old) for old in shapes)))

    return Fence(
        inclusions=join(fence.inclusions, other.inclusions), exclusions=join(fence.exclusions, other.exclusions)
    )


def is_same_fence(fence: Fence, other: Fence) -> bool:
    return joined(fence, other) == fence and joined(other, fence) == other


class StoredFence:
    """Both transfers block."""

    def __init__(self, system: object, origin: Origin) -> None:
        self._plugin, self._origin = geofence.Geofence(system), origin

    def read(self) -> Fence | None:
        """None if the vehicle does not give it, or if it lies too far off for the site's frame."""
        for _ in range(_ATTEMPTS):
            with contextlib.suppress(geofence.GeofenceError, ValidationError):
                return self._in_site_frame(self._plugin.download_geofence())
        return None

    def write(self, fence: Fence) -> None:
        """Only reading it back tells whether it worked."""
        shapes = [(shape, geofence.FenceType.INCLUSION) for shape in fence.inclusions]
        shapes += [(shape, geofence.FenceType.EXCLUSION) for shape in fence.exclusions]
        data = geofence.GeofenceData([], [])
        for shape, kind in shapes:
            if isinstance(shape, Circle):
                data.circles.append(geofence.Circle(self._on_earth(shape.centre), shape.radius, kind))
            else:
                data.polygons.append(geofence.Polygon(list(map(self._on_earth, shape.polygon)), kind))
        for _ in range(_ATTEMPTS):
            with contextlib.suppress(geofence.GeofenceError):
                self._plugin.upload_geofence(data)
                return

    def _on_earth(self, point: Point) -> geofence.Point:
        return geofence.Point(*to_global(self._origin, *point, 0)[:2])

    def _in_site_frame(self, data: geofence.GeofenceData) -> Fence:
        def place(point: geofence.Point) -> Point:
            x, y, _ = to_site(self._origin, point.latitude_deg, point.longitude_deg, 0)
            return round(x, 2), round(y, 2)

        shapes: list[tuple[Shape, int]] = [
            *((Polygon(polygon=tuple(map(place, each.points))), each.fence_type) for each in data.polygons),
            *((Circle(centre=place(each.point), radius=each.radius), each.fence_type) for each in data.circles),
        ]
        return Fence(
            inclusions=tuple(shape for shape, kind in shapes if kind == geofence.FenceType.INCLUSION),
            exclusions=tuple(shape for shape, kind in shapes if kind == geofence.FenceType.EXCLUSION),
        )
