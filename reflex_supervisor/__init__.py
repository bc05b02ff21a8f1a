"""A decision model supervises a drone fleet; rules and a backstop keep it safe."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reflex_supervisor.recording.arrays import load_run
    from reflex_supervisor.runtime.simulation import Simulation

__version__ = "0.1.0"
__all__ = ["Simulation", "load_run"]

_HOMES = {"Simulation": "runtime.simulation", "load_run": "recording.arrays"}


def __getattr__(name: str) -> Any:
    """Imported on first use, since every command and node imports this package and most need neither."""
    if name not in _HOMES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
