import contextlib
import gzip
import re
import threading

import httpx
import orjson
import pytest
import zstandard
from model_servers import BODY, KEY, QUESTIONS, REQUEST, answer_to, wait_for
from typesafe_sdk import RetryPolicy, TypeSafeAuthenticationError, TypeSafeClient

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.rate_limit import RateLimiter
from reflex_supervisor.core.settings import STAND_INS
from reflex_supervisor.models.links import open_answerer
from reflex_supervisor.models.request_checks import MAX_BODY_BYTES
from reflex_supervisor.models.server import HOST, ServedModel, make_server
from reflex_supervisor.runtime.live.address import open_listener


@contextlib.contextmanager
def serving(model):
    with open_listener(HOST, 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        running = make_server(model)
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=url, headers={"content-type": "application/json"}, timeout=30) as client:
                yield client
        finally:
            running.should_exit = True
            thread.join()


def instant(body):
    return answer_to(body), 0.0


@pytest.fixture(scope="module")
def client():
    with serving(ServedModel("first", instant)) as connected:
        yield connected


def post(client, content, **headers):
    content = content if isinstance(content, bytes) else orjson.dumps(content)
    response = client.post(
        "/v1/systemone", content=content, headers={k.replace("_", "-"): v for k, v in headers.items()}
    )
    assert re.fullmatch("req_[0-9a-f]{32}", response.headers["x-typesafe-request-id"])
    return response


def asking(**question):
    return REQUEST | {"questions": {"q": question}}


def choice_of(count):
    return asking(type="choice", criteria=dict.fromkeys(map(str, range(count))))


def nested(levels):
    return REQUEST | {"state": orjson.loads("[" * (levels - 1) + "]" * (levels - 1))}


def test_the_official_sdk_is_a_client():
    with serving(ServedModel("scripted", open_answerer("scripted", 1), KEY, latency_s=0)) as connected:
        options = {"base_url": str(connected.base_url), "retry": RetryPolicy(max_retries=0)}
        with TypeSafeClient(api_key=KEY, **options) as sdk:
            assert [model.name for model in sdk.models.list().models] == ["scripted"]
            reply = sdk.system_one(state="Long enough to be compressed. " * 50, questions=QUESTIONS)
        with TypeSafeClient(api_key="wrong", **options) as sdk, pytest.raises(TypeSafeAuthenticationError):
            sdk.system_one(state="x", questions=QUESTIONS)
        assert post(connected, BODY).status_code == 403
    assert "scripted" in reply.model
    assert reply.answers["tone"].choice in ("calm", "angry")
    assert 0 <= reply.answers["urgency"].score <= 2
    assert 0 <= reply.answers["billing"].noul <= 1


@pytest.mark.parametrize("name", STAND_INS)
def test_a_stand_in_answers_any_valid_request_in_its_own_name(name):
    answer = open_answerer(name, 1)
    requests = [REQUEST, choice_of(1), choice_of(255), asking(type="score", criteria=["only"])]
    for state in ("text", [], {}, {"traffic": 3, "battery": "low"}):
        requests += [REQUEST | {"state": state, "questions": {"maneuver": question}} for question in QUESTIONS.values()]
    for request in requests:
        reply = orjson.loads(answer(orjson.dumps(request))[0])
        assert name in reply["model"]
        assert "jev" not in reply["model"].lower()
        assert {key: value["type"] for key, value in reply["answers"].items()} == {
            key: value["type"] for key, value in request["questions"].items()
        }


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("zstd", zstandard.compress)])
def test_compressed_bodies_and_their_limit(client, encoding, pack):
    assert post(client, pack(BODY[:9]) + pack(BODY[9:]), content_encoding=encoding).content == answer_to(BODY)
    assert post(client, pack(BODY.ljust(MAX_BODY_BYTES + 1)), content_encoding=encoding).status_code == 413
    assert post(client, BODY, content_encoding=encoding).status_code == 400


@pytest.mark.parametrize(
    "request_body",
    [
        choice_of(255),
        asking(type="score", criteria=["level"] * 10),
        asking(type="noul", criteria={"true": "Yes"}),
        nested(64),
        REQUEST | {"state": "x" * 127_000},
        REQUEST | {"model": "jev-1.16.0"},
        REQUEST | {"model": "first"},
    ],
)
def test_just_inside_the_limits(client, request_body):
    assert post(client, request_body).status_code == 200


@pytest.mark.parametrize(
    ("request_body", "error_type"),
    [
        (REQUEST | {"model": "other"}, "api_usage_error"),
        (asking(type="essay"), "api_usage_error"),
        (REQUEST | {"assets": {"a": {}}}, "api_usage_error"),
        (REQUEST | {"state": "x" * 128_000}, "max_tokens_exceeded"),
        (REQUEST | {"questions": {f"q{n}": QUESTIONS["billing"] for n in range(5000)}}, "max_tokens_exceeded"),
    ],
)
def test_refusals_with_a_type(client, request_body, error_type):
    response = post(client, request_body)
    assert (response.status_code, response.json()["detail"]["error_type"]) == (400, error_type)


@pytest.mark.parametrize(
    ("request_body", "text"),
    [
        (choice_of(256), "255 options"),
        (choice_of(0), "255 options"),
        (asking(type="score", criteria=["level"] * 11), "10 levels"),
        (asking(type="noul"), "instructions or criteria"),
        (nested(65), "64 levels"),
    ],
)
def test_refusals_in_text(client, request_body, text):
    response = post(client, request_body)
    assert response.status_code == 400
    assert text in response.json()["detail"]


@pytest.mark.parametrize(
    ("request_body", "place"),
    [
        (asking(type="score", criteria=[]), ["body", "questions", "q", "score", "criteria"]),
        (REQUEST | {"state": None}, ["body", "state"]),
        (REQUEST | {"questions": {}}, ["body", "questions"]),
        (b"[]", ["body"]),
        (b"\xff{", ["body"]),
    ],
)
def test_schema_violations_name_their_place(client, request_body, place):
    response = post(client, request_body)
    assert response.status_code == 422
    assert response.json()["detail"][0]["loc"][: len(place)] == place


def test_what_a_web_page_could_send_is_refused(client):
    assert post(client, BODY, content_type="text/plain").status_code == 415
    assert post(client, BODY, host="page.invalid").status_code == 400


def test_latency_and_rate_limit():
    with serving(ServedModel("first", lambda body: (answer_to(body), 0.2), limiter=RateLimiter(1))) as connected:
        assert post(connected, BODY).elapsed.total_seconds() >= 0.19
        limited = post(connected, BODY)
    assert limited.status_code == 429
    assert 30 < int(limited.headers["retry-after"]) <= 60


def test_a_failing_model_is_a_500():
    with serving(ServedModel("broken", lambda _: 1 / 0)) as connected:
        response = post(connected, BODY)
    assert (response.status_code, response.json()["detail"]["error_type"]) == (500, "model_error")


def test_a_slow_model_skips_clients_that_have_gone():
    states, go_on = [], threading.Event()

    def slow(body):
        states.append(orjson.loads(body)["state"])
        go_on.wait(30)
        return instant(body)

    with serving(ServedModel("slow", slow)) as connected:
        first = threading.Thread(target=post, args=(connected, REQUEST | {"state": "first"}))
        first.start()
        wait_for(lambda: states)
        with pytest.raises(httpx.TimeoutException):
            connected.post("/v1/systemone", json=REQUEST | {"state": "gone"}, timeout=0.1)
        for _ in range(2):  # by the second answer the server has seen the hang-up
            connected.get("/v1/models")
        go_on.set()
        post(connected, REQUEST | {"state": "last"})
        first.join()
    assert states == ["first", "last"]


def test_a_taken_port_is_bad_input(server):
    with pytest.raises(InputError, match="already in use; choose another port"):
        open_listener(HOST, server.server_port)
