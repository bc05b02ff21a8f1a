import contextlib

import pytest
from model_servers import BODY, silent, wait_for

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.ports import ModelRequest
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.settings import DecisionSettings, load_settings
from reflex_supervisor.models.instant import StandInLink
from reflex_supervisor.models.links import open_model


def info_for(scenario="clear", live=False, **overrides):
    settings = load_settings(None, overrides)
    return describe_run(load_scenario(scenario, settings), settings, live=live)


def stand_in_link(*latencies_s, **decisions):
    drawn = iter(latencies_s)
    link = StandInLink(lambda _: (b"{}", next(drawn)), DecisionSettings(**decisions))
    for number in range(len(latencies_s)):
        link.send(ModelRequest(number, 0.2, BODY))
    return link


def arrivals(link):
    return [(tick, reply.id, reply.error) for tick in range(30) for reply in link.collect(tick / 10)]


def test_replies_arrive_when_their_latency_has_passed_or_are_late_at_the_deadline():
    assert arrivals(stand_in_link(1.001, 1.0, 0.56, 0.4)) == [
        (6, 3, None),
        (8, 2, None),
        (12, 0, "late: no answer within 1 s"),
        (12, 1, None),
    ]


def test_a_fixed_latency_replaces_the_models_own():
    assert arrivals(stand_in_link(5.0, fixed_latency_s=0.1)) == [(3, 0, None)]
    assert arrivals(stand_in_link(0.1, fixed_latency_s=2)) == [(12, 0, "late: no answer within 1 s")]


def test_the_seed_fixes_a_stand_ins_replies():
    def replies(seed):
        link = open_model(info_for(model="random", seed=seed))
        link.send(ModelRequest(1, 0.0, BODY))
        return link.collect(1.0)

    assert replies(1) == replies(1) != replies(2)


def test_none_has_no_link():
    assert open_model(info_for(model="none")) is None


@pytest.mark.parametrize("model", ["scripted", "jev"])
def test_in_an_outage_no_call_is_sent(server, model):
    link = open_model(info_for("jev_outage", model=model))
    link.send(ModelRequest(1, 0.0, BODY))
    assert [reply.error.partition(":")[0] for reply in link.collect(0.1)] == ["outage"]
    assert (link.collect(0.2), server.connections) == ([], 0)


@pytest.mark.parametrize(("speed", "live", "waits"), [("max", False, True), (1, False, False), ("max", True, False)])
def test_only_a_single_process_at_full_speed_waits_for_the_model(server, speed, live, waits):
    server.behaviour, asked_to_stop = silent, []
    info = info_for(live=live, model="jev", speed=speed, decisions={"deadline_s": 600})
    with contextlib.closing(open_model(info, stop=lambda: not asked_to_stop.append(True))) as link:
        link.send(ModelRequest(1, 0.0, BODY))
        wait_for(lambda: server.calls)
        assert link.collect(500) == []
    assert bool(asked_to_stop) == waits
