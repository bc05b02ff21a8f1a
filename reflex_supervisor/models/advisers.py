"""Opens the link to whichever adviser the settings name, and lays it beside the model's."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from reflex_supervisor.core.ports import ModelLink, ModelReply, ModelRequest
from reflex_supervisor.core.settings import DecisionSettings, Settings
from reflex_supervisor.models.instant import StandInLink
from reflex_supervisor.models.scripted_adviser import ScriptedAdviser

if TYPE_CHECKING:
    from reflex_supervisor.models.openrouter import ChatAdviser

_SLOW_ADVISER = "The adviser has yet to answer in time. For a slow one, raise advice.lifetime_s"


class AdvisedLink:
    """The two links share no thread, connection or rate limit, so a stuck adviser delays no decision."""

    def __init__(self, reflex: ModelLink, adviser: ModelLink) -> None:
        self._reflex, self._adviser = reflex, adviser

    def send(self, request: ModelRequest) -> None:
        (self._adviser if request.to_adviser else self._reflex).send(request)

    def collect(self, now_s: float) -> list[ModelReply]:
        answers = self._reflex.collect(now_s)
        return answers + [replace(reply, from_adviser=True) for reply in self._adviser.collect(now_s)]

    def close(self) -> None:
        self._reflex.close()
        self._adviser.close()


def check_adviser(settings: Settings) -> None:
    """Raises for a missing key or an unsafe address. It calls no server: a call is billed, and advice is optional."""
    if settings.adviser not in ("off", "scripted"):
        _client(settings)


def open_adviser(settings: Settings, time_can_wait: bool, stop: Callable[[], bool]) -> ModelLink | None:
    if settings.adviser == "off":
        return None
    advice = settings.advice
    timing = DecisionSettings(
        deadline_s=advice.lifetime_s, calls_per_minute=advice.calls_per_minute, fixed_latency_s=advice.fixed_latency_s
    )
    if settings.adviser == "scripted":
        return StandInLink(ScriptedAdviser(settings.seed).answer, timing)

    from reflex_supervisor.models.background import BackgroundLink

    return BackgroundLink(_client(settings), timing, time_can_wait, stop, _SLOW_ADVISER)


def _client(settings: Settings) -> "ChatAdviser":
    from reflex_supervisor.models.openrouter import ChatAdviser

    return ChatAdviser(settings)
