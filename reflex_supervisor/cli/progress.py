"""Shows a flight's progress and its alarms on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from reflex_supervisor.analysis.text import clock, progress_line
from reflex_supervisor.core.records import Event, EventKind
from reflex_supervisor.core.topics import STATE, Message, Topic

REFRESH_S = 0.25
ALARMS_SHOWN = 20  # the summary counts them all


class FlightProgress:
    """A bar with the score so far, and the first alarms above it."""

    def __init__(self, bar: Progress, minutes: float) -> None:
        self.summary: Callable[[], dict[str, Any]] | None = None  # once there is a flight to ask
        self._task = bar.add_task("compiling the flight code, once per installation", total=minutes * 60)
        self._bar, self._due_s, self._alarms = bar, 0.0, 0

    def listen(self, topic: Topic, message: Message) -> None:
        bar = self._bar
        if topic is STATE and self.summary and time.monotonic() > self._due_s and bar.console.is_terminal:
            self._due_s, summary = time.monotonic() + REFRESH_S, self.summary()
            bar.update(self._task, completed=summary["sim_seconds"], description=progress_line(summary), refresh=True)
        elif isinstance(message, Event) and message.kind is EventKind.ALARM and self._alarms < ALARMS_SHOWN:
            self._alarms += 1
            bar.console.print(f"{clock(message.time_s)}  {message.detail['alarm']}: {message.detail['message']}")


@contextmanager
def flight_progress(minutes: float) -> Iterator[FlightProgress]:
    console = Console(stderr=True, markup=False, highlight=False)
    columns = (BarColumn(20), TimeRemainingColumn(), TextColumn("{task.description}", markup=False))
    with Progress(
        *columns, console=console, transient=True, auto_refresh=False, disable=not console.is_terminal
    ) as bar:
        yield FlightProgress(bar, minutes)
