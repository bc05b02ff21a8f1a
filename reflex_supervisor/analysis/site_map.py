"""Draws a scenario's site, for tracks to be laid on."""

import numpy as np
from matplotlib import patches, patheffects
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reflex_supervisor.analysis import charts
from reflex_supervisor.core.scenario import Circle, Point, Scenario

LABELS_UP_TO = 40

_HALO = [patheffects.withStroke(linewidth=2.5, foreground="white")]


def site_figure(scenario: Scenario) -> tuple[Figure, Axes]:
    site = scenario.map
    pads = {drone.name: drone.pad for drone in scenario.drones}
    width, height = np.ptp([*site.waypoints.values(), *pads.values()], axis=0) + 60
    figure = Figure((9, float(np.clip(8.3 * height / width, 2.5, 7.5)) + 0.9))
    axes = figure.add_subplot(xlabel="east, m", ylabel="north, m")
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.07)
    axes.grid(False)
    for wind in site.wind_zones:
        (west, south), (east, north) = np.sort(wind.corners, axis=0)
        axes.add_patch(patches.Rectangle((west, south), east - west, north - south, color="#e4eff9", zorder=0))
        if len(site.wind_zones) <= LABELS_UP_TO / 10:
            _label(axes, "wind", (west, north), (16, -12), charts.BLUE)
    for shape in (*site.fence.inclusions, *site.fence.exclusions) if site.fence else ():
        fence = (
            patches.Circle(shape.centre, shape.radius) if isinstance(shape, Circle) else patches.Polygon(shape.polygon)
        )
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
    return figure, axes


def _label(axes: Axes, text: str, at: Point, offset: Point, colour: str) -> None:
    style = {"ha": "center", "fontsize": 8.5, "color": colour, "path_effects": _HALO, "zorder": 6}
    axes.annotate(text, at, offset, textcoords="offset points").set(**style)
