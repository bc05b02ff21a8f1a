import json
from dataclasses import replace

import pytest

from reflex_supervisor import Simulation
from reflex_supervisor.analysis.counting.cost_tally import CostTally
from reflex_supervisor.analysis.text import summary_text
from reflex_supervisor.core.vocabulary import Mode


@pytest.fixture(scope="module")
def flown():
    sim, aloft_s = Simulation("stress", drones=3), 0.0
    for _ in range(400):
        aloft_s += sim.step().airborne.sum() / 10
    return sim, aloft_s


def test_the_summary_adds_up_what_the_replies_report(flown):
    sim, aloft_s = flown
    usage, cost = [json.loads(decision.reply)["usage"] for decision in sim.decisions], sim.summary()["cost"]
    assert (cost["calls"], cost["estimated_calls"]) == (len(usage), 0)
    assert [cost[kind] for kind in usage[0]] == [sum(each[kind] for each in usage) for kind in usage[0]]
    assert cost["airborne_hours"] == pytest.approx(aloft_s / 3600, rel=0.03)
    assert f"{cost['input_tokens']:,} input tokens" in summary_text(sim.summary())


def test_a_late_call_is_estimated_and_an_unsent_one_is_free(flown):
    tally, decision = CostTally(), replace(flown[0].decisions[0], request="x" * 400, reply=None)
    for error in "late: no answer within 1 s", "not sent: the rate limit", "outage: the scenario":
        tally.count(replace(decision, transport_error=error))
    tally.count(replace(decision, reply='{"usage": {"output_tokens": 7, "input_tokens" : 30}}'))
    cost = tally.summary(dict.fromkeys(Mode.__members__, 0))
    assert list(cost.values()) == [2, 130, 7, 1, 0]
