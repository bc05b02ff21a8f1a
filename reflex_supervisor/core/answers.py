"""Checks a model's reply. Jev's own SDK does not check that questions were answered, or with what."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

HIGHEST_SCORE = 4

Probability = Annotated[float, Field(ge=0, le=1, strict=True)]


class _Wire(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class ChoiceAnswer(_Wire):
    type: Literal["choice"]
    choice: str
    probabilities: dict[str, Probability]
    confidence: Probability | None = None  # some gateways leave it out


class ScoreAnswer(_Wire):
    type: Literal["score"]
    score: float = Field(ge=0, le=HIGHEST_SCORE, strict=True)


class NoulAnswer(_Wire):
    type: Literal["noul"]
    noul: Probability


class Answers(_Wire):
    maneuver: ChoiceAnswer
    disruption: ScoreAnswer
    persistent_blockage: NoulAnswer
    traffic_conflict: NoulAnswer | None = None
    collision_risk: ScoreAnswer | None = None


class Reply(_Wire):
    model: str = Field(max_length=200)
    answers: Answers


def choice_confidence(highest_probability: float, options: int) -> float:
    """Jev's formula: 0 for an even spread, 1 for certainty."""
    return 1.0 if options == 1 else max(0.0, (highest_probability - 1 / options) / (1 - 1 / options))


def read_answers(body: str | bytes, offered: Sequence[str], traffic: bool) -> Reply:
    """Raises ValueError, with one line that says what is wrong. Whether the choice was offered is for the rules."""
    try:
        reply = Reply.model_validate_json(body)
    except ValidationError as failure:
        error = failure.errors(include_url=False, include_input=False)[0]
        place = ".".join(map(str, error["loc"]))[:80]
        raise ValueError(f"invalid reply: {place or 'body'}: {error['msg']}") from None
    answers = reply.answers
    if traffic and (answers.traffic_conflict is None or answers.collision_risk is None):
        raise ValueError("invalid reply: the traffic questions were not answered")
    if not traffic:
        answers.traffic_conflict = answers.collision_risk = None
    if answers.maneuver.confidence is None:
        highest = max(answers.maneuver.probabilities.values(), default=0)
        answers.maneuver.confidence = choice_confidence(highest, len(offered))
    return reply
