import json
import socket

import pytest
from model_servers import FaultyServer, after, hang_up, respond

from reflex_supervisor.gate.config import load_config
from reflex_supervisor.gate.request import ToolRequest
from reflex_supervisor.mcp.external_core import ask_core

ALLOW = {"decision": "allow", "rule": "reeflex.policy/default_allow", "reason": "", "obligations": []}
HOLD = {"decision": "require_approval", "rule": "reeflex.policy/cumulative_budget", "hold_id": "c0ffee"}
NOT_YET = {"decision": "deny", "rule": "reeflex.core/hold_validation", "reason": "reeflex_hold_not_approved"}


@pytest.fixture
def core(office):
    with FaultyServer() as server:
        office.edit("# external_core: http://127.0.0.1:8080", f"external_core: {server.url}")
        yield server


def test_a_lenient_core_loosens_nothing_and_is_spared_reads_and_polls(office, core):
    core.behaviour = respond(200, ALLOW)
    assert office.call("set_geofence", radius_m=2500)["status"] == "denied"
    assert [office.call("arm", drone="D1")["status"] for _ in range(3)] == ["held"] * 3
    assert office.call("fleet_status")["status"] == "done"
    assert (len(core.calls), office.sent) == (1, [])
    assert office.do("arm", drone="D1")["status"] == "done"
    assert len(core.calls) == 2


def test_a_cores_denial_wins(office, core):
    core.behaviour = respond(200, {"decision": "deny", "rule": "reeflex.policy/frozen", "reason": "frozen"})
    assert (office.call("set_geofence", radius_m=500)["rule"], office.sent) == ("reeflex.policy/frozen", [])


def test_what_a_core_holds_needs_both_approvals(office, core):
    core.behaviour = respond(200, HOLD)
    hold_id = office.approved("set_geofence", radius_m=500)
    core.behaviour = respond(200, NOT_YET)
    assert (office.call("set_geofence", radius_m=500, hold_id=hold_id)["status"], office.sent) == ("held", [])
    core.behaviour = respond(200, lambda body: ALLOW if json.loads(body)["approval"]["hold_id"] == "c0ffee" else HOLD)
    assert office.call("set_geofence", radius_m=500, hold_id=hold_id)["status"] == "done"


@pytest.mark.parametrize(
    "behaviour",
    [
        hang_up,
        respond(500, ALLOW),
        respond(200, b"<html>"),
        respond(200, ALLOW | {"decision": "maybe"}),
        respond(200, ALLOW | {"obligations": ["notify"]}),
        respond(200, HOLD | {"hold_id": None}),
    ],
)
def test_a_broken_core_releases_nothing_not_even_what_the_pilot_approved(office, core, behaviour):
    core.behaviour = respond(200, ALLOW)
    hold_id, core.behaviour = office.approved("arm", drone="D1"), behaviour
    assert (office.call("arm", drone="D1", hold_id=hold_id)["rule"], office.sent) == ("reeflex.core/fail_closed", [])


def test_a_dead_core_releases_nothing(office):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        office.edit(
            "# external_core: http://127.0.0.1:8080", f"external_core: http://127.0.0.1:{deaf.getsockname()[1]}"
        )
        assert (office.call("set_geofence", radius_m=500)["rule"], office.sent) == ("reeflex.core/fail_closed", [])


def test_a_slow_core_is_a_denial_and_its_token_reaches_no_answer(core, monkeypatch):
    envelope = ToolRequest("agent:a", "/", 1, False, "arm", {}).envelope(load_config(None))
    monkeypatch.setenv("REEFLEX_AUTH_TOKEN", "the-cores-token")
    core.behaviour = respond(401, lambda body: {"detail": "the-cores-token is wrong"})
    assert "[key] is wrong" in ask_core(core.url, envelope).reason
    core.behaviour = after(60, respond(200, ALLOW))
    assert "no answer within" in ask_core(core.url, envelope, deadline_s=0.05).reason
