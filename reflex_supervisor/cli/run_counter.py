"""Shows on standard error how many of a command's runs are done."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

LINES_IN_A_LOG = 10


@contextmanager
def counting_runs() -> Iterator[Callable[..., None]]:
    """Yields `show(done, total, note="")`. A terminal gets a bar, and a log a line at every tenth."""
    console = Console(stderr=True, markup=False, highlight=False)
    columns = progress.BarColumn(), progress.MofNCompleteColumn(), "runs", progress.TimeRemainingColumn()
    noted = progress.TextColumn("{task.description}", markup=False)
    with progress.Progress(
        *columns, noted, console=console, speed_estimate_period=600, disable=not console.is_terminal
    ) as bar:

        def show(done: int, total: int, note: str = "") -> None:
            task = bar.task_ids[0] if bar.task_ids else bar.add_task("", total=total, completed=done)
            bar.update(task, completed=done, description=note)
            if not console.is_terminal and done and done * LINES_IN_A_LOG % total < LINES_IN_A_LOG:
                console.print(f"{done:,} of {total:,} runs" + (f", {note}" if note else ""))

        yield show
