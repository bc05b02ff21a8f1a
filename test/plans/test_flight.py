import math

import numpy as np
from plan_files import circle, import_texts, item, plan_text, polygon, waypoint
from support import run_kinematic

from reflex_supervisor.core import topics
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.settings import Settings

FENCE = {
    "polygons": [polygon((-60, -60), (460, -60), (460, 260), (-60, 260))],
    "circles": [circle((200, 0), 40, inclusion=False)],
}


def test_imported_plans_are_flown_at_their_heights_inside_their_fence(tmp_path):
    first = plan_text([item(22, altitude=15), waypoint(400, 0, 15), waypoint(400, 200, 90), item(20)], fence=FENCE)
    second = plan_text([waypoint(0, 200, 30), item(21, (100, 150))], home=(400, 100))
    scenario = import_texts(tmp_path, first, second).scenario
    samples = []

    def track(topic, state):
        if topic == topics.STATE:
            samples.append(np.column_stack([state.x, state.y, state.z]))

    summary = run_kinematic(describe_run(scenario, Settings(minutes=10)), listeners=[track])
    assert (summary["missions"], summary["separation_losses"], summary["off_site_landings"]) == (2, 0, 0)
    fence, ends = Geofence(scenario.map.fence), [scenario.drones[0].pad, scenario.map.landing_sites["b landing"]]
    for drone, path, end in zip(scenario.drones, np.swapaxes(samples, 0, 1), ends, strict=True):
        assert all(fence.allows(point) for point in path[:, :2])
        assert math.dist(path[-1], (*end, 0)) < 3
        for point, height in zip(scenario.route_of(drone), drone.heights, strict=True):
            assert np.linalg.norm(path - (*point, height), axis=1).min() < 4
