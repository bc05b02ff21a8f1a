"""One flight in which the rules label every request, and the simulator every forecast."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import orjson

from reflex_supervisor.analysis.counting.true_answers import TrueAnswers
from reflex_supervisor.analysis.scorekeeper import Scorekeeper
from reflex_supervisor.core.answers import asked_in
from reflex_supervisor.core.catalog import GENERATED, load_scenario
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.ports import ModelReply, ModelRequest
from reflex_supervisor.core.questions import MANEUVER
from reflex_supervisor.core.run_info import RunInfo, describe_run
from reflex_supervisor.core.scenario import Energy, Scenario
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.table import Ints
from reflex_supervisor.core.vocabulary import Action
from reflex_supervisor.models.learned.features import STATE_FEATURES, Numbers, bounded, state_features
from reflex_supervisor.models.learned.model import rows_for
from reflex_supervisor.models.learned.weights import ENDS, FORECASTS, Networks
from reflex_supervisor.models.schedule import ReplySchedule
from reflex_supervisor.models.system_one import bare_reply
from reflex_supervisor.runtime.simulation import Simulation
from reflex_supervisor.supervisor.supervisor import Supervisor
from reflex_supervisor.training.teacher import rules_choice

FEW_CHARGERS = "generated, with few chargers"
IN_CHARGE = {"rules": "minimal", "decisions.ask": "needed", "minutes": 8}


@dataclass(frozen=True)
class Lesson:
    scenario: str
    settings: Settings
    takeoff_spare: float  # as the teacher takes it
    pupil: Networks | None = None  # who flies; default: the teacher
    slip: float = 0.01  # the share of choices made at random, so that the pupil also sees how to recover

    def __str__(self) -> str:
        return f"scenario {self.scenario}, seed {self.settings.seed}"


class LabelledChoices(NamedTuple):
    rows: Numbers  # of every offer, request after request
    counts: Ints  # of each request's offers
    labels: Ints  # which of them the rules chose


class Outcomes(NamedTuple):
    states: Numbers
    truths: Numbers  # to each of FORECASTS: 1, 0, or NaN where the flight did not show it


class Examples(NamedTuple):
    flight: LabelledChoices
    work: LabelledChoices
    forecast: Outcomes


class _Classroom:
    """A model link. It answers in the tick after a request, while the supervisor's picture is still of that moment."""

    def __init__(self, lesson: Lesson, info: RunInfo) -> None:
        self.supervisor: Supervisor | None = None
        self.ids: list[int] = []
        self.labelled: dict[str, list[tuple[Numbers, int]]] = {"flight": [], "work": []}
        self.states: list[list[float]] = []
        self._lesson, self._rng = lesson, np.random.default_rng(lesson.settings.seed)
        self._schedule, self._indices = ReplySchedule(info.settings.decisions), info.scenario.names
        self._waiting: list[ModelRequest] = []

    def send(self, request: ModelRequest) -> None:
        self._waiting.append(request)

    def collect(self, now_s: float) -> list[ModelReply]:
        while self._waiting and self.supervisor:
            request = self._waiting.pop(0)
            self._schedule.add(request.asked_s, ModelReply(request.id, 0.0, self._answer(self.supervisor, request)))
        return self._schedule.release(now_s)

    def close(self) -> None:
        pass

    def _answer(self, supervisor: Supervisor, asked: ModelRequest) -> str:
        request, index = orjson.loads(asked.body), self._indices.index(supervisor.open_requests()[asked.id])
        state, offers = request["state"], request["questions"][MANEUVER]["criteria"]
        features, actions = state_features(state), list(offers)
        # Under the standard rules, which fly by themselves, there is only the forecasting to learn.
        lesson, is_in_charge = self._lesson, "drone" in state
        taught = (
            rules_choice(supervisor.fleet, index, offers, lesson.takeoff_spare) if is_in_charge else Action.CONTINUE
        )
        label = actions.index(taught)
        network, rows = rows_for(state, features, offers)
        self.ids.append(asked.id)
        self.labelled[network].append((rows, label))
        self.states.append(features)
        choice = int(getattr(lesson.pupil, network)(rows).argmax()) if lesson.pupil else label
        if self._rng.random() < lesson.slip:
            choice = int(self._rng.integers(len(actions)))
        return bare_reply("training", actions[choice], asked_in(request["questions"]))


def _fly(lesson: Lesson) -> tuple[_Classroom, TrueAnswers, Scorekeeper]:
    info = _describe(lesson)
    classroom, truths = _Classroom(lesson, info), TrueAnswers(info.scenario)
    scorekeeper = Scorekeeper(info, calibration=truths)
    simulation = Simulation(info, model=classroom, history=False, score=False, listeners=[scorekeeper.observe])
    classroom.supervisor = simulation.supervisor
    simulation.run()
    scorekeeper.finish()
    return classroom, truths, scorekeeper


def score_of_lesson(lesson: Lesson) -> float:
    return float(_fly(lesson)[2].summary()["score"])


def fly_lesson(lesson: Lesson) -> Examples:
    classroom, truths, _ = _fly(lesson)
    known = [[truths.of(1, number).get(name, np.nan) for name in FORECASTS] for number in classroom.ids]
    outcomes = Outcomes(
        bounded(np.array(classroom.states, np.float32).reshape(-1, STATE_FEATURES)),
        np.array(known, np.float32).reshape(-1, len(FORECASTS)),
    )
    return Examples(**{name: _choices(name, found) for name, found in classroom.labelled.items()}, forecast=outcomes)


def _choices(network: str, labelled: list[tuple[Numbers, int]]) -> LabelledChoices:
    return LabelledChoices(
        np.concatenate([np.empty((0, ENDS[network][0]), np.float32), *(rows for rows, _ in labelled)]),
        np.array([len(rows) for rows, _ in labelled], np.int64),
        np.array([label for _, label in labelled], np.int64),
    )


def _describe(lesson: Lesson) -> RunInfo:
    """Some seeds draw an awkward site that cannot be flown; an ordinary one takes its place."""
    settings = lesson.settings
    try:
        scenario = _with_few_chargers(settings) if lesson.scenario == FEW_CHARGERS else lesson.scenario
        return describe_run(load_scenario(scenario, settings), settings)
    except InputError:
        return describe_run(load_scenario(GENERATED, settings), settings)


def _with_few_chargers(settings: Settings) -> Scenario:
    """Only the landing sites charge, and a battery lasts for a few laps."""
    scenario = load_scenario(GENERATED, settings)
    site = scenario.map.model_copy(update={"chargers": tuple(scenario.map.landing_sites)})
    return scenario.model_copy(update={"map": site, "energy": Energy(hover_drain=0.2, distance_drain=0.008)})
