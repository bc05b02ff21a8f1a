"""Plans that were once flown wrongly, each checked on its tracks."""

from pathlib import Path

import numpy as np
import pytest
from plan_files import write_terrain
from plan_flights import BATTERY, SPEED, UP, Flight, X, Y, Z

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.scenario import Origin
from reflex_supervisor.plans.importer import Choices, import_plans

CASES = Path(__file__).parent / "cases"
HOME = Origin(latitude=46.2, longitude=7.1, altitude=400)


def imported(*names, **choices):
    return import_plans(
        [CASES / (name if "." in name[-5:] else f"{name}.plan") for name in names], "case", Choices(**choices)
    )


def flown(*names, minutes=15, vehicle="ideal", **choices):
    flight = Flight(imported(*names, **choices).scenario, minutes, vehicle=vehicle)
    flight.check_clean()
    for index, drone in enumerate(flight.scenario.drones):
        flight.check_as_drawn(index, within_m=1.5 if vehicle == "ideal" else 2.5)
        assert flight.summary["missions_by_drone"][drone.name] >= 1
    return flight


def near(track, east, north, within_m=2):
    return track[np.hypot(track[:, X] - east, track[:, Y] - north) < within_m]


@pytest.mark.parametrize("vehicle", ["ideal", "px4"])
def test_a_small_descent_is_flown(vehicle):
    track = flown("small-descent", vehicle=vehicle).track()
    assert near(track, 30, 60)[:, Z] == pytest.approx(18, abs=0.3)
    assert (track[-1, UP], track[-1, BATTERY] > 85) == (0, True)


def test_waypoints_after_a_landing_are_flown():
    flight = flown("waypoints-after-landing")
    track = flight.track()
    assert (near(track, 200, 0)[:, UP] == 0).sum() / 10 == pytest.approx(5, abs=1)
    assert near(track, 100, 0)[:, Z] == pytest.approx(30, abs=0.3)
    assert (flight.takeoffs(), np.hypot(*track[-1, X:Z]) < 1, flight.summary["missions"]) == (2, True, 1)


def test_a_change_of_speed_holds_until_the_return():
    track = flown("speed-change").track()
    assert [*near(track, 50, 0)[:, SPEED], *near(track, 100, 50)[:, SPEED]] == pytest.approx([2] * 40, abs=0.05)
    assert near(track, 50, 50)[:, SPEED] == pytest.approx(5, abs=0.05)


def test_the_plans_own_speed_is_flown_and_priced():
    track = flown("plan-speed", minutes=25).track()
    assert near(track, 450, 0)[:, SPEED] == pytest.approx(1, abs=0.05)
    assert (track[:, BATTERY].min() > 5, track[-1, UP], np.hypot(*track[-1, X:Z]) < 1) == (True, 0, True)
    assert imported("plan-speed", endurance=10).flights == [3]


def test_a_wait_is_waited():
    assert len(near(flown("wait").track(), 50, 0)) / 10 == pytest.approx(61, abs=1)


@pytest.mark.parametrize("vehicle", ["ideal", "px4"])
def test_a_slope_is_flown_on_its_line(vehicle):
    assert near(flown("slope", vehicle=vehicle).track(), 120, 0, 0.5)[0, Z] == pytest.approx(35, abs=0.7)


@pytest.mark.parametrize("vehicle", ["ideal", "px4"])
def test_neighbouring_strips_are_both_flown_at_their_height(vehicle):
    flight = flown("adjacent-strips.1.plan", "adjacent-strips.2.plan", vehicle=vehicle)
    assert flight.summary["missions"] == 2
    for index in (0, 1) if vehicle == "ideal" else ():  # the wider margins make one step aside, and come back
        track = flight.track(index)
        assert track[track[:, Y] > 45, Z] == pytest.approx(3, abs=0.5)


def test_a_return_climbs_to_the_return_height_first():
    track = flown("low-return").track()
    way_home = track[(abs(track[:, X] - track[:, Y]) < 2) & (track[:, X] > 5) & (track[:, X] < 195)]
    assert (len(way_home) > 100, way_home[:, Z].min()) == (True, pytest.approx(30, abs=1.5))
    assert track[(track[:, X] < 5), Z][:300].max() < 3.5


def test_a_hover_test_goes_up_and_down_over_the_pad():
    flight = flown("hover-test")
    track = flight.track()
    assert flight.summary["missions"] == 1
    assert (track[:, Z].max(), abs(track[:, X:Z]).max(), track[-1, UP]) == (pytest.approx(10, abs=0.5), 0, 0)


def test_a_second_takeoff_is_flown():
    flight = flown("second-takeoff")
    away = near(flight.track(), 100, 0)
    assert (flight.takeoffs(), away[:, UP].min(), away[-1, Z] > 19) == (2, 0, True)


def test_an_endless_jump_leaves_out_its_lead_in():
    flight = flown("endless-jump", minutes=5)
    assert (flight.summary["missions"] >= 4, len(near(flight.track(), 0, 80)) < 15) == (True, True)
    lap_start, lap_end = flight.places()[[2, -1]]
    assert flight.passes(lap_end, lap_start)[0].min() >= 3


def test_a_kml_file_is_a_fence():
    flight = flown("fence-file.kml", "fence-file-mission")
    (fence,) = flight.scenario.map.fence.inclusions
    corners = np.subtract(fence.polygon, flight.scenario.drones[0].pad)
    assert [*corners.min(axis=0), *corners.max(axis=0)] == pytest.approx([-50, -50, 150, 150], abs=0.7)


def test_heights_above_terrain_follow_it(tmp_path):
    def ground(east, north):
        return 12 * np.exp(-(((north - 45) / 25) ** 2)) + east / 10

    with pytest.raises(InputError, match="--terrain"):
        imported("terrain-frame")
    assert flown("terrain-frame", terrain="flat").places()[:, 2] == pytest.approx(10)
    flight = flown("terrain-frame", terrain=write_terrain(tmp_path / "hill.tif", ground, HOME))
    track = flight.track()
    track[:, Z] += flight.scenario.map.origin.altitude - HOME.altitude - ground(track[:, X], track[:, Y])
    outward = track[: np.argmax(track[:, X] > 38)]
    assert outward[outward[:, Y] > 5, Z] == pytest.approx(11, abs=3)


def test_a_waypoint_below_its_home_is_flown_over_a_valley(tmp_path):
    with pytest.raises(InputError, match="--terrain"):
        imported("below-home")
    valley = write_terrain(tmp_path / "valley.tif", lambda east, north: -0.3 * np.clip(east - 80, 0, 200), HOME)
    assert near(flown("below-home", terrain=valley).track(), 300, 0)[:, Z] == pytest.approx(-30, abs=1)
