"""An airframe is learnt from its flights."""

import json

import pytest
import yaml
from logged import EASTWARD, TIME_S, px4_topics, through, write_ulog

from reflex_supervisor import Simulation, load_run
from reflex_supervisor.core.limits import PROFILES
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.vehicles.kinematic import KinematicFleet

TRUE = {"speed": 9, "climb": 2.5, "descent": 1.5, "acceleration": 2, "lag_s": 0.8, "vertical_lag_s": 1.2}
TRUE |= {"takeoff_s": 3, "landing_s": 6, "hover_drain": 0.2, "distance_drain": 0.006, "charge_rate": 3}
FITTED_ON = [[0, 120], [150, 160], [170, 20], [60, 60], [-40, 30]]
ANOTHER_MAP = [[200, 0], [260, 90], [120, 140], [30, 90]]


def site(airframes, corners, battery=100):
    drone = {
        "name": "D",
        "pad": [0, 0],
        "battery": battery,
        "airframe": "fitted",
        "mission": list("ABCDE"[: len(corners)]),
    }
    waypoints = dict(zip("ABCDE", corners, strict=False))
    return {
        "name": "site",
        "loop": True,
        "map": {"size": [300, 200], "waypoints": waypoints},
        "drones": [drone],
        **airframes,
    }


def lap_s(airframes):
    flown = Simulation(site(airframes, ANOTHER_MAP), model="none", vehicle="px4", minutes=3).run()
    return next(event.time_s for event in flown.events if event.kind == "mission")


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fit") / "run"
    Simulation(
        site({"airframes": {"fitted": TRUE}}, FITTED_ON, 80), model="none", vehicle="px4", minutes=7, out=folder
    ).run()
    return folder


def test_a_run_gives_back_the_airframe_that_flew_it(command, flight):
    fit = json.loads(command("fit-airframe", flight, "--json")[1])
    assert fit["airframe"] == pytest.approx(TRUE, rel=0.12)
    assert (fit["airframe"]["speed"], fit["airframe"]["hover_drain"]) == pytest.approx((9, 0.2), rel=0.01)
    assert fit["unseen"]["legs"]["count"] >= 2
    assert (fit["unseen"]["legs"]["median_error"], fit["unseen"]["battery"]["error"]) == pytest.approx((0, 0), abs=0.01)


def test_a_flight_of_px4_also_gives_the_wait_for_its_failsafe(command, flight, tmp_path):
    assert "link_loss_s" not in yaml.safe_load(command("fit-airframe", flight)[1])
    limits = PROFILES["px4"].model_copy(update={"link_loss_s": 15.5, "failsafe_hold_s": 3.5})
    info = describe_run(
        Scenario.model_validate(site({"airframes": {"fitted": {}}}, FITTED_ON)), Settings(minutes=1), [limits]
    )
    as_sitl = info.model_copy(update={"settings": Settings(link="sih", minutes=1, model="none")})
    Simulation(as_sitl, vehicles=lambda _: KinematicFleet(info), out=tmp_path / "run").run()
    assert yaml.safe_load(command("fit-airframe", tmp_path / "run")[1])["link_loss_s"] == 19


def test_a_ulog_without_its_mission_predicts_a_lap_of_another_map(command, flight, tmp_path):
    run = load_run(flight)
    topics = px4_topics(run.time_s, run.position[:, 0], -9, airborne=run.airborne[:, 0], battery=run.battery[:, 0])
    pasted = yaml.safe_load(command("fit-airframe", write_ulog(tmp_path / "flight.ulg", topics))[1])
    assert lap_s({"airframes": pasted["airframes"]}) == pytest.approx(lap_s({"airframes": {"fitted": TRUE}}), rel=0.03)
    assert pasted["bounds"] == {"horizontal_error_m": 1.5, "vertical_error_m": 2.3, "gust_m": 1}


def test_what_a_flight_does_not_show_is_left_out_and_said(command, tmp_path):
    hover = through(TIME_S, (2, 0, 0, 0), (7, 0, 0, 10), (30, 0, 0, 10), (38, 0, 0, 0))
    fit = json.loads(
        command("fit-airframe", write_ulog(tmp_path / "a.ulg", px4_topics(TIME_S, hover, -9)), "--json")[1]
    )
    assert (fit["airframe"]["climb"], fit["airframe"]["descent"]) == (2, 1.25)
    assert not {"speed", "hover_drain"} & fit["airframe"].keys()
    assert "do not show speed" in fit["notes"][0]
    assert fit["unseen"] == {"legs": None, "battery": None}


def test_a_parked_vehicle_and_an_unknown_drone_are_refused(command, flight, tmp_path):
    parked = write_ulog(tmp_path / "parked.ulg", px4_topics(TIME_S[:20], EASTWARD[:20], -9))
    assert "no vehicle flies there" in command("fit-airframe", parked)[2]
    assert "no such drone" in command("fit-airframe", flight, "--drone", "X")[2]
