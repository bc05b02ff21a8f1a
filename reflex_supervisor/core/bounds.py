"""The bounds within which the backstop's promise holds, and the link-loss time that suits them."""

from reflex_supervisor.core.settings import Settings

STOCK_LINK_LOSS_S = 10.0  # PX4's COM_DL_LOSS_T
DELAYS_ALLOWED_FOR = 4  # a slow link needs a later failsafe, since its targets must lie farther ahead


def bounds_for(settings: Settings) -> dict[str, float]:
    """Each of `Settings.bounds`: as the user declared it, else what the link or the simulated faults imply."""
    assumed = settings.link_kind.bounds
    return {
        name: max(assumed.get(name, 0), getattr(settings.faults, name)) if declared is None else declared
        for name, declared in settings.bounds
    }


def simulated_link_loss_s(settings: Settings) -> float:
    bounds = bounds_for(settings)
    delay_s = bounds["telemetry_delay_s"] + bounds["command_delay_s"]
    return settings.link_loss_s or STOCK_LINK_LOSS_S + DELAYS_ALLOWED_FOR * delay_s
