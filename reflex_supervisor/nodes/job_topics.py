"""Jobs on the graph: from any node's text, and the list of those accepted, which outlives a restart."""

from collections.abc import Callable

import orjson
from std_msgs.msg import String

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import Document
from reflex_supervisor.core.posted_jobs import REPOSTED, Posted, with_jobs
from reflex_supervisor.core.submissions import Submission, answer_to, new_submission
from reflex_supervisor.core.topics import EVENTS
from reflex_supervisor.nodes.bus import Bus
from reflex_supervisor.nodes.middleware import kept

JOB_TOPIC = "fleet/job"
LONGEST_TEXT = 2**16
QUEUE = 100


def listen_for_jobs(bus: Bus, submit: Callable[[Submission], object], now_s: Callable[[], float]) -> None:
    """Each message is one job, in YAML or JSON. Its answer is an event."""

    def read(message: String) -> None:
        try:
            if len(message.data) > LONGEST_TEXT:
                raise InputError(f"{JOB_TOPIC}: longer than the limit of {LONGEST_TEXT:,} characters")
            if not isinstance(job := Document(message.data, JOB_TOPIC).data, dict):
                raise InputError(
                    f"{JOB_TOPIC}: should be one job, such as {{name: J1, mission: [A, B], due_in_s: 300}}"
                )
        except InputError as error:
            bus.publish(EVENTS, answer_to(new_submission(JOB_TOPIC, job={}), now_s(), False, str(error)))
        else:
            submit(new_submission(JOB_TOPIC, job=job))

    bus.listen(String, JOB_TOPIC, QUEUE, read)


class SharedJobs:
    """The supervisor and the vehicle node each publish the longest list that they know."""

    def __init__(self, bus: Bus, on_change: Callable[[list[Posted]], object] = lambda _: None) -> None:
        self._bus, self._on_change = bus, on_change
        self.posted: list[Posted] = []
        bus.listen(String, REPOSTED, kept(8), self._read)

    def offer(self, posted: list[Posted]) -> None:
        if len(posted) > len(self.posted):
            self.posted = list(posted)
            self._on_change(self.posted)
            self._bus.publish_json(REPOSTED, {"run_id": self._bus.run_id, "jobs": self.posted})

    def _read(self, message: String) -> None:
        content, scenario = orjson.loads(message.data), self._bus.info.scenario
        if isinstance(content, dict) and content.get("run_id") == self._bus.run_id:
            posted = content.get("jobs")
            if not isinstance(posted, list):
                raise ValueError("not a list of jobs")
            try:
                for job in (with_jobs(scenario, posted[len(self.posted) :]).jobs or ())[len(scenario.jobs or ()) :]:
                    scenario.route_of(job)
            except (InputError, KeyError) as error:
                raise ValueError(error) from None
            self.offer(posted)
