"""What a model is asked, and in which words: config/questions.yaml, under the changes that a run's settings bring."""

import functools
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, ValidationInfo, model_validator

from reflex_supervisor.core.input_files import (
    RECORDED,
    Document,
    MisplacedError,
    Strict,
    format_version,
    suggest,
    user_path,
)
from reflex_supervisor.core.resources import shared_folder
from reflex_supervisor.core.vocabulary import Action

QUESTIONS_VERSION = 1
MANEUVER = "maneuver"  # the choice of action, which is always asked
MAX_FORECASTS = 32
MAX_LEVELS = 10  # Jev's limit
MAX_CHARACTERS = 60_000  # of a whole file's words, which then leave the state most of Jev's 64,000 tokens

Text = Annotated[str, StringConstraints(min_length=1, max_length=4000)]
QuestionName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,39}$")]

# Given what the model is told.
OCCASIONS: dict[str, Callable[[dict[str, Any]], bool]] = {
    "always": lambda state: True,
    "on_mission": lambda state: state["mode"] in ("MISSION", "HOLD") and "work" not in state,
    "traffic": lambda state: bool(state["traffic"]),
    "contacts": lambda state: "contacts" in state,
    "never": lambda state: False,
}


class QuestionDefinition(Strict):
    """A change to a built-in question needs only the keys that differ."""

    type: Literal["noul", "score"] | None = Field(default=None, description="a probability of yes, or a level from 0")
    instructions: Text | None = Field(default=None, description="may hold the site's {horizontal_m} and {vertical_m}")
    criteria: dict[Literal["true", "false"], Text] | tuple[Text, ...] | None = None
    when: Literal["always", "on_mission", "traffic", "contacts", "never"] | None = None

    @property
    def levels(self) -> int:
        """0 for a noul."""
        return len(self.criteria or ()) if self.type == "score" else 0


class _QuestionsFile(Strict):
    version: Annotated[int, format_version("questions", QUESTIONS_VERSION)] = QUESTIONS_VERSION
    maneuver: Text | None = None
    forecasts: dict[QuestionName, QuestionDefinition] = Field(default={}, max_length=MAX_FORECASTS)
    actions: dict[str, Text] = Field(default={}, description="an offer's sentence; {usual} stands for the built-in one")


class Wording(_QuestionsFile):
    """A user's changes. Settings hold their content and not a path, so a recording replays without the file."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_file(cls, given: object, info: ValidationInfo) -> object:
        if isinstance(given, str) and info.context != RECORDED:
            return Document.read(user_path(given)).validate(cls).model_dump(exclude_unset=True)
        return given

    @model_validator(mode="after")
    def _can_be_asked(self) -> Self:
        for name in self.actions:
            if name not in Action.__members__:
                raise MisplacedError(("actions", name), f"there is no such action; {suggest(name, list(Action))}")
        for name, question in self.all_forecasts().items():
            if problem := _problem_with(name, question):
                raise MisplacedError(("forecasts", name), problem)
        if len(self.model_dump_json()) > MAX_CHARACTERS:
            raise ValueError(f"its words are over the limit of {MAX_CHARACTERS:,} characters; shorten them")
        return self

    def maneuver_instructions(self) -> str:
        return self.maneuver or _built_in().maneuver or ""

    def all_forecasts(self) -> dict[str, QuestionDefinition]:
        """The built-in ones first, in their order."""
        merged = dict(_built_in().forecasts)
        for name, change in self.forecasts.items():
            merged[name] = merged.get(name, change).model_copy(update=change.model_dump(exclude_none=True))
        return merged


@functools.cache
def _built_in() -> _QuestionsFile:
    return Document.read(shared_folder("config") / "questions.yaml").validate(_QuestionsFile)


def _problem_with(name: str, question: QuestionDefinition) -> str | None:
    original = _built_in().forecasts.get(name, question)
    if name in (MANEUVER, "confidence"):
        return "this name is taken by the choice of action; choose another"
    if not (question.type and question.instructions and question.criteria):
        return "a new question needs `type`, `instructions` and `criteria`"
    if question.type == "noul" and not (isinstance(question.criteria, dict) and len(question.criteria) == 2):
        return "a noul's criteria say what `true` and `false` mean; give both"
    if question.type == "score" and not (isinstance(question.criteria, tuple) and 2 <= question.levels <= MAX_LEVELS):
        return f"a score's criteria are a list of 2 to {MAX_LEVELS} levels, the lowest first"
    if question.levels != original.levels:
        kind = f"a score of {original.levels} levels" if original.levels else "a noul"
        return f"rules and reports read it as {kind}; keep that, or add a question of another name"
    return None
