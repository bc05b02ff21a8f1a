"""Checks a model's reply. Jev's own SDK does not check that questions were answered, or with what."""

import functools
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

HIGHEST_SCORE = 4
_BYTES_PER_TOKEN = 4  # an estimate: the tokenizer is not public

Asked = tuple[tuple[str, int], ...]  # each question beside the choice of action, with its levels; 0 for a noul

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


def _answer_type(levels: int) -> type[BaseModel]:
    if not levels:
        return NoulAnswer

    class ScoreAnswer(_Wire):
        type: Literal["score"]
        score: float = Field(ge=0, le=levels - 1, strict=True)

    return ScoreAnswer


@functools.cache
def _reply_type(asked: Asked) -> Any:
    # By alias, since a user may name a question as pydantic names a method.
    others: dict[str, Any] = {f"to_{name}": (_answer_type(levels), Field(alias=name)) for name, levels in asked}
    answers = create_model("Answers", __base__=_Wire, maneuver=(ChoiceAnswer, ...), **others)
    return create_model("Reply", __base__=_Wire, model=(str, Field(max_length=200)), answers=(answers, ...))


def choice_confidence(highest_probability: float, options: int) -> float:
    """Jev's formula: 0 for an even spread, 1 for certainty."""
    return 1.0 if options == 1 else max(0.0, (highest_probability - 1 / options) / (1 - 1 / options))


def estimate_tokens(text: bytes | str) -> int:
    return -(-len(text) // _BYTES_PER_TOKEN)


def asked_in(questions: dict[str, Any]) -> Asked:
    """Given a request's `questions`."""
    forecasts = ((name, question) for name, question in questions.items() if question["type"] != "choice")
    return tuple((name, len(question["criteria"]) * (question["type"] == "score")) for name, question in forecasts)


def read_answers(body: str | bytes, offered: Sequence[str], asked: Asked) -> Reply:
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
    numbers = {
        name: getattr(getattr(reply.answers, f"to_{name}"), "score" if levels else "noul") for name, levels in asked
    }
    return Reply(reply.model, Answers(maneuver, numbers))
