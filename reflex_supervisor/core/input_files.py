"""Reads users' YAML into validated models, and says where and why when it cannot."""

import difflib
import json
import os
import reprlib
import typing
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, GetCoreSchemaHandler, ValidationError, ValidationInfo
from pydantic_core import CoreSchema, ErrorDetails, core_schema

from reflex_supervisor.core.errors import InputError

MAX_BYTES = 8 * 2**20
MAX_DEPTH = 32
MAX_VALUES = 500_000  # with aliases expanded; a 1,000-drone scenario has about 45,000
MAX_TEXT = 10_000  # characters in one value, which aliases can repeat

RECORDED = {"recorded": True}  # the context in which to validate a run that has been flown

Place = Sequence[str | int]


class Strict(BaseModel):
    """The base of everything that users write: no unknown key, no NaN, no change afterwards."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, str_strip_whitespace=True, validate_default=True
    )


class MisplacedError(ValueError):
    """For validators that check a whole model but can point at one spot inside it."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


@dataclass(frozen=True)
class Within:
    """A number's range, as in `Annotated[float, Within(0, 1)]`.

    A recording is not held to it: its run has been flown, perhaps by a release that allowed more.
    """

    least: float
    most: float

    def __get_pydantic_core_schema__(self, kind: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.with_info_after_validator_function(self._check, handler(kind))

    def _check(self, value: float, info: ValidationInfo) -> float:
        if info.context != RECORDED and not self.least <= value <= self.most:
            given = reprlib.repr(value).removesuffix(".0")
            raise ValueError(f"should be from {self.least:,.12g} to {self.most:,.12g}, not {given}")
        return value


@dataclass(frozen=True)
class Among:
    """A name from a list, which plug-ins may lengthen. A recording is not held to it, so any machine can read one."""

    built_in: Collection[str]
    plug_ins: str = ""  # their group of entry points

    def __get_pydantic_core_schema__(self, kind: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.with_info_after_validator_function(self._check, handler(kind))

    def _check(self, name: str, info: ValidationInfo) -> str:
        if info.context != RECORDED and name not in self.built_in:
            names = [*self.built_in, *sorted(metadata.entry_points(group=self.plug_ins).names)]
            if name not in names:
                raise ValueError(f"there is no {reprlib.repr(name)}; {suggest(name, names)}")
        return name


Model = TypeVar("Model", bound=BaseModel)


def format_version(files: str, known: int) -> AfterValidator:
    """For the `version` key of a kind of file."""

    def check(version: int) -> int:
        if version != known:
            raise ValueError(f"this release reads {files} of version {known}, not {version}")
        return version

    return AfterValidator(check)


def user_path(text: str | Path) -> Path:
    """With `~` expanded. Unlike `Path.expanduser`, it leaves an unknown user's as it is, to be reported as missing."""
    return Path(os.path.expanduser(text))


def check_readable(path: Path) -> None:
    """For a file that a library opens, and would complain of in its own words."""
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_text(path: Path, most_bytes: int = MAX_BYTES, errors: str = "strict") -> str:
    """UTF-8, or the UTF-16 that Windows also writes."""
    try:
        with user_path(path).open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > most_bytes:
        raise InputError(f"{path}: larger than the limit of {most_bytes // 2**20} MiB")
    try:
        return content.decode(json.detect_encoding(content), errors)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save it as UTF-8") from None


class Document:
    """Parsed YAML. Scalars stay text until a model gives them a type, so `off`, `NO` and `045` mean what they say."""

    def __init__(self, text: str, source: str) -> None:
        self.source = source
        self._values = 0
        text = text.replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
        try:
            self._check_depth(text)
            self._root: yaml.Node | None = yaml.compose(text, yaml.CSafeLoader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line if error.problem_mark else 0
            if "nesting depth" in str(error.problem):  # libyaml reads ahead, and may meet its own limit first
                self._check_limits(line, MAX_DEPTH + 1, 0)
            raise InputError(
                f"{source}, line {line + 1}: not valid YAML: {_syntax_problem(error, text, line)}"
            ) from None
        except (yaml.YAMLError, UnicodeError):
            raise InputError(f"{source}: holds characters that are not text; save it as UTF-8") from None
        self.data = None if self._root is None else self._plain(self._root, 0)

    @classmethod
    def read(cls, path: Path) -> "Document":
        text = read_text(path)
        if not text.strip():
            raise InputError(f"{path}: the file is empty")
        return cls(text, str(path))

    def validate(self, model: type[Model]) -> Model:
        return validate(model, {} if self.data is None else self.data, self.source, self)

    def line_of(self, place: Place) -> int:
        node, line = self._root, 0
        for step in place:
            if isinstance(node, yaml.MappingNode):
                key, node = next(((k, v) for k, v in node.value if _text(k) == step), (None, node))
                line = key.start_mark.line if key else line
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
                line = node.start_mark.line
        return line + 1

    def _check_depth(self, content: str) -> None:
        depth = 0
        for count, event in enumerate(yaml.parse(content, yaml.CSafeLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            self._check_limits(event.start_mark.line if event.start_mark else 0, depth, count // 2)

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
            if len(node.value) > MAX_TEXT:
                raise InputError(f"{self._where(node)}: a value is longer than the limit of {MAX_TEXT:,} characters")
            return None if node.tag.endswith(":null") else _text(node)
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, depth + 1) for item in node.value]
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode) or len(key.value) > MAX_TEXT:
                raise InputError(f"{self._where(key)}: a key must be a plain name")
            if (name := _text(key)) in own:
                raise InputError(f"{self._where(key)}: {name!r} is given twice; remove one")
            item = self._plain(value, depth + 1)
            parents = item if isinstance(item, list) else [item]
            if key.tag.endswith(":merge") and all(isinstance(parent, dict) for parent in parents):
                for parent in reversed(parents):
                    inherited |= parent
            else:
                own[name] = item
        return inherited | own

    def _where(self, node: yaml.Node) -> str:
        return f"{self.source}, line {node.start_mark.line + 1}"


def _text(node: yaml.Node) -> str:
    """Names that look the same are the same, however a system stores their accents."""
    return unicodedata.normalize("NFC", node.value.strip())


def _syntax_problem(error: yaml.MarkedYAMLError, text: str, line: int) -> str:
    culprit = "".join(text.splitlines()[line : line + 1])
    if "\t" in culprit[: len(culprit) - len(culprit.lstrip())]:
        return "indent with spaces, not tabs"
    return " ".join(filter(None, (error.context, error.problem, culprit and f"at {culprit.strip()[:60]!r}")))


def validate(
    model: type[Model], data: Any, source: str, document: Document | None = None, *, recorded: bool = False
) -> Model:
    try:
        return model.model_validate(data, context=RECORDED if recorded else None)
    except ValidationError as failure:
        error = _best_clue(failure.errors(include_url=False), data)
        place = (*_place(error, data), *getattr(error.get("ctx", {}).get("error"), "place", ()))
        raise InputError(": ".join(filter(None, (locate(source, document, place), _explain(model, error))))) from None


def locate(source: str, document: Document | None, place: Place) -> str:
    """The start of a message: the file, the line and the key."""
    where = f"{source}, line {document.line_of(place)}" if document else source
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")
    return ": ".join(filter(None, (where, path)))


def _place(error: ErrorDetails, data: Any) -> Place:
    """The error's location, without the labels that pydantic adds for the members of a union."""
    place = []
    for depth, step in enumerate(error["loc"], 1):
        in_list = isinstance(data, list | tuple) and isinstance(step, int) and step < len(data)
        if in_list or (isinstance(data, dict) and step in data):
            place.append(step)
            data = data[step]
        elif error["type"] == "missing" and depth == len(error["loc"]):
            place.append(step)
    return place


def _best_clue(errors: list[ErrorDetails], data: Any) -> ErrorDetails:
    """Of a union's members, the one whose keys fit best; and a misspelt key before the missing one that it causes."""
    wrong_keys = Counter(error["loc"][:-1] for error in errors if error["type"] in ("extra_forbidden", "missing"))
    first = errors[0]
    steps = enumerate(zip_longest(first["loc"], _place(first, data)))
    if (fork := next((depth for depth, (step, real) in steps if step != real), None)) is not None:
        members = [error for error in errors if error["loc"][:fork] == first["loc"][:fork]]
        other_types = {error["loc"] for error in members if error["type"].endswith("_type")}
        labels = (error["loc"][: fork + 1] for error in members)
        best = min(labels, key=lambda label: (label in other_types, wrong_keys[label]))
        errors = [error for error in members if error["loc"][: fork + 1] == best]
    else:
        errors = [error for error in errors if error["loc"][:-1] == first["loc"][:-1]]
    return min(errors, key=lambda error: error["type"] != "extra_forbidden")


def suggest(word: str, known: Sequence[str]) -> str:
    """The end of a message about an unknown name."""
    folded = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), folded, n=1)
    return f"did you mean '{folded[close[0]]}'?" if close else f"choose from {', '.join(known[:20])}"


def _explain(model: type[BaseModel], error: ErrorDetails) -> str:
    given = repr(error["input"][:60]) if isinstance(error["input"], str) else reprlib.repr(error["input"])
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key; {suggest(str(error['loc'][-1]), _keys_at(model, error['loc'][:-1]))}"
        case "missing":
            keys = list(map(str, error["input"]))[:100] if isinstance(error["input"], dict) else []
            misspelt = difflib.get_close_matches(str(error["loc"][-1]), keys, n=1, cutoff=0.85)
            return f"is required; is {misspelt[0]!r} meant for it?" if misspelt else "is required; add it"
        case "value_error":
            return str(error["ctx"]["error"])
        case _ if error["input"] is None:
            return "has no value; give it one"
        case "model_type" | "dict_type":
            return f"should be a mapping of `key: value` lines, not {given}"
        case "tuple_type" | "list_type":
            return f"should be a list, written [a, b], not {given}"
        case "too_long":
            return f"should have at most {error['ctx']['max_length']:,} items, not {given}"
        case "too_short":
            return f"should have at least {error['ctx']['min_length']:,} item(s), not {given}"
    return f"{error['msg'].removeprefix('Input ')}, not {given}"


def _keys_at(model: type[BaseModel], location: Place) -> list[str]:
    models = [model]
    for step in location:
        fields = [model.model_fields[str(step)] for model in models if step in model.model_fields]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return [field.alias or name for model in models for name, field in model.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models_in(argument)
