"""The recorded goals and jobs, for the steps that took them in."""

from reflex_supervisor.core.frames import Header
from reflex_supervisor.core.submissions import Receipt, Submission
from reflex_supervisor.core.topics import RECEIPTS
from reflex_supervisor.recording.reader import Run
from reflex_supervisor.replay.feeds import Feed


class RecordedSubmissions:
    def __init__(self, run: Run) -> None:
        receipts = run.stream(RECEIPTS, Receipt)
        self._run = run
        self._by_tick = Feed(receipts, lambda item: (item.generation, item.tick), lambda item: item.time_s)

    def taken_in(self, step: Header) -> list[Submission]:
        receipts = self._by_tick.near(step.time_s, (step.generation, step.seq))
        return receipts[0].submissions if receipts else []

    def lost_by(self, step: Header) -> str | None:
        """The receipt that the recording lacks, if it may be of this step or an earlier one."""
        expected = 0
        for receipt in self._run.stream(RECEIPTS, Receipt):
            if receipt.generation == step.generation:
                if receipt.number > expected:
                    return f"{RECEIPTS.name} {expected}"
                if receipt.tick >= step.seq:
                    break
                expected = receipt.number + 1
        return None
