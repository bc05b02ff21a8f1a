"""Turns a GIS file's features into a scenario's fence, obstacles or no-landing areas, erring on the safe side."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import shapely
from pydantic import Field

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.geodesy import Box, points_to_global, points_to_site
from reflex_supervisor.core.input_files import Strict, Within, suggest
from reflex_supervisor.core.scenario import Name, Origin
from reflex_supervisor.core.terrain import Altitude, Terrain
from reflex_supervisor.geodata.features import Feature, read_features, single_parts

MOST_CORNERS = 500  # of one polygon in a scenario
SMOOTHING_M = 0.5  # what an outline with many corners gives away, to have fewer
_FEW_CORNERS = 40
_NEIGHBOURHOOD_M = 20_000.0  # a file with nothing this near is the wrong one
_CLOSED_M = 1.0  # a path whose ends are this near is an outline
_LONGEST_SIDE_DEGREES = 0.02  # longer sides curve in the site's frame
_LENGTH = re.compile(r"\s*(-?\d+(?:[.,]\d{1,2}|\.\d+)?)\s*(m|met(?:er|re)s?|ft|feet|')?\s*", re.IGNORECASE)

Written = dict[str, Any]  # a shape, as a scenario has it


class ShapeFile(Strict):
    """An entry of a list of shapes, when it names a file."""

    file: Path
    only: Name | None = Field(default=None, description="the name of the features to take, or of their folder")
    radius: Annotated[float, Within(0.1, 100_000)] | None = Field(default=None, description="around points and lines")


class ObstacleFile(ShapeFile):
    top: Altitude | None = Field(default=None, description="of the features that give no height themselves")
    height: Annotated[float, Within(0, 2000)] | None = Field(default=None, description="the same, above the ground")


class AreaFile(ShapeFile):
    lost_link_may_land: bool = False


class _Outline(NamedTuple):
    feature: Feature
    area: Any  # in the site's frame
    circle: Written | None = None


class ShapeReader:
    """Takes what lies within `reach`, a box of the site. Its methods raise InputError."""

    def __init__(self, origin: Origin, reach: Box) -> None:
        self._origin, self._reach = origin, shapely.box(*reach)
        self.has_cropped = False  # then something beyond `reach` is unknown, and drones must stay within it

    def inclusion(self, source: ShapeFile) -> tuple[list[Written], list[Written]]:
        """The inclusions and exclusions that together keep drones within any of the file's shapes."""
        inside = shapely.union_all([outline.area for outline in self._outlines(source, grows=False)])
        if inside.is_empty:
            raise InputError(f"{source.file}: its fence lies nowhere near the site; check map.origin")
        inside = _smoothed(inside, -SMOOTHING_M)
        if isinstance(inside, shapely.Polygon) and len(inside.exterior.coords) <= MOST_CORNERS:
            around = shapely.Polygon(inside.exterior)
            return _polygons(around), _polygons(around - inside)
        return _polygons(inside.envelope), _polygons(inside.envelope.buffer(1, join_style="mitre") - inside)

    def exclusions(self, source: ShapeFile) -> list[Written]:
        return [shape for outline in self._outlines(source) for shape in _written(outline)]

    def areas(self, source: AreaFile) -> list[Written]:
        return [shape | {"lost_link_may_land": source.lost_link_may_land} for shape in self.exclusions(source)]

    def obstacles(self, source: ObstacleFile, terrain: Terrain | None) -> list[Written]:
        obstacles, grid = [], terrain.grid() if terrain else np.zeros(0)
        for outline in self._outlines(source, needs_all=True):
            beneath = grid[terrain.nodes_around(outline.area.bounds)] if terrain else np.zeros(1)
            if np.isnan(beneath).all():  # drones are kept within the terrain's data
                continue
            top = self._top(source, outline.feature, float(np.nanmax(beneath)))
            obstacles += [shape | {"top": round(top, 2)} for shape in _written(outline)]
        return obstacles

    def _outlines(self, source: ShapeFile, *, grows: bool = True, needs_all: bool = False) -> Iterator[_Outline]:
        """Pins and paths beside polygons are taken for notes, unless they have a radius or the caller `needs_all`."""
        features = _chosen(source)
        shapes = [self._on_site(feature.shape) for feature in features]
        shapes = [shapely.Polygon(shape.coords) if _is_closed(shape) else shape for shape in shapes]
        if not shapely.dwithin(self._reach, shapes, _NEIGHBOURHOOD_M).any():
            longitude, latitude = shapely.get_coordinates(features[0].shape)[0]
            raise InputError(
                f"{source.file}: nothing in it is near the site; it begins at latitude {latitude:.4f}, longitude "
                f"{longitude:.4f}, so check map.origin, and that latitude and longitude are not swapped"
            )
        has_polygons = any(map(_is_area, shapes))
        for feature, shape in zip(features, shapes, strict=True):
            radius_m = None if _is_area(shape) else _metres(source, feature, "radius") or source.radius
            if _is_area(shape):
                area = shapely.make_valid(shape, method="structure", keep_collapsed=True)
                area = area if area.area else area.buffer(SMOOTHING_M, cap_style="square")  # a wall, seen from above
            elif radius_m:
                area = shape.buffer(radius_m / math.cos(math.pi / 16) if grows else radius_m, quad_segs=4)
            elif (has_polygons and not needs_all) or not self._reach.intersects(shape):
                self.has_cropped |= needs_all or not has_polygons
                continue
            else:
                raise InputError(
                    f"{source.file}: {feature.label} is a point or an open path; give `radius`, the metres to take "
                    "around it, or choose other features with `only`"
                )
            if not self._reach.covers(area):
                self.has_cropped, area = self.has_cropped or grows, area & self._reach
            if area.area:
                is_circle = isinstance(shape, shapely.Point) and self._reach.covers(shape)
                circle = {"centre": _rounded(shape)[0], "radius": radius_m} if is_circle else None
                yield _Outline(feature, area, circle)

    def _on_site(self, shape: Any) -> Any:
        """First cut to the site's part of the Earth, as its plane folds the far side back onto it."""
        origin = self._origin
        west, south, east, north = self._reach.buffer(_NEIGHBOURHOOD_M).bounds
        around = points_to_global(origin, np.array([(west, north), (east, north), (west, south), (east, south)]))
        around[:, 0] = _near(around[:, 0], origin.longitude)
        near = shapely.box(*around.min(axis=0), *around.max(axis=0))
        points = shapely.get_coordinates(shape)
        if np.ptp(_near(points[:, 0], origin.longitude)) < 180:  # it may lie across the antimeridian
            points[:, 0] = _near(points[:, 0], origin.longitude)
        shape = shapely.set_coordinates(shapely.force_2d(shape), points)
        if not near.covers(shape):
            outline = shapely.Polygon(points) if isinstance(shape, shapely.LineString) and shape.is_ring else shape
            cut = shapely.make_valid(outline, method="structure") & near
            if cut.is_empty:
                return shapely.Point(1e7, 1e7) if isinstance(shape, shapely.Point) else shapely.box(1e7, 1e7, 2e7, 2e7)
            shape = cut
        shape = shape.segmentize(_LONGEST_SIDE_DEGREES) if shape.length > _LONGEST_SIDE_DEGREES else shape
        return shapely.transform(shape, lambda degrees: points_to_site(origin, degrees))

    def _top(self, source: ObstacleFile, feature: Feature, ground_m: float) -> float:
        altitude_m = float(np.nan_to_num(shapely.get_coordinates(feature.shape, include_z=True)[:, 2]).max())
        mode = str(feature.properties.get("altitudemode", "")).lower()
        if (top_m := _metres(source, feature, "top")) is not None:
            return top_m
        if (height_m := _metres(source, feature, "height")) is not None:
            return ground_m + height_m
        if altitude_m and mode.startswith(("absolute", "relative")):
            return altitude_m + (-self._origin.altitude if mode == "absolute" else ground_m)
        if source.top is not None:
            return source.top
        if source.height is not None:
            return ground_m + source.height
        raise InputError(
            f"{source.file}: {feature.label} does not say how tall it is; give it a `height` property, or give the "
            "scenario's entry a `height` above the ground or a `top` above the origin"
        )


def _chosen(source: ShapeFile) -> list[Feature]:
    features = read_features(source.file)
    if source.only is None:
        return features
    chosen = [feature for feature in features if source.only.casefold() in map(str.casefold, feature.names)]
    if not chosen:
        names = list(dict.fromkeys(name for feature in features for name in feature.names if name))
        raise InputError(f"{source.file}: nothing in it is named '{source.only}'; {suggest(source.only, names)}")
    return chosen


def _near(longitudes: Any, middle: float) -> Any:
    return middle + (longitudes - middle + 180) % 360 - 180


def _is_area(shape: Any) -> bool:
    return bool(shapely.get_dimensions(shape) == 2)


def _is_closed(shape: Any) -> bool:
    if not isinstance(shape, shapely.LineString) or len(shape.coords) < 4:
        return False
    return math.dist(shape.coords[0], shape.coords[-1]) <= _CLOSED_M


def _metres(source: ShapeFile, feature: Feature, key: str) -> float | None:
    if (given := feature.properties.get(key)) is None:
        return None
    if not (match := _LENGTH.fullmatch(str(given))):
        raise InputError(f"{source.file}: {feature.label} has the {key} {str(given)[:40]!r}; write it like 35 or 35 m")
    in_feet = (match[2] or "m")[0].lower() != "m"
    return float(match[1].replace(",", ".")) * (0.3048 if in_feet else 1)


def _smoothed(area: Any, by_m: float) -> Any:
    """Outwards, or inwards if `by_m` is negative."""
    if shapely.get_num_coordinates(area) <= _FEW_CORNERS:
        return area
    simpler = area.simplify(abs(by_m) / 2).buffer(by_m / 2, join_style="mitre", mitre_limit=2)
    return simpler if 0 < shapely.get_num_coordinates(simpler) < shapely.get_num_coordinates(area) else area


def _written(outline: _Outline) -> list[Written]:
    return [outline.circle] if outline.circle else _polygons(_smoothed(outline.area, SMOOTHING_M))


def _polygons(area: Any) -> list[Written]:
    """A scenario's polygons have no holes and few corners, so others are cut in two until they fit."""
    polygons: list[Written] = []
    for part in single_parts(shapely.set_precision(area, 0.01)):
        if not isinstance(part, shapely.Polygon):
            continue
        if not part.interiors and len(part.exterior.coords) <= MOST_CORNERS + 1:
            polygons.append({"polygon": _rounded(part)[:-1]})
            continue
        low, high = np.reshape(part.bounds, (2, 2))
        ring = np.array((part.interiors or [part.exterior])[0].coords)
        axis = int(np.argmax(np.ptp(ring, axis=0)))
        first_high, second_low = high + 1, low - 1
        first_high[axis] = second_low[axis] = round((ring[:, axis].min() + ring[:, axis].max()) / 2, 2)
        for half in shapely.box(*low - 1, *first_high), shapely.box(*second_low, *high + 1):
            polygons += _polygons(part & half)
    return polygons


def _rounded(shape: Any) -> list[list[float]]:
    points: list[list[float]] = shapely.get_coordinates(shape).round(2).tolist()
    return points
