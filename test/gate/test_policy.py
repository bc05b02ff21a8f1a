import json

import pytest
from typer.testing import CliRunner

from reflex_supervisor.cli.app import app
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.gate.config import TOOLS, Mapping, load_config
from reflex_supervisor.gate.envelope import Envelope
from reflex_supervisor.gate.policy import Budget, Case, Charge, judge
from reflex_supervisor.mcp import dispatcher


def envelope(verb, requested=None, fraction=None, environment="production", safety_function=False, **axes):
    fraction = fraction or (requested and requested / 2000)
    physical = {
        "physical": {"envelope_fraction": fraction, "unit": "m", "requested": requested, "range": [0.0, 2000.0]}
    }
    return {
        "agent": {"id": "agent:dispatch", "session_id": "sess-fleet-0731"},
        "action": {"namespace": "fleet", "verb": verb, "ability": "some/thing"},
        "target": {"kind": "vehicle", "ref": "uav-07", "environment": environment, "safety_function": safety_function},
        "magnitude": {"count": 1} | (physical if fraction else {}),
        "axes": {"reversibility": "reversible", "blast_radius": "single", "externality": "physical"} | axes,
        "approval": {"present": False},
    }


@pytest.fixture
def check(tmp_path):
    def run(content):
        (tmp_path / "envelope.json").write_text(json.dumps(content, indent="\t"))
        result = CliRunner().invoke(app, ["gate", "check", str(tmp_path / "envelope.json")], catch_exceptions=False)
        assert result.exit_code == 0
        return "{decision} {rule}".format(**json.loads(result.stdout)).replace("reeflex.policy/", "")

    return run


@pytest.mark.parametrize(
    ("content", "verdict"),
    [
        (envelope("set", 400), "allow default_allow"),
        (envelope("mode"), "require_approval mode_change_live"),
        (envelope("set", 2500), "deny outside_operating_envelope_prod"),
        (envelope("set", 400, safety_function=True), "deny safety_function_override_prod"),
        (envelope("set", 2500, safety_function=True), "deny safety_function_override_prod"),
        (envelope("set", 400) | {"params": {"note": "\N{HELICOPTER}"}}, "allow default_allow"),
        (envelope("set", 2000), "allow default_allow"),
        (envelope("set", 2500, environment="staging"), "deny outside_operating_envelope_prod"),
        (envelope("set", 2500, environment=" PROD"), "deny outside_operating_envelope_prod"),
        (envelope("set", 2500, environment="dev"), "allow default_allow"),
        (envelope("override", environment="staging"), "deny safety_function_override_prod"),
        (envelope("override", externality="internal"), "allow default_allow"),
        (envelope("actuate", safety_function=True), "allow default_allow"),
        (envelope("read", safety_function=True), "allow default_allow"),
        (envelope("read", externality="internal"), "allow read_only_internal"),
        (envelope("mode", environment="staging"), "allow default_allow"),
        (envelope("actuate", reversibility="irreversible"), "require_approval physical_irreversible"),
        (envelope("actuate", reversibility="irreversible", environment="staging"), "allow default_allow"),
        (
            envelope("set", reversibility="irreversible", blast_radius="broad"),
            "require_approval irreversible_broad_prod",
        ),
        (envelope("set", reversibility="irreversible", blast_radius="systemic"), "deny irreversible_systemic_prod"),
        (envelope("mode", environment="moon"), "require_approval unclassified_action"),
        (envelope("set") | {"axes": {}}, "require_approval unclassified_action"),
        (envelope("override") | {"axes": {}}, "deny safety_function_override_prod"),
        (envelope("set") | {"magnitude": {"count": 11}}, "require_approval cumulative_budget"),
        (envelope("mode") | {"approval": {"present": True}}, "deny reeflex.core/hold_validation"),
    ],
)
def test_gate_check_gives_reeflexs_verdict_and_rule(check, content, verdict):
    assert check(content) == verdict


def test_a_freeze_stops_all_but_reads(check, monkeypatch):
    monkeypatch.setenv("REEFLEX_FREEZE", "true")
    assert (check(envelope("set", 400)), check(envelope("read"))) == ("deny frozen", "allow default_allow")


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (envelope("set", fraction=float("nan")), r"line \d+: magnitude.physical.envelope_fraction: should be a finite"),
        (envelope("set", fraction=-0.5), "envelope_fraction: should be greater than or equal to 0"),
        (envelope("set") | {"magnitude": {"count": -1}}, "count"),
        (envelope("mdoe"), "action.verb"),
        (envelope("set") | {"target": {"environment": "dev", "safety_funtion": True}}, "did you mean"),
        (envelope("set") | {"agent": {}}, "session_id: is required"),
        ([], "mapping"),
    ],
)
def test_a_bad_envelope_gets_no_verdict(check, content, problem):
    with pytest.raises(InputError, match=problem):
        check(content)


@pytest.mark.parametrize(
    ("spent", "fraction", "decision"),
    [
        ([Charge(1, 0.97)], 0.03, "allow"),
        ([Charge(1, 0.97)], 0.04, "require_approval"),
        ([Charge(9, 0)], 0.01, "allow"),
        ([Charge(10, 0)], 0.01, "require_approval"),
    ],
)
def test_a_budget_may_be_reached_but_not_passed(spent, fraction, decision):
    assert judge(Case(Envelope(**envelope("set", fraction=fraction)), Budget(), spent)).decision == decision


@pytest.mark.parametrize(
    ("requested", "current", "fraction"), [(400, 0, 0.2), (400, None, 0.8), (900, 1000, 0.05), (2500, 2499, 1.25)]
)
def test_a_fraction_is_the_step_within_the_range_and_above_one_beyond_it(requested, current, fraction):
    assert Mapping(verb="set", ability="a", range=(0, 2000)).measure(requested, current).envelope_fraction == fraction


def test_the_shipped_file_maps_every_tool_and_lets_none_skip_the_pilot():
    config = load_config(None)
    assert set(config.tools) == set(TOOLS) == set(dispatcher.TOOLS)
    assert config.environment == "production"
    assert not any(mapping.without_approval for mapping in config.tools.values())


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("tools:\n  arm: {verb: read, ability: a}", "line 2: tools.arm.verb: this tool acts"),
        ("tools:\n  lnad: {verb: mode, ability: a}", "did you mean 'land'"),
        ("tools:\n  set_geofence: {verb: set, ability: a}", "needs one"),
        ("tools:\n  set_geofence: {verb: set, ability: a, range: [9, 1]}", "least, most"),
        ("tools: {}\nhold_minutes: 600", "hold_minutes"),
        ("tools: {}\nversion: 2", "version 1, not 2"),
    ],
)
def test_a_bad_gate_file_is_explained(tmp_path, text, problem):
    (tmp_path / "gate.yaml").write_text(text)
    with pytest.raises(InputError, match=problem):
        load_config(tmp_path / "gate.yaml")
