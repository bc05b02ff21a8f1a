"""What the PX4 link shows of its vehicles, during preflight and in flight. It is for people, and is not recorded."""

from typing import Literal

from reflex_supervisor.core.input_files import Strict

Stage = Literal["waiting", "reading parameters", "measuring the link", "refused", "ready", "flying", "piloted"]


class VehicleReport(Strict):
    """A figure is None while it is not known."""

    name: str
    stage: Stage
    problems: tuple[str, ...] = ()
    firmware: str | None = None
    fix: str | None = None
    error_m: float | None = None
    vertical_error_m: float | None = None
    battery: float | None = None  # as last read
    battery_age_s: float | None = None
    position_age_s: float | None = None
    position_hz: float | None = None  # as sent
    loss: float | None = None
    round_trip_s: float | None = None


class FleetReport(Strict):
    vehicles: tuple[VehicleReport, ...]
    problems: tuple[str, ...] = ()  # that are no single vehicle's

    @property
    def is_refusal(self) -> bool:
        return bool(self.problems) or any(vehicle.stage == "refused" for vehicle in self.vehicles)
