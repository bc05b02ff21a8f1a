"""Which requests Jev's interface refuses, and in which of its three error shapes."""

import re
from typing import Any

import orjson
from pydantic import ValidationError

from reflex_supervisor.core.answers import estimate_tokens
from reflex_supervisor.models.system_one import Choice, Noul, Question, Request, Score

MAX_BODY_BYTES = 32 * 2**20
MAX_DEPTH = 64
MAX_OPTIONS = 255
MAX_LEVELS = 10
MAX_TOKENS = 64_000
MAX_TOKENS_PER_QUESTION = 32_000  # the state included
_JEV_ID = re.compile(r"jev-(latest|preview|\d+(\.\d+)+)")


class RefusalError(Exception):
    def __init__(self, status: int, detail: object, headers: dict[str, str] | None = None) -> None:
        self.status = status
        self.detail = detail
        self.headers = headers


def typed_refusal(status: int, error_type: str, message: str) -> RefusalError:
    return RefusalError(status, {"error_type": error_type, "message": message})


def admit(body: bytes, served: str) -> None:
    """Jev's ids are accepted beside the served name, so that a client needs only another base URL."""
    _check_tokens(body.translate(None, b" \t\r\n"), MAX_TOKENS)  # before parsing, which costs many times the size
    document = _parse(body)
    request = _validate(document)
    if not request.model.startswith(served) and not _JEV_ID.fullmatch(request.model):
        raise typed_refusal(400, "api_usage_error", f"Unknown model. This server has only '{served}'.")
    if document.get("assets"):
        raise typed_refusal(400, "api_usage_error", "This model reads no images.")
    for name, question in request.questions.items():
        if problem := _problem_with(question):
            raise RefusalError(400, f"Question '{name}': {problem}.")
    longest = max((orjson.dumps(question) for question in document["questions"].values()), key=len)
    _check_tokens(orjson.dumps(document["state"]) + longest, MAX_TOKENS_PER_QUESTION)
    _check_tokens(orjson.dumps(document), MAX_TOKENS)


def _check_tokens(text: bytes, limit: int) -> None:
    if estimate_tokens(text) > limit:
        raise RefusalError(400, {"error_type": "max_tokens_exceeded"})


def _parse(body: bytes) -> Any:
    try:
        document = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise RefusalError(422, [{"loc": ["body", error.pos], "msg": error.msg, "type": "json_invalid"}]) from None
    level = [document]
    for _ in range(MAX_DEPTH):
        containers = (item.values() if isinstance(item, dict) else item for item in level if _nests(item))
        level = [item for container in containers for item in container]
    if any(map(_nests, level)):
        raise RefusalError(400, f"The body is nested deeper than {MAX_DEPTH} levels.")
    return document


def _nests(item: object) -> bool:
    return isinstance(item, dict | list)


def _validate(document: Any) -> Request:
    try:
        return Request.model_validate(document)
    except ValidationError as failure:
        errors = failure.errors()
    if any(error["type"] == "union_tag_invalid" for error in errors):
        raise typed_refusal(400, "api_usage_error", "Unknown question type. Use choice, score or noul.")
    raise RefusalError(422, [{"loc": ["body", *e["loc"]], "msg": e["msg"], "type": e["type"]} for e in errors])


def _problem_with(question: Question) -> str | None:
    match question:
        case Choice(criteria=options) if not 1 <= len(options) <= MAX_OPTIONS:
            return f"a choice takes 1 to {MAX_OPTIONS} options"
        case Score(criteria=levels) if len(levels) > MAX_LEVELS:
            return f"a score takes at most {MAX_LEVELS} levels"
        case Noul(criteria=sides) if not (question.instructions or (sides and (sides.true or sides.false))):
            return "a noul needs instructions or criteria"
    return None
