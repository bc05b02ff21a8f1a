"""The bounds within which the backstop's promise holds, and the link-loss time that suits them."""

from reflex_supervisor.core.settings import Settings

STOCK_LINK_LOSS_S = 10.0  # PX4's COM_DL_LOSS_T
DELAYS_ALLOWED_FOR = 4  # a slow link needs a later failsafe, since its targets must lie farther ahead

# What to assume where the user declares nothing.
_SITL_BOUNDS = {"horizontal_error_m": 0.5, "vertical_error_m": 0.25, "telemetry_delay_s": 0.2, "command_delay_s": 0.5}
_LINK_BOUNDS: dict[str, dict[str, float]] = {
    "kinematic": {},
    "sih": _SITL_BOUNDS,
    "gazebo": _SITL_BOUNDS,
    "mavlink": {
        "horizontal_error_m": 3,
        "vertical_error_m": 2,
        "gust_m": 1,
        "telemetry_delay_s": 0.5,
        "command_delay_s": 1,
        "loss": 0.1,
    },
}


def bounds_for(settings: Settings) -> dict[str, float]:
    """Each of `Settings.bounds`: as the user declared it, else what the link or the simulated faults imply."""
    assumed = _LINK_BOUNDS[settings.link]
    return {
        name: max(assumed.get(name, 0), getattr(settings.faults, name)) if declared is None else declared
        for name, declared in settings.bounds
    }


def simulated_link_loss_s(settings: Settings) -> float:
    bounds = bounds_for(settings)
    delay_s = bounds["telemetry_delay_s"] + bounds["command_delay_s"]
    return settings.link_loss_s or STOCK_LINK_LOSS_S + DELAYS_ALLOWED_FOR * delay_s
