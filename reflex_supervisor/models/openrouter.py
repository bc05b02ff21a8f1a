"""The adviser behind OpenRouter's chat completions, or any other OpenAI-compatible server's."""

import math
import os
import time
from http import HTTPStatus
from typing import Any, NamedTuple

import orjson

from reflex_supervisor.core.advice import NOTHING, Completion, guidance_schema, read_guidance
from reflex_supervisor.core.rate_limit import LONGEST_PAUSE_S
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.models.background import CallResult
from reflex_supervisor.models.endpoint import find_adviser_endpoint
from reflex_supervisor.models.transport import Transport

MODEL_VARIABLE, FALLBACK_VARIABLE = "OPENROUTER_MODEL", "OPENROUTER_FALLBACK_MODEL"
# Not the fallback's cheaper "-contributor" tier, whose provider trains on what it is sent.
DEFAULT_MODEL, DEFAULT_FALLBACK = "z-ai/glm-5.3", "meta/muse-spark-1.3"

_TASK = (
    "You advise the fast model that steers one drone. It is unsure, and goes on steering while you think, so your "
    "advice reaches it some seconds from now and counts for one decision. You are given the drone's state, the "
    "actions on offer with their consequences, the model's probabilities, and its recent decisions. The drone must "
    "stay clear of everything, keep enough battery to land, and finish its mission. Reply in JSON: rationale (one "
    f"short sentence), prefer (an action), avoid (another action, or {NOTHING}), clearance_m (the metres to keep "
    "from anything in the way)."
)
# The parts of a request that some models refuse, unbilled, and the words by which they do.
_REFUSABLE = {
    "reasoning": ("can handle the requested parameters",),  # OpenRouter, for a model that does not reason
    "max_tokens": ("Use 'max_completion_tokens'",),  # OpenAI's reasoning models
    "bounds": ("minimum", "maxLength"),  # in the schema; Anthropic's models
}
_TOO_LONG = (
    *("context_length_exceeded", "max_tokens_exceeded", "token_limit_exceeded", "string_too_long"),
    "exceed_context_size_error",  # llama.cpp's
    "maximum context length",  # vLLM's
)
_OF_ONE_MODEL = (HTTPStatus.NOT_FOUND, HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_OF_THE_ACCOUNT = (HTTPStatus.UNAUTHORIZED, HTTPStatus.PAYMENT_REQUIRED)


class _Attempt(NamedTuple):
    model: str
    content: str | None = None
    error: str | None = None
    another_may_do: bool = False
    retry_after_s: float | None = None
    cost_usd: float | None = None


class ChatAdviser:
    """Asks the first model, and the fallback if the failure was that model's own. The link times both together."""

    is_remote = True
    patience_s = 600.0

    def __init__(self, settings: Settings) -> None:
        self._transport = Transport(find_adviser_endpoint(settings))
        self._models = models_to_ask(settings)
        self._max_tokens, self._is_openrouter = settings.advice.max_tokens, settings.adviser == "openrouter"
        self._refused = {model: frozenset[str]() for model in self._models}
        self._first_rests_until_s = -math.inf

    async def call(self, body: bytes) -> CallResult:
        attempts = []
        for model in self._models[-1:] if time.monotonic() < self._first_rests_until_s else self._models:
            attempts.append(attempt := await self._attempt(model, body))
            if not attempt.another_may_do:
                break
            if attempt.retry_after_s and model != self._models[-1]:
                self._first_rests_until_s = time.monotonic() + attempt.retry_after_s
        last, costs = attempts[-1], [attempt.cost_usd for attempt in attempts if attempt.cost_usd is not None]
        failures = [self._transport.one_line(f"{each.model}: {each.error}") for each in attempts if each.error]
        completion = Completion(
            model=last.model[:200],
            content=last.content,
            cost_usd=sum(costs) if costs else None,
            failed_attempts=failures,
        )
        return CallResult(completion.model_dump_json(), "; ".join(failures) if last.error else None, last.retry_after_s)

    async def close(self) -> None:
        await self._transport.close()

    def _request(self, model: str, question: bytes, actions: list[str], refused: frozenset[str]) -> bytes:
        schema = {"name": "advice", "strict": True, "schema": guidance_schema(actions, "bounds" not in refused)}
        request: dict[str, Any] = {
            "model": model,
            "messages": [{"role": "system", "content": _TASK}, {"role": "user", "content": question.decode()}],
            "response_format": {"type": "json_schema", "json_schema": schema},
            "max_completion_tokens" if "max_tokens" in refused else "max_tokens": self._max_tokens,
        }
        if self._is_openrouter:  # other servers may refuse these as unknown
            request["provider"] = {"require_parameters": True}  # or a provider may ignore the schema
            if "reasoning" not in refused:
                request["reasoning"] = {"effort": "low", "exclude": True}
        return orjson.dumps(request)

    async def _attempt(self, model: str, question: bytes) -> _Attempt:
        actions, refused = list(orjson.loads(question)["actions"]), self._refused[model]
        try:
            response, text = await self._transport.post(self._request(model, question, actions, refused))
        except Exception as error:  # httpx lets TLS and header errors through, and none may end a flight
            return _Attempt(model, error=self._transport.broken(error).error)
        outcome = self._transport.judge(response, text)
        if response.is_success:
            return _read_completion(model, outcome, actions)
        status = response.status_code
        named = {part for part, signs in _REFUSABLE.items() if any(sign in str(text) for sign in signs)}
        if status in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND) and named - refused:
            self._refused[model] |= named
            return await self._attempt(model, question)
        overflowed = status == HTTPStatus.BAD_REQUEST and any(kind in str(text) for kind in _TOO_LONG)
        # A refused key or an empty account is not cured by asking again soon, unless the provider says so.
        pause_s = outcome.retry_after_s or (LONGEST_PAUSE_S if status in _OF_THE_ACCOUNT else None)
        another_may_do = overflowed or status in _OF_ONE_MODEL or response.is_server_error
        return _Attempt(model, None, outcome.error, another_may_do, pause_s)


def models_to_ask(settings: Settings) -> list[str]:
    """The first choice, then the fallback if there is one. OpenRouter's defaults are for OpenRouter alone."""
    first, fallback = settings.advice.model, settings.advice.fallback_model
    if settings.adviser == "openrouter":
        first = first or os.environ.get(MODEL_VARIABLE, "").strip() or DEFAULT_MODEL
        fallback = fallback or os.environ.get(FALLBACK_VARIABLE, "").strip() or DEFAULT_FALLBACK
    first = first or "default"
    return [first] if fallback is None or fallback in ("none", first) else [first, fallback]


def _read_completion(asked: str, outcome: CallResult, actions: list[str]) -> _Attempt:
    """A 200 says only that a provider took the request."""
    model, content, cost_usd = asked, None, None
    try:
        document = _parse(outcome)
        match document:
            case {"model": str(named)}:
                model = named
        cost_usd = _cost_usd(document)
        content = _content(document)
        read_guidance(content, actions)
    except ValueError as error:
        return _Attempt(model, content, str(error), True, None, cost_usd)
    return _Attempt(model, content, cost_usd=cost_usd)


def _cost_usd(document: Any) -> float | None:
    """With the user's own key at a provider, `cost` is only OpenRouter's fee. Otherwise it includes the provider's."""
    match document:
        case {"usage": {"is_byok": True, "cost": fee, "cost_details": {"upstream_inference_cost": upstream}}}:
            parts = [fee, upstream]
        case {"usage": {"cost": cost}}:
            parts = [cost]
        case _:
            return None
    return math.fsum(parts) if all(isinstance(part, int | float) and 0 <= part < 1e6 for part in parts) else None


def _parse(outcome: CallResult) -> Any:
    try:
        return orjson.loads(outcome.body or "")
    except orjson.JSONDecodeError:
        raise ValueError(outcome.error or "the reply is not JSON") from None


def _content(document: Any) -> str:
    """Raises ValueError unless the model finished an answer."""
    match document:
        case {"error": error} if error:
            raise ValueError(_inner_error(error))
        case {"choices": [{"error": error}, *_]} if error:
            raise ValueError(_inner_error(error))
        case {"choices": [{"finish_reason": "stop", "message": {"content": str(content)}}, *_]} if content.strip():
            return content
        case {"choices": [{"finish_reason": "length"}, *_]}:
            raise ValueError("the reply was cut off; raise advice.max_tokens")
        case {"choices": [{"finish_reason": str(reason)}, *_]} if reason != "stop":
            raise ValueError(f"the reply ended with {reason}")
    raise ValueError("the reply holds no finished content")


def _inner_error(error: object) -> str:
    match error:
        case {"message": str(message)} | str(message):
            return f"error inside a 200: {message}"
    return "error inside a 200"
