"""One approval is one takeoff, and lasts only while what the pilot read is still true."""

import itertools
import json

import pytest
from dispatched import TRIP, TWO_DRONES, Office
from support import scenario_of

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.records import alarm
from reflex_supervisor.core.topics import EVENTS, STATE

SHUTTLE = scenario_of(((0, 0), [(300, 0), (0, 50)]), loop=True)


def takeoffs_in(office, seconds):
    aloft = [0]
    office.sortie.listen(lambda topic, state: topic is STATE and aloft.append(state.airborne.sum()))
    office.sortie.fly(seconds)
    return sum(now > before for before, now in itertools.pairwise(aloft))


def logged_takeoffs(office):
    entries = map(json.loads, office.log.read_text().splitlines())
    return sum(entry["event"] == "sighting" and "left the ground" in entry["message"] for entry in entries)


@pytest.mark.parametrize(("drone", "x", "y"), [("D2", 1500, 80), ("D6", 230, 280)])
def test_a_mission_that_needs_a_recharge_is_refused_or_is_one_flight(tmp_path, drone, x, y):
    office = Office(tmp_path, "stress")
    if office.call("upload_mission", drone=drone, waypoints=[{"x": x, "y": y}])["status"] != "refused":
        assert office.do("arm", drone=drone)["status"] == "done"
        assert takeoffs_in(office, 600) == logged_takeoffs(office) <= 1
        assert office.sortie.of_kind("mission") or {"LAUNCH_USED", "TOO_LITTLE_CHARGE"} & set(office.sortie.alarms())


@pytest.mark.parametrize(("asked", "words"), [({}, "it stays down"), ({"relaunch": True}, "TAKE OFF AGAIN")])
def test_it_relaunches_only_if_the_approved_words_said_so(tmp_path, asked, words):
    office = Office(tmp_path, SHUTTLE)
    assert words in " ".join(office.call("arm", drone="D1", **asked)["effect"])
    office.do("arm", drone="D1", **asked)
    takeoffs = takeoffs_in(office, 300)
    assert (takeoffs > 1, logged_takeoffs(office)) == (bool(asked), takeoffs)


def test_an_approval_for_one_takeoff_does_not_cover_a_relaunch(office):
    approval = office.approved("arm", drone="D1")
    assert "envelope_mismatch" in office.call("arm", drone="D1", relaunch=True, hold_id=approval)["reason"]


@pytest.mark.parametrize("orders", [[("start", None), ("land", None)], [("hold", None)], [("land", "D1")]])
@pytest.mark.parametrize("by_id", [True, False])
@pytest.mark.parametrize("server_was_down", [False, True])
def test_the_pilots_own_order_ends_an_unused_approval(office, orders, by_id, server_was_down):
    approval = office.approved("arm", drone="D1")
    if server_was_down:
        office.view.on_change = lambda change: None
    for order in orders:
        office.sortie.order(*order)
        office.sortie.fly(4)
    office.sortie.until(lambda: not office.sortie.state.airborne.any()).fly(1)
    office.restart()
    answer = office.call("arm", drone="D1", **{"hold_id": approval} if by_id else {})
    assert (answer["status"], office.sent) == ("denied" if by_id else "held", [])
    assert "operator has since ordered" in office.pilot.overview()["holds"][0]["outdated"]


def test_a_takeover_ends_an_unused_approval(office):
    approval = office.approved("arm", drone="D1")
    office.view.observe(EVENTS, alarm(office.sortie.now_s, "TAKEOVER", "someone else armed it", "D1"))
    assert "took D1 over" in office.call("arm", drone="D1", hold_id=approval)["reason"]


def test_an_order_leaves_other_drones_approvals_and_later_ones(office):
    other, waiting = office.approved("arm", drone="D2"), office.call("arm", drone="D1")["hold_id"]
    office.sortie.order("hold", "D1")
    office.pilot.approve(waiting, "pilot")
    assert office.call("arm", drone="D1", hold_id=waiting)["status"] == "done"
    assert office.call("arm", drone="D2", hold_id=other)["status"] == "done"


def test_an_order_that_overtakes_the_agents_on_its_way_wins(office):
    approval, send = office.approved("arm", drone="D1"), office.view.send
    office.view.send = lambda order: office.sortie.order("hold") and send(order)
    assert office.call("arm", drone="D1", hold_id=approval)["status"] == "refused"


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda office: office.call("upload_mission", drone="D1", waypoints=TRIP), "mission of D1 has changed"),
        (lambda office: office.call("set_geofence", radius_m=1500), "fence"),
        (lambda office: office.pilot.freeze(True, "pilot"), "frozen"),
    ],
)
def test_a_request_that_is_out_of_date_is_marked_and_cannot_be_approved(office, change, why):
    hold_id = office.call("arm", drone="D1")["hold_id"]
    change(office)
    assert why in office.pilot.overview()["holds"][0]["outdated"]
    with pytest.raises(InputError, match=f"out of date.*{why}"):
        office.pilot.approve(hold_id, "pilot")
    office.pilot.reject(hold_id, "pilot")
    assert office.pilot.overview()["holds"] == []


def test_start_names_the_missions_that_an_agent_has_changed(tmp_path):
    office = Office(tmp_path, scenario_of(*TWO_DRONES))
    office.call("upload_mission", drone="D2", waypoints=TRIP)
    assert office.sortie.order("start")["message"].endswith("affected. D2 flies a mission that an agent has changed")
