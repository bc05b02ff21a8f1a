import threading
import time

import pytest
from model_servers import BODY, after, ask, dripping, honest, jev_link, respond, silent, wait_for

from reflex_supervisor.core.ports import ModelRequest


def test_in_real_time_the_run_goes_on_and_the_reply_is_late_exactly_once(server):
    server.behaviour = silent
    with jev_link(lockstep=False, deadline_s=600) as link:
        link.send(ModelRequest(1, 5.0, BODY))
        wait_for(lambda: server.calls)
        assert link.collect(604.9) == []
        [reply] = link.collect(605.0)
        server.released.set()
        assert link.collect(700) == []
    assert (reply.latency_s, reply.body, reply.error) == (600, None, "late: no answer within 600 s")


@pytest.mark.parametrize("behaviour", [silent, dripping])
def test_the_deadline_covers_the_whole_call(server, behaviour):
    server.behaviour = behaviour
    with jev_link(deadline_s=0.1) as link:
        assert ask(link).error == "late: no answer within 0.1 s"


def test_lockstep_charges_the_measured_latency(server):
    server.behaviour = after(0.25)
    with jev_link() as link:
        link.send(ModelRequest(1, 0.0, BODY))
        tick, replies = next((tick, replies) for tick in range(301) if (replies := link.collect(tick / 10)))
    assert replies[0].body
    assert 0.25 <= replies[0].latency_s <= tick / 10 < replies[0].latency_s + 0.2


def test_in_lockstep_calls_overlap_even_across_ticks(server):
    all_there = threading.Barrier(4)
    server.behaviour = lambda handler: (all_there.wait(30), honest(handler))
    with jev_link() as link:
        for number, asked_s in enumerate([0.0, 0.0, 0.1, 0.2]):
            assert link.collect(asked_s) == []
            link.send(ModelRequest(number, asked_s, BODY))
        assert sorted(reply.id for reply in link.collect(60) if reply.body) == [0, 1, 2, 3]


def test_a_fixed_latency_lets_a_model_slower_than_the_deadline_answer(server):
    server.behaviour = after(0.15)
    with jev_link(deadline_s=0.1, fixed_latency_s=0.05) as link:
        link.send(ModelRequest(1, 0.0, BODY))
        assert link.collect(0.04) == []
        [reply] = link.collect(0.05)
    assert (reply.latency_s, reply.error) == (0.05, None)


def test_the_providers_limit_holds_on_the_wall_clock_and_its_wait_is_not_charged(server):
    with jev_link(calls_per_minute=120) as link:
        began_s = time.monotonic()
        first, second = ask(link, 1, 0.0), ask(link, 2, 1000.0)
        took_s = time.monotonic() - began_s
    assert server.calls[1]["at_s"] - began_s >= 0.49
    assert second.body
    assert second.latency_s < took_s - 0.49
    assert first.body


def test_lockstep_waits_out_retry_after(server):
    with jev_link() as link:
        server.behaviour = respond(429, b"", retry_after_ms=200)
        assert ask(link).retry_after_s == 0.2
        server.behaviour = honest
        assert ask(link, 2, 1000.0).body
    assert server.calls[1]["at_s"] - server.calls[0]["at_s"] >= 0.2


def test_in_real_time_a_call_inside_a_long_pause_fails_unsent(server):
    server.behaviour = respond(503, b"", retry_after=200)
    with jev_link(lockstep=False) as link:
        for number in (1, 2):
            link.send(ModelRequest(number, 0.0, BODY))
            [reply] = wait_for(lambda: link.collect(29))
    assert reply.error.startswith("not sent")
    assert 100 < reply.retry_after_s <= 200
    assert len(server.calls) == 1


def test_stop_ends_a_wait_and_close_leaves_no_thread(server):
    server.behaviour = silent
    with jev_link(deadline_s=600, stop=lambda: bool(server.calls)) as link:
        link.send(ModelRequest(1, 0.0, BODY))
        assert link.collect(599) == []
    assert "model-link" not in [thread.name for thread in threading.enumerate()]


def test_a_model_that_is_always_late_earns_one_hint(server, caplog):
    server.behaviour = silent
    with jev_link(deadline_s=0.01, calls_per_minute=60_000) as link:
        for number in range(8):
            ask(link, number)
    assert caplog.text.count("fixed_latency_s") == 1
