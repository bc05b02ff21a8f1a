"""The site and the fleet as markers for RViz and Foxglove, in the `map` frame."""

import math
from collections.abc import Iterable, Sequence

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from reflex_supervisor.core.frames import FleetState, Outlines
from reflex_supervisor.core.scenario import Circle, Polygon, Scenario
from reflex_supervisor.core.vocabulary import ZONE_RADIUS_M, Mode

MAP_FRAME = "map"

Place = Sequence[float]
Colour = tuple[float, float, float, float]

_WHITE, _GREY = (1.0, 1.0, 1.0, 1.0), (0.6, 0.6, 0.6, 0.6)
_BLUE, _GREEN = (0.35, 0.7, 0.9, 1.0), (0.0, 0.62, 0.45, 1.0)
_AMBER, _RED = (0.9, 0.62, 0.0, 1.0), (0.84, 0.25, 0.0, 1.0)
_LIFETIME = Duration(sec=2)  # a silent fleet disappears instead of seeming to hover
_MOST_LABELS = 200


def site_markers(scenario: Scenario) -> MarkerArray:
    site, height = scenario.map, scenario.cruise_altitude
    zone = (2 * ZONE_RADIUS_M, 2 * ZONE_RADIUS_M, 0.2)
    waypoints = {name: (*place, height) for name, place in site.waypoints.items()}
    sites = {name: (*place, 0) for name, place in site.landing_sites.items()}
    winds = [_rectangle(*wind.corners) for wind in site.wind_zones]
    shapes = (*site.fence.inclusions, *site.fence.exclusions) if site.fence else ()
    names = list((waypoints | sites).items())[:_MOST_LABELS]
    markers = [
        _many("pads", Marker.CUBE_LIST, zone, _GREY, [(*drone.pad, 0) for drone in scenario.drones]),
        _many("landing sites", Marker.CUBE_LIST, zone, _GREEN, sites.values()),
        _many("waypoints", Marker.SPHERE_LIST, (3, 3, 3), _GREY, waypoints.values()),
        _lines("wind", _AMBER, [edge for ring in winds for edge in _edges(ring, 0)]),
        _lines("fence", _RED, [edge for shape in shapes for edge in _cage(_ring(shape), 0, site.ceiling)]),
        *(_label("names", index, name, place) for index, (name, place) in enumerate(names)),
    ]
    return MarkerArray(markers=[marker for marker in markers if marker.points or marker.text])


def fleet_markers(names: Sequence[str], state: FleetState, outlines: Outlines | None) -> MarkerArray:
    located = [(index, row) for index, row in enumerate(state.rows) if row.time_s >= 0]
    markers = [_many("drones", Marker.SPHERE_LIST, (4, 4, 4), _BLUE, [(row.x, row.y, row.z) for _, row in located])]
    for index, row in located[:_MOST_LABELS]:
        battery = f"{row.battery:.0f}%" if row.battery >= 0 else "?"
        text = f"{names[index]} {Mode(int(row.mode)).name} {battery}"
        markers.append(_label("labels", index, text, (row.x, row.y, row.z)))
    if outlines:
        flying = (row for row, airborne in zip(outlines.matrix.tolist(), state.airborne, strict=True) if airborne)
        cages = [edge for bottom, top, *reach in flying for edge in _cage(_octagon(reach), bottom, top)]
        markers.append(_lines("reserved volumes", _BLUE, cages))
    for marker in markers:
        marker.lifetime = _LIFETIME
    return MarkerArray(markers=[marker for marker in markers if marker.points or marker.text])


def _marker(group: str, kind: int, size: Place, colour: Colour) -> Marker:
    (x, y, z), (r, g, b, a) = map(float, size), colour
    marker = Marker(ns=group, type=kind, scale=Vector3(x=x, y=y, z=z), color=ColorRGBA(r=r, g=g, b=b, a=a))
    marker.header.frame_id = MAP_FRAME
    return marker


def _point(place: Place) -> Point:
    return Point(x=float(place[0]), y=float(place[1]), z=float(place[2]))


def _many(group: str, kind: int, size: Place, colour: Colour, places: Iterable[Place]) -> Marker:
    marker = _marker(group, kind, size, colour)
    marker.points = [_point(place) for place in places]
    return marker


def _lines(group: str, colour: Colour, edges: list[tuple[Place, Place]]) -> Marker:
    return _many(group, Marker.LINE_LIST, (0.4, 0, 0), colour, (end for edge in edges for end in edge))


def _label(group: str, index: int, text: str, place: Place) -> Marker:
    marker = _marker(group, Marker.TEXT_VIEW_FACING, (0, 0, 5), _WHITE)
    marker.id, marker.text, marker.pose.position = index, text, _point((place[0], place[1], place[2] + 6))
    return marker


def _edges(ring: Sequence[Place], height: float) -> list[tuple[Place, Place]]:
    return [((*ring[index - 1], height), (*corner, height)) for index, corner in enumerate(ring)]


def _cage(ring: Sequence[Place], bottom: float, top: float) -> list[tuple[Place, Place]]:
    return _edges(ring, bottom) + _edges(ring, top)


def _rectangle(first: Place, second: Place) -> list[Place]:
    return [first, (second[0], first[1]), second, (first[0], second[1])]


def _ring(shape: Polygon | Circle) -> Sequence[Place]:
    if isinstance(shape, Polygon):
        return shape.polygon
    (x, y), angles = shape.centre, [math.tau * step / 48 for step in range(48)]
    return [(x + shape.radius * math.cos(angle), y + shape.radius * math.sin(angle)) for angle in angles]


def _octagon(reach: Sequence[float]) -> list[Place]:
    """Where the bounding lines of neighbouring compass points cross."""
    corners: list[Place] = []
    for index in range(8):
        along, angle = reach[index], math.tau * index / 8
        across = math.sqrt(2) * reach[(index + 1) % 8] - along
        cos, sin = math.cos(angle), math.sin(angle)
        corners.append((along * cos - across * sin, along * sin + across * cos))
    return corners
