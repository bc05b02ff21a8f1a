"""Opens the link to whichever model the settings name."""

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.ports import ModelLink
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.models.instant import OutageLink, StandInLink


def check_model(settings: Settings) -> None:
    """Raises, before anything starts, if the model cannot be used."""
    if settings.model == "jev":
        raise InputError("--model jev is not available yet")


def open_model(info: RunInfo) -> ModelLink | None:
    settings = info.settings
    if settings.model == "none":
        return None
    if info.scenario.model_outage:
        return OutageLink()
    check_model(settings)
    from reflex_supervisor.models.stand_ins import make_stand_in

    return StandInLink(make_stand_in(settings.model, settings.seed).answer, settings.decisions)
