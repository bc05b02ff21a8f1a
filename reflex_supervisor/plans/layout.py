"""Lays the plans' routes, fences and rally points out on one site."""

from collections.abc import Sequence

import numpy as np

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.geodesy import to_global, to_site
from reflex_supervisor.core.input_files import MisplacedError, validate
from reflex_supervisor.core.scenario import Circle, Fence, Origin, Point, Polygon
from reflex_supervisor.plans.plan import GeoPoint, Plan
from reflex_supervisor.plans.route import Route, distance_m

MAX_DISTANCE_M = 40_000  # from the first home
_BORDER_M = 50.0


class Layout:
    """The origin is the site's south-west corner, at the altitude of the lowest home."""

    def __init__(self, plans: Sequence[Plan], routes: Sequence[tuple[Plan, Route]]) -> None:
        self._plans, first = plans, routes[0][1].home
        visited = [
            *((plan, "home", route.home) for plan, route in routes),
            *((plan, stop.place, stop.spot) for plan, route in routes for stop in route.stops),
            *((plan, "a rally point", spot) for plan in plans for spot in plan.rally_points),
        ]
        fenced = [(plan, "the fence", spot) for plan in plans for area in plan.areas for spot in area.points]
        for plan, place, spot in visited + fenced:
            if (away_m := distance_m(first, spot)) > MAX_DISTANCE_M:
                limit = f"the limit is {MAX_DISTANCE_M // 1000} km, so check its latitude and longitude"
                plan.refuse(place, f"lies {away_m / 1000:,.0f} km from the home of {routes[0][0].source}; {limit}")
        altitude = min((route.home.altitude for _, route in routes if route.home.altitude is not None), default=0)
        self.origin = Origin(latitude=first.latitude, longitude=first.longitude, altitude=round(altitude, 2))
        points = np.array([self.point(spot) for *_, spot in visited])
        west, south = points.min(axis=0) - _BORDER_M
        latitude, longitude, _ = to_global(self.origin, west, south, 0)
        self.origin = Origin(latitude=round(latitude, 7), longitude=round(longitude, 7), altitude=self.origin.altitude)
        self.size: list[float] = np.ceil(np.ptp(points, axis=0) + 2 * _BORDER_M).tolist()

    def point(self, spot: GeoPoint) -> Point:
        east, north, _ = to_site(self.origin, spot.latitude, spot.longitude, 0)
        return round(east, 2), round(north, 2)

    def ground_m(self, route: Route) -> float:
        """The height of a route's home."""
        return 0 if route.home.altitude is None else route.home.altitude - self.origin.altitude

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
