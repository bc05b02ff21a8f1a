import re

import numpy as np
import pytest
from support import info_for, scenario_of

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.frames import NEVER_S, FleetState, Outlines
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.scenario import Fence
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.recording.typed.markers import fleet_markers, site_markers
from reflex_supervisor.recording.typed.messages import stamp_at
from reflex_supervisor.recording.typed.names import topic_names


def test_any_drone_name_gives_a_legal_topic_of_its_own():
    names = topic_names(["D1", "my drone", "my/drone", "my_drone_2", "7", "{ns}", "~", "鷹", "fleet", "a__b"])
    assert names[:2] == ["D1", "my_drone"]
    assert len(set(names) - {"fleet"}) == 10
    assert all(re.fullmatch("[A-Za-z](_?[A-Za-z0-9])*", name) for name in names)


def test_a_reserved_volume_is_drawn_where_it_is():
    corners = np.array([[10, 20], [50, 20], [50, 40], [10, 40]])
    angles = np.arange(8) * np.pi / 4
    outlines = Outlines(np.array([[30, 60, *(corners @ [np.cos(angles), np.sin(angles)]).max(axis=0)]] * 2))
    state = FleetState.of({"airborne": 1, "battery": -1}, {"time_s": NEVER_S})
    drones, label, volumes = fleet_markers(stamp_at(0), ["A", "B"], state, outlines).markers
    assert (len(drones.points), label.text) == (1, "A IDLE ?")
    drawn = {(round(point.x), round(point.y), point.z) for point in volumes.points}
    assert drawn == {(x, y, z) for x, y in corners.tolist() for z in (30, 60)}


def test_the_site_shows_its_fence():
    scenario = load_scenario("stress", Settings())
    fence = Fence(exclusions=[{"centre": (100, 100), "radius": 20}])
    scenario = scenario.model_copy(update={"map": scenario.map.model_copy(update={"fence": fence})})
    drawn = next(
        marker
        for marker in site_markers(stamp_at(0), describe_run(scenario, Settings())).markers
        if marker.ns == "fence"
    ).points
    assert [np.hypot(point.x - 100, point.y - 100) for point in drawn] == pytest.approx([20] * len(drawn))


def test_the_fence_stands_on_the_terrain():
    terrain = {"corner": (-500, -500), "spacing": 1000, "heights": [[300, 300]] * 2}
    site = {"terrain": terrain, "fence": {"inclusions": [{"centre": (0, 0), "radius": 200}]}}
    markers = site_markers(stamp_at(0), info_for(scenario_of(((0, 0), [(0, 50)]), site=site))).markers
    assert {round(point.z) for marker in markers if marker.ns == "fence" for point in marker.points} == {300, 375}
