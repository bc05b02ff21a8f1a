import threading

import httpx
import pytest
from model_servers import wait_for
from served import TOKEN, SteppedFleet, served
from typer.testing import CliRunner

from reflex_supervisor.cli.app import app
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.runtime.live.address import LOOPBACK, open_listener

mcp = pytest.importorskip("mcp", reason="the MCP SDK is not installed")

import anyio  # noqa: E402
from mcp.client.oauth import BearerAuth  # noqa: E402

from reflex_supervisor.mcp.server import http_server, make_server  # noqa: E402

AGENTS_TOKEN = "the-agents-own-token"


@pytest.fixture
def url(office):
    server, listener = http_server(make_server(office.agent), AGENTS_TOKEN), open_listener(LOOPBACK, 0)
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    wait_for(lambda: server.started)
    yield f"http://{LOOPBACK}:{listener.getsockname()[1]}/mcp"
    server.should_exit = True
    thread.join()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_over_http_a_held_call_waits_for_the_pilot_and_then_acts(office, url, mode):
    async def approve():
        while not (holds := office.pilot.overview()["holds"]):
            await anyio.sleep(0.01)
        office.pilot.approve(holds[0]["id"], "pilot")

    async def dispatch():
        async with (
            mcp.Client(url, auth=BearerAuth(AGENTS_TOKEN), mode=mode) as client,
            anyio.create_task_group() as pilot,
        ):
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert len(tools) == 16
            assert tools["arm"].input_schema["required"] == ["drone"]
            assert (await client.call_tool("set_geofence", {"radius_m": 2500})).is_error
            pilot.start_soon(approve)
            return await client.call_tool("arm", {"drone": "D1", "wait_s": 50})

    result = anyio.run(dispatch)
    assert (result.is_error, result.structured_content["status"], len(office.sent)) == (False, "done", 1)


def test_http_needs_the_token_and_turns_away_other_sites_and_large_bodies(url):
    call, token = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, {"authorization": f"Bearer {AGENTS_TOKEN}"}
    with httpx.Client(trust_env=False) as client:
        assert client.post(url, json=call).status_code == 401
        assert client.post(url, json=call, headers={"authorization": "Bearer wrong"}).status_code == 401
        assert client.post(url, json=call, headers=token | {"origin": "http://example.org"}).status_code == 403
        assert client.post(url, json=call | {"pad": "x" * 2**18}, headers=token).status_code == 413


def test_the_agents_token_may_not_be_the_operators(monkeypatch):
    for variable in ("REFLEX_MCP_TOKEN", "REFLEX_OPERATOR_TOKEN"):
        monkeypatch.setenv(variable, AGENTS_TOKEN)
    with pytest.raises(InputError, match="approves holds"):
        CliRunner().invoke(app, ["mcp", "--http"], catch_exceptions=False)


def test_the_dashboard_resolves_holds_of_its_own_run_for_the_operator_alone(office, monkeypatch):
    monkeypatch.setenv("REFLEX_GATE_DIR", str(office.log.parent))
    first, second = (office.call("arm", drone=drone)["hold_id"] for drone in ("D1", "D2"))
    board = SteppedFleet().board
    with served(board) as address, httpx.Client(base_url=f"{address}/api", trust_env=False) as client:

        def post(path, token=TOKEN):
            return client.post(path, headers={"authorization": f"Bearer {token}"}).status_code

        assert (client.get("holds").json()["holds"], post(f"holds/{first}/approve")) == ([], 409)
        board.archive.info = office.sortie.info
        assert post(f"holds/{first}/approve", AGENTS_TOKEN) == post("agents/unfreeze", AGENTS_TOKEN) == 403
        assert post(f"holds/{first}/approve") == post(f"holds/{second}/reject") == post("agents/freeze") == 200
        assert (client.get("holds").json()["frozen"], post("agents/unfreeze")) == (True, 200)
    assert [office.call("arm", drone=drone)["status"] for drone in ("D1", "D2")] == ["done", "denied"]
