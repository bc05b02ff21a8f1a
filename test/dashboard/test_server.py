"""The HTTP interface: who may act, and which controls exist on which link."""

import contextlib
import socket

import httpx
import pytest
from served import TOKEN, SteppedFleet, served
from starlette.responses import Response
from starlette.testclient import TestClient

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.vocabulary import Standing
from reflex_supervisor.dashboard.board import Board, Phase
from reflex_supervisor.dashboard.guard import Guard
from reflex_supervisor.runtime.live.address import LOOPBACK, claim_port, page_address

OPERATOR = {"authorization": f"Bearer {TOKEN}"}
CHANGES = ("/api/fleet/start", "/api/fleet/hold", "/api/pace", "/api/reset")


@pytest.fixture(scope="module")
def server():
    board = Board()
    with served(board) as address, httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
        yield board, client


@pytest.fixture
def serve(server):
    """Puts a fleet on the one server."""
    board, client = server

    def show(**settings):
        fleet = SteppedFleet(**settings)
        vars(board).update(vars(fleet.board))
        fleet.board = board
        return fleet, client

    return show


def test_only_the_token_with_a_matching_origin_and_host_changes_anything(serve):
    fleet, client = serve()
    own = str(client.base_url).rstrip("/")
    refused = [
        {},
        {"origin": own},
        {"authorization": "Bearer wrong"},
        {"authorization": "Bearer é".encode()},
        {"cookie": f"token={TOKEN}"},
        OPERATOR | {"origin": "http://elsewhere.example"},
        OPERATOR | {"origin": "http://127.0.0.1:1"},
        OPERATOR | {"origin": "null"},
        OPERATOR | {"host": "elsewhere.example", "origin": "http://elsewhere.example"},
    ]
    for path in CHANGES:
        assert [client.post(path, headers=headers).status_code for headers in refused] == [403] * len(refused)
        assert client.get(path, headers=OPERATOR).status_code in (404, 405)
    assert fleet.calls == []
    assert client.post("/api/fleet/start", headers=OPERATOR | {"origin": own}).status_code == 200
    assert client.post(f"/api/fleet/hold?token={TOKEN}", json={"drone": "D2"}).status_code == 200
    assert fleet.flight.commands.standing.tolist() == [Standing.FLY, Standing.HOLD, Standing.FLY]


def test_another_sites_name_reads_nothing(serve):
    _, client = serve()
    assert client.get("/api/run", headers={"host": "elsewhere.example"}).status_code == 403
    assert client.get("/api/run", headers={"host": "localhost:9000"}).json()["operator"] is False  # through a tunnel
    assert "frame-ancestors 'none'" in client.get("/").headers["content-security-policy"]


def test_beyond_loopback_looking_needs_the_token_too():
    client = TestClient(Guard(Response(), TOKEN, "0.0.0.0"), base_url="http://127.0.0.1")
    assert [client.get(path).status_code for path in ("/", "/api/frame")] == [200, 403]
    assert client.get("/api/frame", headers=OPERATOR).status_code == 200


def test_a_server_without_a_token_takes_no_order():
    client = TestClient(Guard(Response(), "", LOOPBACK), base_url="http://127.0.0.1")
    assert client.post("/api/fleet/hold?token=").status_code == 403


@pytest.mark.parametrize(
    ("link", "absent"),
    [("kinematic", {"readmit", "autopilot_return"}), ("sih", {"pace"}), ("mavlink", {"pace", "reset"})],
)
def test_controls_that_make_no_sense_on_a_link_are_absent_and_refused(serve, link, absent):
    fleet, client = serve(link=link)
    paths = {"pace": "pace", "reset": "reset"} | {name: f"fleet/{name}" for name in ("readmit", "autopilot_return")}
    assert set(paths) - set(client.get("/api/run").json()["controls"]) == absent
    assert {client.post(f"/api/{paths[name]}", headers=OPERATOR).status_code for name in absent} == {409}
    assert fleet.calls == []


def test_a_run_that_has_ended_can_only_be_reset(serve):
    fleet, client = serve()
    fleet.board.phase, fleet.board.speed = Phase.ENDED, 3
    assert client.post("/api/fleet/start", headers=OPERATOR).status_code == 409
    setup = {"scenario": "generated", "drones": 12, "seed": 7, "model": "none", "loop": False, "backstop": "off"}
    assert client.post("/api/reset", headers=OPERATOR, json=setup).status_code == 409, "the launcher is leaving"
    fleet.board.stays = True
    assert client.post("/api/reset", headers=OPERATOR, json=setup).status_code == 200
    assert fleet.calls == [("reset", setup.pop("scenario"), setup | {"speed": 3})]


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("reset", b'{"scenario": "config/scenarios/stress.yaml"}', 400, "there is no scenario"),
        ("reset", b'{"model": "http://127.0.0.1:1"}', 400, "there is no model"),
        ("reset", b'{"model": "jev"}', 400, "needs a key"),
        ("reset", b'{"drones": 11}', 400, "stress has 10 drones"),
        ("reset", b'{"seed": -1}', 400, "seed"),
        ("reset", b'{"link": "mavlink"}', 400, "link"),
        ("pace", b'{"speed": 1000}', 400, "speed"),
        ("pace", b'{"speed": NaN}', 400, "not JSON"),
        ("pace", b"[" * 4000, 400, "not JSON"),
        ("fleet/hold", b"[]", 400, "request"),
        ("fleet/hold", b'{"dron": "D1"}', 400, "drone"),
        ("fleet/hold", b" " * 5000, 413, "limit"),
        ("fleet/explode", b"", 400, "kind"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_is_explained_and_the_run_goes_on(serve, monkeypatch, path, body, status, words):
    monkeypatch.delenv("TYPESAFE_API_KEY", raising=False)
    fleet, client = serve()
    response = client.post(f"/api/{path}", headers=OPERATOR, content=body)
    assert response.status_code == status
    assert words in response.json()["message"]
    assert fleet.calls == []


def test_the_backstops_refusal_is_passed_on(serve):
    _, client = serve()
    response = client.post("/api/fleet/hold", headers=OPERATOR, json={"drone": "D9"})
    assert response.status_code == 409
    assert "there is no drone 'D9'" in response.json()["message"]


def test_a_key_is_reported_but_never_shown(serve, monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", "a-very-secret-key")
    monkeypatch.delenv("OPENROUTER_API_KEY", raising=False)
    _, client = serve()
    assert client.get("/api/run").json()["keys"] == {"TYPESAFE_API_KEY": True, "OPENROUTER_API_KEY": False}
    for path in ("run", "frame", "details", "export"):
        text = client.get(f"/api/{path}", headers=OPERATOR).text
        assert "a-very-secret-key" not in text
        assert TOKEN not in text


def test_stalled_clients_hold_up_neither_the_fleet_nor_an_order(serve):
    fleet, client = serve(drones=10)
    fleet.order("start")
    fleet.fly(60)
    assert len(client.get("/api/export").content) > 500_000
    with contextlib.ExitStack() as stalled:
        for path in ("export", "frame", "details") * 3:
            connection = stalled.enter_context(socket.socket())
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            connection.connect((LOOPBACK, client.base_url.port))
            connection.sendall(f"GET /api/{path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() * 10)
        fleet.fly(5)
        assert client.post("/api/fleet/hold", headers=OPERATOR).status_code == 200
        assert client.get("/api/frame").json()["FleetState"]["at_s"] == fleet.flight.state.header.time_s


def test_a_claimed_port_is_not_given_out_twice():
    with claim_port(LOOPBACK, None) as first, claim_port(LOOPBACK, None) as second:
        assert first != second
        with pytest.raises(InputError, match=f"--port {first}"), claim_port(LOOPBACK, first):
            pass


def test_the_printed_address_can_be_opened():
    assert page_address("0.0.0.0", 8780, "a&b c") == "http://127.0.0.1:8780/?token=a%26b%20c"
    assert page_address("::1", 8780) == "http://[::1]:8780/"
