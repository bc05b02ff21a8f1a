"""The supervisor node: asks the model, and publishes its intents."""

from reflex_supervisor.core.frames import Commands, FleetState, Header
from reflex_supervisor.core.ports import ModelLink
from reflex_supervisor.core.posted_jobs import reposts
from reflex_supervisor.core.submissions import HANDOVER, Handover, Submission
from reflex_supervisor.core.topics import COMMAND, DECISIONS, INTENT, RECEIPTS, STATE
from reflex_supervisor.models.links import open_model
from reflex_supervisor.nodes.follower import Follower
from reflex_supervisor.nodes.goal_topics import GoalTopics
from reflex_supervisor.nodes.handover import SharedHandover
from reflex_supervisor.nodes.job_topics import SharedJobs, listen_for_jobs
from reflex_supervisor.nodes.submission_desk import SubmissionService
from reflex_supervisor.runtime.live.inputs import Newest
from reflex_supervisor.supervisor.supervisor import Supervisor


class SupervisorNode(Follower):
    expects = (STATE, COMMAND)

    def setup(self) -> None:
        super().setup()
        self._commands = Newest[Commands]()
        self._model: ModelLink | None = open_model(self.bus.info)
        self._last_call: dict[str, object] = {}
        self._submissions = SubmissionService(self.bus)
        self._goal_topics = GoalTopics(self.bus, self.options.drone_topics)
        self._posted, self._reposted = SharedJobs(self.bus), 0
        self._handovers, self._has_taken_over = SharedHandover(self.bus), False
        listen_for_jobs(self.bus, self._submissions.add, lambda: self.clock.now_s)
        self.bus.advertise(INTENT, DECISIONS, RECEIPTS)
        self.bus.subscribe(COMMAND, self._commands.offer)

    def begin(self, generation: int) -> None:
        self._supervisor = Supervisor(self.bus.info, generation)
        self._submissions.open()
        self._reposted, self._has_taken_over = 0, False
        self._goal_topics.open()
        self._model = self._model or open_model(self.bus.info)

    def downstream(self, state: FleetState) -> Header | None:
        return self._commands.frame.header if self._commands.frame else None

    def step(self, now_s: float, state: FleetState) -> None:
        replies = self._model.collect(now_s) if self._model else []
        self._supervisor.amend(self.revisions.info)
        if not self._has_taken_over and (left := self._handovers.newest):
            self._supervisor.submit([Submission(HANDOVER, handover=left)] if left != Handover() else [])
            self._has_taken_over = True
        known = max(self._reposted, len(self._supervisor.jobs.posted))
        self._supervisor.submit(reposts(self._posted.posted[known:]))
        self._reposted = len(self._posted.posted)
        if self._has_taken_over:  # until then it is not known whose goals are forbidden
            self._supervisor.submit(self._goal_topics.take(now_s) + self._submissions.take(now_s))
        output = self._supervisor.step(now_s, state, self._commands.frame, replies)
        self._intents = output.intents
        self.bus.publish(INTENT, output.intents)
        if self._has_taken_over and (handover := self._supervisor.handover()) != self._handovers.newest:
            self._handovers.offer(self._handovers.number + 1, handover)  # before the calls that it counts are made
        if self._model:
            for request in output.requests:
                self._model.send(request)
        for decision in output.decisions:
            self.bus.publish(DECISIONS, decision)
            self._last_call = {"answered by": decision.model, "latency (s)": round(decision.latency_s, 3)}
        if output.receipt:
            self._posted.offer(self._supervisor.jobs.posted)
            self.bus.publish(RECEIPTS, output.receipt)
            self._goal_topics.tell(output.receipt.statuses)
        self.emit(output.events)

    def repeat(self) -> bool:
        self.bus.publish(INTENT, self._intents)
        return not self._submissions.waiting

    def status(self) -> tuple[dict[str, object], str | None]:
        self._goal_topics.tell_again()
        values, problem = super().status()
        return values | self._last_call, problem

    def stand_by(self) -> None:
        self._submissions.close()
        self._goal_topics.close()
        self.close()  # replies under way would be taken for those of the next generation

    def close(self) -> None:
        if self._model:
            self._model.close()
        self._model = None
