import json

import pytest
from recorded import edited_copy, flown, record

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.records import Decision
from reflex_supervisor.core.settings import override
from reflex_supervisor.core.topics import COMMAND, DECISIONS, INTENT, STATE
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.replay import what_if_model
from reflex_supervisor.replay.text import what_if_text
from reflex_supervisor.replay.what_if import what_if

FLIGHT = {"drones": 10, "minutes": 1}
TIMID = {"thresholds.yield_noul": 0.01}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return open_run(flown(tmp_path_factory.mktemp("flight"), **FLIGHT))


def first_other_intent_s(run, other):
    pairs = zip(run.messages(INTENT), other.messages(INTENT), strict=True)
    return next(a.header.time_s for (_, a), (_, b) in pairs if (a.matrix != b.matrix).any())


def test_a_change_that_changes_nothing_is_valid_to_the_end(run):
    found = what_if(run, {"thresholds.yield_risk_slowed": 3.500001})
    assert (found.validity.until_s, found.validity.ends_by, found.differs) == (60, "the recording", False)
    assert found.rulings.changed == 0 < found.rulings.answers


def test_thresholds_diverge_where_a_flight_under_them_really_does(run, tmp_path):
    found = what_if(run, TIMID)
    really = open_run(flown(tmp_path, **FLIGHT, thresholds={"yield_noul": 0.01}))
    assert found.validity.until_s == first_other_intent_s(run, really)
    first = min(found.rulings.changes, key=lambda change: change.first_decision)
    ruled = next(item for item in really.stream(DECISIONS, Decision) if item.id == first.first_decision)
    assert (
        first.what_if
        == f"{ruled.verdict} by {ruled.rule}: {ruled.executed}"
        == "OVERRIDDEN by NOUL_YIELD: CHANGE_LEVEL"
    )
    assert found.differs
    assert f"valid until {found.validity.until_s:.1f} s" in what_if_text(found)


@pytest.mark.parametrize(("flown_under", "other"), [("standard", "report"), ("report", "standard")])
def test_other_rules_judge_every_answer_without_disturbing_the_replay(flown_under, other, tmp_path):
    run = open_run(flown(tmp_path, rules=flown_under, decisions={"deadline_s": 0.55}))
    found = what_if(run, {"rules": other})
    decisions = [item for item in run.stream(DECISIONS, Decision) if item.verdict != "DISCARDED"]
    failures = [change for change in found.rulings.changes if "JEV_FAILURE" in change.recorded]
    assert found.rulings.answers == len(decisions)
    assert [change.count for change in failures] == [sum(item.rule == "JEV_FAILURE" for item in decisions)]
    assert failures[0].what_if == f"FALLBACK by JEV_FAILURE: {'HOLD' if other == 'report' else 'CONTINUE'}"


def test_another_backstop_diverges_in_the_commands(run):
    found = what_if(run, {"backstop": "off"})
    assert (found.validity.divergence.kind, found.rulings) == ("command", None)


def test_a_gap_ends_a_what_if(run, tmp_path):
    holed = edited_copy(
        run.path, tmp_path, lambda topic, item: None if topic is STATE and item.header.seq == 50 else item
    )
    validity = what_if(open_run(holed), TIMID).validity
    assert (validity.until_s, validity.ends_by) == (4.9, "a gap")


def test_nothing_is_put_down_to_a_what_if_when_the_run_itself_differs(run, tmp_path):
    def nudge(topic, item):
        if topic is COMMAND:
            item.x[0] += 1
        return item

    found = what_if(open_run(edited_copy(run.path, tmp_path, nudge)), TIMID | {"model": "scripted"}, requests=5)
    assert (found.validity, found.rulings, found.model.requests, found.differs) == (None, None, 5, True)
    assert "does not replay as flown" in what_if_text(found)


def test_the_same_model_agrees_and_jitters_while_a_random_one_disagrees(run):
    same, other = what_if(run, {}, repeats=4, requests=30), what_if(run, {"model": "random"}, requests=30)
    assert (same.model.model, same.model.requests, same.model.failures) == ("scripted-stand-in", 30, 0)
    assert same.model.agreement > 0.8 > 0.5 > other.model.agreement
    assert same.model.same_numbers < 0.5 < same.model.same_choice
    assert 0 < same.model.numbers["traffic_conflict"].mean_jitter < 0.2
    assert other.model.same_choice is other.model.numbers["disruption"].mean_jitter is None
    assert other.validity.divergence.time_s < 20
    assert "sent 4 times" in what_if_text(same)


def test_a_model_that_repeats_the_recording_gets_its_exact_bytes_and_never_diverges(run, monkeypatch):
    replies = {item.request.encode(): item.reply for item in run.stream(DECISIONS, Decision)}
    monkeypatch.setattr(
        "reflex_supervisor.models.links.open_answerer", lambda *_: lambda body: (replies[body].encode(), 0.1)
    )
    everything, some = what_if(run, {}, repeats=2, requests=None), what_if(run, {}, repeats=2, requests=10)
    assert (everything.model.agreement, everything.model.same_numbers, everything.differs) == (1, 1, False)
    assert {spread.max_jitter for spread in everything.model.numbers.values()} == {0}
    assert (everything.validity.ends_by, some.validity.ends_by) == ("the recording", "the limit on requests")


def test_a_recording_cannot_choose_where_requests_and_keys_go(run, tmp_path, monkeypatch):
    theirs = override(run.info.settings, {"model": "jev", "jev.base_url": "http://127.0.0.1:1"})
    received = open_run(record(tmp_path, run.info.model_copy(update={"settings": theirs}), list(run.messages())))
    with pytest.raises(InputError, match="name the model to ask"):
        what_if(received, {}, repeats=2)

    def refuse(settings):
        raise InputError(f"would call {settings.jev.base_url}")

    monkeypatch.setattr(what_if_model, "check_model", refuse)
    with pytest.raises(InputError, match="would call None"):
        what_if(received, {"model": "jev"})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"faults.loss": 0.1}, "fly it with `run`"),
        ({"seed": 2}, "add --model"),
        ({"model": "none"}, "no model to ask"),
        ({"thresholds.yield_nool": 1}, "did you mean 'yield_noul'"),
    ],
)
def test_what_a_replay_cannot_suppose_is_refused(run, changes, message):
    with pytest.raises(InputError, match=message):
        what_if(run, changes)


def test_a_pinned_model_name_is_the_only_change_to_the_requests(run, monkeypatch):
    sent = []
    monkeypatch.setattr(
        "reflex_supervisor.models.links.open_answerer", lambda *_: lambda body: (sent.append(body) or b"{}", 0.1)
    )
    found = what_if(run, {"model": "scripted", "jev.model": "jev-9"}, requests=None)
    first = next(run.stream(DECISIONS, Decision))
    assert json.loads(sent[0]) == json.loads(first.request) | {"model": "jev-9"}
    assert (found.model.failures, found.model.agreement) == (found.model.requests, None)
    assert "calls failed, the first with: invalid reply" in what_if_text(found)
