"""Lays the plans' homes, positions, fences and rally points out on one site, and on its ground."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.geodesy import points_to_site, to_global, to_site
from reflex_supervisor.core.input_files import MisplacedError, validate
from reflex_supervisor.core.scenario import Circle, Fence, Origin, Point, Polygon
from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.terrain import Terrain
from reflex_supervisor.plans.plan import GeoPoint, Plan, distance_m

MAX_DISTANCE_M = 40_000  # from the first home
_BORDER_M = 50.0


class Layout:
    """The origin is the site's south-west corner, at the altitude of the lowest home."""

    def __init__(self, plans: Sequence[Plan], other_pads: Sequence[GeoPoint] = ()) -> None:
        self._plans, self._missions = plans, [plan for plan in plans if plan.pad]
        self._pads = [*(plan.pad for plan in plans if plan.pad), *other_pads]
        self.terrain: Terrain | None = None
        self.knows_the_ground = False
        first = self._pads[0]
        visited = [*self._visited(), *((self._missions[0], "--home", pad) for pad in other_pads)]
        fenced = [(plan, "the fence", spot) for plan in plans for area in plan.areas for spot in area.points]
        self._check_distances(visited + fenced)
        altitude = min((pad.altitude for pad in self._pads if pad.altitude is not None), default=0)
        around = Origin(latitude=first.latitude, longitude=first.longitude, altitude=round(altitude, 2))
        points = points_to_site(around, np.array([(spot.longitude, spot.latitude) for *_, spot in visited]))
        west, south = points.min(axis=0) - _BORDER_M
        latitude, longitude, _ = to_global(around, west, south, 0)
        self.origin = Origin(latitude=round(latitude, 7), longitude=round(longitude, 7), altitude=around.altitude)
        self.size: list[float] = np.ceil(np.ptp(points, axis=0) + 2 * _BORDER_M).tolist()

    def _visited(self) -> Iterator[tuple[Plan, str, GeoPoint]]:
        for plan in self._plans:
            yield from [(plan, "home", plan.pad)] if plan.pad else []
            yield from ((plan, place, spot) for place, spot in plan.spots())
            yield from ((plan, "a rally point", spot) for spot in plan.rally_points)

    def _check_distances(self, spots: list[tuple[Plan, str, GeoPoint]]) -> None:
        first = self._missions[0]
        for plan, place, spot in spots:
            if (away_m := distance_m(self._pads[0], spot)) > MAX_DISTANCE_M:
                fix = "check its latitude and longitude"
                if place == "home" or all(distance_m(self._pads[0], own) > MAX_DISTANCE_M for _, own in plan.spots()):
                    fix = "if the home is out of date, say where the drone stands with --home LAT,LON[,ALT]"
                limit = f"the limit is {MAX_DISTANCE_M // 1000} km; {fix}"
                plan.refuse(place, f"lies {away_m / 1000:,.0f} km from the home of {first.source}; {limit}")

    def stand_on(self, file: Path | None, error_m: float | None) -> None:
        """On an elevation file, whose heights then stand for the homes' own; or without one, on level ground."""
        self.knows_the_ground = True
        if file is None:
            return
        from reflex_supervisor.geodata.elevation import ElevationFile, read_terrain
        from reflex_supervisor.geodata.site_files import TERRAIN_BORDER_M

        source = ElevationFile(file=(file,), error=error_m)
        box = (-TERRAIN_BORDER_M, -TERRAIN_BORDER_M, self.size[0] + TERRAIN_BORDER_M, self.size[1] + TERRAIN_BORDER_M)
        self.terrain = read_terrain(source, self.origin, box)
        self._heights = self.terrain.grid()
        lowest_m = round(min(self.ground_at(self.point(pad)) for pad in self._pads), 2)
        self.origin = self.origin.model_copy(update={"altitude": round(self.origin.altitude + lowest_m, 2)})
        others = self.terrain.model_dump(exclude={"heights", "packed"})
        self.terrain = Terrain.packing(self._heights - lowest_m, **others)
        self._heights = self.terrain.grid()

    def point(self, spot: GeoPoint) -> Point:
        east, north, _ = to_site(self.origin, spot.latitude, spot.longitude, 0)
        return round(east, 2), round(north, 2)

    def pad(self, plan: Plan) -> Point:
        assert plan.pad
        return self.point(plan.pad)

    def knows_altitude_of(self, plan: Plan) -> bool:
        return bool(self.terrain or (plan.pad and plan.pad.altitude is not None))

    def ground_at(self, point: Point, plan: Plan | None = None) -> float:
        """Above the origin. Without terrain, the ground is taken to be level with the plan's home."""
        if self.terrain:
            return float(self.ground_beneath(np.array([point]))[0])
        altitude = plan.pad.altitude if plan and plan.pad else None
        return 0.0 if altitude is None else round(altitude - self.origin.altitude, 2)

    def ground_beneath(self, points: Floats) -> Floats:
        if self.terrain is None:
            return np.zeros(len(points))
        heights = self.terrain.heights_at(points, self._heights)
        if np.isnan(heights).any():
            east, north = points[np.isnan(heights).argmax()]
            latitude, longitude, _ = to_global(self.origin, east, north, 0)
            raise InputError(
                f"{self.terrain.source}: has no height at {latitude:.5f}, {longitude:.5f}, where a plan flies; "
                "give --terrain a file that covers it"
            )
        return heights

    def rally_points(self) -> dict[str, Point]:
        points = dict.fromkeys(self.point(spot) for plan in self._plans for spot in plan.rally_points)
        return {f"rally {number}": point for number, point in enumerate(points, 1)}

    def fence(self) -> Fence | None:
        """Every plan's fence holds for every drone."""
        fences = [self._fence_of(plan) for plan in self._plans if plan.areas]
        inclusions = dict.fromkeys(shape for fence in fences for shape in fence.inclusions)
        exclusions = dict.fromkeys(shape for fence in fences for shape in fence.exclusions)
        return Fence(inclusions=tuple(inclusions), exclusions=tuple(exclusions)) if fences else None

    def _fence_of(self, plan: Plan) -> Fence:
        shapes: dict[bool, list[Polygon | Circle]] = {True: [], False: []}
        for area in plan.areas:
            points, source = [self.point(spot) for spot in area.points], f"{plan.source}: the fence"
            shapes[area.inclusion].append(
                validate(Polygon, {"polygon": points}, source)
                if area.radius_m is None
                else validate(Circle, {"centre": points[0], "radius": round(area.radius_m, 2)}, source)
            )
        fence = Fence(inclusions=tuple(shapes[True]), exclusions=tuple(shapes[False]))
        try:
            Geofence(fence)
        except MisplacedError as error:
            raise InputError(f"{plan.source}: {error}") from None
        return fence
