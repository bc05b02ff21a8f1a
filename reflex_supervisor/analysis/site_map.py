"""Draws a scenario's site, for tracks to be laid on."""

import io

import numpy as np
from matplotlib import patches, patheffects
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from PIL import Image

from reflex_supervisor.analysis import charts, relief
from reflex_supervisor.core.scenario import Circle, Point, Polygon, Scenario, Site

LABELS_UP_TO = 40

_HALO = [patheffects.withStroke(linewidth=2.5, foreground="white")]


def site_figure(scenario: Scenario) -> tuple[Figure, Axes]:
    site = scenario.map
    pads = {drone.name: drone.pad for drone in scenario.drones}
    stops = [point for drone in scenario.drones for point in scenario.route_of(drone)]
    width, height = np.ptp([*site.waypoints.values(), *pads.values(), *stops], axis=0) + 60
    figure = Figure((9, float(np.clip(8.3 * height / width, 2.5, 7.5)) + 0.9))
    axes = figure.add_subplot(xlabel="east, m", ylabel="north, m")
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.07)
    axes.grid(False)
    _draw_ground(axes, site)
    for wind in site.wind_zones:
        (west, south), (east, north) = np.sort(wind.corners, axis=0)
        axes.add_patch(patches.Rectangle((west, south), east - west, north - south, color="#c9dff380", zorder=0))
        if len(site.wind_zones) <= LABELS_UP_TO / 10:
            _label(axes, "wind", (west, north), (16, -12), charts.BLUE)
    for shape in (*site.fence.inclusions, *site.fence.exclusions) if site.fence else ():
        fence = _patch_of(shape)
        fence.set(fill=False, edgecolor=charts.RED, linestyle="--")
        axes.add_artist(fence)  # not add_patch: a wide fence must not shrink the flight to a dot
    for contact in scenario.contacts.contacts if scenario.contacts else ():  # where each starts, and its first 10 s
        axes.add_artist(patches.Circle(contact.position, contact.radius, color="#e6e2da", zorder=0))
        axes.arrow(*contact.position, *np.multiply(contact.velocity, 10), head_width=5, color="#b5ad9e", zorder=0)
    for places, marker, offset in ((site.waypoints, "o", 7), (site.landing_sites, "D", -14), (pads, "s", -14)):
        few = len(places) <= LABELS_UP_TO
        if places:
            x, y = np.transpose(list(places.values()))
            axes.scatter(x, y, 26 if few else 3, "white", marker=marker, edgecolors=charts.INK, lw=0.8, zorder=4)
        for name, point in places.items() if few else ():
            _label(axes, name, point, (0, offset), charts.INK)
    if site.chargers:
        x, y = np.transpose([site.landing_sites[name] for name in site.chargers])
        axes.scatter(x, y, 30, charts.GREEN, marker="D", zorder=4, label="Charger")
    return figure, axes


def _patch_of(shape: Polygon | Circle) -> patches.Patch:
    return patches.Circle(shape.centre, shape.radius) if isinstance(shape, Circle) else patches.Polygon(shape.polygon)


def _draw_ground(axes: Axes, site: Site) -> None:
    """None of it widens the view."""
    pictures = [(relief.shaded(site.terrain), relief.picture_box(site.terrain), 1.0)] if site.terrain else []
    if site.image:
        pictures.append((np.asarray(Image.open(io.BytesIO(site.image.content()))), site.image.bounds, 0.65))
    for pixels, (west, south, east, north), alpha in pictures:
        picture = AxesImage(axes, extent=(west, east, south, north), interpolation="bilinear", alpha=alpha, zorder=-2)
        picture.set_data(pixels)
        picture.set(clip_path=axes.patch, in_layout=False)
        axes.add_image(picture)
    notes = []
    if site.terrain:
        step_m, lines = relief.contours(site.terrain)
        contours = LineCollection(lines, colors="#8a744a", linewidths=0.5, alpha=0.5, zorder=-1, rasterized=True)
        axes.add_collection(contours, autolim=False)
        notes.append(f"contours every {step_m:g} m")
    areas = site.no_landing_areas
    for note, shapes, fill, edge, style in (
        ("violet: no landing", [one for one in areas if not one.lost_link_may_land], "#7b3fb522", "#7b3fb5", "-"),
        (
            "dashed violet: lost link only",
            [one for one in areas if one.lost_link_may_land],
            "#7b3fb511",
            "#7b3fb5",
            "--",
        ),
        ("grey: obstacles", site.obstacles, "#5b6675aa", charts.INK, "-"),
    ):
        if shapes:
            drawn = PatchCollection(list(map(_patch_of, shapes)), fc=fill, ec=edge, ls=style, lw=0.7, zorder=0.5)
            drawn.set_rasterized(len(shapes) > LABELS_UP_TO)
            axes.add_collection(drawn, autolim=False)
            notes.append(note)
    for obstacle in site.obstacles if len(site.obstacles) <= LABELS_UP_TO / 2 else ():
        x, y = obstacle.centre if isinstance(obstacle, Circle) else np.mean(obstacle.polygon, axis=0)
        _label(axes, f"top {obstacle.top:.0f} m", (x, y), (0, 6), charts.MUTED)
    if notes:
        axes.set_xlabel(f"east, m   ({'; '.join(notes)})")


def _label(axes: Axes, text: str, at: Point, offset: Point, colour: str) -> None:
    style = {"ha": "center", "fontsize": 8.5, "color": colour, "path_effects": _HALO, "zorder": 6}
    axes.annotate(text, at, offset, textcoords="offset points").set(**style)
