import gzip
import logging
import socket
from datetime import UTC, datetime
from urllib.parse import quote

import httpx
import pytest
import zstandard
from model_servers import BODY, KEY, FaultyServer, answer_to, ask, endless, hang_up, jev_link, respond

from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.settings import Settings, load_settings
from reflex_supervisor.models.endpoint import Endpoint, find_endpoint
from reflex_supervisor.models.links import check_model
from reflex_supervisor.models.transport import MAX_REPLY_BYTES, retry_after_s

JEV = Settings(model="jev")
PACKERS = {"identity": bytes, "gzip": gzip.compress, "zstd": zstandard.compress}


def reply_to(server, behaviour):
    server.behaviour = behaviour
    with jev_link() as link:
        return ask(link)


def test_the_exact_bytes_go_out_with_the_key_on_one_connection(server):
    with jev_link() as link:
        replies = [ask(link, number) for number in range(3)]
    assert [(reply.id, reply.body) for reply in replies] == [(n, answer_to(BODY).decode()) for n in range(3)]
    assert {(call["path"], call["headers"]["authorization"], call["body"]) for call in server.calls} == {
        ("/v1/systemone", f"Bearer {KEY}", BODY)
    }
    assert server.connections == 1


@pytest.mark.parametrize("path", ["/api", "/api/", "/api/v1", "/api/v1/systemone"])
def test_a_gateway_is_named_by_the_setting_which_outranks_the_environment(server, path):
    with FaultyServer() as gateway:
        check_model(load_settings(None, {"model": "jev", "jev.base_url": gateway.url + path, "jev.model": "jev-1.13"}))
    assert [call["path"] for call in gateway.calls] == ["/api/v1/systemone"]
    assert b'"model":"jev-1.13"' in gateway.calls[0]["body"]
    assert not server.calls


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        ({"detail": {"error_type": "api_usage_error", "message": "No."}}, "api_usage_error: No."),
        ({"detail": {"error_type": "max_tokens_exceeded"}}, "max_tokens_exceeded"),
        ({"detail": "Too many\n\x1boptions"}, "Too many options"),
        ({"detail": [{"loc": ["body", "state"], "msg": "Field required"}]}, "body.state: Field required"),
        ({"error": {"code": 400, "message": "A gateway's"}}, "A gateway's"),
        (b"<h1>Bad</h1>", "<h1>Bad</h1>"),
        (b"", "no reason given"),
    ],
)
def test_an_error_is_one_line_with_its_request_id_and_is_not_retried(server, document, reason):
    reply = reply_to(server, respond(500, document, x_typesafe_request_id="req_1"))
    assert (reply.body, reply.error) == (None, f"HTTP 500 [req_1]: {reason}")
    assert len(server.calls) == 1


@pytest.mark.parametrize("encoding", PACKERS)
def test_both_sides_of_the_size_limit(server, encoding):
    def reply_of(size):
        return reply_to(server, respond(200, PACKERS[encoding](b" " * size), content_encoding=encoding))

    assert len(reply_of(MAX_REPLY_BYTES).body) == MAX_REPLY_BYTES
    assert "over the limit" in reply_of(MAX_REPLY_BYTES + 1).error


@pytest.mark.parametrize(
    ("behaviour", "reason"),
    [
        (endless, "over the limit"),
        (hang_up, "connection failed"),
        (respond(200, b"{}", content_encoding="gzip"), "not valid gzip"),
        (respond(200, b"{}", content_encoding="zstd"), "not valid zstd"),
        (respond(200, b"{}", content_encoding="br"), "encoding"),
        (respond(302, b"", location="http://[broken"), ""),
    ],
)
def test_an_unreadable_reply_is_an_error(server, behaviour, reason):
    assert reason in reply_to(server, behaviour).error


@pytest.mark.parametrize(
    ("headers", "expected_s"),
    [
        ({}, None),
        ({"retry-after": "7"}, 7),
        ({"retry-after": "0.5"}, 0.5),
        ({"retry-after": "7", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "7", "retry-after-ms": "soon"}, 7),
        ({"retry-after": "Fri, 01 Jan 2027 00:00:09 GMT"}, 9),
        ({"retry-after": "Friday, 01-Jan-27 00:00:09 GMT"}, 9),
        ({"retry-after": "Fri Jan  1 00:00:09 2027"}, 9),
        ({"retry-after": "Fri, 01 Jan 2027 03:00:09 GMT", "date": "Fri, 01 Jan 2027 03:00:05 GMT"}, 4),
        ({"retry-after": "Thu, 31 Dec 2026 00:00:00 GMT"}, 0),
        ({"retry-after": "1e999"}, 300),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "-3"}, None),
    ],
)
def test_every_form_of_retry_after(headers, expected_s):
    assert retry_after_s(httpx.Headers(headers), datetime(2027, 1, 1, tzinfo=UTC)) == expected_s


def test_a_429_that_names_no_time_still_pauses(server):
    assert reply_to(server, respond(429, b"")).retry_after_s == 1


@pytest.mark.parametrize("status", [200, 401])
@pytest.mark.parametrize(
    "echo",
    [KEY, KEY.replace("/", "\\/"), KEY.replace("+", "\\u002B"), quote(KEY, safe=""), "." * 260 + KEY],
    ids=["plain", "json", "unicode", "url", "at the cut"],
)
def test_an_echoed_key_goes_no_further(server, caplog, status, echo):
    caplog.set_level(logging.INFO)
    reply = reply_to(server, respond(status, f'{{"detail": "bad {echo}"}}'.encode(), x_typesafe_request_id=KEY))
    assert "[key]" in (reply.body or reply.error)
    assert "ts-test" not in repr(reply) + caplog.text + repr(find_endpoint(JEV))


def test_a_key_echoed_in_place_of_http_goes_no_further(server):
    reply = reply_to(server, lambda handler: handler.wfile.write(f"{KEY}\r\n\r\n".encode()))
    assert "connection failed" in reply.error
    assert KEY not in reply.error


def test_a_placeholder_key_does_not_spoil_answers(server, monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", "o")
    with jev_link() as link:
        assert ask(link).body == answer_to(BODY).decode()


def test_the_key_follows_no_redirect_and_passes_no_proxy(server, monkeypatch):
    with FaultyServer() as elsewhere:
        monkeypatch.setenv("http_proxy", elsewhere.url)
        monkeypatch.setenv("no_proxy", "")
        reply = reply_to(server, respond(307, b"", location=elsewhere.url))
    assert reply.error == "HTTP 307: redirects are not followed"
    assert (len(server.calls), elsewhere.connections) == (1, 0)


@pytest.mark.parametrize("host", ["model.invalid", "127.0.0.1.invalid", "localhost.invalid"])
def test_plain_http_to_another_machine_is_only_for_keyless_servers(host):
    with pytest.raises(InputError, match="unencrypted"):
        Endpoint(f"http://{host}", "KEY", KEY)
    assert Endpoint(f"http://{host}", "KEY", None).key is None
    assert Endpoint(f"https://{host}", "KEY", KEY).key == KEY


@pytest.mark.parametrize("pattern", ["http://me:hunter2@{}", "http://{}/?key=hunter2", "hunter2:{}"])
def test_a_url_with_credentials_is_refused_unrepeated(server, monkeypatch, pattern):
    url = pattern.format(server.url.removeprefix("http://"))
    with pytest.raises(InputError, match="URL") as as_model:
        load_settings(None, {"model": url})
    with pytest.raises(InputError, match="URL") as as_setting:
        load_settings(None, {"jev.base_url": url})
    monkeypatch.setenv("TYPESAFE_BASE_URL", url)
    with pytest.raises(InputError, match="TYPESAFE_BASE_URL") as in_environment:
        check_model(JEV)
    assert "hunter2" not in f"{as_model.value}{as_setting.value}{in_environment.value}"


def test_a_model_by_url_gets_its_own_key_and_never_jevs(server, monkeypatch):
    check_model(Settings(model=server.url))
    monkeypatch.setenv("REFLEX_MODEL_KEY", " own-key\n")
    check_model(Settings(model=server.url))
    assert [call["headers"]["authorization"] for call in server.calls] == [None, "Bearer own-key"]


@pytest.mark.parametrize("key", ["", " ", "two\nlines", "clé-secrète"])
def test_a_missing_or_malformed_key_stops_start_up(server, monkeypatch, key):
    monkeypatch.setenv("TYPESAFE_API_KEY", key)
    with pytest.raises(InputError, match="TYPESAFE_API_KEY") as refusal:
        check_model(JEV)
    assert not key.strip() or key not in str(refusal.value)
    assert not server.calls


@pytest.mark.parametrize(
    ("status", "fix"),
    [(401, "key was refused"), (403, "key was refused"), (402, "credit"), (404, "base URL"), (400, "jev.model")],
)
def test_a_refusal_stops_start_up_with_one_line(server, status, fix):
    server.behaviour = respond(status, {"detail": f"No model for\n{KEY}"})
    with pytest.raises(InputError, match=fix) as refusal:
        check_model(JEV)
    assert KEY not in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("behaviour", [respond(429, b""), respond(529, b"busy"), hang_up])
def test_a_passing_fault_at_start_up_only_warns(server, caplog, behaviour):
    server.behaviour = behaviour
    check_model(JEV)
    assert "failed its start-up call" in caplog.text


def test_a_server_that_is_not_there_stops_start_up():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(RunError, match="cannot reach the model"):
            check_model(Settings(model=f"http://127.0.0.1:{unused.getsockname()[1]}"))


def test_a_missing_certificate_file_is_bad_input(server, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(InputError, match="SSL_CERT_FILE"):
        check_model(Settings(model=server.url.replace("http:", "https:")))


def test_a_cookie_is_not_kept(server):
    server.behaviour = respond(200, answer_to, set_cookie="visit=é")
    with jev_link() as link:
        assert [ask(link, number).error for number in (1, 2)] == [None, None]
    assert "cookie" not in server.calls[1]["headers"]
