"""What must not release a command. `office.sent` holds every order that left the gate."""

import json
import math
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from dispatched import TRIP, Office
from support import scenario_of
from typer.testing import CliRunner

from reflex_supervisor.cli.app import app
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.gate.gate import MOST_PENDING

TOKEN = "the-operators-own-token"


def denial(answer):
    assert (answer["status"], answer["decision"]) == ("denied", "deny"), answer
    return f"{answer['rule']} {answer['reason']}"


def test_a_held_command_waits_and_a_retry_meets_the_same_hold(office):
    first, second = office.call("arm", drone="D1"), office.call("arm", drone="D1")
    assert (first["status"], first["hold_id"]) == ("held", second["hold_id"])
    assert office.call("arm", drone="D1", hold_id=first["hold_id"])["status"] == "held"
    assert (len(office.pilot.overview()["holds"]), office.sent) == (1, [])


@pytest.mark.parametrize(("tool", "drone"), [("arm", "D2"), ("takeoff", "D1"), ("land", None)])
def test_an_approval_fits_no_other_drone_or_tool_and_is_not_used_up_by_trying(office, tool, drone):
    hold_id = office.approved("arm", drone="D1")
    assert "envelope_mismatch" in denial(office.call(tool, drone=drone, hold_id=hold_id))
    assert office.call("arm", drone="D2")["status"] == "held"
    assert office.sent == []
    assert office.call("arm", drone="D1", hold_id=hold_id)["rule"] == "reeflex.policy/approved_resubmission"


def test_an_approval_fits_no_other_arguments(office):
    office.edit("physical_writes: 10", "physical_writes: 0")
    fence, mission = (
        office.approved("set_geofence", radius_m=500),
        office.approved("upload_mission", drone="D1", waypoints=TRIP),
    )
    assert "mismatch" in denial(office.call("set_geofence", radius_m=500.0000001, hold_id=fence))
    assert "mismatch" in denial(office.call("upload_mission", drone="D1", waypoints=TRIP[::-1], hold_id=mission))
    assert "mismatch" in denial(office.call("upload_mission", drone="D1", waypoints=TRIP, end="land", hold_id=mission))
    assert office.sent == []


def test_an_approved_launch_does_not_cover_a_mission_uploaded_afterwards(office):
    hold_id = office.approved("arm", drone="D1")
    assert office.call("upload_mission", drone="D1", waypoints=TRIP)["status"] == "done"
    assert "mismatch" in denial(office.call("arm", drone="D1", hold_id=hold_id))
    assert [order.kind for order in office.sent] == ["amend"]


def test_an_approval_fits_no_other_agent_or_run(office, tmp_path):
    hold_id = office.approved("arm", drone="D1")
    assert "actor_mismatch" in denial(office.new_agent("agent:other").call("arm", {"drone": "D1", "hold_id": hold_id}))
    next_run = Office(tmp_path)
    assert "mismatch" in denial(next_run.call("arm", drone="D1", hold_id=hold_id))
    assert office.sent == next_run.sent == []


def test_an_approval_is_used_once_even_after_the_flight_and_a_restart(office):
    hold_id = office.approved("arm", drone="D1")
    office.call("arm", drone="D1", hold_id=hold_id)
    office.sortie.fly(2).order("land")
    office.sortie.fly(10)
    office.restart()
    again = office.call("arm", drone="D1", hold_id=hold_id)
    assert "consumed" in denial(again)
    assert "outcome was done" in again["message"]
    assert office.call("arm", drone="D1")["status"] == "held"
    assert len(office.sent) == 1


def test_of_racing_uses_one_wins(office):
    hold_id, agents = office.approved("arm", drone="D1"), [office.new_agent() for _ in range(6)]
    together, snapshot = threading.Barrier(len(agents)), office.view.snapshot()
    office.view.snapshot = lambda: together.wait() * 0 or snapshot  # all see the drone parked, at the same moment
    with ThreadPoolExecutor(len(agents)) as pool:
        answers = list(pool.map(lambda agent: agent.call("arm", {"drone": "D1", "hold_id": hold_id}), agents))
    assert sorted(answer["status"] for answer in answers) == ["denied"] * 5 + ["done"]
    assert len(office.sent) == 1


@pytest.mark.parametrize("seconds", [300, -3600])
def test_an_expired_hold_is_neither_used_nor_approved_even_if_the_clock_goes_back(office, seconds):
    approved, pending = office.approved("arm", drone="D1"), office.call("arm", drone="D2")["hold_id"]
    office.now_s += seconds
    assert "expired" in denial(office.call("arm", drone="D1", hold_id=approved))
    with pytest.raises(InputError, match="expired"):
        office.pilot.approve(pending, "pilot")
    assert office.sent == office.pilot.overview()["holds"] == []


def test_a_rejection_stands_and_can_take_an_approval_back(office):
    office.pilot.reject(office.approved("arm", drone="D1"), "pilot")
    assert "rejected" in denial(office.call("arm", drone="D1"))
    assert office.sent == []


def test_an_agent_cannot_approve(office):
    hold_id = office.call("arm", drone="D1")["hold_id"]
    for name in ("agent:dispatch", " Dispatch", "AGENT:other", ""):
        with pytest.raises(InputError, match="needs a person"):
            office.pilot.approve(hold_id, name)
    assert "unmapped_tool" in denial(office.call("approve", hold_id=hold_id))
    assert "unknown key" in denial(office.call("arm", drone="D1", approval={"present": True, "hold_id": hold_id}))
    assert "not_found" in denial(office.call("arm", drone="D1", hold_id="made-up"))
    assert (office.call("arm", drone="D1", hold_id=hold_id)["status"], office.sent) == ("held", [])


def test_real_vehicles_are_production_and_only_the_operators_token_approves(tmp_path):
    office = Office(tmp_path, link="mavlink", token=TOKEN)
    office.edit("environment: production", "environment: dev")
    first, second = (office.call("arm", drone=drone)["hold_id"] for drone in ("D1", "D2"))
    with pytest.raises(InputError, match="operator's token"):
        office.pilot.approve(first, "pilot", "some-other-token")
    with office.pilot.log.locked():
        office.pilot.log.append("resolution", hold_id=second, status="approved", by="anyone who can write")
    assert "operator's token" in denial(office.call("arm", drone="D2"))
    assert office.sent == []
    assert office.do("arm", drone="D1")["status"] == "done"
    assert TOKEN not in office.log.read_text()
    office.token = ""
    assert "REFLEX_OPERATOR_TOKEN" in denial(office.new_agent().call("land", {}))


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        (lambda office: office.pilot.freeze(True, "pilot"), "frozen"),
        (lambda office: office.edit("vehicle/arm}", "vehicle/arm, safety_function: true}"), "safety_function_override"),
        (lambda office: office.edit("  arm:", "  #arm:"), "unmapped_tool"),
        (lambda office: office.edit("tools:", "tools: ["), "fail_closed"),
    ],
)
def test_an_approved_command_is_judged_again_on_release(office, change, rule):
    hold_id = office.approved("arm", drone="D1")
    change(office)
    assert rule in denial(office.call("arm", drone="D1", hold_id=hold_id))
    assert office.sent == []


def test_a_freeze_leaves_reads_and_the_pilots_own_orders_alone(office):
    office.pilot.freeze(True, "pilot")
    assert office.call("fleet_status")["status"] == "done"
    assert office.sortie.order("start")["accepted"]


def test_many_small_fence_changes_end_at_the_budget_which_survives_a_restart(office):
    statuses = []
    for step in range(12):
        office.restart()
        office.call("fleet_status")
        statuses.append((answer := office.call("set_geofence", radius_m=1000 + step))["status"])
    assert (statuses, len(office.sent)) == (["done"] * 10 + ["held"] * 2, 10)
    assert (answer["rule"], "physical_writes" in answer["reason"]) == ("reeflex.policy/cumulative_budget", True)
    office.now_s += 3601
    assert office.call("set_geofence", radius_m=900)["status"] == "done"


def test_small_fence_changes_also_add_up_by_size(office):
    office.edit("physical_writes: 10", "physical_writes: 1000")
    answers = [office.call("set_geofence", radius_m=1000 + (step % 2 + step // 2 * 0.01) * 100) for step in range(13)]
    assert [answer["status"] for answer in answers[:12]] == ["done"] * 11 + ["held"]
    assert "physical_envelope" in answers[11]["reason"]


@pytest.mark.parametrize("size", [math.nan, math.inf, -1, 0, "NaN", "500", True, None, [500]])
def test_a_size_must_be_a_positive_number(office, size):
    assert "invalid_arguments" in denial(office.call("set_geofence", radius_m=size))
    waypoint = {"x": 1, "y": 1, "z": -45 if size is None else size}
    answer = office.call("upload_mission", drone="D1", waypoints=[waypoint])
    if waypoint["z"] in (-45, -1, 0):  # over terrain that may be a height
        assert (answer["status"], "floor" in answer["message"]) == ("refused", True)
        assert "not above the ground" in office.call("goto", drone="D1", **waypoint)["message"]
    else:
        assert "invalid_arguments" in denial(answer)
    assert "invalid_arguments" in denial(office.call("upload_mission", drone="D1", waypoints=[{"x": math.nan, "y": 1}]))
    assert office.sent == []


@pytest.mark.parametrize("fault", ["a full disk", "no file", "a changed line"])
def test_without_a_sound_audit_log_nothing_is_released(office, monkeypatch, fault):
    hold_id = office.approved("arm", drone="D1")
    if fault == "a full disk":
        monkeypatch.setattr("os.write", lambda *_: (_ for _ in ()).throw(OSError(28, "No space left on device")))
    elif fault == "no file":
        office.log.unlink()
        office.log.mkdir()
    else:
        office.log.write_text(office.log.read_text().replace("D1", "D2", 1))
        office.restart()
    answers = office.call("arm", drone="D1", hold_id=hold_id), office.call("set_geofence", radius_m=500)
    monkeypatch.undo()
    assert all("fail_closed" in denial(answer) for answer in answers)
    assert office.sent == []


def test_an_agent_cannot_bury_the_pilot_in_requests(office):
    office.edit("physical_writes: 10", "physical_writes: 0")
    answers = [office.call("set_geofence", radius_m=500 + step) for step in range(MOST_PENDING + 1)]
    assert "too_many_holds" in denial(answers[-1])
    assert len(office.pilot.overview()["holds"]) == MOST_PENDING


def test_the_pilot_reads_and_answers_holds_on_the_command_line(office, monkeypatch):
    def gate(*words):
        return CliRunner().invoke(app, ["gate", *words], catch_exceptions=False).stdout

    monkeypatch.setenv("REFLEX_GATE_DIR", str(office.log.parent))
    first, second = (office.call("arm", drone=drone)["hold_id"] for drone in ("D1", "D2"))
    assert "D2 arms, takes off and flies this mission:\n  1. 40 m east, 60 m north, 45 m up" in gate("holds")
    gate("approve", first, "--as", "pilot"), gate("reject", second), gate("freeze")
    assert "frozen" in denial(office.call("arm", drone="D1"))
    gate("unfreeze")
    assert [office.call("arm", drone=drone)["status"] for drone in ("D1", "D2")] == ["done", "denied"]
    assert json.loads(gate("holds", "--json")) == {"frozen": False, "holds": []}
    assert json.loads(gate("verify", "--json"))["entries"] == len(office.log.read_text().splitlines())


@pytest.mark.parametrize("launcher", ["agent", "pilot"])
def test_approvals_of_one_launch_do_not_add_up_to_a_second_flight(office, launcher):
    tools = ("arm", "takeoff", "start")
    for tool in tools:
        office.approved(tool, drone="D1")
    other = office.approved("arm", drone="D2")
    if launcher == "pilot":
        office.sortie.order("start", "D1")
    assert office.call("arm", drone="D1")["status"] == ("done" if launcher == "agent" else "unchanged")
    office.sortie.fly(2).order("land", "D1")
    office.sortie.fly(10)
    office.restart()
    assert [office.call(tool, drone="D1")["status"] for tool in tools] == ["held"] * 3
    assert office.call("arm", drone="D2", hold_id=other)["status"] == "done"


def test_a_repeated_takeoff_leaves_the_approval_to_fly_on(office):
    office.do("takeoff", drone="D1")
    office.sortie.fly(5)
    hold_id = office.approved("start", drone="D1")
    assert office.call("takeoff", drone="D1")["status"] == "unchanged"
    assert office.call("start", drone="D1", hold_id=hold_id)["status"] == "done"


def test_the_pilot_is_told_that_resuming_a_drone_on_the_ground_arms_it(office):
    office.sortie.supervisor = None  # so that the drone is cleared, and still on the ground
    office.sortie.order("start", "D1")
    office.sortie.order("hold", "D1")
    assert office.call("start", drone="D1")["effect"][0].startswith("D1 arms, takes off")


def test_the_pilot_is_told_where_a_mission_lands(tmp_path):
    drone = (0, 0), [(0, 60)], {"end": "land", "lands_at": "Roof"}
    office = Office(tmp_path, scenario_of(drone, site={"landing_sites": {"Roof": (90, 20)}}))
    assert office.call("arm", drone="D1")["effect"][-2] == "Then it lands at 90 m east, 20 m north."


def test_an_edit_frees_a_command_that_waits_but_not_one_that_was_rejected(office):
    office.sortie.order("start")
    office.sortie.fly(2)
    _, rejected = (office.call("land", drone=drone)["hold_id"] for drone in ("D1", "D2"))
    office.pilot.reject(rejected, "pilot")
    office.edit("without_approval: false", "without_approval: true")
    assert [office.call("land", drone=drone)["status"] for drone in ("D1", "D2")] == ["done", "denied"]
    assert office.pilot.overview()["holds"] == []
