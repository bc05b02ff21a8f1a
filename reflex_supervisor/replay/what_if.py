"""Replays a run under other settings or another model, and says how far that is still the recorded flight."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.ports import ModelReply
from reflex_supervisor.core.records import Decision
from reflex_supervisor.core.settings import STAND_INS, Settings, override
from reflex_supervisor.recording.reader import Run
from reflex_supervisor.replay.differences import (
    Difference,
    FieldChange,
    difference_at,
    frame_difference,
    request_difference,
)
from reflex_supervisor.replay.replay import Replay, replay
from reflex_supervisor.replay.steps import (
    BackstopReplay,
    ReplayedStep,
    SupervisorReplay,
    in_time_order,
    recorded_reply,
)
from reflex_supervisor.replay.what_if_model import Agreement, Interview, measure_agreement
from reflex_supervisor.replay.what_if_rulings import Rulings, rule_again

_STEP_SETTINGS = ("rules", "thresholds", "backstop", "bounds", "decisions")
_MODEL_SETTINGS = ("model", "jev", "seed")
_EXPLANATIONS = ("decision", "cause", "blocker")  # columns that move no drone


@dataclass
class Validity:
    """Until `until_s` the drones would have flown as recorded, so the recorded states and replies still apply."""

    until_s: float
    ends_by: str  # divergence, a gap, the limit on requests, or the recording
    divergence: Difference | None = None


@dataclass
class WhatIf:
    changes: dict[str, Any]
    as_flown: Replay
    validity: Validity | None  # None when the run does not replay even as flown
    rulings: Rulings | None
    model: Agreement | None

    @property
    def differs(self) -> bool:
        return bool(
            self.as_flown.difference
            or (self.validity and self.validity.divergence)
            or (self.rulings and self.rulings.changed)
            or (self.model and (self.model.changed_choices or self.model.failures))
        )


def what_if(run: Run, changes: Mapping[str, Any], repeats: int | None = None, requests: int | None = 100) -> WhatIf:
    """`changes` has dotted keys, as after `--set`. With `model` or `repeats`, recorded requests are sent again."""
    settings, model_settings = _split(run, changes, asks_again=repeats is not None or "model" in changes)
    with contextlib.ExitStack() as stack:
        interview = agreement = None
        if model_settings:
            interview = stack.enter_context(contextlib.closing(Interview(run.info, model_settings)))
            agreement = measure_agreement(run, interview, requests, repeats or 1)
        as_flown, flown = replay(run), run.info.settings
        if as_flown.difference:
            return WhatIf(dict(changes), as_flown, None, None, agreement)
        validity = _follow(run, settings, _Replies(interview, requests), as_flown)
    other_rules = (settings.rules, settings.thresholds) != (flown.rules, flown.thresholds)
    return WhatIf(dict(changes), as_flown, validity, rule_again(run, settings) if other_rules else None, agreement)


def _split(run: Run, changes: Mapping[str, Any], asks_again: bool) -> tuple[Settings, Settings | None]:
    """The settings to step under, and those of the model to ask."""
    flown = run.info.settings
    for_model = {key: value for key, value in changes.items() if key.split(".")[0] in _MODEL_SETTINGS}
    for_steps = {key: value for key, value in changes.items() if key not in for_model}
    settings = override(flown, for_steps, recorded=True)
    for key in for_steps:
        if key.split(".")[0] not in _STEP_SETTINGS or key == "decisions.fixed_latency_s":
            raise InputError(
                f"--set {key}: shapes the recorded inputs, which a replay cannot change; fly it with `run`"
            )
    if not asks_again:
        if for_model:
            raise InputError(f"--set {next(iter(for_model))}: matters only to a model that is asked; add --model")
        return settings, None
    if "model" not in changes and flown.model not in STAND_INS:
        raise InputError(f"--repeat: name the model to ask, such as --model {flown.model}")
    rate = {key: value for key, value in for_steps.items() if key == "decisions.calls_per_minute"}
    return settings, override(Settings(), {"model": flown.model, **rate, **for_model})


class _Replies:
    """The other model's answers, each at the time of the recorded one, for as many requests as are allowed."""

    def __init__(self, interview: Interview | None, allowed: int | None) -> None:
        self.exhausted = False
        self._interview, self._left = interview, allowed

    def __call__(self, decision: Decision) -> ModelReply:
        self.exhausted = self._interview is not None and self._left == 0
        if self._interview is None or self.exhausted:
            return recorded_reply(decision)
        self._left = self._left and self._left - 1
        return replace(self._interview.ask([decision])[0], id=decision.id, latency_s=decision.latency_s)


def _follow(run: Run, settings: Settings, replies: _Replies, as_flown: Replay) -> Validity:
    info, names = run.info.model_copy(update={"settings": settings}), run.info.scenario.names
    until_s = 0.0
    for _, step in in_time_order(SupervisorReplay(run, info, replies), BackstopReplay(run, info)):
        if as_flown.gaps and step.time_s >= as_flown.gaps[0].time_s:
            break
        if replies.exhausted:
            return Validity(until_s, "the limit on requests")
        until_s = step.time_s
        found = frame_difference(step, names, _EXPLANATIONS) or request_difference(step) or _other_questions(step)
        if found and not step.doubt():
            return Validity(until_s, "divergence", found)
    return Validity(until_s, "a gap" if as_flown.gaps else "the recording")


def _other_questions(step: ReplayedStep) -> Difference | None:
    """A recorded answer to a question that would not have been asked by then."""
    for recorded, replayed in step.decisions:
        if recorded and not (replayed and replayed.id == recorded.id):
            return difference_at(step, "request", recorded.drone, recorded.id, [FieldChange("asked", True, False)])
        if recorded and replayed and recorded.advice_asked != replayed.advice_asked:
            change = FieldChange("advice_asked", recorded.advice_asked, replayed.advice_asked)
            return difference_at(step, "request", recorded.drone, recorded.id, [change])
    return None
