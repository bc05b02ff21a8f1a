"""Takes submissions for the supervisor from the commands, the dashboard and the gate."""

import time
from dataclasses import replace

from reflex_supervisor.core.submissions import Submission
from reflex_supervisor.core.topics import SUBMISSIONS
from reflex_supervisor.nodes.bus import Bus
from reflex_supervisor.runtime.live.orders import OrderCheck, Stamp, operator_token

MOST_PER_TICK = 100  # senders repeat the rest


class SubmissionService:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._check: OrderCheck | None = None  # None while closed
        self.waiting: list[Submission] = []
        bus.subscribe_stamped(SUBMISSIONS, self._on_submission)

    def open(self) -> None:
        self._check = OrderCheck(self._bus.info.settings, self._bus.info.run_id, operator_token())

    def close(self) -> None:
        self._check, self.waiting = None, []

    def add(self, submission: Submission, is_signed: bool = False) -> None:
        """For the next step. A reader of a plain ROS topic calls this too."""
        if self._check and len(self.waiting) < MOST_PER_TICK:
            trusted = is_signed or not self._bus.info.settings.link_kind.is_real
            self.waiting.append(replace(submission, trusted=trusted, handover=None))

    def take(self, now_s: float) -> list[Submission]:
        if self._check:
            self._check.note_step(now_s, time.monotonic())
        taken, self.waiting = self.waiting, []
        return taken

    def _on_submission(self, submission: Submission, stamp: Stamp) -> None:
        if self._check and self._check.is_current(stamp, time.monotonic()):
            self.add(submission, self._check.is_signed(submission, stamp))
