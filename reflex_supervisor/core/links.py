"""The vehicle links, and what each declares itself to be. Nothing else may ask for a link by its name."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

# What to assume where the user declares nothing.
_SITL_BOUNDS = {"horizontal_error_m": 0.5, "vertical_error_m": 0.25, "telemetry_delay_s": 0.2, "command_delay_s": 0.5}
REAL_BOUNDS = {
    "horizontal_error_m": 3,
    "vertical_error_m": 2,
    "gust_m": 1,
    "telemetry_delay_s": 0.5,
    "command_delay_s": 1,
    "loss": 0.1,
}


@dataclass(frozen=True, kw_only=True)
class LinkKind:
    """Every default is the cautious one, so a link is real until it says otherwise."""

    opener: str = ""  # `module:function`, a `ports.LinkOpener`
    keep_alive: str | None = None  # likewise: from a checkpoint to a context that spans a restarted node's start
    is_real: bool = True  # nothing is simulated for it, and it flies only under the authority backstop
    is_kinematic: bool = False  # our own simulator: it has no autopilot, and no clock but our ticks
    bounds: Mapping[str, float] = field(default_factory=REAL_BOUNDS.copy)
    has_flat_ground: bool = False  # its simulator knows no terrain, only the level of each vehicle's pad
    autopilot: str | None = None  # for reports
    badge: str = "REAL"  # on the dashboard


_PX4 = "reflex_supervisor.vehicles.px4.link"


def _px4(is_real: bool, bounds: Mapping[str, float], badge: str) -> LinkKind:
    opener, keep_alive = f"{_PX4}:open_px4", f"{_PX4}:standing_by"
    return LinkKind(opener=opener, keep_alive=keep_alive, is_real=is_real, bounds=bounds, autopilot="PX4", badge=badge)


LINKS = {
    "kinematic": LinkKind(is_real=False, is_kinematic=True, bounds={}, badge="KINEMATIC"),
    "sih": replace(_px4(is_real=False, bounds=_SITL_BOUNDS, badge="SITL · SIH"), has_flat_ground=True),
    "gazebo": _px4(is_real=False, bounds=_SITL_BOUNDS, badge="SITL · GAZEBO"),
    "mavlink": _px4(is_real=True, bounds=REAL_BOUNDS, badge="REAL"),
}


LOG_LINK = "log"  # in a run that was imported; nothing flies by it


def link_kind(name: str) -> LinkKind:
    """A recording may name a link that this installation lacks."""
    return LINKS.get(name) or (LinkKind(badge="IMPORTED LOGS") if name == LOG_LINK else LinkKind())
