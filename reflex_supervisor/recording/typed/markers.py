"""The site and the fleet as markers for RViz and Foxglove, in the `map` frame."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.frames import NEVER_S, FleetState, Outlines
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Circle, Drone, Obstacle, Polygon, Scenario
from reflex_supervisor.core.terrain import Terrain
from reflex_supervisor.core.vocabulary import ZONE_RADIUS_M, Mode
from reflex_supervisor.recording.typed import messages as ros
from reflex_supervisor.recording.typed.messages import Marker, RosMessage
from reflex_supervisor.recording.typed.names import MAP_FRAME

Place = Sequence[float]
HeightAt = Callable[[float, float], float]
Colour = tuple[float, float, float, float]

_WHITE, _GREY = (1.0, 1.0, 1.0, 1.0), (0.6, 0.6, 0.6, 0.6)
_BLUE, _GREEN = (0.35, 0.7, 0.9, 1.0), (0.0, 0.62, 0.45, 1.0)
_AMBER, _RED = (0.9, 0.62, 0.0, 1.0), (0.84, 0.25, 0.0, 1.0)
_FOR_EVER, _LIFETIME = ros.Duration(0, 0), ros.Duration(2, 0)  # a silent fleet disappears instead of seeming to hover
_MOST_LABELS = 200
_MESH_LINES = 50  # each way across the terrain
_TALLEST_CONTACT_M = 100.0  # above and below its centre, as drawn
_NO_BYTES = np.zeros(0, np.uint8)


def site_markers(stamp: RosMessage, info: RunInfo) -> RosMessage:
    scenario, ground = info.scenario, Airspace(info).height_at
    site, height = scenario.map, scenario.cruise_altitude
    zone = (2 * ZONE_RADIUS_M, 2 * ZONE_RADIUS_M, 0.2)
    waypoints = {name: (*place, ground(*place) + height) for name, place in site.waypoints.items()}
    sites = {name: (*place, ground(*place)) for name, place in site.landing_sites.items()}
    winds = [_rectangle(*wind.corners) for wind in site.wind_zones]
    shapes = (*site.fence.inclusions, *site.fence.exclusions) if site.fence else ()
    names = list((waypoints | sites).items())[:_MOST_LABELS]
    markers = [
        _many("pads", Marker.CUBE_LIST, zone, _GREY, [(*drone.pad, ground(*drone.pad)) for drone in scenario.drones]),
        _many("landing sites", Marker.CUBE_LIST, zone, _GREEN, sites.values()),
        _many("waypoints", Marker.SPHERE_LIST, (3, 3, 3), _GREY, waypoints.values()),
        _lines("wind", _AMBER, [edge for ring in winds for edge in _on_ground(ground, ring)]),
        _lines(
            "fence",
            _RED,
            [edge for shape in shapes for up in (0, site.ceiling) for edge in _on_ground(ground, _ring(shape), up)],
        ),
        _lines(
            "missions",
            _GREY,
            [leg for drone in scenario.drones[:_MOST_LABELS] for leg in _legs(scenario, drone, ground)],
        ),
        _lines("terrain", _GREY, _mesh(site.terrain) if site.terrain else []),
        _lines("obstacles", _RED, [edge for one in site.obstacles for edge in _column(ground, one)]),
        _lines(
            "no landing", _AMBER, [edge for one in site.no_landing_areas for edge in _on_ground(ground, _ring(one))]
        ),
        *(_label("names", index, name, place) for index, (name, place) in enumerate(names)),
    ]
    return _array(markers, stamp, _FOR_EVER)


def fleet_markers(stamp: RosMessage, names: Sequence[str], state: FleetState, outlines: Outlines | None) -> RosMessage:
    located = [(index, row) for index, row in enumerate(state.rows) if row.time_s != NEVER_S]
    markers = [_many("drones", Marker.SPHERE_LIST, (4, 4, 4), _BLUE, [(row.x, row.y, row.z) for _, row in located])]
    for index, row in located[:_MOST_LABELS]:
        battery = f"{row.battery:.0f}%" if row.battery >= 0 else "?"
        text = f"{names[index]} {Mode(int(row.mode)).name} {battery}"
        markers.append(_label("labels", index, text, (row.x, row.y, row.z)))
    if outlines:
        flying = (row for row, airborne in zip(outlines.matrix.tolist(), state.airborne, strict=True) if airborne)
        cages = [edge for bottom, top, *reach in flying for edge in _cage(_octagon(reach), bottom, top)]
        markers.append(_lines("reserved volumes", _BLUE, cages))
    columns = [
        _cage(_circle((row.x, row.y), row.radius, 12), max(0, row.z - reach_m), row.z + reach_m)
        for row in state.contacts.rows
        for reach_m in [min(row.half_height, _TALLEST_CONTACT_M)]
    ]
    markers.append(_lines("contacts", _AMBER, [edge for column in columns for edge in column]))
    return _array(markers, stamp, _LIFETIME)


def _array(markers: list[RosMessage], stamp: RosMessage, lifetime: RosMessage) -> RosMessage:
    for marker in markers:
        marker.header, marker.lifetime = ros.RosHeader(stamp, MAP_FRAME), lifetime
    return ros.MarkerArray([marker for marker in markers if marker.points or marker.text])


def _marker(group: str, kind: int, size: Place, colour: Colour) -> RosMessage:
    """`_array` gives it a header and a lifetime."""
    return Marker(
        header=None,
        ns=group,
        id=0,
        type=kind,
        action=Marker.ADD,
        pose=ros.Pose(_point((0, 0, 0)), ros.LEVEL),
        scale=ros.Vector3(*map(float, size)),
        color=ros.ColorRGBA(*colour),
        lifetime=None,
        frame_locked=False,
        points=[],
        colors=[],
        texture_resource="",
        texture=ros.CompressedImage(ros.RosHeader(ros.stamp_at(0), ""), "", _NO_BYTES),
        uv_coordinates=[],
        text="",
        mesh_resource="",
        mesh_file=ros.MeshFile("", _NO_BYTES),
        mesh_use_embedded_materials=False,
    )


def _point(place: Place) -> RosMessage:
    return ros.Point(*place)


def _many(group: str, kind: int, size: Place, colour: Colour, places: Iterable[Place]) -> RosMessage:
    marker = _marker(group, kind, size, colour)
    marker.points = [_point(place) for place in places]
    return marker


def _lines(group: str, colour: Colour, edges: list[tuple[Place, Place]]) -> RosMessage:
    return _many(group, Marker.LINE_LIST, (0.4, 0, 0), colour, (end for edge in edges for end in edge))


def _label(group: str, index: int, text: str, place: Place) -> RosMessage:
    marker = _marker(group, Marker.TEXT_VIEW_FACING, (0, 0, 5), _WHITE)
    marker.id, marker.text, marker.pose.position = index, text, _point((place[0], place[1], place[2] + 6))
    return marker


def _edges(ring: Sequence[Place], height: float) -> list[tuple[Place, Place]]:
    return [((*ring[index - 1], height), (*corner, height)) for index, corner in enumerate(ring)]


def _cage(ring: Sequence[Place], bottom: float, top: float) -> list[tuple[Place, Place]]:
    return _edges(ring, bottom) + _edges(ring, top)


def _on_ground(ground: HeightAt, ring: Sequence[Place], up_m: float = 0) -> list[tuple[Place, Place]]:
    corners = [(*corner, ground(*corner) + up_m) for corner in ring]
    return [(corners[index - 1], corner) for index, corner in enumerate(corners)]


def _column(ground: HeightAt, obstacle: Obstacle) -> list[tuple[Place, Place]]:
    base = _on_ground(ground, _ring(obstacle))
    return [*base, *_edges(_ring(obstacle), obstacle.top), *((foot, (*foot[:2], obstacle.top)) for foot, _ in base)]


def _legs(scenario: Scenario, drone: Drone, ground: HeightAt) -> list[tuple[Place, Place]]:
    steps = zip(scenario.route_of(drone), scenario.steps_of(drone), strict=True)
    places = [
        (*to, ground(*to) + (step.above_ground or 0) if step.height is None else step.height) for to, step in steps
    ]
    return list(itertools.pairwise(places))


def _mesh(terrain: Terrain) -> list[tuple[Place, Place]]:
    heights = terrain.grid()
    step = math.ceil(max(heights.shape) / _MESH_LINES)
    north, east = np.mgrid[: heights.shape[0] : step, : heights.shape[1] : step] * terrain.spacing
    nodes = np.dstack((east + terrain.corner[0], north + terrain.corner[1], heights[::step, ::step]))
    lines = (*nodes.tolist(), *nodes.swapaxes(0, 1).tolist())
    return [
        (one, other) for line in lines for one, other in itertools.pairwise(line) if math.isfinite(one[2] + other[2])
    ]


def _rectangle(first: Place, second: Place) -> list[Place]:
    return [first, (second[0], first[1]), second, (first[0], second[1])]


def _ring(shape: Polygon | Circle) -> Sequence[Place]:
    return shape.polygon if isinstance(shape, Polygon) else _circle(shape.centre, shape.radius, 48)


def _circle(centre: Place, radius: float, corners: int) -> list[Place]:
    angles = [math.tau * step / corners for step in range(corners)]
    return [(centre[0] + radius * math.cos(angle), centre[1] + radius * math.sin(angle)) for angle in angles]


def _octagon(reach: Sequence[float]) -> list[Place]:
    """Where the bounding lines of neighbouring compass points cross."""
    corners: list[Place] = []
    for index in range(8):
        along, angle = reach[index], math.tau * index / 8
        across = math.sqrt(2) * reach[(index + 1) % 8] - along
        cos, sin = math.cos(angle), math.sin(angle)
        corners.append((along * cos - across * sin, along * sin + across * cos))
    return corners
