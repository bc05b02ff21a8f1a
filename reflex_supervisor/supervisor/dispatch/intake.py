"""Takes in the jobs that are posted during a run, and after a restart finds out what had become of all."""

import numpy as np

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.posted_jobs import NO_JOB_DRONES, REPOSTED, Posted, accept_job, with_jobs
from reflex_supervisor.core.records import Event, EventKind, JobNews
from reflex_supervisor.core.submissions import Submission
from reflex_supervisor.supervisor.fleet import Fleet

STARTED_LATE_S = 1.0
QUIET_S = 2.0  # with no news of a job done or posted, a restarted supervisor has heard of all


class JobIntake:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self.posted: list[Posted] = []
        self._events: list[Event] = []
        self._listens_until_s: float | None = None
        self._under_way: dict[int, tuple[int, int]] = {}  # by drone: the job's number, and the steps done
        self._seen_done: set[int] = set()

    def take(self, submission: Submission) -> tuple[bool, str]:
        fleet, desk = self._fleet, self._fleet.dispatch
        if desk is None:
            return False, NO_JOB_DRONES
        if not submission.trusted:
            return False, "real vehicles take a job only with the operator's token; use `reflex-supervisor post-jobs`"
        is_repost = submission.source == REPOSTED and not submission.id
        if self._listens_until_s is not None and fleet.now_s < self._listens_until_s and not is_repost:
            return False, "the supervisor has just restarted; post it again in a moment"
        try:
            terms = accept_job(fleet.scenario, self.posted, submission.job or {}, None if is_repost else fleet.day_s)
            scenario = with_jobs(fleet.scenario, [terms])
            if not is_repost:
                desk.reach.check((scenario.jobs or ())[-1])
        except InputError as error:
            return False, str(error)
        self.posted.append(terms)
        fleet.scenario = scenario
        desk.take_jobs()
        number = len(desk.board.jobs)
        message = f"{terms['name']} is posted as job {number}"
        if is_repost:
            self._listens_until_s = fleet.now_s + QUIET_S
        else:
            detail = {"job": terms["name"], "number": number, "news": JobNews.POSTED, "terms": terms}
            self._events.append(Event(EventKind.JOB, fleet.now_s, (), detail | {"source": submission.source}))
        return True, message

    def is_catching_up(self) -> bool:
        """Every tick, after the submissions. The vehicles name the jobs that are done, a few at a time."""
        fleet, desk, state = self._fleet, self._fleet.dispatch, self._fleet.state
        if self._listens_until_s is None:
            self._listens_until_s = fleet.now_s + QUIET_S * (fleet.now_s > STARTED_LATE_S)
            working = np.flatnonzero(state.task > 0).tolist()
            self._under_way = {index: (int(state.task[index]), int(state.step[index])) for index in working}
        if fleet.now_s < self._listens_until_s:
            if news := set(state.job_done.astype(int).tolist()) - self._seen_done - {0}:
                self._seen_done |= news
                self._listens_until_s = fleet.now_s + QUIET_S
            return True
        if desk and (self._seen_done or self._under_way):
            desk.board.release(fleet.day_s)
            for number in self._seen_done:
                desk.board.close(number - 1)
            for index, (number, steps_done) in self._under_way.items():
                desk.resume(index, number, steps_done)
            self._seen_done, self._under_way = set(), {}
        return False

    def news(self) -> list[Event]:
        events, self._events = self._events, []
        return events
