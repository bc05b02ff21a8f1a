"""Remembers what each borrowed drone was doing, and hands it back."""

from dataclasses import dataclass

from reflex_supervisor.core.vocabulary import Mode, Standing
from reflex_supervisor.supervisor.actions import go_and_land
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.goals.tasks import GOAL_TASK
from reflex_supervisor.supervisor.tasks import Bookmark, Task

GOING_DOWN = (Mode.RETURN_HOME, Mode.DIVERT, Mode.LANDING)


@dataclass
class _Loan:
    task: Task | None
    mark: Bookmark
    was_finished: bool
    is_due: bool = False


class Loans:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._loans: dict[int, _Loan] = {}

    def __contains__(self, index: object) -> bool:
        return index in self._loans

    def has_work(self, index: int) -> bool:
        return self._loans[index].task is not None

    def borrow(self, index: int) -> None:
        """Before the drone is given its goal's task."""
        fleet, task = self._fleet, self._fleet.task(index)
        own = None if task and task.number == GOAL_TASK else task
        loan = _Loan(own, fleet.bookmark(index), bool(fleet.plans.finished[index]))
        self._loans.setdefault(index, loan).is_due = False

    def end(self, index: int) -> None:
        self._loans[index].is_due = True
        self.hand_back()

    def hand_back(self) -> None:
        """Each drone whose goal has ended, once it is down or free to fly on."""
        fleet, plans = self._fleet, self._fleet.plans
        for index in [index for index, loan in self._loans.items() if loan.is_due]:
            is_down = not (fleet.state.airborne[index] or plans.airborne[index])
            if is_down or (plans.standing[index] == Standing.FLY and plans.mode.item(index) not in GOING_DOWN):
                self._give_back(index, self._loans.pop(index), is_down)

    def _give_back(self, index: int, loan: _Loan, is_down: bool) -> None:
        fleet, task = self._fleet, loan.task
        starts_afresh = is_down and not (task and task.resumes)
        fleet.assign(index, task, Bookmark(loan.mark.laps) if starts_afresh else loan.mark)
        fleet.plans.finished[index] = loan.was_finished
        if is_down and not fleet.work_left(index) and fleet.plans.mode.item(index) == Mode.TAKEOFF:
            fleet.set_mode(index, Mode.IDLE)
        elif loan.was_finished and is_down:
            fleet.set_mode(index, Mode.LANDED)
        elif loan.was_finished:
            pad = fleet.pad(index)
            go_and_land(fleet, index, pad if fleet.is_free(index, pad) else fleet.nearest_zone(index), Mode.RETURN_HOME)
