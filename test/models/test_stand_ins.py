import json
import statistics

import pytest
from support import Sortie

from reflex_supervisor.core.answers import asked_in, read_answers
from reflex_supervisor.models.stand_ins import make_stand_in


@pytest.fixture(scope="module")
def decisions():
    return Sortie("stress").fly(60).decisions


def with_traffic(decisions, **other):
    request = next(request for decision in decisions if (request := json.loads(decision.request))["state"]["traffic"])
    level = {"altitude_m": 45, "target_altitude_m": 45}
    request["state"] |= level | {"traffic": [request["state"]["traffic"][0] | level | other]}
    return json.dumps(request).encode()


@pytest.mark.parametrize("name", ["scripted", "random", "hostile"])
def test_every_answer_is_valid_offered_and_not_called_jev(name, decisions):
    model = make_stand_in(name, 1)
    for decision in decisions:
        reply = read_answers(
            model.answer(decision.request.encode())[0],
            decision.offered,
            asked_in(json.loads(decision.request)["questions"]),
        )
        assert reply.answers.maneuver.choice in decision.offered
        assert reply.model == f"{name}-stand-in"


def test_latency_and_jitter_are_jevs(decisions):
    model, body = make_stand_in("scripted", 1), with_traffic(decisions, seconds_to_contact=5)
    replies, latencies = zip(*(model.answer(body) for _ in range(1000)), strict=True)
    answers = [json.loads(reply)["answers"] for reply in replies]
    nouls, risks = [a["traffic_conflict"]["noul"] for a in answers], [a["collision_risk"]["score"] for a in answers]
    assert statistics.median(latencies) == pytest.approx(0.56, abs=0.02)
    assert 0.4 <= min(latencies) < max(latencies) <= 0.9
    assert (max(nouls) - min(nouls), max(risks) - min(risks)) == pytest.approx((0.04, 0.27), abs=0.015)
    assert len({answer["maneuver"]["choice"] for answer in answers}) == 1


def test_scripted_sees_no_conflict_without_closing_speed_however_near(decisions):
    def noul(**other):
        reply = make_stand_in("scripted", 1).answer(with_traffic(decisions, **other))[0]
        return json.loads(reply)["answers"]["traffic_conflict"]["noul"]

    assert noul(distance_m=6, closing_speed_mps=0, seconds_to_contact=None) < 0.1
    assert noul(distance_m=60, closing_speed_mps=30, seconds_to_contact=2) > 0.7
