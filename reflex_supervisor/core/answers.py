"""Checks a model's reply. Jev's own SDK does not check that questions were answered, or with what."""

import functools
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from reflex_supervisor.core.questions import QUESTIONS, QuestionDefinition

HIGHEST_SCORE = 4

Probability = Annotated[float, Field(ge=0, le=1, strict=True)]


class _Wire(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class ChoiceAnswer(_Wire):
    type: Literal["choice"]
    choice: str
    probabilities: dict[str, Probability]
    confidence: Probability | None = None  # some gateways leave it out


class NoulAnswer(_Wire):
    type: Literal["noul"]
    noul: Probability


class Answers(NamedTuple):
    maneuver: ChoiceAnswer
    numbers: dict[str, float]  # the noul or the score of each question that was asked, by its name


class Reply(NamedTuple):
    model: str
    answers: Answers


def _answer_type(question: QuestionDefinition) -> type[BaseModel]:
    if question.type == "noul":
        return NoulAnswer

    class ScoreAnswer(_Wire):
        type: Literal["score"]
        score: float = Field(ge=0, le=len(question.criteria) - 1, strict=True)

    return ScoreAnswer


@functools.cache
def _reply_type(asked: tuple[str, ...]) -> Any:
    others: dict[str, Any] = {name: (_answer_type(QUESTIONS[name]), ...) for name in asked}
    answers = create_model("Answers", __base__=_Wire, maneuver=(ChoiceAnswer, ...), **others)
    return create_model("Reply", __base__=_Wire, model=(str, Field(max_length=200)), answers=(answers, ...))


def choice_confidence(highest_probability: float, options: int) -> float:
    """Jev's formula: 0 for an even spread, 1 for certainty."""
    return 1.0 if options == 1 else max(0.0, (highest_probability - 1 / options) / (1 - 1 / options))


def read_answers(body: str | bytes, offered: Sequence[str], asked: tuple[str, ...]) -> Reply:
    """Raises ValueError, with one line that says what is wrong. Whether the choice was offered is for the rules."""
    try:
        reply = _reply_type(asked).model_validate_json(body)
    except ValidationError as failure:
        error = failure.errors(include_url=False, include_input=False)[0]
        place = ".".join(map(str, error["loc"]))[:80]
        raise ValueError(f"invalid reply: {place or 'body'}: {error['msg']}") from None
    maneuver = reply.answers.maneuver
    if maneuver.confidence is None:
        maneuver.confidence = choice_confidence(max(maneuver.probabilities.values(), default=0), len(offered))
    numbers = {name: getattr(getattr(reply.answers, name), QUESTIONS[name].type) for name in asked}
    return Reply(reply.model, Answers(maneuver, numbers))
