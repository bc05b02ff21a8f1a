"""A challenge as one page, for someone who must sign for the site's risks."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from reflex_supervisor.analysis import charts
from reflex_supervisor.analysis.pages import render_page
from reflex_supervisor.analysis.site_map import site_figure
from reflex_supervisor.challenge.findings import INGREDIENTS
from reflex_supervisor.challenge.search import Search
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.vocabulary import ZONE_RADIUS_M

_BOUNDS = {
    "horizontal_error_m": ("Position error, across", "{:g} m"),
    "vertical_error_m": ("Position error, in height", "{:g} m"),
    "gust_m": ("Push of a gust", "{:g} m"),
    "telemetry_delay_s": ("Delay of telemetry", "{:g} s"),
    "command_delay_s": ("Delay of commands", "{:g} s"),
    "loss": ("Messages lost", "{:.0%}"),
}


def render_challenge(search: Search, results: Mapping[str, Any]) -> str:
    subject = search.subject
    scenario, info = subject.scenario, describe_run(subject.scenario, subject.settings)
    fleet = zip(scenario.drones, info.limits, strict=True)
    return render_page(
        "challenge.html",
        results=results,
        planned_runs=search.runs,
        info=info,
        airframes={
            drone.airframe or "the others" * bool(scenario.airframes): (limits, scenario.energy_of(drone))
            for drone, limits in fleet
        },
        ingredients=INGREDIENTS,
        bounds={label: form.format(subject.bounds[key]) for key, (label, form) in _BOUNDS.items()},
        zone_radius_m=ZONE_RADIUS_M,
        landings_map=charts.svg_address(partial(_landings_map, search)),
    )


def _landings_map(search: Search) -> Figure:
    figure, axes = site_figure(search.subject.scenario)
    outcomes = [tried.outcome for tried in search.tried]
    touchdowns = [touchdown for outcome in outcomes for touchdown in outcome.touchdowns]
    layers = (
        ("On a landing zone", charts.GREEN, "o", 60, [one.place for one in touchdowns if one.on_site]),
        ("Away from any", charts.ORANGE, "o", 14, [one.place for one in touchdowns if not one.on_site]),
        ("Harm", charts.RED, "X", 130, [harm.place for outcome in outcomes for harm in outcome.harms]),
    )
    for label, colour, marker, size, places in layers:
        if places:  # as an image, so that the page stays small however many there are
            x, y = np.transpose(places)
            style: dict[str, Any] = {
                "marker": marker,
                "alpha": 0.6,
                "lw": 0,
                "rasterized": True,
            }
            axes.scatter(
                x, y, size, colour, zorder=5 if label == "Harm" else 3, label=f"{label} ({len(places):,})", **style
            )
    if any(places for *_, places in layers):
        figure.legend(loc="outside lower center", ncols=len(layers))
    return figure
