"""What a node is told by its launcher or its user, as flat ROS parameters: these options, and the run's settings."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import Document, Strict, validate
from reflex_supervisor.core.scenario import MAX_DRONES
from reflex_supervisor.core.settings import STAND_INS, Settings
from reflex_supervisor.models.links import trained_folder
from reflex_supervisor.runtime.live.address import LOOPBACK
from reflex_supervisor.runtime.live.clock import speed_of

Value = bool | int | float | str


class NodeOptions(Strict):
    scenario: str = Field(default="stress", description="a built-in scenario's name, or a YAML file")
    start: bool = Field(default=False, description="launch without waiting for the operator; simulation only")
    record: bool = True
    out: Path | None = Field(default=None, description="the run folder; default: a new one under runs/")
    watchdog: bool = Field(default=True, description="kill this node if it freezes; switch off to use a debugger")
    drone_topics: int = Field(default=32, ge=0, le=MAX_DRONES, description="how many drones get topics of their own")
    dashboard: bool = True
    host: str = Field(default=LOOPBACK, min_length=1, description="the address that the dashboard listens on")
    port: int | None = Field(default=None, ge=0, le=65535, description="default: 8780, or the next free one")
    # Set by launchers.
    resettable: bool = Field(default=False, description="the launcher starts a new run when the dashboard asks")
    stays: bool = Field(default=False, description="the launcher keeps the dashboard after this run has ended")
    run_id: int | None = None
    folder: Path | None = Field(default=None, description="a run folder that is already claimed")
    scratch: Path | None = Field(default=None, description="where the vehicle node keeps its checkpoint")
    json_progress: bool = Field(default=False, description="the recorder prints each summary as a line of JSON")


def flatten(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Value]:
    """Dotted names. ROS has no null and no list of mappings: the first is left out, the second becomes JSON."""
    flat: dict[str, Value] = {}
    for name, value in nested.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{name}.")
        elif value is not None:
            flat[prefix + name] = json.dumps(value) if isinstance(value, list) else value
    return flat


def split_parameters(given: Mapping[str, Any]) -> tuple[NodeOptions, dict[str, Any]]:
    """The node's own options, and the overrides of settings."""
    own = {name: value for name, value in given.items() if name in NodeOptions.model_fields}
    overrides = {name: _as_setting(name, value) for name, value in given.items() if name not in own}
    return validate(NodeOptions, own, "ROS parameters"), overrides


def _as_setting(name: str, value: Any) -> Any:
    if value is False and isinstance(getattr(Settings(), name, None), str):
        return "off"  # ROS reads an unquoted `off` as false
    return Document(value, name).data if isinstance(value, str) and value.startswith("[") else value


def check_live(settings: Settings, start: bool) -> None:
    if settings.link_kind.is_real and start:
        raise InputError("--start is refused with real vehicles; the operator launches them with `order start`")
    if settings.faults.outages:
        raise InputError("faults.outages is for `run`; here each node is a process, which you can kill yourself")
    if speed_of(settings) > 1 and settings.model not in (*STAND_INS, "none") and not trained_folder(settings.model):
        raise InputError(f"{settings.model} answers in real time; leave out --speed, or use `run`, which waits for it")
    if speed_of(settings) > 1 and settings.adviser not in ("off", "scripted"):
        raise InputError("this adviser answers in real time; leave out --speed, or use `run`, which waits for it")
