"""The site's terrain and picture, as the page draws them. It asks once for each run."""

import base64
import io
from typing import Any

from reflex_supervisor.core.scenario import Scenario, Site
from reflex_supervisor.dashboard.archive import Json

_DRAWN_APART: Any = {"map": {"terrain": {"heights", "packed"}, "image": {"webp"}}}


def without_rasters(scenario: Scenario) -> Json:
    return scenario.model_dump(mode="json", exclude=_DRAWN_APART)


def ground_view(site: Site) -> Json:
    """`pictures` go from the bottom up; each has its box as west, south, east and north, and its file in base 64."""
    from PIL import Image

    from reflex_supervisor.analysis import relief

    view: Json = {"pictures": [], "contours": []}
    if terrain := site.terrain:
        Image.fromarray(relief.shaded(terrain)).save(file := io.BytesIO(), "PNG", compress_level=1)
        view["pictures"].append(
            {"box": relief.picture_box(terrain), "file": base64.b64encode(file.getvalue()).decode()}
        )
        (heights, spacing), (step_m, lines) = relief.thinned(terrain), relief.contours(terrain)
        view |= {"corner": terrain.corner, "spacing": spacing, "heights": heights.round(1).tolist()}
        view |= {"contour_m": step_m, "contours": [line.round(1).tolist() for line in lines]}
    if image := site.image:
        view["pictures"].append({"box": image.bounds, "file": "".join(image.webp), "is_photo": True})
    return view
