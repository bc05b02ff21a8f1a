"""Simulator processes that outlive a killed bridge, miss the terminal's Ctrl-C, and are never left behind."""

import contextlib
import os
import re
import select
import signal
import subprocess
import sys
import time
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from reflex_supervisor.core.errors import RunError
from reflex_supervisor.vehicles.px4 import group_leader

_TAIL_LINES = 12
_TAIL_BYTES = 4096


class _Member(NamedTuple):
    name: str
    pid: int
    log: Path
    needed: bool


def log_tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", file.read().decode(errors="replace"))
    lines = [line for line in text.splitlines() if line.strip()][-_TAIL_LINES:]
    return f"{log} ends:\n" + "\n".join(f"    {line}" for line in lines or ["(nothing)"])


def _spawn(command: Sequence[str], group: int, log: Path, environment: Mapping[str, str] | None = None) -> int:
    """Only the id is kept, since whoever ends the process may not be its parent."""
    with log.open("ab") as output, warnings.catch_warnings(action="ignore", category=ResourceWarning):
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment, process_group=group
        ).pid


def _has_ended(pid: int, wait_s: float = 0) -> bool:
    try:
        descriptor = os.pidfd_open(pid)
    except ProcessLookupError:
        return True
    try:
        return bool(select.select([descriptor], [], [], max(0, wait_s))[0])
    finally:
        os.close(descriptor)


def _group_of(pid: int) -> int | None:
    with contextlib.suppress(ProcessLookupError):
        return os.getpgid(pid)
    return None


class ProcessGroup:
    """Picklable: a restarted bridge can end what its predecessor began."""

    def __init__(self, owner_pid: int) -> None:
        self._group_leader = _spawn([sys.executable, "-IS", group_leader.__file__, str(owner_pid)], 0, Path(os.devnull))
        self._members: list[_Member] = []

    def start(
        self, name: str, command: Sequence[str], environment: Mapping[str, str], log: Path, *, needed: bool = True
    ) -> None:
        try:
            self._members.append(_Member(name, _spawn(command, self._group_leader, log, environment), log, needed))
        except OSError as error:
            raise RunError(f"{name} could not be started: {command[0]}: {error.strerror}") from None

    def check(self) -> None:
        for member in self._members:
            if member.needed and _has_ended(member.pid):
                raise RunError(f"{member.name} has exited; {log_tail(member.log)}")

    def share_the_processor(self) -> None:
        """Run as root, PX4 takes real-time priority, and its simulation then starves the link that commands it."""
        for member in self._members:
            with contextlib.suppress(OSError):  # a thread may end meanwhile
                for thread in os.listdir(f"/proc/{member.pid}/task"):
                    os.sched_setscheduler(int(thread), os.SCHED_OTHER, os.sched_param(0))

    def close(self) -> None:
        group, self._group_leader = self._group_leader, 0
        if not any(_group_of(pid) == group for pid in (group, *(member.pid for member in self._members)) if pid):
            return  # and its id may be someone else's by now
        os.killpg(group, signal.SIGTERM)
        deadline_s = time.monotonic() + group_leader.GRACE_S
        try:
            for member in self._members:
                _has_ended(member.pid, deadline_s - time.monotonic())
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-group, 0):
                pass
