"""Pads at different heights, and airframes."""

import pytest
from vehicles.px4.rig import Operator, field
from vehicles.px4.sightings import READY, RELEASE, SAFE, gnss

from reflex_supervisor.core.errors import RunError
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import load_settings
from reflex_supervisor.vehicles.px4.flight_release import release_for_flight
from reflex_supervisor.vehicles.px4.link import open_px4
from reflex_supervisor.vehicles.px4.preflight import Sighting

# The pads, at x = 0 and 40, stand at -5 and 25 m.
TERRACE = {"corner": (-210, -300), "spacing": 20, "heights": [[-5] * 12 + [25] * 20] * 40, "error": 2}


def terraced(**keys):
    content = field(2).model_dump()
    content["map"] |= {"terrain": TERRACE, "ceiling": 120, **keys}
    return content


class Surveyed:
    def __init__(self, heights, values):
        places = [(40 * number, 0, z) for number, z in enumerate(heights)]
        self.survey = lambda: [
            Sighting(at, READY, False, 100, gnss(0.5, 0.6), None, SAFE | values, RELEASE) for at in places
        ]
        self.show = lambda *_: None


def release(heights, content=None, link="mavlink", **values):
    values = values or {"MPC_LAND_ALT1": 95, "MPC_LAND_ALT2": 90}
    scenario = Scenario.model_validate((content or terraced()) | {"energy": {"hover_drain": 0.05}})
    return release_for_flight(Surveyed(heights, values), scenario, load_settings(None, {"link": link}), live=False)


def test_the_terrain_stands_in_for_a_survey_within_its_error():
    released = release([-6.5, 26.5])
    assert released.pad_heights_m == [-6.5, 26.5]
    assert [limits.return_height_m for limits in released.info.limits] == [
        z + SAFE["RTL_RETURN_ALT"] for z in (-6.5, 26.5)
    ]


@pytest.mark.parametrize(
    ("heights", "problem"),
    [([-5, 31], r"D2: it reads \+6.0 m against the terrain"), ([42, 73], "add 47.5 to origin.altitude")],
)
def test_a_terrain_that_the_pads_contradict_is_refused(heights, problem):
    with pytest.raises(RunError, match=problem):
        release(heights)


def test_landings_below_home_are_priced_at_px4s_slow_descent():
    flat, hilly = (release(*case).info.limits[1] for case in (([0, 0], field(2).model_dump()), ([-5, 25],)))
    assert hilly.landing_s - flat.landing_s == pytest.approx(30 / SAFE["MPC_LAND_SPEED"] - 30 / flat.descent)


def test_a_vehicle_that_would_meet_higher_ground_at_full_descent_is_refused():
    with pytest.raises(RunError, match=r"30 m above its home at 1.5 m/s; set MPC_Z_V_AUTO_DN to 0.7"):
        release([-5, 25], MPC_Z_V_AUTO_DN=1.5)
    assert release([-5, 25], MPC_Z_V_AUTO_DN=0.7).info.limits[0].descent == 0.7
    assert release([-5, 25], MPC_LAND_ALT1=35, MPC_LAND_ALT2=30).info.limits[0].descent == 1.5


@pytest.mark.parametrize("link", ["mavlink", "sih"])
@pytest.mark.parametrize("mode", [1, 2])
def test_a_rangefinder_must_not_shift_the_height(link, mode):
    with pytest.raises(RunError, match="set EKF2_RNG_CTRL to 0"):
        release([0, 0], field(2).model_dump(), link, EKF2_RNG_CTRL=mode)


def test_an_autopilots_return_that_is_too_low_is_told():
    content = terraced(
        obstacles=[{"centre": (0, 60), "radius": 3, "top": 80}], waypoints={"far": (0, 120), "near": (90, 0)}
    )
    for drone, stop in zip(content["drones"], ("far", "near"), strict=True):
        drone["mission"] = [stop]
    (remark,) = (text for text in release([-5, 25], content).remarks if "RTL_RETURN_ALT" in text)
    assert remark.startswith("D1")
    assert 90 <= int(remark.split()[remark.split().index("m") - 1]) <= 95


def test_sih_refuses_a_route_beneath_a_vehicles_own_pad():
    content = terraced(waypoints={"low": (-100, 0)}) | {"cruise_altitude": 30}
    for drone in content["drones"]:
        drone["mission"] = ["low"]
    with pytest.raises(RunError, match=r"1 problem(?s:.*)D2: its route goes down to 25 m.*--link gazebo"):
        release([-5, 25], content, "sih")


def test_instances_stand_on_the_terrain_with_their_airframes_speeds(test_autopilot_build, port, tmp_path):
    content = terraced() | {"airframes": {"heavy": {"speed": 6, "climb": 2, "descent": 0.75}}}
    content["drones"][1]["airframe"] = "heavy"
    px4 = {"px4.path": str(test_autopilot_build), "px4.port": port}
    bounds = {"telemetry_delay_s": 2, "command_delay_s": 2}
    settings = load_settings(None, {"link": "sih", "speed": 4, "bounds": bounds, **px4})
    fleet = open_px4(Scenario.model_validate(content), settings, tmp_path)
    try:
        assert list(Operator(fleet).state.z) == pytest.approx([-5, 25], abs=0.1)
        assert [(own.speed, own.climb, own.descent) for own in fleet.info.limits] == [(15, 4, 3), (6, 2, 0.75)]
    finally:
        fleet.close()
