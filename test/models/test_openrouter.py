"""The adviser's client, against a local server for each case of OpenRouter's contract."""

import contextlib

import orjson
import pytest
from chat_servers import ADVICE, completion, in_turn, refusal
from model_servers import KEY, dripping, endless, hang_up, respond

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.ports import ModelRequest
from reflex_supervisor.core.settings import load_settings
from reflex_supervisor.models.advisers import open_adviser
from reflex_supervisor.models.links import check_model
from reflex_supervisor.models.openrouter import DEFAULT_FALLBACK

QUESTION = orjson.dumps({"state": {"battery": 50}, "actions": {"CONTINUE": "Fly on", "HOLD": "Stop"}})


def link_to(adviser="openrouter", **advice):
    settings = load_settings(None, {"adviser": adviser, "advice": {"calls_per_minute": 1e6, **advice}})
    return contextlib.closing(open_adviser(settings, True, lambda: False))


def ask(link):
    link.send(ModelRequest(0, 0.0, QUESTION, to_adviser=True))
    [reply] = link.collect(600)
    return reply


def ask_once(adviser="openrouter", **advice):
    with link_to(adviser, **advice) as link:
        return ask(link)


def models_asked(server):
    return [orjson.loads(call["body"])["model"] for call in server.calls]


def test_the_request_demands_strict_output_over_the_offered_actions(server):
    server.behaviour = completion()
    reply, [call] = ask_once(), server.calls
    request = orjson.loads(call["body"])
    wanted = request["response_format"]["json_schema"]
    assert (call["path"], call["headers"]["authorization"]) == ("/api/v1/chat/completions", f"Bearer {KEY}")
    assert (request["model"], request["provider"]) == ("z-ai/glm-5.3", {"require_parameters": True})
    assert (request["response_format"]["type"], wanted["strict"]) == ("json_schema", True)
    assert wanted["schema"]["properties"]["prefer"]["enum"] == ["CONTINUE", "HOLD"]
    assert (wanted["schema"]["required"], wanted["schema"]["additionalProperties"]) == (list(ADVICE), False)
    answer = orjson.loads(reply.body)
    assert (reply.error, orjson.loads(answer["content"]), answer["cost_usd"]) == (None, ADVICE, 0.002)


ONE_MODELS_FAULT = {
    **{f"HTTP {status}": refusal(status) for status in (404, 408, 429, 500, 502, 503)},
    "HTTP 504": respond(504, b"<html>Gateway timeout</html>"),
    "HTTP 400": refusal(400, metadata={"error_type": "context_length_exceeded"}),
    "HTTP 400: No.": refusal(400, metadata={"error_type": "token_limit_exceeded"}),
    "error inside a 200: No.": refusal(502, status=200),
    "error inside a 200: Gone.": completion(error={"code": 502, "message": "Gone."}),
    "no finished content": completion(""),
    "holds no finished content": completion(None),
    "reply holds no finished": respond(200, {"choices": []}),
    "raise advice.max_tokens": completion(None, "length"),
    "cut off": completion(ADVICE, "length"),
    "content_filter": completion(ADVICE, "content_filter"),
    "ended with error": completion(ADVICE, "error"),
    "not JSON": respond(200, b"\n\n"),
    "over the limit": endless,
    "Invalid JSON": completion("Turn left!"),
    "not offered": completion(ADVICE | {"prefer": "LAND_AT_SITE"}),
    "would avoid": completion(ADVICE | {"avoid": "HOLD"}),
    "clearance_m": completion(ADVICE | {"clearance_m": 301}),
    "Extra inputs": completion(ADVICE | {"override": True}),
}


@pytest.mark.parametrize("words", ONE_MODELS_FAULT)
def test_a_models_own_failure_goes_to_the_fallback(server, words):
    server.behaviour = in_turn(ONE_MODELS_FAULT[words], completion())
    reply = ask_once()
    answer = orjson.loads(reply.body)
    assert (reply.error, answer["model"]) == (None, DEFAULT_FALLBACK)
    assert models_asked(server) == ["z-ai/glm-5.3", DEFAULT_FALLBACK]
    assert words in answer["failed_attempts"][0]


@pytest.mark.parametrize(
    ("behaviour", "words", "pause_s"),
    [
        (refusal(400), "HTTP 400", None),
        (refusal(401), "HTTP 401", 300),
        (refusal(402), "HTTP 402", 300),
        (refusal(402, metadata={"limit_source": "openrouter_in_flight_budget"}, retry_after=3), "HTTP 402", 3),
        (refusal(403), "HTTP 403", None),
        (respond(307, b"", location="/elsewhere"), "redirects are not followed", None),
        (hang_up, "connection failed", None),
    ],
)
def test_what_no_other_model_would_cure_is_asked_once(server, behaviour, words, pause_s):
    server.behaviour = behaviour
    reply = ask_once()
    assert (words in reply.error, reply.retry_after_s, len(server.calls)) == (True, pause_s, 1)


def test_two_failures_are_both_named_and_both_billed(server):
    server.behaviour = completion("")
    reply = ask_once(model="a", fallback_model="b")
    assert reply.error == "a: the reply holds no finished content; b: the reply holds no finished content"
    assert orjson.loads(reply.body)["cost_usd"] == 0.004


def test_a_rate_limited_model_is_left_alone_for_as_long_as_it_asks(server, monkeypatch):
    monkeypatch.setenv("OPENROUTER_MODEL", "a")
    monkeypatch.setenv("OPENROUTER_FALLBACK_MODEL", "b")
    server.behaviour = in_turn(refusal(429, retry_after=100), completion(), refusal(503, retry_after=100))
    with link_to() as link:
        replies = [ask(link) for _ in range(2)]
    assert (models_asked(server), [reply.retry_after_s for reply in replies]) == (["a", "b", "b"], [None, 100])


def test_the_fallback_can_be_switched_off(server):
    server.behaviour = refusal(500)
    assert "HTTP 500" in ask_once(fallback_model="none").error
    assert len(server.calls) == 1


def test_early_headers_do_not_stretch_the_deadline(server):
    server.behaviour = dripping
    assert ask_once(lifetime_s=0.2).error == "late: no answer within 0.2 s"


@pytest.mark.parametrize(
    "behaviour", [respond(401, {"error": {"message": KEY}}), completion(ADVICE | {"rationale": KEY})]
)
def test_an_echoed_key_is_never_passed_on(server, behaviour):
    server.behaviour = behaviour
    reply = repr(ask_once())
    assert KEY not in reply
    assert "[key]" in reply


@pytest.mark.parametrize("path", ["", "/v1", "/v1/chat/completions"])
def test_another_server_gets_a_plain_request_and_not_openrouters_key(server, path):
    server.behaviour = completion()
    assert ask_once(server.url + path, model="local").error is None
    [call] = server.calls
    assert (call["path"], call["headers"]["authorization"]) == ("/v1/chat/completions", None)
    assert orjson.loads(call["body"]).keys() == {"model", "messages", "response_format", "max_tokens"}


def test_a_missing_key_or_an_unencrypted_address_stops_the_start(monkeypatch):
    settings = load_settings(None, {"adviser": "openrouter"})
    monkeypatch.setenv("OPENROUTER_BASE_URL", "http://gateway.invalid/v1")
    with pytest.raises(InputError, match="use https"):
        check_model(settings)
    monkeypatch.delenv("OPENROUTER_API_KEY")
    with pytest.raises(InputError, match="set OPENROUTER_API_KEY"):
        check_model(settings)


@pytest.mark.parametrize(
    "given", [{"adviser": "glm"}, {"adviser": "scripted", "model": "none"}, {"advice.threshold": 20}]
)
def test_settings_that_cannot_work_are_refused(given):
    with pytest.raises(InputError, match="advi"):
        load_settings(None, given)


@pytest.mark.parametrize(
    ("part", "status", "words"),
    [
        (b'"reasoning"', 404, "No endpoints found that can handle the requested parameters."),
        (b'"max_tokens"', 400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
        (b'"minimum"', 400, "For 'integer' type, properties maximum, minimum are not supported"),
    ],
)
def test_a_model_that_refuses_part_of_the_request_is_asked_without_it_from_then_on(server, part, status, words):
    complaint = respond(status, {"error": {"code": status, "message": words}})
    server.behaviour = in_turn(complaint, completion(), completion(), complaint)
    with link_to(fallback_model="none") as link:
        assert [ask(link).error is None for _ in range(3)] == [True, True, False]
    assert [part in call["body"] for call in server.calls] == [True, False, False, False]
    assert all(b'_tokens":2000' in call["body"] and b'"strict":true' in call["body"] for call in server.calls)


@pytest.mark.parametrize(("own_key", "cost_usd"), [(True, 0.75), (False, 0.25)])
def test_what_a_provider_bills_to_the_users_own_key_counts_too(server, own_key, cost_usd):
    usage = {"cost": 0.25, "is_byok": own_key, "cost_details": {"upstream_inference_cost": 0.5}}
    server.behaviour = respond(200, {"usage": usage})
    assert orjson.loads(ask_once(fallback_model="none").body)["cost_usd"] == cost_usd
