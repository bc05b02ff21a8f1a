"""Builds ground stations' files from positions in metres east and north of HOME."""

import json

import numpy as np

from reflex_supervisor.core.geodesy import to_global
from reflex_supervisor.core.scenario import Origin
from reflex_supervisor.plans.importer import Choices, import_plans

HOME = Origin(latitude=46.9, longitude=7.4, altitude=488)


def degrees(east, north):
    return list(to_global(HOME, east, north, 0)[:2])


def item(command, at=None, altitude=0, frame=3, params=(0, 0, 0, None), **keys):
    position = degrees(*at) if at else [0, 0]
    return {"type": "SimpleItem", "command": command, "frame": frame, "params": [*params, *position, altitude], **keys}


def waypoint(east, north, altitude=40, **keys):
    return item(16, (east, north), altitude, **keys) | {"at": (east, north)}


def pattern(kind, items):
    return {"type": "ComplexItem", "complexItemType": kind, "TransectStyleComplexItem": {"Items": items}}


def polygon(*corners, inclusion=True):
    return {"inclusion": inclusion, "polygon": [degrees(*corner) for corner in corners]}


def circle(centre, radius, inclusion=True):
    return {"inclusion": inclusion, "circle": {"center": degrees(*centre), "radius": radius}}


def plan_text(items, home=(0, 0), home_altitude=HOME.altitude, fence=None, rally=(), **mission):
    planned_home = [*(degrees(*home) if home else (0, 0)), home_altitude]
    content = {
        "fileType": "Plan",
        "version": 1,
        "mission": {"version": 2, "firmwareType": 12, "plannedHomePosition": planned_home, "items": items, **mission},
        "geoFence": fence or {},
        "rallyPoints": {"version": 2, "points": [[*degrees(*point), 0] for point in rally]},
    }
    return json.dumps(content, indent=2)


def waypoint_text(items):
    rows = [[0, 1, 0, 16, 0, 0, 0, 0, *degrees(0, 0), HOME.altitude, 1]]
    for index, entry in enumerate(items, 1):
        rows.append([index, 0, entry["frame"], entry["command"], *(value or 0 for value in entry["params"]), 1])
    return "QGC WPL 110\n" + "".join("\t".join(map(str, row)) + "\n" for row in rows)


def import_texts(folder, *texts, fences=(), **choices):
    paths = [folder / f"{name}.plan" for name in "abc"[: len(texts)]]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return import_plans([*paths, *fences], "site", Choices(**choices))


def from_first_pad(scenario, points):
    east, north = scenario.drones[0].pad
    return [(round(x - east), round(y - north)) for x, y in points]


def flown(imported, index=0):
    """East, north and height of each step after the climb over the pad."""
    steps = steps_of(imported, index)[1:]
    points = from_first_pad(imported.scenario, [step.to for step in steps])
    return [(*point, step.height) for point, step in zip(points, steps, strict=True)]


def steps_of(imported, index=0):
    return imported.scenario.steps_of(imported.scenario.drones[index])


def survey(lines, length_m, gap_m=25, height_m=40, spacing_m=20, corner=(60, 60)):
    """Lines that run north and south, with the camera on along each."""
    items = []
    for line in range(lines):
        start, end = [waypoint(corner[0] + gap_m * line, corner[1] + north, height_m) for north in (0, length_m)][
            :: (-1) ** line
        ]
        items += [start, item(206, frame=2, params=(spacing_m, 0, 1, 0)), end, item(206, frame=2, params=(0, 0, 0, 0))]
    return items


def write_terrain(path, height_at, home=HOME, reach_m=1000):
    """A GeoTIFF around a home; `height_at(east, north)` counts from it."""
    import rasterio

    axis = np.arange(-reach_m, reach_m + 1, 5.0)
    heights = home.altitude + np.broadcast_to(height_at(*np.meshgrid(axis, axis[::-1])), (len(axis), len(axis)))
    crs = f"+proj=aeqd +lat_0={home.latitude} +lon_0={home.longitude} +datum=WGS84 +units=m"
    placing = rasterio.Affine(5, 0, -reach_m - 2.5, 0, -5, reach_m + 2.5)
    with rasterio.open(path, "w", "GTiff", len(axis), len(axis), 1, crs, placing, "float32") as file:
        file.write(heights.astype("float32"), 1)
    return path


def ignored(imported):
    return [entry["what"] for entry in imported.ignored]
