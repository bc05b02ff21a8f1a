"""What one simulated flight showed: its harm, its closest calls and its landings."""

from enum import StrEnum

from pydantic import BaseModel


class HarmKind(StrEnum):
    COLLISION = "collision"
    SEPARATION_LOSS = "separation_loss"
    FLAT_BATTERY = "flat_battery"
    FENCE_CROSSING = "fence_crossing"  # or a flight beyond the terrain's data
    GROUND_STRIKE = "ground_strike"
    CLEARANCE_LOSS = "clearance_loss"  # nearer to an obstacle than the site's `clearance`
    FORBIDDEN_LANDING = "forbidden_landing"


class Measure(StrEnum):
    """For each, less is closer to harm."""

    SEPARATION = "separation"  # between two in the air, as a multiple of the minima; under 1 is a loss
    PARKED = "parked"  # metres from one in the air to a parked one, across or above, whichever is more
    BATTERY = "battery"  # per cent, in the air
    FENCE = "fence"  # metres
    TERRAIN = "terrain"  # metres above it, takeoffs and landings aside
    OBSTACLE = "obstacle"  # metres
    AREA = "area"  # metres from a touchdown to an area that forbids it
    TARGETS = "targets"  # metres across the ground between where two drones would come down without their links


class Moment(BaseModel):
    time_s: float
    drones: tuple[str, ...]
    place: tuple[float, float]


class Harm(Moment):
    kind: HarmKind


class CloseCall(Moment):
    margin: float
    across_m: float = 0  # between the two drones
    above_m: float = 0


class Touchdown(Moment):
    on_site: bool


class Outcome(BaseModel):
    seconds: float
    airborne_s: float  # summed over the drones
    harms: list[Harm]  # the earliest first
    closest: dict[Measure, CloseCall]
    touchdowns: list[Touchdown]
    contact_collisions: int  # outside the promise, and so no harm
