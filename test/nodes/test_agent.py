import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from dashboard.conftest import browser, page  # noqa: F401
from dispatched import TRIP, TWO_DRONES
from live_graph import LiveGraph, official_client, until
from support import scenario_of

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.link_settings import Px4Settings
from reflex_supervisor.core.records import EventKind
from reflex_supervisor.core.vocabulary import Cause
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.replay.replay import replay
from reflex_supervisor.vehicles.px4.installation import find_px4

pytest.importorskip("mcp", reason="the MCP SDK is not installed")


@pytest.fixture(params=["kinematic", "PX4"])
def link(request):
    if request.param == "kinematic":
        return ["--speed", "8"]
    try:
        px4 = find_px4(Px4Settings()).executable
    except InputError:
        pytest.skip("PX4 is not installed: put px4 on PATH, or set REFLEX_PX4")
    return ["--link", "sih", "--px4", px4, "--set", "px4.first_instance=20"]


def test_an_agents_mission_is_held_at_arming_and_flown_once_approved_in_the_browser(tmp_path, link, page):  # noqa: F811
    from playwright.sync_api import expect

    site, environment = tmp_path / "site.yaml", {"REFLEX_GATE_DIR": str(tmp_path / "gate")}
    site.write_text(scenario_of(TWO_DRONES[0]).to_yaml())
    with (
        LiveGraph(tmp_path, site, *link, "--port", "0", environment=environment) as graph,
        official_client(graph.namespace, environment) as call,
        ThreadPoolExecutor() as agent,
    ):
        until(lambda: call("fleet_status")["status"] == "done" and graph.commands.cause[0] != Cause.REBUILDING)
        assert call("upload_mission", drone="D1", waypoints=TRIP)["status"] == "done"
        assert call("set_geofence", radius_m=1000)["status"] == "done"
        held = call("arm", drone="D1")
        assert (held["status"], held["rule"]) == ("held", "reeflex.policy/mode_change_live")

        before = graph.commands.header.generation
        graph.restart("backstop", signal.SIGKILL)
        until(lambda: graph.commands.header.generation != before and graph.commands.cause[0] != Cause.REBUILDING)
        assert (graph.commands.header.revision, graph.state.airborne[0]) == (2, 0)

        page.goto(graph.address)
        expect(page.locator("#approvals")).to_contain_text("2. 80 m west, 70 m north, 45 m up")
        waiting = agent.submit(call, "arm", drone="D1", hold_id=held["hold_id"], wait_s=50)
        page.get_by_role("button", name="Approve").click()
        assert waiting.result()["status"] == "done"
        assert call("arm", drone="D1")["status"] == "unchanged"
        expect(page.locator("#approvals")).to_be_hidden()
        page.close()

        mission = until(lambda: [event for event in graph.events if event.kind is EventKind.MISSION])[0].detail
        assert (mission["x"], mission["y"]) == pytest.approx((-80, 70), abs=4)
        assert graph.finish(None)["missions"] == 1
    assert replay(open_run(graph.run)).identical
    entries = [json.loads(line) for line in (tmp_path / "gate" / "audit.jsonl").read_text().splitlines()]
    sightings = [entry["message"].partition(" at ")[0] for entry in entries if entry["event"] == "sighting"]
    assert sightings == ["D1 left the ground", "D1 came down"]
