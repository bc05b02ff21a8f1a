"""Runs the graph without `ros2 launch`: starts each node, restarts it when it dies, and leaves none behind."""

import json
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import IO, Any

from reflex_supervisor.analysis.text import summary_text
from reflex_supervisor.runtime.live.graph import (
    DASHBOARD,
    EXIT_BAD_INPUT,
    EXIT_CANNOT_RUN,
    GRACE_S,
    LONGEST_LANDING_S,
    RECORDER,
    VEHICLE,
    NodeSpec,
    RestartPolicy,
    Sequel,
    describe_exit,
)
from reflex_supervisor.runtime.live.plan import LaunchPlan
from reflex_supervisor.runtime.live.process import Interrupts

_POLL_S = 0.1


class Runner:
    def __init__(self, plan: LaunchPlan, say: Callable[[str], None], show: Callable[[dict[str, Any]], None]) -> None:
        """`say` gets the nodes' log lines, and `show` the recorder's summaries; both from other threads."""
        self.summary: dict[str, Any] | None = None
        self.lost_recording: str | None = None  # why, if that befell a run which a Reset ended
        self.failure = 0  # the exit status of the node that ended the run
        self._plan, self._say, self._show = plan, say, show
        self._policy = RestartPolicy()
        self._running: dict[NodeSpec, subprocess.Popen[str]] = {}
        self._readers: list[threading.Thread] = []
        self._stopping = False
        self._deadline_s = math.inf
        self._resets: deque[dict[str, Any]] = deque(maxlen=1)  # what the dashboard has asked for
        self._spared: NodeSpec | None = None  # from its first Reset until Ctrl-C, the dashboard outlives each run

    def run(self, interrupts: Interrupts) -> None:
        signal.signal(signal.SIGTSTP, signal.SIG_IGN)  # the nodes would fly on with nobody to restart them
        passed_on = 0
        try:
            for spec in self._plan.specs:
                self._start(spec)
            while self._running and (self._spared or time.monotonic() < self._deadline_s):
                time.sleep(_POLL_S)
                if interrupts.count > passed_on:
                    passed_on = interrupts.count
                    if self._spared:
                        self._spared, self._deadline_s = None, math.inf
                    self._stop_all(may_land=passed_on == 1)
                for spec, process in list(self._running.items()):
                    if process.poll() is not None:
                        del self._running[spec]
                        self._after_exit(spec, process.returncode)
                if self._spared or (self._resets and not self._stopping):
                    self._serve_reset()
        finally:
            for process in self._running.values():
                process.kill()
                process.wait()
            for reader in self._readers:
                reader.join(timeout=1)

    def _serve_reset(self) -> None:
        """End the run, and once its nodes are gone, start the next."""
        self._spared = DASHBOARD
        others = [process for spec, process in self._running.items() if spec is not DASHBOARD]
        if time.monotonic() > self._deadline_s:
            for process in others:
                process.kill()
        if self._resets:
            self._stop_all(may_land=False, again=False)
        if self._resets and not others:
            if self.summary:
                self._say(summary_text(self.summary))
            if self.summary and "recording_error" in self.summary:
                self.lost_recording = self.summary["recording_error"]
                self._say(f"error: {self.lost_recording}")
            elif self.summary and self._plan.folder:
                self._say(f"Recorded in {self._plan.folder}")
            reset = self._resets.pop()
            self._say(f"Reset from the dashboard to {reset['scenario']}; it now stays up until Ctrl-C")
            self._plan.renew(reset["scenario"], reset["settings"])
            self.summary, self.failure, self._policy = None, 0, RestartPolicy()
            self._stopping, self._deadline_s = False, math.inf
            for spec in self._plan.specs:
                if spec not in self._running:
                    self._start(spec)

    def _start(self, spec: NodeSpec) -> None:
        process = self._running[spec] = subprocess.Popen(
            [sys.executable, *self._plan.arguments(spec), "--ros-args", "-r", f"__ns:={self._plan.namespace}"],
            env={"RCUTILS_CONSOLE_OUTPUT_FORMAT": "{name}: {message}"} | os.environ | self._plan.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            process_group=0,  # the terminal's Ctrl-C comes to us alone
        )
        reader = threading.Thread(target=self._relay, args=(spec, process.stdout), daemon=True)
        reader.start()
        self._readers = [*filter(threading.Thread.is_alive, self._readers), reader]

    def _relay(self, spec: NodeSpec, output: IO[str]) -> None:
        with output:
            for line in output:
                if spec is RECORDER and line.startswith('{"'):
                    if line.endswith("}\n"):  # else the recorder was killed as it wrote
                        self.summary = json.loads(line)
                        self._show(self.summary)
                elif spec is DASHBOARD and line.startswith('{"') and line.endswith("}\n"):
                    self._resets.append(json.loads(line))
                else:
                    self._say(line.rstrip())

    def _after_exit(self, spec: NodeSpec, status: int) -> None:
        sequel = self._policy.after_exit(spec, status, time.monotonic())
        landing = self._deadline_s - time.monotonic() > GRACE_S  # a landing fleet still needs every node
        if sequel is Sequel.RESTART and (not self._stopping or landing or spec is self._spared):
            self._say(f"{describe_exit(spec, status)}; restarting it")
            self._start(spec)
            return
        if status not in (0, EXIT_BAD_INPUT, EXIT_CANNOT_RUN):  # those have said why themselves
            self._say(describe_exit(spec, status))
        if sequel is Sequel.STOP_ALL or spec is VEHICLE:
            self.failure = self.failure or status
            self._stop_all(may_land=spec is not VEHICLE, again=False)

    def _stop_all(self, may_land: bool, again: bool = True) -> None:
        grace_s = GRACE_S + (LONGEST_LANDING_S if may_land and self._plan.real else 0)
        self._deadline_s = min(self._deadline_s, time.monotonic() + grace_s)
        if again or not self._stopping:
            for spec, process in self._running.items():
                if spec is not self._spared:
                    process.send_signal(signal.SIGINT)
                    process.send_signal(signal.SIGCONT)
        self._stopping = True
