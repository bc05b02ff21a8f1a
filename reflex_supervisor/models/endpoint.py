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
SHORTEST_SECRET = 8  # a shorter key is a placeholder, and may be part of any honest answer


@dataclass(frozen=True)
class Endpoint:
    url: str
    key_variable: str
    key: str | None = field(repr=False)

    def __post_init__(self) -> None:
        address = urlsplit(self.url)
        if self.key and address.scheme != "https" and not _is_loopback(address.hostname or ""):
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
        raise InputError(f"--model jev needs a key: set {JEV_KEY_VARIABLE}, or use --model scripted, which needs none")
    try:
        base_url = check_server_url(settings.jev.base_url or os.environ.get(JEV_URL_VARIABLE, "").strip() or JEV_URL)
    except ValueError as error:
        raise InputError(f"{JEV_URL_VARIABLE}: {error}") from None
    return Endpoint(_evaluate_url(base_url), JEV_KEY_VARIABLE, key)


def read_key(variable: str) -> str | None:
    key = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise InputError(f"{variable} holds a space or a character that no key has; copy the key again")
    return key or None


def _evaluate_url(base_url: str) -> str:
    """Gateways document their address with and without the route."""
    return base_url.rstrip("/").removesuffix(EVALUATE_PATH).removesuffix("/v1") + EVALUATE_PATH


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
