"""Which controls make sense on which link. The page shows these, and the server refuses all others."""

import math
import os
from importlib.util import find_spec
from typing import Any, Literal

from pydantic import Field

from reflex_supervisor.core.catalog import GENERATORS, load_scenario, scenario_names
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.goals import Goal, GoalKind
from reflex_supervisor.core.input_files import Strict, suggest
from reflex_supervisor.core.records import OrderKind
from reflex_supervisor.core.scenario import Metres, Name
from reflex_supervisor.core.settings import ADVISERS, LEARNED, STAND_INS, Settings, override
from reflex_supervisor.dashboard.board import Board
from reflex_supervisor.models.endpoint import JEV_KEY_VARIABLE, OPENROUTER_KEY_VARIABLE, OWN_KEY_VARIABLE
from reflex_supervisor.models.links import check_model
from reflex_supervisor.models.local import local_models
from reflex_supervisor.runtime.live.options import check_live

PACE, RESET, GOAL, JOB = "pace", "reset", "goal", "job"
SPEEDS = (0.25, 0.5, 1, 2, 3, 5, 10)
_AUTOPILOT_ONLY = (OrderKind.AUTOPILOT_RETURN, OrderKind.READMIT)
_NO_BUTTON = (OrderKind.TAKEOFF, OrderKind.DISARM, OrderKind.AMEND)


class OrderRequest(Strict):
    drone: Name | None = None
    revision: int | None = Field(
        default=None, ge=0, lt=2**31, description="of the missions that the operator was shown"
    )


class GoalRequest(Strict):
    drone: Name
    kind: Literal["pose", "cancel_goal", "allow_goals", "forbid_goals"] = "pose"
    x: Metres | None = None
    y: Metres | None = None
    z: Metres | None = None

    def as_goal(self) -> Goal:
        if self.kind != "pose":
            return Goal(self.drone, GoalKind(self.kind))
        if self.x is None or self.y is None:
            raise InputError("request: a pose needs x and y")
        return Goal(self.drone, GoalKind.POSE, ((self.x, self.y, self.z or None),))


class JobRequest(Strict):
    """The supervisor checks the values."""

    name: str
    mission: str
    value: float | None = None
    due_in_s: float | None = None
    wait_s: float | None = None
    airframe: str | None = None


class PaceRequest(Strict):
    speed: float | None = Field(default=None, ge=SPEEDS[0], le=SPEEDS[-1])
    paused: bool | None = None


class AdviceRequest(Strict):
    threshold: float


class ResetRequest(Strict):
    """What is left out stays as it is. The settings check the values."""

    scenario: str | None = None
    drones: int | None = None
    seed: int | None = None
    model: str | None = None
    adviser: str | None = None
    advice: AdviceRequest | None = None
    loop: bool | None = None
    backstop: str | None = None


def offered(board: Board) -> list[str]:
    if board.operator is None or board.archive is None:
        return []
    link = board.archive.info.settings.link_kind
    left_out = _NO_BUTTON + _AUTOPILOT_ONLY * link.is_kinematic
    orders = [kind.value for kind in OrderKind if kind not in left_out]
    may_reset = not link.is_real and board.operator.scenario is not None
    takes_jobs = any(drone.takes_jobs for drone in board.archive.info.scenario.drones)
    return [*orders, GOAL] + [JOB] * takes_jobs + [PACE] * link.is_kinematic + [RESET] * may_reset


def allowed_speeds(settings: Settings) -> list[float]:
    return [speed for speed in SPEEDS if _allows(settings, speed)]


def scenario_choices(present: str) -> list[str]:
    """A browser names no file, beyond the one that the run was started with."""
    return list(dict.fromkeys([*scenario_names(), present]))


def model_choices(present: str) -> list[str]:
    """Nor does it name a server."""
    installed = [name for name in local_models() if name != "nli" or find_spec("transformers")]
    return list(dict.fromkeys([*STAND_INS, LEARNED, "none", "jev", *installed, present]))


def adviser_choices(present: str) -> list[str]:
    return list(dict.fromkeys([*ADVISERS, present]))


def key_status(settings: Settings) -> dict[str, bool]:
    """Whether each provider's key is set."""
    variables = [JEV_KEY_VARIABLE, OPENROUTER_KEY_VARIABLE] + [OWN_KEY_VARIABLE] * ("://" in settings.model)
    return {name: bool(os.environ.get(name, "").strip()) for name in variables}


def scenario_defaults(name: str, present: str, settings: Settings) -> dict[str, Any]:
    """What the Reset form takes from a scenario when it is chosen."""
    _check_choice("scenario", name, scenario_choices(present))
    scenario = load_scenario(name, override(settings, {"loop": None, "drones": None}))
    return {"loop": scenario.loop, "most_drones": None if name in GENERATORS else len(scenario.drones)}


def check_reset(request: ResetRequest, scenario: str, settings: Settings, speed: float) -> tuple[str, dict[str, Any]]:
    """The next run's scenario and changed settings. Raises if it could not start, so that the present one goes on."""
    _check_choice("scenario", request.scenario, scenario_choices(scenario))
    _check_choice("model", request.model, model_choices(settings.model))
    _check_choice("adviser", request.adviser, adviser_choices(settings.adviser))
    changes = request.model_dump(exclude_none=True, exclude={"scenario"})
    if request.scenario not in (None, scenario) and settings.loop is not None:
        changes.setdefault("loop", None)  # another scenario brings its own
    scenario = request.scenario or scenario
    if settings.link_kind.is_kinematic:
        changes["speed"] = _as_setting(speed if _allows(override(settings, changes), speed) else 1)
    renewed = override(settings, changes)
    check_live(renewed, start=False)
    load_scenario(scenario, renewed)
    check_model(renewed)
    return scenario, changes


def _check_choice(what: str, name: str | None, choices: list[str]) -> None:
    if name is not None and name not in choices:
        raise InputError(f"there is no {what} '{name}'; {suggest(name, choices)}")


def _allows(settings: Settings, speed: float) -> bool:
    try:
        check_live(settings.model_copy(update={"speed": _as_setting(speed)}), start=False)
    except InputError:
        return False
    return True


def _as_setting(speed: float) -> float | str:
    return speed if math.isfinite(speed) else "max"
