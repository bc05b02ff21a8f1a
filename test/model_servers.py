"""Model servers on loopback, for the tests of the model links."""

import contextlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import orjson

from reflex_supervisor.core.ports import ModelRequest
from reflex_supervisor.core.settings import load_settings
from reflex_supervisor.models.background import BackgroundLink
from reflex_supervisor.models.endpoint import find_endpoint
from reflex_supervisor.models.jev import JevClient
from reflex_supervisor.models.local import LocalModel

KEY = "ts-test/Key+0123456789abcdef"
QUESTIONS = {
    "tone": {"type": "choice", "instructions": "The tone?", "criteria": {"calm": None, "angry": "Hostile"}},
    "urgency": {"type": "score", "criteria": ["Can wait", "This week", {"when": "today"}]},
    "billing": {"type": "noul", "instructions": "This is about billing."},
}
REQUEST = {"model": "jev-latest", "state": "I was charged twice.", "questions": QUESTIONS}
BODY = orjson.dumps(REQUEST)


def first_option(state, question):
    return [1] + [0] * (len(question.options) - 1)


def answer_to(body):
    return LocalModel("first-option", first_option).answer(body)[0]


def respond(status, content, **headers):
    """A behaviour of the server. `content` is bytes, a JSON document, or a function of the request's body."""

    def behave(handler):
        payload = content(handler.body) if callable(content) else content
        payload = payload if isinstance(payload, bytes) else orjson.dumps(payload)
        handler.send_response(status)
        for name, value in {"content_length": len(payload), **headers}.items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(payload)

    return behave


honest = respond(200, answer_to)


def after(delay_s, behaviour=honest):
    def behave(handler):
        handler.server.released.wait(delay_s)
        behaviour(handler)

    return behave


silent = after(None)


def dripping(handler):
    respond(200, b"", content_length=60_000)(handler)
    while not handler.server.released.wait(0.01):
        handler.wfile.write(b" ")


def endless(handler):
    respond(200, b"", content_length=2**40)(handler)
    while not handler.server.released.is_set():
        handler.wfile.write(b" " * 65536)


def hang_up(handler):
    handler.close_connection = True


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections += 1
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["content-length"]))
        self.server.calls.append(
            {"at_s": time.monotonic(), "path": self.path, "headers": self.headers, "body": self.body}
        )
        self.server.behaviour(self)

    def log_message(self, *_):
        pass


class FaultyServer(ThreadingHTTPServer):
    """Does whatever `behaviour` says, and notes each call."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.behaviour = honest
        self.calls = []
        self.connections = 0
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()


def jev_link(*, lockstep=True, stop=lambda: False, **decisions):
    """To the server that the environment names. The deadline is long unless a test is about it."""
    settings = load_settings(None, {"model": "jev", "decisions": {"deadline_s": 30, **decisions}})
    return contextlib.closing(BackgroundLink(JevClient(find_endpoint(settings)), settings.decisions, lockstep, stop))


def ask(link, request_id=1, asked_s=0.0):
    link.send(ModelRequest(request_id, asked_s, BODY))
    [reply] = link.collect(asked_s + 600)
    return reply


def wait_for(condition):
    give_up_s = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < give_up_s, "waited in vain"
        time.sleep(0.002)
    return result
