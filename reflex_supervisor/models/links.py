"""Opens the link to whichever model the settings name. Clients are imported on demand: most runs need none."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import suggest
from reflex_supervisor.core.ports import ModelLink
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.settings import LEARNED, STAND_INS, Settings, is_folder_name
from reflex_supervisor.models.advisers import AdvisedLink, check_adviser, open_adviser
from reflex_supervisor.models.instant import OutageLink, StandInLink
from reflex_supervisor.models.stand_ins import make_stand_in

if TYPE_CHECKING:
    from reflex_supervisor.models.jev import JevClient
    from reflex_supervisor.models.learned.model import LearnedModel
    from reflex_supervisor.models.local import LocalModel


def check_model(settings: Settings) -> None:
    """Raises, before anything starts, if the model or its adviser cannot be used. A model's server is asked once."""
    check_adviser(settings)
    if is_remote(settings):
        import asyncio

        asyncio.run(_client(settings).probe(settings.jev.model))
    elif folder := trained_folder(settings.model):
        _trained_model(folder)
    elif settings.model not in (*STAND_INS, "none"):
        _local_model(settings.model, "jev", "none")


def open_model(info: RunInfo, stop: Callable[[], bool] = lambda: False) -> ModelLink | None:
    """Calls no server, so a supervisor can restart during an outage. `stop` ends a wait for an answer."""
    settings = info.settings
    if settings.model == "none":
        return None
    time_can_wait = settings.speed in ("max", None) and settings.link_kind.is_kinematic and not info.live
    adviser = open_adviser(settings, time_can_wait, stop)
    reflex = _open_reflex(info, time_can_wait, stop)
    return AdvisedLink(reflex, adviser) if adviser else reflex


def _open_reflex(info: RunInfo, time_can_wait: bool, stop: Callable[[], bool]) -> ModelLink:
    settings = info.settings
    if info.scenario.model_outage:
        return OutageLink()
    if settings.model in STAND_INS or trained_folder(settings.model):
        return StandInLink(open_answerer(settings.model, settings.seed), settings.decisions)

    from reflex_supervisor.models.background import BackgroundLink
    from reflex_supervisor.models.local import LocalCaller

    caller = _client(settings) if is_remote(settings) else LocalCaller(_local_model(settings.model, "jev", "none"))
    return BackgroundLink(caller, settings.decisions, time_can_wait, stop)


def open_answerer(name: str, seed: int) -> Callable[[bytes], tuple[bytes, float]]:
    """A model on this machine: from a request to its reply, and the latency that the reply is still to be charged."""
    if folder := trained_folder(name):
        return _trained_model(folder).answer
    return (make_stand_in(name, seed) if name in STAND_INS else _local_model(name)).answer


def trained_folder(name: str) -> Path | None:
    """Where a model's weights are, if `train` made it. An installed name wins over a folder; write ./name for that."""
    if name == LEARNED:
        return Path(__file__).parent / "learned" / "shipped"
    if name in (*STAND_INS, "none", "jev") or "://" in name:
        return None
    from reflex_supervisor.models.local import local_models

    is_folder = is_folder_name(name) or (Path(name).is_dir() and name not in local_models())
    return Path(name) if is_folder else None


def _trained_model(folder: Path) -> "LearnedModel":
    from reflex_supervisor.models.learned.model import LearnedModel
    from reflex_supervisor.models.learned.weights import load_networks

    return LearnedModel(load_networks(folder))


def is_remote(settings: Settings) -> bool:
    return settings.model == "jev" or "://" in settings.model


def _client(settings: Settings) -> "JevClient":
    from reflex_supervisor.models.endpoint import find_endpoint
    from reflex_supervisor.models.jev import JevClient

    return JevClient(find_endpoint(settings))


def _local_model(name: str, *other_names: str) -> "LocalModel":
    from reflex_supervisor.models.local import load_local_model, local_models

    if name not in local_models():
        raise InputError(
            f"model: there is no '{name}'; {suggest(name, [*STAND_INS, LEARNED, *other_names, *local_models()])}"
        )
    return load_local_model(name)
