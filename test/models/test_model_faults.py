"""A real supervisor, in flight, against a server that goes wrong and then recovers."""

import contextlib
import gzip
import time

import orjson
import pytest
from model_servers import KEY, answer_to, dripping, endless, hang_up, honest, respond, silent

from reflex_supervisor.core import topics
from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.records import Decision, Order, OrderKind, decode, encode
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.settings import load_settings
from reflex_supervisor.core.vocabulary import Verdict
from reflex_supervisor.models.links import open_model
from reflex_supervisor.runtime.loop import Flight
from reflex_supervisor.vehicles.kinematic import KinematicFleet

LOCKSTEP = {"speed": "max", "decisions.fixed_latency_s": 0.5}


@contextlib.contextmanager
def flying(overrides):
    """Yields a function that flies on to the next decision, and returns it as it is logged."""
    settings = load_settings(None, {"model": "jev", "drones": 1, **overrides})
    info, logged = describe_run(load_scenario("clear", settings), settings), []
    with contextlib.closing(open_model(info)) as link:
        flight = Flight(info, KinematicFleet(info), link, [lambda topic, message: logged.append((topic, message))])
        flight.orders.append(Order("launch", OrderKind.START))

        def next_decision():
            for _ in range(600):
                logged.clear()
                flight.tick()
                assert flight.intents.header.time_s == flight.state.header.time_s
                for decision in (message for topic, message in logged if topic == topics.DECISIONS):
                    return decode(Decision, encode(decision))
            pytest.fail("no decision in a minute")

        yield next_decision


def typed(status, error_type, **message):
    return respond(status, {"detail": {"error_type": error_type, **message}})


def edited(old, new):
    return respond(200, lambda body: answer_to(body).replace(old, new))


FAULTS = {
    "unknown model": (typed(400, "api_usage_error", message="Unknown model"), "HTTP 400: api_usage_error"),
    "too many tokens": (typed(400, "max_tokens_exceeded"), "max_tokens_exceeded"),
    "too many options": (respond(400, {"detail": "Too many options"}), "Too many options"),
    "wrong key": (typed(401, "authentication_error", message=f"Bad key {KEY}"), "Bad key [key]"),
    "missing key": (typed(403, "authentication_error", message="No key"), "HTTP 403"),
    "timeout": (respond(408, b""), "HTTP 408"),
    "too large": (respond(413, b""), "HTTP 413"),
    "media type": (respond(415, b""), "HTTP 415"),
    "schema": (respond(422, {"detail": [{"loc": ["body"], "msg": "Missing", "type": "missing"}]}), "body: Missing"),
    "rate limit": (respond(429, b"", retry_after_ms=10), "HTTP 429"),
    "fault": (respond(500, b"\xff\xfe"), "HTTP 500"),
    "overload": (respond(529, b"<html>Overloaded</html>"), "HTTP 529"),
    "hang-up": (hang_up, "connection failed"),
    "huge": (endless, "over the limit"),
    "huge when unpacked": (respond(200, gzip.compress(b" " * 2**24), content_encoding="gzip"), "over the limit"),
    "not JSON": (respond(200, b"<html>\xff</html>"), "invalid reply"),
    "empty": (respond(200, b""), "invalid reply"),
    "deeply nested": (respond(200, b"[" * 60_000), "invalid reply"),
    "error inside a 200": (respond(200, {"error": {"message": "Upstream failed"}}), "invalid reply"),
    "NaN": (edited(b'"noul":0.0', b'"noul":NaN'), "persistent_blockage"),
    "NaN as text": (edited(b'"noul":0.0', b'"noul":"NaN"'), "persistent_blockage"),
    "out of range": (edited(b'"score":0.0', b'"score":4.01'), "disruption"),
    "missing answer": (edited(b'"maneuver"', b'"other"'), "maneuver"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_a_logged_fallback_and_the_recovered_model_is_used_again(server, fault):
    server.behaviour, reason = FAULTS[fault]
    with flying(LOCKSTEP) as next_decision:
        failed = next_decision()
        server.behaviour = honest
        recovered = next_decision()
    assert (failed.verdict, failed.choice) == (Verdict.FALLBACK, None)
    assert reason in failed.error
    assert (recovered.verdict, recovered.model) == (Verdict.ACCEPTED, "first-option")
    assert [call["body"].decode() for call in server.calls] == [failed.request, recovered.request]


@pytest.mark.parametrize("choice", ["CHANGE_LEVEL", "SELF_DESTRUCT"])
def test_a_choice_that_was_not_offered_is_not_flown(server, choice):
    server.behaviour = edited(b'"choice":"CONTINUE"', b'"choice":' + orjson.dumps(choice))
    with flying(LOCKSTEP) as next_decision:
        decision = next_decision()
    assert (decision.verdict, decision.choice) == (Verdict.REJECTED, choice)
    assert choice not in (*decision.offered, decision.executed)


@pytest.mark.parametrize("behaviour", [silent, dripping])
def test_a_late_model_falls_back_and_is_used_again(server, behaviour):
    server.behaviour = behaviour
    with flying({"speed": "max", "decisions.deadline_s": 0.3}) as next_decision:
        late = next_decision()
        server.behaviour = honest
        assert any(next_decision().verdict == Verdict.ACCEPTED for _ in range(20))
    assert (late.verdict, late.error) == (Verdict.FALLBACK, "late: no answer within 0.3 s")


@pytest.mark.parametrize("behaviour", [silent, dripping])
def test_in_real_time_no_tick_waits_for_the_model(server, behaviour):
    server.behaviour = behaviour
    with flying({"speed": 1, "decisions.deadline_s": 15}) as next_decision:
        next_decision()  # compiles
        began_s = time.monotonic()
        late = next_decision()
        assert time.monotonic() - began_s < 15  # the ticks, unpaced here, outran the call
    assert (late.verdict, late.time_s - late.asked_s) == (Verdict.FALLBACK, pytest.approx(15))


def test_retry_after_is_obeyed_on_both_clocks(server):
    server.behaviour = respond(429, b"", retry_after=1)
    with flying(LOCKSTEP) as next_decision:
        limited = next_decision()
        server.behaviour = honest
        recovered = next_decision()
    assert recovered.verdict == Verdict.ACCEPTED
    assert recovered.asked_s >= limited.time_s + 0.999
    assert server.calls[1]["at_s"] >= server.calls[0]["at_s"] + 1
