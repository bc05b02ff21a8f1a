"""Where a model server is, and the key that goes to it and nowhere else."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import urlsplit

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.settings import Settings, check_server_url
from reflex_supervisor.models.system_one import EVALUATE_PATH

JEV_URL = "https://api.typesafe.ai"
JEV_URL_VARIABLE = "TYPESAFE_BASE_URL"
JEV_KEY_VARIABLE = "TYPESAFE_API_KEY"
OWN_KEY_VARIABLE = "REFLEX_MODEL_KEY"  # for `--model URL`, which never gets Jev's key
OPENROUTER_URL = "https://openrouter.ai/api/v1"
OPENROUTER_URL_VARIABLE = "OPENROUTER_BASE_URL"
OPENROUTER_KEY_VARIABLE = "OPENROUTER_API_KEY"
ADVISER_KEY_VARIABLE = "REFLEX_ADVISER_KEY"  # for `--adviser URL`, which never gets OpenRouter's key
CHAT_PATH = "/chat/completions"
SHORTEST_SECRET = 8  # a shorter key is a placeholder, and may be part of any honest answer


@dataclass(frozen=True)
class Endpoint:
    url: str
    key_variable: str
    key: str | None = field(repr=False)

    def __post_init__(self) -> None:
        address = urlsplit(self.url)
        if self.key and address.scheme != "https" and not is_loopback(address.hostname or ""):
            raise InputError(f"{self.url}: {self.key_variable} is not sent unencrypted to another machine; use https")

    def scrub(self, text: str) -> str:
        """Servers echo keys, as they are or escaped for JSON or a URL."""
        return self._echo.sub("[key]", text) if self.key else text

    def scrub_answer(self, text: str) -> str:
        return self.scrub(text) if len(self.key or "") >= SHORTEST_SECRET else text

    @cached_property
    def _echo(self) -> re.Pattern[str]:
        spellings = (rf"(?:\\{{0,3}}{re.escape(sign)}|(?:\\{{1,2}}u00|%){ord(sign):02x})" for sign in self.key or "")
        return re.compile("".join(spellings), re.IGNORECASE)


def find_endpoint(settings: Settings) -> Endpoint:
    if settings.model != "jev":
        return Endpoint(_evaluate_url(settings.model), OWN_KEY_VARIABLE, read_key(OWN_KEY_VARIABLE))
    key = read_key(JEV_KEY_VARIABLE)
    if key is None:
        raise InputError(f"the model jev needs a key: set {JEV_KEY_VARIABLE}, or choose scripted, which needs none")
    base_url = settings.jev.base_url or _read_url(JEV_URL_VARIABLE, JEV_URL)
    return Endpoint(_evaluate_url(base_url), JEV_KEY_VARIABLE, key)


def find_adviser_endpoint(settings: Settings) -> Endpoint:
    if settings.adviser != "openrouter":
        return Endpoint(_chat_url(settings.adviser), ADVISER_KEY_VARIABLE, read_key(ADVISER_KEY_VARIABLE))
    key = read_key(OPENROUTER_KEY_VARIABLE)
    if key is None:
        raise InputError(
            f"the adviser openrouter needs a key: set {OPENROUTER_KEY_VARIABLE}, "
            "or choose scripted or a local server's URL, which need none"
        )
    return Endpoint(_chat_url(_read_url(OPENROUTER_URL_VARIABLE, OPENROUTER_URL)), OPENROUTER_KEY_VARIABLE, key)


def read_key(variable: str) -> str | None:
    key = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise InputError(f"{variable} holds a space or a character that no key has; copy the key again")
    return key or None


def _read_url(variable: str, default: str) -> str:
    try:
        return check_server_url(os.environ.get(variable, "").strip() or default)
    except ValueError as error:
        raise InputError(f"{variable}: {error}") from None


def _chat_url(base_url: str) -> str:
    """A bare host gets the usual /v1."""
    return base_url.removesuffix(CHAT_PATH) + ("" if urlsplit(base_url).path else "/v1") + CHAT_PATH


def _evaluate_url(base_url: str) -> str:
    """Gateways document their address with and without the route."""
    return base_url.rstrip("/").removesuffix(EVALUATE_PATH).removesuffix("/v1") + EVALUATE_PATH


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
