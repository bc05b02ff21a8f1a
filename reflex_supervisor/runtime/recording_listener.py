"""Records a flight in this process."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reflex_supervisor.core import topics
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.records import alarm
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.topics import Message, Topic
from reflex_supervisor.recording.writer import RecordingError, RunWriter, claim_folder
from reflex_supervisor.runtime.loop import Listener


class RecordingListener:
    """A full disk ends the recording, with an alarm to the other listeners, and not the flight."""

    def __init__(self, folder: Path, info: RunInfo, others: Sequence[Listener]) -> None:
        self.writer = RunWriter(claim_folder(folder, info.scenario.name), info)
        self._others, self._now_s = others, 0.0

    def __call__(self, topic: Topic, message: Message) -> None:
        self._now_s = message.header.time_s if isinstance(message, FleetState) else self._now_s
        try:
            self.writer.write(topic, message)
        except RecordingError as error:
            for listener in self._others:
                listener(topics.EVENTS, alarm(self._now_s, "RECORDING_STOPPED", str(error)))

    def close(self, summary: dict[str, Any]) -> None:
        with contextlib.suppress(RecordingError):  # `writer.error` has it, and the summary then says so
            self.writer.close(summary)
