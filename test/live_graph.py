"""Starts a real graph for a test, and watches it as any other program would."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

from reflex_supervisor.core.errors import RunError
from reflex_supervisor.core.records import EventKind, OrderKind
from reflex_supervisor.core.topics import COMMAND, EVENTS, STATE
from reflex_supervisor.nodes.client import FleetClient
from reflex_supervisor.nodes.operator import new_order

COMMAND_LINE = (sys.executable, "-m", "reflex_supervisor")
PATIENCE_S = 120


def until(condition, timeout_s=PATIENCE_S):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "waited in vain"
        time.sleep(0.02)
    return result


def is_alive(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def spin_until(tool, condition):
    return until(lambda: tool.wait(0.02) or condition())


def call(tool, kind, name, request=None):
    client = tool.node.create_client(kind, name)
    spin_until(tool, client.service_is_ready)
    future = client.call_async(request or kind.Request())
    spin_until(tool, future.done)
    return future.result()


@contextlib.contextmanager
def official_client(namespace, environment):
    """Yields `call(tool, **arguments)`. The client has a thread of its own, as Playwright has this one's loop."""
    import mcp
    from anyio.from_thread import start_blocking_portal

    arguments = [*COMMAND_LINE[1:], "mcp", "--namespace", namespace]
    server = mcp.StdioServerParameters(command=COMMAND_LINE[0], args=arguments, env=os.environ | environment)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(mcp.Client(server)) as client:
        yield lambda tool, **arguments: portal.call(client.call_tool, tool, arguments).structured_content


class LiveGraph:
    def __init__(self, folder, *arguments, environment=None):
        self.namespace, self.run = f"/test_{uuid.uuid4().hex[:8]}", folder / "run"
        self.state = self.commands = None
        self.events = []
        self._log, self._output = folder / "log", folder / "output"
        with self._log.open("w") as log, self._output.open("w") as output:
            self.process = subprocess.Popen(
                self.command_line(arguments),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
                env=os.environ | (environment or {}),
            )

    def command_line(self, arguments):
        page = [] if "--port" in arguments else ["--no-dashboard"]  # one process fewer
        return [*COMMAND_LINE, "up", *arguments, *page, "--json", "--out", self.run, "--namespace", self.namespace]

    def __enter__(self):
        with contextlib.ExitStack() as self._stack:
            self._stack.callback(self._end)
            self.client = until(self._attach, 240)  # the first run compiles
            self.client.subscribe(STATE, lambda state: setattr(self, "state", state))
            self.client.subscribe(COMMAND, lambda commands: setattr(self, "commands", commands))
            self.client.subscribe(EVENTS, self.events.append, lossless=True)
            self._stack.enter_context(self.client)
            until(lambda: self.state and self.commands and self.commands.header.peer_seq >= 0)
            self._stack = self._stack.pop_all()
            return self

    def __exit__(self, *exception):
        self._stack.close()

    @property
    def log(self):
        return self._log.read_text()

    @property
    def address(self):
        """Of the dashboard, with the token. It is printed once the page is served."""
        return until(lambda: re.search(r"Dashboard: (\S+)", self.log))[1]

    @property
    def output(self):
        return self._output.read_text()

    @property
    def now_s(self):
        return self.state.header.time_s

    @property
    def alarms(self):
        return [event.detail["alarm"] for event in self.events if event.kind == EventKind.ALARM]

    def pid(self, node):
        return until(lambda: self.client.bus.notices.get(node)).pid

    def pids(self):
        return [notice.pid for notice in self.client.bus.notices.values()]

    def order(self, kind, drone=None, token=""):
        return self.client.send(new_order(OrderKind(kind), drone), token, PATIENCE_S).result().detail

    def restart(self, node, number):
        pid = self.pid(node)
        os.kill(pid, number)
        until(lambda: self.pid(node) != pid)
        assert not is_alive(pid)

    def fly_on(self, seconds):
        later_s = self.now_s + seconds
        until(lambda: self.now_s >= later_s)

    def finish(self, number=signal.SIGINT, status=None):
        """Returns the summary that the command printed."""
        if number:
            self.process.send_signal(number)
        assert self.process.wait(PATIENCE_S) == (status or (130 if number else 0))
        return json.loads(self.output)

    def _attach(self):
        assert self.process.poll() is None, "the graph did not start"
        with contextlib.suppress(RunError):
            return FleetClient("test", self.namespace)

    def _end(self):
        for _ in range(2):  # real vehicles need a second request
            self.process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(10)
        self.process.kill()
        self.process.wait()
        print(self.log)  # pytest shows it after a failure
