"""Reads the files that a scenario names into it, so that recordings and other machines need none of them."""

import copy
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.geodesy import Box
from reflex_supervisor.core.input_files import Document, Place, Strict, locate, user_path, validate
from reflex_supervisor.core.scenario import Scenario

TERRAIN_BORDER_M = 300.0  # around the site
SHAPES_BORDER_M = 2000.0

_ANY_SHAPE = {"centre": (0, 0), "radius": 1}
_LISTS = (("obstacles",), ("no_landing_areas",), ("fence", "inclusions"), ("fence", "exclusions"))
# What stands in for each file, while the rest of the scenario is checked.
_STAND_INS: dict[str, Any] = {
    "terrain": {"corner": (0, 0), "spacing": 1, "heights": ((0, 0), (0, 0))},
    "image": None,
    "obstacles": _ANY_SHAPE | {"top": 1},
}

Source = TypeVar("Source", bound=Strict)


def scenario_from(data: Any, source: str, document: Document | None = None, folder: Path = Path()) -> Scenario:
    """Validates a scenario as written. Its files' names count from `folder`. Raises InputError."""
    places = _places_of_files(data)
    if not places:
        return validate(Scenario, data, source, document)
    written = copy.deepcopy(data)
    entries = {place: _at(written, place) for place in places}
    for place in places:
        _at(written, place[:-1])[place[-1]] = _STAND_INS.get(str(place[1]), _ANY_SHAPE)
    bare = validate(Scenario, written, source, document)
    if bare.map.origin is None:
        raise InputError(
            f"{locate(source, document, places[0])}: a file needs to know where the site lies; add "
            "`map.origin: {latitude: ..., longitude: ..., altitude: ...}`"
        )
    _Files(bare, entries, source, document, folder).read_into(written["map"])
    return validate(Scenario, written, source, document)


def site_box(scenario: Scenario, border_m: float) -> Box:
    """Around the map's `size` and every place that the scenario names."""
    site = scenario.map
    places = [(0.0, 0.0), site.size, *site.waypoints.values(), *scenario.landing_zones()]
    places += [point for work in (*scenario.drones, *(scenario.jobs or ())) for point in scenario.route_of(work)]
    places += [point for one in scenario.drones if one.corridor for way in one.corridor.alternates for point in way]
    (west, south), (east, north) = np.min(places, axis=0) - border_m, np.max(places, axis=0) + border_m
    return float(west), float(south), float(east), float(north)


def _at(data: Any, place: Place) -> Any:
    for step in place:
        data = data.get(step) if isinstance(data, dict) else data[step] if isinstance(step, int) else None
    return data


def _places_of_files(data: Any) -> list[tuple[str | int, ...]]:
    places: list[tuple[str | int, ...]] = [("map", "terrain"), ("map", "image")]
    for keys in _LISTS:
        if isinstance(entries := _at(data, ("map", *keys)), list):
            places += [("map", *keys, index) for index in range(len(entries))]
    return [place for place in places if isinstance(entry := _at(data, place), dict) and "file" in entry]


class _Files:
    """The readers' libraries are slow to import, so each is imported only by a scenario that needs it."""

    def __init__(
        self, bare: Scenario, entries: dict[Any, Any], source: str, document: Document | None, folder: Path
    ) -> None:
        assert bare.map.origin
        self._bare, self._origin, self._entries = bare, bare.map.origin, entries
        self._source, self._document, self._folder = source, document, folder

    def read_into(self, site: dict[str, Any]) -> None:
        box, terrain = site_box(self._bare, TERRAIN_BORDER_M), self._bare.map.terrain
        if (place := ("map", "terrain")) in self._entries:
            from reflex_supervisor.geodata.elevation import ElevationFile, read_terrain

            site["terrain"] = terrain = read_terrain(self._entry(ElevationFile, place), self._origin, box)
        if (place := ("map", "image")) in self._entries:
            from reflex_supervisor.geodata.imagery import ImageFile, read_backdrop

            site["image"] = read_backdrop(self._entry(ImageFile, place), self._origin, box)
        from reflex_supervisor.geodata.shapes import AreaFile, ObstacleFile, ShapeFile, ShapeReader

        reach = site_box(self._bare, SHAPES_BORDER_M)
        reader, outside = ShapeReader(self._origin, reach), []
        for place in reversed([place for place in self._entries if isinstance(place[-1], int)]):
            match place[-2]:
                case "obstacles":
                    shapes = reader.obstacles(self._entry(ObstacleFile, place), terrain)
                case "no_landing_areas":
                    shapes = reader.areas(self._entry(AreaFile, place))
                case "exclusions":
                    shapes = reader.exclusions(self._entry(ShapeFile, place))
                case _:
                    shapes, gaps = reader.inclusion(self._entry(ShapeFile, place))
                    outside += gaps
            _at(site, place[1:-1])[place[-1] : place[-1] + 1] = shapes
        west, south, east, north = reach
        within = [{"polygon": [(west, south), (east, south), (east, north), (west, north)]}] * reader.has_cropped
        if within or outside:
            fence = site["fence"] = site.get("fence") or {}
            fence["inclusions"] = [*fence.get("inclusions", ()), *within]
            fence["exclusions"] = [*fence.get("exclusions", ()), *outside]

    def _entry(self, kind: type[Source], place: Place) -> Source:
        entry: Any = validate(kind, self._entries[place], locate(self._source, self._document, place))
        if isinstance(entry.file, tuple):
            found: Source = entry.model_copy(update={"file": tuple(map(self._beside, entry.file))})
        else:
            found = entry.model_copy(update={"file": self._beside(entry.file)})
        return found

    def _beside(self, name: Path) -> Path:
        return self._folder / user_path(str(name).replace("\\", "/"))
