"""One flight, a decision period at a time, as arrays with a row per drone. The agents stand where a model would."""

from collections.abc import Sequence

import numpy as np
import orjson
from numpy.typing import NDArray

from reflex_supervisor.analysis.counting.job_tally import score_of
from reflex_supervisor.core.answers import asked_in
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.ports import ModelReply, ModelRequest
from reflex_supervisor.core.records import Event
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.table import Floats
from reflex_supervisor.core.topics import EVENTS, Message, Topic
from reflex_supervisor.env.observations import ACTIONS, OBSERVATION_SIZE, observe
from reflex_supervisor.models.learned.features import Numbers, Told, bounded
from reflex_supervisor.models.schedule import ReplySchedule
from reflex_supervisor.models.system_one import bare_reply
from reflex_supervisor.runtime.loop import TICKS_PER_SECOND
from reflex_supervisor.runtime.simulation import Simulation

MODEL_NAME = "environment"


class _AgentLink:
    """Holds each request until the step that answers it, and each answer for the latency that the settings fix."""

    def __init__(self, info: RunInfo) -> None:
        self.waiting: list[ModelRequest] = []
        self.schedule = ReplySchedule(info.settings.decisions)

    def send(self, request: ModelRequest) -> None:
        self.waiting.append(request)

    def collect(self, now_s: float) -> list[ModelReply]:
        return self.schedule.release(now_s)

    def close(self) -> None:
        pass


class Episode:
    def __init__(self, info: RunInfo, score: bool = False, out: str | None = None) -> None:
        self._link, self._indices = _AgentLink(info), {name: index for index, name in enumerate(info.scenario.names)}
        self._ticks = max(1, round(info.settings.decisions.period_s * TICKS_PER_SECOND))
        self._rewards = np.zeros(len(self._indices))
        self._asked: dict[int, ModelRequest] = {}
        self.requests: dict[int, Told] = {}  # by drone, for those that are being asked
        self.simulation = Simulation(
            info, model=self._link, history=False, score=score or bool(out), out=out, listeners=[self._count]
        )

    def observe(self) -> tuple[Numbers, NDArray[np.int8]]:
        """A drone that is not being asked sees zeros, and may only CONTINUE."""
        observations = np.zeros((len(self._indices), OBSERVATION_SIZE), np.float32)
        masks = np.zeros((len(self._indices), len(ACTIONS)), np.int8)
        masks[:, 0] = 1
        about = self.simulation.supervisor.open_requests() if self.simulation.supervisor else {}
        self._asked = {self._indices[about[asked.id]]: asked for asked in self._link.waiting if asked.id in about}
        self.requests = {index: orjson.loads(asked.body) for index, asked in self._asked.items()}
        self._link.waiting.clear()
        for index, request in self.requests.items():
            observe(request, observations[index], masks[index])
        return bounded(observations), masks

    def step(self, actions: Sequence[int]) -> Floats:
        """Returns what each drone added to the score. An action that was not offered is rejected, as a model's is."""
        for action in actions:
            if not 0 <= action < len(ACTIONS):
                raise InputError(f"there is no action {action}; they run from 0 to {len(ACTIONS) - 1}")
        for index, asked in self._asked.items():
            reply = bare_reply(MODEL_NAME, ACTIONS[actions[index]], asked_in(self.requests[index]["questions"]))
            self._link.schedule.add(asked.asked_s, ModelReply(asked.id, 0.0, reply))
        self._asked, self._rewards = {}, np.zeros(len(self._indices))
        for _ in range(self._ticks):
            self.simulation.tick()
        return self._rewards

    def _count(self, topic: Topic, message: Message) -> None:
        if topic is EVENTS and isinstance(message, Event) and message.drones:
            self._rewards[self._indices[message.drones[0]]] += score_of(message, self.simulation.info.scenario)
