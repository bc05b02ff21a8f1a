"""A simulated flight for Python programs. `run`, `bench`, `challenge` and the tests fly it too."""

import contextlib
import math
import pickle
import re
from collections.abc import Callable, Sequence
from os import PathLike, fspath
from typing import Any, Self, cast

import numpy as np
import orjson
from numpy.typing import ArrayLike, NDArray

from reflex_supervisor.analysis.scorekeeper import Scorekeeper
from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.frames import FleetState
from reflex_supervisor.core.goals import Goal, GoalKind, GoalState, GoalStatus, checked
from reflex_supervisor.core.input_files import suggest, user_path
from reflex_supervisor.core.paths import path_goal, points_in
from reflex_supervisor.core.ports import ModelLink, Vehicles
from reflex_supervisor.core.records import Decision, Event, EventKind, Order, OrderKind
from reflex_supervisor.core.run_info import RunInfo, describe_run
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import Settings, load_settings
from reflex_supervisor.core.submissions import Receipt, Submission
from reflex_supervisor.core.table import Floats, Mask
from reflex_supervisor.core.topics import Message, Topic
from reflex_supervisor.geodata.site_files import scenario_from
from reflex_supervisor.models.in_process import FunctionLink, ManualLink, OpenRequest
from reflex_supervisor.models.links import open_model
from reflex_supervisor.models.local import Weigh, Weights
from reflex_supervisor.runtime.forking import copy_whole
from reflex_supervisor.runtime.loop import TICKS_PER_SECOND, Flight, Listener
from reflex_supervisor.runtime.recording_listener import RecordingListener
from reflex_supervisor.supervisor.rules.catalog import UNNAMED_RULEBOOK
from reflex_supervisor.supervisor.rules.rulebook import Rulebook
from reflex_supervisor.vehicles.kinematic import KinematicFleet

MANUAL = "manual"  # the model whose answers the program gives between steps
_ORDERS = [kind.value for kind in OrderKind if kind is not OrderKind.AMEND]
_GOAL_ORDERS = [GoalKind.CANCEL.value, GoalKind.ALLOW.value, GoalKind.FORBID.value]


class Simulation(Flight):
    """docs/python.md is the manual. Time passes only in `run` and `step`, and while an answer is awaited."""

    def __init__(
        self,
        scenario: str | PathLike[str] | Scenario | dict[str, Any] | RunInfo = "stress",
        *,
        model: str | Weigh | ModelLink | None = None,
        rules: str | Rulebook | None = None,
        out: str | PathLike[str] | None = None,
        config: str | PathLike[str] | None = None,
        start: bool = True,
        history: bool = True,
        score: bool = True,
        listeners: Sequence[Listener] = (),
        vehicles: Callable[[RunInfo], Vehicles] = KinematicFleet,
        **settings: Any,
    ) -> None:
        """Any other keyword is a setting. A `RunInfo` brings its own settings."""
        if not isinstance(scenario, RunInfo):
            chosen = _choose_settings(config, settings, model, rules)
            scenario = describe_run(load_scenario(_name_or_scenario(scenario), chosen), chosen)
        elif settings or config or isinstance(model, str) or isinstance(rules, str):
            raise InputError("a RunInfo has its settings already; pass a scenario to choose others")
        scenario = scenario.model_copy(update={"settings": _naming_objects(scenario.settings, model, rules)})
        if out and not score:
            raise InputError("a recording holds its summary, so `out` needs `score`")
        self.events: list[Event] = []
        self.decisions: list[Decision] = []
        self.goals = {name: GoalStatus(name, GoalState.IDLE) for name in scenario.scenario.names}
        self._positions: list[Floats] | None = [] if history else None
        self._scorekeeper = Scorekeeper(scenario, reorder_s=0) if score else None
        self._acknowledged: dict[str, dict[str, Any]] = {}
        self._orders_given, self._closed = 0, False
        self._stop: Callable[[], bool] | None = None
        super().__init__(scenario, vehicles(scenario), None, (), rules if isinstance(rules, Rulebook) else None)
        self.listeners = [*self._own_listeners(), *listeners]
        self.model = self._open(model)
        with contextlib.ExitStack() as undo:
            undo.callback(self._close_model)
            self._recorder = RecordingListener(user_path(fspath(out)), scenario, self.listeners[:]) if out else None
            undo.pop_all()
        if self._recorder:
            self.listeners.append(self._recorder)
            self.with_outlines = True
        if start:
            self.orders.append(Order("launch", OrderKind.START))
        self.tick()  # so that there is a state to read

    def run(self, seconds: float | None = None, until: Callable[[], bool] | None = None) -> Self:
        """Fly for this long, until `until()` holds, or to the run's end, whichever comes first."""
        if seconds is not None and not seconds >= 0:
            raise InputError(f"seconds: should be 0 or more, not {seconds}")
        self._stop = until
        try:
            self.fly_on(until or (lambda: False), math.inf if seconds is None else seconds * TICKS_PER_SECOND)
        finally:
            self._stop = None
        if self.is_over:
            self.close()
        return self

    def step(self) -> Self:
        """One tick of 0.1 s."""
        return self.run(1 / TICKS_PER_SECOND)

    def tick(self) -> None:
        super().tick()
        if self._positions is not None:
            self._positions.append(self.position)
        if isinstance(self.model, FunctionLink) and (failure := self.model.failure):
            self.model.failure = None
            raise failure

    @property
    def is_over(self) -> bool:
        return self._closed or super().is_over

    def order(self, kind: str, drone: str | None = None) -> dict[str, Any]:
        """An operator's order, to one drone or to all. It takes a step, and returns the acknowledgement."""
        if kind in _GOAL_ORDERS:
            return self._submit(Goal(self._known(str(drone)), GoalKind(kind)))
        if kind not in _ORDERS:
            raise InputError(f"there is no order '{kind}'; {suggest(str(kind), _ORDERS + _GOAL_ORDERS)}")
        order = Order(self._next_id(), OrderKind(kind), None if drone is None else self._known(drone))
        self.orders.append(order)
        return self._await_answer(order.id)

    def goto(
        self,
        drone: str,
        x: float,
        y: float,
        z: float | None = None,
        *,
        speed: float | None = None,
        heading: float | None = None,
    ) -> dict[str, Any]:
        """Fly there and hover. It takes a step, and returns the supervisor's answer; `goals` then has the status."""
        ((x, y, z),) = points_in([(x, y, z)]).tolist()
        return self._submit(checked(Goal(self._known(drone), GoalKind.POSE, ((x, y, z or None),), speed, heading)))

    def follow(
        self, drone: str, path: ArrayLike, *, speed: float | None = None, heading: float | None = None
    ) -> dict[str, Any]:
        """As `goto`, through rows of x, y or of x, y, z."""
        return self._submit(checked(path_goal(self._known(drone), points_in(path), speed, heading)))

    def set_velocity(self, drone: str, vx: float, vy: float, vz: float = 0.0, *, turn_rate: float = 0.0) -> None:
        """For the next half second. It takes no step, so that a whole fleet can be given its velocities at once."""
        ((vx, vy, vz),) = points_in([(vx, vy, vz)]).tolist()
        goal = Goal(self._known(drone), GoalKind.VELOCITY, velocity=(vx, vy, vz), turn_rate=float(turn_rate))
        self.submissions.append(Submission("program", checked(goal)))

    def post_job(self, name: str, mission: object, **terms: Any) -> dict[str, Any]:
        """With a job's keys, or `due_in_s`. It takes a step, and returns the supervisor's answer."""
        try:
            job = orjson.loads(
                orjson.dumps({"name": name, "mission": mission, **terms}, option=orjson.OPT_SERIALIZE_NUMPY)
            )
        except TypeError as error:
            raise InputError(f"job: should be made of numbers, text, lists and dicts: {error}") from None
        return self._submit(job=job)

    def _submit(self, goal: Goal | None = None, job: dict[str, Any] | None = None) -> dict[str, Any]:
        """It takes a step, and returns the supervisor's answer."""
        submission = Submission("program", goal, job, self._next_id(), trusted=True)
        self.submissions.append(submission)
        return self._await_answer(submission.id)

    def _next_id(self) -> str:
        if self.is_over:
            raise RunError("the run is over, and takes no more orders")
        self._orders_given += 1
        return str(self._orders_given)

    def _await_answer(self, key: str) -> dict[str, Any]:
        self.run(until=lambda: key in self._acknowledged)  # longer than a step only if a node is down
        return self._acknowledged.pop(key, {"accepted": False, "message": "the run ended first"})

    @property
    def requests(self) -> dict[str, OpenRequest]:
        """With `model="manual"`: what awaits an answer, by drone."""
        return {name: request for name, (_, request) in self._open_requests().items()}

    def answer(self, drone: str, action: Weights, **others: Weights) -> None:
        """With `model="manual"`: choose a drone's action, and answer any other question by its name."""
        found = self._open_requests().get(self._known(drone))
        if found is None:
            raise InputError(f"nothing is being asked about {drone}; answer only the drones in `requests`")
        cast(ManualLink, self.model).answer(found[0], {"maneuver": action, **others})

    def fork(self) -> Self:
        """A copy that goes on exactly as this one would. It is not recorded, and has none of this one's listeners."""
        kept = (self.events, self.decisions, self._positions or None)
        parts: list[tuple[object, object]] = [(past, past[:]) for past in kept if past is not None]
        try:
            twin = copy_whole(self, [*parts, (self.listeners, []), (self._recorder, None), (self._stop, None)])
        except (TypeError, pickle.PicklingError) as error:
            fix = "a server, a plug-in or an object that holds a thread or a file cannot be copied; pass a function"
            raise RunError(f"cannot fork with the model '{self.info.settings.model}' ({error}): {fix}") from None
        twin.listeners, twin.with_outlines = twin._own_listeners(), False
        return twin

    def summary(self) -> dict[str, Any]:
        """The score so far, as `run --json` prints it."""
        if self._scorekeeper is None:
            raise RunError("this simulation keeps no score; make it with score=True")
        error = self._recorder.writer.error if self._recorder else None
        return self._scorekeeper.summary() | ({"recording_error": error} if error else {})

    def close(self) -> None:
        """End the run here, and finish its recording. A run that reaches its end does so by itself."""
        if not self._closed:
            self._closed = True
            self._close_model()
            if self._recorder:
                self._recorder.close(self.summary())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Simulation of {self.info.scenario.name}: {len(self.names):,} drones at {self.time_s:g} s>"

    @property
    def names(self) -> list[str]:
        return self.info.scenario.names

    @property
    def time_s(self) -> float:
        return self._now.header.time_s

    @property
    def position(self) -> Floats:
        """(N, 3): where the drones truly are, in metres east, north and up."""
        return np.column_stack((self._now.x, self._now.y, self._now.z))

    @property
    def velocity(self) -> Floats:
        return np.column_stack((self._now.vx, self._now.vy, self._now.vz))

    @property
    def battery(self) -> Floats:
        return self._now.battery.copy()

    @property
    def mode(self) -> NDArray[np.int8]:
        return self._now.mode.astype(np.int8)

    @property
    def airborne(self) -> Mask:
        return self._now.airborne.astype(bool)

    @property
    def tracks(self) -> Floats:
        """(T, N, 3): `position` at every tick so far."""
        if self._positions is None:
            raise RunError("this simulation keeps no tracks; make it with history=True")
        return np.stack(self._positions)

    @property
    def _now(self) -> FleetState:
        return cast(FleetState, self.truth)

    def _open(self, model: str | Weigh | ModelLink | None) -> ModelLink | None:
        settings = self.info.settings
        if model is not None and not isinstance(model, str) and not callable(model):
            return model
        if callable(model) or model == MANUAL:
            if settings.adviser != "off" or self.info.scenario.model_outage:
                raise InputError("an adviser, or a scenario with model_outage, needs a named model; use a plug-in")
            decisions = settings.decisions
            return FunctionLink(settings.model, model, decisions) if callable(model) else ManualLink(decisions)
        return open_model(self.info, self._is_stopped)

    def _is_stopped(self) -> bool:
        return bool(self._stop and self._stop())

    def _close_model(self) -> None:
        if self.model:
            self.model.close()

    def _own_listeners(self) -> list[Listener]:
        return [self._keep, self._scorekeeper.observe] if self._scorekeeper else [self._keep]

    def _keep(self, topic: Topic, message: Message) -> None:
        if type(message) is Event:
            if message.kind in (EventKind.ORDER, EventKind.SUBMISSION):
                self._acknowledged[message.detail[message.kind]] = message.detail
            if self._positions is not None:
                self.events.append(message)
        elif type(message) is Receipt:
            self.goals |= {status.drone: status for status in message.statuses if status.is_of_the_drone}
        elif type(message) is Decision and self._positions is not None:
            self.decisions.append(message)

    def _known(self, drone: str) -> str:
        if drone not in self.names:
            raise InputError(f"there is no drone '{drone}'; {suggest(str(drone), self.names)}")
        return drone

    def _open_requests(self) -> dict[str, tuple[int, OpenRequest]]:
        if not isinstance(self.model, ManualLink):
            raise InputError(f"the model '{self.info.settings.model}' gives its own answers; use model='{MANUAL}'")
        about = self.supervisor.open_requests() if self.supervisor else {}
        return {about[key]: (key, request) for key, request in self.model.waiting().items() if key in about}


def _name_or_scenario(scenario: str | PathLike[str] | Scenario | dict[str, Any]) -> str | Scenario:
    """A path is never taken for a built-in name."""
    if not isinstance(scenario, str | PathLike):
        return scenario_from(scenario, "scenario")
    return str(user_path(fspath(scenario)).absolute()) if isinstance(scenario, PathLike) else scenario


def _choose_settings(
    config: str | PathLike[str] | None, keywords: dict[str, Any], model: object, rules: object
) -> Settings:
    if not (model is None or callable(model) or hasattr(model, "collect")):
        keywords = keywords | {"model": model}
    elif model is not None:
        keywords = keywords | {"model": "python.link"}
    if rules is not None and not isinstance(rules, Rulebook):
        keywords = keywords | {"rules": rules}
    settings = load_settings(user_path(fspath(config)) if config else None, keywords)
    if not settings.link_kind.is_kinematic:
        raise InputError(f"a Simulation flies only the kinematic link; for {settings.link}, use `up`")
    return settings


def _naming_objects(settings: Settings, model: object, rules: object) -> Settings:
    """The program's own function and rulebook are recorded as `python`, so that neither passes for one of ours."""
    names = {"rules": UNNAMED_RULEBOOK} if isinstance(rules, Rulebook) else {}
    if callable(model):
        name = re.sub(r"[^\w.-]", "", getattr(model, "__name__", type(model).__name__))
        names["model"] = f"python.{name}"[:64]
    return settings.model_copy(update=names)
