"""The recorder node: writes the run folder and keeps the score. Nothing on the control path waits for it."""

import contextlib
import functools
import math
import time
from collections.abc import Iterator

import orjson

from reflex_supervisor.analysis.scorekeeper import Scorekeeper
from reflex_supervisor.analysis.text import clock, progress_line, summary_text
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.records import Event, EventKind
from reflex_supervisor.core.topics import COMMAND, EVENTS, INTENT, RUN_INFO, STATE, TOPICS, Topic
from reflex_supervisor.nodes.bus import SUMMARY
from reflex_supervisor.nodes.shell import Shell
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.recording.writer import RecordingError, RunWriter, claim_folder, holds_a_run
from reflex_supervisor.runtime.live.sequencer import HOLD_S, Heard, Sequencer

_LAST_WORDS_S = 3.0  # how long to wait for the end of the run, and then for its last messages
_ANNOUNCE_EVERY_S = 5.0  # in run time; a hurried simulator stays within reach of this
_PRINT_EVERY_S = 10.0
_MOST_LOGGED = 10  # events a second; the rest are only recorded


class RecorderNode(Shell):
    expects = (STATE, INTENT, COMMAND)

    def setup(self) -> None:
        info, options = self.bus.info, self.options
        self._score, self._sequencer = Scorekeeper(info), Sequencer()
        self._state: FleetState | None = None
        self._writer: RunWriter | None = None
        self._problem: str | None = None
        self._announced_s, self._printed_s, self._leaving_s = 0.0, time.monotonic(), math.inf
        self._logged = 0
        self.bus.advertise(EVENTS)
        for topic in TOPICS:
            if topic is not RUN_INFO:
                self.bus.subscribe(topic, functools.partial(self._on_message, topic), lossless=True)
        if options.record:
            self._folder = options.folder or claim_folder(options.out, info.scenario.name)
            self.bus.folder = str(self._folder.absolute())
            restarted = holds_a_run(self._folder)
            with self._disk():
                self._writer = RunWriter(self._folder, info, options.drone_topics)
            if restarted:
                self._recall()

    def advance(self, wall_s: float) -> float:
        self._record(wall_s)
        if self._writer and wall_s - self.bus.heard_s.get(STATE, 0) > HOLD_S:  # else writing flushes
            with self._disk():
                self._writer.flush()
        if self._state and self._state.header.time_s - self._announced_s >= _ANNOUNCE_EVERY_S:
            self._announced_s = self._state.header.time_s
            self.bus.announce(self.spec.name, self._announced_s)
        return math.inf

    def status(self) -> tuple[dict[str, object], str | None]:
        self._logged = 0
        summary = self._summarise()
        if not self.options.json_progress and time.monotonic() - self._printed_s >= _PRINT_EVERY_S:
            self._printed_s = time.monotonic()
            self.bus.log.info(progress_line(summary))
        return {
            "recording": bool(self._writer and not self._problem),
            "frames missed": self._sequencer.missed,
        }, self._problem

    def may_leave(self, wall_s: float) -> bool:
        state, end = self._state, self.bus.end
        if self.is_dismissed(state, wall_s):
            self._leaving_s = min(self._leaving_s, wall_s)
        complete = end and (state is None or state.header.time_s >= end.time_s)
        quiet = wall_s - max(self.bus.heard_s.values(), default=0) > HOLD_S
        return bool(complete and quiet) or wall_s - self._leaving_s > _LAST_WORDS_S

    def close(self) -> None:
        self._record(math.inf)
        if self.bus.end:
            self._sequencer.end(self.bus.end.time_s)
        if self._writer:
            with self._disk():
                self._writer.close(self._score.summary() | self._gaps())
        if self._sequencer.missed:
            self.bus.log.warning(f"{self._sequencer.missed} frames never arrived; the score may lack what they held")
        summary = self._summarise()
        self.bus.announce(self.spec.name, self._sequencer.latest_s, ended=True)
        if not self.options.json_progress:
            recorded = f"\n{self._problem or f'Recorded in {self._folder}'}" if self.options.record else ""
            self.bus.log.info(summary_text(summary) + recorded)

    def _recall(self) -> None:
        """After a restart: take up the score, and learn which messages are already written."""
        for topic, message in open_run(self._folder).messages():
            if isinstance(message, Heard) and self._sequencer.is_new(topic, message):
                self._score.observe(topic, message)

    def _on_message(self, topic: Topic, message: Heard) -> None:
        self._sequencer.add(topic, message, time.monotonic())
        if topic is STATE and isinstance(message, FleetState) and not self._is_old(message):
            self._state = message

    def _is_old(self, state: FleetState) -> bool:
        return self._state is not None and state.header.time_s < self._state.header.time_s

    def _record(self, wall_s: float) -> None:
        for topic, message in self._sequencer.release(wall_s):
            self._score.observe(topic, message)
            if isinstance(message, Event):
                self._log(message)
            if self._writer:
                with self._disk():
                    self._writer.write(topic, message)

    def _log(self, event: Event) -> None:
        detail = event.detail
        if event.kind == EventKind.ORDER:
            whose = f" of {agent.get('name')}" if isinstance(agent := detail.get("agent"), dict) else ""
            text = f"order{whose} {'accepted' if detail.get('accepted') else 'refused'}: {detail.get('message')}"
        elif event.kind == EventKind.NOT_OBEYED:
            text = f"order not obeyed: {detail.get('message')}"
        elif event.kind in (EventKind.ALARM, EventKind.VEHICLE):
            text = f"{detail.get('alarm', 'vehicle')}: {detail.get('message')}"
        else:
            return
        self._logged += 1
        if self._logged <= _MOST_LOGGED:
            self.bus.log.info(f"{clock(event.time_s)}  {text}")

    def _gaps(self) -> dict[str, object]:
        return {"frames_missed": self._sequencer.missed} | ({"recording_error": self._problem} if self._problem else {})

    def _summarise(self) -> dict[str, object]:
        summary = self._score.summary() | self._gaps()
        self.bus.publish_json(SUMMARY, {"run_id": self.bus.run_id} | summary)
        if self.options.json_progress:
            with contextlib.suppress(BrokenPipeError):  # the launcher was killed
                print(orjson.dumps(summary).decode(), flush=True)
        return summary

    @contextlib.contextmanager
    def _disk(self) -> Iterator[None]:
        try:
            yield
        except RecordingError as error:
            self._problem = str(error)
            self.alarm(self._sequencer.latest_s, "RECORDING_STOPPED", f"{error}; the flight goes on")
