"""Sends recorded requests to a model again, and measures its agreement with the recording and with itself."""

import itertools
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import orjson

from reflex_supervisor.core.answers import Answers, asked_in, read_answers
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.ports import ModelReply, ModelRequest
from reflex_supervisor.core.records import Decision
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.settings import Settings, override
from reflex_supervisor.core.topics import DECISIONS
from reflex_supervisor.models.links import check_model, open_model
from reflex_supervisor.recording.reader import Run

PATIENCE_S = 120.0  # nothing is flying, so a slow model may take its time
CALLS_AT_ONCE = 8


@dataclass
class Spread:
    """Of one of the model's numbers, over the requests that ask for it."""

    mean_change: float | None  # absolute, from the recorded answer
    mean_jitter: float | None  # highest minus lowest, among the repeats of one request
    max_jitter: float | None


@dataclass
class Agreement:
    model: str  # as its replies name it, since any server may stand at Jev's address
    requests: int
    repeats: int
    failures: int  # calls without a valid answer
    first_failure: str | None
    agreement: float | None  # share of valid answers that choose as the recorded one did
    same_choice: float | None  # share of requests whose repeats all choose alike
    same_numbers: float | None  # and whose repeats are alike in every number too
    changed_choices: dict[str, int]
    numbers: dict[str, Spread]


class Interview:
    """A model to put recorded requests to. Where it lives is never taken from the recording, which may be anyone's."""

    def __init__(self, info: RunInfo, settings: Settings) -> None:
        self._pinned = settings.jev.model if "model" in settings.jev.model_fields_set else None
        settings = override(settings, {"decisions.deadline_s": PATIENCE_S})
        check_model(settings)
        scenario = info.scenario.model_copy(update={"model_outage": False})
        info = info.model_copy(update={"settings": settings, "scenario": scenario, "live": False})
        link = open_model(info)
        if link is None:
            raise InputError("--model none: there is no model to ask; name one, such as scripted")
        self.name, self._link, self._ids = info.model_name, link, itertools.count()

    def ask(self, decisions: Sequence[Decision]) -> list[ModelReply]:
        replies: list[ModelReply] = []
        for start in range(0, len(decisions), CALLS_AT_ONCE):
            for decision in decisions[start : start + CALLS_AT_ONCE]:
                self._link.send(ModelRequest(next(self._ids), 0.0, self._body(decision)))
            replies += sorted(self._link.collect(math.inf), key=lambda reply: reply.id)
        return replies

    def close(self) -> None:
        self._link.close()

    def _body(self, decision: Decision) -> bytes:
        if self._pinned:
            return orjson.dumps(orjson.loads(decision.request) | {"model": self._pinned})
        return decision.request.encode()


def measure_agreement(run: Run, interview: Interview, requests: int | None, repeats: int) -> Agreement:
    """Over that many requests spread evenly through the run, or over all."""
    tally, sample = _Tally(), _sample(run, requests)
    while batch := list(itertools.islice(sample, CALLS_AT_ONCE)):
        rounds = [interview.ask(batch) for _ in range(repeats)]
        for decision, *replies in zip(batch, *rounds, strict=True):
            tally.add(decision, replies)
    return tally.agreement(interview.name, repeats)


def _sample(run: Run, wanted: int | None) -> Iterator[Decision]:
    total = sum(1 for _ in run.messages(DECISIONS))
    if total == 0:
        raise InputError(f"{run.path}: no model was asked anything in this run, so there is nothing to ask again")
    wanted = min(wanted or total, total)
    places = {(2 * index + 1) * total // (2 * wanted) for index in range(wanted)}
    return (decision for place, decision in enumerate(run.stream(DECISIONS, Decision)) if place in places)


class _Tally:
    def __init__(self) -> None:
        self._requests = 0
        self._failures: list[str] = []
        self._names: set[str] = set()
        self._choices: Counter[tuple[str, str]] = Counter()
        self._same_choice: list[float] = []
        self._same_numbers: list[float] = []
        self._changes: defaultdict[str, list[float]] = defaultdict(list)
        self._jitters: defaultdict[str, list[float]] = defaultdict(list)

    def add(self, decision: Decision, replies: Sequence[ModelReply]) -> None:
        self._requests += 1
        answers = [valid for reply in replies if (valid := self._checked(decision, reply))]
        if decision.choice is not None:
            self._choices.update((decision.choice, answer.maneuver.choice) for answer in answers)
        if len(answers) > 1:
            self._same_choice.append(len({answer.maneuver.choice for answer in answers}) == 1)
            self._same_numbers.append(all(answer == answers[0] for answer in answers))
        numbers = [_numbers(answer) for answer in answers]
        for name in numbers[0] if numbers else ():
            values, recorded = [each[name] for each in numbers], decision.answer_to(name)
            self._changes[name] += [abs(value - recorded) for value in values if recorded is not None]
            self._jitters[name] += [max(values) - min(values)] * (len(values) > 1)

    def agreement(self, asked: str, repeats: int) -> Agreement:
        changed = {f"{old} -> {new}": count for (old, new), count in self._choices.most_common() if old != new}
        return Agreement(
            model=", ".join(sorted(self._names)) or asked,
            requests=self._requests,
            repeats=repeats,
            failures=len(self._failures),
            first_failure=next(iter(self._failures), None),
            agreement=1 - sum(changed.values()) / self._choices.total() if self._choices else None,
            same_choice=_mean(self._same_choice),
            same_numbers=_mean(self._same_numbers),
            changed_choices=changed,
            numbers={
                name: Spread(_mean(changes), _mean(self._jitters[name]), max(self._jitters[name], default=None))
                for name, changes in self._changes.items()
            },
        )

    def _checked(self, decision: Decision, reply: ModelReply) -> Answers | None:
        try:
            if reply.body is None or reply.error:
                raise ValueError(reply.error or "empty reply")
            asked = asked_in(orjson.loads(decision.request)["questions"])
            valid = read_answers(reply.body, decision.offered, asked)
        except ValueError as error:
            self._failures.append(str(error))
            return None
        self._names.add(valid.model)
        return valid.answers


def _numbers(answers: Answers) -> dict[str, float]:
    return {"confidence": answers.maneuver.confidence or 0.0, **answers.numbers}


def _mean(values: Sequence[float]) -> float | None:
    return statistics.fmean(values) if values else None
