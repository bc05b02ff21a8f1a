"""Crossings of the fence, from tracks."""

from itertools import pairwise

import numpy as np
import pytest
from support import scenario_of

from reflex_supervisor import Simulation
from reflex_supervisor.analysis.counting.fence_crossings import FenceCrossings
from reflex_supervisor.analysis.text import summary_text
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.scenario import Site

SQUARE = {"polygon": [(-50, -50), (100, -50), (100, 50), (-50, 50)]}
SLIVER = {"polygon": [(20.2, -9), (20.3, -9), (20.3, 9), (20.2, 9)]}


def site(**keys):
    return Site(size=(100, 100), waypoints={}, **keys)


def follow(crossings, *corners, airborne=1):
    """Along the x axis, a metre a frame, beside a drone that stays where it is."""
    for start, end in pairwise(corners):
        for x in np.linspace(start, end, abs(end - start) + 1):
            crossings.follow(FleetState.of({"y": 30, "airborne": 1}, {"x": x, "airborne": airborne}))
    return crossings.count()


@pytest.mark.parametrize(
    ("keys", "corners", "count"),
    [
        ({"fence": {"inclusions": [SQUARE]}}, (0, 99, -49), 0),
        ({"fence": {"inclusions": [SQUARE]}}, (0, 500, 0, -60), 2),
        ({"fence": {"inclusions": [SQUARE]}}, (500, 0), 0),
        ({"fence": {"inclusions": [SQUARE, {"centre": (0, 0), "radius": 40}]}}, (0, 120), 1),
        ({"fence": {"inclusions": [{"centre": (-20_000, 100), "radius": 20_050.5}]}}, (0, 50), 0),
        ({"fence": {"exclusions": [SLIVER, {"centre": (60, 5), "radius": 5.5}]}}, (0, 100), 2),
        ({"terrain": {"corner": (-50, -50), "spacing": 100, "heights": [[0, 0], [0, 0]]}}, (0, 60), 1),
        ({}, (0, 500), 0),
    ],
)
def test_each_way_out_counts_once(keys, corners, count):
    assert follow(FenceCrossings(site(**keys)), *corners) == count
    assert follow(FenceCrossings(site(**keys)), *corners, airborne=0) == 0


def test_an_amended_fence_counts_from_then_on():
    crossings = FenceCrossings(site())
    follow(crossings, 0, 200, 0)
    crossings.take_fence(site(fence={"inclusions": [SQUARE]}))
    assert follow(crossings, 0, 200) == 1


@pytest.mark.parametrize(("gust_m", "crosses"), [(0, False), (12, True)])
def test_the_summary_counts_them(gust_m, crosses):
    fence = {"inclusions": [{"polygon": [(-50, -8), (150, -8), (150, 50), (-50, 50)]}]}
    scenario = scenario_of(((0, 0), [(100, 0)]), site={"fence": fence})
    flight = Simulation(scenario, model="none", minutes=0.5, faults={"gust_m": gust_m}, bounds={"gust_m": 0}).run()
    outside = flight.tracks[:, 0, 1] < -8
    assert flight.summary()["fence_crossings"] == (outside[1:] > outside[:-1]).sum()
    assert ("Fence crossings" in summary_text(flight.summary())) == crosses
