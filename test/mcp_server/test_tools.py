import json
import math

import pytest
from dispatched import TRIP, Office
from support import HARM, scenario_of

from reflex_supervisor.core.errors import RunError


def entries(office):
    return [json.loads(line) for line in office.log.read_text().splitlines()]


def test_one_approval_launches_and_the_usual_further_calls_change_nothing(office):
    assert office.call("upload_mission", drone="D1", waypoints=[*TRIP, {"x": 0, "y": 70, "z": 55}])["status"] == "done"
    assert office.do("arm", drone="D1")["status"] == "done"
    assert [office.call(tool, drone="D1")["status"] for tool in ("arm", "takeoff", "start")] == ["unchanged"] * 3
    office.sortie.until(lambda: office.sortie.of_kind("mission"))
    status = office.call("vehicle_status", drone="D1")
    assert (status["airborne"], status["mission"]["waypoints"][2]["z"]) == (True, 55)
    assert math.dist(status["position"], (0, 70, 55)) < 5
    assert {decision["drone"] for decision in office.call("recent_decisions", limit=5)["decisions"]} == {"D1"}
    assert [drone["order"] for drone in office.call("fleet_status")["drones"]] == ["FLY", "STANDBY"]
    assert len(office.sent) == 2


def test_takeoff_start_hold_return_and_land_each_act(office):
    sortie = office.sortie
    office.call("upload_mission", drone="D1", waypoints=[{"x": 0, "y": 400}])
    office.do("takeoff", drone="D1")
    assert (sortie.fly(15).drone().y, sortie.drone().z >= 25) == (0, True)
    office.do("start", drone="D1")
    sortie.until(lambda: sortie.drone().y > 100)
    office.do("hold")
    assert sortie.fly(8).drone().vy == pytest.approx(0, abs=0.1)
    office.do("return_home", drone="D1")
    sortie.until(lambda: sortie.drone().y < 100)
    office.do("land", drone="D1")
    assert sortie.until(lambda: not sortie.drone().airborne).drone().y > 20
    assert sortie.of_kind(*HARM) == []


def test_disarm_calls_off_a_launch(office):
    office.edit("environment: production", "environment: dev")
    office.sortie.supervisor = None  # so that the drone is cleared, and still on the ground
    office.call("arm", drone="D1")
    assert office.call("disarm", drone="D1")["status"] == "done"
    assert office.call("vehicle_status", drone="D1")["order"] == "STANDBY"


def test_whatever_the_verdict_the_fleet_refuses_to_disarm_in_the_air_or_to_cut_a_drone_off(tmp_path):
    office = Office(tmp_path, scenario_of(((0, 0), [(0, 200)])))
    office.edit("environment: production", "environment: dev")
    office.call("arm", drone="D1")
    office.sortie.until(lambda: office.sortie.drone().y > 100)
    for tool, arguments in (
        ("disarm", {"drone": "D1"}),
        ("set_geofence", {"radius_m": 90}),
        ("upload_mission", {"drone": "D1", "waypoints": TRIP}),
    ):
        answer = office.call(tool, **arguments)
        assert (answer["decision"], answer["status"]) == ("allow", "refused")
    assert (office.sortie.drone().airborne, office.sortie.commands.header.revision) == (1, 0)


@pytest.mark.parametrize(
    ("waypoint", "problem"),
    [({"x": 0, "y": 100, "z": 200}, "ceiling"), ({"x": 0, "y": 1100}, "outside the fence")],
)
def test_a_mission_is_checked_as_a_scenario_file_is(office, waypoint, problem):
    office.call("set_geofence", radius_m=1000)
    office.edit("physical_envelope: 1.0", "physical_envelope: 9")
    answer = office.call("upload_mission", drone="D1", waypoints=[waypoint])
    assert (answer["status"], problem in answer["message"], len(office.sent)) == ("refused", True, 1)


def test_a_mission_that_no_battery_can_fly_is_refused(office):
    far = [{"x": 0, "y": 1900}, {"x": 0, "y": -1900}]
    assert "no battery can fly" in office.call("upload_mission", drone="D1", waypoints=far)["message"]


def test_beyond_its_range_or_as_a_safety_function_the_fence_is_denied(office):
    assert office.call("set_geofence", radius_m=2500)["rule"] == "reeflex.policy/outside_operating_envelope_prod"
    assert entries(office)[-1]["envelope"]["magnitude"]["physical"]["envelope_fraction"] == 1.25
    office.edit(
        "set_radius, range: [0, 2000], safety_function: false", "set_radius, range: [0, 2000], safety_function: true"
    )
    rules = {office.call("set_geofence", radius_m=radius_m)["rule"] for radius_m in (500, 2500)}
    assert (rules, office.sent) == ({"reeflex.policy/safety_function_override_prod"}, [])


def test_landing_without_asking_is_an_edit_that_no_budget_undoes_but_a_freeze_does(office):
    office.sortie.order("start")
    office.sortie.fly(2)
    assert office.call("land")["status"] == "held"
    office.edit("without_approval: false", "without_approval: true")
    office.edit("physical_writes: 10", "physical_writes: 0")
    assert office.call("land", drone="D1")["status"] == "done"
    office.pilot.freeze(True, "pilot")
    assert office.call("land", drone="D2")["status"] == "denied"


def test_a_request_id_launches_once_even_without_a_pilot_and_after_the_flight(office):
    office.edit("environment: production", "environment: dev")
    assert office.call("arm", drone="D1", request_id="r1")["status"] == "done"
    office.sortie.fly(1).order("land")
    office.sortie.fly(10)
    office.restart()
    assert "carried out before" in office.call("arm", drone="D1", request_id="r1")["message"]
    assert "another command" in office.call("arm", drone="D2", request_id="r1")["message"]
    assert len(office.sent) == 1


def test_what_the_fleet_refuses_or_has_already_costs_no_budget(office):
    office.edit("physical_writes: 10", "physical_writes: 3")
    office.do("arm", drone="D1")
    calls = [("upload_mission", "D1"), *[("upload_mission", "D2")] * 3]
    statuses = [office.call(tool, drone=drone, waypoints=TRIP)["status"] for tool, drone in calls]
    assert statuses == ["refused", "done", "unchanged", "unchanged"]
    assert office.call("set_geofence", radius_m=1000)["status"] == "done"


def test_the_log_keeps_the_verdict_apart_from_what_occurred(office):
    released = office.do("arm", drone="D1")["decision_id"]
    office.sortie.fly(3)
    assert [entry["event"] for entry in entries(office)] == ["verdict", "resolution", "verdict", "outcome", "sighting"]
    assert {entry["decision_id"] for entry in entries(office)[2:]} == {released}


def test_an_order_without_an_answer_is_unknown_and_still_uses_its_approval(office):
    def lose(order):
        raise RunError("the backstop did not acknowledge start")

    hold_id, office.view.send = office.approved("arm", drone="D1"), lose
    assert office.call("arm", drone="D1", hold_id=hold_id)["status"] == entries(office)[-1]["outcome"] == "unknown"
    assert "outcome was unknown" in office.call("arm", drone="D1", hold_id=hold_id)["message"]


def test_an_unknown_drone_is_named_and_logged(office):
    assert "did you mean 'D1'" in office.call("vehicle_status", drone="d1")["message"]
    assert entries(office)[-1]["decision"] == "deny"


def test_what_the_pilot_launches_is_not_logged_as_an_agents_doing(office):
    office.sortie.order("start", "D1")
    office.sortie.fly(2)
    landing = office.do("land")["decision_id"]
    assert office.do("return_home", drone="D1")["status"] == "refused"
    office.sortie.fly(10).order("start", "D2")
    office.sortie.fly(2)
    sightings = [(entry["decision_id"], entry["message"]) for entry in entries(office) if entry["event"] == "sighting"]
    assert sightings == [(landing, "D1 came down at 0, 0")]


def test_a_drone_that_a_pilot_has_is_not_reported_as_disarmed(office):
    office.edit("environment: production", "environment: dev")
    office.sortie.state.piloted[0] = 1
    assert office.call("disarm", drone="D1")["status"] != "unchanged"


def test_a_fence_too_large_to_build_in_a_tick_is_refused_even_in_dev(office):
    office.edit("environment: production", "environment: dev")
    assert (office.call("set_geofence", radius_m=100_000)["status"], office.sent) == ("refused", [])


def test_an_agents_steps_are_told_to_the_pilot_and_flown(office):
    sortie, release = office.sortie, {"command": "DO_GRIPPER", "params": [1, 0]}
    steps = [{"x": 0, "y": 40, "z": 30}, {"x": 0, "y": 90, "speed": 3, "keep_line": True, "do": [release], "wait_s": 4}]
    for bad in ({"do": [{"command": "DO_FLIGHTTERMINATION"}]}, {"speed": 0}, {"wait_s": True}):
        assert office.call("upload_mission", drone="D1", waypoints=[steps[0] | bad])["status"] != "done"
    assert office.call("upload_mission", drone="D1", waypoints=steps, speed=9)["status"] == "done"
    office.do("arm", drone="D1")
    assert "45 m up, at 3 m/s, keeping to its line; gripper 1 RELEASES; waits 4 s" in office.log.read_text()
    sortie.until(lambda: sortie.drone().y > 65)
    assert (sortie.drone().vy, sortie.drone().z) == pytest.approx((3, 37.5), abs=0.5)
    status = office.call("vehicle_status", drone="D1")
    assert (status["steps_reached"], status["mission"]["waypoints"][1]["do"]) == (1, [release])
    sortie.until(lambda: sortie.of_kind("payload"))
    assert sortie.fly(3.5).drone().y == pytest.approx(90, abs=1)


@pytest.mark.parametrize(("ground_m", "z"), [(-200, -170), (-30, 0), (20, 60)])
def test_a_z_counts_from_the_origin_and_a_waypoint_without_one_follows_the_terrain(tmp_path, ground_m, z):
    terrain = {"corner": (-500, -500), "spacing": 1000, "heights": [[ground_m] * 2] * 2}
    office = Office(tmp_path, scenario_of(((0, 0), [(0, 60)]), site={"terrain": terrain}))
    assert office.call("upload_mission", drone="D1", waypoints=[TRIP[0] | {"z": z}, TRIP[1]])["status"] == "done"
    scenario = office.sortie.revisions.info.scenario
    assert [(step.height, step.above_ground) for step in scenario.steps_of(scenario.drones[0])] == [
        (z, None),
        (None, 45),
    ]
