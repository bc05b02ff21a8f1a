"""Hands each submission to the desk for its kind, answers it, and writes the step's receipt."""

from collections import OrderedDict
from collections.abc import Callable

from reflex_supervisor.core.frames import Header
from reflex_supervisor.core.goals import GoalStatus
from reflex_supervisor.core.records import Event
from reflex_supervisor.core.submissions import Receipt, Submission, answer_to

REMEMBERED = 1000

Desk = Callable[[Submission], tuple[bool, str]]  # whether it is accepted, and a message either way


class Inbox:
    def __init__(self, goals: Desk | None = None, jobs: Desk | None = None, handovers: Desk | None = None) -> None:
        self.waiting: list[Submission] = []
        self._goals, self._jobs, self._handovers = goals, jobs, handovers
        self._answered: OrderedDict[str, tuple[bool, str]] = OrderedDict()
        self._receipts = 0

    def serve(self, now_s: float) -> list[Event]:
        events = []
        for submission in self.waiting:
            answer = self._answered.get(submission.id) or self._hand_over(submission)
            if submission.id:
                self._answered[submission.id] = answer
                events.append(answer_to(submission, now_s, *answer))
        while len(self._answered) > REMEMBERED:
            self._answered.popitem(last=False)
        return events

    def receipt(self, step: Header, statuses: list[GoalStatus]) -> Receipt | None:
        if not (self.waiting or statuses):
            return None
        taken, self.waiting, self._receipts = self.waiting, [], self._receipts + 1
        return Receipt(step.generation, step.seq, step.time_s, self._receipts - 1, taken, statuses)

    def _hand_over(self, submission: Submission) -> tuple[bool, str]:
        desk = self._goals if submission.goal else self._jobs if submission.job is not None else None
        desk = self._handovers if submission.handover else desk
        return desk(submission) if desk else (False, "it holds nothing that this supervisor takes")
