"""Models that compute on this machine: `nli`, and users' own, found by entry point."""

import asyncio
import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from typing import Any

import orjson

from reflex_supervisor.core.answers import estimate_tokens
from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.models import system_one
from reflex_supervisor.models.background import CallResult
from reflex_supervisor.models.system_one import Choice, Content, Question, Request, Score

ENTRY_POINT_GROUP = "reflex_supervisor.models"
_NLI = metadata.EntryPoint("nli", "reflex_supervisor.models.nli:load", ENTRY_POINT_GROUP)

Weights = Sequence[float] | Mapping[str, float] | str
Weigh = Callable[[Content, Question], Weights]
"""A model: given the state and one question, a weight for each of `question.options`, or the one that it chooses."""


class LocalModel:
    """Turns a model's weights into a System One reply."""

    def __init__(self, name: str, weigh: Weigh) -> None:
        self._name = name
        self._weigh = weigh

    def answer(self, body: bytes) -> tuple[bytes, float]:
        """As a stand-in answers, but with no latency to add: this one takes its own time."""
        request = Request.model_validate_json(body)
        answers = {name: self._answer(request.state, question) for name, question in request.questions.items()}
        usage = {"input_tokens": estimate_tokens(body), "output_tokens": len(answers)}
        return orjson.dumps({"model": self._name, "answers": answers, "usage": usage}), 0.0

    def _answer(self, state: Content, question: Question) -> dict[str, Any]:
        options = question.options
        weights = _in_order(self._weigh(state, question), question)
        total = sum(weights)
        if len(weights) != len(options) or not 0 < total < math.inf or min(weights) < 0:
            raise ValueError(f"{len(options)} finite weights are needed, none negative and not all 0")
        shares = [weight / total for weight in weights]
        if isinstance(question, Choice):
            return system_one.choice_answer(dict(zip(options, shares, strict=True)))
        if isinstance(question, Score):
            return system_one.score_answer(shares, question.criteria)
        return system_one.noul_answer(shares[1])


def _in_order(given: Weights, question: Question) -> list[float]:
    options, named = question.options, {given: 1.0} if isinstance(given, str) else given
    if not isinstance(named, Iterable) or (isinstance(named, Mapping) and not named.keys() <= set(options)):
        raise ValueError(f"{given!r} is no answer to this {question.type}; give weights, or one of {options}")
    return list(map(float, (named.get(option, 0) for option in options) if isinstance(named, Mapping) else named))


class LocalCaller:
    """One call at a time, so a model need not be thread-safe. A call that is late before its turn is dropped."""

    is_remote = False
    patience_s = 600.0

    def __init__(self, model: LocalModel) -> None:
        self._model = model
        self._worker = ThreadPoolExecutor(1, "model")

    async def call(self, body: bytes) -> CallResult:
        return await asyncio.wrap_future(self._worker.submit(self._answer, body))

    async def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

    def _answer(self, body: bytes) -> CallResult:
        try:
            return CallResult(self._model.answer(body)[0].decode())
        except (Exception, SystemExit) as error:  # whatever a user's model does, the fleet flies on
            return CallResult(None, f"the model failed: {describe_failure(error)}")


def local_models() -> dict[str, metadata.EntryPoint]:
    return {point.name: point for point in (*metadata.entry_points(group=ENTRY_POINT_GROUP), _NLI)}


@functools.cache  # the start-up check and the run share one load
def load_local_model(name: str) -> LocalModel:
    try:
        weigh = local_models()[name].load()()
    except InputError:
        raise
    except Exception as error:
        raise RunError(f"the model '{name}' did not load: {describe_failure(error)}") from None
    return LocalModel(getattr(weigh, "version", name), weigh)


def describe_failure(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]
