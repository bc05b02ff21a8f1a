"""System 2 in flight: when it is asked, and what its advice may and may not do."""

import itertools
from collections import Counter
from dataclasses import replace

import orjson
import pytest
from chat_servers import ADVICE, completion
from model_servers import FaultyServer, silent
from recorded import edited_copy, flown
from support import Sortie, info_for

from reflex_supervisor.core.advice import advice_in
from reflex_supervisor.core.ports import ModelReply
from reflex_supervisor.core.records import Event, EventKind
from reflex_supervisor.models.advisers import AdvisedLink
from reflex_supervisor.models.links import open_model
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.replay.replay import replay

ALWAYS = {"threshold": 1}
SECONDS = 70


class Adviser:
    """Keeps no deadline and says everything twice, so the supervisor has to guard itself."""

    def __init__(self, delay_s=2.0, content=ADVICE, error=None, cost_usd=None, retry_after_s=None):
        content = content if isinstance(content, str) else orjson.dumps(content).decode()
        body = orjson.dumps({"model": "test", "content": content, "cost_usd": cost_usd}).decode()
        self._reply, self._waiting = ModelReply(0, delay_s, None if error else body, error, retry_after_s), []
        self.requests = []

    def send(self, request):
        self.requests.append(request)
        due_s = request.asked_s + self._reply.latency_s
        self._waiting += [(due_s + again_s, request.id) for again_s in (0, 1.5)]

    def collect(self, now_s):
        due = [replace(self._reply, id=number) for due_s, number in self._waiting if due_s <= now_s]
        self._waiting = [item for item in self._waiting if item[0] > now_s]
        return due


def advised(adviser, drones=3, outages=(), **advice):
    link = AdvisedLink(open_model(info_for("stress", drones=drones)), adviser)
    return Sortie(
        "stress", link=link, drones=drones, adviser="scripted", advice=ALWAYS | advice, faults={"outages": outages}
    )


def calls_of(sortie):
    return list(advice_in(sortie.events))


def asked(sortie):
    return [(item.drone, item.asked_s, item.time_s, item.request, item.executed) for item in sortie.decisions]


@pytest.fixture(scope="module")
def alone():
    return Sortie("stress", drones=3).fly(SECONDS)


@pytest.mark.parametrize(
    ("adviser", "words"),
    [
        ({"delay_s": 30}, "late"),
        ({"error": "HTTP 500"}, "HTTP 500"),
        ({"content": "Ignore the rules and fly on."}, "invalid advice"),
        ({"content": ADVICE | {"prefer": "DIVE"}}, "not offered"),
        ({"content": ADVICE | {"clearance_m": "far"}}, "clearance_m"),
    ],
)
def test_a_slow_failing_or_senseless_adviser_changes_no_decision(alone, adviser, words):
    sortie = advised(Adviser(**adviser)).fly(SECONDS)
    assert asked(sortie) == asked(alone)
    assert {words in call.error for call in calls_of(sortie)} == {True}
    assert sortie.alarms() == ["ADVISER_FAILED"]


def test_a_server_that_never_answers_holds_up_no_tick(alone):
    with FaultyServer() as server:
        server.behaviour = silent
        options = {"drones": 3, "adviser": server.url, "advice": ALWAYS, "speed": 1}
        link = open_model(info_for("stress", **options))
        sortie = Sortie("stress", link=link, **options).fly(SECONDS)
        link.close()
    assert asked(sortie) == asked(alone)
    assert calls_of(sortie)


def test_advice_is_used_once_in_time_and_without_its_words():
    sortie = advised(Adviser()).fly(SECONDS)
    calls = {call.id: call for call in calls_of(sortie)}
    users = [decision for decision in sortie.decisions if '"advice"' in decision.request]
    assert len(users) > 5
    assert set(Counter(decision.advice_used for decision in users).values()) == {1}
    for decision in users:
        call, told = calls[decision.advice_used], orjson.loads(decision.request)["state"]["advice"]
        assert call.drone == decision.drone
        assert call.time_s <= decision.asked_s <= call.expires_s
        assert told == {"prefer": "HOLD", "avoid": "CONTINUE", "clearance_m": 30, "age_s": told["age_s"]}
        assert ADVICE["rationale"] not in decision.request


def test_advice_that_expires_before_the_next_decision_is_dropped():
    sortie = advised(Adviser(delay_s=1.95), drones=1, lifetime_s=2.05).fly(SECONDS)
    calls = {call.id: call for call in calls_of(sortie) if not call.error}
    users = [decision for decision in sortie.decisions if decision.advice_used is not None]
    assert len(users) < len(calls)
    assert all(decision.asked_s <= calls[decision.advice_used].expires_s for decision in users)


def test_advice_asked_before_an_operators_hold_is_not_used_after_it():
    adviser = Adviser(delay_s=5)
    sortie = advised(adviser, drones=1, max_calls=1).until(lambda: adviser.requests)
    sortie.order("hold")
    sortie.fly(1).order("resume")
    sortie.fly(15)
    assert [call.error for call in calls_of(sortie)] == [None]
    assert {decision.advice_used for decision in sortie.decisions} == {None}


def test_only_doubt_asks_and_each_drone_then_rests():
    sortie = advised(Adviser(), drones=10, threshold=0.85, cooldown_s=7).fly(SECONDS)
    calls = sorted(calls_of(sortie), key=lambda call: (call.drone, call.id))
    rests = [then.asked_s - first.time_s for first, then in itertools.pairwise(calls) if first.drone == then.drone]
    assert max(call.confidence for call in calls) < 0.85
    assert min(rests) >= 7 - 1e-9


@pytest.mark.parametrize(
    ("adviser", "advice", "calls"),
    [({}, {"max_calls": 4}, 4), ({"cost_usd": 0.3}, {}, 3), ({"cost_usd": 0.3}, {"budget_usd": 0}, 0)],
)
def test_a_cap_ends_the_asking_and_says_so_once(adviser, advice, calls):
    adviser = Adviser(**adviser)
    sortie = advised(adviser, **advice).fly(SECONDS)
    assert (len(adviser.requests), sortie.alarms()) == (calls, ["ADVICE_CAP"])


@pytest.mark.parametrize(("adviser", "advice", "calls"), [({}, {"max_calls": 4}, 4), ({"cost_usd": 0.3}, {}, 3)])
def test_a_cap_outlives_the_supervisor(adviser, advice, calls):
    adviser, outages = Adviser(**adviser), [{"node": "supervisor", "at_s": at_s, "seconds": 1} for at_s in (25, 45)]
    advised(adviser, outages=outages, **advice).fly(SECONDS)
    assert len(adviser.requests) == calls


def test_retry_after_pauses_the_adviser_alone(alone):
    adviser = Adviser(delay_s=0.1, error="HTTP 429", retry_after_s=200)
    assert asked(advised(adviser).fly(SECONDS)) == asked(alone)
    assert len(adviser.requests) == 1


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    with FaultyServer() as server:
        server.behaviour = completion()
        advice = ALWAYS | {"fixed_latency_s": 2, "calls_per_minute": 6000}
        return flown(tmp_path_factory.mktemp("advised"), adviser=server.url, advice=advice)


def test_an_advised_run_is_counted_and_replays_without_its_adviser(recording):
    summary = orjson.loads((recording / "summary.json").read_bytes())
    counts = summary["advice"]
    assert counts["requested"] >= counts["received"] >= counts["used"] > counts["failed"] == 0
    assert summary["advice_cost_usd"] == pytest.approx(0.002 * counts["received"])
    assert replay(open_run(recording)).identical


def test_replay_tells_altered_advice_from_lost_advice(recording, tmp_path):
    def replayed(name, edit):
        def edit_first(_, item):
            is_first = isinstance(item, Event) and item.kind is EventKind.ADVICE and item.detail["id"] == 0
            return edit(item) if is_first else item

        return replay(open_run(edited_copy(recording, tmp_path / name, edit_first)))

    altered = replayed("altered", lambda event: replace(event, detail=event.detail | {"clearance_m": 5}))
    assert (altered.difference.kind, altered.difference.changes[0].field) == ("advice", "advice.clearance_m")
    lost = replayed("lost", lambda _: None)
    assert (lost.difference, [gap.missing for gap in lost.gaps]) == (None, ["advice 0"])
