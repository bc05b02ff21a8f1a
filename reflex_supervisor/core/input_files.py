"""Reads users' YAML into validated models, and says where and why when it cannot."""

import difflib
import typing
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from reflex_supervisor.core.errors import InputError

MAX_BYTES = 8 * 2**20
MAX_DEPTH = 32
MAX_VALUES = 500_000  # with aliases expanded; a 1,000-drone scenario has about 45,000

Place = Sequence[str | int]


class Strict(BaseModel):
    """The base of everything that users write: no unknown key, no NaN, no change afterwards."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, str_strip_whitespace=True)


class MisplacedError(ValueError):
    """For validators that check a whole model but can point at one spot inside it."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


Model = TypeVar("Model", bound=BaseModel)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 2**20} MiB")
    return content


class Document:
    """Parsed YAML. Scalars stay text until a model gives them a type, so `off`, `NO` and `045` mean what they say."""

    def __init__(self, content: bytes | str, source: str) -> None:
        self.source = source
        self._values = 0
        try:
            self._check_depth(content)
            self._root: yaml.Node | None = yaml.compose(content, yaml.CSafeLoader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            hint = "; indent with spaces, not tabs" if "cannot start any token" in str(error.problem) else ""
            raise InputError(f"{source}, line {line}: not valid YAML: {error.problem}{hint}") from None
        except yaml.YAMLError:
            raise InputError(f"{source}: not UTF-8 text; save it as UTF-8") from None
        self.data = None if self._root is None else self._plain(self._root, 0)

    @classmethod
    def read(cls, path: Path) -> "Document":
        return cls(read_bytes(path), str(path))

    def validate(self, model: type[Model]) -> Model:
        return validate(model, {} if self.data is None else self.data, self.source, self)

    def line_of(self, place: Place) -> int:
        node, line = self._root, 0
        for step in place:
            if isinstance(node, yaml.MappingNode):
                key, node = next(((k, v) for k, v in node.value if k.value == step), (None, node))
                line = key.start_mark.line if key else line
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
                line = node.start_mark.line
        return line + 1

    def _check_depth(self, content: bytes | str) -> None:
        depth = 0
        for count, event in enumerate(yaml.parse(content, yaml.CSafeLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            self._check_limits(event.start_mark.line, depth, count // 2)

    def _check_limits(self, line: int, depth: int, values: int) -> None:
        if depth > MAX_DEPTH:
            raise InputError(f"{self.source}, line {line + 1}: nested deeper than the limit of {MAX_DEPTH}")
        if values > MAX_VALUES:
            raise InputError(
                f"{self.source}, line {line + 1}: over the limit of {MAX_VALUES:,} values, aliases included"
            )

    def _plain(self, node: yaml.Node, depth: int) -> Any:
        self._values += 1
        self._check_limits(node.start_mark.line, depth, self._values)
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag.endswith(":null") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, depth + 1) for item in node.value]
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            where = f"{self.source}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{where}: a key must be a plain name")
            if key.value in own:
                raise InputError(f"{where}: '{key.value}' is given twice; remove one")
            item = self._plain(value, depth + 1)
            if key.tag.endswith(":merge") and isinstance(item, dict):
                inherited |= item
            else:
                own[key.value] = item
        return inherited | own


def validate(model: type[Model], data: Any, source: str, document: Document | None = None) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        # A misspelt key is also a missing one; the misspelling is the better clue.
        error = min(failure.errors(include_url=False), key=lambda item: item["type"] != "extra_forbidden")
        place = (*error["loc"], *getattr(error.get("ctx", {}).get("error"), "place", ()))
        where = f"{source}, line {document.line_of(place)}" if document else source
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")
        raise InputError(": ".join(filter(None, (where, path, _explain(model, error))))) from None


def suggest(word: str, known: Sequence[str]) -> str:
    """The end of a message about an unknown name."""
    folded = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), folded, n=1)
    return f"did you mean '{folded[close[0]]}'?" if close else f"choose from {', '.join(known[:20])}"


def _explain(model: type[BaseModel], error: ErrorDetails) -> str:
    match error["type"]:
        case "extra_forbidden":
            for step in error["loc"][:-1]:
                if step in model.model_fields:
                    model = next(_models_in(model.model_fields[str(step)].annotation), model)
            return f"unknown key; {suggest(str(error['loc'][-1]), list(model.model_fields))}"
        case "missing":
            return "is required; add it"
        case "value_error":
            return str(error["ctx"]["error"])
        case "model_type":
            return f"should be a mapping of `key: value` lines, not {str(error['input'])[:60]!r}"
    return f"{error['msg'].removeprefix('Input ')}, not {str(error['input'])[:60]!r}"


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models_in(argument)
