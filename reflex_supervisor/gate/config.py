"""The gate's file: how each tool maps to an envelope, and the policy's figures."""

import math
import os
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from reflex_supervisor.core.input_files import Document, MisplacedError, Strict, Within, format_version, suggest
from reflex_supervisor.core.resources import shared_folder
from reflex_supervisor.core.settings import check_server_url
from reflex_supervisor.gate.envelope import Environment, Physical, Reversibility
from reflex_supervisor.gate.policy import Budget

CONFIG_VERSION = 1
FREEZE_VARIABLE = "REEFLEX_FREEZE"

READS = ("fleet_status", "vehicle_status", "recent_decisions", "list_jobs")
MEASURED = ("upload_mission", "set_geofence", "goto", "post_job")
TOOLS = (*READS, *MEASURED, "arm", "disarm", "takeoff", "start", "hold", "land", "return_home", "cancel_goal")

_Metres = Annotated[float, Within(0, 1e6)]


class Mapping(Strict):
    verb: Literal["read", "set", "mode", "override", "actuate", "flash"]
    ability: str = Field(min_length=1, max_length=100)
    reversibility: Reversibility = "reversible"
    safety_function: bool = False
    range: tuple[_Metres, _Metres] | None = Field(default=None, description="metres")
    without_approval: bool = Field(default=False, description="what the rules would hold goes ahead; a denial stands")

    @field_validator("range")
    @classmethod
    def _rises(cls, bounds: tuple[float, float] | None) -> tuple[float, float] | None:
        if bounds and bounds[1] - bounds[0] < 1:
            raise ValueError("write [least, most] in metres, at least 1 m apart")
        return bounds

    def measure(self, requested: float, current: float | None) -> Physical:
        """As Reeflex's gateway does: the step's share of the range, or 1 plus the overshoot's share."""
        assert self.range
        low, high = self.range
        if (overshoot := max(low - requested, requested - high)) > 0:
            fraction = max(1 + overshoot / (high - low), math.nextafter(1, 2))
        else:
            step = max(requested - low, high - requested) if current is None else abs(requested - current)
            fraction = min(1, step / (high - low))
        return Physical(envelope_fraction=fraction, unit="m", requested=requested, range=self.range)


class GateConfig(Strict):
    version: Annotated[int, format_version("gate files", CONFIG_VERSION)] = CONFIG_VERSION
    environment: Environment = Field(default="production", description="of simulations; real vehicles are production")
    hold_minutes: float = Field(default=5, gt=0, le=60, description="from the request until its approval expires")
    budget: Budget = Budget()
    external_core: Annotated[str, AfterValidator(check_server_url)] | None = None
    tools: dict[str, Mapping]

    @model_validator(mode="after")
    def _fits_the_tools(self) -> Self:
        for tool, mapping in self.tools.items():
            if tool not in TOOLS:
                raise MisplacedError(("tools", tool), f"there is no such tool; {suggest(tool, TOOLS)}")
            if (mapping.verb == "read") != (tool in READS):
                fix = "only reads; write `read`" if tool in READS else "acts on the fleet; write `mode` or `set`"
                raise MisplacedError(("tools", tool, "verb"), f"this tool {fix}")
            if (mapping.range is None) == (tool in MEASURED):
                fix = "needs one, such as [0, 2000]" if tool in MEASURED else "has no size; remove it"
                raise MisplacedError(("tools", tool, "range"), f"this tool {fix}")
        return self


def load_config(path: Path | None) -> GateConfig:
    return Document.read(path or shared_folder("config") / "gate.yaml").validate(GateConfig)


def frozen_by_environment() -> bool:
    return os.environ.get(FREEZE_VARIABLE, "").strip().lower() not in ("", "0", "false", "no", "off")
