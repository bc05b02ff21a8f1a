"""Shows a flight's progress and its alarms on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from reflex_supervisor.analysis.scorekeeper import Scorekeeper
from reflex_supervisor.analysis.text import clock, progress_line
from reflex_supervisor.core.records import Event, EventKind
from reflex_supervisor.core.topics import STATE, Message, Topic
from reflex_supervisor.runtime.loop import Listener

REFRESH_S = 0.25
ALARMS_SHOWN = 20  # the summary counts them all


@contextmanager
def flight_progress(minutes: float, scorekeeper: Scorekeeper) -> Iterator[list[Listener]]:
    console = Console(stderr=True, markup=False, highlight=False)
    columns = (BarColumn(20), TimeRemainingColumn(), TextColumn("{task.description}", markup=False))
    with Progress(
        *columns, console=console, transient=True, auto_refresh=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("compiling the flight code, once per installation", total=minutes * 60)
        due_s, alarms = 0.0, 0

        def listen(topic: Topic, message: Message) -> None:
            nonlocal due_s, alarms
            if topic is STATE and time.monotonic() > due_s and console.is_terminal:
                due_s, summary = time.monotonic() + REFRESH_S, scorekeeper.summary()
                bar.update(task, completed=summary["sim_seconds"], description=progress_line(summary), refresh=True)
            elif isinstance(message, Event) and message.kind is EventKind.ALARM and alarms < ALARMS_SHOWN:
                alarms += 1
                console.print(f"{clock(message.time_s)}  {message.detail['alarm']}: {message.detail['message']}")

        yield [listen]
