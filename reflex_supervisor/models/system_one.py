"""The System One wire format: what a request may hold, and how probabilities become answers."""

import functools
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import orjson
from pydantic import BaseModel, Field

from reflex_supervisor.core.answers import Asked, choice_confidence
from reflex_supervisor.core.questions import MANEUVER

EVALUATE_PATH = "/v1/systemone"
REQUEST_ID_HEADER = "x-typesafe-request-id"

Content = str | dict[str, Any] | list[Any]


class Choice(BaseModel):
    type: Literal["choice"]
    instructions: Content | None = None
    criteria: dict[str, Content | None]

    @property
    def options(self) -> list[str]:
        return list(self.criteria)


class Score(BaseModel):
    type: Literal["score"]
    instructions: Content | None = None
    criteria: list[Content] = Field(min_length=1)

    @property
    def options(self) -> list[str]:
        return [str(level) for level in range(len(self.criteria))]


class NoulCriteria(BaseModel):
    true: Content | None = None
    false: Content | None = None


class Noul(BaseModel):
    type: Literal["noul"]
    instructions: Content | None = None
    criteria: NoulCriteria | None = None

    @property
    def options(self) -> list[str]:
        return ["false", "true"]


Question = Choice | Score | Noul


class Request(BaseModel):
    model: str
    state: Content
    questions: dict[str, Annotated[Question, Field(discriminator="type")]] = Field(min_length=1)


def choice_answer(probabilities: dict[str, float]) -> dict[str, Any]:
    likeliest = max(probabilities, key=probabilities.__getitem__)
    return {
        "type": "choice",
        "choice": likeliest,
        "probabilities": {label: round(share, 2) for label, share in probabilities.items()},
        "confidence": round(choice_confidence(probabilities[likeliest], len(probabilities)), 2),
    }


def score_answer(probabilities: Sequence[float], criteria: Sequence[Content]) -> dict[str, Any]:
    levels = range(len(probabilities))
    likeliest = max(levels, key=probabilities.__getitem__)
    spread = sum(probabilities[level] * abs(level - likeliest) for level in levels)
    even_spread = sum(abs(level - levels[-1] / 2) for level in levels) / len(levels)
    return {
        "type": "score",
        "score": round(sum(level * probabilities[level] for level in levels), 2),
        "probabilities": {str(level): round(probabilities[level], 2) for level in levels},
        "legend": {str(level): criteria[level] for level in levels},
        "confidence": round(max(0.0, 1 - spread / even_spread), 2) if even_spread else 1.0,
    }


def noul_answer(yes: float) -> dict[str, Any]:
    return {"type": "noul", "noul": round(yes, 2)}


@functools.cache
def bare_reply(model: str, action: str, asked: Asked) -> str:
    """From one who only chooses. Each other question gets its lowest answer, on which no rule acts."""
    lowest = {name: {"type": "score", "score": 0} if levels else noul_answer(0) for name, levels in asked}
    return orjson.dumps({"model": model, "answers": {MANEUVER: choice_answer({action: 1.0}), **lowest}}).decode()
