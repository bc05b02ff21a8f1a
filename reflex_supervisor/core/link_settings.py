"""Settings of the PX4 links, and the fleet file that describes real vehicles."""

from typing import Annotated, Self

from pydantic import Field, PositiveFloat, StringConstraints, model_validator

from reflex_supervisor.core.input_files import MisplacedError, Strict, Within, format_version
from reflex_supervisor.core.scenario import Energy, Metres, Name, Origin

FLEET_VERSION = 1
MAX_SYSTEM_ID = 244  # 245 is ours, and ground stations take the ids above it

ParameterName = Annotated[str, StringConstraints(pattern=r"^[A-Z][A-Z0-9_]{0,15}$")]
IcaoAddress = Annotated[int, Field(ge=0, le=0xFFFFFF)]
_URL_FORMS = ("udpin://", "udpout://", "tcpin://", "tcpout://", "serial://", "serial_flowcontrol://")


class Px4Settings(Strict):
    path: str = Field(default="px4", min_length=1, description="a PX4 executable, build folder or source folder")
    attach: bool = Field(default=False, description="fly a SITL that is already running, and leave it running")
    first_instance: int = Field(default=0, ge=0, lt=MAX_SYSTEM_ID, description="two runs on a machine need their own")
    port: int = Field(default=14540, ge=1024, le=65000, description="instance N sends to this + N, or + 9 at most")
    start_timeout_s: Annotated[PositiveFloat, Within(0, 3600)] = Field(
        default=120, description="for every vehicle to be heard and ready"
    )
    parameters: dict[ParameterName, Annotated[float, Within(-(2**31), 2**31)]] = Field(
        default={}, description="for the instances that we start"
    )
    gui: bool = Field(default=False, description="show Gazebo's window")
    fleet: str | None = Field(default=None, description="the fleet file of the mavlink link")
    fix_parameters: bool = Field(
        default=False, description="let preflight set parameters and the fence, and clear rally points"
    )
    shadow: bool = Field(default=False, description="watch, decide and log, but send the vehicles no command")
    launch_battery: float = Field(default=50, ge=0, le=100, description="preflight's least charge, in per cent")
    sigmas: float = Field(default=3, ge=1, le=10, description="an error bound is this many reported accuracies")
    stations: tuple[Annotated[int, Field(ge=1, le=255)], ...] = Field(
        default=(255,), max_length=8, description="system ids of the ground stations whose Hold must stop a drone"
    )
    adsb: bool = Field(default=True, description="keep clear of the aircraft that the vehicles hear over ADS-B")
    adsb_radius_m: float = Field(default=100, gt=0, le=2000, description="of the cylinder around each")
    adsb_half_height_m: float = Field(default=50, gt=0, le=2000)
    adsb_ignore: tuple[IcaoAddress, ...] = Field(default=(), description="those of your own transponders")


class FleetVehicle(Strict):
    name: Name = Field(description="a drone of the scenario")
    url: str = Field(max_length=200)
    system_id: int = Field(ge=1, le=MAX_SYSTEM_ID, description="its MAV_SYS_ID")
    pad_height: Metres | None = Field(default=None, description="of the ground under its pad, above the origin")

    @model_validator(mode="after")
    def _known_transport(self) -> Self:
        number = self.url.rpartition(":")[2]
        if not (self.url.startswith(_URL_FORMS) and number.isascii() and number.isdecimal()):
            forms = "udpin://HOST:PORT, udpout://HOST:PORT, tcpout://HOST:PORT or serial:///dev/DEVICE:BAUD"
            raise MisplacedError(("url",), f"write {forms}, not {self.url!r}")
        kind, least, most = ("baud rate", 1200, 12_000_000) if self.url.startswith("serial") else ("port", 1, 65535)
        if not least <= int(number) <= most:
            raise MisplacedError(("url",), f"the {kind} should be from {least:,} to {most:,}, not {number}")
        return self


class FleetEnergy(Energy):
    """No default drain: the benchmark's says nothing about a real vehicle."""

    hover_drain: float = Field(ge=1e-4, le=100, description="per cent of a battery per second in the air")
    distance_drain: float = Field(default=0, ge=0, le=100, description="per metre over the ground, on top of that")


class FleetFile(Strict):
    version: Annotated[int, format_version("fleet files", FLEET_VERSION)] = FLEET_VERSION
    origin: Origin | None = Field(default=None, description="needed unless the scenario has one")
    energy: FleetEnergy
    vehicles: Annotated[tuple[FleetVehicle, ...], Field(min_length=1, max_length=MAX_SYSTEM_ID)]

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        for key, fix in (("name", "rename one"), ("system_id", "give each vehicle its own MAV_SYS_ID")):
            values = [getattr(vehicle, key) for vehicle in self.vehicles]
            for index, value in enumerate(values):
                if value in values[:index]:
                    raise MisplacedError(("vehicles", index, key), f"{value!r} is given twice; {fix}")
        return self
