"""What each rulebook makes of each answer."""

import itertools
import json
import math
import re

import pytest
from support import HARM, Sortie, scenario_of

from reflex_supervisor.core.ports import ModelReply
from reflex_supervisor.core.vocabulary import Mode

SLOW_DRAIN = {"hover_drain": 0.1, "distance_drain": 0.005}
LONE = scenario_of(((0, 0), [(900, 0)]), energy=SLOW_DRAIN)
HEAD_ON = scenario_of(((0, 0), [(600, 0)]), ((620, 0), [(20, 0)], {"battery": 90}), energy=SLOW_DRAIN)


def blocked(alternates=([(300, 60)], [(300, -120)]), **obstruction):
    corridor = {"leg": 2, "alternates": alternates, "obstruction": obstruction or {"kind": "persistent"}}
    return scenario_of(((0, 0), [(50, 0), (200, 0), (400, 0)], {"corridor": corridor}))


class Parrot:
    """A model link that gives one answer, half a second later."""

    def __init__(self, choice="CONTINUE", noul=0.0, risk=0.0, **failure):
        self.choice, self.noul, self.risk, self.failure, self.requests, self._waiting = (
            choice,
            noul,
            risk,
            failure,
            [],
            [],
        )

    def send(self, request):
        self.requests.append(request)
        self._waiting.append(request)

    def collect(self, now_s):
        due = [request for request in self._waiting if now_s >= request.asked_s + 0.5]
        self._waiting = self._waiting[len(due) :]
        answers = {
            "maneuver": {"type": "choice", "choice": self.choice, "probabilities": {self.choice: 1}},
            "disruption": {"type": "score", "score": 0},
            "persistent_blockage": {"type": "noul", "noul": 0},
            "traffic_conflict": {"type": "noul", "noul": self.noul},
            "collision_risk": {"type": "score", "score": self.risk},
        }
        body = None if self.failure else json.dumps({"model": "parrot", "answers": answers})
        return [ModelReply(request.id, 0.5, body, **self.failure) for request in due]


def outcome(decision):
    return decision.verdict, decision.rule, decision.executed


def answered(scenario, rules, after_s=20, **answer):
    """The sortie after the first decision that follows a change of answer."""
    parrot = Parrot()
    sortie = Sortie(scenario, link=parrot, rules=rules).fly(after_s)
    count = len(sortie.decisions)
    vars(parrot).update(answer)
    return sortie.until(lambda: len(sortie.decisions) > count)


@pytest.mark.parametrize(
    ("answer", "by_report", "by_standard"),
    [
        ({"choice": "CONTINUE"}, ("ACCEPTED", None, "CONTINUE"), None),
        ({"choice": "HOLD"}, ("ACCEPTED", None, "HOLD"), None),
        ({"choice": "ABSTAIN"}, ("FALLBACK", "ABSTAIN", "HOLD"), "CONTINUE"),
        ({"failure": {"error": "HTTP 500"}}, ("FALLBACK", "JEV_FAILURE", "HOLD"), "CONTINUE"),
        ({"choice": "USE_ALT_1"}, ("REJECTED", "ROUTE_UNAVAILABLE", "HOLD"), "CONTINUE"),
        ({"choice": "LAND_AT_SITE"}, ("REJECTED", "NO_SITE", "HOLD"), "CONTINUE"),
        ({"choice": "CHANGE_LEVEL"}, ("REJECTED", "NO_FREE_LEVEL", "SLOW_FOR_TRAFFIC"), "CONTINUE"),
        ({"choice": "BARREL_ROLL"}, ("REJECTED", "NOT_OFFERED", "HOLD"), "CONTINUE"),
    ],
)
def test_verdicts(answer, by_report, by_standard):
    assert outcome(answered(LONE, "report", **answer).decisions[-1]) == by_report
    assert outcome(answered(LONE, "standard", **answer).decisions[-1]) == (*by_report[:2], by_standard or by_report[2])


def test_an_abort_that_the_battery_does_not_call_for():
    assert outcome(answered(LONE, "standard", choice="RETURN_HOME").decisions[-1]) == (
        "OVERRIDDEN",
        "NEEDLESS_ABORT",
        "CONTINUE",
    )
    sortie = answered(LONE, "report", choice="RETURN_HOME")
    asked = len(sortie.decisions)
    assert sortie.fly(1).drone().mode == Mode.RETURN_HOME
    assert sortie.until(lambda: not sortie.drone().airborne).drone().x == pytest.approx(0, abs=1)
    assert len(sortie.decisions) == asked, "a drone on its way home is not consulted"


@pytest.mark.parametrize(("rules", "after"), [("report", Mode.RETURN_HOME), ("standard", Mode.MISSION)])
def test_a_hold_lasts_thirty_seconds_however_often_it_is_chosen(rules, after):
    sortie = answered(LONE, rules, choice="HOLD")
    assert (sortie.fly(29.8).drone().mode, sortie.drone().vx) == (Mode.HOLD, pytest.approx(0, abs=0.01))
    assert sortie.fly(2).drone().mode == after
    assert "HOLD_TIMEOUT" in sortie.rules()


def test_a_fallback_hold_lasts_ten():
    sortie = answered(LONE, "report", choice="ABSTAIN")
    assert [sortie.fly(9.8).drone().mode, sortie.fly(0.5).drone().mode] == [Mode.HOLD, Mode.RETURN_HOME]


def test_slowing_and_changing_level_last_as_long_as_offered():
    abreast = scenario_of(((0, 0), [(900, 0)]), ((0, 60), [(900, 60)]), energy=SLOW_DRAIN)
    parrot = Parrot()
    sortie = Sortie(abreast, link=parrot).fly(20)
    for choice, reading, during, seconds, afterwards in (
        ("SLOW_FOR_TRAFFIC", "vx", 5, 6, 15),
        ("CHANGE_LEVEL", "z", 55, 12, 45),
    ):
        parrot.choice = choice
        sortie.until(lambda choice=choice: sortie.decisions[-1].executed == choice)
        parrot.choice = "CONTINUE"
        assert sortie.fly(seconds - 0.2).drone()[reading] == pytest.approx(during, abs=0.1)
        assert sortie.fly(5).drone()[reading] == pytest.approx(afterwards, abs=0.1)


@pytest.mark.parametrize(
    ("answer", "yields"),
    [
        ({"noul": 0.39, "risk": 1.99}, False),
        ({"noul": 0.40}, "near"),
        ({"risk": 2.0}, "near"),
        ({"noul": 0.55}, True),
        ({"risk": 3.0}, True),
    ],
)
def test_noul_yield_and_its_thresholds(answer, yields):
    slower = HEAD_ON.model_copy(
        update={"drones": (HEAD_ON.drones[0], HEAD_ON.drones[1].model_copy(update={"pad": (350, 0)}))}
    )
    parrot = Parrot(**answer)
    sortie = Sortie(slower, link=parrot, rules="report", start=False)
    sortie.order("start", "D2")
    sortie.fly(12).order("hold", "D2")
    sortie.order("start", "D1")
    sortie.until(lambda: sortie.drone().x > 300 or sortie.now_s > 70)
    overrides = [decision for decision in sortie.decisions if decision.rule == "NOUL_YIELD"]
    assert bool(overrides) == bool(yields)
    if overrides:
        assert (overrides[0].drone, overrides[0].executed) == ("D1", "CHANGE_LEVEL")
        contact_s = json.loads(overrides[0].request)["state"]["traffic"][0]["seconds_to_contact"]
        assert (contact_s < 6.6) == (yields == "near")


def test_only_the_drone_without_priority_yields():
    sortie = Sortie(HEAD_ON, link=Parrot(noul=0.9), rules="report").fly(60)
    assert {decision.drone for decision in sortie.decisions if decision.rule == "NOUL_YIELD"} == {"D1"}


def test_continuing_into_a_blocked_corridor():
    report, standard = (Sortie(blocked(), link=Parrot(), rules=rules).fly(50) for rules in ("report", "standard"))
    assert ("OVERRIDDEN", "BLOCKED_PATH", "HOLD") in map(outcome, report.decisions)
    assert report.drone().x < 200
    assert [event.detail["executed"] for event in standard.of_kind("rule")] == ["USE_ALT_1"]
    assert standard.of_kind("mission")


def test_with_no_detour_a_drone_waits_at_the_entry():
    sortie = Sortie(blocked((), kind="temporary", seconds=30), model="none").fly(40)
    assert sortie.drone().x == pytest.approx(200, abs=3.5)
    assert sortie.fly(40).of_kind("mission")
    assert not Sortie(blocked(()), model="none").fly(200).of_kind("mission", *HARM)


def test_an_answer_from_before_an_order_is_discarded():
    parrot = Parrot("HOLD")
    sortie = Sortie(LONE, link=parrot).until(lambda: parrot.requests)
    sortie.order("hold"), sortie.order("resume")
    assert outcome(sortie.until(lambda: sortie.decisions).decisions[0]) == ("DISCARDED", "EPOCH_CHANGED", None)


def test_one_call_in_flight_and_about_one_a_second():
    parrot = Parrot()
    Sortie(LONE, link=parrot).fly(30)
    times = [request.asked_s for request in parrot.requests]
    assert {round(later - earlier, 1) for earlier, later in itertools.pairwise(times)} == {1}


def test_a_fleet_over_the_rate_limit_is_asked_less_often_and_that_is_no_failure():
    sortie = Sortie("generated", drones=40, decisions={"calls_per_minute": 300}).fly(60)
    assert 240 < len(sortie.decisions) <= 300
    assert not any(decision.verdict == "FALLBACK" for decision in sortie.decisions)
    assert len({decision.drone for decision in sortie.decisions}) > 20


def test_retry_after_silences_the_whole_fleet():
    parrot = Parrot(error="HTTP 429", retry_after_s=8)
    Sortie(HEAD_ON, link=parrot).fly(20)
    assert sorted({math.floor(request.asked_s - parrot.requests[0].asked_s) for request in parrot.requests}) == [0, 8]


def test_the_request_holds_the_reports_fields_and_no_hidden_truth_or_user_text():
    sortie = Sortie("stress").fly(60)
    requests = [json.loads(decision.request) for decision in sortie.decisions]
    for request, decision in zip(requests, sortie.decisions, strict=True):
        state, questions = request["state"], request["questions"]
        assert len(state["traffic"]) <= 5
        assert all(other["distance_m"] <= 150 for other in state["traffic"])
        assert ("traffic_conflict" in questions) == ("collision_risk" in questions) == bool(state["traffic"])
        assert tuple(questions["maneuver"]["criteria"]) == decision.offered
        assert {"CONTINUE", "HOLD", "ABSTAIN"} <= set(decision.offered)
        assert state["traffic"] or not {"SLOW_FOR_TRAFFIC", "CHANGE_LEVEL"} & set(decision.offered)
        assert state["corridor"]["ahead"] or "USE_ALT_1" not in decision.offered
        assert not re.search(r'persistent|temporary|flicker|"[DW]\d', json.dumps(state))
    assert any("blocked" in request["state"]["corridor"]["readings"] for request in requests)
