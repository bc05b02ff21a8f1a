"""Builds ground stations' files from positions in metres east and north of HOME."""

import json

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
    return item(16, (east, north), altitude, **keys)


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


def import_texts(folder, *texts, **choices):
    paths = [folder / f"{name}.plan" for name in "abc"[: len(texts)]]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return import_plans(paths, "site", Choices(**choices))


def from_first_pad(scenario, points):
    east, north = scenario.drones[0].pad
    return [(round(x - east), round(y - north)) for x, y in points]


def flown(imported, index=0):
    """East, north and height of each waypoint."""
    scenario = imported.scenario
    drone = scenario.drones[index]
    points = from_first_pad(scenario, scenario.route_of(drone))
    return [(*point, height) for point, height in zip(points, drone.heights, strict=True)]


def ignored(imported):
    return [entry["what"] for entry in imported.ignored]
