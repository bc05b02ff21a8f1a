"""The page does what it says, also for an operator whose hand slips."""

import re
import time
import uuid
from concurrent.futures import Future

import pytest
from dashboard.conftest import button
from dispatched import TRIP, Office
from served import TOKEN, SteppedFleet, served

from reflex_supervisor.core.records import Order
from reflex_supervisor.core.vocabulary import Cause, Mode
from reflex_supervisor.dashboard.archive import Archive
from reflex_supervisor.dashboard.board import Board, Phase
from reflex_supervisor.dashboard.intake import Intake

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect


class WatchedOffice(Office):
    """With the operator's side of a board."""

    scenario = None

    def __init__(self, folder):
        super().__init__(folder)
        self.board = Board(Phase.LIVE, Archive(self.sortie.info), self, heard_s=time.monotonic() + 3600)
        self.sortie.listen(Intake(self.board.archive, forgets=True).observe)
        self.sortie.fly(0.5)

    def order(self, kind, drone, revision):
        answer = Future()
        answer.set_result(self.sortie.submit(Order(uuid.uuid4().hex, kind, drone, revision=revision)))
        return answer


@pytest.fixture
def office(page, tmp_path, monkeypatch):
    monkeypatch.setenv("REFLEX_GATE_DIR", str(tmp_path / "gate"))
    office = WatchedOffice(tmp_path)
    with served(office.board) as address:
        page.goto(f"{address}/?token={TOKEN}")
        yield office
        page.close()


@pytest.fixture
def fleet(page):
    fleet = SteppedFleet(drones=10, model="none")
    with served(fleet.board) as address:
        page.goto(f"{address}/?token={TOKEN}")
        yield fleet
        page.close()


def forgive_refusals(page):
    page.errors[:] = [error for error in page.errors if "Failed to load resource" not in error]


def test_a_double_click_acts_once_and_no_request_slides_under_the_pointer(page, office):
    first, second = (office.call("arm", drone=drone)["hold_id"] for drone in ("D1", "D2"))
    page.set_viewport_size({"width": 1366, "height": 900})  # both fit without scrolling
    rejects = button(page, "Reject", "#approvals")
    expect(rejects).to_have_count(2)
    place = rejects.last.bounding_box()
    rejects.first.dblclick()
    expect(rejects).to_have_count(1)
    assert rejects.bounding_box() == place
    assert [hold["id"] for hold in office.pilot.overview()["holds"]] == [second] != [first]

    button(page, "Freeze agents").dblclick()
    expect(button(page, "Out of date", "#approvals")).to_be_disabled()
    assert office.pilot.overview()["frozen"]
    button(page, "Unfreeze", "#approvals").click()
    rejects.click()
    expect(page.locator("#approvals")).to_be_hidden()
    expect(button(page, "Freeze agents")).to_be_enabled()

    button(page, "Start").dblclick()
    expect(page.locator("#toast")).to_have_text("Start: 2 of 2 drones affected")
    assert len(office.sortie.of_kind("order")) == 1


def test_start_shows_an_agents_mission_and_an_older_request_is_out_of_date(page, office):
    office.call("arm", drone="D2")
    office.call("upload_mission", drone="D2", waypoints=TRIP)
    office.sortie.fly(0.2)
    expect(page.locator("#approvals")).to_contain_text("Out of date: the mission of D2 has changed")
    expect(page.locator("#news")).to_contain_text("Order by agent:dispatch")
    button(page, "Start").click()
    expect(page.locator("#confirm")).to_contain_text(re.compile("changed the mission of D2.*2. 80 m west, 70 m north"))

    office.call("upload_mission", drone="D2", waypoints=TRIP[:1])
    button(page, "Start", "#confirm").click()
    expect(page.locator("#toast")).to_contain_text("Start failed: a mission or the fence has changed meanwhile")
    assert not office.sortie.fly(2).state.airborne.any()
    button(page, "Start").click()
    button(page, "Start", "#confirm").click()
    expect(page.locator("#toast")).to_contain_text("D2 flies a mission that an agent has changed")

    office.sortie.fly(12)
    office.do("hold", drone="D1")
    office.sortie.fly(8)
    expect(page.locator("#drones button").first).to_contain_text("Agent hold")
    expect(page.locator("#news")).to_contain_text("Approved order by agent:dispatch to D1")
    forgive_refusals(page)


def test_an_order_that_reaches_the_server_late_is_pending_then_fails_and_is_not_carried_out(page, fleet):
    held_up = []
    page.route(re.compile("/api/fleet/"), lambda route: held_up.append(route))
    button(page, "Operator hold").click()
    expect(page.locator("#toast")).to_have_text("Operator hold: pending…")
    page.wait_for_timeout(3100)
    held_up[0].continue_()
    expect(page.locator("#toast")).to_contain_text("Operator hold failed: it reached the server too late")
    assert fleet.calls == []
    forgive_refusals(page)


def test_the_page_says_what_a_drone_does_and_why_it_does_not_obey(page, fleet):
    fleet.order("start")
    flight = fleet.flight
    while not (flight.commands.cause == Cause.TRAFFIC).any():
        fleet.fly(0.1)
    waiting = int((flight.commands.cause == Cause.TRAFFIC).argmax())
    page.locator("#drones button").nth(waiting).click()
    expect(page.locator("#now")).to_contain_text(
        re.compile(f"Granted now.*(for|by) D{flight.commands.blocker[waiting] + 1:.0f}", re.S)
    )

    while not ((flight.state.mode == Mode.LANDING).any() and abs(flight.state.vx).max() > 10):
        fleet.fly(0.1)
    landing, fast = int((flight.state.mode == Mode.LANDING).argmax()), int(abs(flight.state.vx).argmax())
    button(page, "Operator hold").click()
    expect(page.locator("#toast")).to_contain_text(re.compile(f"D{landing + 1}\\b.* has begun to land"))
    expect(page.locator("#notice")).to_contain_text("Hold not obeyed")
    expect(page.locator("#drones button").nth(landing)).to_contain_text("Landing despite operator hold")
    expect(page.locator("#drones button").nth(fast)).to_contain_text("Braking for operator hold")


def test_reset_takes_the_scenarios_own_loop_and_refuses_in_the_forms_words(page, fleet, monkeypatch):
    monkeypatch.delenv("TYPESAFE_API_KEY", raising=False)
    button(page, "Reset…").click()
    expect(page.get_by_label("Loop")).to_be_checked()
    page.get_by_label("Scenario").select_option("contacts")
    page.locator("#reset").get_by_label("Model").select_option("jev")
    button(page, "Reset", "#reset").click()
    expect(page.locator("#reset-problem")).to_have_text(re.compile("^The model jev needs a key(?!.*--)"))
    page.locator("#reset").get_by_label("Model").select_option("none")
    button(page, "Reset", "#reset").click()
    expect(page.locator("#reset")).to_be_hidden()
    assert (fleet.calls[0][1], fleet.calls[0][2]["loop"]) == ("contacts", False)
    forgive_refusals(page)


def test_a_click_on_the_map_borrows_a_drone_and_a_button_hands_it_back(page, fleet):
    fleet.order("start", "D1")
    fleet.fly(12)
    send, status, middle = button(page, "Send to…", "#inspector"), page.locator("#goal-status"), {"x": 250, "y": 150}
    send.click()
    page.keyboard.press("Escape")
    page.locator("#map").click(position={"x": 60, "y": 100})
    expect(button(page, "Hand back", "#inspector")).to_be_disabled()
    page.locator("#goal-height").fill("55")
    send.click()
    page.locator("#map").click(position=middle)
    expect(status).to_have_text("Goal from operator: under way")
    fleet.fly(0.5)
    expect(page.locator("#drone-status")).to_contain_text("Flying a goal")
    (goal,) = fleet.board.archive.goals_at(fleet.board.archive.end_s)
    fleet.fly(40)
    expect(status).to_have_text("Goal from operator: arrived")
    drone = fleet.flight.state.rows[0]
    assert (drone.x, drone.y, drone.z) == pytest.approx((*goal.target[:2], 55), abs=1)
    button(page, "Hand back", "#inspector").click()
    expect(status).to_have_text("Goal from operator: cancelled: it is handed back")
    button(page, "Forbid goals", "#inspector").click()
    expect(send).to_be_disabled()
