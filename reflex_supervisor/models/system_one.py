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
    (labels, even_spread), likeliest = _scale(len(probabilities)), probabilities.index(max(probabilities))
    score, spread, shares = 0.0, 0.0, dict.fromkeys(labels, 0.0)
    for level, share in enumerate(probabilities):
        if share:
            score, spread = score + level * share, spread + share * abs(level - likeliest)
            shares[labels[level]] = round(share, 2)
    return {
        "type": "score",
        "score": round(score, 2),
        "probabilities": shares,
        "legend": dict(zip(labels, criteria, strict=False)),
        "confidence": round(max(0.0, 1 - spread / even_spread), 2) if even_spread else 1.0,
    }


@functools.lru_cache
def _scale(levels: int) -> tuple[tuple[str, ...], float]:
    """Each level's label, and the spread of an answer that favours none."""
    return tuple(map(str, range(levels))), sum(abs(level - (levels - 1) / 2) for level in range(levels)) / levels


def noul_answer(yes: float) -> dict[str, Any]:
    return {"type": "noul", "noul": round(yes, 2)}


@functools.cache
def bare_reply(model: str, action: str, asked: Asked) -> str:
    """From one who only chooses. Each other question gets its lowest answer, on which no rule acts."""
    lowest = {name: {"type": "score", "score": 0} if levels else noul_answer(0) for name, levels in asked}
    return orjson.dumps({"model": model, "answers": {MANEUVER: choice_answer({action: 1.0}), **lowest}}).decode()
